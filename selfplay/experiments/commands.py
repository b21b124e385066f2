"""The command that reproduces an experiment. It leaves out where and how fast that was run."""

import os
import shlex
from collections.abc import Mapping, Sequence
from numbers import Number
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from selfplay.experiments.design import DEFAULTS, SETTINGS, Design
from selfplay.games.game import Game
from selfplay.games.tables.cells.options import READING_KEYS, reading_flags
from selfplay.match.settings import Settings
from selfplay.store.records import SEED, Group


def command_of(design: Design, groups: Sequence[Group]) -> str:
    """For a run or a tournament: a shell command if text can say it all, or else Python.

    The default agent and rounds are written out, since a later version may have others.
    """
    options = _options(design, groups)
    if design.kind == "run":
        names = groups[0].a.name, groups[0].b.name
        agents = [
            name if agent is None else agent
            for agent, name in zip(design.pairings[0], names, strict=True)
        ]
        arguments, flagged = [*design.games, *agents], list(zip("ab", agents, strict=True))
    else:
        arguments = [design.games, design.agents]
        flagged = [("agents" if _is_folder(agent) else "agent", agent) for agent in design.agents]
    shell = _shell(design.kind, design.games, [*flagged, *options.items()], design.reading)
    return shell or python_call(design.kind, arguments, options | dict(design.reading))


def replay_of(design: Design, game: Any, a: Any, b: Any, rounds: int) -> str:
    """The command that plays one match of a tournament again, with SEED in place of its seed."""
    given = {name: value for name, [value] in design.settings.items() if name != "measures"}
    given = {"policies": design.policies[0], **given, "rounds": rounds}
    options = _unusual(given | {"log": design.log, "holdout": design.holdout})
    recordable = not Settings.of(rounds, feedback=given.get("feedback")).plays_mixes
    if isinstance(game, str | Path) and design.folder and (design.folder / game).is_file():
        game = design.folder / game
    flags = [("a", a), ("b", b), *options.items(), ("seeds", 1), ("seed", SEED), ("out", "replay")]
    if shell := _shell(
        "run", [game], flags + [("moves", "moves.csv")] * recordable, design.reading
    ):
        return shell
    if design.log or design.holdout or not recordable:
        keys = {**options, **design.reading, "seeds": 1, "out": "replay", "seed": _Code(SEED)}
        return python_call("run", [game, a, b], keys)
    loaded = (
        game if isinstance(game, Game) else _Code(python_call("load_game", [game], design.reading))
    )
    keys = {**options, "seed": _Code(SEED), "record": True}
    return python_call("play", [loaded, a, b], keys) + ".moves"


class _Code(NamedTuple):
    """Python that is written as it stands."""

    text: str


def study_command(path: Path, text: str, changes: Mapping[str, Any]) -> str:
    """The command with the study file under it, as comments: the file may be edited later."""
    reading = {key: value for key, value in changes.items() if key in READING_KEYS}
    options = [(key, value) for key, value in changes.items() if key not in reading]
    flags = (*SETTINGS, "seeds", "seed", "judge", "move_timeout", "tune")
    has_flags = all(key in flags for key, _ in options)
    shell = _shell("study", [path], options, reading) if has_flags else None
    lines = [*f"{path.name} holds:".splitlines(), *text.strip().splitlines()]
    quoted = [f"# {line}".rstrip() for line in lines]
    return "\n".join([shell or python_call("study", [path], changes), "", *quoted])


def _shell(
    kind: str, files: Sequence[Any], options: list[tuple[str, Any]], reading: Mapping[str, Any]
) -> str | None:
    flagged = []
    for name, value in options:
        repeated = name in ("against", "measures", "tune") and isinstance(value, list)
        flagged += [(name.replace("_", "-"), item) for item in (value if repeated else [value])]
    typed = (*files, *(value for _, value in flagged))
    if not all(isinstance(value, str | int | float | os.PathLike) for value in typed):
        return None
    words = ["selfplay", kind, *map(os.fspath, files)]
    for name, value in flagged:
        words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
    return shlex.join([*words, *reading_flags(reading)])


def _options(design: Design, groups: Sequence[Group]) -> dict[str, Any]:
    seeds = design.seeds
    in_a_row = seeds == tuple(range(seeds[0], seeds[0] + len(seeds)))
    horizons = {group.settings.rounds for group in groups}
    changed = {*groups[0].settings.changed(), "measures"} - {"rounds"}
    given = {
        "against": list(design.against) or None,
        "anchor": design.anchor,
        "policies": design.policies[0],
        **{name: value for name, [value] in design.settings.items() if name in changed},
        "rounds": horizons.pop() if len(horizons) == 1 else None,
        "seeds": len(seeds) if in_a_row else list(seeds),
        "seed": seeds[0] if in_a_row else 0,
        "log": design.log,
        "holdout": design.holdout,
        "judge": design.judge,
        "move_timeout": design.move_timeout,
    }
    return _unusual(given)


def _unusual(given: Mapping[str, Any]) -> dict[str, Any]:
    usual = DEFAULTS | {"seeds": None}
    return {
        name: value
        for name, value in given.items()
        if not (isinstance(value, str | int | float | None) and value == usual.get(name))
    }


def _is_folder(agent: Any) -> bool:
    return isinstance(agent, os.PathLike) and os.path.isdir(agent)


def python_call(function: str, arguments: list[Any], keywords: Mapping[str, Any]) -> str:
    spelled = [*map(_spell, arguments), *(f"{k}={_spell(v)}" for k, v in keywords.items())]
    return f"sp.{function}({', '.join(spelled)})"


def _spell(value: Any) -> str:
    """Like repr, but never with an object's address, which differs from run to run."""
    if isinstance(value, _Code):
        return value.text
    if isinstance(value, np.ndarray | np.generic):
        return repr(value.tolist())
    if isinstance(value, os.PathLike):
        return repr(os.fspath(value))
    if isinstance(value, str | Number | range | Game | None):
        return repr(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {_spell(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        items = ", ".join(map(_spell, value))
        return f"({items})" if isinstance(value, tuple) and len(value) > 1 else f"[{items}]"
    return str(getattr(value, "__name__", f"<{type(value).__name__}>"))
