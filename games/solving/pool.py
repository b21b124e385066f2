"""Double oracle's pool, for policies that take one action in each cell."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from selfplay.common.arrays import Floats
from selfplay.games.policies.base import PolicyClass, Response
from selfplay.games.strategy import Play, Policy

MOST_POLICIES = 2000
MOST_ENTRIES = 200_000_000  # policies × groups of cells
_BLOCK = 100_000  # entries of the table that are worked on together, and stay in the cache


class TablePool:
    """A table of actions, [policy, group]. Cells on which all policies agree are one group."""

    few: float = 30

    def __init__(self, policy_class: PolicyClass) -> None:
        self._view = view = policy_class.view
        self._class, self.exact = policy_class, policy_class.exact
        self.shape = view.grid.size, view.actions
        self._cells = np.arange(view.grid.size)
        self._groups = np.zeros(view.grid.size, dtype=np.int64)
        self.table = np.zeros((0, 1), dtype=np.min_scalar_type(view.actions))
        self._fitted: list[Policy | None] = []

    def __len__(self) -> int:
        return len(self.table)

    @property
    def full(self) -> bool:
        return len(self) > MOST_POLICIES or self.table.size > MOST_ENTRIES

    def responses(self, costs: Floats) -> Sequence[Response]:
        return self._class.responses(costs)

    def cost(self, response: Response, costs: Floats) -> float:
        return float(self.facing(response, costs).sum())

    def facing(self, response: Response, losses: Floats) -> Floats:
        return losses[self._cells, response.actions]

    def add(self, responses: list[Response]) -> list[Response]:
        for response in responses:
            self._split_groups(response)
        rows = np.empty((len(responses), self.table.shape[1]), self.table.dtype)
        known, new = {row.tobytes() for row in self.table}, []
        for i, (row, response) in enumerate(zip(rows, responses, strict=True)):
            row[self._groups] = response.actions
            if row.tobytes() not in known:
                known.add(row.tobytes())
                new.append(i)
        self.table = np.vstack([self.table, rows[new]])
        self._fitted += [responses[i].policy for i in new]
        return [responses[i] for i in new]

    def _split_groups(self, response: Response) -> None:
        actions, count = self._view.actions, self.table.shape[1]
        pairs = self._groups * actions + response.actions
        present = np.zeros(count * actions, dtype=bool)
        present[pairs] = True
        if present.sum() > count:
            self._groups = (present.cumsum() - 1)[pairs]
            self.table = self.table.take(np.flatnonzero(present) // actions, axis=1)

    def keep(self, kept: NDArray[np.bool_]) -> None:
        self.table = self.table[kept]
        self._fitted = [self._fitted[i] for i in np.flatnonzero(kept)]

    def totals(self, costs: list[Floats]) -> Floats:
        grouped = np.array(
            [[np.bincount(self._groups, line) for line in table.T] for table in costs]
        )
        totals = np.zeros((len(costs), len(self)))
        for groups, action, takes in self._blocks(self.table):
            totals += grouped[:, action, groups] @ takes.T
        return totals

    def means(self, weights: Floats) -> Floats:
        used = np.flatnonzero(weights)
        means = np.zeros((self.table.shape[1], self._view.actions))
        for groups, action, takes in self._blocks(self.table[used]):
            means[groups, action] = weights[used] @ takes
        return means.take(self._groups, axis=0)

    def _blocks(self, table: NDArray[np.integer]) -> Iterator[tuple[slice, int, Floats]]:
        """For a few groups and one action at a time, 1 where a policy takes that action."""
        step = 1 + _BLOCK // (1 + len(table))
        for start in range(0, table.shape[1], step):
            block = np.ascontiguousarray(table[:, start : start + step])
            for action in range(self._view.actions):
                yield slice(start, start + step), action, (block == action).astype(np.float64)

    def play(self, weights: Floats) -> Play:
        used = np.flatnonzero(weights)
        play = Play.of(self._view, self.table[used].take(self._groups, axis=1), weights[used])
        return play._replace(fitted=tuple(self._fitted[i] for i in used))
