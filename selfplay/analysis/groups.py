"""A group of matches summed up across its seeds, and a family of groups across its games."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from selfplay.analysis.floor import floor_of
from selfplay.analysis.intervals import Band, Estimate, mean_and_error, positive_band
from selfplay.analysis.rate import Rate, fit_rate
from selfplay.analysis.verdict import Verdict, judge
from selfplay.common.arrays import ROUNDING, Floats, Ints
from selfplay.games.prediction.holdout import HeldOut
from selfplay.match.result import Result
from selfplay.store.records import Group

# Each gap's curve is an upper bound, and comes with a lower one. Mostly the two are equal.
LOWER_BOUNDS = {"nash_gap": "nash_gap_low", "latest_gap": "latest_gap_low"}
FLOOR_GAMES = 100  # of a family, whose floors stand for those of all


@dataclass(frozen=True, eq=False)
class GroupSummary:
    """The mean of each curve, ours or the user's, over samples: seeds, or a family's games."""

    group: Group
    seeds: tuple[int, ...]  # of the finished matches
    checkpoints: Ints
    curves: tuple[str, ...]
    measures: tuple[str, ...]  # those of the curves that are the user's
    members: tuple["GroupSummary", ...]  # a family's groups, one for each game
    finals: Floats  # [sample, curve], at the last round
    means: Floats  # [curve, checkpoint]
    errors: Floats  # half the width of each mean's interval
    unsigned: tuple[str, ...]  # the gaps, and the measures that were never negative
    judged: str  # the gap that the verdict and the rate are about
    rate: Rate | None  # of its upper bound, where it is not exact
    holdouts: tuple[HeldOut, ...] = ()  # for each seed, if rows were held out

    @property
    def holdout(self) -> HeldOut | None:
        """The mean over the seeds."""
        return HeldOut(*np.mean(self.holdouts, axis=0).tolist()) if self.holdouts else None

    def final(self, curve: str) -> Floats:
        """Each sample's figure at the last round."""
        return self.finals[:, self.curves.index(curve)]

    def mean(self, curve: str) -> Floats:
        mean: Floats = self.means[self.curves.index(curve)]
        return mean

    def band(self, curve: str) -> Band:
        """The mean at each checkpoint, with its pointwise interval."""
        mean, error = self.mean(curve), self.errors[self.curves.index(curve)]
        if curve not in self.unsigned:
            return Band(mean, mean - error, mean + error)
        most = np.inf if curve in self.measures else 2 * self.group.solved.game.range
        return positive_band(mean, error, most)

    @property
    def gap(self) -> Estimate:
        """The judged gap at the last round."""
        return self.band(self.judged).last

    @property
    def judges_latest(self) -> bool:
        return self.judged == "latest_gap"

    def least(self, curve: str) -> Floats:
        """The mean of the curve's lower bound, or its own if it has none."""
        return self.mean(LOWER_BOUNDS.get(curve, curve))

    def zero(self, curve: str) -> float:
        """Up to where the curve is only rounding."""
        size = self.group.solved.game.range
        if curve in self.measures:
            size = np.abs(self.mean(curve)).max(initial=0, where=np.isfinite(self.mean(curve)))
        return ROUNDING * size

    def zero_from(self, curve: str) -> int | None:
        """The checkpoint from which a gap stays at 0, if it ends there."""
        positive = np.flatnonzero(self.mean(curve) > self.zero(curve))
        after = self.checkpoints[positive.max(initial=-1) + 1 :]
        return int(after[0]) if len(after) else None

    @property
    def gap_has_bounds(self) -> bool:
        return bool((self.mean(self.judged) != self.least(self.judged)).any())

    @cached_property
    def verdict(self) -> Verdict:
        gap = self.gap._replace(low=self.band(LOWER_BOUNDS[self.judged]).last.low)
        loss, solved = self.band("average_loss").last, self.group.solved
        if self.members:
            # Losses on both sides of V would cancel, so a family is judged by their mean distance.
            value = solved.value_loss
            distances = np.abs(self.final("average_loss") - value)
            (mean,), (error,) = mean_and_error(distances[:, None])
            loss = Estimate(*(value + mean + np.array([0, -error, error])).tolist())
            doubt = max(abs(bound - value) for bound in solved.value_bounds)
            solved = replace(solved, value_bounds=(value - doubt, value + doubt))
        floor = None if self.judges_latest else self._floor
        return judge(loss, gap, solved, self.group.exact, floor)

    def _floor(self) -> float:
        games = self.members[:: -(-len(self.members) // FLOOR_GAMES) or 1] or (self,)
        return float(np.mean([floor_of(one.group) for one in games]))


def across_seeds(group: Group, results: Iterable[Result], judged: str) -> GroupSummary | None:
    """Sum up a group's finished matches, if it has any. Only their curves are held meanwhile."""
    seeds: list[int] = []
    holdouts = []
    for result in results:
        curves = result.curves
        if not seeds:
            checkpoints = result.checkpoints.copy()  # a view would pin the whole stored match
            names, measures = tuple(curves), tuple(result.measures)
            samples = np.empty((len(group.seeds), len(names), len(checkpoints)))
        samples[len(seeds)] = [curves[name] for name in names]
        seeds.append(int(result.seed))
        holdouts += [] if result.holdout is None else [HeldOut(*result.holdout.tolist())]
    if not seeds:
        return None
    described = checkpoints, names, measures, judged
    summary = _summed(group, tuple(seeds), *described, (), samples[: len(seeds)])
    return replace(summary, holdouts=tuple(holdouts))


def pool_families(summaries: Iterable[GroupSummary]) -> tuple[GroupSummary, ...]:
    """The same summaries, but with one for all that differ only in their game of one family."""
    alike: dict[Hashable, list[GroupSummary]] = defaultdict(list)
    for summary in summaries:
        group, solved = summary.group, summary.group.solved
        key = (solved.family, solved.policies, group.a.name, group.b.name, group.settings)
        alike[key if solved.family else group].append(summary)
    return tuple(_across_games(each) if each[1:] else each[0] for each in alike.values())


def _across_games(members: Sequence[GroupSummary]) -> GroupSummary:
    """A game's mean over its seeds is one sample, since those seeds share the game's luck."""
    model = max(members, key=lambda member: member.group.solved.game.range)
    games = [member.group.solved for member in members]
    values = np.array([(game.value_loss, *game.value_bounds) for game in games])
    value, low, high = values.mean(0).tolist()
    solved = replace(
        model.group.solved,
        name=str(games[0].family),
        value_loss=value,
        value_bounds=(low, high),
        certified=all(game.certified for game in games),
    )
    samples = np.array([member.means for member in members])
    # The loss's band shows how its distance from V varies, and not how V does.
    samples[:, model.curves.index("average_loss")] += value - values[:, :1]
    group = replace(model.group, solved=solved, seed_matters=True)
    seeds = min((member.seeds for member in members), key=len)
    described = model.checkpoints, model.curves, model.measures, model.judged
    return _summed(group, seeds, *described, tuple(members), samples)


def _summed(
    group: Group,
    seeds: tuple[int, ...],
    checkpoints: Ints,
    curves: tuple[str, ...],
    measures: tuple[str, ...],
    judged: str,
    members: tuple[GroupSummary, ...],
    samples: Floats,
) -> GroupSummary:
    """`samples` is shaped [sample, curve, checkpoint]."""
    finals = samples[:, :, -1].copy()
    if not group.seed_matters:  # a second seed would give the same, so the error is 0
        samples = samples[[0, 0]]
    means, errors = np.empty((2, *samples.shape[1:]))
    step = len(curves) if len(samples) < 1000 else 1  # few calls, or else small temporaries
    with np.errstate(over="ignore", invalid="ignore"):  # a total regret may pass a float's range
        for start in range(0, len(curves), step):
            part = slice(start, start + step)
            means[part], errors[part] = mean_and_error(samples[:, part])
    unsigned = (*LOWER_BOUNDS, *LOWER_BOUNDS.values())
    unsigned += tuple(name for name in measures if not (samples[:, curves.index(name)] < 0).any())
    gaps = samples[:, curves.index(judged)]
    rate = fit_rate(checkpoints, gaps, ROUNDING * group.solved.game.range)
    figures = finals, means, errors, unsigned, judged, rate
    return GroupSummary(group, seeds, checkpoints, curves, measures, members, *figures)
