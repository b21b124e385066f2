"""The oracle learners: what they ask, how they weigh the answers, and how well they play."""

import math
import pickle

import numpy as np
import pytest

import selfplay as sp
from selfplay.agents.base import Briefing
from selfplay.agents.catalogue import agent_of, default_agent
from selfplay.agents.learner import Observation
from selfplay.games.policies import class_of
from selfplay.match.match import Match
from selfplay.match.prepared import PreparedGame
from selfplay.match.settings import Settings

RNG = np.random.default_rng(0)
X = RNG.random((30, 3))
GAME = sp.Game(loss=RNG.random((30, 3, 2)) / 2 + np.eye(3, 2) * X[:, :1, None], x=X)


class Tables:
    """An exact oracle that keeps its questions."""

    exact = True

    def __init__(self):
        self.asked = []

    def best_response(self, x, costs):
        self.asked.append(costs)
        return costs.argmin(1)


def feed(agent, oracle, rounds, rows=30):
    """Teach a learner random losses, and yield before each update."""
    rng, pause = np.random.default_rng(1), 0
    learner = agent_of(agent).learner(Briefing(class_of(GAME.views[0], oracle)))
    for t in range(rounds):
        if began := t == pause:
            learner.advance(t)
            pause = learner.next_pause(t)
        row, losses = int(rng.integers(rows)), rng.random(3)
        seen = Observation(t + 1, row, X[row], losses=losses)
        yield learner, seen, began
        learner.learn(seen)


def test_probabilities_and_frequencies_match_a_plain_twin():
    oracle, pool, sums, played = Tables(), {}, np.zeros((30, 3)), np.zeros((30, 3))
    last, eta = 0, 1.0
    for learner, seen, began in feed("oracle-estochad:pool=4,step=2,every=1,share=1", oracle, 300):
        if began:
            t = seen.t - 1
            questions = oracle.asked[-2:]
            assert questions[0] == pytest.approx(sums)
            sums *= (t / (t + max(math.ceil(math.sqrt(t)), 1))) ** 4
            last, eta = eta, 2 / math.sqrt(max(t, 1))
            pool = {policy: weight ** (eta / last) for policy, weight in pool.items()}
            share = min(1 / math.sqrt(max(t, 1)), 0.5)
            for answer in (tuple(costs.argmin(1)) for costs in reversed(questions)):
                if answer not in pool and len(pool) == 4:
                    del pool[min(pool, key=pool.get)]
                others = sum(weight for policy, weight in pool.items() if policy != answer)
                pool[answer] = max(pool.get(answer, 0), others * share / (1 - share) or 1)
        mix = sum(weight * np.eye(3)[list(h)] for h, weight in pool.items()) / sum(pool.values())
        assert learner.play_mix(seen, 3) == pytest.approx(mix[seen.cell], abs=1e-9)
        played += mix
        sums[seen.cell] += seen.losses
        pool = {h: w * math.exp(-eta * seen.losses[h[seen.cell]]) for h, w in pool.items()}
    learner.publish()
    assert learner.frequencies().means == pytest.approx(played / 300)


def test_it_asks_about_seen_rows_only_and_about_the_root_of_n_times():
    oracle = Tables()
    list(feed("oracle-estochad", oracle, 10_000, rows=20))
    assert 90 <= len(oracle.asked) <= 110
    assert not np.array(oracle.asked)[:, 20:].any()


class Climber:
    """In each context it names the highest number that its opponent has, short of the top one."""

    def __init__(self, most_rungs):
        self.most_rungs = most_rungs

    def start(self, contexts, actions, rng):
        self.pure, self.rung = np.eye(actions), np.zeros(contexts, dtype=int)

    def strategy(self, context):
        return self.pure[self.rung[context]]

    def update(self, context, losses, *, opponent_action):
        rung = self.rung[context]
        highest = min(rung + self.most_rungs, len(self.pure) - 2)
        self.rung[context] = np.clip(opponent_action, rung, highest)


@pytest.mark.parametrize("feedback", ["full", "informed"])
@pytest.mark.parametrize(
    ("rows", "slope", "most_rungs"), [(1, 0, 99), (1, 0, 1), (1, 0.1, 99), (3, 0, 99)]
)
def test_a_climber_takes_little(rows, slope, most_rungs, feedback):
    """A loses unless its number is the higher, and with a slope high numbers cost a little."""
    actions, rounds = 80, 2**13
    loss = np.triu(np.ones((rows, actions, actions))) + slope * np.linspace(0, 1, actions)[:, None]
    prepared = PreparedGame.of(sp.Game(loss=loss, x=np.arange(rows)), "trees:2,tabular")
    agents = agent_of(default_agent(feedback, prepared.classes)), agent_of(Climber(most_rungs))
    match = Match.__new__(Match)  # which need not wait for V
    match._begin(prepared, agents, Settings.of(rounds, feedback=feedback, checkpoints=[rounds]), 0)
    root = math.sqrt(rounds * (1 if feedback == "full" else actions))
    assert match.advance().regret_a < 2 * root


@pytest.mark.parametrize("feedback", ["full", "bandit", "informed", "expected", "exact"])
def test_the_true_gap_falls_on_trees(feedback):
    rounds = 2**11 if feedback == "exact" else 2**16
    settings = {"feedback": feedback, "checkpoints": [rounds // 64, rounds]}
    early, late = sp.play(GAME, policies="trees:2", **settings).nash_gap_curve / GAME.range
    assert late < min(early / 3, 0.03)


@pytest.mark.parametrize("feedback", ["full", "bandit"])
def test_best_response_takes_little(feedback):
    settings = {"policies": "trees:2,tabular", "feedback": feedback, "rounds": 2**16}
    assert sp.play(GAME, None, "best-response", **settings).regret_a < 3 * 2**8 * GAME.range


@pytest.mark.parametrize("policies", ["tabular", "stumps"])
def test_it_plays_classes_that_have_weights_too(policies):
    result = sp.play(GAME, "oracle-estochad", policies=policies, rounds=2**15)
    assert result.nash_gap < 0.04 * GAME.range


def test_a_copy_in_mid_play_ends_with_the_same_bits():
    match = sp.Match(GAME, policies="trees:1", rounds=3000).advance(1234)
    copied = pickle.loads(pickle.dumps(match))
    assert (copied.advance().frequencies_a == match.advance().frequencies_a).all()


@pytest.mark.parametrize("option", ["pool=1", "pool=2.5", "step=0", "share=-1"])
def test_bad_options_are_refused(option):
    with pytest.raises(sp.InputError, match=option.split("=")[0]):
        agent_of(f"oracle-estochad:{option}")
