"""What is measured at the checkpoints of a match, and how it becomes the curves of a Result."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.learner import Learner
from selfplay.common.arrays import Floats
from selfplay.games.solving.profile import profile_of
from selfplay.games.strategy import Strategy
from selfplay.match.loop import LoopState
from selfplay.match.prepared import PreparedGame

MOST_TRACKED = 128
BATCH_NUMBERS = 2**17  # small games are judged many checkpoints at a time


class Moment(NamedTuple):
    """A snapshot of a match after some round."""

    total: float  # of A's centred losses
    plays_a: Floats  # [slice, action]
    plays_b: Floats
    frequencies_a: Strategy
    frequencies_b: Strategy
    latest_a: Strategy
    latest_b: Strategy


def moment_of(
    prepared: PreparedGame, state: LoopState, learners: Sequence[Learner], exact: bool, played: int
) -> Moment:
    for learner in sorted(learners, key=lambda learner: learner.their_mix.size):
        learner.publish()
    plays, frequencies, latest = [], [], [learner.latest() for learner in learners]
    for side, learner, now in zip((state.a, state.b), learners, latest, strict=True):
        probs = prepared.game.probs.reshape(-1, 1)
        plays.append(side.plays[side.rows] * probs if exact else side.plays.copy())
        strategy = learner.frequencies() if played else now
        if played and side.on_slices:
            strategy = prepared.calculator.slices.played(strategy.means, side.tally)
        frequencies.append(strategy)
    return Moment(state.total[0], *plays, *frequencies, *latest)


class Judge(NamedTuple):
    """Computes the built-in measures of one match."""

    prepared: PreparedGame
    outside: bool  # whether a learner's play may lie outside its policy class

    def measure(self, rounds: Sequence[int], moments: Sequence[Moment]) -> dict[str, Floats]:
        """In the game's units, with one number for each moment."""
        totals, plays_a, plays_b, mean_a, mean_b, latest_a, latest_b = zip(*moments, strict=True)
        calculator, total = self.prepared.calculator, np.array(totals)
        gaps = np.maximum(calculator.gaps(mean_a + latest_a, mean_b + latest_b, self.outside), 0)
        (gap_low, latest_low), (gap, latest_gap) = gaps.reshape(2, 2, -1)
        average = total / rounds * calculator.unit + calculator.centre
        return {
            "average_loss": average.clip(*self.prepared.game.extremes),  # against rounding
            "regret_a": (total - calculator.hindsight(0, np.array(plays_b))) * calculator.unit,
            "regret_b": (-total - calculator.hindsight(1, np.array(plays_a))) * calculator.unit,
            "nash_gap": gap,
            "nash_gap_low": gap_low,
            "latest_gap": latest_gap,
            "latest_gap_low": latest_low,
        }


class History:
    """The checkpoints of one match so far."""

    def __init__(self, judge: Judge, traced: int) -> None:
        self.judge, self.prepared, self.traced = judge, judge.prepared, traced
        likeliest = np.argsort(-self.prepared.game.probs.ravel(), kind="stable")
        self.tracked = np.sort(likeliest[:MOST_TRACKED])
        self.rounds: list[int] = []
        self._taken: list[dict[str, float]] = []  # the user's measures
        self._waiting: list[Moment] = []
        self._batches: list[dict[str, Floats]] = []

    def __len__(self) -> int:
        return len(self.rounds)

    def copy(self) -> "History":
        twin = copy.copy(self)
        vars(twin).update({name: [*v] for name, v in vars(self).items() if isinstance(v, list)})
        return twin

    def add(self, played: int, now: Moment, taken: dict[str, float]) -> None:
        self.rounds.append(played)
        self._taken.append(taken)
        self._waiting.append(now)
        full = len(self._waiting) * (now.plays_a.size + now.plays_b.size) > BATCH_NUMBERS
        # Strategies that vary inside bins can be large, and may share memory with the learner.
        if full or not (now.latest_a.flat and now.latest_b.flat):
            self._batches.append(self._judge_waiting())
            self._waiting = []

    def _judge_waiting(self) -> dict[str, Floats]:
        waiting = self._waiting
        judged = self.judge.measure(self.rounds[-len(waiting) :], waiting)
        return {f"{name}_curve": curve for name, curve in judged.items()} | {
            "frequencies_a_curve": np.array([s.frequencies_a.means[self.tracked] for s in waiting]),
            "frequencies_b_curve": np.array([s.frequencies_b.means[self.tracked] for s in waiting]),
            "trajectory_a": np.array([s.latest_a.means[self.traced] for s in waiting]),
            "trajectory_b": np.array([s.latest_b.means[self.traced] for s in waiting]),
        }

    def arrays(self, last: Moment) -> dict[str, Any]:
        """The fields of a Result, given the last moment that was added."""
        batches = [*self._batches, *([self._judge_waiting()] if self._waiting else [])]
        arrays: dict[str, Any] = {
            name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]
        }
        arrays["checkpoints"] = arrays["trajectory_rounds"] = np.array(self.rounds)
        arrays["tracked"] = self.tracked.copy()
        arrays["measures"] = {
            name: np.array([taken[name] for taken in self._taken]) for name in self._taken[0]
        }
        played, shape = (last.frequencies_a, last.frequencies_b), self.prepared.game.probs.shape
        for seat, strategy, policy_class in zip("ab", played, self.prepared.classes, strict=True):
            strategy = replace(strategy, means=strategy.means.copy())  # the match keeps its own
            arrays[f"frequencies_{seat}"] = strategy.means.reshape(*shape, -1)
            arrays[f"profile_{seat}"] = profile_of(strategy, policy_class.view)
        for seat, strategy in zip("ab", (last.latest_a, last.latest_b), strict=True):
            arrays[f"latest_{seat}"] = strategy.means.reshape(*shape, -1).copy()
        return arrays
