"""Cells that hold both players' payoffs, such as (3, -3), and cells that only look so.

3,3 and 6/4 are single numbers, unless the cells also look like pairs: symmetric, constant-sum
except for one cell, or all single digits around a comma. Then the user is asked.
"""

from collections.abc import Callable

import numpy as np
import pyarrow.compute as pc

from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.common.text import quoted
from selfplay.games.tables.cells.numbers import PLAIN, Cells, Mask, matches, written_numbers
from selfplay.games.tables.cells.questions import Question, either
from selfplay.games.tables.cells.sheet import HEAD, Sheet
from selfplay.games.tables.layout.constant_sum import check_constant_sum

_NUMBER = rf"(?:[−–]?(?:[-+]?[$€£])?{PLAIN}(?:/\d+)?%?)"
PAIR = rf"[(\[]?\s*(?P<a>{_NUMBER})\s*[-–,;/|]\s*(?P<b>{_NUMBER})\s*[)\]]?"


def payoffs_of(
    sheet: Sheet,
    cells: Cells,
    missing: Mask,
    width: int,
    place: Callable[[int], str],
    said: str | None,
) -> tuple[Floats, list[str]]:
    """A's number in each cell of a grid, and notes. `said` is "numbers" or "pairs", if known."""

    def where(cell: int) -> str:
        return f"{place(cell).capitalize()},"

    if said is None and _has_negative_denominator(cells):
        said = "pairs"
    start = (
        matches(cells[:HEAD], PAIR) | missing[:HEAD]
    )  # most grids show at once that they have none
    if said == "numbers" or missing.all() or (not said and start.mean() <= 0.5):
        return sheet.numbers(cells, where, missing), []
    paired = matches(cells, PAIR)
    bare = ~paired & ~missing
    if said and bare.any():
        cell = int(bare.argmax())
        raise InputError(
            f"{where(cell)} holds {quoted(cells[cell].as_py())}, which is not a pair of payoffs."
        )
    if paired.sum() <= bare.sum():
        return sheet.numbers(cells, where, missing), []
    parts = pc.extract_regex(pc.if_else(paired, cells, "0,0"), f"^{PAIR}$")
    a, b = (np.where(paired, sheet.numbers(pc.struct_field(parts, s), where), np.nan) for s in "ab")
    given = np.flatnonzero(paired)
    filled = cells.take(given)
    # Negatives alone would be written with signs, but for prices such as ($2,000).
    bracketed = (matches(filled, r"[(\[].*") & ~matches(filled, r"\([$€£]\d+,\d{3}\)")).all()
    if not bare.any() and (said or bracketed or np.isnan(written_numbers(filled)).any()):
        return a, check_constant_sum(a[given], b[given], lambda cell: place(int(given[cell])))
    # Whoever writes decimals and a bare 1 does not write 5,0.
    uneven = matches(filled, r".*,0\)?").any()
    digits = sheet.separator in (",", "") and bool(uneven or not bare.any())
    if _may_be_pairs(filled, a.reshape(-1, width), b.reshape(-1, width), digits):
        kind = "a fraction" if "/" in filled[0].as_py() else "a number with a decimal comma"
        raise Question(
            f"{where(int(given[0]))} holds {quoted(filled[0].as_py())}, which may be {kind} or a "
            "pair of both players' payoffs.",
            either("cells", "numbers", "pairs"),
        )
    return sheet.numbers(cells, where, missing), []


def _has_negative_denominator(cells: Cells) -> bool:
    """Nobody writes a fraction as 3/-3."""
    return bool(matches(cells, r".*\d\s*/\s*[-−–].*").any())


def _may_be_pairs(cells: Cells, a: Floats, b: Floats, digits: bool) -> bool:
    """Whether cells that are good numbers also look like the two payoffs of some game.

    With `digits`, it is enough that they are all like 3,5.
    """
    if np.nanmin(a) == np.nanmax(a) or matches(cells, r".*[,/]0\d.*").any():
        return False  # as in 0,58 and 1,05
    sums = np.unique((a + b)[~np.isnan(a)].round(9), return_counts=True)[1]
    constant_sum = sums.max() >= len(cells) - (len(cells) > 3)  # but for one slip
    symmetric = a.shape == b.T.shape and np.array_equal(a, b.T, equal_nan=True)
    return bool(constant_sum or symmetric or (digits and matches(cells, r"\(?-?\d,\d\)?").all()))
