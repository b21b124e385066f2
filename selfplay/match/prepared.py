"""A game with both players' classes and its solution: what all matches on it share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay.agents.base import Agent
from selfplay.common.arrays import Floats, Ints
from selfplay.games.game import Game
from selfplay.games.loading import GameLike, as_game
from selfplay.games.policies import classes_of
from selfplay.games.policies.base import PolicyClass
from selfplay.games.policies.halfspaces.lines import Halfspaces
from selfplay.games.solving.gap import GapCalculator
from selfplay.games.solving.value import Solution, solve_classes


@dataclass(frozen=True, eq=False)
class PreparedGame:
    game: Game
    classes: tuple[PolicyClass, PolicyClass]
    test: Game | None = None  # the rows that an experiment has held out

    @classmethod
    def of(cls, given: GameLike, policies: Any = "tabular") -> "PreparedGame":
        game = as_game(given)
        return cls(game, classes_of(game, policies))

    def __reduce__(self) -> tuple[Any, ...]:
        # Workers get the solution if there is one yet, and derive the tensors themselves.
        solved = {"solution": self.solution} if self.is_solved else None
        return PreparedGame, (self.game, self.classes, self.test), solved

    def __deepcopy__(self, memo: Any) -> "PreparedGame":
        return self  # nothing changes it

    @cached_property
    def solution(self) -> Solution:
        """Found on first use, so that a match can be refused without waiting for it."""
        return solve_classes(self.game, self.classes)

    @property
    def is_solved(self) -> bool:
        return "solution" in vars(self)

    def deferred_value(self) -> float | Callable[[], float]:
        """V as A's loss, or a function that finds it. Solving can take far longer than a match."""
        game, classes = self.game, self.classes
        if self.is_solved:
            return self.solution.value_loss
        return lambda: solve_classes(game, classes).value_loss

    @cached_property
    def calculator(self) -> GapCalculator:
        return GapCalculator(self.game, self.classes)

    def judged_on_slices(self, agents: Sequence[Agent]) -> list[bool]:
        """For each seat, whether its gap must be measured on slices finer than the bins.

        That is so if its agent reads x, or responds to a strategy that does, and the other player
        can also act on x within a bin.
        """
        return [
            (agents[seat].reads_x or (agents[seat].sees_mix and agents[seat].leaves_class))
            and self.game.grid.continuous
            and (agents[1 - seat].reads_x or bool(self.classes[1 - seat].cut_axes))
            for seat in (0, 1)
        ]

    @property
    def span(self) -> float:
        """What losses are divided by, to lie in [0, 1]."""
        return self.game.range or 1.0

    def scaled_losses(self, seat: int) -> Floats:
        """One player's losses in [0, 1], shaped [cell, other's action, own action]."""
        return self._scaled_losses[seat]

    @cached_property
    def _scaled_losses(self) -> tuple[Floats, Floats]:
        loss, (least, most) = self.game.flat_loss, self.game.extremes
        of_a = np.ascontiguousarray((loss - least).swapaxes(1, 2) / self.span)
        return of_a, (most - loss) / self.span

    @cached_property
    def alias_table(self) -> tuple[NDArray[np.uint64], Ints]:
        """Walker's alias table, for sampling a cell in constant time.

        Pick a column uniformly. Take its first cell if further random bits fall below its limit,
        and otherwise its second.
        """
        heights = self.game.probs.ravel() * self.game.grid.size
        cells = np.arange(len(heights))[:, None].repeat(2, axis=1)
        short, tall = (np.flatnonzero(side).tolist() for side in (heights < 1, heights > 1))
        while short and tall:
            cell = short.pop()
            cells[cell, 1] = tall[-1]
            heights[tall[-1]] -= 1 - heights[cell]
            if heights[tall[-1]] < 1:
                short.append(tall.pop())
        return (heights.clip(0, 1 - 2.0**-53) * 2.0**64).astype(np.uint64), cells


def default_rounds(prepared: PreparedGame) -> int:
    """A horizon that takes about a second. Each is the end of an epoch."""
    classes, continuous = prepared.classes, prepared.game.grid.continuous
    if any(isinstance(policy_class, Halfspaces) for policy_class in classes):
        return 2**10
    if any(
        not policy_class.listable or (continuous and policy_class.cut_axes)
        for policy_class in classes
    ):
        return 2**17
    return 2**20
