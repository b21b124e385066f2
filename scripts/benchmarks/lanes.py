"""Whole studies, whose matches are played in lanes, beside the fastest batched JAX scripts."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import selfplay as sp
from benchmarks import jax_script, own_learners
from benchmarks.convergence import scaled
from benchmarks.timing import Trial, alternated, duration, header, row

REPEATS = 3
PULLS = (0.03, 0.1, 0.3, 1.0)
STEPS = tuple(np.geomspace(0.01, 1, 16).round(4).tolist())
OWN = own_learners.__file__

Side = Callable[[int], Trial]


def study(losses: np.ndarray, agent: object, gap: str, seed: int, **keys: object) -> Trial:
    games = [sp.Game(loss=loss, name=f"game {number}") for number, loss in enumerate(losses)]
    keys = {"games": games, "agents": [agent], "seeds": 1, "seed": seed} | keys
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        results = sp.study(**keys, out=folder, workers=0, report=False)
        return time.perf_counter() - began, float(results.frame()[gap].mean())


def less_solving(ours: Side, loss: np.ndarray, seed: int) -> Trial:
    began = time.perf_counter()
    sp.solve(sp.Game(loss=loss))
    solving = time.perf_counter() - began
    seconds, gap = ours(seed)
    return seconds - solving, gap


def races() -> Iterator[tuple[str, int, Side, Callable[[], Side]]]:
    """The work, its rounds, our side, and what compiles JAX's."""
    losses = scaled((10, 5, 5), seed=0)
    agent = {"name": f"{OWN}:WithArrays", "c": list(PULLS)}
    for rounds in (10**6, 10**5):
        keys = {"rounds": rounds, "feedback": "bandit", "noise": "bernoulli"}
        ours = partial(study, losses, agent, "latest_gap", **keys)
        theirs = partial(jax_script.bandit_sweep, losses, PULLS, rounds)
        yield "your own bandit learner, 40 matches on 5 × 5", rounds, ours, theirs
    losses, rounds = scaled((64, 16 * 3, 3), seed=0).reshape(64, 16, 3, 3), 2**20
    ours = partial(study, losses, f"{OWN}:CompiledSoftmax", "nash_gap", rounds=rounds)
    theirs = partial(jax_script.softmax_sweep, losses, rounds)
    yield "your own learner, 64 games of 16 × 3 × 3", rounds, ours, theirs
    for size in (3, 10):
        losses, rounds = scaled((64, size, size), seed=1), 2**20
        for agent in jax_script.RULES:
            ours = partial(study, losses, agent, "nash_gap", rounds=rounds, feedback="expected")
            theirs = partial(jax_script.fastest, agent, losses, rounds)
            yield f"`{agent.partition(':')[0]}`, 64 games of {size} × {size}", rounds, ours, theirs
    agent = {"name": "optimistic-hedge", "eta": list(STEPS)}
    for size, rounds in ((100, 2**16), (300, 2**14), (1000, 2**11)):
        losses = scaled((1, size, size), seed=1)
        ours = partial(study, losses, agent, "nash_gap", rounds=rounds, feedback="expected")
        theirs = partial(jax_script.step_sweep, losses[0], STEPS, rounds)
        work = f"16 step sizes on {size:,} × {size:,}, less finding V"
        yield work, rounds, partial(less_solving, ours, losses[0]), theirs


def main() -> None:
    """Words on the command line pick the rows that hold them."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # before JAX counts the cores
    header("work", "rounds", "ours", "gap", "JAX", "gap", "ratio")
    for work, rounds, ours, compile_theirs in races():
        if all(word in work for word in sys.argv[1:]):
            ours(0)  # compiles
            (seconds, gap), (their_seconds, their_gap) = alternated(
                [ours, compile_theirs()], REPEATS
            )
            figures = duration(seconds), f"{gap:.2g}", duration(their_seconds), f"{their_gap:.2g}"
            row(work, f"{rounds:,}", *figures, f"**{their_seconds / seconds:.1f}**")


if __name__ == "__main__":
    main()
