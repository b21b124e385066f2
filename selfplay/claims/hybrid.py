"""EStochAd: its rate with random inputs and adversarial labels, and where it stops working."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from selfplay.agents.classifiers.littlestone import count_experts
from selfplay.claims.base import (
    Check,
    Claim,
    Curves,
    Finding,
    Plot,
    Results,
    Series,
    Trial,
    Trials,
    exponent,
    pooled,
    thresholds_rate,
)
from selfplay.claims.finite import ADAPTIVE, HYPOTHESES, NOISY, POINTS
from selfplay.classification.adversaries import Realizable
from selfplay.classification.script import FIXED, LEAST_LIKELY, Script
from selfplay.common.arrays import Floats, Ints

WINDOW = 256  # an exponent is fitted on the last eight doublings
DIMENSION = 2  # of thresholds
NOISY_ROUNDS = 2**14


@dataclass(frozen=True, kw_only=True)
class _Rate(Claim):
    """Adaptive labels expose a learner that is too eager. They even themselves out against one
    that is too slow, so that one is exposed by noisy labels."""

    rounds: int
    seeds: int = 8

    @abstractmethod
    def settings(self) -> dict[str, tuple[int, Any, str]]:
        """Each one's number of labels, learner and feedback."""

    def trials(self) -> Trials:
        return {
            (setting, kind, seed): Trial(
                f"{kind}:labels={labels}", learner, "thresholds", n, range(seed, seed + 1), feedback
            )
            for kind, n in (("adaptive", self.rounds), ("noisy", NOISY_ROUNDS))
            for setting, (labels, learner, feedback) in self.settings().items()
            for seed in range(self.seed, self.seed + self.seeds)
        }

    def curves(self, results: Results, setting: str, kind: str = "adaptive") -> Curves:
        parts = [curves for key, curves in results.items() if key[:2] == (setting, kind)]
        return pooled(parts).doublings(self.rounds // WINDOW)

    def judge(self, results: Results) -> Finding:
        checks, plots = [], []
        for setting, (labels, _, feedback) in self.settings().items():
            curves = self.curves(results, setting)
            rounds, mean = curves.rounds, curves.mean
            checks.append(Check(f"exponent, {setting}", exponent(rounds, mean), 0.4, 0.65))
            noisy = self.curves(results, setting, "noisy").mean[-1]
            factor = math.sqrt(DIMENSION * (labels if feedback == "bandit" else 1))
            limit = factor * float(thresholds_rate(NOISY_ROUNDS))
            checks.append(Check(f"regret with noise, {setting}", noisy, high=limit))
            slopes = [mean[0] * (rounds / rounds[0]) ** power for power in (0.4, 0.65)]
            lines = [Series("mean regret", rounds, mean)]
            lines += [Series("slopes 0.4 and 0.65", rounds, slope, True) for slope in slopes]
            plots.append(Plot(setting, "Round", "Regret", lines, log_x=True, log_y=True))
        return Finding(checks, plots)


def published_bound(rounds: Ints, dimension: int, beta: float) -> Floats:
    c1, c2 = 18 + 10 * math.sqrt(2), 18 * (math.sqrt(2) + 1)
    growth = np.sqrt(dimension * rounds * np.log(math.e * rounds / dimension))
    chance = np.sqrt(rounds * np.log(12 * (np.floor(np.log2(rounds)) + 1) / beta))
    bound: Floats = c1 * growth + c2 * chance
    return bound


@dataclass(frozen=True, kw_only=True)
class EStochAdBound(_Rate):
    """The bound is loose: only past 2^18 rounds does it rule out a regret of n/2."""

    name = "estochad"
    statement = "EStochAd meets its bound on thresholds, and its regret grows as about √n."
    learner: Any = "estochad"
    rounds: int = 2**20

    def settings(self) -> dict[str, tuple[int, Any, str]]:
        return {"two labels": (2, self.learner, "full")}

    def judge(self, results: Results) -> Finding:
        rate, curves = super().judge(results), self.curves(results, "two labels")
        rounds, most = curves.rounds, curves.regrets.max(0)
        bound = published_bound(rounds, DIMENSION, beta=0.05)
        check = Check(f"most regret, n = {self.rounds:,}", most[-1], high=bound[-1])
        lines = [Series("most regret", rounds, most), Series("the bound", rounds, bound, True)]
        plot = Plot("β = 0.05", "Round", "Regret", lines, log_x=True, log_y=True)
        return Finding([check, *rate.checks], [plot, *rate.plots])


@dataclass(frozen=True, kw_only=True)
class ManyLabelsRate(_Rate):
    name = "multiclass-and-bandit"
    statement = "Regret also grows as about √n with three labels, and for Bandit-EStochAd."
    learner: Any = "estochad"
    bandit_learner: Any = "bandit-estochad"
    rounds: int = 2**18

    def settings(self) -> dict[str, tuple[int, Any, str]]:
        return {
            "three labels": (3, self.learner, "full"),
            "bandit feedback": (3, self.bandit_learner, "bandit"),
        }


@dataclass(frozen=True, kw_only=True)
class Ambush(Realizable):
    """One point with adaptive labels, and then all the points, labelled by a threshold.

    The first half defeats a learner that follows the leader. The second defeats one that expects
    the inputs to be like those before.
    """

    points: int | None = POINTS

    def script(self, rounds: int, rng: Generator) -> Script:
        script, early = super().script(rounds, rng), np.arange(rounds) < rounds // 2
        x = np.where(early[:, None], script.x.min(), script.x)
        return replace(script, x=x, reactions=np.where(early, LEAST_LIKELY, FIXED).astype(np.int8))


@dataclass(frozen=True, kw_only=True)
class SideBySide(Claim):
    """Each learner is promised one more setting than the one before it."""

    name = "comparison"
    statement = "ERM needs i.i.d. labels, EStochAd only i.i.d. inputs, and AOL neither."
    learners: tuple[Any, Any, Any] = ("erm", "estochad", "aol")
    adversaries: tuple[Any, Any, Any] = (NOISY, ADAPTIVE, Ambush())
    rounds: int = 4096
    seeds: int = 8

    def trials(self) -> Trials:
        seeds = range(self.seed, self.seed + self.seeds)
        return {
            (row, column): Trial(adversary, learner, "one-sided", self.rounds, seeds)
            for row, adversary in enumerate(self.adversaries)
            for column, learner in enumerate(self.learners)
        }

    def judge(self, results: Results) -> Finding:
        n, littlestone = self.rounds, HYPOTHESES.bit_length() - 1
        rate = float(thresholds_rate(n))
        bounds = rate, rate, math.sqrt(2 * n * math.log(count_experts(n, littlestone, 2)))
        checks, plots = [], []
        for row, setting in enumerate(("all i.i.d.", "adversarial labels", "all adversarial")):
            lines = []
            for column, learner in enumerate(self.learners):
                curves = results[row, column]
                limit = {"high": bounds[column]} if row <= column else {"low": n / 8}
                checks.append(Check(f"regret of {learner}, {setting}", curves.mean[-1], **limit))
                lines.append(Series(str(learner), curves.rounds, curves.mean))
            lines.append(Series("2 √(n ln n)", curves.rounds, thresholds_rate(curves.rounds), True))
            plots.append(Plot(setting, "Round", "Mean regret", lines))
        leader = results[1, 0].doublings(n // 16)
        what = f"exponent of {self.learners[0]}, adversarial labels"
        return Finding([*checks, Check(what, exponent(leader.rounds, leader.mean), 0.9)], plots)


@dataclass(frozen=True, kw_only=True)
class BisectionLimit(Claim):
    name = "bisection"
    statement = "Bisection inputs defeat EStochAd on thresholds, and i.i.d. inputs do not."
    learner: Any = "estochad"
    adversary: Any = "bisection"
    rounds: int = 4096
    seeds: int = 16

    def trials(self) -> Trials:
        seeds = range(self.seed, self.seed + self.seeds)
        return {
            inputs: Trial(adversary, self.learner, "one-sided", self.rounds, seeds)
            for inputs, adversary in (("bisection", self.adversary), ("i.i.d.", "realizable"))
        }

    def judge(self, results: Results) -> Finding:
        hard, easy = results["bisection"], results["i.i.d."]
        rate = thresholds_rate(easy.rounds)
        checks = [
            Check("mean regret, bisection", hard.mean[-1], low=0.45 * self.rounds),
            Check("best threshold's mistakes", (hard.losses - hard.regrets).max(), high=0),
            Check("mean regret, i.i.d. inputs", easy.mean[-1], high=rate[-1]),
        ]
        lines = [Series(f"{inputs} inputs", c.rounds, c.mean) for inputs, c in results.items()]
        lines.append(Series("0.45 n", hard.rounds, 0.45 * hard.rounds, True))
        lines.append(Series("2 √(n ln n)", easy.rounds, rate, True))
        return Finding(checks, [Plot("", "Round", "Mean regret", lines)])
