"""Games in CSV, TSV and .xlsx files: which of the two kinds of table a file holds."""

from pathlib import Path

from selfplay.games.files.columns import ACTIONS, OUTCOMES, PROBABILITY, RESERVED
from selfplay.games.files.grid_table import from_grid
from selfplay.games.files.long_table import from_table
from selfplay.games.files.tables import key_of, read_sheet
from selfplay.games.game import Game


def read_table_game(path: Path) -> Game:
    sheet = read_sheet(path)
    table = sheet.table([*RESERVED, "context"])
    return from_table(table, path.stem) if _is_long(table.names) else from_grid(sheet, path.stem)


def _is_long(header: list[str]) -> bool:
    """A grid may call its actions a and b, or win and loss, with an empty corner."""

    def has(*names: str, among: list[str] = header) -> bool:
        return not {key_of(name) for name in names}.isdisjoint(map(key_of, among))

    outcomes = [name for names in OUTCOMES.values() for name in names]
    if has(*ACTIONS["a"]) and has(*ACTIONS["b"]) and has(*outcomes):
        return True
    return bool(header[0]) and (
        has("context", *PROBABILITY) or (len(header) > 2 and has(*outcomes, among=header[1:]))
    )
