"""The command line. Commands import what they need when they run, so that --help is quick."""

import atexit
import gc
import io
import sys

import typer

from selfplay import __version__
from selfplay.cli import experiments, games, league, learning, options, predict, rank
from selfplay.common.errors import InputError, StoppedError

app = typer.Typer(
    help="Online learners play zero-sum games with stochastic side information.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (experiments, league, rank, games, predict, learning):
    app.add_typer(commands.app)


@app.callback(invoke_without_command=True)
def _version(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    if version:
        print(__version__)
        raise typer.Exit


def main() -> None:
    # Imports make millions of objects and no garbage, so collecting early or at exit is waste.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack × or a label
    try:
        app(prog_name="selfplay")
    except (InputError, StoppedError) as error:
        print(f"error: {options.explained(error)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
