"""Whole matches: what they measure, and that they measure it alike however they are run."""

import copy
import itertools
import math
import tracemalloc
from fractions import Fraction
from operator import mul

import numpy as np
import pytest

import selfplay as sp
from selfplay.agents.base import Briefing
from selfplay.agents.catalogue import agent_of, built_in
from selfplay.games.policies import class_of
from selfplay.match import driver, match
from selfplay.match.settings import Settings
from tests.agents.softmax import Softmax
from tests.match.support import differences
from tests.small_games import LINE, SIXTEEN, SQUARE, UNEVEN

LEARNERS = [name for name, agent in built_in().items() if agent.needs != "none"]


def test_loss_regret_and_frequencies_agree_with_the_sequence_played():
    seen = {0: [], 1: []}

    class Cycling:
        def __init__(self, seat):
            self.seat, self.round = seat, 0

        def start(self, contexts, actions, rng):
            self.actions = actions

        def strategy(self, context):
            return np.eye(self.actions)[(self.round // (2 + self.seat) + context) % self.actions]

        def update(self, context, losses):
            seen[self.seat].append((context, self.strategy(context).argmax()))
            self.round += 1

    result = sp.play(UNEVEN, Cycling(0), Cycling(1), rounds=3000, averaging="quadratic")
    (x, a), (_, b) = np.array(seen[0]).T, np.array(seen[1]).T
    lost = UNEVEN.loss[x, a, b]
    assert np.bincount(x) / 3000 == pytest.approx(UNEVEN.probs, abs=0.03)
    assert result.average_loss_curve == pytest.approx(
        (lost.cumsum() / np.arange(1, 3001))[result.checkpoints - 1]
    )
    best_a = sum(UNEVEN.loss[c][:, b[x == c]].sum(1).min() for c in range(3))
    best_b = sum(UNEVEN.loss[c][a[x == c]].sum(0).max() for c in range(3))
    assert (result.regret_a, result.regret_b) == pytest.approx(
        (lost.sum() - best_a, best_b - lost.sum())
    )
    weighted = np.zeros((3, 4))
    np.add.at(weighted, (x, b), np.arange(1, 3001) ** 2)
    assert result.frequencies_b == pytest.approx(weighted / weighted.sum(1, keepdims=True))
    against_a = np.einsum("c,ca,cab->cb", UNEVEN.probs, result.frequencies_a, UNEVEN.loss)
    against_b = np.einsum("c,cb,cab->ca", UNEVEN.probs, result.frequencies_b, UNEVEN.loss)
    assert result.nash_gap == pytest.approx(against_a.max(1).sum() - against_b.min(1).sum())


@pytest.mark.parametrize("policies", ["stumps", "tabular"])
def test_regret_in_a_continuous_game_tends_to_the_expected_gain_of_the_best_policy(policies):
    result = sp.play(
        SQUARE, "fixed:strategy=1/0", "fixed:strategy=0/1", policies=policies, rounds=400_000
    )
    gap = sp.nash_gap(SQUARE, [1, 0], [0, 1], policies)
    assert (result.regret_a + result.regret_b) / result.rounds == pytest.approx(gap, abs=0.003)
    assert result.nash_gap == pytest.approx(gap)


@pytest.mark.parametrize(
    ("a", "b", "settings"),
    [
        ("estochad", None, {}),
        ("bandit-estochad", None, {"feedback": "bandit"}),
        (
            "predictive-rm+",
            None,
            {"feedback": "expected", "updates": "alternating", "averaging": "quadratic"},
        ),
        ("hedge", "regret-matching+", {}),
        ("hedge", "regret-matching+", {"feedback": "expected"}),
        ("optimistic-hedge", None, {"feedback": "exact"}),
        ("hedge", "regret-matching+", {"feedback": "exact", "updates": "alternating"}),
    ],
)
def test_all_builds_of_the_loop_and_any_chunking_give_the_same_bits(a, b, settings, monkeypatch):
    settings = settings | {"rounds": match.WORTH_SPECIALISING + 77}
    specialised = sp.Match(SIXTEEN, a, b, **settings).advance(1000)
    assert specialised._loop.specialised
    its_copy = copy.deepcopy(specialised)
    monkeypatch.setattr(match, "WORTH_SPECIALISING", 10**9)
    monkeypatch.setattr(driver, "POLL_SECONDS", 1e-4)
    general = sp.play(SIXTEEN, a, b, **settings)
    assert not differences(specialised.advance().result(), general)
    assert not differences(its_copy.advance().result(), general)


def arrays_in(struct):
    for field in struct:
        if isinstance(field, np.ndarray):
            yield field
        elif isinstance(field, tuple):
            yield from arrays_in(field)


@pytest.mark.slow
@pytest.mark.parametrize("agent", [*LEARNERS, "uniform", "minimax", "best-response", Softmax])
def test_the_arrays_of_a_light_learner_do_not_overlap(agent):
    """The compiler is told so. Two fields may hold one array only if nothing writes to it."""
    played = sp.Match(UNEVEN, agent, rounds=40).advance(17)
    light = [learner.packed.state for learner in played._driver.learners if learner.light]
    pairs = itertools.combinations(arrays_in((played._loop.state, *light)), 2)
    shared = [(array, array.copy()) for array, other in pairs if np.shares_memory(array, other)]
    played.advance(15)
    assert all(np.array_equal(array, before, equal_nan=True) for array, before in shared)


def test_bandit_feedback_passes_on_no_other_loss():
    """A full-information learner, let past the check, finds only NaN to read."""
    prepared, reader = match.PreparedGame.of(UNEVEN), agent_of("regret-matching")
    played = match.Match.__new__(match.Match)
    played._begin(prepared, (reader, reader), Settings(200, "bandit"), 0)
    played._loop.compiled()(0, 200)
    assert all(
        np.isnan(learner.player.rule.regrets).all()
        for learner in (played.learner_a, played.learner_b)
    )


def test_a_context_of_probability_zero_never_comes_up_and_stays_uniform():
    result = sp.play(UNEVEN.replace(probs=[0.5, 0, 0.5]), "hedge", rounds=5000)
    assert result.frequencies_b[1].tolist() == [0.25] * 4


@pytest.mark.slow
@pytest.mark.parametrize("policies", ["tabular", "thresholds"])
def test_memory_does_not_grow_with_the_rounds_on_finite_contexts(policies):
    def peak(rounds):
        tracemalloc.start()
        sp.play(SIXTEEN, policies=policies, rounds=rounds)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    for rounds in (2**14, 2**17):  # compiles, and a long match has kernels of its own
        sp.play(SIXTEEN, policies=policies, rounds=rounds)
    assert peak(2**19) < peak(2**14) + 200_000


def least_loss_of_a_line(x, losses):
    """Over the halfspaces in 120 directions, given each point's losses, shaped [point, action]."""
    angles = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    heights = x / np.ptp(x, axis=0) @ [np.cos(angles), np.sin(angles)]
    extra = (losses[:, 1] - losses[:, 0])[heights.argsort(0)].cumsum(0)
    return losses[:, 0].sum() + min(extra.min(), 0)


@pytest.mark.slow
def test_the_bounds_on_the_gap_of_halfspaces_hold_the_gap_on_a_fine_grid():
    played = sp.Match(SQUARE, "estochad+", policies="halfspaces", rounds=512).advance()
    result, steps = played.result(), (np.arange(120) + 0.5) / 120
    places = np.array(list(itertools.product(steps, steps)))
    x = places * [1, 8] + [0, -5]
    loss = SQUARE.loss[tuple((places * [3, 4]).astype(int).T)] / len(x)
    mixes = (learner.frequencies().lines for learner in (played.learner_a, played.learner_b))
    a, b = ((x @ mix.lines[:, :2].T > mix.lines[:, 2]) @ mix.weights for mix in mixes)
    least_a = least_loss_of_a_line(x, np.einsum("pab,bp->pa", loss, [1 - b, b]))
    least_b = least_loss_of_a_line(x, -np.einsum("pab,ap->pb", loss, [1 - a, a]))
    low, high = result.nash_gap_bounds
    assert low - 3e-4 < -least_a - least_b < high + 3e-4  # the grid's own error
    assert high < min(low + 0.02, result.nash_gap_curve[4:10].mean() * 0.6)


@pytest.mark.slow
def test_the_bounds_stay_tight_for_a_mix_of_very_many_lines():
    result = sp.play(SQUARE, policies="halfspaces", feedback="expected", rounds=140)
    assert result.nash_gap - result.nash_gap_low_curve[-1] < 0.005
    assert result.latest_gap - result.latest_gap_low_curve[-1] < 0.005


@pytest.mark.parametrize(
    "payoff",
    [
        [[0]],
        [[5, 5], [5, 5]],
        [[1, 2, 3]],
        [[113, 65, 112], [141, 93, -56], [120, 73, -76]],
        [[3, -1, 0], [-2, 1, 2], [-1e9, 5, 5]],
        [[4e-12, 1e-12], [1e-12, 2e-12]],
        [[4e-310, 1e-310], [1e-310, 2e-310]],
        [[1e300, 1e300], [2.1e300, 0], [0, 2e300]],
        [[1e10 + 2, 1e10 + 1], [1e10 - 1, 1e10 + 2], [1e10 + 2, 1e10 - 2]],
        np.array([[0, 3], [2, 1]], dtype=np.uint8),
        np.eye(2, dtype=bool),
    ],
)
def test_every_learner_plays_hard_games(payoff):
    game = sp.Game(payoff=payoff)
    along = sp.Game(payoff=[payoff, payoff], edges=[[0, 1, 2]])
    matches = [(game, agent, "tabular") for agent in [*LEARNERS, "minimax", "best-response"]]
    matches += [(along, agent, "thresholds") for agent in ("estochad", "bandit-estochad+")]
    for played, agent, policies in matches:
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            result = sp.play(played, agent, policies=policies, rounds=300)
        arrays = [value for value in vars(result).values() if isinstance(value, np.ndarray)]
        assert all(np.isfinite(array).all() for array in arrays), agent
        if played is game:  # the total loss is the regret plus the best action's, in rationals
            counts = np.rint(300 * result.frequencies_b).astype(int).tolist()
            totals = [sum(map(mul, map(Fraction, row), counts)) for row in game.loss.tolist()]
            expected = float((min(totals) + Fraction(result.regret_a)) / 300)
            rounding = 1e-12 * game.range + 2 * math.ulp(expected)
            assert abs(result.average_loss - expected) <= rounding, agent


def test_an_offset_and_a_scale_change_nothing_but_the_units():
    loss = np.random.default_rng(0).integers(9, size=(3, 2, 3))
    plain, moved = (
        sp.play(sp.Game(loss=losses), rounds=4000) for losses in (loss, 4.0 * loss + 1e13)
    )
    assert moved.nash_gap == pytest.approx(4 * plain.nash_gap, rel=1e-12)
    assert moved.regret_b == pytest.approx(4 * plain.regret_b, rel=1e-12)


def test_estochad_plus_needs_memory_for_the_root_of_the_rounds():
    policy_class = class_of(LINE.views[0], "thresholds")

    def held(rounds):
        learner = agent_of("estochad+").learner(Briefing(policy_class, rounds=rounds))
        learner.advance(0)
        return learner.weights.memory.sums.nbytes

    assert held(2**30) == 32 * held(2**20)


def test_two_best_responders_play_the_mixes_that_are_counted():
    game = sp.load_game("random:4x4,seed=4")
    result = sp.play(game, "best-response", feedback="expected", rounds=50)
    assert result.regret_a + result.regret_b == pytest.approx(50 * result.nash_gap)


def test_a_learner_that_beats_its_class_does_not_hide_the_other_players_gain():
    class Seer:
        def start(self, contexts, actions, rng): ...

        def strategy(self, context, *, x):
            return np.eye(2)[int(x[0])]

        def update(self, context, losses): ...

    # A loses 10 by missing the context, and 1 more if B takes its second action.
    game = sp.Game(loss=10 * (1 - np.eye(2))[:, :, None] + [0, 1])
    result = sp.play(game, Seer(), "fixed:strategy=1/0", policies="constant", rounds=100)
    assert result.regret_a < 0
    assert result.nash_gap == result.latest_gap == pytest.approx(1)
