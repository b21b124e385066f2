"""Learners that keep exponential weights on policies.

Each has three parts. The *weights* hold the policies. The *update rule* turns feedback into losses
for the weights, and may add exploration. The *schedule* says what happens when an epoch begins.

Under exact feedback, a tabular learner updates each context that it can distinguish on the expected
losses there, with the learning rate for K policies. In other classes each policy is charged its
expected loss, and EStochAd counts every context as seen.

An initial strategy is a prior on the weights. Learners that restart refuse one, since they would
soon forget it. With `units="game"`, only the option `eta` changes its meaning, and bandit learners
still measure a loss from the game's smallest. Noisy losses are not clipped.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.base import Agent, Briefing, Cost
from selfplay.agents.learner import Learner, Observation
from selfplay.agents.rules.decay import NO_DECAY, Decay, Decaying
from selfplay.agents.weights import Schedule, Weights, weights_for
from selfplay.agents.weights.array import ArrayWeights
from selfplay.agents.weights.base import with_actions
from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.games.strategy import Strategy
from selfplay.kernels import Scratch, struct
from selfplay.kernels.jit import Class
from selfplay.kernels.maths import Bits, least, random_bits, scale_bits, uniform

MIN_STEP, MAX_STEP = 1e-250, 1e6  # beyond them, step × total loss does not fit a float's digits


class _AsTheWeights:
    """Default methods for an update rule, which delegate to its weights."""

    weights: Any

    def act(self, seen: Observation, bits: Bits, weight: float) -> Any:
        return self.weights.act(seen.cell, seen.x, bits, weight)

    def mix(self, seen: Observation, out: Floats) -> None:
        self.weights.mix(seen.cell, seen.x, out)

    def play_mix(self, seen: Observation, weight: float, out: Floats) -> None:
        self.mix(seen, out)
        self.weights.count_mix(seen.cell, weight)

    def prepare(self) -> None:
        self.weights.prepare()

    def publish(self) -> None:
        self.weights.publish()


def update_rule(cls: Class) -> Class:
    """A struct with a field `weights`, and `learn`. A NamedTuple cannot inherit the rest."""
    for name in ("act", "mix", "play_mix", "prepare", "publish"):
        setattr(cls, name, getattr(cls, name, getattr(_AsTheWeights, name)))
    return struct(cls)


@update_rule
class FullRule(NamedTuple):
    """The full-information update: add each action's loss."""

    weights: Any
    memory: Any
    most: float  # that a loss can be: 1, or infinite for a noisy or an estimated one
    decay: Decay
    charges: Scratch[Floats]

    def learn(self, seen: Observation) -> None:
        charges = seen.losses
        if self.decay.present:
            charges, factor = self.charges, self.decay.at(seen.t)
            for action in range(len(charges)):
                charges[action] = factor * seen.losses[action]
        self.weights.add(seen.cell, seen.x, charges, self.most)
        self.memory.note(seen.cell, seen.x, charges)


@update_rule
class EstimateRule(NamedTuple):
    """The importance-weighted update: add loss / (probability + gamma) to the played action."""

    weights: Any
    memory: Any
    gamma: float
    decay: Decay  # of the step size and of gamma
    probabilities: Scratch[Floats]

    def learn(self, seen: Observation) -> None:
        factor = self.decay.at(seen.t)
        self.weights.mix(seen.cell, seen.x, self.probabilities)
        estimate = factor * seen.loss / (self.probabilities[seen.action] + factor * self.gamma)
        self.weights.add_one(seen.cell, seen.x, seen.action, estimate)
        self.memory.note_one(seen.cell, seen.x, seen.action, estimate)


