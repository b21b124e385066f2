"""A match gives the same bits in numba's loops, alone in one lane, and in any party."""

import numpy as np
import pytest

import selfplay as sp
from selfplay.agents.catalogue import agent_of, built_in
from selfplay.experiments import backlog
from selfplay.experiments.parties import in_parties
from selfplay.experiments.plan import plan_of
from selfplay.experiments.setups import Task
from selfplay.experiments.studies import study_of
from selfplay.kernels.lanes.program import Lanes
from selfplay.match import lanes
from selfplay.match.match import WORTH_SPECIALISING
from selfplay.match.parties import PARTY, play_together
from tests.agents.papers import PAPERS, Exp3IX, Uncoupled
from tests.match.support import differences

RULES = [
    name
    for name in built_in()
    if name not in ("fixed", "roshambo") and "oracle" not in name and agent_of(name).lane_kind
]
SETTINGS = [
    ((3, 4), {"feedback": "expected", "updates": "alternating", "averaging": "quadratic"}),
    ((3, 2, 3), {"noise": "bernoulli", "record": True}),
    ((2, 3, 2), {"feedback": "expected", "noise": "gaussian:0.2", "units": "game"}),
    ((2, 3), {"updates": "alternating", "averaging": "linear"}),
]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def games(shape, count):
    losses = (10 ** (k % 3) * np.random.default_rng(k).random(shape) for k in range(count))
    return [sp.Game(loss=loss, name=f"game {k}") for k, loss in enumerate(losses)]


def compiled(cls):
    return sp.compiled(type(cls.__name__, (cls,), {}))


def assert_same_in_lanes(a, b, shape, seeds, **settings):
    def matches():
        seeded = zip(games(shape, len(seeds)), seeds, strict=True)
        return [sp.Match(game, a, b, rounds=700, seed=seed, **settings) for game, seed in seeded]

    together = matches()
    if together[1:]:
        assert play_together(together, lambda _: None) == together
    else:
        together[0]._play_until(700, lanes.rounds_of([together[0]._loop], 700, 1), None)
    for match, alone in zip(together, matches(), strict=True):
        assert not differences(match.result(), alone.advance().result())
        np.testing.assert_array_equal(match.recorded, alone.recorded)


@pytest.mark.parametrize(
    "agent", [*RULES, *PAPERS], ids=lambda value: getattr(value, "__name__", value)
)
def test_every_learner_keeps_its_bits(agent):
    """Each meets one of the settings, and one of the ways to fill the lanes."""
    number = [*RULES, *PAPERS].index(agent)
    shape, settings = SETTINGS[number % len(SETTINGS)]
    seeds = [[0], [1, 1, 1], [0, 1, 2, 3, 4]][number % 3]
    agent = agent if isinstance(agent, str) else compiled(agent)
    assert_same_in_lanes(agent, "regret-matching", shape, seeds, **settings)


def test_so_does_a_learner_that_reads_x_under_bandit_feedback():
    @sp.compiled
    class Linear:
        def start(self, contexts, actions, rng, features):
            self.w = np.zeros((actions, features))

        def strategy(self, context, x):
            weights = np.exp(-self.w @ x)
            return 0.9 * weights / weights.sum() + 0.1 / len(weights)

        def update(self, context, losses, x):
            self.w += 0.01 * np.outer(losses, x)

    assert_same_in_lanes(Linear, "exp4p", (2, 3, 3, 2), [0, 1], feedback="bandit")


@pytest.mark.parametrize(
    ("shape", "count", "settings"),
    [
        ((48, 64), 16, {"feedback": "exact"}),
        ((51, 50), 5, {"feedback": "expected", "updates": "alternating", "noise": "bernoulli"}),
        ((70, 49), 11, {"feedback": "expected", "averaging": "linear"}),
    ],
)
def test_matches_that_share_a_large_matrix_keep_their_bits(shape, count, settings):
    def matches():
        agents = [
            f"optimistic-hedge:eta={k + 1}" if k % 3 else "regret-matching+" for k in range(count)
        ]
        return [
            sp.Match(
                game,
                a,
                "exp4" if k == 1 and "noise" in settings else a,
                rounds=40,
                seed=k,
                **settings,
            )
            for k, a in enumerate(agents)
        ]

    (game,) = games(shape, 1)
    together = matches()
    assert play_together(together, lambda _: None) == together
    for match, alone in zip(together, matches(), strict=True):
        assert not differences(match.result(), alone.advance().result())


@pytest.fixture
def widths(monkeypatch):
    """How many matches each call of a traced loop plays."""
    found, run = [], Lanes.run
    monkeypatch.setattr(
        Lanes, "run", lambda self, *ends: found.append(len(self._lanes)) or run(self, *ends)
    )
    return found


def study(agents, count=2 * PARTY + 2, **keys):
    keys = {"rounds": 2**16, "seeds": 1, "workers": 0, "report": False} | keys
    return sp.study(games=games((2, 3), count), agents=agents, **keys)


@pytest.mark.parametrize(
    ("agents", "settings"),
    [
        (["regret-matching+"], {"feedback": "exact", "updates": "alternating"}),
        (["optimistic-hedge", "optimistic-hedge:eta=0.4"], {"feedback": "expected"}),
        ([compiled(Uncoupled)], {"feedback": "bandit", "noise": "bernoulli"}),
    ],
)
def test_a_study_fills_the_lanes_and_gives_each_match_its_own_bits(agents, settings, widths):
    results = study(agents, **settings)
    assert max(widths) > 1 == min(widths) - 1
    for stored in results:
        agent = stored.a if stored.a in agents else agents[0]
        alone = sp.play(stored.game, agent, rounds=2**16, **settings)
        for name, array in vars(alone).items():
            if isinstance(array, np.ndarray):
                assert array.tobytes() == getattr(stored, name).tobytes(), name


