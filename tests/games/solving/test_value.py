"""V against an exact solver on the listed policies, and the laws that V obeys."""

import itertools
import subprocess
import sys
from fractions import Fraction

import nashpy
import numpy as np
import pytest

from selfplay.games.catalogue import from_catalogue
from selfplay.games.game import Game
from selfplay.games.policies import classes_of
from selfplay.games.policies.halfspaces.lines import line_means
from selfplay.games.solving import program, routes, tables
from selfplay.games.solving.interior import interior_point
from selfplay.games.solving.pivoting import pivot_all
from selfplay.games.solving.problem import Problem
from selfplay.games.solving.rational import Work, solve_exactly
from selfplay.games.solving.rational_oracle import rational_oracle
from selfplay.games.solving.value import solve
from selfplay.games.strategy import Play, probabilities
from tests.games.brute_force import (
    assert_value,
    class_value,
    listed_value,
    matrix_value,
    policies_of,
)

CLASSES = ["tabular", "tabular@1", "constant", "thresholds@0", "one-sided@1", "piecewise:2@1"]
CLASSES += ["stumps", "halfspaces"]
every_pair = pytest.mark.parametrize(("a", "b"), list(itertools.product(CLASSES, repeat=2)))


def small_game(seed, shape=(2, 3, 2, 2), **options):
    rng = np.random.default_rng(seed)
    counts = rng.multinomial(32, np.full(np.prod(shape[:-2]), 1 / np.prod(shape[:-2])))
    # The diagonal makes the players want to mix.
    loss = rng.integers(-9, 10, shape) + 12 * np.eye(*shape[-2:])
    return Game(loss=loss, probs=counts.reshape(shape[:-2]) / 32, **options)


def problem_of(game, policies):
    return Problem(game, classes_of(game, policies), game.probs.reshape(-1))


@pytest.mark.parametrize(
    ("name", "policies", "value"),
    [
        ("random:8x3x3,seed=7,continuous", "tabular", 0.5432405819526931),
        ("random:8x3x3,seed=7,continuous", "constant", 0.5263406328124987),
        ("random:8x3x3,seed=7,continuous", "thresholds", 0.48165745742625776),
        ("random:8x3x3,seed=7,continuous", "piecewise:2", 0.5149090083175252),
        ("random:16x3x3,seed=1", "tabular", 0.5201624670368858),
        ("random:16x3x3,seed=1", "constant", 0.5184386747560087),
        ("random:3x4x2x3,seed=2,continuous", "tabular", 0.577092209317473),
        ("random:3x4x2x3,seed=2,continuous", "stumps", 0.5175186336106004),
    ],
)
def test_values_from_a_separate_linear_program(name, policies, value):
    assert solve(from_catalogue(name), policies).value_loss == pytest.approx(value, abs=1e-12)


@every_pair
def test_every_pair_of_classes_by_every_method(a, b):
    game = small_game(8 * CLASSES.index(a) + CLASSES.index(b), labels=[[1, 0], [3, 0, 1]])
    value = class_value(game, a, b)
    assert_value(game, (a, b), value)

    problem = problem_of(game, (a, b))
    by_program = problem.certify(*next(program.linear_programs(problem)))
    assert by_program.low <= value <= by_program.high < by_program.low + 1e-11
    firsts = (
        Play.of(policy_class.view, policy_class.listing()[:1], np.ones(1))
        for policy_class in problem.classes
    )
    poor = problem.certify(*firsts)
    assert poor.low <= value <= poor.high
    *_, exact = rational_oracle(problem, poor)
    assert exact.low == exact.high == value

    solution = solve(game, (a, b))
    for seat, (name, means) in enumerate([(a, solution.strategy_a), (b, solution.strategy_b)]):
        for mix in filter(None, [solution.mixes[seat], by_program[2 + seat].mix]):
            assert set(map(tuple, mix.policies.tolist())) <= set(policies_of(game, seat, name))
        if mix := solution.mixes[seat]:
            np.testing.assert_allclose(
                mix.weights @ mix.policies, means[..., 1].ravel(), atol=1e-15
            )
        else:
            assert name.startswith(("tabular", "constant"))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("sees_a", "sees_b"), [([0], [1]), ([0, 2], [1, 2]), ([], [0]), ([2], [2])]
)
def test_private_signals(sees_a, sees_b, seed):
    game = small_game(seed, (2, 2, 2, 2, 2 + (len(sees_b) < 2)), sees_a=sees_a, sees_b=sees_b)
    value = class_value(game, "tabular", "tabular")
    assert_value(game, "tabular", value)
    problem = problem_of(game, "tabular")
    dense = problem.certify(*next(tables.private_signals(problem)))
    assert dense.low <= value <= dense.high < dense.low + 1e-9


def test_a_list_of_policies():
    game, listed = small_game(0, (4, 3, 3)), [[0, 1, 2, 0], [2, 2, 1, 1], [1, 0, 0, 2]]
    value = listed_value(game, listed, policies_of(game, 1, "thresholds"))
    assert_value(game, (listed, "thresholds"), value)


