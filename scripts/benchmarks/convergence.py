"""Us beside a JAX script, on the work of convergence papers: mixes that meet on a matrix."""

import os
import sys
from functools import partial
from itertools import product

import numpy as np

import selfplay as sp
from benchmarks import jax_script
from benchmarks.timing import Trial, alternated, duration, header, row, timed_play

REPEATS = 5
RACES = (  # the work, the losses' shape, the rounds and the feedbacks
    ("100 × 100", (1, 100, 100), 2**16, ("expected", "exact")),
    ("1,000 × 1,000", (1, 1000, 1000), 2**10, ("expected", "exact")),
    ("1,000 contexts × 5 × 5", (1000, 5, 5), 2**12, ("exact",)),
)


def scaled(shape: tuple[int, ...], seed: int) -> np.ndarray:
    """Losses from 0 to 1 in each game, so that both sides take the same steps."""
    losses = np.random.default_rng(seed).random(shape)
    losses -= losses.min((-2, -1), keepdims=True)
    return losses / losses.max((-2, -1), keepdims=True)


def one_match(losses: np.ndarray, agent: str, rounds: int, feedback: str, _: int) -> Trial:
    game = sp.Game(loss=losses[0] if len(losses) == 1 else losses)
    return timed_play(game, agent, rounds, feedback=feedback)


def main() -> None:
    """Words on the command line pick the rows that hold them."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # before JAX counts the cores
    header("work", "rounds", "agent", "feedback", "ours", "gap", "JAX", "gap", "ratio")
    for (work, shape, rounds, feedbacks), agent in product(RACES, jax_script.RULES):
        if not all(word in f"{work} {agent}" for word in sys.argv[1:]):
            continue
        losses = scaled(shape, seed=1)
        sides = [partial(one_match, losses, agent, rounds, feedback) for feedback in feedbacks]
        alternated(sides, 1)  # compiles
        sides.append(jax_script.fastest(agent, losses, rounds))
        *mine, (their_time, their_gap) = alternated(sides, REPEATS)
        for feedback, (seconds, gap) in zip(feedbacks, mine, strict=True):
            row(
                *(work, f"2^{rounds.bit_length() - 1}", f"`{agent.partition(':')[0]}`", feedback),
                *(duration(seconds), f"{gap:.2g}", duration(their_time), f"{their_gap:.2g}"),
                f"**{their_time / seconds:.2f}**",
            )


if __name__ == "__main__":
    main()
