"""What a user asks for, before any file is read: the things to cross."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from pathlib import Path
from typing import Any, Literal

from selfplay.agents.catalogue import is_predictor_file
from selfplay.common.errors import InputError, unknown
from selfplay.common.options import MAX_SEED, whole_number
from selfplay.common.user_code import is_reference
from selfplay.experiments import DEFAULT_MOVE_TIMEOUT, DEFAULT_SEEDS
from selfplay.games.loading import as_game
from selfplay.games.tables.cells.files import is_frame
from selfplay.games.tables.cells.options import READING_KEYS, Reading
from selfplay.match.settings import Settings

MAX_MATCHES = 1_000_000
SETTINGS = tuple(setting.name for setting in fields(Settings))
DEFAULTS: dict[str, Any] = {
    "policies": "tabular",
    "seeds": DEFAULT_SEEDS,
    "seed": 0,
    "log": False,
    "holdout": None,
    "judge": None,
    "move_timeout": DEFAULT_MOVE_TIMEOUT,
}
KEYS = (*DEFAULTS, *SETTINGS, *READING_KEYS)  # what runs, tournaments and studies all take


@dataclass(frozen=True, eq=False)
class Swept:
    """An agent with one combination of a sweep's options."""

    agent: Any
    sweep: "Sweep"
    edges: tuple[str, ...]  # each option that has the least or the greatest value, as name=value


@dataclass(frozen=True, eq=False)
class Sweep:
    name: str
    size: int


@dataclass(frozen=True)
class Design:
    kind: Literal["run", "tournament", "study"]
    games: Sequence[Any]
    policies: Sequence[Any]
    settings: Mapping[str, Sequence[Any]]  # the values to cross, of each setting that was given
    seeds: tuple[int, ...]
    log: bool
    holdout: float | None  # the share of each game's rows that is kept for a test
    judge: str | None
    reading: Mapping[str, Any]  # keywords of load_game
    move_timeout: float
    # Each agent plays itself, and `pairings` names other matches. None is the default agent.
    agents: Sequence[Any] = ()
    pairings: Sequence[tuple[Any, Any]] = ()
    # In a contest the agents meet each other in both seats, or else all those in `against`.
    contest: bool = False
    against: Sequence[Any] = ()
    anchor: str | None = None  # the agent that is rated 0
    tune: Sequence[Any] = ()  # the games on which each sweep's options are chosen
    command: str = ""  # a study's; that of a run or a tournament follows from the rest
    folder: Path | None = None  # what paths are relative to, if not the working one

    def __post_init__(self) -> None:
        if not self.games:
            raise InputError("There is no game. Name at least one.")
        for key in ("games", "tune"):  # names, paths and data frames are read later
            object.__setattr__(self, key, [*map(_without_arrays, getattr(self, key))])
        if not isinstance(self.log, bool):
            raise InputError(f"log must be true or false, not {self.log!r}.")
        seconds = self.move_timeout
        if not isinstance(seconds, Real) or isinstance(seconds, bool) or not seconds > 0:
            raise InputError(f"The move timeout must be seconds above 0, or inf, not {seconds!r}.")
        Reading.of(self.reading)

    def located(self, given: Any) -> Any:
        """`given`, with each file.py:Name or predictor in it taken from the study's folder."""
        if isinstance(given, Mapping):
            return {name: self.located(item) for name, item in given.items()}
        if isinstance(given, list | tuple) and any(isinstance(item, str) for item in given):
            return type(given)(map(self.located, given))
        is_file = isinstance(given, str) and (is_reference(given) or is_predictor_file(given))
        if self.folder is None or not is_file:
            return given
        return given if given.startswith("~") else os.path.join(self.folder, given)


def _without_arrays(game: Any) -> Any:
    if isinstance(game, list | tuple) and game and isinstance(game[0], Real):
        raise InputError(
            "A list of games holds one game in each item, and here an item is a row of numbers. "
            "For one matrix, write games=[matrix]."
        )
    return game if isinstance(game, str | os.PathLike) or is_frame(game) else as_game(game)


def common_fields(given: Mapping[str, Any], own_keys: Iterable[str] = ()) -> dict[str, Any]:
    """The fields of a Design that KEYS decide, with one value each. None is the default."""
    known = (*own_keys, *KEYS)
    for key in given:
        if key not in known:
            raise unknown("key", key, known)
    keys = DEFAULTS | {key: value for key, value in given.items() if value is not None}
    return {
        "policies": [keys["policies"]],
        "settings": {name: [keys[name]] for name in SETTINGS if name in keys},
        "seeds": seeds_of(keys["seeds"], keys["seed"]),
        "log": keys["log"],
        "holdout": keys["holdout"],
        "judge": keys["judge"] if keys["judge"] is None else str(keys["judge"]),
        "reading": {name: keys[name] for name in READING_KEYS if name in keys},
        "move_timeout": keys["move_timeout"],
    }


def run_of(game: Any, a: Any, b: Any, keys: Mapping[str, Any]) -> Design:
    return Design("run", [game], pairings=[(a, a if b is None else b)], **common_fields(keys))


def tournament_of(
    games: Any, agents: Any, against: Any, keys: Mapping[str, Any], anchor: str | None = None
) -> Design:
    if anchor is not None and many(against):
        raise InputError("Scores against a population have no ratings. Leave out the anchor.")
    entrants: dict[str, Any] = {"agents": many(agents), "against": many(against), "anchor": anchor}
    return Design("tournament", many(games), contest=True, **entrants, **common_fields(keys))


def many(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def check_count(matches: int) -> None:
    if matches > MAX_MATCHES:
        raise InputError(
            f"That makes at least {matches:,} matches, and the limit is {MAX_MATCHES:,}. Use fewer "
            "games, agents or settings, or split the seeds over several studies."
        )


def seeds_of(seeds: Any, first: Any) -> tuple[int, ...]:
    """So many seeds from `first` on, or else the ones listed."""
    first = whole_number(first, "seed", 0, MAX_SEED - MAX_MATCHES)
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        count = whole_number(seeds, "seeds", 1, MAX_SEED)
        check_count(count)
        return tuple(range(first, first + count))
    if first:
        raise InputError("Give a list of seeds, or a number of them and the first, not both.")
    check_count(len(seeds) if isinstance(seeds, Sequence) else 0)
    listed = tuple(whole_number(seed, "A seed", 0, MAX_SEED) for seed in seeds)
    if not listed:
        raise InputError("The list of seeds is empty. Give at least one.")
    seed, times = Counter(listed).most_common(1)[0]
    if times > 1:
        raise InputError(f"Seed {seed} is listed {times} times. List each once.")
    return listed


class Names:
    """Gives out each name once: a second "hedge" becomes "hedge #2"."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()

    def claim(self, name: str) -> str:
        self._uses[name] += 1
        return name if self._uses[name] == 1 else self.claim(f"{name} #{self._uses[name]}")
