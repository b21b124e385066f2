"""The pipeline from Python: sp.run, sp.tournament, sp.study and sp.load_results."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from selfplay.common.progress import progress_bar
from selfplay.experiments.design import Design, run_of, tournament_of
from selfplay.experiments.results import Results
from selfplay.experiments.studies import read_study, study_of
from selfplay.games.game import Game

Place = str | os.PathLike[str]


def run(
    game: Game | Place,
    a: Any = None,
    b: Any = None,
    *,
    out: Place = "results",
    workers: int | None = None,
    address: str | None = None,
    report: bool = True,
    **keys: Any,
) -> Results:
    """Play a match for each seed, store it, and write a report.

    a, b: as in `play`. A is EStochAd by default, and B is the same as A.
    out: the folder of the store and the report. Matches that it holds are not played again.
    workers: of a private local Ray; all cores by default, and 0 plays in this process.
        A Ray that you started yourself is used instead, and left running.
    address: of a Ray cluster to join.
    report: whether to write report.html and the figures.

    It also takes `policies` and the settings of `play`, the keywords of `load_game`, and:

    seeds: how many (8), from `seed` (0) on, or a list of them.
    holdout: a share of the game's rows that nobody plays, on which the result is judged too.
    judge: "latest" makes the latest strategies the report's subject, in place of their "average".
    move_timeout: the seconds that a learner of your own may take for one move (60).

    >>> results = sp.run("oneill", "hedge", rounds=1000, seeds=3, workers=0, report=False)
    >>> results.frame()["seed"].tolist()
    [0, 1, 2]
    """
    return _carry_out(run_of(game, a, b, keys), out, workers, address, report)


def tournament(
    games: Game | Place | Sequence[Game | Place],
    agents: Any,
    *,
    against: Any = None,
    anchor: str | None = None,
    out: Place = "results",
    workers: int | None = None,
    address: str | None = None,
    report: bool = True,
    **keys: Any,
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
    design = tournament_of(games, agents, against, keys, anchor)
    return _carry_out(design, out, workers, address, report)


def study(
    path: Place | None = None,
    /,
    *,
    out: Place = "results",
    workers: int | None = None,
    address: str | None = None,
    report: bool = True,
    **keys: Any,
) -> Results:
    """Play every combination of the games, agents and settings in a TOML file, or in `keys`.

    Given both, the keys replace the file's. The other keywords are `run`'s.

    >>> sweep = {"name": "hedge", "eta": [0.01, 0.1]}
    >>> keys = {"games": "oneill", "agents": [sweep], "rounds": [100, 1000], "seeds": 2}
    >>> len(sp.study(**keys, workers=0, report=False).frame())
    8
    """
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
