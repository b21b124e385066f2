"""Grids and charts as people type them. In these texts, | ends a line."""

import numpy as np
import pandas as pd
import pytest

import selfplay as sp
from selfplay.games.logs.battles import read_battles
from tests.games.tables.support import refused

SMALL = [[2, -1], [-3, 4]]
SQUARE = [[3, 1, 4], [2, 6, 5], [7, 0, 2]]
MONEY = [[2000, -1000], [-300, 4000]]
CHART = [[0.5, 0.6, 0.3], [0.4, 0.5, 0.8], [0.7, 0.2, 0.5]]
NAMED = ",L,M,R|U,3,1,4|C,2,6,5|D,7,0,2"
GROUPS = ",L,R|a,2,-1|b,-3,4|{},-1,3|c,5,1|d,0,2|{},5,3"
GROUPED = [*SMALL, [5, 1], [0, 2]]
CELLS = "a,b,payoff|U,L,2|U,R,-1|D,L,-3|D,R,4"
POOLED = {"symmetric": True, "total": 1}
PAIRS = "a,b,win rate|A,B,.6|A,C,.3|B,C,.8"
DROP = {"summaries": "drop"}


@pytest.fixture
def grid(load):
    return lambda text, **reading: load(text.replace("|", "\n"), **reading)


@pytest.mark.parametrize(
    ("text", "rows", "columns"),
    [
        ("1,-2,3|4,5.5,6", "01", "012"),
        ("1 -2  3|4 5.5 6", "01", "012"),
        ("My game||1;-2;3|4;5,5;6", "01", "012"),
        ("Game, v2|1,0\t-2,0\t3|4,0\t5,5\t6", "01", "012"),
        ("# made by me in 2024|1 -2 3|4 5.5 6", "01", "012"),
        ("Losses of B|payoff,x,y,z|u,1,-2,3|v,4,5.5,6", "uv", "xyz"),
        (",x,y,z|u,1,-2,3|v,4,5.5,6", "uv", "xyz"),
        ("Title|,,x,y,z|,u,1,-2,3|,v,4,5.5,6", "uv", "xyz"),
        (",,Keeper,,|,,x,y,z|Kicker,u,1,-2,3|,v,4,5.5,6", "uv", "xyz"),
        ("kicker,x,y,z|u,1,-2,3|v,4,5.5,6", "uv", "xyz"),
        ("x,y,z|u,1,-2,3|v,4,5.5,6", "uv", "xyz"),
        ("x,y,z|1,-2,3|4,5.5,6", "01", "xyz"),
        ("u,1,-2,3|v,4,5.5,6", "uv", "012"),
        (",a,b,c|a,1,-2,3|b,4,5.5,6", "ab", "abc"),
        (",0,1,2|0,1,-2,3|1,4,5.5,6", "01", "012"),
        (",x,y,z|7,1,-2,3|3,4,5.5,6", "73", "xyz"),
        ("A\\B,9,5,2|7,1,-2,3|3,4,5.5,6", "73", "952"),
        ("Bid,1,2,5|3,1,-2,3|4,4,5.5,6", "34", "125"),
        (",9,5,2|u,1,-2,3|v,4,5.5,6", "uv", "952"),
        ("9,5,2|u,1,-2,3|v,4,5.5,6", "uv", "952"),
        (";x;y;z|u;(1, 9);(-2, 12);(3, 7)|v;(4, 6);(5.5, 4.5);(6, 4)", "uv", "xyz"),
    ],
)
def test_names(grid, text, rows, columns):
    game = grid(text)
    assert game.payoff.tolist() == [[1, -2, 3], [4, 5.5, 6]]
    assert (game.actions_a, game.actions_b) == (tuple(rows), tuple(columns))


@pytest.mark.parametrize(
    "matrix", [[[7]], [[1, 2, 4]], [[1], [2]], [[0, 1], [1, 0]], [[1, 2], [3, 4], [5, 6]]]
)
def test_small_grids(load, matrix):
    assert load("\n".join(",".join(map(str, row)) for row in matrix)).payoff.tolist() == matrix
    assert sp.load_game(pd.DataFrame(matrix)).payoff.tolist() == matrix


