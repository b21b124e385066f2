"""Tables, trees and lists give the probabilities of a plain listing of the policies."""

import itertools
import math

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.stats import chisquare

import selfplay as sp
from selfplay.agents.base import Briefing
from selfplay.agents.catalogue import agent_of
from selfplay.agents.learner import Observation
from selfplay.games.policies import class_of
from tests.agents import twins

ROUNDS = 40
UNIT = np.linspace(0, 1, 4)
LIST = [[0, 1, 2, 0], [0, 1, 1, 1], [2, 2, 0, 1], [0, 0, 2, 1], [2, 2, 0, 0]]

# agent: (tuning, which inputs make the partition, whether it resets)
AGENTS = {
    "estochad": (lambda log, t, k: {"eta": math.sqrt(2 * log / t)}, "all", True),
    "bandit-estochad": (twins.exp4_ix, "all", True),
    "bandit-estochad:rule=exp4p": (twins.exp4p, "all", True),
    "hedge": (lambda log, t, k: {"eta": math.sqrt(8 * log / t)}, "none", False),
    "hedge:eta=0.03": (lambda log, t, k: {"eta": 0.03}, "none", False),
    "exp4": (lambda log, t, k: twins.exp4_ix(log, ROUNDS, k) | {"gamma": 0}, "none", False),
    "exp4-ix": (lambda log, t, k: twins.exp4_ix(log, ROUNDS, k), "none", False),
    "exp4p": (lambda log, t, k: twins.exp4p(log, ROUNDS, k), "none", False),
    "estochad+:cover=1,step=3": (lambda log, t, k: {"eta": 3 * math.sqrt(log / t)}, "cover", False),
    "bandit-estochad+:cover=1,step=2,bias=0.5": (
        lambda log, t, k: twins.exp4_ix(2 * log, t, k) | {"baseline": True},
        "cover",
        False,
    ),
}


class Setting:
    """A class on a small game, with the plain listing that should match it."""

    def __init__(self, name):
        self.name, self.actions = name, 2 if name == "one-sided" else 3
        kind, _, where = name.partition(" on ")
        if kind in ("tabular", "constant", "list") or where:
            shape, self.policies = {"labels": [[7, 1, 3, 2]]}, LIST if kind == "list" else kind
            contexts = (4,)
        else:
            contexts = (3, 3) if kind == "stumps" else (3,)
            shape, self.policies = {"edges": [UNIT] * len(contexts)}, kind
        if where == "rows":  # two of them agree on the first feature, and one has a gap
            shape = {"x": [[7, 0], [1, 5], [7, 2], [None, 1]]}
            shape["x"] = [row[: 1 + (kind == "stumps")] for row in shape["x"]]
        self.game = sp.Game(loss=np.zeros((*contexts, self.actions, 1)), **shape)
        self.kind, self.grid = kind, self.game.grid

    def learner(self, agent, rounds=ROUNDS):
        policy_class = class_of(self.game.views[0], self.policies)
        return agent_of(agent).learner(Briefing(policy_class, rounds=rounds))

    def draw(self, rng):
        if not self.grid.continuous:
            cell = int(rng.choice(4, p=[0.5, 0.3, 0.15, 0.05]))
            return cell, tuple(self.grid.points[cell])
        x = rng.random(len(self.grid.shape)).round(2) * 0.999  # rounded, so that inputs repeat
        return int(np.ravel_multi_index((x * 3).astype(int), self.grid.shape)), tuple(x)

    def partition(self, inputs, which):
        everywhere = [tuple(point) for point in self.grid.points]
        if which == "none" or (which == "cover" and not self.grid.continuous):
            inputs, which = everywhere, "none"
        if self.kind == "constant":
            return twins.switching_policies({}, self.actions, 0)[: self.actions if inputs else 1]
        if self.kind == "tabular":
            return twins.tables(inputs, self.actions)
        if self.kind == "list":
            groups = {}
            for policy in LIST:
                groups.setdefault(tuple(policy[everywhere.index(x)] for x in inputs), policy)
            return [lambda x, p=p: p[everywhere.index(x)] for p in groups.values()]
        cuts = {}
        for axis in range(len(self.grid.features)):
            values = [x[axis] for x in inputs]
            covered = sorted(set(values[: math.ceil(math.sqrt(len(values)))]))[1:]
            cuts[axis] = covered if which == "cover" else twins.midpoints(values)
        switches = int(self.kind.partition(":")[2] or 1)
        if self.grid.continuous and which == "none":
            cuts = {axis: list(UNIT[1:-1]) for axis in cuts}
        return twins.switching_policies(cuts, self.actions, switches, self.kind == "one-sided")

    def twin(self, tuning, which, reset):
        return twins.ListingTwin(lambda xs: self.partition(xs, which), self.actions, tuning, reset)


