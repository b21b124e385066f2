"""One refusal is enough: each command that it suggests works, and one of them is right.

In these texts, | ends a line.
"""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

import selfplay as sp
from selfplay.experiments.rank import Ranked

# Ten games, and the first entrant's result in each.
GAMES = list(zip("xyxzyzxzyy", "yxzxzyyxzx", [1, 0.5, 1, 1, 1, 0.5, 0, 0, 0, 0], strict=True))
MARKS = "XOXOXOXOOX"
TRUTH = pd.DataFrame(GAMES, columns=["a", "b", "payoff"])


def log(header, win, draw, defeat):
    """The outcomes may speak of the row's {a} and {b}, and of their marks, {own} and {other}."""
    rows = [header]
    for (a, b, result), mark in zip(GAMES, MARKS, strict=True):
        cells = {1: win, 0.5: draw, 0: defeat}[result]
        rows.append(f"{a},{b}," + cells.format(a=a, b=b, own=mark, other="XO"[mark == "X"]))
    return "|".join(rows)


def chess(header, colours):
    """1-0 is White's win, and the first entrant has White where its mark is X."""
    rows = [header]
    for (a, b, result), mark in zip(GAMES, MARKS, strict=True):
        score = {1: "1-0", 0.5: "1/2-1/2", 0: "0-1"}[result if mark == "X" else 1 - result]
        rows.append(f"{a},{b},{colours[mark == 'O'].format(a=a, b=b)},{score}")
    return "|".join(rows)


def each_side(header, row):
    sides = ((n, *side) for n, (a, b, r) in enumerate(GAMES) for side in ((a, b, r), (b, a, 1 - r)))
    return "|".join([header, *(row.format(*side, word="LDW"[int(2 * side[3])]) for side in sides)])


RESULTS = {
    "0 is A's win": log("model_a,model_b,pref", "0", "0.5", "1"),
    "1 is A's win": log("model_a,model_b,result", "1", "0.5", "0"),
    "-1 is a draw": log("player_0,player_1,winner", "0", "-1", "1"),
    "-1 is B's win": log("player_0,player_1,winner", "1", "0", "-1"),
    "0 is a draw": log("p1,p2,winner", "1", "0", "2"),
    "2 is a draw": log("p1,p2,label", "0", "2", "1"),
    "all numbers": log("bot_a,bot_b,result", "0", "-1", "1").translate(
        {120: "7", 121: "8", 122: "9"}
    ),
    "points": log("team,opponent,points", "3", "1", "0"),
    "no winner": log("p1,p2,winner", "{a}", "", "{b}"),
    "no winner, but scores": log("p1,p2,winner,score1,score2", "{a},2,0", ",1,1", "{b},0,1")
    + "|x,z,,,",
    "two endings": log("p1,p2,winner,end", "{a},mate", "None,draw", "{b},mate") + "|x,z,None,crash",
    "a third word": log("left,right,winner", "left", "both_bad", "right"),
    "graded": log("model_a,model_b,verdict", "A>>B", "A=B", "A<B").replace("A>>B", "A>B", 1),
    "words of nobody's": log("Heim,Gast,Ausgang", "Sieg", "Remis", "it's\tlost; $1"),
    "a mark": log("first,second,first_mark,winner", "{own},{own}", "{own},tie", "{own},{other}"),
    "B's mark": log("p1,p2,p2_mark,winner", "{other},{own}", "{other},tie", "{other},{other}"),
    "a colour": chess("player,opponent,colour,result", ("white", "black")),
    "who had White": chess("engine1,engine2,white,result", ("{a}", "{b}")),
    "a winner, unsaid": log("home,away,Sieger", "{a}", "draw", "{b}"),
    "a loser, unsaid": log("home,away,Verlierer", "{b}", "draw", "{a}"),
    "places": log("bot1,bot2,rank1,rank2", "1,2", "1,1", "2,1"),
    "visitors first": log("away,home,score", "2-1", "1-1", "0-3"),
    "no side": log("red,blue,result", "W", "D", "L"),
    "a flag, and draws": log("p1,p2,p1_won,end", "True,mate", "False,draw", "False,mate"),
    "two pairs": log(
        "team1,team2,player1,player2,winner", *(f"k,m,{outcome}" for outcome in "1X2")
    ),
    "no header": log("", "{a},12", "tie,30", "{b},7")[1:],
    "mirrored rows": each_side("player,opponent,result", "{1},{2},{word}"),
    "mirrored seats": each_side("team1,team2,result", "{1},{2},{word}"),
    "rows with an ID": each_side("game_id,agent,reward", "g{0},{1},{3}"),
    "two doubts": each_side("Spieler,Gegner,Punkte", "{1},{2},{3}"),
}
TABLES = {
    "solve {}": [
        "Price,10,20|Low,2,-1|High,-3,4",
        "Costs and such|0,10,20,30|10,3,1,4|20,2,6,5|30,7,0,2",
        ";L;R|U;2.000;-1.000|D;-300;4.000",
        "A^left^right|up^1^2|down^3^4",
        "0,0,2|0,1,-1|1,0,-3|1,1,4",
        "a,b,payoff|A,B,.6|A,C,.3|B,C,.8",
        "Pitch,Shot,Dive,Goals|wet,L,L,5|wet,L,R,9|dry,L,L,4|dry,L,R,7",
        "context,chance,a,b,payoff|dry,.75,u,x,1|dry,.75,v,x,2|wet,.25,u,x,3|wet,.25,v,x,0",
        "a,b,payoff|u,x,1|u,x,0",
    ],
    "solve {} --log": ["Shot,Dive,Result|L,L,saved|L,R,goal|R,L,goal|R,R,saved"],
    "solve {} --column a=Shot --column b=Dive --log": ["Shot,Dive,Goal|L,L,0|L,R,1|L,R,1"],
    "classify {} --label 2": ["1.5,0|2.5,1|3.5,1"],
}


