"""A game written to a file."""

import os
from collections.abc import Iterable
from pathlib import Path

from selfplay.common.errors import unknown
from selfplay.games.formats import csv_writer, gambit_writers, json_game, npz
from selfplay.games.game import Game
from selfplay.games.tables.cells.files import naming, write_whole

_SUFFIXES = (".json", ".npz", ".csv", ".tsv", ".nfg", ".efg")


def save_game(game: Game, path: str | os.PathLike[str], *, overwrite: bool = False) -> list[str]:
    """Write a game to a file.

    Args:
        game: The `Game` to write.
        path: The file. Its ending selects the format, and is .json, .npz, .csv, .tsv, .nfg or .efg.
            JSON and .npz keep everything. A format that would change the game's value is refused.
        overwrite: Whether to replace a file that exists.

    Returns:
        A sentence for each thing that the format leaves out or changes.

    Example:
        >>> sp.save_game(sp.Game(loss=[[0, 1], [2, 0]]), "duel.nfg")
        ['The losses are written as payoffs, with the opposite sign.']
    """
    target = Path(path).expanduser()
    with naming(target):
        parts, lost = _contents(game, target.suffix.lower())
        write_whole(target, parts, overwrite)
    if game.schedule is not None and target.suffix.lower() not in (".json", ".npz"):
        lost.append(
            "The schedule is left out, so the contexts will be drawn at random, with the same "
            "frequencies."
        )
    return lost


def _contents(game: Game, suffix: str) -> tuple[Iterable[str | bytes], list[str]]:
    match suffix:
        case ".json":
            return json_game.lines(game), []
        case ".npz":
            return [npz.to_bytes(game)], []
        case ".csv" | ".tsv":
            separator = "," if suffix == ".csv" else "\t"
            return csv_writer.lines(game, separator), csv_writer.losses(game)
        case ".nfg":
            return gambit_writers.nfg_lines(game), gambit_writers.nfg_losses(game)
        case ".efg":
            return gambit_writers.efg_lines(game), gambit_writers.efg_losses(game)
    raise unknown("format to write", suffix, _SUFFIXES)
