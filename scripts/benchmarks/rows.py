"""How the cost of a row of `classify` grows from 10^4 to 10^6 rows, with thresholds.

Each time is a whole `classify` on arrays, with its exact regret. A cost of O(log t) would be 1.5
times as much at 10^6 rows as at 10^4, and listing the class 100 times.
"""

import statistics
import time

import numpy as np

from benchmarks.timing import header, row
from selfplay.classification.api import classify

SIZES = (10**4, 10**5, 10**6)
LEARNERS = {"estochad": "full", "bandit-estochad": "bandit", "estochad+": "full", "erm": "full"}
REPEATS = 3


def seconds_a_row(learner: str, rows: int, seed: int) -> float:
    rng = np.random.default_rng(seed)
    x = rng.random(rows)
    y = (x < 0.4) ^ (rng.random(rows) < 0.1)
    began = time.process_time()
    classify(x, y, learner=learner, policies="thresholds", feedback=LEARNERS[learner], seed=seed)
    return (time.process_time() - began) / rows


def main() -> None:
    header("learner", *(f"µs a row, of {rows:,}" for rows in SIZES), "growth")
    for learner in LEARNERS:
        seconds_a_row(learner, 100, 0)  # compiles
        runs = [[seconds_a_row(learner, rows, seed) for rows in SIZES] for seed in range(REPEATS)]
        costs = [statistics.median(column) for column in zip(*runs, strict=True)]
        cells = (f"{cost * 1e6:.2f}" for cost in costs)
        row(f"`{learner}`", *cells, f"× {costs[-1] / costs[0]:.1f}")


if __name__ == "__main__":
    main()
