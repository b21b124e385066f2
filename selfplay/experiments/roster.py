"""Who plays: a design's agents, each made once and under a name of its own."""

import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from selfplay.agents.algorithms.roshambo import bot_names
from selfplay.agents.base import Agent
from selfplay.agents.catalogue import SYNONYMS, agent_of, built_in, is_predictor_file, split_label
from selfplay.agents.user.agent import OwnAgent
from selfplay.agents.user.timeout import OutOfTime, Watchdog
from selfplay.common.errors import InputError
from selfplay.common.snapshot import fingerprint
from selfplay.common.user_code import is_reference, read_source, split_reference
from selfplay.experiments.design import Design, Names, Sweep, Swept
from selfplay.experiments.printouts import Catcher
from selfplay.experiments.setups import Part

POPULATION = "roshambo"
LOAD_SECONDS = 20  # that a file always gets: importing a large library takes a while


class Nominee(NamedTuple):
    label: str  # may be empty
    given: Any
    may_be_helper: bool = False  # another file of its folder imports it, and it looks like no bot
    text: str = ""  # as it was written, without its label
    swept: Swept | None = None
    differing: str = ""  # the options that tell it from others with its label

    @property
    def title(self) -> str:
        return f"{self.label}:{self.differing}" if self.differing else self.label

    @property
    def whole_text(self) -> str:
        """What a study accepts for it, if it was given as text."""
        return f"{self.label}={self.text}" if self.label and self.text else self.text


@dataclass(frozen=True)
class Candidate:
    """A pairing with one combination of the options that it sweeps."""

    sides: tuple[Swept | str, ...]  # a side that is not swept is its name
    texts: tuple[str, ...] = field(compare=False)

    @classmethod
    def of(cls, *seated: tuple[Nominee, Agent]) -> "Candidate | None":
        if not any(entry.swept and entry.swept.sweep.size > 1 for entry, _ in seated):
            return None
        sides = tuple(entry.swept or agent.name for entry, agent in seated)
        return cls(sides, tuple(entry.whole_text or agent.name for entry, agent in seated))

    @property
    def sweep(self) -> tuple[Sweep | str, ...]:
        """What it has in common with its rivals."""
        return tuple(side if isinstance(side, str) else side.sweep for side in self.sides)

    @property
    def title(self) -> str:
        names = (part if isinstance(part, str) else part.name for part in self.sweep)
        return " v ".join(dict.fromkeys(names))

    def record(self) -> dict[str, Any]:
        edges = {edge: 0 for side in self.sides if isinstance(side, Swept) for edge in side.edges}
        who = {"agent": self.title, "a": self.texts[0], "b": self.texts[1]}
        return who | {"at_edge": bool(edges), "edges": ", ".join(edges)}


