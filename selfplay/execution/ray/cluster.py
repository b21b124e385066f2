"""What the driver does for tasks and actors alike: share values, and watch the cluster."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import ray
from ray import exceptions

from selfplay.common.errors import InputError, StoppedError
from selfplay.common.progress import Watcher
from selfplay.execution.ray import connection, pickling
from selfplay.execution.ray.worker import Started, Update, versions

CHECK_SECONDS = 2.0
PATIENCE_SECONDS = 30.0  # with CPUs that exist, but take none of our work


class Cluster:
    def __init__(self, watcher: Watcher) -> None:
        self.worker_versions: dict[str, dict[str, str]] = {}
        self._watcher = watcher
        self._runtime_env = connection.upload_package()
        self._is_ours = not self._runtime_env
        self._shared: dict[int, tuple[object, Any]] = {}  # holding a value keeps its id its own
        self._dead: set[str] = set()
        self._heard = time.monotonic()
        self._starved = False
        self._survey()

    def share(self, value: object) -> None:
        if id(value) not in self._shared:
            data = np.frombuffer(pickling.dumps(value)[0], np.uint8)  # workers map it, not copy it
            self._shared[id(value)] = value, ray.put(data)

    def _survey(self) -> list[str]:
        """Count the nodes and CPUs, and give the hosts that have died since the last time."""
        self._checked = time.monotonic()
        nodes = connection.nodes()
        self._known = {None, *(node["NodeID"] for node in nodes)}
        connection.keep_uploaded(self._runtime_env)
        # The resources of each that can work.
        self._nodes = [n["Resources"] for n in nodes if n["Alive"] and n["Resources"].get("CPU")]
        self._cpus = int(sum(resources["CPU"] for resources in self._nodes))
        self._watcher.working_on(len(self._nodes), self._cpus)
        died = {n["NodeID"]: n for n in nodes if not n["Alive"] and n["NodeID"] not in self._dead}
        self._dead.update(died)
        return [node["NodeManagerHostname"] for node in died.values()]

    def _announce_losses(self, hosts: list[str]) -> None:
        if hosts:
            self._watcher.say(
                f"Lost {', '.join(hosts)}. What was running there starts again elsewhere."
            )

    def _warn_if_starved(self, waiting: bool, running: bool, lacking: str = "") -> None:
        ignored = not running and self._checked > self._heard + PATIENCE_SECONDS
        starved = waiting and bool(ignored or lacking or not self._cpus)
        if starved and not self._starved:
            cause = "the cluster's CPUs are " + (
                "busy with other work" if self._cpus else "gone, or it has none"
            )
            self._watcher.say(
                f"No worker is available: {f'no node has {lacking}' if lacking else cause}. "
                "Waiting for one. Add a node with `ray start`, or press Ctrl-C."
            )
        self._starved = starved

    def _compare_versions(self, worker: Started) -> None:
        if worker.versions not in (versions(), self.worker_versions.get(worker.host)):
            self.worker_versions[worker.host] = worker.versions
            self._watcher.say(
                f"The workers on {worker.host} have {_spelled(worker.versions)}, and this command "
                f"has {_spelled(versions())}. The same seed may give other numbers there."
            )

    def _print(self, update: Update) -> None:
        sys.stdout.write(update.stdout)
        sys.stderr.write(update.stderr)


def _spelled(libraries: dict[str, str]) -> str:
    return " and ".join(f"{name} {version}" for name, version in libraries.items())


@contextmanager
def explained() -> Iterator[None]:
    """Turn what Ray raises for a call into one of our errors."""
    try:
        yield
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
