"""Machine code is kept on disk, and never outlives the source that it came from."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from selfplay.kernels.entries import _alone_on

PROGRAM = """
from helper import answer
from selfplay.kernels import INT, entry
def doubled(n):
    return 2 * answer(n)
print(entry(doubled, INT).call(1))
"""
HELPER = """
from selfplay.kernels import inline
@inline
def answer(n):
    return n + {}
"""


@pytest.fixture
def answer(tmp_path):
    """What a new process prints, when the helper in another file adds `step`."""

    def answer(step, cache=tmp_path / "cache"):
        (tmp_path / "program.py").write_text(PROGRAM)
        (tmp_path / "helper.py").write_text(HELPER.format(step))
        environment = os.environ | {"SELFPLAY_CACHE": str(cache)}
        command = [sys.executable, "-B", tmp_path / "program.py"]
        return int(subprocess.check_output(command, env=environment))

    return answer


def test_code_is_compiled_once_and_again_after_an_edit_to_another_file(answer, tmp_path):
    assert answer(10) == 22
    (kept,) = (tmp_path / "cache").iterdir()
    written = kept.stat().st_mtime_ns
    assert answer(10) == 22
    assert kept.stat().st_mtime_ns == written
    assert answer(20) == 42


def test_a_file_that_was_cut_short_is_written_again(answer, tmp_path):
    answer(10)
    (kept,) = (tmp_path / "cache").iterdir()
    size = kept.stat().st_size
    kept.write_bytes(kept.read_bytes()[: size // 2])
    assert answer(10) == 22
    assert kept.stat().st_size > size // 2


def test_a_cache_that_cannot_be_written_is_done_without(answer, tmp_path):
    assert answer(10, cache=tmp_path / "helper.py" / "cache") == 22


def test_processes_that_need_one_kernel_at_once_compile_it_once(tmp_path):
    slow = """
import sys, time
from selfplay.kernels import entries
def slowly(*arguments, compile=entries._compile):
    print("compiling", file=sys.stderr)
    time.sleep(3)
    return compile(*arguments)
entries._compile = slowly
"""
    (tmp_path / "program.py").write_text(slow + PROGRAM)
    (tmp_path / "helper.py").write_text(HELPER.format(10))
    keys = {"env": os.environ | {"SELFPLAY_CACHE": str(tmp_path / "cache")}, "text": True}
    keys |= {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    started = [subprocess.Popen([sys.executable, tmp_path / "program.py"], **keys) for _ in "abc"]
    printed = "".join(process.communicate()[0] for process in started)
    assert sorted(printed.split()) == ["22", "22", "22", "compiling"]


def test_the_lock_is_deleted_only_once_it_is_free(tmp_path, monkeypatch):
    """Windows refuses to delete a file that is open."""
    unlink, held = Path.unlink, []

    def watched(path, **keys):
        held.append(str(path) in {file.path for file in psutil.Process().open_files()})
        unlink(path, **keys)

    monkeypatch.setattr(Path, "unlink", watched)
    with _alone_on(tmp_path / "kernel.code"):
        assert list(tmp_path.iterdir())
    assert (any(held), list(tmp_path.iterdir())) == (False, [])
