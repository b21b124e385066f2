"""sp.league and sp.compare."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from selfplay.common.progress import progress_bar
from selfplay.execution.jobs import Needs
from selfplay.leagues import DEFAULT_BATTLE_TIMEOUT, DEFAULT_ELO
from selfplay.leagues.record import Record
from selfplay.leagues.result import head_to_head_of, league_of
from selfplay.leagues.returned import HeadToHead, League, announced
from selfplay.leagues.rules import Code, Rules
from selfplay.leagues.running import Place, run_battles


def league(
    entrants: Any,
    play: Callable[..., Any],
    *,
    against: Any = None,
    load: Callable[[Any], Any] | None = None,
    battles: int | None = None,
    within: float | None = None,
    results: tuple[float, float] = (0, 1),
    contexts: Any = None,
    by_context: bool = False,
    pairing: str = "chosen",
    seed: int = 0,
    at_once: int | None = None,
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
    share of the range of results, so 0.02 means that nobody wins over 52%. To resume a league, run
    it again. docs/reference/leagues.md has the rules for `play`, `load` and failed battles.

    Args:
        entrants: A dict from names to any objects that can be pickled, or a list of names.
        play: play(a, b, seed) gives the result of a, who has the first seat. With contexts, it is
            play(a, b, seed, context). It gets fresh copies of the entrants. To add columns to the
            log, it may return (result, {name: value}). An `async def play` runs in this process.
        against: A second population, given like `entrants`. Each battle is then between an
            entrant, in the first seat, and one of these. Each side gets its own mix.
        load: For what is costly to make, such as a network or an engine's process. load(entrant) is
            called once in each worker, and `play` gets what it returns, never copied. A context
            manager is entered, and it is exited at the end or after a battle with it has failed.
        battles: The most battles to play. Give `battles`, `within` or both.
        within: Stop once this bound is proved. Half the bound can take four times the battles.
        results: The worst result and the best. A draw lies halfway, and any score between will do.
        contexts: A list or a dict of maps, openings or prompts. All are equally likely.
        by_context: Find a mix for each context. The bound then covers every rival that also
            chooses its entrant by context.
        pairing: "chosen", or "all" for a round robin, which tells more about the lower places.
        seed: It decides the seeds of all battles.
        at_once: Plan enough battles ahead to keep so many under way, as a large cluster needs. It
            also limits the battles that an `async def play` has in flight, by default to 16.
        battle_timeout: The seconds after which a battle has failed.
        cpus, gpus: What one battle reserves on Ray.
        anchor: The entrant to rate 0, so that each rating and its interval is the lead over it.
        out, workers, address, report: As in `sp.run`.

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
    rules = Rules.of_league(
        entrants,
        against=against,
        within=within,
        by_context=by_context,
        pairing=pairing,
        anchor=anchor,
        contexts=contexts,
        battles=battles,
        results=results,
        seed=seed,
        at_once=at_once,
    )
    code, folder = Code.of(rules, play, load, battle_timeout), Path(out).expanduser().absolute()
    record = _run(rules, code, Place(workers, address, Needs.of(cpus, gpus)), folder)
    return announced(league_of(record, rules), folder if report else None)


def compare(
    new: Any,
    old: Any,
    play: Callable[..., Any],
    *,
    elo: tuple[float, float] = DEFAULT_ELO,
    load: Callable[[Any], Any] | None = None,
    battles: int | None = None,
    results: tuple[float, float] = (0, 1),
    contexts: Any = None,
    seed: int = 0,
    at_once: int | None = None,
    battle_timeout: float = DEFAULT_BATTLE_TIMEOUT,
    cpus: float = 1,
    gpus: float = 0,
    out: str | os.PathLike[str] = "results",
    workers: int | None = None,
    address: str | None = None,
    report: bool = True,
) -> HeadToHead:
    """Test whether a new entrant is better than an old one, and stop as soon as that is known.

    This is a sequential test on pairs of battles, one in each seat, like the SPRT of engine
    testers. Both of its error rates are at most 5%.

    Args:
        new, old: Any two objects that can be pickled.
        play: As in `sp.league`.
        elo: Two differences in Elo points. A lead of at most the first is called "better" in at
            most 5% of tests, and a lead of at least the second is called "not better" as rarely.
            Between them, either verdict may come. Half the distance takes four times the battles.
        battles: The most battles to play, after which the verdict is "undecided". By default the
            test goes on until it knows.
        load, results, contexts, seed, at_once, battle_timeout, cpus, gpus: As in `sp.league`.
        out, workers, address, report: As in `sp.run`.

    Returns:
        A `HeadToHead`.

    Example:
        >>> def play(a, b, seed):
        ...     return np.random.default_rng([seed, a]).random() < a / (a + b)
        >>> gate = sp.compare(3, 2, play, workers=0, report=False)
        >>> gate.verdict, gate.elo_low < 400 * np.log10(3 / 2) < gate.elo_high
        ('better', np.True_)
    """
    rules = Rules.of_comparison(
        new,
        old,
        elo=elo,
        contexts=contexts,
        battles=battles,
        results=results,
        seed=seed,
        at_once=at_once,
    )
    code, folder = Code.of(rules, play, load, battle_timeout), Path(out).expanduser().absolute()
    record = _run(rules, code, Place(workers, address, Needs.of(cpus, gpus)), folder)
    return announced(head_to_head_of(record), folder if report else None)


def _run(rules: Rules, code: Code, place: Place, folder: Path) -> Record:
    name = getattr(code.play, "__name__", type(code.play).__name__)
    with progress_bar("battles") as bar:
        return run_battles(name, rules, code, place, folder, bar)
