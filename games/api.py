"""sp.solve, for a game in any form."""

from typing import Any

from selfplay.games.loading import GameLike, as_game
from selfplay.games.solving import value


def solve(game: GameLike, policies: Any = "tabular") -> value.Solution:
    """V and an equilibrium, when both players mix the policies of a class, or of one each.

    V = min over A's mixes of max over B's mixes of E[loss(x, a(x), b(x))] (von Neumann 1928).

    game: a Game, a name from the catalogue, a path, a data frame, or an array of A's payoffs.

    >>> sp.solve("random:8x3x3,seed=7,continuous", "thresholds")
    <Solution for thresholds: value_loss=0.481657457426, value_payoff=-0.481657457426, certified>
    >>> sp.solve([[3, -1], [-1, 1]]).strategy_a.round(3)
    array([0.333, 0.667])
    """
    return value.solve(as_game(game), policies)
