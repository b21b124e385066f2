"""The model behind rankings of counted battles: its arithmetic, and what it may claim."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logsumexp
from scipy.stats import norm

import selfplay as sp
from selfplay.analysis.ranking.model import Model
from selfplay.analysis.ranking.population import _interval
from selfplay.analysis.ranking.ratings import Prior, Tally, fit
from selfplay.report.brief import brief_of
from tests.analysis.ranking.designs import DESIGNS, FRESH, Design, contest, simulated

TALLY = Tally(
    np.array([[0, 14, 5], [9, 0, 22], [16, 3, 0.0]]),
    np.array([[0, 20, 15], [25, 0, 30], [20, 10, 0.0]]),
)
PRIOR = Prior(0.8, 0.5, 0.4)
DEVIATIONS = np.repeat(PRIOR, [3, 3, 1])


def odds_of(terms):
    """For [..., three ratings, three twists and the seat]."""
    twists = np.zeros((*terms.shape[:-1], 3, 3))
    twists[..., *np.triu_indices(3, 1)] = terms[..., 3:6]
    return terms[..., :3, None] - terms[..., None, :3] + twists - twists.swapaxes(-1, -2)


def log_likelihood(terms):
    odds, (wins, battles) = odds_of(terms) + terms[..., 6, None, None], TALLY
    return (wins * log_expit(odds) + (battles - wins) * log_expit(-odds)).sum((-1, -2))


def test_the_fit_is_the_most_probable_one():
    best = minimize(
        lambda x: -log_likelihood(x) - norm.logpdf(x, 0, DEVIATIONS).sum(), np.zeros(7)
    ).x
    found = fit(TALLY, PRIOR, tolerance=1e-8)
    np.testing.assert_allclose(found.odds, odds_of(best), atol=1e-4)
    assert found.seat == pytest.approx(best[6], abs=1e-4)


def test_the_evidence_the_mean_and_the_draws_are_those_of_brute_force():
    rng = np.random.default_rng(0)
    terms = rng.normal(size=(400_000, 7)) * DEVIATIONS
    logs, rates = log_likelihood(terms), expit(odds_of(terms))
    weights = np.exp(logs - logsumexp(logs))
    mean = np.tensordot(weights, rates, 1)
    deviation = np.sqrt(np.tensordot(weights, (rates - mean) ** 2, 1))
    found = fit(TALLY, PRIOR)
    model = Model(TALLY, (found,), np.ones(1), seat_shows=True, luck=np.zeros(3))
    assert found.evidence == pytest.approx(logsumexp(logs) - np.log(len(logs)), abs=0.1)
    np.testing.assert_allclose(model.mean_rates(), mean, atol=0.01)
    drawn = np.concatenate([*model.rate_draws(rng, 20_000, 5000)])
    np.testing.assert_allclose(drawn.std(0), deviation, atol=0.004)


@pytest.mark.slow
@pytest.mark.parametrize("name", [*DESIGNS, *FRESH])
@pytest.mark.sampled
def test_the_intervals_cover_and_nothing_false_is_claimed(name):
    design = (DESIGNS | FRESH)[name]
    shares = simulated(design, runs=50)
    # The aims are 90% and 85%. So few runs measure them to about 3 and 5 points.
    assert min(shares["ratings"], shares["leads"], shares["averages"]) >= 0.85, shares
    assert shares["weight"] >= 0.75, shares
    assert shares["width"] < 1.3, shares
    assert shares["wrong winner"] <= 0.05, shares
    for sign, real in (
        ("cycle", design.twists or design.upset),
        ("seat", design.seat),
        ("cluster", design.prompts),
    ):
        assert real or shares[sign] <= 0.06, shares


def ranked(design, seed=0, **reading):
    """Through a data frame, with the entrants numbered from the best."""
    _, _, results, order = contest(design, np.random.default_rng(seed))
    log = {"home": order[results.first], "away": order[results.second]}
    log = {seat: [f"e{entrant}" for entrant in entrants] for seat, entrants in log.items()}
    return sp.rank(pd.DataFrame(log | results.clusters | {"score": results.rates}), **reading)


def test_a_winner_is_named_only_when_it_is_sure():
    clear, close = ranked(Design(5, 100, 60, lead=200)), ranked(DESIGNS["near equals"])
    assert (clear.winner, clear.ranking[0].place_high) == ("e0", 1)
    assert brief_of(clear).answer.startswith("e0 is the best")
    assert close.to_json()["winner"] is None
    assert "no clear winner" in brief_of(close).answer
    assert close.frame().chance_best.sum() == pytest.approx(1)
    assert close.ranking[0].place_high > 5 > close.ranking[-1].place_low


def test_a_seat_and_a_cluster_are_found_and_named():
    found = ranked(Design(8, 300, 100, seat=120, prompts=20))
    assert (found.seat_advantage, found.cluster) == (pytest.approx(105, abs=25), "prompt")
    said = " ".join(brief_of(found).details)
    assert "Playing as 'home'" in said
    assert "the same 'prompt'" in said
    plain = ranked(Design(8, 300, 100, seat=120, prompts=20), columns={"cluster": ""})
    widths = [
        (ranked.frame().rating_high - ranked.frame().rating_low).mean() for ranked in (found, plain)
    ]
    assert (plain.cluster, widths[0] > 1.5 * widths[1]) == (None, True)


def test_a_log_that_puts_the_winner_first_has_no_seats():
    first, second = np.random.default_rng(0).choice([*"abcd"], (2, 400))
    log = pd.DataFrame({"team 1": first, "team 2": second, "score": "2-0"})
    assert sp.rank(log).seat_advantage is None


def test_a_cycle_is_shown_with_its_counts_and_predicts_its_pairs():
    found = ranked(DESIGNS["one upset"])
    assert {"e0", "e9"} <= set(found.cycle)
    assert found.chance_of_cycles > 0.99
    assert "in 100 battles" in brief_of(found).details[0]
    true = expit(330 * np.log(10) / 400 - 3)
    assert found.win_chance("e0", "e9") == pytest.approx(true, abs=0.12)
    assert found.win_chance("e0", "e5") + found.win_chance("e5", "e0") == pytest.approx(1)
    with pytest.raises(sp.InputError, match="Unknown entrant"):
        found.win_chance("e0", "nobody")


def test_noise_leaves_as_much_unexplained_as_is_said():
    shares = simulated(DESIGNS["3 battles a pair"], runs=10)
    assert shares["by chance"] == pytest.approx(shares["misfit"], rel=0.12)


@pytest.mark.slow
def test_above_500_entrants_ratings_and_places_have_intervals():
    frame = ranked(Design(520, 1200, 1, pairing="sparse")).frame()
    true = -np.array([int(name[1:]) for name in frame.agent]) * 1200 / 519 + 600
    assert ((frame.rating_low < true) & (true < frame.rating_high)).mean() > 0.92
    assert (frame.place_low < frame.place_high).all()
    assert frame.nash_weight_low.isna().all()


@pytest.mark.parametrize("near_ties", [1, 20])
def test_the_aggregates_interval_covers_however_many_opponents_are_nearly_the_worst(near_ties):
    means = np.append(np.full(near_ties, -10.0), np.linspace(50, 900, 43 - near_ties))
    totals = means[:, None] + np.random.default_rng(0).normal(0, 20, size=(400, 43, 8))
    low, high = np.transpose([_interval(total) for total in totals])
    assert np.mean((low <= means.mean() - 10) & (means.mean() - 10 <= high)) >= 0.93
    assert np.mean(high - low) < 70


@pytest.mark.filterwarnings("error")
def test_tiny_and_even_logs_give_whole_rankings():
    rng = np.random.default_rng(0)
    for entrants, battles in [(2, 1), (2, 2), (3, 2), (3, 4), (4, 3), (4, 12), (6, 8)] * 4:
        first = rng.integers(entrants, size=battles)
        second = (first + rng.integers(1, entrants, size=battles)) % entrants
        results = rng.choice([[0, 1], [0.5], [1], [0, 0.5, 1]][rng.integers(4)], battles)
        log = pd.DataFrame({"a": first, "b": second, "topic": first % 2})
        log = log.assign(score_a=results, score_b=1 - results)
        mirrored = log.assign(score_a=1 - results, score_b=results)
        for table in (log, pd.concat([log, mirrored] * 13, ignore_index=True)):
            frame = sp.rank(table, columns={"cluster": "topic"}).frame()
            assert np.isfinite(frame.select_dtypes("number")).all(axis=None)
            assert frame[["nash_weight", "chance_best"]].sum().tolist() == pytest.approx([1, 1])
        assert frame.nash_rank.max() == 1
