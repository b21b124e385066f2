"""`sp.compare` against the pentanomial GSPRT: their games, their errors, and the Elo interval."""

import numpy as np

from benchmarks.timing import header, row
from tests.leagues.simulation import battles_of, comparison, fixed_sample_width, games_of, gsprt

RUNS = 400
DESIGNS = {
    "no draws": ((0, 20), {}),
    "60% draws, uneven openings": ((0, 20), {"draws": 0.6, "opening": 0.1}),
    "90% draws": ((0, 5), {"draws": 0.9}),
    "30% draws": ((-10, 0), {"draws": 0.3}),
    "no draws, a short test": ((0, 100), {}),
    "80% draws, a short test": ((0, 30), {"draws": 0.8}),
}

if __name__ == "__main__":
    header("games", "elo", "true lead", "games played", "ratio to the GSPRT", "says better",
           "the GSPRT does", "interval covers", "width against a normal one")  # fmt: skip
    for name, (elo, kind) in DESIGNS.items():
        low, high = elo
        for lead in (2 * low - high, low, (low + high) / 2, high, 2 * high - low):
            seeds, results = range(1000, 1000 + RUNS), games_of(lead, **kind)
            tests = [comparison(results, seed, elo) for seed in seeds]
            theirs = [gsprt(tests[i], results, seed, elo) for i, seed in enumerate(seeds)]
            better, games = np.mean(theirs, 0)
            found = [test.findings() for test in tests]
            lows, highs = np.array([(f["elo_low"], f["elo_high"]) for f in found]).T
            ours = np.mean([*map(battles_of, tests)])
            row(
                name,
                elo,
                f"{lead:g}",
                f"{ours:,.0f}",
                f"{ours / games:.2f}",
                f"{np.mean([test.verdict == 'better' for test in tests]):.1%}",
                f"{better:.1%}",
                f"{np.mean((lows <= lead) & (lead <= highs)):.1%}",
                f"{np.median((highs - lows) / [*map(fixed_sample_width, tests)]):.2f}",
            )
