"""An outcome as a table, and as files."""

import json
from pathlib import Path

import numpy as np

from selfplay.classification.outcome import Outcome
from selfplay.common import text
from selfplay.common.text_table import Brief, TextTable
from selfplay.report.style import save


def brief(outcome: Outcome) -> Brief:
    size, side = abs(outcome.regret), "worse" if outcome.regret >= 0 else "better"
    counts = outcome.loss == "zero-one" and isinstance(size, int)
    amount = text.counted(size, "mistake") if counts else text.number(size)
    bound = ("at least " if side == "worse" else "at most ") * (not outcome.exact)
    answer = f"The learner did {bound}{amount} {side} than the class's best policy in hindsight."
    notes = [outcome.read, *(f"Note: {note}" for note in outcome.notes)]
    return Brief(outcome.title, answer, tables=[_table(outcome)], details=[*filter(None, notes)])


def _table(outcome: Outcome) -> TextTable:
    totals = {
        "Learner": outcome.total_loss,
        "Best in class" if outcome.exact else "Best in class, at most": outcome.best_in_class,
        "Regret" if outcome.exact else "Regret, at least": outcome.regret,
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
    return TextTable("", ["", outcome.measure, "A round"], rows, labels=1)


def write_outcome(outcome: Outcome, folder: Path) -> Path:
    """Write the figure, its numbers and the summary. Return the figure's path."""
    curves = outcome.checkpoints, outcome.loss_curve, outcome.best_curve, outcome.regret_curve
    bounds = "best_in_class,regret" if outcome.exact else "best_in_class_at_most,regret_at_least"
    header = f"round,loss,{bounds}"
    np.savetxt(
        folder / "regret.csv", np.transpose(curves), "%.15g", ",", header=header, comments=""
    )
    (folder / "outcome.json").write_text(json.dumps(outcome.to_json(), indent=2) + "\n")
    return save(outcome.figure(), folder / "regret")