@pytest.mark.parametrize(
    ("text", "payoff"),
    [
        (",L,M,R,RowMin|U,3,1,4,1|C,2,6,5,2*|D,7,0,2,0|Col max,7,6,5*,maximin = 2", SQUARE),
        (",L,M,R,,Min,Max,Mean|U,3,1,4,,1,4,2.67|C,2,6,5,,2,6,4.33|D,7,0,2,,0,7,3", SQUARE),
        (",Total,L,M,R|U,8,3,1,4|C,13,2,6,5|D,9,7,0,2", SQUARE),
        (NAMED + "||Grand total,12,7,11|Average,4,2.33,3.67", SQUARE),
        (NAMED + "|Column maximum,7,6,5||Maximin,2|Minimax,5", SQUARE),
        (GROUPS.format("Subtotal", "Subtotal") + "|Grand total,4,6", GROUPED),
        (",L,M,Mean,R|U,3,1,2,4|C,2,6,4,5|D,7,0,3.5,2", SQUARE),
        (",L,R|a,1,2|b,2,4|c,3,6|d,4,8", [[1, 2], [2, 4], [3, 6], [4, 8]]),
        (CELLS + "|U,All,1|D,All,1|All,L,-1|All,R,3|All,All,2", SMALL),
        ("a,b,payoff|U,L,2|U,R,-1|Mean,L,-.5|Mean,R,1.5|D,L,-3|D,R,4", SMALL),
        (CELLS + "|All in,L,5|All in,R,1", [*SMALL, [5, 1]]),
        (',"(2,0)","(1,1)"|"(3,0)",2,-1|"(2,1)",-3,4', SMALL),
        (',L,R|U,"1,5",2|D,"0,5","3,5"', [[1.5, 2], [0.5, 3.5]]),
        ("58%,0|1,70%", [[0.58, 0], [1, 0.7]]),
        (",A,B,C,Games|A,,60%,30%,80|B,40%,,80%,75|C,70%,20%,,90", CHART),
        (NAMED + "|Source: our survey", SQUARE),
        (NAMED + "|Updated 2024-01-03", SQUARE),
        (",Min,Mid,Max|Min,3,1,4|Mid,2,6,5|Max,7,0,2", SQUARE),
        (",Fold,Call,All in|Fold,3,1,4|Call,2,6,5|All in,7,0,2", SQUARE),
        (",L,R|U,1,-1|D,-1,1|Pass,0,0", [[1, -1], [-1, 1], [0, 0]]),
        (",L,R|U,2/-2,-1/1|D,-3/3,4/-4", SMALL),
        (',L,R|U,"$2,-$2","-$1,$1"|D,"-$3,$3","$4,-$4"', SMALL),
        (",L,R|U,1/2,1/3|D,2/3,1/4", [[1 / 2, 1 / 3], [2 / 3, 1 / 4]]),
        (',L,R|U,"0,58","0,95"|D,"0,95","0,58"', [[0.58, 0.95], [0.95, 0.58]]),
        (";L;R|U;1,250;2,375|D;3,125;1,875", [[1.25, 2.375], [3.125, 1.875]]),
        (";L;R|U;$2,000;-$1,000|D;-$300;$4,000", MONEY),
        (',L,R|U," $ 2,000.00 "," $ (1,000.00)"|D,($300),"USD 4,000"', MONEY),
        (",L,R|U,€2.000,-€1.000|D,-€300,€4.000", MONEY),
        (";L;R|U;2 000 kr;-1 000 kr|D;-300 kr;4 000 kr", MONEY),
        ("(1),2|(3),$ -", [[-1, 2], [-3, 0]]),
        (",A,B,C|A,,.6,.3|B,.4,,.8|C,.7,.2,", CHART),
        (",C,A,B|A,30%,mirror,60%|B,80%,40%,mirror|C,mirror,70%,20%".replace("mirror", "-"), CHART),
        ("A,B,C|mirror,.6,.3|.4,mirror,.8|.7,.2,mirror", CHART),
        ("A,,.6,.3|B,.4,,.8|C,.7,.2,", CHART),
        (",.6,.3|.4,,.8|.7,.2,", CHART),
        ("Team,1,2,3|A,x,.6,.3|B,.4,x,.8|C,.7,.2,x", CHART),
        (",A,B,C,Elo|A,,.6,.3,1500|B,.4,,.8,1600|C,.7,.2,,1450", CHART),
        ("a,b,payoff|A,B,.6|A,C,.3|B,C,.8|B,A,.4|C,A,.7|C,B,.2", CHART),
    ],
)
def test_a_grid_with_one_plausible_reading_is_read(grid, text, payoff):
    assert grid(text).payoff == pytest.approx(np.array(payoff))


