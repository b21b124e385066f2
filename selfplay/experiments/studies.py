"""A study, from a TOML file or from the same keys as keywords."""

import itertools
import math
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from selfplay.agents.catalogue import split_label, with_options
from selfplay.common.errors import InputError
from selfplay.common.options import MAX_ROUNDS
from selfplay.common.user_code import is_reference
from selfplay.experiments.commands import python_call, study_command
from selfplay.experiments.design import Design, Sweep, Swept, check_count, common_fields, many
from selfplay.games.tables.cells.files import naming, read_bytes, text_of
from selfplay.match.settings import Settings

MAX_BYTES = 10_000_000
OWN_KEYS = ("games", "agents", "pairings", "tournament", "against", "tune")


def read_study(path: Path, changes: Mapping[str, Any]) -> Design:
    """The study in this file, with `changes` in place of its own keys."""
    file = path.expanduser()
    with naming(path):
        if file.is_file() and file.stat().st_size > MAX_BYTES:
            raise InputError(
                f"A study file can have at most {MAX_BYTES:,} bytes. Is this the right file?"
            )
        with text_of(read_bytes(file)) as stream:
            text = "\n".join(line.rstrip("\r\n") for line in stream)
        try:
            keys = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"This is not valid TOML: {error}. Write one key a line, as in "
                'games = ["penalty-kicks"], with plain spaces and quotes, and with / in paths.'
            ) from None
        design = study_of(keys | dict(changes))
    command = study_command(path, text, changes)
    return replace(design, command=command, folder=file.absolute().parent)


def study_of(given: Mapping[str, Any]) -> Design:
    for key in ("rounds", "seeds", "seed"):
        if any(isinstance(value, str) for value in many(given.get(key))):
            raise InputError(f"{key} holds text. Write numbers without quotes, as in {key} = 10.")
    common = common_fields(given, OWN_KEYS)
    games, agents, pairings, tournament, against, tune = map(given.get, OWN_KEYS)
    if games is None:
        raise InputError('A study needs games, as in games = ["penalty-kicks"].')
    if not isinstance(tournament, bool | None):
        raise InputError(f"tournament must be true or false, not {tournament!r}.")
    contest = bool(tournament) or against is not None
    if contest and pairings is not None:
        raise InputError("A tournament makes its own pairings. Leave out pairings.")
    common["policies"] = _policies(*common["policies"])
    common["settings"] = {
        name: _crossed(name, *setting) for name, setting in common["settings"].items()
    }
    crossed = (common["policies"], *common["settings"].values())
    design = Design(
        kind="tournament" if contest and all(len(values) == 1 for values in crossed) else "study",
        games=_games(games, "games"),
        tune=[] if tune is None else _games(tune, "tune"),
        agents=[] if agents is None and pairings is not None else _entrants(agents),
        pairings=[] if pairings is None else _pairings(pairings),
        contest=contest,
        against=[] if against is None else _entrants(against),
        command=python_call("study", [], given),
        **common,
    )
    if tune is not None:
        _check_tunable(design)
    return design


def _check_tunable(design: Design) -> None:
    if design.against:
        raise InputError(
            "tune judges each agent against itself, or in its pairings, and not against a "
            "population. Leave out tune or against."
        )
    named = [agent.values() if isinstance(agent, Mapping) else [agent] for agent in design.agents]
    agents = itertools.chain(*named, *design.pairings)
    if not any(isinstance(agent, Swept) and agent.sweep.size > 1 for agent in agents):
        raise InputError(
            "tune chooses among the options of a sweep, and this study has none. Write an agent "
            'as {name = "hedge", eta = [0.01, 0.1]}.'
        )


def _games(given: Any, key: str) -> list[Any]:
    return [given] if isinstance(given, np.ndarray) and given.ndim > 1 else _values(given, key)


def _crossed(setting: str, given: Any) -> list[Any]:
    """The values of a setting. A list is one value if it can be, as a list of checkpoints can."""
    values = _values(given, setting)
    if setting == "measures":  # all are taken in every match
        return [given]
    try:
        Settings.of(MAX_ROUNDS, **{setting: given})
    except InputError:
        if all(isinstance(value, Real) for value in values) and setting != "rounds":
            raise
        return [None if value == "default" else value for value in values]
    return [given]


