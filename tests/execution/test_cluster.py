"""Somebody else's cluster: real nodes on loopback, whose workers lack the project."""

import json
import math
import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numba
import numpy as np
import psutil
import pytest
import ray

import selfplay
from selfplay.common.errors import InputError
from selfplay.common.user_code import load_reference
from selfplay.experiments.api import run, study, tournament
from tests.execution.loopback import Nodes, end
from tests.experiments.support import MATCHES, all_bits, driver, stored, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with tempfile.TemporaryDirectory(prefix="sp-", dir="/tmp", ignore_cleanup_errors=True) as short:
        cluster = Nodes(tmp_path_factory.mktemp("nodes"), short)
        yield cluster
        cluster.close()


def report_files(out):
    files = (path for path in out.iterdir() if path.is_file() and "selfplay" not in path.name)
    return {path.name: path.read_bytes() for path in files}


def test_a_study_survives_the_loss_of_a_node_and_of_its_driver(bench, undisturbed, nodes, tmp_path):
    out = tmp_path / "out"
    command = ["study", bench.study, "--address", nodes.address, "--move-timeout=inf", "--json"]
    moments = random.Random(0)

    # No worker yet. Those that come later cannot read the learner's file.
    source = bench.learners.read_bytes()
    bench.hold_after(0)
    with driver(command, out, nodes.environment) as process:
        wait_until(lambda: "No worker is available" in process.said(), process)
        bench.learners.unlink()
        nodes.grow_to(2)
        wait_until(lambda: len(bench.held()) == 2, process)
        bench.learners.write_bytes(source)

        nodes.lose_node_of(bench.held()[0])
        (bench.gate / "hold").write_text("." * 12)
        wait_until(lambda: stored(out) >= 2, process)
        time.sleep(moments.random())

    # Leaving `driver` is a SIGKILL. It comes again at random moments, with matches under way.
    for _ in range(2):
        before = stored(out)
        bench.hold_after(12)
        with driver(command, out, nodes.environment) as process:
            wait_until((bench.gate / "matches").exists, process)
            time.sleep(moments.random())
        assert before <= stored(out) < MATCHES

    # The last driver loses a node too, and must play its matches elsewhere by itself.
    before = stored(out)
    nodes.grow_to(2)
    bench.hold_after(3)  # it first replays a match of each earlier driver's
    with driver(command, out, nodes.environment) as process:
        wait_until(lambda: len([w for w in bench.held() if psutil.pid_exists(w)]) >= 2, process)
        nodes.lose_node_of(max(bench.held(), key=lambda w: psutil.Process(w).create_time()))
        bench.release()
        assert process.wait(240) == 0, process.said()
        counts = json.loads(process.printed())
    assert (counts["played"], counts["reused"]) == (MATCHES - before, before)
    assert all_bits(out) == undisturbed

    study(bench.study, out=bench.folder / "undisturbed", workers=0, move_timeout=math.inf)
    assert {"report.html", "gap.png", "gap.pdf", "matches.csv"} <= report_files(out).keys()
    assert report_files(out) == report_files(bench.folder / "undisturbed")


LEAGUE = """
import os, pathlib, time
entrants = [1, 2, 3]
def play(a, b, seed):
    if not (held := pathlib.Path({held!r})).exists():
        held.mkdir()
        (held / str(os.getpid())).touch()
        time.sleep(999)
    return os.urandom(1)[0] / 255
"""


def test_a_node_that_is_lost_fails_no_battle_of_a_league(nodes, tmp_path):
    held = tmp_path / "held"
    (tmp_path / "bots.py").write_text(LEAGUE.format(held=str(held)))
    command = ["league", tmp_path / "bots.py", "--address", nodes.address, "--battles", 60]
    nodes.grow_to(2)
    with driver([*command, "--pairing", "all", "--json"], tmp_path, nodes.environment) as process:
        wait_until(lambda: [*held.glob("*")], process)
        nodes.lose_node_of(int(next(held.iterdir()).name))
        assert process.wait(240) == 0, process.said()
        assert json.loads(process.printed())["battles"] == 60


