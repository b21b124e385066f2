"""A Ray node of our own, which needs a token and contacts nobody outside its cluster.

The node runs in another process, node_main.py. This side does not import Ray, so a command can
start a node first of all, and import and solve while it comes up.
"""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from selfplay.common.errors import StoppedError

LOOPBACK = "127.0.0.1"
MARK = "selfplay"  # a resource that only our own nodes have
KNOCK_SECONDS = 5
MAX_STARTS = 3  # Ray gives a node 30 s to start, and no setting gives it more
LONGEST_TEMP = 24  # Ray adds about 64 bytes to a socket's path, of which a system allows 103

# Ray's settings in lower case tune it. The user's environment overrides these.
_TUNING = {
    "RAY_worker_niceness": "0",  # at Ray's 15, any other program on the machine starves them
    "OMP_NUM_THREADS": "1",  # Ray would set this only after a worker has imported NumPy
    "RAY_enable_worker_prestart": "1",  # with the node, and not when the first job arrives
    "RAY_prestart_worker_first_driver": "0",
    # On a busy machine Ray would take a slow process for a dead one.
    "RAY_gcs_rpc_server_reconnect_timeout_s": "600",
    "RAY_gcs_server_port_wait_time_s": "300",
    "RAY_worker_register_timeout_seconds": "600",
}
# A node that is alone is never given up for dead, not even after a laptop's sleep.
_ALONE = {"RAY_health_check_failure_threshold": "1000000"}


class NodeSettings(NamedTuple):
    cpus: int | None = None  # None for all the cores that we may use
    most_cpus: int | None = None  # since there are no more jobs than this
    early_workers: int | None = None  # how many start before there is work; None for all
    memory: int | None = None  # None for all that we may use
    ip: str = LOOPBACK
    head: str | None = None  # the address to join; None makes this node the head
    alone: bool = True  # whether it is the only node


class Node:
    """Starts at once, and leaves no process or file behind, even if this process is killed."""

    def __init__(self, settings: NodeSettings, token: str | None = None) -> None:
        self.settings, self.token = settings, token or secrets.token_hex(32)
        self._address = ""
        self._start()

    def __enter__(self) -> "Node":
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    @property
    def environment(self) -> dict[str, str]:
        """Of every process in the cluster, the driver too.

        Ray's settings in capitals say which cluster to use and how, as they do inside a Ray job.
        The user's are meant for another cluster.
        """
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not (name.startswith("RAY_") and name.isupper())
        }
        required = {
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # never look for an address, on Linux too
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": self.token,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled:",
            "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
            "RAY_TMPDIR": self.folder,
            "RAY_enable_metrics_collection": "0",  # no agent runs to take them
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        return _TUNING | (_ALONE if self.settings.alone else {}) | inherited | required

    def address(self) -> str:
        """Wait until the node is up, and give the address of its head."""
        starts = 1
        while not self._address:
            assert self._process.stdout is not None
            self._address = self._process.stdout.readline().decode().strip()
            if not self._address:
                reason = self._stop()
                if starts == MAX_STARTS:
                    raise StoppedError(
                        f"Ray did not start in {MAX_STARTS} tries: {reason} Run the command again "
                        "when the machine is less busy, or add --workers 0 to do without Ray."
                    )
                starts += 1
                self._start()
        return self._address

    def _start(self) -> None:
        short = len(os.fsencode(tempfile.gettempdir())) <= LONGEST_TEMP or sys.platform == "win32"
        self.folder = tempfile.mkdtemp(prefix="sp-", dir=None if short else "/tmp")
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed in _stop)
        program = Path(__file__).with_name("node_main.py")
        self._process = subprocess.Popen(
            [sys.executable, "-P", program, json.dumps(self.settings), self.folder],
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            start_new_session=True,  # out of Ctrl-C's reach
        )

    def _stop(self) -> str:
        """End the node, and give the last line that it logged."""
        if self._log.closed:
            return ""
        with suppress(OSError):
            self._process.communicate(b"stop")
        shutil.rmtree(self.folder, ignore_errors=True)  # in case the node was killed
        with self._log as log:
            log.seek(0)
            return log.read().decode(errors="replace").strip().rpartition("\n")[2]


def knock(address: str) -> None:
    """Raise OSError unless something listens at `address`, which is HOST:PORT."""
    host, _, port = address.rpartition(":")
    socket.create_connection((host.strip("[]"), int(port)), KNOCK_SECONDS).close()
