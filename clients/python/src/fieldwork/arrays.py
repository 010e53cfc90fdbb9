"""NumPy arrays to and from what goes over the wire, where ``null`` stands for NaN."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_TENSOR_TYPES = {"F32": "<f4", "F64": "<f8", "I32": "<i4", "I64": "<i8", "U8": "u1"}


def to_plain(value: Any) -> Any:
    """A value that ``json.dumps`` takes. Jobs and datasets become their ids."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: to_plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, range)):
        return [to_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return to_plain(value.tolist())
    return getattr(value, "id", value)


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