class Roster:
    def __init__(self, design: Design) -> None:
        self._design, self._names, self._codes, self._titles = design, Names(), Names(), Names()
        self._made: dict[Any, Agent] = {}
        self.catcher = Catcher()  # of what the bots' files print as they load
        self.given: dict[str, Any] = {}  # each agent as the user gave it, by name
        self.parts: dict[str, Part[Agent]] = {}  # by name
        self.short_names: dict[str, str] = {}  # by name, where a report has a shorter one
        # For each pairing, the sweeps that it belongs to, and None if it is also listed by itself.
        self.candidates: dict[tuple[str, str], set[Candidate | None]] = defaultdict(set)
        self.unloaded: dict[str, str] = {}  # why each of these bots is out of the contest
        agents, against = (
            _told_apart(list(self._entries(given))) for given in (design.agents, design.against)
        )
        seated = _told_apart([self._entry("", agent) for pair in design.pairings for agent in pair])
        self._listed = [(entry, entry) for entry in agents if not design.contest]
        self._listed += zip(seated[::2], seated[1::2], strict=True)
        self._field: list[Agent] = []
        self._opponents: list[Agent] = []
        self.population: tuple[str, ...] = ()  # the opponents' names, whether they loaded or not
        if design.contest:
            if len(agents) < (1 if against else 2):
                raise InputError(
                    "A tournament needs at least two agents, or one and --against. Name another."
                )
            # An agent that is entered twice is two entrants.
            self._field = self._fair(self._enter(agents))
            entrants = {*self.parts, *self.unloaded}
            self._opponents = self._enter(against)
            self.population = tuple(n for n in (*self.parts, *self.unloaded) if n not in entrants)

    @property
    def pair_count(self) -> int:
        opponents = 2 * len(self._opponents) or len(self._field)
        return len(self._listed) + len(self._field) * opponents

    def pairs(self, default: str) -> list[tuple[Agent, Agent]]:
        """Who meets whom, A first, if the agent that nobody named is `default`."""
        if self._design.against:
            meetings = itertools.product(self._field, self._opponents)
            return [pair for first, other in meetings for pair in ((first, other), (other, first))]
        if self._design.contest:
            return list(itertools.product(self._field, self._field))
        pairs = {}
        for first, second in self._listed:
            a, b = self._find(first, default), self._find(second, default)
            pairs[a.name, b.name] = a, b
            self.candidates[a.name, b.name].add(Candidate.of((first, a), (second, b)))
        return list(pairs.values())

    def _entries(self, items: Sequence[Any]) -> Iterator[Nominee]:
        """One for each agent in these agents, dicts of agents and folders."""
        for item in items:
            if isinstance(item, Mapping):
                yield from (self._entry(str(label), given) for label, given in item.items())
            elif item == POPULATION:
                yield from (Nominee(name, f"{POPULATION}:{name}") for name in bot_names())
            elif folder := self._folder(item):
                yield from _files_in(folder)
            else:
                yield self._entry("", item)

    def _entry(self, label: str, given: Any) -> Nominee:
        if isinstance(given, Swept):
            return self._entry(label, given.agent)._replace(swept=given)
        if isinstance(given, str | os.PathLike):
            own_label, given = split_label(os.fspath(given))
            return Nominee(label or own_label, self._design.located(given), text=given)
        return Nominee(label, given)

    def _folder(self, given: Any) -> Path | None:
        if not isinstance(given, str | os.PathLike) or is_reference(os.fspath(given)):
            return None
        if is_predictor_file(os.fspath(given)):
            return None
        folder = (self._design.folder or Path()) / Path(given).expanduser()
        if isinstance(given, str):
            is_agent = given in (*built_in(), *SYNONYMS, "")
            return folder if not is_agent and os.path.isdir(folder) else None
        if not folder.is_dir():
            raise InputError(
                f"{folder} is not a folder. Name one that holds a .py file for each bot."
            )
        return folder

    def _enter(self, entries: list[Nominee]) -> list[Agent]:
        """The agents that load. One bot that does not is no reason to refuse the others."""
        agents, failed = [], []
        for entry in entries:
            label, given = entry.title, entry.given
            is_file = isinstance(given, str) and is_reference(given)
            if is_file and not label:
                read_source(split_reference(given)[0])  # a mistyped path is no fault of a bot's
            try:
                agents.append(agent := self._make(entry))
                self.candidates[agent.name, agent.name].add(Candidate.of(*[(entry, agent)] * 2))
            except InputError as error:
                if isinstance(given, str) and not is_file:
                    raise
                if not entry.may_be_helper:
                    failed.append(error)
                    self.unloaded[self._names.claim(label or _name_of(given))] = str(error)
        if entries and not agents:
            raise failed[0] if failed else InputError("None of the files holds a bot.")
        return agents

    def _fair(self, entrants: list[Agent]) -> list[Agent]:
        """Opponents in `against` may see their_mix, since all entrants meet them alike."""
        for agent in entrants:
            if agent.is_users and agent.sees_mix:
                self.unloaded[agent.name] = (
                    f"{agent.name} asks for their_mix, which would give it an advantage over the "
                    "other entrants. Make it an opponent of them all, with `against`."
                )
        return [agent for agent in entrants if agent.name not in self.unloaded]

    def _find(self, entry: Nominee, default: str) -> Agent:
        given = default if entry.given is None else entry.given
        key = entry.title, given if isinstance(given, str) else id(given)
        if key not in self._made:
            self._made[key] = self._make(entry._replace(given=given, may_be_helper=False))
        return self._made[key]

    def _make(self, entry: Nominee) -> Agent:
        seconds = max(self._design.move_timeout, LOAD_SECONDS)
        name = entry.title or _name_of(entry.given)
        try:
            with self.catcher.listening("as it was loaded", lambda: name):
                agent: Agent = Watchdog(seconds).call(lambda: agent_of(entry.given))
        except OutOfTime:
            raise InputError(f"{name} was still loading after {seconds:g} seconds.") from None
        unfinished = isinstance(agent, OwnAgent) and None in (agent.asks.start, agent.asks.update)
        if entry.may_be_helper and unfinished:
            raise InputError(
                f"{entry.label} is an incomplete bot, so it is treated as a base class for others."
            )
        code = _code_of(agent)
        title = entry.title or agent.name
        # A study's results name it in text that another study accepts, unless the user named it.
        in_study = self._design.kind == "study" and not self._design.contest
        text = entry.whole_text * (in_study and bool(entry.differing or not entry.label))
        agent = replace(agent, label=self._names.claim(text or title))
        if (title := self._titles.claim(title) if text else agent.name) != agent.name:
            self.short_names[agent.name] = title
        self.given[agent.name] = entry.given
        # Two entrants never share matches on the word of a fingerprint, which can miss things.
        self.parts[agent.name] = Part.of(agent.name, agent, code and self._codes.claim(code))
        return agent


