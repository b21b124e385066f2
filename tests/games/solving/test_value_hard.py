"""Games of the kinds that break linear-programming solvers, under every class."""

import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from selfplay.games.game import Game
from selfplay.games.solving.value import solve
from tests.games.brute_force import assert_value, class_value, matrix_value

CASES = json.loads(Path(__file__).with_name("hard_values.json").read_text())
hard_cases = pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])


def payoff_of(case):
    return np.array(case["payoff"], dtype=case.get("dtype"))


@hard_cases
def test_the_matrix(case):
    game = Game(payoff=payoff_of(case))
    assert solve(game).value_payoff == pytest.approx(
        float(Fraction(case["value"])), rel=1e-12, abs=0
    )
    assert_value(game, "tabular", matrix_value(game.loss))


@hard_cases
def test_the_same_matrix_in_every_context(case):
    """Either player can ignore the context, so every class has the matrix's value."""
    payoff = payoff_of(case)
    game = Game(payoff=np.broadcast_to(payoff, (3, 2, *payoff.shape)))
    value = matrix_value(game.flat_loss[0])
    constants = [np.full((3, 2), action) for action in range(len(payoff))]
    classes = ["constant", "thresholds@0", "piecewise:2@0", "stumps", "tabular@0,tabular@1"]
    classes += ["stumps,tabular", (constants, "stumps")]
    classes += ["one-sided@0,tabular", "halfspaces,stumps"] * (len(payoff) == 2)
    for policies in classes:
        assert_value(game, policies, value)


@hard_cases
def test_the_matrix_as_one_context_among_thousands(case):
    hard = -payoff_of(case).astype(float)
    rng = np.random.default_rng(0)
    count = 2000 if hard.size < 100 else 20
    plain = rng.integers(-9, 10, (2, *hard.shape)).astype(float)
    # Three runs of equal contexts play as three contexts, since no class gains inside a run.
    runs, matrices = [count // 4, 1, count - count // 4 - 1], np.array([plain[0], hard, plain[1]])
    game = Game(loss=matrices.repeat(runs, axis=0))
    exact = sum(n * matrix_value(matrix) for n, matrix in zip(runs, matrices, strict=True))
    assert_value(game, "tabular", exact / count)
    scale = 2 ** count.bit_length()
    small = Game(loss=[*matrices, plain[1]], probs=np.array([*runs, scale - count]) / scale)
    large = Game(loss=small.loss.repeat([*runs, scale - count], axis=0))
    for policies in ("constant", "thresholds", "tabular,thresholds", "tabular,constant"):
        expected = solve(small, policies)
        assert expected.certified
        assert_value(large, policies, Fraction(expected.value_loss), exact=False)


def nasty(kind, rng, shape):
    base = rng.integers(-4, 5, shape).astype(float)
    some = rng.random(shape) < 0.15
    per_context = (*shape[:-2], 1, 1)
    return {
        "degenerate": np.sign(base),
        "constant": np.full(shape, 7.3),
        "tiny": base * 1e-12,
        "subnormal": base * 1e-310,
        "huge": base * 1e15,
        "vast": base * 1e307,
        "offset": base + 1e10,
        "offsets": base + 1e12 * rng.integers(-1, 2, per_context),
        "sentinel": np.where(some, 1e9, base),
        "sentinels": np.where(some, 1e9 * np.sign(base), base),
        "tiny beside a sentinel": np.where(some, 1.0, base * 1e-12),
        "scales": base * 10.0 ** rng.integers(-12, 16, per_context),
        "spread": base * 10.0 ** rng.integers(-150, 150, shape),
    }[kind]


KINDS = ["degenerate", "constant", "tiny", "subnormal", "huge", "vast", "offset", "offsets"]
KINDS += ["sentinel", "sentinels", "tiny beside a sentinel", "scales", "spread"]
PAIRS = [
    ((3, 3, 2), "tabular", "tabular"),
    ((3, 3, 4), "constant", "constant"),
    ((3, 2, 3), "thresholds", "thresholds"),
    ((4, 2, 2), "one-sided", "piecewise:2"),
    ((3, 2, 3), "tabular", "thresholds"),
    ((2, 2, 2, 3), "stumps", "stumps"),
    ((2, 2, 2, 2), "halfspaces", "stumps"),
    ((2, 3, 3, 2), "tabular@0", "tabular@1"),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_under_each_class(kind):
    rng = np.random.default_rng(KINDS.index(kind))
    for shape, a, b in PAIRS:
        probs = rng.dirichlet(np.ones(shape[:-2]).ravel()).reshape(shape[:-2])
        game = Game(loss=nasty(kind, rng, shape), probs=probs)
        assert_value(game, (a, b), class_value(game, a, b))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_in_many_matrices_at_once(kind):
    game = Game(loss=nasty(kind, np.random.default_rng(KINDS.index(kind)), (40, 4, 3)))
    assert_value(game, "tabular", sum(map(matrix_value, game.loss)) / 40)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_with_lines_through_bins(kind):
    loss, edges = (
        nasty(kind, np.random.default_rng(KINDS.index(kind)), (2, 2, 2, 3)),
        [[0, 1, 3]] * 2,
    )
    game = Game(loss=loss, edges=edges)
    low, high = solve(game, "halfspaces,tabular").bounds
    slack = 1e-9 * min(game.range, max(1, abs(low))) + 2 * math.ulp(low)
    assert class_value(game, "tabular", "tabular") - slack <= low <= high
    assert high <= class_value(game, "stumps", "tabular") + slack
    alike = Game(loss=np.broadcast_to(loss[0, 0, :, :2], (2, 2, 2, 2)), edges=edges)
    assert_value(alike, "halfspaces", matrix_value(alike.loss[0, 0]))


def test_a_huge_fair_game_does_not_hide_the_others():
    plain = np.array([[3.0, -1, 0], [-2, 1, 2], [0, 4, -3]])
    fair = 1e15 * np.array([[0, -1, 2], [1, 0, -4], [-2, 4, 0]])
    game = Game(loss=np.array([fair, plain]).repeat([1, 49_999], axis=0))
    assert_value(game, "tabular", matrix_value(plain) * Fraction(49_999, 50_000))


def test_a_forbidden_action_changes_nothing_at_scale():
    game = Game(loss=np.random.default_rng(1).random((60, 3, 60)))
    forbidden = Game(loss=np.insert(game.loss, 1, 1e9, axis=1))
    for policies in ("tabular", "thresholds"):
        assert_value(forbidden, policies, Fraction(solve(game, policies).value_loss), exact=False)
