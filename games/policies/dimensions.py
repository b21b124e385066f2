"""The VC, Natarajan and Littlestone dimensions of a small finite class, exactly.

A class is a table of labels, shaped [hypothesis, point]. A set of hypotheses is an int, one bit
for each. No fast method is known for any of the three, so a search that runs long is refused.
"""

import itertools

import numpy as np
from numpy.typing import ArrayLike

from selfplay.common.arrays import Ints, finite_floats
from selfplay.common.errors import InputError

MAX_HYPOTHESES = 4096
MAX_POINTS = 1024
MAX_LABELS = 256
MAX_STEPS = 20_000_000  # intersections of two sets: a few seconds


def vc_dimension(hypotheses: ArrayLike) -> int:
    """Compute the VC dimension of a finite class with two labels (Vapnik and Chervonenkis 1971).

    Args:
        hypotheses: An array with a row for each hypothesis, which holds its label at each point.

    Returns:
        The size of the largest set of points on which the class gives every possible labelling.

    Example:
        >>> sp.vc_dimension([[0, 0, 0], [1, 0, 0], [1, 1, 0], [1, 1, 1]])  # thresholds
        1
    """
    finite = FiniteClass(_coded(hypotheses))
    if finite.labels > 2:
        raise InputError(
            f"The VC dimension needs two labels, and the class has {finite.labels}. "
            "Use natarajan_dimension."
        )
    return finite.natarajan()


def natarajan_dimension(hypotheses: ArrayLike) -> int:
    """Compute the Natarajan dimension of a finite class (Natarajan 1989).

    It extends the VC dimension to any number of labels.

    Args:
        hypotheses: An array with a row for each hypothesis, which holds its label at each point.

    Returns:
        The size of the largest set of points, each with two candidate labels, on which the class
        gives every combination of those labels.

    Example:
        >>> sp.natarajan_dimension([[0, 1], [0, 2], [2, 1], [2, 2]])
        2
    """
    return FiniteClass(_coded(hypotheses)).natarajan()


def littlestone_dimension(hypotheses: ArrayLike) -> int:
    """Compute the Littlestone dimension of a finite class (Littlestone 1988).

    It is the number of mistakes that an adversary can force on any deterministic learner, while
    some hypothesis of the class stays consistent with the labels.

    Args:
        hypotheses: An array with a row for each hypothesis, which holds its label at each point.

    Returns:
        The depth of the deepest tree of points that the class shatters.

    Example:
        >>> sp.littlestone_dimension([[0, 0, 0], [1, 0, 0], [1, 1, 0], [1, 1, 1]])  # thresholds
        2
    """
    finite = FiniteClass(_coded(hypotheses))
    return finite.littlestone(finite.everything)


def _coded(hypotheses: ArrayLike) -> Ints:
    given = finite_floats(hypotheses, "The class")
    if given.ndim != 2 or not given.size:
        raise InputError(
            f"The class has shape {given.shape}. Give a row for each hypothesis, with its label "
            "at each point."
        )
    return np.unique(given, return_inverse=True)[1].reshape(given.shape)


class FiniteClass:
    def __init__(self, table: Ints) -> None:
        distinct = np.unique(table, axis=0)
        self.labels = int(table.max()) + 1
        for count, limit, what in (
            (len(distinct), MAX_HYPOTHESES, "hypotheses"),
            (table.shape[1], MAX_POINTS, "points"),
            (self.labels, MAX_LABELS, "labels"),
        ):
            if count > limit:
                raise InputError(
                    f"The class has {count:,} {what}, and the limit is {limit:,}. Use fewer."
                )
        self.everything = (1 << len(distinct)) - 1
        # For each point, the hypotheses that give it each label that any does.
        self.giving: list[dict[int, int]] = [{} for _ in distinct.T]
        for hypothesis, row in enumerate(distinct.tolist()):
            for sets, label in zip(self.giving, row, strict=True):
                sets[label] = sets.get(label, 0) | 1 << hypothesis
        self._partitions = {tuple(sorted(sets.values())) for sets in self.giving if len(sets) > 1}
        self._littlestone = {0: -1}
        self._steps = 0

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise InputError(
                f"The class is too large to compute its dimension within {MAX_STEPS:,} steps. Use "
                "fewer hypotheses or points."
            )

    def natarajan(self) -> int:
        self._spend(sum(len(parts) ** 2 for parts in self._partitions))
        pairs = {pair for parts in self._partitions for pair in itertools.combinations(parts, 2)}
        return self._shatter([self.everything], sorted(pairs), 0)

    def _shatter(self, groups: list[int], pairs: list[tuple[int, int]], to_beat: int) -> int:
        """How many of the pairs can split every group, one after another, or else `to_beat`."""
        ceiling = _log2(min(groups, key=int.bit_count))
        if ceiling <= to_beat:
            return to_beat
        self._spend(2 * len(groups) * len(pairs))
        usable = [(a, b) for a, b in pairs if all(group & a and group & b for group in groups)]
        best = max(to_beat, 0)
        for i, pair in enumerate(usable):
            if min(ceiling, len(usable) - i) <= best:
                break
            self._spend(2 * len(groups))
            halves = [group & side for group in groups for side in pair]
            best = 1 + self._shatter(halves, usable[i + 1 :], best - 1)
        return best

    def littlestone(self, hypotheses: int) -> int:
        """The dimension of a set of the hypotheses. That of the empty set is −1."""
        if hypotheses not in self._littlestone:
            self._littlestone[hypotheses] = self._deepest_tree(hypotheses)
        return self._littlestone[hypotheses]

    def _deepest_tree(self, hypotheses: int) -> int:
        if hypotheses.bit_count() < 4:
            return _log2(hypotheses)
        self._spend(2 * sum(map(len, self._partitions)))
        splits = [
            sorted((hypotheses & part for part in parts), key=int.bit_count, reverse=True)
            for parts in self._partitions
        ]
        best = 1
        # A tree of depth d needs 2^d hypotheses, so the most even splits are tried first.
        for parts in sorted(splits, key=lambda parts: parts[1].bit_count(), reverse=True):
            if _log2(parts[1]) < best:
                break
            if any(self.littlestone(part) >= best for part in parts[1:]):
                best = max(best, 1 + sorted(map(self.littlestone, parts))[-2])
        return best


def _log2(hypotheses: int) -> int:
    return hypotheses.bit_count().bit_length() - 1
