"""Support for simple bots: plain functions, lists of past moves, and actions given by name."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from types import FunctionType
from typing import Any, NoReturn

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.common.text import quoted_list, short


class NoMoveError(ValueError):
    """What `strategy` gave is neither an action nor probabilities."""


class FunctionBot:
    def __init__(self, strategy: Callable[..., Any]) -> None:
        self.strategy = strategy

    def __deepcopy__(self, memo: dict[int, Any]) -> "FunctionBot":
        """Copy the function's state too: its defaults, as in `history=[]`, and its attributes."""
        old: Any = self.strategy
        if not isinstance(old, FunctionType):
            return FunctionBot(deepcopy(old, memo))
        new = FunctionType(old.__code__, old.__globals__, old.__name__, None, old.__closure__)
        for part in ("__defaults__", "__kwdefaults__", "__dict__", "__qualname__", "__module__"):
            setattr(new, part, deepcopy(getattr(old, part), memo))
        return FunctionBot(new)


class Moves(list[int]):
    """The actions so far. Every call gets this very list, so a bot may only read it."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("The moves so far cannot be changed. Work on a copy, such as list(moves).")

    append = extend = insert = pop = remove = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return Moves, (list(self),)


def as_mix(given: Any, names: Sequence[str], count: int) -> Floats:
    """From probabilities, an action's number or name, or a dict of those with probabilities."""
    if not isinstance(given, str | int | np.integer | np.bool_ | Mapping):
        try:
            mix = np.asarray(given, dtype=np.float64)
        except (TypeError, ValueError):
            raise _no_move(given, names, count) from None
        if mix.shape != (count,):
            raise _no_move(given, names, count)
        return mix
    mix = np.zeros(count)
    for action, chance in given.items() if isinstance(given, Mapping) else [(given, 1)]:
        mix[_number_of(action, names, count)] += chance
    return mix


def _number_of(action: Any, names: Sequence[str], count: int) -> int:
    if isinstance(action, str):
        found = [i for i, name in enumerate(names) if name == action]
        found = found or [i for i, name in enumerate(names) if name.casefold() == action.casefold()]
        if len(found) == 1:
            return found[0]
    elif action in range(count):
        return int(action)
    raise _no_move(action, names, count)


def _no_move(given: Any, names: Sequence[str], count: int) -> NoMoveError:
    named = f", a name ({quoted_list(names)})" * bool(names)
    return NoMoveError(
        f"strategy gave {short(repr(given))}. It must return an action's number from 0 to "
        f"{count - 1}{named}, or {count} probabilities."
    )
