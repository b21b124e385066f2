"""A change to a file that a user's code reads is noticed, whichever matches it alters."""

import importlib.metadata
import linecache
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numba
import pytest

from selfplay.common.recording import recording_reads
from selfplay.common.user_code import load_reference
from selfplay.experiments.api import run, tournament
from selfplay.kernels import entries

# The first seed, which is the one that is replayed, does not even read the file.
BOT = """
import glob, os, sqlite3, subprocess, tempfile
from pathlib import Path
import numpy as np
class Bot:
    def start(self, contexts, actions, rng):
        self.share = 0.5 if rng.random() > 0.9 else READ
    def strategy(self, context):
        return [self.share, 1 - self.share]
    def update(self, context, losses):
        pass
"""
QUICK = {"rounds": 40, "seeds": 3, "workers": 0, "report": False}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SHARE", "")
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


def write_data(tenths):
    os.environ["SHARE"] = f"0.{tenths}"
    Path("share.sh").write_text(f"#!/bin/sh\necho 0.{tenths}")
    Path("share.sh").chmod(0o755)
    Path("share.txt").write_text(f"0.{tenths}")
    shutil.rmtree("book", ignore_errors=True)
    Path("book").mkdir()
    for page in range(tenths):
        Path("book", str(page)).touch()
    Path("share.db").unlink(missing_ok=True)
    with closing(sqlite3.connect("share.db")) as connection:
        connection.execute(f"CREATE TABLE t AS SELECT 0.{tenths}")


def with_bot(read="float(open('share.txt').read())", **changes):
    Path("bot.py").write_text(BOT.replace("READ", read))
    return run("penalty-kicks", "bot.py", "uniform", **QUICK | changes)


def gaps(results):
    return [result.nash_gap for result in results]


@pytest.mark.parametrize(
    "read",
    [
        "float(open('share.txt').read())",
        "float(Path(__file__).with_name('share.txt').read_bytes())",
        "float(os.read(os.open('share.txt', os.O_RDWR), 9))",
        "float(np.loadtxt('share.txt'))",
        "len(os.listdir('book')) / 10",
        "len(glob.glob('book/*')) / 10",
        "sqlite3.connect('share.db').execute('SELECT * FROM t').fetchone()[0]",
        "sqlite3.connect('file:share.db', uri=True).execute('SELECT * FROM t').fetchone()[0]",
        "float(os.environ['SHARE'])",
        "float(subprocess.check_output('./share.sh'))",
    ],
)
def test_a_change_that_the_replay_cannot_show_plays_everything_again(read):
    write_data(1)
    old = gaps(with_bot(read))
    assert with_bot(read).played == 0
    write_data(9)
    new = with_bot(read)
    assert (new.played, gaps(new)) == (3, gaps(with_bot(read, out="fresh")))
    assert (gaps(new)[0], gaps(new) != old) == (old[0], True)
    write_data(1)
    again = with_bot(read)
    assert (again.played, gaps(again)) == (0, old)


def test_a_file_that_was_missing_counts_once_it_is_there():
    source = BOT + (
        "def read():\n try: return float(open('share.txt').read())\n except OSError: return 0.3"
    )
    Path("bot.py").write_text(source.replace("READ", "read()"))
    assert [run("penalty-kicks", "bot.py", **QUICK).played for _ in range(2)] == [3, 0]
    write_data(1)
    assert run("penalty-kicks", "bot.py", **QUICK).played == 3


@pytest.mark.parametrize(
    "work",
    [
        "open('log', 'a').write('.') / 10",
        "Path('note').write_text(str(os.urandom(4))) and len(Path('note').read_text()) // 99",
        "tempfile.TemporaryDirectory().cleanup() or tempfile.TemporaryFile().tell()",
    ],
)
def test_files_that_the_code_makes_itself_do_not_count(work):
    assert [with_bot(work).played for _ in range(2)] == [3, 0]


def test_only_the_bot_that_read_the_file_plays_again(capsys):
    write_data(1)
    Path("reader.py").write_text(BOT.replace("READ", "float(open('share.txt').read())"))
    Path("plain.py").write_text(BOT.replace("READ", "0.2"))

    def contest():
        return tournament("penalty-kicks", ["reader.py", "plain.py", "hedge"], **QUICK)

    assert contest().played == 9 * 3
    write_data(2)
    assert contest().played == 5 * 3
    said = capsys.readouterr().err
    assert "reader.py are played again, since share.txt has changed" in said
    assert "plain.py" not in said


def test_a_project_that_was_moved_keeps_its_matches_and_is_still_checked():
    read = "float(Path('share.txt').absolute().read_text())"
    write_data(1)
    with_bot(read)
    os.chdir(shutil.copytree(".", "../moved"))
    assert with_bot(read).played == 0
    write_data(2)
    assert with_bot(read).played == 3


def test_a_dry_run_counts_the_matches_of_a_changed_file(selfplay):
    write_data(1)
    with_bot()
    line = "run penalty-kicks --a bot.py --b uniform --rounds 40 --seeds 3 --dry-run --json"
    assert '"to_play": 0' in selfplay(line)[1]
    write_data(2)
    assert '"to_play": 3' in selfplay(line)[1]


@pytest.mark.slow
def test_workers_record_and_check_files_too():
    write_data(1)
    assert with_bot(workers=1).played == 3
    assert with_bot(workers=1, seeds=4).played == 1
    write_data(2)
    assert with_bot(workers=1, seeds=5).played == 5


@pytest.mark.parametrize(("read", "played"), [("0.2", 0), ("np.loadtxt('share.txt')", 2)])
def test_a_store_with_no_record_of_files_serves_only_code_that_reads_none(read, played):
    write_data(1)
    with_bot(read, seeds=[1, 2])
    with closing(sqlite3.connect("results/selfplay.sqlite")) as connection:
        connection.executescript("DROP TABLE reads; PRAGMA user_version = 2")
    assert [with_bot(read, seeds=[1, 2]).played for _ in range(2)] == [played, 0]


def test_a_search_for_installed_packages_reads_no_data(tmp_path, monkeypatch):
    """numba makes one when it first compiles, so only some runs of a match would show it."""
    for entry in (tmp_path, tmp_path / "python.zip"):
        monkeypatch.syspath_prepend(entry)
    with recording_reads() as recording:
        assert importlib.metadata.entry_points()
    assert not recording.take()[0]


def test_waiting_for_a_kernel_that_is_being_compiled_is_no_read(monkeypatch):
    monkeypatch.setattr(entries, "LONGEST_WAIT", 0.01)
    kernel = Path("cache", "step.kernel")
    with entries._alone_on(kernel), recording_reads() as recording, entries._alone_on(kernel):
        pass
    assert not recording.take()[0]


def test_the_packages_that_a_bot_names_are_recorded():
    with_bot("np.float64(0.2)")
    with closing(sqlite3.connect("results/selfplay.sqlite")) as connection, connection:
        query = "UPDATE reads SET digest = 'older' WHERE path = CAST('package://numpy' AS BLOB)"
        assert connection.execute(query).rowcount == 1
    assert with_bot("np.float64(0.2)").played == 3


def test_to_compile_is_no_read_since_any_match_may_be_the_first_to_need_it():
    Path("bot.py").write_text("def twice(x): return 2 * x")
    twice = numba.njit(load_reference("bot.py:twice"))
    with recording_reads() as recording:
        assert twice(2) == 4
        assert linecache.updatecache("bot.py")  # as for a message about its types
    assert not recording.take()[0]
