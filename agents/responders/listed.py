"""Best responses by enumeration, for tabular classes and explicit lists of policies."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.choices import Actions, all_choices, shape_of
from selfplay.agents.learner import Learner
from selfplay.agents.responders.probes import Probes
from selfplay.agents.rules.simplex import SimplexLearner
from selfplay.common.arrays import Floats, Ints
from selfplay.games.policies.base import PolicyClass
from selfplay.kernels import struct
from selfplay.kernels.maths import fill

CORNERS = 8  # at least, along a feature, through which halfspaces may pass


@struct
class CheapestOfList(NamedTuple):
    choices: Any
    probes: Probes
    cells: Ints  # those in which a row plays, from starts[row] up to starts[row + 1]
    starts: Ints
    chosen: Ints  # [row]: the last response that was played
    asking: Ints  # one flag
    costs: Floats  # [choice], scratch: being asked back overwrites the `out` of `propose`

    def propose(self, row: int, out: Floats) -> None:
        # Two responders would ask each other forever, so one that is asked back gives its last.
        best = self.chosen[row] if self.asking[0] else self.respond(row)
        fill(out, 0.0)
        out[best] = 1.0

    def respond(self, row: int) -> int:
        probes, costs, best = self.probes, self.costs, 0
        self.asking[0] = 1
        fill(costs, 0.0)
        for cell in self.cells[self.starts[row] : self.starts[row + 1]]:
            for probe in range(probes.per_cell()):
                probes.read(cell, probe)
                for choice in range(len(costs)):
                    costs[choice] += probes.costs[self.choices.action_of(choice, cell, probes.x)]
        self.asking[0] = 0
        for choice in range(len(costs)):
            best = choice if costs[choice] < costs[best] else best
        return best

    def observe(self, row: int, strategy: Floats, losses: Floats, t: int) -> None:
        self.probes.moves[0] += 1
        for choice in range(len(strategy)):
            if strategy[choice]:
                self.chosen[row] = choice


def listed_responder(policies: PolicyClass, probes: Probes) -> Learner:
    view = policies.view
    if policies.slanted and probes.widths.size:  # a line may then gain by passing inside bins
        finer = view.grid.split(math.ceil(CORNERS / max(view.grid.shape)))
        policies = replace(policies, view=replace(view, grid=finer))
    choices = all_choices(policies)
    row_count, choice_count = shape_of(choices, view)
    rows = view.signals if isinstance(choices, Actions) else 0 * view.signals
    rule = CheapestOfList(
        choices,
        probes,
        cells=np.argsort(view.signals, kind="stable"),
        starts=np.append(0, np.bincount(rows).cumsum()),
        chosen=np.zeros(row_count, dtype=np.int64),
        asking=np.zeros(1, dtype=np.int64),
        costs=np.zeros(choice_count),
    )
    return SimplexLearner(rule, choices, view)
