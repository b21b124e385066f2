"""The options explore, decay and reference, against plain twins."""

import numpy as np
import pytest
from scipy.special import softmax

import selfplay as sp
from selfplay.agents.catalogue import built_in
from selfplay.agents.rules.simplex import SimplexAgent
from tests.agents import twins

LOSS = np.array([[0.0, 0.9, 0.3, 1.0], [0.8, 0.1, 0.6, 0.2], [0.5, 0.4, 0.9, 0.0]])
GAME, OPPONENT = sp.Game(loss=LOSS), np.array([0.1, 0.2, 0.3, 0.4])
ROUNDS = 60


def nearest_mix(point):
    levels = (np.sort(point)[::-1].cumsum() - 1) / np.arange(1, len(point) + 1)
    return np.maximum(point - levels.max(), 0)


# Each twin yields its mix, and is sent the losses and the round's step size.
def hedge(x):
    while True:
        losses, eta = yield x
        x = softmax(np.log(x) - eta * losses)


def optimistic_hedge(x):
    anchor = x
    while True:
        losses, eta = yield x
        anchor = softmax(np.log(anchor) - eta * losses)
        x = softmax(np.log(anchor) - eta * losses)


def optimistic_gradient(x):
    anchor = x
    while True:
        losses, eta = yield x
        anchor = nearest_mix(anchor - eta * losses)
        x = nearest_mix(anchor - eta * losses)


def extragradient(x):
    while True:
        losses, eta = yield x
        losses, eta = yield softmax(np.log(x) - eta * losses)
        x = softmax(np.log(x) - eta * losses)


def smooth_predictive_rm(x):
    def kept_from_0(z):
        return z.clip(0) if z.clip(0).sum() >= 1 else nearest_mix(z)

    regrets = x
    while True:
        losses, eta = yield x
        regrets = kept_from_0(regrets + eta * (x @ losses - losses))
        ahead = kept_from_0(regrets + eta * (x @ losses - losses))
        x = ahead / ahead.sum()


def mmd(x, reference=1 / 3, alpha=0.1):
    while True:
        losses, eta = yield x
        x = softmax(
            (np.log(x) + eta * alpha * np.log(reference) - eta * losses) / (1 + eta * alpha)
        )


def m2wu(x, reference=1 / 3, mu=0.1):
    while True:
        losses, eta = yield x
        x = softmax(np.log(x) + eta * (mu * (reference - x) / x - losses))


TWINS = {
    "hedge": hedge,
    "optimistic-hedge": optimistic_hedge,
    "optimistic-gradient": optimistic_gradient,
    "extragradient": extragradient,
    "smooth-predictive-rm+": smooth_predictive_rm,
    "mmd": mmd,
    "m2wu": m2wu,
}
UNIFORM = np.full(3, 1 / 3)


def played(agent, feedback):
    """The mix before each round and after the last, and the moves if they are drawn."""
    match = sp.Match(
        GAME,
        agent,
        sp.Fixed(OPPONENT) if feedback == "bandit" else "regret-matching",
        feedback=feedback,
        rounds=ROUNDS,
        record=feedback == "bandit",
    )
    mixes = [(match.latest_a, match.latest_b)]
    mixes += [(match.advance(1).latest_a, match.latest_b) for _ in range(ROUNDS)]
    return *map(np.array, zip(*mixes, strict=True)), match


def assert_follows(agent, twin, eta, decay):
    ours, theirs, _ = played(agent, "expected")
    mixes = [next(twin)]
    mixes += [twin.send((LOSS @ theirs[t - 1], eta * t**-decay)) for t in range(1, ROUNDS + 1)]
    np.testing.assert_allclose(ours, mixes, atol=1e-10)


@pytest.mark.parametrize("name", TWINS)
def test_the_step_size_decays(name):
    assert_follows(f"{name}:eta=0.9,decay=0.6", TWINS[name](UNIFORM), 0.9, 0.6)


def test_every_agent_with_a_step_size_takes_decay():
    with_eta = {name for name, agent in built_in().items() if hasattr(agent, "eta")}
    assert with_eta == {name for name, agent in built_in().items() if hasattr(agent, "decay")}
    assert with_eta == {*TWINS, "exp4", "exp4-ix"}


@pytest.mark.parametrize(("name", "gamma"), [("exp3", 0), ("exp3-ix", 0.45)])
def test_so_does_that_of_a_bandit_learner_with_its_gamma(name, gamma):
    ours, _, match = played(f"{name}:eta=0.9,decay=0.5", "bandit")
    logits = np.zeros(3)
    for t, (_, i, j) in enumerate(match.recorded, 1):
        logits[i] -= 0.9 * t**-0.5 * LOSS[i, j] / (softmax(logits)[i] + gamma * t**-0.5)
        np.testing.assert_allclose(ours[t], softmax(logits), atol=1e-10)


