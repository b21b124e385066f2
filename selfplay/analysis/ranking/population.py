"""Scores against a fixed population of opponents, as in the RoShamBo benchmark.

Lanctot and others, "Population-based evaluation in repeated rock-paper-scissors as a benchmark for
multiagent reinforcement learning", 2023.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from selfplay.analysis.intervals import LEVEL, UPPER, Interval, mean_and_error, paired_p, student
from selfplay.analysis.ranking import contests
from selfplay.analysis.ranking.contests import Finished
from selfplay.common.arrays import ROUNDING, Floats
from selfplay.games.catalogue.classics import THROWS
from selfplay.store.records import Experiment, Failure, Group

# The 43 RoShamBo bots' own aggregates, worked out from the table of their matches that OpenSpiel
# publishes with the benchmark.
BOTS = (
    *(284.5, 250.0, 159.7, 141.2, 135.1, 127.6, 120.5, 113.0, 105.0),
    *(104.6, 93.6, 92.6, 92.5, 62.8, 36.2, 30.6, -1.0, -76.5),
    *(-90.5, -92.3, -92.6, -100.6, -243.9, -251.0, -258.4, -291.4, -313.0),
    *(-325.8, -357.4, -398.5, -420.5, -458.4, -488.5, -562.3, -612.5, -661.7),
    *(-670.4, -1102.2, -1340.7, -1472.3, -1600.8, -1610.1, -1647.4),
)
_THROW_LOSSES = [[0, 1, -1], [-1, 0, 1], [1, -1, 0]]


class Score(NamedTuple):
    """Amounts are the total payoff of one match, in the game's units."""

    agent: str
    returns: Mapping[str, float]  # the mean against each opponent; empty if there is none yet
    mean: Interval = Interval(math.nan, math.nan, math.nan)  # the return, over all opponents
    reason: str = ""  # why it did not finish
    aggregate_interval: tuple[float, float] = math.nan, math.nan

    @property
    def worst_opponent(self) -> str:
        return min(self.returns, key=self.returns.__getitem__, default="")

    @property
    def exploitability(self) -> float:
        """The most that one opponent wins."""
        return 0.0 - min(self.returns.values(), default=math.nan)

    @property
    def aggregate(self) -> float:
        return self.mean.mean - self.exploitability


@dataclass(frozen=True, eq=False)
class Scoreboard:
    """All agents against the population, on one game with one set of settings."""

    groups: tuple[Group, ...]
    scores: tuple[Score, ...]  # by falling aggregate, and then those that did not finish
    opponents: tuple[str, ...]
    left_out: Mapping[str, str]  # opponents that failed, and why. They count for nobody.
    rivals: tuple[str, ...]  # the agents whose aggregate may be as high as the first one's

    @property
    def is_benchmark(self) -> bool:
        """Whether the scores can be set beside the RoShamBo bots' published ones."""
        first, entrants = self.groups[0], (entrant for g in self.groups for entrant in (g.a, g.b))
        bots = {entrant.name for entrant in entrants if entrant.options == {"bot": entrant.name}}
        usual = np.array_equal(first.solved.game.flat_loss, [_THROW_LOSSES])
        whole = len(self.opponents) == len(BOTS) and bots >= set(self.opponents)
        return usual and whole and first.settings.rounds == THROWS


def scoreboards_of(
    experiment: Experiment, finished: Finished, failures: Mapping[Group, Sequence[Failure]]
) -> tuple[Scoreboard, ...]:
    population, boards = set(experiment.population), []
    entered: dict[Hashable, list[Group]] = defaultdict(list)
    for group in experiment.groups:
        if (group.a.name in population) != (group.b.name in population):
            entered[group.solved, group.settings].append(group)
    for groups in entered.values():
        reasons = contests.reasons_of(groups, failures) | dict(experiment.unloaded)
        left_out = {name: reasons.pop(name) for name in experiment.population if name in reasons}
        opponents = tuple(name for name in experiment.population if name not in left_out)
        counted = [g for g in groups if g.a.name not in left_out and g.b.name not in left_out]
        agents = [a for a in contests.agents_of(groups) if a not in population and a not in reasons]
        scores = [_score(agent, counted, finished) for agent in agents]
        scores.sort(key=lambda score: -score.aggregate if score.returns else math.inf)
        scored = [score.agent for score in scores if score.returns]
        rivals = tuple(
            score for score in scored[1:] if not _leads(scored[0], score, counted, finished)
        )
        scores += [Score(agent, {}, reason=reason) for agent, reason in reasons.items()]
        boards.append(Scoreboard(tuple(groups), tuple(scores), opponents, left_out, rivals))
    return tuple(boards)


def _score(agent: str, groups: Sequence[Group], finished: Finished) -> Score:
    groups = _of(groups, agent)
    if not (seeds := contests.whole_seeds(groups, finished)):
        return Score(agent, {})
    against = _totals(agent, groups, contests.losses_by_seed(groups, finished, seeds))
    totals = np.array([*against.values()])
    (mean,), (error,) = map(np.ndarray.tolist, mean_and_error(totals.mean(0)[:, None]))
    returns = dict(zip(against, totals.mean(1).tolist(), strict=True))
    return Score(agent, returns, Interval(mean, mean - error, mean + error), "", _interval(totals))


def _of(groups: Sequence[Group], *agents: str) -> list[Group]:
    return [group for group in groups if group.a.name in agents or group.b.name in agents]


def _totals(agent: str, groups: Sequence[Group], losses: Floats) -> dict[str, Floats]:
    """Its payoff in each seed, by opponent. Where they meet in both seats, both count equally."""
    seats = defaultdict(list)
    for group, loss in zip(groups, losses.T, strict=True):
        if agent in (group.a.name, group.b.name):
            opponent, sign = (group.b, -1) if group.a.name == agent else (group.a, 1)
            seats[opponent.name].append(sign * group.settings.rounds * loss)
    return {opponent: np.mean(both, axis=0) for opponent, both in seats.items()}


def _leads(first: str, second: str, groups: Sequence[Group], finished: Finished) -> bool:
    groups = _of(groups, first, second)
    if not (seeds := contests.whole_seeds(groups, finished)):
        return False
    losses = contests.losses_by_seed(groups, finished, seeds)
    return _clearly_above(
        *(np.array([*_totals(score, groups, losses).values()]) for score in (first, second))
    )


def _clearly_above(first: Floats, second: Floats) -> bool:
    """Of two agents' totals [opponent, seed], whether the first has the higher aggregate.

    It has if each of its sums (see `_interval`) is above the second's least, seed by seed. Noise
    decides which of those looks least, so the risk is shared among them.
    """
    above, below = (totals.mean(0) + totals for totals in (first, second))
    leads = (above - below[below.mean(1).argmin()]).T
    p = paired_p(leads, ROUNDING * np.abs(above).max())
    return bool((leads.mean(0) > 0).all() and p.max() <= (1 - LEVEL) / len(below))


def _interval(totals: Floats) -> tuple[float, float]:
    """The aggregate is the least, over the opponents, of the return plus the result against one.

    Each of those sums has an interval. The upper ends must all hold at once, since noise decides
    which looks least.
    """
    opponents, seeds = totals.shape
    if seeds == 1:
        return math.nan, math.nan
    means, errors = mean_and_error((totals.mean(0) + totals).T)
    wider = stdtrit(seeds - 1, 1 - (1 - UPPER) / opponents) / student(seeds)
    return float((means - errors).min()), float((means + wider * errors).min())
