"""What a job or a container allows, what a folder cannot do, and how progress is told."""

import errno
import fcntl
import os
import re
import time
from pathlib import Path

import psutil
import pytest

from selfplay.common import progress
from selfplay.common.errors import InputError
from selfplay.common.memory_limit import cgroup_limits, memory_limit
from selfplay.execution import slurm
from selfplay.experiments.api import run


@pytest.fixture
def job(monkeypatch):
    """Sets Slurm's variables."""

    def set_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"SLURM_{name}", str(value))
        memory_limit.cache_clear()

    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(12), raising=False)
    yield set_variables
    memory_limit.cache_clear()


@pytest.mark.parametrize(
    ("groups", "files", "limits"),
    [
        ("0::/", {"memory.max": 5}, [5]),  # a container sees its own group as the root
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": 7}, [7]),
        ("3:cpu:/a\n4:memory:/docker/a", {"memory/memory.limit_in_bytes": 9}, [9]),
        ("4:memory:/a\n0::/", {"memory/a/memory.limit_in_bytes": 3, "memory/b/memory.max": 1}, [3]),
    ],
)
def test_the_limits_of_control_groups(tmp_path, groups, files, limits):
    texts = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{n}": text for n, text in files.items()}
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert list(cgroup_limits(tmp_path)) == limits


def test_the_memory_of_a_slurm_job(job):
    job(MEM_PER_NODE=0)
    assert 2**28 < memory_limit() <= psutil.virtual_memory().total
    job(MEM_PER_CPU=50, CPUS_ON_NODE=4)
    assert memory_limit() == 200 * 2**20
    job(MEM_PER_NODE=100, STEP_ID=0, STEP_NUM_TASKS=2, GTIDS="0,1")
    assert slurm.Step.current(Path()).node_settings().memory == 50 * 2**20


def test_a_match_too_large_for_the_job_is_refused(job, selfplay):
    command = "run patrol --a estochad --policies thresholds --rounds 1e6 --dry-run"
    assert selfplay(command)[0] == 0
    job(MEM_PER_NODE=100)
    code, _, said = selfplay(command)
    assert code == 2
    assert "can spare" in said


@pytest.mark.parametrize(
    ("variables", "cpus", "shared"),
    [
        ({}, None, False),
        ({"NTASKS": 4, "PROCID": 0, "CPUS_ON_NODE": 8, "CPUS_PER_TASK": 2}, 8, False),  # no srun
        ({"STEP_ID": 4294967290, "NTASKS": 4, "CPUS_ON_NODE": 8}, 8, False),  # salloc's shell
        ({"STEP_ID": 0, "NTASKS": 4, "STEP_NUM_TASKS": 1, "CPUS_ON_NODE": 3}, 3, False),
        ({"STEP_ID": 0, "NTASKS": 4, "CPUS_ON_NODE": 8, "CPUS_PER_TASK": 5}, 5, True),
        ({"STEP_ID": 0, "NTASKS": 4, "CPUS_ON_NODE": 8, "GTIDS": "2,3"}, 4, True),
        ({"STEP_ID": 0, "NTASKS": 4, "CPUS_ON_NODE": 64}, 12, True),  # bound to fewer
    ],
)
def test_what_slurm_gave_to_a_task(job, variables, cpus, shared):
    job(**variables)
    assert slurm.cpus() == cpus
    assert (slurm.Step.current(Path()) is not None) == shared


def test_a_letter_that_others_could_have_written_is_ignored(job, tmp_path, monkeypatch):
    job(STEP_ID=0, NTASKS=2, PROCID=1)
    step = slurm.Step.current(tmp_path)
    monkeypatch.setattr(slurm, "WAIT_SECONDS", 0)

    def serve(mode):
        step.letter(1).write_text('{"exit": 5}')
        step.letter(1).chmod(mode)
        return slurm.serve(step)

    assert serve(0o600) == 5
    with pytest.raises(slurm.StoppedError, match=r"did not respond within.*same --out"):
        serve(0o666)


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_a_folder_without_locks_is_called_that(tmp_path, monkeypatch, code):
    def unsupported(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", unsupported)
    with pytest.raises(InputError, match="has no file locks"):
        run("oneill", rounds=10, workers=0, out=tmp_path)


def test_a_log_file_gets_nodes_cpus_and_the_time_left(capsys, monkeypatch):
    monkeypatch.setattr(progress, "LOG_SECONDS", 0)
    with progress.progress_bar("matches") as bar:
        bar.working_on(3, 96)
        for done in (1, 2, 3):
            time.sleep(0.01)
            bar.advance(done, 10_000)
    last = capsys.readouterr().err.splitlines()[-1]
    assert re.fullmatch(r"3 of 10,000 matches \(0%\) on 3 nodes, 96 CPUs, \d+:\d\d:\d\d left", last)


@pytest.mark.parametrize(
    ("terminal", "is_the_task", "shared"),
    [("/dev/pts/1", False, False), ("/dev/pts/1", True, True), (None, False, True)],
)
def test_a_command_in_a_tasks_shell_works_alone(job, monkeypatch, terminal, is_the_task, shared):
    monkeypatch.setattr("psutil.Process.terminal", lambda _: terminal)
    job(STEP_ID=0, NTASKS=4, PTY_PORT=1, TASK_PID=os.getpid() * is_the_task)
    assert (slurm.Step.current(Path()) is not None) == shared
