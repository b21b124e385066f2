"""Finding V at scale, beside plain nashpy calls on the same games."""

import statistics
import time

import nashpy
import numpy as np

import selfplay as sp
from benchmarks.timing import duration, header, row
from selfplay.games.policies import classes_of

SEEDS = (0, 1, 2)  # a new game each time, since `solve` remembers its answers
TIMED_CONTEXTS = 300
LISTED_BINS = 100


def ours(game: sp.Game, policies: str) -> float:
    start = time.perf_counter()
    solution = sp.solve(game, policies)
    seconds = time.perf_counter() - start
    assert solution.certified
    return seconds


def nashpy_seconds(losses: np.ndarray) -> float:
    start = time.perf_counter()
    for loss in losses:
        nashpy.Game(-loss).linear_program()
    return time.perf_counter() - start


def per_context(game: sp.Game) -> float:
    return nashpy_seconds(game.loss[:TIMED_CONTEXTS]) * game.grid.size / TIMED_CONTEXTS


def on_the_listed_matrix(game: sp.Game) -> float:
    """Timed on the first bins and scaled by the matrix's entries, which favours nashpy: its
    time grows faster than they do. Building the matrix is not counted."""
    part = sp.Game(loss=game.loss[:LISTED_BINS])
    a, b = (np.eye(3)[policy_class.listing()] for policy_class in classes_of(part, "thresholds"))
    matrix = np.einsum("pca,cab,qcb->pq", a, part.loss / LISTED_BINS, b, optimize=True)
    growth = classes_of(game, "thresholds")[0].count / len(matrix)
    return nashpy_seconds(matrix[None]) * growth**2


def main() -> None:
    ours(sp.load_game("random:4x3x3"), "thresholds")  # the imports are not part of the work
    header("V of", "selfplay", "nashpy, scaled from a part", "times faster")
    for title, name, policies, peer in [
        (
            "thresholds, 1,000 bins × 3 × 3",
            "1000x3x3,continuous",
            "thresholds",
            on_the_listed_matrix,
        ),
        ("tabular, 10,000 contexts × 5 × 5", "10000x5x5", "tabular", per_context),
    ]:
        games = [sp.load_game(f"random:{name},seed={seed}") for seed in SEEDS]
        trials = [(ours(game, policies), peer(game)) for game in games]
        mine, theirs = map(statistics.median, zip(*trials, strict=True))
        row(title, duration(mine), duration(theirs), f"{theirs / mine:,.0f}")


if __name__ == "__main__":
    main()
