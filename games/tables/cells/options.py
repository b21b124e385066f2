"""The user's options on how to read a table, for what the file leaves ambiguous."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any

from selfplay.common.errors import InputError, unknown

ROLES = (
    *("a", "b", "payoff", "loss", "winner", "loser", "score_a", "score_b", "side_a"),
    *("wins", "draws", "losses", "context", "probability", "count", "cluster", "row"),
)
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " "}
_CHOICES = {
    "sense": ("payoff", "loss"),
    "cells": ("numbers", "pairs", "wins", "scores"),
    "rows": ("games", "sides"),
    "summaries": ("keep", "drop"),
    "decimal": ("point", "comma"),
}
_FLAGS = {"columns": "--column", "outcomes": "--outcome"}


@dataclass(frozen=True)
class Reading:
    """The keywords that `load_game` documents. None leaves a question to the file."""

    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by role
    outcomes: Mapping[str, str] = field(default_factory=dict)  # by word, with those of `tie`
    win: str | None = None
    tie: tuple[str, ...] = ()
    rows: str | None = None
    symmetric: bool = False
    total: float | None = None
    sense: str | None = None
    cells: str | None = None
    summaries: str | None = None
    header: bool | None = None
    decimal: str | None = None
    separator: str | None = None  # the character itself

    @property
    def decimal_mark(self) -> str | None:
        return {"point": ".", "comma": ","}.get(self.decimal or "")

    @property
    def gives_meanings(self) -> bool:
        """Whether some word was said to be a side's win."""
        return self.win is not None or bool({"a", "b"} & {*self.outcomes.values()})

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> "Reading":
        given = {key: value for key, value in keywords.items() if value is not None}
        for key, value in given.items():
            if key not in READING_KEYS:
                raise unknown("keyword", key, READING_KEYS)
            if key in _CHOICES and value not in _CHOICES[key]:
                raise unknown(f"value of {key}", value, _CHOICES[key])
            if key in ("symmetric", "header") and value not in (True, False):
                raise InputError(f"{key} must be true or false, not {value!r}.")
        if "total" in given:
            if not isinstance(given["total"], Real) or not math.isfinite(given["total"]):
                raise InputError(f"total must be a finite number, not {given['total']!r}.")
            if not given.get("symmetric"):
                raise InputError(
                    "--total says how to combine the results as A and as B, so it needs "
                    "--symmetric."
                )
        if "separator" in given:
            given["separator"] = _separator(given["separator"])
        if "win" in given:
            given["win"] = str(given["win"])
        if "tie" in given:
            words = given["tie"] if isinstance(given["tie"], list | tuple) else [given["tie"]]
            given["tie"] = tuple(map(str, words))
        if given.get("rows") and not given.get("symmetric"):
            raise InputError("--rows is for results between entrants, so it needs --symmetric.")
        given["outcomes"] = _by_word(given.get("outcomes", {}), given.get("tie", ()))
        given["columns"] = _by_role(given.get("columns", {}))
        return cls(**given)

    def check_applies(self, *also: str) -> None:
        """For a source that is no table: refuse the keywords that would be ignored."""
        for key in READING_KEYS[::-1]:
            unset = getattr(self, key) == getattr(Reading(), key)
            if not unset and key not in ("symmetric", "total", *also):
                flag = _FLAGS.get(key, f"--{key}")
                raise InputError(
                    f"{flag} says how to read a table, but this input is not a table. Leave it out."
                )


READING_KEYS = tuple(option.name for option in fields(Reading))


def reading_flags(reading: Mapping[str, Any]) -> list[str]:
    """The words of a command that give these keywords."""
    words = []
    for key, value in reading.items():
        if key in _FLAGS:
            for role, names in value.items():
                for name in (names or [""]) if isinstance(names, list | tuple) else [names]:
                    words += [_FLAGS[key], f"{role}={'' if name is None else name}"]
        elif isinstance(value, bool):
            words += [f"--{key}"] if value else ["--no-header"] * (key == "header")
        elif value is not None:
            for item in value if isinstance(value, list | tuple) else [value]:
                words += [f"--{key}", str(item)]
    return words


def _by_word(outcomes: Any, ties: Sequence[str]) -> dict[str, str]:
    if not isinstance(outcomes, Mapping):
        raise InputError(f"outcomes maps words to meanings, as in {{'H': 'a'}}, not {outcomes!r}.")
    for meaning in outcomes.values():
        if meaning not in (meanings := ("a", "b", "draw", "skip")):
            raise unknown("meaning of an outcome", meaning, meanings)
    words = {"" if word is None else str(word): meaning for word, meaning in outcomes.items()}
    return dict.fromkeys(ties, "draw") | words


def _separator(given: Any) -> str:
    separator = "\t" if given == "\\t" else SEPARATORS.get(str(given), str(given))
    if len(separator) != 1 or separator.isalnum() or separator in '"\r\n':
        raise InputError(
            f"separator must be {', '.join(SEPARATORS)} or one character such as |, not {given!r}."
        )
    return separator


def _by_role(columns: Any) -> dict[str, tuple[str, ...]]:
    """An empty name says that no column has the role."""
    if not isinstance(columns, Mapping):
        raise InputError(f"columns maps roles to names, as in {{'a': 'Shot'}}, not {columns!r}.")
    named = {}
    for role, names in columns.items():
        if role not in ROLES:
            raise unknown("role of a column", role, ROLES)
        several = isinstance(names, Sequence) and not isinstance(names, str)
        listed = names if several else [names]
        named[role] = tuple(dict.fromkeys(str(name) for name in listed if name not in ("", None)))
        if len(named[role]) > 1 and role != "context":
            raise InputError(f"Only one column can have the role {role}. Name one.")
    outcomes = ("payoff", "loss", "winner", "loser", "score_a", "wins")
    if len({named[role] for role in outcomes if named.get(role)}) > 1:
        raise InputError("Name one column as the outcome: payoff, loss, winner, score_a or wins.")
    return named
