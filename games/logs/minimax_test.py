"""Whether logged players play minimax (Walker and Wooders, "Minimax play at Wimbledon", 2001).

At an equilibrium, one player's mix gives the same mean outcome to all the actions that the other
uses in a context. So to compare A's actions is to test B.

An action is compared only if it has met every action that the tested player used in that context,
since an unobserved entry could explain any difference. Unless the outcomes are wins and defeats, it
also needs five plays. There is a p-value only if, in some context, two actions can be compared and
the tested player used at least two.

The statistic sums the standardised differences between the means over all contexts, with variances
enlarged to allow for rare large outcomes. It is compared with a χ² distribution, or with
permutations of the log where plays are few.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from selfplay.common.arrays import Floats, Ints

FEWEST_SCORES = 5  # of an action in a context: fewer tell nothing of how far its scores spread
PLENTY = 100  # plays of each action, with which a context's statistic follows χ²
LONG = 2000  # plays of a context that would take too long to shuffle
MOST_SHUFFLES, LEAST_SHUFFLES = 1999, 199
WORK = 20_000_000  # plays × shuffles


def equal_means_p(
    contexts: Ints, actions: Ints, against: Ints, outcomes: Floats, seed: int
) -> float | None:
    """The p-value for "in each context, all actions do equally well", or None.

    against: the actions of the player whose mix is tested.
    """
    shares = (outcomes - outcomes.min()) / (np.ptp(outcomes) or 1)
    won_or_lost, pairs = np.isin(shares, (0, 1)).all(), contexts * (actions.max() + 1) + actions
    order = np.lexsort((outcomes, pairs))  # so that the log's order changes nothing
    enough = won_or_lost | (np.bincount(pairs)[pairs] >= FEWEST_SCORES)
    order = order[(enough & _met_all(contexts, pairs, against))[order]]
    starts = np.flatnonzero(np.diff(contexts[order])) + 1
    total, freedom, small, compared = 0.0, 0, [], False
    for rows in np.split(order, starts):
        counts, group_shares = np.unique(actions[rows], return_counts=True)[1], shares[rows]
        compared |= len(counts) > 1
        if len(counts) > 1 and np.ptp(group_shares):
            # A few plays may have missed a rare outcome, which no shuffle can show. So allow for
            # the most variance that this mean could have. Wins and defeats have just that.
            mean = group_shares.mean()
            surplus, most = group_shares - mean, mean * (1 - mean)
            imagined = group_shares.var() + np.maximum(
                most, 0 if won_or_lost else _rare(surplus, counts)
            )
            total += float(_disagreement(surplus[None], counts, imagined)[0])
            if counts.min() >= PLENTY or len(rows) > LONG:
                freedom += len(counts) - 1
            else:
                small.append((surplus, counts))
    if not small:
        return (float(chdtrc(freedom, total)) if freedom else 1.0) if compared else None
    rng, plays = np.random.default_rng(seed), sum(len(group_shares) for group_shares, _ in small)
    shuffles = int(np.clip(WORK // plays, LEAST_SHUFFLES, MOST_SHUFFLES))
    by_chance = rng.chisquare(freedom, shuffles) if freedom else np.zeros(shuffles)
    for group_shares, counts in small:
        shuffled = rng.permuted(np.tile(group_shares, (shuffles, 1)), axis=1)
        by_chance += _disagreement(shuffled, counts, 2 * group_shares.var())
    p = (1 + int((by_chance >= total - 1e-9).sum())) / (1 + shuffles)
    # Shuffling is exact for wins and defeats. It misjudges a rare action whose scores spread wider.
    freedom += sum(len(counts) - 1 for _, counts in small)
    return p if won_or_lost else max(p, float(chdtrc(freedom, total)))


def _met_all(contexts: Ints, pairs: Ints, against: Ints) -> NDArray[np.bool_]:
    """Select the plays whose action has met every opposing action in its context.

    The opponent must have used at least two. An entry with no data could be large enough to explain
    any difference, and a player who was seen to use one action may have a rare second one.
    """
    size = against.max() + 1
    met, used = (
        np.bincount(np.unique(codes * size + against) // size)[codes] for codes in (pairs, contexts)
    )
    return np.asarray((met == used) & (used > 1))


def _rare(surplus: Floats, counts: Ints) -> Floats:
    """For each action, the sum of squares of two extra plays like its most extreme ones.

    If extreme outcomes are rare, a log with too few of them has both a wrong mean and too small a
    variance.
    """
    squares, fourths = (np.add.reduceat(surplus**k, counts.cumsum() - counts) for k in (2, 4))
    return np.asarray(2 * fourths / np.where(squares > 0, squares, 1))


def _disagreement(surplus: Floats, counts: Ints, imagined: Floats | float) -> Floats:
    """The test statistic: how much the actions' means differ, relative to their errors.

    `surplus` is shaped [shuffle, play], sorted by action. Each action has its own variance, as in
    Welch's test. A few plays may agree by chance, so each action gets two pseudo-observations,
    whose squares sum to `imagined`.
    """
    starts = counts.cumsum() - counts
    means = np.add.reduceat(surplus, starts, axis=1) / counts
    squares = np.add.reduceat(surplus**2, starts, axis=1)
    weights = counts * (counts + 2) / (squares + imagined)
    centre = (weights * means).sum(1, keepdims=True) / weights.sum(1, keepdims=True)
    return np.asarray((weights * (means - centre) ** 2).sum(1))
