"""Evaluate many policies on one row quickly, with a few array operations for each kind."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.games.contexts import MISSING_X
from selfplay.games.policies.halfspaces.lines import Line
from selfplay.games.policies.linear import Scores
from selfplay.games.policies.piecewise import Switches
from selfplay.games.policies.trees.tree import Branch, Leaf
from selfplay.games.strategy import Policy


class _Trees:
    """As one graph. Its first nodes are the actions, each of which leads to itself."""

    def __init__(self, policies: Sequence[Any], actions: int) -> None:
        # A node goes on to `yes` if low <= x[axis] < high, and otherwise to `no`.
        self._nodes = [(0, 0.0, 0.0, action, action) for action in range(actions)]
        roots, depths = zip(*map(self._add, policies), strict=True)
        self._roots, self._depth = np.array(roots), max(depths)
        self._axes, self._lows, self._highs, self._yes, self._no = map(
            np.array, zip(*vars(self).pop("_nodes"), strict=True)
        )

    def _add(self, policy: Any) -> tuple[int, int]:
        """Its root and its depth."""
        if isinstance(policy, Leaf):
            return policy.action, 0
        if isinstance(policy, Switches):
            *before, node = policy.actions.tolist()
            for cut, action in zip(policy.cuts.tolist()[::-1], before[::-1], strict=True):
                self._nodes.append((policy.axis, -math.inf, cut, action, node))
                node = len(self._nodes) - 1
            return node, len(before)
        (axis, value, equal), (yes, no) = policy.split, map(self._add, policy[1:])
        low, high = (value, math.nextafter(value, math.inf)) if equal else (-math.inf, value)
        self._nodes.append((axis, low, high, yes[0], no[0]))
        return len(self._nodes) - 1, 1 + max(yes[1], no[1])

    def __call__(self, x: Floats) -> Ints:
        nodes: Ints = self._roots
        if self._depth:
            values = np.fmax(x, -math.inf).take(self._axes)  # a missing value is below all others
            following = np.where(
                (self._lows <= values) & (values < self._highs), self._yes, self._no
            )
            for _ in range(self._depth):
                nodes = following.take(nodes)
        return nodes


class _Linear:
    """Each policy has its own columns and scaling. Here all are weights on one set of columns."""

    def __init__(self, policies: Sequence[Any], actions: int) -> None:
        places: dict[tuple[int, float | None], int] = {}
        for policy in policies:
            for axis, match, _ in policy.encoder.columns:
                places.setdefault((axis, match), len(places))
                places.setdefault((axis, MISSING_X), len(places))
        stacked = np.zeros((len(policies), actions, len(places)))
        self._constants = np.zeros((len(policies), actions))
        for policy, weights, constants in zip(policies, stacked, self._constants, strict=True):
            columns, factors = policy.encoder.columns, policy.weights[:, :-1] / policy.spread
            constants[:] = policy.weights[:, -1] - factors @ policy.centre
            weights[:, [places[axis, match] for axis, match, _ in columns]] = factors
            for (axis, match, fill), factor in zip(columns, factors.T, strict=True):
                if match is None:
                    weights[:, places[axis, MISSING_X]] += fill * factor
        self._weights = stacked.reshape(self._constants.size, len(places))
        self._columns = list(places)

    def __call__(self, x: Floats) -> Ints:
        row = np.fmax(x, MISSING_X).tolist()
        columns = [
            row[axis] == match if match is not None else row[axis] * (row[axis] != MISSING_X)
            for axis, match in self._columns
        ]
        scores = (self._weights @ np.array(columns, float)).reshape(self._constants.shape)
        actions: Ints = (scores + self._constants).argmax(1)
        return actions


class _Lines:
    def __init__(self, policies: Sequence[Any], actions: int) -> None:
        self._first, self._second = np.array([policy.axes for policy in policies]).T
        self._u, self._v, self._c = np.array([policy.line for policy in policies]).T.copy()

    def __call__(self, x: Floats) -> Ints:
        return np.where(self._u * x[self._first] + self._v * x[self._second] > self._c, 1, 0)


class _OneByOne:
    def __init__(self, policies: Sequence[Any], actions: int) -> None:
        self._policies = policies

    def __call__(self, x: Floats) -> Ints:
        return np.array([policy.act(x[None])[0] for policy in self._policies])


_KINDS: dict[type, Any] = {Leaf: _Trees, Branch: _Trees, Switches: _Trees}
_KINDS |= {Scores: _Linear, Line: _Lines}


class PolicyBank:
    def __init__(self, policies: Sequence[Policy], actions: int) -> None:
        places: dict[Any, list[int]] = {}
        for place, policy in enumerate(policies):
            places.setdefault(_KINDS.get(type(policy), _OneByOne), []).append(place)
        self._size = len(policies)
        self._groups = [
            (np.array(indices), kind([policies[place] for place in indices], actions))
            for kind, indices in places.items()
        ]

    def actions_at(self, x: Floats) -> Ints:
        """Each policy's action at x[feature], which is coded as for `Policy.act`."""
        taken = np.empty(self._size, np.int64)
        for places, group in self._groups:
            taken[places] = group(x)
        return taken
