"""What the user says a file is, where the file does not say it itself."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any

from selfplay.common.errors import InputError, unknown

ROLES = (
    *("a", "b", "payoff", "loss", "winner", "score_a", "score_b", "wins", "draws", "losses"),
    *("context", "probability", "count", "cluster", "row"),
)
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " "}
_CHOICES = {
    "sense": ("payoff", "loss"),
    "cells": ("numbers", "pairs", "wins"),
    "summaries": ("keep", "drop"),
    "decimal": ("point", "comma"),
}


@dataclass(frozen=True)
class Reading:
    """The keywords that `load_game` documents. None leaves a question to the file."""

    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by role
    win: str | None = None
    tie: tuple[str, ...] = ()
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
                raise InputError("--total says how to pool the seats, so it needs --symmetric.")
        if "separator" in given:
            given["separator"] = _separator(given["separator"])
        if "win" in given:
            given["win"] = str(given["win"])
        if "tie" in given:
            words = given["tie"] if isinstance(given["tie"], list | tuple) else [given["tie"]]
            given["tie"] = tuple(map(str, words))
        given["columns"] = _by_role(given.get("columns", {}))
        return cls(**given)

    def check_applies(self, *also: str) -> None:
        """For a source that is no table: refuse the keywords that would be ignored."""
        for key in READING_KEYS:
            unset = getattr(self, key) == getattr(Reading(), key)
            if not unset and key not in ("symmetric", "total", *also):
                flag = "--column" if key == "columns" else f"--{key}"
                raise InputError(
                    f"{flag} says how to read a table, and this is none. Leave it out."
                )


READING_KEYS = tuple(option.name for option in fields(Reading))


def reading_flags(reading: Mapping[str, Any]) -> list[str]:
    """The words of a command that give these keywords."""
    words = []
    for key, value in reading.items():
        if key == "columns":
            for role, names in value.items():
                for name in (names or [""]) if isinstance(names, list | tuple) else [names]:
                    words += ["--column", f"{role}={name}"]
        elif isinstance(value, bool):
            words += [f"--{key}"] if value else ["--no-header"] * (key == "header")
        elif value is not None:
            for own in value if isinstance(value, list | tuple) else [value]:
                words += [f"--{key}", str(own)]
    return words


def separator_hint(separator: str) -> str:
    name = next((name for name, own in SEPARATORS.items() if own == separator), repr(separator))
    return (
        f"The lines were split at each {name}. If that is wrong, add --separator with one of "
        f"{', '.join(SEPARATORS)}, or a character."
    )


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
        named[role] = tuple(str(name) for name in listed if name not in ("", None))
        if len(named[role]) > 1 and role != "context":
            raise InputError(f"Only one column can have the role {role}. Name one.")
    if len(named.keys() & {"payoff", "loss", "winner", "score_a", "wins"}) > 1:
        raise InputError("Name one column as the outcome: payoff, loss, winner, score_a or wins.")
    return named
