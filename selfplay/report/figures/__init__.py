"""Which figures a report has. Their file names never come from users' labels."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from matplotlib.figure import Figure

from selfplay.analysis import Summary
from selfplay.report.figures import curves


class Plate(NamedTuple):
    name: str
    caption: str
    draw: Callable[[], Figure]


class Gallery(NamedTuple):
    plates: list[Plate]
    note: str  # what was left out


def gallery(summary: Summary) -> Gallery:
    groups = [g for g in summary.groups if g.group.solved is summary.groups[0].group.solved][:12]
    if not groups:
        return Gallery([], "")
    return Gallery(
        [
            Plate("loss", "The average against V.", partial(curves.loss_figure, groups)),
            Plate("gap", "The Nash gap.", partial(curves.gap_figure, groups)),
            Plate("regret", "Regret.", partial(curves.regret_figure, groups)),
        ],
        "",
    )
