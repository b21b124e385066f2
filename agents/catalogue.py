"""Agents by name. A class with a `family` in algorithms/ or classifiers/ is found by itself."""

import inspect
import os
import pkgutil
import re
from collections.abc import Iterable
from dataclasses import fields, replace
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from selfplay.agents import algorithms, classifiers
from selfplay.agents.base import Agent, spelled
from selfplay.agents.deployed import Deployed
from selfplay.agents.exploration import WithExploration
from selfplay.agents.recall import WithMemory
from selfplay.agents.user.agent import OwnAgent
from selfplay.agents.user.asks import LEADING, SHORTEST
from selfplay.agents.user.plain import FunctionBot
from selfplay.agents.weights import has_weights
from selfplay.common.errors import InputError, unknown
from selfplay.common.generators import GlobalGenerators
from selfplay.common.options import parse_options
from selfplay.common.user_code import (
    defined_in,
    is_reference,
    member_of,
    run_file,
    split_reference,
    working_folder_kept,
)
from selfplay.games.policies.base import PolicyClass
from selfplay.games.prediction.predictor import Predictor, load_predictor

# What papers call the same algorithms. Those with two meanings, such as EG and OGD, are left out.
SYNONYMS = {
    "exp3": "exp4",
    "exp3-ix": "exp4-ix",
    "exp3p": "exp4p",
    "fp": "fictitious-play",
    "mwu": "hedge",
    "ogda": "optimistic-gradient",
    "omwu": "optimistic-hedge",
    "prm+": "predictive-rm+",
    "rm": "regret-matching",
    "rm+": "regret-matching+",
    "sfp": "smooth-fictitious-play",
}


@cache
def _catalogue() -> dict[str, type[Agent]]:
    modules = [
        import_module(f"{package.__name__}.{found.name}")
        for package in (algorithms, classifiers)
        for found in pkgutil.iter_modules(package.__path__)
    ]
    classes = [c for module in modules for _, c in inspect.getmembers(module, inspect.isclass)]
    agents = [c for c in classes if issubclass(c, Agent) and c is not OwnAgent]
    named = {c.family: c for c in agents if "family" in vars(c)}
    return dict(sorted(named.items()))


def built_in(play_games: bool = True) -> dict[str, type[Agent]]:
    """Our agents by name: those that play games, or else those that only classify."""
    return {
        name: agent_type
        for name, agent_type in _catalogue().items()
        if agent_type.plays_games == play_games
    }


def default_agent(feedback: str, classes: Iterable[PolicyClass] = ()) -> str:
    """The kind of EStochAd that can play these classes under this feedback."""
    name = "estochad" if all(map(has_weights, classes)) else "oracle-estochad"
    return f"bandit-{name}" if feedback in ("bandit", "informed") else name


def descriptions(play_games: bool = True) -> list[tuple[str, str, str]]:
    """Each agent's name, the feedback that it needs, and the first line of its docstring."""
    return [(name, agent.needs, headline(agent)) for name, agent in built_in(play_games).items()]


def headline(cls: type) -> str:
    return inspect.cleandoc(cls.__doc__ or "").splitlines()[0]


def agent_of(given: Any, seed: int = 0, seat: int = 0) -> Agent:
    """The agent for "name:option=value,…", "file.py:Name:option=value,…", or a user's bot.

    A predictor, or its file, is an agent too.

    A file with one learner needs no Name, as in "file.py:option=value".
    Text may begin with a label, as in "Alice=alice.py".
    The seed and the seat decide what a user's file and constructor draw from the global generators.
    """
    if isinstance(given, Predictor):
        return Deployed(given)
    if isinstance(given, str | os.PathLike):
        label, given = split_label(os.fspath(given))
        if label:
            return replace(agent_of(given, seed, seat), label=label)
        if is_predictor_file(given):
            return Deployed(load_predictor(given), label=Path(given).name)
        if not is_reference(given):
            return _from_name(given.strip())
    if isinstance(given, str | type):
        with GlobalGenerators(seed, stream=2 + seat).in_use():  # the match itself has stream 1
            given = _from_file(given) if isinstance(given, str) else _construct(given, {})
    if isinstance(given, Agent):
        return given
    if callable(given) and not hasattr(given, "strategy"):
        return OwnAgent(FunctionBot(given), label=getattr(given, "__name__", type(given).__name__))
    options = {
        name: value
        for name, value in getattr(given, "__dict__", {}).items()
        if isinstance(value, int | float | str) and not name.startswith("_")
    }
    return OwnAgent(given, options, label=spelled(type(given).__name__, options))


