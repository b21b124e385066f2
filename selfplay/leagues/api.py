"""sp.league."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from selfplay.analysis.ranking.league import LeagueRanking
from selfplay.common.progress import Watcher, progress_bar
from selfplay.execution.executor import MAX_WORKERS, check_place, open_executor
from selfplay.experiments.rank import Ranked
from selfplay.leagues import DEFAULT_BATTLE_TIMEOUT
from selfplay.leagues.arena import Arena
from selfplay.leagues.driver import Driver
from selfplay.leagues.outcome import outcome_of
from selfplay.leagues.reuse import keys_of, open_battles
from selfplay.leagues.rules import Rules
from selfplay.report.failures import league_failure_list
from selfplay.store.writing import open_store


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class League(LeagueRanking, Ranked):
    """What `league` gives: the mix, its bound, the log, and all that `rank` would give."""

    kind = "league"
    played: int  # of the battles that count, those that the store did not have
    report: Path | None = None

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"played": self.played}

    def __repr__(self) -> str:
        mix = ", ".join(f"{name!r}: {weight:.3g}" for name, weight in self.mix.items())
        return (
            f"<League of {self.battles:,} battles: nobody beats {{{mix}}} by over {self.bound:g}>"
        )


def league(
    entrants: Any,
    play: Callable[..., Any],
    *,
    battles: int | None = None,
    within: float | None = None,
    results: tuple[float, float] = (0, 1),
    contexts: Any = None,
    pairing: str = "chosen",
    seed: int = 0,
    battle_timeout: float = DEFAULT_BATTLE_TIMEOUT,
    out: str | os.PathLike[str] = "results",
    workers: int | None = None,
    address: str | None = None,
    report: bool = True,
) -> League:
    """Find the mix of entrants that nobody beats, and prove by how little, in few battles.

    With 95% confidence, no entrant's advantage over `league.mix` exceeds `league.bound`. That is a
    share of the range of results, so 0.02 means that nobody wins over 52%.

    entrants: a dict from names to any objects, or a list of names.
    play: play(a, b, seed) gives the result of a, who has the first seat. With contexts, it is
        play(a, b, seed, context).
    battles: the most to play.
    within: stop once this bound is proved. Give `battles`, `within` or both.
    results: the worst result and the best. A draw lies halfway.
    contexts: a list or a dict of maps, openings or prompts. Each pairing draws one.
    pairing: "chosen", or "all" for a round robin, which tells more about the lower places.
    battle_timeout: the seconds after which a battle has failed.

    `out`, `workers`, `address` and `report` are as in `run`.

    >>> def play(a, b, seed):
    ...     return np.random.default_rng(seed).random() < a / (a + b)
    >>> strengths = {"weak": 1, "fair": 2, "strong": 4}
    >>> league = sp.league(strengths, play, within=0.05, workers=0, report=False)
    >>> league.mix, league.certified
    ({'strong': 1.0}, True)
    """
    rules = Rules.of(
        entrants, play, contexts, battles, within, results, pairing, seed, battle_timeout
    )
    name, folder = getattr(play, "__name__", type(play).__name__), Path(out).expanduser().absolute()
    with progress_bar("battles") as bar:
        held = hold(rules, name, folder, workers, address, bar)
    for failure in league_failure_list(held):
        warnings.warn(failure.line, RuntimeWarning, stacklevel=2)
    return replace(held, report=held.write_report(folder)) if report else held


def hold(
    rules: Rules,
    name: str,
    folder: Path,
    workers: int | None,
    address: str | None,
    watcher: Watcher,
) -> League:
    check_place(workers, address)
    keys, arena = keys_of(rules), Arena(rules)
    with (
        open_store(folder) as store,
        open_executor(workers, address, MAX_WORKERS, watcher) as executor,
    ):
        executor.share(arena)
        stored = open_battles(store.connection, rules.names, keys, arena, executor, watcher)
        driver = Driver(rules, arena, stored, executor, watcher)
        driver.run()
    ranking, played = outcome_of(rules, driver, name)
    parts = {context: Ranked.of(part) for context, part in ranking.parts.items()}
    return League(**vars(replace(ranking, parts=parts)), played=played)
