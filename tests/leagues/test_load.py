"""What is costly to make is made once, and nothing that a league opened outlives it."""

import functools
import os
import subprocess
import time
from collections import Counter
from contextlib import contextmanager

import numpy as np
import pytest

import selfplay as sp
from tests.leagues.support import (
    STRENGTHS,
    assert_all_closed,
    assert_same,
    duel,
    engines_of,
    hold,
    loader,
    note,
    notes_in,
    start_engine,
)

FEW = {"pairing": "all", "battles": 24}


def opened(folder):
    return Counter(float(words[1]) for words in notes_in(folder) if words[0] == "open")


def test_each_entrant_is_loaded_once_and_closed_at_the_end(tmp_path):
    assert_same(hold(tmp_path, load=loader(tmp_path)), hold(tmp_path / "plain"))
    assert opened(tmp_path) == dict.fromkeys(STRENGTHS.values(), 1)
    assert_all_closed(tmp_path)


def test_play_gets_the_loaded_object_itself_and_another_load_plays_again(tmp_path):
    def play(a, b, seed):
        a.append(seed)
        return len(a) / 100

    for load in (lambda strength: [], lambda strength: list("x")):
        league = hold(tmp_path, play=play, load=load, **FEW)
        assert league.played == 24
        assert league.log["payoff"].max() >= 0.06


def test_load_draws_the_same_numbers_whenever_it_is_called(tmp_path):
    def payoffs(entrants):
        load, folder = lambda _: np.random.random(), tmp_path / str(len(entrants))  # noqa: NPY002
        log = hold(folder, entrants, lambda a, b, seed: a, load=load, **FEW).log
        return dict(log[["a", "payoff"]].values)

    assert payoffs(["x", "y"]).items() < payoffs(["w", "x", "y"]).items()
    assert len(set(payoffs(["x", "y"]).values())) == 2


@pytest.mark.parametrize("fault", [lambda: 1 / 0, lambda: time.sleep(9)], ids=["raises", "sleeps"])
def test_a_failed_battle_closes_its_two_entrants(tmp_path, fault):
    a, b, _, unlucky = hold(tmp_path / "plain", **FEW).log.values[10]

    def play(first, second, seed):
        return fault() if (first, seed) == (STRENGTHS[a], unlucky) else duel(first, second, seed)

    @contextmanager
    def load(strength):
        engine = start_engine(tmp_path) if strength not in (STRENGTHS[a], STRENGTHS[b]) else None
        note(tmp_path, "open", strength)
        yield strength
        note(tmp_path, "close", strength if not engine or engine.poll() is None else "dead")

    with pytest.warns(RuntimeWarning, match="1 battle failed"):
        hold(tmp_path, play=play, load=load, battle_timeout=0.2, **FEW)
    assert opened(tmp_path) == {STRENGTHS[name]: 1 + (name in (a, b)) for name in STRENGTHS}
    assert_all_closed(tmp_path)


def test_loading_takes_none_of_the_battles_time(tmp_path):
    league = hold(tmp_path, [1, 2], load=lambda x: time.sleep(0.3) or x, battle_timeout=0.15, **FEW)
    assert not league.failures


def test_an_entrant_that_cannot_be_loaded_did_not_finish(tmp_path):
    with pytest.warns(RuntimeWarning, match="bad did not finish: .*ValueError"):
        assert hold(tmp_path, STRENGTHS | {"bad": "?"}, load=float, within=0.05).certified
    with pytest.raises(sp.InputError, match=r"load cannot be called as load\(entrant\)"):
        hold(tmp_path, load=lambda: 1)


def test_an_error_in_closing_loses_nothing(tmp_path, capfd):
    @contextmanager
    def load(strength):
        yield strength
        raise OSError("stuck")

    assert hold(tmp_path, load=load, **FEW).battles == 24
    assert capfd.readouterr().err.count("OSError: stuck") == 4


def test_an_interrupted_league_closes_what_it_opened(tmp_path):
    def play(a, b, seed):
        if (a, b) == (3, 2):
            raise KeyboardInterrupt
        return 1

    with pytest.raises(KeyboardInterrupt):
        hold(tmp_path, play=play, load=loader(tmp_path))
    assert_all_closed(tmp_path)


def test_a_cached_engine_lives_until_the_league_ends_and_the_callers_own_lives_on(tmp_path):
    @functools.cache
    def engine(strength):
        note(tmp_path, "open", strength)
        return start_engine(tmp_path)

    def play(a, b, seed):
        return engine(a).poll() is None

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as own:
        assert hold(tmp_path, play=play, **FEW).log["payoff"].all()
        assert (opened(tmp_path).total(), engines_of(tmp_path), own.poll()) == (4, [], None)


def test_engines_that_entrants_start_and_keep_do_not_pile_up(tmp_path):
    def play(a, b, seed):
        earlier = engines_of(tmp_path)
        a.append(start_engine(tmp_path))
        return not earlier

    assert hold(tmp_path, {"x": [], "y": []}, play, battles=8).log["payoff"].all()


@pytest.mark.parametrize(
    "wait",
    [
        lambda folder: start_engine(folder).wait(),
        lambda folder: (start_engine(folder, orphan=True).wait(), time.sleep(999)),
        lambda folder: os.system(f"sleep 999; : {folder}/engine"),
    ],
    ids=["child", "orphan", "os.system"],
)
def test_a_battle_that_overruns_leaves_no_process_to_the_next(tmp_path, wait):
    unlucky = hold(tmp_path / "plain", [1, 2], battles=8).log["seed"][0]

    def play(a, b, seed):
        return wait(tmp_path) if (a, seed) == (1, unlucky) else not engines_of(tmp_path)

    with pytest.warns(RuntimeWarning, match="1 battle failed.*overran"):
        assert hold(tmp_path, [1, 2], play, battles=8, battle_timeout=0.5).log["payoff"].all()
