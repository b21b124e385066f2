"""Leagues whose battles are coin flips from a known table, with no store and no workers.

A table of advantages is shaped [entrant, opponent], or [context, entrant, opponent] for a league
by context.
"""

from collections import deque

import nashpy
import numpy as np
from scipy.special import expit, logit

from selfplay.leagues.rules import MOST_BATTLES
from selfplay.leagues.schedule import AHEAD, Schedule
from selfplay.leagues.sequential_test import ELO, SequentialTest
from selfplay.leagues.table import Table, Wave


def table_of(skills, cycles=0.0, seed=0):
    """Each entrant's advantage over each other."""
    twists = np.random.default_rng(seed).normal(size=(len(skills),) * 2)
    return expit(np.subtract.outer(skills, skills) + cycles * (twists - twists.T)) - 0.5


def grid_of(rng, rows, columns, skills, twists):
    """Each attacker's chance against each defender."""
    odds = skills * (rng.normal(size=(rows, 1)) - rng.normal(size=columns))
    return expit(odds + twists * rng.normal(size=(rows, columns)))


def joined(grid):
    """The table of two populations' advantages, from the attackers' chances."""
    *contexts, rows, columns = grid.shape
    truth = np.zeros((*contexts, rows + columns, rows + columns))
    truth[..., :rows, rows:] = grid - 0.5
    return truth - truth.mT


def by_stratum(truth):
    return truth.reshape(-1, *truth.shape[-2:])


def coin_flips(truth, seats=2):
    def results(wave, rng):
        chances = 0.5 + by_stratum(truth)[wave[:3]][:, None]
        return 1.0 * (rng.random((len(wave.first), seats)) < chances)

    return results


def drive(schedule, results, seed):
    rng, waves = np.random.default_rng([seed, 1]), deque()
    while waves or not schedule.over:
        while len(waves) < AHEAD and not schedule.over:
            waves.append(schedule.next_wave())
        wave = waves.popleft()
        counts = schedule.table.active[wave.first] & schedule.table.active[wave.second]
        wave = Wave(*(column[counts] for column in wave))
        schedule.record(wave, results(wave, rng))
    schedule.finish()
    return schedule


def simulate(truth, seed, battles=MOST_BATTLES, within=0.0, results=None, attackers=0, **options):
    strata, size, _ = by_stratum(truth).shape
    table = Table([attackers, size - attackers] if attackers else [size], strata)
    schedule = Schedule(table, battles, within, seed, **options)
    return drive(schedule, results or coin_flips(truth, table.seats), seed)


def true_limits(truth, schedule):
    gains = (by_stratum(truth) @ schedule.mixes[..., None])[..., 0]
    return np.array([gains[:, members].max(1).mean() for members in schedule.table.members])


def beaten_by(truth, schedule):
    return true_limits(truth, schedule).mean()


def is_wrong(truth, schedule):
    return bool((true_limits(truth, schedule) > schedule.limits + 1e-12).any())


def battles_of(schedule):
    return schedule.table.spent * schedule.table.seats


def context_tables(seed, contexts, size, skills, cycles):
    """Each context has skills and cycles of its own."""
    rng = np.random.default_rng(seed)
    seeds = rng.integers(2**32, size=contexts)
    return np.array([table_of(rng.normal(0, skills, size), cycles, seed) for seed in seeds])


def round_robin_leader(truth, battles, rng):
    """By how much the entrant with the best mean score is beaten, on average over any tie."""
    first, second = np.triu_indices(len(truth), 1)
    counts = np.bincount(
        rng.permutation(len(first))[np.arange(battles) % len(first)], None, len(first)
    )
    leads, played = np.zeros((2, *truth.shape))
    leads[first, second] = rng.binomial(counts, 0.5 + truth[first, second]) - counts / 2
    played[first, second] = counts
    scores = (leads - leads.T).sum(1) / (played + played.T).sum(1).clip(1)
    return truth.max(0)[scores == scores.max()].mean()


def even_grid_gap(grid, battles, rng):
    """The true Nash gap of the equilibrium that as many battles of every pair suggest."""
    each = battles // grid.size
    attack, defence = nashpy.Game(rng.binomial(each, grid) / each).linear_program()
    return (grid @ defence).max() - (attack @ grid).min()


