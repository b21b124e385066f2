"""The commands solve, convert and list."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from selfplay.cli.options import (
    Export,
    GameName,
    Holdout,
    Json,
    Log,
    Overwrite,
    Player,
    Policies,
    reads_tables,
)
from selfplay.cli.predict import Exporter
from selfplay.common.text import MISSING, percent, precise
from selfplay.common.text_table import TextTable

if TYPE_CHECKING:
    from selfplay.games.game import Game
    from selfplay.games.observations import Estimate
    from selfplay.games.policies.base import PolicyClass
    from selfplay.games.solving.value import Solution

MOST_PLAYS = 48  # rows of the table of observed play

app = typer.Typer()


@app.command()
@reads_tables
def solve(
    game: GameName,
    reading: dict[str, Any],
    policies: Policies = "tabular",
    log: Log = False,
    whole: Annotated[
        bool,
        typer.Option("--all", help="Print the whole equilibrium, and the classes' dimensions."),
    ] = False,
    holdout: Holdout = None,
    export: Export = None,
    player: Player = "a",
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Compute the value V of a game and a Nash equilibrium.

    In Python, this is `sp.solve`, or `sp.estimate` for a log of plays.
    """
    from selfplay.cli.terminal import print_table, say
    from selfplay.games.loading import load_game
    from selfplay.games.policies import classes_of
    from selfplay.games.prediction.holdout import evaluate
    from selfplay.games.prediction.predictor import check_generalises
    from selfplay.games.solving.value import solve_classes

    exporter, found, test = Exporter.of(export, player, overwrite), None, None
    if log:
        from selfplay.games.observations import estimate

        found = estimate(game, policies, **reading)
    loaded = found.game if found else load_game(game, **reading)
    if holdout is not None:
        loaded, test = loaded.split(holdout)
    classes = classes_of(loaded, policies)
    for policy_class in classes if test else ():
        check_generalises(policy_class)
    solution = solve_classes(loaded, classes)
    advice = found.cautious if found else (solution, solution)
    held = evaluate(solution, test) if test else None
    if exporter:
        exporter.write(advice[exporter.seat], (advice[0].strategy_a, advice[1].strategy_b))
    if json:
        findings: dict[str, Any] = {"log": found.summary(), "play": found.play()} if found else {}
        findings |= {"holdout": held.record()} if held else {}
        _print_json(_solution_json(loaded, classes, solution, advice) | findings)
        return
    guarantees = [*map(found.guarantee_sentence, (0, 1))] if found and found.missing else []
    remark = held.sentence(test) if held and test else ""
    _show_solution(loaded, classes, solution, advice, guarantees, whole, remark)
    if found and not found.pooled:
        say()
        print_table(_play_table(found, whole))


