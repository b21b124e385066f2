"""Learners from papers, written as their authors would in NumPy, with no thought for a compiler."""

import math

import numpy as np
from scipy.special import logsumexp, softmax


def project(v):
    """Onto the simplex. Duchi, Shalev-Shwartz, Singer and Chandra (2008)."""
    u = np.sort(v)[::-1]
    sums = np.cumsum(u)
    rho = np.nonzero(u * np.arange(1, len(v) + 1) > sums - 1)[0][-1]
    return np.maximum(v - (sums[rho] - 1) / (rho + 1.0), 0)


class OptimisticGradient:
    """Wei, Lee, Zhang and Luo (2021)."""

    def __init__(self, eta=0.125):
        self.eta = eta

    def start(self, contexts, actions, rng):
        self.anchor = np.ones((contexts, actions)) / actions
        self.x = self.anchor.copy()

    def strategy(self, context):
        return self.x[context]

    def update(self, context, losses):
        self.anchor[context] = project(self.anchor[context] - self.eta * losses)
        self.x[context] = project(self.anchor[context] - self.eta * losses)


class Exp3IX:
    """Neu (2015), with the anytime step size."""

    needs = "bandit"

    def start(self, contexts, actions, rng):
        self.K, self.t = actions, 0
        self.L = np.zeros((contexts, actions))

    @property
    def eta(self):
        return math.sqrt(math.log(self.K) / (self.K * (self.t + 1)))

    def strategy(self, context):
        self.p = softmax(-self.eta * self.L[context])
        return self.p

    def update(self, context, losses, action, loss):
        self.L[context, action] += loss / (self.p[action] + self.eta / 2)
        self.t += 1


class TsallisInf:
    """Zimmert and Seldin (2021), with their Newton's method and its warm start."""

    needs = "bandit"

    def start(self, contexts, actions, rng):
        self.L, self.visits = np.zeros((contexts, actions)), np.zeros(contexts, dtype=int)

    def strategy(self, context):
        L, eta = self.L[context], 2 / np.sqrt(self.visits[context] + 1)
        x = L.min() - 2 / eta
        for _ in range(100):
            w = 4 * (eta * (L - x)) ** -2
            if abs(w.sum() - 1) < 1e-12:
                break
            x -= (w.sum() - 1) / (eta * np.sum(w**1.5))
        w /= w.sum()
        return w

    def update(self, context, losses):
        self.L[context] += losses
        self.visits[context] += 1


class DiscountedRegrets:
    """Brown and Sandholm (2019)."""

    def __init__(self, alpha=1.5, beta=0):
        self.alpha, self.beta = alpha, beta

    def start(self, contexts, actions, rng):
        self.R = np.zeros((contexts, actions))

    def strategy(self, context):
        positive = np.clip(self.R[context], 0, None)
        if positive.sum() > 0:
            return positive / positive.sum()
        return np.ones_like(positive) / positive.size

    def update(self, context, losses, t):
        R = self.R[context]
        R += np.dot(self.strategy(context), losses) - losses
        R[R > 0] *= t**self.alpha / (t**self.alpha + 1)
        R[R < 0] *= t**self.beta / (t**self.beta + 1)


class AdaHedge:
    """De Rooij, van Erven, Grünwald and Koolen (2014), whose step size starts at infinity."""

    def start(self, contexts, actions, rng):
        self.L, self.Delta = np.zeros((contexts, actions)), np.zeros(contexts)

    def mix(self, context, L):
        with np.errstate(divide="ignore"):
            eta = np.log(len(L)) / self.Delta[context]
        least = L.min()
        w = (least == L).astype(float) if np.isinf(eta) else np.exp(-eta * (L - least))
        return w / w.sum(), least - np.log(w.sum() / len(L)) / eta

    def strategy(self, context):
        return self.mix(context, self.L[context])[0]

    def update(self, context, losses):
        w, before = self.mix(context, self.L[context])
        self.L[context] = self.L[context] + losses
        _, after = self.mix(context, self.L[context])
        self.Delta[context] += max(0, w @ losses - (after - before))


