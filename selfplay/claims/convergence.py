"""Self-play in a zero-sum game."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from selfplay.claims.base import Check, Claim, Finding, Plot, Results, Series, Trials, exponent
from selfplay.common.arrays import Floats
from selfplay.games.catalogue import from_catalogue
from selfplay.match.match import play

# Its value for thresholds is not its value for tables, and its equilibrium is not uniform.
GAME = "random:8x3x3,continuous"
ACTIONS, DIMENSION = 3, 2
WINDOW = 64  # the gap's exponent is fitted on the last six doublings


def _errors(agent: Any, feedback: str, rounds: int, seed: int) -> Floats:
    """The checkpoints, the distance of the average loss from V, and the Nash gap."""
    game = from_catalogue(GAME)
    result = play(game, agent, policies="thresholds", feedback=feedback, rounds=rounds, seed=seed)
    distance = np.abs(result.average_loss_curve - result.value_loss)
    return np.array([result.checkpoints, distance / game.range, result.nash_gap_curve / game.range])


@dataclass(frozen=True, kw_only=True)
class SelfPlay(Claim):
    name = "self-play"
    statement = "In self-play the average loss tends to V, and the Nash gap to 0."
    learner: Any = "estochad"
    bandit_learner: Any = "bandit-estochad"
    rounds: int = 2**18
    seeds: int = 4

    def trials(self) -> Trials:
        return {
            (feedback, seed): partial(_errors, agent, feedback, self.rounds, seed)
            for feedback, agent in (("full", self.learner), ("bandit", self.bandit_learner))
            for seed in range(self.seed, self.seed + self.seeds)
        }

    def judge(self, results: Results) -> Finding:
        checks, plots = [], []
        for feedback, factor in (("full", 1), ("bandit", ACTIONS)):
            runs = [errors for (kind, _), errors in results.items() if kind == feedback]
            rounds, distance, gap = np.mean(runs, axis=0)
            # The theory's rate for one player's average regret. The constant 1 is ours.
            rate = np.sqrt(factor * DIMENSION * np.log(rounds * ACTIONS**2) / rounds)
            late, shown = rounds >= self.rounds // WINDOW, rounds >= 64
            checks += [
                Check(f"Nash gap, {feedback} feedback", gap[-1], high=2 * rate[-1]),
                Check("its exponent", exponent(rounds[late], gap[late]), high=-0.25),
                Check("distance of the loss from V", distance[-1], high=rate[-1]),
            ]
            lines = [
                Series("Nash gap", rounds[shown], gap[shown]),
                Series("distance of the loss from V", rounds[shown], distance[shown]),
                Series("bound on the gap", rounds[shown], 2 * rate[shown], True),
            ]
            title, y_label = f"{feedback} feedback", "Share of the game's range"
            plots.append(Plot(title, "Round", y_label, lines, log_x=True, log_y=True))
        return Finding(checks, plots)