@app.command()
@reads_tables
def convert(
    game: GameName,
    target: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="The file to write, ending in .json, .npz, .csv, .tsv, .nfg or .efg.",
        ),
    ],
    reading: dict[str, Any],
    log: Log = False,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Write a game in another format, and say what that format leaves out.

    In Python, use `sp.load_game` and `sp.save_game`.
    """
    from selfplay.cli.terminal import say
    from selfplay.games.loading import load_game
    from selfplay.games.saving import save_game

    loaded = load_game(game, log=log, **reading)
    lost = save_game(loaded, target, overwrite=overwrite)
    if json:
        _print_json({"written": str(target), "notes": loaded.notes, "left_out": lost})
        return
    say(f"Wrote {target}.")
    for note in (*loaded.notes, *lost):
        say(f"Note: {note}", "yellow")


@app.command("list")
def list_names(json: Json = False) -> None:
    """List the games, agents, policy classes and adversaries that come with selfplay."""
    from selfplay.agents import catalogue as agents
    from selfplay.classification import adversaries
    from selfplay.cli.terminal import print_table, say
    from selfplay.games import catalogue as games
    from selfplay.games.policies import CLASSES

    sections: list[tuple[str, str, tuple[str, ...], Iterable[Sequence[str]]]] = [
        ("games", "Games", ("name", "description"), games.descriptions()),
        ("agents", "Agents", ("name", "feedback", "description"), agents.descriptions()),
        ("policies", "Policy classes", ("name", "description"), CLASSES.items()),
        (
            "learners",
            "More learners, for classify",
            ("name", "feedback", "description"),
            agents.descriptions(play_games=False),
        ),
        (
            "adversaries",
            "Adversaries, for classify",
            ("name", "description"),
            adversaries.descriptions(),
        ),
    ]
    if json:
        _print_json(
            {
                key: [dict(zip(columns, row, strict=True)) for row in rows]
                for key, _, columns, rows in sections
            }
        )
        return
    for index, (_, title, columns, rows) in enumerate(sections):
        if index:
            say()
        print_table(TextTable(title, [], list(map(list, rows)), len(columns)))


def _solution_json(
    game: "Game",
    classes: Sequence["PolicyClass"],
    solution: "Solution",
    advice: Sequence["Solution"],
) -> dict[str, Any]:
    """Each player's strategy is that of its own solution in `advice`."""
    low, high = solution.bounds
    fields = game.fields()
    rules = [
        [rule._asdict() for rule in rules] for rules in (advice[0].rules[0], advice[1].rules[1])
    ]
    return {
        "game": game.name,
        "sense": game.sense,
        "value_loss": solution.value_loss,
        "value_payoff": solution.value_payoff,
        "certified": solution.certified,
        "exact": solution.exact,
        "bounds_loss": [low, high],
        "bounds_payoff": [0.0 - high, 0.0 - low],
        "policies": solution.policies,
        "dimensions": [
            {"value": policy_class.dimension.value, "exact": policy_class.dimension.exact}
            for policy_class in classes
        ],
        "rows": None if game.grid.is_product else game.grid.size,
        **{k: fields.get(k) for k in ("features", "labels", "edges", "actions_a", "actions_b")},
        "strategy_a": advice[0].strategy_a,
        "strategy_b": advice[1].strategy_b,
        "rules_a": rules[0],
        "rules_b": rules[1],
        "importance_a": advice[0].importance[0],
        "importance_b": advice[1].importance[1],
        "other_equilibria": [
            seat_solution.other_equilibria[seat] for seat, seat_solution in enumerate(advice)
        ],
        "source": game.source,
        "notes": game.notes,
    }


def _show_solution(
    game: "Game",
    classes: Sequence["PolicyClass"],
    solution: "Solution",
    advice: Sequence["Solution"],
    guarantees: Sequence[str],
    whole: bool,
    held_out: str,
) -> None:
    from selfplay.cli.terminal import print_table, say
    from selfplay.games.solving.value import value_sentence

    say(f"{game.name}: {game.outline()}")
    say(value_sentence(game, solution), "bold")
    if held_out:
        say(held_out, "bold")
    for note in game.notes:
        say(f"Note: {note}", "yellow")
    cut = False
    for seat, policy_class in enumerate(classes):
        lines, complete = advice[seat].lines(seat, whole)
        title = (
            f"{'AB'[seat]} plays, in the class {policy_class.name}"
            + f" ({policy_class.dimension})" * whole
        )
        say()
        print_table(TextTable(title, [], list(map(list, lines)), labels=2))
        if guarantees:
            say(guarantees[seat])
        cut |= not complete
    others = [
        "AB"[seat]
        for seat, seat_solution in enumerate(advice)
        if seat_solution.other_equilibria[seat]
    ]
    remarks = (
        (cut, "This is not the whole equilibrium. Add --all or --json for the rest."),
        (
            not solution.exact,
            "These strategies are the best that were found, and may be exploitable.",
        ),
        (others, f"There are other equilibria, with other strategies for {' and '.join(others)}."),
        (game.source, f"Source: {game.source}"),
    )
    for applies, remark in remarks:
        if applies:
            say()
            say(remark)


def _play_table(found: "Estimate", whole: bool) -> TextTable:
    game, records = found.game, found.play()
    rows = [
        [
            *(row[key] for key in ("player", "context", "action")),
            f"{row['plays']:,}",
            *(percent(row[key]) for key in ("observed", "optimal")),
            precise(row["mean"], game.range / 1000, zeros=True) if row["plays"] else MISSING,
        ]
        for row in records[: None if whole else MOST_PLAYS]
    ]
    header = [
        "Player",
        "Context",
        "Action",
        "Plays",
        "Observed",
        "Optimal",
        f"A's mean {game.sense}",
    ]
    note = "Add --all or --json for the rest." * (len(rows) < len(records))
    table = TextTable("Observed against optimal play", header, rows, 3, note)
    return table if game.grid.features else table.without("Context")


def _print_json(content: dict[str, Any]) -> None:
    print(json.dumps(content, default=lambda numbers: numbers.tolist()))