class Uncoupled:
    """Cai, Luo, Wei and Zheng (2023), whose last iterate converges under bandit feedback."""

    needs = "bandit"

    def __init__(self, c=0.1):
        self.c = c

    def start(self, contexts, actions, rng):
        self.x = np.full((contexts, actions), 1 / actions)

    def strategy(self, context):
        return self.x[context]

    def update(self, context, losses, *, t, action, loss):
        x = self.x[context]
        g = (np.arange(len(x)) == action) * loss / (x + t**-0.375) + self.c * t**-0.125 * np.log(x)
        y = x * np.exp(-(t**-0.625) * g)
        y = np.maximum(y / y.sum(), 1 / (len(x) * (t + 1) ** 2))
        self.x[context] = y / y.sum()


class MagneticDescent:
    """Sokota et al. (2023), with the moving magnet of Perolat et al. (2021). It has one policy."""

    def __init__(self, eta=0.2, alpha=0.3, period=25):
        self.eta, self.alpha, self.period = eta, alpha, period

    def start(self, contexts, actions, rng):
        self.log_pi = self.magnet = np.log(rng.dirichlet(np.ones(actions)))

    def strategy(self, context):
        return np.exp(self.log_pi)

    def update(self, context, losses, t):
        z = (self.log_pi + self.eta * (self.alpha * self.magnet - losses)) / (
            1 + self.eta * self.alpha
        )
        self.log_pi = z - logsumexp(z)
        if t % self.period == 0:
            self.magnet = self.log_pi


class OptimisticDoubling:
    """Rakhlin and Sridharan (2013), restarted whenever the rounds double."""

    def start(self, contexts, actions, rng):
        self.total, self.last = np.zeros(actions), None
        self.epoch, self.played = 1, 0

    def strategy(self, context):
        guess = self.total if self.last is None else self.total + self.last
        w = np.exp((guess.min() - guess) * (math.log(len(guess)) / self.epoch) ** 0.5)
        return w / np.sum(w)

    def update(self, context, losses):
        self.total, self.last = self.total + losses, losses
        self.played += 1
        if self.played >= self.epoch:
            self.restart()

    def restart(self):
        self.epoch *= 2
        self.played, self.last = 0, None
        self.total = np.zeros_like(self.total)


class Ucb1:
    """Auer, Cesa-Bianchi and Fischer (2002)."""

    needs = "bandit"

    def start(self, contexts, actions, rng):
        self.n, self.mean = np.zeros((contexts, actions), int), np.zeros((contexts, actions))

    def strategy(self, context):
        n = self.n[context]
        for arm in range(len(n)):
            if n[arm] == 0:
                return arm
        return int(np.argmin(self.mean[context] - np.sqrt(2 * np.log(n.sum()) / n)))

    def update(self, context, losses, action, loss):
        self.n[context, action] += 1
        self.mean[context][action] += (loss - self.mean[context][action]) / self.n[context, action]


class SwapRegret:
    """Blum and Mansour (2007): a Hedge for each action, and their stationary distribution."""

    eta = 0.1

    def start(self, contexts, actions, rng):
        self.L = np.zeros((contexts, actions, actions))

    def strategy(self, context):
        Q = np.exp(-self.eta * (self.L[context] - self.L[context].min(axis=1, keepdims=True)))
        Q /= Q.sum(axis=1)[:, None]
        p, change = np.full(len(Q), 1 / len(Q)), 1.0
        while change > 1e-13:
            following = p @ Q
            change, p = np.linalg.norm(following - p, 1), following
        self.p = p
        return p

    def update(self, context, losses):
        self.L[context] += np.outer(self.p, losses)


class Squint(OptimisticGradient):
    """Koolen and van Erven (2015), on a grid of step sizes. It is written with lists."""

    def start(self, contexts, actions, rng):
        super().start(contexts, actions, rng)
        self.R, self.V = np.zeros((2, contexts, actions))
        self.grid = [2.0**-k for k in range(1, 4)]

    def strategy(self, context):
        def evidence(R, V):
            return sum(eta * math.exp(eta * R - eta**2 * V) for eta in self.grid)

        w = [evidence(R, V) for R, V in zip(self.R[context], self.V[context], strict=True)]
        return [x / sum(w) for x in w]

    def update(self, context, losses):
        r = np.array(self.strategy(context)).dot(losses) - losses
        self.R[context] += r
        self.V[context] += r * r
        super().update(context, losses)


PAPERS = [
    OptimisticGradient,
    Exp3IX,
    TsallisInf,
    DiscountedRegrets,
    AdaHedge,
    Uncoupled,
    MagneticDescent,
    OptimisticDoubling,
    Ucb1,
    SwapRegret,
    Squint,
]
