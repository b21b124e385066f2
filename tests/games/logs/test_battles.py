"""Results to rank: charts, rows of pairs and logs of battles. In these texts, | ends a line."""

import numpy as np
import pandas as pd
import pytest

import selfplay as sp
from selfplay.games.logs.battles import read_battles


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
        ("home,away,result", ["H", "A", "D", "H"], {"win": "H"}),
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
        ("deck,opponent,win rate,n|x,y,60%,10|x,z,25%,4|y,z,,0", [10, 4]),
        ("('x', 'y', 0.6)|('x', 'z', 0.25)|('y', 'z', nan)", None),
        (",x,y,z|x,,0.6,0.25|y,,,|z,,,", None),
    ],
)
def test_pairs(read, text, counts):
    columns = {"columns": {"a": "deck", "b": "opponent"}} if "wins,games" in text else {}
    found = read(text, **columns)
    assert results(found) == [("x", "y", 0.6), ("x", "z", 0.25)]
    assert (found.count if counts is None else found.count.tolist()) == counts


def test_a_winner_and_a_loser(read):
    found = read("day,Winner,Loser|1,ant,bee|2,bee,cat|3,cat,ant")
    assert results(found) == [("ant", "bee", 1), ("bee", "cat", 1), ("cat", "ant", 1)]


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
        (",x,y,z|x,0,6,5|y,2,0,1|z,9,3,0", "from 4 to 14.*wins and losses"),
        ("a,b,wins,games|x,y,16,10", "Line 2.*between 0 and"),
        ("a,b,winner|" + "x,y,x|" * 5 + "x,y,z", "Line 7.*neither"),
        ("home,away,result|x,y,H|y,z,A|x,z,D", "--win WORD"),
        (",x,y|x,.5,.6|z,.4,.5|w,.1,.2", "only one side has"),
    ],
)
def test_bad_results(read, text, message):
    with pytest.raises(sp.InputError, match=message):
        read(text)
