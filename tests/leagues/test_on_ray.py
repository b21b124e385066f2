"""Leagues on real workers."""

import asyncio
import ctypes
import os
import re
import signal
import time
from collections import Counter

import pytest

import selfplay as sp
from selfplay.execution.ray import connection
from selfplay.execution.ray.node import Node, NodeSettings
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

pytestmark = pytest.mark.slow
SOME = {"pairing": "all", "battles": 120}


@pytest.fixture(scope="module", autouse=True)
def ray():
    """It stays up, as a caller's does, so only the league itself can end what it started."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_VISIBLE_DEVICES", "4,7")
        with Node(NodeSettings(cpus=2)) as head, connection.joined_own(head):
            yield


def test_workers_change_nothing_and_each_loads_an_entrant_once_and_closes_it(tmp_path):
    def play(a, b, seed):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)  # these two need the main thread
        asyncio.get_event_loop().run_until_complete(asyncio.sleep(0.05 * (seed % 100 == 0)))
        return duel(a, b, seed)

    on_ray = hold(tmp_path / "ray", play=play, load=loader(tmp_path), battles=1500, workers=2)
    assert set(Counter(map(tuple, notes_in(tmp_path))).values()) == {1}
    assert_all_closed(tmp_path)
    assert_same(on_ray, hold(tmp_path / "here", battles=1500))


def test_ctrl_c_interrupts_a_battle_and_closes_what_was_loaded(tmp_path):
    driver = os.getpid()

    def play(a, b, seed):
        os.kill(driver, signal.SIGINT)
        time.sleep(999)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        hold(tmp_path, play=play, load=loader(tmp_path), workers=1)
    signal.signal(signal.SIGINT, before)
    assert len(notes_in(tmp_path)) == 4
    assert_all_closed(tmp_path)


def ignore_all_signals():
    libc = ctypes.PyDLL(None)
    while True:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        libc.sleep(999)


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (lambda: os._exit(1), "The worker died"),
        (lambda: time.sleep(999), "overran"),
        (ignore_all_signals, "overran"),
    ],
    ids=["exits", "sleeps", "is stuck in C"],
)
def test_a_battle_that_fails_loses_no_other_and_leaves_no_engine(tmp_path, fault, error):
    whole = hold(tmp_path, **SOME).log
    a, b, _, unlucky = whole.values[60]

    def play(first, second, seed):
        if (first, seed) == (STRENGTHS[a], unlucky):
            start_engine(tmp_path, orphan=True).wait()
            fault()
        return duel(first, second, seed), {"engines": len(engines_of(tmp_path))}

    with pytest.warns(RuntimeWarning, match=f"{a} against {b}, seed {unlucky}: .*{error}"):
        league = hold(tmp_path, play=play, battle_timeout=1, workers=1, **SOME)
    assert not league.log.pop("engines").any()
    assert league.log.values.tolist() == whole.drop(60).values.tolist()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("repeats", [True, False])
def test_a_second_try_after_a_death_counts_only_if_the_simulator_repeats(tmp_path, repeats):
    whole = hold(tmp_path, **SOME)
    a, _, _, unlucky = whole.log.values[60]

    def play(first, second, seed):
        if (first, seed) == (STRENGTHS[a], unlucky) and not (tmp_path / "died").exists():
            (tmp_path / "died").mkdir()
            os.kill(os.getpid(), signal.SIGKILL)
        return duel(first, second, seed) if repeats else os.urandom(1)[0] / 255

    league = hold(tmp_path, play=play, workers=1, **SOME)
    assert [(one.a, one.seed) for one in league.failures] == [(a, unlucky)] * (not repeats)
    assert league.log.equals(whole.log) == repeats
    assert_same(league, hold(tmp_path, play=play, **SOME))


@pytest.mark.parametrize(
    ("needs", "devices"), [({"cpus": 2, "gpus": 2}, {"47"}), ({"gpus": 1}, {"4", "7"})]
)
def test_a_battle_has_the_cpus_and_gpus_that_it_reserves(tmp_path, needs, devices):
    def play(a, b, seed):
        import ray

        held = ray.get_runtime_context().get_assigned_resources()
        note(tmp_path, "".join(sorted(os.environ["CUDA_VISIBLE_DEVICES"][::2])), os.getpid())
        while len({words[0] for words in notes_in(tmp_path)}) < len(devices):
            time.sleep(0.01)  # for the other worker
        return held == {"CPU": needs.get("cpus", 1), "GPU": needs["gpus"]}

    assert hold(tmp_path, play=play, workers=None, battle_timeout=60, **needs).log["payoff"].all()
    used = {tuple(words) for words in notes_in(tmp_path)}
    assert ({device for device, _ in used}, len(used)) == (devices, len(devices))


def test_a_battle_that_no_machine_can_hold_is_refused(tmp_path):
    with pytest.raises(sp.InputError, match=r"needs 1 CPU and 3 GPUs, but .* 2 CPUs and 2 GPUs"):
        hold(tmp_path, workers=None, gpus=3)


def test_the_example_certifies_a_bot_that_searches_most(selfplay, request):
    example = request.config.rootpath / "examples" / "connect_four.py"
    code, out, _ = selfplay(f"league {example} --within 0.2")
    assert code == 0
    assert re.search(r"no entrant beats (the mix of )?150 simulations", out)