@update_rule
class BaselineRule(NamedTuple):
    """Charges with the mean of EstimateRule's, and less variance.

    Each action a is charged (played·loss − b·(played − p_a)) / (p_a + gamma), where b is the mean
    loss in this epoch. For a rare action b is cut, so that no weight grows by more than a factor e.
    """

    weights: Any
    memory: Any
    gamma: float
    past: Floats  # two numbers: the epoch's rounds and their mean loss
    charges: Scratch[Floats]

    def learn(self, seen: Observation) -> None:
        charges, baseline = self.charges, self.past[1]
        self.weights.mix(seen.cell, seen.x, charges)
        for a in range(len(charges)):
            played, scale = a == seen.action, 1 / (charges[a] + self.gamma)
            correction = min(baseline * scale, 1 / self.weights.rate)
            charges[a] = played * seen.loss * scale - correction * (played - charges[a])
        lowest, most = least(charges), 0.0
        for a in range(len(charges)):
            charges[a] -= lowest
            most = max(most, charges[a])
        self.weights.add(seen.cell, seen.x, charges, most)
        self.memory.note(seen.cell, seen.x, charges)
        self.past[0] += 1
        self.past[1] += (seen.loss - baseline) / self.past[0]


@update_rule
class BonusRule(NamedTuple):
    """Play each action with probability at least `floor`, and credit it bonus / probability."""

    weights: Any
    memory: Any
    floor: float
    bonus: float
    charges: Scratch[Floats]

    def act(self, seen: Observation, bits: Bits, weight: float) -> Any:
        if uniform(random_bits(bits, -1)) >= self.floor * len(self.charges):
            return self.weights.act(seen.cell, seen.x, bits, weight)
        action = scale_bits(bits, len(self.charges))
        self.weights.count_action(seen.cell, action, weight)
        return action

    def mix(self, seen: Observation, out: Floats) -> None:
        self.weights.mix(seen.cell, seen.x, out)
        for action in range(len(out)):
            out[action] = (1 - self.floor * len(out)) * out[action] + self.floor

    def play_mix(self, seen: Observation, weight: float, out: Floats) -> None:
        self.mix(seen, out)
        self.weights.count_mix(seen.cell, weight * (1 - self.floor * len(self.charges)))
        for action in range(len(self.charges)):
            self.weights.count_action(seen.cell, action, weight * self.floor)

    def learn(self, seen: Observation) -> None:
        charges = self.charges
        self.mix(seen, charges)
        for a in range(len(charges)):
            charges[a] = -(self.bonus + (1 - seen.loss if a == seen.action else 0.0)) / charges[a]
        # Shifted and scaled into [0, 1], but for noise. The rate of the weights undoes the scale.
        lowest = least(charges)
        for a in range(len(charges)):
            charges[a] = (charges[a] - lowest) * self.floor / (1 + self.bonus)
        self.weights.add(seen.cell, seen.x, charges, 1.0)
        self.memory.note(seen.cell, seen.x, charges)


class Epoch(NamedTuple):
    """The quantities that set an epoch's learning rate. Its methods build the update rules."""

    weights: Weights
    length: int  # the rounds played before it, which is its own length if epochs double
    log_size: float  # of the policies that it weighs
    actions: int
    most_loss: float
    decay: Decay

    def full(self, eta: float) -> FullRule:
        weights, scratch = self.weights.at_rate(eta), np.zeros(self.actions)
        return FullRule(weights, self.weights.memory, self.most_loss, self.decay, scratch)

    def estimating(self, eta: float, gamma: float) -> EstimateRule:
        weights, scratch = self.weights.at_rate(eta), np.zeros(self.actions)
        return EstimateRule(weights, self.weights.memory, gamma, self.decay, scratch)

    def with_baseline(self, eta: float, gamma: float) -> BaselineRule:
        weights, scratch = self.weights.at_rate(eta), np.zeros(self.actions)
        return BaselineRule(weights, self.weights.memory, gamma, np.zeros(2), scratch)

    def exp4_eta(self, rounds: int) -> float:
        return math.sqrt(2 * self.log_size / (self.actions * rounds))

    def exp4p(self, rounds: int, delta: float) -> BonusRule:
        trials = self.actions * rounds
        floor = min(math.sqrt(self.log_size / trials), 1 / self.actions)
        bonus = math.sqrt((self.log_size - math.log(delta)) / trials)
        weights = self.weights.at_rate((1 + bonus) / 2)
        return BonusRule(weights, self.weights.memory, floor, bonus, np.zeros(self.actions))


