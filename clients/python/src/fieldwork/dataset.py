"""Uploaded files, and how Python's data becomes one."""

import csv
import io
import os
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from .arrays import Array, unmasked
from .resource import Resource

_TIME_UNITS = ("W", "D", "h", "m", "s", "ms", "us", "ns")  # of datetime64, that the server reads
_LONGEST_FIELD = 100  # characters; every record would be padded to the longest text


class Dataset(Resource):
    """A table or an ``.npz`` on the server. It can stand for its id in a spec."""

    collection = "/datasets"

    @property
    def columns(self) -> list[str]:
        """A table's column names."""
        return list(self.info.get("columns", []))

    def download(self) -> bytes:
        """The bytes as uploaded."""
        return self._transport.get(f"{self._path}/file").content


def open_as_file(data: Any) -> IO[bytes]:
    """A path or bytes as they are, a DataFrame or columns as a table, and arrays with ``positions`` as npz."""
    if isinstance(data, (str, os.PathLike)):
        return open(data, "rb")
    if isinstance(data, bytes):
        return io.BytesIO(data)
    if hasattr(data, "to_csv"):
        return _table_file(_frame_columns(data))
    if isinstance(data, Mapping):
        return _npz_file(data) if "positions" in data else _table_file(list(data.items()))
    if names := getattr(getattr(data, "dtype", None), "names", None):
        return _table_file([(name, data[name]) for name in names])
    table = unmasked(data)
    if table.ndim != 2:
        raise TypeError("upload a path, bytes, a DataFrame, a dict of arrays, or a 2-D array of rows")
    return _table_file([(f"column {position}", column) for position, column in enumerate(table.T, 1)])


def _frame_columns(frame: Any) -> list[tuple[Any, Any]]:
    """An index that is named, or holds times, is data; one that only numbers the rows is not."""
    index_is_data = any(name is not None for name in frame.index.names) or frame.index.dtype.kind in "fMm"
    frame = frame.reset_index(drop=not index_is_data)
    return [(name, _series_values(column)) for name, column in frame.items()]


def _series_values(column: Any) -> Any:
    if column.dtype.kind in "Mm" or (isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu"):
        return column.to_numpy()
    return column.to_numpy(object, na_value=None)


def _column(name: Any, values: Any) -> Array:
    column = unmasked(_series_values(values) if hasattr(values, "to_csv") and values.ndim == 1 else values)
    if column.ndim != 1:
        raise ValueError(f"column {name!r} has shape {column.shape}; give 1-D columns, or tracks as 'positions'")
    if column.dtype.kind == "m":
        return np.asarray(column / np.timedelta64(1, "s"))
    return column.astype(float, copy=False) if column.dtype.kind == "f" else column


def _table_file(columns: list[tuple[Any, Any]]) -> IO[bytes]:
    """A ``.npy`` of records, which is many times faster than CSV, unless names or long text rule it out."""
    arrays = [_column(name, values) for name, values in columns]
    if len({len(array) for array in arrays}) > 1:
        raise ValueError(f"the columns differ in length: {[len(array) for array in arrays]}")
    # A header of bare numbers, as in DataFrame(array), could be read as a row of data.
    names = [name.strip() if isinstance(name, str) else f"column {place}" for place, (name, _) in enumerate(columns, 1)]
    can_name_fields = len(set(names)) == len(names) and all(name and name.isprintable() for name in names)
    if arrays and len(arrays[0]) and can_name_fields:
        fields = [field for array in arrays if (field := _as_field(array)) is not None]
        if len(fields) == len(arrays):
            return _records_file(names, fields)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(names)
    writer.writerows(zip(*map(_cells, arrays), strict=True))
    return io.BytesIO(text.getvalue().encode("utf-8-sig"))


def _is_binary(column: Array) -> bool:
    if column.dtype.kind == "M":
        unit, count = np.datetime_data(column.dtype)
        return unit in _TIME_UNITS and count == 1
    return column.dtype.kind in "fiu"


def _as_field(column: Array) -> Array | None:
    if _is_binary(column):
        return column
    texts = ["" if cell is None else str(cell).strip() for cell in _cells(column)]
    return np.array(list(map(str.encode, texts))) if max(map(len, texts)) <= _LONGEST_FIELD else None


def _records_file(names: list[str], arrays: list[Array]) -> IO[bytes]:
    records = np.empty(len(arrays[0]), [(name, array.dtype.str) for name, array in zip(names, arrays, strict=True)])
    for name, array in zip(names, arrays, strict=True):
        records[name] = array
    file = io.BytesIO()
    np.lib.format.write_array(file, records, version=(3, 0))
    return file


def _cells(column: Array) -> list[Any]:
    if column.dtype.kind == "M":
        return list(np.where(np.isnat(column), "", np.datetime_as_string(column)))
    return [None if cell != cell else cell for cell in column.tolist()]  # NaN is a missing value


def _npz_file(arrays: Mapping[str, Any]) -> IO[bytes]:
    file = io.BytesIO()
    filled: dict[str, Any] = {name: unmasked(values) for name, values in arrays.items()}
    np.savez(file, **filled)
    return file
