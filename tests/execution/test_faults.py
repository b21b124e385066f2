"""Faults on a private Ray. After each, the results are those of an undisturbed study."""

import json
import os
import signal
import sys

import psutil
import pytest

from selfplay.common.errors import InputError
from selfplay.experiments.api import load_results, study
from tests.experiments.support import MATCHES, alive, all_bits, driver, query, stored, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def out(tmp_path, bench, undisturbed):
    yield tmp_path / "out"
    bench.release()


def held_with_some_saved(bench, out, process):
    wait_until(lambda: bench.held() and stored(out), process)
    return psutil.Process(process.pid).children(recursive=True)


def ray_folder(processes):
    return next(p.cmdline()[-1] for p in processes if "node_main" in " ".join(p.cmdline()))


def test_a_killed_worker_and_a_second_driver(bench, undisturbed, out):
    bench.hold_after(3)
    with driver(["study", bench.study, "--workers", 2, "--json"], out) as process:
        children = held_with_some_saved(bench, out, process)
        with pytest.raises(InputError, match="Another selfplay is running"):
            study(bench.study, out=out, workers=0)
        assert 0 < len(load_results(out).frame()) <= 3  # reading is allowed all the while

        next(child for child in children if child.pid in bench.held()).kill()
        bench.release()
        assert process.wait(240) == 0, process.said()
        assert json.loads(process.printed())["played"] == MATCHES
    assert all_bits(out) == undisturbed
    assert not alive(children)


def test_ctrl_c(bench, undisturbed, out):
    bench.hold_after(1)
    with driver(["study", bench.study, "--workers", 1], out) as process:
        children = held_with_some_saved(bench, out, process)
        folder = ray_folder(children)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == 130
        assert "run the command again" in process.said()
        assert "Traceback" not in process.said()
    assert not alive(children)
    assert not os.path.exists(folder)
    assert bench.finish(out).reused == 1
    assert all_bits(out) == undisturbed


def test_a_killed_driver_leaves_no_process_and_no_lock(bench, undisturbed, out):
    bench.hold_after(1)
    with driver(["study", bench.study, "--workers", 1], out) as process:
        children = held_with_some_saved(bench, out, process)
        folder = ray_folder(children)
        process.kill()
    wait_until(lambda: not alive(children), seconds=20)  # Ray alone would take a minute
    assert not os.path.exists(folder)
    assert bench.finish(out).reused == 1
    assert all_bits(out) == undisturbed


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_a_write_that_fails_as_on_a_full_disk(bench, undisturbed, out):
    bench.hold_after(1)
    with driver(["study", bench.study, "--workers", 1], out) as process:
        children = held_with_some_saved(bench, out, process)
        room = (out / "selfplay.sqlite").stat().st_size + 6000
        psutil.Process(process.pid).rlimit(psutil.RLIMIT_FSIZE, (room, room))
        bench.release()
        assert process.wait(240) == 1
        assert "If the disk is full" in process.said()
        assert "Traceback" not in process.said()
    assert not alive(children)
    assert query(out, "PRAGMA integrity_check") == [("ok",)]
    assert 0 < bench.finish(out).reused < MATCHES
    assert all_bits(out) == undisturbed
