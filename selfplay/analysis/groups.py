"""Summarise a group of matches across its seeds, and a family of groups across its games."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from selfplay.analysis.floor import floor_of
from selfplay.analysis.intervals import Band, Interval, mean_and_error, positive_band
from selfplay.analysis.rate import Rate, fit_rate, is_falling
from selfplay.analysis.verdict import Verdict, judge
from selfplay.common.arrays import ROUNDING, Floats, Ints
from selfplay.games.game import Game
from selfplay.games.prediction.holdout import HeldOut
from selfplay.match.result import Result
from selfplay.store.records import Experiment, Group, judged_curve

# Each gap's curve is an upper bound, and comes with a lower one. Mostly the two are equal.
LOWER_BOUNDS = {"nash_gap": "nash_gap_low", "latest_gap": "latest_gap_low"}
FLOOR_GAMES = 100  # of a family, whose floors stand for those of all
FEWEST_SAMPLED_GAMES = 5  # from which on they are a sample of games, as a family is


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
    judged: str  # the curve by which agents are compared
    fit: Rate | None  # of a power law to it, or to its upper bound
    gap_is_falling: bool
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
    def score(self) -> Interval:
        """The measure that groups are compared by, at the last round."""
        return self.band(self.judged).last

    @property
    def rate(self) -> Rate | None:
        return self.fit if self.fit and self.fit.fits else None

    @property
    def gap(self) -> Interval:
        """The gap that the verdict is about, at the last round."""
        return self.band(_gap_for(self.judged)).last

    @property
    def least_gap(self) -> float:
        """The low end of the interval for that gap's lower bound."""
        return self.band(LOWER_BOUNDS[_gap_for(self.judged)]).last.low

    @property
    def judges_gap(self) -> bool:
        return self.judged in LOWER_BOUNDS

    def unit(self, curve: str) -> float:
        """What makes the curve comparable between games: the range, unless it is the user's."""
        return 1.0 if curve in self.measures else self.group.solved.game.range or 1.0

    @property
    def judges_latest(self) -> bool:
        return self.judged == "latest_gap"

    def least(self, curve: str) -> Floats:
        """The mean of the curve's lower bound, or its own if it has none."""
        return self.mean(LOWER_BOUNDS.get(curve, curve))

    def zero(self, curve: str) -> float:
        """The threshold below which the curve's values are only rounding error."""
        size = self.group.solved.game.range
        if curve in self.measures:
            size = np.abs(self.mean(curve)).max(initial=0, where=np.isfinite(self.mean(curve)))
        return ROUNDING * size

    def zero_from(self, curve: str) -> int | None:
        """The checkpoint from which the curve stays at 0, if it ends there."""
        positive = np.flatnonzero(~(np.abs(self.mean(curve)) <= self.zero(curve)))
        after = self.checkpoints[positive.max(initial=-1) + 1 :]
        return int(after[0]) if len(after) else None

    @property
    def gap_has_bounds(self) -> bool:
        return bool((self.mean(self.judged) != self.least(self.judged)).any())

    @cached_property
    def verdict(self) -> Verdict:
        gap = self.gap._replace(low=self.least_gap)
        loss, solved = self.band("average_loss").last, self.group.solved
        if self.members:
            # Losses on both sides of V would cancel, so a family is judged by their mean distance.
            value = solved.value_loss
            distances = np.abs(self.final("average_loss") - value)
            (mean,), (error,) = mean_and_error(distances[:, None])
            loss = Interval(*(value + mean + np.array([0, -error, error])).tolist())
            doubt = max(abs(bound - value) for bound in solved.value_bounds)
            solved = replace(solved, value_bounds=(value - doubt, value + doubt))
        floor = None if self.judges_latest else self._floor
        return judge(loss, gap, solved, self.group.exact, floor)

    def _floor(self) -> float:
        games = self.members[:: -(-len(self.members) // FLOOR_GAMES) or 1] or (self,)
        return float(np.mean([floor_of(summary.group) for summary in games]))


def _gap_for(judged: str) -> str:
    return judged if judged in LOWER_BOUNDS else "nash_gap"


def across_seeds(group: Group, results: Iterable[Result], judge: str) -> GroupSummary | None:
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
    described = checkpoints, names, measures, judged_curve(judge, measures)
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
    """Treat each game's mean over its seeds as one sample, since those seeds are correlated."""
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


def pool_games(
    parts: Sequence[GroupSummary], in_shares: bool, experiment: Experiment
) -> GroupSummary:
    """One pairing's mean over several games or families, for a comparison. It has no verdict.

    Its samples are the games if there are enough of them. With fewer, each seed's mean is one.
    """
    model = parts[0]
    if len(parts) == 1:
        return model
    games = [(game, part) for part in parts for game in part.members or (part,)]
    seeds = tuple(sorted(set.intersection(*(set(game.seeds) for game, _ in games))))
    by_game = len(games) >= FEWEST_SAMPLED_GAMES or any(p.members for p in parts) or not seeds

    def scaled(curves: Floats, part: GroupSummary) -> Floats:
        units: Floats = np.array([[part.unit(name) if in_shares else 1.0] for name in part.curves])
        return curves / units

    def by_seed(part: GroupSummary) -> Floats:
        curves = {
            result.seed: [*result.curves.values()] for result in experiment.results(part.group)
        }
        return scaled(np.array([curves[seed] for seed in seeds]), part)

    if by_game:
        samples = np.array([scaled(game.means, part) for game, part in games])
    else:
        samples = sum(map(by_seed, parts), np.zeros(1)) / len(parts)
    solved = model.group.solved
    stand_in = Game(loss=[[0, 1 if in_shares else solved.game.range]])  # for its range
    exact = all(part.group.exact for part in parts)
    solved = replace(solved, name=f"{len(games):,} games", game=stand_in, exact=exact)
    seed_matters = by_game or any(part.group.seed_matters for part in parts)
    group = replace(model.group, solved=solved, seed_matters=seed_matters)
    members = tuple(game for game, _ in games) if by_game else ()
    described = model.checkpoints, model.curves, model.measures, model.judged
    return _summed(group, seeds, *described, members, samples)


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
    scores, gaps = (samples[:, curves.index(name)] for name in (judged, _gap_for(judged)))
    with np.errstate(all="ignore"):
        size = np.abs(scores).max() if judged in measures else group.solved.game.range
        fit = None if judged == "average_loss" else fit_rate(checkpoints, scores, ROUNDING * size)
        figures = finals, means, errors, unsigned, judged, fit, is_falling(checkpoints, gaps)
    return GroupSummary(group, seeds, checkpoints, curves, measures, members, *figures)
