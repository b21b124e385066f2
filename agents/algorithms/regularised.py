"""Learners that are regularised towards a reference strategy, for last-iterate convergence."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from selfplay.agents.base import Briefing, Cost
from selfplay.agents.rules.decay import Decay, Decaying
from selfplay.agents.rules.simplex import SimplexAgent
from selfplay.agents.rules.steps import logarithm, softmax
from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.common.mixes import read_mix
from selfplay.common.options import whole_number
from selfplay.kernels import struct
from selfplay.kernels.maths import copy

MAX_REFRESH = 10**12


@struct
class Reference(NamedTuple):
    period: int  # the rounds between refreshes, or 0 for none
    ages: Ints  # [row]: the rounds since the last one
    values: Floats  # [row, choice]

    def refresh_if_due(self, row: int, latest: Floats) -> None:
        self.ages[row] += 1
        if self.ages[row] == self.period:
            self.ages[row] = 0
            copy(latest, self.values[row])


@dataclass(frozen=True)
class _Regularised(Decaying, SimplexAgent):
    refresh: int | None = None
    reference: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.refresh is not None:
            period = whole_number(self.refresh, f"{self.family}: refresh", 1, MAX_REFRESH)
            object.__setattr__(self, "refresh", period)
        if self.reference is not None and not self._reference_mix().all():
            raise InputError(f"{self.family}: reference needs every probability above 0.")

    def _reference_mix(self) -> Floats:
        mix = read_mix(self.reference, f"The reference of {self.family}")
        return mix / float(mix.sum())

    def cost(self, briefing: Briefing) -> Cost:
        policies = briefing.policies
        if self.reference is not None and not policies.per_signal:
            raise InputError(
                f"{self.name}: reference is a distribution over actions, but with the class "
                f"{policies.name} the learner keeps a distribution over policies. Use tabular or "
                "constant, or leave out reference."
            )
        if self.reference is not None and len(self._reference_mix()) != policies.view.actions:
            raise InputError(
                f"{self.name}: reference needs a probability for each of this player's "
                f"{policies.view.actions:,} actions."
            )
        return super().cost(briefing)

    def first_reference(self, start: Floats) -> Floats:
        """Shaped as `start`."""
        return np.full_like(start, self._reference_mix() if self.reference else 1 / start.shape[1])

    def refreshing(self, values: Floats) -> Reference:
        return Reference(self.refresh or 0, np.zeros(len(values), dtype=np.int64), values)


@struct
class MagneticWeights(NamedTuple):
    step: float  # η, for scaled losses
    pull: float  # ηα
    decay: Decay
    magnet: Reference  # its logarithms
    logits: Floats  # [row, choice]
    mixes: Floats

    def propose(self, row: int, out: Floats) -> None:
        copy(self.mixes[row], out)

    def observe(self, row: int, strategy: Floats, losses: Floats, t: int) -> None:
        logits, magnet = self.logits[row], self.magnet.values[row]
        factor = self.decay.at(t)
        step, pull = factor * self.step, factor * self.pull
        for a in range(len(logits)):
            logits[a] = (logits[a] + pull * magnet[a] - step * losses[a]) / (1 + pull)
        softmax(logits, self.mixes[row])
        self.magnet.refresh_if_due(row, logits)


@dataclass(frozen=True)
class MagneticMirrorDescent(_Regularised):
    """Magnetic mirror descent: Hedge, regularised towards a reference strategy.

    Sets p ← (p · r^(ηα) · exp(−η ℓ))^(1 / (1 + ηα)), normalised. The `reference` r is uniform
    by default, and η = α / max|ℓ|² unless `eta` is given. In self-play, p tends to the logit
    equilibrium at temperature α. `refresh=N` sets r ← p every N rounds, as R-NaD does, which leads
    on to Nash.

    >>> game = sp.Game(payoff=[[0, -1, 3], [1, 0, -1], [-3, 1, 0]])
    >>> r = sp.play(game, "mmd:alpha=0.5", feedback="exact", units="game", rounds=1000)
    >>> r.trajectory_a[-1].round(3)
    array([0.324, 0.524, 0.152])

    Sokota et al. (2023), "A unified approach to reinforcement learning, quantal response
    equilibria, and two-player zero-sum games"; Perolat et al. (2021), "From Poincaré recurrence to
    convergence in imperfect information games".
    """

    family = "mmd"
    alpha: float = 0.1
    eta: float | None = None

    def rule(self, start: Floats, briefing: Briefing) -> MagneticWeights:
        largest = max(abs(briefing.offset), abs(briefing.offset + briefing.unit))
        eta = self.eta or min(self.alpha / largest / largest, 1e300)  # it may overflow
        reference = self.first_reference(start)
        magnet = self.refreshing(np.log(reference / reference.max()))
        steps = eta * briefing.unit, eta * self.alpha, self.step_decay
        return MagneticWeights(*steps, magnet, logarithm(start), start.copy())


@struct
class MutantWeights(NamedTuple):
    step: float  # η, for scaled losses
    mutation: float  # ημ
    decay: Decay
    reference: Reference
    logits: Floats  # [row, choice]
    mixes: Floats

    def propose(self, row: int, out: Floats) -> None:
        copy(self.mixes[row], out)

    def observe(self, row: int, strategy: Floats, losses: Floats, t: int) -> None:
        logits, p, r = self.logits[row], self.mixes[row], self.reference.values[row]
        factor = self.decay.at(t)
        for a in range(len(logits)):
            logits[a] += factor * (self.mutation * (r[a] - p[a]) / p[a] - self.step * losses[a])
        softmax(logits, p)
        self.reference.refresh_if_due(row, p)


@dataclass(frozen=True)
class MutationDrivenWeights(_Regularised):
    """M2WU: multiplicative weights with mutation towards a reference strategy.

    Sets p ← p · exp(η (−ℓ + μ (r − p) / p)), normalised, where the `reference` r is uniform by
    default. In self-play, p tends to a point whose Nash gap is at most 2μ, and stays near it under
    noise. `refresh=N` sets r ← p every N rounds, which leads on to Nash.

    >>> game = sp.Game(payoff=[[0, -1, 3], [1, 0, -1], [-3, 1, 0]])
    >>> r = sp.play(game, "m2wu", feedback="exact", units="game", rounds=5000)
    >>> r.trajectory_a[-1].round(3)
    array([0.225, 0.593, 0.182])

    Abe, Ariu, Sakamoto, Toyoshima and Iwasaki (2023), "Last-iterate convergence with full and
    noisy feedback in two-player zero-sum games".
    """

    family = "m2wu"
    eta: float = 0.1
    mu: float = 0.1

    def cost(self, briefing: Briefing) -> Cost:
        if briefing.initial is not None and not np.all(briefing.initial):
            raise InputError(
                f"{self.name} divides by each probability, so initial cannot contain 0."
            )
        return super().cost(briefing)

    def rule(self, start: Floats, briefing: Briefing) -> MutantWeights:
        reference = self.refreshing(self.first_reference(start))
        steps = self.eta * briefing.unit, self.eta * self.mu, self.step_decay
        return MutantWeights(*steps, reference, logarithm(start), start.copy())
