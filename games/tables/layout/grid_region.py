"""Where a grid's payoffs lie among its titles and names.

To take numbers for names, or names for numbers, would change V without a word. So where a first
row or column of numbers may be either, the grid is refused until the user says which.
"""

import re
from typing import NamedTuple

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.common.text import quoted
from selfplay.games.tables.cells.missing import NO_RESULT
from selfplay.games.tables.cells.numbers import Mask, matches, texts, written_numbers
from selfplay.games.tables.cells.options import Reading
from selfplay.games.tables.cells.questions import Question, either
from selfplay.games.tables.cells.sheet import HEAD, Sheet, are_numbers, key_of
from selfplay.games.tables.layout.charts import exact_total
from selfplay.games.tables.layout.pairs import PAIR

LONG_TABLE = (
    "If the table has one row per entry or per play, name its columns with --column a=NAME "
    "--column b=NAME --column payoff=NAME."
)
SENSES = dict.fromkeys(("payoff", "payoffs"), "payoff") | dict.fromkeys(
    ("loss", "losses", "cost", "costs", "expense", "expenses"), "loss"
)
_MEANT_AS_NUMBER = r"(?i)[-+]?(?:nan|inf|infinity)|#[A-Z/0]+[!?]|#N/A|[\d.]+-"


class Region(NamedTuple):
    top: int  # the first row of payoffs
    left: int
    right: int
    named_rows: bool  # by the column before `left`
    header: list[str] | None  # B's actions
    corner: str = ""


def region_of(sheet: Sheet, reading: Reading) -> Region:
    head = sheet.head
    top = _first_row_of_numbers(sheet, head)
    margin = _margin(sheet, head, top)
    width = max(map(len, (sheet.row(len(sheet) - 1), *head[top : top + 2]))) - margin
    rows = [row[margin:] or [""] for row in head[top:]]
    above = head[top - 1][margin:] if top and reading.header is not False else []

    cornered = len(above) > 1 and _is_corner(above[0]) and not _is_corner(rows[0][0])
    worded = cornered or len(above) >= width or len(above) == width - 1 > 1
    if not cornered and len(rows) > 1 and reading.header is not False:
        settled = worded and not _is_corner(rows[0][0])
        if not settled and (reading.header or _names_columns(rows, sheet.lines[top])):
            above, rows, top, worded = rows[0], rows[1:], top + 1, True
            cornered = not look_numeric(above[:1])[0]
    if not worded:
        above = []

    named = _names_rows(rows, above, width, cornered or sheet.indexed, reading)
    if above and len(above) < width and not cornered:  # no cell for the corner
        return Region(top, margin + named, margin + width, named, above if named else None)
    header, right = above[named:] or None, margin + max(width, len(above))
    return Region(top, margin + named, right, named, header, above[0] if above and named else "")


def _margin(sheet: Sheet, head: list[list[str]], top: int) -> int:
    """How many columns on the left are empty, or only name the player whose actions follow."""
    margin = 0 if any(head[top][:1]) else int(sheet[top:].filled_from(0)[1].min())
    first, second = (sheet[top:][:HEAD].cells(i, i + 1).to_pylist() for i in (margin, margin + 1))
    player = top and len(set(first) - {""}) == 1 and not any(head[top - 1][: margin + 1])
    return margin + bool(player and all(second) and not look_numeric(first + second).any())


def look_numeric(cells: list[str]) -> Mask:
    """Which cells are meant as payoffs, whether or not they can be read."""
    column = texts(cells)
    return are_numbers(cells) | matches(column, _MEANT_AS_NUMBER) | matches(column, PAIR)


def sense_of(corner: str) -> str | None:
    """What a corner such as "Cost ($)" says that the numbers are."""
    return SENSES.get(key_of(re.sub(r"[(\[].*", "", corner)))


def _is_corner(cell: str) -> bool:
    return not cell or ("\\" in cell and len(cell) > 1) or sense_of(cell) is not None


