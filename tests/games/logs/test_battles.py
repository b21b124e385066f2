"""Results to rank: charts, rows of pairs and logs of battles. In these texts, | ends a line."""

import json

import numpy as np
import pandas as pd
import pytest

import selfplay as sp
from selfplay.games.logs.battles import read_battles
from tests.games.tables.support import refused


@pytest.fixture
def read(write):
    return lambda text, **reading: read_battles(write(text.replace("|", "\n")), **reading)


def results(found):
    names = np.array(found.entrants)
    return sorted(zip(names[found.first], names[found.second], found.result, strict=True))


@pytest.mark.parametrize(
    ("header", "outcomes", "reading"),
    [
        ("model_a,model_b,winner", ["model_a", "model_b", "tie (bothbad)", "model_a"], {}),
        ("left,right,outcome", ["left", "right", "tie", "left"], {}),
        ("home,away,winner", ["x", "Z", "draw", "z"], {}),
        ("White,Black,Result", ["1-0", "0-1", "1/2-1/2", "1-0"], {}),
        ("player,opponent,result", ["W", "L", "D", "W"], {}),
        ("p1,p2,score", ["1", "0", "0.5", "1"], {}),
        ("p0,p1,reward_0,reward_1", ["1,-1", "-1,1", "0,0", "1,-1"], {}),
        ("p1,p2,winner,end", ["x,mate", "z,mate", "None,draw", "z,time"], {}),
        ("p1,p2,winner,is_draw", ["1,0", "2,0", "1,1", "1,0"], {}),
        ("p1,p2,winner,cost,loss", ["x,3,1", "z,1,2", "tie,2,3", "z,9,4"], {}),
        ("p1,p2,score", ["1", "2", "0", "1"], {"tie": 0}),
        ("p1,p2,loser", ["y", "y", "tie", "x"], {}),
        ("team,opp,W/L", ["W 2-1", "L 3-0", "T 1-1", "W 1-0"], {}),
        ("p0,p1,winner", ["0", "1", "-1", "0.0"], {"outcomes": {-1: "draw"}}),
        ("p0,p1,pref", ["0", "1", "=", "0"], {"outcomes": {0: "a", 1: "b"}}),
        ("home,away,result", ["H", "A", "D", "H"], {"win": "H"}),
        ("home,away,result", ["H", "A", "D", "H"], {"win": "A"}),
        ("HomeTeam,AwayTeam,FTR", ["H", "A", "D", "H"], {}),
        ("left,right,winner", ["left", "right", "both bad", "left"], {"tie": "both bad"}),
        ("left,right,winner", ["left", "right", "tie", "left"], {"win": "right"}),
        ("team,opponent,points", ["3", "0", "1", "3"], {"win": 3, "tie": 1}),
        ("red,blue,winner", ["5-0", "0-5", "2-2", "5-0"], {"win": "5-0"}),
        ("model 1,model 2,preference", ["1", "2", "1.5", "1"], {}),
        ("White,Black,Result", ["1-0", "0-1", "½-½", "1-0"], {"columns": {"a": "Black"}}),
    ],
)
def test_battles(read, header, outcomes, reading):
    rows = map(",".join, zip("xyxz", "yzzx", outcomes, strict=True))
    found = read("|".join([header, *rows]), **reading)
    assert results(found) == [("x", "y", 1), ("x", "z", 0.5), ("y", "z", 0), ("z", "x", 1)]
    assert (found.total, found.count.tolist()) == (1, [1] * 4)


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("a,b,wins a,wins b,draws|x,y,5,3,2|x,z,1,3,0", [10, 4]),
        ("deck,opponent,wins,games|x,y,6,10|x,z,1,4", [10, 4]),
        ("deck,opponent,opponent wins,wins|x,y,4,6|x,z,3,1|y,z,0,0", [10, 4]),
        ("deck,opponent,Win,Draw,Loss|x,y,5,2,3|x,z,1,0,3|y,z,0,0,0", [10, 4]),
        ("white,black,games,white wins|x,y,10,6|x,z,4,1|y,z,0,0", [10, 4]),
        ("a,b,wins,losses,winner|x,y,6,4,x|x,z,1,3,z", [10, 4]),
        ("deck,opponent,win rate,n|x,y,60%,10|x,z,25%,4|y,z,,0", [10, 4]),
        ("deck,opponent,win rate,draws,games|x,y,0.5,2,10|x,z,0,2,4|y,z,,,", [10, 4]),
        ("deck,opponent,win %,draw %,loss %,n|x,y,50,20,30,10|x,z,25,0,75,4|y,z,,,,", [10, 4]),
        ("p1,p2,p1 win rate,p2 win rate|x,y,0.5,0.3|x,z,0.25,0.75|y,z,,", None),
        ("('x', 'y', 0.6)|('x', 'z', 0.25)|('y', 'z', nan)", None),
        ("Win rate,x,y,z|x,,0.6,0.25|y,,,|z,,,", None),
    ],
)
def test_pairs(read, text, counts):
    columns = {"columns": {"a": "deck", "b": "opponent"}} if "wins,games" in text else {}
    found = read(text, **columns, total=1 if text[0] == "(" else None)
    assert [(a, b, result / found.total) for a, b, result in results(found)] == [
        ("x", "y", 0.6),
        ("x", "z", 0.25),
    ]
    assert (found.count if counts is None else found.count.tolist()) == counts


