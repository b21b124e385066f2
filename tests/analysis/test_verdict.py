"""One verdict weighs the payoff and the gap."""

import math
from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import selfplay as sp
from selfplay.analysis import summarise
from selfplay.analysis.floor import floor_of
from selfplay.analysis.intervals import Interval
from selfplay.analysis.verdict import judge
from selfplay.report import tables, words
from selfplay.report.words.convergence import about_average, about_verdict
from tests.analysis.synthetic import by_strength, experiment, group, result, solved


def summary_of(group, excess=0.0, gap=0.001):
    def play(g, seed):
        return result(g, seed, excess, lambda n: gap + 0.0 * n)

    return summarise(experiment([group], play)).groups[0]


def verdict(game, excess, error, gap=(0, 0), floor=0.0):
    loss = game.value_loss + excess
    estimates = Interval(loss, loss - error, loss + error), Interval(np.mean(gap), *gap)
    return judge(*estimates, game, True, lambda: floor)


@pytest.mark.parametrize(
    ("excess", "error", "gap", "status"),
    [
        (0.001, 0.002, (0.002, 0.004), "reached"),
        (-0.001, 0.0002, (0.002, 0.004), "reached"),
        (1e-13, 0, (0, 0), "reached"),
        (0.001, 0.002, (0.005, 0.02), "unclear"),
        (0.05, 0.2, (0, 0), "unclear"),
        (0, 0, (0.2, 0.3), "exploitable"),
        (0.05, 0.2, (0.2, 0.3), "exploitable"),
        (0.05, 0.002, (0.2, 0.3), "away"),
        (-0.05, 0.002, (0, 0), "away"),
        (0.0, math.nan, (math.nan, math.nan), "untested"),
    ],
)
def test_verdicts(excess, error, gap, status):
    found = verdict(solved(scale=40), 40 * excess, 40 * error, 40 * np.array(gap))
    assert (found.status, found.share) == (status, pytest.approx(excess))


def test_real_play_is_judged_by_both(tmp_path):
    keys = {"rounds": 20_000, "workers": 0, "report": False, "out": tmp_path}
    game = sp.Game(payoff=[[0, -1, 3], [1, 0, -1], [-3, 1, 0]])
    # The game is symmetric, so any agent earns V against itself.
    lazy = sp.run(game, "uniform", feedback="expected", **keys).summary
    assert lazy.groups[0].verdict.share == pytest.approx(0, abs=1e-12)
    assert words.findings(lazy)[0].startswith("The average strategies stayed exploitable")
    sharp = sp.run("penalty-kicks", "optimistic-hedge", feedback="expected", **keys).summary
    assert words.findings(sharp)[0].startswith("The average strategies reached an equilibrium")


def test_one_match_is_enough_where_no_seed_can_change_it():
    assert summary_of(group(seeds=1)).verdict.status == "untested"
    assert summary_of(group(seeds=1, seed_matters=False)).verdict.status == "reached"


def test_many_seeds_do_not_turn_a_small_bias_into_a_failure():
    play = by_strength({"a": 0.0, "b": 0.002}, noise=0.002)
    (summary,) = summarise(experiment([group(b="b", seeds=500, rounds=2**16)], play)).groups
    assert summary.verdict.low > 0
    assert summary.verdict.status == "reached"
    excess = np.mean([play(summary.group, seed).average_loss for seed in range(500)]) - 3 / 7
    assert f"{excess:.2g} ({100 * excess:.2g}% of the range) above V" in about_average(summary)


def test_words_follow_the_games_own_sense():
    game = solved(loss=None, payoff=solved().game.payoff)
    summary = summary_of(group(game), excess=0.1)
    said = about_verdict(summary) + about_average(summary)
    assert "average payoff is more than 1% of the range from V = −0.42857" in said
    assert "0.1 (10% of the range) below V" in said


def test_wide_bounds_on_v_allow_no_claim_of_reaching_it():
    game = solved(bounds=(0.4, 0.5))
    inside, outside = (summary_of(group(game), excess=excess) for excess in (0.0, 0.2))
    assert (inside.verdict.status, outside.verdict.status) == ("unclear", "away")
    assert "V from 0.4 to 0.5" in about_verdict(inside)


def test_a_heuristic_can_refute_an_equilibrium_but_never_prove_one():
    game = replace(solved(bounds=(0.4, 0.5)), exact=False)
    cases = [(0, 0.001), (0, 0.1), (0.05, 0.001), (0.2, 0.001)]
    statuses = [summary_of(group(game), *case).verdict.status for case in cases]
    assert statuses == ["apparent", "exploitable", "unclear", "away"]


