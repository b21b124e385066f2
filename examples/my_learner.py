"""A bandit learner in plain NumPy, for tuned-baselines.toml.

It is mirror descent on importance-weighted losses, with implicit exploration and an entropy
bonus that both fade. After Cai, Luo, Wei and Zheng (2023), "Uncoupled and convergent learning in
two-player zero-sum Markov games with bandit feedback", but with no floor on the probabilities.
"""

import numpy as np

import selfplay as sp


@sp.compiled
class FadingEntropy:
    needs = "bandit"

    def __init__(self, eta=1.0, bonus=0.1):
        self.eta, self.bonus = eta, bonus

    def start(self, contexts, actions, rng):
        self.mix = np.full((contexts, actions), 1 / actions)

    def strategy(self, context):
        return self.mix[context]

    def update(self, context, losses, action, loss, probability, t):
        gradient = self.bonus * t ** (-1 / 8) * np.log(self.mix[context])
        gradient[action] += loss / (probability + 0.1 * t ** (-3 / 8))
        weights = self.mix[context] * np.exp(-self.eta * t ** (-5 / 8) * gradient)
        self.mix[context] = weights / weights.sum()
