"""A match that cannot be played is refused, with its cause."""

import numpy as np
import pytest

import selfplay as sp
from selfplay.agents.algorithms.baselines import Fixed
from tests.small_games import LINE, ROWS, SQUARE, UNEVEN


@pytest.mark.parametrize(
    ("game", "arguments", "said"),
    [
        (UNEVEN, {"a": "hedge", "feedback": "bandit"}, "bandit-estochad"),
        (UNEVEN, {"a": "tsallis-inf", "policies": "thresholds"}, "not defined on thresholds"),
        (UNEVEN, {"a": "fixed:strategy=0.5/0.5"}, r"shape \(4,\)"),
        (
            UNEVEN,
            {"a": Fixed(np.eye(2)[[0, 1, 0]]), "b": "hedge", "policies": "constant"},
            "not a mixture",
        ),
        (UNEVEN, {"rounds": 0}, "whole number"),
        (UNEVEN, {"rounds": 2.5}, "whole number"),
        (UNEVEN, {"seed": -1}, "whole number"),
        (UNEVEN, {"feedback": "ful"}, "Did you mean 'full'"),
        (UNEVEN, {"policies": "one-sided"}, "two actions"),
        (SQUARE, {"policies": "thresholds"}, "thresholds@x1"),
        (LINE, {"policies": "thresholds", "rounds": 10**10}, r"GB a player.*estochad\+"),
        (SQUARE, {"policies": "halfspaces", "rounds": 10**6}, r"GB a player.*estochad\+"),
        ("penalty-kick", {}, "Did you mean 'penalty-kicks'"),
        (3, {}, "a path, a data frame, an array"),
        (UNEVEN, {"nosie": "bernoulli"}, "Did you mean 'noise'"),
        (UNEVEN, {"a": "mmd", "feedback": "informed"}, "mmd needs.*informed feedback hides"),
        (UNEVEN, {"b": "exp4-ix", "feedback": "exact"}, "exp4-ix learns.*exact feedback"),
        (LINE, {"feedback": "exact"}, "exact feedback needs finite contexts or rows"),
        (UNEVEN, {"units": "games"}, "Did you mean 'game'"),
        *((UNEVEN, {"noise": n}, "noise must be") for n in ("gaussian", "gaussian:0", "gauss:1")),
        *((UNEVEN, {"noise": n}, "noise must be") for n in ("gaussian:nan", "gaussian:1e999", 0.1)),
        (UNEVEN, {"a": "minimax", "initial": "random"}, "minimax cannot take the setting initial"),
        (UNEVEN, {"a": "hedge", "initial": "random", "policies": "thresholds"}, "initial.*thresh"),
        (UNEVEN, {"a": "hedge", "initial": [0.5, 0.5]}, r"initial strategy of B has shape \(2,\)"),
        (UNEVEN, {"a": "hedge", "initial": [0.5, 0.4]}, "initial mix.*sum to 1"),
        (UNEVEN, {"a": "hedge", "initial": [1.5, -0.5]}, "initial mix.*not negative"),
        (UNEVEN, {"a": "hedge", "initial": [np.nan, 1]}, "initial mix"),
        (UNEVEN, {"a": "hedge", "initial": "randon"}, "initial mix"),
        (UNEVEN, {"a": "hedge", "initial": []}, "initial"),
        (UNEVEN, {"a": "hedge", "initial": "1/0,1/0,1/0"}, "initial must be"),
        (ROWS, {"a": "hedge", "initial": (None, np.eye(2)[[0, 1] * 3])}, "B varies with a feature"),
        (UNEVEN, {"checkpoints": 100}, "checkpoints must list rounds"),
        (UNEVEN, {"checkpoints": []}, "checkpoints is empty"),
        (UNEVEN, {"checkpoints": [0, 1]}, "checkpoint must be a whole number"),
        (UNEVEN, {"checkpoints": "1-10"}, "Cannot read '1-10' in checkpoints"),
        (UNEVEN, {"checkpoints": [20], "rounds": 10}, "checkpoints go up to round 20"),
        (UNEVEN, {"checkpoints": range(1, 10**12)}, "at most 100,000 checkpoints"),
        (UNEVEN, {"measures": {"nash_gap": len}}, "measure cannot be called 'nash_gap'"),
        (UNEVEN, {"measures": {"mine": 3}}, "mine must be a function"),
        (UNEVEN, {"measures": "missing.py:mine"}, "Cannot read missing.py"),
    ],
)
def test_a_match_that_cannot_be_played_is_refused(game, arguments, said):
    with pytest.raises(sp.InputError, match=said):
        sp.play(game, **arguments)


@pytest.mark.parametrize(
    ("agent", "rounds", "said"),
    [
        ("estochad", 10**7, "would need"),
        ("estochad+:cover=0.000001", 10**12, "would need"),
        ("estochad", 0, "rounds must be"),
    ],
)
def test_a_refusal_does_not_wait_for_the_value(agent, rounds, said, monkeypatch):
    monkeypatch.delattr("selfplay.match.prepared.solve_classes")
    with pytest.raises(sp.InputError, match=said):
        sp.play(
            sp.load_game("random:3x3x2x2,continuous"), agent, policies="halfspaces", rounds=rounds
        )


@pytest.mark.parametrize(
    ("edges", "said"), [([1e16, 1e16 + 2, 1e16 + 4], "offset"), ([-1e308, 0, 1e308], "Scale them")]
)
def test_bins_in_which_floats_cannot_place_x_are_refused(edges, said):
    with pytest.raises(sp.InputError, match=said):
        sp.play(sp.Game(loss=np.ones((2, 2, 2)), edges=[edges]), rounds=1)


class Yielding:
    def policies(self, x, actions):
        yield from ([action] * len(x) for action in range(actions))


class Failing:
    def policies(self, x, actions):
        return x[:, 7]


def test_a_policy_class_may_yield_and_a_bad_one_is_explained():
    game = sp.load_game("penalty-kicks")
    constant = sp.solve(game, "constant").value_loss
    assert sp.solve(game, Yielding).value_loss == pytest.approx(constant)
    for policies, said in [(Failing, "Failing failed: IndexError"), (["tabular"], "not a policy")]:
        with pytest.raises(sp.InputError, match=said):
            sp.solve(game, policies)
