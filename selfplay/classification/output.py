"""An outcome in words, as a figure, and as files."""

import json
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from selfplay.classification.outcome import Outcome
from selfplay.report import text
from selfplay.report.style import COLOURS, GREY, legend, new_figure, save, styled
from selfplay.report.tables import Table


def title(outcome: Outcome) -> str:
    features = outcome.features
    named = features[0] if len(features) == 1 else text.count(len(features), "feature")
    policies = f"{outcome.policies} of {named}" if features else outcome.policies
    rounds = text.count(outcome.rounds, "round")
    return f"{outcome.learner} on {policies}, {outcome.feedback} feedback, {rounds}"


def _measure(outcome: Outcome) -> str:
    if outcome.loss == "zero-one":
        return "Expected mistakes" if outcome.learner == "weighted-majority" else "Mistakes"
    return "Loss" if outcome.loss == "given" else f"{outcome.loss.capitalize()} loss"


def table(outcome: Outcome) -> Table:
    totals = {
        "Learner": outcome.total_loss,
        "Best in class": outcome.best_in_class,
        "Regret": outcome.regret,
    }
    write = text.percent if outcome.loss == "zero-one" else text.number
    rows = [
        [
            name,
            text.number(total, 9 if isinstance(total, int) else 5),
            write(total / outcome.rounds),
        ]
        for name, total in totals.items()
    ]
    return Table(title(outcome), ["", _measure(outcome), "A round"], rows, labels=1)


@styled()
def regret_figure(outcome: Outcome) -> Figure:
    figure = new_figure(title(outcome), height=2.9)
    left, right = figure.subplots(1, 2)
    rounds = np.append(0, outcome.checkpoints)
    left.plot(rounds, np.append(0, outcome.regret_curve), color=COLOURS[1])
    left.set(xlabel="Round", ylabel="Regret")
    lines = right.plot(rounds, np.append(0, outcome.loss_curve), color=COLOURS[0])
    lines += right.plot(rounds, np.append(0, outcome.best_curve), color=GREY, linestyle="--")
    right.set(xlabel="Round", ylabel=_measure(outcome))
    for axes in (left, right):
        axes.locator_params(axis="x", nbins=4, integer=True)
    names = ["regret", outcome.learner, "best in class, up to that round"]
    legend(figure, [*left.lines, *lines], names)
    return figure


def write_outcome(outcome: Outcome, folder: Path) -> Path:
    """Write the figure, its numbers and the summary. Return the figure's path."""
    curves = outcome.checkpoints, outcome.loss_curve, outcome.best_curve, outcome.regret_curve
    header = "round,loss,best_in_class,regret"
    np.savetxt(
        folder / "regret.csv", np.transpose(curves), "%.15g", ",", header=header, comments=""
    )
    (folder / "outcome.json").write_text(json.dumps(outcome.to_json(), indent=2) + "\n")
    return save(regret_figure(outcome), folder / "regret")
