"""The pipeline from Python: sp.run, sp.tournament, sp.study and sp.load_results."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from selfplay.common.progress import progress_bar
from selfplay.experiments.design import KEYS, Design, run_of, tournament_of
from selfplay.experiments.results import Results
from selfplay.experiments.studies import OWN_KEYS, read_study, study_of
from selfplay.games.loading import GameLike

Place = str | os.PathLike[str]


class _Default:
    """Stands for a keyword that was not given, where None would replace a study file's key."""

    def __repr__(self) -> str:
        return "default"


DEFAULT: Any = _Default()


def run(
    game: GameLike,
    a: Any = None,
    b: Any = None,
    *,
    policies: Any = DEFAULT,
    rounds: Any = DEFAULT,
    feedback: Any = DEFAULT,
    updates: Any = DEFAULT,
    averaging: Any = DEFAULT,
    units: Any = DEFAULT,
    noise: Any = DEFAULT,
    initial: Any = DEFAULT,
    checkpoints: Any = DEFAULT,
    measures: Any = DEFAULT,
    seeds: Any = DEFAULT,
    seed: Any = DEFAULT,
    holdout: Any = DEFAULT,
    judge: Any = DEFAULT,
    move_timeout: Any = DEFAULT,
    log: Any = DEFAULT,
    out: Place = "results",
    workers: int | None = None,
    address: str | None = None,
    report: bool = True,
    **reading: Any,
) -> Results:
    """Play one pairing under several seeds, store the matches, and write a report.

    A learner's failure gives a RuntimeWarning, and the other matches still finish.

    Args:
        game, a, b, policies: As in `sp.play`.
        rounds, feedback, updates, averaging, units, noise, initial, checkpoints, measures: The
            settings of each match, with the same meanings and defaults as in `sp.play`.
        seeds: The number of seeds, 8 by default, or a list of seeds.
        seed: The first of those seeds, 0 by default.
        holdout: For a game on rows of data, the share of the rows to hold out from play. The
            strategies are then also evaluated on those rows.
        judge: The measure that the report is about, where lower is better. "average", the default,
            is the Nash gap of the average strategies, and "latest" is that of the last iterates. It
            may also be "regret_a", "regret_b", "average_loss" or the name of one of `measures`. For
            a game with a schedule, the default is the regret.
        move_timeout: The seconds that a learner of your own may take for one move, 60 by default.
        log: Whether the game is a log of plays, as in `sp.load_game`.
        out: The folder for the store and the report. Matches that it holds are not played again.
        workers: The number of worker processes, on a private local Ray. The default is one for each
            core, or the Ray that you have already started. With 0, matches run in this process.
        address: The address of a Ray cluster to run on.
        report: Whether to write report.html with its figures and tables.
        **reading: The keywords of `sp.load_game` that say how to read a table.

    Returns:
        The `Results`, with a match for each seed.

    Example:
        >>> results = sp.run("oneill", "hedge", rounds=1000, seeds=3, workers=0, report=False)
        >>> results.frame()["seed"].tolist()
        [0, 1, 2]
    """
    keys = _given(locals(), KEYS)
    return _carry_out(run_of(game, a, b, keys), out, workers, address, report)


def tournament(
    games: GameLike | Sequence[GameLike],
    agents: Any,
    *,
    against: Any = None,
    anchor: str | None = None,
    policies: Any = DEFAULT,
    rounds: Any = DEFAULT,
    feedback: Any = DEFAULT,
    updates: Any = DEFAULT,
    averaging: Any = DEFAULT,
    units: Any = DEFAULT,
    noise: Any = DEFAULT,
    initial: Any = DEFAULT,
    checkpoints: Any = DEFAULT,
    measures: Any = DEFAULT,
    seeds: Any = DEFAULT,
    seed: Any = DEFAULT,
    holdout: Any = DEFAULT,
    judge: Any = DEFAULT,
    move_timeout: Any = DEFAULT,
    log: Any = DEFAULT,
    out: Place = "results",
    workers: int | None = None,
    address: str | None = None,
    report: bool = True,
    **reading: Any,
) -> Results:
    """Play every agent against every agent and itself, in both seats, and rank them.

    Args:
        games: A game in any form that `sp.play` takes, or a list of games.
        agents: A list of agents, a dict of agents by name, or a folder with a .py file for each. A
            list may also hold such dicts and folders.
        against: A fixed population of opponents, in the same forms, or "roshambo" for the 43 bots
            of the RoShamBo competitions. The agents then play these instead of each other.
        anchor: The agent whose rating is fixed at 0. Every other rating, with its interval, is then
            the lead over that agent.
        policies, rounds, feedback, updates, averaging, units, noise, initial, checkpoints,
            measures: As in `sp.play`.
        seeds, seed, holdout, judge, move_timeout, log, out, workers, address, report: As in
            `sp.run`.
        **reading: The keywords of `sp.load_game` that say how to read a table.

    Returns:
        The `Results`. Their `ranking` has the standings, or with `against`, their `population` has
        the scores.

    Example:
        >>> agents = {"Learner": "hedge", "Dice": "uniform"}
        >>> results = sp.tournament("blotto", agents, rounds=2000, workers=0, report=False)
        >>> [standing.agent for standing in results.ranking]
        ['Learner', 'Dice']
    """
    keys = _given(locals(), KEYS)
    design = tournament_of(games, agents, against, keys, anchor)
    return _carry_out(design, out, workers, address, report)


