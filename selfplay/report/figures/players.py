"""Each player's frequencies and equilibrium, in terms of its own signals."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from selfplay.analysis.groups import GroupSummary
from selfplay.common.arrays import Floats, Ints
from selfplay.games.contexts import Feature
from selfplay.games.game import Game
from selfplay.match.result import Result
from selfplay.store.records import Experiment, SolvedGame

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
    features: tuple[Feature, ...]  # of rows, at most the two that matter most
    points: Floats | None  # [row, feature], if the contexts are rows that fill no grid
    profile: Floats  # [level or slice…, action] or [row, action], the mean over seeds
    equilibrium: Floats  # [level or bin…, action] or [row, action]
    timelines: list[Timeline]  # at a few of its signals


def main_actions(mixes: Sequence[Floats], most: int) -> list[int]:
    """The actions with the most weight in `mixes`, each [..., action], in their own order."""
    weight = np.sum([mix.reshape(-1, mix.shape[-1]).mean(0) for mix in mixes], axis=0)
    return sorted(np.argsort(-weight, kind="stable")[:most].tolist())


def players_of(experiment: Experiment, summary: GroupSummary) -> list[Player]:
    def results() -> Iterator[Result]:
        return islice(experiment.results(summary.group), MOST_SEEDS)

    return [_player(summary, seat, results) for seat in range(2)]


def _player(summary: GroupSummary, seat: int, results: Callable[[], Iterator[Result]]) -> Player:
    group = summary.group
    game, letter = group.solved.game, "ab"[seat]
    equilibrium = getattr(group.solved, f"strategy_{letter}")
    total: Any = sum(getattr(result, f"profile_{letter}") for result in results())
    profile = total / min(len(summary.seeds), MOST_SEEDS)
    grid, seen = game.grid, game.views[seat].seen
    if grid.is_product:
        axes = [axis for axis in seen if _varies(axis, profile, equilibrium)]
    else:
        axes = list(seen) if _varies(0, profile, equilibrium) else []
    tracked = next(results()).tracked
    places = _telling_signals(game, axes, tracked, equilibrium)
    curves = np.array([getattr(r, f"frequencies_{letter}_curve")[:, places] for r in results()])
    mixes = equilibrium.reshape(game.grid.size, -1)
    timelines = [
        Timeline(_signal_name(game, axes, cell), curves[:, :, i], mixes[cell])
        for i, cell in enumerate(tracked[places].tolist())
    ]
    kept: Any
    points = None
    if grid.is_product:  # a strategy is constant along the other features: any one level will do
        kept = tuple(slice(None) if axis in axes else 0 for axis in range(len(grid.features)))
    elif len(axes) > 1:
        axes = _main_features(group.solved, seat, profile)
        kept, points = slice(None), grid.values[:, axes]
    else:  # one row for each level of the feature, if there is one
        kept = np.unique(grid.levels[:, axes[0]], return_index=True)[1] if axes else 0
    return Player(
        seat=letter.upper(),
        agent=(group.a, group.b)[seat].title,
        actions=(game.actions_a, game.actions_b)[seat],
        features=tuple(grid.features[axis] for axis in axes),
        points=points,
        profile=profile[kept],
        equilibrium=equilibrium[kept],
        timelines=timelines,
    )


def _varies(axis: int, *mixes: Floats) -> bool:
    return any(np.ptp(mix, axis=axis).max() > 1e-9 for mix in mixes)


def _main_features(solved: SolvedGame, seat: int, played: Floats) -> list[int]:
    """The two that matter most to the equilibrium, or else go most with what was played."""
    grid, importance = solved.game.grid, solved.importance[seat]

    def weight(axis: int) -> tuple[float, float]:
        levels = grid.levels[:, axis] - grid.levels[:, axis].mean()
        bearing = np.abs(levels @ played).sum() / (np.linalg.norm(levels) or 1)
        return importance.get(grid.features[axis].name, 0.0), float(bearing)

    return sorted(solved.game.views[seat].seen, key=weight, reverse=True)[:2]


def _telling_signals(game: Game, axes: list[int], tracked: Ints, equilibrium: Floats) -> list[int]:
    """A place in `tracked` for each of a few signals: first where the equilibrium mixes, then
    the likeliest, and among equals spread out."""
    signals = game.grid.signals(axes)
    chances = np.bincount(signals, weights=game.probs.ravel())
    distinct, places = np.unique(signals[tracked], return_index=True)
    mixes = equilibrium.reshape(game.grid.size, -1)[tracked[places]].max(1) < 0.999
    interest = chances[distinct].round(12) + (mixes & (chances[distinct] > 0))
    least = np.sort(interest)[-MOST_SIGNALS:][0]
    certain, tied = places[interest > least], places[interest == least]
    spread = np.linspace(0, len(tied) - 1, min(MOST_SIGNALS - len(certain), len(tied)))
    return sorted([*certain, *tied[spread.round().astype(int)]], key=lambda p: signals[tracked[p]])


def _signal_name(game: Game, axes: list[int], cell: int) -> str:
    if len(axes) > 3 and not game.grid.is_product:
        return f"row {cell:,}"
    parts = [(game.grid.features[axis], game.grid.levels[cell, axis]) for axis in axes]
    joint = " in " if game.grid.continuous else " = "
    if len(parts) > 1:
        return ", ".join(feature.label(level) for feature, level in parts)
    return "".join(f"{feature.name}{joint}{feature.label(level)}" for feature, level in parts)
