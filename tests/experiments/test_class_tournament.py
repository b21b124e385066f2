"""What an instructor hands back: each entrant's page, and what its bot printed."""

import html
import re
from pathlib import Path

import pandas as pd
import pytest

import selfplay as sp
from selfplay.experiments import printouts

BOTS = {
    "ann": "def strategy(their_moves):\n    return their_moves[-1] if their_moves else 0\n",
    "ben": "def strategy(t):\n    return t % 3 if t < 8 else bens_secret\n",
    "<i>cy": "def strategy(\n",
    "Ann!": "print('loaded')\ndef strategy(t, rng):\n"
    "    print('round', t)\n    return rng.integers(3)\n",
}
TOURNAMENT = "tournament rock-paper-scissors --agents bots --rounds 50 --seeds 3"


@pytest.fixture
def selfplay(selfplay):
    Path("bots").mkdir()
    for name, text in BOTS.items():
        Path(f"bots/{name}.py").write_text(text)
    return selfplay


def commands_on(page):
    return [html.unescape(command) for command in re.findall(r"<pre>selfplay (.*?)</pre>", page)]


def test_each_page_has_its_own_results_and_errors_and_nobody_elses(selfplay):
    assert selfplay(f"{TOURNAMENT} --workers 0")[0] == 1
    pages = {path.stem: path.read_text() for path in Path("results/entrants").iterdir()}
    assert pages.keys() == {"Ann", "ann-2", "ben", "i_cy"}
    for name, secret in (("ben", "bens_secret"), ("i_cy", "SyntaxError")):
        assert [stem for stem, page in pages.items() if secret in page] == [name]
    assert "line 2, in strategy" in pages["ben"]
    assert not any("<i>" in page for page in pages.values())

    matches = sp.load_results().frame()
    there, back = (
        matches.query(f"{a} == 'ann' and {b} == 'Ann!'")["average_payoff"] for a, b in ("ab", "ba")
    )
    shown = re.search(r">Ann!</td><td>(.*?)%", pages["ann-2"])[1].replace("−", "-")
    assert float(shown) == pytest.approx(100 * (there.mean() - back.mean()) / 4, rel=0.01)

    [replay] = commands_on(pages["ann-2"])
    assert selfplay(f"{replay} --workers 0")[0] == 0
    assert abs(pd.read_csv("moves.csv")["payoff"].mean()) == pytest.approx(abs(min(*there, *-back)))
    [replay] = commands_on(pages["ben"])
    assert selfplay(f"{replay} --workers 0 --overwrite")[0] == 1
    assert pd.read_csv("moves.csv")["round"].tolist() == list(range(1, 8))


def test_a_tournament_of_objects_is_replayed_from_python(tmp_path):
    def rock():
        return 0

    keys = {"rounds": 20, "seeds": [4], "workers": 0, "out": tmp_path}
    results = sp.tournament("rock-paper-scissors", [rock, "hedge"], **keys)
    code = re.search(r"<pre>(.*?)</pre>", (tmp_path / "entrants" / "rock.html").read_text())[1]
    moves = eval(html.unescape(code), {"sp": sp, "rock": rock})
    assert (
        moves["payoff"].mean() in results.frame().query("a != b")["average_payoff"].round(9).values
    )


@pytest.mark.parametrize("workers", [0, pytest.param(2, marks=pytest.mark.slow)])
def test_what_a_bot_prints_goes_to_its_file_once(selfplay, workers):
    _, out, err = selfplay(f"{TOURNAMENT} --workers {workers}")
    assert "round 1\n" not in out
    assert (err.count("Ann!: "), "Ann!: loaded" in err) == (printouts.LINES_EACH, True)
    assert "What Ann! printed is in results/selfplay-printed/001" in err
    [file] = Path("results/selfplay-printed/001").iterdir()
    rounds = "".join(f"round {t}\n" for t in range(1, 51))
    matches = re.split(r"(?m)^--- ", file.read_text())  # in the order in which they arrived
    assert matches.count(f"ann v Ann! on rock-paper-scissors, seed 2 ---\n{rounds}") == 1


def test_a_bots_file_has_a_limit(tmp_path, capfd):
    def flood():
        print("x" * 10_000)
        return 0

    sp.run("oneill", flood, "uniform", rounds=300, seeds=3, workers=0, report=False, out=tmp_path)
    text = (tmp_path / "selfplay-printed" / "001" / "flood.txt").read_text()
    assert text.endswith("left out. ---\n")
    assert len(text) < printouts.MOST_CHARACTERS + 100
    assert len("".join(capfd.readouterr())) < 2000
