"""sp.compare, and its sequential test beside the pentanomial GSPRT."""

import math

import numpy as np
import pytest
from scipy.stats import binom

import selfplay as sp
from tests.leagues.simulation import battles_of, comparison, fixed_sample_width, games_of, gsprt
from tests.leagues.support import hold


def game(a, b, seed):
    """Between entrants that are Elo ratings."""
    return np.random.default_rng([seed, a]).random() < 1 / (1 + 10 ** ((b - a) / 400))


def gate(out, new, old, play=game, **keys):
    return sp.compare(new, old, play, out=out, **{"workers": 0, "report": False} | keys)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [{}, {"draws": 0.5, "opening": 0.1}])
@pytest.mark.parametrize(("lead", "error"), [(0, "better"), (60, "not better")])
@pytest.mark.sampled
def test_errors_intervals_and_games_at_each_hypothesis(kind, lead, error):
    results, allowed = games_of(lead, **kind), binom.ppf(0.99, 100, 0.05)
    tests = [comparison(results, seed, (0, 60)) for seed in range(100)]
    assert sum(test.verdict == error for test in tests) <= allowed
    lows, highs = np.array(
        [[test.findings()[end] for test in tests] for end in ("elo_low", "elo_high")]
    )
    assert ((lows > lead) | (highs < lead)).sum() <= allowed
    assert np.median((highs - lows) / [*map(fixed_sample_width, tests)]) < 1.6
    theirs = np.mean([gsprt(test, results, seed, (0, 60))[1] for seed, test in enumerate(tests)])
    assert np.mean([*map(battles_of, tests)]) < 1.3 * theirs


def test_rare_routs_do_not_fool_the_test():
    """Equals, of which the new one mostly wins narrowly. A normal approximation errs here."""

    def results(wave, rng):
        return np.where(rng.random((len(wave.first), 1)) < 1 / 11, 0, 0.55).repeat(2, axis=1)

    verdicts = [comparison(results, seed, (0, 30)).verdict for seed in range(150)]
    assert verdicts.count("better") <= binom.ppf(0.99, 150, 0.05)


def test_the_three_verdicts(tmp_path):
    better, worse = gate(tmp_path, 150, 0), gate(tmp_path, 0, 150)
    assert (better.verdict, worse.verdict) == ("better", "not better")
    assert 0 < better.elo_low < 150 < better.elo_high
    assert worse.elo_low < -150 < worse.elo_high < 20
    assert better.battles == len(better.log) < 500
    assert better.log["a"].tolist() == ["new", "old"] * (better.battles // 2)
    short = gate(tmp_path, 11, 1, battles=41)
    assert (short.verdict, short.battles) == ("undecided", 40)


def test_an_identical_checkpoint_is_not_promoted_for_its_seat(tmp_path):
    same = gate(tmp_path, "net", "net", lambda a, b, seed: 1)
    assert (same.verdict, same.elo) == ("not better", 0)


def test_nothing_but_wins_has_no_upper_end(tmp_path):
    rout = gate(tmp_path, 1, 0, lambda a, b, seed: a - b, results=(-1, 1), report=True)
    assert (rout.verdict, rout.elo_high, rout.to_json()["elo_high"]) == ("better", math.inf, None)
    assert "The new entrant is better" in rout.report.read_text()


def test_losses_that_crash_do_not_promote(tmp_path):
    def play(a, b, seed):
        won = game(a, b, seed)
        assert won == (a == 1) or seed % 2, "the new entrant crashes in half of its losses"
        return won

    with pytest.warns(RuntimeWarning):
        assert gate(tmp_path, 1, 0, play, elo=(0, 50)).verdict != "better"


def test_it_resumes_and_shares_no_luck_with_a_league(tmp_path):
    begun = gate(tmp_path, 40, 0, battles=100)
    ended, anew = gate(tmp_path, 40, 0), gate(tmp_path / "anew", 40, 0)
    assert ended.played == ended.battles - begun.battles
    assert (ended.log.equals(anew.log), ended.elo_low) == (True, anew.elo_low)
    league = hold(tmp_path, {"new": 40, "old": 0}, game)
    assert not league.log["seed"].isin(ended.log["seed"]).any()


@pytest.mark.parametrize("elo", [20, (20, 0), (5, 5), (0, math.inf), "0,20", (0, 10, 20)])
def test_elo_must_be_two_differences(tmp_path, elo):
    with pytest.raises(sp.InputError, match="elo must be two differences"):
        gate(tmp_path, 1, 0, elo=elo)
