"""Whole leagues on known tables."""

import math

import numpy as np
import pytest
from scipy.stats import binom

from selfplay.analysis.ranking.nash_averaging import nash_weights
from tests.leagues.simulation import (
    battles_of,
    beaten_by,
    coin_flips,
    context_tables,
    even_grid_gap,
    grid_of,
    is_wrong,
    joined,
    round_robin_leader,
    simulate,
    table_of,
    with_hidden_rivals,
)

CYCLE = np.array([[0, 0.3, -0.1, 0.2], [-0.3, 0, 0.2, 0.2], [0.1, -0.2, 0, 0.2], [-0.2] * 3 + [0]])


def test_the_mix_of_a_cycle_is_its_equilibrium():
    schedule = simulate(CYCLE, 0, within=0.01)
    assert schedule.mixes[0] == pytest.approx([1 / 3, 1 / 6, 1 / 2, 0], abs=0.04)
    assert beaten_by(CYCLE, schedule) <= schedule.bound <= 0.01


def test_a_weak_entrant_that_beats_only_the_champion_is_found():
    truth = table_of(np.linspace(2, -2, 30))
    truth[-1, 0], truth[0, -1] = 0.2, -0.2
    for seed in range(5):
        schedule = simulate(truth, seed, within=0.03)
        assert beaten_by(truth, schedule) <= schedule.bound <= 0.03  # the champion alone has 0.2


@pytest.mark.parametrize("round_robin", [False, True])
@pytest.mark.parametrize("size", [2, 3, 8, 31])
def test_a_budget_is_never_passed_and_everybody_plays(size, round_robin):
    truth = table_of(np.linspace(0, 0.1, size), cycles=0.5)
    for battles in (4 * size, 4 * size + 3, 1001):
        for within in (0, 0.01, 0.3):
            schedule = simulate(truth, size, battles, within, round_robin=round_robin)
            assert battles_of(schedule) <= battles
            assert schedule.proved or battles_of(schedule) >= battles - 1
            assert schedule.table.finished[0].any(1).all()


@pytest.mark.parametrize("limit", [{"battles": 3000}, {"within": 0.05}])
def test_a_round_robin_is_even_and_has_a_certificate(limit):
    schedule = simulate(CYCLE, 0, round_robin=True, **limit)
    assert np.ptp(schedule.table.finished[0][np.triu_indices(4, 1)]) <= 1
    assert beaten_by(CYCLE, schedule) <= schedule.bound < 0.15


def test_scores_that_vary_little_need_few_battles():
    def mild(wave, rng):
        return 0.5 + CYCLE[wave[1:3]][:, None] + rng.normal(0, 0.01, (len(wave.first), 2))

    noisy, calm = (simulate(CYCLE, 0, within=0.02, results=kind) for kind in (None, mild))
    assert battles_of(calm) < battles_of(noisy) / 2


def failing(truth, chances):
    def results(wave, rng):
        flips, chance = coin_flips(truth)(wave, rng), np.maximum(*np.take(chances, wave[1:3]))
        return np.where(rng.random(flips.shape) < chance[:, None], np.nan, flips)

    return results


@pytest.mark.parametrize("chances", [[1, 0, 0], [0, 0, 0, 0.5, 0, 0], [1, 1, 0, 0, 1, 0, 0, 0]])
def test_those_that_keep_failing_are_retired_and_nobody_else(chances):
    truth = table_of(np.linspace(0.5, 0, len(chances)))
    for seed in range(10):
        schedule = simulate(truth, seed, within=0.05, results=failing(truth, chances))
        assert schedule.table.active.tolist() == [chance == 0 for chance in chances]
        assert schedule.proved
        assert not schedule.mixes[0, ~schedule.table.active].any()


def test_a_league_ends_although_failures_put_its_bound_out_of_reach():
    truth = np.zeros((3, 3))
    schedule = simulate(truth, 0, within=0.02, results=failing(truth, [0.1] * 3))
    assert 0.02 < schedule.bound < 0.15
    assert battles_of(schedule) < 50_000


@pytest.mark.slow
@pytest.mark.parametrize("limit", [{"battles": 2000}, {"within": 0.05}])
@pytest.mark.sampled
def test_few_certificates_are_wrong_among_near_equals(limit):
    wrong = 0
    for seed in range(200):
        truth = table_of(np.random.default_rng(seed).normal(0, 0.15, 6), 0.1, seed)
        schedule = simulate(truth, seed, **limit)
        wrong += beaten_by(truth, schedule) > schedule.bound
    assert wrong <= 10


@pytest.mark.slow
def test_200_entrants_need_a_thousandth_of_hoeffdings_round_robin():
    truth = table_of(np.random.default_rng(1).normal(size=200), cycles=0.5, seed=2)
    leagues = [simulate(truth, seed, within=0.02) for seed in range(3)]
    hoeffding = math.comb(200, 2) * math.log(200 * 199 / 0.05) / 2 / 0.02**2
    assert np.median([battles_of(league) for league in leagues]) < hoeffding / 1000
    assert all(beaten_by(truth, league) <= 0.02 for league in leagues)