def test_a_winner_and_a_loser(read):
    found = read("day,Winner,Loser|1,ant,bee|2,bee,cat|3,cat,ant")
    assert results(found) == [("ant", "bee", 1), ("bee", "cat", 1), ("cat", "ant", 1)]


@pytest.mark.parametrize("header", ["model_a,model_b,winner", "home,away,verdict"])
@pytest.mark.parametrize("first", ["tie", "A"])
def test_entrants_called_a_and_b_make_no_header(read, header, first):
    assert len(read(f"{header}|A,B,{first}|C,D,C|D,C,C").result) == 3


def test_the_example_is_a_decisive_row_with_the_counts(read):
    found = read("p1,p2,winner|x,y,tie|x,z,|x,y,y|x,x,x|x,y,forfeit", outcomes={"forfeit": "skip"})
    assert found.example == "Line 4: y beat x. 2 games, 1 draw and 3 skipped rows."
    found = read("a,b,loss|x,y,3|y,x,-3")
    assert found.example.startswith("Line 2: y did better than x, with 3 to −3. 2 results")


def test_entrants_that_never_change_seats(read):
    found = read("model_a,model_b,winner|old,new,model_b|old,new,tie|old,new,model_b")
    assert results(found) == [("old", "new", 0), ("old", "new", 0), ("old", "new", 0.5)]


def test_the_first_seat_is_known_by_its_name(read):
    found = read("team 2,team 1,score|ant,bee,1|bee,cat,0|cat,ant,1")
    assert results(found) == [("ant", "cat", 1), ("bee", "ant", 1), ("cat", "bee", 0)]


def test_contexts_and_gaps(read):
    text = "map,left,right,winner|sea,ant,bee,ant|hill,bee,ant,tie|sea,ant,bee,|sea,bee,ant,bee"
    assert read(text).contexts == ()
    found = read(text, columns={"context": "map"})
    assert (found.contexts, found.context.tolist()) == (("hill", "sea"), [1, 0, 1])
    assert "left out: 1 battle with a missing value" in found.notes[0]


def test_matrices_frames_and_games():
    chart = [[np.nan, 7], [3, np.nan]]
    assert results(read_battles(chart)) == [("0", "1", 7), ("1", "0", 3)]
    assert results(read_battles(chart, sense="loss")) == [("0", "1", 3), ("1", "0", 7)]
    frame = pd.DataFrame(chart, ["ant", "bee"], ["ant", "bee"])
    assert results(read_battles(frame)) == [("ant", "bee", 7), ("bee", "ant", 3)]
    assert read_battles(sp.load_game("rock-paper-scissors")).total == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,payoff|x,y,.3|x,z,.2|y,z,.4", "one order only.*--total 0.*--total 1"),
        ("winner,loser,w pts,l pts|x,y,3,1|y,z,2,2", "shows no draws.*'score_a=w pts'"),
        ("p1,p2,winner|1,2,1|2,1,1|1,2,2", "winner or its seat.*side_a=p1.*--outcome 1=a"),
        ("p1,p2,result,points|x,y,0,1|y,z,1,0|x,z,1,1", "it is unclear which gives the outcome"),
        ("team,opp,W/L,W,L|x,y,W,1,0|x,z,L,1,1|y,z,W,1,0", "those so far.*winner=W/L"),
        ("Team,Wins,Losses|x,3,1|y,1,2|z,0,1", "standings"),
        ("a,b,payoff|x,y,3|x,z,7|y,z,4", "one order only.*--total"),
        (",x,y,z|x,,30,70|y,,,40|z,,,", "one order only.*--total"),
        (
            "team,opponent,points|x,y,3|y,x,0|x,z,1|z,x,1",
            "--outcome 3=a --outcome 0=b --outcome 1=draw",
        ),
        ("home,away,hg,ag|x,y,2?,0" + "|x,y,1,0|y,x,0,1" * 3, "Line 2, column 'hg'"),
        ("Strategy,x,y,z|x,,30,70|y,,,40|z,,,", "one order only.*--total"),
        ("a,b,wins|x,y,3|x,z,7|y,z,4", "nothing counts the defeats"),
        ("a,b,wins,stalemates,games|x,y,7,90,100|x,z,9,80,100", "'stalemates' may count draws"),
        ("a,b,wins,losses,games|x,y,7,3,100|x,z,9,11,20", "Line 2.*not the sum"),
        ("a,b,winner,amount|x,y,x,7|x,y,y,3|x,z,z,12", "'amount' may count"),
        ("a,b,winner|x,y,a|x,z,b|y,z,both_bad|x,y,both_bad", "'both_bad'.*--outcome both_bad=draw"),
        ("a,b,choice|x,y,0|x,z,1|y,z,1", "--outcome 0=a --outcome 1=b"),
        ("a,b,result|x,y,0|x,z,1|y,z,2", "it is unclear which gives the outcome"),
        ("home,away,winner,home goals,away goals|x,y,x,2,0|y,z,,1,1", "Line 3.*score_a"),
        ("home,away,result|x,y,2-1|y,z,1-1 (4-3 pens)|x,z,0-1|x,z,1-0|z,y,1-0", "Line 3"),
        ("home,away,winner|x,y,x|y,z,z|x,z,z|Korea, South,x,x", "Line 5 has more cells"),
        ("a,b,wins,games|x,y,16,10", "Line 2.*between 0 and"),
        ("a,b,winner|" + "x,y,x|" * 4 + "z,y,y|x,y,z", "Line 7.*neither"),
        ("home,away,result|x,y,P|y,z,Q|x,z,D", "--outcome P=a --outcome Q=b"),
        (",x,y|x,.5,.6|z,.4,.5|w,.1,.2", "only one side has"),
    ],
)
def test_bad_results(read, text, message):
    with refused(message):
        read(text)


