"""A game from the catalogue or from a file. Each reader is imported only when it is needed."""

import os
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from selfplay.common.errors import InputError, unknown
from selfplay.games.catalogue import from_catalogue, in_catalogue
from selfplay.games.game import Game
from selfplay.games.tables.cells.files import (
    TABLES,
    as_argument,
    is_frame,
    is_table,
    located,
    naming,
    read_bytes,
)
from selfplay.games.tables.cells.options import Reading
from selfplay.games.tables.cells.questions import Keywords, settled

_SUFFIXES = (*TABLES, ".npy", ".npz", ".nfg")
GameLike = Game | str | os.PathLike[str] | ArrayLike


def as_game(given: GameLike) -> Game:
    """A Game as it is, a name, path or data frame as `load_game` reads it, or A's payoffs."""
    if isinstance(given, Game):
        return given
    if isinstance(given, str | os.PathLike) or is_frame(given):
        return load_game(given)
    if not isinstance(given, list | tuple) and not hasattr(given, "__array__"):
        raise InputError(
            "A game is a name, a path, a data frame, an array of A's payoffs or an sp.Game, not a "
            f"{type(given).__name__}."
        )
    return Game(payoff=given)


def load_game(
    name_or_path: Any, *, log: bool = False, policies: Any = "tabular", **reading: Any
) -> Game:
    """Load a game from the catalogue, a file or a pandas data frame.

    A table that could be read in more than one way is refused, and the error lists a call for each
    reading. The keyword arguments choose the reading. docs/reference/formats.md has the formats.

    Args:
        name_or_path: A name from the catalogue, such as "kuhn-poker", a path, or a data frame.
        log: Whether the table has one row for each observed play. The game is then estimated from
            it, as by `sp.estimate`.
        policies: With `log`, the policy class for which the game's notes give an interval for V.
        **reading: Any of the keyword arguments below.

    Keyword Args:
        columns: The column that has each role, as in `{"a": "Shot", "b": "Dive", "payoff":
            "Goal"}`. The other roles are loss, winner, loser, score_a, score_b, side_a, wins,
            draws, losses, context (one column or a list), probability, count, cluster and row. Give
            a column by its name or its number from 1. An empty name says that no column has the
            role.
        outcomes: What each word or number in the outcome column means, as in `{"A>>B": "a"}`. A
            meaning is "a" or "b" for a win by that side, "draw", or "skip" to leave the row out.
        win: The word that means that A won. Any other word, except a draw, then means that B won.
        tie: The word that means a draw, or a list of such words.
        rows: "games" if each game has one row, or "sides" if it has one row for each side.
        symmetric: Whether the same entrants play in both seats, so that the results of the two
            seats are pooled.
        total: With `symmetric`, the constant that two opponents' results sum to.
        sense: "payoff" if A maximises the numbers, or "loss" if A minimises them.
        cells: How to read a grid's cells. A cell such as 3,3 is one number under "numbers", and a
            payoff for each player under "pairs". For `sp.rank`, "wins" says that the cells count
            wins, and "scores" that a cell such as 2-1 is the score of one game.
        summaries: "keep" or "drop", for a row, column or label that looks like a total.
        header: Whether the first row names the columns.
        decimal: The decimal mark, "point" or "comma".
        separator: What separates the cells of a text file. It is "comma", "semicolon", "tab",
            "space" or any one character.

    Returns:
        The `Game`. For a table, `game.notes[0]` says how it was read and what was left out.

    Example:
        >>> import pandas as pd
        >>> kicks = pd.DataFrame({"Shot": [*"LLRR"], "Dive": [*"LRLR"], "Goals": [58, 95, 93, 70]})
        >>> game = sp.load_game(kicks, columns={"a": "Shot", "b": "Dive", "payoff": "Goals"})
        >>> game.payoff.tolist()
        [[58.0, 95.0], [93.0, 70.0]]
    """
    if not isinstance(name_or_path, str | os.PathLike) and not is_frame(name_or_path):
        raise InputError(
            f"load_game takes a name, a path or a data frame, not a {type(name_or_path).__name__}. "
            "For an array, use Game(payoff=…) or Game(loss=…)."
        )
    if log:
        from selfplay.games.observations import estimate

        return estimate(name_or_path, policies, **reading).game
    said, source = Reading.of(reading), located(name_or_path)
    if isinstance(name_or_path, str) and _is_name(name_or_path, source):
        return _as_said(from_catalogue(name_or_path), said)
    if is_table(source):
        return _from_table(source, reading)
    with naming(source):
        game = _read(source)
        if said.sense and source.suffix.lower() == ".npy":  # a bare array does not say
            return _as_said(game.replace(**{said.sense: game.payoff}), said, "sense")
        return _as_said(game, said)


def _from_table(source: Any, keywords: Keywords) -> Game:
    from selfplay.games.tables.kinds import read_table_game
    from selfplay.games.tables.opening import Sheets

    sheets: Sheets = {}

    def read(given: Keywords) -> Game:
        if given.get("log"):  # one answer to a table that gives an entry twice
            return load_game(source, **given)
        return read_table_game(source, Reading.of(given), sheets)

    return settled(
        read,
        keywords,
        lambda game: (game.notes[0], game.digest),
        f"sp.load_game({as_argument(source)}",
    )


def _as_said(game: Game, reading: Reading, *applied: str) -> Game:
    reading.check_applies(*applied)
    if not reading.symmetric:
        return game
    from selfplay.games.tables.layout.charts import pool

    if game.actions_a != game.actions_b:
        raise InputError("--symmetric needs the same actions for both players, in the same order.")
    pooled, note = pool(game.in_own_sense(game.loss), game.actions_a, reading.total)
    return game.replace(**{game.sense: pooled}, notes=[*game.notes, note])


def _is_name(text: str, path: Path) -> bool:
    """A mistyped name is one too, so that the message lists the catalogue."""
    if in_catalogue(text) and path.suffix.lower() not in _SUFFIXES:
        return True
    return not path.suffix and len(path.parts) <= 1 and not os.path.isfile(path)


def _read(path: Path) -> Game:
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        if not os.path.isfile(path):
            raise InputError("There is no such file. Check the path.")
        raise unknown("format to read", suffix, _SUFFIXES)
    data = read_bytes(path)
    if suffix == ".json":
        from selfplay.games.formats.json_game import from_json

        return from_json(data, path.stem)
    if suffix == ".nfg":
        from selfplay.games.formats.nfg import from_nfg

        return from_nfg(data, path.stem)
    from selfplay.games.formats import npz

    return npz.from_bytes(data, path.stem) if suffix == ".npz" else npz.from_npy(data, path.stem)
