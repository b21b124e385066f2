"""The arithmetic of the inner loops, against NumPy."""

from typing import NamedTuple

import numpy as np
import pytest
from scipy.stats import chisquare

from selfplay.agents.weights.past import locate
from selfplay.kernels import run
from selfplay.kernels.maths import SMALL, choose, exp, random_bits, small_exp, total

EXP, SMALL_EXP, CHOOSE, LOCATE, BITS = range(5)


class Task(NamedTuple):
    what: int
    values: np.ndarray
    out: np.ndarray


def _apply(task):
    what, values, out = task.what, task.values, task.out
    for i in range(len(out)):
        if what == CHOOSE:
            out[i] = choose(values, total(values), random_bits(1, i))
        elif what == LOCATE:
            out[i] = locate(values, out[i])
        elif what == BITS:
            out[i] = random_bits(1234567, i + 1) >> np.uint64(11)
        else:
            out[i] = exp(out[i]) if what == EXP else small_exp(out[i])
    return 0


def apply(what, out, values=()):
    task = Task(what, np.array(values, dtype=float), np.array(out, dtype=float))
    run(_apply, task)
    return task.out


def test_exp_is_as_accurate_as_it_says():
    wide, narrow = np.linspace(-459, 100, 10_001), np.linspace(-SMALL, SMALL, 1001)
    assert apply(EXP, wide) == pytest.approx(np.exp(wide), rel=4e-14, abs=0)
    assert apply(SMALL_EXP, narrow) == pytest.approx(np.exp(narrow), rel=7e-15, abs=0)
    assert 0 < apply(EXP, [-np.inf])[0] < 2e-200


def test_random_bits_are_splitmix64():
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert apply(BITS, np.zeros(3)).tolist() == [bits >> 11 for bits in published]


@pytest.mark.parametrize("size", [2, 5, 24, 31, 100])
def test_choose_follows_the_weights_and_never_takes_a_zero(size):
    weights = np.random.default_rng(size).random(size + 1) + 0.1
    weights[size // 2] = 0
    for row in (weights, np.delete(weights, 0)) if size > 2 else (weights,):
        counts = np.bincount(apply(CHOOSE, np.zeros(100_000), row).astype(int), minlength=len(row))
        assert not counts[row == 0].any()
        assert chisquare(counts[row > 0], 100_000 * row[row > 0] / row.sum()).pvalue > 1e-4


@pytest.mark.parametrize("size", [0, 1, 7, 8, 9, 64, 1001])
def test_locate_is_searchsorted(size):
    cuts = np.sort(np.random.default_rng(0).integers(size + 1, size=size))
    probes = np.arange(-1, size + 2, 0.5)
    assert (apply(LOCATE, probes, cuts) == cuts.searchsorted(probes, "right")).all()
