"""The final frequencies over the contexts, above an equilibrium: where each player switches."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from selfplay.analysis.groups import GroupSummary
from selfplay.common.arrays import Floats
from selfplay.games.contexts import Feature
from selfplay.report.figures.curves import title_beside_equilibrium
from selfplay.report.figures.players import Player, main_actions
from selfplay.report.style import COLOURS, GREY, label, labels, new_figure, rounded, styled

MOST_STEPS = 1024  # along one axis; neighbours are averaged beyond that
MOST_MAPS = 3
MOST_BARS = 30
MOST_DOTS = 5000
ROWS = ("played", "equilibrium")
_MAP: dict[str, Any] = {"cmap": "cividis", "rasterized": True}


@styled()
def strategy_figure(summary: GroupSummary, players: Sequence[Player]) -> Figure:
    flat = not any(player.features for player in players)
    figure = new_figure(title_beside_equilibrium(summary), height=3.2 if flat else 4.8)
    halves = figure.add_gridspec(1, 2)
    for i, player in enumerate(_in_one_order(players)):
        part = figure.add_subfigure(halves[i])
        part.suptitle(label(f"{player.seat}: {player.agent}", width=42), fontsize=9)
        if not player.features:
            _bars(part, player)
        elif len(player.features) == 1:
            _along_one(part, player)
        else:
            _along_two(part, player)
    return figure


def _in_one_order(players: Sequence[Player]) -> Iterator[Player]:
    """Contexts whose own order shows nothing are sorted, and in the same way for both players."""
    for player in players:
        sharing = [other for other in players if other.features == player.features]
        if not all(map(_jumbled, sharing)):
            yield player
            continue
        mixes = [other.equilibrium for other in sharing[::-1]]
        order = np.lexsort(
            [*(m @ np.arange(m.shape[1]) for m in mixes), *(m.argmax(1) for m in mixes)]
        )
        name = f"contexts, by {' and '.join(other.seat for other in sharing)}'s equilibrium"
        yield replace(
            player,
            features=(Feature(name, edges=np.arange(len(order) + 1.0)),),
            profile=player.profile[order],
            equilibrium=player.equilibrium[order],
        )


def _jumbled(player: Player) -> bool:
    """Whether neighbours differ about as much as any two contexts, along one long feature."""
    if len(player.features) != 1 or player.points is not None:
        return False
    (feature,) = player.features
    mix = player.equilibrium[feature.order]
    uneven = np.abs(np.diff(mix, axis=0)).mean() > np.abs(mix - mix.mean(0)).mean() / 2
    return feature.edges is None and len(feature) > MOST_BARS and bool(uneven)


def _bars(part: SubFigure, player: Player) -> None:
    axes, places = part.subplots(), np.arange(len(player.actions))
    many = len(places) > 20
    if many:
        bars = axes.stairs(player.profile, np.arange(len(places) + 1) - 0.5, fill=True)
    else:
        bars = axes.bar(places, player.profile, width=0.7)  # type: ignore[assignment]
    (marks,) = axes.plot(places, player.equilibrium, "D", color=COLOURS[1], ms=1.5 if many else 5)
    _name_ticks(axes.xaxis, player.actions)
    axes.set(xlabel="action", ylabel="probability")
    part.legend([bars, marks], ROWS, loc="outside lower center", ncols=2)


def _along_one(part: SubFigure, player: Player) -> None:
    """Stacked probabilities or, for more actions than there are colours, a heat map."""
    (feature,), count = player.features, len(player.actions)
    panels = part.subplots(2, sharex=True)
    mixes = [
        _arranged(player.profile, 0, feature, sliced=True),
        _arranged(player.equilibrium, 0, feature, sliced=False),
    ]
    top = max(mix.max() for mix, _ in mixes)
    for axes, row, (mix, edges) in zip(panels, ROWS, mixes, strict=True):
        axes.grid(False)
        axes.set_ylabel(row)
        if count <= len(COLOURS):
            layers = np.vstack([mix, mix[-1]]).T
            areas = axes.stackplot(edges, layers, step="post", colors=COLOURS, linewidth=0)
            axes.set(xlim=edges[[0, -1]], ylim=(0, 1))
            if feature.edges is None and len(mix) <= MOST_BARS:
                axes.vlines(edges[1:-1], 0, 1, color="white", linewidth=1)
        else:
            rows = np.arange(count + 1) - 0.5
            mesh = axes.pcolormesh(edges, rows, mix.T, vmin=0, vmax=top, **_MAP)
            _name_ticks(axes.yaxis, player.actions, most=8)
    _feature_axis(panels[1].xaxis, feature)
    if count <= len(COLOURS):
        names = labels(player.actions, width=18)
        columns = min(count, 50 // (max(map(len, names)) + 7))
        part.legend(areas, names, loc="outside lower center", ncols=columns, columnspacing=1)
    else:
        part.colorbar(mesh, ax=panels, location="bottom", label="probability of each action")


def _along_two(part: SubFigure, player: Player) -> None:
    """A map for each main action, over the two features along which play varies most."""
    actions = main_actions([player.profile, player.equilibrium], MOST_MAPS)
    actions = [1] if len(player.actions) == 2 else actions
    panels = part.subplots(2, len(actions), sharex=True, sharey=True, squeeze=False)
    features, points = player.features, player.points
    across, up = _most_varied(player) if points is None else (0, 1)
    for row, name, whole in zip(panels, ROWS, (player.profile, player.equilibrium), strict=True):
        mix, sliced = whole[..., actions], whole is player.profile
        if points is None:
            mix = _averaged(mix, features, [across, up], sliced)
            mix, x = _arranged(mix, 0, features[across], sliced)
            mix, y = _arranged(mix, 1, features[up], sliced)
            maps = [axes.pcolormesh(x, y, mix[..., i].T, **_MAP) for i, axes in enumerate(row)]
        else:
            maps = [_dots(axes, player, mix[:, i]) for i, axes in enumerate(row)]
        for axes, drawn in zip(row, maps, strict=True):
            axes.grid(False)
            drawn.set_clim(0, 1)
        _feature_axis(row[0].yaxis, features[up], most=8, as_is=points is not None)
        row[0].set_ylabel(f"{name}\n{row[0].get_ylabel()}")
    names = labels((player.actions[action] for action in actions), width=30 // len(actions))
    for top, bottom, name in zip(*panels, names, strict=True):
        top.set_title(f"action {name}" if name.isdecimal() else name, fontsize=8)
        _feature_axis(bottom.xaxis, features[across], 13 // len(actions), points is not None)
    scale = "probability" + ", averaged over other features" * (len(features) > 2)
    part.colorbar(maps[0], ax=panels, location="bottom", label=scale, aspect=30)


def _most_varied(player: Player) -> list[int]:
    variation = [
        _averaged(player.profile, player.features, [axis], sliced=True).std(0).sum()
        for axis in range(len(player.features))
    ]
    return sorted(np.argsort(variation, kind="stable")[-2:].tolist())


def _dots(axes: Axes, player: Player, chances: Floats) -> Any:
    """A dot for each complete row. Those of a text feature are spread, or they would pile up."""
    assert player.points is not None
    shown = slice(None, None, math.ceil(len(chances) / MOST_DOTS))
    points, spread = player.points[shown], [0.3 * feature.text for feature in player.features]
    points = points + spread * np.random.default_rng(0).uniform(-1, 1, points.shape)
    size = np.clip(2000 / len(points), 1.5, 12)
    x, y = points.T
    return axes.scatter(x, y, c=chances[shown], s=size, ec=GREY, lw=size / 60, **_MAP)


def _averaged(mix: Floats, features: Sequence[Feature], kept: list[int], sliced: bool) -> Floats:
    """The mean along the other features' ranges."""
    for axis, feature in reversed(list(enumerate(features))):
        if axis not in kept:
            widths = None if sliced or feature.edges is None else np.diff(feature.edges)
            mix = np.average(mix, axis=axis, weights=widths)
    return mix


