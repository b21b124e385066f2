"""How many battles a league of one population needs, and what it costs.

Battles are coin flips from a known table. To add tables of advantages of your own, run
`python -m benchmarks.league FILE.npy...`.
"""

import math
import os
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import ndtri

import selfplay as sp
from benchmarks.timing import duration, header, row
from selfplay.analysis.ranking.nash_averaging import quick_weights
from tests.leagues.simulation import (
    battles_of,
    beaten_by,
    context_tables,
    is_wrong,
    round_robin_leader,
    simulate,
    table_of,
)

WITHIN = 0.02


def tables() -> dict[str, np.ndarray]:
    skills = np.random.default_rng(100).normal(size=200)
    return {Path(file).stem: np.load(file) for file in sys.argv[1:]} | {
        "skill and cycles": table_of(skills, 0.5, seed=101),
        "skill alone": table_of(skills[:50]),
        "near equals": table_of(0.1 * skills[:12]),
        "cycles alone": table_of(np.zeros(30), 0.5, seed=102),
    }


def round_robin(truth, each, rng):
    """The table's Nash mix after so many battles of each pair, and its normal bound."""
    size = len(truth)
    seen = np.triu(rng.binomial(each, 0.5 + truth) / each - 0.5, 1)
    seen -= seen.T
    mix = quick_weights(seen, np.eye(size)[seen.sum(1).argmax()])
    errors = np.sqrt((0.25 - seen**2) * (1 - np.eye(size)) @ mix**2 / each)
    return mix, (seen @ mix + ndtri(1 - 0.05 / size) * errors).max()


def until_normal_bound(truth, rng):
    each = 16
    while round_robin(truth, each, rng)[1] > WITHIN:
        each = int(1.1 * each)
    return each * math.comb(len(truth), 2)


def battles_needed() -> None:
    header("table", "entrants", "league", "normal bound", "Hoeffding", "wrong",
           "beaten by: league of 20,000", "round robin of 20,000", "of 400,000")  # fmt: skip
    for name, truth in tables().items():
        size, rng = len(truth), np.random.default_rng(0)
        pairs, seeds = math.comb(size, 2), range(1000, 1011 if size > 100 else 1041)
        proved = [simulate(truth, seed, within=WITHIN) for seed in seeds]
        robins = [
            np.mean([(truth @ round_robin(truth, total // pairs, rng)[0]).max() for _ in seeds])
            for total in (20_000, 400_000)
        ]
        counts = (
            np.median([battles_of(league) for league in proved]),
            np.median([until_normal_bound(truth, rng) for _ in range(5)]),
            pairs * math.log(2 * pairs / 0.05) / 2 / WITHIN**2,
        )
        row(
            name,
            size,
            *(f"{float(f'{count:.2g}'):,.0f}" for count in counts),
            f"{sum(is_wrong(truth, league) for league in proved)} of {len(seeds)}",
            f"{np.mean([beaten_by(truth, simulate(truth, seed, 20_000)) for seed in seeds]):.4f}",
            *(f"{gap:.4f}" for gap in robins),
        )


def round_robins_played() -> None:
    """With pairing="all" and the same proof. The largest table would pass the limit on battles."""
    header("table", "entrants", "league", "round robin, played")
    for name, truth in tables().items():
        if len(truth) <= 50:
            medians = (
                np.median([battles_of(simulate(truth, seed, within=WITHIN, round_robin=every_pair))
                           for seed in range(1000, 1011)])
                for every_pair in (False, True)
            )  # fmt: skip
            row(name, len(truth), *(f"{float(f'{count:.2g}'):,.0f}" for count in medians))


def small_budgets() -> None:
    header("table", "200 battles: league", "round robin", "1,000: league", "round robin")
    for size, skills, cycles in ((3, 0.3, 0), (8, 0.3, 0), (20, 1, 0), (50, 1, 0), (3, 0, 0.7),
                                 (8, 0.5, 0.4), (20, 1, 0.5)):  # fmt: skip
        means, rng = [], np.random.default_rng(0)
        fields = list(enumerate(context_tables(1000 + size, 300, size, skills, cycles)))
        for battles in (200, 1000):
            means += [
                np.mean([beaten_by(t, simulate(t, seed, battles)) for seed, t in fields]),
                np.mean([round_robin_leader(t, battles, rng) for _, t in fields * 20]),
            ]
        row(f"{size} entrants, skills {skills}, cycles {cycles}", *(f"{m:.4f}" for m in means))


@dataclass
class Bot:
    strength: float


def instant(a, b, seed):
    return (seed * 2654435761 + int(a.strength * 1e6)) % 1009 / 1009 < a.strength / (
        a.strength + b.strength
    )


def uneven(a, b, seed):
    """One pairing in a hundred takes a hundred times as long."""
    with open(uneven.log, "a") as log:
        began = time.time()
        time.sleep(0.005 if seed % 100 else 0.5)
        print(began, time.time(), os.getpid(), file=log)
    return instant(a, b, seed)


def costs() -> None:
    header("work", "figure")
    bots = {f"bot {i}": Bot(1 + i / 100) for i in range(50)}
    for workers in (0, 2):
        with tempfile.TemporaryDirectory() as out:
            began = time.perf_counter()
            done = sp.league(bots, instant, battles=200_000, out=out, workers=workers, report=False)
            row(
                f"a battle that takes no time, {workers} workers",
                duration((time.perf_counter() - began) / done.battles),
            )
    for workers in (2, 8):
        with tempfile.TemporaryDirectory() as out:
            uneven.log = f"{out}/times"
            sp.league(bots, uneven, battles=2000 * workers, out=out, workers=workers, report=False)
            starts, ends, pids = np.loadtxt(uneven.log).T
        all_up = max(starts[pids == pid].min() for pid in set(pids))
        busy = (ends - starts.clip(all_up)).clip(0).sum() / workers / (ends.max() - all_up)
        row(f"how busy {workers} workers are with uneven battles", f"{busy:.0%}")


if __name__ == "__main__":
    battles_needed()
    round_robins_played()
    small_budgets()
    costs()
