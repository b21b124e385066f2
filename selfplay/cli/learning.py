"""The commands classify and reproduce."""

import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from selfplay.cli import options
from selfplay.cli.experiments import stdout_kept_clear, stopping_cleanly
from selfplay.common.errors import InputError, StoppedError, unknown

if TYPE_CHECKING:
    from selfplay.common.progress import Watcher

app = typer.Typer()

_LOSSES = ("zero-one", "absolute", "squared")


@app.command()
def classify(
    data: Annotated[
        str,
        Argument(
            metavar="DATA",
            help="A table, an adversary such as noisy:noise=0.2, or your own as file.py:Name.",
        ),
    ],
    label: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The column to predict: its name, or its number from 1."),
    ] = None,
    learner: Annotated[
        str | None,
        Option(
            metavar="NAME",
            show_default="the version of EStochAd that suits the class and the feedback",
            help="A name from `selfplay list` with any options, or file.py:Name.",
        ),
    ] = None,
    policies: Annotated[
        str,
        Option(
            metavar="CLASS",
            help="The hypothesis class to compete with, such as trees:2 or thresholds@age.",
        ),
    ] = "stumps",
    feedback: Annotated[
        str,
        Option(
            metavar="full|bandit",
            help="Whether the learner is told the label, or only whether it was right.",
        ),
    ] = "full",
    features: Annotated[
        list[str] | None,
        Option(
            "--feature",
            metavar="COLUMN",
            show_default="all but the label",
            help="Use this column. Repeat it for more.",
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Leave out this column. Repeat it for more."),
    ] = None,
    shuffle: Annotated[bool, Option("--shuffle", help="Play the rows in random order.")] = False,
    rounds: Annotated[
        float | None,
        Option(
            metavar="N",
            show_default="all rows, or 4,096 against an adversary",
            help="How many rounds to play.",
        ),
    ] = None,
    loss: Annotated[
        str,
        Option(
            metavar="|".join(_LOSSES), help="zero-one classifies. The other two are for regression."
        ),
    ] = "zero-one",
    levels: Annotated[
        int | None,
        Option(
            metavar="N",
            show_default="9",
            help="In regression, the number of evenly spaced values to predict from.",
        ),
    ] = None,
    span: Annotated[
        tuple[float, float] | None,
        Option(
            metavar="LOW HIGH",
            show_default="the column's",
            help="In regression, the least and the greatest of those values.",
        ),
    ] = None,
    seed: Annotated[
        int, Option(min=0, metavar="N", help="The seed of the shuffle and all other draws.")
    ] = 0,
    header: options.Header = None,
    decimal: options.Decimal = None,
    separator: options.Separator = None,
    out: options.Out = Path("results/classify"),
    as_json: options.Json = False,
) -> None:
    """Run an online learner over a table or against an adversary, and measure its regret.

    In Python, this is `sp.classify`, or `sp.regress` for regression.
    """
    if loss not in _LOSSES:
        raise unknown("loss", loss, _LOSSES)
    grid: dict[str, Any] = {k: v for k, v in (("levels", levels), ("span", span)) if v is not None}
    if grid and loss == "zero-one":
        raise InputError("--levels and --span are for regression. Add --loss absolute or squared.")
    out = _checked(out)
    with stopping_cleanly("Stopped."), stdout_kept_clear(as_json):
        from selfplay.classification import api, output
        from selfplay.cli.terminal import show
        from selfplay.common.errors import LearnerError
        from selfplay.common.progress import progress_bar

        run: Any = api.classify if loss == "zero-one" else partial(api.regress, loss=loss, **grid)
        with progress_bar("rounds") as bar:
            try:
                outcome = run(
                    data,
                    label,
                    learner=learner,
                    policies=policies,
                    feedback=feedback,
                    features=features or None,
                    ignore=ignore or (),
                    shuffle=shuffle,
                    rounds=rounds,
                    seed=seed,
                    header=header,
                    decimal=decimal,
                    separator=separator,
                    watcher=bar,
                )
            except LearnerError as error:
                raise StoppedError(str(error)) from None
        shown = output.brief(outcome)
        show(shown._replace(answer="", tables=()) if as_json else shown)
        figure = _publish(partial(output.write_outcome, outcome), out, "classify", bar)
        print(f"The figure is {figure}, with its numbers beside it.")
    if as_json:
        print(json.dumps(outcome.to_json(), allow_nan=False))


@app.command()
def reproduce(
    claims: Annotated[
        list[str] | None,
        Argument(
            metavar="[CLAIM]...",
            show_default="all",
            help="The claims to check, by name or by number from 1 to 13.",
        ),
    ] = None,
    seed: options.Seed = 0,
    out: options.Out = Path("results/reproduce"),
    workers: options.Workers = None,
    address: options.Address = None,
    as_json: options.Json = False,
) -> None:
    """Check the theory's bounds by experiment.

    It exits with 1 if a bound fails. In Python, this is `sp.reproduce`.
    """
    out = _checked(out)
    with stopping_cleanly("Stopped."), stdout_kept_clear(as_json):
        from selfplay.claims import api, output
        from selfplay.cli.terminal import show
        from selfplay.common.progress import progress_bar

        with progress_bar("trials") as bar:
            verdicts = api.reproduce(
                claims or (), seed=seed, workers=workers, address=address, watcher=bar
            )
        shown = output.brief(verdicts)
        show(shown._replace(tables=()) if as_json else shown)
        _publish(partial(output.write_verdicts, verdicts), out, "reproduce", bar)
        print(f"The figures are in {out}.")
    if as_json:
        print(json.dumps(output.to_json(verdicts), allow_nan=False))
    if not all(verdict.holds for verdict in verdicts):
        raise typer.Exit(1)


def _checked(out: Path) -> Path:
    """Find out before the work that its results could be written, and leave no trace."""
    out = out.expanduser()
    try:
        nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(
            f"Cannot write in {out}: {error.strerror}. Choose another --out."
        ) from None
    return out


def _publish(write: Callable[[Path], Path], out: Path, label: str, watcher: "Watcher") -> Path:
    from selfplay.experiments.publishing import publish

    try:
        out.mkdir(parents=True, exist_ok=True)
        return publish(write, out, label, watcher)
    except (OSError, StoppedError) as error:
        cause = error.__cause__ or error
        raise StoppedError(f"Cannot write in {out}: {cause}. Fix that, and run again.") from None
