"""A column of labels as its distinct names, with a code for each row.

A label stays as it was written: 3.10 is not 3.1. Only two kinds of spelling become one, each with a
note: 1 and 1.0, which programs swap freely, and, where that is asked for, Left and left.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Collection
from decimal import Decimal
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from selfplay.common.arrays import Floats, Ints
from selfplay.common.text import listed, quoted
from selfplay.games.tables.cells.missing import NO_NUMBER
from selfplay.games.tables.cells.numbers import (
    PLAIN,
    has_fractions,
    matches,
    texts,
    written_numbers,
)
from selfplay.games.tables.cells.sheet import HEAD

# How programs write a whole number, other than plainly. 1.000 may be a thousand.
_WHOLE = r"[-+]?(?:0|[1-9]\d*)(?:[.,](?:00?|0{4,})|(?:\.\d+)?[eE][-+]?\d\d?)"


class Levels(NamedTuple):
    names: list[str]  # distinct, in order of first appearance
    codes: Ints  # each row's place among them


def merged(
    levels: Levels,
    notes: list[str],
    where: str,
    ignore_case: bool = True,
    besides: Collection[str] = (),
) -> Levels:
    """Spellings of one label become the commonest of them."""
    keys = spelling_keys(levels.names, ignore_case, besides)
    if len(set(keys)) == len(keys):
        return levels
    counts = np.bincount(levels.codes, minlength=len(levels.names))
    spellings = defaultdict(list)
    for _, name, key in sorted(zip((-counts).tolist(), levels.names, keys, strict=True)):
        spellings[key].append(name)
    groups = [" = ".join(map(quoted, names)) for names in spellings.values() if len(names) > 1]
    add_note(
        notes, f"In {where}, these are spellings of one label: {listed(groups, 3, '; ', '; ')}."
    )
    return relabelled([spellings[key][0] for key in keys], levels.codes)


def spelling_keys(
    labels: list[str], ignore_case: bool = True, besides: Collection[str] = ()
) -> list[str]:
    """Text that is the same for the spellings of one label.

    7 and 7.0 are one only if all the labels are numbers, but for those `besides`.
    """
    keys = list(map(_folded, labels)) if ignore_case else list(labels)
    cells = texts(keys)
    if set(compress(labels, ~matches(cells, f"{NO_NUMBER}|{_WHOLE}|{PLAIN}"))) <= set(besides):
        for place in np.flatnonzero(matches(cells, _WHOLE)).tolist():
            number = Decimal(keys[place].replace(",", "."))
            keys[place] = str(int(number)) if number == int(number) else keys[place]
    return keys


def _folded(label: str) -> str:
    """A label without its case, its extra spaces and a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".").split()) or label


def label_numbers(labels: list[str]) -> Floats | None:
    """The labels as numbers, if they all are. Two labels may give one number."""
    if labels[0].casefold() in ("true", "false") or all("(" in label for label in labels):
        return None
    for some in (texts(labels[:HEAD]), texts(labels)):
        numbers = written_numbers(some)
        if np.isnan(numbers).any() or has_fractions(some):
            return None
    return numbers


def equal_numbers(labels: list[str], numbers: Floats) -> tuple[str, str] | None:
    """Two of the labels that give one number, if there are such."""
    order = numbers.argsort(kind="stable")
    equal = np.flatnonzero(np.diff(numbers[order]) == 0)
    return (labels[order[equal[0]]], labels[order[equal[0] + 1]]) if len(equal) else None


def add_note(notes: list[str], note: str) -> None:
    if note not in notes:
        notes.append(note)


def united(first: Levels, second: Levels) -> Levels:
    """The levels of two columns, as if the second stood below the first."""
    codes = np.concatenate([first.codes, second.codes + len(first.names)])
    return relabelled(first.names + second.names, codes)


def relabelled(labels: list[str], codes: Ints) -> Levels:
    """The levels under new labels. Those that get the same label become one."""
    encoded = pc.dictionary_encode(texts(labels))
    places = np.asarray(encoded.indices, dtype=np.int64)
    return Levels(encoded.dictionary.to_pylist(), places[codes])
