"""NumPy arrays to and from what goes over the wire, where ``null`` stands for NaN."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import NotANumber

Array = NDArray[Any]

_LISTS_OF_OPTIONS = ("box", "domain")  # where null has a meaning of its own
_TENSOR_TYPES = {"F32": "<f4", "F64": "<f8", "I32": "<i4", "I64": "<i8", "U8": "u1"}


def unmasked(values: Any) -> Array:
    """An array in which each masked entry is missing: NaN, NaT, or None among other things than numbers."""
    holds_masks = isinstance(values, (list, tuple)) and any(isinstance(item, np.ma.MaskedArray) for item in values)
    array: Any = np.ma.stack([np.ma.asarray(unmasked(item)) for item in values]) if holds_masks else values
    if not np.ma.isMaskedArray(array) or not np.ma.getmaskarray(array).any():
        return np.asarray(array)
    if array.dtype.kind in "Mm":
        return np.asarray(array.filled(array.dtype.type("NaT")))
    if array.dtype.kind in "fiu":
        return np.where(array.mask, np.nan, np.asarray(array, float))
    return np.where(array.mask, np.array(None), np.asarray(array).astype(object))


def to_plain(value: Any, path: str = "", in_list: bool = False) -> Any:
    """A value that ``json.dumps`` takes. Jobs and datasets become their ids, and NaN in a list a missing value."""
    if isinstance(value, float):
        return value if math.isfinite(value) else _without_number(value, path, in_list)
    if isinstance(value, Mapping):
        return {key: to_plain(item, f"{path}/{key}") for key, item in value.items()}
    if isinstance(value, (list, tuple, range)):
        return [to_plain(item, path, in_list=True) for item in value]
    if isinstance(value, np.ma.MaskedArray):
        value = unmasked(value)
    if isinstance(value, np.ndarray) and np.can_cast(value.dtype, float) and np.isfinite(value).all():
        return value.tolist()  # many times faster than looking at each number
    if isinstance(value, np.floating):  # tolist leaves a long double as it is
        return to_plain(float(value), path, in_list)
    if hasattr(value, "tolist"):
        return to_plain(value.tolist(), path, in_list)
    return getattr(value, "id", value)


def _without_number(value: float, path: str, in_list: bool) -> None:
    """``null`` is right only for a gap in a list of measurements, and for a limit that limits nothing."""
    name = path.rsplit("/", 1)[-1].rsplit(".", 1)[-1]
    is_gap = math.isnan(value) and in_list and not path.startswith("/grid/") and name not in _LISTS_OF_OPTIONS
    is_no_limit = (value == math.inf and name in ("max", "max_seconds")) or (value == -math.inf and name == "min")
    if not (is_gap or is_no_limit):
        raise NotANumber(f"{path.lstrip('/')} {'holds' if in_list else 'is'} {value}; give a number, or leave it out")


def to_arrays(value: Any) -> Any:
    """A reply with each rectangular list of numbers, or of text, as an array."""
    if isinstance(value, dict):
        return {key: to_arrays(item) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    cells = np.array(value, dtype=object)
    kinds = set(map(type, cells.flat))
    if kinds & {dict, list}:
        return [to_arrays(item) for item in value]
    if kinds in ({int}, {bool}, {str}):
        return cells.astype(kinds.pop())
    return cells if str in kinds else cells.astype(float)


def read_tensors(file: bytes) -> dict[str, Array]:
    """The tensors of a safetensors file from the server. Debian does not package that library."""
    start = 8 + int.from_bytes(file[:8], "little")
    header = json.loads(file[8:start])
    header.pop("__metadata__", None)
    data = memoryview(bytearray(file[start:]))  # writable, as torch.from_numpy wants
    return {
        name: np.frombuffer(data[slice(*entry["data_offsets"])], _TENSOR_TYPES[entry["dtype"]]).reshape(entry["shape"])
        for name, entry in header.items()
    }
