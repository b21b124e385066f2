"""Saving a report's figures, side by side where that is safe."""

import multiprocessing
import os
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from matplotlib.figure import Figure

from selfplay.report.style import save

MOST_HELPERS = 7
PATIENCE_SECONDS = 30  # for a helper's last figure
Job = tuple[Figure, Path]


@contextmanager
def saving(jobs: Sequence[Job]) -> Iterator[None]:
    """Save each figure under its stem, by the end of the block. Helpers start on that at once."""
    count = min(_spare_cores(), len(jobs) - 1, MOST_HELPERS)
    if count < 1:
        yield
        for job in jobs:
            save(*job)
        return
    context = multiprocessing.get_context("fork")
    waiting = context.SimpleQueue()
    for number in [*range(len(jobs)), *[None] * (count + 1)]:
        waiting.put(number)

    def work() -> None:
        for number in iter(waiting.get, None):
            save(*jobs[number])

    def help_quietly() -> None:
        try:
            work()
        except BaseException:
            os._exit(1)

    helpers = [context.Process(target=help_quietly) for _ in range(count)]
    try:
        with warnings.catch_warnings():  # about the idle native threads of BLAS and Ray
            warnings.simplefilter("ignore", DeprecationWarning)
            for helper in helpers:
                helper.start()
        yield
        work()
        for helper in helpers:
            helper.join(PATIENCE_SECONDS)
    finally:
        for helper in filter(lambda helper: helper.is_alive(), helpers):
            helper.kill()
            helper.join()
        waiting.close()
    if any(helper.exitcode for helper in helpers):  # do it all here, where the error can be raised
        for job in jobs:
            save(*job)


def _spare_cores() -> int:
    """A fork inherits matplotlib and the figures, but also the locks that other threads hold.

    Our own threads hold none that saving needs.
    """
    foreign = [
        thread for thread in threading.enumerate() if not thread.name.startswith("selfplay ")
    ]
    if sys.platform != "linux" or len(foreign) > 1:
        return 0
    return 0 if multiprocessing.current_process().daemon else len(os.sched_getaffinity(0)) - 1
