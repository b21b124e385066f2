"""Tournaments of other people's bots, some of which are broken."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from selfplay.experiments.api import load_results, tournament
from selfplay.report.brief import brief_of
from selfplay.store.writing import Failed
from tests.experiments.support import query

BOT = """
class Bot:
    def start(self, contexts, actions, rng):
        self.actions = actions
    def strategy(self, context):
        {move}
        return [float(action == {action}) for action in range(self.actions)]
    def update(self, context, losses{asks}):
        pass
"""
QUICK = {"rounds": 20, "seeds": 2, "workers": 0, "report": False}
LOOPS = "if self.actions == 3: open('waits', 'a').write('.'); all(iter(lambda: 1, 0))"


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, action=0, move="pass", asks="", before=""):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(before + BOT.format(action=action, move=move, asks=asks))


@pytest.mark.slow
def test_a_class_of_bots_is_ranked_whatever_they_do(selfplay):
    write("bots/rock.py")
    write("bots/paper.py", action="PAPER", before="from shared import PAPER\n")
    write("bots/typo.py", move="if")
    write("bots/raises.py", move="1 / 0", before="if False:\n    import typo\n")
    write("bots/peeks.py", asks=", *, opponent_action")
    write("bots/_template.py")
    Path("bots/shared.py").write_text("PAPER = 1")
    Path("bots/empty.py").write_text("# I will do it tomorrow")
    line = "tournament rock-paper-scissors --agents bots --agent Dice=uniform --feedback bandit"
    code, printed, said = selfplay(f"{line} --rounds 400 --seeds 2 --workers 0 --json")
    ranked = [row["agent"] for row in json.loads(printed)["ranking"]]
    assert (code, ranked[:3]) == (1, ["paper", "Dice", "rock"])
    assert sorted(ranked[3:]) == ["empty", "peeks", "raises", "typo"]
    for reason in (
        "SyntaxError",
        "1 / 0",
        "ZeroDivisionError",
        "asks for opponent_action",
        "defines no bot",
    ):
        assert reason in said
    assert " --agents bots --agent Dice=uniform " in load_results().experiment.command


def test_a_bot_that_hangs_is_waited_for_once_on_each_game():
    write("loops.py", move=LOOPS)
    agents = {"Slow": "loops.py", "Hedge": "hedge", "Dice": "uniform"}
    with pytest.warns(RuntimeWarning, match="Slow failed in round 1"):
        results = tournament(["rock-paper-scissors", "oneill"], agents, move_timeout=1, **QUICK)
    assert len(Path("waits").read_text()) <= 2  # the two seats of its match against itself
    failed = [(failure.learner, failure.group.solved.name) for failure in results.failures]
    assert failed == [("Slow", "rock-paper-scissors")] * 5 * 2
    assert results.played == (4 + 9) * 2


def test_a_worker_that_is_stuck_in_c_ends_itself():
    worker = (
        "from selfplay.agents.user import timeout; timeout.EXIT_SECONDS = 0;"
        "timeout.play_or_give_up(lambda: sum(range(10**15)), move_timeout=0.2)"
    )
    ended = subprocess.run([sys.executable, "-c", worker], capture_output=True, timeout=120)
    assert (ended.returncode, ended.stderr[:7]) == (1, b"Timeout")


def test_a_file_that_never_finishes_loading_is_out(monkeypatch):
    monkeypatch.setattr("selfplay.experiments.roster.LOAD_SECONDS", 0)
    write("loops.py", before="while True: pass\n")
    with pytest.warns(RuntimeWarning, match="loops.py was still loading after 1 s"):
        results = tournament("oneill", ["loops.py", "hedge", "uniform"], move_timeout=1, **QUICK)
    assert results.played == 4 * 2


def test_a_crash_is_held_against_the_bot_that_always_crashes(monkeypatch):
    from selfplay.experiments import batches

    def dies_with_bad(task, *rest, play=batches._play):
        names = task.setup.a.name, task.setup.b.name
        return Failed("ab", 0, "The worker died.") if "bad" in names else play(task, *rest)

    monkeypatch.setattr(batches, "_play", dies_with_bad)
    for action, name in enumerate(("bad", "good", "fine")):
        write(f"bots/{name}.py", action)
    with pytest.warns(RuntimeWarning):
        results = tournament("oneill", "bots", **QUICK)
    assert [failure.learner for failure in results.failures] == ["bad"] * 5 * 2


def test_entrants_meet_a_folder_of_opponents_in_both_seats_and_not_each_other():
    write("field/rock.py"), write("field/paper.py", 1)
    agents = ["fixed:strategy=0/1/0", "fixed:strategy=0/0/1"]
    results = tournament("rock-paper-scissors", agents, against="field", **QUICK)
    assert results.played == 2 * 2 * 2 * 2
    scores = {row["agent"]: row for row in results.to_json()["population"]}
    figures = [
        [scores[agent][key] for key in ("return", "exploitability", "aggregate")]
        for agent in agents
    ]
    assert figures == [[10, 0, 10], [0, 20, -20]]


def test_an_opponent_that_does_not_load_is_left_out_and_is_no_entrant():
    write("field/rock.py"), write("field/broken.py", move="if")
    with pytest.warns(RuntimeWarning, match="broken did not play"):
        results = tournament(
            "rock-paper-scissors", {"P": "fixed:strategy=0/1/0"}, against="field", **QUICK
        )
    (row,), (board,) = results.population, results.summary.scoreboards
    assert (row["agent"], row["opponents"], row["return"]) == ("P", 1, 20)
    assert list(board.left_out) == ["broken"]


def test_the_roshambo_bots_are_a_population_that_repeats_under_its_seed():
    pytest.importorskip("pyspiel")

    def against_all(out):
        keys = QUICK | {"seeds": 1, "rounds": 50, "out": out}
        results = tournament("rock-paper-scissors", ["hedge"], against="roshambo", **keys)
        assert (len(results.experiment.population), results.played) == (43, 86)
        return query(results.folder, "SELECT arrays FROM matches ORDER BY id")

    assert against_all("one") == against_all("other")


@pytest.mark.slow
def test_an_agent_is_placed_among_the_bots_only_under_the_benchmarks_rules():
    pytest.importorskip("pyspiel")

    def said(rounds):
        keys = QUICK | {"seeds": 2, "rounds": rounds}
        results = tournament(
            "rock-paper-scissors", ["fixed:strategy=1/0/0"], against="roshambo", **keys
        )
        (score,) = results.to_json()["population"]
        assert score["aggregate_low"] < score["aggregate"] < score["aggregate_high"]
        (table,) = brief_of(results.summary).tables
        return dict(zip(table.header, *table.rows, strict=True)).get("Place among the bots")

    assert re.match("4[23]", said(1000))  # as rockbot does, which is 42nd
    assert said(50) is None
