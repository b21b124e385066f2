"""What a round costs in each form of learner, alone and in a study, and what compiling costs.

Usage: python -m benchmarks.learners [FOLDER], where FOLDER holds another copy of selfplay.
"""

import os

from benchmarks.copies import compare

SETUP = """
import tempfile
from benchmarks.own_learners import *

full = {"game": sp.load_game("random:16x3x3,seed=1")}
bandit = {"game": sp.load_game("random:5x5,seed=1"), "feedback": "bandit", "noise": "bernoulli"}
games = [sp.load_game(f"random:16x3x3,seed={seed}") for seed in range(64)]

def study(**keys):
    with tempfile.TemporaryDirectory() as folder:
        sp.study(games=games, seeds=1, out=folder, workers=0, report=False, **keys)

def anew(learner):  # with a new constant, so that no earlier compiling serves
    return sp.compiled(type("Anew", (learner,), {"made": str(time.time())}))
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

if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    plays = {
        name: (f"sp.play(a={agent}, rounds={rounds}, **{keys})", rounds)
        for name, (agent, keys, rounds) in FORMS.items()
    }
    sweep = "study(agents=['estochad'], rounds=2**22)", 64 * 2**22
    compare("a round", SETUP, plays | {"`estochad`, in a study of 64 games": sweep})
    firsts = {
        name: (f"sp.play(a=anew({agent}), rounds=10**5, **{keys})", 1)
        for name, (agent, keys, _) in FORMS.items()
        if agent in ("CompiledSoftmax", "WithArrays")
    }
    compare("a first match of 100,000 rounds", SETUP, firsts)