@pytest.mark.parametrize("name", ["mmd", "m2wu"])
def test_the_pull_is_towards_the_reference(name):
    twin = TWINS[name](UNIFORM, np.array([0.6, 0.1, 0.3]))
    assert_follows(f"{name}:eta=0.4,reference=0.6/0.1/0.3", twin, 0.4, 0)


@pytest.mark.parametrize("name", TWINS)
def test_an_exploring_learner_learns_from_the_importance_weighted_loss(name):
    ours, _, match = played(f"{name}:eta=0.2,decay=0.25,explore=0.3", "bandit")
    twin = TWINS[name](UNIFORM)
    mix = 0.7 * next(twin) + 0.1
    for t, (_, i, j) in enumerate(match.recorded, 1):
        mix = 0.7 * twin.send((np.eye(3)[i] * LOSS[i, j] / mix[i], 0.2 * t**-0.25)) + 0.1
        np.testing.assert_allclose(ours[t], mix, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "twin"), [("rm+", twins.RegretMatching(3, True)), ("tsallis-inf", twins.TsallisInf(3))]
)
def test_so_does_one_with_no_step_size(name, twin):
    ours, _, match = played(f"{name}:explore=0.3", "bandit")
    for t, (_, i, j) in enumerate(match.recorded, 1):
        twin.learn(np.eye(3)[i] * LOSS[i, j] / (0.7 * twin.mix()[i] + 0.1))
        np.testing.assert_allclose(ours[t], 0.7 * twin.mix() + 0.1, atol=1e-9)


def test_hedge_and_every_rule_on_a_mix_explore():
    rules = {name for name, agent in built_in().items() if issubclass(agent, SimplexAgent)}
    assert {name for name, agent in built_in().items() if agent.takes_explore} == {"hedge", *rules}


def test_the_draws_follow_the_mix_and_the_frequencies_count_them():
    game = sp.Game(loss=[[[0], [1], [1]], [[1], [1], [0]]], probs=[0.7, 0.3])
    agent = "hedge:eta=1,explore=0.3"
    result = sp.play(game, agent, "uniform", feedback="bandit", rounds=40_000, record=True)
    counts = result.moves.groupby("context")["a"].value_counts(normalize=True).unstack()
    np.testing.assert_allclose(result.frequencies_a, counts, atol=1e-12)
    np.testing.assert_allclose(counts, [[0.8, 0.1, 0.1], [0.1, 0.1, 0.8]], atol=0.015)


@pytest.mark.parametrize("agent", ["hedge:explore=0.05", "rm+:explore=0.05"])
@pytest.mark.parametrize("policies", ["tabular", "thresholds"])
@pytest.mark.sampled
def test_exploring_learners_approach_an_equilibrium(agent, policies):
    game = sp.load_game("random:4x2x3,seed=3,continuous")
    first = sp.play(game, agent, feedback="bandit", rounds=1, policies=policies)
    result = sp.play(game, agent, feedback="bandit", rounds=100_000, policies=policies)
    assert result.nash_gap < 0.08 < first.nash_gap


@pytest.mark.parametrize(
    ("agent", "keywords", "message"),
    [
        ("hedge:explore=1.5", {}, "probability, from 0 to 1"),
        ("hedge:explore=-0.1", {}, "explore must be a number"),
        ("hedge:explore=0.1", {"feedback": "exact"}, "exact feedback samples"),
        ("estochad:explore=0.1", {}, "explore"),
        ("hedge", {"feedback": "bandit"}, "explore=0.05"),
        ("hedge:decay=0.5", {}, "give that too"),
        ("hedge:eta=1,decay=-1", {}, "decay must be a number"),
        ("rm:decay=0.5", {}, "decay"),
        ("mmd:reference=0.5/0.5", {}, "each of this player's 3 actions"),
        ("mmd:reference=0.5/0.6/0.1", {}, "sum to 1"),
        ("m2wu:reference=0.5/0.5/0", {}, "above 0"),
        (
            "mmd:reference=0.5/0.2/0.3",
            {"policies": ([[0], [1]], "tabular")},
            "a distribution over policies",
        ),
    ],
)
def test_what_is_not_defined_is_refused(agent, keywords, message):
    with pytest.raises(sp.InputError, match=message):
        sp.play(GAME, agent, "uniform", rounds=10, **keywords)
