"""Results in PGN, JSON and Parquet, in cross-tables, in several files, and in a league's log."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import selfplay as sp
from selfplay.games.logs.battles import read_battles
from tests.games.logs.test_battles import results

ROWS = [("Ann", "Bo", "Ann"), ("Bo", "Cy", "Cy"), ("Cy", "Ann", "tie"), ("Bo", "Ann", "Bo")]
LOG = pd.DataFrame(ROWS, columns=["model_a", "model_b", "winner"])
RESULTS = [("Ann", "Bo", 1), ("Bo", "Ann", 1), ("Bo", "Cy", 0), ("Cy", "Ann", 0.5)]


def game(white, black, result, moves="1. e4 e5", tags=""):
    return (
        f'[White "{white}"]\n[Black "{black}"]\n{tags}[Result "{result}"]\n\n{moves} {result}\n\n'
    )


PGN = [game("Bo", "Cy", "0-1"), game("Cy", "Ann", "1/2-1/2"), game("Bo", "Ann", "1-0")]
FALSE_GAME = '[White "Dee"] [Black "Bo"] [Result "1-0"]'


@pytest.mark.parametrize(
    "first",
    [
        game("Ann", "Bo", "1-0", "1. e4 ; :-{\ne5"),
        game("Ann", "Bo", "1-0", f"1. e4 {{cf. {FALSE_GAME} {{ ;\n x}} e5"),
        game("Ann", "Bo", "1-0", tags="; a note\n{and another}\n"),
        game("Ann", "Bo", "1-0", tags='[WhiteTitle "GM"]\n[BlackTitle "GM"]\n'),
        game("Ann", "Bo", "1-0") + f"% {FALSE_GAME}\n",
        game("Ann", "Bo", "1-0").replace('[Result "1-0"]', ""),
        game("Ann", "Bo", "1-0").replace("]\n[", "] ["),
        game("Ann", "Bo", "1-0") + game("Ann", "Cy", "0-0") + game("Ann", "Cy", "*"),
        game("Ann", "Bo", "1-0") + game("Cy", "BYE", "1-0") + game("?", "Cy", "0-1"),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_pgn_is_read_by_its_standard(write, first, end):
    text = "".join([first, *PGN, "; :-}\n"]).replace("\n", end)
    assert results(read_battles(write(text, "games.pgn"))) == RESULTS


@pytest.mark.parametrize(
    ("written", "name"),
    [
        (r"Ann \"fast\" \\", 'Ann "fast" \\'),
        ('Ann "fast"', 'Ann "fast"'),
        (r"v1\1", r"v1\1"),
        ("engines\\", "engines\\"),
    ],
)
def test_a_pgn_of_one_game_with_a_name_that_is_escaped_or_not(write, written, name):
    found = read_battles(write("\n\n" + game(written, "v11", "0-1"), "game.pgn"))
    assert found.example == f"Line 3: v11 beat {name}. 1 game, 0 draws and 0 skipped rows."


def test_the_games_of_a_pgn_may_mirror_each_other(write):
    text = "".join(game(*fields) for fields in [("x", "y", "1-0"), ("y", "x", "0-1")] * 2)
    text += game("x", "y", "0-1") + game("y", "x", "1-0") + text
    assert len(read_battles(write(text, "games.pgn")).result) == 10


def test_a_comment_that_swallows_a_game_is_refused(write):
    text = game("Ann", "Bo", "1-0", "1. e4 {cut") + game("Bo", "Cy", "0-1", "1. e4 {book}")
    with pytest.raises(sp.InputError, match="comment on line 5 runs into the next game"):
        read_battles(write(text, "games.pgn"))


RECORDS = LOG.to_dict("records")
NESTED = [{"white": {"name": a}, "black": {"name": b}, "winner": w} for a, b, w in ROWS]
JSON = {
    **{orient: LOG.to_json(orient=orient) for orient in ("columns", "index", "split", "table")},
    "lists": json.dumps(LOG.to_dict("list")),
    "by ID": LOG.set_axis([*"pqrs"]).to_json(orient="index"),
    "under a key": json.dumps({"run": {"players": [{"name": "Ann"}], "games": RECORDS}}, indent=1),
    "under two keys": json.dumps({"first leg": RECORDS[:2], "second leg": RECORDS[2:]}),
    "nested": json.dumps(NESTED),
    "lists of two": json.dumps([{"agents": [a, b], "winner": w} for a, b, w in ROWS]),
    "scores by name": json.dumps(
        [{"p1": a, "p2": b, "score": {b: w == b, a: w == a}} for a, b, w in ROWS]
    ),
    "by entrant": json.dumps(
        {name: {b: {"winner": w} for a, b, w in ROWS if a == name} for name in ("Ann", "Bo", "Cy")}
    ),
    "half a character": json.dumps([record | {"prompt": "cut \ud83d"} for record in RECORDS]),
}


@pytest.mark.parametrize("form", JSON)
def test_forms_of_json(write, form):
    assert results(read_battles(write(JSON[form], "log.json"))) == RESULTS


def test_a_chart_in_json_does_not_say_which_keys_are_its_rows(write):
    chart = pd.DataFrame([[0.5, 0.7], [0.3, 0.5]], [*"xy"], [*"xy"])
    with pytest.raises(sp.InputError, match="outer keys"):
        read_battles(path := write(chart.to_json(), "chart.json"))
    assert read_battles(path, sense="loss").example.startswith("For example: x did better than y")


def test_parquet_in_parts_and_with_columns_that_are_no_text(tmp_path):
    broken = pa.array([b"\xff\x01"] * 4)
    table = pa.table(LOG.assign(day=[1, 1, 2, 2])).append_column("digest", broken)
    pq.write_table(table.append_column("text", broken.view(pa.string())), tmp_path / "log.parquet")
    pq.write_to_dataset(table, tmp_path / "parts", partition_cols=["day"])
    (tmp_path / "parts" / "_SUCCESS").touch()
    for source in (tmp_path / "log.parquet", tmp_path / "parts", table.to_pandas()):
        found = read_battles(source, columns={"context": "day"})
        assert (results(found), found.contexts) == (RESULTS, ("1", "2"))


@pytest.mark.parametrize(
    ("rows", "reading", "wins"),
    [
        (",x,y,z,Form|x,-,W,D,WD|y,L,-,L,LL|z,D,W,-,DW", {}, [1, 0.5, 0]),
        ("Name,1,2,3,Points|x,,W,D,1.5|y,,,L,0|z,,,,1.5", {}, [1, 0.5, 0]),
        (",x,y,z|x,,W,D|y,,,L", {}, [1, 0.5, 0]),
        (",z,y,x|x,D,W,|y,L,,W|z,,W,W", {}, [1, 0.5, 0]),
        (",x,y,z|x,,W W,W L|y,L L,,D L|z,L W,D W,", {}, [2, 1, 0.5]),
        (",x,y,z|x,,2-1,0-0|y,0-3,,1-2|z,,,", {"cells": "scores"}, [2, 0.5, 0]),
        (",x,y,z|x,,6-1,2-2|y,1-6,,1-2|z,2-2,2-1,", {"cells": "wins"}, [6, 2, 1]),
        (",x,y,z|x,,60% (n=10),25% (n=8)|y,40% (n=10),,1 (n=3)|z,,,", {}, [6, 2, 3]),
    ],
)
def test_cross_tables(write, rows, reading, wins):
    found = read_battles(write(rows.replace("|", "\n")), **reading)
    table = np.zeros((3, 3))
    np.add.at(table, (found.first, found.second), found.count * found.result)
    np.add.at(table, (found.second, found.first), found.count * (1 - found.result))
    assert table[np.triu_indices(3, 1)] == pytest.approx(wins)


@pytest.mark.parametrize("name", ["Minimax", "Best response", "Max"])
@pytest.mark.parametrize("noise", [0, 0.04])
def test_an_entrant_with_a_summarys_name(name, noise):
    rates = np.array(
        [[0.5, 0.9, 1, 0.5], [0.1, 0.5, 0.8, 0.1], [0, 0.2, 0.5, 0], [0.5, 0.9, 1, 0.5]]
    )
    rates[0, 1] -= noise
    names = ["AlphaBeta", "Greedy", "Random", name]
    assert read_battles(pd.DataFrame(rates, names, names)).entrants == tuple(names)


def test_several_files_are_one_log(write, selfplay):
    write("home,away,winner\nann,Bo,ann\n", "1.csv")
    write(LOG[1:].to_json(), "2.json")
    write("".join(PGN), "3.pgn")
    found = read_battles([LOG[:1], "2.json"])
    assert (results(found), len(read_battles(["1.csv", "2.json"]).entrants)) == (RESULTS, 3)
    write("home,away,winner\nAnn,Bo,tie\n", "1.csv")
    code, printed, _ = selfplay("rank 1.csv 3.pgn")
    example = "Line 1 in 3.pgn: Cy beat Bo. 4 games, 2 draws and 0 skipped rows."
    assert (code, printed.splitlines()[:2]) == (0, ["A ranking of 1 and 3", example])
    assert example in (write("").parent / "results" / "report.html").read_text()
    with pytest.raises(sp.InputError, match="hold different things"):
        read_battles([LOG, pd.DataFrame([[0.5, 0.7], [0.3, 0.5]])])


def test_files_share_their_clusters():
    files = [LOG.assign(prompt=[*"ppqq"]), LOG.assign(prompt=[*"qqrr"])]
    assert read_battles(files, columns={"cluster": "prompt"}).clusters["prompt"].tolist() == [
        0,
        0,
        1,
        1,
        1,
        1,
        2,
        2,
    ]


def test_each_entrants_own_file_tells_the_same_games():
    def own(name, *games):
        return pd.DataFrame(
            [(name, *game) for game in games], columns=["team", "opponent", "result"]
        )

    files = [own("x", "yW", "yL", "zW"), own("y", "xL", "xW", "zD")]
    with pytest.raises(sp.InputError, match="a row for each side"):
        read_battles(files)
    found = read_battles(files, rows="sides")
    assert results(found) == [("x", "y", 0), ("x", "y", 1), ("x", "z", 1), ("y", "z", 0.5)]


@pytest.mark.parametrize("headers", [["white", "black"], ["deck", "opponent"]])
def test_independent_games_are_seldom_taken_for_a_row_for_each_side(headers):
    rng, asked = np.random.default_rng(0), [0, 0]
    for _ in range(30):
        size, games = rng.integers(2, 6), rng.choice([20, 200])
        seats = np.array([rng.choice([*"vwxyz"[:size]], 2, replace=False) for _ in range(games)])
        log = pd.DataFrame(seats, columns=headers).assign(score=rng.choice([0, 0.5, 1], games))
        other = log.set_axis([*headers[::-1], "score"], axis=1).assign(score=1 - log.score)
        for doubled, table in enumerate([log, pd.concat([log, other], ignore_index=True)]):
            try:
                read_battles(table)
            except sp.InputError:
                asked[doubled] += 1
    assert asked[0] <= 1
    assert asked[1] == 30


def test_a_log_of_plays_counts_each_game_once():
    log = pd.DataFrame({"deck": [*"xyxy"], "opponent": [*"yxyx"], "result": [*"WLLW"]})
    with pytest.raises(sp.InputError, match="rows='sides'"):
        sp.estimate(log, symmetric=True)
    assert sp.estimate(log, symmetric=True, rows="sides").counts.sum() == 2


def test_names_that_meet_are_different_entrants():
    log = pd.DataFrame([("Bob", "Cy", "bob"), ("bob", "Cy", "Cy")], columns=LOG.columns)
    assert len(read_battles(log).entrants) == 2
    log.iloc[0] = "Bob", "bob", "bob"
    assert results(read_battles(log)) == [("Bob", "bob", 0), ("bob", "Cy", 0)]


@pytest.mark.parametrize("suffix", [None, "csv"])
def test_a_leagues_log_keeps_its_names_whatever_play_returned(tmp_path, suffix):
    pgn = game("x", "y", "1-0", "1. e4, e5; " * 20_000)
    log = pd.DataFrame({"a": ["Bob", "bob", "bye"] * 2, "b": "NA", "payoff": [1, 0, 1] * 2})
    log = log.assign(seed=[0, 0, 0, 1, 1, 1], pgn=pgn, winner="b", games=7, loss=0, end=[*"pq"] * 3)
    log.to_csv(tmp_path / "battles.csv", index=False)
    found = read_battles(tmp_path / "battles.csv" if suffix else log)
    assert results(found)[::2] == [("Bob", "NA", 1), ("bob", "NA", 0), ("bye", "NA", 1)]
    assert (found.count.sum(), [*found.clusters]) == (6, ["seed"])
