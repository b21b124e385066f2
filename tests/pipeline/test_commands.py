"""run, tournament, study and report, as typed. They play in the command's own process."""

import json
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from selfplay.cli import main
from selfplay.pipeline.api import load_results
from tests.pipeline.support import Bench, all_bits


@pytest.fixture
def selfplay(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def selfplay(line):
        monkeypatch.setattr(sys, "argv", ["selfplay", *shlex.split(line)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capfd.readouterr()

    return selfplay


def test_a_run_and_then_its_report_from_the_store_alone(selfplay, tmp_path):
    bench = Bench(tmp_path)
    bench.game.rename("my game.csv")
    line = "run 'my game.csv' --a learners.py:Mine --b hedge --rounds 2e2 --seeds 3 --seed 5"
    code, printed, _ = selfplay(f"{line} --workers 0")
    assert code == 0
    assert "Played 3 matches and reused 0. The report is results/report.html" in printed
    assert (tmp_path / "results/gap.png").exists()
    assert load_results().experiment.command == f"selfplay {line.replace('2e2', '200')}"

    whole = all_bits("results")
    with closing(sqlite3.connect("results/selfplay.sqlite")) as connection, connection:
        connection.execute("DELETE FROM matches WHERE seed = 6")
    for name in ("my game.csv", "learners.py"):
        (tmp_path / name).unlink()
    code, printed, _ = selfplay("report results --json")
    answer = json.loads(printed)
    assert (code, answer["planned"], [m["seed"] for m in answer["matches"]]) == (0, 3, [5, 7])
    assert answer["value_payoff"] == -answer["value_loss"] == -whole[0]["value_loss"]
    assert "Unfinished" in (tmp_path / "results/report.html").read_text()
    assert (
        "Unfinished" not in (tmp_path / "results/selfplay-reports/001-run/report.html").read_text()
    )


def test_json_stays_clean_when_one_learner_prints_and_another_fails(tmp_path):
    Bench(tmp_path)
    line = "tournament game.csv --rounds 50 --seeds 2 --workers 0 --json --agent hedge"
    line += " --agent learners.py:Talks --agent learners.py:Raises"
    command = [sys.executable, "-m", "selfplay", *line.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    answer = json.loads(done.stdout)
    assert done.returncode == 1
    assert {row["agent"] for row in answer["ranking"]} == {"hedge", "learners.py:Talks"}
    assert (answer["played"], answer["reused"], len(answer["failures"])) == (8, 0, 10)
    for words in ("chatter\n", "raw chatter", "Raises failed in round 20", "out of ideas"):
        assert words in done.stderr


def test_a_dry_run_counts_and_writes_nothing(selfplay, tmp_path):
    bench = Bench(tmp_path)
    assert selfplay("study study.toml --dry-run")[:2] == (
        0,
        "40 matches, with 40 still to play in results.\n",
    )
    assert not (tmp_path / "results").exists()
    bench.finish("results")
    bench.study.write_text(bench.study.read_text().replace("40", "45"))
    printed = selfplay("study study.toml --dry-run --json")[1]
    assert json.loads(printed) == {"planned": 45, "to_play": 5}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run penalty-kick", "Did you mean 'penalty-kicks'"),
        ("run oneill --a hedge:etta=1", "Did you mean 'eta'"),
        ("run oneill --feedback bandit --b hedge", "hedge needs the loss of every action"),
        ("run oneill --feedback bandits", "Did you mean 'bandit'"),
        ("run oneill --policies threshold", "Did you mean 'thresholds'"),
        ("run oneill --rounds 0", "rounds must be a whole number"),
        ("run oneill --rounds 2.5", "rounds must be a whole number"),
        ("run oneill --seeds 99999999999", "the limit is 1,000,000"),
        ("run patrol --policies thresholds --rounds 1e12", "estochad+"),
        ("run oneill --address local", "is no address of a Ray head"),
        ("run oneill --address auto --workers 2", "not both"),
        ("run oneill --out taken", "Cannot keep results in taken"),
        ("tournament oneill --agent hedge", "at least two agents"),
        ("tournament oneill --agent hedge --agent lost.py:Mine", "Cannot read lost.py"),
        ("study lost.toml", "lost.toml"),
        ("report nowhere", "nowhere holds no results"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(selfplay, tmp_path, line, message):
    (tmp_path / "taken").write_text("mine")
    code, printed, said = selfplay(line)
    assert (code, printed, said.count("\n")) == (2, "", 1)
    assert message in said
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]
