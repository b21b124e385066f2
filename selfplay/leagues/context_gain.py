"""Whether choosing by context would clearly do better, judged from a league that did not.

On four fifths of the pairings we pick the best reply to the mix, in each context and over all of
them. The other fifth scores the difference, so a choice that was merely lucky gains nothing.
"""

import numpy as np

from selfplay.analysis.leagues import ContextGain
from selfplay.common.arrays import Floats, Ints

FOLDS = 5
SHRINKAGE = 8  # battles, with which a context's result is pulled towards the entrant's usual one
CLEARLY = 3  # standard errors
LEAST_GAIN = 0.001  # results without noise have no error, and a gain may then be mere rounding


def context_gain(battles: Ints, scores: Floats, mix: Floats, split: int) -> ContextGain | None:
    """`mix` holds both populations' weights. The second population begins at entrant `split`."""
    a, b, numbers, _, contexts = battles.T
    size = len(mix)
    pairings = (numbers * size + np.minimum(a, b)) * size + np.maximum(a, b)
    # From here on there is a row for each battle and seat.
    entrants, opponents, leads = np.r_[a, b], np.r_[b, a], np.r_[scores - 0.5, 0.5 - scores]
    pairs = np.unique(entrants * size + opponents, return_inverse=True)[1]
    weights = mix[opponents] / np.bincount(pairs)[pairs]
    # Only of an entrant that has met the whole mix can we say how it does against it.
    met = np.bincount(entrants, weights, size) + mix * (split == size) > 0.99
    labels = np.array([entrants, *np.tile([contexts, numbers % FOLDS, pairings], 2)])
    found = []
    for side, members in zip(
        "ab", (np.arange(size) < split, np.arange(size) >= split), strict=True
    ):
        rows = (members & met)[entrants] & (weights > 0)
        if not rows.any():
            continue
        value = 0 if split == size else (weights * mix[entrants] * leads)[rows].sum()
        gains = (weights * (leads - value))[rows]
        choices = np.flatnonzero(members & met)
        gain, error = _cross_validated(choices, labels[:, rows], weights[rows], gains)
        if gain > max(CLEARLY * error, LEAST_GAIN):
            found.append(ContextGain(side, gain))
    return max(found, key=lambda item: item.gain, default=None)


def _cross_validated(
    choices: Ints, labels: Ints, weights: Floats, gains: Floats
) -> tuple[float, float]:
    """The gain and its standard error. An entrant's `gains` sum to its advantage over the mix."""
    entrants, contexts, folds, pairings = labels
    entrants, contexts = choices.searchsorted(entrants), np.unique(contexts, return_inverse=True)[1]
    cells, cell = np.unique(contexts * len(choices) + entrants, return_inverse=True)
    cell_context, cell_entrant = np.divmod(cells, len(choices))
    shares = np.bincount(entrants, weights, len(choices))[cell_entrant]  # less its own weight
    terms = np.zeros(len(gains))
    for fold in range(FOLDS):
        seen = folds != fold
        usual = np.bincount(entrants, gains * seen, len(choices)) * FOLDS / (FOLDS - 1)
        count, weight, total = (np.bincount(cell, x * seen) for x in (1, weights, gains))
        means = shares * total / weight.clip(1e-300)
        estimates = (count * means + SHRINKAGE * usual[cell_entrant]) / (count + SHRINKAGE)
        chosen = np.full(contexts.max() + 1, usual.argmax())
        rival = (estimates > usual.max()) | (cell_entrant == usual.argmax())
        order = np.flatnonzero(rival)[estimates[rival].argsort()]
        chosen[cell_context[order]] = cell_entrant[order]  # the last one, the best, stays
        signs = (chosen[contexts] == entrants).astype(int) - (entrants == usual.argmax())
        terms += ~seen * signs * gains
    by_pairing = np.bincount(np.unique(pairings, return_inverse=True)[1], terms)
    return float(terms.sum()), float(np.sqrt((by_pairing**2).sum()))
