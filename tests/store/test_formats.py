"""Stores that earlier releases wrote. They are never made again: every release must read these."""

import json
import shutil
import sqlite3
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import selfplay as sp
from tests.experiments.support import all_bits, bits

HERE = Path(__file__).parent
WORDS = sp.Game(
    loss=[[[0, 0], [1, 1]], [[1, 1], [0, 0]], [[0, 0], [1, 1]]], labels=[["ford", "hill", "wood"]]
)
ROWS = sp.Game(
    loss=np.random.default_rng(0).random((4, 2, 2)),
    x={"weight": [2, 9, None, 5], "kind": ["box", "bag", "box", None]},
)
BINS, KICKS = sp.load_game("random:2x2x2,continuous"), sp.load_game("penalty-kicks")
THRESHOLDS = {"policies": "thresholds"}


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["format-1", "format-2", "format-3"])
def test_it_opens_whole_and_reading_changes_nothing(tmp_path, folder):
    store = Path(shutil.copy(HERE / folder / "selfplay.sqlite", tmp_path))
    before, expected = store.read_bytes(), json.loads((HERE / folder / "expected.json").read_text())
    for number, wanted in enumerate(expected, 1):
        results = sp.load_results(tmp_path, number)
        experiment = results.experiment
        assert (experiment.kind, experiment.command) == (wanted["kind"], wanted["command"])
        assert [[f.learner, f.round, f.seed] for f in results.failures] == wanted["failures"]
        assert experiment.groups[0].solved.game.loss.tolist() == wanted["loss"]
        assert len(results.frame()) == len(wanted["matches"])
        assert results.to_json()["groups"]
        for result, fields in zip(results, wanted["matches"], strict=True):
            for name, value in fields.items():
                assert np.array_equal(getattr(result, name), value), name
    assert sp.load_results(tmp_path).write_report().stat().st_size > 10_000
    assert len(all_bits(tmp_path)) == len(expected[-1]["matches"])
    assert store.read_bytes() == before


@pytest.mark.parametrize(
    ("store", "number", "game", "agents", "keys", "played"),
    [
        ("format-1/built-in", 1, KICKS, ("hedge:eta=0.5", "regret-matching+"), {}, 0),
        ("format-1/built-in", 2, KICKS, ("estochad+", "uniform"), {}, 1),
        ("format-1/built-in", 3, KICKS, ("exp4",), {"feedback": "bandit"}, 0),
        ("format-1/built-in", 4, KICKS, ("hedge",), {"feedback": "expected"}, 1),
        ("format-2/selfplay", 5, KICKS, ("optimistic-hedge",), {}, 0),
        ("format-2/selfplay", 6, KICKS, ("optimistic-hedge",), {"feedback": "exact"}, 1),
        ("format-1/built-in", 5, BINS, ("estochad",), THRESHOLDS, 0),
        ("format-2/selfplay", 1, WORDS, ("hedge", "ridge"), {}, 0),
        ("format-2/selfplay", 2, WORDS, ("uniform",), {"policies": "linear"}, 1),
        ("format-2/selfplay", 3, ROWS, ("uniform",), {"policies": "linear"}, 0),
        ("format-2/selfplay", 4, ROWS, (), {"policies": "trees:2"}, 1),
        ("format-2/selfplay", 7, BINS, ("ridge", "hedge"), THRESHOLDS, 1),
        ("format-2/selfplay", 8, BINS, ("estochad+",), THRESHOLDS, 0),
    ],
)
def test_a_match_is_reused_unless_it_could_differ(
    tmp_path, store, number, game, agents, keys, played
):
    shutil.copy(HERE / f"{store}.sqlite", tmp_path / "selfplay.sqlite")
    before = list(map(bits, sp.load_results(tmp_path, number)))
    keys = keys | {"rounds": 16}
    resumed = sp.run(game, *agents, seeds=1, out=tmp_path, workers=0, report=False, **keys)
    assert resumed.played == played
    fresh = sp.play(game, *agents, **keys)
    fresh = fresh if played else replace(fresh, latest_a=None, latest_b=None)  # they were not kept
    assert list(map(bits, resumed)) == [bits(fresh)]
    assert list(map(bits, sp.load_results(tmp_path, number))) == before


def test_a_gap_that_format_2_took_from_the_means_of_bins_is_a_lower_bound(tmp_path):
    shutil.copy(HERE / "format-2/selfplay.sqlite", tmp_path)
    exact = [next(iter(sp.load_results(tmp_path, number))).exact for number in (7, 8)]
    assert exact == [False, True]


def battles_in(folder):
    query = "SELECT play, a, b, number, seed, context, payoff, traceback FROM battles"
    with closing(sqlite3.connect(Path(folder, "selfplay.sqlite"))) as connection:
        return connection.execute(query).fetchall()


def test_format_3_keeps_its_battles_when_it_is_brought_up_to_date(tmp_path):
    shutil.copy(HERE / "format-3/selfplay.sqlite", tmp_path)
    before = battles_in(tmp_path)
    keys = {"rounds": 16, "seeds": 2, "out": tmp_path, "workers": 0, "report": False}
    assert [sp.run("penalty-kicks", "hedge", **keys).played for _ in range(2)] == [0, 0]
    assert (len(before), battles_in(tmp_path)) == (120, before)


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="keys hold Python's bytecode")
def test_the_league_of_format_3_is_reused(selfplay):
    shutil.copytree(HERE / "format-3", ".", dirs_exist_ok=True)
    old = pd.read_csv("battles.csv")

    def league(timeout):
        line = "league league.py --battles 120 --pairing all --workers 0 --json --out ."
        answer = json.loads(selfplay(f"{line} --battle-timeout {timeout}")[1])
        return answer["played"], len(answer["failures"])

    Path("battles.csv").unlink()
    assert league(0.2) == (0, 9)
    assert pd.read_csv("battles.csv").equals(old)
    assert league(60) == (5, 4)  # those that overran
