"""The learners for convergence studies, against plain twins and published values."""

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms.discounted_cfr import DCFRSolver
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

import selfplay as sp

BIASED = sp.Game(payoff=[[0, -1, 3], [1, 0, -1], [-3, 1, 0]])
LOGIT_EQUILIBRIUM = [0.323906, 0.524244, 0.151850]  # of BIASED, at temperature 0.5
PAYOFF = np.array([[3.0, -1, 2, 0.5], [-2, 4, 1, 1.5], [0.3, 0.9, -1, 2]])
STARTS = (np.array([0.5, 0.2, 0.3]), np.array([0.1, 0.4, 0.3, 0.2]))
AS_PUBLISHED = {"feedback": "exact", "units": "game"}


# Each twin yields its mix x, and is sent its payoffs q.
def mmd(x, alpha=0.1, eta=None, refresh=np.inf):
    r, t, eta = np.ones(len(x)), 0, eta or alpha / np.abs(PAYOFF).max() ** 2
    while True:
        q = yield x
        x = (x * r ** (eta * alpha) * np.exp(eta * q)) ** (1 / (1 + eta * alpha))
        x, t = x / x.sum(), t + 1
        r = r if t % refresh else x


def m2wu(x, eta=0.1, mu=0.1, refresh=np.inf):
    r, t = np.ones(len(x)) / len(x), 0
    while True:
        q = yield x
        x = x * np.exp(eta * (q + mu * (r - x) / x))
        x, t = x / x.sum(), t + 1
        r = r if t % refresh else x


def discounted_rm(x, alpha=1.5, beta=0):
    regrets, t = 0, 0
    while True:
        q = yield x
        regrets, t = regrets + q - x @ q, t + 1
        regrets *= np.where(regrets > 0, t**alpha / (t**alpha + 1), t**beta / (t**beta + 1))
        x = regrets.clip(0) / regrets.clip(0).sum()


def extragradient(x, eta=0.1):
    while True:
        q = yield x
        q = yield softmax(np.log(x) + eta * q)
        x = softmax(np.log(x) + eta * q)


def smooth_predictive_rm(x, eta=0.1):
    def nearest(z):
        lift = 0
        if z.clip(0).sum() < 1:
            lift = brentq(lambda lift: (z + lift).clip(0).sum() - 1, 0, 99, xtol=1e-15)
        return (z + lift).clip(0)

    w = x
    while True:
        q = yield x
        w = nearest(w + eta * (q - x @ q))
        z = nearest(w + eta * (q - x @ q))
        x = z / z.sum()


def adahedge(x):
    prior, q = x, (yield x)
    totals, delta = q, q.max() - x @ q  # the first step is infinite
    while True:
        eta = np.log(len(x)) / delta
        x = softmax(np.log(prior) + eta * totals)
        q = yield x
        totals, delta = totals + q, delta + logsumexp(eta * q, b=x) / eta - x @ q


def smooth_fictitious_play(x, alpha=0.1):
    past = [(yield x)]
    while True:
        past.append((yield softmax(np.mean(past, axis=0) / alpha)))


TWINS = {
    "mmd": mmd,
    "m2wu": m2wu,
    "discounted-rm": discounted_rm,
    "extragradient": extragradient,
    "smooth-predictive-rm+": smooth_predictive_rm,
    "adahedge": adahedge,
    "smooth-fictitious-play": smooth_fictitious_play,
}


@pytest.mark.parametrize(
    ("family", "options"),
    [
        *((family, {}) for family in TWINS),
        ("mmd", {"alpha": 0.3, "eta": 0.2, "refresh": 7}),
        ("m2wu", {"mu": 0.3, "eta": 0.05, "refresh": 7}),
        ("discounted-rm", {"alpha": 1, "beta": -0.5}),
        ("smooth-predictive-rm+", {"eta": 0.4}),
        ("smooth-fictitious-play", {"alpha": 2}),
    ],
)
def test_self_play_follows_the_twin(family, options):
    agent = f"{family}:" + ",".join(f"{name}={value}" for name, value in options.items())
    ours = sp.play(sp.Game(payoff=PAYOFF), agent, initial=STARTS, rounds=60, **AS_PUBLISHED)
    a, b = (TWINS[family](start, **options) for start in STARTS)
    x, y = next(a), next(b)
    for mix_a, mix_b in zip(ours.trajectory_a, ours.trajectory_b, strict=True):
        assert [*mix_a, *mix_b] == pytest.approx([*x, *y], abs=1e-8)
        x, y = a.send(PAYOFF @ y), b.send(-x @ PAYOFF)
    assert len(ours.trajectory_a) == 60


