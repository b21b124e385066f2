"""Tables as people save them."""

import datetime
import random
from contextlib import suppress

import numpy as np
import openpyxl
import pandas as pd
import pytest

import selfplay as sp
from selfplay.games.tables.cells.options import Reading
from selfplay.games.tables.layout.header import table_in
from selfplay.games.tables.opening import opened
from tests.games.tables.support import refused

CLEAN = """context,probability,a,b,payoff
dry,0.75,NA,süd,2.5
dry,0.75,NA,null,-1
dry,0.75,up,süd,0.25
dry,0.75,up,null,1200
wet,0.25,NA,süd,3
wet,0.25,NA,null,-2
wet,0.25,up,süd,0
wet,0.25,up,null,1500.5
"""
HEADER, *ROWS = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 without a BOM": CLEAN.encode("utf-16-le"),
    "code page": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "thousands": EUROPEAN.replace("1500,5", "1.500,5").replace("1200", "1\u00a0200"),
    "all at once": ("Süd, v2;;;;\n;;;;\n" + EUROPEAN).replace("\n", "\r\n").encode("cp1252"),
    "thousands beside decimals": CLEAN.replace("1200", '"1,200"'),
    "thousands beside decimal commas": EUROPEAN.replace("1200", "1.200"),
    "text below": CLEAN + "\nSource: our own survey\n",
    "header": CLEAN.replace(HEADER, " Context ,PROBABILITY,Action A,B,Payoff "),
    "titles": "Payoff\nExported on,2024-05-01\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": '"' + CLEAN.strip().replace(",", '", "').replace("\n", '"\n"') + '"',
    "fractions": CLEAN.replace("0.75", "3/4").replace("0.25", "25%").replace("-1", "−1"),
    "decomposed accent": CLEAN.replace("ü", "u\u0308", 1),
    "per cent in the header": CLEAN.replace("ity", "ity (%)")
    .replace("y,0.75", "y,75")
    .replace("t,0.25", "t,25"),
    "remarks": CLEAN.replace("payoff", "payoff,remark").replace("-2", "-2,checked"),
    "index": "\n".join([f",{HEADER}", *(f"{i},{row}" for i, row in enumerate(ROWS))]),
    "a probability once": CLEAN.replace("0.75,up", ",up"),
    "a row twice": CLEAN + ROWS[2],
}


def check(game):
    assert game.payoff.tolist() == [[[2.5, -1], [0.25, 1200]], [[3, -2], [0, 1500.5]]]
    assert game.probs.tolist() == [0.75, 0.25]
    assert (game.actions_a, game.actions_b) == (("NA", "up"), ("süd", "null"))
    assert [(f.name, f.labels) for f in game.grid.features] == [("context", ("dry", "wet"))]


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_game(load, form):
    check(load(SAVED[form]))