def test_words_keep_the_digits_that_an_offset_would_hide():
    summary = summary_of(group(solved(offset=1e10)), excess=0.1)
    said = about_verdict(summary)
    assert "V = 10000000000.4286" in said
    assert "10000000000.5" in str(tables.groups_table([summary], 1).rows)


def test_a_forbidden_moves_penalty_does_not_make_every_loss_near_v():
    game = solved(loss=[[0.75, 0, -1e9], [0, 1, 0]])
    assert verdict(game, 6e4, 2e5).status == "unclear"
    assert verdict(game, 6e4, 1e4).status == "away"
    assert verdict(game, 0.001, 0.002).status == "reached"
    assert "extreme entries" in next(words.cautions(experiment([group(game)])))
    assert not list(words.cautions(experiment([group()])))


@pytest.mark.parametrize(
    ("gap", "floor", "status", "too_few"),
    [
        ((0.03, 0.05), 0.04, "unclear", True),
        ((0.045, 0.06), 0.04, "unclear", True),
        ((0.005, 0.05), 0.04, "unclear", True),
        ((0.005, 0.02), 0.001, "unclear", False),
        ((0.06, 0.08), 0.04, "exploitable", False),
        ((0.001, 0.002), 0.04, "reached", False),
    ],
)
def test_a_gap_counts_only_above_the_floor(gap, floor, status, too_few):
    found = verdict(solved(), 0, 0.001, gap, floor)
    assert (found.status, found.floor) == (status, floor * too_few)


def run(tmp_path, *match, **keys):
    return sp.run(*match, **keys, workers=0, report=False, out=tmp_path)


class Fair:
    def start(self, contexts, actions, rng):
        self.mix = np.full(actions, 1 / actions)

    def strategy(self, context):
        return self.mix

    def update(self, context, losses):
        pass


class Cycle(Fair):
    def strategy(self, context, *, t):
        return np.eye(3)[t % 3]


class FairAtX(Fair):
    def strategy(self, context, *, x):
        return self.mix


PENNIES = sp.Game(loss=[np.eye(2)], edges=[[0, 1]])
ROWS = sp.Game(
    loss=np.random.default_rng(0).random((60, 2, 2)) + np.eye(2),
    x=np.random.default_rng(1).random((60, 2)),
)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "agent", "keys"),
    [
        ("penalty-kicks", "minimax", {}),
        ("rock-paper-scissors", Fair, {}),
        ("oneill", "minimax", {"averaging": "quadratic"}),
        ("blotto", "minimax", {"feedback": "bandit"}),
        ("random:12x5x4,seed=3", "minimax", {}),
        ("random:900x3x3,seed=1", "minimax", {"feedback": "expected"}),
        (PENNIES, FairAtX, {"policies": "thresholds"}),
    ],
)
@pytest.mark.sampled
def test_the_floor_is_the_gap_of_real_equilibrium_play(tmp_path, game, agent, keys):
    summary = run(tmp_path, game, agent, rounds=500, seeds=60, **keys).summary
    [played] = summary.groups
    assert floor_of(played.group) == pytest.approx(played.mean("nash_gap")[-1], rel=0.25)
    assert played.verdict.status == "unclear"
    assert words.findings(summary)[0].startswith("The average strategies had too few rounds")


@pytest.mark.slow
@pytest.mark.parametrize("policies", ["stumps", "trees:2", DecisionTreeClassifier(max_depth=2)])
@pytest.mark.sampled
def test_equilibrium_play_in_a_class_is_never_called_exploitable(tmp_path, policies):
    def status(agent):
        results = run(tmp_path, ROWS, agent, policies=policies, rounds=300, seeds=12)
        return results.summary.groups[0].verdict.status

    assert status("minimax") == "unclear"
    assert status("fixed:strategy=0.9/0.1") in ("exploitable", "away")


def test_a_cycle_is_credited_only_with_its_frequencies(tmp_path):
    summary = run(tmp_path, "rock-paper-scissors", Cycle, rounds=3000, seeds=2).summary
    assert words.findings(summary)[0].startswith("The average strategies reached an equilibrium")


def test_play_that_is_known_only_on_slices_is_never_said_to_have_reached_one(tmp_path):
    keys = {"feedback": "expected", "rounds": 500, "seeds": 2}
    sliced = run(tmp_path, PENNIES, FairAtX, "uniform", policies="thresholds", **keys)
    [record] = sliced.to_json()["groups"]
    assert (record["verdict"], record["exact"]) == ("apparent", False)
    assert "only a lower bound" in words.findings(sliced.summary)[0]
    assert "only on a finite grid" in list(words.cautions(sliced.experiment))[-1]
    # A table cannot act inside a bin, so the mean there says it all.
    [record] = run(tmp_path, PENNIES, FairAtX, "uniform", **keys).to_json()["groups"]
    assert (record["verdict"], record["exact"]) == ("reached", True)
