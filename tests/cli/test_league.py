import json
from pathlib import Path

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
        assert [one["context"] for one in answer["contexts"]] == names


def test_a_failed_battle_exits_with_1_and_bad_input_with_2(selfplay):
    Path("bots.py").write_text(f"{FILE}entrants['bad'] = 3\n")
    code, out, _ = selfplay(f"{LEAGUE} --within 0.1")
    assert code == 1
    assert "bad did not finish" in out
    Path("bots.py").write_text(FILE.replace("entrants", "entrant"))
    code, _, err = selfplay(f"{LEAGUE} --within 0.1")
    assert code == 2
    assert "'entrants'" in err