# A caller who has connected to Ray, and whose learner comes from a module that workers lack.
CALLER = """
import json, socket, sys, time
from unittest import mock
import ray
import selfplay
from selfplay.common.errors import InputError
from selfplay.experiments.api import run, study, tournament
from selfplay.common.progress import Watcher
from selfplay.execution.executor import map_items, open_executor
from selfplay.execution.ray import worker

address, folder = sys.argv[1:]
ray.init(address=address)
sys.path.append(folder)
import learners

game = folder + "/game.csv"
seen = {"package": map_items(lambda _: selfplay.__file__, [0])[0]}

agents = ["hedge", "uniform", learners.Mine(0.3)]
results = tournament(game, agents, rounds=200, seeds=3, out="ranked", report=False)
seen["ranking"] = results.to_json()["ranking"]

with open_executor(None, None, 50, Watcher()) as executor:
    large, jobs, taken, answered = list(range(100_000)), iter(range(50)), [], []
    executor.share(large)
    def next_job():
        if (number := next(jobs, None)) is not None:
            taken.append(len(taken) + 1 - len(answered))
            return number, large
    def work(job, tick):
        job[1].append(None)  # piles up if the worker keeps one copy
        return len(job[1]) - 100_000
    for _, uses in executor.run(work, next_job, lambda _: None):
        answered.append(uses)
seen["most in flight"], seen["most uses of one copy"] = max(taken), max(answered)

results = study(games=game, agents="hedge", pairings=[["hedge", learners.Exits()]],
                rounds=50, seeds=1, out="crashed", report=False)
seen["crash"] = [results.played, *[[f.learner, f.traceback] for f in results.failures]]

def fails_or_sleeps(item):
    if item == 0:
        raise InputError("not this one")
    time.sleep(600)

with mock.patch.object(ray, "cancel", wraps=ray.cancel) as cancel:
    try:
        map_items(fails_or_sleeps, range(2))
    except InputError:
        seen["cancelled"] = cancel.call_count
on_every_cpu = [ray.remote(num_cpus=node["Resources"]["CPU"])(lambda: True).options(
    label_selector={"ray.io/node-id": node["NodeID"]}).remote()
    for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
seen["freed"] = ray.get(on_every_cpu, timeout=120)

ours = socket.socket()
ours.bind(("127.0.0.1", 0))
try:
    run(game, address=f"127.0.0.1:{ours.getsockname()[1]}", out="elsewhere")
except InputError as error:
    seen["other address"] = str(error)

import numpy
numpy.__version__, real = "1.0", numpy.__version__
worker.versions.cache_clear()
class Listener(Watcher):
    say = seen.setdefault("said", []).append
with open_executor(None, None, 3, Listener()) as executor:
    jobs = iter(range(3))
    list(executor.run(lambda job, tick: job, lambda: next(jobs, None), lambda _: None))
seen["versions"] = executor.worker_versions
numpy.__version__ = real

seen["still up"] = ray.is_initialized() and ray.cluster_resources()["CPU"]
json.dump(seen, open("seen.json", "w"))
"""


