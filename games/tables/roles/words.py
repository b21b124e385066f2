"""Interpret the words in an outcome column, and suggest meanings for unknown ones."""

import itertools
import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from selfplay.common.text import one_line
from selfplay.games.tables.cells.missing import UNFINISHED
from selfplay.games.tables.cells.numbers import Mask, matches, texts, written_numbers
from selfplay.games.tables.cells.questions import Keywords
from selfplay.games.tables.cells.sheet import HEAD, words_of
from selfplay.games.tables.cells.table import Column
from selfplay.games.tables.roles.roles import Roles, naming_columns
from selfplay.games.tables.roles.sides import are_seats, marks

TIES = {"tie", "ties", "tied", "draw", "draws", "drawn"}
GAINS = dict.fromkeys(("win", "wins", "won", "w", "victory"), 1.0) | dict.fromkeys(
    ("loss", "lost", "lose", "loses", "l", "defeat"), 0.0
)
MOST_WORDS = 40  # that one command gives a meaning
_POINTS = r"(1/2|(?:0|[1-9]\d*)(?:[.,]\d+|½)?|½)"  # dates and times have leading zeros
SCORE = re.compile(rf"{_POINTS} ?[-–—:] ?{_POINTS}")
_WITH_SCORE = re.compile(r"(?<=^[wldt]),? \(?\d+ ?[-–:] ?\d.*")  # as in W 2-1


def folded(word: str) -> str:
    """One spelling for a cell and for the option that names it, as a message prints that."""
    return _WITH_SCORE.sub("", one_line(word).strip().casefold()).removesuffix(".0")


def margin_of(cell: str) -> float:
    """By how much the first number of a score such as 2-1 or ½-½ is ahead. NaN for other text."""
    if not (found := SCORE.fullmatch(cell)):
        return np.nan
    first, second = (
        float(re.sub("1/2|½", ".5", score).replace(",", ".")) for score in found.groups()
    )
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


def meanings_to_offer(
    roles: Roles, column: Column, words: list[str], known: Collection[str] = ()
) -> list[Keywords]:
    """The plausible meanings of these words, beside others that have the `known` meanings."""
    a, b, numbers = roles["a"], roles["b"], written_numbers(texts(words))
    sides = [seat for seat in "ab" if seat not in known]
    if len(sides) == 2 <= len(words) and not np.isnan(numbers).any():
        offers: list[Sequence[str]] = [*_of_numbers(numbers.tolist())]
    else:
        offers = [*_of_words([_guess_meaning(word, a, b) for word in words], sides)]
    seats = {} if roles.owner(column) is not None else naming_columns(a=a, b=b)
    return [
        {
            **(seats if {"a", "b"} & {*offer} else {}),
            "outcomes": dict(zip(words, offer, strict=True)),
        }
        for offer in dict.fromkeys(map(tuple, offers))
    ]


def _guess_meaning(word: str, a: Column, b: Column) -> str:
    """Guess what a word such as A>>B means. The guess is only suggested, never applied."""
    score, parts = SCORE.search(word), re.findall(r"[^\W\d_]+|\d+", word.casefold())
    first, second = ({*side_words, *(w[0] for w in side_words)} for side_words in marks(a, b))
    if not are_seats(a, b) or first & second:
        first, second = {"a", "w"}, {"b"}
    leads = [(part in first) - (part in second) for part in parts]
    gains = [GAINS[part] - 0.5 for part in parts if part in GAINS]
    lead = margin_of(score[0]) if score else next(filter(None, [*leads, *gains]), 0)
    lead *= -1 if "<" in word or "worse" in parts else ">" in word or "=" not in word
    return ("draw", "a", "b")[int(np.sign(lead))]


def _of_words(guesses: list[str], sides: list[str]) -> Iterator[Sequence[str]]:
    """`sides` are those that no other word names."""
    spare = len(guesses) - len(sides)
    if {"a", "b"} & {*guesses} and {*sides} <= {*guesses}:
        yield guesses
        if len(sides) == 2:
            yield [{"a": "b", "b": "a"}.get(guess, guess) for guess in guesses]
            return
    if spare <= (1 if sides else 2):
        for rest in itertools.product(("draw", "skip"), repeat=max(0, spare)):
            yield from itertools.permutations([*sides, *rest], len(guesses))
    if len(sides) < 2:
        yield from ([meaning] * len(guesses) for meaning in ("draw", "skip"))


def _of_numbers(numbers: list[float]) -> Iterator[list[str]]:
    """Two numbers for the sides and perhaps a third for the rest, or a scale from side to side."""
    for seats in ({1.0: "a", 2.0: "b"}, {0.0: "a", 1.0: "b"}, {1.0: "a", 0.0: "b"}):
        if seats.keys() <= {*numbers} and len(numbers) <= 3 and max(numbers) < 3:
            yield [seats.get(number, "draw") for number in numbers]
    low, high = min(numbers), max(numbers)
    middle = 0 if low < 0 < high else sorted(numbers)[1] if len(numbers) == 3 else (low + high) / 2
    for meanings in (("draw", "a", "b"), ("draw", "b", "a")):
        yield [meanings[int(np.sign(number - middle))] for number in numbers]
    if {*numbers} == {-1, 0, 1}:
        yield [("a", "b", "skip")[int(number)] for number in numbers]
