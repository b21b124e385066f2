"""The vector primitives round as they say, which is why all processors give the same bits."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from selfplay.kernels import run
from selfplay.kernels.vectors import lane, load, multiply_add, spread, store, sums


class State(NamedTuple):
    rows: np.ndarray
    out: np.ndarray


def _each_primitive(state):
    a, b, c, d = load(state.rows, 0), load(state.rows, 4), load(state.rows, 8), load(state.rows, 12)
    store(multiply_add(a, b, c), state.out, 0)
    store(sums(a, b, c, d), state.out, 4)
    store(spread(lane(load(state.rows, 1), 2)), state.out, 8)
    return 0


def test_a_product_is_rounded_once_and_a_sum_goes_in_pairs():
    for rows in np.random.default_rng(0).normal(size=(50, 4, 4)):
        state = State(rows, np.zeros((3, 4)))
        run(_each_primitive, state)
        fused = [float(Fraction(a) * Fraction(b) + Fraction(c)) for a, b, c in rows[:3].T]
        paired = [(a + b) + (c + d) for a, b, c, d in rows]
        assert state.out.tolist() == [fused, paired, [rows[0, 3]] * 4]
