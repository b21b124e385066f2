"""What a policy class provides. It needs only a best response, and the rest is optional."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.common.user_code import is_ours
from selfplay.games.contexts import Contexts, View
from selfplay.games.policies.polytopes import Polytope
from selfplay.games.strategy import Policy

MAX_LISTED = 20_000_000  # policies × cells


class Dimension(NamedTuple):
    """The VC dimension for two actions, or the Natarajan dimension for more."""

    value: int
    actions: int
    exact: bool  # otherwise an upper bound

    def __str__(self) -> str:
        kind = "VC" if self.actions <= 2 else "Natarajan"
        return f"{kind} dimension {'' if self.exact else 'at most '}{self.value}"


class Response(NamedTuple):
    """A policy's action in each cell, and the policy itself if it cannot be rebuilt from them."""

    actions: Ints
    policy: Policy | None = None


@dataclass(frozen=True, eq=False)
class PolicyClass(ABC):
    """One player's policies in one game.

    A policy that is constant on each cell is an array of actions, shaped [cell].
    `costs` are shaped [cell, action], and a policy costs the sum of the entries that it picks.
    """

    name: str
    view: View
    reads_text: ClassVar[bool] = False  # whether labels in words differ, to it, from 0, 1, 2, …

    @abstractmethod
    def best_response(self, costs: Floats) -> Ints:
        """A policy of least cost or, unless the class is `exact`, the cheapest that was found."""

    @property
    @abstractmethod
    def exact(self) -> bool:
        """Whether no policy of the class is ever cheaper than `best_response`."""

    @property
    def key(self) -> str:
        """Text that identifies this class among all classes on the same game."""
        return self.name

    @property
    def user_object(self) -> Any:
        """The user's own object behind the best response. `key` cannot see all of it."""
        return None if is_ours(type(self)) else self

    @property
    def dimension(self) -> Dimension:
        return Dimension(self.view.signal_count, self.view.actions, exact=False)

    def least_cost(self, costs: Floats) -> Floats:
        """The best response's cost. Leading axes of `costs` are a batch."""
        batch, cells = costs.reshape(-1, *costs.shape[-2:]), np.arange(costs.shape[-2])
        least = [table[cells, self.best_response(table)].sum() for table in batch]
        return np.array(least).reshape(costs.shape[:-2])

    def responses(self, costs: Floats) -> Sequence[Response]:
        """The best response, followed by any other good policies that the search found."""
        return [Response(self.best_response(costs))]

    def explain(self, actions: Ints) -> Policy | None:
        """One of the class's policies as a function of x, if its actions on the cells give one."""
        return None

    def fit(self, costs: Floats) -> Policy | None:
        """The best response as a function of x, which acts on new inputs too."""
        actions, policy = self.responses(costs)[0]
        return policy or self.explain(actions)

    def on(self, grid: Contexts) -> "PolicyClass":
        """The same class on other contexts, which have the same features."""
        return replace(self, view=replace(self.view, grid=grid))

    # The shape of the policies, which lets solvers and learners take short cuts.

    @property
    def per_signal(self) -> bool:
        """Whether the action for each signal can be chosen on its own."""
        return False

    @property
    def cut_axes(self) -> tuple[int, ...]:
        """The features along which a policy may switch inside a bin."""
        return ()

    @property
    def slanted(self) -> bool:
        """Whether policies switch along lines across two features, as halfspaces do."""
        return False

    def polytope(self) -> Polytope | None:
        """The class's mixed strategies as linear constraints, if it has such a form."""
        return None

    # Counting and listing.

    @property
    def listable(self) -> bool:
        """Whether the class can count and list its policies."""
        return False

    @property
    def count(self) -> int:
        """How many policies `listing` would give."""
        raise InputError(
            f"The class {self.name} gives only best responses, and cannot list its policies. "
            "Play it with oracle-estochad or bandit-oracle-estochad, and find V with solve."
        )

    def _list(self) -> Ints:
        raise NotImplementedError

    def check_listable(self) -> None:
        if self.count * self.view.grid.size > MAX_LISTED:
            raise InputError(
                f"The class {self.name} has too many policies on this game to list (the limit "
                f"is {MAX_LISTED:,} policies × contexts). Use fewer bins, or a learner that "
                "needs no list, such as hedge or estochad+."
            )

    def listing(self) -> Ints:
        """Each policy that is constant on every cell, once, shaped [policy, cell]."""
        self.check_listable()
        return self._list()


class ListableClass(PolicyClass):
    """A class that can count and enumerate its policies, so its best response is exact."""

    @property
    def exact(self) -> bool:
        return True

    @property
    def listable(self) -> bool:
        return True

    @property
    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def _list(self) -> Ints: ...
