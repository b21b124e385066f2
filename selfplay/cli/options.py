"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

GameName = Annotated[str, Argument(metavar="GAME", help="A catalogue name or a file.")]
Policies = Annotated[
    str, Option(help="A policy class, or two with a comma for A and B. See `selfplay list`.")
]
Log = Annotated[bool, Option("--log", help="GAME is a log of plays: estimate the game from it.")]
Seed = Annotated[int, Option(min=0, help="The first seed.")]
Out = Annotated[Path, Option(help="The folder for results. Nothing in it is destroyed.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object on stdout.")]
Workers = Annotated[
    int | None,
    Option(min=0, show_default="all cores", help="Workers of a private local Ray; 0 for none."),
]
Address = Annotated[str | None, Option(help="Join the Ray cluster at this address.")]
Feedback = Annotated[str, Option(help="What learners see: full, bandit or expected.")]
Updates = Annotated[str, Option(help="simultaneous or alternating.")]
Averaging = Annotated[str, Option(help="Of the frequencies: uniform, linear or quadratic.")]
Seeds = Annotated[int, Option(min=1, help="How many seeds each pairing plays.")]
DryRun = Annotated[bool, Option("--dry-run", help="Check the input and count the matches.")]
Rounds = Annotated[
    float | None,
    Option(metavar="N", show_default="set by the game", help="Rounds in a match, such as 1e6."),
]
