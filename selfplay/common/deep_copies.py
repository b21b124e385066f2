"""Deep copies that keep the links between an object's attributes.

copy.deepcopy breaks two kinds. A NumPy view gets its own memory. And a function is never copied, so
the copy's `self.best = lambda: self.totals.argmin()` still reads the original.
"""

import gc
from collections.abc import Iterable
from copy import deepcopy
from types import BuiltinMethodType, CellType, FunctionType
from typing import Any, TypeVar

from selfplay.common.views import view_of, views_among

Value = TypeVar("Value")


def deep_copy(value: Value, copied: dict[int, Any] | None = None) -> Value:
    """`copied` must be empty, and gets an entry for each object that was copied."""
    copied = {} if copied is None else copied
    copy = deepcopy(value, copied)
    originals = copied.get(id(copied), ())  # where deepcopy keeps them alive
    views, functions = views_among(originals), _functions_over(originals)
    if not views and not functions:
        return copy

    # Copy again, with the new views and functions given in advance.
    memo: dict[int, Any] = {key: view_of(*parts) for key, parts in views.items()}
    linked = {*copied, *map(id, functions)}
    closures = [function for function in functions if isinstance(function, FunctionType)]
    cells = {id(cell): cell for function in closures for cell in function.__closure__ or ()}
    new_cells = {key: CellType() for key, cell in cells.items() if _refers_to([cell], linked)}
    for old in closures:
        closure = tuple(new_cells.get(id(cell), cell) for cell in old.__closure__ or ())
        memo[id(old)] = FunctionType(old.__code__, old.__globals__, old.__name__, None, closure)
    for method in (function for function in functions if isinstance(function, BuiltinMethodType)):
        memo[id(method)] = getattr(deepcopy(method.__self__, memo), method.__name__)
    for key, cell in new_cells.items():
        cell.cell_contents = deepcopy(cells[key].cell_contents, memo)
    for old in closures:
        for part in ("__defaults__", "__kwdefaults__", "__dict__"):
            setattr(memo[id(old)], part, deepcopy(getattr(old, part), memo))
    return deepcopy(value, memo)


def _functions_over(objects: Iterable[Any]) -> list[Any]:
    """The functions that these objects hold, and that refer to them or to another such function."""
    held: dict[int, Any] = {}
    pending = gc.get_referents(*objects)
    while pending:
        item = pending.pop()
        if type(item) is tuple:
            pending += item
        elif isinstance(item, FunctionType | BuiltinMethodType) and id(item) not in held:
            held[id(item)] = item
            pending += gc.get_referents(*_captures(item))
    found: list[Any] = []
    targets = set(map(id, objects)) if held else set()
    while more := [key for key, item in held.items() if _refers_to(_captures(item), targets)]:
        found += map(held.pop, more)
        targets = set(more)
    return found


def _captures(function: Any) -> list[Any]:
    """The containers of what a function was made with."""
    if isinstance(function, BuiltinMethodType):  # as in `self.push = self.past.append`
        return [(function.__self__,)]
    return [*(function.__closure__ or ()), function.__defaults__, function.__kwdefaults__]


def _refers_to(containers: list[Any], targets: set[int]) -> bool:
    return not targets.isdisjoint(map(id, gc.get_referents(*containers)))
