"""Policies that give each action a score that is linear in x, and take the highest.

Finding the cheapest is NP-hard. The search starts on a convex loss, as logistic regression does,
and goes on with the true cost of ever sharper softmax policies. It keeps the best that it passes.
Sums use einsum and not BLAS, whose last bits can depend on its number of threads.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.games.contexts import Contexts
from selfplay.games.policies.base import Dimension, PolicyClass, Response
from selfplay.games.policies.encoding import Encoder
from selfplay.games.policies.linear_rules import linear_rule, takes
from selfplay.games.policies.wording import action_name

MAX_WORK = 10_000_000  # rows × columns × actions: a best response takes about a second
_CONVEX_STEPS = 15
_SHARPNESS = np.geomspace(2, 60, 45)  # the norm of the weights at each later step
_MOMENTUM = 0.7


class Scores(NamedTuple):
    """An action's score is weights[action] · ((columns − centre) / spread, 1)."""

    encoder: Encoder
    centre: Floats
    spread: Floats
    weights: Floats

    def inputs(self, x: Floats) -> Floats:
        """Shaped [column, point]."""
        scaled = (self.encoder(x) - self.centre) / self.spread
        return np.vstack([np.ascontiguousarray(scaled.T), np.ones(len(x))])

    def act(self, x: Floats) -> Ints:
        return np.asarray(_scores(self.weights, self.inputs(x)).argmax(0))

    def describe(self, contexts: Contexts, actions: tuple[str, ...]) -> str:
        taken, places = np.unique(self.act(contexts.values), return_inverse=True)
        if len(taken) == 1:
            return f"always {action_name(actions[taken[0]])}"
        extra = self.weights[taken[1:]] - self.weights[taken[0]]
        extra /= np.abs(extra[:, :-1] / self.spread).max()
        factors = extra[:, :-1] / self.spread
        levels = factors @ self.centre - extra[:, -1]
        encoder, factors = self.encoder.with_gaps_as_zero(factors)
        points = encoder(contexts.values)
        order = np.argsort(-np.abs(extra[:, :-1]).max(0), kind="stable")  # what matters most first
        return linear_rule(
            factors[:, order],
            levels,
            points.mean(0)[order],
            takes(points[:, order], places),
            [encoder.columns[i].name(contexts) for i in order],
            [actions[action] for action in taken],
        )


@dataclass(frozen=True, eq=False)
class Linear(PolicyClass):
    reads_text = True

    def __post_init__(self) -> None:
        entries = self.view.grid.size * len(self._encoder.columns) * self.view.actions
        if entries > MAX_WORK:
            raise InputError(
                f"{self.name} would work on {entries:,} rows × columns × actions, and the limit is "
                f"{MAX_WORK:,}. Each label of a text feature is a column. Use fewer of any."
            )

    @property
    def exact(self) -> bool:
        return False

    @property
    def key(self) -> str:
        return f"linear {self.view.seen}"

    @property
    def dimension(self) -> Dimension:
        free = (len(self._encoder.columns) + 1) * (self.view.actions - 1)
        return Dimension(min(free, self.view.signal_count), self.view.actions, exact=False)

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder.of(self.view)

    @cached_property
    def _standardised(self) -> tuple[Scores, Floats]:
        x = self.view.grid.values
        columns = self._encoder(x)
        centre, width = columns.mean(0), np.ptp(columns, axis=0)
        width[width == 0] = np.inf  # such a column says nothing
        spread = ((columns - centre) / width).std(0)  # in this order, so that no square overflows
        scores = Scores(self._encoder, centre, np.maximum(spread, 1e-9) * width, np.empty(0))
        return scores, scores.inputs(x)

    def best_response(self, costs: Floats) -> Ints:
        return self.responses(costs)[0].actions

    def responses(self, costs: Floats) -> list[Response]:
        scores, inputs = self._standardised
        extra = np.ascontiguousarray(costs.T) - costs.min(1)
        cells = np.flatnonzero(extra.any(0))
        weights = _descend(inputs.take(cells, 1), extra.take(cells, 1) / (extra.max() or 1))
        return [Response(_scores(weights, inputs).argmax(0), scores._replace(weights=weights))]


def _scores(weights: Floats, inputs: Floats) -> Floats:
    scores: Floats = np.einsum("ac,cp->ap", weights, inputs)
    return scores


def _descend(inputs: Floats, costs: Floats) -> Floats:
    """Weights [action, column] of low cost, for x [column, point] and costs [action, point]."""
    best, weights, velocity = np.zeros((3, len(costs), len(inputs)))
    best[costs.sum(1).argmin(), -1], least = 1, costs.sum(1).min()
    savings, points = costs.max(0) - costs, np.arange(costs.shape[1])
    for step in range(-_CONVEX_STEPS, len(_SHARPNESS)):
        scores = _scores(weights, inputs)
        if (cost := costs[scores.argmax(0), points].sum()) < least:
            best, least = weights, cost
        mix = np.exp(scores - scores.max(0))
        mix /= mix.sum(0)
        pull = mix * savings.sum(0) - savings if step < 0 else mix * (costs - (mix * costs).sum(0))
        gradient = np.einsum("ap,cp->ac", pull, inputs)
        velocity = _MOMENTUM * velocity + (1 - _MOMENTUM) * gradient / _norm(gradient)
        if step < 0:
            weights = weights - velocity * max(_norm(weights), 1) / 5
        else:
            weights = weights - velocity * _norm(weights) * (1 - step / len(_SHARPNESS)) / 2
            weights *= _SHARPNESS[step] / _norm(weights)
    return best


def _norm(array: Floats) -> float:
    """Or 1 for zeros, so that it can divide."""
    return float(np.sqrt((array * array).sum())) or 1.0
