"""The path of play in the simplex, for two or three actions."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from selfplay.analysis.groups import GroupSummary
from selfplay.common.arrays import Floats, Ints
from selfplay.games.game import Game
from selfplay.report.figures.curves import names_of, rounds_axis, title_of
from selfplay.report.figures.players import MOST_SEEDS
from selfplay.report.style import COLOURS, GREY, WIDTH, label, labels, legend, new_figure, styled
from selfplay.store.records import Experiment

CORNERS = np.array([[0, 0], [1, 0], [0.5, math.sqrt(3) / 2]])
TIME = ListedColormap(colormaps["viridis"](np.linspace(0.9, 0, 64)))  # its yellow is too faint
FIRST_ROUND = 16  # before it, frequencies only jump between the corners
LONGEST_JOIN = 0.05  # between records that are several rounds apart
LATER = "samples of the later rounds"
DOTS: dict[str, Any] = {"marker": ".", "linestyle": "", "color": "#333333", "mew": 0}
MARKS: dict[str, dict[str, Any]] = {
    "start": {"marker": "o", "mfc": "white", "mec": "black", "ms": 5},
    "end": {"marker": "s", "mfc": "black", "mec": "white", "ms": 5, "mew": 0.6},
    "equilibrium": {"marker": "+", "mec": COLOURS[1], "ms": 11, "mew": 1.3},
}


class _Trail(NamedTuple):
    title: str
    seat: int
    both: bool  # whether it stands for the other seat too
    rounds: Ints
    mixes: Sequence[Floats]  # A's and B's, each [round, action]
    whole: bool  # whether play went straight from each record to the next


def seats_drawn(game: Game) -> list[int]:
    """In a 2 × 2 game, one square shows both."""
    seats = [seat for seat, view in enumerate(game.views) if view.actions in (2, 3)]
    return [0] if _is_square(game) else seats


@styled()
def trajectory_figure(
    experiment: Experiment, groups: Sequence[GroupSummary], seats: Sequence[int]
) -> Figure:
    """A panel for each group and seat, in the likeliest context."""
    solved = groups[0].group.solved
    game, paths = solved.game, list(_paths(experiment, groups, seats))
    cell, names = int(game.probs.argmax()), (game.actions_a, game.actions_b)
    targets = [m.reshape(game.grid.size, -1)[cell] for m in (solved.strategy_a, solved.strategy_b)]
    columns = {1: 1, 2: 2, 4: 2}.get(len(paths), 3 if len(paths) < 10 else 4)
    rows, width = math.ceil(len(paths) / columns), 84 // max(columns, 2)
    where = f", context {label(game.grid.label(cell), 30)}" if _has_signals(game) else ""
    height = 0.5 + rows * (0.85 + 5 / max(columns, 2))
    figure = new_figure(title_of(groups) + where, height, WIDTH if columns > 1 else 4.2)
    titles = labels((path.title for path in paths), width, lines=4)
    for place, (path, title) in enumerate(zip(paths, titles, strict=True), 1):
        axes, seat = figure.add_subplot(rows, columns, place), path.seat
        if _is_square(game):
            points = np.column_stack([mix[:, 0] for mix in path.mixes])
            target = np.array([mix[0] for mix in targets])
            _square(axes, names, width, *_window(paths, [target] * (game.schedule is None)))
        elif len(names[seat]) == 3:
            _triangle(axes, names[seat], width)
            points, target = path.mixes[seat] @ CORNERS, targets[seat] @ CORNERS
        else:  # the simplex of two actions is a line, so the rounds run along the other axis
            rounds_axis(axes, path.rounds, ticks=4)
            axes.set(ylim=(-0.03, 1.03), ylabel=f"plays {label(names[seat][0], min(width, 28))}")
            points = np.column_stack([path.rounds, path.mixes[seat][:, 0]])
            target = np.array([path.rounds[-1], targets[seat][0]])
        _draw(figure, axes, path, points)
        spots = [points[0], points[-1]] + [target] * (game.schedule is None)
        for spot, mark in zip(spots, MARKS.values(), strict=False):
            axes.plot(*spot, zorder=4, clip_on=False, **mark)
        axes.set_title(title, fontsize=8, pad=10)
    handles: list[Artist] = [Line2D([], [], linestyle="", **mark) for mark in MARKS.values()]
    estimated = " (estimated)" * (not solved.exact)
    shared = " of both players" * paths[0].both
    marks = [f"start{shared}", "end", f"equilibrium{estimated}"]
    if game.schedule is not None:
        handles, marks = handles[:2], marks[:2]
    if any(line.get_label() == LATER for axes in figure.axes for line in axes.lines):
        handles, marks = [*handles, Line2D([], [], ms=5, **DOTS)], [*marks, LATER]
    legend(figure, handles, marks)
    return figure


def _has_signals(game: Game) -> bool:
    return any(view.signal_count > 1 for view in game.views)


def _is_square(game: Game) -> bool:
    return game.loss.shape[-2:] == (2, 2)


def _paths(
    experiment: Experiment, groups: Sequence[GroupSummary], seats: Sequence[int]
) -> Iterator[_Trail]:
    game, records = groups[0].group.solved.game, [_record(experiment, each) for each in groups]
    alike = all(a.shape == b.shape and np.allclose(a, b, atol=1e-3) for _, (a, b) in records)
    for seat in seats[:1] if alike else seats:
        for summary, name, (rounds, mixes) in zip(groups, names_of(groups), records, strict=True):
            drawn = not summary.group.settings.plays_mixes
            both = _is_square(game) or alike
            title = ("" if both else f"{'AB'[seat]}: ") + name + ", average" * drawn
            yield _Trail(title, seat, both, rounds, mixes, whole=drawn)


def _record(experiment: Experiment, summary: GroupSummary) -> tuple[Ints, Sequence[Floats]]:
    """The path to draw. With sampled actions that is the average, as the iterates are noisy."""
    results = islice(experiment.results(summary.group), MOST_SEEDS)
    if summary.group.settings.plays_mixes:
        first = next(results)
        return first.trajectory_rounds, (first.trajectory_a, first.trajectory_b)
    cell, rounds = summary.group.solved.game.probs.argmax(), summary.checkpoints
    late = rounds >= (FIRST_ROUND if rounds[-1] > 4 * FIRST_ROUND else 0)
    curves = [
        [
            c[late, r.tracked.searchsorted(cell)]
            for c in (r.frequencies_a_curve, r.frequencies_b_curve)
        ]
        for r in results
    ]
    return rounds[late], [np.mean(seat, axis=0) for seat in zip(*curves, strict=True)]


def _draw(figure: Figure, axes: Axes, path: _Trail, points: Floats) -> None:
    """The colour runs evenly along the path, since play may do most of its moving early or late."""
    moves = np.abs(np.diff(np.hstack(path.mixes), axis=0)).max(1)
    followed = _followed(path, moves)
    shades = np.append(0, np.cumsum(moves[: followed - 1] + 1e-12))
    shades /= shades[-1] or 1
    segments = list(np.stack([points[: followed - 1], points[1:followed]], axis=1))
    line = LineCollection(segments, array=shades[1:], cmap=TIME, clim=(0, 1), lw=0.9)
    axes.add_collection(line, autolim=False)
    if followed < len(points):
        axes.plot(*points[followed:].T, label=LATER, ms=2.5, scalex=False, scaley=False, **DOTS)
    bar = figure.colorbar(line, location="bottom", shrink=0.75, aspect=25, pad=0.02)
    axes.set_anchor("N")  # or the layout takes the slack of a fixed aspect for the title's room
    places = np.unique(np.append(shades[:-1].searchsorted([0, 1 / 3, 2 / 3]), len(shades) - 1))
    places = places[np.diff(shades[places], append=2) > 0.2]
    bar.set_ticks(shades[places], labels=list(map(_brief, path.rounds[places])), fontsize=6.5)
    bar.set_label("round", fontsize=7, labelpad=1)
    bar.outline.set_visible(False)


def _followed(path: _Trail, moves: Floats) -> int:
    """How many records can be joined. Play may have gone anywhere between two distant ones."""
    joined = path.whole | (np.diff(path.rounds) == 1) | (moves < LONGEST_JOIN)
    return 1 + int(np.append(joined, False).argmin())


def _brief(rounds: int) -> str:
    """A round in at most five characters."""
    return f"{rounds:,}" if rounds < 10_000 else EngFormatter(sep="")(float(f"{rounds:.3g}"))


def _window(paths: Sequence[_Trail], targets: list[Floats]) -> tuple[Floats, float]:
    """The corner and side of a square round all the paths. A small one would magnify noise."""
    points = np.vstack([*targets, *(np.transpose(path.mixes)[0] for path in paths)])
    side = float(np.clip(1.1 * np.ptp(points, axis=0).max(), 0.4, 1))
    return np.clip((points.min(0) + points.max(0) - side) / 2, 0, 1 - side), side


def _square(
    axes: Axes, names: Sequence[Sequence[str]], width: int, corner: Floats, side: float
) -> None:
    across, up = corner[:, None] + side * np.array([-0.03, 1.03])
    axes.set(xlim=across, ylim=up, aspect="equal")
    axes.locator_params(nbins=3, steps=[1, 2, 5, 10])
    axes.set_xlabel(f"A plays {label(names[0][0], width - 8)}")
    axes.set_ylabel(f"B plays {label(names[1][0], width - 8)}")


def _triangle(axes: Axes, names: Sequence[str], width: int) -> None:
    axes.fill(*CORNERS.T, facecolor="#fafafa", edgecolor=GREY, linewidth=0.8, zorder=0)
    spots = ((0, -0.04, "left", "top"), (1, -0.04, "right", "top"), (0.5, 0.89, "center", "bottom"))
    for name, (x, y, across, up) in zip(names, spots, strict=True):
        axes.text(x, y, label(name, width // 2), ha=across, va=up, fontsize=7.5, color="#444444")
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.13, 0.92))
    axes.set_aspect("equal")
    axes.set_axis_off()
