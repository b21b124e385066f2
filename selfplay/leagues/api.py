"""sp.league."""

import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from selfplay.analysis.ranking.league import LeagueRanking
from selfplay.common.errors import StoppedError
from selfplay.common.progress import Watcher, progress_bar
from selfplay.execution.executor import MAX_WORKERS, check_place, open_executor
from selfplay.execution.jobs import Needs
from selfplay.experiments.rank import Ranked
from selfplay.leagues import DEFAULT_BATTLE_TIMEOUT
from selfplay.leagues.arena import Arena
from selfplay.leagues.driver import Driver
from selfplay.leagues.outcome import ranking_from
from selfplay.leagues.record import Record
from selfplay.leagues.replays import Verdict
from selfplay.leagues.reuse import keys_of, open_battles
from selfplay.leagues.rules import Rules
from selfplay.leagues.runner import Runner
from selfplay.report.failures import league_failure_list
from selfplay.report.words.leagues import unchecked_phrase, unchecked_sentence
from selfplay.store import database
from selfplay.store.writing import open_store


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class League(LeagueRanking, Ranked):
    """What `league` gives: the mix, its bound, the log, and all that `rank` would give."""

    kind = "league"
    played: int  # of the battles that count, those that the store did not have
    report: Path | None = None

    @classmethod
    def of_record(cls, record: Record, keys: Sequence[Any]) -> "League":
        ranking = ranking_from(record, keys).anchored(record.summary["anchor"])
        parts = {context: Ranked.of(part) for context, part in ranking.parts.items()}
        return cls(**vars(replace(ranking, parts=parts)), played=record.played)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"played": self.played}

    def __repr__(self) -> str:
        mix = ", ".join(f"{name!r}: {weight:.3g}" for name, weight in self.mix.items())
        answer = f"nobody beats {{{mix}}} by over {self.bound:g}"
        doubt = f"; {unchecked_phrase(self)}" if self.unchecked else ""
        return f"<League of {self.battles:,} battles: {answer}{doubt}>"


def league(
    entrants: Any,
    play: Callable[..., Any],
    *,
    load: Callable[[Any], Any] | None = None,
    battles: int | None = None,
    within: float | None = None,
    results: tuple[float, float] = (0, 1),
    contexts: Any = None,
    pairing: str = "chosen",
    seed: int = 0,
    battle_timeout: float = DEFAULT_BATTLE_TIMEOUT,
    cpus: float = 1,
    gpus: float = 0,
    anchor: Any = None,
    out: str | os.PathLike[str] = "results",
    workers: int | None = None,
    address: str | None = None,
    report: bool = True,
) -> League:
    """Find the mix of entrants that nobody beats, and prove by how little, in few battles.

    With 95% confidence, no entrant's advantage over `league.mix` exceeds `league.bound`. That is a
    share of the range of results, so 0.02 means that nobody wins over 52%.

    Args:
        entrants: a dict from names to any objects, or a list of names.
        play: play(a, b, seed) gives the result of a, who has the first seat. With contexts, it is
            play(a, b, seed, context). It gets fresh copies of the entrants. To add columns to the
            log, it may return (result, {name: value}).
        load: for what is costly to make, such as a network or an engine's process. load(entrant) is
            called once in each worker, and `play` gets what it returns, never copied. A context
            manager is entered, and it is exited at the end or after a battle with it has failed.
        battles: the most to play.
        within: stop once this bound is proved. Give `battles`, `within` or both.
        results: the worst result and the best. A draw lies halfway.
        contexts: a list or a dict of maps, openings or prompts. Each pairing draws one.
        pairing: "chosen", or "all" for a round robin, which tells more about the lower places.
        seed: it decides the seeds of all battles.
        battle_timeout: the seconds after which a battle has failed.
        cpus, gpus: what one battle reserves on Ray.
        anchor: the entrant to rate 0, so that each rating and its interval is the lead over it.
        out, workers, address, report: as in `sp.run`.

    Returns:
        A `League`.

    Example:
        >>> def play(a, b, seed):
        ...     return np.random.default_rng(seed).random() < a / (a + b)
        >>> strengths = {"weak": 1, "fair": 2, "strong": 4}
        >>> league = sp.league(strengths, play, within=0.05, workers=0, report=False)
        >>> league.mix, league.certified
        ({'strong': 1.0}, True)
    """
    terms = battles, within, results, pairing, seed, battle_timeout, anchor
    rules = Rules.of(entrants, play, load, contexts, *terms)
    name, folder = getattr(play, "__name__", type(play).__name__), Path(out).expanduser().absolute()
    with progress_bar("battles") as bar:
        held = hold(rules, name, folder, workers, address, Needs.of(cpus, gpus), bar)
        if held.unchecked:
            bar.say(unchecked_sentence(held))
    for failure in league_failure_list(held):
        warnings.warn(failure.line, RuntimeWarning, stacklevel=2)
    return replace(held, report=held.write_report(folder)) if report else held


def hold(
    rules: Rules,
    name: str,
    folder: Path,
    workers: int | None,
    address: str | None,
    needs: Needs,
    watcher: Watcher,
    modules: str | None = None,
) -> League:
    """`modules` is a folder from which battles may import."""
    check_place(workers, address)
    keys, arena = keys_of(rules), Arena(rules, modules)
    with (
        open_store(folder) as store,
        open_executor(workers, address, MAX_WORKERS, watcher, resident=needs) as executor,
        closing(arena),
    ):
        executor.share(arena)
        runner = Runner(arena, executor, rules.battle_timeout)
        stored, verdict = open_battles(
            store.connection, rules, keys, arena, executor, runner, watcher
        )
        driver = Driver(rules, stored, runner, verdict, watcher)
        checked = verdict is not Verdict.NOT_REPEATING
        record_so_far = partial(Record.of, name, rules, driver.waves, stored, checked)
        try:
            driver.run()
        except (KeyboardInterrupt, StoppedError):
            if driver.waves.schedule.steps:
                record_so_far(ended=False).save(store.connection)
            raise
        record = record_so_far(ended=True)
        record.save(store.connection)
    return League.of_record(record, [*rules.entrants])


def stored_league(folder: Path) -> League | None:
    """The league that was held last in a folder, unless an experiment came after it."""
    if not (connection := database.connect(folder)):
        return None
    with closing(connection), database.guarded(folder):
        record = Record.stored(connection)
    return League.of_record(record, record.summary["entrants"]) if record else None
