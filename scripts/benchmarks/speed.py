"""Us beside the fastest peers: the same games, in the same run, on one core."""

import math
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import selfplay as sp
from benchmarks import jax_script, peers
from benchmarks.timing import (
    LINE,
    SIXTEEN,
    Trial,
    alternated,
    duration,
    header,
    row,
    timed_play,
    warm_up,
)

REPEATS = 5
LONG = 2**22
BEST = {"full": "estochad+", "bandit": "bandit-estochad+"}
# The steps that did best on this game, over other seeds. A longer one makes Exp3 fail at times.
IN_JAX = {"full": ("Hedge in JAX", 32), "bandit": ("Exp3 in JAX", 2)}

# What we do, what the peer does, and a trial of each for a seed.
Race = tuple[str, str, Callable[[int], Trial], Callable[[int], Trial]]


def per_round(game: sp.Game, agent: str, rounds: int, seed: int, **settings: object) -> Trial:
    warm_up(game, agent, rounds, **settings)
    seconds, gap = timed_play(game, agent, rounds, seed=seed, **settings)
    return seconds / rounds, gap


def until_gap(
    game: sp.Game,
    agent: str,
    target: float,
    seed: int,
    curve: str = "nash_gap_curve",
    **settings: object,
) -> Trial:
    """Find the first checkpoint that has the gap, and time a match of just that length."""
    for exponent in range(15, 30, 2):
        result = sp.play(game, agent, rounds=2**exponent, seed=seed, **settings)
        gaps = getattr(result, curve)
        if (reached := np.flatnonzero(gaps <= target)).size:
            rounds = int(result.checkpoints[reached[0]])
            warm_up(game, agent, rounds, **settings)
            return timed_play(game, agent, rounds, seed=seed, **settings)[0], gaps[reached[0]]
    raise RuntimeError(f"{agent} did not reach a gap of {target}")


def races() -> Iterator[Race]:
    sampling = {
        "full": "OpenSpiel external-sampling MCCFR",
        "bandit": "OpenSpiel outcome-sampling MCCFR",
    }
    for agent in ("estochad", "hedge", "regret-matching+", "bandit-estochad"):
        feedback = "bandit" if "bandit" in agent else "full"
        yield (
            f"`{agent}`, 16 × 3 × 3, a round",
            sampling[feedback],
            partial(per_round, SIXTEEN, agent, LONG, feedback=feedback),
            lambda seed, f=feedback: peers.per_round(peers.mccfr(SIXTEEN, f, seed), 2**18),
        )
    for feedback, target in (("full", 1e-3), ("bandit", 1e-2)):
        work = f"`{BEST[feedback]}`, {feedback} feedback, to a gap of {target:g}"
        ours = partial(until_gap, SIXTEEN, BEST[feedback], target, feedback=feedback)
        name, step = IN_JAX[feedback]
        yield work, name, ours, partial(jax_script.drawn_until_gap, SIXTEEN, feedback, step, target)
        yield (
            work,
            sampling[feedback],
            ours,
            lambda seed, f=feedback, t=target: peers.until_gap(peers.mccfr(SIXTEEN, f, seed), t),
        )
    exact = {"feedback": "expected", "updates": "alternating", "averaging": "quadratic"}
    yield (
        "`predictive-rm+`, expected feedback, to a gap of 1e-6",
        "LiteEFG predictive CFR+",
        partial(until_gap, SIXTEEN, "predictive-rm+", 1e-6, **exact),
        lambda _: peers.until_gap(peers.predictive_cfr(SIXTEEN, "linear-avg-iterate"), 1e-6),
    )
    yield (
        "the same, judged by the latest strategy",
        "LiteEFG predictive CFR+",
        partial(until_gap, SIXTEEN, "predictive-rm+", 1e-6, curve="latest_gap_curve", **exact),
        lambda _: peers.until_gap(peers.predictive_cfr(SIXTEEN, "last-iterate"), 1e-6),
    )
    for size in (3, 100):
        matrix = sp.load_game(f"random:{size}x{size},seed=1")
        yield (
            f"`fictitious-play`, {size} × {size}, a round",
            "the faster of QuantEcon and Nashpy",
            partial(per_round, matrix, "fictitious-play", 2**20),
            lambda _, m=matrix: min(peers.quantecon_play(m, 20_000), peers.nashpy_play(m, 5000)),
        )
    wide = sp.load_game("random:16x100x100,seed=1")
    yield (
        "`hedge`, 16 × 100 × 100, a round",
        "the same update in NumPy",
        partial(per_round, wide, "hedge", 2**20),
        lambda seed: peers.per_round(peers.numpy_hedge(wide, 2**15, seed), 2**15),
    )
    yield (
        "`estochad`, thresholds, 2^20 rounds, a round",
        "listing H_k in NumPy",
        partial(per_round, LINE, "estochad", 2**20, policies="thresholds"),
        lambda _: (peers.numpy_listing(2**20), math.nan),
    )
    yield (
        "`estochad+`, thresholds, to a gap of 0.005",
        "`estochad`",
        partial(until_gap, LINE, "estochad+", 5e-3, policies="thresholds"),
        partial(until_gap, LINE, "estochad", 5e-3, policies="thresholds"),
    )


def main() -> None:
    """Words on the command line pick the rows that hold them."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # before JAX counts the cores
    header("work", "ours", "gap", "peer", "theirs", "gap", "ratio")
    for work, peer, ours, theirs in races():
        if all(word in work for word in sys.argv[1:]):
            (our_time, our_gap), (their_time, their_gap) = alternated([ours, theirs], REPEATS)
            our_side = work, duration(our_time), f"{our_gap:.2g}"
            their_side = peer, duration(their_time), f"{their_gap:.2g}".replace("nan", "–")
            row(*our_side, *their_side, f"**{their_time / our_time:,.0f}**")


if __name__ == "__main__":
    main()
