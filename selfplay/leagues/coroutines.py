"""Play the battles of an `async def play` in this process, many at once."""

import asyncio
import inspect
import os
import sys
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    ExitStack,
    closing,
    contextmanager,
    suppress,
)
from functools import cache
from queue import SimpleQueue
from typing import Any

from selfplay.common.originals import Original
from selfplay.common.reads import Read
from selfplay.common.recording import Recording, recording_reads
from selfplay.common.snapshot import modules_named_by
from selfplay.leagues import DEFAULT_BATTLE_TIMEOUT
from selfplay.leagues.inputs import Inputs, note_reads
from selfplay.leagues.outcomes import failure_of, outcome_of, overrun, slow_load
from selfplay.leagues.owners import Owners
from selfplay.leagues.rules import Code, Rules
from selfplay.leagues.runner import Outcomes, Runner
from selfplay.leagues.simulator import CLOSING_SECONDS
from selfplay.store.battles import Battle, Outcome

DEFAULT_IN_FLIGHT = 16
HINT_SECONDS = 10
BLOCKED_LOOP = (
    "No battle has finished yet. Your own event loop is paused while a league runs, so `play` must "
    "not wait for its tasks or clients. Create those in an async `load`."
)


@contextmanager
def on_event_loop(rules: Rules, code: Code) -> Iterator[Runner]:
    with ExitStack() as stack:
        if code.folder:
            sys.path.insert(0, code.folder)
            stack.callback(sys.path.remove, code.folder)
        recording = stack.enter_context(recording_reads())
        yield stack.enter_context(closing(_CoroutineRunner(rules, code, recording)))


@cache
def _event_loop(process: int) -> asyncio.AbstractEventLoop:
    """It has its own thread, since a notebook's main thread already runs one. It serves every
    league of a process, since a client or a semaphore is bound to the loop that first used it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="selfplay battles", daemon=True).start()
    return loop


class _CoroutineRunner(Runner):
    """`play` and `load` are not copied, so they may hold clients. Battles overlap, so we cannot
    tell which one read a file, and every read belongs to `play`."""

    def __init__(self, rules: Rules, code: Code, recording: Recording) -> None:
        super().__init__(deque())
        self._rules, self._code, self._recording = rules, code, recording
        contexts = [context for _, context in rules.contexts]
        self._owners = Owners(rules.entrants, [code.play, code.load, *contexts])
        self._entrants = [*map(Original, rules.entrants)]
        self._contexts = [*map(Original, contexts)]
        self._loop = _event_loop(os.getpid())
        self._hint = threading.Timer(HINT_SECONDS, print, [BLOCKED_LOOP], {"file": sys.stderr})
        with suppress(RuntimeError):  # if the caller has no running loop
            asyncio.get_running_loop()
            self._hint.start()
        self._finished = SimpleQueue[tuple[Battle, Outcome] | BaseException]()
        # Only the loop's thread uses these.
        self._tasks: set[asyncio.Task[None]] = set()
        self._loaded: dict[int, Any] = {}
        self._loading = defaultdict[int, asyncio.Lock](asyncio.Lock)
        self._opened = AsyncExitStack()

    @property
    def slots(self) -> int:
        return self._rules.at_once or DEFAULT_IN_FLIGHT

    def inputs(self, recorded: set[Read]) -> Inputs:
        named = modules_named_by((self._code.play, self._code.load, self._rules.entrants))
        inputs = Inputs.of(self._owners, named, recorded)
        self._recording.take()  # to look at a file was no battle's read
        return inputs

    def run(self, is_void: Callable[[Battle], bool]) -> Iterator[Outcomes]:
        in_flight = 0
        while in_flight := in_flight + self._start(self.slots - in_flight, is_void):
            arrived = [self._finished.get()]
            self._hint.cancel()
            arrived += [self._finished.get() for _ in range(self._finished.qsize())]
            outcomes = [item for item in arrived if isinstance(item, tuple)]
            # The free slots need not wait while the driver stores and plans.
            in_flight -= len(arrived)
            in_flight += self._start(self.slots - in_flight, is_void)
            self._wait_for(self._note_reads())
            yield outcomes
            for error in (item for item in arrived if isinstance(item, BaseException)):
                raise error

    def close(self) -> None:
        self._hint.cancel()
        try:
            self._wait_for(asyncio.wait_for(self._close(), CLOSING_SECONDS), 2 * CLOSING_SECONDS)
        except Exception as error:
            why = "It took too long." if isinstance(error, TimeoutError) else failure_of(error)[0]
            print(f"Could not close what load opened:\n{why}", file=sys.stderr)

    def _wait_for(self, coroutine: Any, seconds: float | None = None) -> None:
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(seconds)

    def _start(self, most: int, is_void: Callable[[Battle], bool]) -> int:
        started = 0
        while self.waiting and started < most:
            if not is_void(battle := self.waiting.popleft()):
                self._loop.call_soon_threadsafe(self._add_task, battle)
                started += 1
        return started

    def _add_task(self, battle: Battle) -> None:
        self._tasks.add(task := self._loop.create_task(self._report(battle)))
        task.add_done_callback(self._tasks.discard)

    async def _note_reads(self) -> None:
        """On the loop, so that no battle adds to the recording meanwhile."""
        note_reads(self._recording, self._owners, self._reads, readers=())

    async def _report(self, battle: Battle) -> None:
        """Nothing may escape, or it would end the loop's thread."""
        try:
            self._finished.put((battle, await self._play(battle)))
        except BaseException as error:
            self._finished.put(error)

    async def _play(self, battle: Battle) -> Outcome:
        loading = max(self._code.timeout, DEFAULT_BATTLE_TIMEOUT)
        late = slow_load(loading)
        try:
            async with (limit := asyncio.timeout(loading)):
                seated = await self._seated(battle.a), await self._seated(battle.b)
            late, contexts = overrun(self._code.timeout), self._contexts
            keywords = {"context": contexts[battle.context].copy(False)} if contexts else {}
            async with (limit := asyncio.timeout(self._code.timeout)):
                returned = await self._code.play(*seated, battle.seed, **keywords)
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            return late if limit.expired() else failure_of(error)
        return late if limit.expired() else outcome_of(returned, self._rules.results)

    async def _seated(self, entrant: int) -> Any:
        """What its class holds is not reset, since other battles are using that."""
        if not self._code.load:
            return self._entrants[entrant].copy(reset_shared=False)
        async with self._loading[entrant]:
            if entrant not in self._loaded:
                value = self._code.load(self._entrants[entrant].copy(reset_shared=False))
                value = await value if inspect.iscoroutine(value) else value
                if isinstance(value, AbstractAsyncContextManager):
                    value = await self._opened.enter_async_context(value)
                elif isinstance(value, AbstractContextManager):
                    value = self._opened.enter_context(value)
                self._loaded[entrant] = value
        return self._loaded[entrant]

    async def _close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._opened.aclose()
