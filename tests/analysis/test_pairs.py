"""Agents that played the same games and seeds are compared game by game, and seed by seed."""

import numpy as np
import pytest
from scipy.stats import ttest_rel

import selfplay as sp
from selfplay.analysis import pairs
from selfplay.analysis.ranking.population import _clearly_above
from selfplay.report.brief import brief_of


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def study(games, agents, **keys):
    return sp.study(games=games, agents=agents, workers=0, report=False, **keys)


def said(results):
    brief = brief_of(results.summary)
    return " ".join([brief.answer, *brief.details])


@pytest.mark.parametrize(
    ("games", "keys", "sample"),
    [
        ("random:4x4,seed=0..11", {"feedback": "exact", "seeds": 1}, "game"),
        ("random:4x4,seed=0", {"feedback": "expected", "noise": "gaussian:0.3"}, "seed"),
    ],
)
def test_a_small_lead_in_nearly_every_sample_is_clear(games, keys, sample):
    results = study(games, [{"name": "hedge", "eta": [0.01, 0.0105]}], rounds=300, **keys)
    gaps = results.frame().pivot(index=sample, columns="a_eta", values="nash_gap")
    assert ttest_rel(*np.log(gaps.T.to_numpy())).pvalue < 0.01
    first, second = (summary.gap for summary in results.summary.pooled)
    assert max(first.low, second.low) < min(first.high, second.high)
    assert f"lowest at eta = {gaps.mean().idxmin()}." in said(results)


def test_agents_that_differ_by_luck_alone_are_seldom_told_apart():
    clear = 0
    for seed in range(0, 120, 3):  # so small a change of the step only reshuffles the draws
        agents = [{"name": "exp4-ix", "eta": [0.3, 0.301]}]
        results = study("oneill", agents, feedback="bandit", rounds=2000, seeds=3, seed=seed)
        clear += not pairs.least(results.summary.pooled, "nash_gap")[1]
    assert clear <= 6  # of 40, where 2 are expected


@pytest.mark.parametrize("near_ties", [1, 10])
def test_aggregates_are_compared_without_the_luck_that_they_share(near_ties):
    rng = np.random.default_rng(0)
    means = np.append(np.zeros(near_ties), np.linspace(100, 900, 12 - near_ties))[:, None]

    def share_clear(lead):
        luck = rng.normal(0, 30, (400, 1, 8))
        first, second = means + luck + rng.normal(size=(2, 400, 12, 8))
        return np.mean([*map(_clearly_above, first + lead, second)])

    assert share_clear(0) <= 0.05
    assert share_clear(3) >= 0.9


@pytest.mark.parametrize(
    ("agent", "option"),
    [
        ({"name": "m2wu", "eta": [0.001, 0.01, 0.1, 10], "mu": 0.02}, "eta"),
        ({"name": "Ours=m2wu", "mu": [0.1, 0.5]}, "mu"),
        ({"name": "regret-matching+", "memory": [0, 1]}, "memory"),
        ({"name": "discounted-rm", "beta": [0, 1]}, "beta"),
    ],
)
def test_a_sweep_keeps_the_value_that_is_the_default(agent, option):
    results = study("oneill", [agent], rounds=500, seeds=2, judge="latest")
    gaps = results.frame().groupby(f"a_{option}").latest_gap.mean()
    assert gaps.index.tolist() == agent[option]
    (sweep,) = sp.load_results().summary.sweeps
    assert list(sweep.points) == agent[option]
    assert f"lowest at {option} = {gaps.idxmin():g}" in said(results)
