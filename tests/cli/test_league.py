import json
import shutil
from pathlib import Path

import selfplay as sp

FILE = """\
import random
from dataclasses import dataclass


@dataclass
class Bot:
    strength: float


entrants = {"weak": Bot(1), "strong": Bot(3)}


def play(a, b, seed, context="flat"):
    print("chatter")
    assert isinstance(a, Bot)
    return 1 if random.random() < a.strength / (a.strength + b.strength) else -1
"""
LEAGUE = "league bots.py --workers 0 --results -1 1"


def test_an_entrant_is_added_to_the_file_and_the_battles_are_reused(selfplay):
    Path("bots.py").write_text(FILE)
    code, out, err = selfplay(f"{LEAGUE} --battles 1e2 --pairing all --json")
    first = json.loads(out)
    assert (code, first["mix"], first["played"]) == (0, {"strong": 1.0}, first["battles"])
    assert "chatter" in err
    assert f"bound {first['bound']:g}" in err
    Path("bots.py").write_text(f"# grown\n{FILE}entrants['fair'] = Bot(2)\n")
    code, out, _ = selfplay(f"{LEAGUE} --battles 120 --pairing all")
    assert "Played 80 battles and reused 40. The report is results/report.html" in out


def test_contexts_come_from_the_options_or_else_from_the_file(selfplay):
    Path("bots.py").write_text(f"{FILE}contexts = {{'sea': 1, 'land': 2}}\n")
    for options, names in (("", ["sea", "land"]), ("--context up --context down", ["up", "down"])):
        answer = json.loads(selfplay(f"{LEAGUE} --within 0.1 --json {options}")[1])
        assert [context["context"] for context in answer["contexts"]] == names


def test_a_failed_battle_exits_with_1_and_bad_input_with_2(selfplay):
    Path("bots.py").write_text(f"{FILE}entrants['bad'] = 3\n")
    code, out, _ = selfplay(f"{LEAGUE} --within 0.1")
    assert code == 1
    assert "bad did not finish" in out
    Path("bots.py").write_text(FILE.replace("entrants", "entrant"))
    code, _, err = selfplay(f"{LEAGUE} --within 0.1")
    assert code == 2
    assert "'entrants'" in err


def test_the_files_load_is_called_unless_the_file_uses_it_itself(selfplay, monkeypatch):
    monkeypatch.setattr("selfplay.leagues.returned.League.write_report", lambda *_: None)
    Path("own").mkdir()
    Path("own/rules_of_the_game.py").write_text("def winner(a, b): return a > b")
    source = """
def load(name): return -ord(name)
entrants = %s
def play(a, b, seed):
    from rules_of_the_game import winner
    return winner(a, b)
if __name__ == "__main__":
    print(load("x"))
"""
    for entrants, best in (("['x', 'y']", "x"), ("{name: -load(name) for name in 'xy'}", "y")):
        Path("own/bots.py").write_text(source % entrants)
        _, out, err = selfplay("league own/bots.py --workers 0 --within 0.2 --json")
        assert (json.loads(out)["mix"], "does not call it" in err) == ({best: 1}, best == "y")


def test_report_rebuilds_the_page_of_whatever_came_last_from_the_store_alone(selfplay, monkeypatch):
    def files():
        return {path: path.read_bytes() for path in Path().glob("*/battles.csv")} | {
            "page": Path("results/report.html").read_text()
        }

    play = FILE.replace("return 1 if", "return (1 if").replace("else -1", "else -1), {'x': seed}")
    Path("bots.py").write_text(f"{play}entrants['bad'] = 3\nentrants[5] = Bot(2)\n")
    sp.run("oneill", rounds=9, seeds=1, workers=0, report=False)
    answer = json.loads(selfplay(f"{LEAGUE} --within 0.1 --context up --context down --json")[1])
    before = files()
    Path("results/selfplay.sqlite").rename("kept")
    shutil.rmtree("results"), Path("bots.py").unlink(), Path("results").mkdir()
    Path("kept").rename("results/selfplay.sqlite")
    assert json.loads(selfplay("report --json")[1]) == answer | {"played": 0}
    assert files() == before
    monkeypatch.setattr("selfplay.experiments.results.Results.write_report", lambda *_: None)
    assert "groups" in json.loads(selfplay("report --experiment 1 --json")[1])
    sp.run("oneill", rounds=9, seeds=2, workers=0, report=False)
    assert "groups" in json.loads(selfplay("report --json")[1])


def test_a_league_that_was_stopped_has_a_report_of_what_it_had(selfplay):
    stop = "if len(calls := play.__dict__.setdefault('calls', [])) > 200: raise KeyboardInterrupt"
    Path("bots.py").write_text(FILE.replace('print("chatter")', f"{stop}\n    calls.append(1)"))
    assert selfplay(f"{LEAGUE} --battles 1000")[0] == 130
    code, out, _ = selfplay("report")
    assert (code, "stopped early" in out, "strong" in out) == (0, True, True)


def test_a_file_may_have_two_populations_and_be_played_by_context(selfplay):
    Path("bots.py").write_text(f"{FILE}against = {{'wall': Bot(1), 'moat': Bot(9)}}\n")
    options = "--within 0.1 --context up --context down --by-context --at-once 20 --json"
    answer = json.loads(selfplay(f"{LEAGUE} {options}")[1])
    assert [max(mix, key=mix.get) for mix in answer["opponent_mixes"].values()] == ["moat"] * 2
    assert answer["value_low"] < 2 * 3 / 12 - 1 < answer["value_high"]


def test_compare_exits_with_0_only_for_better(selfplay, monkeypatch):
    monkeypatch.setattr("selfplay.leagues.returned.HeadToHead.write_report", lambda *_: None)
    Path("bots.py").write_text(FILE)
    for arguments, expected, words in (
        ("strong weak", 0, "is better"),
        ("weak strong --elo -10,30", 3, "is not better"),
        ("strong weak --battles 8", 3, "Undecided"),
        ("stronk weak", 2, "Did you mean 'strong'"),
        ("strong weak --elo 20", 2, "two differences"),
    ):
        code, out, err = selfplay(f"compare bots.py {arguments} --workers 0 --results -1 1")
        assert (code, words in out + err) == (expected, True), out + err
