"""V for `trees:2` with BLAS's default threads, beside the same with one thread."""

import os
import subprocess
import sys
from functools import partial

from benchmarks.timing import alternated, duration, header, row

SOLVE = """
import time, selfplay as sp
from benchmarks.trees import game_on
sp.solve(game_on(5, 0), "trees:2")
game, began = game_on({rows}, 2), time.perf_counter()
sp.solve(game, "trees:2")
print(time.perf_counter() - began)
"""


def seconds(rows: int, threads: dict[str, str], _repeat: int) -> tuple[float]:
    free = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    command = [sys.executable, "-c", SOLVE.format(rows=rows)]
    return (float(subprocess.check_output(command, env=free | threads, stderr=subprocess.DEVNULL)),)


if __name__ == "__main__":
    header("rows", "default threads", "one thread", "ratio")
    for rows in (300, 1000, 5000):
        sides = [
            partial(seconds, rows, variables) for variables in ({}, {"OPENBLAS_NUM_THREADS": "1"})
        ]
        (default,), (single,) = alternated(sides, 5)
        row(f"{rows:,}", duration(default), duration(single), f"**{default / single:.2f}**")
