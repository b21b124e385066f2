"""The extragradient method: take a trial step, then update with the losses at the trial point."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selfplay.agents.base import Briefing
from selfplay.agents.rules.decay import Decay, Decaying
from selfplay.agents.rules.simplex import SimplexAgent
from selfplay.agents.rules.steps import logarithm, softmax
from selfplay.common.arrays import Floats, Ints
from selfplay.kernels import struct
from selfplay.kernels.maths import copy


@struct
class TrialSteps(NamedTuple):
    step: float  # η, for scaled losses
    decay: Decay
    trying: Ints  # [row]: whether the mix is that of a trial step
    logits: Floats  # [row, choice]: of the mix from which both steps start
    mixes: Floats

    def propose(self, row: int, out: Floats) -> None:
        copy(self.mixes[row], out)

    def observe(self, row: int, strategy: Floats, losses: Floats, t: int) -> None:
        logits, mix = self.logits[row], self.mixes[row]
        moved = logits if self.trying[row] else mix  # a trial leaves the logits as they are
        step = self.step * self.decay.at(t)
        for a in range(len(logits)):
            moved[a] = logits[a] - step * losses[a]
        softmax(moved, mix)
        self.trying[row] = not self.trying[row]


@dataclass(frozen=True)
class Extragradient(Decaying, SimplexAgent):
    """The extragradient method with the entropy regulariser, also called mirror prox.

    A step is two rounds. It plays p and sees ℓ, then plays p½ ∝ p · exp(−η ℓ) and sees ℓ½, and
    then sets p ← p · exp(−η ℓ½), normalised. Its frequencies count both rounds. The method needs
    both players to step together, with losses free of noise: use it under exact feedback.

    >>> game = sp.Game(payoff=[[0, -1, 3], [1, 0, -1], [-3, 1, 0]])
    >>> r = sp.play(game, "extragradient", feedback="exact", units="game", rounds=10_000)
    >>> r.trajectory_a[-1].round(3)
    array([0.2, 0.6, 0.2])

    Nemirovski (2004), "Prox-method with rate of convergence O(1/t) for variational inequalities
    with Lipschitz continuous monotone operators and smooth convex-concave saddle point problems".
    """

    family = "extragradient"
    eta: float = 0.1

    def rule(self, start: Floats, briefing: Briefing) -> TrialSteps:
        trying = np.zeros(len(start), dtype=np.int64)
        step = self.eta * briefing.unit
        return TrialSteps(step, self.step_decay, trying, logarithm(start), start.copy())
