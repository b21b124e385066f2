"""A progress bar on stderr. In a log file it is a line now and then."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from selfplay.common.text import counted

LOG_SECONDS = 30


class Watcher:
    """Receives progress reports. This base class ignores them."""

    def advance(self, done: float, total: float) -> None:
        """So much of the work is done. The total is inf if it is not known."""

    def remark(self, text: str) -> None:
        """What the work has found so far, to be shown with its progress."""

    def working_on(self, nodes: int, cpus: int) -> None:
        """So many machines and CPUs now do the work."""

    def say(self, text: str) -> None:
        """Something that the user should know."""


@contextmanager
def progress_bar(unit: str) -> Iterator[Watcher]:
    """A watcher that counts `unit`, such as "matches"."""
    bar = _Bar(unit)
    try:
        yield bar
    finally:
        bar.close()


class _Bar(Watcher):
    def __init__(self, unit: str) -> None:
        # Imported here, since workers and the start of Ray need `Watcher` alone.
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

        self._unit, self._where, self._remark = unit, "", ""
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._live = self._console.is_terminal or self._console.is_jupyter
        self._progress = Progress(
            "{task.description}",
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(elapsed_when_finished=True),
            console=self._console,
            refresh_per_second=4,
            speed_estimate_period=120,
        )
        self._task = self._progress.add_task("", start=False, total=None)
        self._logged = time.monotonic()

    def advance(self, done: float, total: float) -> None:
        if not total:
            return
        known = total < math.inf
        count = f"{int(done):,}{f' of {int(total):,}' if known else ''} {self._unit}"
        self._progress.start_task(self._task)
        self._progress.update(
            self._task,
            description=count + self._where + self._remark,
            completed=done,
            total=total if known else None,
        )
        if not self._live:
            if done == total or time.monotonic() > self._logged + LOG_SECONDS:
                self._logged = time.monotonic()
                seconds = self._progress.tasks[0].time_remaining
                left = f", {timedelta(seconds=seconds)} left" if seconds else ""
                self.say(
                    f"{count}{f' ({done / total:.0%})' * known}{self._where}{self._remark}{left}"
                )
        elif done < total:
            self._progress.start()
        else:
            self.close()

    def remark(self, text: str) -> None:
        self._remark = f", {text}" if text else ""

    def working_on(self, nodes: int, cpus: int) -> None:
        self._where = f" on {counted(nodes, 'node')}, {counted(cpus, 'CPU')}"

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)

    def close(self) -> None:
        if self._progress.live.is_started:
            self._progress.stop()
