"""Intervals, rates and verdicts, against SciPy and against simulations with a known truth."""

import json

import numpy as np
import pytest
from scipy import stats

from selfplay.analysis import intervals, summarise
from selfplay.analysis.rate import fit_rate
from selfplay.report.words.convergence import about_gap
from tests.analysis.synthetic import checkpoints, experiment, group, result, solved

TRIALS = 2000  # a coverage of 95% is then measured to ±1%


def summary_of(group, **keywords):
    return summarise(experiment([group], lambda g, seed: result(g, seed, **keywords))).groups[0]


def test_the_mean_has_students_interval():
    samples = np.random.default_rng(0).normal(size=(7, 3))
    mean, error = intervals.mean_and_error(samples)
    low, high = stats.ttest_1samp(samples, 0).confidence_interval()
    np.testing.assert_allclose([mean - error, mean + error], [low, high])


@pytest.mark.parametrize("seeds", [2, 8, 30])
def test_the_gaps_band_covers_a_skewed_mean(seeds):
    gaps = np.random.default_rng(1).gamma(4, 1 / 4, size=(seeds, TRIALS))
    _, low, high = intervals.positive_band(*intervals.mean_and_error(gaps), most=np.inf)
    assert (low > 0).all()
    assert 0.93 <= np.mean((low <= 1) & (high >= 1)) <= 0.97


@pytest.mark.parametrize(("seeds", "least"), [(2, 0.91), (3, 0.92), (5, 0.93), (20, 0.93)])
def test_the_bootstrap_covers_even_with_few_seeds(seeds, least):
    _, low, high = intervals.bootstrap(np.random.default_rng(2).normal(size=(seeds, TRIALS)))
    assert least <= np.mean((low <= 0) & (high >= 0)) <= 0.97


def test_with_many_seeds_the_bootstrap_is_the_plain_percentile_one():
    samples = np.random.default_rng(3).exponential(size=(400, 1))
    ours = intervals.bootstrap(samples)
    theirs = stats.bootstrap((samples[:, 0],), np.mean, method="percentile", rng=0)
    np.testing.assert_allclose([ours.low[0], ours.high[0]], theirs.confidence_interval, atol=0.01)


def test_pairs_are_told_apart_as_scipy_would():
    rng = np.random.default_rng(4)
    samples = rng.normal(size=(10, 8)) + 0.5 * np.arange(8) + 100 * rng.normal(size=(10, 1))
    pairs = np.triu_indices(8, 1)
    chances = stats.ttest_rel(samples[:, pairs[0]], samples[:, pairs[1]]).pvalue
    expected = stats.false_discovery_control(chances) <= 0.05
    assert 0 < expected.sum() < (chances <= 0.05).sum()
    assert (intervals.told_apart(samples, 0)[pairs] == expected).all()


def test_twelve_equal_agents_are_rarely_told_apart():
    trials = np.random.default_rng(5).normal(size=(TRIALS, 8, 12))
    assert np.mean([intervals.told_apart(trial, 0).any() for trial in trials]) <= 0.06


@pytest.mark.parametrize("seeds", [3, 8])
def test_the_rates_interval_covers_on_correlated_curves(seeds):
    # Six random walks stand for a gap: their mean distance from the start, over n, is c / √n.
    rounds, rng = checkpoints(2**16), np.random.default_rng(6)
    steps = rng.normal(size=(TRIALS, seeds, 6, len(rounds))) * np.diff(rounds, prepend=0) ** 0.5
    gaps = np.abs(steps.cumsum(-1)).mean(2) / rounds
    rates = [fit_rate(rounds, trial, 0) for trial in gaps]
    assert 0.93 <= np.mean([rate.low <= -0.5 <= rate.high for rate in rates]) <= 0.97


def test_the_rate_ignores_what_precedes_its_window():
    rate = summary_of(group(rounds=2**16), gap=lambda n: np.minimum(0.5, 500 / n)).rate
    assert (rate.exponent, rate.first, rate.last) == (pytest.approx(-1), 2**10, 2**16)


@pytest.mark.parametrize(
    ("keywords", "gap", "said"),
    [
        ({}, lambda n: 0.0 * n, "was 0, up to rounding, at every checkpoint from round 1."),
        ({}, lambda n: np.where(n < 512, 1 / n, 1e-16), "from round 512."),
        ({}, lambda n: np.where(n == 512, 0, 1 / n), "fell as n^−1.00"),
        ({"rounds": 1}, None, "too few checkpoints"),
        ({"rounds": 40}, None, "too few checkpoints"),
        ({"seeds": 1}, None, "n^−0.50 from round 64 to 4,096 (one seed, so no interval)"),
        ({}, lambda n: 0.3 + 0.0 * n, "no clear fall"),
        ({}, lambda n: n**0.2 / 10, "rose as n^0.20"),
        ({}, lambda n: np.exp(-n / 300), "No power law fits it from round 64 to 4,096"),
    ],
)
def test_odd_gaps_are_put_honestly(keywords, gap, said):
    assert said in about_gap(summary_of(group(**keywords), gap=gap))


def test_a_gap_within_bounds_gives_the_rate_of_its_upper_bound():
    said = about_gap(summary_of(group(), gap_low=lambda n: 0.0 * n))
    assert "between 0% and 1.56% of the range" in said
    assert "The upper bound fell" in said


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e10), (1e-3, -1e6)])
def test_units_and_offsets_change_nothing(scale, offset):
    def play(group, seed):
        rng = np.random.default_rng(seed)
        return result(group, seed, 0.002 * rng.normal(), lambda n: rng.uniform(1, 2, len(n)) / n)

    plain, odd = (
        summarise(experiment([group(g)], play)) for g in (solved(), solved(scale, offset))
    )
    ours, theirs = odd.groups[0], plain.groups[0]
    assert ours.verdict.status == theirs.verdict.status
    np.testing.assert_allclose(ours.verdict[1:], theirs.verdict[1:], atol=1e-5)
    np.testing.assert_allclose(ours.rate, theirs.rate)
    json.dumps(odd.to_json(), allow_nan=False)
