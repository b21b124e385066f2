"""The tensor that observed plays give, and an interval for the true game's V.

Solving each resample again would be biased, as the player with more near-equal actions picks the
lucky cells. Instead, let E be the error in probability × loss, and (a, b) an equilibrium. Then the
estimate of V is too high by at most B's best gain from E against a, and too low by at most A's best
gain from E against b. The interval takes quantiles of those two gains over simulated errors.

The errors are simulated 2,000 times, or 200 times above 5,000 entries, and the estimated
equilibrium stands in for (a, b). The interval is conservative when there are many actions.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.games.game import Game
from selfplay.games.policies.base import PolicyClass
from selfplay.games.policies.tabular import Tabular
from selfplay.games.solving.value import Solution, solve_classes

LEVEL = 0.95
_BATCH = 200_000  # numbers drawn at a time


@dataclass(frozen=True, eq=False)
class Plays:
    """What a log says of each cell. The arrays are shaped [context, action of A, action of B].

    total: if the seats were pooled, what the losses of (a, b) and (b, a) sum to.
    """

    counts: Floats
    means: Floats  # NaN where there are no plays
    squares: Floats  # the sum of the squared distances from the mean
    farthest: float  # the greatest such distance
    extremes: tuple[float, float]
    total: float | None

    @classmethod
    def of(
        cls, shape: tuple[int, ...], cells: Ints, losses: Floats, total: float | None = None
    ) -> "Plays":
        """With `total`, the plays must already stand once in each seat."""
        # Sorted and counted, so that the order of a log changes no bit.
        values, ranks = np.unique(losses, return_inverse=True)
        pairs, repeats = np.unique(cells * len(values) + ranks, return_counts=True)
        cells, losses = pairs // len(values), values[pairs % len(values)]
        played, starts, sizes = np.unique(cells, return_index=True, return_counts=True)
        excess = losses - losses[starts].repeat(sizes)  # so that a constant cell stays exact
        counts, squares = np.zeros((2, math.prod(shape)))
        means = np.full_like(counts, np.nan)
        counts[played] = np.add.reduceat(repeats, starts)
        means[played] = losses[starts] + np.add.reduceat(repeats * excess, starts) / counts[played]
        distances = np.abs(losses - means[cells])
        with np.errstate(over="ignore"):
            squares[played] = np.add.reduceat(repeats * distances**2, starts)
        # With one play in each cell, nothing shows how far outcomes vary, but they may by this.
        farthest = distances.max() if counts.max() > 1 else values[-1] - values[0]
        counts, means, squares = (
            array.reshape(-1, *shape[-2:]) for array in (counts, means, squares)
        )
        extremes = float(values[0]), float(values[-1])
        return cls(counts, means, squares, float(farthest), extremes, total)

    @cached_property
    def visits(self) -> Floats:
        """The plays in each context."""
        return np.asarray(self.counts.sum(axis=(1, 2)) / (1 if self.total is None else 2))

    @cached_property
    def missing(self) -> np.ndarray:
        """The cells with no plays, in contexts that have some. A mirror match needs none."""
        empty = (self.counts == 0) & (self.visits > 0)[:, None, None]
        return np.asarray(
            empty if self.total is None else empty & ~np.eye(empty.shape[1], dtype=bool)
        )

    def losses(self) -> Floats:
        """The mean loss in each cell. An empty one gets its context's mean, or else a forecast."""
        if self.total is not None:
            losses = np.where(np.isnan(self.means), self._forecast(self.total), self.means)
            return (losses + self.total - losses.swapaxes(1, 2)) / 2
        usual = np.nansum(self.means * self.counts, axis=(1, 2)) / np.maximum(self.visits, 1)
        usual = usual.clip(np.nanmin(self.means), np.nanmax(self.means))
        return np.where(np.isnan(self.means), usual[:, None, None], self.means)

    def _forecast(self, total: float) -> Floats:
        """Each pair's loss by least-squares ratings. A draw would flatter a weak entrant."""
        counts = self.counts.sum(axis=0)
        margins = np.nansum((self.means - total / 2) * self.counts, axis=(0, 2))
        # The 1 is a draw with an average entrant, which keeps a rating from few plays modest.
        ratings = np.linalg.solve(np.diag(counts.sum(axis=1) + 1) - counts, margins)
        return np.asarray(total / 2 + ratings[:, None] - ratings).clip(*self.extremes)

    def errors(self, losses: Floats, count: int, seed: int) -> Iterator[Floats]:
        """Batches of likely errors in probability × loss, shaped [draw, context, A, B].

        The probabilities are Dirichlet. Each mean is normal, as if its cell had one more play at
        the farthest distance: a cell whose few plays happen to agree is not known exactly.
        As in Student's t, the noise is rescaled, since a short log shows its size only roughly.
        """
        rng = np.random.default_rng(seed)
        spreads = np.sqrt(self.squares + self.farthest**2) / np.maximum(self.counts, 1)
        spreads *= self.counts > 0
        probs = (self.visits / self.visits.sum())[:, None, None]
        freedom = self.counts.sum() - np.count_nonzero(self.counts)
        batch = max(1, _BATCH // losses.size)
        for done in range(0, count, batch):
            size = min(batch, count - done)
            weights = rng.standard_gamma(self.visits, (size, len(self.visits)))
            drawn = (weights / weights.sum(axis=1, keepdims=True))[..., None, None]
            noise = rng.standard_normal((size, *losses.shape)) * spreads
            if freedom:
                noise *= np.sqrt(freedom / rng.chisquare(freedom, (size, 1, 1, 1)))
            if self.total is not None:
                noise = np.triu(noise, 1) - np.triu(noise, 1).swapaxes(2, 3)
            yield drawn * noise + (drawn - probs) * losses


def at_worst(
    plays: Plays, game: Game, classes: tuple[PolicyClass, PolicyClass], seat: int
) -> Solution:
    """The solution if each cell with no data were the log's worst outcome for one player."""
    losses = _worst_losses(plays, game, seat).reshape(game.loss.shape)
    return solve_classes(game.replace(loss=losses), classes)


def _worst_losses(plays: Plays, game: Game, seat: int) -> Floats:
    return np.where(plays.missing, plays.extremes[1 - seat], game.flat_loss)


def interval(
    plays: Plays,
    game: Game,
    classes: tuple[PolicyClass, PolicyClass],
    cautious: Sequence[Solution],
    seed: int,
) -> tuple[float, float]:
    """An interval for the true V as a loss, with a chance of at least `LEVEL` to hold it.

    Its upper end starts from the solution `at_worst` for A, and its lower end from that for B.
    """
    if plays.total is not None and classes[0].key == classes[1].key:
        return plays.total / 2, plays.total / 2  # the game is fair, whatever the plays
    # V lies between the outcomes seen, unless there are so few that all may be on one side of it.
    least, greatest = plays.extremes if plays.visits.sum() >= 10 else (-math.inf, math.inf)
    return (
        max(least, _end(plays, game, classes, cautious[1], seed, upper=False)),
        min(greatest, _end(plays, game, classes, cautious[0], seed, upper=True)),
    )


def _end(
    plays: Plays,
    game: Game,
    classes: tuple[PolicyClass, PolicyClass],
    solution: Solution,
    seed: int,
    upper: bool,
) -> float:
    losses = _worst_losses(plays, game, seat=int(not upper))
    responder = classes[not upper]  # the player who answers the other's equilibrium strategy
    if not responder.exact:  # all policies gain at least what a search would miss
        responder = Tabular(responder.name, responder.view)
    other = (solution.strategy_b if upper else solution.strategy_a).reshape(len(losses), -1)
    sign, form = (1, "rcab,cb->rca") if upper else (-1, "rcab,ca->rcb")
    value = solution.bounds[upper]
    errors = plays.errors(losses - value, 2000 if losses.size <= 5_000 else 200, seed)
    gains = [-responder.least_cost(sign * np.einsum(form, batch, other)) for batch in errors]
    # Weibull's positions leave that share outside on average, however few the draws.
    gain = np.quantile(np.concatenate(gains), (1 + LEVEL) / 2, method="weibull")
    return value + sign * float(gain)
