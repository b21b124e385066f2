import os
import subprocess
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

import selfplay as sp

STRENGTHS = {"ant": 1.0, "bee": 1.5, "cat": 2.0, "dog": 3.0}


def duel(a, b, seed):
    return np.random.default_rng(seed).random() < a / (a + b)


def hold(out, entrants=STRENGTHS, play=duel, **keys):
    limit = {} if "within" in keys else {"battles": 400}
    return sp.league(entrants, play, out=out, **{"workers": 0, "report": False} | limit | keys)


def assert_same(one, other):
    assert one.log.equals(other.log)
    assert (one.mix, one.bound, one.failures) == (other.mix, other.bound, other.failures)


def with_entrant(league, name):
    return int((league.log[["a", "b"]] == name).any(axis=1).sum())


def unrecorded():
    """A read that leaves no record, as those of a compiled library do."""
    return dict(os.environ).get("DEPTH")


def never_the_same():
    """A stream that goes on from league to league, so that the tests themselves repeat."""
    with open("draws", "ab", buffering=0) as draws:
        draws.write(b".")
        return np.random.default_rng(draws.tell()).random()


def note(folder, *words):
    with open(folder / "notes", "a") as notes:
        print(*words, file=notes)


def notes_in(folder):
    return [line.split() for line in Path(folder, "notes").read_text().splitlines()]


def start_engine(folder, orphan=False):
    """A process that waits for ever. An orphan's parent ends at once."""
    command = ["sh", "-c", f"(sleep 999; : {folder}/engine) {'&' * orphan}"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def engines_of(folder):
    processes = psutil.process_iter(["cmdline"])
    return [p for p in processes if f": {folder}/engine" in " ".join(p.info["cmdline"] or [])]


def loader(folder):
    """A `load` that starts an engine, and does not trouble to end it."""

    @contextmanager
    def load(strength):
        note(folder, "open", strength, os.getpid())
        start_engine(folder)
        yield strength
        note(folder, "close", strength, os.getpid())

    return load


def assert_all_closed(folder):
    loads = Counter(tuple(words[1:]) for words in notes_in(folder))
    events = Counter(words[0] for words in notes_in(folder))
    assert (events["open"], {count % 2 for count in loads.values()}) == (events["close"], {0})
    assert not engines_of(folder)