def test_a_workbook_with_a_cover_a_title_a_margin_and_merged_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "About this file"
    sheet = book.create_sheet("Data")
    sheet["B2"] = "Our game"
    for line in [HEADER, *ROWS]:
        sheet.append([None] + [float(c) if c[-1].isdigit() else c for c in line.split(",")])
    sheet.merge_cells("B4:B7")
    book.save(tmp_path / "game.XLSX")
    game = sp.load_game(tmp_path / "game.XLSX")
    check(game)
    assert "'Data'" in game.notes[1]

    sheet["F5"] = datetime.date(2024, 1, 3)  # what a spreadsheet makes of 1/3
    book.save(tmp_path / "game.xlsx")
    with pytest.raises(sp.InputError, match="Line 5, column 'payoff', holds '2024-01-03"):
        sp.load_game(tmp_path / "game.xlsx")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("-2", "NaN"), "Line 7, column 'payoff', holds 'NaN'"),
        (CLEAN.replace("-2", "1/0"), "Line 7, column 'payoff', holds '1/0'"),
        (CLEAN.replace("-2", "__import__('os')"), "Line 7.*not a finite number"),
        (CLEAN.replace("-2", ""), "Line 7, column 'payoff', is empty"),
        ("Title\n\n" + CLEAN.replace("2.5", "2,5"), "Line 4 has more cells"),
        ('a,b,payoff\nu,x,"1,200"', "Line 2.*decimals or thousands.*--decimal"),
        ("a;b;payoff\nu;x;1.200", "Line 2.*decimals or thousands.*--decimal"),
        (CLEAN.replace("wet,", '"wet,', 1), "Line 6 has a quote that is not closed"),
        (CLEAN + "dry,0.75,NA,süd,9", "Lines 2 and 10 give the entry.*2.5 and 9.*--log"),
        (CLEAN.replace(ROWS[5], ""), "context='wet', a='NA', b='null' is missing"),
        (CLEAN.replace("wet", "Wet", 1), "Line 7.*'wet', and line 6 has 'Wet'"),
        (CLEAN.replace("0.25,up", "0.2,up"), "Lines 6 and 8 give one context two probabilities"),
        (CLEAN.replace("wet,0.25", "wet,0.5"), "sum to 1.25"),
        (CLEAN.replace("wet,0.25", "wet,"), "Line 6, column 'probability', is empty"),
        (CLEAN.replace("probability", "chance"), "--column probability=chance"),
        (CLEAN.replace("payoff", "score"), "'score'.*--column payoff=score.*--column loss=score"),
        (CLEAN.replace(",b,", ",keeper,"), "'keeper'.*B's action.*--column b=keeper"),
        ("context,kicker,keeper,goal\nd,u,x,1", "'kicker'.*a=NAME.*b=NAME.*payoff=NAME"),
        (CLEAN + "Total,,,,2704", "Line 10, column 'a', is empty"),
        ("a,b,payoff,loss\nx,y,1,2", "which holds the outcome"),
        ("a,b,payoff,Payoff\nx,y,1,2", "mean the same"),
        ("a,b,payoff,payoff of keeper\nx,y,1,2", "unclear whose"),
        ("a,b,payoff_a,payoff_b\nx,y,1,2\nx,z,0,2", "not constant-sum: line 2.*line 3"),
        ("x;a;b;loss\n[0, 1);u;v;1\n[2, 3);u;v;1", "Line 3.*without gaps"),
        ("x;a;b;loss\n[0, 1);u;v;1\n[1, inf);u;v;1", "Line 3.*two finite ends"),
        (HEADER, "no rows below the header"),
        (" \n\n", "empty"),
        (bytes(range(256)) * 4, "game.csv: "),
    ],
)
def test_a_fault_is_named_with_its_line(load, text, message):
    with refused(message):
        load(text)


def test_with_numbers_as_labels_row_order_plays_no_part(load):
    rng = np.random.default_rng(0)
    loss = rng.random((3, 2, 2, 3))
    rows = [
        f"{[2, 10, 30][i]};{['25%', '0,5'][j]};{a};{b};{loss[i, j, a, b]}"
        for i, j, a, b in np.ndindex(loss.shape)
    ]
    game = load("\n".join(["wind;rain;a;b;loss", *rng.permutation(rows)]))
    assert np.array_equal(game.loss, loss)
    assert [f.coordinates.tolist() for f in game.grid.features] == [[2, 10, 30], [0.25, 0.5]]
    assert (game.sense, game.notes[1:]) == ("loss", ())


def test_text_labels_keep_their_order_and_a_doubtful_order_is_noted(load):
    rows = [f"{c},{a},x,{i}" for i, c in enumerate(["low", "mid", "high"]) for a in "uv"]
    game = load("\n".join(["risk,a,b,payoff", *rows]))
    assert (game.grid.features[0].labels, game.notes[1:]) == (("low", "mid", "high"), ())
    shuffled = load("\n".join(["risk,a,b,payoff", *(rows[i] for i in (4, 1, 0, 3, 2, 5))]))
    assert "in this order: low, mid, high" in shuffled.notes[1]
    assert shuffled.digest == game.digest


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("labels", ["zone 1,zone 2,Zone 10,zone 11", "Mon,Tue,Wed,Thu", "a,B,c,D"])
def test_shuffled_text_labels_come_back_in_their_natural_order(load, labels, log):
    labels = labels.split(",")
    rows = [f"{c},{a},{b},{i + a}" for i, c in enumerate(labels) for a in (0, 1) for b in "xy"]
    random.Random(0).shuffle(rows)
    game = load("\n".join(["when,a,b,payoff", *rows]), log=log)
    assert game.grid.features[0].labels == tuple(labels)
    assert game.payoff[:, 0, 0].tolist() == [0, 1, 2, 3]


