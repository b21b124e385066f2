"""Convert a cross-table with cells such as 2-1 into a table with one row for each result."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

from selfplay.games.tables.cells.missing import NO_RESULT
from selfplay.games.tables.cells.numbers import matches, texts
from selfplay.games.tables.cells.sheet import Sheet, are_numbers
from selfplay.games.tables.cells.table import Table
from selfplay.games.tables.layout.pairs import PAIR
from selfplay.games.tables.roles.words import SCORE

_RATE = re.compile(
    r"(?i)(\S+) *[(\[] *(?:n *= *([\d,]+)|([\d,]+) (?:games|matches|battles)) *[)\]]"
)
_SEVERAL = re.compile(r"[WDL](?:[ ,/]*[WDL])+|[01½](?: [01½])+")
_Cell = tuple[int, str, str, str]  # its line, its row's and its column's entrant, and its text


def cross_cells(sheet: Sheet) -> list[_Cell]:
    """The results, if the same entrants name the rows and the columns. Empty for plain numbers."""
    widest = max(map(len, sheet.head))
    top = next(index for index, row in enumerate(sheet.head) if 2 * len(row) > widest)
    header, sample = sheet.head[top], sheet.head[top + 1 :]
    some = [cell for row in sample[:5] for cell in row[1 : len(sheet) - top] if cell]
    plain = are_numbers(some) | matches(texts(some), NO_RESULT) if some else None
    if plain is None or plain.all() or not 2 <= len(sheet) - top - 1 <= widest + 1:
        return []
    rows = [sheet.row(index) for index in range(top + 1, len(sheet))]
    names = [row[0] for row in rows]
    spelled = {name.casefold(): name for name in names}
    header = ["", *header] if header[0].casefold() in spelled else header  # it has no corner
    columns = [spelled.get(name.casefold(), name) for name in header]
    diagonal = [row[place] for place, row in enumerate(rows, 1) if len(row) > place]
    aligned = all(
        heading == name
        for heading, name in zip(columns[1:], names, strict=False)
        if heading in names
    )
    if aligned and len(diagonal) > 1 and matches(texts(diagonal), NO_RESULT).all():
        columns[1 : len(names) + 1] = names  # they may have numbers, or shorter names
    if (
        len(spelled) < len(names)
        or "" in spelled
        or len({*columns} & {*names}) < max(2, len(names) - 1)
    ):
        return []
    cells = [
        (int(line), row[0], rival, cell)
        for line, row in zip(sheet.lines[top + 1 :], rows, strict=True)
        for rival, cell in zip(columns[1:], row[1:], strict=False)
        if rival != row[0] and not re.fullmatch(r"|[-–—xX×*]", cell)
    ]
    # A column with no row has points or remarks, unless a triangle leaves out that entrant's row.
    met = {(a, b) for _, a, b, _ in cells}
    triangle = not any((b, a) in met for a, b in met)
    extra = [cell for cell in cells if cell[2] not in names]
    others = compress(extra, are_numbers([cell[3] for cell in extra]) | (not triangle))
    unused = {cell[2] for cell in others}
    cells = [cell for cell in cells if cell[2] not in unused]
    written = [cell for *_, cell in cells]
    pairs = matches(texts(written), PAIR) & ~matches(texts(written), r"\d+ ?[-–] ?\d+")
    return cells if cells and (are_numbers(written) | pairs).mean() < 0.5 else []


def are_scores(cells: list[_Cell]) -> bool:
    return 2 * sum(bool(SCORE.fullmatch(cell)) for *_, cell in cells) > len(cells)


def are_mirrored(cells: list[_Cell]) -> bool:
    """Whether the two triangles could list the same games. With 2-1 and 0-3 they cannot."""
    points = {(a, b): found.groups() for _, a, b, cell in cells if (found := SCORE.fullmatch(cell))}
    return all(points.get((b, a), score[::-1]) == score[::-1] for (a, b), score in points.items())


def as_table(sheet: Sheet, cells: list[_Cell], wins: bool) -> Table:
    """With `wins`, a cell such as 6-4 counts the wins of each side."""
    rates = all(_RATE.fullmatch(cell) for *_, cell in cells)
    names = ["payoff", "games"] if rates else ["wins", "losses"] if wins else ["result"]

    def rows() -> Iterator[tuple[int, list[str]]]:
        for line, entrant, rival, cell in cells:
            if found := _RATE.fullmatch(cell) if rates else wins and SCORE.fullmatch(cell):
                first, *second = filter(None, found.groups())
                yield line, [entrant, rival, first, second[0].replace(",", "")]
            else:
                each = re.findall("[^ ,/]", cell) if _SEVERAL.fullmatch(cell) else [cell]
                yield from ((line, [entrant, rival, outcome]) for outcome in each)

    melted = Sheet.of(rows())
    return Table(
        replace(sheet, rows=melted.rows, lines=melted.lines), ["entrant", "opponent", *names], 0
    )
