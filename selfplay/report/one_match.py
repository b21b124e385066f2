"""The figures of a single match, which are those of a run with one seed."""

from dataclasses import replace

import numpy as np

from selfplay.analysis import summarise
from selfplay.games.solving.value import solve_classes
from selfplay.match.result import Result
from selfplay.report.figures import Figures, gallery_of
from selfplay.store.records import Entrant, Experiment, Group, SolvedGame

_OF_CURVES = ("loss", "gap", "latest-gap", "regret", "measure-")


def figures_of_match(result: Result, name: str | None) -> Figures:
    """Enough of them to draw `name`. Only the figures of strategies need the game solved."""
    value, unknown, exact = result.value_loss, np.zeros(0), not result.value_estimated
    described = result.game.name, result.game, result.policies
    solved = SolvedGame(*described, value, (value, value), exact, unknown, unknown, exact=exact)
    if name is not None and not name.startswith(_OF_CURVES):
        a, b = result.classes
        found = solve_classes(result.game, (a, b))
        strategies = {"strategy_a": found.strategy_a, "strategy_b": found.strategy_b}
        solved = replace(solved, **strategies, importance=found.importance)  # type: ignore[arg-type]
    agents = Entrant(result.a, {}), Entrant(result.b, {})
    group = Group(solved, *agents, result.settings, (result.seed,), on_slices=not result.exact)
    judge = "average" if result.game.schedule is None else "regret_a"
    experiment = Experiment("run", "", {}, (group,), (), lambda _: iter([result]), judge=judge)
    plates = gallery_of(summarise(experiment)).plates
    return Figures(
        [plate._replace(folded=True) if plate.name == "loss" else plate for plate in plates]
    )
