"""`--moves`: a run's matches are played once more, and written round by round."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from selfplay.common.arrays import Ints
from selfplay.common.errors import InputError
from selfplay.common.user_code import working_folder_kept
from selfplay.execution.executor import Executor, ask_a_worker
from selfplay.experiments.plan import Plan
from selfplay.experiments.printouts import Catcher
from selfplay.experiments.setups import Task
from selfplay.games.formats.csv_writer import frame_lines
from selfplay.games.tables.cells.files import naming, write_whole
from selfplay.match.match import Match
from selfplay.match.moves import check_recordable, moves_frame
from selfplay.store.records import Experiment


def check_recording(plan: Plan) -> None:
    if len(plan.experiment.groups) > 1:
        raise InputError("--moves records the matches of one game. Name one, and not a family.")
    check_recordable(plan.experiment.groups[0].settings)


def write_moves(
    path: Path, plan: Plan, played: Experiment, executor: Executor, move_timeout: float
) -> None:
    """Of a match that failed, the rounds before the failure."""
    [(setup, group)] = plan.setups.values()
    ends = {failure.seed: max(failure.round - 1, 0) for failure in played.failures}

    def lines() -> Iterator[str]:
        for seed in group.seeds:
            replay = partial(_moves, Task(setup, seed), ends.get(seed, setup.rounds), move_timeout)
            frame = moves_frame(group.solved.game, ask_a_worker(executor, replay))
            frame.insert(0, "seed", seed)
            yield from frame_lines(frame, header=seed == group.seeds[0])

    with naming(path):
        write_whole(path, lines(), overwrite=True)


def _moves(task: Task, rounds: int, move_timeout: float) -> Ints:
    if not rounds:  # it may have failed in `start`
        return np.zeros((0, 3), np.int64)
    setup, seed = task
    parts = setup.fresh()
    with working_folder_kept(), Catcher().listening("", lambda: ""):  # it has been printed once
        return Match.checked(*parts, seed, move_timeout, record=True).advance(rounds).recorded