def _arranged(mix: Floats, axis: int, feature: Feature, sliced: bool) -> tuple[Floats, Floats]:
    """`mix` in the order of x along `axis`, and the edges of its steps."""
    steps = mix.shape[axis]
    if feature.edges is None:
        mix, edges = mix.take(feature.order, axis), np.arange(steps + 1) - 0.5
    elif sliced:
        edges = np.linspace(feature.edges[0], feature.edges[-1], steps + 1)
    else:
        edges = feature.edges
    starts = np.arange(0, steps, math.ceil(steps / MOST_STEPS))
    sums = np.add.reduceat(mix, starts, axis)
    means = sums / np.add.reduceat(np.ones_like(mix), starts, axis)
    return means, np.append(edges[starts], edges[-1])


def _feature_axis(axis: Axis, feature: Feature, most: int = 13, as_is: bool = False) -> None:
    """A finite feature is drawn level by level, unless its values are placed `as_is`."""
    axis.set_label_text(label(feature.name, width=2 * most + 8, lines=1 + as_is))
    if as_is and feature.text:
        _name_ticks(axis, feature.labels, most)
    elif feature.edges is None and not as_is:
        _name_ticks(axis, [feature.label(level) for level in feature.order], most)
    elif most < 8:  # side by side, the ends' ticks would collide
        axis.set_major_locator(MaxNLocator(3, prune="upper"))
        axis.set_tick_params(labelsize=6.5)


def _name_ticks(axis: Axis, names: Sequence[str], most: int = 13) -> None:
    """Name evenly spaced places, and turn the names if they would collide."""
    places = range(0, len(names), math.ceil(len(names) / most))
    shown = labels(rounded([names[place] for place in places]), width=14)
    crowded = (max(map(len, shown)) + 1) * len(shown) > 3 * most
    if crowded and axis.axis_name == "x":  # type: ignore[attr-defined]
        axis.set_ticks(places, shown, rotation=45, ha="right", rotation_mode="anchor")
    else:
        axis.set_ticks(places, shown)
