"""What bots print. It goes to a file for each, and only the first lines reach the terminal."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from selfplay.common.errors import StoppedError
from selfplay.common.progress import Watcher
from selfplay.common.text import file_stems, listed, one_line

FOLDER = "selfplay-printed"
MOST_CHARACTERS = 1_000_000  # of one bot's file
LINES_EACH, LINES_IN_ALL, WIDEST = 5, 30, 200  # on the terminal


class Printout(NamedTuple):
    bot: str
    occasion: str
    text: str


class Catcher:
    """Keeps what bots print, up to what their files could hold."""

    def __init__(self) -> None:
        self.printouts: list[Printout] = []
        self._sizes: Counter[str] = Counter()

    @contextmanager
    def listening(self, occasion: str, speaker: Callable[[], str | None]) -> Iterator[None]:
        """`speaker` names the bot whose code is running. Anything else is printed as ever."""
        parts: dict[str, list[str]] = {}

        def keep(text: str) -> bool:
            if (bot := speaker()) is not None and (room := MOST_CHARACTERS + 1 - self._sizes[bot]):
                parts.setdefault(bot, []).append(text[:room])
                self._sizes[bot] += min(len(text), room)
            return bot is not None

        try:
            with redirect_stdout(_Tap(sys.stdout, keep)), redirect_stderr(_Tap(sys.stderr, keep)):
                yield
        finally:
            self.printouts += [
                Printout(bot, occasion, "".join(texts)) for bot, texts in parts.items()
            ]


class _Tap:
    def __init__(self, stream: TextIO, keep: Callable[[str], bool]) -> None:
        self._stream, self._keep = stream, keep

    def write(self, text: str) -> int:
        return len(text) if self._keep(text) else self._stream.write(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class Printouts:
    """The driver's side. Each call of an experiment that has any gets a new folder."""

    def __init__(self, out: Path, invocation: int, bots: Iterable[str], watcher: Watcher) -> None:
        self._folder, self._watcher = out / FOLDER / f"{invocation:03}", watcher
        self._bots = list(bots)
        self._sizes: Counter[str] = Counter()
        self._shown: Counter[str] = Counter()

    def add(self, printouts: Iterable[Printout]) -> None:
        for bot, occasion, text in printouts:
            if text and (room := MOST_CHARACTERS - self._sizes[bot]) > 0:
                self._show(bot, text)
                entry = f"--- {occasion} ---\n{text.removesuffix(chr(10))}\n"
                self._sizes[bot] += len(entry)
                cut = "\n--- The rest is left out. ---\n" * (len(entry) >= room)
                self._append(bot, entry[:room] + cut)

    def conclude(self) -> None:
        if self._sizes:
            self._watcher.say(f"What {listed(list(self._sizes))} printed is in {self._folder}.")

    def _show(self, bot: str, text: str) -> None:
        room = min(LINES_EACH - self._shown[bot], LINES_IN_ALL - self._shown.total())
        for line in text.removesuffix("\n").split("\n", room)[:room]:
            self._shown[bot] += 1
            self._watcher.say(one_line(f"{bot}: {line[:WIDEST]}"))

    def _append(self, bot: str, text: str) -> None:
        self._bots += [bot] * (bot not in self._bots)  # such as a helper's file
        path = self._folder / f"{file_stems(self._bots)[bot]}.txt"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with path.open("a", encoding="utf-8", errors="backslashreplace") as file:
                file.write(text)
        except OSError as error:
            raise StoppedError(f"Cannot write {path}: {error.strerror}.") from None
