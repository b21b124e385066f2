"""The arguments of a Game, checked and put into their one form."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from selfplay.common.arrays import Floats, Ints, check_entries, finite_floats
from selfplay.common.errors import InputError, unknown
from selfplay.games.contexts import Contexts, Feature, Grid, distinct_names
from selfplay.games.rows import Rows

MAX_EDGE = 1e300  # so that widths and their multiples do not overflow


def loss_of(payoff: ArrayLike | None, loss: ArrayLike | None) -> Floats:
    if payoff is not None and loss is None:
        tensor = 0.0 - finite_floats(payoff, "The payoff tensor")
    elif loss is not None and payoff is None:
        tensor = finite_floats(loss, "The loss tensor")
    else:
        raise InputError("Give exactly one of payoff= (A maximises) and loss= (A minimises).")
    if tensor.ndim < 2 or tensor.size == 0:
        raise InputError(
            f"The tensor has shape {tensor.shape}. It must be [context…, action of A, "
            "action of B], with at least one of each."
        )
    if math.isinf(float(tensor.max()) - float(tensor.min())):
        raise InputError("The range of the entries overflows a float. Scale them down.")
    tensor.flags.writeable = False
    return tensor


def refuse_pairs(given: Any, shape: tuple[int, ...], sense: str) -> None:
    """Other libraries take both players' payoffs as tuples, which would pass here as contexts."""
    if len(shape) != 3:
        return
    pairs = isinstance(given, list | tuple) and all(
        isinstance(row, list | tuple) and all(isinstance(cell, tuple) for cell in row)
        for row in given
    )
    if pairs and shape[2] == 2:
        both, of_a = "a grid with both players' payoffs in each cell", "the first of each pair"
    elif isinstance(given, tuple) and shape[0] == 2:
        both, of_a = "a matrix for each player", "the first matrix"
    else:
        return
    raise InputError(
        f"These tuples could be {both}, or the matrices of {shape[0]} contexts. If they are both "
        f"players' and the game is zero-sum, give A's alone as {sense}=: {of_a}. If they are "
        "contexts, use lists or an array."
    )


def names_of(given: Sequence[object] | None, count: int, what: str) -> tuple[str, ...]:
    return distinct_names(range(count) if given is None else given, count, what)


def grid_of(
    shape: tuple[int, ...],
    edges: Sequence[ArrayLike] | None,
    labels: Sequence[Sequence[object]] | None,
    features: Sequence[str] | None,
) -> Grid:
    if edges is not None and labels is not None:
        raise InputError("Give edges (a continuous context) or labels (a finite one), not both.")
    for what, given in (("edges", edges), ("labels", labels)):
        if given is not None and len(given) != len(shape):
            raise InputError(
                f"{what} must hold one list per feature, as in {what}=[[…]]. It holds "
                f"{len(given)} items, but the tensor has {len(shape)} context axes."
            )
    if features is None:
        stem = "context" if edges is None else "x"
        features = [stem] if len(shape) == 1 else [f"{stem}{i + 1}" for i in range(len(shape))]
    axes = enumerate(zip(distinct_names(features, len(shape), "features"), shape, strict=True))
    return Grid(
        tuple(
            Feature(name, names_of(None if labels is None else labels[i], size, f"labels[{i}]"))
            if edges is None
            else Feature(name, edges=_edges(edges[i], size, f"edges[{i}]"))
            for i, (name, size) in axes
        )
    )


def rows_of(shape: tuple[int, ...], x: Any, edges: Any, labels: Any, features: Any) -> Rows:
    if edges is not None:
        raise InputError("Give x (rows of data) or edges (a continuous context), not both.")
    rows = Rows.of(x, features, labels)
    if shape[:-2] != rows.shape:
        raise InputError(
            f"The tensor has shape {shape}, and x has {rows}. It needs one matrix for each row: "
            f"shape ({rows.size}, actions of A, actions of B)."
        )
    return rows


def _edges(given: ArrayLike, bins: int, what: str) -> Floats:
    edges = finite_floats(given, what)
    if edges.shape != (bins + 1,):
        raise InputError(f"{what} has shape {edges.shape}, but {bins} bins need {bins + 1} edges.")
    if np.abs(edges).max() > MAX_EDGE:
        raise InputError(f"{what} must lie within ±{MAX_EDGE:g}. Scale them down.")
    if not (np.diff(edges) > 0).all():
        raise InputError(f"{what} must increase from each edge to the next.")
    return edges


