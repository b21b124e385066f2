"""Play what the store lacks. Only this process writes, so workers need no shared disk."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, nullcontext
from functools import partial
from pathlib import Path

from selfplay.analysis import summarise
from selfplay.analysis.ranking.contests import agents_of
from selfplay.common.background import Background
from selfplay.common.progress import Watcher
from selfplay.common.reads import changed_among
from selfplay.execution.executor import (
    Executor,
    ThisProcess,
    ask_a_worker,
    check_place,
    open_executor,
)
from selfplay.experiments.backlog import Outcome, play_tasks
from selfplay.experiments.batches import compile_ahead
from selfplay.experiments.design import Design
from selfplay.experiments.games import Loaded
from selfplay.experiments.plan import Plan, plan_of
from selfplay.experiments.printouts import Printouts
from selfplay.experiments.recording import check_recording, write_moves
from selfplay.experiments.replay import all_reads, changed_code, choose_revisions
from selfplay.experiments.results import Results
from selfplay.experiments.setups import Setup, Task
from selfplay.experiments.tuning import Tuning
from selfplay.games.solving.matrices import solving_many
from selfplay.store import database
from selfplay.store.lookup import Stored, packed_match, revisions
from selfplay.store.reading import read_experiment
from selfplay.store.records import Experiment, SolvedGame
from selfplay.store.writing import Failed, Store, open_store


def conduct(
    design: Design,
    folder: Path,
    workers: int | None,
    address: str | None,
    watcher: Watcher,
    moves: Path | None = None,
) -> Results:
    check_place(workers, address)
    plan = _announced(design, watcher)
    if moves:
        check_recording(plan)
    tuning = Tuning(design, plan) if design.tune else None
    executor: Executor = ThisProcess()
    played = tuning_matches = 0

    def play(plan: Plan, later_matches: int = 0) -> tuple[int, Experiment]:
        """Workers start once there is work for them, and stay for any later plan."""
        nonlocal executor, played
        found = look_up(plan, store.connection)
        tasks = missing(
            plan, {s: stored[-1] if s.has_own_code else stored[0] for s, stored in found.items()}
        )
        if tasks and isinstance(executor, ThisProcess):
            jobs, meanwhile = len(tasks) + later_matches, partial(compile_ahead, tasks[0])
            executor = stack.enter_context(
                open_executor(workers, address, jobs, watcher, meanwhile)
            )
        number, new = play_plan(plan, found, executor, store, watcher, design.move_timeout)
        played += new
        return number, read_experiment(folder, number, store.games)

    with open_store(folder) as store, ExitStack() as stack:
        if tuning:
            number, tried = play(tuning.plan, plan.size)
            summary = summarise(tried)
            plan, tuning_matches = tuning.tuned_study(summary, number), summary.distinct_matches
        _, experiment = play(plan)
        if moves:
            write_moves(moves, plan, experiment, executor, design.move_timeout)
    return Results(experiment, folder, played, plan.classes, tuning_matches)


def preview(design: Design, folder: Path, watcher: Watcher) -> dict[str, int]:
    """Check a design and count its matches. Nothing is written, and nothing is replayed."""
    plan = _announced(design, watcher)
    for name, reason in plan.experiment.unloaded.items():
        watcher.say(f"{name} would be left out: {reason}")
    plans = [plan]
    if design.tune:
        tuning, waiting = (
            Tuning(design, plan),
            Counter(task.setup for task in _to_play(plan, folder)),
        )
        setups = dict(zip(plan.experiment.groups, plan.descriptions, strict=True))
        plans = [
            tuning.plan,
            tuning.likely_study(lambda group: waiting[plan.setups[setups[group]][0]]),
        ]
    return {
        "planned": sum(plan.size for plan in plans),
        "to_play": sum(len(_to_play(plan, folder)) for plan in plans),
    }


def _to_play(plan: Plan, folder: Path) -> list[Task]:
    connection = database.connect(folder)
    with closing(connection) if connection else nullcontext(), database.guarded(folder):
        found = look_up(plan, connection)
    changed = changed_among(all_reads(found))
    latest = {
        setup: next((stored for stored in reversed(played) if not stored.reads & changed), empty)
        for setup, (*played, empty) in found.items()
    }
    return missing(plan, latest)


def _announced(design: Design, watcher: Watcher) -> Plan:
    plan = plan_of(design)
    games = dict.fromkeys(group.solved for group in plan.experiment.groups)
    for note in dict.fromkeys(f"{g.name}: {note}" for g in games for note in g.game.notes):
        watcher.say(note)
    for what, why in plan.experiment.skipped:
        watcher.say(f"Skipped {what}: {why}")
    return plan


def look_up(plan: Plan, connection: sqlite3.Connection | None) -> dict[Setup, list[Stored]]:
    return {setup: revisions(connection, text) for text, (setup, _) in plan.setups.items()}


def missing(plan: Plan, chosen: Mapping[Setup, Stored]) -> list[Task]:
    """The plan's matches that are not stored, once each.

    A game's matches go seed by seed, so that an unfinished study has something of every pairing.
    Self-play goes first: a bot that kills its worker there is known, and need not meet the others.
    """
    by_game: dict[object, list[tuple[tuple[int, bool], Task]]] = {}
    for setup, group in plan.setups.values():
        stored = chosen[setup].matches
        seeds = group.seeds if group.seed_matters else () if stored else group.seeds[:1]
        by_game.setdefault(setup.prepared, []).extend(
            ((place, setup.a is not setup.b), Task(setup, seed))
            for place, seed in enumerate(seeds)
            if seed not in stored
        )
    return [task for tasks in by_game.values() for _, task in sorted(tasks, key=lambda t: t[0])]


def play_plan(
    plan: Plan,
    found: Mapping[Setup, list[Stored]],
    executor: Executor,
    store: Store,
    watcher: Watcher,
    move_timeout: float,
) -> tuple[int, int]:
    """Commit each batch as it arrives. Give the experiment's number, and count the new results."""

    def replay(tasks: list[Task]) -> Iterator[Outcome]:
        for outcomes in play_tasks(tasks, executor, move_timeout, lambda _: None):
            yield from outcomes

    reads = all_reads(found)  # which a worker compares, since its disk may not be the driver's
    changed = ask_a_worker(executor, partial(changed_among, reads)) if reads else set()
    chosen = choose_revisions(found, changed, replay, partial(packed_match, store.connection))
    for name, files in changed_code(found, chosen, changed).items():
        watcher.say(_why_again(name, files))
    keys = [chosen[plan.setups[text][0]].description for text in plan.descriptions]
    solving = _Solving(plan.games, meanwhile=not isinstance(executor, ThisProcess))
    number, tasks = store.begin(plan.experiment, keys), missing(plan, chosen)
    over = played = 0
    solving.start(partial(store.add_solutions, number))

    def tick(under_way: float) -> None:
        solving.save_if_done()
        if over + under_way < len(tasks):  # the bar is full only when all is saved
            watcher.advance(over + under_way, len(tasks))

    names = [*agents_of(plan.experiment.groups), *plan.experiment.unloaded]
    printouts = Printouts(store.folder, store.invocation, names, watcher)
    printouts.add(plan.printouts)
    tick(0)
    for outcomes in play_tasks(tasks, executor, move_timeout, tick, printouts.add, watcher.say):
        rows = ((chosen[setup].description, seed, outcome) for (setup, seed), outcome in outcomes)
        store.save(rows, executor.worker_versions)
        over += len(outcomes)
        played += sum(not isinstance(outcome, Failed) for _, outcome in outcomes)
        watcher.advance(over, len(tasks))
    printouts.conclude()
    solving.wait()
    return number, played


class _Solving:
    """Finds each game's V for the store: while workers play, or first of all if there are none."""

    def __init__(self, games: list[Loaded], meanwhile: bool) -> None:
        self._games = games
        self._solved = None if meanwhile else self._all(apart=False)
        self._pending: Background[list[SolvedGame]] | None = None

    def _all(self, apart: bool) -> list[SolvedGame]:
        with solving_many(len(self._games)):
            return [game.solved(apart) for game in self._games]

    def start(self, save: Callable[[list[SolvedGame]], None]) -> None:
        self._save = save
        if self._solved is None:
            self._pending = Background(partial(self._all, apart=True))
        else:
            save(self._solved)

    def save_if_done(self) -> None:
        if self._pending and self._pending.done():
            self.wait()

    def wait(self) -> None:
        if self._pending:
            self._save(self._pending.result())
            self._pending = None


def _why_again(name: str, changed_files: set[str]) -> str:
    if changed_files:
        return f"The matches of {name} are played again, since {min(changed_files)} has changed."
    return (
        f"{name} did not reproduce a stored match, so its matches are played again. Something that "
        "it reads may have changed, or it draws random numbers that do not come from the seed."
    )