def with_options(given: Any, options: dict[str, Any]) -> str | Agent:
    """An agent's text with more options, or the agent that a user's class or function makes."""
    if not isinstance(given, str):
        label = spelled(getattr(given, "__name__", type(given).__name__), options)
        with GlobalGenerators(0, stream=2).in_use():
            return _own_agent(given, options, label)
    has_options = ":" in (last := split_label(given)[1].rpartition(".py:")[2]) or "=" in last
    return spelled(given, options, "," if has_options else ":")


def is_predictor_file(text: str) -> bool:
    return text.lower().endswith(".json") and not is_reference(text)


def split_label(text: str) -> tuple[str, str]:
    """The label in "Alice=alice.py:Bot", which may be missing, and the rest."""
    found = re.fullmatch(r"([^=:]+)=(.+)", text)
    if not found or os.path.isfile(split_reference(text)[0] if is_reference(text) else text):
        return "", text
    return found[1].strip(), found[2].strip()


def _from_name(text: str) -> Agent:
    family, _, listed = text.partition(":")
    if family.lower() not in (*_catalogue(), *SYNONYMS):
        raise unknown("agent", family, _catalogue())  # a similar abbreviation is another algorithm
    family = SYNONYMS.get(family.lower(), family.lower())
    agent = _catalogue()[family]
    if family == "roshambo" and "=" not in listed:
        listed = f"bot={listed}"
    options = parse_options(listed, family)
    known = [*(option.name for option in fields(agent) if option.compare)]
    known += ["explore"] * agent.takes_explore + ["memory"] * agent.plays_games
    if options and not known:
        raise InputError(f"{family} takes no options. Leave out {':' + listed!r}.")
    for name in options:
        if name not in known:
            raise unknown(f"option of {family}:", name, known)
    written = dict(options)
    explore, memory = options.pop("explore", None), options.pop("memory", 0)
    made = agent(**options, label=text, written=written)
    if explore is not None:
        made = WithExploration(made, explore, label=text, written=written)
    return made if memory == 0 else WithMemory(made, memory, label=text, written=written)


def _from_file(text: str) -> Agent:
    path, rest = split_reference(text)
    name, _, listed = ("", "", rest) if re.match(r"[^:]*=", rest) else rest.partition(":")
    module = run_file(path)
    options = parse_options(listed, name or path.name)
    found = member_of(module, name) if name else _only_bot(module)
    return _own_agent(found, options, f"{path.name}:{rest}".removesuffix(":"))


def _own_agent(found: Any, options: dict[str, Any], label: str) -> Agent:
    if isinstance(found, type) or not callable(found):
        player = _construct(found, options)
    else:
        player = FunctionBot(partial(found, **options) if options else found)
    return OwnAgent(player, options, label=label)


def _only_bot(module: ModuleType) -> Any:
    """The one bot that a file defines, ignoring imported classes and base classes."""
    defined = defined_in(module)
    classes = {member for member in defined.values() if isinstance(member, type)}
    whole = {cls for cls in classes if all(hasattr(cls, name) for name in LEADING)}
    classes = whole or {cls for cls in classes if hasattr(cls, "strategy")}
    classes -= {base for cls in classes for base in cls.__mro__[1:]}
    bots: dict[str, Any] = {cls.__name__: cls for cls in classes}
    if not whole and callable(function := vars(module).get("strategy")):
        bots["strategy"] = function
    if len(bots) == 1:
        return bots.popitem()[1]
    file, names = Path(str(module.__file__)).name, sorted(bots)
    if not names:
        has = f", only {', '.join(defined)}" * bool(defined)
        raise InputError(
            f"{file} defines no bot: it has no function or method `strategy`{has}. {SHORTEST}"
        )
    raise InputError(f"{file} defines {' and '.join(names)}. Name one, as in {file}:{names[0]}.")


def _construct(cls: Any, options: dict[str, Any]) -> Any:
    try:
        with working_folder_kept():
            return cls(**options)
    except Exception as error:
        name = spelled(getattr(cls, "__name__", repr(cls)), options)
        raise InputError(f"Cannot make {name}: {type(error).__name__}: {error}") from error