def usual_cover(briefing: Briefing) -> float:
    """The default cover size. It is smaller for halfspaces, where m inputs give m² lines."""
    return 1.0 if briefing.policies.slanted else 8.0


def tuned_to(epoch: Epoch, briefing: Briefing) -> int:
    """The horizon to tune for: the match's rounds or, if unknown or passed, those so far."""
    return max(briefing.rounds or 0, epoch.length)


@dataclass(frozen=True)
class ExponentialAgent(Agent):
    """An algorithm is its `schedule` and its `rule_for`."""

    @property
    def lane_kind(self) -> str:
        return self.family

    def schedule(self, briefing: Briefing) -> Schedule:
        return Schedule(briefing.rounds)

    def weights(self, briefing: Briefing) -> Weights:
        exact = briefing.feedback == "exact"
        schedule = replace(self.schedule(briefing), all_seen=exact, prior=briefing.initial)
        if briefing.inputs_unknown and briefing.policies.cut_axes and not schedule.reset:
            schedule = replace(schedule, cover=schedule.cover or usual_cover(briefing))
        return weights_for(briefing.policies, schedule)

    def given_eta(self, briefing: Briefing) -> float | None:
        """The option `eta`, if there is one and it is set, as a step on the scaled losses."""
        eta: float | None = getattr(self, "eta", None)
        if eta is not None and not MIN_STEP <= eta * briefing.unit <= MAX_STEP:
            raise InputError(
                f"{self.name}: eta times the range of the losses is {eta * briefing.unit:g}, and "
                f"it must lie between {MIN_STEP:g} and {MAX_STEP:g}. Change eta, or the units."
            )
        return eta and eta * briefing.unit

    @abstractmethod
    def rule_for(self, epoch: Epoch, briefing: Briefing) -> Any:
        """The struct that plays one epoch."""

    def cost(self, briefing: Briefing) -> Cost:
        self.given_eta(briefing)
        return self.weights(briefing).cost()

    def learner(self, briefing: Briefing) -> Learner:
        return ExponentialLearner(self, briefing)


class ExponentialLearner(Learner):
    def __init__(self, agent: ExponentialAgent, briefing: Briefing) -> None:
        self.agent, self.briefing = agent, briefing
        self.weights = agent.weights(briefing)
        self.light = self.weights.light

    def advance(self, played: int) -> None:
        if played and self.weights.has_pending:
            self.publish()  # the epoch's counts must be written out before its weights go
        # With one policy any step size will do, as long as it is not 0.
        log_size = self.weights.begin_epoch(played) or math.log(2)
        agent, briefing = self.agent, self.briefing
        most = math.inf if briefing.noisy or briefing.estimated else 1.0
        decay = agent.step_decay if isinstance(agent, Decaying) else NO_DECAY
        sizes = max(played, 1), log_size, briefing.policies.view.actions
        self.install(agent.rule_for(Epoch(self.weights, *sizes, most, decay), briefing))

    def next_pause(self, played: int) -> int:
        return self.weights.next_epoch(played)

    @property
    def choices(self) -> Any:
        return self.weights.array.choices if isinstance(self.weights, ArrayWeights) else None

    def frequencies(self) -> Strategy:
        return self.weights.frequencies()

    def latest(self) -> Strategy:
        floor = getattr(self.packed.state, "floor", 0.0)  # of a rule that explores
        actions = self.briefing.policies.view.actions
        return with_actions(self.weights.latest(), np.full(actions, floor))
