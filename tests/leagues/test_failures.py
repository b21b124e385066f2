"""Battles that raise, overrun or give no result."""

import os
import sys
import time

import pytest

import selfplay as sp
from tests.leagues.support import (
    STRENGTHS,
    assert_same,
    duel,
    hold,
    never_the_same,
    unrecorded,
    with_entrant,
)


def spin():
    while True:
        pass


FAULTS = {
    "ZeroDivisionError: division by zero": lambda: 1 / 0,
    "SystemExit: 3": lambda: sys.exit(3),
    "play returned None, which is no number": lambda: None,
    "play returned '1', which is no number": lambda: "1",
    "play returned nan, but": lambda: float("nan"),
    "play returned -1, but `results` says that they run from 0 to 1": lambda: -1,
}


def with_a_broken_entrant(fault):
    return STRENGTHS | {"bad": None}, lambda a, b, seed: duel(a, b, seed) if a and b else fault()


@pytest.mark.parametrize("error", FAULTS)
def test_an_entrant_that_keeps_failing_did_not_finish(tmp_path, error):
    with pytest.warns(
        RuntimeWarning, match=r"bad did not finish: \d+ battles failed, first .*seed"
    ):
        league = hold(tmp_path, *with_a_broken_entrant(FAULTS[error]), within=0.05)
    assert (league.mix, league.certified) == ({"dog": 1.0}, True)
    assert (league.ranking[-1].agent, league.ranking[-1].status) == ("bad", "did not finish")
    assert error in league.ranking[-1].reason
    assert not with_entrant(league, "bad")
    assert "no entrant among the 4 that finished beats dog" in league._repr_html_()


@pytest.mark.parametrize("stall", [spin, lambda: time.sleep(0.3)], ids=["spins", "sleeps"])
def test_one_battle_that_overruns_is_named_and_loses_no_other(tmp_path, stall):
    whole = hold(tmp_path, pairing="all").log
    a, b, _, unlucky = whole.values[40]

    def play(first, second, seed):
        return stall() if (first, seed) == (STRENGTHS[a], unlucky) else duel(first, second, seed)

    with pytest.warns(RuntimeWarning, match=f"{a} against {b}, seed {unlucky}: The battle overran"):
        league = hold(tmp_path, play=play, pairing="all", battle_timeout=0.1)
    assert league.log.values.tolist() == whole.drop(40).values.tolist()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_failure_that_the_proof_counted_is_not_played_until_it_succeeds(tmp_path):
    def play(a, b, seed):
        return duel(a, b, seed) if os.urandom(1)[0] > 7 else None

    first, second = (hold(tmp_path, play=play, battles=2000, pairing="all") for _ in range(2))
    assert first.failures
    assert_same(first, second)


def test_an_entrant_that_did_not_finish_gets_another_try(tmp_path, monkeypatch):
    league = with_a_broken_entrant(lambda: float(dict(os.environ)["RESULT_OF_BAD"]))
    with pytest.warns(RuntimeWarning, match="KeyError"):
        assert 'File "' in hold(tmp_path, *league, report=True).failures[0].traceback
    assert "KeyError" in (tmp_path / "report.html").read_text()
    monkeypatch.setenv("RESULT_OF_BAD", "0.5")
    assert not hold(tmp_path, *league).failures


@pytest.mark.parametrize("entrants", [[1, 2], [1, 2, 3], range(1, 40)])
@pytest.mark.parametrize("limit", [{"battles": 160}, {"within": 0.1}])
def test_a_play_that_always_fails_is_an_error_and_is_held_against_nobody(
    tmp_path, monkeypatch, entrants, limit
):
    def play(a, b, seed):
        return float(dict(os.environ)["RESULT_OF_ALL"])

    with pytest.raises(sp.InputError, match=r"against \d+, seed \d+:\n(.*\n)+KeyError: 'RESULT"):
        hold(tmp_path, entrants, play, **limit)
    monkeypatch.setenv("RESULT_OF_ALL", "0.5")
    assert not hold(tmp_path, entrants, play, **limit).failures


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("repeats", [True, False])
def test_a_longer_timeout_plays_again_what_overran(tmp_path, monkeypatch, repeats):
    """To draw only those anew would favour the side whose wins are quick."""
    monkeypatch.chdir(tmp_path)
    unlucky = hold("plain", pairing="all").log["seed"][40]

    def play(a, b, seed):
        time.sleep(0.3 * (seed == unlucky))
        return duel(a, b, seed) if repeats else never_the_same()

    leagues = [hold("out", play=play, pairing="all", battle_timeout=t) for t in (0.1, 0.1, 60)]
    assert [len(league.failures) for league in leagues] == [2, 2, 0]
    log = leagues[2].log
    pair = log[["a", "b"]].isin({*log.values[40, :2]}).all(axis=1).sum()
    assert [league.played for league in leagues] == [398, 0, 2 if repeats else pair]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_outage_does_not_wipe_out_earlier_failures(tmp_path, monkeypatch):
    def play(a, b, seed):
        return None if unrecorded() == "down" or (unrecorded() and seed % 9 == 0) else 1

    monkeypatch.setenv("DEPTH", "flaky")
    early = hold(tmp_path, play=play, pairing="all").failures
    monkeypatch.setenv("DEPTH", "down")
    with pytest.raises(sp.InputError, match="in a row failed"):
        hold(tmp_path, play=play, pairing="all", battles=800)
    monkeypatch.delenv("DEPTH")
    later = hold(tmp_path, play=play, pairing="all", battles=800).failures
    assert {*early[:-6]} <= {*later} <= {*early}


@pytest.mark.parametrize("entrants", [STRENGTHS, {"weak": 1, "strong": 9}])
def test_a_forgotten_range_stops_the_league_and_names_the_keyword(tmp_path, entrants):
    with pytest.raises(sp.InputError, match=r"returned -1.*results=\(-1, 1\)"):
        hold(tmp_path, entrants, lambda *game: 2 * duel(*game) - 1)


def test_one_entrant_whose_results_are_out_of_range_is_retired(tmp_path):
    with pytest.warns(RuntimeWarning, match="bee did not finish"):
        assert hold(tmp_path, play=lambda a, b, seed: 9 if 1.5 in (a, b) else duel(a, b, seed)).mix
