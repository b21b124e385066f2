"""sp.league as a user calls it."""

import json
import random

import numba
import numpy as np
import pandas as pd
import pytest

import selfplay as sp
from tests.leagues.support import STRENGTHS, assert_same, duel, hold


def test_the_best_is_certified_and_ranked_first(tmp_path):
    league = hold(tmp_path, within=0.03)
    assert (league.mix, league.certified, league.ranking[0].agent) == ({"dog": 1.0}, True, "dog")
    assert league.bound <= 0.03
    assert league.battles == league.played == len(league.log)
    assert league.win_chance("dog", "cat") == pytest.approx(0.6, abs=0.07)


def test_each_pairing_is_played_in_both_seats_on_one_seed_and_context(tmp_path):
    def play(a, b, seed, context):
        return (a + 2 * b + seed % 7 + len(context)) / 30

    log = hold(tmp_path, play=play, contexts=["dry", "stormy"]).log
    assert list(log) == ["a", "b", "payoff", "seed", "context"]
    assert log[::2][["a", "b", "seed", "context"]].values.tolist() == (
        log[1::2][["b", "a", "seed", "context"]].values.tolist()
    )
    assert log["seed"].nunique() == len(log) / 2
    for a, b, payoff, seed, context in log.values:
        assert payoff == play(STRENGTHS[a], STRENGTHS[b], seed, context)


def test_a_seat_that_always_wins_makes_nobody_better(tmp_path):
    league = hold(tmp_path, play=lambda a, b, seed: 1, within=0.02)
    assert (league.mix.keys(), league.winner) == (STRENGTHS.keys(), None)
    assert not league.comparison.table.advantages.any()
    assert league.certified


def test_the_range_of_results_and_the_order_of_entrants_change_nothing(tmp_path):
    plain = hold(tmp_path)
    backwards = dict(reversed(STRENGTHS.items()))
    scaled = hold(tmp_path, backwards, lambda *game: 10 + 30 * duel(*game), results=(10, 40))
    assert (scaled.mix, scaled.bound) == (plain.mix, plain.bound)
    assert scaled.log["payoff"].tolist() == (10 + 30 * plain.log["payoff"]).tolist()
    assert scaled.frame().equals(plain.frame())
    assert not hold(tmp_path, seed=1).log["seed"].isin(plain.log["seed"]).any()


def test_names_that_are_numbers_stay_numbers_in_the_mix(tmp_path):
    league = hold(tmp_path, [1, 2, 10], within=0.05)
    assert league.mix == {10: 1.0}
    assert league.to_json()["mix"] == {"10": 1.0}


def on_terrain(a, b, seed, context):
    return np.random.default_rng(seed).random() < 0.5 + context * (a - b) / 5


def test_each_context_has_its_ranking_and_the_log_is_a_game(tmp_path):
    terrains = {"hills": 1, "swamp": -1}
    league = hold(tmp_path, play=on_terrain, contexts=terrains, battles=4000, pairing="all")
    assert {name: part.winner for name, part in league.contexts.items()} == (
        {"hills": "dog", "swamp": "ant"}
    )
    again = sp.rank(league.log)
    assert again.frame()["rating"].tolist() == pytest.approx(league.frame()["rating"].tolist())
    assert again.contexts.keys() == terrains.keys()
    game = sp.estimate(league.log, symmetric=True).game
    assert game.loss.shape == (2, 4, 4)
    best = sp.solve(game).strategy_a.argmax(-1)
    assert {game.actions_a[action] for action in best} == {"ant", "dog"}


def test_more_contexts_than_a_ranking_can_have_are_still_played(tmp_path):
    league = hold(
        tmp_path, play=on_terrain, contexts=np.linspace(0, 1, 2000).tolist(), pairing="all"
    )
    assert league.log["context"].nunique() > 150
    assert not league.contexts


class Noisy:
    def __init__(self, strength):
        self.strength, self.rng = strength, np.random.default_rng()


def test_generators_that_play_does_not_seed_follow_the_battles_seed(tmp_path):
    def unseeded():
        shared, legacy = random.Random(), np.random.RandomState()

        def play(a, b, seed):
            draws = a.rng.random(), b.rng.random(), shared.random(), legacy.rand()
            return np.mean([*draws, random.random(), np.random.rand()])  # noqa: NPY002

        return {name: Noisy(1) for name in "xyz"}, play

    random.seed(5)
    one, other = (hold(tmp_path / name, *unseeded()) for name in "ab")
    assert_same(one, other)
    assert one.log["payoff"].std() == pytest.approx((1 / 12 / 6) ** 0.5, rel=0.15)  # independent
    assert random.random() == random.Random(5).random()
    assert hold(tmp_path / "a", *unseeded()).played == 0


def test_what_an_entrant_or_a_context_keeps_from_a_battle_reaches_no_other(tmp_path):
    def play(a, b, seed, context):
        for memory in (a, b, context):
            memory.append(seed)
        return len(a + b + context) == 3

    entrants = {"x": [], "y": []}
    assert hold(tmp_path, entrants, play, contexts=[[]]).log["payoff"].all()
    assert entrants == {"x": [], "y": []}


