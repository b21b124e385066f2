"""Games to and from other libraries. Each library is imported only when it is used."""

from typing import TYPE_CHECKING

from selfplay.games.adapters.battles import openspiel_play, pettingzoo_play
from selfplay.games.adapters.extras import require
from selfplay.games.adapters.matrices import from_nashpy, from_openspiel, to_nashpy
from selfplay.games.adapters.outside import policy_gap
from selfplay.games.game import Game

if TYPE_CHECKING:
    from selfplay.games.adapters.environment import GameEnv

__all__ = [
    "from_nashpy",
    "from_openspiel",
    "openspiel_play",
    "pettingzoo_play",
    "policy_gap",
    "to_nashpy",
    "to_pettingzoo",
]


def to_pettingzoo(game: Game, rounds: int = 1) -> "GameEnv":
    """Make a game into a PettingZoo environment.

    Args:
        game: A `Game`.
        rounds: The number of steps in an episode. Each step is one round, with a new context.

    Returns:
        A `ParallelEnv` with the agents "a" and "b". Each observes the features that its player
        sees. The reward of "a" is A's payoff in the game's units, and "b" gets its negative.
        docs/reference/libraries.md describes the observations.

    Example:
        >>> from selfplay.games import adapters
        >>> env = adapters.to_pettingzoo(sp.Game(payoff=[[3, -1], [-2, 1]]))
        >>> observations, infos = env.reset(seed=0)
        >>> env.step({"a": 0, "b": 1})[1]
        {'a': -1.0, 'b': 1.0}
    """
    require("pettingzoo", "pettingzoo")
    from selfplay.games.adapters.environment import GameEnv

    return GameEnv(game, rounds)
