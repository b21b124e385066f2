"""The command rank."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from selfplay.cli import options

app = typer.Typer()


@app.command()
@options.reads_tables
def rank(
    file: Annotated[
        str, Argument(metavar="FILE", help="A chart, a row for each pair, or a log of battles.")
    ],
    reading: dict[str, Any],
    alpha: Annotated[
        float | None,
        Option(show_default="100 for win rates", help="α-rank's strength of selection."),
    ] = None,
    population: Annotated[int, Option(help="The size of α-rank's population.")] = 50,
    out: options.Out = Path("results"),
    as_json: options.Json = False,
) -> None:
    """Rank the entrants in a table of results: a leaderboard, Nash weights and α-rank."""
    from selfplay.cli.terminal import show
    from selfplay.experiments import rank as api
    from selfplay.report.brief import brief_of

    ranked = api.rank(file, alpha=alpha, population=population, **reading)
    page = ranked.write_report(out)
    if as_json:
        print(json.dumps({"report": str(page), **ranked.to_json()}, allow_nan=False))
    else:
        show(brief_of(ranked))
        print(flush=True)
    print(
        f"The report is {page}, with the figures and tables beside it.",
        file=sys.stderr if as_json else sys.stdout,
    )