def _first_row_of_numbers(sheet: Sheet, head: list[list[str]]) -> int:
    numeric = [bool(look_numeric(row[:HEAD]).any()) for row in head]
    widths = [sum(map(bool, row)) for row in head]
    # A title may hold a number, if a wider row of names follows it.
    words = (i for i, width in enumerate(widths) if not numeric[i] and width >= max(widths) - 1)
    names = next((i for i in words if widths[i] > max(widths[:i], default=0)), 0)
    top = next((index for index in range(names, len(head)) if numeric[index]), None)
    if top is None:
        raise InputError(f"No numbers were found from line {sheet.lines[0]} on. {LONG_TABLE}")
    while top > 1 and top > names + 1 and _only_names(head[top - 1], head[names]):
        top -= 1  # a chart's first entrant may have no results in its own row
    return top


def _only_names(row: list[str], header: list[str]) -> bool:
    filled = np.array(row)[~matches(texts(row), NO_RESULT)]
    return len(filled) == 1 < sum(map(bool, header)) and filled[0] in header


def _names_columns(rows: list[list[str]], line: int) -> bool:
    """Whether the first row holds names, though some are numbers."""
    corner, *names = rows[0][:HEAD]
    side = [row[0] for row in rows[1:]]
    numeric_side = look_numeric(side).all()
    worded = not look_numeric([corner])[0] and not matches(texts([corner]), NO_RESULT)[0]
    block = _block(rows, int(worded))
    if _is_chart(block) and (not _is_corner(corner) or (not corner and numeric_side)):
        return False
    if _is_corner(corner):
        if corner or not (numeric_side and look_numeric(names).all()):
            return True
        if (_counts(names) and _counts(side)) or (len(side) > 1 and names == side):
            return True
        if matches(texts(names + side), PAIR).all() and not matches(texts(rows[1][1:]), PAIR).any():
            return True  # allocations, such as (2, 1) in Colonel Blotto's game
        raise Question(
            f"Line {line} starts with an empty cell. That line and the first column may name the "
            "actions, or the cell may be a chart's empty diagonal or a missing payoff.",
            either("header", True, False),
        )
    if not worded and len(rows[0]) == len(rows[1]) - 1 > 1 and not look_numeric(side).any():
        return True  # only a header has no cell above the names of the rows
    if worded and len(side) > 2 and _is_chart(block[1:]):
        return True
    if worded and numeric_side and min(len(names), len(side)) > 1:
        if names == side or (_is_ordered(block[0]) and _is_ordered(_block(rows[1:], 0)[:, 0])):
            return True
        doubtful = True
    elif worded:
        words = not look_numeric(list(filter(None, names))).all() and not np.isnan(block[1:]).any()
        odd = _stands_out(corner, side)
        doubtful = len(side) > 1 and (words or _may_name(block[0], block[1:], odd, usual=True))
    else:
        doubtful = _may_be_axes(block) or (_counts(rows[0]) and _may_be_numbered(rows))
    if doubtful:
        cause = f"Line {line} may hold the names of B's actions, or payoffs."
        raise Question(cause, either("header", True, False))
    return False


def _names_rows(
    rows: list[list[str]], header: list[str], width: int, cornered: bool, reading: Reading
) -> bool:
    """Whether the first column holds names."""
    corner = header[0] if len(header) >= width else ""
    if (said := reading.columns.get("a")) is not None:
        if said and said[0] != "1" and key_of(said[0]) != key_of(corner):
            raise InputError(f"Only the first column of a grid can name A's actions. {LONG_TABLE}")
        return bool(said)
    side = [row[0] for row in rows]
    numbers = look_numeric(side).sum()
    if cornered or not numbers or (corner and numbers < len(side) / 2):
        return True
    block = _block(rows, 0)
    numbered = _counts(header) and header[0] == "0" and corner  # by pandas, with no index
    if width < 3 or len(rows) < 2 or numbered or _is_chart(block):
        return False
    if not header:
        doubtful = _counts(side) and len(side) > 2 and (side[0] == "0" or width == len(side) + 1)
    elif corner:
        odd = (
            None
            if look_numeric([corner])[0] or len(header) < 2
            else _stands_out(corner, header[1:])
        )
        doubtful = _may_name(block[:, 0], block[:, 1:].T, odd, usual=False)
    else:
        doubtful = True  # a header with no cell for the corner is how R writes names
    if doubtful:
        cause = (
            f"The first column, from {quoted(side[0])} on, may name A's actions or hold payoffs."
        )
        raise Question(cause, either("columns", {"a": "1"}, {"a": ""}))
    return False


