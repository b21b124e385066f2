"""The bound for EStochAd+ that docs/background/theory.md proves, at the default step and cover."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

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
    pooled,
)
from selfplay.games.game import Game
from selfplay.match.match import play

STEP, COVER = math.sqrt(2), 8
BETA = 0.05
FIRST_SHOWN = 256


def _epochs(rounds: int) -> list[int]:
    """The rounds played when each epoch starts."""
    return [2**k for k in range((rounds - 1).bit_length())]


def _hedge_term(played: int, policies: int) -> float:
    return (1 / STEP + STEP / 8) * math.sqrt(played * math.log(policies))


def finite_bound(rounds: int, policies: int) -> float:
    """On the mean regret, for a class that is kept whole."""
    return 1 + sum(_hedge_term(played, policies) for played in _epochs(rounds))


def thresholds_bound(rounds: int, beta: float) -> float:
    """With probability 1 − β, for two labels. Thresholds can label m inputs in 2m ways."""
    delta = beta / (len(_epochs(rounds)) + 1)
    bound = 1 + math.sqrt(rounds / 2 * math.log(1 / delta))
    for played in _epochs(rounds):
        inputs = min(played, math.ceil(COVER * math.sqrt(played)))
        disagreements = 2 * played / inputs * math.log((4 * played) ** 2 / delta)
        bound += _hedge_term(played, 2 * inputs) + disagreements
    return bound


def _against_best_response(learner: Any, rounds: int, seed: int) -> Curves:
    pennies = Game(loss=np.eye(2))
    result = play(pennies, learner, "best-response", rounds=rounds, seed=seed)
    losses = result.average_loss_curve * result.checkpoints
    return Curves(result.checkpoints, losses[None], result.regret_a_curve[None])


@dataclass(frozen=True, kw_only=True)
class PlusBound(Claim):
    """Adaptive labels and best-response expose a step that is too long, and noisy labels one that
    is too short. On a finite class the bound is tight enough to rule out 8 times the step."""

    name = "estochad+"
    statement = "EStochAd+ meets its bound against adaptive adversaries."
    learner: Any = "estochad+"
    rounds: int = 2**18
    seeds: int = 8

    def trials(self) -> Trials:
        seeds, n = range(self.seed, self.seed + self.seeds), self.rounds
        return {
            (labels, seed): Trial(labels, self.learner, "thresholds", n, range(seed, seed + 1))
            for labels in ("adaptive", "noisy")
            for seed in seeds
        } | {("pennies", s): partial(_against_best_response, self.learner, n, s) for s in seeds}

    def judge(self, results: Results) -> Finding:
        adaptive, noisy, pennies = (
            pooled([result for key, result in results.items() if key[0] == kind]).doublings(
                FIRST_SHOWN
            )
            for kind in ("adaptive", "noisy", "pennies")
        )
        rounds = pennies.rounds
        bound = [thresholds_bound(n, BETA) for n in rounds.tolist()]
        finite = [finite_bound(n, 2) for n in rounds.tolist()]
        most = {"adaptive labels": adaptive.regrets.max(0), "noisy labels": noisy.regrets.max(0)}
        checks = [Check(f"most regret, {what}", most[what][-1], high=bound[-1]) for what in most]
        checks.append(Check("mean regret against best-response", pennies.mean[-1], high=finite[-1]))
        lines = [Series(what, rounds, most[what]) for what in most]
        lines.append(Series("the bound", rounds, bound, True))
        exploited = [Series("best-response", rounds, pennies.mean)]
        exploited.append(Series("the bound", rounds, finite, True))
        plots = [
            Plot("thresholds, β = 0.05", "Round", "Regret", lines, log_x=True, log_y=True),
            Plot("matching pennies", "Round", "Regret", exploited, log_x=True),
        ]
        return Finding(checks, plots)