@pytest.fixture(scope="module")
def caller(bench, nodes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("caller")
    nodes.grow_to(1)
    command = [sys.executable, "-c", CALLER, nodes.address, bench.folder]
    subprocess.run(command, cwd=folder, env=os.environ | nodes.environment, check=True, timeout=400)
    return folder, json.loads((folder / "seen.json").read_text())


def test_the_callers_ray_is_used_and_left_running(caller):
    assert caller[1]["still up"] >= 1
    assert "is connected to the Ray at" in caller[1]["other address"]


def test_an_error_cancels_the_tasks_that_run_on_but_not_the_one_that_is_ending(caller):
    assert caller[1]["cancelled"] == 1
    assert set(caller[1]["freed"]) == {True}


def test_workers_get_the_package_from_the_driver(caller):
    assert "py_modules_files" in caller[1]["package"]


def test_workers_with_other_libraries_are_named_once(caller):
    host = socket.gethostname()
    assert caller[1]["versions"] == {host: {"numpy": np.__version__, "numba": numba.__version__}}
    (said,) = caller[1]["said"]
    assert f"on {host} have numpy {np.__version__}" in said
    assert "this command has numpy 1.0" in said


def test_a_ranking_is_the_same_on_ray_and_in_this_process(caller, bench, tmp_path):
    agents = ["hedge", "uniform", load_reference(bench.learner("Mine"))(0.3)]
    here = tournament(
        bench.game, agents, rounds=200, seeds=3, out=tmp_path, workers=0, report=False
    )
    assert len(here.ranking) == 3
    assert caller[1]["ranking"] == here.to_json()["ranking"]


def test_tasks_in_flight_are_bounded_and_what_they_share_is_sent_once(caller):
    cpus = caller[1]["still up"]
    assert caller[1]["most in flight"] <= 2 * cpus
    assert caller[1]["most uses of one copy"] >= 50 / cpus


def test_a_learner_that_kills_its_worker_is_blamed_and_the_rest_finish(caller):
    played, (learner, reason) = caller[1]["crash"]
    assert (played, learner) == (1, "Exits:eta=0.1")
    assert "worker died 3 times" in reason


def test_an_address_where_nothing_listens_is_refused(tmp_path):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(InputError, match="Cannot join a Ray cluster"):
            run("oneill", address=address, out=tmp_path)


def test_another_version_of_ray_is_refused_with_both_named(nodes, tmp_path):
    program = "import ray; ray.__version__ = '2.0.7'; from selfplay.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, "run", "oneill", "--address", nodes.address],
        cwd=tmp_path,
        env=os.environ | nodes.environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    (message,) = done.stderr.splitlines()
    assert f"runs Ray {ray.__version__} on Python 3." in message
    assert "this command runs Ray 2.0.7 on Python 3." in message


# What `ray job submit --py-modules` does before it starts a command.
UPLOAD = """
import json, sys, ray
ray.init(address=sys.argv[1], runtime_env={"py_modules": ["of_the_job"]})
print(json.dumps({"runtime_env": ray.get_runtime_context().runtime_env, "metadata": {}}))
"""

NEEDS_THE_JOB = """
class Bot:
    def start(self, contexts, actions, rng):
        self.mix = [1 / actions] * actions

    def strategy(self, context):
        return self.mix

    def update(self, context, losses):
        import ray

        if ray.is_initialized() and ray.get_runtime_context().get_task_id():
            print(__import__("of_the_job").WORD)
"""


def test_a_ray_job_uses_its_cluster_unless_workers_are_given(nodes, tmp_path):
    nodes.grow_to(1)
    (tmp_path / "sender/of_the_job").mkdir(parents=True)
    (tmp_path / "sender/of_the_job/__init__.py").write_text("WORD = 'from the job'")
    (tmp_path / "bot.py").write_text(NEEDS_THE_JOB)
    upload = [sys.executable, "-c", UPLOAD, nodes.address]
    config = subprocess.check_output(
        upload, cwd=tmp_path / "sender", env=os.environ | nodes.environment, text=True
    )
    job = nodes.environment | {"RAY_ADDRESS": nodes.address, "RAY_JOB_CONFIG_JSON_ENV_VAR": config}
    small = ["run", "oneill", "--rounds", 2, "--seeds", 1, "--json"]

    with driver([*small, "--a", "bot.py:Bot", "--b", "hedge"], tmp_path / "there", job) as process:
        assert process.wait(240) == 0, process.said()
        assert f"This is a Ray job, so its cluster at {nodes.address}" in process.said()
        assert "from the job" in process.said()
    with driver([*small, "--workers", 1], tmp_path / "here", job) as process:
        assert process.wait(240) == 0, process.said()
        assert "Ray job" not in process.said()


def test_workers_keep_their_kernels_when_the_package_changes(nodes, tmp_path):
    """Ray unpacks each version of the package in another folder."""
    nodes.grow_to(1)
    package = Path(selfplay.__file__).parent
    shutil.copytree(package, tmp_path / "selfplay", ignore=shutil.ignore_patterns("__pycache__"))
    play = (
        "import sys, selfplay as sp; sp.run('oneill', 'hedge', rounds=9, seeds=1, report=False, "
        "address=sys.argv[1], out=sys.argv[2])"
    )

    def kernels_after(name):
        (tmp_path / f"selfplay/{name}.txt").touch()
        command = [sys.executable, "-c", play, nodes.address, name]
        subprocess.run(command, cwd=tmp_path, env=os.environ | nodes.environment, check=True)
        return {path: path.stat().st_mtime_ns for path in nodes.kernels.iterdir()}

    assert kernels_after("first") == kernels_after("second") != {}


def test_a_head_that_dies_ends_the_command_with_a_message(bench, nodes, tmp_path):
    """The last test here, since it ends the cluster."""
    nodes.grow_to(1)
    bench.hold_after(0)
    command = ["study", bench.study, "--address", nodes.address]
    with driver(command, tmp_path / "out", nodes.environment) as process:
        wait_until(bench.held, process)
        end(psutil.Process(nodes.process.pid))
        assert process.wait(30) == 1
        (said,) = [line for line in process.said().splitlines() if not line.startswith("game: ")]
        assert said.startswith("error: The head of the Ray cluster")
    bench.release()
