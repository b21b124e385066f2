"""Games estimated from logs."""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import selfplay as sp
from selfplay.games.logs.bootstrap import Plays, at_worst, interval
from selfplay.games.observations import estimate
from selfplay.games.policies import classes_of
from tests.games.tables.support import refused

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
    mixes = [[np.bincount(actions[c == k]) / (c == k).sum() for k in (0, 1)] for actions in (a, b)]
    assert found.nash_gap == pytest.approx(sp.nash_gap(found.game, *mixes))
    ideal_b = sp.solve(found.game).strategy_b
    assert found.exploitability_a == pytest.approx(sp.nash_gap(found.game, mixes[0], ideal_b))
    low, high = json.loads(json.dumps(found.summary()))["interval_payoff"]
    assert low < found.value_payoff < high
    notes = sp.load_game(path, log=True).notes
    assert notes[0].endswith("context = 'pitch'; left out: the column 'kick'.")
    assert notes[1:] == tuple(found.sentences())


def test_neither_row_order_nor_dialect_changes_anything(write):
    lines = ["pitch,a,b,loss", *rows(*simulate(200, 1))]
    clean = estimate(write("\n".join(lines)))
    saved = "\r\n".join(["Kicks", "", lines[0], *lines[:0:-1]]).replace(",", ";")
    other = estimate(write(saved, encoding="utf-16"))
    assert (other.game.digest, other.summary()) == (clean.game.digest, clean.summary())


def test_the_interval_of_one_cell_is_the_beta_interval(write):
    found = estimate(write("a,b,loss\n" + "x,y,1\n" * 30 + "x,y,0\n" * 70))
    assert found.interval == pytest.approx(stats.beta(30, 70).interval(0.95), abs=0.012)


RNG = np.random.default_rng(0)
STEPS = np.linspace(-0.35, 0.35, 6)[:, None, None]
FAMILIES = {  # each cell's chance of a loss of 1, and the plays in a cell
    "more for B": (RNG.random((6, 2, 7)), 25),
    "more for A": (RNG.random((8, 6, 2)), 20),
    "equal rows": (np.tile([0.4, 0.5, 0.6], (2, 6, 1)), 100),
    "all tied": (np.full((2, 2, 8), 0.5), 20),
    "unlike contexts": (0.5 + STEPS + RNG.uniform(-0.05, 0.05, (6, 2, 2)), 50),
    "rare wins": (np.array([[[0.97, 0.9], [0.92, 0.98]]]), 15),
    "saddle point": (np.array([[[0.5, 0.1], [0.9, 0.6]]]), 300),
}


def intervals(means, each, policies, trials, outcomes):
    """The share of the intervals from simulated logs that hold the true V, and their ends."""
    rng, ends = np.random.default_rng(1), []
    for seed in range(trials):
        cells = rng.integers(means.size, size=each * means.size)
        plays = Plays.of(means.shape, cells, outcomes(rng, means.ravel()[cells]))
        game = sp.Game(loss=plays.losses(), probs=plays.visits / plays.visits.sum())
        classes = classes_of(game, policies)
        cautious = [at_worst(plays, game, classes, seat) for seat in (0, 1)]
        ends.append(interval(plays, game, classes, cautious, seed))
    low, high = np.array(ends).T
    truth = sp.solve(sp.Game(loss=means), policies).value_loss
    enough = stats.binom(trials, 0.95).ppf(0.001)
    assert stats.binom(trials, 0.8).sf(enough - 1) < 0.01  # an interval that covered 80% would fail
    assert ((low <= truth) & (truth <= high)).sum() >= enough
    return low, high


def coins(rng, chances):
    return 1.0 * (rng.random(len(chances)) < chances)


@pytest.mark.slow
@pytest.mark.parametrize("policies", ["tabular", "thresholds"])
@pytest.mark.parametrize("family", list(FAMILIES)[:5])
@pytest.mark.sampled
def test_the_interval_covers_in_games_with_contexts(family, policies):
    low, high = intervals(*FAMILIES[family], policies, 150, coins)
    assert np.mean(high - low) < 0.5


def test_the_interval_covers_when_wins_are_rare():
    intervals(*FAMILIES["rare wins"], "tabular", 150, coins)


