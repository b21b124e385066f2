"""selfplay solve, convert and list."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

import selfplay as sp
from selfplay.cli import main
from selfplay.games.solving.value import value_sentence


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["selfplay", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        assert stop.value.code == code, printed.err
        return printed.err if code else printed.out

    return run


def test_solve_gives_the_published_value_without_heavy_imports():
    command = [sys.executable, "-X", "importtime", "-m", "selfplay", "solve", "penalty-kicks"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "V = 79.573" in done.stdout
    assert "dimension" not in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"numba", "pandas", "matplotlib", "ray", "pyarrow"}


def test_solve_as_json(run):
    found = json.loads(run("solve", "penalty-kicks", "--policies", "constant", "--json"))
    assert found["value_payoff"] == -found["value_loss"] == pytest.approx(79.222, abs=1e-3)
    game = sp.load_game("penalty-kicks")
    assert sp.nash_gap(game, found["strategy_a"], found["strategy_b"], "constant") < 1e-9


def test_solve_a_log(run, write):
    path = write("a,b,loss\nu,x,1\nu,x,3")
    assert json.loads(run("solve", path, "--log", "--json"))["log"]["value_loss"] == 2
    assert "95% bootstrap interval" in run("solve", path, "--log")
    assert "--log" in run("solve", path, code=2)


def test_labels_stay_text(run, write):
    shown = run("solve", write("loss,[red],[/x]\n\x1b[2Jwipe the screen :smile:,3,1\ndown,1,3"))
    assert "V = 2, as A's loss" in shown
    assert "50% [red], 50% [/x]" in shown
    assert "\\x1b[2Jwipe the screen :smile:" in shown


def test_a_big_equilibrium_stays_short(run):
    shown = run("solve", "random:200x12x12")
    assert "more lines" in shown
    assert "Add --all" in shown
    assert len(shown.splitlines()) < 70
    whole = run("solve", "random:200x12x12", "--all")
    assert "more" not in whole
    assert whole.count("\n  199  ") == 2


def test_every_action_is_printed_and_other_equilibria_are_named(run, write):
    rows = [[f"gate {i}", *(str(int(i == j)) for j in range(30))] for i in range(30)]
    text = "\n".join(map(",".join, [["", *(row[0] for row in rows)], *rows]))
    shown = " ".join(run("solve", write(text)).split())
    assert shown.count("3.33% gate") == 60
    assert "--all" not in shown
    assert "other equilibria" not in shown
    twins = write(",L,R\nup,3,-1\ndown,-2,1\ntwin,-2,1")
    assert "other equilibria, with other strategies for A." in run("solve", twins)


def test_rules_are_printed_and_a_heuristic_is_never_called_exact(run, write):
    rows = [
        f"{mass},{age},{a},fine,{int((mass > 5) == (a == 'pass'))}"
        for mass, age in ((1.5, 3), (2.5, 9), (8.5, 4), (9.5, 3))
        for a in ("pass", "inspect")
    ]
    path = write("\n".join(["mass,age,a,b,loss", *rows]))
    assert "if mass < 6 then pass, else inspect" in run("solve", path, "--policies", "trees:1")
    found = json.loads(run("solve", path, "--policies", "trees:1", "--json"))
    assert (found["exact"], found["certified"], found["rows"]) == (True, True, 4)
    assert found["rules_a"] == [{"weight": 1, "text": "if mass < 6 then pass, else inspect"}]
    shown = run("solve", path, "--policies", "linear")
    assert "V is estimated at" in shown
    assert "V =" not in shown
    found = json.loads(run("solve", path, "--policies", "linear", "--json"))
    assert (found["exact"], found["certified"]) == (False, False)


@pytest.mark.parametrize("sense", ["payoff", "loss"])
@pytest.mark.parametrize(
    "text", ["0,-1,1\n1,0,-1\n-1,1,0", "-0.0,-0.0", "0,.1,-.7\n-.1,0,.3\n.7,-.3,0"]
)
def test_a_value_of_zero_has_no_sign(run, write, sense, text):
    assert "V = 0, " in run("solve", write(text), "--sense", sense)
    assert '"value_loss": 0.0, "value_payoff": 0.0' in run(
        "solve", write(text), "--sense", sense, "--json"
    )


def test_the_options_on_reading_reach_the_reader(run, write, tmp_path):
    path = write("Shot,Dive,Result\nL,L,Saved\nL,R,Goal\nR,L,Goal\nR,R,Wide\n")
    options = "--log", "--column", "a=Shot", "--column", "b=Dive", "--win", "goal"
    shown = run("solve", path, *options)
    assert "V = 0.5" in shown
    assert "Read game.csv: 4 plays, for 2 × 2 payoffs; a = 'Shot', b = 'Dive'" in shown
    assert "Read game.csv" in run("convert", path, tmp_path / "game.json", *options)
    assert "ROLE=NAME" in run("solve", path, "--column", "Shot", code=2)


def test_a_value_that_is_not_certified_is_shown_only_as_bounds():
    game = sp.Game(payoff=[[2]])
    rough = SimpleNamespace(value_loss=-2.0, certified=False, exact=True, bounds=(-3.0, -1.0))
    assert "between 1.0 and 3.0" in value_sentence(game, rough)


def test_convert(run, tmp_path):
    path = tmp_path / "kicks.csv"
    assert "no name, source or notes" in run("convert", "penalty-kicks", path)
    assert "exists" in run("convert", "oneill", path, code=2)
    assert sp.load_game(path).digest == sp.load_game("penalty-kicks").digest
    run("convert", "oneill", path, "--overwrite")
    assert sp.load_game(path).digest == sp.load_game("oneill").digest


def test_list(run):
    listed, shown = json.loads(run("list", "--json")), run("list")
    for kind, name in (("games", "oneill"), ("agents", "estochad"), ("policies", "stumps")):
        assert name in [item["name"] for item in listed[kind]]
        assert name in shown


def test_a_terminal_that_has_only_ascii_still_gets_the_answer():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    command = [sys.executable, "-m", "selfplay", "solve", "penalty-kicks"]
    assert b"V = 79.573025" in subprocess.check_output(command, env=environment)
