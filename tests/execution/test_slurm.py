"""`srun selfplay ...` on real Ray across test hosts, with Slurm's variables imitated."""

import json
import re
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from tests.execution.hosts import IDS_PER_HOST, Hosts, why_not
from tests.execution.tracing import can_trace, traced, traced_addresses
from tests.experiments.support import MATCHES, alive, all_bits, stored, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def hosts(bench):
    if reason := why_not():
        pytest.skip(reason)
    made = Hosts(3)
    yield made
    bench.release()
    made.close()


def holding(bench):
    """The hosts on which a match is held."""
    return {worker // IDS_PER_HOST for worker in bench.held()}


def exit_codes(tasks):
    return [task.wait(240) for task in tasks]


def assert_only_we_spoke(task):
    ours = re.compile(r"game: Read|Lost|\d+ of \d+ matches|Played")
    assert [line for line in task.said().splitlines() if not ours.match(line)] == []


def assert_nothing_is_left(hosts, out):
    wait_until(lambda: not any(alive(hosts.processes(n)) for n in range(3)), seconds=20)
    assert not list(out.glob(".selfplay-slurm*"))


def test_hosts_come_and_go_and_are_shared_with_other_jobs(bench, undisturbed, hosts, tmp_path):
    """One test, so that the other jobs run in the minute for which Ray waits for a silent host."""
    out, traces = tmp_path / "out", [tmp_path / f"trace-{n}" for n in range(3)]

    def start(n):
        command = ["study", bench.study, "--move-timeout", "inf", "--json"]
        return hosts.task(1, n, 3, command, out, through=traced(traces[n]))

    def raylets(n):
        return {p for p in alive(hosts.processes(n)) if p.name() == "raylet"}

    bench.hold_after(0)
    tasks = [start(1), first := start(0)]
    wait_until(lambda: holding(bench) == {0, 1}, first)
    tasks.append(start(2))
    wait_until(lambda: holding(bench) == {0, 1, 2}, first)

    letter = next(out.glob(".selfplay-slurm*"))
    assert letter.stat().st_mode & 0o777 == 0o600
    token = json.loads(letter.read_text())["token"]
    assert not any(token in " ".join(p.cmdline()) for p in alive(hosts.processes(1)))

    hosts.cut_off(2)
    cut_off = raylets(2)
    failing = ["run", bench.game, "--a", bench.learner("Raises"), "--rounds", 50, "--seeds", 2]
    others = [hosts.task(2, n, 2, failing, tmp_path / "other") for n in range(2)]
    others += [hosts.task(3, n, 2, ["run", "nonesuch"], out) for n in range(2)]
    wait_until(lambda: "Lost host-2." in first.said(), first, seconds=90)
    assert exit_codes(others) == [1, 1, 2, 2]

    # Only the last matches are held, so the cut-off host ends its own with nobody to hear it.
    (bench.gate / "hold").write_text("." * (MATCHES - 2))
    wait_until(lambda: stored(out) >= MATCHES - 10, first, seconds=90)
    hosts.reconnect(2)
    wait_until(lambda: raylets(2) - cut_off, first)
    bench.release()

    assert exit_codes(tasks) == [0, 0, 0]
    assert json.loads(first.printed())["played"] == MATCHES
    assert all_bits(out) == undisturbed
    assert re.search(r"40 of 40 matches \(100%\) on ([23]) nodes, \1 CPUs", first.said())
    assert_only_we_spoke(first)
    assert tasks[0].said() == tasks[0].printed() == tasks[2].said() == ""
    assert_nothing_is_left(hosts, out)
    if can_trace():
        named = {address for trace in traces for address in traced_addresses(trace)}
        outside = {str(a) for a in named if not (a.is_loopback or a.is_unspecified)}
        assert outside == set(hosts.addresses)


def test_a_study_outlives_its_head_its_time_and_its_home(bench, undisturbed, hosts, tmp_path):
    out = tmp_path / "out"

    def submit(job, nodes):
        bench.hold_after(4)
        before = stored(out)
        tasks = [hosts.task(job, n, nodes, ["study", bench.study], out) for n in range(nodes)]
        wait_until(lambda: len(holding(bench)) == nodes and stored(out) > before, tasks[0])
        return tasks

    first, second = submit(job=1, nodes=2)
    psutil.Process(first.pid).children()[0].kill()
    assert second.wait(60) == 1
    assert second.said() == "error: The job's first task is gone, so this one ends too.\n"
    assert_nothing_is_left(hosts, out)

    tasks = submit(job=2, nodes=3)
    for process in [p for n in range(3) for p in hosts.processes(n)]:
        with suppress(psutil.NoSuchProcess):
            process.terminate()  # as Slurm does when time is up
    assert exit_codes(tasks) == [128 + signal.SIGTERM] * 3
    assert "Traceback" not in tasks[0].said()
    assert "run the command again" in tasks[0].said()
    assert_nothing_is_left(hosts, out)

    bench.release()
    before = stored(out)
    homeless = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"], "/dev/null/home")
    last = hosts.task(3, 0, 1, ["study", bench.study, "--json"], out, homeless)
    assert last.wait(240) == 0, last.said()
    assert json.loads(last.printed())["reused"] == before > 0
    assert all_bits(out) == undisturbed


def test_a_node_with_other_software_names_both(hosts, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    theirs = "selfplay 0.0.1, Ray 2.0.0 and Python 3.11.0"
    # The task only knocks at the head's port, so any listener will do.
    listen = "import socket, sys; s = socket.create_server(('10.77.0.1', 7000)); print(); input()"

    command = [sys.executable, "-uc", listen]
    with hosts.all[0].start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as head:
        head.stdout.readline()
        letter = out / ".selfplay-slurm-1.0.0-1"
        letter.touch(0o600)
        letter.write_text(
            json.dumps({"address": "10.77.0.1:7000", "token": "", "software": theirs})
        )
        task = hosts.task(1, 1, 2, ["run", "oneill"], out)
        assert task.wait(60) == 2
        head.communicate(b"\n")
    assert re.search(rf"host-1 has selfplay \S+, Ray 2\.\d\d.*{theirs}", task.said())
