"""Leagues of two populations and by context, and the advice to choose by context."""

import tempfile

import numpy as np

import selfplay as sp
from benchmarks.timing import header, row
from tests.leagues.simulation import (
    battles_of,
    beaten_by,
    context_tables,
    even_grid_gap,
    grid_of,
    joined,
    simulate,
)


def two_populations() -> None:
    header("table", "Nash gap: league of 20,000", "even grid of 20,000", "of 80,000")
    for design in ((8, 6, 0.7, 0.7), (12, 12, 1, 0.3), (30, 20, 1, 0.5), (5, 80, 1, 0.5),
                   (60, 40, 0.7, 0.7), (20, 20, 0, 0.7)):  # fmt: skip
        rng, gaps = np.random.default_rng(1000), []
        for seed in range(40):
            grid = grid_of(rng, *design)
            league = simulate(joined(grid), seed, 20_000, attackers=len(grid))
            even = (even_grid_gap(grid, battles, rng) for battles in (20_000, 80_000))
            gaps.append([2 * beaten_by(joined(grid), league), *even])
        name = "{} × {}, skills {}, cycles {}".format(*design)
        row(name, *(f"{gap:.4f}" for gap in np.mean(gaps, 0)))


def by_context() -> None:
    header("contexts", "table", "battles to prove 0.02", "separate leagues", "ratio")
    for contexts, *design in ((3, 8, 0.5, 0.4), (6, 8, 0.5, 0.4), (20, 8, 0.5, 0.4),
                              (20, 4, 0, 0.5), (20, 15, 1, 0)):  # fmt: skip
        counts = []
        for seed in range(1000, 1012):
            truth = context_tables(seed, contexts, *design)
            apart = (simulate(table, seed, within=0.02) for table in truth)
            together = simulate(truth, seed, within=0.02)
            counts.append([battles_of(together), sum(map(battles_of, apart))])
        together, apart = np.mean(counts, 0)
        name = "{} entrants, skills {}, cycles {}".format(*design)
        row(
            contexts,
            name,
            *(f"{round(n, -3):,.0f}" for n in (together, apart)),
            f"{together / apart:.2f}",
        )


def advises(truth: np.ndarray, seed: int, battles: int) -> bool:
    contexts, size, _ = truth.shape
    with tempfile.TemporaryDirectory() as out:
        keys = {"battles": battles, "seed": seed, "out": out, "report": False}
        rng = np.random.default_rng(seed)
        with sp.open_league(range(size), contexts=range(contexts), **keys) as league:
            while asked := league.ask():
                chances = 0.5 + np.array([truth[b.context, b.a, b.b] for b in asked])
                league.tell(asked, rng.random(len(asked)) < chances)
    return bool(league.result().context_gain)


def advice() -> None:
    header("table", "contexts", "battles", "advised of 100")
    for name, contexts, battles, alike, design in (
        ("alike in all contexts", 2, 300, True, (3, 0.1, 0)),
        ("alike in all contexts", 6, 3000, True, (8, 0.2, 0.2)),
        ("alike in all contexts", 40, 3000, True, (4, 0, 0)),
        ("different in each", 2, 300, False, (4, 0.7, 0)),
        ("different in each", 6, 3000, False, (8, 0.5, 0)),
        ("different in each", 40, 3000, False, (4, 0.7, 0)),
    ):
        truths = (context_tables(seed, contexts, *design) for seed in range(100))
        truths = (truth[[0] * contexts] if alike else truth for truth in truths)
        row(
            name, contexts, battles, sum(advises(t, seed, battles) for seed, t in enumerate(truths))
        )


if __name__ == "__main__":
    two_populations()
    by_context()
    advice()
