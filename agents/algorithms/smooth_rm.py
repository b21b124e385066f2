"""Smooth regret matching: regrets are kept away from 0, where the strategy is discontinuous."""

from dataclasses import dataclass
from typing import NamedTuple

from selfplay.agents.base import Briefing
from selfplay.agents.rules.decay import Decay, Decaying
from selfplay.agents.rules.simplex import SimplexAgent
from selfplay.agents.rules.steps import project
from selfplay.common.arrays import Floats
from selfplay.kernels import inline, struct
from selfplay.kernels.maths import copy, dot, normalise


@inline
def _keep_from_zero(z: Floats) -> None:
    """Move z to the nearest point that is not negative and sums to 1 or more."""
    positive = 0.0
    for a in range(len(z)):
        positive += max(z[a], 0.0)
    if positive < 1:
        project(z)
    for a in range(len(z)):
        z[a] = max(z[a], 0.0)


@inline
def _move(regrets: Floats, step: float, suffered: float, losses: Floats, out: Floats) -> None:
    for a in range(len(out)):
        out[a] = regrets[a] + step * (suffered - losses[a])
    _keep_from_zero(out)


@struct
class SmoothRegrets(NamedTuple):
    step: float  # η, for scaled losses
    decay: Decay
    regrets: Floats  # [row, choice]
    mixes: Floats

    def propose(self, row: int, out: Floats) -> None:
        copy(self.mixes[row], out)

    def observe(self, row: int, strategy: Floats, losses: Floats, t: int) -> None:
        regrets, suffered = self.regrets[row], dot(strategy, losses)
        step = self.step * self.decay.at(t)
        _move(regrets, step, suffered, losses, regrets)
        _move(regrets, step, suffered, losses, self.mixes[row])
        normalise(self.mixes[row])


@dataclass(frozen=True)
class SmoothPredictiveRegretMatchingPlus(Decaying, SimplexAgent):
    """Predictive regret matching+ whose last iterate converges.

    With r = ⟨p, ℓ⟩ − ℓ, it sets R ← Π(R + η r) and plays p ∝ Π(R + η r), where Π projects onto
    {z ≥ 0, Σz ≥ 1}. R starts at the first mix. In self-play with a small η, p tends to an
    equilibrium, which that of predictive-rm+ need not do.

    >>> game = sp.Game(loss=[[3, 0, -3], [0, 3, -4], [0, 0, 1]])
    >>> agents = ["predictive-rm+", "smooth-predictive-rm+"]
    >>> settings = {"feedback": "exact", "units": "game", "rounds": 100_000}
    >>> [round(sp.play(game, agent, **settings).latest_gap, 1) for agent in agents]
    [0.2, 0.0]

    Farina, Grand-Clément, Kroer, Lee and Luo (2023), "Regret matching+: (in)stability and fast
    convergence in games"; Cai et al. (2023), "Last-iterate convergence properties of
    regret-matching algorithms in games".
    """

    family = "smooth-predictive-rm+"
    eta: float = 0.1

    def rule(self, start: Floats, briefing: Briefing) -> SmoothRegrets:
        return SmoothRegrets(self.eta * briefing.unit, self.step_decay, start.copy(), start.copy())
