"""How long `rank` takes on a log of 400 battles for each entrant, with all its intervals."""

import time

import numpy as np
import pandas as pd
from scipy.special import expit

import selfplay as sp
from benchmarks.timing import header, row

ENTRANTS = (50, 200, 500, 2000)


def log_of(entrants: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    strengths = rng.normal(0, 0.6, entrants)
    a, b = rng.integers(entrants, size=(2, 400 * entrants))
    won = rng.random(len(a)) < expit(strengths[a] - strengths[b])
    names = np.array([f"model {i}" for i in range(entrants)])
    winners = np.where(won, "model_a", "model_b")
    return pd.DataFrame({"model_a": names[a], "model_b": names[b], "winner": winners})


def main() -> None:
    header("entrants", "battles", "CPU seconds")
    sp.rank(log_of(5))  # imports
    for entrants in ENTRANTS:
        log, began = log_of(entrants), time.process_time()
        sp.rank(log)
        row(f"{entrants:,}", f"{len(log):,}", f"{time.process_time() - began:.1f}")


if __name__ == "__main__":
    main()