def test_at_a_saddle_point_the_interval_is_no_wider_than_it_must_be():
    low, high = intervals(*FAMILIES["saddle point"], "tabular", 150, coins)
    assert np.mean(high - low) == pytest.approx(2 * 1.96 * np.sqrt(0.25 / 300), rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("policies", ["tabular", "thresholds"])
def test_the_interval_covers_when_only_the_contexts_are_random(policies):
    means = 10 * STEPS + np.random.default_rng(2).random((6, 2, 2))
    intervals(means, 10, policies, 150, lambda rng, exact: exact)


def test_the_interval_covers_after_four_plays():
    intervals(np.zeros((1, 1, 1)), 4, "tabular", 200, lambda rng, means: rng.normal(means))


def test_the_interval_is_for_the_class_in_play(write):
    text = "context,a,b,payoff\n" + "dry,u,x,1\ndry,v,x,0\nwet,u,x,0\nwet,v,x,1\n" * 50
    low, high = estimate(write(text)).interval
    assert -1 == low <= high < -0.9
    low, high = estimate(write(text), "constant").interval
    assert -0.65 < low < -0.53
    assert -0.5 <= high < -0.35
    assert "by a heuristic" in repr(estimate(write(text), "linear"))


def test_a_cell_with_no_data_is_named_and_widens_the_interval(write):
    found = estimate(write("a,b,payoff\n" + "u,x,1\nu,y,0\n" * 9 + "v,x,0.2\n"))
    assert (found.missing, found.sparse) == (("a='v', b='y'",), ("a='v', b='x'",))
    ends = [sp.solve(sp.Game(payoff=[[1, 0], [0.2, fill]])).value_loss for fill in (1, 0)]
    assert found.interval == pytest.approx(ends)
    assert "No data for 1 entry (a='v', b='y')" in " ".join(found.game.notes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,outcome\nu,x,1", "'outcome'.*--column payoff=NAME"),
        ("a,b,payoff\nu,x,yes\nu,x,no", "'yes', 'no'.*--win yes.*--win no"),
        ("a,b,payoff\nu,,1\n,x,0", "No row is complete"),
        ("a,b,payoff\nu,x,1\nu,x,goal", "Line 3.*'goal'"),
        ("a,b,payoff,count\nu,x,1,58\nu,x,0,42", "'count' seems to count plays"),
        ("c,probability,a,b,payoff\nd,1,u,x,1", "leave out --log"),
        ("speed,a,b,payoff\n0.1,u,x,1\n0.2,v,y,1\n0.3,u,y,0", "Most entries have no data.*'speed'"),
    ],
)
def test_bad_logs(write, text, message):
    with refused(message):
        estimate(write(text))


_, A, B, WON = simulate(300, 2)
KICKS = pd.DataFrame({"a": np.array([*"LR"])[A], "b": np.array([*"LRM"])[B], "payoff": WON})
MEANS = KICKS.pivot_table("payoff", "a", "b").to_numpy()
WORDS = np.where(WON, "Goal", RNG.choice(["Saved", "Wide"], 300))


@pytest.mark.parametrize(
    ("log", "reading"),
    [
        (KICKS.assign(result=WORDS), {}),
        (KICKS.assign(points=3 * WON), {}),
        (KICKS.assign(guessed=KICKS.a == KICKS.b), {}),
        (KICKS.assign(foot=RNG.choice([*"lr"], 300)), {"columns": {"a": "a"}}),
        (KICKS.assign(payoff=WORDS), {"win": "goal"}),
        (KICKS.assign(a=KICKS.a.where(RNG.random(300) < 0.8, KICKS.a.str.lower())), {}),
        (
            pd.DataFrame(
                {"home": KICKS.a, "away": KICKS.b, "winner": np.where(WON, "home", "away")}
            ),
            {"columns": {"a": "home", "b": "away"}},
        ),
    ],
)
def test_other_columns_and_spellings_leave_the_game_as_it_is(log, reading):
    assert sp.load_game(log, log=True, **reading).payoff == pytest.approx(MEANS)


