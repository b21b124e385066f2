"""The least cost of a policy with a few switches, compiled. Importing this file imports numba."""

from typing import NamedTuple

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.kernels import run
from selfplay.kernels.calls import vector_at
from selfplay.kernels.maths import fill, natural
from selfplay.kernels.sweep import Sweep, new_sweep


class _SweepState(NamedTuple):
    costs: Floats  # [trial, cell, action]
    ranks: Ints  # [axis, cell]
    sweep: Sweep
    least: Floats  # [trial, 1], so that the number of trials is no short row


def least_by_sweep(costs: Floats, ranks: Ints, switches: int, one_sided: bool) -> Floats:
    """For costs[trial, cell, action], where ranks[axis, cell] order the cells along each axis."""
    _, cells, actions = costs.shape
    sweep = new_sweep(cells, actions, switches, one_sided, traces=False)
    task = _SweepState(np.ascontiguousarray(costs), ranks, sweep, np.full((len(costs), 1), np.inf))
    run(_sweep_each_axis, task)
    return task.least[:, 0]


def _sweep_each_axis(task: _SweepState) -> int:
    levels = task.sweep.costs
    for trial in range(len(task.costs)):
        costs = task.costs[trial]
        for axis in range(len(task.ranks)):
            ranks, last = task.ranks[axis], 0
            fill(vector_at(levels.ctypes.data, levels.size), 0.0)
            for cell in range(len(costs)):
                last = max(last, ranks[cell])
                for action in range(costs.shape[1]):
                    levels[natural(ranks[cell]), action] += costs[cell, action]
            least = task.least[trial]
            least[0] = min(least[0], task.sweep.least(0, last + 1, False))
    return 0
