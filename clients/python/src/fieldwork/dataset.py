"""Uploaded files, and how Python's data becomes one."""

import csv
import io
import os
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from .resource import Resource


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
    """A path or bytes as they are, a DataFrame or columns as CSV, and arrays that include ``positions`` as npz."""
    if isinstance(data, (str, os.PathLike)):
        return open(data, "rb")
    if isinstance(data, bytes):
        return io.BytesIO(data)
    if hasattr(data, "to_csv"):
        return _table_file(_frame_columns(data))
    if isinstance(data, Mapping):
        return _npz_file(data) if "positions" in data else _table_file(list(data.items()))
    table = np.asarray(data)
    if table.dtype.names:
        return _table_file([(name, table[name]) for name in table.dtype.names])
    if table.ndim != 2:
        raise TypeError("upload a path, bytes, a DataFrame, a dict of arrays, or a 2-D array of rows")
    return _table_file([(f"column {position}", column) for position, column in enumerate(table.T, 1)])


def _frame_columns(frame: Any) -> list[tuple[Any, Any]]:
    """An index that is named, or holds times, is data; one that only numbers the rows is not."""
    index_is_data = any(name is not None for name in frame.index.names) or frame.index.dtype.kind in "fMm"
    frame = frame.reset_index(drop=not index_is_data)
    return [
        (name, column.to_numpy() if column.dtype.kind in "Mm" else column.to_numpy(object, na_value=None))
        for name, column in frame.items()
    ]


def _cells(name: Any, values: Any) -> list[Any]:
    column = np.asarray(values)
    if column.ndim != 1:
        raise ValueError(f"column {name!r} has shape {column.shape}; give 1-D columns, or tracks as 'positions'")
    if column.dtype.kind == "M":
        return list(np.where(np.isnat(column), "", np.datetime_as_string(column)))
    if column.dtype.kind == "m":
        column = column / np.timedelta64(1, "s")
    return [None if cell != cell else cell for cell in column.tolist()]  # NaN is a missing value


def _table_file(columns: list[tuple[Any, Any]]) -> IO[bytes]:
    cells = [_cells(name, values) for name, values in columns]
    if len({len(column) for column in cells}) > 1:
        raise ValueError(f"the columns differ in length: {[len(column) for column in cells]}")
    text = io.StringIO()
    writer = csv.writer(text)
    # A header of bare numbers, as in DataFrame(array), would be read as a row of data.
    writer.writerow(
        name if isinstance(name, str) else f"column {position}" for position, (name, _) in enumerate(columns, 1)
    )
    writer.writerows(zip(*cells, strict=True))
    return io.BytesIO(text.getvalue().encode())


def _npz_file(arrays: Mapping[str, Any]) -> IO[bytes]:
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file
