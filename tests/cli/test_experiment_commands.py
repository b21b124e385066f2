"""run, tournament, study and report, as typed. They play in the command's own process."""

import dataclasses
import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from selfplay.experiments.api import load_results, run, study
from selfplay.games.loading import load_game
from selfplay.match.match import play
from selfplay.match.settings import Settings
from tests.experiments.support import GAME, Bench, all_bits, bits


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


@pytest.mark.slow
def test_json_stays_clean_when_one_learner_prints_and_another_fails(tmp_path):
    Bench(tmp_path)
    line = "tournament game.csv --rounds 50 --seeds 2 --workers 0 --json --agent hedge"
    line += " --agent learners.py:Talks --agent learners.py:Raises"
    command = [sys.executable, "-m", "selfplay", *line.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    answer = json.loads(done.stdout)
    assert done.returncode == 1
    assert [row["agent"] for row in answer["ranking"]][2:] == ["learners.py:Raises"]
    assert (answer["played"], answer["reused"], len(answer["failures"])) == (8, 0, 10)
    for words in ("chatter\n", "raw chatter", "Raises failed in round 20", "out of ideas"):
        assert words in done.stderr


def test_the_findings_of_a_log_reach_the_json_and_the_answer(selfplay, tmp_path):
    (tmp_path / "log.csv").write_text("a,b,payoff\n" + "u,x,1\nu,x,0\nu,y,0\nv,x,0.2\n" * 5)
    found = json.loads(selfplay("solve log.csv --log --json")[1])["log"]
    run("log.csv", "hedge", log=True, rounds=10, seeds=1, workers=0, report=False)
    results = load_results()
    assert results.to_json()["log"] == results.to_json()["games"][0]["log"] == found
    assert "bootstrap interval" in results._repr_html_()


def test_a_study_skips_and_names_what_cannot_be_played(selfplay, tmp_path):
    keys = 'games = "oneill"\nagents = ["exp3", "mwu"]\nfeedback = ["full", "bandit"]\nrounds = 9'
    (tmp_path / "study.toml").write_text(keys)
    code, printed, said = selfplay("study study.toml --workers 0 --json")
    assert (code, json.loads(printed)["played"]) == (0, 3 * 8)
    assert "Skipped mwu v mwu on oneill, feedback=bandit: mwu needs the loss" in said
    assert list(load_results().skipped) == ["mwu v mwu on oneill, feedback=bandit"]


def test_an_option_replaces_a_studys_key(selfplay, tmp_path):
    (tmp_path / "study.toml").write_text('games = "oneill"\nrounds = [1e9, 2e9]\nseeds = 50')
    printed = selfplay("study study.toml --rounds 9 --seeds 3 --dry-run --json")[1]
    assert json.loads(printed)["planned"] == 3
    results = study("study.toml", rounds=9, seeds=1, workers=0, report=False)
    assert results.experiment.command.startswith("selfplay study study.toml --rounds 9 --seeds 1\n")


def test_every_setting_is_an_option_and_the_command_gives_the_same_matches(selfplay, tmp_path):
    (tmp_path / "mine.py").write_text("def first(match):\n    return match.latest_a[0]")
    settings = {
        "feedback": "expected",
        "updates": "alternating",
        "averaging": "linear",
        "units": "game",
        "noise": "gaussian:0.1",
        "initial": "0.2/0.8,random",
        "checkpoints": "1..5,20",
        "measures": "mine.py:first",
        "rounds": 30,
    }
    assert settings.keys() == {setting.name for setting in dataclasses.fields(Settings)}
    results = run("matching-pennies", "mwu", seeds=1, workers=0, report=False, **settings)
    direct = play(load_game("matching-pennies"), "mwu", **settings)
    assert list(map(bits, results)) == [bits(direct)]
    assert len(set(direct.measures["first"])) == 7
    line = results.experiment.command.removeprefix("selfplay")
    assert "Played 0 matches and reused 1" in selfplay(f"{line} --workers 0")[1]


def test_the_options_on_reading_reach_the_file_and_what_was_read_is_said(selfplay, tmp_path):
    (tmp_path / "shots.csv").write_text("Shot,Dive,Goal\nL,L,0.5\nL,R,1\nR,L,0.9\nR,R,0.4\n")
    columns = "--column a=Shot --column b=Dive --column loss=Goal"
    code, _, said = selfplay(f"run shots.csv {columns} --dry-run")
    assert (code, "shots: Read " in said) == (0, True)
    keys = 'games = ["shots.csv", "oneill"]\ncolumns = {a = "Shot", b = "Dive", loss = "Goal"}'
    (tmp_path / "study.toml").write_text(keys)
    results = study("study.toml", rounds=9, seeds=1, workers=0, report=False)
    assert next(iter(results)).game.loss.squeeze().tolist() == [[0.5, 1], [0.9, 0.4]]


def test_the_commands_own_input_stays_where_it_is(selfplay, tmp_path):
    (tmp_path / "matches.csv").write_text(GAME)
    code, _, said = selfplay("run matches.csv --rounds 9 --seeds 1 --workers 0 --out .")
    assert (code, (tmp_path / "matches.csv").read_text()) == (0, GAME)
    assert "selfplay-reports/001-run/matches.csv" in said


@pytest.mark.slow
def test_sigterm_stops_as_cleanly_as_ctrl_c(selfplay, tmp_path):
    Bench(tmp_path)
    code, _, said = selfplay("run game.csv --a learners.py:Preempted --b hedge --workers 0")
    assert code == 143
    assert "run the command again" in said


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
        ("run oneill --address local", "is not the address of a Ray head"),
        ("run oneill --address auto --workers 2", "not both"),
        ("run oneill --out taken", "Cannot keep results in taken"),
        ("tournament oneill --agent hedge", "at least two agents"),
        ("tournament oneill --agent hedge --agent lost.py:Mine", "Cannot read lost.py"),
        ("tournament oneill --agent hedge --agent hedg", "Did you mean 'hedge'"),
        ("tournament oneill --agents nowhere", "nowhere is not a folder"),
        ("tournament oneill --agents .", "holds no .py files"),
        ("tournament oneill --agent hedge --against roshambo", "rock"),
        ("tournament oneill --agent hedge --agent exp3 --feedback bandit", "hedge needs the loss"),
        ("run oneill --move-timeout 0", "seconds above 0"),
        ("run oneill --noise loud", "noise must be"),
        ("run oneill --checkpoints 50 --rounds 10", "has only 10 rounds"),
        ("run oneill --measure lost.py:f", "Cannot read lost.py"),
        ("run oneill --column a=Shot", "--column"),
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
