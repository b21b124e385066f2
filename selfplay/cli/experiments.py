"""The commands run, tournament, study and report."""

import functools
import json
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from dataclasses import MISSING, Field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from selfplay.cli import options
from selfplay.cli.predict import Exporter, new_file
from selfplay.common.errors import StoppedError
from selfplay.common.text import counted
from selfplay.experiments import DEFAULT_MOVE_TIMEOUT, DEFAULT_SEEDS
from selfplay.match.settings import Settings

if TYPE_CHECKING:
    from selfplay.experiments.design import Design
    from selfplay.experiments.results import Results

app = typer.Typer()

_OUT = Path("results")
_AGENT = "Give a name from `selfplay list` with any options, as in hedge:eta=0.05, or file.py:Name."

MoveTimeout = Annotated[
    float,
    Option(
        metavar="SECONDS",
        help="A learner of your own fails if one move takes longer. inf sets no limit.",
    ),
]
Judge = Annotated[
    str | None,
    Option(
        metavar="average|latest|MEASURE",
        show_default=False,
        help="The measure to compare by, where lower is better. The default, average, is the Nash "
        "gap of the average strategies, and latest is that of the last iterates. MEASURE is "
        "regret_a, regret_b, average_loss or one of your own.",
    ),
]


def takes_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for each field of Settings, in place of its parameter `settings`."""
    added = {setting.name: _option_for(setting) for setting in fields(Settings)}

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        settings = {name: given.pop(name) for name in added}
        whole = {k: int(v) for k, v in settings.items() if isinstance(v, float) and v.is_integer()}
        command(**given, settings=settings | whole)  # a float only so that 1e6 can be typed

    return options.replace_parameter(with_options, "settings", added)


def _option_for(setting: "Field[Any]") -> Any:
    """Settings read text, so most options are text. A plural may be repeated, under either name."""
    repeated = setting.default_factory is not MISSING
    kind = list[str] if repeated else float if setting.type is int else str
    flags = [f"--{setting.name}", *[f"--{setting.name.removesuffix('s')}"] * repeated]
    option = Option(
        *flags,
        metavar="|".join(setting.metadata.get("choices", ())) or ("N" if kind is float else None),
        help=setting.metadata["help"],
        show_default=setting.default if isinstance(setting.default, str) else False,
        rich_help_panel="How a match is played",
    )
    return Annotated[kind | None, option]


@app.command()
@options.reads_tables
@takes_settings
def run(
    game: options.GameName,
    settings: dict[str, Any],
    reading: dict[str, Any],
    a: Annotated[
        str | None,
        Option("--a", metavar="AGENT", show_default="EStochAd", help=f"The row player. {_AGENT}"),
    ] = None,
    b: Annotated[
        str | None,
        Option("--b", metavar="AGENT", show_default="the same as A", help="The column player."),
    ] = None,
    policies: options.Policies = "tabular",
    seeds: options.Seeds = DEFAULT_SEEDS,
    seed: options.Seed = 0,
    log: options.Log = False,
    holdout: options.Holdout = None,
    judge: Judge = None,
    export: options.Export = None,
    player: options.Player = "a",
    moves: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Write every match here, round by round.")
    ] = None,
    overwrite: options.Overwrite = False,
    move_timeout: MoveTimeout = DEFAULT_MOVE_TIMEOUT,
    out: options.Out = _OUT,
    workers: options.Workers = None,
    address: options.Address = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Let two learners play a game, and report whether they reach an equilibrium.

    It plays one match for each seed. In Python, this is `sp.run`.
    """
    keys = {"policies": policies, "seeds": seeds, "seed": seed, "log": log, "holdout": holdout}
    keys |= {"judge": judge, "move_timeout": move_timeout, **settings, **reading}

    def design() -> "Design":
        from selfplay.experiments.design import run_of

        return run_of(game, a, b, keys)

    exporter = Exporter.of(export, player, overwrite)
    moves = moves and new_file(moves, (".csv",), overwrite)
    _carry_out(design, out, workers, address, dry_run, as_json, exporter, moves)


