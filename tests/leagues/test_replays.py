"""Changes outside a league's code: some leave a record, and others show only in a replay."""

import importlib
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.leagues.support import STRENGTHS, assert_same, duel, hold, never_the_same, unrecorded

FEW = {"pairing": "all", "battles": 16}
ALL = {"pairing": "all", "battles": 600}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for place in ("bin", "site-packages", "own"):
        Path(place).mkdir()
        monkeypatch.syspath_prepend(tmp_path / place)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("DEPTH", "")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    forget_modules()


def forget_modules():
    for name in ("own_sim", "own_settings", "installed_sim", "installed_core"):
        sys.modules.pop(name, None)
    importlib.invalidate_caches()


def write_everything(**changed):
    value = dict.fromkeys(WAYS, 1) | changed
    os.environ["DEPTH"] = str(value["variable"])
    Path("bin/engine").write_text(f"#!/bin/sh\necho {value['program']}")
    Path("bin/engine").chmod(0o755)
    Path("engine.sh").write_text(f"echo {value['script']}")
    Path("own/own_sim.py").write_text("from own_settings import DEPTH")
    Path("own/own_settings.py").write_text(f"DEPTH = {value['module']}")
    Path("site-packages/installed_sim.py").write_text("import installed_core")
    Path("site-packages/installed_core.py").write_text(f"DEPTH = {value['package']}")
    Path("book 1.db").unlink(missing_ok=True)
    with closing(sqlite3.connect("book 1.db")) as connection:
        connection.execute(f"CREATE TABLE t AS SELECT {value['database']}")
    forget_modules()
    importlib.import_module("own_sim"), importlib.import_module("installed_sim")


def import_statement():
    import own_sim  # noqa: F401


def run(*words, **keys):
    subprocess.run(*words, capture_output=True, check=True, **keys)


WAYS = {
    "variable": [lambda: os.environ["DEPTH"], lambda: os.getenv("DEPTH")],
    "program": [
        lambda: run(["engine"]),
        lambda: run(["./engine"], cwd="bin"),
        lambda: run("true && engine | cat", shell=True),
        lambda: os.system("engine >/dev/null"),
    ],
    "script": [lambda: run(["sh", os.path.join(".", "engine") + ".sh"])],
    "module": [import_statement, lambda: importlib.import_module("own_sim")],
    "package": [lambda: __import__("installed_sim")],
    "database": [lambda: sqlite3.connect("file:book%201.db?mode=ro", uri=True).close()],
}


@pytest.mark.parametrize(
    ("what", "use"), [(what, use) for what, uses in WAYS.items() for use in uses]
)
def test_what_a_battle_used_is_recorded_and_nothing_else(what, use):
    """The results do not depend on it, so no replay could tell."""

    def play(a, b, seed):
        use()
        return duel(a, b, seed)

    played = []
    for changed in ({}, dict.fromkeys(WAYS.keys() - {what}, 2), {what: 2}, {}):
        write_everything(**changed)
        played.append(hold("out", play=play, **FEW).played)
    assert played == [16, 0, 16, 0]


def test_a_package_that_the_code_names_is_known_by_its_installers_record(capfd):
    def played_after_installing(version, bytecode):
        write_everything()
        for old in Path("site-packages").glob("*.dist-info"):
            old.rename("site-packages/old")
        Path("site-packages/old").mkdir(exist_ok=True)
        notes = Path("site-packages/old").rename(f"site-packages/sim-{version}.dist-info")
        (notes / "RECORD").write_text(f"installed_sim.py,sha256=x,1\n{bytecode}.pyc,,\n")
        simulator = sys.modules["installed_sim"]
        return hold("out", play=lambda *game: simulator and duel(*game), **FEW).played

    installs = [("1.0", "a"), ("1.0", "b"), ("1.1", "b")]
    assert [played_after_installing(*one) for one in installs] == [16, 0, 16]
    assert "since the package installed_sim has changed" in capfd.readouterr().err


def through_a_temporary_file():
    with tempfile.TemporaryDirectory() as folder:
        run("echo $$ > answer", shell=True, cwd=folder, env={})
        return Path(folder, "answer").read_text()


