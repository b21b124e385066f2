"""A small study whose matches a test can hold in mid-play, and ways to compare results."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress

import numpy as np
import psutil

from selfplay.experiments.api import load_results, study

GAME = """\
context,probability,a,b,payoff
dry,0.7,north,left,2
dry,0.7,north,middle,-1
dry,0.7,north,right,0.5
dry,0.7,south,left,-3
dry,0.7,south,middle,4
dry,0.7,south,right,1
wet,0.3,north,left,0
wet,0.3,north,middle,3
wet,0.3,north,right,-2
wet,0.3,south,left,1
wet,0.3,south,middle,-1
wet,0.3,south,right,2
"""

LEARNERS = """\
import os
import signal
import time

import numpy as np

GATE = {gate!r}


class Mine:
    def __init__(self, eta=0.1):
        self.eta = eta

    def start(self, contexts, actions, rng):
        self.losses = np.zeros((contexts, actions))
        self.round = 0

    def strategy(self, context):
        weights = np.exp(-self.eta * (self.losses[context] - self.losses[context].min()))
        return weights / weights.sum()

    def update(self, context, losses):
        self.losses[context] += losses
        self.round += 1
        if self.round == 20:
            self.midway()

    def midway(self):
        pass


class Gated(Mine):
    def midway(self):
        if not os.path.exists(GATE + "/hold"):
            return
        with open(GATE + "/matches", "ab", buffering=0) as matches:
            matches.write(b".")
            number = matches.tell()
        time.sleep(0.1)
        while os.path.exists(GATE + "/hold") and number > os.path.getsize(GATE + "/hold"):
            open(f"{{GATE}}/held-{{os.getpid()}}", "w").close()
            time.sleep(0.05)


class Talks(Mine):
    def midway(self):
        print("chatter")
        os.write(1, b"raw chatter")


class Raises(Mine):
    def midway(self):
        if not os.path.exists(GATE + "/mended"):
            raise ZeroDivisionError("out of ideas")


class Preempted(Mine):
    def midway(self):
        signal.raise_signal(signal.SIGTERM)


class Exits(Mine):
    def midway(self):
        os._exit(1)
"""

MATCHES = 40
STUDY = f"""\
games = ["game.csv"]
pairings = [["learners.py:Gated", "hedge"]]
rounds = 100
seeds = {MATCHES}
"""


class Bench:
    """A folder with the game, the learners and the study, and the gate that `Gated` obeys."""

    def __init__(self, folder):
        self.folder, self.gate = folder, folder / "gate"
        self.gate.mkdir()
        self.study = folder / "study.toml"
        self.game, self.learners = folder / "game.csv", folder / "learners.py"
        self.study.write_text(STUDY)
        self.game.write_text(GAME)
        self.learners.write_text(LEARNERS.format(gate=str(self.gate)))

    def learner(self, name):
        return f"{self.learners}:{name}"

    def hold_after(self, matches):
        """Let so many matches through, slowly, and hold each later one in its 20th round."""
        self.release()
        (self.gate / "hold").write_text("." * matches)

    def release(self):
        for path in self.gate.iterdir():
            path.unlink()

    def held(self):
        """The workers that are held."""
        return [int(path.name.removeprefix("held-")) for path in self.gate.glob("held-*")]

    def finish(self, out):
        self.release()
        return study(self.study, out=out, workers=0, report=False)


@contextmanager
def driver(arguments, out, environment=None):
    """The command, in a process group of its own as in a terminal, with `.said()` for stderr."""
    log = out.with_name(f"{out.name}.log")
    with log.open("w") as stderr, log.with_suffix(".out").open("w") as stdout:
        process = subprocess.Popen(
            [sys.executable, "-m", "selfplay", *map(str, arguments), "--out", out],
            cwd=out.parent,
            env=os.environ | (environment or {}),
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    process.said, process.printed = log.read_text, log.with_suffix(".out").read_text
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_until(condition, process=None, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert process is None or process.poll() is None, process.said()
        assert time.monotonic() < deadline, process and process.said()
        time.sleep(0.02)
    return found


def alive(processes):
    living = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living


def query(out, text):
    with closing(sqlite3.connect(f"file:{out}/selfplay.sqlite?mode=rw", uri=True)) as connection:
        return connection.execute(text).fetchall()


def stored(out):
    """How many matches the store holds, also while it is being made."""
    try:
        return query(out, "SELECT count(*) FROM matches")[0][0]
    except sqlite3.OperationalError:
        return 0


def bits(result):
    fields = {
        name: getattr(result, name) for name in vars(result) if name not in ("measures", "_classes")
    }
    fields |= {"game": result.game.digest, "settings": result.settings.changed()}
    return {
        name: (value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value
        for name, value in (fields | result.measures).items()
    }


def all_bits(out):
    return [bits(result) for result in load_results(out)]