@app.command()
@options.reads_tables
@takes_settings
def tournament(
    games: Annotated[
        list[str], Argument(metavar="GAME...", help="Files, or names from `selfplay list`.")
    ],
    settings: dict[str, Any],
    reading: dict[str, Any],
    agents: Annotated[
        list[str] | None,
        Option("--agent", metavar="[NAME=]AGENT", help=f"An entrant. Repeat it for each. {_AGENT}"),
    ] = None,
    folders: Annotated[
        list[Path] | None,
        Option(
            "--agents",
            metavar="FOLDER",
            help="Enter each .py file in this folder, under the file's name.",
        ),
    ] = None,
    against: Annotated[
        list[str] | None,
        Option(
            metavar="roshambo|FOLDER",
            help="Score each entrant against these bots, instead of playing a round robin.",
        ),
    ] = None,
    anchor: options.Anchor = None,
    policies: options.Policies = "tabular",
    seeds: options.Seeds = DEFAULT_SEEDS,
    seed: options.Seed = 0,
    log: options.Log = False,
    judge: Judge = None,
    move_timeout: MoveTimeout = DEFAULT_MOVE_TIMEOUT,
    out: options.Out = _OUT,
    workers: options.Workers = None,
    address: options.Address = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Play every agent against every agent, in both seats, and rank them.

    In Python, this is `sp.tournament`.
    """
    keys = {"policies": policies, "seeds": seeds, "seed": seed, "log": log}
    keys |= {"judge": judge, "move_timeout": move_timeout, **settings, **reading}

    def design() -> "Design":
        from selfplay.experiments.design import tournament_of

        return tournament_of(games, [*(folders or ()), *(agents or ())], against, keys, anchor)

    _carry_out(design, out, workers, address, dry_run, as_json)


@app.command()
@options.reads_tables
@takes_settings
def study(
    file: Annotated[
        Path,
        Argument(metavar="STUDY.toml", help="The file that lists the games, agents and settings."),
    ],
    settings: dict[str, Any],
    reading: dict[str, Any],
    seeds: Annotated[
        int | None,
        Option(min=1, metavar="N", show_default="the file's", help="How many seeds to play."),
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, metavar="N", show_default="the file's", help="The first seed.")
    ] = None,
    log: options.Log = False,
    judge: Judge = None,
    tune: Annotated[
        list[str] | None,
        Option(
            metavar="GAME", help="Choose each sweep's options on this game. Repeat it for more."
        ),
    ] = None,
    move_timeout: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            show_default="the file's",
            help="A learner of your own fails if one move takes longer.",
        ),
    ] = None,
    out: options.Out = _OUT,
    workers: options.Workers = None,
    address: options.Address = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Play every combination of some games, agents and settings, and compare the agents.

    An option replaces the file's key. To resume, run it again. In Python, this is `sp.study`.
    """
    given: dict[str, Any] = {**settings, "seeds": seeds, "seed": seed, "judge": judge}
    given |= {"move_timeout": move_timeout, "log": log or None, **reading}
    # A study's own paths start from its folder, but one that is typed starts from here.
    given["tune"] = tune and [
        os.path.abspath(game) if os.path.isfile(game) else game for game in tune
    ]
    changes = {key: value for key, value in given.items() if value is not None}

    def design() -> "Design":
        from selfplay.experiments.studies import read_study

        return read_study(file, changes)

    _carry_out(design, out, workers, address, dry_run, as_json)


@app.command()
def report(
    folder: Annotated[
        Path, Argument(metavar="DIR", help="The --out of an experiment or a league.")
    ] = _OUT,
    experiment: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            show_default="the latest",
            help="Which of the folder's experiments, counting from 1.",
        ),
    ] = None,
    judge: Judge = None,
    as_json: options.Json = False,
) -> None:
    """Write the report of a stored experiment or league again, even an unfinished one.

    It plays nothing. In Python, `sp.load_results` reads a stored experiment.
    """
    from selfplay.cli.rank import show_ranking
    from selfplay.common.progress import progress_bar
    from selfplay.experiments.results import Results
    from selfplay.leagues.result import stored_result

    folder = folder.expanduser()
    with stopping_cleanly("Stopped."), progress_bar("matches") as bar:
        if not (experiment or judge) and (league := stored_result(folder)):
            show_ranking(league, league.write_report(folder), as_json)
            return
        results = Results.stored(folder, experiment, judge)
        results.write_report(bar)
    _show(results, as_json)


def _carry_out(
    design: Callable[[], "Design"],
    out: Path,
    workers: int | None,
    address: str | None,
    dry_run: bool,
    as_json: bool,
    exporter: Exporter | None = None,
    moves: Path | None = None,
) -> None:
    """Ray starts first, and comes up while we import and read the design."""
    from selfplay.execution.launch import launched

    out = out.expanduser()
    resume = f"Stopped. Finished matches are kept in {out}: run the command again to resume."
    with nullcontext() if dry_run else launched(workers, address, out):
        with stopping_cleanly(resume), stdout_kept_clear(as_json):
            from selfplay.common.progress import progress_bar
            from selfplay.experiments.driver import conduct, preview

            with progress_bar("matches") as bar:
                if dry_run:
                    counts = preview(design(), out, bar)
                else:
                    results = conduct(design(), out, workers, address, bar, moves)
                    results.write_report(bar)
        if dry_run:
            words = (
                f"{counted(counts['planned'], 'match')}, with {counts['to_play']:,} still to play"
            )
            print(json.dumps(counts) if as_json else f"{words} in {out}.")
            return
        _show(results, as_json)
        if exporter and (first := next(iter(results), None)):
            exporter.write(first, (first.frequencies_a, first.frequencies_b))
        if results.failure_notices():
            raise typer.Exit(1)


def _show(results: "Results", as_json: bool) -> None:
    from selfplay.cli.terminal import show
    from selfplay.report.brief import brief_of

    if as_json:
        print(json.dumps(results.to_json(), allow_nan=False))
    else:
        show(brief_of(results.summary))
        print(flush=True)
    notices = results.failure_notices()
    # Many tracebacks would push the answer off the screen, and the page has them.
    for notice in notices if as_json or len(notices) == 1 else ():
        print(f"error: {notice}\n", file=sys.stderr)
    print(
        f"Played {counted(results.played, 'match')} and reused {results.reused:,}. "
        f"The report is {results.report}, with the figures and tables beside it.",
        file=sys.stderr if as_json else sys.stdout,
    )


@contextmanager
def stopping_cleanly(on_interrupt: str) -> Iterator[None]:
    """SIGTERM, which a job scheduler sends when time is up, is taken like Ctrl-C."""
    received = signal.SIGINT

    def interrupt(*_: object) -> None:
        nonlocal received
        received = signal.SIGTERM
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    except KeyboardInterrupt:
        print(on_interrupt, file=sys.stderr)
        raise typer.Exit(128 + received) from None
    except StoppedError as error:
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(1) from None
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def stdout_kept_clear(wanted: bool) -> Iterator[None]:
    """Send to stderr whatever a user's learner or Ray prints, from Python or from compiled code."""
    if not wanted:
        yield
        return
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