def test_a_guessed_code_page_is_noted(load):
    assert "save it as UTF-8" in load("a,b,loss\nсевер,юг,1", encoding="cp1251").notes[1]
    assert load("a,b,loss\nсевер,юг,1").notes[1:] == ()


@pytest.mark.parametrize(
    "bins", [('"[0.5, 2]"', '"[0, 0.5)"'), ('"(0.5,2]"', '"(0,0.5]"'), ('"[0,5; 2)"', '"[0, 0,5)"')]
)
def test_intervals_are_bins(load, bins):
    game = load(f"x,a,b,loss\n{bins[0]},u,v,7\n{bins[1]},u,v,3")
    assert game.edges[0].tolist() == [0, 0.5, 2]
    assert game.loss.ravel().tolist() == [3, 7]


def test_allocations_are_names_and_not_numbers_or_bins(load):
    rows = [f'"{c}","{a}",x,1' for c in ("(2, 1)", "(0, 3)") for a in ("3,0", "0,3")]
    game = load("\n".join(["c,a,b,payoff", *rows]))
    assert (game.edges, game.actions_a) == (None, ("3,0", "0,3"))


def test_rounded_probabilities_and_a_constant_sum_are_noted(load):
    game = load(
        "context,prob,a,b,payoff A,payoff B\n"
        + "".join(f"{c},0.33,x,y,0.{c},0.{10 - c}\n" for c in (1, 2, 7))
    )
    assert game.probs == pytest.approx([1 / 3] * 3)
    assert game.payoff.ravel().tolist() == [0.1, 0.2, 0.7]
    assert "sum to 1 in every cell" in game.notes[1]
    assert "0.99" in game.notes[2]


def test_a_combination_may_never_occur(load):
    game = load("context 1,context 2,probability,a,b,payoff\nJ,Q,1/4,x,y,-1\nQ,J,3/4,x,y,1")
    assert sp.solve(game).value_payoff == pytest.approx(0.5)
    rows = load("context 1,context 2,a,b,payoff\nJ,Q,x,y,-1\nQ,J,x,y,1")
    assert (str(game.grid), str(rows.grid)) == ("2 × 2 contexts", "2 rows")


@pytest.mark.parametrize("source", ["file", "frame"])
def test_columns_are_named_by_role_and_the_others_are_left_out(write, source):
    text = "Id,Pitch,Shot,Dive,Goals,Coach\n1,wet,L,L,58,Al\n2,wet,L,R,95,Bo\n3,dry,L,L,9,Al\n"
    path = write(text + "4,dry,L,R,7,Al")
    table = path if source == "file" else pd.read_csv(path)
    columns = {"a": "shot", "b": 4, "loss": "Goals"}
    game = sp.load_game(table, columns=columns | {"context": "Pitch"})
    assert game.loss.tolist() == [[[58, 95]], [[9, 7]]]
    assert game.notes[0].endswith(
        ": 1 × 2 losses in each of 2 equally likely contexts; a = 'Shot', b = 'Dive', "
        "loss = 'Goals', context = 'Pitch'; left out: the columns 'Id', 'Coach'."
    )
    with refused(r"two values.*--column context=Pitch.*--log"):
        sp.load_game(table, columns=columns)
    with refused(r"'Pitch', 'Shot', 'Dive'.*--column a=NAME"):
        sp.load_game(table)


@pytest.mark.parametrize(
    ("reading", "message"),
    [
        ({"columns": {"kicker": "a"}}, "Unknown role"),
        ({"columns": {"a": "b", "b": "b"}}, "two roles"),
        ({"columns": {"payoff": "payoff", "loss": "a"}}, "one column as the outcome"),
        ({"sense": "gain"}, "Unknown value of sense"),
        ({"total": 1}, "needs --symmetric"),
        ({"colums": {}}, "Did you mean 'columns'"),
    ],
)
def test_bad_options(load, reading, message):
    with refused(message):
        load(CLEAN, **reading)


