"""examples/chess_engines.py and chess_gate.py, on a real Stockfish."""

import io
import os
import runpy
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import chess.pgn
import psutil
import pytest

import selfplay as sp

EXAMPLE = Path(__file__).parents[2] / "examples" / "chess_engines.py"
STOCKFISH = shutil.which("stockfish", path=f"{os.environ['PATH']}{os.pathsep}/usr/games")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (STOCKFISH or os.environ.get("CI")), reason="needs Stockfish"),
]


@pytest.fixture
def engines(tmp_path, monkeypatch):
    """Gives the living engines of this test, which are started by a link of its own."""
    (link := tmp_path / "stockfish").symlink_to(STOCKFISH)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return lambda: [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == [str(link)]]


def test_each_battle_has_a_legal_game_from_the_book_with_its_result(tmp_path, engines):
    example = runpy.run_path(str(EXAMPLE))
    first, book = next(iter(example["entrants"].values())), example["contexts"]
    entrants = {f"{nodes}": replace(first, name=f"{nodes}", nodes=nodes) for nodes in (1, 500)}
    keys = {"contexts": book, "battles": 8, "out": tmp_path, "workers": 0, "report": False}
    league = sp.league(entrants, example["play"], load=example["load"], **keys)
    assert (league.mix, league.failures, engines()) == ({"500": 1}, (), [])
    for battle in league.log.itertuples():
        game = chess.pgn.read_game(io.StringIO(battle.pgn))
        moves, opening = list(game.mainline_moves()), book[battle.context]
        assert (game.errors, len(moves), moves[: len(opening)]) == ([], battle.plies, opening)
        assert (game.headers["White"], game.headers["Black"]) == (battle.a, battle.b)
        assert game.headers["Result"] == ["0-1", "1/2-1/2", "1-0"][int(2 * battle.payoff)]


def test_ctrl_c_leaves_no_engine_behind(tmp_path, engines):
    command = [sys.executable, "-m", "selfplay", "league", EXAMPLE, "--within", "0.05"]
    keys = {"cwd": tmp_path, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, **keys) as league:
        while len(engines()) < 2 and league.poll() is None:
            time.sleep(0.1)
        os.killpg(league.pid, signal.SIGINT)
        said = league.communicate(timeout=120)[1]
    assert (league.returncode, engines(), "Traceback" in said) == (130, [], False), said


def test_the_gate_promotes_the_deeper_search(tmp_path, engines):
    command = [sys.executable, EXAMPLE.with_name("chess_gate.py")]
    gate = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (gate.returncode, ": better, +" in gate.stdout, engines()) == (0, True, []), gate.stderr
