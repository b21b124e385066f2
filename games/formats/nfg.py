"""Gambit's strategic form, as a list of payoffs or as a list of outcomes."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selfplay.common.arrays import Floats, check_entries
from selfplay.common.errors import InputError
from selfplay.common.text import quoted
from selfplay.games.game import Game
from selfplay.games.tables.cells.files import text_of
from selfplay.games.tables.cells.numbers import exact_numbers
from selfplay.games.tables.layout.constant_sum import check_constant_sum

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_TOKEN = re.compile(rf'\s*+({_STRING}|[^\s{{}}"]++|.|\Z)', re.DOTALL)
_OUTCOME = rf'\s*+\{{\s*+{_STRING}(?:[\s,]*+[^\s,{{}}"]++){{2}}[\s,]*+\}}'
_OUTCOMES = re.compile(rf"(?:{_OUTCOME}){{1,50000}}+", re.DOTALL)
_BLOCK = re.compile(r".{1,1000000}+[^\s,]*+", re.DOTALL)


class _Cursor:
    """A place in the text. The header is read by tokens, and the body by large blocks."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0

    def _next(self) -> re.Match[str]:
        found = _TOKEN.match(self.text, self.at)
        assert found
        return found

    def peek(self) -> str:
        return self._next()[1]

    def error(self, expected: str) -> InputError:
        found = self._next()
        line = len(re.findall(r"\r\n?|\n", self.text[: found.start(1)])) + 1
        seen = quoted(found[1]) if found[1] else "the end of the file"
        return InputError(f"Line {line} should have {expected}, but has {seen}.")

    def take(self, pattern: str, expected: str) -> str:
        found = self._next()
        if not re.fullmatch(pattern, found[1], re.DOTALL):
            raise self.error(expected)
        self.at = found.end()
        return found[1]

    def string(self, expected: str) -> str:
        return re.sub(r'\\([\\"])', r"\1", self.take(_STRING, f"{expected}, in quotes")[1:-1])

    def group(self, what: str) -> Iterator[None]:
        """Step once for each item between a pair of braces."""
        self.take(r"\{", f"a {{ before {what}")
        while self.peek() != "}":
            yield
        self.take(r"\}", "a }")

    def outcomes(self) -> Floats:
        """[outcome, player]. Outcome 0 pays nothing."""
        parts = [np.zeros(2)]
        for _ in self.group("the outcomes"):
            block = _OUTCOMES.match(self.text, self.at)
            if not block:
                raise self.error('an outcome with a name and two payoffs, as in { "" 1, -1 }')
            parts.append(self._numbers(re.sub(_STRING, _blank, block[0], flags=re.DOTALL)))
            check_entries(len(parts) * 25_000, "The list of outcomes")
        return np.concatenate(parts).reshape(-1, 2)

    def rest(self, count: int, what: str) -> Floats:
        parts, found = [np.zeros(0)], 0
        while found <= count and (block := _BLOCK.match(self.text, self.at)):
            parts.append(self._numbers(block[0], braces=False))
            found += len(parts[-1])
        if found != count:
            has = f"{found:,}" if found < count else "more"
            raise InputError(f"The strategies need {count:,} {what}, but the file has {has}.")
        return np.concatenate(parts)

    def _numbers(self, block: str, braces: bool = True) -> Floats:
        """The numbers in the block of text that starts here."""
        for mark in ",{}" if braces else ",":
            block = block.replace(mark, " ")
        words = pc.utf8_split_whitespace(pa.array([block])).values
        words = words.filter(pc.not_equal(words, ""))
        values = exact_numbers(words)
        if np.isnan(values).any():
            word = re.escape(words[int(np.isnan(values).argmax())].as_py())
            found = re.search(rf"(?<!\S){word}(?!\S)", block)
            self.at += found.start() if found else 0
            raise self.error("a finite number such as -2.5 or 1/3")
        self.at += len(block)
        return values


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def from_nfg(data: bytes, name: str) -> Game:
    with text_of(data) as stream:
        reader = _Cursor(stream.read())
    reader.take("NFG", "NFG, as Gambit's strategic form starts")
    reader.take("1", "the version, 1")
    reader.take("[RD]", "R or D")
    title = reader.string("a title")
    players = len([reader.string("a player's name") for _ in reader.group("the players")])
    if players != 2:
        raise InputError(
            f"The game has {players} player{'s' * (players != 1)}. Only games of two can be played."
        )
    (rows, actions_a), (columns, actions_b) = _strategies(reader)
    check_entries(rows * columns, "The game")
    comment = reader.string("a comment") if reader.peek().startswith('"') else ""
    pairs = _payoffs(reader, rows * columns)
    del reader

    def place(cell: int) -> str:
        column, row = divmod(cell, rows)  # A's strategy varies fastest
        return f"the cell (row {row + 1}, column {column + 1})"

    notes = check_constant_sum(pairs[:, 0], pairs[:, 1], place)
    return Game(
        payoff=pairs[:, 0].reshape(columns, rows).T,
        actions_a=_names(actions_a, rows),
        actions_b=_names(actions_b, columns),
        name=title or name,
        source=comment,
        notes=notes,
    )


def _strategies(reader: _Cursor) -> list[tuple[int, list[str]]]:
    """Each player's number of strategies, with their names if the file gives them."""
    players: list[tuple[int, list[str]]] = []
    for _ in reader.group("the strategies"):
        if reader.peek() == "{":
            names = [reader.string("a strategy's name") for _ in reader.group("the names")]
            players.append((len(names), names))
        else:
            players.append((int(reader.take("[0-9]{1,100}", "a number of strategies")), []))
    if len(players) != 2 or not all(count for count, _ in players):
        raise InputError("The header must give each of the 2 players at least one strategy.")
    return players


def _payoffs(reader: _Cursor, cells: int) -> Floats:
    if reader.peek() != "{":
        return reader.rest(2 * cells, "payoffs").reshape(-1, 2)
    outcomes = reader.outcomes()
    picks = reader.rest(cells, "outcome numbers")
    wrong = (picks < 0) | (picks >= len(outcomes)) | (picks != picks.round())
    if wrong.any():
        raise InputError(
            f"Cell {wrong.argmax() + 1} has outcome {picks[wrong.argmax()]:g}, "
            f"but the outcomes are numbered 0 to {len(outcomes) - 1}."
        )
    return outcomes[picks.astype(np.int64)]


def _names(given: list[str], count: int) -> list[str]:
    """Gambit allows empty and repeated names, and numbers strategies from 1."""
    uses = Counter(given)
    names = [
        name if name and uses[name] == 1 else f"{name} #{place}" if name else str(place)
        for place, name in enumerate(given or [""] * count, start=1)
    ]
    return names if len(set(names)) == count else _names([], count)
