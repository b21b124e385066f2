"""Jobs as Ray tasks: the driver sends them out, hears from them, and watches the cluster."""

import pickle
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import ray
from ray import exceptions

from selfplay.common.errors import InputError, StoppedError
from selfplay.common.progress import Watcher
from selfplay.execution.jobs import Done, Job, Lost, Tick
from selfplay.execution.ray import connection, pickling
from selfplay.execution.ray.worker import Started, Update, do_job, versions

TASKS_PER_CPU = 2  # one runs and one waits, so that no worker waits for the driver
CHECK_SECONDS = 2.0
GRACE_SECONDS = 2.0
PATIENCE_SECONDS = 30.0  # with CPUs that exist, but take none of our tasks
MEMORY_STEP = 10**7  # Ray queues each size of task apart, so there should be few sizes

_CRASHES = (exceptions.WorkerCrashedError, exceptions.OutOfMemoryError)
_LOSSES = (exceptions.NodeDiedError, exceptions.ObjectLostError)


@dataclass
class _Flight:
    """A job that was sent out and has not come back."""

    job: Any
    node: str | None = None  # until the job starts
    progress: float = 0


class OnRay:
    def __init__(self, watcher: Watcher, most_tasks: int | None = None) -> None:
        self.worker_versions: dict[str, dict[str, str]] = {}
        self._watcher, self._most_tasks = watcher, most_tasks
        self._runtime_env = connection.upload_package()
        self._name = uuid.uuid4().hex
        self._remotes: dict[int, Any] = {}  # `do_job` as a task, for each amount of memory
        self._shared: dict[int, tuple[object, Any]] = {}  # holding a value keeps its id its own
        self._flights: dict[Any, _Flight] = {}  # by task
        self._dead: set[str] = set()
        self._heard = time.monotonic()
        self._starved = False
        self._check_cluster()

    @property
    def slots(self) -> int:
        return self._most_tasks or TASKS_PER_CPU * max(self._cpus, 1)

    def share(self, value: object) -> None:
        if id(value) not in self._shared:
            data = np.frombuffer(pickling.dumps(value)[0], np.uint8)  # workers map it, not copy it
            self._shared[id(value)] = value, ray.put(data)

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
        memory = int(min(memory, self._most_memory) // MEMORY_STEP * MEMORY_STEP)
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
        """Take a task's next message. If that ends its job, give the answer or the loss."""
        message, flight = _receive(task), self._flights[task]
        self._heard = time.monotonic()
        if isinstance(message, Lost):
            return message
        if isinstance(message, Started):
            flight.node = message.node
            self._compare_versions(message)
            return None
        flight.progress = message.progress
        sys.stdout.write(message.stdout)
        sys.stderr.write(message.stderr)
        return message.answer

    def _compare_versions(self, worker: Started) -> None:
        if worker.versions not in (versions(), self.worker_versions.get(worker.host)):
            self.worker_versions[worker.host] = worker.versions
            self._watcher.say(
                f"The workers on {worker.host} have {_spelled(worker.versions)}, and this command "
                f"has {_spelled(versions())}. The same seed may give other numbers there."
            )

    def _check_cluster(self) -> list[Any]:
        """Count the nodes and CPUs, and give the tasks that went down with a node."""
        self._checked = time.monotonic()
        nodes = connection.nodes()
        self._known = {None, *(node["NodeID"] for node in nodes)}
        connection.keep_uploaded(self._runtime_env)
        working = [n["Resources"] for n in nodes if n["Alive"] and n["Resources"].get("CPU")]
        self._cpus = int(sum(resources["CPU"] for resources in working))
        self._most_memory = max((resources.get("memory", 0) for resources in working), default=0)
        self._watcher.working_on(len(working), self._cpus)
        self._warn_if_starved()
        died = {n["NodeID"]: n for n in nodes if not n["Alive"] and n["NodeID"] not in self._dead}
        self._dead.update(died)
        lost = [task for task, flight in self._flights.items() if flight.node in self._dead]
        if died and self._flights:
            hosts = ", ".join(node["NodeManagerHostname"] for node in died.values())
            self._watcher.say(f"Lost {hosts}. What was running there starts again elsewhere.")
            lost += self._recall_waiting_tasks()
        return lost

    def _recall_waiting_tasks(self) -> list[Any]:
        """A task that has not started may be on its way to a dead node, and nothing tells."""
        recalled = []
        for task, flight in self._flights.items():
            if flight.node is None and not ray.wait([task], timeout=0)[0]:
                ray.cancel(task, force=True)
                recalled.append(task)
        return recalled

    def _warn_if_starved(self) -> None:
        running = any(flight.node for flight in self._flights.values())
        ignored = not running and self._checked > self._heard + PATIENCE_SECONDS
        starved = bool(self._flights) and (ignored or not self._cpus)
        if starved and not self._starved:
            cause = "are busy with other work" if self._cpus else "are gone, or it has none"
            self._watcher.say(
                f"No worker is available: the cluster's CPUs {cause}. Waiting for one. "
                "Add a node with `ray start`, or press Ctrl-C."
            )
        self._starved = starved


def _spelled(libraries: dict[str, str]) -> str:
    return " and ".join(f"{name} {version}" for name, version in libraries.items())


def _receive(task: Any) -> Started | Update | Lost:
    try:
        message: Started | Update = ray.get(next(task))
    except (*_CRASHES, *_LOSSES) as error:
        return Lost(crashed=isinstance(error, _CRASHES))
    except exceptions.RayTaskError as error:
        if isinstance(error.cause, InputError | StoppedError):
            raise error.cause from None
        if isinstance(error.cause, ImportError):
            raise StoppedError(
                f"A worker cannot import what it needs: {error.cause}. Install that on every "
                "node, and run the command again."
            ) from error
        raise
    except exceptions.RayError as error:
        raise StoppedError(f"Ray failed: {error}") from error
    return message
