"""Each class's mixed strategies as the solutions z ≥ 0 of a few sparse equations."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from selfplay.common.arrays import MAX_ENTRIES, Floats, Ints
from selfplay.games.contexts import View
from selfplay.games.strategy import Play, probabilities

_NOISE = 1e-18


class Polytope(ABC):
    """The strategy is a sum of `parts`, each a function of some of the features.

    `build` writes the equations, and one array of `marginals` for each part: the variables that
    hold it, shaped [signal, action]. Until then a polytope only knows its size.
    """

    def __init__(self, view: View, parts: list[View], entries: int) -> None:
        self.view, self.parts = view, parts
        self.entries = entries  # about how many the equations have
        self.size = 0
        self.marginals: list[Ints] = []
        self.targets: list[float] = []
        self._terms: list[list[Any]] = []

    @abstractmethod
    def build(self) -> None: ...

    def _variables(self, *shape: int) -> Ints:
        variables = self.size + np.arange(np.prod(shape)).reshape(shape)
        self.size += variables.size
        return variables

    def _equations(self, target: float, *shape: int) -> Ints:
        equations = len(self.targets) + np.arange(np.prod(shape)).reshape(shape)
        self.targets += [target] * equations.size
        return equations

    def _add(self, equations: ArrayLike, variables: ArrayLike, factor: float = 1.0) -> None:
        self._terms.append([x.ravel() for x in np.broadcast_arrays(factor, equations, variables)])

    def matrix(self) -> Any:
        from scipy import sparse  # slow to import, and most games need no program

        factors, *places = (np.concatenate(part) for part in zip(*self._terms, strict=True))
        return sparse.csr_array((factors, places), shape=(len(self.targets), self.size))

    @abstractmethod
    def play(self, point: Floats) -> Play:
        """The strategy at a point. It is in the class even if the point is a little off."""


class Simplices(Polytope):
    """Any probabilities for each signal."""

    def __init__(self, view: View) -> None:
        super().__init__(view, [view], view.signal_count * view.actions)

    def build(self) -> None:
        self.marginals.append(self._variables(self.view.signal_count, self.view.actions))
        self._add(self._equations(1, self.view.signal_count, 1), self.marginals[0])

    def play(self, point: Floats) -> Play:
        return Play(probabilities(point.reshape(-1, self.view.actions))[self.view.signals])


class Hull(Polytope):
    """Any weights on the policies of a table [policy, cell]."""

    def __init__(self, view: View, table: Ints) -> None:
        super().__init__(view, [view], view.signal_count * len(table))
        self._table = table

    def build(self) -> None:
        view, weights = self.view, self._variables(len(self._table), 1)
        self._add(self._equations(1, 1), weights)
        self.marginals.append(self._variables(view.signal_count, view.actions))
        sums = self._equations(0, view.signal_count, view.actions)
        self._add(sums, self.marginals[0], -1)
        self._add(sums[np.arange(len(sums)), self._table[:, view.first_cells]], weights)

    def play(self, point: Floats) -> Play:
        return Play.of(self.view, self._table, probabilities(point[: len(self._table)]))


class Flows(Polytope):
    """A unit of flow runs along a feature, in one lane for each (switches made, action)."""

    def __init__(self, view: View, axes: tuple[int, ...], switches: int, one_sided: bool) -> None:
        levels = [len(view.grid.features[axis]) for axis in axes]
        entries = 7 * view.actions * sum(n * min(switches + 1, n) for n in levels)
        super().__init__(view, [replace(view, seen=(axis,)) for axis in axes], entries)
        self._switches = switches
        self._lanes: dict[int, tuple[Ints, Ints, Ints]] = {}
        self._leaving = [1] if one_sided else list(range(view.actions))
        self._entering = [0] if one_sided else self._leaving

    def build(self) -> None:
        source, actions = self._equations(1, 1), self.view.actions
        leaving, entering = self._leaving, self._entering
        for part in self.parts:
            (axis,) = part.seen
            feature = part.grid.features[axis]
            levels = len(feature)
            switches = min(self._switches, levels - 1)
            held = self._variables(levels, switches + 1, actions)
            leave = self._variables(levels - 1, switches, len(leaving))
            enter = self._variables(levels - 1, switches, len(entering))
            self._add(source, held[0])
            balance = self._equations(0, levels - 1, switches + 1, actions)
            self._add(balance, held[:-1])
            self._add(balance, held[1:], -1)
            self._add(balance[:, :-1, self._leaving], leave, -1)
            self._add(balance[:, 1:, self._entering], enter)
            hubs = self._equations(0, levels - 1, switches, 1)
            self._add(hubs, leave)
            self._add(hubs, enter, -1)
            marginals = self._variables(levels, actions)
            self.marginals.append(marginals[part.grid.levels[part.first_cells, axis]])
            sums = self._equations(0, levels, actions)
            self._add(sums, marginals[feature.order], -1)
            self._add(sums[:, None], held)
            self._lanes[axis] = held, leave, enter

    def play(self, point: Floats) -> Play:
        grid = self.view.grid
        policies: list[Ints] = []
        weights: list[float] = []
        for axis, lanes in self._lanes.items():
            ranks = grid.ranks(axis)
            for ordered, weight in self._paths(*(point[part] for part in lanes)):
                if len(policies) * grid.size > MAX_ENTRIES:
                    break
                policies.append(ordered[ranks])
                weights.append(weight)
        if not policies:
            policies, weights = [np.zeros(grid.size, dtype=np.int64)], [1.0]
        return Play.of_repeated(self.view, policies, weights)

    def _paths(self, held: Floats, leave: Floats, enter: Floats) -> Iterator[tuple[Ints, float]]:
        """Take the flow apart into policies. Each takes the first exit from its lane."""
        start = held[0].copy()
        while start.max() > _NOISE:
            made, action = map(int, np.unravel_index(start.argmax(), start.shape))
            lanes, level = np.full((2, len(held)), [[made], [action]]), 0
            used = [start[made, action : action + 1]]  # views, so that weight can be taken off
            while made < leave.shape[1] and action in self._leaving:
                lane = self._leaving.index(action)
                exits = level + np.flatnonzero(leave[level:, made, lane] > _NOISE)
                exits = exits[enter[exits, made].max(1) > _NOISE]
                if not len(exits):
                    break
                level = int(exits[0])
                entry = int(enter[level, made].argmax())
                used += [leave[level, made, lane : lane + 1], enter[level, made, entry : entry + 1]]
                made, action = made + 1, self._entering[entry]
                lanes[:, level + 1 :] = [[made], [action]]
            weight = float(np.min(used))
            for flow in used:
                flow -= weight
            # Rounding leaves a little flow that misses its exit. It must not run on, into a
            # level where its action may be ruinous.
            path = np.arange(len(held)), lanes[0], lanes[1]
            weight = min(weight, held[path].min())
            if weight > 0:
                held[path] -= weight
                yield lanes[1], weight
