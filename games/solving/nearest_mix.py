"""Find the mixture of a class's policies that is nearest to a learner's average strategy.

This is Wolfe's method for the nearest point of a polytope (1976). It asks the class only for best
responses, so it needs nothing from the learner, and works on a stored match.
"""

from dataclasses import replace

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.games.policies.base import PolicyClass
from selfplay.games.prediction.predictor import CLOSE, Predictor, check_generalises
from selfplay.games.solving.pool import TablePool
from selfplay.games.solving.slices import Slices
from selfplay.games.solving.threads import one_thread
from selfplay.games.strategy import Play

MOST_CALLS = 2000
PATIENCE = 200  # calls in which the squared distance must fall by a twentieth
RIDGE = 1e-12


def learned_predictor(
    policy_class: PolicyClass,
    probs: Floats,
    frequencies: Floats,
    profile: Floats,
    actions: tuple[str, ...],
) -> Predictor:
    """`frequencies` and `profile` are a Result's."""
    check_generalises(policy_class)
    probs, played = probs.ravel(), frequencies.reshape(probs.size, -1)
    fine = policy_class
    if policy_class.cut_axes:
        slices = Slices(policy_class.view.grid)
        fine = policy_class.on(slices.grid)
        probs, played = probs[slices.bins] / slices.in_a_bin, _on_slices(slices, played, profile)
    return nearest_predictor(fine, probs, played, actions)


def nearest_predictor(
    policy_class: PolicyClass, probs: Floats, played: Floats, actions: tuple[str, ...]
) -> Predictor:
    """To `played`, shaped [cell, action], where each cell has its weight in `probs`."""
    weights = probs + 1e-6 / len(probs)  # a context that never comes still has its strategy
    if policy_class.per_signal:
        means = policy_class.view.total(weights[:, None] * played)
        play = Play((means / means.sum(1, keepdims=True))[policy_class.view.signals])
    else:
        with one_thread():
            play = _nearest(policy_class, weights, played)
    distance = float(probs @ np.abs(play.means - played).sum(1) / 2)
    return replace(Predictor.of(policy_class, play, actions), distance=distance)


def _on_slices(slices: Slices, played: Floats, profile: Floats) -> Floats:
    """The profile shows how play varies inside a bin, and the frequencies give its mean."""
    places = []
    for axis, feature in enumerate(slices.whole.features):
        assert feature.edges is not None
        low, high, count = *feature.edges[[0, -1]], profile.shape[axis]
        shares = (slices.grid.points[:, axis] - low) / (high - low)
        places.append((shares * count).astype(np.int64).clip(0, count - 1))
    shape = profile[tuple(places)]
    return np.asarray(shape + (played - slices.by_bin(shape) / slices.in_a_bin)[slices.bins])


def _nearest(policy_class: PolicyClass, probs: Floats, target: Floats) -> Play:
    pool, weighted, rng = TablePool(policy_class), probs[:, None] * target, np.random.default_rng(0)
    # The products of the pool's policies with each other, and with the target.
    gram, pulls, weights = np.zeros((0, 0)), np.zeros(0), np.zeros(0)
    means, errors, in_vain = np.zeros_like(target), [], False
    for _ in range(MOST_CALLS):
        costs = asked = probs[:, None] * means - weighted
        if in_vain:
            member = pool.means(rng.multinomial(1, np.full(len(pool), 1 / len(pool))) / 1)
            asked = _perturbed(costs, probs[:, None] * member, rng)
        level = float((costs * means).sum()) - 1e-12 if len(pool) else np.inf
        new = pool.add(
            [
                response
                for response in policy_class.responses(asked)
                if pool.cost(response, costs) < level
            ]
        )
        if new:
            taken = (
                response.actions[:, None] == range(policy_class.view.actions) for response in new
            )
            products = pool.totals([probs[:, None] * indicator for indicator in taken])
            gram = np.block([[gram, products[:, : len(gram)].T], [products]])
            pulls = np.append(pulls, [pool.cost(response, weighted) for response in new])
            start = np.append(weights, np.zeros(len(new))) if len(weights) else np.eye(len(new))[0]
            weights = _best_weights(gram, pulls, start)
            pool.keep(kept := weights > 0)
            gram, pulls, weights = gram[np.ix_(kept, kept)], pulls[kept], weights[kept]
            means = pool.means(weights)
        misses, in_vain = np.abs(means - target), not new
        errors.append(float(probs @ (misses**2).sum(1)))
        stalled = len(errors) > PATIENCE and errors[-1] > 0.95 * errors[-1 - PATIENCE]
        # A heuristic is too slow to bring every context close, so their mean must do.
        close = misses.max() < CLOSE or (
            not policy_class.exact and probs @ misses.sum(1) / 2 < 0.8 * CLOSE
        )
        if close or stalled or pool.full or (in_vain and policy_class.exact):
            break
    return pool.play(weights)


def _perturbed(costs: Floats, member: Floats, rng: np.random.Generator) -> Floats:
    """Perturb the costs near a known policy, so that a heuristic oracle may find a better one."""
    size = np.abs(costs).mean()
    noisy = costs + rng.normal(size=costs.shape[1]) * size * rng.random() / 2
    noisy *= rng.exponential(size=(len(costs), 1)) ** rng.choice(3, p=[0.5, 0.25, 0.25])
    return np.asarray(noisy - member * size * costs.size * np.exp(rng.uniform(-4, 0)))


def _best_weights(gram: Floats, pulls: Floats, weights: Floats) -> Floats:
    """Move towards the best weights of any sign, and drop each policy that reaches 0 on the way."""
    weights, used = weights.copy(), np.ones(len(weights), bool)
    while True:
        square = gram[np.ix_(used, used)] + RIDGE * np.eye(used.sum())
        free, even = np.linalg.solve(square, np.column_stack([pulls[used], np.ones(len(square))])).T
        best, now = free + even * (1 - free.sum()) / even.sum(), weights[used]
        if best.min() >= 0:
            weights[used] = best
            return weights
        steps = np.divide(now, now - best, out=np.full(len(now), np.inf), where=best < 0)
        weights[used] = (now + steps.min() * (best - now)).clip(0)
        dropped = np.flatnonzero(used)[steps.argmin()]
        weights[dropped], used[dropped] = 0, False
