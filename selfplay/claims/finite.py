"""What a finite class allows when no hypothesis is always right: two bounds and two limits."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from selfplay.claims.base import (
    Check,
    Claim,
    Finding,
    Plot,
    Results,
    Series,
    Trial,
    Trials,
    exponent,
)

POINTS = 32
HYPOTHESES = POINTS + 1  # one-sided thresholds
ADAPTIVE, NOISY = f"adaptive:points={POINTS}", f"noisy:points={POINTS}"
RANDOM = f"{NOISY},noise=0.5"


@dataclass(frozen=True, kw_only=True)
class PeekingLimit(Claim):
    name = "peeking"
    statement = "Labels that see the prediction force regret of n/2."
    learners: tuple[Any, ...] = ("erm", "ewf", "estochad")
    adversary: Any = f"peeking:points={POINTS}"
    rounds: int = 4096
    seeds: int = 8

    def trials(self) -> Trials:
        seeds = range(self.seed, self.seed + self.seeds)
        return {
            learner: Trial(self.adversary, learner, "constant", self.rounds, seeds)
            for learner in self.learners
        }

    def judge(self, results: Results) -> Finding:
        checks, lines = [], []
        for learner, curves in results.items():
            least = curves.regrets.min(0)
            checks.append(Check(f"least regret of {learner}", least[-1], low=self.rounds / 2))
            lines.append(Series(str(learner), curves.rounds, least))
        lines.append(Series("n/2", [0, self.rounds], [0, self.rounds / 2], True))
        return Finding(checks, [Plot("", "Round", "Least regret over seeds", lines)])


@dataclass(frozen=True, kw_only=True)
class WeightedMajorityBound(Claim):
    name = "weighted-majority"
    statement = "Weighted Majority's regret is at most √(2 n ln N)."
    learner: Any = "weighted-majority"
    horizons: tuple[int, ...] = (16, 64, 256, 1024, 4096, 16384)
    seeds: int = 8

    def trials(self) -> Trials:
        seeds = range(self.seed, self.seed + self.seeds)
        return {
            (labels, rounds): Trial(adversary, self.learner, "one-sided", rounds, seeds)
            for labels, adversary in (("adaptive", ADAPTIVE), ("noisy", NOISY), ("random", RANDOM))
            for rounds in self.horizons
        }

    def judge(self, results: Results) -> Finding:
        bounds = np.sqrt(2 * np.array(self.horizons) * math.log(HYPOTHESES))
        checks, lines = [], []
        for labels in dict.fromkeys(labels for labels, _ in results):
            most = [results[labels, rounds].regrets[:, -1].max() for rounds in self.horizons]
            worst = int(np.argmax(most / bounds))
            what = f"most regret, {labels} labels, n = {self.horizons[worst]:,}"
            checks.append(Check(what, most[worst], high=bounds[worst]))
            lines.append(Series(f"{labels} labels", self.horizons, most))
        lines.append(Series("√(2 n ln N)", self.horizons, bounds, True))
        plot = Plot("", "Rounds, n", "Most regret over seeds", lines, log_x=True, log_y=True)
        return Finding(checks, [plot])


@dataclass(frozen=True, kw_only=True)
class RandomLabelsLimit(Claim):
    """Any learner errs on half of the tosses, and by Khintchine's inequality the better of the two
    constant hypotheses errs at least √(n/8) times less, on average."""

    name = "random-labels"
    statement = "Random labels force regret of order √n."
    learners: tuple[Any, ...] = ("erm", "ewf", "estochad")
    adversary: Any = RANDOM
    rounds: int = 4096
    seeds: int = 200

    def trials(self) -> Trials:
        seeds = range(self.seed, self.seed + self.seeds)
        return {
            learner: Trial(self.adversary, learner, "one-sided", self.rounds, seeds)
            for learner in self.learners
        }

    def judge(self, results: Results) -> Finding:
        checks, lines = [], []
        for learner, whole in results.items():
            curves = whole.doublings(self.rounds // 64)
            rounds, floor = curves.rounds, np.sqrt(curves.rounds / 8)
            checks.append(Check(f"mean regret of {learner}", curves.mean[-1], low=floor[-1]))
            checks.append(Check("its exponent", exponent(rounds, curves.mean), 0.4, 0.65))
            lines.append(Series(str(learner), rounds, curves.mean))
        lines.append(Series("√(n/8)", rounds, floor, True))
        return Finding(checks, [Plot("", "Round", "Mean regret", lines, log_x=True, log_y=True)])


@dataclass(frozen=True, kw_only=True)
class ForecasterBound(Claim):
    name = "ewf"
    statement = "EWF's regret passes √(2 n ln N) + √((n/2) ln(1/β)) in at most a share β of runs."
    learner: Any = "ewf"
    beta: float = 0.05
    rounds: int = 4096
    seeds: int = 400

    def trials(self) -> Trials:
        seeds = range(self.seed, self.seed + self.seeds)
        return {
            labels: Trial(adversary, self.learner, "one-sided", self.rounds, seeds)
            for labels, adversary in (("adaptive", ADAPTIVE), ("random", RANDOM))
        }

    def bound(self, beta: Any) -> Any:
        n = self.rounds
        return math.sqrt(2 * n * math.log(HYPOTHESES)) + np.sqrt(n / 2 * np.log(1 / beta))

    def judge(self, results: Results) -> Finding:
        bound, shares = self.bound(self.beta), np.arange(1, self.seeds + 1) / self.seeds
        checks, lines = [], []
        for labels, curves in results.items():
            regrets = np.sort(curves.regrets[:, -1])[::-1]
            what = f"share of {self.seeds} runs above {bound:.0f}, {labels} labels"
            checks.append(Check(what, (regrets > bound).mean(), high=self.beta))
            lines.append(Series(f"{labels} labels", shares, regrets))
        lines.append(Series("the bound", shares, self.bound(shares), True))
        plot = Plot("", "Share of runs, β", "Regret that they reach", lines, log_x=True)
        return Finding(checks, [plot])
