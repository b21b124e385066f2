"""The adapters, against the real libraries."""

import sys

import nashpy
import numpy as np
import pyspiel
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import selfplay as sp
from selfplay.games import adapters

LOSS = np.random.default_rng(0).random((2, 3, 2, 3))
PROBS = [[0.1, 0.0, 0.2], [0.3, 0.15, 0.25]]
FINITE = sp.Game(loss=LOSS, probs=PROBS, sees_a=[0], sees_b=[1])
CONTINUOUS = FINITE.replace(labels=None, edges=[[0, 1, 3], [10, 11, 12, 20]])
MATRIX = sp.Game(payoff=LOSS[0, 0])


def nashpys_value(theirs):
    return theirs[theirs.linear_program()][0]


def test_nashpy_both_ways():
    assert adapters.from_nashpy(adapters.to_nashpy(MATRIX)).digest == MATRIX.digest
    assert adapters.from_nashpy(nashpy.Game(LOSS[0, 0], 5 - LOSS[0, 0])).digest == MATRIX.digest
    unsigned = nashpy.Game(np.array([[200, 0]], dtype=np.uint8))
    assert adapters.from_nashpy(unsigned).payoff.tolist() == [[200, 0]]
    with pytest.raises(sp.InputError, match="not constant-sum"):
        adapters.from_nashpy(nashpy.Game([[3, 0], [5, 1]], [[3, 5], [0, 1]]))


@pytest.mark.parametrize("policies", ["tabular", "thresholds", "constant"])
def test_nashpy_finds_our_value_among_the_policies(policies):
    value = nashpys_value(adapters.to_nashpy(FINITE, policies))
    assert value == pytest.approx(sp.solve(FINITE, policies).value_payoff)


def test_too_many_policies_for_nashpy():
    with pytest.raises(sp.InputError, match="too many"):
        adapters.to_nashpy(sp.Game(loss=np.zeros((10_000, 3, 3))))


def test_openspiel_games():
    assert adapters.from_openspiel("matrix_rps").actions_a == ("Rock", "Paper", "Scissors")
    theirs = pyspiel.create_matrix_game(LOSS[0, 0].tolist(), (1 - LOSS[0, 0]).tolist())
    assert adapters.from_openspiel(theirs).digest == MATRIX.digest
    assert adapters.from_openspiel("blotto(coins=3,fields=2)").loss.shape == (4, 4)
    kuhn = pyspiel.extensive_to_matrix_game(pyspiel.load_game("kuhn_poker"))
    assert sp.solve(adapters.from_openspiel(kuhn)).value_payoff == pytest.approx(-1 / 18)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("matrix_pd", "not constant-sum"),
        ("matching_pennies_3p", "3 players"),
        ("kuhn_poker", "not a matrix game"),
        ("no_such_game", "cannot load"),
    ],
)
def test_openspiel_games_that_are_refused(name, message):
    with pytest.raises(sp.InputError, match=message):
        adapters.from_openspiel(name)


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    monkeypatch.setitem(sys.modules, "pettingzoo", None)
    with pytest.raises(ImportError, match="pip install open-spiel"):
        adapters.from_openspiel("matrix_rps")
    with pytest.raises(ImportError, match="pip install pettingzoo"):
        adapters.to_pettingzoo(MATRIX)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rounds", [1, 7])
@pytest.mark.parametrize("game", [MATRIX, FINITE, CONTINUOUS, CONTINUOUS.replace(sees_b=[])])
def test_pettingzoos_own_tests(game, rounds):
    parallel_api_test(adapters.to_pettingzoo(game, rounds), num_cycles=20)
    parallel_seed_test(lambda: adapters.to_pettingzoo(game, rounds), num_cycles=20)


@pytest.mark.parametrize("game", [FINITE, CONTINUOUS])
def test_each_agent_sees_its_own_feature_of_the_context_that_pays(game):
    env, counts = adapters.to_pettingzoo(game, 2000), np.zeros((2, 3))
    seen, _ = env.reset(seed=0)
    while env.agents:
        assert all(env.observation_space(agent).contains(seen[agent]) for agent in "ab")
        cell = seen["a"], seen["b"]
        if game.edges:
            cell = tuple(
                e.searchsorted(x.item()) - 1 for e, x in zip(game.edges, cell, strict=True)
            )
        counts[cell] += 1
        seen, rewards, *_ = env.step({"a": 1, "b": 2})
        assert rewards == {"a": -LOSS[cell][1, 2], "b": LOSS[cell][1, 2]}
    assert counts / 2000 == pytest.approx(np.array(PROBS), abs=0.04)
    assert counts[0, 1] == 0
    env.reset()
    with pytest.raises(sp.InputError, match="from 0 to 1, not -1"):
        env.step({"a": -1, "b": 0})


def test_the_gap_of_outside_policies_is_nashpys():
    theirs = adapters.to_nashpy(FINITE).payoff_matrices[0]
    gap = adapters.policy_gap(FINITE, lambda s: np.eye(2)[s], lambda s: np.eye(3)[2 - s])
    row, column = int("01", 2), int("210", 3)  # policies are listed as numerals
    assert gap == pytest.approx(theirs[:, column].max() - theirs[row].min())
    with pytest.raises(sp.InputError, match=r"policy_b.*3 probabilities"):
        adapters.policy_gap(FINITE, lambda s: [1, 0], lambda s: 2)


@pytest.mark.parametrize(
    ("policies", "gap"),
    [("tabular", 0), ("thresholds", 1), ("thresholds,tabular", 0), ("tabular,thresholds", 1)],
)
def test_only_a_threshold_can_answer_a_switch_inside_a_bin(policies, gap):
    pennies = sp.Game(payoff=[[[1, -1], [-1, 1]]], edges=[[0, 2]])
    switching, mixing = (lambda x: [x[0] < 1, x[0] >= 1]), (lambda x: [0.5, 0.5])
    assert adapters.policy_gap(pennies, switching, mixing, policies) == pytest.approx(gap)


def test_html_is_escaped_and_short():
    tag = "<script>"
    names = {"name": tag, "source": tag, "notes": [tag], "features": [tag], "labels": [[tag]]}
    html = sp.Game(payoff=[[[1e9 + 0.5, 1e9]]], actions_a=[tag], **names)._repr_html_()
    assert tag not in html
    assert html.count("&lt;script&gt;") == 6
    assert "<td>1000000000.5</td>" in html
    big = sp.Game(loss=np.zeros((100, 50, 50)))._repr_html_()
    assert "94 more" in big
    assert len(big) < 12_000
