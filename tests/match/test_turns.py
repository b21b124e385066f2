"""Matches that take turns in one loop give the bits that each gives alone."""

import numpy as np
import pytest

import selfplay as sp
from selfplay.experiments.plan import plan_of
from selfplay.experiments.setups import Task, gathered, in_parties
from selfplay.experiments.studies import study_of
from selfplay.match import turns
from selfplay.match.match import WORTH_SPECIALISING
from tests.match.support import differences

GAMES = [
    sp.Game(loss=10**seed * np.random.default_rng(seed).random((2, 3)), name=f"game {seed}")
    for seed in range(6)
]
ROUNDS = WORTH_SPECIALISING + 5


@pytest.mark.parametrize(
    ("agents", "settings"),
    [
        (["regret-matching+"], {"feedback": "exact", "updates": "alternating"}),
        (["optimistic-hedge:eta=0.1", "optimistic-hedge:eta=0.4"], {"feedback": "expected"}),
        (["estochad"], {"feedback": "expected", "noise": "bernoulli", "averaging": "linear"}),
    ],
)
def test_a_study_in_turns_gives_each_match_its_own_bits(agents, settings, tmp_path, monkeypatch):
    sizes, packed = [], turns.Turns
    monkeypatch.setattr(turns, "Turns", lambda rows: sizes.append(len(rows)) or packed(rows))
    keys = {"rounds": ROUNDS, "out": tmp_path, "workers": 0, "report": False, **settings}
    results = sp.study(games=GAMES, agents=agents, seeds=1, seed=3, **keys)
    assert sum(sizes) >= len(GAMES) * len(agents) - 1
    assert max(sizes) == turns.PARTY
    for stored in results:
        alone = sp.play(stored.game, stored.a, rounds=ROUNDS, seed=3, **settings)
        assert stored.curves.keys() == alone.curves.keys()
        for name, array in vars(alone).items():
            if isinstance(array, np.ndarray):
                assert array.tobytes() == getattr(stored, name).tobytes(), name


def test_matches_whose_structs_differ_are_played_one_by_one():
    def matches():
        agents = "optimistic-hedge", "optimistic-hedge:eta=0.1"
        return [sp.Match(GAMES[0], one, feedback="expected", rounds=ROUNDS) for one in agents]

    turns.play_out(together := matches(), lambda _: None)
    for match, alone in zip(together, matches(), strict=True):
        assert not differences(match.result(), alone.advance().result())


def test_fellows_are_gathered_and_no_task_is_lost():
    keys = {"games": GAMES, "agents": ["hedge", "uniform", "regret-matching+"], "rounds": ROUNDS}
    design = study_of(keys | {"feedback": "expected", "seeds": 1})
    tasks = [Task(setup, 0) for setup, _ in plan_of(design).setups.values()]
    parties = list(in_parties(gathered(tasks)))
    assert sorted(id(task) for party in parties for task in party) == sorted(map(id, tasks))
    sizes = {name: [] for name in keys["agents"]}
    for party in parties:
        (name,) = {task.setup.a.name for task in party}
        sizes[name].append(len(party))
    assert sizes == {"hedge": [4, 2], "uniform": [1] * 6, "regret-matching+": [4, 2]}
