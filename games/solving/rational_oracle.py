"""The last resort for any two classes: double oracle in rationals, from the best guess so far."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import numpy as np

from selfplay.common.arrays import Ints
from selfplay.games.policies.base import PolicyClass
from selfplay.games.solving.problem import Certificate, Problem
from selfplay.games.solving.rational import OutOfWork, Work, integers, proportions, solve_exactly
from selfplay.games.strategy import Mix, Play


def rational_oracle(problem: Problem, guess: Certificate) -> Iterator[Certificate]:
    """One certificate an iteration, until the bounds are equal or the work is spent."""
    work, cells = Work(), np.arange(problem.game.grid.size)
    with suppress(OutOfWork):
        work.spend(20 * problem.game.loss.size, 0)
        (loss, loss_unit), (probs, probs_unit) = map(
            integers, (problem.game.flat_loss, problem.probs)
        )
        weighted, unit = loss * probs[:, None, None], loss_unit * probs_unit / problem.mass
        pools: list[list[Ints]] = [[], []]
        matrix = np.zeros((0, 0), dtype=object)
        new = [_support(guess.a), _support(guess.b)]
        while True:
            before = matrix.shape
            for seat in (0, 1):
                for policy in new[seat]:
                    work.spend(len(cells) * (1 + len(pools[1 - seat])) // 4, 0)
                    if not any((policy == known).all() for known in pools[seat]):
                        pools[seat].append(policy)
                        facing = weighted[cells, :, policy] if seat else weighted[cells, policy]
                        line = [facing[cells, other].sum() for other in pools[1 - seat]]
                        matrix = np.insert(matrix, matrix.shape[seat], np.array(line, object), seat)
            if matrix.shape == before:
                return
            _, *weights = solve_exactly(matrix, work)
            bounds, plays = [], []
            for seat, policy_class in enumerate(problem.classes):
                theirs = weights[1 - seat]
                means = np.zeros((len(cells), weighted.shape[2 - seat]), dtype=object)
                for other, weight in zip(pools[1 - seat], theirs, strict=True):
                    means[cells, other] += weight
                work.spend(weighted.size + _size(policy_class), min(theirs.max().bit_length(), 512))
                costs = (
                    -(weighted * means[:, :, None]).sum(1)
                    if seat
                    else (weighted * means[:, None]).sum(2)
                )
                policy = policy_class.best_response(costs)
                least = int(costs[cells, policy].sum())
                new[seat] = iter([policy])
                bounds.append(Fraction(-least if seat else least, theirs.sum()) * unit)
                plays.append(
                    Play.of(policy_class.view, np.array(pools[seat]), proportions(weights[seat]))
                )
            yield Certificate(bounds[0], bounds[1], plays[0], plays[1])


def _size(policy_class: PolicyClass) -> int:
    """About how many additions a best response takes."""
    polytope = policy_class.polytope()
    return polytope.entries if polytope else policy_class.count


def _support(play: Play) -> Iterator[Ints]:
    """The policies in a strategy. A table gives one for each quantile at which it changes."""
    if isinstance(play.mix, Mix):
        yield from play.mix.policies
        return
    quantiles = play.means.cumsum(1)[:, :-1]
    for quantile in np.unique(np.append(quantiles[quantiles < 1], 0)):
        yield (quantiles <= quantile).sum(1)