def test_no_closure_and_no_rare_change_reaches_another_battle(tmp_path):
    def entrant():
        hurt = np.zeros(20_000)
        return lambda seed, seen=[]: (
            hurt.any() or len(seen) or (seed % 50 == 0 and (hurt.fill(1) or seen.append(1)))
        )

    entrants = {"x": entrant(), "y": entrant()}
    league = hold(tmp_path, entrants, lambda a, b, seed: not (a(seed) or b(seed)), pairing="all")
    assert league.log["payoff"].all()
    assert (league.log["seed"] % 50 == 0).any()


def test_compiled_code_draws_what_the_battles_seed_decides(tmp_path):
    draw = numba.njit(lambda: (np.random.random() + random.random()) / 2)  # noqa: NPY002
    log = hold(tmp_path, play=lambda a, b, seed: draw(), pairing="all").log
    assert (log.groupby("seed")["payoff"].nunique() == 1).all()
    assert log["payoff"].std() == pytest.approx((1 / 24) ** 0.5, rel=0.15)  # independent


def test_play_adds_columns_to_the_log_which_change_no_estimate(tmp_path):
    def play(a, b, seed):
        won = duel(a, b, seed)
        more = {"moves": np.arange(seed % 3), "end": f"={won}", "mixed": seed % 2 or "even"}
        return won, more | ({"rare": np.float32(1.5)} if seed % 5 == 0 else {})

    league, plain = hold(tmp_path, play=play, report=True), hold(tmp_path / "plain")
    assert list(league.log) == ["a", "b", "payoff", "seed", "moves", "end", "mixed", "rare"]
    assert league.log["moves"].tolist() == [list(range(seed % 3)) for seed in plain.log["seed"]]
    assert league.log["rare"].notna().equals(plain.log["seed"] % 5 == 0)
    assert league.frame().equals(plain.frame())
    assert_same(league, hold(tmp_path, play=play))
    saved = pd.read_csv(tmp_path / "battles.csv")
    assert saved["moves"].map(json.loads).tolist() == league.log["moves"].tolist()
    assert set(saved["end"]) == {"'=True", "'=False"}


@pytest.mark.parametrize(
    ("returned", "message"),
    [((1, {"seed": 2}), "the log already has"), ((1, "e4"), r"return \(result, \{name")],
)
def test_columns_that_the_log_cannot_take_are_explained(tmp_path, returned, message):
    with pytest.raises(sp.InputError, match=message):
        hold(tmp_path, play=lambda a, b, seed: returned)


def test_progress_shows_only_bounds_that_are_proved(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr("selfplay.common.progress.LOG_SECONDS", 0)
    league = hold(tmp_path, play=lambda a, b, seed: duel(1, 1, seed + int(10 * a)), within=0.05)
    lines = capfd.readouterr().err.splitlines()
    shown = {float(line.partition("bound")[2]) for line in lines if "bound" in line}
    assert league.bound in shown
    assert shown <= {step.bound for step in league.steps}


def test_the_report_has_the_mix_the_log_and_names_as_text(tmp_path):
    entrants = {"<script>x</script>": 4, "=1+1": 2, "$a_{$": 1}
    league = hold(tmp_path, entrants, within=0.05, report=True)
    page = league.report.read_text()
    assert "no entrant beats &lt;script&gt;x&lt;/script&gt;" in page
    assert "<script>x" not in page
    assert "Nash weight" not in page
    assert {"bound", "battles"} <= set(league.figures)
    assert (
        pd.read_parquet(tmp_path / "battles.parquet").values.tolist() == league.log.values.tolist()
    )
    assert '"=1+1"' not in (tmp_path / "battles.csv").read_text()
    assert pd.read_csv(tmp_path / "ranking.csv")["mix"].tolist() == [1, 0, 0]
    assert json.loads(json.dumps(league.to_json(), allow_nan=False))["bound"] == league.bound


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"battles": None}, "Say when to stop"),
        ({"battles": 15}, "from 16 to"),
        ({"within": 2}, "0.02 means"),
        ({"within": float("nan")}, "within must"),
        ({"results": (1, 0)}, "worst result and then the best"),
        ({"results": (0, float("inf"))}, "worst result"),
        ({"pairing": "al"}, "Did you mean 'all'"),
        ({"battle_timeout": 0}, "above 0"),
        ({"cpus": 0}, "cpus must be a whole number above 0"),
        ({"gpus": 1.5}, "gpus must be a whole number, or a fraction"),
        ({"load": "net.pt"}, "load must be a function"),
        ({"entrants": "ab"}, "list of names"),
        ({"entrants": [duel, print]}, "is no name"),
        ({"entrants": ["a"]}, "2 to 1,000 entrants, not 1"),
        ({"entrants": [1, "1"]}, "2 entrants are named '1'"),
        ({"entrants": {"a": 1, "b": (n for n in ())}}, "The entrant 'b' cannot be sent"),
        ({"play": 3}, "must be a function"),
        ({"play": lambda a, b: 1}, r"as play\(a, b, seed\)"),
        ({"play": on_terrain}, "give `contexts`"),
        ({"contexts": ["dry"]}, r"as play\(a, b, seed, context\)"),
        ({"contexts": "dry", "play": on_terrain}, "Give contexts as a list"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, keys, message):
    with pytest.raises(sp.InputError, match=message):
        hold(tmp_path / "out", **keys)
    assert not (tmp_path / "out").exists()
