"""Jobs as Ray tasks: the driver sends them out, hears from them, and watches the cluster."""

import pickle
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import ray
from ray import exceptions

from selfplay.common.progress import Watcher
from selfplay.execution.jobs import Done, Job, Lost, Tick
from selfplay.execution.ray import pickling
from selfplay.execution.ray.cluster import CHECK_SECONDS, Cluster, explained
from selfplay.execution.ray.worker import Started, Update, do_job

TASKS_PER_CPU = 2  # one runs and one waits, so that no worker waits for the driver
GRACE_SECONDS = 2.0
MEMORY_STEP = 10**7  # Ray queues each size of task apart, so there should be few sizes

_CRASHES = (exceptions.WorkerCrashedError, exceptions.OutOfMemoryError)
_LOSSES = (exceptions.NodeDiedError, exceptions.ObjectLostError)


@dataclass
class _Flight:
    """A job that was sent out and has not come back."""

    job: Any
    node: str | None = None  # until the job starts
    progress: float = 0


class OnRay(Cluster):
    def __init__(self, watcher: Watcher, most_tasks: int | None = None) -> None:
        super().__init__(watcher)
        self._most_tasks = most_tasks
        self._name = uuid.uuid4().hex
        self._remotes: dict[int, Any] = {}  # `do_job` as a task, for each amount of memory
        self._flights: dict[Any, _Flight] = {}  # by task

    @property
    def slots(self) -> int:
        return self._most_tasks or TASKS_PER_CPU * max(self._cpus, 1)

    def run(
        self,
        work: Callable[[Job, Tick], Done],
        next_job: Callable[[], Job | None],
        tick: Tick,
        memory: Callable[[Job], float] = lambda _: 0,
    ) -> Iterator[tuple[Job, Done | Lost]]:
        self.share(work)
        while True:
            while len(self._flights) < self.slots and (job := next_job()) is not None:
                self._send(work, job, memory(job))
            if not self._flights:
                return
            for task in ray.wait(list(self._flights), timeout=0.25)[0]:
                ending = self._hear(task)
                ended = None if ending is None else self._flights.pop(task)
                tick(sum(flight.progress for flight in self._flights.values()))
                if ended and ending:
                    yield ended.job, ending if isinstance(ending, Lost) else pickle.loads(ending)
            joined = any(flight.node not in self._known for flight in self._flights.values())
            if joined or time.monotonic() > self._checked + CHECK_SECONDS:
                for task in self._check_cluster():
                    yield self._flights.pop(task).job, Lost(crashed=False)

    def cancel(self) -> None:
        """End our tasks, which would otherwise run on in a Ray that the caller keeps.

        Ray aborts this process if a task is cancelled just as it ends, and one that has raised is
        just then ending. So short tasks get time to end by themselves.
        """
        ends = [task.completed() for task in self._flights]
        _, running = ray.wait(ends, num_returns=len(ends), timeout=GRACE_SECONDS, fetch_local=False)
        for task in running:
            ray.cancel(task, force=True)

    def _send(self, work: object, job: object, memory: float) -> None:
        # Ray would hold a task for ever that asks for more memory than any node has.
        most = max((resources.get("memory", 0) for resources in self._nodes), default=0)
        memory = int(min(memory, most) // MEMORY_STEP * MEMORY_STEP)
        if memory not in self._remotes:
            # The caller tries a lost job again: it knows how to find the part that kills workers.
            self._remotes[memory] = ray.remote(
                num_cpus=1, memory=memory, max_retries=0, runtime_env=self._runtime_env
            )(do_job)
        call, keys = pickling.dumps((work, job), self._shared)
        shared = [self._shared[key][1] for key in keys]
        task = self._remotes[memory].remote(self._name, call, [*keys], *shared)
        self._flights[task] = _Flight(job)

    def _hear(self, task: Any) -> bytes | Lost | None:
        """Read a task's next message. If the job has ended, return its result or a `Lost`."""
        message, flight = _receive(task), self._flights[task]
        self._heard = time.monotonic()
        if isinstance(message, Lost):
            return message
        if isinstance(message, Started):
            flight.node = message.node
            self._compare_versions(message)
            return None
        flight.progress = message.progress
        self._print(message)
        return message.answer

    def _check_cluster(self) -> list[Any]:
        """Give the tasks that went down with a node."""
        died = self._survey()
        running = any(flight.node for flight in self._flights.values())
        self._warn_if_starved(bool(self._flights), running)
        lost = [task for task, flight in self._flights.items() if flight.node in self._dead]
        if died and self._flights:
            self._announce_losses(died)
            lost += self._recall_waiting_tasks()
        return lost

    def _recall_waiting_tasks(self) -> list[Any]:
        """Recall tasks that have not started: Ray may silently have sent them to a dead node."""
        recalled = []
        for task, flight in self._flights.items():
            if flight.node is None and not ray.wait([task], timeout=0)[0]:
                ray.cancel(task, force=True)
                recalled.append(task)
        return recalled


def _receive(task: Any) -> Started | Update | Lost:
    with explained():
        try:
            message: Started | Update = ray.get(next(task))
        except (*_CRASHES, *_LOSSES) as error:
            return Lost(crashed=isinstance(error, _CRASHES))
    return message