NAMES_FIRST = {"columns": {"a": 1}}


@pytest.mark.parametrize(
    ("text", "option", "reading", "payoff"),
    [
        ("Price,10,20|Low,2,-1|High,-3,4", "--header", {"header": True}, SMALL),
        ("Shift,-1,1|Low,2,-1|High,-3,4", "--header", {"header": True}, SMALL),
        ("Up,1,2|Low,2,-1|High,-3,4", "--no-header", {"header": False}, [[1, 2], *SMALL]),
        (",2,5|3,2,-1|7,-3,4", "--header", {"header": True}, SMALL),
        ("0,1|0.5,1.5|2.5,3.5", "--header", {"header": True}, [[0.5, 1.5], [2.5, 3.5]]),
        (
            "0,10,20,30|10,3,1,4|20,2,6,5|30,7,0,2",
            "--header",
            {"header": True} | NAMES_FIRST,
            SQUARE,
        ),
        ("Plan,L,M,R|4,3,1,4|1,2,6,5|9,7,0,2", "--column a=1", NAMES_FIRST, SQUARE),
        ('"V1","V2"|"1",2,-1|"2",-3,4', "--column a=1", NAMES_FIRST, SMALL),
        (NAMED + "|Gesamt,12,7,11", "--summaries drop", {"summaries": "drop"}, SQUARE),
        (
            NAMED + "|Both,12,7,11",
            "--summaries keep",
            {"summaries": "keep"},
            [*SQUARE, [12, 7, 11]],
        ),
        (NAMED + "|Total,12,7,10", "--summaries drop", {"summaries": "drop"}, SQUARE),
        (NAMED + "|p,0.2,0.3,0.5", "--summaries drop", {"summaries": "drop"}, SQUARE),
        (",Score,L,M,R|U,8,3,1,4|C,13,2,6,5|D,9,7,0,2", "first", {"summaries": "drop"}, SQUARE),
        ("3,1,4|2,6,5|7,0,2|12,7,11", "--summaries", {"summaries": "drop"}, SQUARE),
        (GROUPS.format("Nord", "Süd"), "'Nord' is the total", DROP, GROUPED),
        (",A,B,C|A,.5,.6,.3|B,.4,.5,.8|C,.7,.2,.5|Share,.2,.5,.3", "'Share'", DROP, CHART),
        ('"3,3","0,5"|"5,0",1', "--cells pairs", {"cells": "numbers"}, [[3.3, 0.5], [5, 1]]),
        ('"2,5",-1.200|3,4', "--decimal comma", {"decimal": "comma"}, [[2.5, -1200], [3, 4]]),
        ("58%,95%|93%,20", "'20' among", {"cells": "numbers"}, [[0.58, 0.95], [0.93, 20]]),
        ("a,b,payoff|U,L,58%|U,R,20", "Line 3.*'20' among", {"cells": "numbers"}, [[0.58, 20]]),
        (
            "0,0,2|0,1,-1|1,0,-3|1,1,4",
            "--no-header --column a=1 --column b=2 --column payoff=3",
            {"header": False, "columns": {"a": 1, "b": 2, "payoff": 3}},
            SMALL,
        ),
        ("6/4,3/7|2/8,5/5", "--cells pairs", {"cells": "pairs"}, [[6, 3], [2, 5]]),
        (
            '"3,3","0,5"|"5,0","1,1"',
            "--cells numbers",
            {"cells": "numbers"},
            [[3.3, 0.5], [5, 1.1]],
        ),
        ("Cost matrix|-2,1|3,-4", "--sense loss", {"sense": "loss"}, SMALL),
        ("Title|A's loss,x,y|u,2,-1|v,-3,4", "--sense payoff", {"sense": "payoff"}, SMALL),
        (";L;R|U;2.000;-1.000|D;-300;4.000", "--decimal comma", {"decimal": "comma"}, MONEY),
        (
            "3,1|2,6||5,1|0,2",
            "--column a=$",
            {"columns": {"a": None}},
            [[3, 1], [2, 6], [5, 1], [0, 2]],
        ),
        (",A,B,C|A,0,.6,.3|B,.4,0,.8|C,.7,.2,0", "--symmetric", {"symmetric": True}, CHART),
        (",A,B,C|A,,.6,.3|B,,,.8|C,,,", "--symmetric --total 1", POOLED, CHART),
        ("a,b,payoff|A,B,.6|A,C,.3|B,C,.8", "--symmetric --total 1", POOLED, CHART),
        ("Deck,Rival,Win rate|A,B,60%|A,C,30%|B,C,80%", "--column", {"symmetric": True}, CHART),
        (
            "row,col,value|0,0,2|0,1,-1|1,0,-3|1,1,4",
            "--header --column a=1 --column b=2",
            {"columns": {"a": "row", "b": "col", "payoff": "value"}},
            SMALL,
        ),
    ],
)
def test_a_grid_with_two_readings_is_refused_until_told(grid, text, option, reading, payoff):
    with refused(option):
        grid(text)
    assert grid(text, **reading).payoff == pytest.approx(np.array(payoff))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2|3", "Line 2, column 2, is empty"),
        ("1,x|3,4", "Line 1, column 2, holds 'x'"),
        ("x,2|3,4", "Line 1, column 1, holds 'x'"),
        ("nan,inf|3,4", "Line 1, column ., holds '(nan|inf)'"),
        (",x,y,z|u,1,2|v,3,4", "Line 2, column 4, is empty"),
        (",L,R|U,2,-1|D,-3,4|X", "Line 4, column 2, is empty"),
        ('"(3, 3)","(0, 5)"|"(5, 0)","(1, 1)"', "not constant-sum"),
        ('"10,10","2,15"|"15,2","5,5"', "both players' payoffs"),
        ('"60,40","30,70"|"20,80","55,40"', "both players' payoffs"),
        ("2,0;0,2|0,2;1,1", "both players' payoffs"),
        ("3/-3,0|0,-1/1", "holds '0', which is not a pair"),
        (",A,B,C|A,.5,.6,|B,.4,.5,.8|C,,.2,.5", "'A' against 'C'.*selfplay rank"),
        ("a,b,payoff|A,B,.6|A,C,.3|B,D,.8", "selfplay rank"),
    ],
)
def test_a_broken_grid_is_refused(grid, text, message):
    with refused(message):
        grid(text)