def _block(rows: list[list[str]], left: int) -> Floats:
    """The numbers in the grid's top left corner, with NaN for anything else."""
    width = max(1, min(HEAD, max(map(len, rows)) - left))
    cells = [cell for row in rows for cell in (row[left : left + width] + [""] * width)[:width]]
    return written_numbers(texts(cells)).reshape(-1, width)


def _is_chart(block: Floats) -> bool:
    """Whether opponents' results sum to a constant. Of a large grid, `block` is only a part."""
    size = min(block.shape)
    return exact_total(block[:size, :size] if size > HEAD / 2 else block) is not None


def _stands_out(corner: str, names: list[str]) -> bool | None:
    """Whether the corner breaks a pattern such as L, M, R or B1, B2. None if there is none."""

    def pattern(name: str) -> str:
        return re.sub(r"\d+", "0", re.sub(r"\b[a-z]\b", "a", re.sub(r"\b[A-Z]\b", "A", name)))

    patterns = set(map(pattern, names))
    if key_of(corner) in ("a", "b") and key_of(names[0]) != "b":
        return True  # the player's name, as a pivot table has it
    return pattern(corner) not in patterns if len(patterns) == 1 < len(names) else None


def _may_name(line: Floats, rest: Floats, odd_corner: bool | None, usual: bool) -> bool:
    """Whether a line of numbers looks more like prices, sizes or ids than like its neighbours.

    Where it is `usual` for names to stand in that line, less evidence will do.
    """
    given, others = line[~np.isnan(line)], rest[~np.isnan(rest)]
    if len(np.unique(given)) < max(2, len(given), len(line) - 1) or not len(others):
        return False  # names differ from each other
    whole, natural = (given % 1 == 0).all(), given.min() >= 0
    steps = np.diff(given)
    rising, long = (steps > 0).all(), len(given) > 2
    square = len(rest) == len(line)  # without that line
    regular = np.allclose(steps, steps[0]) if long else whole and given[0] in (0, given[1] / 2)
    apart = natural and (
        given.min() > others.max()
        or (whole and np.mean(others % 1 != 0) > 0.5)
        or ((given % 5 == 0).all() and np.mean(others % 5 == 0) < 0.5)
    )
    if odd_corner is not None:
        return bool(odd_corner or (long and rising and apart))
    if usual:
        plausible = (whole and square) or (_is_ordered(given) and (long or (whole and rising)))
        return bool(regular or apart or (rising and square) or (natural and plausible))
    return bool(
        regular
        or (apart and (rising or square))
        or (rising and natural and len(given) + square > 3)
    )


def _may_be_axes(block: Floats) -> bool:
    """Whether rising numbers run along both edges from a corner of 0, as around a plot."""
    if min(block.shape) < 4 or block[0, 0] != 0 or np.array_equal(block, block.T):
        return False
    return all((np.diff(edge) > 0).all() for edge in (block[0, 1:], block[1:, 0]))


def _may_be_numbered(rows: list[list[str]]) -> bool:
    """Whether a first row that counts may number the columns, as a data frame's does."""
    decimals = all(re.search(r"[.,]", cell) for cell in rows[1])
    width = len(rows[0])
    return decimals or (width > 2 and (rows[0][0] == "0" or len(rows) == width + 1))


def _is_ordered(numbers: Floats) -> bool:
    steps = np.diff(numbers)
    return bool((steps > 0).all() or (steps < 0).all())


def _counts(cells: list[str]) -> bool:
    runs = ([str(start + step) for step in range(len(cells))] for start in (0, 1))
    return len(cells) > 1 and cells in runs