def _entrants(given: Any) -> list[Any]:
    """A table that stands for all the agents gives their names, unless it is a sweep."""
    if not isinstance(given, Mapping) or "name" in given:
        return _agents(given)
    return [
        {label: agent}
        for label, item in given.items()
        for agent in (_sweep(item, str(label)) if isinstance(item, Mapping) else [item])
    ]


def _values(given: Any, key: str) -> list[Any]:
    """One value stands for a list of one."""
    if isinstance(given, np.ndarray):
        given = given.tolist()
    if isinstance(given, range):
        check_count(len(given))
    values = list(given) if isinstance(given, list | tuple | range) else [given]
    if not values:
        raise InputError(f"{key} is empty. List at least one value, or leave the key out.")
    return values


def _agents(given: Any) -> list[Any]:
    agents: list[Any] = []
    for item in _values(given, "agents"):
        if isinstance(item, Real | list):
            raise InputError(
                f'{item!r} is not an agent. Write "hedge", or {{name = "hedge", eta = [0.1, 0.2]}}.'
            )
        agents += _sweep(item) if isinstance(item, Mapping) else [item]
        check_count(len(agents))
    return agents


def _sweep(table: Mapping[str, Any], label: str = "") -> list[Swept]:
    """{name = "hedge", eta = [0.1, 0.2]} is hedge:eta=0.1 and hedge:eta=0.2."""
    name = table.get("name")
    if not isinstance(name, str) and not callable(name):
        raise InputError(
            f"The agent with the keys {', '.join(table) or '(none)'} needs one name, as in "
            '{name = "hedge", eta = [0.1, 0.2]}.'
        )
    options = {key: _values(value, key) for key, value in table.items() if key != "name"}
    for key, values in options.items():
        for value in values:
            if not isinstance(value, str | Real) or "," in str(value):
                raise InputError(f"{key} of {name} must be a number or a word, not {value!r}.")
    check_count(size := math.prod(map(len, options.values())))
    if isinstance(name, str):
        sweep = Sweep(label or split_label(name)[0] or name, size)
    else:
        sweep = Sweep(label or getattr(name, "__name__", type(name).__name__), size)
    rows = (dict(zip(options, row, strict=True)) for row in itertools.product(*options.values()))
    ends = {key: _ends(values) for key, values in options.items()}
    return [
        Swept(
            with_options(name, row),
            sweep,
            tuple(f"{key}={value}" for key, value in row.items() if value in ends[key]),
        )
        for row in rows
    ]


def _ends(values: list[Any]) -> tuple[Any, ...]:
    numbers = sorted({value for value in values if not isinstance(value, str | bool)})
    return (numbers[0], numbers[-1]) if numbers[1:] else ()


def _pairings(given: Any) -> list[tuple[Any, Any]]:
    pairs: list[tuple[Any, Any]] = []
    for pairing in _values(given, "pairings"):
        sides = _pair(pairing, "a pairing") if isinstance(pairing, Mapping) else pairing
        if not isinstance(sides, list | tuple) or len(sides) != 2:
            raise InputError(
                f'{pairing!r} is not a pairing. Write pairings = [["estochad", "hedge"]], A first.'
            )
        a, b = map(_agents, sides)
        check_count(len(pairs) + len(a) * len(b))
        pairs += itertools.product(a, b)
    return pairs


def _pair(table: Mapping[str, Any], what: str) -> tuple[Any, Any]:
    if table.keys() != {"a", "b"}:
        raise InputError(
            f"As a table, {what} has the keys a and b, not {', '.join(table) or 'none'}."
        )
    return table["a"], table["b"]


def _policies(given: Any) -> list[Any]:
    """The classes to cross. A tuple is a pair for A and B, as it is everywhere else."""
    choices = [given] if isinstance(given, tuple) else _values(given, "policies")
    if all(isinstance(c, list) and c and isinstance(c[0], Real) for c in choices):
        return [choices]  # rows of actions are the policies of one class
    return [_policy_choice(choice) for choice in choices]


def _policy_choice(choice: Any) -> Any:
    if isinstance(choice, Mapping):
        return _pair(choice, "a pair of policy classes")
    if isinstance(choice, str) and is_reference(choice) and choice.count(",") == 1:
        return tuple(part.strip() for part in choice.split(","))
    return tuple(choice) if isinstance(choice, list) and str in map(type, choice) else choice