def rounds_of(setting, learner, twin, losses_at, rounds, rng, period=None):
    """Feed both the same rounds, and yield before each update."""
    inputs = [setting.draw(rng) for _ in range(period or rounds)]
    for t in range(rounds):
        if t & (t - 1) == 0:
            learner.advance(t)
            twin.advance(t)
        cell, x = inputs[t % len(inputs)]
        yield cell, x
        action = learner.act(
            Observation(1, cell, np.array(x)), int(rng.integers(2**63)) * 2, weight=0.0
        )
        losses = losses_at(t, x)
        learner.learn(Observation(1, cell, np.array(x), action, losses[action], losses))
        twin.learn(x, action, losses)


ORDERED = ["thresholds", "one-sided", "piecewise:2", "stumps", "thresholds on contexts"]
ON_ROWS = ["tabular on rows", "thresholds on rows", "stumps on rows"]


@pytest.mark.parametrize("name", ["tabular", "constant", "list", *ORDERED, *ON_ROWS])
@pytest.mark.parametrize("agent", AGENTS)
def test_probabilities_match_the_listing(agent, name):
    setting, rng = Setting(name), np.random.default_rng(0)
    learner, twin = setting.learner(agent), setting.twin(*AGENTS[agent])
    losses = rng.random((ROUNDS, setting.actions))
    for cell, x in rounds_of(setting, learner, twin, lambda t, x: losses[t], ROUNDS, rng):
        assert learner.mix(Observation(1, cell, np.array(x)), setting.actions) == pytest.approx(
            twin.mix(x), abs=1e-9
        )


@pytest.mark.parametrize("name", ["tabular", "list", "piecewise:3 on contexts", *ORDERED])
def test_policies_come_back_from_log_weights_below_minus_ten_thousand(name):
    setting, rng = Setting(name), np.random.default_rng(1)
    learner = setting.learner("hedge:eta=40", 1400)
    twin = setting.twin(lambda log, t, k: {"eta": 40}, "none", False)
    lowest, undecided = 0, 0

    def losses_at(t, x):
        """One action pulls ahead, the opposite losses level all policies, and small ones follow."""
        if t >= 1200:
            return rng.random(setting.actions) / 100
        favouring_1 = 1 - np.eye(setting.actions)[1]
        return favouring_1 if t < 600 else 1 - favouring_1

    for cell, x in rounds_of(setting, learner, twin, losses_at, 1400, rng, period=600):
        expected = twin.mix(x)
        assert learner.mix(Observation(1, cell, np.array(x)), setting.actions) == pytest.approx(
            expected, abs=1e-9
        )
        lowest = min(lowest, *twin.log_weights())
        undecided += lowest < -10_000 and max(expected) < 0.99
    assert undecided > 50


def test_a_rare_actions_large_charge_is_exact_at_a_small_step():
    setting, x, losses = Setting("constant"), (0.0,), np.array([1.0, 0.0, 0.0])
    learner = setting.learner("bandit-estochad+:step=0.05")
    eta = 0.05 * math.sqrt(math.log(3) / 3)
    tuning = {"eta": eta, "gamma": 0.05 * eta, "baseline": True}
    twin = setting.twin(lambda log, t, k: tuning, "none", False)
    learner.advance(0)
    twin.advance(0)
    for t in range(200):
        learner.learn(Observation(1, 0, np.array(x), t % 3, losses[t % 3], losses))
        twin.learn(x, t % 3, losses)
        assert learner.mix(Observation(1, 0, np.array(x)), 3) == pytest.approx(
            twin.mix(x), rel=1e-9, abs=1e-150
        )
    assert twin.mix(x)[0] < 0.001


@pytest.mark.parametrize("step", [0.5, 4])
def test_the_baseline_keeps_the_mean_of_exp4_ix_estimates(step):
    losses, x = np.array([0.9, 0.5, 0.7]), np.zeros(1)
    charges = []
    for action in range(3):
        learner = Setting("constant").learner(f"bandit-estochad+:step={step}")
        learner.advance(0)
        for earlier in (0, 1, 2, 0):
            learner.learn(Observation(1, 0, x, earlier, losses[earlier], losses))
        p, before = (
            learner.mix(Observation(1, 0, x), 3).copy(),
            learner.weights.array.totals[0].copy(),
        )
        learner.learn(Observation(1, 0, x, action, losses[action], losses))
        charges.append(learner.weights.array.totals[0] - before)
    gamma = 0.05 * step * math.sqrt(math.log(3) / 3)
    assert np.ptp(p @ charges - p * losses / (p + gamma)) < 1e-12  # equal but for a common shift


def trained(name, rounds=ROUNDS, agent="estochad"):
    setting, rng = Setting(name), np.random.default_rng(2)
    learner, twin = setting.learner(agent), setting.twin(*AGENTS[agent])
    steps = rounds_of(setting, learner, twin, lambda t, x: rng.random(setting.actions), rounds, rng)
    return setting, learner, twin, steps


