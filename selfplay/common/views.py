"""Copies of arrays that share memory as their originals do.

pickle and copy.deepcopy give each NumPy array its own memory. So in a copy of an object that keeps
`self.row = self.table[0]`, a write to the table no longer reaches the row.
"""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

Array = NDArray[Any]


def views_among(items: Iterable[Any]) -> dict[int, tuple[Any, ...]]:
    """For each array that shares memory with another: by its id, the arguments of `view_of`."""
    arrays = [item for item in items if type(item) is np.ndarray]
    if all(array.base is None for array in arrays):
        return {}
    views = {}
    for start, stop, group in _overlapping(arrays):
        if len(group) > 1 and any(array.flags.writeable for array in group):
            memory = _copy_of_memory(start, stop)
            for array in group:
                layout = array.ctypes.data - start, array.shape, array.strides, array.dtype
                views[id(array)] = memory, *layout, array.flags.writeable
    return views


def view_of(
    memory: Array,
    offset: int,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    dtype: np.dtype[Any],
    writeable: bool,
) -> Array:
    view = np.ndarray(shape, dtype, memory, offset, strides)
    view.flags.writeable = writeable
    return view


def _overlapping(arrays: list[Array]) -> list[tuple[int, int, list[Array]]]:
    """The arrays in groups, each with the range of addresses that it covers."""
    groups: list[tuple[int, int, list[Array]]] = []
    plain = (array for array in arrays if array.size and not array.dtype.hasobject)
    for array in sorted(plain, key=byte_bounds):
        start, stop = byte_bounds(array)
        group: list[Array] = []
        if groups and start < groups[-1][1]:
            start, earlier_stop, group = groups.pop()
            stop = max(stop, earlier_stop)
        group.append(array)
        groups.append((start, stop, group))
    return groups


def _copy_of_memory(start: int, stop: int) -> Array:
    interface = {"data": (start, True), "shape": (stop - start,), "typestr": "|u1", "version": 3}
    return np.array(SimpleNamespace(__array_interface__=interface))
