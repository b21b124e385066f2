"""Jobs on Ray actors, for work that keeps something costly in its workers, such as an engine.

A task could not do that: it holds its CPUs and GPUs only while it runs, and nobody can tell its
worker to close what it has opened.
"""

import itertools
import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import ray
from ray import exceptions
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from selfplay.common.errors import InputError, StoppedError
from selfplay.common.progress import Watcher
from selfplay.execution.jobs import MAX_CRASHES, Done, Job, Lost, Needs, Tick
from selfplay.execution.ray import pickling
from selfplay.execution.ray.cluster import CHECK_SECONDS, Cluster, explained
from selfplay.execution.ray.resident import Address, Resident, clear_up_after, interrupt

CLOSING_SECONDS = 60
INTERRUPT_SECONDS = 10  # for a worker to leave its job and close
_DEATHS = (exceptions.RayActorError, exceptions.OutOfMemoryError)


@dataclass(eq=False)
class _Worker:
    actor: Any
    awaited: Any  # its greeting, its job's answer or its last note; None while it is idle
    node: str = ""  # once it has greeted
    address: Address | None = None
    job: Any = None
    number: int = 0  # of the job
    sent: float = 0
    died: float | None = None


class OnActors(Cluster):
    def __init__(self, watcher: Watcher, needs: Needs, most_workers: int | None = None) -> None:
        super().__init__(watcher)
        self._needs, self._most_workers = needs, most_workers
        self._resident: Any = ray.remote(
            num_cpus=needs.cpus, num_gpus=needs.gpus, runtime_env=self._runtime_env
        )(Resident)
        self._workers: list[_Worker] = []
        self._numbers, self._false_starts = itertools.count(1), 0
        if self._is_ours and not self._room:
            largest = max((node.get("CPU", 0), node.get("GPU", 0)) for node in self._nodes)
            raise InputError(f"One battle needs {needs}, but the machine has {Needs(*largest)}.")

    @property
    def slots(self) -> int:
        """Twice the workers, so that a batch leaves work for the next to become idle."""
        return 2 * max(self._room, 1)

    @property
    def _room(self) -> int:
        room = sum(map(self._needs.fitting_into, self._nodes))
        return min(room, self._most_workers or room)

    def run(
        self,
        work: Callable[[Job, Tick], Done],
        next_job: Callable[[], Job | None],
        tick: Tick,
        memory: Callable[[Job], float] = lambda _: 0,
    ) -> Iterator[tuple[Job, Done | Lost]]:
        """One job is taken ahead, so that a worker need not wait while the caller reads answers."""
        self.share(work)
        job: Job | None = None
        ended: list[tuple[Job, Done | Lost]] = []
        self._heard = time.monotonic()
        while True:
            job = next_job() if job is None else job
            while job is not None and (idle := self._idle_worker()):
                self._send(idle, work, job)
                job = next_job()
            if ended:
                yield ended.pop(0)
            elif job is None and all(worker.job is None for worker in self._workers):
                return
            else:
                ended = self._listen()

    def close(self) -> None:
        """Have each worker close what it has loaded, and end it."""
        with suppress(StoppedError):  # the head is gone
            self._survey()
            self._drop_dead_nodes()
            try:
                self._close_all([worker for worker in self._workers if worker.address])
            finally:
                for worker in self._workers:
                    ray.kill(worker.actor)

    def _close_all(self, workers: list[_Worker]) -> None:
        busy = [worker for worker in workers if worker.job is not None and not worker.died]
        signals = [self._on_node_of(worker, interrupt) for worker in busy]
        closing = {worker.actor.close.remote(): worker for worker in workers}
        closed = _finished([*closing], INTERRUPT_SECONDS if signals else CLOSING_SECONDS)
        for call in closed:
            with suppress(exceptions.RayError):
                self._print(ray.get(call))
                del closing[call]
        for worker in closing.values():
            ray.kill(worker.actor)
        clearing = [self._on_node_of(worker, clear_up_after) for worker in closing.values()]
        _finished(clearing, INTERRUPT_SECONDS)

    def _idle_worker(self) -> _Worker | None:
        """If there is none, more start. One starts even without room, for an autoscaler to see."""
        idle = next((worker for worker in self._workers if worker.awaited is None), None)
        while not idle and len(self._workers) < max(self._room, 1):
            actor = self._resident.remote(self._needs.cpus)
            self._workers.append(_Worker(actor, actor.greet.remote()))
        return idle

    def _send(self, worker: _Worker, work: object, job: object) -> None:
        call, keys = pickling.dumps((work, job), self._shared)
        shared = [self._shared[key][1] for key in keys]
        worker.job, worker.number, worker.sent = job, next(self._numbers), time.monotonic()
        worker.awaited = worker.actor.do.remote(worker.number, call, [*keys], *shared)

    def _listen(self) -> list[tuple[Any, Any]]:
        """Wait a moment, and give the jobs that have ended."""
        awaited = {worker.awaited: worker for worker in self._workers if worker.awaited is not None}
        ray.wait([*awaited], timeout=0.25)
        ended = [
            ending for call in _finished([*awaited], 0) for ending in self._hear(awaited[call])
        ]
        if time.monotonic() > self._checked + CHECK_SECONDS:
            self._announce_losses(self._survey())
            ended += self._drop_dead_nodes()
            running = any(worker.node for worker in self._workers)
            self._warn_if_starved(True, running, "" if self._room else f"room for {self._needs}")
        return ended

    def _hear(self, worker: _Worker) -> list[tuple[Any, Any]]:
        self._heard = time.monotonic()
        if worker.died:
            self._workers.remove(worker)
            return [(worker.job, self._loss_of(worker))]
        with explained():
            try:
                message, worker.awaited = ray.get(worker.awaited), None
            except _DEATHS as error:
                self._bury(worker, error)
                return []
        if not worker.node:
            started, worker.address = message
            worker.node, self._false_starts = started.node, 0
            self._compare_versions(started)
            return []
        self._print(message)
        job, worker.job = worker.job, None
        return [(job, pickle.loads(message.answer))]

    def _bury(self, worker: _Worker, error: Exception) -> None:
        ray.kill(worker.actor)
        if worker.node:
            worker.died, worker.awaited = time.monotonic(), self._on_node_of(worker, clear_up_after)
            return
        self._workers.remove(worker)
        self._false_starts += 1
        if self._false_starts >= MAX_CRASHES * max(self._room, 1):
            reason = str(error).strip().rpartition("\n")[2]
            raise StoppedError(f"Ray's workers do not start: {reason}") from error

    def _loss_of(self, worker: _Worker) -> Lost:
        try:
            number, progress, seconds = ray.get(worker.awaited)
        except exceptions.RayError:  # its node is gone too
            return Lost(crashed=False)
        if number != worker.number or worker.died is None:
            return Lost(crashed=True)
        return Lost(True, progress, worker.died - worker.sent - seconds)

    def _drop_dead_nodes(self) -> list[tuple[Any, Lost]]:
        gone = [worker for worker in self._workers if worker.node in self._dead]
        for worker in gone:
            self._workers.remove(worker)
            ray.kill(worker.actor)
        return [(worker.job, Lost(crashed=False)) for worker in gone if worker.job is not None]

    def _on_node_of(self, worker: _Worker, function: Callable[[Address], Any]) -> Any:
        place = NodeAffinitySchedulingStrategy(worker.node, soft=False)
        task: Any = ray.remote(function)
        task = task.options(num_cpus=0, scheduling_strategy=place, runtime_env=self._runtime_env)
        return task.remote(worker.address)


def _finished(calls: list[Any], seconds: float) -> list[Any]:
    return ray.wait(calls, num_returns=len(calls), timeout=seconds)[0] if calls else []
