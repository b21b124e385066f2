"""A dozen of OpenSpiel's MCTS bots at connect four. Which settings does nobody beat?

selfplay league examples/connect_four.py --within 0.02
"""

from functools import partial

import pyspiel

from selfplay.games.adapters import openspiel_play


def mcts(game, player, seed, simulations, exploration):
    return pyspiel.MCTSBot(
        game,
        pyspiel.RandomRolloutEvaluator(n_rollouts=1, seed=seed),
        uct_c=exploration,
        max_simulations=simulations,
        max_memory_mb=100,
        solve=True,
        seed=seed ^ 1,
        verbose=False,
    )


entrants = {
    f"{simulations} simulations, c = {c}": partial(mcts, simulations=simulations, exploration=c)
    for simulations in (15, 50, 150)
    for c in (0.5, 1, 2, 4)
}
play = openspiel_play("connect_four")