class MisleadingTable(Table):
    """The search sees `seeming` in place of the results. Only the proof can notice a rival."""

    def __init__(self, sizes, seeming):
        super().__init__(sizes, len(seeming))
        self.seeming = seeming

    def record(self, wave, results):
        super().record(wave, results)
        self.sums = self.finished * self.seeming


def with_hidden_rivals(seed, leads, sides=1, overruns=0.0, battles=20_000):
    """A league with a context for each of `leads`, by which each side's second entrant beats the
    other side's first. It seems to lose by 0.05. A share of its wins may overrun, and so fail."""
    seeming = table_of([0, -0.2, -1]) if sides == 1 else joined(0.5 + table_of([0, -0.2, -1]))
    seeming = np.tile(seeming, (len(leads), 1, 1))
    truth, rivals, leaders = seeming.copy(), [1, 4][:sides], [0, 3][:sides][::-1]
    truth[:, rivals, leaders] = np.array(leads)[:, None]
    truth[:, leaders, rivals] = -np.array(leads)[:, None]
    table = MisleadingTable([3] * sides, seeming)

    def results(wave, rng):
        flips = coin_flips(truth, table.seats)(wave, rng)
        winners = np.where(flips, wave.first[:, None], wave.second[:, None])
        fails = np.isin(winners, rivals) & (rng.random(flips.shape) < overruns)
        return np.where(fails, np.nan, flips)

    return truth, drive(Schedule(table, battles, 0.05, seed), results, seed)


def games_of(elo, draws=0.0, opening=0.0):
    """Pairs of games in which the new entrant leads by `elo`. An opening moves the score of the
    first seat by `opening`, up or down."""

    def results(wave, rng):
        bias = opening * rng.choice([-1, 1], (len(wave.first), 1)) * [1, -1]
        wins, luck = expit(elo / ELO) + bias - draws / 2, rng.random(bias.shape)
        assert ((wins >= 0) & (wins + draws <= 1)).all()
        return np.where(luck < wins, 1, (luck < wins + draws) / 2)

    return results


def comparison(results, seed, elo=(0, 20), battles=MOST_BATTLES):
    return drive(SequentialTest(Table([2]), battles, elo), results, seed)


def fixed_sample_width(test):
    """Of the usual normal interval for the Elo difference, which an early stop makes invalid."""
    scores = 0.5 + np.array(test.table.at_most[0, 0, 1])
    ends = scores.mean() + np.array([-1.96, 1.96]) * scores.std(ddof=1) / len(scores) ** 0.5
    return ELO * np.ptp(logit(ends.clip(1e-3, 1 - 1e-3)))


def gsprt(test, results, seed, elo):
    """The pentanomial GSPRT of engine testers: whether it says "better", and after how many games.

    It sees the games of our `test` first, and then further ones.
    See Van den Bergh, "A practical introduction to the GSPRT". Each hypothesis takes the likeliest
    distribution of a pair's five scores that has its mean.
    """
    rng, counts, pairs = np.random.default_rng([seed, 2]), np.full((1, 5), 1e-3), 0
    points = (2 + 4 * np.array(test.table.at_most[0, 0, 1])).astype(int)
    while True:
        counts = counts[-1] + np.eye(5)[points].cumsum(0)
        low, high = (_log_likelihood(counts, expit(bound / ELO)) for bound in elo)
        if len(ends := np.flatnonzero(abs(high - low) >= np.log(19))):
            return (high > low)[ends[0]], 2 * (pairs + ends[0] + 1)
        pairs += len(points)
        points = (2 * results(Wave(*np.zeros((4, 500), int)), rng).sum(1)).astype(int)


def _log_likelihood(counts, mean):
    """Up to a constant. The Lagrange multiplier of the mean is found by bisection."""
    offsets = np.linspace(0, 1, 5) - mean
    low, high = np.full(len(counts), -1 / (1 - mean)), np.full(len(counts), 1 / mean)
    for _ in range(40):
        middle = (low + high) / 2
        is_low = (counts * offsets / (1 + middle[:, None] * offsets)).sum(1) > 0
        low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
    return -(counts * np.log1p(middle[:, None] * offsets)).sum(1)