@pytest.fixture
def commands(selfplay, monkeypatch):
    """The commands that a refusal suggests, and the JSON that each prints."""
    monkeypatch.setattr(Ranked, "write_report", lambda *_: Path("report.html"))

    def commands(line, text):
        Path("my log.csv").write_text(text.replace("|", "\n"))
        code, _, message = selfplay(line.format("'my log.csv'") + " --json")
        assert code == 2
        found = {
            command: selfplay(command) for command in re.findall(r"(?m)^  selfplay (.*)$", message)
        }
        assert found, message
        assert {command: error for command, (code, _, error) in found.items() if code} == {}
        return {command: json.loads(printed) for command, (_, printed, _) in found.items()}

    return commands


def ratings(record):
    letters = str.maketrans("789", "xyz")
    return {
        row["agent"].translate(letters): (round(row["rating"], 3), row["battles"])
        for row in record["ranking"]
    }


@pytest.mark.parametrize("kind", RESULTS)
def test_results_are_refused_once_and_one_command_is_right(commands, kind):
    found = commands("rank {}", RESULTS[kind])
    assert ratings(sp.rank(TRUTH).to_json()) in [ratings(answer) for answer in found.values()], [
        *found
    ]


@pytest.mark.parametrize(("line", "text"), [(k, text) for k in TABLES for text in TABLES[k]])
def test_every_command_for_another_table_works(commands, line, text):
    assert all(" --json --" in command for command in commands(line, text))


def test_a_study_gets_commands_that_repeat_what_its_file_says(commands):
    study = 'games = ["my log.csv"]\nagents = ["hedge"]\ncolumns = {a = "Shot", b = "Dive"}'
    Path("study.toml").write_text(study)
    found = commands("study study.toml --dry-run", "Shot,Dive,Goal|L,L,0|L,L,1|L,R,1|R,L,1|R,R,0")
    assert next(iter(found)).endswith("a=Shot --column b=Dive --column payoff=Goal --log")


def test_no_command_takes_a_colour_for_a_side(commands):
    [command] = commands("rank {}", RESULTS["a mark"])
    assert command.endswith("--column side_a=first_mark")


def test_leads_in_one_order_are_not_taken_for_win_rates(commands):
    found = commands("rank {}", "first,second,lead|x,y,0.15|x,z,0.3|y,z,0.25")
    first = {
        command.partition("--json ")[2]: got["ranking"][0]["agent"]
        for command, got in found.items()
    }
    assert first["--column payoff=lead --total 0"] == "x"
    assert first["--column payoff=lead --total 1"] == "z"


@pytest.mark.parametrize("kind", ["0 is A's win", "a colour", "two doubts"])
def test_python_gets_calls_that_tell_the_readings_apart(write, kind):
    with pytest.raises(sp.InputError) as refusal:
        sp.rank(write(RESULTS[kind].replace("|", "\n")), decimal="point")
    offered = re.findall(r"(?m)^  # (.*)\n  (sp\.rank.*decimal='point'.*)$", str(refusal.value))
    assert len({meaning for meaning, _ in offered}) == len(offered) > 1
    for meaning, call in offered:
        assert meaning.startswith(eval(call).example)


def test_a_reading_that_fails_is_told_but_not_offered(load):
    with pytest.raises(
        sp.InputError, match="With --cells pairs it fails: The game is not"
    ) as error:
        load(',C,D\nC,"3,3","0,5"\nD,"5,0","1,1"')
    assert error.value.answers == [{"cells": "numbers"}]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("run.log", "Started game 1 of 2 (x vs y)|Finished game 1 (x vs y): 1-0 {mate}", "PGN"),
        ("data.arff", "% Games|@RELATION games|@attribute a {x,y}|@data|x", "ARFF"),
        ("games.txt", '[White "x"]|[Black "y"]|[Result "1-0"]', r"\.pgn"),
        ("notes.txt", "The run began|agent x beat agent y in 30 moves|then y lost|done", "split"),
    ],
)
@pytest.mark.parametrize("use", [sp.rank, sp.load_game, lambda path: sp.classify(path, "a")])
def test_what_is_no_table_is_told_so(write, name, text, message, use):
    with pytest.raises(sp.InputError, match=f"This is not a table.*{message}"):
        use(write(text.replace("|", "\n"), name))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--outcome left", "WORD=a"),
        ("--outcome left=won", "Choose from: a, b, draw, skip"),
        ("--outcome left=a --outcome left=b", "two meanings"),
        ("--rows sides", "No two rows"),
        ("--rows both", "Choose from: games, sides"),
        ("log.csv", "given twice"),
    ],
)
def test_bad_options(selfplay, options, message):
    Path("log.csv").write_text("left,right,winner\nx,y,left\ny,z,right\n")
    code, _, error = selfplay(f"rank log.csv {options}")
    assert (code, message in error) == (2, True)
