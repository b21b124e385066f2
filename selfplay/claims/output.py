"""Verdicts as a table, as figures, and as files."""

import itertools
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from selfplay.claims.api import NUMBERS, Verdict
from selfplay.claims.base import Check
from selfplay.report.style import COLOURS, MARKERS, legend, log_scale, new_figure, save, styled
from selfplay.report.tables import Table
from selfplay.report.text import number

_DASHES = ("--", ":", "-.")
_MOST_MARKED = 12  # points on a line


def heading(verdict: Verdict) -> str:
    return f"{NUMBERS[verdict.name]}. {verdict.statement}"


def _allowed(check: Check) -> str:
    low, high = number(check.low), number(check.high)
    if math.isinf(check.low) or math.isinf(check.high):
        return f"≤ {high}" if math.isinf(check.low) else f"≥ {low}"
    return f"= {low}" if check.low == check.high else f"{low} to {high}"


def table(verdict: Verdict) -> Table:
    rows = [
        [check.what, number(check.measured), _allowed(check), "holds" if check.holds else "FAILS"]
        for check in verdict.checks
    ]
    return Table(heading(verdict), ["Check", "Measured", "Bound", ""], rows, labels=1)


@styled()
def claim_figure(verdict: Verdict) -> Figure:
    figure = new_figure(("" if verdict.holds else "FAILS: ") + heading(verdict), height=2.5)
    styles: dict[str, dict[str, Any]] = {}  # a name looks the same in every panel
    colours, dashes = itertools.cycle(zip(COLOURS, MARKERS, strict=False)), itertools.cycle(_DASHES)
    handles = {}
    for place, panel in enumerate(verdict.panels, 1):
        axes = figure.add_subplot(1, len(verdict.panels), place)
        for line in panel.lines:
            if line.name not in styles and line.is_bound:
                styles[line.name] = {"color": "black", "linestyle": next(dashes), "linewidth": 1}
            elif line.name not in styles:
                colour, marker = next(colours)
                few = np.size(line.x) <= _MOST_MARKED
                styles[line.name] = {"color": colour, "marker": marker if few else None}
            (handles[line.name],) = axes.plot(line.x, line.y, **styles[line.name])
        axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label * (place == 1))
        for axis, logarithmic in ((axes.xaxis, panel.log_x), (axes.yaxis, panel.log_y)):
            if logarithmic:
                log_scale(axis)
    if handles:
        legend(figure, list(handles.values()), list(handles))
    return figure


def to_json(verdicts: Sequence[Verdict]) -> dict[str, Any]:
    return {"claims": [verdict.to_json() for verdict in verdicts]}


def write_verdicts(verdicts: Sequence[Verdict], folder: Path) -> Path:
    """Write a figure for each claim, and claims.json. Return the path of that."""
    for verdict in verdicts:
        save(claim_figure(verdict), folder / f"claim-{NUMBERS[verdict.name]:02}-{verdict.name}")
    summary = folder / "claims.json"
    summary.write_text(json.dumps(to_json(verdicts), indent=2) + "\n")
    return summary
