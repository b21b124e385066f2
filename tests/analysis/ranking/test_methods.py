"""The methods of ranking against published values and brute force, and their intervals."""

from itertools import combinations, permutations

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from selfplay.analysis.ranking.alpha_rank import alpha_rank
from selfplay.analysis.ranking.beliefs import from_seeds
from selfplay.analysis.ranking.comparison import Evolution, compare
from selfplay.analysis.ranking.cycles import cyclic_triples, strongest_cycle
from selfplay.analysis.ranking.nash_averaging import _most_even, quick_weights
from selfplay.analysis.ranking.ratings import ELO, Tally, likeliest

METHODS = ("nash_weight", "nash_average", "alpha_rank", "rating")


def antisymmetric(upper):
    return np.triu(upper, 1) - np.triu(upper, 1).swapaxes(-1, -2)


def test_alpha_rank_gives_what_openspiel_does():
    table = np.array([[0, -0.5, 1], [0.5, 0, -0.1], [-1, 0.1, 0]])
    np.testing.assert_allclose(alpha_rank(table, 1, 50), [0.191639, 0.668261, 0.1401], atol=1e-6)


@pytest.mark.filterwarnings("error")
def test_alpha_rank_holds_at_any_strength_of_selection():
    ladder = antisymmetric(np.ones((4, 4)))
    np.testing.assert_allclose(alpha_rank(ladder, 1e-12, 50), 0.25, atol=1e-9)
    np.testing.assert_allclose(alpha_rank(ladder, 1e12, 50), [1, 0, 0, 0], atol=1e-12)


def test_ratings_are_the_likeliest():
    wins = np.random.default_rng(0).integers(1, 9, (6, 6)) * (1 - np.eye(6))
    wins[0, 5] = wins[5, 0] = 0
    battles = wins + wins.T
    fit = likeliest(Tally.of_rates(wins / np.maximum(battles, 1), battles))
    best = minimize(lambda r: -(wins * np.log(expit(r[:, None] - r))).sum(), np.zeros(6)).x
    assert fit.prior.ratings == np.inf
    np.testing.assert_allclose(fit.ratings, best - best.mean(), atol=1e-5)


def test_cycles_are_those_that_brute_force_finds():
    rng = np.random.default_rng(1)
    for _ in range(20):
        table = np.asfortranarray(antisymmetric(rng.normal(size=(5, 5)) + 0.4))

        def weakest(cycle, table=table):
            return table[cycle, np.roll(cycle, -1)].min()

        rounds = (cycle for size in range(3, 6) for cycle in permutations(range(5), size))
        best, found = max(rounds, key=weakest), strongest_cycle(table > 0, table)
        if weakest(best) > 0:
            assert (weakest(found), len(found)) == (weakest(best), len(best))
        else:
            assert found == ()
        circles = [max(weakest(t), weakest(t[::-1])) > 0 for t in combinations(range(5), 3)]
        assert cyclic_triples(table > 0) == pytest.approx(np.mean(circles))


def test_the_quick_equilibrium_is_the_careful_one_where_there_is_only_one():
    rng = np.random.default_rng(2)
    for size in (2, 5, 12, 30):
        table = antisymmetric(rng.normal(size=(size, size)))
        quick = quick_weights(table, np.eye(size)[0])
        np.testing.assert_allclose(quick, _most_even(table), atol=1e-5)


def true_advantages(kind, rng):
    strengths = np.linspace(1, -1, 5) * {"ladder": 1, "near draws": 0.05, "cycles": 0.1}[kind]
    twist = antisymmetric(rng.normal(size=(5, 5))) * 0.7 * (kind == "cycles")
    return expit(strengths[:, None] - strengths + twist) - 0.5


def sample_of(truth, rng):
    luck = rng.normal(size=(8, 5, 1)) * 0.05  # a seed's luck for an entrant is in all its pairs
    noise = antisymmetric(rng.normal(size=(8, 5, 5))) * 0.05
    return from_seeds("abcde", truth + noise + luck - luck.swapaxes(1, 2))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["ladder", "near draws", "cycles"])
def test_the_intervals_from_seeds_cover(kind):
    coverage, width = simulated(kind, trials=40)
    assert min(coverage.values()) >= 0.9, coverage  # 200 intervals each measure 95% to ±3%
    assert width < 0.3  # the limits of a Nash average are 0.5 apart


def simulated(kind, trials):
    rng = np.random.default_rng(3)
    covered, widths = [], []
    for _ in range(trials):
        truth = true_advantages(kind, rng)
        found = compare(sample_of(truth, rng), Evolution())
        weights, fit = (
            quick_weights(truth, np.ones(5)),
            likeliest(Tally.of_rates(0.5 + truth, found.table.battles)),
        )
        wanted = weights, truth @ weights, alpha_rank(truth, 100, 50), ELO * fit.ratings
        bands = [found.bands[method] for method in METHODS]
        pairs = zip(bands, wanted, strict=True)
        covered.append([(b.low - 1e-6 <= true) & (true <= b.high + 1e-6) for b, true in pairs])
        widths.append(found.bands["nash_average"].high - found.bands["nash_average"].low)
    coverage = dict(zip(METHODS, np.mean(covered, axis=(0, 2)), strict=True))
    return coverage, np.mean(widths)
