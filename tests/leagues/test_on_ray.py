"""Leagues on real workers."""

import os
import re
import time
from collections import Counter

import pytest

from tests.leagues.support import STRENGTHS, assert_same, duel, hold

pytestmark = pytest.mark.slow


class Traveller:
    def __init__(self, name, log):
        self.name, self.log, self.weights = name, log, bytes(10**6)

    def __setstate__(self, state):
        vars(self).update(state)
        with open(self.log, "a") as log:
            print(self.name, os.getpid(), file=log)


def test_workers_change_nothing_and_an_entrant_goes_to_each_once(tmp_path):
    def play(a, b, seed):
        time.sleep(0.05 if seed % 100 == 0 else 0.0005)
        return duel(STRENGTHS[a.name], STRENGTHS[b.name], seed)

    entrants = {name: Traveller(name, tmp_path / "arrivals") for name in STRENGTHS}
    on_ray = hold(tmp_path / "ray", entrants, play, battles=1500, workers=2)
    arrivals = Counter((tmp_path / "arrivals").read_text().splitlines())
    assert set(arrivals.values()) == {1}
    assert_same(on_ray, hold(tmp_path / "here", battles=1500))


@pytest.mark.parametrize(
    ("fault", "error"),
    [(lambda: os._exit(1), "The worker died 3 times"), (lambda: time.sleep(999), "overran")],
    ids=["exits", "sleeps"],
)
def test_a_battle_that_takes_its_worker_with_it_loses_no_other(tmp_path, fault, error):
    whole = hold(tmp_path, pairing="all").log
    a, b, _, unlucky = whole.values[200]

    def play(first, second, seed):
        return fault() if (first, seed) == (STRENGTHS[a], unlucky) else duel(first, second, seed)

    with pytest.warns(RuntimeWarning, match=f"{a} against {b}, seed {unlucky}: .*{error}"):
        league = hold(tmp_path, play=play, pairing="all", battle_timeout=1, workers=2)
    assert league.log.values.tolist() == whole.drop(200).values.tolist()


def test_the_example_certifies_a_bot_that_searches_most(selfplay, request):
    example = request.config.rootpath / "examples" / "connect_four.py"
    code, out, _ = selfplay(f"league {example} --within 0.2")
    assert code == 0
    assert re.search(r"no entrant beats (the mix of )?150 simulations", out)
