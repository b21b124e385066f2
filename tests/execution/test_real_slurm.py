"""`srun`, `salloc` and the example's batch script, under Slurm itself where it is installed."""

import shlex
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.execution import hosts, real_slurm
from tests.experiments.support import MATCHES, alive, all_bits, query, stored, wait_until

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples" / "study.sbatch"
LEAGUE = """
import os, random, socket, time
entrants = [1, 2, 3]
def play(a, b, seed, context=0):
    os.makedirs(os.path.join({played_on!r}, socket.gethostname()), exist_ok=True)
    if len(os.listdir({played_on!r})) < 3:
        time.sleep(0.1)  # or the league could be over before the last node has joined
    return random.random() < a / (a + b + context)
"""


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    if reason := real_slurm.why_not() or hosts.why_not():
        pytest.skip(reason)
    made = hosts.Hosts(3)
    try:
        yield real_slurm.Slurm(made, tmp_path_factory.mktemp("slurm"))
    finally:
        made.close()


def holding(bench):
    return {worker // hosts.IDS_PER_HOST for worker in bench.held()}


def typed(shell, line):
    """In a terminal, and in a shell that stays to run more."""
    command = f"{shell} --pty sh -c {shlex.quote(f'{line} && true')}"
    return f"script -qec {shlex.quote(command)} /dev/null"


def assert_nothing_is_left(slurm, out):
    def is_ours(process):
        with suppress(psutil.NoSuchProcess):  # it may end at any moment
            return not process.name().startswith(("slurm", "munged"))

    def ours():
        return [p for n in range(3) for p in alive(slurm.hosts.processes(n)) if is_ours(p)]

    wait_until(lambda: not ours(), seconds=30)
    assert not list(out.glob(".selfplay-slurm*"))


def test_srun_in_the_shell_of_salloc_is_one_study_on_all_nodes(slurm, bench, undisturbed, tmp_path):
    shell = "salloc -N3 -n3 srun --interactive --preserve-env"
    bench.hold_after(0)
    with ThreadPoolExecutor(1) as thread:
        line = typed(shell, f"srun selfplay study {bench.study} --out {tmp_path}")
        printed = thread.submit(slurm.run, line)
        try:
            wait_until(lambda: holding(bench) == {0, 1, 2} or printed.done())
            assert holding(bench) == {0, 1, 2}, printed.result()
        finally:
            bench.release()
    assert printed.result().count(f"Played {MATCHES} matches") == 1
    assert all_bits(tmp_path) == undisturbed
    assert_nothing_is_left(slurm, tmp_path)


@pytest.mark.parametrize(
    "shell", ["salloc -N3 -n3 srun --interactive --preserve-env", "srun -N3 -n3"]
)
def test_a_command_without_srun_waits_for_no_other_task(slurm, tmp_path, shell):
    # `srun --pty` starts a shell on every node, and only the first has the user's terminal.
    line = f"test -t 0 || exit 0; selfplay run oneill --rounds 9 --seeds 2 --out {tmp_path}"
    printed = slurm.run(typed(shell, line))
    assert "Played 2 matches" in printed
    assert "nodes" not in printed


def test_the_example_resumes_on_fewer_nodes_after_scancel(slurm, bench, undisturbed, tmp_path):
    def submit(nodes, *options):
        asked = [f"--nodes={nodes}", "--cpus-per-task=1", f"--output={tmp_path}/log", *options]
        return slurm.run(f"sbatch --parsable {' '.join(asked)} {EXAMPLE} {bench.study} {tmp_path}")

    bench.hold_after(4)
    job = submit(3)
    wait_until(lambda: holding(bench) == {0, 1, 2} and stored(tmp_path))
    slurm.run(f"scancel {job}")
    assert_nothing_is_left(slurm, tmp_path)
    before = stored(tmp_path)
    bench.release()
    submit(2, "--wait")
    assert (
        f"Played {MATCHES - before} matches and reused {before}" in (tmp_path / "log").read_text()
    )
    assert query(tmp_path, "SELECT count(*) FROM invocations") == [(2,)]
    assert all_bits(tmp_path) == undisturbed
    assert_nothing_is_left(slurm, tmp_path)


@pytest.mark.parametrize(
    ("command", "more"),
    [
        ("league {} --battles 2000 --pairing all", ""),
        ("league {} --battles 2000 --by-context --at-once 60", "against = contexts = [2, 5]"),
        ("compare {} 3 2 --elo 0,5 --at-once 60", ""),
    ],
    ids=["one population", "two by context", "comparison"],
)
def test_a_league_is_played_on_all_nodes(slurm, tmp_path, command, more):
    (played_on := tmp_path / "hosts").mkdir()
    (tmp_path / "bots.py").write_text(LEAGUE.format(played_on=str(played_on)) + more)
    line = f"selfplay {command.format(tmp_path / 'bots.py')} --out {tmp_path}"
    assert "on 3 nodes" in slurm.run(f"srun -N3 -n3 {line}/slurm 2>&1")
    assert sorted(host.name for host in played_on.iterdir()) == ["host-0", "host-1", "host-2"]
    slurm.run(f"{line}/alone --workers 0")
    logs = [(tmp_path / place / "battles.csv").read_text() for place in ("slurm", "alone")]
    assert logs[0] == logs[1]
    assert_nothing_is_left(slurm, tmp_path / "slurm")
