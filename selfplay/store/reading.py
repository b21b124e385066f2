"""An experiment from the store alone: no game file, learner or compiler is needed."""

import json
import sqlite3
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from selfplay.common.errors import InputError
from selfplay.games.formats import npz
from selfplay.games.game import Game
from selfplay.match.result import Result
from selfplay.match.settings import Settings
from selfplay.store import database
from selfplay.store.lookup import packed_match
from selfplay.store.packing import result_fields, unpack
from selfplay.store.records import Entrant, Experiment, Failure, Group, SolvedGame


def read_experiment(
    folder: Path, number: int | None = None, games: Mapping[str, Game] | None = None
) -> Experiment:
    """The experiment of this number, or else the one that was started last.

    `games` are those that the caller has at hand, by their keys, and that need not be read.
    """
    connection = database.connect(folder)
    with database.guarded(folder):
        query = "SELECT experiment FROM invocations ORDER BY id"
        numbers = [found for (found,) in connection.execute(query)] if connection else []
        if connection is None or not numbers:
            raise InputError(
                f"{folder} holds no results. Name the --out folder of a run, tournament, study or "
                "league. If a league there was killed, or held by selfplay 0.3, run it again: its "
                "battles are reused."
            )
        if number is not None and number not in numbers:
            raise InputError(f"{folder} holds experiments 1 to {max(numbers)}, not {number}.")
        return _Reader(connection, folder, games or {}).experiment(number or numbers[-1])


