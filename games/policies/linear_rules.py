"""A policy of linear scores in words, with as many digits as make it act the same."""

from collections.abc import Callable, Sequence

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.common.text import exact
from selfplay.games.policies.wording import action_name, to_digits

_FEWEST_DIGITS, _ALL_DIGITS = 4, 17
_CLEAR = 1e-13  # of a score's terms: a lead that no order of adding them up can undo

# Whether these factors [score, column] and levels [score] will do.
Test = Callable[[Floats, Floats], bool]


def linear_rule(
    factors: Floats,
    levels: Floats,
    centre: Floats,
    acts_the_same: Test,
    names: Sequence[str],
    actions: Sequence[str],
) -> str:
    """The first action scores 0, and each other one its factors · columns − its level.

    `centre` is a typical value of each column, about which a rounded factor turns the rule.
    """
    factors, levels = _shortest(factors, levels, centre, acts_the_same)
    first, *others = map(action_name, actions)
    sums = [_weighted_sum(row, names) for row in factors]
    if len(others) == 1:
        return f"if {sums[0]} > {exact(levels[0])} then {others[0]}, else {first}"
    scores = [
        f"{action}: {text} + {exact(-level)}".replace(" + -", " - ")
        for action, text, level in zip(others, sums, levels, strict=True)
    ]
    return f"the highest score, of {first}: 0; {'; '.join(scores)}"


def takes(points: Floats, taken: Ints) -> Test:
    """Build a test of whether the score `taken` is clearly highest at all points[point, column]."""
    places, size = np.arange(len(points)), np.abs(points).max(0)

    def test(factors: Floats, levels: Floats) -> bool:
        scores = np.column_stack([np.zeros(len(points)), points @ factors.T - levels])
        scores[places, taken] -= _CLEAR * (np.abs(factors) @ size).max()
        return bool((scores.argmax(1) == taken).all())

    return test


def _shortest(factors: Floats, levels: Floats, centre: Floats, test: Test) -> tuple[Floats, Floats]:
    for places in range(_FEWEST_DIGITS, _ALL_DIGITS):
        rounded = to_digits(factors, places)
        moved = levels + (rounded - factors) @ centre
        if test(rounded, moved):  # a level on a large offset needs more digits than the factors
            tries = (to_digits(moved, more) for more in range(places, _ALL_DIGITS))
            return rounded, next(
                (candidate for candidate in tries if test(rounded, candidate)), moved
            )
    return factors, levels


def _weighted_sum(factors: Floats, names: Sequence[str]) -> str:
    written = {1.0: "", -1.0: "-"}
    terms = [
        written.get(factor, f"{exact(factor)} × ") + name
        for factor, name in zip(factors.tolist(), names, strict=True)
        if factor
    ]
    return " + ".join(terms or ["0"]).replace(" + -", " - ")
