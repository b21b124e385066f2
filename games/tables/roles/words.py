"""What a word of an outcome says by itself, and the meanings to offer for other words."""

import itertools
import re
from collections.abc import Callable, Collection, Iterator

import numpy as np

from selfplay.games.tables.cells.missing import UNFINISHED
from selfplay.games.tables.cells.numbers import Mask, matches, texts, written_numbers
from selfplay.games.tables.cells.sheet import HEAD, words_of
from selfplay.games.tables.cells.table import Column

TIES = {"tie", "ties", "tied", "draw", "draws", "drawn"}
GAINS = dict.fromkeys(("win", "wins", "won", "w", "victory"), 1.0) | dict.fromkeys(
    ("loss", "lost", "lose", "loses", "l", "defeat"), 0.0
)
MOST_WORDS = 40  # that one command gives a meaning
_POINTS = r"(1/2|(?:0|[1-9]\d*)(?:[.,]\d+|½)?|½)"  # dates and times have leading zeros
SCORE = re.compile(rf"{_POINTS} ?[-–—:] ?{_POINTS}")
_WITH_SCORE = re.compile(r"(?<=^[wldt]),? \(?\d+ ?[-–:] ?\d.*")  # as in W 2-1


def folded(word: str) -> str:
    return _WITH_SCORE.sub("", word.strip().casefold()).removesuffix(".0")


def margin_of(cell: str) -> float:
    """By how much the first number of a score such as 2-1 or ½-½ is ahead. NaN for other text."""
    if not (found := SCORE.fullmatch(cell)):
        return np.nan
    first, second = (float(re.sub("1/2|½", ".5", own).replace(",", ".")) for own in found.groups())
    return first - second


def is_draw(word: str) -> bool:
    """Such as "tie (both bad)" or 1-1, but not "won on tie-break"."""
    words = words_of(word)
    decided = words & {*GAINS, "break", "breaker", "no", "not"}
    return bool(words & TIES and not decided) or margin_of(word) == 0


def says_draw(column: Column) -> Mask:
    """The rows in which a column that may be about anything says so: not "main draw"."""
    return matches(column.cells, r"(?i)(?:draw|drawn|tie|tied)(?:[ _](?:by|\().*)?|1/2-1/2|½-½")


def given_labels(column: Column) -> list[str]:
    """Its first few labels, but for those that mark no result."""
    labels = column.labels[: 4 * HEAD]
    return [*itertools.compress(labels, ~matches(texts(labels), UNFINISHED))] or ["?"]


def holds_scores(column: Column) -> bool:
    """Most cells will do, so that the odd one out gets a message of its own."""
    return bool(np.isnan([*map(margin_of, given_labels(column))]).mean() < 0.5)


def holds_gains(column: Column) -> bool:
    """Whether its words are such as W, D and L."""
    words = {word for word in map(folded, given_labels(column)) if not is_draw(word)} - {"d", "t"}
    return words <= GAINS.keys() and {GAINS[word] for word in words} == {0, 1}


def holds_results(column: Column) -> bool:
    return holds_scores(column) or holds_gains(column)


def codings(
    words: list[str], known: Collection[str] = (), hunch: Callable[[str], str] | None = None
) -> Iterator[dict[str, str]]:
    """The plausible meanings of these words, beside others that have the `known` meanings.

    hunch: what a word seems to mean. It only decides what is offered, never what is read.
    """
    numbers, sides = written_numbers(texts(words)), [own for own in "ab" if own not in known]
    seeming = {word: hunch(word) for word in words} if hunch else {}
    offers = [seeming] * ({*sides} <= {*seeming.values()} and {*seeming.values()} != {"draw"})
    if len(sides) == 2 and len(words) > 1 and not np.isnan(numbers).any():
        offers = [dict(zip(words, own, strict=True)) for own in _of_numbers(numbers.tolist())]
    elif len(words) - len(sides) <= (1 if sides else 2) and not (offers and sides):
        rest = itertools.product(("draw", "skip"), repeat=max(0, len(words) - len(sides)))
        orders = (itertools.permutations([*sides, *own], len(words)) for own in rest)
        offers += [dict(zip(words, own, strict=True)) for own in itertools.chain(*orders)]
        offers += [{words[0]: own} for own in ("draw", "skip") if len(words) == 1]
    elif not sides:
        offers += [dict.fromkeys(words, own) for own in ("draw", "skip")]
    elif offers and "draw" in seeming.values():
        offers += [{word: own.replace("draw", "skip") for word, own in seeming.items()}]
    yield from map(dict, dict.fromkeys(tuple(offer.items()) for offer in offers if offer))


def _of_numbers(numbers: list[float]) -> Iterator[list[str]]:
    """Two numbers for the sides and perhaps a third for the rest, or a scale from side to side."""
    for seats in ({0.0: "a", 1.0: "b"}, {1.0: "a", 2.0: "b"}, {1.0: "a", 0.0: "b"}):
        if seats.keys() <= {*numbers} and len(numbers) <= 3 and max(numbers) < 3:
            yield [seats.get(own, "draw") for own in numbers]
    low, high = min(numbers), max(numbers)
    middle = 0 if low < 0 < high else sorted(numbers)[1] if len(numbers) == 3 else (low + high) / 2
    for meanings in (("draw", "a", "b"), ("draw", "b", "a")):
        yield [meanings[int(np.sign(own - middle))] for own in numbers]
    if {*numbers} == {-1, 0, 1}:
        yield [("a", "b", "skip")[int(own)] for own in numbers]
