"""The command league."""

import ast
import sys
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import typer
from typer import Argument, Option

from selfplay.cli import options
from selfplay.cli.experiments import stdout_kept_clear, stopping_cleanly
from selfplay.cli.rank import show_ranking
from selfplay.common.text import counted
from selfplay.leagues import DEFAULT_BATTLE_TIMEOUT

app = typer.Typer()


@app.command()
def league(
    file: Annotated[
        Path,
        Argument(
            metavar="FILE.py",
            help="It defines `entrants` and `play`, and may define `load` and `contexts`.",
        ),
    ],
    within: Annotated[
        float | None, Option(help="Stop once this bound is proved. 0.02 is a score of 52%.")
    ] = None,
    battles: Annotated[float | None, Option(metavar="N", help="The most battles to play.")] = None,
    results: Annotated[
        tuple[float, float], Option(metavar="WORST BEST", help="What `play` may return.")
    ] = (0, 1),
    contexts: Annotated[
        list[str] | None,
        Option("--context", show_default="the file's", help="A map, say. Repeat it for each."),
    ] = None,
    pairing: Annotated[
        str, Option(metavar="chosen|all", help="`all` is a round robin.")
    ] = "chosen",
    seed: Annotated[int, Option(min=0, help="It decides the seeds of all battles.")] = 0,
    battle_timeout: Annotated[
        float, Option(metavar="SECONDS", help="Fail a battle that takes longer. inf sets no limit.")
    ] = DEFAULT_BATTLE_TIMEOUT,
    cpus: Annotated[float, Option(help="The CPUs that one battle reserves.")] = 1,
    gpus: Annotated[float, Option(help="The GPUs that one battle reserves, such as 0.25.")] = 0,
    anchor: options.Anchor = None,
    out: options.Out = Path("results"),
    workers: options.Workers = None,
    address: options.Address = None,
    as_json: options.Json = False,
) -> None:
    """Find the mix of any entrants that nobody beats, with a certificate. To resume, rerun it."""
    from selfplay.execution.jobs import Needs
    from selfplay.execution.launch import launched

    file, out, needs = file.expanduser(), out.expanduser(), Needs.of(cpus, gpus)
    resume = f"Stopped. Finished battles are kept in {out}: run the command again to go on."
    with launched(workers, address, out, needs):
        with stopping_cleanly(resume), stdout_kept_clear(as_json):
            from selfplay.common.progress import progress_bar
            from selfplay.common.user_code import member_of, run_file
            from selfplay.leagues.api import hold
            from selfplay.leagues.rules import Rules

            # One name whatever the file holds, or to add an entrant would change all the others.
            module = run_file(file, name="selfplay_user_league")
            entrants, play = member_of(module, "entrants"), member_of(module, "play")
            contexts = contexts or vars(module).get("contexts")
            terms = battles, within, results, pairing, seed, battle_timeout, anchor
            rules = Rules.of(entrants, play, _load_of(module, file), contexts, *terms)
            with progress_bar("battles") as bar:
                beside = str(file.resolve().parent)
                held = hold(rules, file.stem, out, workers, address, needs, bar, beside)
            page = held.write_report(out)
        work = (
            f"Played {counted(held.played, 'battle')} and reused {held.battles - held.played:,}. "
        )
        show_ranking(held, page, as_json, work)
        if held.failures:
            raise typer.Exit(1)


def _load_of(module: ModuleType, file: Path) -> Any:
    """The file's `load`, unless the file uses that itself: then it is a helper like any other."""
    statements = ast.parse(file.read_bytes()).body
    run = [s for s in statements if not (isinstance(s, ast.If) and "__main__" in ast.dump(s.test))]
    names = (node for one in run for node in ast.walk(one) if isinstance(node, ast.Name))
    use = next((n for n in names if n.id == "load" and isinstance(n.ctx, ast.Load)), None)
    if use and "load" in vars(module):
        print(
            f"{file} uses its `load` itself, in line {use.lineno}, so the league does not call it.",
            file=sys.stderr,
        )
    return None if use else vars(module).get("load")
