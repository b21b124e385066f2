"""Options that several commands share."""

import functools
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from selfplay.common.errors import InputError

GameName = Annotated[str, Argument(metavar="GAME", help="A file, or a name from `selfplay list`.")]
Policies = Annotated[
    str,
    Option(
        metavar="CLASS[,CLASS]",
        help="The policy class of both players, or A's and B's. See `selfplay list`.",
    ),
]
Log = Annotated[bool, Option("--log", help="Estimate the game from a log of observed plays.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="The first seed.")]
Out = Annotated[
    Path, Option(metavar="DIR", help="The folder for results. Earlier ones in it are kept.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object on stdout.")]
Workers = Annotated[
    int | None,
    Option(
        min=0,
        metavar="N",
        show_default="one for each core",
        help="The number of worker processes. With 0, the work is done in this process.",
    ),
]
Anchor = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Fix this entrant's rating at 0, so that other ratings are leads over it.",
    ),
]
Address = Annotated[
    str | None, Option(metavar="HOST:PORT", help="Run on the Ray cluster at this address.")
]
Seeds = Annotated[int, Option(min=1, metavar="N", help="How many seeds each pairing plays.")]
Holdout = Annotated[
    float | None,
    Option(
        metavar="SHARE",
        help="Hold out this share of the game's rows, and test the strategies on them.",
    ),
]
Export = Annotated[
    Path | None,
    Option(
        metavar="FILE.json|FILE.csv",
        help="Write a player's strategy, as JSON for `selfplay predict` or as a CSV table with "
        "a row for each context.",
    ),
]
Player = Annotated[str, Option(metavar="a|b", help="Whose strategy --export writes.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace output files that exist.")]
DryRun = Annotated[
    bool, Option("--dry-run", help="Check the input and count the matches, but play none.")
]


_TABLES = "Reading a table"
Header = Annotated[
    bool | None,
    Option(
        "--header/--no-header",
        help="Whether the first row names the columns.",
        rich_help_panel=_TABLES,
    ),
]
Decimal = Annotated[
    str | None, Option(metavar="point|comma", help="The decimal mark.", rich_help_panel=_TABLES)
]
Separator = Annotated[
    str | None,
    Option(
        metavar="comma|semicolon|tab|space|CHARACTER",
        help="What separates the cells of a text file.",
        rich_help_panel=_TABLES,
    ),
]


def _about_tables(kind: Any, *flags: str, **more: Any) -> Any:
    return Annotated[kind | None, Option(*flags, rich_help_panel=_TABLES, **more)]


_READING = {
    "columns": _about_tables(
        list[str],
        "--column",
        metavar="ROLE=NAME",
        help="The column that has a role, by its name or its number from 1. The roles are a, b, "
        "payoff, loss, winner, loser, score_a, score_b, side_a, wins, draws, losses, context, "
        "probability, count, cluster and row. With no NAME, no column has the role. Repeat it "
        "for each column.",
    ),
    "outcomes": _about_tables(
        list[str],
        "--outcome",
        metavar="WORD=a|b|draw|skip",
        help="What a word or number in the outcome column means: a win for A or for B, a draw, or "
        "a row to leave out. An empty WORD stands for empty cells. Repeat it for each word.",
    ),
    "win": _about_tables(
        str,
        metavar="WORD",
        help="The word that means that A won. Any other, except a draw, is B's win.",
    ),
    "tie": _about_tables(list[str], metavar="WORD", help="A word for a draw. Repeat it for more."),
    "rows": _about_tables(
        str, metavar="games|sides", help="Whether a game has one row, or one for each side."
    ),
    "symmetric": _about_tables(
        bool,
        "--symmetric",
        help="The same entrants play in both seats, so pool the seats' results.",
    ),
    "total": _about_tables(
        float,
        metavar="C",
        help="With --symmetric, the constant that two opponents' results sum to.",
    ),
    "sense": _about_tables(
        str,
        metavar="payoff|loss",
        help="Whether A maximises the numbers (payoff) or minimises them (loss).",
    ),
    "cells": _about_tables(
        str,
        metavar="numbers|pairs|wins|scores",
        help="How to read a grid's cells. A cell such as 3,3 is one number (numbers) or a payoff "
        "for each player (pairs). For rank, cells may count wins (wins) or be scores such as 2-1 "
        "(scores).",
    ),
    "summaries": _about_tables(
        str,
        metavar="keep|drop",
        help="What to do with a row, column or label that looks like a total.",
    ),
    "header": Header,
    "decimal": Decimal,
    "separator": Separator,
}


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options on reading a table, in place of its parameter `reading`.

    That parameter gets those that were set, as keywords for `load_game`.
    """

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        reading = {key: value for key in _READING if (value := given.pop(key)) is not None}
        if pairs := reading.pop("columns", None):
            reading["columns"] = _by_role(pairs)
        if pairs := reading.pop("outcomes", None):
            reading["outcomes"] = _by_word(pairs)
        command(**given, reading=reading)

    return replace_parameter(with_options, "reading", _READING)


def replace_parameter(
    command: Callable[..., None], name: str, added: dict[str, Any]
) -> Callable[..., None]:
    """Have typer see the `added` options, each None by default, in place of one parameter."""
    signature = inspect.signature(command)
    parameters = [
        parameter for parameter in signature.parameters.values() if parameter.name != name
    ] + [
        inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for key, option in added.items()
    ]
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def explained(error: Exception) -> str:
    """The message, with each reading of a table as the command that was typed and its options."""
    from selfplay.games.tables.cells.questions import Question

    return (
        error.for_shell(["selfplay", *sys.argv[1:]]) if isinstance(error, Question) else str(error)
    )


def _by_word(pairs: list[str]) -> dict[str, str]:
    outcomes: dict[str, str] = {}
    for pair in pairs:
        word, equals, meaning = pair.rpartition("=")
        meaning = meaning.strip().lower()
        if not equals:
            raise InputError(f"--outcome takes WORD=a, =b, =draw or =skip, not {pair!r}.")
        if outcomes.setdefault(word.strip(), meaning) != meaning:
            raise InputError(f"--outcome gives {word!r} two meanings. Keep one.")
    return outcomes


def _by_role(pairs: list[str]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for pair in pairs:
        role, equals, name = pair.partition("=")
        if not equals:
            raise InputError(f"--column takes ROLE=NAME, as in --column a=Shot, not {pair!r}.")
        columns.setdefault(role.strip().lower(), []).append(name.strip())
    return columns