def study(
    path: Place | None = None,
    /,
    *,
    games: Any = DEFAULT,
    agents: Any = DEFAULT,
    pairings: Any = DEFAULT,
    tune: Any = DEFAULT,
    tournament: Any = DEFAULT,
    against: Any = DEFAULT,
    policies: Any = DEFAULT,
    rounds: Any = DEFAULT,
    feedback: Any = DEFAULT,
    updates: Any = DEFAULT,
    averaging: Any = DEFAULT,
    units: Any = DEFAULT,
    noise: Any = DEFAULT,
    initial: Any = DEFAULT,
    checkpoints: Any = DEFAULT,
    measures: Any = DEFAULT,
    seeds: Any = DEFAULT,
    seed: Any = DEFAULT,
    holdout: Any = DEFAULT,
    judge: Any = DEFAULT,
    move_timeout: Any = DEFAULT,
    log: Any = DEFAULT,
    out: Place = "results",
    workers: int | None = None,
    address: str | None = None,
    report: bool = True,
    **reading: Any,
) -> Results:
    """Play every combination of some games, agents and settings, and compare the agents.

    Describe the study in a TOML file, in keywords, or in both. A keyword replaces the file's key of
    the same name. docs/reference/studies.md describes the file.

    Args:
        path: The TOML file.
        games: A game or a list of games. A range of seeds, as in `"random:5x5,seed=0..19"`, gives a
            family of random games that the report treats as one.
        agents: A list of agents, each of which plays itself. A sweep, such as `{"name": "hedge",
            "eta": [0.01, 0.1]}`, gives an agent for each combination of its options. Its name may
            also be a class of your own.
        pairings: Further matches, as pairs of agents with A first.
        tune: Games on which each sweep is tuned first. Only its best options then play `games`.
        tournament: Whether the agents play each other in both seats, and are ranked.
        against: Opponents that the agents play instead, as in `sp.tournament`.
        policies, rounds, feedback, updates, averaging, units, noise, initial, checkpoints: As in
            `sp.play`. Give a list to play each of several values. For `initial` and `checkpoints`,
            whose values are lists themselves, give a list of such lists.
        measures: Your own measures, as in `sp.play`.
        seeds, seed, holdout, judge, move_timeout, log, out, workers, address, report: As in
            `sp.run`.
        **reading: The keywords of `sp.load_game` that say how to read a table.

    Returns:
        The `Results`. Combinations that cannot be played are left out, and listed in `skipped`.

    Example:
        >>> sweep = {"name": "hedge", "eta": [0.01, 0.1]}
        >>> keys = {"games": "oneill", "agents": [sweep], "rounds": [100, 1000], "seeds": 2}
        >>> len(sp.study(**keys, workers=0, report=False).frame())
        8
    """
    keys = _given(locals(), (*OWN_KEYS, *KEYS))
    design = study_of(keys) if path is None else read_study(Path(path), keys)
    return _carry_out(design, out, workers, address, report)


def load_results(
    folder: Place = "results", experiment: int | None = None, *, judge: str | None = None
) -> Results:
    """Read a stored run, tournament or study, whether or not it has finished.

    Args:
        folder: The experiment's `out` folder.
        experiment: Which of the folder's experiments to read, counted from 1. The default is the
            latest.
        judge: The measure to compare by, as in `sp.run`. The default is the experiment's own.

    Returns:
        The `Results`.

    Example:
        >>> _ = sp.run("oneill", "hedge", rounds=100, seeds=2, out="kept", workers=0, report=False)
        >>> [match.seed for match in sp.load_results("kept")]
        [0, 1]
    """
    path = Path(folder).expanduser().absolute()
    return Results.stored(path, experiment, judge)


def _given(arguments: Mapping[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    """From the `locals()` of a function above."""
    named = {key: value for key, value in arguments.items() if key in keys and value is not DEFAULT}
    return named | dict(arguments["reading"])


def _carry_out(
    design: Design, out: Place, workers: int | None, address: str | None, report: bool
) -> Results:
    from selfplay.experiments.driver import conduct  # not needed for reading results

    with progress_bar("matches") as bar:
        results = conduct(design, Path(out).expanduser().absolute(), workers, address, bar)
        if report:
            results.write_report(bar)
    for text in results.failure_notices():
        warnings.warn(text, RuntimeWarning, stacklevel=3)
    return results
