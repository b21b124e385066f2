"""Each player's frequencies and equilibrium, in terms of its own signals."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from selfplay.analysis.groups import GroupSummary
from selfplay.experiment import Experiment
from selfplay.games.arrays import Floats, Ints
from selfplay.games.contexts import Grid
from selfplay.games.game import Game

MOST_SEEDS = 100
MOST_SIGNALS = 3


class Timeline(NamedTuple):
    """The frequencies at one signal."""

    signal: str
    played: Floats  # [seed, checkpoint, action]
    equilibrium: Floats  # [action]


@dataclass(frozen=True, eq=False)
class Player:
    """One seat's play, as a function of only the features that it responds to."""

    seat: str
    agent: str
    actions: tuple[str, ...]
    grid: Grid  # of those features
    profile: Floats  # [level or slice…, action], the mean over seeds
    equilibrium: Floats  # [level or bin…, action]
    timelines: list[Timeline]  # at a few of its signals


def main_actions(mixes: Sequence[Floats], most: int) -> list[int]:
    """The actions with the most weight in `mixes`, each [..., action], in their own order."""
    weight = np.sum([mix.reshape(-1, mix.shape[-1]).mean(0) for mix in mixes], axis=0)
    return sorted(np.argsort(-weight, kind="stable")[:most].tolist())


def players_of(experiment: Experiment, summary: GroupSummary) -> list[Player]:
    group = summary.group
    game = group.solved.game
    profiles: list[Any] = [0.0, 0.0]
    curves: list[list[Floats]] = [[], []]
    seeds = min(len(summary.seeds), MOST_SEEDS)
    for result in islice(experiment.results(group), seeds):
        profiles = [profiles[0] + result.profile_a / seeds, profiles[1] + result.profile_b / seeds]
        for i, curve in enumerate((result.frequencies_a_curve, result.frequencies_b_curve)):
            curves[i].append(curve.astype(np.float32))
        tracked = result.tracked
    seats = (
        ("A", group.a.name, game.actions_a, group.solved.strategy_a),
        ("B", group.b.name, game.actions_b, group.solved.strategy_b),
    )
    players = []
    for i, (seat, agent, actions, equilibrium) in enumerate(seats):
        axes = [
            axis
            for axis in game.views[i].seen
            if max(np.ptp(mix, axis=axis).max() for mix in (profiles[i], equilibrium)) > 1e-9
        ]
        timelines = [
            Timeline(
                _signal_name(game, axes, int(tracked[place])),
                np.array([curve[:, place] for curve in curves[i]], dtype=np.float64),
                equilibrium.reshape(-1, len(actions))[tracked[place]],
            )
            for place in _telling_signals(game, axes, tracked, equilibrium)
        ]
        # A strategy is constant along the other features, so any one level stands for all.
        kept = tuple(slice(None) if axis in axes else 0 for axis in range(len(game.grid.shape)))
        grid = Grid(tuple(game.grid.features[axis] for axis in axes))
        players.append(
            Player(seat, agent, actions, grid, profiles[i][kept], equilibrium[kept], timelines)
        )
    return players


def _telling_signals(game: Game, axes: list[int], tracked: Ints, equilibrium: Floats) -> list[int]:
    """A place in `tracked` for each of a few signals: first where the equilibrium mixes, then
    the likeliest, and among equals spread out."""
    signals = np.zeros(game.grid.size, dtype=np.int64)
    for axis in axes:
        signals = signals * game.grid.shape[axis] + game.grid.levels[:, axis]
    chances = np.bincount(signals, weights=game.probs.ravel())
    distinct, places = np.unique(signals[tracked], return_index=True)
    mixes = equilibrium.reshape(game.grid.size, -1)[tracked[places]].max(1) < 0.999
    interest = chances[distinct].round(12) + (mixes & (chances[distinct] > 0))
    least = np.sort(interest)[-MOST_SIGNALS:][0]
    certain, tied = places[interest > least], places[interest == least]
    spread = np.linspace(0, len(tied) - 1, min(MOST_SIGNALS - len(certain), len(tied)))
    return sorted([*certain, *tied[spread.round().astype(int)]], key=lambda p: signals[tracked[p]])


def _signal_name(game: Game, axes: list[int], cell: int) -> str:
    parts = [(game.grid.features[axis], game.grid.levels[cell, axis]) for axis in axes]
    joint = " in " if game.grid.continuous else " = "
    if len(parts) > 1:
        return ", ".join(feature.label(level) for feature, level in parts)
    return "".join(f"{feature.name}{joint}{feature.label(level)}" for feature, level in parts)
