"""The setting `initial`, as a user may give it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from selfplay.common.errors import InputError
from selfplay.common.mixes import read_mix


def read_initial(given: Any) -> tuple[Any, Any] | None:
    """A start for each player: None, "random", or probabilities as nested tuples."""
    pair = given.split(",") if isinstance(given, str) else given
    if not isinstance(pair, Iterable):
        pair = [pair]
    pair = list(pair)
    if all(isinstance(item, int | float | np.number) for item in pair):
        pair = [pair]
    if len(pair) not in (1, 2):
        raise InputError(
            "initial must be one mixed strategy for both players, a pair of them, or random. As "
            "text, a pair looks like 0.2/0.8,0.5/0.5."
        )
    starts = _read_start(pair[0]), _read_start(pair[-1])
    return None if starts == (None, None) else starts


def _read_start(given: Any) -> Any:
    if isinstance(given, str) and given.strip() in ("random", "default"):
        return "random" if given.strip() == "random" else None
    return None if given is None else _tuples(read_mix(given, "An initial mix").tolist())


def _tuples(nested: Any) -> Any:
    return tuple(map(_tuples, nested)) if isinstance(nested, list) else nested