def test_an_option_that_would_be_ignored_is_refused():
    with refused("--win says how to read a table"):
        sp.load_game("oneill", win="yes")


@pytest.mark.parametrize("index", [False, True])
def test_features_that_fill_no_grid_are_rows(tmp_path, index):
    x = pd.DataFrame(
        {"size": [1.5, 7, None, 2.25], "depth": [3, 3, 9, 40], "route": ["air", None, "sea", "air"]}
    )
    loss = np.random.default_rng(0).random((4, 2, 3))
    parts = (x.assign(a=a, b=b, loss=loss[:, a, b]) for a, b in np.ndindex(2, 3))
    pd.concat(parts).to_csv(tmp_path / "rows.csv", index=index)
    game = sp.load_game(tmp_path / "rows.csv")
    assert game.digest == sp.Game(loss=loss, x=x).digest
    assert "in each of 4 equally likely rows" in game.notes[0]


@pytest.mark.parametrize(
    ("cell", "message"), [("#DIV/0!", "C2.*error '#DIV/0!'"), ("=B2+1", "C2.*no saved value")]
)
@pytest.mark.parametrize("others", [5, None])
def test_a_broken_cell_is_named_and_no_other_sheet_is_read(tmp_path, cell, message, others):
    book = openpyxl.Workbook()
    for row in (["", "L", "R"], ["U", others, cell], ["D", others, cell]):
        book.active.append(row)
    book.create_sheet("Old").append([1, 2, 3])
    book.save(tmp_path / "game.xlsx")
    with refused(message):
        sp.load_game(tmp_path / "game.xlsx")


def test_empty_header_cells_make_no_columns(write):
    table = read_table(write("a,b,payoff" + "," * 20_000 + "\n" + "x,y,1\n" * 20_000))
    assert (len(table), len(table.columns)) == (20_000, 3)
    names = ",".join(f"c{i}" for i in range(3000))
    with pytest.raises(sp.InputError, match="3,003 columns, but its rows average"):
        sp.load_game(write(f"a,b,payoff,{names}\n" + "x,y,1\n" * 3000))


def test_the_table_reader_by_itself(write):
    path = write('Tumours\n\nSize;"Kind\nof it";Y\n1,5;NA;y\n\n1/4;b;n\n10%;NA;y\n', "data.csv")
    table = read_table(path, "y")
    assert (len(table), table.lines.tolist()) == (3, [5, 7, 8])
    assert [column.numeric for column in table.columns] == [True, False, False]
    assert table.column("size").numbers().tolist() == [1.5, 0.25, 0.1]
    names, codes = table.column("kind of it").levels()
    assert (names, codes.tolist()) == (["NA", "b"], [0, 1, 0])
    with pytest.raises(sp.InputError, match="Did you mean 'Size'"):
        table.column("Sise")


def test_a_long_table_keeps_every_bit_and_every_line_number(write):
    values = np.random.default_rng(0).normal(size=70_000)
    text = "x,y\n" + "".join(f"{value},é\n" for value in values)
    table = read_table(write(text))
    assert np.array_equal(table.column("x").numbers(), values)
    with pytest.raises(sp.InputError, match="Line 70002 has more cells"):
        read_table(write(text + "1,2,3")).column("x")


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.sampled
def test_damage_gives_a_game_or_an_input_error(write, log):
    rng = random.Random(0)
    pieces = [*',;\t"\n\r\0\\/%-é ', "", "", "1e999", "1e308", "[0, 1)", "payoff", ",,", "\n\n"]
    texts = ["c,a,b,loss\nd,u,x,1\nd,u,y,2"] + [CLEAN, ",x,y\nu,1,2\nv,3,4", "1,2\n3,4"] * (not log)
    for _ in range(40 if log else 200):
        text = rng.choice(texts)
        for _ in range(rng.randint(1, 3)):
            place = rng.randrange(len(text) + 1)
            text = text[:place] + rng.choice(pieces) + text[place + rng.randint(0, 5) :]
        with suppress(sp.InputError):
            assert np.isfinite(sp.load_game(write(text), log=log).loss).all()


def read_table(path, *expected):
    with opened(path, Reading()) as (sheet, reading):
        return table_in(sheet, expected, reading)
