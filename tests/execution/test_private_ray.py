"""The Ray that we start: whom it talks to, whom it lets in, and what it leaves behind."""

import json
import os
import socket
import subprocess
import sys

import pytest

from selfplay.common.errors import StoppedError
from selfplay.execution.ray.node import Node, NodeSettings
from tests.execution.tracing import can_trace, plain, traced, traced_addresses

pytestmark = pytest.mark.slow

# A caller who imported Ray before us, has settings of their own, and needs Ray twice.
CALLER = """
import json, os, signal, subprocess, sys, time
import psutil, ray, threadpoolctl
from ray._private import ray_constants
from selfplay.common.errors import InputError
from selfplay.common.memory_limit import memory_limit
from selfplay.common.progress import Watcher
from selfplay.execution.executor import map_items, open_executor

JOIN = '''
import sys
from selfplay.execution.ray.connection import joined
with joined(sys.argv[1]):
    print("let in")
'''

def state():
    handler = repr(signal.getsignal(signal.SIGTERM))
    mode = str(ray._raylet.get_authentication_mode())
    return [dict(os.environ), ray_constants.ENABLE_RAY_CLUSTER, handler, mode]

def join(address, token):
    environment = os.environ | {"RAY_AUTH_TOKEN": token}
    environment["RAY_gcs_server_port_wait_time_s"] = "3"  # how long Ray 2.58 tries a wrong token
    command = [sys.executable, "-c", JOIN, address]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    return done.stdout + done.stderr

def fussy(item):
    if item == 3:
        print("item 3")
        os.write(2, b"raw 3")
        raise InputError("three will not do")

def meets_the_other(job, tick):
    name, other, seconds = job
    open(name, "w").close()
    deadline = time.monotonic() + seconds
    while not (met := os.path.exists(other)) and time.monotonic() < deadline:
        time.sleep(0.01)
    return met

def at_once(executor, share, seconds):
    a, b = f"a{share}", f"b{share}"
    jobs, need = iter([(a, b, seconds), (b, a, seconds)]), share * memory_limit()
    ends = executor.run(meets_the_other, lambda: next(jobs, None), lambda _: None, lambda _: need)
    return all([met for _, met in ends])

signal.signal(signal.SIGTERM, lambda *_: seen["signals"].append("heard"))
seen = {"before": state(), "signals": []}
with open_executor(2, None, 100, Watcher()) as executor:
    signal.raise_signal(signal.SIGTERM)
    seen["squares"] = map_items(lambda n: n * n, range(100))  # finds this Ray running
    seen["pools"] = map_items(lambda _: threadpoolctl.threadpool_info(), [0])[0]
    cases = {0.3: 60, 0.6: 1, 2: 1}  # a job's share of the memory, and how long it waits
    seen["at once"] = {share: at_once(executor, share, wait) for share, wait in cases.items()}
    seen["token"], seen["folder"] = os.environ["RAY_AUTH_TOKEN"], os.environ["RAY_TMPDIR"]
    processes = psutil.Process().children(recursive=True)
    seen["commands"] = [" ".join(process.cmdline()) for process in processes]
    sockets = [s for p in (psutil.Process(), *processes) for s in p.net_connections("inet")]
    seen["addresses"] = [end.ip for s in sockets for end in (s.laddr, s.raddr) if end]
    address = ray.get_runtime_context().gcs_address
    seen["right"], seen["wrong"] = join(address, seen["token"]), join(address, "0" * 64)
    try:
        map_items(fussy, range(5))
    except InputError as error:
        seen["error"] = [type(error).__name__, str(error)]
seen["second token"] = map_items(os.getenv, ["RAY_AUTH_TOKEN"], workers=1)[0]
seen["after"] = state()
signal.raise_signal(signal.SIGTERM)
seen["left"] = [p.pid for p in processes if p.is_running() and p.status() != "zombie"]
json.dump(seen, open("seen.json", "w"))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("caller")
    (folder / "caller.py").write_text(CALLER)
    command = [*traced("trace"), sys.executable, "caller.py"]
    long_temp = folder / ("long" * 20)
    long_temp.mkdir()
    settings = {"TMPDIR": str(long_temp), "RAY_AUTH_MODE": "disabled", "HOME": str(folder)}
    settings["OPENBLAS_NUM_THREADS"] = ""  # so that it is we who limit the workers' threads
    with (
        socket.socket() as nobody,
        (folder / "out").open("w") as out,
        (folder / "err").open("w") as err,
    ):
        nobody.bind(("127.0.0.1", 0))
        settings["RAY_ADDRESS"] = f"127.0.0.1:{nobody.getsockname()[1]}"  # must change nothing
        done = subprocess.run(
            command, cwd=folder, env=os.environ | settings, stdout=out, stderr=err, timeout=300
        )
    assert done.returncode == 0, (folder / "err").read_text()
    return folder


@pytest.fixture(scope="module")
def seen(folder):
    return json.loads((folder / "seen.json").read_text())


def test_items_come_back_in_order(seen):
    assert seen["squares"] == [n * n for n in range(100)]


def test_bad_input_in_a_worker_arrives_as_it_was_raised(seen):
    assert seen["error"] == ["InputError", "three will not do"]


def test_a_worker_takes_one_cpu_for_linear_algebra(seen):
    assert {pool["num_threads"] for pool in seen["pools"]} == {1}


def test_every_open_socket_is_on_loopback(seen):
    assert len(seen["addresses"]) > 10
    assert all(plain(address).is_loopback for address in seen["addresses"])


def test_the_server_that_probes_cloud_metadata_never_starts(seen):
    assert any("gcs_server" in command for command in seen["commands"])
    assert not any("dashboard.py" in command for command in seen["commands"])


def test_no_call_ever_names_an_outside_address(folder):
    if not can_trace():
        pytest.skip("needs strace")
    addresses = traced_addresses(folder / "trace")
    assert len(addresses) > 10
    assert all(address.is_loopback for address in addresses)


def test_what_jobs_print_arrives_and_nothing_of_rays_does(folder):
    assert (folder / "out").read_text() == "item 3\n"
    assert (folder / "err").read_text() == "raw 3"


def test_jobs_run_at_once_only_if_they_fit_in_memory(seen):
    assert seen["at once"] == {"0.3": True, "0.6": False, "2": False}


def test_only_the_token_opens_it(seen):
    assert "let in" in seen["right"]
    assert "let in" not in seen["wrong"]
    assert "requires an authentication token" in seen["wrong"]


def test_each_ray_has_a_fresh_token_that_no_command_line_or_file_shows(seen, folder):
    assert len(seen["token"]) == len(seen["second token"]) == 64
    assert seen["token"] != seen["second token"]
    assert not any(seen["token"] in command for command in seen["commands"])
    assert not (folder / ".ray" / "auth_token").exists()


def test_a_ray_that_will_not_start_is_tried_again_and_then_reported():
    refused = pytest.raises(StoppedError, match=r"did not start in 3 tries.*--workers 0")
    with refused, Node(NodeSettings(cpus=-1)) as node:  # Ray refuses such a number of CPUs
        node.address()


def test_sigterm_goes_to_the_callers_handler_while_ray_runs_and_afterwards(seen):
    assert seen["signals"] == ["heard", "heard"]


def test_nothing_is_left_behind(seen):
    assert seen["after"] == seen["before"]
    assert seen["left"] == []
    assert not os.path.exists(seen["folder"])