@pytest.mark.parametrize("seed", range(40))
def test_the_laws_of_the_value(seed):
    rng = np.random.default_rng(seed)
    a, b = map(str, rng.choice(["tabular", "constant", "thresholds", "piecewise:2"], 2))
    game = small_game(seed, (rng.integers(1, 4), *rng.integers(1, 4, 2)))
    loss, value = game.loss, class_value(game, a, b)
    shift, scale = float(rng.choice([-1e12, 3, 1e10])), 2.0 ** rng.integers(-200, 200)
    rows, columns = rng.permutation(loss.shape[1]), rng.permutation(loss.shape[2])
    for changed, expected in [
        (loss + shift, value + Fraction(shift)),
        (loss * scale, value * Fraction(scale)),
        (loss[:, rows][:, :, columns], value),
        (loss[:, [*rows, 0]][:, :, [*columns, 0]], value),
    ]:
        assert_value(game.replace(loss=changed, actions_a=None, actions_b=None), (a, b), expected)
    assert_value(Game(payoff=loss.swapaxes(1, 2), probs=game.probs), (b, a), -value)


@pytest.mark.parametrize("shape", [(1, 4), (5, 1), (3, 7), (8, 4)])
def test_each_matrix_method_on_degenerate_games(shape):
    games = np.random.default_rng(0).integers(-1, 2, (30, *shape))
    values = [matrix_value(game.tolist()) for game in games]
    assert [solve_exactly(game.astype(object), Work()).value for game in games] == values
    dense = [weights[:, 0] for weights in interior_point(games[:, None, :, None] / 1)]
    for a, b in (map(probabilities, pivot_all(games / 1)), dense):
        expected = np.array(values, float)
        np.testing.assert_allclose(np.einsum("gab,ga->gb", games, a).max(1), expected, atol=1e-11)
        np.testing.assert_allclose(np.einsum("gab,gb->ga", games, b).min(1), expected, atol=1e-11)


def test_a_large_matrix_agrees_with_nashpy():
    game = from_catalogue("random:130x150")
    a, b = nashpy.Game(game.payoff).linear_program()
    assert_value(game, "tabular", a @ game.loss @ b, exact=False)


def test_an_equilibrium_that_needs_a_cut_at_every_edge():
    """Each player's tabular equilibrium is monotone in x, so thresholds can play it."""
    x = (np.arange(400) + 0.5) / 400
    game = Game(loss=[[[1, 0], [0, w]] for w in 1 + 3 * x])
    for policies in ("thresholds", "one-sided,tabular"):
        assert_value(game, policies, np.mean((1 + 3 * x) / (2 + 3 * x)), exact=False)


def test_what_cannot_be_certified_gets_bounds(monkeypatch):
    game = small_game(5, (3, 3, 3))
    value = class_value(game, "piecewise:1", "piecewise:1")
    monkeypatch.setattr(routes, "_ORACLE_ENTRIES", 2 * game.loss.size)
    monkeypatch.setattr(routes, "_FIRST_ITERATIONS", 2)
    monkeypatch.setattr(program, "_HIGHS_ENTRIES", 0)
    monkeypatch.setattr(Work.__init__, "__defaults__", (0,))
    solution = solve(game, "piecewise:1")
    assert not solution.certified
    assert solution.bounds[0] <= value <= solution.bounds[1]
    assert "not certified" in repr(solution)


def test_a_line_through_bins_has_its_known_value():
    """B has no choice, and A gains in two opposite quadrants."""
    gains = np.array([[-1, 1], [1, -1]])
    loss = np.stack([0 * gains, gains], axis=-1)[..., None]
    solution = solve(Game(loss=loss, edges=[[0, 1, 2]] * 2), "halfspaces,tabular")
    # The line x + y = c takes ¼(1 − (2 − c)²/2 − (c − 1)²), which is largest at c = 4/3.
    assert solution.bounds[0] <= -1 / 6 <= solution.bounds[1] < solution.bounds[0] + 1e-3


@pytest.mark.parametrize("other", ["halfspaces", "stumps", "tabular"])
def test_the_bracket_for_lines_is_narrow_and_ordered_by_the_classes(other):
    game = from_catalogue("random:3x3x2x2,continuous").replace(edges=[[0, 1, 3, 4], [-1, 0, 1, 2]])
    solution = solve(game, ("halfspaces", other))
    low, high = solution.bounds
    assert 0 <= high - low < 2e-3 * game.range
    assert low <= solve(game, ("stumps", "tabular")).value_loss
    assert high >= solve(game, ("tabular", "stumps")).value_loss
    means = line_means(game.grid, solution.mixes[0])
    np.testing.assert_allclose(means.reshape(3, 3, 2), solution.strategy_a)


def test_the_bounds_for_lines_meet_when_edges_suffice():
    pennies = np.broadcast_to([[3.0, 0], [-1, 2]], (2, 2, 2, 2))
    assert_value(Game(loss=pennies, edges=[[0, 1, 2]] * 2), "halfspaces", 1)


def test_answers_are_remembered_and_cannot_be_changed():
    solution = solve(small_game(1), "stumps")
    assert solve(small_game(1), "stumps").mixes[0] is solution.mixes[0]
    assert solve(small_game(1, sees_a=[0]), "stumps").mixes[1] is not solution.mixes[1]
    with pytest.raises(ValueError, match="read-only"):
        solution.strategy_a[0] = 0


def test_solving_uses_nashpy_and_nothing_heavier():
    script = (
        "import sys, selfplay as sp; sp.solve(sp.load_game('penalty-kicks'));"
        "print(*(m for m in ('nashpy', 'numba', 'pandas', 'scipy.stats') if m in sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["nashpy"]


def test_a_few_bins_with_many_actions_get_a_linear_program():
    game = from_catalogue("random:3x90x90,continuous")
    problem = Problem(game, classes_of(game, "thresholds"), game.probs)
    assert any(problem.meets(problem.certify(*pair)) for pair in program.linear_programs(problem))
