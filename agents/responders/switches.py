"""The best response among policies with a few switches, by dynamic programming over *pieces*.

A piece is a level of a feature, or a part of one of its bins.
"""

from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.learner import Learner, Observation
from selfplay.agents.responders.probes import Probes
from selfplay.agents.weights.past import locate
from selfplay.common.arrays import Floats, Ints
from selfplay.games.policies.piecewise import Piecewise
from selfplay.games.strategy import Steps, Strategy
from selfplay.kernels import struct
from selfplay.kernels.maths import Bits, fill
from selfplay.kernels.sweep import Sweep, new_sweep

PLAYED, LATEST = range(2)  # the two responses that are kept


@struct
class SwitchResponder(NamedTuple):
    probes: Probes
    axes: Ints
    starts: Ints  # axes[k] has the pieces from starts[k] up to starts[k + 1]
    lows: Floats  # [piece]: the lowest x in it
    pieces: Ints  # [cell, k]: its first piece
    along: Ints  # [response]: its k
    actions: Ints  # [response, piece]
    answered: Ints  # one number: the round of the played response
    tally: Floats  # [piece, action]
    sweep: Sweep  # whose levels are the pieces

    def respond(self, response: int) -> None:
        probes, lowest = self.probes, np.inf
        for piece in range(len(self.lows)):
            fill(self.sweep.costs[piece], 0.0)
        for cell in range(len(self.pieces)):
            for probe in range(probes.per_cell()):
                probes.read(cell, probe)
                for k in range(len(self.axes)):
                    costs = self.sweep.costs[self.pieces[cell, k] + probes.part[self.axes[k]]]
                    for action in range(len(costs)):
                        costs[action] += probes.costs[action]
        for k in range(len(self.axes)):
            least = self.sweep.least(self.starts[k], self.starts[k + 1], True)
            if least < lowest:
                lowest, self.along[response] = least, k
                self.sweep.trace(self.starts[k], self.starts[k + 1], self.actions[response])

    def action_at(self, response: int, x: Floats) -> Any:
        k = self.along[response]
        cuts = self.lows[self.starts[k] + 1 : self.starts[k + 1]]
        return self.actions[response, self.starts[k] + locate(cuts, x[self.axes[k]])]

    def act(self, seen: Observation, bits: Bits, weight: float) -> Any:
        if self.answered[0] != seen.t:
            self.answered[0] = seen.t
            self.probes.moves[0] += 1
            self.respond(PLAYED)
        k = self.along[PLAYED]
        for piece in range(self.starts[k], self.starts[k + 1]):
            self.tally[piece, self.actions[PLAYED, piece]] += weight
        return self.action_at(PLAYED, seen.x)

    def play_mix(self, seen: Observation, weight: float, out: Floats) -> None:
        fill(out, 0.0)
        out[self.act(seen, 0, weight)] = 1.0

    def mix(self, seen: Observation, out: Floats) -> None:
        """Gives the last response, since two responders would otherwise ask each other forever."""
        fill(out, 0.0)
        out[self.action_at(PLAYED, seen.x)] = 1.0

    def learn(self, seen: Observation) -> None:
        pass

    def prepare(self) -> None:
        pass

    def publish(self) -> None:
        self.respond(LATEST)


class SwitchLearner(Learner):
    def __init__(self, policies: Piecewise, probes: Probes) -> None:
        self.grid, actions, parts = policies.view.grid, policies.view.actions, len(probes.pattern)
        features = [self.grid.features[axis] for axis in policies.axes]
        cuts = [
            (feature.split(parts) if self.grid.continuous else feature).cuts for feature in features
        ]
        starts = np.cumsum([0] + [len(axis_cuts) + 1 for axis_cuts in cuts])
        ranks = np.stack([self.grid.ranks(axis) for axis in policies.axes], axis=1)
        switches = min(policies.switches, max(map(len, cuts)))
        self.responder = SwitchResponder(
            probes,
            np.array(policies.axes),
            starts,
            lows=np.concatenate([np.append(-np.inf, axis_cuts) for axis_cuts in cuts]),
            pieces=starts[:-1] + parts * ranks,
            along=np.zeros(2, dtype=np.int64),
            actions=np.zeros((2, starts[-1]), dtype=np.int64),
            answered=np.zeros(1, dtype=np.int64),
            tally=np.zeros((starts[-1], actions)),
            sweep=new_sweep(starts[-1], actions, switches, policies.one_sided, traces=True),
        )

    def advance(self, played: int) -> None:
        if not played:
            self.install(self.responder)

    def _steps(self, k: int, values: Floats) -> Steps:
        start, stop = self.responder.starts[k : k + 2]
        cuts = self.responder.lows[start + 1 : stop]
        return Steps(int(self.responder.axes[k]), cuts, values[start:stop])

    def frequencies(self) -> Strategy:
        tally, starts = self.responder.tally, self.responder.starts[:-1]
        shares = tally / tally[starts].sum()
        return Strategy.of_steps(
            self.grid, tuple(self._steps(k, shares) for k in range(len(starts)))
        )

    def latest(self) -> Strategy:
        responder = self.responder
        taken = responder.actions[LATEST, :, None] == np.arange(responder.tally.shape[1])
        return Strategy.of_steps(self.grid, (self._steps(responder.along[LATEST], 1.0 * taken),))
