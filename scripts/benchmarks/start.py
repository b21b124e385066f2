"""How long the commands take from a shell. A first run has no kernels compiled.

Usage: python -m benchmarks.start [FOLDER], where FOLDER holds another copy of selfplay to compare.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.timing import alternated, duration, header, row

ROOT = Path(__file__).parents[2]
REPEATS = 5
COMMANDS = [
    "selfplay --help",
    "selfplay solve penalty-kicks",
    "selfplay run penalty-kicks --workers 0",
    "selfplay run penalty-kicks",
    "selfplay run patrol --policies thresholds",
]


def seconds(command: str, source: Path, cache: str, _repeat: int = 0) -> tuple[float]:
    """Run the command in an empty folder, with the package in `source`."""
    environment = os.environ | {"PYTHONPATH": str(source), "SELFPLAY_CACHE": cache}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", *command.split()],
            cwd=folder,
            env=environment,
            check=True,
            capture_output=True,
        )
        return (time.perf_counter() - start,)


def main() -> None:
    sources = [ROOT, *map(Path, sys.argv[1:2])]
    header("command", "first run", "warm", *["the other, warm", "ratio"] * (len(sources) - 1))
    for command in COMMANDS:
        with tempfile.TemporaryDirectory() as cache:
            sides = [partial(seconds, command, source, cache) for source in sources]
            (first,), *_ = [side() for side in sides]
            ours, *others = (warm for (warm,) in alternated(sides, REPEATS))
        compared = (f"{duration(seconds)} | **{seconds / ours:.2f}**" for seconds in others)
        row(f"`{command}`", duration(first), duration(ours), *compared)


if __name__ == "__main__":
    main()