@pytest.mark.parametrize("corner", ["Loss", "Costs ($k)"])
def test_a_grid_holds_losses_if_its_corner_says_so(grid, corner):
    assert grid(f"{corner},x,y|u,1,2").loss.tolist() == [[1, 2]]


def test_the_first_note_says_what_was_read_and_what_was_not(grid):
    assert grid(NAMED + "|Total,12,7,11||Source: us").notes == (
        "Read game.csv: a grid of 3 × 3 payoffs, with names for its rows and columns; left out: "
        "the summary row 'Total', the text from line 7 on ('Source: us').",
    )


def test_a_context_that_totals_the_others_is_left_out(grid):
    game = grid("context,a,b,payoff|dry,U,L,2|dry,U,R,1|wet,U,L,5|wet,U,R,3|All,U,L,7|All,U,R,4")
    assert game.payoff.tolist() == [[[2, 1]], [[5, 3]]]
    assert game.notes[0].endswith("left out: the summary 'All' in column 'context'.")


def test_an_entrant_called_all_is_doubtful(write):
    path = write((PAIRS + "|A,All,.45|B,All,.6").replace("|", "\n"))
    with refused(r"'All'.*--summaries"):
        read_battles(path)
    assert read_battles(path, **DROP).entrants == ("A", "B", "C")
    assert read_battles(path, summaries="keep").entrants == ("A", "All", "B", "C")
    assert sp.load_game(path, symmetric=True, **DROP).payoff == pytest.approx(np.array(CHART))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("name", ["U", '"U"'])
