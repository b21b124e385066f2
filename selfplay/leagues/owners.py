"""Whose a file is, and so whose battles are played again when it changes.

It belongs to an entrant only if that entrant holds its path, and no battle without that entrant has
read it. Everything else belongs to `play`, and through that to everyone.
"""

import itertools
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from selfplay.common.holdings import held_by
from selfplay.common.reads import PROGRAM, Read
from selfplay.common.recording import Recording
from selfplay.store.battles import PLAY

MOST_FILES = 1000  # of a folder that counts as one checkpoint


class Owners:
    def __init__(self, entrants: Sequence[Any], shared: Sequence[Any]) -> None:
        """`shared` is what serves all battles, such as `play` and the contexts."""
        self._texts = [set(_texts_in(entrant)) for entrant in entrants]
        paths = [{Path(os.path.abspath(text)) for text in texts} for texts in self._texts]
        uses = Counter(itertools.chain(*paths))
        # A folder that several name, or that holds the whole project, is nobody's checkpoint.
        self._paths = [
            {
                p
                for p in held
                if not os.path.isdir(p) or (uses[p] == 1 and not Path.cwd().is_relative_to(p))
            }
            for held in paths
        ]
        # The script may hold its own path, and is edited for each new entrant.
        texts = {text for item in shared for text in _texts_in(item) if not text.endswith(".py")}
        self._paths.append({Path(os.path.abspath(text)) for text in texts if os.path.isfile(text)})
        self._shared = {Path(os.path.abspath(text)) for text in texts}
        self._holders: dict[str, list[int]] = {}

    def held_files(self) -> list[set[Read]]:
        """For each part, those whose paths it holds. Compiled code may open them unrecorded."""
        return [*map(_files_at, self._paths)]

    def of(self, name: str, readers: Sequence[int]) -> list[int]:
        """The parts that own what was read for these entrants."""
        holders = self.holders(name)
        return holders if any(reader in holders for reader in readers) else [PLAY]

    def holders(self, name: str) -> list[int]:
        if name not in self._holders:
            file, program = Path(name).absolute(), name.removeprefix(PROGRAM)
            ways = {file, *file.parents}
            self._holders[name] = [
                entrant
                for entrant, texts in enumerate(self._texts)
                if program in texts or not ways.isdisjoint(self._paths[entrant])
            ] + [PLAY] * (file in self._shared)
        return self._holders[name]


def _files_at(paths: set[Path]) -> set[Read]:
    recording = Recording()
    for path in paths:
        inside = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
        files = [path] if os.path.isfile(path) else [*itertools.islice(inside, MOST_FILES + 1)]
        for file in files if len(files) <= MOST_FILES else ():
            recording.opened(str(file), os.O_RDONLY)
    return recording.take()[0]


def _texts_in(value: Any) -> Iterator[str]:
    paths = (item for item in held_by(value) if isinstance(item, str | os.PathLike))
    return (text for text in map(os.fsdecode, paths) if text and "\0" not in text)
