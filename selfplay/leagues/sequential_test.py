"""The test of whether a new entrant is better than an old one, which stops as soon as it knows.

It is Wald's test with test martingales in place of likelihood ratios, so its error rates need no
large sample. A pairing's score is the new entrant's mean over both seats. One martingale bets
against "the mean score is at most s0", and the other against "it is at least s1".
"""

import math
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, logsumexp

from selfplay.analysis.intervals import LEVEL
from selfplay.analysis.leagues import BETTER, NOT_BETTER, UNDECIDED, Evidence
from selfplay.common.arrays import Floats
from selfplay.leagues.challenger import MOST_STAKE, before_each
from selfplay.leagues.table import Table, Wave

ELO = 400 / math.log(10)  # for each unit of log-odds
GOAL = -math.log(1 - LEVEL)  # the log capital that rejects a hypothesis
GROWTH = 0.01  # a wave's size, as a share of all before it. Those under way at the end are wasted
SHORT_GAP = 0.05  # between the hypotheses' scores. Above it, a test is short, and so are its waves
PRIOR_VARIANCE, PRIOR_PAIRINGS = 1 / 8, 4  # that of two coin flips, since to bet too much is costly
# The interval mixes bets that are so many times the test's. Large ones suit an early end.
MULTIPLES, WEIGHTS = np.array([1.2, 3, 8, 32]), np.array([0.65, 0.2, 0.1, 0.05])


class SequentialTest:
    """A `Planner` for a table whose first entrant is the new one."""

    def __init__(
        self, table: Table, battles: int, elo: tuple[float, float], at_once: int = 1
    ) -> None:
        self.table, self.verdict = table, UNDECIDED
        low, high = expit(np.array(elo) / ELO)
        self._gap, self._budget = high - low, battles // 2
        self._least_wave = max(1 if self._gap > SHORT_GAP else 2, math.ceil(at_once / 2))
        # The second hypothesis is that the old entrant's score is at most 1 - s1.
        self._hypotheses = np.array([[low], [1 - high]])
        self._capitals, self._decided = np.zeros(2), False  # their logs
        self._steps = [Evidence(0, 0, 0)]
        self._stakes: list[Floats] = []
        self._count, self._sum, self._scatter = 0, 0.0, 0.0

    @property
    def over(self) -> bool:
        return self._decided or self.table.spent >= self._budget

    @property
    def progress(self) -> str:
        return f"Elo {self._elo:+.0f}" if self._count else ""

    def next_wave(self) -> Wave:
        spent = self.table.spent
        size = min(max(self._least_wave, int(GROWTH * spent)), self._budget - spent)
        return self.table.plan(size * (1 - np.eye(2, dtype=np.int64))[None])

    def record(self, wave: Wave, results: Floats) -> None:
        self.table.record(wave, results)
        scores = self._least_scores(self._count)
        stakes = self._next_stakes(np.nan_to_num(results, nan=0.5).mean(1))
        self._stakes.append(stakes)
        if self._decided:
            return
        paths = self._capitals[:, None] + _log_gains(stakes, scores, self._hypotheses).cumsum(1)
        # Both bets can lose so much only on failures, which then hide the answer for good.
        hopeless = (paths.max(0) <= -GOAL) & self.table.failed.any()
        ends = np.flatnonzero((paths.max(0) >= GOAL) | hopeless)
        last = int(ends[0]) if len(ends) else len(stakes) - 1
        self._capitals, self._decided = paths[:, last], bool(len(ends))
        if self._capitals.max() >= GOAL:
            self.verdict = BETTER if self._capitals[0] >= GOAL else NOT_BETTER
        battles = 2 * (self._count - len(stakes) + last + 1)
        self._steps.append(Evidence(battles, *self._capitals.tolist()))

    def finish(self) -> None:
        """Nothing is left to decide."""

    def findings(self) -> dict[str, Any]:
        stakes = np.concatenate(self._stakes)
        new, old = (ELO * float(logit(_lower_bound(stakes, row))) for row in self._least_scores(0))
        elo = {"elo": min(max(self._elo, new), -old), "elo_low": new, "elo_high": -old}
        return {"verdict": self.verdict, **elo, "steps": self._steps}

    @property
    def _elo(self) -> float:
        """With one more draw, so that it is finite after nothing but wins."""
        return ELO * float(logit((self._sum + 0.25) / (self._count + 0.5)))

    def _least_scores(self, start: int) -> Floats:
        """[entrant, pairing]: its score, if it had lost every battle that failed."""
        rows = self.table.at_most[0, 1, 0], self.table.at_most[0, 0, 1]
        return np.subtract(0.5, [row[start:] for row in rows])

    def _next_stakes(self, scores: Floats) -> Floats:
        """Each is the slope of the normal log likelihood ratio, by the earlier pairings alone."""
        counts = self._count + np.arange(len(scores))
        misses = (scores - (self._sum + before_each(scores) + 0.5) / (counts + 1)) ** 2
        scatter = self._scatter + before_each(misses) + PRIOR_PAIRINGS * PRIOR_VARIANCE
        self._count += len(scores)
        self._sum += scores.sum()
        self._scatter += misses.sum()
        return np.asarray(self._gap / (scatter / (counts + PRIOR_PAIRINGS) + self._gap**2 / 4))


def _log_gains(stakes: Floats, scores: Floats, mean: Any) -> Floats:
    """Of bets against the hypothesis that the scores' mean is at most `mean`."""
    return np.asarray(np.log1p(np.minimum(stakes, MOST_STAKE / mean) * (scores - mean)))


def _lower_bound(stakes: Floats, scores: Floats) -> float:
    """For the mean score, at half of the risk. It holds whenever we stop."""

    def excess(mean: float) -> float:
        capitals = [_log_gains(multiple * stakes, scores, mean).sum() for multiple in MULTIPLES]
        return float(logsumexp(capitals, b=WEIGHTS)) - GOAL - math.log(2)

    return float(brentq(excess, 1e-9, 1)) if excess(1e-9) > 0 else 0.0
