"""A policy's actions and conditions as a person would write them."""

import math
from decimal import Decimal

import numpy as np
from numpy.typing import ArrayLike

from selfplay.common.arrays import Floats, Ints
from selfplay.common.text import exact, percent
from selfplay.games.contexts import MISSING_X, Feature

SAME_PLACE = 1e-9  # of a bin's width: V has nine digits, so a cut may move by this much
_ABOVE_MISSING = math.nextafter(MISSING_X, 0)  # the cut that has only a missing value below it


def action_name(name: str) -> str:
    """A bare number would read as part of the percentage or the cut before it."""
    return f"{'action ' * name[:1].isdigit()}{name}"


def shares_text(taken: Ints, actions: tuple[str, ...]) -> str:
    """A policy that cannot be put in words, by how often it takes each action."""
    shares = np.bincount(taken) / len(taken)
    if shares.max() == 1:
        return f"always {action_name(actions[taken[0]])}"
    parts = [f"{action_name(actions[a])} in {percent(shares[a])}" for a in np.flatnonzero(shares)]
    return f"{', '.join(parts)} of the contexts"


def to_digits(values: ArrayLike, places: int) -> Floats:
    """Rounded to so many significant digits."""
    rounded = [float(f"{value:.{places}g}") for value in np.ravel(values).tolist()]
    return np.reshape(rounded, np.shape(values))


def round_between(low: float, high: float) -> float:
    """A number with few digits that is above `low` and at most `high`, near their middle."""
    middle = low / 2 + high / 2
    shortened = (float(f"{Decimal(middle):.{places}e}") for places in range(17))
    return next((value for value in shortened if low < value <= high), high)


def cut_before(feature: Feature, rank: int) -> float:
    """An x that parts the `rank` lowest levels of a feature from the others."""
    if feature.edges is not None:
        return float(feature.edges[rank])
    low, high = feature.coordinates[feature.order[rank - 1 : rank + 1]].tolist()
    if feature.has_missing and rank == 1:
        return _ABOVE_MISSING
    return high if feature.text else round_between(low, high)


def below(feature: Feature, cut: float) -> str:
    """The condition that x lies below a cut."""
    name = feature.name
    if cut == _ABOVE_MISSING:
        return f"{name} is missing"
    if not feature.text:
        shown = cut if feature.edges is None else _short_edge(feature.edges, cut)
        return f"{name} < {exact(shown)}{' or missing' * feature.has_missing}"
    labels = [feature.label(level) for level in range(int(cut) + feature.has_missing)]
    if len(labels) > 3:
        labels = [f"one of {labels[0]} … {labels[-1]}"]
    return f"{name} is {' or '.join(labels)}"


def _short_edge(edges: Floats, edge: float) -> float:
    """Without the rounding error that makes 0.3 into 0.30000000000000004."""
    slack = SAME_PLACE * np.diff(edges).min()
    tries = (float(to_digits(edge, places)) for places in range(1, 18))
    return next(short for short in tries if abs(short - edge) <= slack)
