"""Whose a file is, and so whose battles are played again when it changes.

A battle that reads a file does not show who needs it, and a worker may load it only once. So a file
belongs to the entrants that name it. Any other belongs to `play`, and through that to everyone.
"""

import gc
import itertools
import os
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from selfplay.common.file_reads import Read, Recording
from selfplay.store.battles import PLAY

MOST_OBJECTS = 10_000  # that are searched for names, in one entrant
MOST_FILES = 1000  # of a folder that counts as one checkpoint


class Owners:
    def __init__(self, names: Sequence[str], entrants: Sequence[Any]) -> None:
        texts = [set(_texts_in(entrant)) for entrant in entrants]
        self._words = [own | {name} for own, name in zip(texts, names, strict=True)]
        paths = [{Path(os.path.abspath(text)) for text in own if text} for own in texts]
        uses = Counter(itertools.chain(*paths))
        # A folder that several name, or that holds the whole project, is nobody's checkpoint.
        self._paths = [
            {
                p
                for p in own
                if not os.path.isdir(p) or (uses[p] == 1 and not Path.cwd().is_relative_to(p))
            }
            for own in paths
        ]
        self._found: dict[str, list[int]] = {}

    def named_files(self, entrant: int) -> set[Read]:
        """Those whose paths it holds. A compiled library or a program may open them unheard."""
        recording = Recording()
        for path in self._paths[entrant]:
            inside = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
            files = [path] if os.path.isfile(path) else [*itertools.islice(inside, MOST_FILES + 1)]
            for file in files if len(files) <= MOST_FILES else ():
                recording.note_read(file)
        return recording.reads

    def of(self, file: str, a: int, b: int) -> list[int]:
        """The parts that own a file, which a battle of a and b has used."""
        if file not in self._found:
            self._found[file] = self._naming(Path(file).absolute())
        return self._found[file] if {a, b} & {*self._found[file]} else [PLAY]

    def _naming(self, file: Path) -> list[int]:
        """By its path, or by a word of its name, as in f"ckpt/{name}.pt", or of its folder's."""
        ways: list[tuple[Sequence[set[Any]], set[Any]]] = [
            (self._paths, {file, *file.parents}),
            (self._words, _phrases(file.stem) | {file.name}),
            (self._words, _phrases(file.parent.name)),
        ]
        for held, wanted in ways:
            if naming := [entrant for entrant, own in enumerate(held) if own & wanted]:
                return naming
        return []


def _phrases(name: str) -> set[str]:
    """Each run of whole words: "step", "12" and "step_12"."""
    spans = [word.span() for word in re.finditer(r"[^\W_]+", name)]
    return {name[start:end] for start, _ in spans for _, end in spans if start < end}


def _texts_in(entrant: Any) -> Iterator[str]:
    """The strings and paths among its data, nearest first. One that is a number names itself."""
    waiting = deque[Any]([str(entrant) if isinstance(entrant, int) else entrant])
    seen: set[int] = set()
    while waiting and len(seen) < MOST_OBJECTS:
        if id(item := waiting.popleft()) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, str | os.PathLike):
            yield os.fsdecode(item)
        elif isinstance(item, FunctionType):
            waiting += item.__defaults__, item.__closure__
        elif not isinstance(item, type | ModuleType):
            waiting += gc.get_referents(item)
