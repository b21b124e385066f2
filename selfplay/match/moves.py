"""A match round by round."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from selfplay.common.arrays import Ints
from selfplay.common.errors import InputError
from selfplay.games.game import Game
from selfplay.match.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

MOST_ROUNDS = 10**7


def check_recordable(settings: Settings) -> None:
    if settings.plays_mixes:
        raise InputError(
            f"Under {settings.feedback} feedback no actions are sampled, so there are no moves to "
            "record. Use full feedback, or read the result's trajectories."
        )
    if settings.rounds > MOST_ROUNDS:
        raise InputError(
            f"At most {MOST_ROUNDS:,} rounds can be recorded, and this match has "
            f"{settings.rounds:,}. Play fewer."
        )


def moves_frame(game: Game, moves: Ints) -> "pd.DataFrame":
    """From [round, cell or action of A or action of B]. A row of data is its number."""
    import pandas as pd

    grid, (cells, a, b) = game.grid, moves.T
    contexts = cells
    if grid.is_product and grid.features:
        occurring, places = np.unique(cells, return_inverse=True)
        contexts = _named(places, [grid.label(cell) for cell in occurring.tolist()])
    return pd.DataFrame(
        {
            "round": np.arange(1, len(moves) + 1),
            "context": contexts,
            "a": _named(a, game.actions_a),
            "b": _named(b, game.actions_b),
            "payoff": 0.0 - game.flat_loss[cells, a, b],
        }
    )


def _named(codes: Ints, names: Sequence[str]) -> Any:
    """Names that are plain whole numbers, as they are by default, become numbers."""
    numbered = all(name.isdecimal() and name == str(int(name[:18])) for name in names)
    return np.array([*map(int, names)] if numbered else names, None if numbered else object)[codes]
