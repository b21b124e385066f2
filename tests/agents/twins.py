"""Plain-Python twins of the learners, written from the papers. They list every policy."""

import bisect
import itertools
import math

import numpy as np
from scipy.optimize import brentq


def midpoints(values):
    distinct = sorted(set(values))
    return [(low + high) / 2 for low, high in itertools.pairwise(distinct)]


def switching_policies(cuts_by_axis, actions, switches, one_sided=False):
    """Every policy with at most so many switches at the cuts of one axis, as functions of x."""
    policies = [lambda x, a=a: a for a in range(actions)]
    for axis, cuts in cuts_by_axis.items():
        for count in range(1, switches + 1):
            for run in itertools.product(range(actions), repeat=count + 1):
                if any(a == b for a, b in itertools.pairwise(run)) or (one_sided and run != (1, 0)):
                    continue
                policies += [
                    lambda x, at=at, run=run, axis=axis: run[bisect.bisect_right(at, x[axis])]
                    for at in itertools.combinations(cuts, count)
                ]
    return policies


def tables(contexts, actions):
    """Every table on these contexts. Elsewhere they all take action 0."""
    contexts = sorted(set(contexts))
    choices = itertools.product(range(actions), repeat=len(contexts))
    return [lambda x, t=dict(zip(contexts, c, strict=True)): t.get(x, 0) for c in choices]  # noqa: B008


class ListingTwin:
    """Exponential weights on a list of policies that `partition(inputs)` makes for each epoch."""

    def __init__(self, partition, actions, tuning, reset):
        self.partition, self.actions, self.tuning, self.reset = partition, actions, tuning, reset
        self.history = []

    def advance(self, played):
        self.policies = self.partition([x for x, _ in self.history])
        log_size = math.log(max(len(self.policies), 2))
        self.tuned = self.tuning(log_size, max(played, 1), self.actions)
        past = [] if self.reset else self.history
        self.epoch_losses = []
        self.totals = [sum(charges[h(x)] for x, charges in past) for h in self.policies]

    def log_weights(self):
        best = min(self.totals)
        return [self.tuned["eta"] * (best - total) for total in self.totals]

    def mix(self, x):
        mass = [0.0] * self.actions
        for h, log_weight in zip(self.policies, self.log_weights(), strict=True):
            mass[h(x)] += math.exp(log_weight)
        floor = self.tuned.get("floor", 0)
        return [(1 - self.actions * floor) * m / sum(mass) + floor for m in mass]

    def learn(self, x, action, losses):
        p, arms = self.mix(x), range(self.actions)
        if "floor" in self.tuned:
            gains = [(a == action) * (1 - losses[a]) / p[a] for a in arms]
            charges = [-gains[a] - self.tuned["bonus"] / p[a] for a in arms]
        elif "baseline" in self.tuned:
            mean = np.mean(self.epoch_losses or [0])
            self.epoch_losses.append(losses[action])
            charges = []
            for a in arms:
                inflated = p[a] + self.tuned["gamma"]
                b = min(mean, inflated / self.tuned["eta"])
                charges.append((b * p[a] + (a == action) * (losses[a] - b)) / inflated)
        elif "gamma" in self.tuned:
            charges = [losses[a] / (p[a] + self.tuned["gamma"]) if a == action else 0 for a in arms]
        else:
            charges = list(losses)
        self.history.append((x, charges))
        self.totals = [t + charges[h(x)] for t, h in zip(self.totals, self.policies, strict=True)]


def exp4_ix(log_size, rounds, actions):
    eta = math.sqrt(2 * log_size / (actions * rounds))
    return {"eta": eta, "gamma": eta / 2}


def exp4p(log_size, rounds, actions):
    floor = min(math.sqrt(log_size / (actions * rounds)), 1 / actions)
    bonus = math.sqrt((log_size + math.log(1 / 0.05)) / (actions * rounds))
    return {"eta": floor / 2, "floor": floor, "bonus": bonus}


class RegretMatching:
    def __init__(self, actions, plus=False, predictive=False):
        self.regret, self.last = np.zeros(actions), np.zeros(actions)
        self.plus, self.predictive = plus, predictive

    def mix(self):
        positive = np.maximum(self.regret + self.predictive * self.last, 0)
        return (
            positive / positive.sum() if positive.any() else np.ones(len(positive)) / len(positive)
        )

    def learn(self, losses):
        self.last = self.mix() @ losses - losses
        self.regret = self.regret + self.last
        if self.plus:
            self.regret = np.maximum(self.regret, 0)


class Remembering:
    def __init__(self, actions):
        self.past = [np.zeros(actions)]

    def learn(self, losses):
        self.past.append(losses)


class FictitiousPlay(Remembering):
    def mix(self):
        totals = sum(self.past)
        return (totals == totals.min()) / np.sum(totals == totals.min())


class OptimisticHedge(Remembering):
    def mix(self):
        log_size = math.log(len(self.past[0]))
        surprise = sum((np.ptp(b - a) / 2) ** 2 for a, b in itertools.pairwise(self.past))
        eta = math.sqrt(log_size / (log_size + surprise))
        weights = np.exp(-eta * (sum(self.past) + self.past[-1]))
        return weights / weights.sum()


class TsallisInf(Remembering):
    def mix(self):
        totals, eta = sum(self.past), 2 / math.sqrt(len(self.past))

        def strategy(z):
            return 4 / (eta * (totals - z)) ** 2

        low, high = totals.min() - 1e4, totals.min() - 1 / eta
        return strategy(brentq(lambda z: strategy(z).sum() - 1, low, high, xtol=1e-14))


class OptimisticGradient(Remembering):
    def __init__(self, actions):
        super().__init__(actions)
        self.anchor = np.full(actions, 1 / actions)

    def descend(self, losses):
        surprise = sum(len(a) * np.var(b - a) for a, b in itertools.pairwise(self.past))
        point = self.anchor - losses / (2 * math.sqrt(1 + surprise))
        levels = (np.sort(point)[::-1].cumsum() - 1) / np.arange(1, len(point) + 1)
        return np.maximum(point - levels.max(), 0)

    def mix(self):
        return self.descend(self.past[-1])

    def learn(self, losses):
        self.anchor = self.descend(losses)
        super().learn(losses)
