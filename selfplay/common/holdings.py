"""Walk the objects that a user's object refers to."""

import gc
import os
from collections import deque
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from selfplay.common.snapshot import CACHED_FUNCTION, is_importable, variables_of

MOST_OBJECTS = 10_000


def held_by(value: Any, with_globals: bool = True) -> Iterator[Any]:
    """Its data, and the constants and variables of the user's functions in it, nearest first."""
    waiting, seen = deque([value]), dict[int, Any]()
    while waiting and len(seen) < MOST_OBJECTS:
        if id(item := waiting.popleft()) in seen:
            continue
        seen[id(item)] = item
        yield item
        if isinstance(item, FunctionType):
            if not is_importable(item):
                waiting += item.__defaults__, item.__kwdefaults__, item.__closure__, item.__code__
                used = variables_of(item) if with_globals else {}
                waiting += (
                    variable for name, variable in used.items() if not name.startswith("__")
                )
        elif isinstance(item, CodeType):
            waiting += item.co_consts
        elif isinstance(item, CACHED_FUNCTION):
            waiting.append(item.__wrapped__)
        elif not isinstance(item, type | ModuleType | os.PathLike):
            waiting += gc.get_referents(item)
