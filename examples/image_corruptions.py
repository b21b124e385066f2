"""Classifiers against image corruptions. Which classifier is safest, and which corruption is worst?

    pip install scikit-learn
    python examples/image_corruptions.py

A battle corrupts one image of a digit, and the classifier wins if it still names the digit. The
first league has two populations. In the second, both sides also know how severe the corruption will
be, and choose by that. There are few enough images to compute the exact table as a check.
"""

import itertools

import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import selfplay as sp

pixels, digits = load_digits(return_X_y=True)
images = pixels.reshape(-1, 8, 8) / 16
train, test = np.arange(1200), np.arange(1200, len(images))
specks = np.random.default_rng(0).random(images.shape)  # fixed, so that the exact table is finite


def noise(ids, severity):
    return np.where(specks[ids] < 0.1 * severity, 1 - images[ids], images[ids])


def shift(ids, severity):
    return (1 - severity) * images[ids] + severity * np.roll(images[ids], 1, axis=2)


def fog(ids, severity):
    return images[ids] + 0.8 * severity * (1 - images[ids])


def dropout(ids, severity):
    return images[ids] * (specks[ids] > 0.3 * severity)


against = {corrupt.__name__: corrupt for corrupt in (noise, shift, fog, dropout)}
contexts = {"mild": 0.3, "medium": 0.6, "severe": 0.9}
entrants = {
    f"{name} for {training}": (model, training)
    for name, model in {
        "ridge": RidgeClassifier(),
        "neighbours": KNeighborsClassifier(),
        "tree": DecisionTreeClassifier(random_state=0),
    }.items()
    for training in ("noise", "shift", "fog")
}


def load(entrant):
    """Both populations come through here. A classifier trains on one kind of corruption."""
    if callable(entrant):
        return entrant
    model, training = entrant
    seen = np.vstack([images[train], against[training](train, 0.8)])
    return clone(model).fit(seen.reshape(-1, 64), np.tile(digits[train], 2))


def accuracy(classifier, corrupt, ids, severity):
    return np.mean(classifier.predict(corrupt(ids, severity).reshape(-1, 64)) == digits[ids])


def play(classifier, corrupt, seed, context):
    return accuracy(classifier, corrupt, np.random.default_rng(seed).choice(test, 1), context)


def exact_table():
    """[severity, classifier, corruption]: the accuracy on all test images."""
    fitted = [*map(load, entrants.values())]
    cells = itertools.product(contexts.values(), fitted, against.values())
    scores = [accuracy(model, corrupt, test, severity) for severity, model, corrupt in cells]
    return np.reshape(scores, (len(contexts), len(entrants), len(against)))


def exact_guarantees(league, table):
    """What the league's mixes really guarantee: the least accuracy, and the most."""

    def weights(mixes, names):
        return np.array([[mix.get(name, 0) for name in names] for mix in mixes])

    ours = weights(league.mixes.values() or [league.mix], entrants)
    theirs = weights(league.opponent_mixes.values() or [league.opponent_mix], against)
    table = table if league.mixes else table.mean(0, keepdims=True)
    least = np.einsum("ci,cij->cj", ours, table).min(1).mean()
    return least, np.einsum("cij,cj->ci", table, theirs).max(1).mean()


if __name__ == "__main__":
    table = exact_table()
    for by_context in (False, True):
        league = sp.league(
            entrants,
            play,
            against=against,
            load=load,
            contexts=contexts,
            by_context=by_context,
            within=0.03,
            out=f"results/{'by-severity' if by_context else 'overall'}",
        )
        print(league)
        print(
            "Exactly, these mixes give {:.3f} to {:.3f}.".format(*exact_guarantees(league, table))
        )
