"""Work out which side, A or B, a header or a word refers to. Column order is never used."""

import math
import re
from collections import defaultdict
from functools import lru_cache

from selfplay.games.tables.cells.sheet import words_of
from selfplay.games.tables.cells.table import Column

# The first seat's word, and the second's.
_ORDERS = (
    "white black, home away, left right, first second, one two, a b, x y, i j, 0 1, 1 2, "
    "row column, row col, winner loser"
)
SIDES = words_of(_ORDERS) | {"opponent"}
ENTRANTS = words_of("team player p model name entrant agent deck engine bot user username id")
_SAME = {
    "opponent": "opp opponents rival enemy against vs versus their",
    "first": "starter starting",
    "away": "visitor visitors visiting road guest",
    "winner": "winning chosen victor",
    "loser": "losing rejected",
    "result": "ftr ft fulltime outcome results",
    "home goals": "fthg hg",
    "away goals": "ftag ag",
    "goals": "gf",
    "opponent goals": "ga",
    "win rate": "winrate",
    "player": "players",
    "agent": "agents",
    "team": "teams teamname",
    "": "for my own our of",
}
_MEANINGS = {word: meant.split() for meant, words in _SAME.items() for word in words.split()}
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?i:(?<=^home)|(?<=^away)|(?<=^white)|(?<=^black))")


@lru_cache(4096)
def header_words(name: str) -> frozenset[str]:
    """Its words, each in one spelling: HomeWin is home and win."""
    words = words_of(_JOINT.sub(" ", name))
    return frozenset(meant for word in words for meant in _MEANINGS.get(word, [word]))


def is_about_games(column: Column) -> bool:
    """Whether its header is that of a game's ID, number or date."""
    return bool(re.search(r"(?i)id\b|game|match|battle|episode|date|round", column.name))


def marks(a: Column, b: Column) -> tuple[frozenset[str], frozenset[str]]:
    """The words that only A's header has, and those that only B's has."""
    first, second = header_words(a.name), header_words(b.name)
    return first - second, second - first


def stem(column: Column, a: Column, b: Column) -> frozenset[str]:
    """A header's words without those that name a side: "team 1 final score" gives score."""
    idle = ENTRANTS | header_words(a.name) | header_words(b.name) | {"final", "full", "is"}
    return header_words(re.sub(r"(?i)full.time", "", column.name)) - idle


def own_order(a: Column, b: Column) -> bool | None:
    """Whether A comes first, if the headers have an order of their own, as white and black do."""
    first, second = marks(a, b)
    if "opponent" in first | second:
        return "opponent" in second
    for earlier, later in map(str.split, _ORDERS.split(", ")):
        if (earlier in first and later in second) or (earlier in second and later in first):
            return earlier in first
    return None


def are_seats(a: Column, b: Column) -> bool:
    """Whether the headers name two seats, and not just a point of view, as "opponent" does."""
    return own_order(a, b) is not None and "opponent" not in frozenset.union(*marks(a, b))


def is_for_a(name: str, a: Column, b: Column) -> bool | None:
    """Whether a header such as home_score speaks of A or of B, if it names one of them."""
    of_a, of_b = (bool(header_words(name) & side_words) for side_words in marks(a, b))
    return None if of_a == of_b else of_a


def side_named(word: str, a: Column, b: Column) -> float:
    """1 if the word stands for A's column, as "home win" does for "home team", and 0 for B's."""
    words = header_words(word) - {"win", "wins", "won"}
    plain = bool(words) and not re.match(r"[-−–+.]|\d+[.,]", word)  # -1 is not seat 1
    of_a, of_b = (plain and words <= header_words(side.name) for side in (a, b))
    return math.nan if of_a == of_b else float(of_a)


def twins(columns: list[Column], a: Column, b: Column) -> list[list[Column]]:
    """Pairs of columns whose headers differ only in their side, with A's first.

    One of the two may leave its side unsaid, as in score and opponent score.
    """
    alike = defaultdict(list)
    for column in columns:
        alike[header_words(column.name).difference(*marks(a, b))].append(column)
    found = []
    for pair in alike.values():
        sides = [{True: 0, None: 1, False: 2}[is_for_a(column.name, a, b)] for column in pair]
        if len(pair) == len(set(sides)) == 2:
            found.append(pair if sides[0] < sides[1] else pair[::-1])
    return found
