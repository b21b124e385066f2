"""The command rank."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from selfplay.cli import options

if TYPE_CHECKING:
    from selfplay.experiments.rank import Ranked
    from selfplay.leagues.returned import HeadToHead, League

app = typer.Typer()


@app.command()
@options.reads_tables
def rank(
    files: Annotated[
        list[str],
        Argument(
            metavar="FILE...",
            help="Logs of battles, tables with a row for each pair, or matrices of win rates.",
        ),
    ],
    reading: dict[str, Any],
    anchor: options.Anchor = None,
    alpha: Annotated[
        float | None,
        Option(show_default="100 for win rates", help="The selection intensity of α-rank."),
    ] = None,
    population: Annotated[int, Option(metavar="N", help="The population size of α-rank.")] = 50,
    out: options.Out = Path("results"),
    as_json: options.Json = False,
) -> None:
    """Rank entrants from tables of their results, by Nash averaging, α-rank and ratings.

    It plays nothing. In Python, this is `sp.rank`.
    """
    from selfplay.experiments import rank as api

    ranked = api.rank(files, anchor=anchor, alpha=alpha, population=population, **reading)
    show_ranking(ranked, ranked.write_report(out), as_json)


def show_ranking(
    ranked: "Ranked | League | HeadToHead", page: Path, as_json: bool, work: str = ""
) -> None:
    from selfplay.cli.terminal import show
    from selfplay.report.brief import brief_of

    if as_json:
        print(json.dumps({"report": str(page), **ranked.to_json()}, allow_nan=False))
    else:
        show(brief_of(ranked))
        print(flush=True)
    print(
        f"{work}The report is {page}, with the figures and tables beside it.",
        file=sys.stderr if as_json else sys.stdout,
    )
