"""Users' compiled methods keep their short-lived arrays on the stack, where there is room."""

from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import psutil
import pytest

import selfplay as sp

GAME = sp.Game(loss=np.random.default_rng(0).random((2, 3, 4)))
LONG = 2**15  # rounds, from which on the methods are compiled for their arrays' widths


class Churner:
    """It holds arrays across many more, of sizes on both sides of the stack's room."""

    def start(self, contexts, actions, rng):
        self.totals = np.zeros((contexts, actions))

    def strategy(self, context, t):
        held = self.totals[context] * 1.0
        kept = [held + 1]
        for size in (3, 450, 3, 520, 0, 3):
            scratch = np.ones(size + t % 3)
            held = held + scratch.sum() / 1024
            kept.append(held[::-1].copy())
        scores = kept[0] + kept[-1][::-1] + kept[2][::-1]
        weights = 1 / (1 + scores - scores.min())
        return weights / weights.sum()

    def update(self, context, losses):
        self.totals[context] += np.sort(np.concatenate((losses, losses)))[0] + losses


CompiledChurner = sp.compiled(type("CompiledChurner", (Churner,), {}))


def totals(bot, rounds, seed=0):
    return sp.Match(GAME, bot, "uniform", rounds=rounds, seed=seed).advance(300).learner_a.totals


@pytest.mark.parametrize("rounds", [300, LONG])
def test_they_give_what_python_gives(rounds):
    np.testing.assert_allclose(totals(CompiledChurner, rounds), totals(Churner, 300), rtol=1e-12)
    played, twin = (sp.play(GAME, bot, "uniform", rounds=300) for bot in (CompiledChurner, Churner))
    assert (played.frequencies_a == twin.frequencies_a).all()


def test_arrays_on_the_heap_are_freed():
    def held():
        sp.play(GAME, CompiledChurner, "uniform", rounds=LONG)
        return psutil.Process().memory_info().rss

    before = held()
    assert held() - before < 20e6  # the large ones come to 130 MB


def test_matches_in_several_threads_share_no_room():
    def play(seed):
        return sp.play(GAME, CompiledChurner, "uniform", rounds=LONG, seed=seed).regret_a

    alone = list(map(play, range(4)))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(play, range(4))) == alone


@numba.njit(parallel=True)
def spread_out(losses):
    out = np.empty(len(losses))
    for i in numba.prange(len(losses)):
        out[i] = (losses * 1.0)[i]
    return out


KEPT = []


def keep(array):
    KEPT.append(array)


@numba.njit
def handed_to_python(losses):
    own = losses * 1.0
    with numba.objmode():
        keep(own)
    return own


@pytest.mark.slow
@pytest.mark.parametrize("helper", [handed_to_python, spread_out])
def test_an_array_that_may_be_shared_stays_on_the_heap(helper):
    @sp.compiled
    class Sharer(Churner):
        def strategy(self, context):
            return self.totals[context].argmin()

        def update(self, context, losses):
            self.totals[context] += helper(losses)

    KEPT.clear()
    found = totals(Sharer, 300)
    assert found.sum() > 300
    if helper is handed_to_python:
        np.testing.assert_allclose(np.sum(KEPT, axis=0), found.sum(0))


@pytest.mark.parametrize("rounds", [300, LONG])
@pytest.mark.parametrize(("fault", "error"), [(0, "IndexError"), (1, "ZeroDivisionError")])
def test_the_checks_hold_in_both_builds(fault, error, rounds):
    @sp.compiled
    class Faulty:
        def start(self):
            self.fault, self.unused = fault, np.array(0.0)

        def strategy(self, t):
            return int(np.zeros(3)[t // 50 * 3 * (1 - self.fault)]) // (t - 50 * self.fault)

    with pytest.raises(sp.LearnerError, match=f"(?s)round 50.*{error}"):
        sp.play(GAME, Faulty, "uniform", rounds=rounds)