def test_a_third_word_is_no_defeat_where_the_seats_are_pooled(read):
    with refused("'both_bad'.*--outcome both_bad=draw"):
        read("left,right,winner|x,y,left|y,z,both_bad|x,z,right", win="left")


def test_one_sides_score_is_not_the_outcome(read):
    text = "home,away,home score,away score|x,y,1,0|y,z,1,1|x,z,0,1|z,y,0,0"
    with pytest.raises(sp.InputError, match=r"only one side's part"):
        read(text, columns={"payoff": "home score"})


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        (",x,y,z|x,0,6,5|y,2,0,0|z,9,0,0", {}),
        (",x,y,z|x,-,6,5|y,2,-,|z,9,,-", {"cells": "wins"}),
        ("winner,loser,wins|x,y,6|x,z,5|y,x,2|z,x,9", {}),
        ("a,b,wins|x,y,6|x,z,5|y,x,2|z,x,9", {}),
    ],
)
def test_counts_of_wins(read, text, reading):
    found = read(text, **reading)
    wins = np.zeros((3, 3))
    wins[found.first, found.second] = found.count * found.result
    assert (wins.tolist(), found.seat) == ([[0, 6, 5], [2, 0, 0], [9, 0, 0]], "")


def test_unfinished_games_and_remarks_are_left_out(read):
    found = read("home,away,hg,ag|x,y,2,0|y,z,postponed,|x,y,1,1,in the rain|y,x,3,1")
    assert results(found) == [("x", "y", 0.5), ("x", "y", 1), ("y", "x", 1)]
    assert "the remarks beside 1 row, 1 battle with a missing value" in found.notes[0]


def test_the_tags_of_pgn(write):
    game = (
        '[Black "{}"]\r\n[White "{}"]\r\n[Result "{}"]\r\n\r\n1. e4 {{[Result "0-1"]}} e5\r\n\r\n'
    )
    games = [("Li, W", r"\"Bo\"", "1-0"), ("x", "Li, W", "*"), ("x", "Li, W", "0-1")]
    found = read_battles(write("".join(game.format(*fields) for fields in games), "games.pgn"))
    assert (results(found), found.seat) == ([('"Bo"', "Li, W", 1), ("Li, W", "x", 0)], "White")


def test_a_log_of_plays_takes_the_same_forms():
    log = pd.DataFrame(
        {"away": [*"xyxy"], "home": [*"yxyx"], "ag": [0, 1, 2, 0], "hg": [1, 1, 0, 2]}
    )
    assert sp.estimate(log, symmetric=True).game.payoff.tolist() == [[0.5, 0.625], [0.375, 0.5]]


def test_records_serve_games_and_classify_too(write):
    rows = [{"a": a, "b": b, "payoff": int(a == b)} for a in "uv" for b in "uv"]
    path = write(json.dumps(rows, indent=1), "rows.json", "utf-16")
    assert sp.load_game(path).payoff.tolist() == [[1, 0], [0, 1]]
    assert sp.classify(path, "payoff", policies="trees:2").best_in_class == 0


@pytest.mark.parametrize("name", ["log.xls", "log.feather", "log.csv.gz"])
@pytest.mark.parametrize("use", [sp.rank, sp.estimate, lambda path: sp.classify(path, "b")])
def test_a_format_that_is_not_read_is_named_as_such(write, name, use):
    with pytest.raises(sp.InputError, match=r"format.*\.parquet"):
        use(write("a,b\n1,2\n", name))


@pytest.mark.parametrize("name", ["log.parquet", "log.jsonl", "log.pgn"])
def test_damaged_records_get_a_message(write, name):
    with pytest.raises(sp.InputError, match=r"not a readable|no list of records"):
        sp.rank(write('{"a": 1\n', name))
