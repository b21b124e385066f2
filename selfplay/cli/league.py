"""The commands league and compare."""

import ast
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from selfplay.cli import options
from selfplay.cli.experiments import stdout_kept_clear, stopping_cleanly
from selfplay.cli.rank import show_ranking
from selfplay.common.errors import InputError, unknown
from selfplay.common.text import counted
from selfplay.leagues import DEFAULT_BATTLE_TIMEOUT, DEFAULT_ELO

if TYPE_CHECKING:
    from selfplay.leagues.rules import Rules

app = typer.Typer()

NOT_BETTER_CODE = 3

Battles = Annotated[float | None, Option(metavar="N", help="The most battles to play.")]
Results = Annotated[
    tuple[float, float], Option(metavar="WORST BEST", help="The range of what `play` returns.")
]
Contexts = Annotated[
    list[str] | None,
    Option("--context", show_default="the file's", help="A context, such as a map. Repeat it."),
]
Seed = Annotated[int, Option(min=0, help="It decides the seeds of all battles.")]
AtOnce = Annotated[
    int | None, Option(metavar="N", help="Plan enough battles ahead to keep so many under way.")
]
Timeout = Annotated[
    float, Option(metavar="SECONDS", help="Fail a battle that takes longer. inf sets no limit.")
]
Cpus = Annotated[float, Option(help="The CPUs that one battle reserves.")]
Gpus = Annotated[float, Option(help="The GPUs that one battle reserves, such as 0.25.")]


@app.command()
def league(
    file: Annotated[
        Path,
        Argument(
            metavar="FILE.py",
            help="It defines `entrants` and `play`, and any `load`, `contexts` and `against`.",
        ),
    ],
    within: Annotated[
        float | None, Option(help="Stop once this bound is proved. 0.02 is a score of 52%.")
    ] = None,
    battles: Battles = None,
    results: Results = (0, 1),
    contexts: Contexts = None,
    by_context: Annotated[
        bool, Option("--by-context", help="Find a mix for each context.")
    ] = False,
    pairing: Annotated[
        str, Option(metavar="chosen|all", help="`all` is a round robin.")
    ] = "chosen",
    seed: Seed = 0,
    at_once: AtOnce = None,
    battle_timeout: Timeout = DEFAULT_BATTLE_TIMEOUT,
    cpus: Cpus = 1,
    gpus: Gpus = 0,
    anchor: options.Anchor = None,
    out: options.Out = Path("results"),
    workers: options.Workers = None,
    address: options.Address = None,
    as_json: options.Json = False,
) -> None:
    """Find the mix of any entrants that nobody beats, with a certificate.

    To resume it, run it again. It exits with 1 if a battle failed. In Python, this is `sp.league`.
    """

    def rules_of(module: ModuleType) -> "Rules":
        from selfplay.common.user_code import member_of
        from selfplay.leagues.rules import Rules

        against = vars(module).get("against")
        return Rules.of_league(
            member_of(module, "entrants"),
            against=None if callable(against) else against,
            within=within,
            by_context=by_context,
            pairing=pairing,
            anchor=anchor,
            contexts=contexts or vars(module).get("contexts"),
            battles=battles,
            results=results,
            seed=seed,
            at_once=at_once,
        )

    place = workers, address, cpus, gpus
    if _run(file, file.stem, rules_of, battle_timeout, *place, out, as_json).failures:
        raise typer.Exit(1)


