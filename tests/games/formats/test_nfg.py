"""Gambit's .nfg, against OpenSpiel's reader and under fuzzing."""

from contextlib import suppress
from fractions import Fraction

import numpy as np
import pyspiel
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import selfplay as sp
from selfplay.games.formats.nfg import from_nfg

START = 'NFG 1 R "t" { "A" "B" } '
PAYOFFS = START + "{ 2 3 }\n1 -1 4 -4 1/2 -1/2 0 0 .3e1 -3 6 -6"
OUTCOMES = (
    START + '{ { "say \\"}\\"" "" } { "x" "x" "y" } } "a { comment"\n'
    '{ { "a 7 }" 1, -1 } {"" 4 -4} { "" 1/2,-1/2 }\n{ "\\"" 3, -3 } { "" 6, -6 } }\n1 2 3 0 4 5\n'
)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)


@pytest.mark.parametrize("text", [PAYOFFS, OUTCOMES])
def test_the_first_players_strategy_varies_fastest(load, text):
    assert load(text, "g.nfg").payoff.tolist() == [[1, 0.5, 3], [4, 0, 6]]


def test_names_may_be_escaped_empty_or_repeated(load):
    game = load(OUTCOMES, "g.nfg")
    assert (game.actions_a, game.actions_b) == (('say "}"', "2"), ("x #1", "x #2", "y"))
    assert game.source == "a { comment"


def test_we_read_what_openspiel_writes(load):
    payoff = np.arange(6.0).reshape(2, 3) ** 2
    theirs = pyspiel.create_matrix_game(payoff.tolist(), (10 - payoff).tolist())
    assert np.array_equal(load(pyspiel.game_to_nfg_string(theirs), "g.nfg").payoff, payoff)


def test_a_body_of_several_blocks():
    payoff = np.random.default_rng(0).integers(-(10**9), 10**9, (300, 200))
    outcomes = "".join(f'{{ "" {v}, {-v} }}\n' for v in payoff.T.flat)
    text = f"{START}{{ 300 200 }} {{ {outcomes} }} {' '.join(map(str, range(1, 60_001)))}"
    assert np.array_equal(from_nfg(text.encode(), "g").payoff, payoff)
    text = f"{START}{{ 300 200 }} {' '.join(f'{v} {-v}' for v in payoff.T.flat)}"
    assert np.array_equal(from_nfg(text.encode(), "g").payoff, payoff)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (START + "{ 1 2 } 1 2 3 4", r"not constant-sum: the cell \(row 1, column 1\).*column 2"),
        (START + "{ 1 3 } 1e18 -1e18 1 -1 1 -1.001", "not constant-sum"),
        ('NFG 1 R "" { "" "" "" } { 1 1 1 } 0 0 0', "3 players"),
        ('EFG 2 R "" { "" "" }', "Line 1 should have NFG"),
        (PAYOFFS + " 7", "12 payoffs, but the file has more"),
        (PAYOFFS[:-2], "12 payoffs, but the file has 11"),
        (PAYOFFS.replace("4 -4", "4\n1/0"), "Line 3 should have a finite number.*'1/0'"),
        (OUTCOMES.replace("3, -3", "3, x"), "Line 3 should have a finite number.*'x'"),
        (OUTCOMES.replace("3, -3", "3"), "Line 3 should have an outcome"),
        (OUTCOMES.replace("4 5", "4 6"), "outcome 6, but the outcomes are numbered 0 to 5"),
        (START + "{ 0 2 }", "at least one strategy"),
    ],
)
def test_refusals(load, text, message):
    with pytest.raises(sp.InputError, match=message):
        load(text, "g.nfg")


@seeded
@given(st.data(), st.integers(1, 3), st.integers(1, 3), st.sampled_from([" ", "\r\n", "\t "]))
def test_any_constant_sum_game_is_read_exactly(data, rows, columns, space):
    fractions = st.builds(Fraction, st.integers(-(10**6), 10**6), st.integers(1, 1000))
    total, *payoffs = (data.draw(fractions) for _ in range(rows * columns + 1))
    name = data.draw(st.text('{}" \\,1é', max_size=6))
    name = name.replace("\\", "\\\\").replace('"', '\\"')
    if data.draw(st.booleans()):
        body = [number for p in payoffs for number in (p, total - p)]
    else:
        outcomes = [f'{{ "{name}" {p}, {total - p} }}' for p in reversed(payoffs)]
        body = ["{", *outcomes, "}", *range(len(payoffs), 0, -1)]
    text = space.join(map(str, [START, "{", rows, columns, "}", f'"{name}"', *body]))
    assert from_nfg(text.encode(), "g").payoff.T.ravel().tolist() == [float(p) for p in payoffs]


PIECES = [*'{}",\\/ \n\0é٣', "1e999", "nan", "-", "9" * 5000, "1e308 -1e308", "-1", "0.5", ""]
edits = st.tuples(st.integers(0, 200), st.integers(0, 6), st.sampled_from(PIECES))


@settings(seeded, max_examples=400)
@given(st.sampled_from([PAYOFFS, OUTCOMES]), st.lists(edits, max_size=4), st.binary(max_size=3))
def test_damage_gives_a_game_or_an_input_error(text, changes, tail):
    for place, length, piece in changes:
        place %= len(text) + 1
        text = text[:place] + piece + text[place + length :]
    with suppress(sp.InputError):
        assert np.isfinite(from_nfg(text.encode() + tail, "g").loss).all()
