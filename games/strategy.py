"""A mixture of policies, as a function from x to action probabilities."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from selfplay.common.arrays import Floats, Ints
from selfplay.games.contexts import Contexts, View


class Policy(Protocol):
    """One policy as a function of x."""

    def act(self, x: Floats) -> Ints:
        """The action at each of x[point, feature], which is coded as `Contexts.values` is."""

    def describe(self, contexts: Contexts, actions: tuple[str, ...]) -> str:
        """The policy in words."""


class Pieces(NamedTuple):
    """A step function whose pieces each lie in one bin."""

    values: Floats  # [piece, action]
    shares: Floats  # [piece]: its width, as a share of its bin's
    counts: Ints  # [bin]: how many pieces it has
    means: Floats  # [bin, action]


class Steps(NamedTuple):
    """A step function of one feature: `values[i]` holds from `cuts[i - 1]` up to `cuts[i]`."""

    axis: int
    cuts: Floats  # increasing
    values: Floats  # [len(cuts) + 1, action]

    def at(self, x: Floats) -> Floats:
        return self.values.take(self.cuts.searchsorted(x, side="right"), axis=0)

    def plus(self, other: "Steps") -> "Steps":
        both = np.concatenate([self.cuts, other.cuts])
        order = both.argsort(kind="stable")  # linear, as both halves are sorted
        mine = np.concatenate([[0], np.cumsum(order < len(self.cuts))])
        cuts = both[order]
        kept = np.flatnonzero(np.concatenate([[True], cuts[1:] > cuts[:-1], [True]]))
        kept = kept if len(cuts) else kept[:1]  # the pieces that have a width
        values = self.values.take(mine[kept], axis=0) + other.values.take(kept - mine[kept], axis=0)
        return Steps(self.axis, cuts[kept[:-1]], values)

    def scaled(self, factor: float) -> "Steps":
        return self._replace(values=self.values * factor)

    def in_bins(self, edges: Floats) -> Pieces:
        """Cut the steps at the edges too. The cuts lie within the outer edges."""
        places = self.cuts.searchsorted(edges[1:-1])
        values = self.values.repeat(np.bincount(places, minlength=len(self.values)) + 1, axis=0)
        bounds = np.concatenate([edges, self.cuts])
        bounds.sort(kind="stable")  # linear, as both halves are sorted
        firsts = np.concatenate([[0], places, [len(self.cuts)]]) + np.arange(len(edges))
        counts = firsts[1:] - firsts[:-1]
        shares = (bounds[1:] - bounds[:-1]) / (edges[1:] - edges[:-1]).repeat(counts)
        return Pieces(
            values, shares, counts, np.add.reduceat(values * shares[:, None], firsts[:-1])
        )

    def bin_means(self, edges: Floats) -> Floats:
        return self.in_bins(edges).means


class LineMix(NamedTuple):
    """A mix of halfspaces. Line (u, v, c) takes action 1 where u·x[i] + v·x[j] > c, else 0."""

    axes: tuple[int, int]  # i and j
    lines: Floats  # [line, 3]
    weights: Floats  # sum to 1


@dataclass(frozen=True)
class Strategy:
    """A mixed strategy: its mean in each cell and, if it varies within bins, the function.

    That function is either the sum of `steps`, at most one for each feature, or `lines`. For a
    learner that reads x, only `slices` is known.
    """

    means: Floats  # [cell, action]
    steps: tuple[Steps, ...] = ()
    lines: LineMix | None = None
    pieces: tuple[Pieces, ...] = ()  # of the steps, if they have been worked out
    slices: Floats | None = None  # [slice, action]: the chance of the two together, given the bin

    @classmethod
    def of_steps(cls, grid: Contexts, steps: tuple[Steps, ...]) -> "Strategy":
        means = np.zeros((grid.size, steps[0].values.shape[1]))
        pieces = []
        for step in steps:
            feature = grid.features[step.axis]
            if feature.edges is not None:
                pieces.append(step.in_bins(feature.edges))
            per_level = pieces[-1].means if pieces else step.at(feature.coordinates)
            means += per_level[grid.levels[:, step.axis]]
        return cls(means, steps if grid.continuous else (), pieces=tuple(pieces))

    @property
    def flat(self) -> bool:
        """Whether it is constant within each cell, so that `means` describes it fully."""
        return not self.steps and self.lines is None and self.slices is None


class Mix(NamedTuple):
    policies: Ints  # [policy, cell]
    weights: Floats  # sum to 1


class Play(NamedTuple):
    """A strategy that a solver proposes. For a tabular class, `means` describes it fully."""

    means: Floats  # [cell, action]
    mix: Mix | LineMix | None = None
    fitted: tuple[Policy | None, ...] = ()  # the policies of the mix, as a heuristic found them

    @classmethod
    def of(cls, view: View, policies: Ints, weights: Floats) -> "Play":
        used = weights > 0
        mix = Mix(
            policies[used].astype(np.int64, copy=False), weights[used] / math.fsum(weights[used])
        )
        means = np.zeros((view.grid.size, view.actions))
        starts = np.arange(len(means)) * view.actions
        for policy, weight in zip(*mix, strict=True):
            means.reshape(-1)[starts + policy] += weight
        return cls(means, mix)

    @classmethod
    def of_repeated(cls, view: View, policies: ArrayLike, weights: ArrayLike) -> "Play":
        """The same where a policy may occur more than once."""
        totals: defaultdict[bytes, float] = defaultdict(float)
        for policy, weight in zip(np.asarray(policies, np.int64), np.asarray(weights), strict=True):
            totals[policy.tobytes()] += weight
        table = np.array([np.frombuffer(policy, np.int64) for policy in totals])
        return cls.of(view, table, np.array(list(totals.values())))


def probabilities(weights: Floats) -> Floats:
    """Normalise a solver's output along the last axis. Invalid output becomes uniform."""
    weights = np.where(np.isfinite(weights) & (weights > 0), weights, 0.0)
    weights[~weights.any(-1)] = 1
    shares: Floats = weights / weights.sum(-1, keepdims=True)
    return shares
