"""V on `trees:2` for rows of 20 features and 3 actions, and how its cost grows with the rows.

The peer for V is the textbook double oracle: one tree an iteration, with nashpy on the restricted
game. It gets our best response and as much time as we took, and the table shows the gap that it
reaches. The peer for one best response is scikit-learn's greedy tree, which is not exact.
"""

import time

import nashpy
import numpy as np
from sklearn.tree import DecisionTreeClassifier

import selfplay as sp
from benchmarks.timing import duration, header, row
from selfplay.games.policies import classes_of

# Rows and seed. Games of one size differ much in how many trees an equilibrium mixes.
GAMES = ((5_000, 0), (50_000, 0), (5_000, 1), (5_000, 2))
FEATURES, ACTIONS = 20, 3


def game_on(rows: int, seed: int) -> sp.Game:
    """Each loss is a smooth function of a few features, and the diagonal makes the players mix."""
    rng = np.random.default_rng(seed)
    shape = (FEATURES, ACTIONS, ACTIONS)
    slopes = rng.normal(size=shape) * (rng.random(shape) < 0.15)
    x = rng.normal(size=(rows, FEATURES))
    scores = np.einsum("rf,fab->rab", x, slopes) / 4 + np.eye(ACTIONS)
    return sp.Game(loss=np.tanh(scores), x=x)


def textbook_gap(game: sp.Game, seconds: float) -> float:
    classes, pure = classes_of(game, "trees:2"), np.eye(ACTIONS)
    weighted = game.loss / game.grid.size
    means = [np.full((game.grid.size, ACTIONS), 1 / ACTIONS)] * 2
    pools, matrix, floors = ([], []), np.zeros((0, 0)), [-np.inf] * 2
    end = time.process_time() + seconds
    while time.process_time() < end:
        for seat, loss in enumerate((weighted, -weighted.swapaxes(1, 2))):
            costs = np.einsum("rab,rb->ra", loss, means[1 - seat])
            pools[seat].append(policy := pure[classes[seat].best_response(costs)])
            floors[seat] = max(floors[seat], np.vdot(policy, costs))
            facing = np.einsum("rab,ra->rb", loss, policy) * (-1) ** seat
            line = [np.vdot(facing, other) for other in pools[1 - seat]]
            matrix = np.insert(matrix, matrix.shape[seat], line, seat)
        weights = nashpy.Game(-matrix).linear_program()
        means = [sum(w[i] * pools[s][i] for i in w.nonzero()[0]) for s, w in enumerate(weights)]
    return -sum(floors) / game.range


def response_seconds(game: sp.Game, policies: object) -> float:
    policy_class, costs = classes_of(game, policies)[0], game.loss.mean(2)
    policy_class.best_response(costs)
    start = time.process_time()
    for _ in range(3):
        policy_class.best_response(costs)
    return (time.process_time() - start) / 3


def main() -> None:
    sp.solve(game_on(5, 0), "trees:2")  # the imports and the compiling are not part of the work
    header(
        *(
            "rows",
            "seed",
            "V",
            "gap ÷ range",
            "trees in A's mix",
            "the textbook's gap in that time",
        ),
        *("a best response", "times faster than scikit-learn's"),
    )
    for rows, seed in GAMES:
        game, start = game_on(rows, seed), time.process_time()
        solution = sp.solve(game, "trees:2")
        seconds = time.process_time() - start
        ours = response_seconds(game, "trees:2")
        greedy = response_seconds(game, DecisionTreeClassifier(max_depth=2))
        row(
            *(f"{rows:,}", seed, duration(seconds), f"{np.ptp(solution.bounds) / game.range:.0e}"),
            len(solution.rules[0]),
            f"{textbook_gap(game, seconds):.0e}" if (rows, seed) == GAMES[0] else "not run",
            *(duration(ours), f"{greedy / ours:.0f}"),
        )


if __name__ == "__main__":
    main()
