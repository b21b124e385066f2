"""Learners as a researcher writes them, for the benchmarks to time."""

import numpy as np

import selfplay as sp


class Softmax:
    """The manual's."""

    def start(self, contexts, actions, rng):
        self.totals = np.zeros((contexts, actions))

    def strategy(self, context):
        weights = np.exp(-0.02 * (self.totals[context] - self.totals[context].min()))
        return weights / weights.sum()

    def update(self, context, losses):
        self.totals[context] += losses


class Idle:
    def start(self, contexts, actions, rng):
        self.mix = np.full(actions, 1 / actions)

    def strategy(self, context):
        return self.mix

    def update(self, context, losses):
        pass


CompiledSoftmax = sp.compiled(type("CompiledSoftmax", (Softmax,), {}))
CompiledIdle = sp.compiled(type("CompiledIdle", (Idle,), {}))


@sp.compiled
class WithLoops:
    """The bandit learner of Cai, Luo, Wei and Zheng (2023), whose last iterate converges."""

    needs = "bandit"

    def __init__(self, c=0.1):
        self.c = c

    def start(self, contexts, actions, rng):
        self.mixes = np.full((contexts, actions), 1 / actions)

    def strategy(self, context):
        return self.mixes[context]

    def update(self, context, losses, *, t, action, loss):
        mix = self.mixes[context]
        step, bias, pull = t**-0.625, t**-0.375, self.c * t**-0.125
        estimate, total = loss / (mix[action] + bias), 0.0
        for i in range(len(mix)):
            mix[i] *= np.exp(-step * (pull * np.log(mix[i]) + estimate * (i == action)))
            total += mix[i]
        for i in range(len(mix)):
            mix[i] = max(mix[i] / total, 1 / (len(mix) * (t + 1.0) ** 2))


class WithArrays(WithLoops):
    def update(self, context, losses, *, t, action, loss):
        mix = self.mixes[context]
        gradient = self.c * t**-0.125 * np.log(mix)
        gradient[action] += loss / (mix[action] + t**-0.375)
        moved = mix * np.exp(-(t**-0.625) * gradient)
        mix[:] = np.maximum(moved / moved.sum(), 1 / (len(mix) * (t + 1.0) ** 2))
