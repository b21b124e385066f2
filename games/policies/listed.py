"""A finite class given policy by policy: an explicit list, or a class of the user's."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from selfplay.common.arrays import Floats, Ints, finite_floats
from selfplay.common.errors import InputError
from selfplay.games.contexts import Contexts, View
from selfplay.games.policies.base import Dimension, ListableClass, PolicyClass
from selfplay.games.policies.polytopes import Hull
from selfplay.games.strategy import Policy


@dataclass(frozen=True, eq=False)
class Listed(ListableClass):
    table: Ints  # [policy, cell], no two alike
    stated_dimension: int | None = None
    # If its policies are functions of x: the one that takes some actions, and the class on a view.
    function_of: Callable[[Ints], Policy | None] | None = None
    on_view: Callable[[View], PolicyClass] | None = None

    @cached_property
    def key(self) -> str:
        return f"listed {hashlib.sha256(self.table.astype('<i8').tobytes()).hexdigest()}"

    @property
    def dimension(self) -> Dimension:
        bounds = [self.count.bit_length() - 1, self.view.signal_count]
        if self.stated_dimension is not None:
            bounds.append(self.stated_dimension)
        return Dimension(min(bounds), self.view.actions, exact=False)

    @property
    def count(self) -> int:
        return len(self.table)

    @cached_property
    def _picks(self) -> Ints:
        return self.table + np.arange(self.view.grid.size) * self.view.actions

    def best_response(self, costs: Floats) -> Ints:
        best: Ints = self.table[costs.take(self._picks).sum(-1).argmin()]
        return best

    def explain(self, actions: Ints) -> Policy | None:
        return self.function_of(actions) if self.function_of else None

    def on(self, grid: Contexts) -> PolicyClass:
        if self.on_view is None:
            raise InputError(f"The class {self.name} has actions only for the game's own contexts.")
        return self.on_view(replace(self.view, grid=grid))

    def polytope(self) -> Hull:
        return Hull(self.view, self.table)

    def _list(self) -> Ints:
        return self.table


def from_list(
    policies: ArrayLike, view: View, name: str = "list", dimension: int | None = None
) -> Listed:
    """The class of these policies, each an action for every context that the player can see."""
    given = finite_floats(policies, "The list of policies")
    seen_shape = view.contexts.shape
    if not view.grid.is_product and given.shape[1:] == view.grid.shape and view.can_play(given.T):
        given = given[:, view.first_cells]  # an action for each row, the same where rows look alike
    if (
        given.ndim == 0
        or not len(given)
        or given.shape[1:] not in (seen_shape, (view.signal_count,))
    ):
        raise InputError(
            f"The list of policies has shape {given.shape}. It needs at least one policy, each "
            f"with one action per context that the player sees: shape {seen_shape}."
        )
    table = checked_actions(given, view.actions).reshape(len(given), -1)
    firsts = np.sort(np.unique(table, axis=0, return_index=True)[1])
    return Listed(name, view, np.ascontiguousarray(table[firsts][:, view.signals]), dimension)


def checked_actions(given: Floats, actions: int) -> Ints:
    invalid = given[~np.isin(given, np.arange(actions))]
    if invalid.size:
        raise InputError(
            f"A policy takes action {invalid[0]:g}. Actions are numbered 0 to {actions - 1}."
        )
    return given.astype(np.int64)
