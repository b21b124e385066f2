"""Turn a design into a plan: load the games and agents, and check every match."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from selfplay.agents.algorithms.roshambo import Roshambo
from selfplay.agents.base import Agent
from selfplay.agents.catalogue import agent_of, default_agent
from selfplay.analysis.ranking.ranking import checked_anchor
from selfplay.common.errors import InputError
from selfplay.common.options import MAX_ROUNDS
from selfplay.common.snapshot import fingerprint
from selfplay.experiments.commands import command_of, replay_of
from selfplay.experiments.design import Design, check_count
from selfplay.experiments.games import Loaded, load_games, members_of
from selfplay.experiments.printouts import Printout
from selfplay.experiments.roster import POPULATION, Candidate, Roster
from selfplay.experiments.setups import Part, Setup, versions_of
from selfplay.games.catalogue.classics import THROWS
from selfplay.match.match import check_match, default_rounds, seed_matters
from selfplay.match.parties import party_key
from selfplay.match.prepared import PreparedGame
from selfplay.match.settings import Settings
from selfplay.store.keys import describe
from selfplay.store.records import Entrant, Experiment, Group, judged_curve


@dataclass(frozen=True)
class Plan:
    experiment: Experiment  # with no results or solutions yet
    games: list[Loaded]  # in the order in which its groups first name them
    descriptions: tuple[str, ...]  # of each group's setup: its key in the store
    setups: dict[str, tuple[Setup, Group]]  # by description, so that none is played twice
    printouts: list[Printout]  # of the bots' files, as they were loaded
    candidates: Mapping[tuple[str, str], set[Candidate | None]]  # as a Roster has them

    def only(self, is_kept: Callable[[Group], bool]) -> "Plan":
        described = zip(self.experiment.groups, self.descriptions, strict=True)
        kept = {group: text for group, text in described if is_kept(group)}
        games = {(loaded.name, loaded.policies): loaded for loaded in self.games}
        replays = {group: text for group, text in self.experiment.replays.items() if group in kept}
        return replace(
            self,
            experiment=replace(self.experiment, groups=tuple(kept), replays=replays),
            games=[*{games[group.solved.name, group.solved.policies]: 0 for group in kept}],
            descriptions=tuple(kept.values()),
            setups={text: self.setups[text] for text in kept.values()},
        )

    @property
    def classes(self) -> dict[tuple[str, tuple[str, str]], Any]:
        """By game and names."""
        return {(loaded.name, loaded.policies): loaded.prepared.classes for loaded in self.games}

    @property
    def size(self) -> int:
        return sum(len(group.seeds) for group in self.experiment.groups)


class _Meeting(NamedTuple):
    """A combination that can be played."""

    loaded: Loaded
    a: Agent
    b: Agent
    settings: Settings
    memory: float


def plan_of(design: Design) -> Plan:
    """Raises InputError, before any match is played, for whatever cannot be played or skipped."""
    roster = Roster(design)
    crossed = (members_of(design), design.policies, design.seeds, *design.settings.values())
    check_count(roster.pair_count * math.prod(map(len, crossed)))
    checker = _Checker(design, roster)
    meetings = checker.meetings()

    for loaded, a, b, settings, _memory in meetings:
        if a.plays_equilibrium or b.plays_equilibrium or settings.measures:  # which may read it
            _ = loaded.prepared.solution  # here, so that no worker need find it again

    unsolved = cache(Loaded.unsolved)
    game_part = cache(lambda loaded: Part.of("A policy class", loaded.prepared, loaded.code))
    settings_part = cache(_settings_part)
    groups, descriptions, replays, short = [], [], {}, roster.short_names
    setups: dict[str, tuple[Setup, Group]] = {}
    for loaded, a, b, settings, memory in meetings:
        match = loaded.prepared, a, b, settings
        first, second = (
            Entrant(
                agent.name,
                agent.written | agent.options,
                agent.leaves_class,
                short.get(agent.name, ""),
            )
            for agent in (a, b)
        )
        seeded = design.seeds, seed_matters(*match)
        on_slices = any(loaded.prepared.judged_on_slices((a, b)))
        groups.append(Group(unsolved(loaded), first, second, settings, *seeded, on_slices))
        if design.kind == "tournament":
            sources = loaded.given, roster.given[a.name], roster.given[b.name]
            replays[groups[-1]] = replay_of(design, *sources, settings.rounds)
        setup = Setup(
            game=loaded.family or loaded.name,
            prepared=game_part(loaded),
            a=roster.parts[a.name],
            b=roster.parts[b.name],
            settings=settings_part(settings),
            versions=versions_of(a, b, settings),
            rounds=settings.rounds,
            game_bytes=loaded.prepared.game.loss.nbytes,
            memory=memory,
            party=None if loaded.code else party_key(*match),
        )
        codes = [part.code for part in setup.parts]
        descriptions.append(describe(loaded.prepared, (a, b), settings, codes))
        setups.setdefault(descriptions[-1], (setup, groups[-1]))
    several = design.kind == "run" and len(groups) > 1  # a family of games
    experiment = Experiment(
        kind="study" if several else design.kind,
        command=design.command or command_of(design, groups),
        versions={},
        groups=tuple(groups),
        failures=(),
        results=lambda group: iter(()),
        skipped=tuple(checker.skipped.items()),
        unloaded=roster.unloaded,
        population=roster.population,
        replays=replays,
        judge=_judge_of(design, groups),
        anchor=checked_anchor(design.anchor, [*roster.parts, *roster.unloaded]),
    )
    games = list(dict.fromkeys(meeting.loaded for meeting in meetings))
    printouts = roster.catcher.printouts
    return Plan(experiment, games, tuple(descriptions), setups, printouts, roster.candidates)


def _judge_of(design: Design, groups: list[Group]) -> str:
    """On a schedule the Nash gap says little, so the default is the regret of who is compared."""
    if design.judge is not None:
        judged_curve(design.judge, groups[0].settings.measures)
        return design.judge
    if all(group.solved.game.schedule is None for group in groups):
        return "average"
    in_a, in_b = ({getattr(group, seat).name for group in groups} for seat in "ab")
    return "regret_b" if len(in_a) == 1 < len(in_b) else "regret_a"


def _settings_part(settings: Settings) -> Part[Settings]:
    measures = settings.measures
    return Part.of(
        f"The measure {' or '.join(measures)}", settings, fingerprint(measures) if measures else ""
    )


def _check(prepared: PreparedGame, a: Agent, b: Agent, settings: Settings) -> float:
    """`check_match`, and what a match would find only as it starts, when it sees the losses."""
    memory = check_match(prepared, a, b, settings)
    for seat, agent in enumerate((a, b)):
        if isinstance(agent, Roshambo):
            agent.check_losses(prepared.scaled_losses(seat))
    return memory


class _Checker:
    """Crosses games, settings and agents, and sorts out the combinations that cannot be played."""

    def __init__(self, design: Design, roster: Roster) -> None:
        self._design, self._roster = design, roster
        self.skipped: dict[str, str] = {}
        # Each value is read once, and must make sense by itself.
        values = {
            name: [
                getattr(Settings.of(MAX_ROUNDS, **{name: design.located(value)}), name)
                for value in given
            ]
            for name, given in design.settings.items()
        }
        self._crossed = [name for name, given in values.items() if len(given) > 1]
        self._ways = [
            dict(zip(values, row, strict=True)) for row in itertools.product(*values.values())
        ]
        self._settings = cache(lambda way, rounds: Settings.of(rounds, **self._ways[way]))
        self._pairs = cache(roster.pairs)
        self._pairs(default_agent("full"))  # refuses a mistyped agent before any game is read

    def meetings(self) -> list[_Meeting]:
        games = load_games(self._design, self.skipped)
        found = [meeting for loaded in games for meeting in self._on(loaded)]
        out = self._roster.unloaded
        found = [
            pairing for pairing in found if pairing.a.name not in out and pairing.b.name not in out
        ]
        if not found:
            what, why = next(iter((self.skipped | out).items()))
            raise InputError(f"Nothing is left to play. For example, {what}: {why}")
        return found

    def _on(self, loaded: Loaded) -> Iterator[_Meeting]:
        prepared, seen = loaded.prepared, set()
        rounds = THROWS if POPULATION in self._design.against else default_rounds(prepared)
        for place, way in enumerate(self._ways):
            try:
                settings = self._settings(place, rounds)
            except InputError as error:
                self._refuse("every pairing", loaded, way, error)
                continue
            if settings in seen:
                continue
            seen.add(settings)
            for a, b in self._pairs(default_agent(settings.feedback, prepared.classes)):
                try:
                    yield _Meeting(loaded, a, b, settings, _check(prepared, a, b, settings))
                except InputError as error:
                    if not self._withdraws_bot(loaded, a, b, settings):
                        self._refuse(f"{a.name} v {b.name}", loaded, way, error)

    def _withdraws_bot(self, loaded: Loaded, a: Agent, b: Agent, settings: Settings) -> bool:
        """Withdraw a user's bot that needs feedback the tournament hides, so the rest can play."""
        if self._design.kind != "tournament":
            return False
        stand_in = agent_of("uniform")
        for bot, pair in ((a, (a, stand_in)), (b, (stand_in, b))):
            if self._roster.parts[bot.name].code:
                check_match(loaded.prepared, stand_in, stand_in, settings)
                try:
                    check_match(loaded.prepared, *pair, settings)
                except InputError as error:
                    self._roster.unloaded.setdefault(bot.name, str(error))
                    return True
        return False

    def _refuse(self, who: str, loaded: Loaded, way: dict[str, Any], error: InputError) -> None:
        """A study goes on without the combination. A run or a tournament cannot."""
        design, game = self._design, loaded.family or loaded.name
        if design.kind != "study":
            raise InputError(
                f"In {game}: {error}" if len(design.games) > 1 else str(error)
            ) from None
        policies = ",".join(
            dict.fromkeys(policy_class.name for policy_class in loaded.prepared.classes)
        )
        crossed = [f"policies={policies}"] * (len(design.policies) > 1)
        crossed += [f"{name}={way[name]}" for name in self._crossed]
        self.skipped[", ".join([f"{who} on {game}", *crossed])] = str(error)
