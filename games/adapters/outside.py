"""The Nash gap of policies that were trained elsewhere."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from selfplay.common.arrays import MAX_ENTRIES, Floats, finite_floats
from selfplay.common.errors import InputError
from selfplay.games.adapters.observed import observations
from selfplay.games.contexts import View
from selfplay.games.game import Game
from selfplay.games.policies import classes_of
from selfplay.games.solving.gap import nash_gap

Policy = Callable[[Any], ArrayLike]


def policy_gap(
    game: Game, policy_a: Policy, policy_b: Policy, policies: Any = "tabular", points: int = 4096
) -> float:
    """Compute the Nash gap of two policies that were trained elsewhere.

    Args:
        game: A `Game`.
        policy_a, policy_b: For each player, a function from an observation to action probabilities.
            The observations are those of `to_pettingzoo`.
        policies: The policy classes that the best responses come from, as in `sp.solve`.
        points: For a continuous context, about how many evenly spaced contexts each policy is
            evaluated at. Every bin gets at least one.

    Returns:
        The gap, in the game's units. It is exact on finite contexts and on rows of data, but only a
        lower bound if a class's best response is a heuristic.

    Example:
        >>> from selfplay.games import adapters
        >>> pennies = sp.Game(payoff=[[1, -1], [-1, 1]])
        >>> adapters.policy_gap(pennies, lambda _: [0.75, 0.25], lambda _: [0.5, 0.5])
        0.5
    """
    classes = classes_of(game, policies)
    parts = _parts(game, points)
    grid = game.grid.split(parts)
    a, b = map(_ask, (policy_a, policy_b), (replace(v, grid=grid) for v in game.views), "ab")
    means_a, means_b = (_bin_means(strategy, parts) for strategy in (a, b))
    switching = [
        bool(policy_class.cut_axes) and not policy_class.slanted for policy_class in classes
    ]
    refinable = all(
        policy_class.per_signal or cuts
        for policy_class, cuts in zip(classes, switching, strict=True)
    )
    if parts == 1 or not refinable or not any(switching):
        return nash_gap(game, means_a, means_b, classes)
    # A threshold can answer what a policy does inside a bin. A table can answer only its mean.
    axes = len(grid.shape)
    fine = game.replace(
        loss=_spread(game.loss, axes, parts),
        probs=_spread(game.probs, axes, parts) / parts**axes,
        edges=[feature.edges for feature in grid.features],
    )
    return nash_gap(
        fine,
        a if switching[1] else _spread(means_a, axes, parts),
        b if switching[0] else _spread(means_b, axes, parts),
        tuple(policy_class.name for policy_class in classes),
    )


def _parts(game: Game, points: int) -> int:
    """Into how many parts each bin is cut, along each feature."""
    if not game.grid.continuous:
        return 1
    per_bin = min(points / game.grid.size, MAX_ENTRIES / game.loss.size)
    return max(1, int(max(per_bin, 1) ** (1 / len(game.grid.shape)) + 1e-9))


def _ask(policy: Policy, view: View, agent: str) -> Floats:
    """One call for each observation, as action probabilities shaped [context…, action]."""
    if not callable(policy):
        raise InputError(
            f"policy_{agent} must be a function from an observation to action probabilities. "
            "For an array of them, use selfplay.nash_gap."
        )
    answers = []
    for observation in observations(view):
        what = f"What policy_{agent} gave for the observation {observation}"
        answer = finite_floats(policy(observation), what).ravel()
        if len(answer) != view.actions or answer.min() < 0 or abs(answer.sum() - 1) > 1e-5:
            raise InputError(
                f"{what} is {answer}. It must be {view.actions} probabilities that sum to 1."
            )
        answers.append(answer)
    return np.array(answers)[view.signals].reshape(*view.grid.shape, -1)


def _bin_means(strategy: Floats, parts: int) -> Floats:
    *sizes, actions = strategy.shape
    shape = [length for size in sizes for length in (size // parts, parts)]
    means: Floats = strategy.reshape(*shape, actions).mean(tuple(range(1, len(shape), 2)))
    return means


def _spread(per_bin: Floats, axes: int, parts: int) -> Floats:
    for axis in range(axes):
        per_bin = per_bin.repeat(parts, axis)
    return per_bin
