"""Games estimated from logs."""

import json

import numpy as np
import pytest
from scipy import stats

import selfplay as sp
from selfplay.games.bootstrap import Plays, interval
from selfplay.games.observations import estimate
from selfplay.games.policies import classes_of

CHANCES = np.array([[[0.5, 0.9, 0.7], [0.8, 0.4, 0.75]], [[0.2, 0.6, 0.9], [0.7, 0.3, 0.8]]])
PROBS = [0.7, 0.3]


def simulate(count, seed):
    rng = np.random.default_rng(seed)
    c, a, b = (rng.choice(len(p), count, p=p) for p in (PROBS, [0.6, 0.4], [0.3, 0.3, 0.4]))
    return c, a, b, (rng.random(count) < CHANCES[c, a, b]).astype(int)


def rows(*plays):
    each = zip(*plays, strict=True)
    return [f"{['dry', 'wet'][c]},{'uv'[a]},{'xyz'[b]},{y}" for c, a, b, y in each]


def test_the_estimate_is_the_means_and_the_frequencies(write):
    c, a, b, y = simulate(600, 0)
    lines = [f"{i},{row}" for i, row in enumerate(rows(c, a, b, y))]
    path = write("\n".join(["kick,pitch,a,b,payoff", *lines]))
    found = estimate(path)
    for cell in np.ndindex(CHANCES.shape):
        chosen = (c == cell[0]) & (a == cell[1]) & (b == cell[2])
        assert found.game.payoff[cell] == pytest.approx(y[chosen].mean())
        assert found.counts[cell] == chosen.sum()
    assert found.game.probs == pytest.approx([1 - c.mean(), c.mean()])
    mixes = [[np.bincount(own[c == k]) / (c == k).sum() for k in (0, 1)] for own in (a, b)]
    assert found.nash_gap == pytest.approx(sp.nash_gap(found.game, *mixes))
    ideal_b = sp.solve(found.game).strategy_b
    assert found.exploitability_a == pytest.approx(sp.nash_gap(found.game, mixes[0], ideal_b))
    low, high = json.loads(json.dumps(found.summary()))["interval_payoff"]
    assert low < found.value_payoff < high
    notes = sp.load_game(path, log=True).notes
    assert notes == (*found.sentences(), "These columns were not used: 'kick'.")


def test_neither_row_order_nor_dialect_changes_anything(write):
    lines = ["pitch,a,b,loss", *rows(*simulate(200, 1))]
    clean = estimate(write("\n".join(lines)))
    saved = "\r\n".join(["Kicks", "", lines[0], *lines[:0:-1]]).replace(",", ";")
    other = estimate(write(saved, encoding="utf-16"))
    assert (other.game.digest, other.summary()) == (clean.game.digest, clean.summary())


def test_the_interval_of_one_cell_is_the_beta_interval(write):
    found = estimate(write("a,b,loss\n" + "x,y,1\n" * 30 + "x,y,0\n" * 70))
    assert found.interval == pytest.approx(stats.beta(30, 70).interval(0.95), abs=0.012)


def test_the_interval_covers_the_true_value_and_is_not_much_wider_than_it_must_be():
    game = sp.Game(loss=-CHANCES, probs=PROBS)
    truth, classes = sp.solve(game).value_loss, classes_of(game)
    ends = []
    for seed in range(60):
        *cell, y = simulate(1000, seed)
        plays = Plays.of(CHANCES.shape, np.ravel_multi_index(cell, CHANCES.shape), -1.0 * y)
        ends.append(interval(plays, game, classes, seed))
    low, high = np.array(ends).T
    assert ((low < truth) & (truth < high)).sum() >= stats.binom(60, 0.95).ppf(0.001)
    assert np.mean(high - low) < 1.4 * 2 * 1.96 * np.std((low + high) / 2)


def test_the_interval_is_for_the_class_in_play(write):
    text = "c,a,b,payoff\n" + "dry,u,x,1\ndry,v,x,0\nwet,u,x,0\nwet,v,x,1\n" * 50
    assert estimate(write(text)).interval == pytest.approx((-1, -1))
    low, high = estimate(write(text), "constant").interval
    assert -0.65 < low < -0.53
    assert high == pytest.approx(-0.5)


def test_a_cell_with_no_data_is_named_and_widens_the_interval(write):
    found = estimate(write("a,b,payoff\n" + "u,x,1\nu,y,0\n" * 9 + "v,x,0.2\n"))
    assert (found.missing, found.sparse) == (("a='v', b='y'",), ("a='v', b='x'",))
    ends = [sp.solve(sp.Game(payoff=[[1, 0], [0.2, fill]])).value_loss for fill in (1, 0)]
    assert found.interval == pytest.approx(ends)
    assert "No data for 1 cell (a='v', b='y')" in " ".join(found.game.notes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,outcome\nu,x,1", "'payoff' .A maximises"),
        ("a,b,payoff\nleft,x,1\nLeft,x,0", "Line 3.*Spell them alike"),
        ("a,b,payoff\nu,x,1\nu,x,goal", "Line 3.*'goal'"),
        ("a,b,payoff,count\nu,x,1,58\nu,x,0,42", "'count' seems to count plays"),
        ("c,probability,a,b,payoff\nd,1,u,x,1", "leave out --log"),
        ("speed,a,b,payoff\n0.1,u,x,1\n0.2,v,y,1\n0.3,u,y,0", "Most cells have no data.*'speed'"),
    ],
)
def test_bad_logs(write, text, message):
    with pytest.raises(sp.InputError, match=message):
        estimate(write(text))
