"""A random game, written in a random mix of forms, reads back the same or is refused."""

import csv
import io
import random

import numpy as np
import openpyxl
import pytest

import selfplay as sp

WORDS = ["Rock", "Paper", "Fold", "Raise", "North", "Süd", "Wait and see", "Go, now", "Low"]
SUMMARIES = {"Total": np.sum, "All": np.sum, "Mean": np.mean, "Min": np.min, "Maximum": np.max}
STYLES = {  # each with the scale of the numbers that it suits
    "plain": (1, lambda v: f"{v:g}"),
    "decimals": (0.25, lambda v: f"{v:.2f}"),
    "decimal commas": (0.25, lambda v: f"{v:.2f}".replace(".", ",")),
    "per cent": (0.01, lambda v: f"{100 * v:.4g}%"),
    "dollars": (250, lambda v: f"{'-' * (v < 0)}${abs(v):,.0f}"),
    "euros": (250, lambda v: f"{v:,.0f} €".replace(",", ".")),
    "accounts": (250, lambda v: f"({-v:,.2f})" if v < 0 else f"{v:,.2f}"),
    "slashed pairs": (1, lambda v: f"{v:g}/{0 - v:g}"),
    "pairs": (1, lambda v: f"({v:g}, {10 - v:g})"),
    "bare pairs": (1, lambda v: f"{v:g},{20 - v:g}"),
}


def names(rng, count, numbers):
    if numbers and rng.random() < 0.3:
        step = rng.choice([1, 5, 100])
        return [str(step * (i + 1)) for i in range(count)]
    return rng.sample(WORDS, count)


def grid(rng, matrix, sense, style):
    """With names on both sides, or on one side if it is a chart, or with none."""
    sides = rng.choice(["both", "both", "none"])
    rows, columns = (names(rng, count, sides == "both") for count in matrix.shape)
    if sides == "both" and rng.random() < 0.5:
        name = rng.choice(list(SUMMARIES))
        matrix, rows = np.vstack([matrix, SUMMARIES[name](matrix, axis=0)]), [*rows, name]
    if sides == "both" and rng.random() < 0.5:
        name = rng.choice(list(SUMMARIES))
        matrix = np.column_stack([matrix, SUMMARIES[name](matrix, axis=1)])
        columns = [*columns, name]
    cells = [[style(float(v)) for v in row] for row in matrix]
    if sides == "none":
        return [["Losses"]] * (sense == "loss") + cells
    corner = rng.choice(["Cost", "loss"] if sense == "loss" else ["", "", "A\\B", "Plan"])
    return [[corner, *columns], *([name, *row] for name, row in zip(rows, cells, strict=True))]


def long_table(rng, tensor, sense, style):
    contexts, rows, columns = (names(rng, count, numbers=True) for count in tensor.shape)
    table = [["weather", "a", "b", sense, "remark"]] + [
        [
            contexts[c],
            rows[a],
            columns[b],
            style(float(tensor[c, a, b])),
            rng.choice(["", "", "ok"]),
        ]
        for c, a, b in np.ndindex(tensor.shape)
    ]
    order = rng.sample(range(5), 5)
    return [[row[i] for i in order] for row in table]


def chart(rng, matrix, style):
    entrants, mirror = names(rng, len(matrix), numbers=False), rng.choice(["", "-", "x", None])
    cells = [
        [style(float(v)) if i != j or mirror is None else mirror for j, v in enumerate(row)]
        for i, row in enumerate(matrix)
    ]
    named = [[name, *row] for name, row in zip(entrants, cells, strict=True)]
    return rng.choice([[["", *entrants], *named], named, [entrants, *cells]])


def saved(rng, table):
    table = rng.choice([[], [["Our game"], []]]) + table
    table += rng.choice([[], [], [["Source: a survey"]], [[], ["Figures for 2024"]]])
    if rng.random() < 0.15:
        book, stream = openpyxl.Workbook(), io.BytesIO()
        for row in table:
            book.active.append(row)
        book.save(stream)
        return stream.getvalue(), "game.xlsx"
    text = io.StringIO()
    csv.writer(text, delimiter=rng.choice(",;\t")).writerows(table)
    return text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])), "game.csv"


def written(kind, seed):
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    sense = "payoff" if kind == "chart" else rng.choice(["payoff", "payoff", "loss"])
    scale, style = rng.choice(list(STYLES.values())[: None if kind == "grid" else 7])
    shape = (rng.randint(2, 3),) * (kind == "long") + (rng.randint(2, 5), rng.randint(2, 5))
    tensor = scale * numbers.integers(rng.choice([-20, 0]), 21, shape)
    if kind == "chart":
        wins = scale * numbers.integers(20, size=(shape[0] + 1,) * 2)
        tensor = wins - wins.T + 50 * scale * rng.randint(0, 1)
        table = chart(rng, tensor, style)
    else:
        table = (grid if kind == "grid" else long_table)(rng, tensor, sense, style)
    return tensor, sense, saved(rng, table)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["grid", "chart", "long"])
@pytest.mark.sampled
def test_a_random_game_reads_back_the_same_or_is_refused(load, kind):
    refused = 0
    for seed in range(100):
        tensor, sense, file = written(kind, seed)
        try:
            game = load(*file)
        except sp.InputError:
            refused += 1
            continue
        assert game.sense == sense, seed
        assert game.loss.shape == tensor.shape, seed
        assert game.in_own_sense(game.loss) == pytest.approx(tensor), seed
    assert refused < (40 if kind == "grid" else 10)