def latest(agent, rounds, game=BIASED, **settings):
    match = sp.Match(game, agent, rounds=rounds, **AS_PUBLISHED | settings)
    match.advance(rounds)
    return match.latest_a


@pytest.mark.parametrize(
    ("agent", "rounds", "expected", "within"),
    [
        ("mmd:alpha=0.5", 2000, LOGIT_EQUILIBRIUM, 1e-6),
        ("smooth-fictitious-play:alpha=0.5", 100_000, LOGIT_EQUILIBRIUM, 1e-4),
        ("m2wu", 10_000, [0.225451, 0.592875, 0.181674], 1e-6),
        ("extragradient", 2000, [0.211788, 0.586171, 0.202042], 1e-6),
    ],
)
def test_the_latest_strategy_is_the_reference(agent, rounds, expected, within):
    assert latest(agent, rounds) == pytest.approx(expected, abs=within)


@pytest.mark.parametrize(
    ("agent", "gaps"),
    [
        ("mmd:alpha=0.2,refresh=10000", {10_000: 0.168256, 20_000: 0.046914, 30_000: 0.025183}),
        ("m2wu:refresh=100", {1000: 3.0730e-3}),
    ],
)
def test_refreshing_the_reference_leads_to_nash(agent, gaps):
    result = sp.play(BIASED, agent, rounds=max(gaps), checkpoints=list(gaps), **AS_PUBLISHED)
    assert result.latest_gap_curve == pytest.approx(list(gaps.values()), rel=5e-5)


@pytest.mark.parametrize("payoff", [-BIASED.loss, PAYOFF])
def test_discounted_regret_matching_is_openspiels_dcfr(payoff):
    theirs = pyspiel.convert_to_turn_based(pyspiel.create_matrix_game(payoff, -payoff))
    solver = DCFRSolver(theirs)
    for _ in range(100):
        solver.evaluate_and_update_policy()
    policy = solver.average_policy()
    mixes = [
        row[: len(row) if i else len(payoff)]
        for i, row in enumerate(policy.action_probability_array)
    ]
    game = sp.Game(payoff=payoff)
    dcfr = {"feedback": "exact", "updates": "alternating", "averaging": "quadratic"}
    ours = sp.play(game, "discounted-rm", rounds=100, **dcfr)
    assert ours.nash_gap == pytest.approx(sp.nash_gap(game, *mixes), abs=1e-12)


def test_smoothing_makes_the_latest_strategy_converge_on_the_game_of_cai_et_al():
    game = sp.Game(loss=[[3, 0, -3], [0, 3, -4], [0, 0, 1]])
    plain, smooth = (
        sp.play(game, agent, rounds=10**5, **AS_PUBLISHED).latest_gap
        for agent in ("predictive-rm+", "smooth-predictive-rm+")
    )
    assert plain == pytest.approx(0.222, abs=0.001)
    assert smooth < 1e-9


@pytest.mark.parametrize("family", TWINS)
def test_by_default_options_refer_to_losses_from_0_to_1(family):
    scaled = sp.Game(loss=(PAYOFF.max() - PAYOFF) / np.ptp(PAYOFF))
    ours = latest(family, 50, sp.Game(payoff=100 * PAYOFF + 7), units="scaled")
    # In the game's own units, B's losses run from -1 to 0, and only their differences matter.
    assert ours == pytest.approx(latest(family, 50, scaled), abs=1e-9)


@pytest.mark.parametrize("agent", [*TWINS, "m2wu:eta=1000", "smooth-fictitious-play:alpha=1e-12"])
@pytest.mark.parametrize("scale", [1e-200, 1e300])
def test_no_size_of_payoffs_overflows_a_rule(agent, scale):
    assert latest(agent, 50, sp.Game(payoff=scale * PAYOFF)).sum() == pytest.approx(1)


def test_adahedge_ignores_the_units_and_never_plays_what_starts_at_0():
    start = ([0.0, 0.4, 0.6], STARTS[1])
    small, large = (
        latest("adahedge", 50, sp.Game(payoff=payoff), initial=start)
        for payoff in (PAYOFF, 100 * PAYOFF + 7)
    )
    assert small == pytest.approx(large, abs=1e-9)
    assert small[0] == 0 < small[1]


@pytest.mark.parametrize(
    ("agent", "said"),
    [
        ("mmd:refresh=0.5", "refresh must be a whole number"),
        ("discounted-rm:beta=nan", "beta must be a number"),
        ("m2wu", "initial cannot contain 0"),
    ],
)
def test_what_the_rule_is_not_defined_for_is_refused(agent, said):
    with pytest.raises(sp.InputError, match=said):
        sp.play(BIASED, agent, initial=([0, 0.5, 0.5], STARTS[0]))
