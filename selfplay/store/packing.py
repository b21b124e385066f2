"""Named arrays as bytes: zlib around one line of JSON, and then the arrays' raw numbers.

An .npz would take longer to write and to read than a short match takes to play.
"""

import json
import math
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from selfplay.match.result import Result

_TYPES = {"f": "<f8", "i": "<i8"}
_MEASURE = "measures/"
_SAMPLE_BYTES = 8192


def pack_result(result: Result) -> bytes:
    """Every array of a result, whatever its name. The rest is known from its group."""
    arrays = {name: value for name, value in vars(result).items() if isinstance(value, np.ndarray)}
    return pack(arrays | {_MEASURE + name: curve for name, curve in result.measures.items()})


def result_fields(data: bytes) -> dict[str, Any]:
    """The keywords of Result that `pack_result` kept."""
    arrays = unpack(data)
    names = [name for name in arrays if name.startswith(_MEASURE)]
    measures = {name.removeprefix(_MEASURE): arrays.pop(name) for name in names}
    return arrays | {"measures": measures}


def same_bits(packed: bytes, other: bytes) -> bool:
    """Whether two packs agree in all the arrays that both have."""
    first, second = unpack(packed), unpack(other)
    return all(first[name].tobytes() == second[name].tobytes() for name in first.keys() & second)


def pack(arrays: Mapping[str, Any]) -> bytes:
    header = {name: [array.dtype.kind, array.shape] for name, array in arrays.items()}
    numbers = [np.asarray(a, _TYPES[a.dtype.kind]).tobytes() for a in arrays.values()]
    data = b"".join([json.dumps(header).encode(), b"\n", *numbers])
    return zlib.compress(data, level=1 if _shrinks(data) else 0)


def _shrinks(data: bytes) -> bool:
    """A long trajectory hardly does, and trying takes longer than a short match."""
    sample = data[len(data) // 2 :][:_SAMPLE_BYTES]
    return len(sample) < _SAMPLE_BYTES or len(zlib.compress(sample, 1)) < 0.7 * len(sample)


def unpack(data: bytes) -> dict[str, Any]:
    header, _, rest = zlib.decompress(data).partition(b"\n")
    numbers = bytearray(rest)
    arrays, offset = {}, 0
    for name, (kind, shape) in json.loads(header).items():
        arrays[name] = np.ndarray(shape, _TYPES[kind], numbers, offset)
        offset += 8 * math.prod(shape)
    return arrays
