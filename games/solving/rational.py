"""Arithmetic without rounding, on NumPy arrays of Python integers."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay.common.arrays import Floats

Integers = NDArray[np.object_]


class OutOfWork(Exception):
    """The exact answer would take too long."""


class Work:
    """A budget in operations, not seconds, so that every machine computes the same V."""

    def __init__(self, operations: float = 3e7) -> None:
        self.left = operations

    def spend(self, numbers: int, bits: int) -> None:
        """Pay for one multiplication and division of so many numbers."""
        self.left -= 200 + numbers * (1 + (bits / 256) ** 2)
        if self.left < 0:
            raise OutOfWork


class ExactSolution(NamedTuple):
    """A matrix game's value, and each player's weights, in proportion to its probabilities."""

    value: Fraction
    rows: Integers
    columns: Integers


def integers(array: Floats) -> tuple[Integers, Fraction]:
    """Integers and a unit whose products are exactly the array."""
    mantissas, exponents = np.frexp(array)
    least = int(exponents[array != 0].min(initial=1024))
    whole = np.ldexp(mantissas, 53).astype(np.int64).astype(object)
    return whole << np.maximum(exponents - least, 0).astype(object), Fraction(2) ** (least - 53)


def exact_dot(left: Floats, right: Floats) -> Fraction:
    used = (left != 0) & (right != 0)
    (first, first_unit), (second, second_unit) = integers(left[used]), integers(right[used])
    return int(first @ second) * first_unit * second_unit


def proportions(weights: Integers) -> Floats:
    """The weights as probabilities, along the last axis."""
    shares: Floats = (weights / weights.sum(-1, keepdims=True)).astype(np.float64)
    return shares


def round_down(number: Fraction) -> float:
    nearest = float(number)
    return nearest if nearest <= number else math.nextafter(nearest, -math.inf)


def solve_exactly(loss: Integers, work: Work) -> ExactSolution:
    """The simplex method with integer pivoting, on a matrix whose row player minimises."""
    rows, columns = loss.shape
    shift = loss.min() - 1
    common = math.gcd(*(loss - shift).flat)
    # Maximise the sum of x ≥ 0, subject to x · column ≤ 1. The value is 1 over that sum.
    tableau = np.zeros((columns + 1, rows + 1), dtype=object)
    tableau[:-1, :-1], tableau[:-1, -1], tableau[-1, :-1] = (loss.T - shift) // common, 1, -1
    free, basic = list(range(rows)), list(range(rows, rows + columns))
    divisor, stalls = 1, 0
    while improving := [j for j in range(rows) if tableau[-1, j] < 0]:
        # Bland's rule is slow but cannot cycle, so it takes over when the objective stalls.
        j = min(improving, key=(free if stalls > rows else tableau[-1]).__getitem__)
        i = _leaving(tableau[:-1, j], tableau[:-1, -1], basic)
        stalls = stalls + 1 if tableau[i, -1] == 0 else 0
        pivot, row, column = tableau[i, j], tableau[i].copy(), tableau[:, j].copy()
        work.spend(tableau.size, pivot.bit_length())
        tableau = (tableau * pivot - np.outer(column, row)) // divisor
        tableau[i], tableau[:, j], tableau[i, j] = row, -column, divisor
        free[j], basic[i], divisor = basic[i], free[j], pivot
    primal, dual = np.zeros((2, rows + columns), dtype=object)
    primal[basic], dual[free] = tableau[:-1, -1], tableau[-1, :-1]
    value = Fraction(divisor * common, tableau[-1, -1]) + shift
    return ExactSolution(value, primal[:rows], dual[rows:])


def _leaving(column: Integers, limits: Integers, basic: list[int]) -> int:
    """The ratio test, without a division. Ties go to the first variable."""
    best, *others = sorted(np.flatnonzero(column > 0).tolist(), key=basic.__getitem__)
    for i in others:
        if limits[i] * column[best] < limits[best] * column[i]:
            best = i
    return int(best)
