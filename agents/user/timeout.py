"""The move timeout: what happens when a user's code takes too long over one call.

One thread looks at every watchdog a few times a second, so a call that is on time costs nothing.
A late call meets these in turn, each for code that the one before cannot reach:

1. Python code gets the exception OutOfTime.
2. Compiled code leaves its loops, in which `kernels/methods.py` has put a check.
3. On a worker, the match is given up, and its thread is left behind.
4. If a call into C holds up even that, the worker ends itself.
"""

import ctypes
import faulthandler
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import wait
from functools import partial
from typing import Any, TypeVar
from weakref import WeakSet

import numpy as np

from selfplay.common.background import Background
from selfplay.common.errors import LearnerError
from selfplay.kernels.methods import STOP_LOOPS

TICK = 0.05  # seconds
GRACE_SECONDS = 2  # for a late call to end, once it is interrupted
EXIT_SECONDS = 5  # or else a worker ends itself
Value = TypeVar("Value")
_WAKE_UP = getattr(signal, "SIGURG", None)  # a signal that programs ignore by default

_watched: "WeakSet[Watchdog]" = WeakSet()
_lock = threading.Lock()
_patrol = threading.Thread()


class MoveTimeoutError(LearnerError):
    """A learner made no move within the move timeout."""


class OutOfTime(BaseException):
    """Raised inside the code that is late. Like Ctrl-C, it passes an `except Exception`."""


class Watchdog:
    """Whoever calls the user's code adds 1 to `calls` before each call, and again after it."""

    def __init__(self, seconds: float | None, seat: int = 0) -> None:
        self.seconds, self.seat = seconds, seat
        self.calls, self.late = np.zeros(1, dtype=np.int64), np.zeros(1, dtype=np.int64)
        self.thread: int | None = None  # the caller, or None if the code is compiled
        self._begin()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._begin()

    def call(self, function: Callable[[], Any]) -> Any:
        """Call a Python function, and raise OutOfTime if it is late."""
        self.thread = threading.get_ident()
        self.calls += 1
        try:
            result = function()
        finally:
            self.calls += 1
            self.thread = None
        if self.late[0]:  # it caught the interruption
            raise OutOfTime
        return result

    def _begin(self) -> None:
        self._last_call, self._waited = 0, 0.0
        if self.seconds is not None:
            _watch(self)

    def _tick(self, seconds: float) -> None:
        call = int(self.calls[0])
        self._waited = self._waited + seconds if call == self._last_call else seconds - TICK
        self._last_call = call
        if call % 2 and self._waited >= (self.seconds or 0):
            self.late[0] = 1
            self._interrupt()

    def _interrupt(self) -> None:
        if self.thread is None:
            STOP_LOOPS[0] = 1  # until the late call returns, and clears it
            return
        thread, error = ctypes.c_ulong(self.thread), ctypes.py_object(OutOfTime)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, error)
        if _WAKE_UP:  # a thread that sleeps or waits runs no Python, and would not notice
            signal.pthread_kill(thread.value, _WAKE_UP)


def _unresponsive() -> list[Watchdog]:
    """The watchdogs whose late call is still running after being interrupted."""
    with _lock:
        busy = [dog for dog in _watched if dog.calls[0] % 2]
        return [dog for dog in busy if dog._waited > (dog.seconds or 0) + GRACE_SECONDS]


def _watch(watchdog: Watchdog) -> None:
    global _patrol
    in_main_thread = threading.current_thread() is threading.main_thread()
    if _WAKE_UP and in_main_thread and signal.getsignal(_WAKE_UP) == signal.SIG_DFL:
        signal.signal(_WAKE_UP, lambda number, frame: None)
    with _lock:
        _watched.add(watchdog)
        if not _patrol.is_alive():
            _patrol = threading.Thread(target=_keep_watch, name="selfplay watchdog", daemon=True)
            _patrol.start()


def _keep_watch() -> None:
    global _patrol
    while True:
        began, worked = time.monotonic(), time.process_time()
        time.sleep(TICK)
        # A long sleep counts if the process was busy: one call into C can keep this thread from
        # waking. It does not count if the process was suspended.
        seconds = max(min(time.monotonic() - began, time.process_time() - worked), TICK)
        with _lock:
            if not _watched:  # a thread that lived on would keep this process from forking safely
                _patrol = threading.Thread()
                return
            _tick_all(seconds)


def _tick_all(seconds: float) -> None:
    """In a function of its own, so that no variable keeps a watchdog alive between ticks."""
    for watchdog in _watched:
        watchdog._tick(seconds)


def play_or_give_up(play: Callable[[], Value], move_timeout: float) -> Value:
    """Run `play` in a thread, and abandon the thread if a late bot ignores interruption.

    If the bot is stuck in compiled code, end the process.
    """
    # This timer needs no Python, so it runs out when a call into C keeps us from renewing it.
    seconds = min(move_timeout + EXIT_SECONDS, threading.TIMEOUT_MAX / 2)
    renew = partial(faulthandler.dump_traceback_later, seconds, exit=True, file=2)
    renew()
    try:
        answer = Background(play)
        while not wait([answer], 0.5).done:
            renew()
            for watchdog in _unresponsive():
                if watchdog.thread is None:
                    os._exit(1)
                if watchdog.thread == answer.thread.ident:
                    raise _late(watchdog.thread, move_timeout).in_seat(watchdog.seat)
    finally:
        faulthandler.cancel_dump_traceback_later()
    return answer.result()


def _late(thread: int, seconds: float) -> MoveTimeoutError:
    where = "".join(traceback.format_stack(sys._current_frames()[thread], limit=1))
    late = f"It made no move within the move timeout, {seconds:g} seconds."
    return MoveTimeoutError("", 0, where + late)


def seat_in_call() -> int | None:
    """The seat of the bot that this thread is running, if that bot has a timeout."""
    with _lock:
        busy = [dog for dog in _watched if dog.calls[0] % 2]
    return next((dog.seat for dog in busy if dog.thread in (None, threading.get_ident())), None)
