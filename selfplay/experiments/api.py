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
    """Play a match for each seed, store it, and write a report.

    game, a, b: as in `play`. A is EStochAd by default, and B is the same as A.
    out: the folder of the store and the report. Matches that it holds are not played again.
    workers: of a private local Ray; all cores by default, and 0 plays in this process.
        A Ray that you started yourself is used instead, and left running.
    address: of a Ray cluster to join.
    report: whether to write report.html and the figures.

    `policies` and the settings are those of `play`, and `log` and `reading` those of `load_game`.

    seeds: how many (8), from `seed` (0) on, or a list of them.
    holdout: a share of the game's rows that nobody plays, on which the result is judged too.
    judge: the report's subject, where lower is better: the Nash gap of the "average" strategies or
        of the "latest", "regret_a", "regret_b", "average_loss", or the name of one of `measures`.
    move_timeout: the seconds that a learner of your own may take for one move (60).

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

    agents: a list of agents, a dict of them by name, or a folder with a .py file for each.
    against: opponents in the same forms, or "roshambo" for the 43 RoShamBo competition bots.
        The agents then meet these in place of each other.
    anchor: the agent to rate 0, so that each rating and its interval is the lead over it.

    The other keywords are `run`'s.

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
    """Play every combination of the games, agents and settings in a TOML file, or in keywords.

    Given both, the keywords replace the file's keys. They are `run`'s, with a list for each that is
    to be crossed, and:

    games, agents: lists of them. Each agent plays itself. A sweep such as
        {"name": "hedge", "eta": [0.01, 0.1]} is an agent for each combination of its options.
        Its name may also be a class of your own.
    pairings: further matches, as pairs of agents with A first.
    tune: games on which each sweep plays first. Only its best options then play `games`.
    tournament, against: make the agents meet each other, or these opponents, in both seats.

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
    """The latest experiment in `folder`, finished or not, or the one of this number, from 1.

    judge: as in `run`. By default it is the experiment's own.

    >>> _ = sp.run("oneill", "hedge", rounds=100, seeds=2, out="kept", workers=0, report=False)
    >>> [match.seed for match in sp.load_results("kept")]
    [0, 1]
    """
    path = Path(folder).expanduser().absolute()
    return Results.stored(path, experiment, judge)


def _given(arguments: Mapping[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    """From the `locals()` of a function above."""
    named = {key: one for key, one in arguments.items() if key in keys and one is not DEFAULT}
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
