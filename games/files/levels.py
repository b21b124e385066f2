"""A column of labels as its distinct names, with a code for each row."""

import unicodedata
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from selfplay.common.arrays import Ints
from selfplay.common.text import listed, quoted
from selfplay.games.files.numbers import texts


class Levels(NamedTuple):
    names: list[str]  # distinct, in order of first appearance
    codes: Ints  # each row's place among them


def merged(levels: Levels, notes: list[str], where: str) -> Levels:
    """Labels that differ only in case become one, spelled the most common way, with a note."""
    counts = np.bincount(levels.codes, minlength=len(levels.names))
    spellings = defaultdict(list)
    for _, name in sorted(zip((-counts).tolist(), levels.names, strict=True)):
        spellings[folded(name)].append(name)
    if len(spellings) == len(levels.names):
        return levels
    groups = [" = ".join(map(quoted, names)) for names in spellings.values() if len(names) > 1]
    note = f"In {where}, labels that differ only in case are one: {listed(groups, 3, '; ', '; ')}."
    if note not in notes:
        notes.append(note)
    return relabelled([spellings[folded(name)][0] for name in levels.names], levels.codes)


def united(first: Levels, second: Levels) -> Levels:
    """The levels of two columns, as if the second stood below the first."""
    codes = np.concatenate([first.codes, second.codes + len(first.names)])
    return relabelled(first.names + second.names, codes)


def relabelled(labels: list[str], codes: Ints) -> Levels:
    """The levels under new labels. Those that get the same label become one."""
    encoded = pc.dictionary_encode(texts(labels))
    places = np.asarray(encoded.indices, dtype=np.int64)
    return Levels(encoded.dictionary.to_pylist(), places[codes])


def folded(label: str) -> str:
    """A label without its case, its extra spaces and a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".").split()) or label