class _Reader:
    """Reads in short queries, which never keep a running driver from writing for long."""

    def __init__(
        self, connection: sqlite3.Connection, folder: Path, games: Mapping[str, Game]
    ) -> None:
        weakref.finalize(self, connection.close)
        self._connection, self._folder = connection, folder
        # Matches that arrive from now on are left out, so that every pass sees the same ones.
        self._last_match = self._one("SELECT coalesce(max(id), 0) FROM matches")
        self._setups: dict[Group, int] = {}
        self._games = dict(games)

    def experiment(self, number: int) -> Experiment:
        plan = json.loads(self._one("SELECT plan FROM experiments WHERE id = ?", number))
        if "solution" not in plan["games"][0]:
            raise InputError(
                f"Experiment {number} in {self._folder} has no V yet. If it was stopped, run its "
                "command again: the finished matches are reused."
            )
        games = [self._solved(**game) for game in plan["games"]]
        leaving, short_names = plan.get("leaving_class", ()), plan.get("short_names", {})
        entrants = {
            name: Entrant(name, options, name in leaving, short_names.get(name, ""))
            for name, options in plan["agents"].items()
        }
        seeds, once = tuple(plan["seeds"]), set(plan.get("played_once", ()))
        sliced = set(plan["on_slices"]) if "on_slices" in plan else None
        settings_of = cache(lambda text: Settings(**json.loads(text)))
        query = "SELECT json_extract(description, '$.settings') FROM setups WHERE id = ?"
        for place, (setup, game, a, b) in enumerate(plan["groups"]):
            settings = settings_of(self._one(query, setup))
            group = Group(games[game], entrants[a], entrants[b], settings, seeds, place not in once)
            on_slices = _may_vary_in_bins(group) if sliced is None else place in sliced
            self._setups[replace(group, on_slices=on_slices)] = setup
        versions, workers = self._versions(number)
        return Experiment(
            kind=plan["kind"],
            command=plan["command"],
            versions=versions,
            groups=tuple(self._setups),
            failures=_blamed(list(self._failures()), self._setups),
            results=self._results,
            skipped=tuple(map(tuple, plan.get("skipped", ()))),
            unloaded=plan.get("unloaded", {}),
            population=tuple(plan.get("population", ())),
            replays=dict(zip(self._setups, plan.get("replays", ()), strict=False)),
            judge=plan.get("judge", "average"),
            tuning=plan.get("tuning"),
            anchor=plan.get("anchor"),
            workers=workers,
        )

    def _one(self, query: str, *arguments: object) -> Any:
        rows = self._connection.execute(query, arguments).fetchall()
        return rows[0][0] if rows else None

    def _by_seed(self, group: Group, columns: str, table: str) -> dict[int, list[Any]]:
        """The group's rows of a table, in the order of its seeds."""
        query = f"SELECT seed, {columns} FROM {table} WHERE setup = ? ORDER BY rowid"
        rows = self._connection.execute(query, [self._setups[group]]).fetchall()
        found = {seed: row for seed, *row in rows}
        if found and not group.seed_matters:
            return dict.fromkeys(group.seeds, next(iter(found.values())))
        return {seed: found[seed] for seed in group.seeds if seed in found}

    def _game(self, key: str) -> Game:
        if key not in self._games:
            self._games[key] = npz.from_bytes(self._one("SELECT npz FROM games WHERE key = ?", key))
        return self._games[key]

    def _solved(self, game: str, solution: str, policies: list[str], **rest: Any) -> SolvedGame:
        arrays = unpack(self._one("SELECT arrays FROM solutions WHERE key = ?", solution))
        value, low, high = arrays.pop("value").tolist()
        return SolvedGame(
            game=self._game(game),
            policies=(policies[0], policies[1]),
            value_loss=value,
            value_bounds=(low, high),
            **arrays,
            **rest,
        )

    def _versions(self, number: int) -> tuple[dict[str, str], tuple[Any, ...]]:
        """Those that played the matches, and the workers that had others. A library has several
        if it changed on the way."""
        invocations = {
            invocation
            for group in self._setups
            for (invocation,) in self._by_seed(group, "invocation", "matches").values()
        } or {self._one("SELECT max(id) FROM invocations WHERE experiment = ?", number)}
        used: dict[str, dict[str, None]] = {}
        workers: dict[str, Any] = {}
        for invocation in sorted(invocations):
            text = self._one("SELECT versions FROM invocations WHERE id = ?", invocation)
            versions = json.loads(text)
            workers |= {str(worker): worker for worker in versions.pop("workers", {}).items()}
            for name, version in versions.items():
                used.setdefault(name, {})[version] = None
        return {name: " and ".join(found) for name, found in used.items()}, (*workers.values(),)

    def _failures(self) -> Iterator[list[Failure]]:
        """For each match that failed, the one or two learners that may have ended it."""
        for group in self._setups:
            failed = self._by_seed(group, "seats, round, traceback", "failures")
            finished = self._by_seed(group, "id", "matches") if failed else {}
            for seed, (seats, round, traceback) in failed.items():
                if seed not in finished:
                    names = dict.fromkeys(getattr(group, seat).name for seat in seats)
                    yield [Failure(group, seed, name, round, traceback) for name in names]

    def _results(self, group: Group, skipped: int = 0) -> Iterator[Result]:
        solved = group.solved
        with database.guarded(self._folder):
            rows = self._by_seed(group, "id", "matches").items()
            known = [(seed, row) for seed, (row,) in rows if row <= self._last_match]
            for seed, row in known[skipped:]:
                yield Result(
                    a=group.a.name,
                    b=group.b.name,
                    seed=seed,
                    sense=solved.game.sense,
                    value_loss=solved.value_loss,
                    game=solved.game,
                    settings=group.settings,
                    exact=group.exact,
                    policies=solved.policies,
                    value_estimated=not solved.exact,
                    **result_fields(packed_match(self._connection, row)),
                )


def _may_vary_in_bins(group: Group) -> bool:
    """Formats 1 and 2 judged such play by its mean over each bin, which can hide a gap."""
    return group.solved.game.grid.continuous and (group.a.leaves_class or group.b.leaves_class)


def _blamed(suspects: list[list[Failure]], groups: Iterable[Group]) -> tuple[Failure, ...]:
    """When a process dies, either learner may have ended it. Blame the one that is suspected in
    the greater share of its matches, so that a bot's crashes are not held against its opponents."""
    entered = Counter(name for group in groups for name in {group.a.name, group.b.name})
    suspected = Counter(failure.learner for failures in suspects for failure in failures)
    share = {name: count / entered[name] for name, count in suspected.items()}
    return tuple(
        failure
        for failures in suspects
        for failure in failures
        if share[failure.learner] == max(share[other.learner] for other in failures)
    )
