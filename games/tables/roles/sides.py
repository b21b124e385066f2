"""Which side a header or a word speaks of. A column's position never says."""

import re
from collections import defaultdict

from selfplay.games.tables.cells.sheet import words_of
from selfplay.games.tables.cells.table import Column

# The first seat's word, and the second's.
_ORDERS = (
    "white black, home away, left right, first second, one two, a b, x y, i j, 0 1, 1 2, "
    "row column, row col, winner loser"
)
_SAME = {
    "opponent": "opp opponents rival enemy against vs versus their",
    "away": "visitor visitors visiting road guest",
    "winner": "winning chosen",
    "loser": "losing rejected",
    "result": "ftr ft fulltime",
    "home goals": "fthg hg",
    "away goals": "ftag ag",
    "goals": "gf",
    "opponent goals": "ga",
    "": "for my own our",
}
_MEANINGS = {word: meant.split() for meant, words in _SAME.items() for word in words.split()}
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?i:(?<=^home)|(?<=^away)|(?<=^white)|(?<=^black))")


def header_words(name: str) -> set[str]:
    """Its words, each in one spelling: HomeWin is home and win."""
    words = words_of(_JOINT.sub(" ", name))
    return {meant for word in words for meant in _MEANINGS.get(word, [word])}


def marks(a: Column, b: Column) -> tuple[set[str], set[str]]:
    """The words that only A's header has, and those that only B's has."""
    first, second = header_words(a.name), header_words(b.name)
    return first - second, second - first


def own_order(a: Column, b: Column) -> bool | None:
    """Whether A comes first, if the headers have an order of their own, as white and black do."""
    first, second = marks(a, b)
    if "opponent" in first | second:
        return "opponent" in second
    for one, other in map(str.split, _ORDERS.split(", ")):
        if (one in first and other in second) or (one in second and other in first):
            return one in first
    return None


def is_for_a(name: str, a: Column, b: Column) -> bool | None:
    """Whether a header such as home_score speaks of A or of B, if it names one of them."""
    of_a, of_b = (bool(header_words(name) & own) for own in marks(a, b))
    return None if of_a == of_b else of_a


def twins(columns: list[Column], a: Column, b: Column) -> dict[frozenset[str], list[Column]]:
    """Pairs of columns whose headers differ only in their side, with A's first, by shared words.

    One of the two may leave its side unsaid, as in score and opponent score.
    """
    alike: dict[frozenset[str], list[Column]] = defaultdict(list)
    for column in columns:
        alike[frozenset(header_words(column.name).difference(*marks(a, b)))].append(column)
    found = {}
    for stem, pair in alike.items():
        sides = [{True: 0, None: 1, False: 2}[is_for_a(own.name, a, b)] for own in pair]
        if len(pair) == len(set(sides)) == 2:
            found[stem] = pair if sides[0] < sides[1] else pair[::-1]
    return found
