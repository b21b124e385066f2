"""Verdicts as a table, and as files."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from selfplay.claims.api import NUMBERS, Ruling
from selfplay.claims.base import Check
from selfplay.common.text import number
from selfplay.common.text_table import Brief, TextTable
from selfplay.report.style import save


def _allowed(check: Check) -> str:
    low, high = number(check.low), number(check.high)
    if math.isinf(check.low) or math.isinf(check.high):
        return f"≤ {high}" if math.isinf(check.low) else f"≥ {low}"
    return f"= {low}" if check.low == check.high else f"{low} to {high}"


def brief(verdicts: Sequence[Ruling]) -> Brief:
    failed = [verdict.name for verdict in verdicts if not verdict.holds]
    answer = f"Claims that hold: {len(verdicts) - len(failed)} of {len(verdicts)}."
    answer += f" These fail: {', '.join(failed)}." * bool(failed)
    return Brief("The theory's bounds, by experiment", answer, tables=list(map(table, verdicts)))


def table(verdict: Ruling) -> TextTable:
    rows = [
        [check.what, number(check.measured), _allowed(check), "holds" if check.holds else "FAILS"]
        for check in verdict.checks
    ]
    return TextTable(verdict.heading, ["Check", "Measured", "Bound", ""], rows, labels=1)


def to_json(verdicts: Sequence[Ruling]) -> dict[str, Any]:
    return {"claims": [verdict.to_json() for verdict in verdicts]}


def write_verdicts(verdicts: Sequence[Ruling], folder: Path) -> Path:
    """Write a figure for each claim, and claims.json. Return the path of that."""
    for verdict in verdicts:
        save(verdict.figure(), folder / f"claim-{NUMBERS[verdict.name]:02}-{verdict.name}")
    summary = folder / "claims.json"
    summary.write_text(json.dumps(to_json(verdicts), indent=2) + "\n")
    return summary