def test_lines_are_counted_alike_with_quotes_and_without(load, name, end):
    with pytest.raises(sp.InputError, match="Line 6, column 3, holds 'four'"):
        load(end.join([",L,R", "", f"{name}, 2, -1", " ,\u00a0,", "C,0,1", "D,-3,four", ""]))


@pytest.mark.parametrize("size", [3, 70])
def test_a_chart_that_names_one_side_names_both(load, size):
    wins = np.random.default_rng(0).integers(40, size=(size, size))
    chart = pd.DataFrame(50 + wins - wins.T, index=[f"bot {i}" for i in range(size)])
    for text in (chart.to_csv(header=False), chart.T.to_csv(index=False)):
        game = load(text)
        assert game.actions_a == game.actions_b == tuple(chart.index)


def test_the_seats_are_pooled_to_the_total_that_fits(grid):
    pooled = grid(",A,B|A,51,62|B,40,49", symmetric=True)
    assert pooled.payoff.tolist() == [[50, 61], [39, 50]]
    with refused(r"about 4.*--total"):
        grid(",A,B|A,2,3|B,1,2", symmetric=True)
    assert grid(",A,B|A,,3|B,,", symmetric=True, total=4).payoff.tolist() == [[2, 3], [1, 2]]


def test_a_saved_game_reads_back_though_one_action_is_the_total_of_the_others(tmp_path):
    game = sp.Game(payoff=[[3, 1, 4], [2, 6, 5], [5, 7, 9]], actions_a=["low", "high", "both"])
    sp.save_game(game, tmp_path / "game.csv")
    assert sp.load_game(tmp_path / "game.csv").payoff.tolist() == game.payoff.tolist()


@pytest.mark.parametrize(
    ("text", "separator", "payoff"),
    [
        ("$2,000\t-$1,000\n-$3,000\t-$4,000", "tab", [[2000, -1000], [-3000, -4000]]),
        ("($2,000);($1,000)\n($3,000);($4,000)", ";", [[-2000, -1000], [-3000, -4000]]),
        ("A|left|right\nup|1|2\ndown|3|4", "|", [[1, 2], [3, 4]]),
        ("A^left^right\nup^1^2\ndown^3^4", "^", [[1, 2], [3, 4]]),
    ],
)
def test_a_separator_that_is_not_found_is_asked_for(write, text, separator, payoff):
    with refused(r"split at each comma.*--separator"):
        sp.load_game(write(text))
    assert sp.load_game(write(text), separator=separator).payoff.tolist() == payoff


def test_an_unrelated_error_does_not_blame_the_separator(write):
    with pytest.raises(sp.InputError, match="not a finite number") as refusal:
        sp.load_game(write(";go left;go right\nup;1,5;2\ndown;3;4x"))
    assert "separator" not in str(refusal.value)
    with pytest.raises(sp.InputError, match="separator must be"):
        sp.load_game(write("1,2\n3,4"), separator="ab")


@pytest.mark.parametrize(
    "text", [",l,r,Floor|u,58,95,58|d,93,70,70", ",l,r|u,58,95|d,93,70|Cap,93,95"]
)
def test_last_minima_or_maxima_are_doubtful_under_any_name(grid, text):
    with refused("minima or the maxima.*--summaries"):
        grid(text)
    assert grid(text, summaries="drop").payoff.tolist() == [[58, 95], [93, 70]]
    assert grid(text, summaries="keep").payoff.size == 6


def test_a_line_that_may_fit_by_chance_is_dropped_on_request(grid):
    text = ",l,r,Floor|u,4,1,1|d,2,5,2"
    assert (grid(text).payoff.size, grid(text, **DROP).payoff.size) == (6, 4)


@pytest.mark.parametrize("entries", [[0, 1], [-1, 0, 1], [-10, 0, 1], range(-2, 3)])
def test_a_line_that_may_well_fit_by_chance_is_an_action(entries):
    rng, doubted = np.random.default_rng(0), 0
    for _ in range(60):
        frame = pd.DataFrame(rng.choice(entries, (3, 3)), [*"UCD"], [*"LMR"])
        try:
            assert sp.load_game(frame).payoff.tolist() == frame.to_numpy().tolist()
        except sp.InputError:
            doubted += 1
    assert doubted <= 1