@pytest.mark.parametrize(
    "work",
    [
        lambda: run(["true"], env={**os.environ, "SEED": "1"}),
        lambda: run(["sh", "-c", "echo $$ >> $0", "output"]),
        lambda: (run(["sh", "-c", "echo $$ >> $0", "output"]), Path("output").read_text()),
        lambda: os.environ.setdefault("QUIET", "1") + os.environ["QUIET"],
        through_a_temporary_file,
    ],
)
def test_the_battles_own_work_and_a_copy_of_the_environment_are_no_change(work):
    def play(a, b, seed):
        work()
        return duel(a, b, seed)

    for depth, played in (("1", 16), ("2", 0), ("3", 0)):
        os.environ["DEPTH"] = depth
        assert hold("out", play=play, **FEW).played == played
        os.environ.pop("QUIET", None)


def test_a_traceback_does_not_make_the_script_a_file_that_battles_read():
    source = "def play(a, b, seed): return 1 / (seed % 4 > 0) * (a > b)\n"
    for comment, some_played in (("", True), ("# edited", False)):
        Path("script.py").write_text(source + comment)
        exec(compile(source, "script.py", "exec"), script := {})
        with pytest.warns(RuntimeWarning, match="ZeroDivisionError"):
            assert bool(hold("out", play=script["play"], **FEW).played) == some_played


def test_stored_battles_of_every_entrant_are_replayed_and_do_not_count_as_played():
    def play(a, b, seed):
        with open("calls", "a") as calls:
            print(a, b, file=calls)
        return duel(a, b, seed)

    for entrants, replays in ((STRENGTHS, 32), (range(1, 31), 120)):
        first = hold("out", entrants, play, **ALL)
        Path("calls").unlink()
        second = hold("out", entrants, play, **ALL)
        assert_same(first, second)
        assert (second.played, second.unchecked) == (0, 0)
        seats = Counter(Path("calls").read_text().split())
        assert (seats.total(), len(seats)) == (2 * replays, len(entrants))
        assert min(seats.values()) >= 4


@pytest.mark.parametrize("affected", [STRENGTHS.values(), [1.5]], ids=["all", "one"])
def test_a_change_that_leaves_no_record_shows_in_the_replays(affected, capfd):
    affected = list(affected)

    def play(a, b, seed):
        a, b = (9 / x if unrecorded() and x in affected else x for x in (a, b))
        return duel(a, b, seed)

    hold("out", play=play, **ALL)
    os.environ["DEPTH"] = "2"
    changed = hold("out", play=play, **ALL)
    assert changed.played == 600
    assert "now give other results" in capfd.readouterr().err
    assert_same(changed, hold("empty", play=play, **ALL))
    assert hold("out", play=play, **ALL).played == 0


@pytest.mark.parametrize("chance", [0.5, 0.97])
def test_a_simulator_that_does_not_repeat_resumes_and_the_answer_says_so(chance, capfd):
    def play(a, b, seed):
        return never_the_same() < chance

    began = datetime.now(UTC).replace(microsecond=0)
    first, *later = (hold("out", play=play, **ALL) for _ in range(5))
    assert [league.played for league in later] == [0] * 4
    second = next(league for league in later if league.unchecked)
    assert_same(first, second)
    assert (first.unchecked, second.unchecked, second.to_json()["unchecked"]) == (0, 600, 600)
    assert began <= datetime.fromisoformat(second.unchecked_since) <= datetime.now(UTC)
    for answer in (repr(second), second._repr_html_(), capfd.readouterr().err):
        assert re.search(r"600 battles from 20\d\d-.* were reused unchecked", answer)


def test_a_gross_change_shows_even_if_the_simulator_does_not_repeat():
    def play(a, b, seed):
        return never_the_same() / 10 + 0.9 * bool(unrecorded())

    hold("out", play=play, **ALL)
    os.environ["DEPTH"] = "2"
    assert hold("out", play=play, **ALL).played == 600


def test_replays_that_fail_cost_no_stored_battle():
    def play(a, b, seed):
        return None if unrecorded() and 1.5 in (a, b) else duel(a, b, seed)

    hold("out", play=play, **ALL)
    for depth, unchecked in (("out of order", 600), ("", 0)):
        os.environ["DEPTH"] = depth
        league = hold("out", play=play, **ALL)
        assert (league.played, league.unchecked) == (0, unchecked)