@sp.compiled
class Fragile(Exp3IX):
    def __init__(self, fault, when):
        self.fault, self.when = fault, when

    def update(self, context, losses, action, loss, t):
        super().update(context, losses, action, loss)
        if t == self.when:
            if self.fault == 1.0:
                self.L[context, action + 3] = 0
            elif self.fault == 2.0:
                self.L[context] = np.nan
            while self.fault == 3.0:
                self.L[context, 0] += 1


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_learner_that_fails_in_one_lane_names_its_round_and_harms_no_other(widths):
    faults = {"index": 1.0, "nan": 2.0, "endless": 3.0, "sound": 0.0}
    agents = {name: Fragile(fault, 5000.0) for name, fault in faults.items()}
    keys = {
        "rounds": WORTH_SPECIALISING,
        "move_timeout": 0.5,
        "seeds": 1,
        "workers": 0,
        "report": False,
    }
    (game,) = games((2, 3), 1)
    results = sp.study(games=game, pairings=[[agent, "hedge"] for agent in agents.values()], **keys)
    assert max(widths) == 4
    found = [(failure.round, failure.traceback) for failure in results.failures]
    assert [round for round, _ in found] == [5000, 5001, 5000]
    for (_, said), wanted in zip(found, ("IndexError", "gave [nan nan]", "timeout"), strict=True):
        assert wanted in said
    (stored,) = results
    assert (
        stored.nash_gap
        == sp.play(game, agents["sound"], "hedge", rounds=WORTH_SPECIALISING).nash_gap
    )


def sizes_of_parties(workers, **keys):
    plan = plan_of(study_of({"rounds": 2**18, "games": games((2, 2, 3), 5)} | keys))
    tasks = [Task(setup, seed) for setup, group in plan.setups.values() for seed in group.seeds]
    parties = in_parties(tasks, workers)
    assert sorted(id(task) for party in parties for task in party) == sorted(map(id, tasks))
    assert all(len({task.setup.party for task in party}) == 1 for party in parties)
    return sorted(map(len, parties), reverse=True)


def test_parties_fill_the_lanes_and_then_the_workers():
    sweep = [{"name": "hedge", "eta": [0.1, 0.2]}]
    assert sizes_of_parties(1, agents=sweep, seeds=2) == [8, 8, 2, 2]
    assert sizes_of_parties(4, agents=sweep, seeds=2) == [5, 5, 5, 5]
    assert sizes_of_parties(1, agents=[compiled(Exp3IX)], seeds=3) == [5, 5, 5]
    assert sizes_of_parties(1, agents=[compiled(Exp3IX)], seeds=3, games=games((2, 3), 7)) == [
        16,
        5,
    ]
    assert sizes_of_parties(1, agents=[Exp3IX, "best-response"], seeds=1) == [1] * 10
    assert sizes_of_parties(1, agents=sweep, seeds=1, rounds=5000) == [1] * 10


class Remembers(Exp3IX):
    def update(self, context, losses):
        self.past = [*getattr(self, "past", []), losses][-3:]


@pytest.mark.parametrize(("agents", "times"), [([Exp3IX, Uncoupled], 1), ([Remembers], 0)])
def test_a_slow_learner_that_could_be_traced_is_told_so_once(agents, times, monkeypatch, capsys):
    monkeypatch.setattr(backlog, "LONG_SECONDS", 0)
    study(agents, 4, rounds=20)
    assert capsys.readouterr().err.count("@sp.compiled") == times


@pytest.mark.parametrize(
    ("a", "b", "settings"),
    [
        ("hedge:eta=1,decay=0.5,explore=0.1", "exp3-ix:eta=1,decay=0.5", {"feedback": "bandit"}),
        ("mmd:decay=0.3,reference=0.2/0.8", "ogda:eta=1,decay=1", {"feedback": "expected"}),
        ("m2wu:explore=0.2", "rm+:explore=0", {"feedback": "expected", "averaging": "linear"}),
        ("exp3", "hedge", {"noise": "bernoulli:0/100"}),
    ],
)
def test_the_options_of_baselines_keep_their_bits(a, b, settings):
    assert_same_in_lanes(a, b, (2, 2, 3), [0, 0, 1], **settings)


@pytest.mark.parametrize("feedback", ["full", "expected"])
def test_so_does_a_bot_that_sees_the_mix_of_one_that_counts_its_calls(feedback):
    @sp.compiled
    class Counting:
        def start(self):
            self.calls = 0

        def strategy(self):
            self.calls += 1
            return np.array([1, self.calls % 5, 2]) / (3 + self.calls % 5)

    @sp.compiled
    class Mimic:
        def strategy(self, their_mix):
            return their_mix[::-1]

    assert_same_in_lanes(Counting, Mimic, (2, 3, 3), [0, 1], feedback=feedback)


@pytest.mark.parametrize("shared", [True, False])
def test_so_do_games_on_long_schedules(shared):
    def matches():
        for seed, game in enumerate(games((3, 2, 2), 3)):
            schedule = np.random.default_rng(0 if shared else seed).integers(3, size=100_000)
            yield sp.Match(game.replace(schedule=schedule), "omwu", rounds=700, seed=seed)

    together = list(matches())
    assert play_together(together, lambda _: None) == together
    for match, alone in zip(together, matches(), strict=True):
        assert not differences(match.result(), alone.advance().result())
