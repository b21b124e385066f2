"""What a learner of one's own costs: a round of each form, and a sweep beside a JAX script.

Usage: python -m benchmarks.learners [FOLDER], where FOLDER holds another copy of selfplay.
"""

import os
import time
from functools import partial

import numpy as np

import selfplay as sp
from benchmarks import jax_script
from benchmarks.copies import compare
from benchmarks.own_learners import WithArrays, WithLoops
from benchmarks.timing import Trial, alternated, duration, header, row

GAMES = np.random.default_rng(0).random((10, 5, 5))
GAMES[:, 0, :2] = 0, 1  # the range, so that both sides see the same losses
PULLS = (0.03, 0.1, 0.3, 1.0)
BANDIT = {"feedback": "bandit", "noise": "bernoulli"}
SETUP = f"""
from benchmarks.own_learners import *
full = {{"game": sp.load_game("random:16x3x3,seed=1")}}
bandit = {{"game": sp.Game(loss=np.array({GAMES[0].tolist()})), **{BANDIT}}}
"""
FORMS = {
    "`hedge`, built in": ("'hedge:eta=0.02'", "full", 2**21),
    "the manual's softmax, compiled": ("CompiledSoftmax", "full", 2**20),
    "the same in Python": ("Softmax", "full", 2**15),
    "a learner that does nothing, compiled": ("CompiledIdle", "full", 2**20),
    "one that does nothing in Python": ("Idle", "full", 2**17),
    "the bandit learner with loops, compiled": ("WithLoops", "bandit", 10**5),
    "the same with arrays": ("WithArrays", "bandit", 10**5),
}


def sweep(learner: type, rounds: int, seed: int) -> Trial:
    began, gaps = time.perf_counter(), []
    for number, loss in enumerate(GAMES):
        game, keys = sp.Game(loss=loss), {"rounds": rounds, "seed": 100 * seed + number, **BANDIT}
        gaps += [sp.play(game, learner(pull), **keys).latest_gap for pull in PULLS]
    return time.perf_counter() - began, float(np.mean(gaps))


def beside_jax() -> None:
    header("40 matches", "rounds", "ours, a round", "latest gap", "JAX", "latest gap", "ratio")
    for rounds in (10**5, 10**6):
        forms = {"with loops": WithLoops, "with arrays": WithArrays}
        sides = [partial(sweep, learner, rounds) for learner in forms.values()]
        sides.append(jax_script.bandit_sweep(GAMES, PULLS, rounds))
        for learner in forms.values():  # compiles
            sp.play(sp.Game(loss=GAMES[0]), learner, rounds=rounds, **BANDIT)
        *ours, (theirs, their_gap) = alternated(sides, 5 if rounds < 10**6 else 3)
        for name, (seconds, gap) in zip(forms, ours, strict=True):
            each = (duration(one / (40 * rounds)) for one in (seconds, theirs))
            figures = next(each), f"{gap:.2g}", next(each), f"{their_gap:.2g}"
            row(name, f"{rounds:,}", *figures, f"**{theirs / seconds:.2f}**")


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # before JAX counts the cores
    plays = {
        name: (f"sp.play(a={agent}, rounds={rounds}, **{keys})", rounds)
        for name, (agent, keys, rounds) in FORMS.items()
    }
    compare("a round", SETUP, plays)
    beside_jax()