def _told_apart(entries: list[Nominee]) -> list[Nominee]:
    """Agents that share a label, as those of a sweep do, add the options in which they differ."""
    texts = (
        entry.given.label if isinstance(entry.given, Agent) else entry.text for entry in entries
    )
    options = [re.findall(r"(?<=[:,])\w+=[^,:]*", text) for text in texts]
    shared: dict[str, set[str]] = {}
    for entry, entry_options in zip(entries, options, strict=True):
        shared.setdefault(entry.label, set(entry_options)).intersection_update(entry_options)
    differing = (
        ",".join(option for option in entry_options if option not in shared[entry.label])
        for entry, entry_options in zip(entries, options, strict=True)
    )
    return [
        entry._replace(differing=text) if entry.label else entry
        for entry, text in zip(entries, differing, strict=True)
    ]


def _code_of(agent: Agent) -> str:
    """The fingerprint of the user's code in an agent, or "" for one of ours."""
    if isinstance(agent, OwnAgent):
        return fingerprint((agent.player, agent.options))
    return fingerprint(agent) if agent.is_users else ""


def _name_of(given: Any) -> str:
    if not isinstance(given, str):
        return getattr(given, "__name__", type(given).__name__)
    if not is_reference(given):
        return Path(given).name
    path, rest = split_reference(given)
    return f"{path.name}:{rest}".removesuffix(":")


def _files_in(folder: Path) -> list[Nominee]:
    files = [file for file in sorted(folder.glob("[!_.]*.py")) if file.is_file()]
    if not files:
        raise InputError(f"{folder} holds no .py files. Put one there for each bot.")
    statement = re.compile(rb"^\s*(?:from|import)\s+(\w+)", re.MULTILINE)
    sources = {file.stem: read_source(file) for file in files}
    imported = {name.decode() for text in sources.values() for name in statement.findall(text)}
    methods = b"def start", b"def strategy", b"def update"
    function = re.compile(rb"^def strategy\b", re.MULTILINE)
    bots = {
        name
        for name, text in sources.items()
        if all(method in text for method in methods) or function.search(text)
    }
    return [Nominee(file.stem, str(file), file.stem in imported - bots) for file in files]
