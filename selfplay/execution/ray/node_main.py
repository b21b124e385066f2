"""The process that holds one of our Ray nodes. Its arguments are the settings and a folder.

It prints the head's address when the node is up. It ends the node's processes and removes the
folder when its stdin closes or says anything, on SIGTERM, or when the node dies.

Ray has no public way to start so small and so quiet a node. So this reaches into it, the version
is bounded, and a test watches the sockets.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil

from selfplay.common.memory_limit import memory_limit
from selfplay.execution.ray.node import MARK, NodeSettings

LEAST_STORE, MOST_STORE = 80 * 2**20, 500 * 2**20  # for games and answers; the rest goes to disk
AGENT_PORTS = (
    "metrics_agent_port",
    "metrics_export_port",
    "dashboard_agent_listen_port",
    "runtime_env_agent_port",
)


def main() -> None:
    settings, folder = NodeSettings(*json.loads(sys.argv[1])), sys.argv[2]
    over = threading.Event()

    def until_done(task: Callable[[], object]) -> None:
        try:
            task()
        except Exception:
            traceback.print_exc()
        over.set()

    signal.signal(signal.SIGTERM, lambda *_: over.set())
    for task in (lambda: os.read(0, 1), lambda: _hold_node(settings, folder)):
        threading.Thread(target=until_done, args=[task], daemon=True).start()
    while not over.wait(0.5):
        pass
    _kill_descendants()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


def _hold_node(settings: NodeSettings, folder: str) -> None:
    from ray._private import services
    from ray._private.node import Node
    from ray._private.parameter import RayParams
    from ray._raylet import persist_port  # type: ignore[attr-defined]

    class QuietNode(Node):
        def start_api_server(self, *args: object, **keywords: object) -> None:
            """No setting keeps that server from probing cloud metadata addresses."""

        def start_raylet(self, *args: Any, **keywords: Any) -> None:
            session = self.get_session_dir_path()  # type: ignore[no-untyped-call]
            for port in AGENT_PORTS:  # the raylet waits for these, and -1 means unused
                persist_port(session, self.node_id, port, -1)
            super().start_raylet(*args, **keywords)

    cpus, memory = settings.cpus or _cores(), settings.memory or memory_limit()
    cpus = min(cpus, settings.most_cpus or cpus)
    # Ray's two agents serve the dashboard and install runtime environments. We need neither, but
    # Ray insists on starting them, so each becomes a process that only waits.
    idle = subprocess.list2cmdline([sys.executable, "-IS", "-c", "import os; os.read(0, 1)"])
    flags = {
        "--dashboard_agent_command": idle,
        "--runtime_env_agent_command": idle,
        "--num_prestart_python_workers": str(min(cpus, settings.early_workers or cpus)),
    }
    start_process = services.start_ray_process

    def start_with_flags(command: list[str], *args: Any, **keywords: Any) -> Any:
        names = (word.partition("=")[0] for word in command)
        changed = [
            f"{name}={flags[name]}" if name in flags else word
            for name, word in zip(names, command, strict=True)
        ]
        return start_process(changed, *args, **keywords)

    services.start_ray_process = start_with_flags
    parameters = RayParams(
        node_ip_address=settings.ip,
        gcs_address=settings.head,
        num_cpus=cpus,
        memory=memory,
        num_gpus=_gpus(),  # Ray's own look for accelerators would ask cloud metadata services
        resources={"TPU": 0, MARK: 1},
        object_store_memory=min(max(memory // 10, LEAST_STORE), MOST_STORE),
        temp_dir=folder,
        worker_path=os.path.join(os.path.dirname(__file__), "worker_main.py"),
        include_dashboard=False,
        # Workers send what they print with their answers.
        include_log_monitor=False,  # type: ignore[arg-type]
        no_monitor=True,
    )
    node: Any = QuietNode(parameters, head=settings.head is None, shutdown_at_exit=False)
    print(node.gcs_address, flush=True)
    while node.remaining_processes_alive():
        time.sleep(0.5)


def _cores() -> int:
    """The cores that this process may use, within a container's limit."""
    from ray._private.utils import get_num_cpus

    allowed = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return max(1, min(allowed, int(get_num_cpus(override_docker_cpu_warning=True))))


def _gpus() -> int:
    """NVIDIA's, as far as this process may use them."""
    from ray._private.accelerators.nvidia_gpu import NvidiaGPUAcceleratorManager as Nvidia

    if (visible := Nvidia.get_current_process_visible_accelerator_ids()) is not None:
        return len(visible) * ("-1" not in visible)
    return int(Nvidia.get_current_node_num_accelerators())


def _kill_descendants() -> None:
    """A worker that starts just after this finds no node, and ends by itself."""
    descendants = psutil.Process().children(recursive=True)
    for process in descendants:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(descendants, timeout=0.2)


if __name__ == "__main__":
    main()
