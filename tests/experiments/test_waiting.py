"""Play does not wait for V, and a solve that takes long says how far it is."""

import re
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import selfplay as sp
from selfplay.games.solving import progress, value
from tests.experiments.support import driver, wait_until

RNG = np.random.default_rng(0)
ROWS = sp.Game(payoff=5 + RNG.random((60, 3, 3)), x=RNG.random((60, 3)))
GATED = """
import os, threading, time
class Gated:
    exact = True
    def best_response(self, x, costs):
        while threading.current_thread().daemon and not os.path.exists({gate!r}):  # it is solving
            time.sleep(0.01)
        return costs.argmin(1)
"""


@pytest.mark.parametrize(
    ("policies", "opponent"), [("trees:2", "uniform"), ("stumps", "best-response")]
)
def test_a_match_solves_only_when_v_is_read(policies, opponent, monkeypatch):
    solves, prove = [], value.prove
    monkeypatch.setattr(value, "prove", lambda problem: solves.append(1) or prove(problem))
    monkeypatch.setattr(value, "_solved", type(value._solved)())
    result = sp.play(ROWS, None, opponent, policies=policies, rounds=20)
    assert not solves
    assert result.value_loss == sp.solve(ROWS, policies).value_loss


@pytest.mark.slow
def test_workers_play_while_v_is_found_and_a_stop_then_loses_nothing(tmp_path):
    gate, out = tmp_path / "gate", tmp_path / "out"
    (tmp_path / "own.py").write_text(GATED.format(gate=str(gate)))
    words = ["run", "penalty-kicks", "--policies", "own.py:Gated", "--a", "uniform"]
    words += ["--rounds", 50, "--seeds", 3, "--workers", 1]

    def stored():
        if not (out / "selfplay.sqlite").exists():
            return 0
        with closing(sqlite3.connect(out / "selfplay.sqlite")) as store:
            known = store.execute("SELECT 1 FROM sqlite_master WHERE name = 'matches'").fetchone()
            return known and store.execute("SELECT count(*) FROM matches").fetchone()[0]

    with driver(words, out) as process:
        wait_until(lambda: stored() == 3, process)
        process.terminate()
        process.wait()
    with pytest.raises(sp.InputError, match="no V yet"):
        sp.load_results(out)
    gate.touch()
    with driver(words, out) as process:
        assert process.wait() == 0, process.said()
    assert "reused 3" in process.printed()
    assert next(iter(sp.load_results(out, 1))).value_payoff == pytest.approx(79.573, abs=1e-3)


@pytest.mark.parametrize(
    ("game", "policies"),
    [(ROWS, "trees:2"), (sp.Game(payoff=5 + RNG.random((130, 150))), "tabular")],
)
def test_a_long_solve_shows_bounds_that_hold_v_and_close(game, policies, monkeypatch, capsys):
    monkeypatch.setattr(value, "_solved", type(value._solved)())
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "LONGEST_PAUSE", 0)
    found = sp.solve(game, policies).value_payoff
    lines = re.findall(r"V lies between (\S+) and (\S+)\.", capsys.readouterr().err)
    low, high = np.array(lines, dtype=float).T
    assert len(lines) > 3
    assert (low <= found + 1e-11).all()
    assert (high >= found - 1e-11).all()
    assert high[-1] - low[-1] < (high[0] - low[0]) / 100


def test_a_quick_solve_is_silent_and_has_one_thread_only_meanwhile(capsys, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 600)  # so that it is quick on a busy machine too

    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    class Watching:
        def best_response(self, x, costs):
            seen.append(threads())
            return costs.argmin(1)

    seen = []
    sp.solve(ROWS, "stumps")  # loads every library
    with threadpool_limits(2):
        before = threads()
        sp.solve(ROWS, Watching())
        assert (seen[-1], threads()) == ({1}, before)
    assert not capsys.readouterr().err
