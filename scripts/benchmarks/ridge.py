"""ridge and squarecb on scikit-learn's digits, shuffled, beside scikit-learn's own online learner.

Each time is a whole `classify` against the class `constant`. The peer is SGDClassifier with its
defaults, which predicts each row and then gets it through `partial_fit`. Its features are
standardised in advance, outside the clock.
"""

import statistics
import time

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import SGDClassifier
from sklearn.preprocessing import scale

import selfplay as sp
from benchmarks.timing import duration, header, row

SHUFFLES = 20


def peer(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Its share of mistakes, and its seconds a row."""
    order = np.random.default_rng(0).permutation(len(y))
    x, y, model, wrong = scale(x)[order, None], y[order, None], SGDClassifier(random_state=0), 1
    began = time.process_time()
    model.partial_fit(x[0], y[0], classes=range(10))
    for features, label in zip(x[1:], y[1:], strict=True):
        wrong += model.predict(features)[0] != label[0]
        model.partial_fit(features, label)
    return wrong / len(y), (time.process_time() - began) / len(y)


def main() -> None:
    x, y = load_digits(return_X_y=True)
    wrong, pace = peer(x, y)
    header("learner", "feedback", "mistakes: mean", "worst shuffle", "a row", "times faster")
    row("`SGDClassifier`, one shuffle", "full", f"{wrong:.1%}", "", duration(pace), "")
    for learner, feedback in (("ridge", "full"), ("squarecb", "bandit")):
        options = {"learner": learner, "feedback": feedback, "policies": "constant"}
        shares, times = [], []
        for seed in range(SHUFFLES):
            began = time.process_time()
            shares.append(sp.classify(x, y, shuffle=True, seed=seed, **options).mistakes / len(y))
            times.append((time.process_time() - began) / len(y))
        ours, mistakes = statistics.median(times), (statistics.mean(shares), max(shares))
        cells = (f"{share:.1%}" for share in mistakes)
        row(f"`{learner}`", feedback, *cells, duration(ours), f"{pace / ours:.0f}")


if __name__ == "__main__":
    main()
