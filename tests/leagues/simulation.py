"""Leagues whose battles are coin flips from a known table, with no store and no workers."""

from collections import deque

import numpy as np
from scipy.special import expit

from selfplay.leagues.rules import MOST_BATTLES
from selfplay.leagues.schedule import AHEAD, Schedule
from selfplay.leagues.table import Wave


def table_of(skills, cycles=0.0, seed=0):
    """Each entrant's advantage over each other."""
    twists = np.random.default_rng(seed).normal(size=(len(skills),) * 2)
    return expit(np.subtract.outer(skills, skills) + cycles * (twists - twists.T)) - 0.5


def coin_flips(truth):
    def results(wave, rng):
        return 1.0 * (rng.random((len(wave.first), 2)) < 0.5 + truth[wave[:2]][:, None])

    return results


def simulate(truth, seed, battles=MOST_BATTLES, within=0.0, results=None, round_robin=False):
    schedule = Schedule(len(truth), battles, within, seed, round_robin)
    results, rng, waves = results or coin_flips(truth), np.random.default_rng([seed, 1]), deque()
    while waves or not schedule.over:
        while len(waves) < AHEAD and not schedule.over:
            waves.append(schedule.next_wave())
        wave = waves.popleft()
        counts = schedule.active[wave.first] & schedule.active[wave.second]
        wave = Wave(*(column[counts] for column in wave))
        schedule.hear(wave, results(wave, rng))
    return schedule


def beaten_by(truth, schedule):
    return (truth @ schedule.attempt.mix)[schedule.active].max()


def battles_of(schedule):
    return int(schedule.table.planned.sum())
