"""Statements timed in this copy of selfplay, and beside that in the one that the command names."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.timing import Trial, alternated, duration, header, row

REPEATS = 7
# It times each statement that it reads, so that both copies stay warm while they take turns.
TIMER = """
import sys, time, numpy as np, selfplay as sp
{setup}
for statement in sys.stdin:
    began = time.process_time()
    exec(statement)
    print(time.process_time() - began, flush=True)
"""


def _timed(timer: subprocess.Popen, statement: str, seed: int) -> Trial:
    print(statement, file=timer.stdin, flush=True)
    return float(timer.stdout.readline()), 0.0


def compare(what: str, setup: str, work: dict[str, tuple[str, int]]) -> None:
    """A row for each statement: its CPU time, divided by the number beside it."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", TIMER.format(setup=setup)]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    folders = [os.getcwd(), *sys.argv[1:2]]  # Python imports from the folder that it starts in
    timers = [subprocess.Popen(command, cwd=folder, env=environment, **pipes) for folder in folders]
    header("work", what, *["the other copy", "ratio"] * (len(timers) - 1))
    for name, (statement, parts) in work.items():
        sides = [partial(_timed, timer, statement) for timer in timers]
        alternated(sides, 1)  # compiles
        ours, *others = (seconds / parts for seconds, _ in alternated(sides, REPEATS))
        row(
            name,
            duration(ours),
            *(f"{duration(seconds)} | **{seconds / ours:.2f}**" for seconds in others),
        )
    for timer in timers:
        timer.communicate()
