"""What is played: a design's games, each with each pair of policy classes."""

import math
import pickle
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from selfplay.common.errors import InputError
from selfplay.common.snapshot import fingerprint
from selfplay.experiments.design import Design, Names
from selfplay.games.catalogue import family_of, in_catalogue
from selfplay.games.game import Game
from selfplay.games.loading import load_game
from selfplay.games.policies import classes_of
from selfplay.games.policies.base import PolicyClass
from selfplay.games.policies.listed import Listed
from selfplay.games.prediction.holdout import evaluate
from selfplay.games.prediction.predictor import check_generalises
from selfplay.match.prepared import PreparedGame
from selfplay.store.records import SolvedGame


@dataclass(frozen=True, eq=False)
class Loaded:
    """A game with a pair of classes, not yet solved."""

    name: str
    given: Any  # the game as the user named it
    family: str | None
    prepared: PreparedGame
    log: dict[str, Any] | None  # the findings of the log that it comes from
    code: str  # the fingerprint of users' own classes, if they are asked during play

    @property
    def policies(self) -> tuple[str, str]:
        a, b = self.prepared.classes
        return a.name, b.name

    def unsolved(self) -> SolvedGame:
        """With all that is known before solving."""
        classes, unknown = self.prepared.classes, np.zeros(0)
        return SolvedGame(
            name=self.name,
            game=self.prepared.game,
            policies=self.policies,
            value_loss=math.nan,
            value_bounds=self.prepared.game.extremes,
            certified=False,
            strategy_a=unknown,
            strategy_b=unknown,
            log=self.log,
            exact=all(policy_class.exact for policy_class in classes),
            family=self.family,
        )

    def solved(self, apart: bool = False) -> SolvedGame:
        """If `apart`, it changes nothing that another thread may be sending to a worker."""
        prepared = self.prepared
        if apart and not self.code:  # users' classes are sent from a snapshot
            prepared = pickle.loads(pickle.dumps(prepared))
        solution = prepared.solution
        solved = replace(
            self.unsolved(),
            value_loss=solution.value_loss,
            value_bounds=solution.bounds,
            certified=solution.certified,
            strategy_a=solution.strategy_a,
            strategy_b=solution.strategy_b,
        )
        if test := prepared.test:
            held = {"rows": test.grid.size, **evaluate(solution, test).record()}
            solved = replace(solved, holdout=held)
        if self.family:  # a report shows it as a whole, and explains none of its games
            return solved
        return replace(solved, rules=solution.rules, importance=solution.importance)


def members_of(design: Design) -> list[tuple[Any, str | None]]:
    """Each game once, as it was given, with its family if it is one of many."""
    members = {}
    for given in design.games:
        family = family_of(given) if isinstance(given, str) else None
        for member in family or [given]:
            key = member if isinstance(member, str | Path) else id(member)
            members[key] = member, given if family else None
    return list(members.values())


def load_games(design: Design, skipped: dict[str, str]) -> list[Loaded]:
    """A study's class that fits only some of its games is noted in `skipped` for the others."""
    names = Names()
    loaded: list[Loaded] = []
    misfits: dict[int, list[InputError]] = {}
    members = members_of(design)
    for given, family in members:
        name, naming, found = "", _ClassNames(), {}
        for place, (policies, game, log) in enumerate(_with_policies(given, design)):
            name = name or names.claim(game.name)
            train, test = (game, None) if design.holdout is None else game.split(design.holdout)
            try:
                a, b = map(naming.apply, classes_of(train, policies))
                for policy_class in (a, b) if test else ():
                    check_generalises(policy_class)
            except InputError as error:
                misfits.setdefault(place, []).append(error)
                if design.kind != "study" or len(misfits[place]) == len(members):
                    raise misfits[place][0] from None
                which = policies if isinstance(policies, str) else f"policies no. {place + 1}"
                skipped[f"{which} on {family or name}"] = str(error)
                continue
            user_objects = [policies.user_object for policies in (a, b)]
            has_code = any(user_object is not None for user_object in user_objects)
            code = fingerprint(user_objects) if has_code else ""
            found[a.name, b.name] = Loaded(
                name, given, family, PreparedGame(train, (a, b), test), log, code
            )
        loaded += found.values()
    return loaded


class _ClassNames:
    """Different lists of policies, and different classes of the user's, get different names."""

    def __init__(self) -> None:
        self._names = Names()
        self._given: dict[tuple[str, str], str] = {}

    def apply(self, policies: PolicyClass) -> PolicyClass:
        if not isinstance(policies, Listed) and policies.user_object is None:
            return policies
        identity = policies.name, policies.key + fingerprint(policies.user_object)
        if identity not in self._given:
            self._given[identity] = self._names.claim(policies.name)
        return replace(policies, name=self._given[identity])


def _with_policies(given: Any, design: Design) -> Iterator[tuple[Any, Game, dict[str, Any] | None]]:
    """Each choice of policies with the game, and the findings of its log if it has one."""
    # In a mix of games, the options on reading a table are meant for the tables.
    reading = {} if _is_ready(given, design) and len(design.games) > 1 else design.reading
    if isinstance(given, str | Path) and design.folder and not _is_ready(given, design):
        given = design.folder / Path(given).expanduser()
    game = None
    for policies in map(design.located, design.policies):
        if design.log and not isinstance(given, Game):  # a log's notes speak of V in one class
            from selfplay.games.observations import estimate

            found = estimate(given, policies, **reading)
            yield policies, found.game, found.summary()
        else:
            ready = isinstance(given, Game) and not reading
            game = game or (given if ready else load_game(given, **reading))
            yield policies, game, None


def _is_ready(given: Any, design: Design) -> bool:
    """Whether a game needs no file: an sp.Game, or a name, even a mistyped one."""
    if not isinstance(given, str) or design.log:
        return isinstance(given, Game)
    path = (design.folder or Path()) / Path(given).expanduser()
    return not path.is_file() and (in_catalogue(given) or not path.suffix)
