"""Built-in adversaries. Each is named as text, such as "noisy:noise=0.2", or made as an object.

Inputs lie in [0, 1], and labels are numbered from 0.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from selfplay.agents.catalogue import headline
from selfplay.classification import script as reactions
from selfplay.classification.script import SURCHARGE, Script, check_size, zero_one
from selfplay.common.arrays import Floats, Ints, finite_floats
from selfplay.common.errors import InputError, unknown
from selfplay.common.options import options_for, whole_number
from selfplay.games.policies.dimensions import MAX_LABELS
from selfplay.live.inputs import numbered

MAX_POINTS = 1_000_000
MAX_BISECTIONS = 2**22
CUT = 0.4  # of the threshold that is right by default


@dataclass(frozen=True, kw_only=True)
class Adversary(ABC):
    """Makes the inputs and labels of a run, in place of a table."""

    @abstractmethod
    def script(self, rounds: int, rng: Generator) -> Script: ...


@dataclass(frozen=True, kw_only=True)
class _RandomInputs(Adversary):
    """Uniform inputs: on the unit cube, or on so many evenly spaced `points` of one feature."""

    labels: int = 2
    features: int = 1
    points: int | None = None

    def __post_init__(self) -> None:
        _set_whole(self, "labels", 2, MAX_LABELS)
        _set_whole(self, "features", 1, 10_000)
        if self.points is not None:
            _set_whole(self, "points", 1, MAX_POINTS)
            if self.features > 1:
                raise InputError("points lie along one feature. Leave out points or features.")

    def draw(self, rounds: int, rng: Generator) -> Script:
        """A script of inputs, whose losses are still to be chosen."""
        check_size(rounds, self.features, self.labels)
        x, points = rng.random((rounds, self.features)), None
        if self.points:
            points = (np.arange(self.points)[:, None] + 0.5) / self.points
            x = points[(x[:, 0] * self.points).astype(np.int64)]
        return Script(numbered(self.features), x, np.zeros((rounds, self.labels)), points=points)


@dataclass(frozen=True, kw_only=True)
class Realizable(_RandomInputs):
    """Random inputs, labelled by one threshold.

    It gives 1 below 0.4 in the first feature, and 0 from there on. A `target` takes its place:
    a function from inputs [round, feature] to labels [round].

    >>> from selfplay.classification.adversaries import Realizable
    >>> stripes = Realizable(labels=3, target=lambda x: (3 * x[:, 0]).astype(int))
    >>> sp.classify(stripes, policies="piecewise:2").best_in_class
    0
    """

    target: Callable[[Floats], ArrayLike] | None = None

    def label(self, x: Floats, rng: Generator) -> Ints:
        if self.target is None:
            return (x[:, 0] < CUT).astype(np.int64)
        labels = finite_floats(self.target(x.copy()), "The target") if callable(self.target) else x
        if labels.shape != (len(x),) or not np.isin(labels, range(self.labels)).all():
            raise InputError(
                "target must be a function that gives one label for each row of x, numbered "
                f"from 0 to {self.labels - 1}."
            )
        return labels.astype(np.int64)

    def script(self, rounds: int, rng: Generator) -> Script:
        drawn = self.draw(rounds, rng)
        return replace(drawn, losses=zero_one(self.label(drawn.x, rng), self.labels))


@dataclass(frozen=True, kw_only=True)
class Noisy(Realizable):
    """Random inputs and a threshold's labels, each swapped with probability `noise`.

    >>> round(sp.classify("noisy:noise=0.2").best_in_class / 4096, 1)
    0.2
    """

    noise: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_share(self.noise, "noise")

    def label(self, x: Floats, rng: Generator) -> Ints:
        shifts = (rng.random(len(x)) < self.noise) * rng.integers(1, self.labels, len(x))
        return (super().label(x, rng) + shifts) % self.labels


@dataclass(frozen=True, kw_only=True)
class Adaptive(_RandomInputs):
    """Random inputs, and the label that the learner is least likely to predict.

    So the leading label is always wrong. It knows the learner's probabilities, not its draw.

    >>> sp.classify("adaptive", learner="erm", rounds=100).mistakes
    100
    """

    def script(self, rounds: int, rng: Generator) -> Script:
        return replace(self.draw(rounds, rng), reactions=reactions.LEAST_LIKELY)


@dataclass(frozen=True, kw_only=True)
class Peeking(_RandomInputs):
    """Random inputs, and labels that see the prediction and contradict it.

    >>> sp.classify("peeking", rounds=100).mistakes
    100
    """

    def script(self, rounds: int, rng: Generator) -> Script:
        return replace(self.draw(rounds, rng), reactions=reactions.NOT_PREDICTED)


@dataclass(frozen=True, kw_only=True)
class Arms(_RandomInputs):
    """A bandit with one arm for each label, whose best arm depends on x and changes midway.

    An arm loses 0.9 with probability 0.7, or 0.3 if it is the best. Those are arms 1 and 0, below
    and above 0.4; for the first third of the rounds each is one higher. The arm that the learner
    favours loses 0.1 more.

    >>> sp.classify("arms", feedback="bandit").learner
    'bandit-estochad'
    """

    labels: int = 3

    def script(self, rounds: int, rng: Generator) -> Script:
        drawn, early = self.draw(rounds, rng), np.arange(rounds) < rounds // 3
        best = ((drawn.x[:, 0] < CUT).astype(np.int64) + early) % self.labels
        lost = rng.random(drawn.losses.shape) < 0.3 + 0.4 * zero_one(best, self.labels)
        losses = np.where(lost, 1 - SURCHARGE, 0.0)
        return replace(drawn, losses=losses, reactions=reactions.SURCHARGED, loss="given")


@dataclass(frozen=True, kw_only=True)
class Bisection(Adversary):
    """Each input lies between the 1s and the 0s so far, and its label is a coin's toss.

    One threshold is always right, yet the past says nothing of the next label.

    Floats can be halved only about 50 times. So the labels are drawn first, and most inputs are
    placed just inside the interval, where they have the rank that true halving would give them.
    EStochAd cuts the interval in its middle after each 2^k rounds, and that cut would then split
    all later labels. So in those rounds the interval is truly halved. Every input then falls on the
    same side of every earlier input, and of every cut, as it does with exact numbers.

    >>> outcome = sp.classify("bisection")
    >>> outcome.best_in_class, round(outcome.mistakes / outcome.rounds, 1)
    (0, 0.5)
    """

    def script(self, rounds: int, rng: Generator) -> Script:
        whole_number(rounds, "For bisection, rounds", 1, MAX_BISECTIONS)
        labels, x = rng.integers(2, size=rounds), np.empty(rounds)
        low, high, start = 0.0, 1.0, 0
        while start < rounds:
            stop = min(max(2 * start, 1), rounds)
            x[start] = (low + high) / 2
            low, high = (x[start], high) if labels[start] else (low, x[start])
            step = (high - low) / (16 * stop)
            ones, zeros = (
                start + 1 + np.flatnonzero(labels[start + 1 : stop] == y) for y in (1, 0)
            )
            x[ones] = low + step * np.arange(1, len(ones) + 1)
            x[zeros] = high - step * np.arange(1, len(zeros) + 1)
            low, high, start = x[ones].max(initial=low), x[zeros].min(initial=high), stop
        return Script(numbered(1), x[:, None], zero_one(labels, 2), secret=True)


@dataclass(frozen=True, kw_only=True)
class Smoothed(Adversary):
    """Bisection, with each input blurred over a window of this `width`.

    No input then has a density above 1 / width. `inputs` may be any other built-in adversary.

    >>> sp.classify("smoothed").regret < sp.classify("bisection").regret / 4
    True
    """

    width: float = 0.05
    inputs: Adversary | str = "bisection"

    def __post_init__(self) -> None:
        _check_share(self.width, "width")
        if not self.width:
            raise InputError("width must be above 0. For no blur, use bisection.")
        if not isinstance(self.inputs, Adversary):
            adversary_of(str(self.inputs))

    def script(self, rounds: int, rng: Generator) -> Script:
        inner = adversary_of(self.inputs) if isinstance(self.inputs, str) else self.inputs
        sharp = inner.script(rounds, rng)
        x = (1 - self.width) * sharp.x + self.width * rng.random(sharp.x.shape)
        return replace(sharp, x=x, points=None, secret=False)


ADVERSARIES: dict[str, type[Adversary]] = {
    kind.__name__.lower(): kind
    for kind in (Realizable, Noisy, Adaptive, Peeking, Bisection, Smoothed, Arms)
}


def descriptions() -> list[tuple[str, str]]:
    """Each adversary's name, and the first line of its docstring."""
    return [(name, headline(kind)) for name, kind in ADVERSARIES.items()]


def adversary_of(text: str) -> Adversary:
    family, _, listed = text.strip().partition(":")
    if family not in ADVERSARIES:
        raise unknown("adversary", family, ADVERSARIES)
    kind = ADVERSARIES[family]
    return kind(**options_for(kind, listed, family))


def _set_whole(adversary: Adversary, name: str, low: int, high: int) -> None:
    object.__setattr__(adversary, name, whole_number(getattr(adversary, name), name, low, high))


def _check_share(value: Any, name: str) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} must be a number from 0 to 1, not {value!r}.")
