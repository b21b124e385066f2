"""Where work is done: in this process, or on Ray."""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, Protocol, cast

from selfplay.common.errors import InputError, StoppedError
from selfplay.common.options import whole_number
from selfplay.common.progress import Watcher
from selfplay.execution import slurm
from selfplay.execution.jobs import MAX_CRASHES as MAX_CRASHES
from selfplay.execution.jobs import Done, Job, Needs
from selfplay.execution.jobs import Lost as Lost
from selfplay.execution.jobs import Tick as Tick
from selfplay.execution.ray.node import Node, NodeSettings

MAX_WORKERS = 4096

# The head that the running command has started ahead of its work, in launch.py.
started_head: ContextVar[Node | None] = ContextVar("started_head", default=None)


class Executor(Protocol):
    # For each host whose NumPy or numba is not this process's: {"numpy": ..., "numba": ...}.
    worker_versions: dict[str, dict[str, str]]

    @property
    def slots(self) -> int:
        """How many jobs may be in flight."""

    def share(self, value: object) -> None:
        """Send `value` to the workers once, however many jobs hold it."""

    def run(
        self,
        work: Callable[[Job, Tick], Done],
        next_job: Callable[[], Job | None],
        tick: Tick,
        memory: Callable[[Job], float] = lambda _: 0,
    ) -> Iterator[tuple[Job, Done | Lost]]:
        """Do `work` on jobs, until none is running and `next_job` has none.

        `tick` hears the sum of what the running jobs last said. `memory` gives the bytes that a
        job needs: a machine runs only as many jobs at once as fit in its memory.
        """


class ThisProcess:
    slots = 1

    def __init__(self) -> None:
        self.worker_versions: dict[str, dict[str, str]] = {}

    def share(self, value: object) -> None:
        pass

    def run(
        self,
        work: Callable[[Job, Tick], Done],
        next_job: Callable[[], Job | None],
        tick: Tick,
        memory: Callable[[Job], float] = lambda _: 0,
    ) -> Iterator[tuple[Job, Done | Lost]]:
        while (job := next_job()) is not None:
            yield job, work(job, tick)


def check_place(workers: int | None, address: str | None) -> None:
    if workers is not None:
        whole_number(workers, "workers", 0, MAX_WORKERS)
    if address is None:
        return
    if workers is not None:
        raise InputError("Give --workers (on this machine) or --address (a cluster), not both.")
    host, _, port = address.rpartition(":")
    if address != "auto" and not (host and "/" not in host and port.isdecimal()):
        raise InputError(
            f"{address!r} is not the address of a Ray head node. Give HOST:PORT as `ray start` "
            "printed it, or auto, on one of the cluster's machines."
        )


def ray_job_address() -> str | None:
    """The cluster's address, if this process runs inside a job of `ray job submit`."""
    inside = "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ
    return os.environ.get("RAY_ADDRESS", "auto") if inside else None


@contextmanager
def open_executor(
    workers: int | None,
    address: str | None,
    jobs: int,
    watcher: Watcher,
    meanwhile: Callable[[], object] = lambda: None,
    resident: Needs | None = None,
) -> Iterator[Executor]:
    """Open this process if `workers` is 0, and otherwise a Ray cluster.

    The first that exists is used: the caller's Ray, the one at `address`, that of a Ray job (unless
    `workers` is given), or a new private one. `meanwhile` is called while a private one starts.

    With `resident`, each worker reserves those resources and lives until the end, when it closes
    every shared value that has a `close` method. `tick` is then never called, and no `memory` is
    reserved.
    """
    check_place(workers, address)
    if workers == 0 or jobs == 0:
        yield ThisProcess()
        return
    from selfplay.execution.ray import connection
    from selfplay.execution.ray.actors import OnActors
    from selfplay.execution.ray.tasks import OnRay

    with ExitStack() as stack:
        if callers := connection.is_connected():
            connection.check_same_cluster(address or "auto")
        else:
            if workers is None and address is None and (address := ray_job_address()):
                watcher.say(
                    f"This is a Ray job, so its cluster at {address} does the work. "
                    "With --workers, this machine would do it alone."
                )
            if address is not None:
                stack.enter_context(connection.joined(address))
            else:
                private = NodeSettings(cpus=private_cpus(workers, resident), most_cpus=jobs)
                head = started_head.get() or stack.enter_context(Node(private))
                meanwhile()
                stack.enter_context(connection.joined_own(head))
        if resident:
            yield stack.enter_context(closing(OnActors(watcher, resident, workers)))
            return
        executor = OnRay(watcher, workers if callers else None)
        if callers:  # elsewhere, leaving Ray ends the tasks
            stack.callback(executor.cancel)
        yield executor


def private_cpus(workers: int | None, needs: Needs | None) -> int | None:
    """Of a Ray of our own. None is all the cores."""
    return (needs or Needs()).cpus_for(workers) if workers else slurm.cpus()


def ask_a_worker(executor: Executor, question: Callable[[], Done]) -> Done:
    """For what only a worker can tell, such as what its disk holds."""
    for _ in range(MAX_CRASHES):
        [(_, answer)] = executor.run(_answer, partial(next, iter([question]), None), lambda _: None)
        if not isinstance(answer, Lost):
            return cast(Done, answer)
    raise StoppedError(
        f"{MAX_CRASHES} workers were lost in a row. They may have run out of memory."
    )


def _answer(question: Any, tick: Tick) -> Any:
    return question()


def map_items(
    function: Callable[[Job], Done],
    items: Iterable[Job],
    *,
    workers: int | None = None,
    address: str | None = None,
    watcher: Watcher | None = None,
) -> list[Done]:
    """`[function(item) for item in items]`, with each item a task of its own.

    Items start in order, so put the slow ones first. One whose worker dies is tried again.
    """
    watcher = watcher or Watcher()
    waiting = deque(enumerate(items))
    total = len(waiting)
    answers: dict[int, Done] = {}
    crashes: Counter[int] = Counter()

    def work(job: tuple[int, Any], tick: Tick) -> Done:
        return function(job[1])

    watcher.advance(0, total)
    with open_executor(workers, address, total, watcher) as executor:
        outcomes = executor.run(
            work, lambda: waiting.popleft() if waiting else None, lambda _: None
        )
        for (index, item), outcome in outcomes:
            if not isinstance(outcome, Lost):
                answers[index] = outcome
                watcher.advance(len(answers), total)
                continue
            crashes[index] += outcome.crashed
            if crashes[index] == MAX_CRASHES:
                raise StoppedError(
                    f"{MAX_CRASHES} workers died on {item!r}. They may have run out of memory."
                )
            waiting.appendleft((index, item))
    return [answers[index] for index in range(total)]