@pytest.mark.slow
def test_chosen_pairings_beat_a_round_robin_that_is_five_times_as_long():
    truth, rng = table_of(np.linspace(2, -2, 40), cycles=0.5), np.random.default_rng(0)
    chosen = [beaten_by(truth, simulate(truth, seed, 8000)) for seed in range(20)]
    tables = np.triu(rng.binomial(52, 0.5 + truth, (20, 40, 40)) / 52 - 0.5, 1)
    assert np.mean(chosen) < np.mean([(truth @ nash_weights(t - t.T)).max() for t in tables])


def test_a_few_failures_only_make_the_proof_longer():
    truth = np.zeros((3, 3))
    for seed in range(10):
        assert simulate(truth, seed, within=0.03, results=failing(truth, [0.02] * 3)).proved


@pytest.mark.parametrize(("size", "chance", "seats"), [(3, 0.1, 2), (12, 0.1, 1), (5, 0.25, 1)])
def test_errors_that_strike_all_alike_retire_nobody(size, chance, seats):
    """With one draw for both seats, it is the pairing's seed that fails."""
    truth = table_of(np.linspace(0, 1, size))

    def results(wave, rng):
        flips = coin_flips(truth)(wave, rng)
        return np.where(rng.random((len(flips), seats)) < chance, np.nan, flips)

    assert all(
        simulate(truth, seed, 1000, results=results).table.active.all() for seed in range(12)
    )


def test_one_that_fails_far_more_than_the_others_is_retired_among_random_errors():
    truth, chances = table_of(np.linspace(0, 1, 5)), [0.1, 0.1, 0.7, 0.1, 0.1]
    for seed in range(4):
        active = simulate(truth, seed, 2000, results=failing(truth, chances)).table.active
        assert active.tolist() == [True, True, False, True, True]


@pytest.mark.slow
def test_a_round_robin_does_not_give_up_with_battles_to_spare():
    truth = table_of(np.linspace(0, 6, 20), cycles=0.2)
    assert all(simulate(truth, seed, 10**6, 0.1, round_robin=True).proved for seed in range(4, 7))


@pytest.mark.slow
@pytest.mark.parametrize(("size", "skills", "cycles"), [(20, 1, 0), (8, 0.5, 0.4)])
def test_200_battles_choose_better_than_a_round_robin(size, skills, cycles):
    rng, tables = np.random.default_rng(0), context_tables(size, 40, size, skills, cycles)
    chosen = [beaten_by(truth, simulate(truth, seed, 200)) for seed, truth in enumerate(tables)]
    leaders = [round_robin_leader(truth, 200, rng) for truth in tables for _ in range(10)]
    assert np.mean(chosen) < np.mean(leaders)


def test_no_battle_goes_to_a_proof_that_could_prove_nothing():
    schedule = simulate(table_of(np.zeros(30), cycles=0.5), 0, 300)
    assert (schedule.bound, battles_of(schedule)) == (0.5, 300)
    assert {step.attempt for step in schedule.steps if step.battles < 300} == {0}


@pytest.mark.slow
def test_two_populations_are_as_accurate_as_an_even_grid_with_four_times_the_battles():
    rng, gaps = np.random.default_rng(0), []
    for seed in range(6):
        grid = grid_of(rng, 25, 16, skills=1, twists=0.5)
        league = simulate(joined(grid), seed, 20_000, attackers=25)
        gaps.append([2 * beaten_by(joined(grid), league), even_grid_gap(grid, 80_000, rng)])
    chosen, even = np.mean(gaps, 0)
    assert chosen < even


@pytest.mark.slow
def test_one_proof_over_20_contexts_takes_fewer_battles_than_a_league_in_each():
    truth = context_tables(50, 20, 5, skills=0.6, cycles=0.3)
    together = simulate(truth, 0, within=0.03)
    assert beaten_by(truth, together) <= together.bound <= 0.03
    assert battles_of(together) < sum(battles_of(simulate(t, 0, within=0.03)) for t in truth)


@pytest.mark.slow
@pytest.mark.parametrize("sides", [1, 2])
@pytest.mark.parametrize("leads", [[0.0505], [0.1515, 0, 0]], ids=["one mix", "by context"])
@pytest.mark.sampled
def test_rivals_that_the_search_never_sees_seldom_make_a_certificate_wrong(sides, leads):
    leagues = [with_hidden_rivals(s, leads, sides, 0.05 * (s % 2), 3000) for s in range(30)]
    assert all(0.05 < beaten_by(truth, league) < 0.06 for truth, league in leagues)
    assert np.median([league.bound for _, league in leagues]) < 0.2
    assert sum(is_wrong(*pair) for pair in leagues) <= binom.ppf(0.99, 30, 0.05)
