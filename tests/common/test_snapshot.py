"""A user's code is copied whole, keyed alike in every process, and travels to workers."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from selfplay.common.errors import InputError
from selfplay.common.quick_copies import fresh_copy
from selfplay.common.snapshot import Snapshot, fingerprint
from selfplay.common.user_code import load_reference

HELPER = """
import functools
calls = 0
def bump():
    global calls
    calls += 1
@functools.singledispatch
def twice(value):
    return None
@twice.register
def _(value: int):
    return 2 * value
"""

MINE = """
import abc, dataclasses, enum, functools, logging, threading, typing, xml.dom.minidom
from random import choice
import numba, numpy as np, pydantic
import helper

T = typing.TypeVar("T")
LOCK, LOG, NAMES = threading.Lock(), logging.getLogger("mine"), {"rock", "paper", "scissors"}
class Move(enum.Enum):
    ROCK = 1
class Config(pydantic.BaseModel):
    step: int = 1
@numba.njit
def double(value):
    return 2 * value
def counter():
    count = 0
    def add():
        nonlocal count
        count += 1
    return add, lambda: count
@functools.cache
def one():
    return Move.ROCK.value
class Base(abc.ABC, typing.Generic[T]):
    total = np.zeros(1)
    def step(self):
        Base.total += 1
@dataclasses.dataclass
class Mine(Base[int]):
    tally: typing.Any = dataclasses.field(default_factory=counter)
    @functools.cached_property
    def unit(self):
        return one() * Config().step * len(xml.dom.minidom.parseString("<a/>").childNodes)
    def step(self):
        with LOCK:
            super().step(), helper.bump(), self.tally[0](), LOG.debug(choice(sorted(NAMES)))
        counts = int(self.total[0]), helper.calls, self.tally[1]()
        return (*counts, self.unit, helper.twice(1), double.py_func(1), "a" in {"a", "b"})
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "helper.py").write_text(HELPER)
    (tmp_path / "mine.py").write_text(MINE)
    return load_reference(f"{tmp_path}/mine.py:Mine")()


def python(program, folder, given=b"", hash_seed="0"):
    environment = os.environ | {"PYTHONHASHSEED": hash_seed}
    command = [sys.executable, "-c", program]
    return subprocess.check_output(command, input=given, cwd=folder, env=environment).decode()


def test_copies_share_no_state_in_a_class_a_module_or_a_closure(mine):
    snapshot = Snapshot(mine)
    first, second = snapshot.restore(), snapshot.restore()
    assert first.step() == second.step() == mine.step() == (1, 1, 1, 1, 2, 2, True)
    assert Snapshot(first).restore().step()[:3] == first.step()[:3] == (2, 2, 2)


def test_a_worker_needs_none_of_the_files(mine, tmp_path_factory):
    worker = "import pickle, sys; print(pickle.load(sys.stdin.buffer).restore().step())"
    said = python(worker, tmp_path_factory.mktemp("far"), pickle.dumps(Snapshot(mine)))
    assert said.strip() == str(mine.step())


def test_numpy_can_import_from_within_a_restored_function(tmp_path):
    worker = "import pickle, sys; print(pickle.load(sys.stdin.buffer).restore()())"
    assert float(python(worker, tmp_path, pickle.dumps(Snapshot(lambda: np.ones(2).min())))) == 1


def test_a_script_has_one_fingerprint_until_code_that_it_uses_changes(mine, tmp_path):
    def key(source, hash_seed):
        shown = "from selfplay.common.snapshot import fingerprint; print(fingerprint(Mine()))"
        return python(source + shown, tmp_path, hash_seed=hash_seed)

    original = key(MINE, "1")
    assert key("\n\nseeds = 20\n" + MINE, "2") == original
    assert key(MINE.replace("count += 1", "count += 2"), "1") != original


def test_two_lambdas_are_told_apart():
    steps = [lambda t: 1 / t, lambda t: 2 / t]
    assert fingerprint([steps, steps[0]]) != fingerprint([steps, steps[1]])


def fingerprint_of(source, **variables):
    exec(source, variables)
    return fingerprint(variables["f"])


@pytest.mark.parametrize(
    ("body", "uses_t"),
    [
        ("return self.t", False),
        ("return self.model.eval()", False),
        ("return t", True),
        ("return lambda: t", True),
        ("class Inner: step = t", True),
        ("return eval('t')", True),
    ],
)
def test_a_variable_counts_only_if_the_code_can_read_it(body, uses_t):
    keys = {fingerprint_of(f"def f(self):\n    {body}", t=t) for t in (1, 2)}
    assert len(keys) == 1 + uses_t


def test_asking_by_keyword_changes_the_fingerprint():
    assert fingerprint_of("def f(t): return t") != fingerprint_of("def f(*, t): return t")


HISTORY = []


class Counts:
    rounds, arrays = 0, np.zeros(1)

    def step(self):
        Counts.rounds += 1
        self.arrays[0] += 1
        HISTORY.append((self.rounds, Counts.arrays[0]))


def test_a_fresh_copy_has_its_own_class_but_the_users_variables():
    HISTORY.clear()
    for _ in range(2):
        fresh_copy(Counts()).step()
    assert HISTORY == [(1, 1), (1, 1)]
    assert (Counts.rounds, Counts.arrays[0]) == (0, 0)


def test_what_cannot_be_copied_is_refused_with_its_cause():
    with pytest.raises(InputError, match=r"generator.*start\(\)"):
        Snapshot(n for n in range(3))
