"""A game from the catalogue or from a file."""

import os
from pathlib import Path

from selfplay.games.errors import InputError
from selfplay.games.game import Game


def load_game(name_or_path: str | os.PathLike[str], *, log: bool = False) -> Game:
    """The catalogue's game of this name, or else the game in this file."""
    from selfplay.games.catalogue import from_catalogue
    from selfplay.games.files import npz
    from selfplay.games.files.source import read_bytes

    path = Path(name_or_path).expanduser()
    if not path.is_file():
        return from_catalogue(str(name_or_path))
    readers = {".npz": npz.from_bytes, ".npy": npz.from_npy}
    if log or path.suffix not in readers:
        raise InputError(f"Cannot read {path}: use .npz or .npy.")
    return readers[path.suffix](read_bytes(path), path.stem)
