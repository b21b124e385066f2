"""Mistake bounds, where some hypothesis is always right."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from selfplay.claims.base import Check, Claim, Finding, Plot, Results, Series, Trial, Trials
from selfplay.common.arrays import Floats, Ints
from selfplay.games.policies.dimensions import FiniteClass, littlestone_dimension


class Forcing:
    """Shows the point and label that the learner is likeliest to get wrong, among those that keep
    a hypothesis right. Of those it takes the one that leaves the most room for more mistakes."""

    def __init__(self, table: Ints, by_dimension: bool = False) -> None:
        self.finite, self.by_dimension = FiniteClass(table), by_dimension
        self.points = np.arange(table.shape[1])

    def start(self, rounds: int, rng: Generator) -> None:
        self.alive = self.finite.everything

    def choose_input(self, ask: Callable[[int], Floats]) -> int:
        room = self.finite.littlestone if self.by_dimension else int.bit_count
        options = []
        for point, giving in enumerate(self.finite.giving):
            chances = ask(point)
            for label, hypotheses in giving.items():
                if left := self.alive & hypotheses:
                    options.append((-chances[label], room(left), point, label, left))
        _, _, point, self.label, self.alive = max(options)
        return point

    def choose_label(self, x: int, probabilities: Floats) -> int:
        return self.label


def one_sided(size: int) -> Ints:
    """So many thresholds, on one point fewer."""
    return np.tri(size, size - 1, -1, dtype=np.int64)


def random_class(size: int, seed: int) -> Ints:
    """So many different hypotheses on 10 points."""
    return np.random.default_rng(seed).permutation(2**10)[:size, None] >> np.arange(10) & 1


@dataclass(frozen=True, kw_only=True)
class _MistakeBound(Claim):
    formula: ClassVar[str]
    by_dimension: ClassVar[bool] = False  # as `Forcing` takes it
    learner: Any
    adversary: Callable[[Ints, bool], Any] = Forcing
    sizes: tuple[int, ...] = (4, 8, 16, 32, 64)

    @abstractmethod
    def bound(self, table: Ints) -> float: ...

    def families(self) -> dict[str, list[Ints]]:
        return {
            "thresholds": [one_sided(size) for size in self.sizes],
            "random classes": [random_class(size, self.seed) for size in self.sizes],
        }

    def trials(self) -> Trials:
        seeds = range(self.seed, self.seed + 1)
        return {
            (family, i): Trial(
                self.adversary(table, self.by_dimension), self.learner, table, 2 * len(table), seeds
            )
            for family, tables in self.families().items()
            for i, table in enumerate(tables)
        }

    def judge(self, results: Results) -> Finding:
        checks, plots = [], []
        for family, tables in self.families().items():
            sizes, bounds = [len(table) for table in tables], list(map(self.bound, tables))
            made = [results[family, i].losses[0, -1] for i in range(len(tables))]
            # The class nearest to its bound, or furthest from it where it must be met.
            tight = self.is_tight(family)
            excess = np.subtract(made, bounds)
            worst = max(range(len(made)), key=lambda i: (abs(excess[i]) if tight else excess[i], i))
            low = bounds[worst] if tight else -math.inf
            what = f"mistakes on {family}, N = {sizes[worst]}"
            checks.append(Check(what, made[worst], low, bounds[worst]))
            lines = [
                Series("mistakes forced", sizes, made),
                Series(self.formula, sizes, bounds, True),
            ]
            plots.append(Plot(family, "Hypotheses, N", "Mistakes", lines))
        return Finding(checks, plots)

    def is_tight(self, family: str) -> bool:
        """Whether the adversary must force as many mistakes as the bound allows."""
        return family == "thresholds"


@dataclass(frozen=True, kw_only=True)
class ConsistentBound(_MistakeBound):
    name = "consistent"
    statement = "Consistent makes at most N − 1 mistakes, and an adversary forces that many."
    formula = "N − 1"
    learner: Any = "consistent"

    def bound(self, table: Ints) -> float:
        return len(table) - 1


@dataclass(frozen=True, kw_only=True)
class HalvingBound(_MistakeBound):
    name = "halving"
    statement = "Halving makes at most log₂ N mistakes."
    formula = "log₂ N"
    learner: Any = "halving"

    def bound(self, table: Ints) -> float:
        return math.log2(len(table))


@dataclass(frozen=True, kw_only=True)
class SOABound(_MistakeBound):
    name = "soa"
    statement = "SOA makes at most Ldim mistakes, and an adversary forces that many."
    formula = "Ldim"
    by_dimension = True
    learner: Any = "soa"

    def bound(self, table: Ints) -> float:
        return littlestone_dimension(table)

    def families(self) -> dict[str, list[Ints]]:
        return super().families() | {"lopsided classes": [_lopsided(size) for size in (4, 8, 16)]}

    def is_tight(self, family: str) -> bool:
        return True


def _lopsided(size: int) -> Ints:
    """A class on which the majority is the wrong advice. At point 0, most hypotheses say 1, but
    those are singletons, of dimension 1. The few that say 0 are thresholds."""
    few = size // 4
    table = np.zeros((size, size), dtype=np.int64)
    table[:few, 1:few] = one_sided(few)
    table[few:, 0] = 1
    table[few:, few:] = np.eye(size - few)
    return table
