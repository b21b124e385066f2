"""Which row of a sheet names its columns."""

import statistics
from collections import defaultdict
from collections.abc import Collection

from selfplay.common.text import quoted_list
from selfplay.games.tables.cells.missing import NO_NUMBER
from selfplay.games.tables.cells.numbers import matches, texts
from selfplay.games.tables.cells.options import Reading
from selfplay.games.tables.cells.questions import Question, either
from selfplay.games.tables.cells.sheet import HEAD, Sheet, are_numbers, key_of
from selfplay.games.tables.cells.table import Table


def table_in(sheet: Sheet, expected: Collection[str], reading: Reading) -> Table:
    """The table below any titles. Of the rows that may be its header, one with `expected` names."""
    table = table_of(sheet, expected, reading.header)
    if table is None:
        raise no_header(sheet)
    return table


def table_of(sheet: Sheet, expected: Collection[str], header: bool | None) -> "Table | None":
    """The same, or None if it is in doubt whether its first row is a header."""
    head = sheet.head
    widths = [sum(map(bool, row)) for row in head]
    usual = statistics.median(widths)
    if header is False:
        length = statistics.median_low(len(row) for row in sheet.rows[:HEAD].to_pylist())
        full = (i for i, row in enumerate(sheet.rows[:HEAD].to_pylist()) if len(row) >= length)
        body = sheet[next((i for i in full if widths[i] > 1 or usual < 2), 0) :]
        width = int(body.filled_from(0)[1].max()) + 1
        return Table(body, [str(number + 1) for number in range(width)], None)
    keys = set(map(key_of, expected))
    scores: dict[int, tuple[int, bool, int]] = {}
    for index, (names, repeats) in enumerate(_evidence(head, keys)):
        if widths[index] <= usual / 2:
            continue  # a title
        if repeats and not names and not _counts_columns(head[index]):
            if header and not scores:
                scores[index] = (0, False, 0)
            break  # the data have begun, whatever names a later row happens to hold
        scores[index] = (len(keys & set(map(key_of, head[index]))), names, widths[index])
    if not scores:
        return None
    top = max(scores, key=lambda index: scores[index])
    return Table(sheet[top + 1 :], head[top], int(sheet.lines[top]))


def no_header(sheet: Sheet) -> Question:
    return Question(
        f"The table starts with {quoted_list(sheet.row(0), 4)}, which reads like the rows below "
        "it. Without a header, columns go by their numbers, from 1.",
        either("header", False, True),
    )


def _evidence(head: list[list[str]], keys: set[str]) -> list[tuple[bool, bool]]:
    """For each row, whether some cell names its column, and whether some cell is like the rest.

    A word names its column if only numbers are below it. So does an expected word that does not
    recur, unless its row has a number above numbers.
    """
    distinct = list({cell for row in head for cell in row})
    numbers = {cell for cell, yes in zip(distinct, are_numbers(distinct), strict=True) if yes}
    missing = {
        cell for cell, yes in zip(distinct, matches(texts(distinct), NO_NUMBER), strict=True) if yes
    }
    below: dict[int, set[str]] = defaultdict(set)
    numeric: dict[int, bool] = {}  # whether all that is below is numbers, for columns with any
    found = []
    for row in reversed(head):
        names = expected = recurs = data = False
        for column, cell in enumerate(row):
            if cell in numbers:
                data |= numeric.get(column, False)
                numeric.setdefault(column, True)
            elif cell not in missing:
                names |= numeric.get(column, False)
                expected |= key_of(cell) in keys and cell not in below[column]
                recurs |= cell in below[column]
                numeric[column] = False
                below[column].add(cell)
        found.append((names or (expected and not data), data or recurs))
    return found[::-1]


def _counts_columns(row: list[str]) -> bool:
    """Whether these are the names that pandas gives: 0, 1, 2, … with perhaps an index first."""
    names = row if row[0] else row[1:]
    return len(names) > 2 and names == [str(number) for number in range(len(names))]


def check_header(table: Table, by_name: bool) -> None:
    """Require evidence of a header when the user names the label column by its number."""
    named = [column for column in table.columns if column.name]
    names = [column.name for column in named]
    if by_name and names == list(map(str, range(len(names)))):
        return  # as pandas names columns
    like_data = are_numbers(names).any() or any(c.text and c.name in c.labels for c in named)
    # A word above numbers is a name. Above a few recurring words, it may be just a rare one.
    above_few = sum(4 * len(column.labels) <= len(table) for column in named if column.text)
    if like_data or (all(column.text for column in named) and above_few < 2):
        raise Question(
            f"Line {table.header_line} holds {quoted_list(names, 4)}, which may be data or the "
            "columns' names.",
            either("header", False, True),
        )
