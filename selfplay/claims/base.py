"""A claim names its trials, and turns their results into checks and a figure.

Its fields are the learners, adversaries and sizes that it uses, so each can be swapped.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from selfplay.classification.api import classify
from selfplay.common.arrays import Floats, Ints

Trials = Mapping[Hashable, Callable[[], Any]]
Results = Mapping[Any, Any]


class Check(NamedTuple):
    what: str
    measured: float
    low: float = -math.inf
    high: float = math.inf

    @property
    def holds(self) -> bool:
        return bool(self.low <= self.measured <= self.high)  # and NaN does not

    @property
    def bound(self) -> float:
        """The end of the allowed range that is nearer."""
        return min(self.low, self.high, key=lambda end: (math.isinf(end), abs(end - self.measured)))


class Series(NamedTuple):
    name: str
    x: ArrayLike
    y: ArrayLike
    is_bound: bool = False


class Plot(NamedTuple):
    title: str
    x_label: str
    y_label: str
    lines: Sequence[Series]
    log_x: bool = False
    log_y: bool = False


class Finding(NamedTuple):
    checks: Sequence[Check]
    plots: Sequence[Plot] = ()


@dataclass(frozen=True, kw_only=True)
class Claim(ABC):
    name: ClassVar[str]
    statement: ClassVar[str]
    seed: int = 0  # the first

    @abstractmethod
    def trials(self) -> Trials:
        """Pieces of work that any worker can do."""

    @abstractmethod
    def judge(self, results: Results) -> Finding:
        """`results` holds what each trial gave, under its key."""


class Curves(NamedTuple):
    rounds: Ints  # [checkpoint]
    losses: Floats  # [seed, checkpoint]
    regrets: Floats

    @property
    def mean(self) -> Floats:
        """The mean regret."""
        mean: Floats = self.regrets.mean(0)
        return mean

    def doublings(self, first: int) -> "Curves":
        """The curves at the powers of two from `first` on, where epochs end."""
        kept = (self.rounds >= first) & (self.rounds & (self.rounds - 1) == 0)
        return Curves(self.rounds[kept], self.losses[:, kept], self.regrets[:, kept])


@dataclass(frozen=True)
class Trial:
    """A learner against an adversary, once for each seed."""

    adversary: Any
    learner: Any
    policies: Any
    rounds: int
    seeds: range
    feedback: str = "full"

    def __call__(self) -> Curves:
        outcomes = (
            classify(
                self.adversary,
                learner=self.learner,
                policies=self.policies,
                feedback=self.feedback,
                rounds=self.rounds,
                seed=seed,
            )
            for seed in self.seeds
        )
        runs = [
            (outcome.checkpoints, outcome.loss_curve, outcome.regret_curve) for outcome in outcomes
        ]
        rounds, losses, regrets = map(np.array, zip(*runs, strict=True))
        return Curves(rounds[0], losses, regrets)


def pooled(parts: Sequence[Curves]) -> Curves:
    losses, regrets = np.vstack([p.losses for p in parts]), np.vstack([p.regrets for p in parts])
    return Curves(parts[0].rounds, losses, regrets)


def exponent(rounds: Ints, values: Floats) -> float:
    """The slope of the least-squares line on log-log axes. NaN unless all values are positive."""
    if not (values > 0).all():
        return math.nan
    return float(np.polyfit(np.log(rounds), np.log(values), 1)[0])


def thresholds_rate(rounds: ArrayLike) -> Floats:
    """2 √(d n ln n) for d = 1. The theory gives only the order: the constant is ours."""
    rate: Floats = 2 * np.sqrt(np.multiply(rounds, np.log(rounds)))
    return rate
