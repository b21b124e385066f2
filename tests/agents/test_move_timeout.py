"""A learner that makes no move in time is failed, and nobody else is."""

import math
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numba
import pytest

import selfplay as sp
from selfplay.agents.catalogue import agent_of
from selfplay.agents.user.timeout import MoveTimeoutError
from selfplay.match.prepared import PreparedGame
from selfplay.match.settings import Settings
from tests.agents.softmax import GAME, Compiled, Softmax


def play(a, b="uniform", seconds=0.2, rounds=8):
    agents = agent_of(a), agent_of(b)
    match = sp.Match.checked(PreparedGame.of(GAME), *agents, Settings(rounds), 0, seconds)
    return match.advance().result()


def loop():
    while True:
        pass


def sleep():
    time.sleep(600)


def loop_and_catch():
    while True:
        with suppress(Exception):
            loop()


def give_up():
    with suppress(BaseException):
        loop()


def hold_the_interpreter():
    """Ever longer calls into C, during which no other thread runs. It stops after a late one."""
    size = 10**6
    while size:
        began = time.process_time()
        sum(range(size))
        size = 0 if time.process_time() - began > 0.4 else 4 * size


class Stuck(Softmax):
    def __init__(self, how, where):
        self.eta, self.how, self.where = 0.1, how, where

    def start(self, contexts, actions, rng):
        super().start(contexts, actions, rng)
        self.stall("start")

    def strategy(self, context, *, t):
        self.stall(f"strategy {t}")
        return super().strategy(context)

    def update(self, context, losses, *, t):
        self.stall(f"update {t}")

    def stall(self, where):
        if where == self.where:
            self.how()


@pytest.mark.parametrize(
    ("how", "where", "round"),
    [
        (loop, "start", 1),
        (loop, "strategy 1", 1),
        (loop, "strategy 5", 5),  # where a copy is asked first, at the checkpoint after round 4
        (loop, "update 5", 5),
        (sleep, "update 5", 5),
        (loop_and_catch, "update 5", 5),
        (give_up, "update 5", 5),
        (hold_the_interpreter, "update 5", 5),
    ],
)
def test_a_plain_learner_is_stopped_and_named(how, where, round):
    with pytest.raises(
        MoveTimeoutError, match=r"no move within the move timeout, 0\.2 s"
    ) as caught:
        play(Softmax(), Stuck(how, where))
    assert (caught.value.seat, caught.value.round) == ("b", round)
    assert caught.value.learner.startswith("Stuck")
    assert how is give_up or f"in {how.__name__}" in caught.value.traceback


def test_it_is_stopped_outside_the_main_thread_too():
    with ThreadPoolExecutor() as pool, pytest.raises(MoveTimeoutError):
        pool.submit(play, Stuck(loop, "update 1")).result()


@numba.njit
def search(total):
    while total >= 0:
        total = abs(math.sin(total))
    return total


@sp.compiled
class StuckInMachineCode(Softmax):
    def strategy(self, context):
        return (1.0, 0.0, 0.0)

    def update(self, context, losses, *, t):
        while t == 5 and self.eta > 1:
            self.totals[0, 0] += 1
        if t == 6:
            self.totals[0, 0] = search(losses[0])


@pytest.mark.parametrize(("eta", "round"), [(2.0, 5), (0.1, 6)])
def test_a_compiled_learner_is_stopped_and_the_next_one_plays(eta, round):
    with pytest.raises(MoveTimeoutError) as caught:
        play(StuckInMachineCode(eta))
    assert (caught.value.seat, caught.value.round) == ("a", round)
    assert play(StuckInMachineCode(0.1), rounds=5).rounds == play(Compiled(), rounds=5).rounds == 5


def test_the_limit_is_on_each_move_and_not_on_their_sum():
    class Slow(Softmax):
        def update(self, context, losses):
            time.sleep(0.02)

    assert play(Slow(), seconds=0.5, rounds=40).rounds == 40


def test_the_watching_thread_ends_with_its_last_watchdog_and_starts_again():
    # In a new process, since another test may still hold a watchdog, and so keep the thread alive.
    script = """
import gc, threading
import pytest
from selfplay.agents.user.timeout import OutOfTime, Watchdog

def loop():
    while True:
        pass

for _ in range(2):
    watchdog = Watchdog(0.1)
    with pytest.raises(OutOfTime):
        watchdog.call(loop)
    (thread,) = [thread for thread in threading.enumerate() if thread.name == "selfplay watchdog"]
    del watchdog
    gc.collect()
    thread.join(10)
    assert not thread.is_alive()
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


@pytest.mark.slow
def test_on_ray_the_late_ones_fail_and_the_others_finish(tmp_path):
    agents = {
        "looping": Stuck(loop, "update 5"),
        "sleeping": Stuck(sleep, "strategy 2"),
        "compiled": StuckInMachineCode(2.0),
        "sound": Softmax(),
        "uniform": "uniform",
    }
    game = sp.load_game("rock-paper-scissors")
    settings = {"rounds": 8, "seeds": 1, "workers": 1, "move_timeout": 0.5}
    with pytest.warns(RuntimeWarning, match="no move within the move timeout"):
        results = sp.tournament(game, agents, out=tmp_path, report=False, **settings)
    assert {failure.learner for failure in results.failures} == {"looping", "sleeping", "compiled"}
    assert {standing.agent for standing in results.ranking[:2]} == {"sound", "uniform"}