def seen_axes(grid: Contexts, given: Sequence[int | str] | None) -> tuple[int, ...]:
    if given is None:
        return tuple(range(len(grid.features)))
    chosen = [given] if isinstance(given, str | int) else given
    return tuple(sorted({grid.axis(feature) for feature in chosen}))


def probabilities_of(given: ArrayLike | None, shape: tuple[int, ...]) -> tuple[Floats, list[str]]:
    if given is None:
        return finite_floats(np.full(shape, 1 / math.prod(shape)), "probs"), []
    probs = finite_floats(given, "probs")
    if probs.shape != shape and not probs.size == math.prod(shape) == 1:
        raise InputError(f"probs has shape {probs.shape}, but the contexts have shape {shape}.")
    if (probs < 0).any():
        raise InputError(f"probs holds {probs.min():g}. Probabilities cannot be negative.")
    total = float(probs.sum())
    if abs(total - 1) < 1e-12:  # dividing would change the last bits at every round trip
        return probs.reshape(shape), []
    notes = []
    if abs(total - 1) > 1e-6:
        if abs(total - 1) > _rounding_slack(probs):
            raise InputError(
                f"The context probabilities sum to {total:.6g}, not 1. Correct them, "
                "or divide each by their sum."
            )
        notes = [f"The context probabilities sum to {total:.6g}; they were scaled to sum to 1."]
    return finite_floats((probs / total).reshape(shape), "probs"), notes


def schedule_of(given: Any, grid: Contexts) -> Ints:
    """The cells that a list of contexts' numbers, or of their labels, stands for."""
    items = np.asarray(given, dtype=object if isinstance(given, list | tuple) else None)
    if items.ndim != 1 or not items.size:
        raise InputError("schedule must list the contexts in their order, as in [0, 0, 1].")
    check_entries(items.size, "schedule")
    kinds = set(map(type, items)) if items.dtype == object else {items.dtype.type}
    if all(issubclass(kind, str) for kind in kinds):
        return _labelled_cells(items.tolist(), grid)
    if not all(issubclass(kind, int | np.integer) and kind is not bool for kind in kinds):
        raise InputError("schedule must hold contexts' numbers, or their labels as text.")
    if not 0 <= items.min() <= items.max() < grid.size:
        raise InputError(
            f"schedule holds {items.min() if items.min() < 0 else items.max()}, but the contexts "
            f"are numbered from 0 to {grid.size - 1:,}. To name them by label, write it as text."
        )
    cells = items.astype(np.int64)
    if _could_be_labels(cells, grid):
        raise InputError(
            "The contexts' labels are numbers, so schedule could give labels or positions. Give "
            f"the labels as text, as in {[grid.label(cell) for cell in range(2)]}."
        )
    return cells


def schedule_field(cells: Ints, grid: Contexts) -> Ints | list[str]:
    """What `schedule_of` reads as these cells."""
    return [*map(grid.label, cells.tolist())] if _could_be_labels(cells, grid) else cells


def _labelled_cells(labels: list[str], grid: Contexts) -> Ints:
    cells = {grid.label(cell): cell for cell in range(grid.size)}
    if len(cells) < grid.size:
        raise InputError("Some contexts share a label, so give schedule as their numbers, from 0.")
    for label in dict.fromkeys(labels):
        if label not in cells:
            raise unknown("context in schedule:", label, cells)
    return np.array([cells[label] for label in labels], dtype=np.int64)


def _could_be_labels(cells: Ints, grid: Contexts) -> bool:
    """Whether these numbers, read as labels, would name other contexts."""
    if not grid.is_product or len(grid.features) != 1 or grid.continuous:
        return False
    labels, used = grid.features[0].labels, np.flatnonzero(np.bincount(cells)).tolist()
    return any(labels[cell] != str(cell) for cell in used) and {*map(str, used)} <= {*labels}


def shares_of(schedule: Ints, probs: ArrayLike | None, shape: tuple[int, ...]) -> Floats:
    """How often each context comes. Any `probs` must say the same."""
    shares = np.bincount(schedule, minlength=math.prod(shape)).reshape(shape) / len(schedule)
    if probs is not None and not np.allclose(probabilities_of(probs, shape)[0], shares, atol=1e-6):
        raise InputError("A schedule decides how often each context comes. Leave out probs.")
    return finite_floats(shares, "probs")


def _rounding_slack(probs: Floats) -> float:
    """How far from 1 the sum may be if each probability was rounded to the digits shown."""
    for places in range(2, 9):
        if np.allclose(probs, probs.round(places), rtol=0, atol=1e-12):
            return min(probs.size * 0.5 / 10.0**places, 0.05) + 1e-12
    return 0.0