def function_at(strategy, x):
    return sum(steps.at(np.array([x[steps.axis]]))[0] for steps in strategy.steps)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["thresholds", "one-sided", "piecewise:2", "piecewise:3", "stumps"]
)
def test_whole_policies_are_drawn_as_often_as_their_weights_say(name):
    setting, learner, twin, steps = trained(name, rounds=7)
    list(steps)
    rng, draws = np.random.default_rng(3), 20_000
    probes = np.linspace(0, 0.999, 400)[:, None] * np.ones(len(setting.grid.shape))
    forest, cuts = learner.weights.forest, learner.weights.forest.starts
    counts = {}
    for _ in range(draws):
        forest.jumps[:] = 0
        x = probes[rng.integers(400)]
        action = learner.act(Observation(1, 0, x), int(rng.integers(2**64, dtype=np.uint64)))
        _, start, cells, _ = tree = next(t for t in forest.trees if forest.jumps[t[1]].any())
        policy = forest.jumps[start : start + cells].cumsum(0).argmax(1)
        assert action == policy[cuts[start : start + cells].searchsorted(x[0], "right") - 1]
        key = (tree[0] if np.ptp(policy) else 0, tuple(policy))
        counts[key] = counts.get(key, 0) + 1

    weights = np.exp(twin.log_weights())
    expected = {}
    for h, weight in zip(twin.policies, weights, strict=True):
        per_axis = [
            (axis, tuple(h(np.eye(2)[axis] * max(cut, 0)) for cut in cuts[start : start + cells]))
            for axis, start, cells, _ in forest.trees
        ]
        expected[next((p for p in per_axis if np.ptp(p[1])), per_axis[0])] = weight / weights.sum()
    assert counts.keys() <= expected.keys()
    observed = [counts.get(key, 0) for key in expected]
    assert chisquare(observed, draws * np.array(list(expected.values()))).pvalue > 1e-4


@pytest.mark.parametrize("agent", ["estochad", "hedge", "exp4p"])
@pytest.mark.parametrize("name", ["thresholds", "piecewise:2", "stumps"])
def test_counted_mixes_average_to_the_listings(name, agent):
    setting, learner, twin, steps = trained(name, rounds=28, agent=agent)
    probes = np.random.default_rng(4).random((12, len(setting.grid.shape)))
    summed = np.zeros((12, 3))
    for t, (cell, x) in enumerate(steps, start=1):
        learner.play_mix(Observation(t, cell, np.array(x)), 3, float(t))
        summed += t * np.array([twin.mix(x) for x in probes])
    learner.publish()
    found = np.array([function_at(learner.frequencies(), x) for x in probes])
    assert found == pytest.approx(summed / summed.sum(1, keepdims=True), abs=1e-9)
    latest = np.array([function_at(learner.latest(), x) for x in probes])
    assert latest == pytest.approx(np.array([twin.mix(x) for x in probes]), abs=1e-9)


@pytest.mark.parametrize("agent", ["estochad", "estochad+:cover=9,step=3"])
def test_halfspaces_weigh_each_separable_labelling_once(agent):
    rng = np.random.default_rng(5)
    points = [tuple(point) for point in rng.random((5, 2))]

    def separable(inputs):
        inputs = sorted(set(inputs))
        for labels in itertools.product((0, 1), repeat=len(inputs)):
            rows = (1 - 2 * np.array(labels))[:, None] * np.c_[inputs, np.ones(len(inputs))]
            if linprog(np.zeros(3), rows, -np.ones(len(inputs)), bounds=(None, None)).success:
                yield dict(zip(inputs, labels, strict=True)).get

    game = sp.Game(loss=np.zeros((1, 1, 2, 2)), edges=[[0, 1], [0, 1]])
    learner = agent_of(agent).learner(Briefing(class_of(game.views[0], "halfspaces"), rounds=32))
    tuning, _, reset = AGENTS[agent.replace("9", "1")]
    twin = twins.ListingTwin(lambda inputs: list(separable(inputs)), 2, tuning, reset)
    for t in range(32):
        x, losses = points[t % 5], rng.random(2)
        if t & (t - 1) == 0:
            learner.advance(t)
        if t in (8, 16):  # by now, any representative acts alike on all inputs to come
            twin.advance(t)
        if t < 8:
            twin.history.append((x, losses))
        else:
            assert learner.mix(Observation(1, 0, np.array(x)), 2) == pytest.approx(
                twin.mix(x), abs=1e-9
            )
            twin.learn(x, 0, losses)
        learner.learn(Observation(1, 0, np.array(x), 0, losses[0], losses))


def test_a_grammar_that_is_built_into_the_code_gives_the_same_bits():
    game = sp.load_game("random:8x3x3,continuous")
    short, long = (
        sp.Match(game, "estochad", policies="thresholds", rounds=rounds).advance(3000)
        for rounds in (3000, 2**17)
    )
    assert type(short.learner_a.weights.forest.nodes.grammar.left) is not bytes
    assert type(long.learner_a.weights.forest.nodes.grammar.left) is bytes
    assert (short.nash_gap, short.latest_gap) == (long.nash_gap, long.latest_gap)