def test_plays_with_a_gap_are_left_out_and_counted(load):
    gaps = "L,R,NA\n,,\nL,,1\n?,L,0\nNA,L,1\nL,R\n"
    game = load(KICKS.to_csv(index=False).replace("\n", "\n" + gaps, 1), log=True)
    assert game.payoff == pytest.approx(MEANS)
    assert "300 plays" in game.notes[0]
    assert "left out: 5 plays with a missing value" in game.notes[0]
    assert load(KICKS.replace("M", "NA").to_csv(), log=True).actions_b == ("L", "NA", "R")


@pytest.mark.parametrize(
    ("column", "reading", "message"),
    [
        (WORDS, {"columns": {"context": "extra"}}, "gives away the outcome"),
        (np.where(WON, 0, RNG.random(300) < 0.6), {}, "may reveal part of the outcome"),
        (WON ^ (RNG.random(300) < 0.02), {}, "may reveal part of the outcome"),
        (np.arange(300) // 10, {}, "30 contexts"),
    ],
)
def test_a_column_that_may_be_no_context_is_refused(column, reading, message):
    with refused(f"'extra'.*{message}.*--column context="):
        estimate(KICKS.assign(extra=column), **reading)


def test_a_symmetric_log_is_pooled_play_by_play(write):
    battles = ["ant,bee,ant"] * 3 + ["bee,ant,bee", "ant,cat,cat", "cat,ant,tie", "bee,cat,bee"]
    found = estimate(write("\n".join(["home,away,winner", *battles])), symmetric=True)
    assert found.game.payoff.tolist() == [[0.5, 0.75, 0.25], [0.25, 0.5, 1], [0.75, 0, 0.5]]
    assert found.interval == pytest.approx((-0.5, -0.5))
    assert "makes the game fair" in repr(found)


@pytest.mark.parametrize("sense", ["payoff", "loss"])
@pytest.mark.parametrize("policies", ["tabular", "constant", "thresholds"])
@pytest.mark.parametrize("seed", range(3))
def test_the_advice_holds_whatever_the_unseen_cells_are(seed, policies, sense):
    rng = np.random.default_rng(seed)
    outcomes, unseen = rng.integers(0, 9, (2, 3, 3)), [(0, 2, 0), (0, 0, 1), (1, 1, 1)]
    cells = [cell for cell in np.ndindex(2, 3, 3) if cell not in unseen]
    plays = [(f"c{c}", f"a{a}", f"b{b}", outcomes[c, a, b]) for c, a, b in cells] * 9
    found = sp.estimate(pd.DataFrame(plays, columns=["context", "a", "b", sense]), policies)
    game, (most, least) = found.game, found.guarantees
    classes, against_a, against_b = classes_of(game, policies), [], []
    for fill in itertools.product(game.extremes, repeat=3):
        loss = game.loss.copy()
        loss[tuple(np.transpose(unseen))] = fill
        loss *= game.probs[:, None, None]
        against_a.append(-classes[1].least_cost(-np.einsum("cab,ca->cb", loss, found.strategy_a)))
        against_b.append(classes[0].least_cost(np.einsum("cab,cb->ca", loss, found.strategy_b)))
    assert (max(against_a), min(against_b)) == pytest.approx((most, least))


def test_solve_does_not_advise_an_action_for_a_cell_that_it_filled_in(selfplay):
    plays = ["safe,left,4", "safe,right,4", "bold,left,0", "wild,left,9", "bold,right,9"] * 9
    Path("plays.csv").write_text("\n".join(["a,b,payoff", *plays]))
    found = sp.estimate("plays.csv")
    wild = found.game.actions_a.index("wild")
    assert sp.solve(found.game).strategy_a[wild] > 0.6  # were its payoff against right the mean
    answer = json.loads(selfplay("solve plays.csv --log --json")[1])
    assert answer["strategy_a"][wild] == pytest.approx(0.5)
    assert answer["log"]["guarantees_payoff"] == pytest.approx([4.5, 9])
    said = " ".join(selfplay("solve plays.csv --log")[1].split())
    assert "50% bold, 50% wild With this strategy, A's payoff is at least 4.5 on average" in said
    assert "A's payoff is at most 9 on average, even if each entry with no data" in said