@app.command()
def compare(
    file: Annotated[
        Path,
        Argument(
            metavar="FILE.py",
            help="It defines `play`, and may define `entrants`, `load` and `contexts`.",
        ),
    ],
    new: Annotated[
        str,
        Argument(help="One of the file's `entrants`. If it has none, the entrant is this text."),
    ],
    old: Annotated[str, Argument(help="The entrant to compare it with.")],
    elo: Annotated[
        str,
        Option(metavar="LOW,HIGH", help="A lead of LOW is not better, and one of HIGH is better."),
    ] = "{:g},{:g}".format(*DEFAULT_ELO),
    battles: Battles = None,
    results: Results = (0, 1),
    contexts: Contexts = None,
    seed: Seed = 0,
    at_once: AtOnce = None,
    battle_timeout: Timeout = DEFAULT_BATTLE_TIMEOUT,
    cpus: Cpus = 1,
    gpus: Gpus = 0,
    out: options.Out = Path("results"),
    workers: options.Workers = None,
    address: options.Address = None,
    as_json: options.Json = False,
) -> None:
    """Test whether a new entrant is better than an old one, and stop as soon as that is known.

    It exits with 0 for "better", and with 3 for "not better" or "undecided". In Python, this is
    `sp.compare`.
    """
    try:
        hypotheses = tuple(map(float, elo.split(",")))
    except ValueError:
        raise InputError(f"--elo takes two numbers, such as 0,20, not {elo!r}.") from None

    def rules_of(module: ModuleType) -> "Rules":
        from selfplay.leagues.rules import Rules

        return Rules.of_comparison(
            *(_entrant(name, vars(module).get("entrants")) for name in (new, old)),
            elo=hypotheses,
            contexts=contexts or vars(module).get("contexts"),
            battles=battles,
            results=results,
            seed=seed,
            at_once=at_once,
        )

    place = workers, address, cpus, gpus
    gate = _run(file, f"{new} against {old}", rules_of, battle_timeout, *place, out, as_json)
    if gate.verdict != "better":
        raise typer.Exit(NOT_BETTER_CODE)


def _run(
    file: Path,
    name: str,
    rules_of: Callable[[ModuleType], "Rules"],
    timeout: float,
    workers: int | None,
    address: str | None,
    cpus: float,
    gpus: float,
    out: Path,
    as_json: bool,
) -> Any:
    """Ray starts first, and comes up while we import and read the file."""
    from selfplay.execution.jobs import Needs
    from selfplay.execution.launch import launched

    file, out, needs = file.expanduser(), out.expanduser(), Needs.of(cpus, gpus)
    resume = f"Stopped. Finished battles are kept in {out}: run the command again to go on."
    with launched(workers, address, out, needs):
        with stopping_cleanly(resume), stdout_kept_clear(as_json):
            from selfplay.common.progress import progress_bar
            from selfplay.common.user_code import member_of, run_file
            from selfplay.leagues.result import result_of
            from selfplay.leagues.rules import Code
            from selfplay.leagues.running import Place, run_battles

            # One name whatever the file holds, or to add an entrant would change all the others.
            module = run_file(file, name="selfplay_user_league")
            rules, play, beside = rules_of(module), member_of(module, "play"), file.resolve().parent
            code = Code.of(rules, play, _load_of(module, file), timeout, str(beside))
            with progress_bar("battles") as bar:
                record = run_battles(name, rules, code, Place(workers, address, needs), out, bar)
            result = result_of(record)
            page = result.write_report(out)
        played, reused = counted(result.played, "battle"), result.battles - result.played
        show_ranking(result, page, as_json, f"Played {played} and reused {reused:,}. ")
    return result


def _entrant(name: str, entrants: Any) -> Any:
    if entrants is None:
        return name
    named = (
        entrants.items() if isinstance(entrants, Mapping) else zip(entrants, entrants, strict=True)
    )
    if name not in (by_name := {str(key): entrant for key, entrant in named}):
        raise unknown("entrant", name, by_name)
    return by_name[name]


def _load_of(module: ModuleType, file: Path) -> Any:
    """The file's `load`, unless the file uses that itself: then it is a helper like any other."""
    statements = ast.parse(file.read_bytes()).body
    run = [s for s in statements if not (isinstance(s, ast.If) and "__main__" in ast.dump(s.test))]
    names = (
        node for statement in run for node in ast.walk(statement) if isinstance(node, ast.Name)
    )
    use = next((n for n in names if n.id == "load" and isinstance(n.ctx, ast.Load)), None)
    if use and "load" in vars(module):
        print(
            f"{file} uses its `load` itself, in line {use.lineno}, so the league does not call it.",
            file=sys.stderr,
        )
    return None if use else vars(module).get("load")
