"""sp.solve, for a game in any form."""

from typing import Any

from selfplay.games.loading import GameLike, as_game
from selfplay.games.solving import value


def solve(game: GameLike, policies: Any = "tabular") -> value.Solution:
    """Compute the value V of a game and a Nash equilibrium.

    V is the minimum over A's mixed strategies of the maximum over B's of A's expected loss,
    E[loss(x, a(x), b(x))] (von Neumann 1928). Each player mixes the policies of its class.

    Args:
        game: A `Game`, a name from the catalogue, a path, a data frame, or an array of A's payoffs.
        policies: The policy class of both players, or a pair with A's class first, as a tuple or as
            text such as "thresholds,tabular". A class is a name, a list of policies, a scikit-learn
            classifier, or a class of your own. The default allows any action in each context. See
            docs/reference/policies.md.

    Returns:
        A `Solution`, with V, its bounds and both players' strategies.

    Example:
        >>> sp.solve([[3, -1], [-1, 1]]).strategy_a.round(3)
        array([0.333, 0.667])
        >>> sp.solve("random:8x3x3,seed=7,continuous", "thresholds")
        <Solution for thresholds: value_loss=0.481657457426, value_payoff=-0.481657457426, ...>
    """
    return value.solve(as_game(game), policies)
