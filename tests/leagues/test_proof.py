"""The certificate, for mixes that are fixed by hand so that a rival lies just beyond the bound."""

import itertools
import math

import numpy as np
import pytest
from scipy.stats import binom

from selfplay.leagues.challenger import Challenger, Prior
from selfplay.leagues.proof import GRID, Attempt, limit_of
from selfplay.leagues.search import Search
from selfplay.leagues.table import Table
from tests.leagues.simulation import coin_flips

RISK = 0.2  # large, so that a few hundred runs would show a test that is too bold


def bound_of(mix, results, seed, pairings=600, within=0.0):
    """The search has seen nothing, so it cannot warn of the rival."""
    table, rng = Table([len(mix)]), np.random.default_rng(seed)
    first = table.plan(1 - np.eye(len(mix), dtype=int)[None])
    table.record(first, np.full((len(first.first), 2), 0.5))
    search = Search(table)
    guesses = 0.2 * np.arange(len(mix) - 1) * (-1) ** seed  # right or wrong
    search.posterior.advantages[0, -1, :-1] = guesses
    attempt = Attempt(table, np.array([mix]), search, within, RISK, rng)
    while (left := pairings - table.planned.sum() // 2) > 0 and attempt.bound > within:
        wave = table.plan(attempt.ask(min(100, left), min(100, left), left))
        table.record(wave, results(wave, rng))
        attempt.bet()
    return attempt.bound


def against(*advantages):
    """The last entrant has these advantages over the others, who draw among themselves."""
    truth = np.zeros((len(advantages) + 1,) * 2)
    truth[-1, :-1] = advantages
    return truth - truth.T


def one_coin(truth):
    """The seed decides both battles alike, so that a pairing tells only as much as one."""
    return lambda wave, rng: coin_flips(truth)(wave, rng)[:, [0, 0]]


def rare_routs(truth):
    """The rival mostly loses a little, and now and then wins all."""

    def results(wave, rng):
        routs = rng.random((len(wave.first), 1)) < (0.05 - truth[wave[1:3]][:, None]) / 0.55
        return np.where(routs, 0, 0.55).repeat(2, axis=1)

    return results


def wins_overrun(truth):
    def results(wave, rng):
        flips = coin_flips(truth)(wave, rng)
        return np.where((flips == 0) & (rng.random(flips.shape) < 0.3), np.nan, flips)

    return results


@pytest.mark.parametrize("kind", [coin_flips, one_coin, rare_routs, wins_overrun])
@pytest.mark.parametrize(
    ("mix", "truth"),
    [
        ([1.0, 0], against(0.0501)),
        ([0.7, 0.3, 0], against(-0.04, 0.261)),
        ([0.5, 0.5], against(0.1002)),  # a member beats the mix by half of its advantage
    ],
    ids=["one", "two", "member"],
)
@pytest.mark.sampled
def test_a_rival_just_beyond_a_bound_is_missed_no_more_often_than_the_risk(kind, mix, truth):
    assert 0.05 < (truth @ mix).max() < 0.051
    wrong = sum(bound_of(mix, kind(truth), seed, within=0.05) <= 0.05 for seed in range(150))
    assert wrong <= binom.ppf(0.99, 150, RISK)


def test_the_bound_is_as_tight_as_robbins_normal_mixture():
    """That boundary holds at all times too, and is told the variance."""
    bounds = [bound_of([1.0, 0], coin_flips(against(0.0)), seed, 2000) for seed in range(30)]
    assert 0 < np.mean(bounds) < math.sqrt(1 / 8 / 2000 * math.log(2000 / RISK**2))


def test_a_failed_battle_is_a_win_for_whoever_challenges():
    table = Table([2])
    table.record(
        table.plan(np.array([[[0, 2], [2, 0]]])), np.array([[0, np.nan], [np.nan, np.nan]])
    )
    assert table.at_most[0, 0, 1].tolist() == [0, 0.5]
    assert table.at_most[0, 1, 0].tolist() == [0.5, 0.5]


def test_bets_do_not_depend_on_when_results_arrive():
    """Nor can one then rest on its own result, or on a later one."""
    results, capitals = np.random.default_rng(0).random((60, 2)), []
    for size in (1, 7, 60):
        table = Table([2])
        challenger = Challenger(
            0, 0, np.array([0, 1.0]), Prior(0, 0.1, 5, np.zeros(2)), GRID, goal=3, seed=0
        )
        challenger.draw_opponents(60, np.zeros((1, 2, 2), int))
        for part in np.split(results, range(size, 60, size)):
            table.record(table.plan(len(part) * (1 - np.eye(2, dtype=int)[None])), part)
            challenger.bet(table)
        capitals.append(challenger.capital)
    assert np.isinf(capitals[0]).any()
    assert np.isfinite(capitals[0]).any()
    assert capitals[1] == pytest.approx(capitals[0])
    assert capitals[2] == pytest.approx(capitals[0])


@pytest.mark.parametrize("strata", [1, 2, 3])
def test_the_limit_over_strata_is_never_below_that_of_brute_force(strata):
    rng, grid, slack = np.random.default_rng(strata), np.linspace(0, 0.1, 21), []
    for _ in range(30):
        best_bets = (grid - rng.uniform(0, 0.03, (strata, 1))).clip(0) ** 2
        capitals = rng.uniform(500, 5000, (strata, 1)) * best_bets - rng.random(best_bets.shape)
        choices = np.array([*itertools.product(range(len(grid)), repeat=strata)])
        standing = capitals[range(strata), choices].sum(1) < 3
        slack.append(limit_of(capitals, grid, 3) - grid[choices[standing]].mean(1).max())
    assert min(slack) >= -1e-12
    assert np.mean(slack) < grid[1] / 2
