import numpy as np

import selfplay as sp

STRENGTHS = {"ant": 1.0, "bee": 1.5, "cat": 2.0, "dog": 3.0}


def duel(a, b, seed):
    return np.random.default_rng(seed).random() < a / (a + b)


def hold(out, entrants=STRENGTHS, play=duel, **keys):
    limit = {} if "within" in keys else {"battles": 400}
    return sp.league(entrants, play, out=out, **{"workers": 0, "report": False} | limit | keys)


def assert_same(one, other):
    assert one.log.equals(other.log)
    assert (one.mix, one.bound, one.failures) == (other.mix, other.bound, other.failures)


def with_entrant(league, name):
    return int((league.log[["a", "b"]] == name).any(axis=1).sum())
