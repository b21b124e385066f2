"""Who won a round-robin."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from selfplay.analysis import contests
from selfplay.analysis.comparison import Comparison, Evolution, compare
from selfplay.analysis.contests import DID_NOT_FINISH, FINISHED, Finished, agents_of
from selfplay.analysis.head_to_head import from_seeds
from selfplay.analysis.intervals import bootstrap, told_apart
from selfplay.common.arrays import ROUNDING, Floats
from selfplay.store.records import Experiment, Failure, Group


class Standing(NamedTuple):
    """An agent's place in a round-robin. A figure that the matches do not give is NaN."""

    agent: str
    score: float = math.nan  # the advantage over V as a share of the range, over all its matches
    low: float = math.nan
    high: float = math.nan
    rank: int = 1  # one more than the number of agents that are measurably better
    worst_rank: int = 1  # the number of agents that are not measurably worse
    tied_with: tuple[str, ...] = ()
    nash_average: float = math.nan  # the advantage against the equilibrium mix of agents
    nash_weight: float = math.nan  # the agent's share of that mix
    nash_rank: int = 1
    self_play_gap: float = math.nan  # as a share of the range, over games
    nash_average_low: float = math.nan
    nash_average_high: float = math.nan
    nash_weight_low: float = math.nan
    nash_weight_high: float = math.nan
    alpha_rank: float = math.nan
    alpha_rank_low: float = math.nan
    alpha_rank_high: float = math.nan
    rating: float = math.nan
    rating_low: float = math.nan
    rating_high: float = math.nan
    status: str = FINISHED
    reason: str = ""  # why it did not finish


@dataclass(frozen=True, eq=False)
class Ranking:
    """One round-robin. Agents that finished have no standing until they have a whole seed."""

    groups: tuple[Group, ...]
    standings: tuple[Standing, ...]  # best first, and then those that did not finish
    comparison: Comparison | None  # of those that finished, in the same order, if there are two
    seeds: tuple[int, ...]  # those with every match finished; no other counts
    by_game: tuple["Ranking", ...] = ()  # if there are several games. A family counts as one.

    @property
    def games(self) -> list[str]:
        return list(dict.fromkeys(map(_game_name, self.groups)))

    @property
    def planned_seeds(self) -> int:
        return len({seed for group in self.groups for seed in group.seeds})

    @property
    def finishers(self) -> tuple[Standing, ...]:
        return tuple(standing for standing in self.standings if standing.status == FINISHED)

    @property
    def dropouts(self) -> tuple[Standing, ...]:
        """The matches that these survived would flatter them, so none of theirs counts."""
        return self.standings[len(self.finishers) :]


def rankings_of(
    experiment: Experiment, finished: Finished, failures: Mapping[Group, Sequence[Failure]]
) -> tuple[Ranking, ...]:
    """A tournament's ranking, or one for each of a study's settings that has a round-robin."""

    def rank(groups: Sequence[Group], agents: Sequence[str]) -> Ranking:
        reasons = _absences(groups, agents) | contests.reasons_of(groups, failures)
        return _rank(groups, finished, reasons | dict(experiment.unloaded))

    entered: dict[Hashable, dict[str, list[Group]]] = defaultdict(lambda: defaultdict(list))
    for group in experiment.groups:
        if not {group.a.name, group.b.name}.intersection(experiment.population):
            key = (group.solved.policies, group.settings) if experiment.kind == "study" else None
            entered[key][_game_name(group)].append(group)
    rankings = []
    for games in entered.values():
        groups = [group for part in games.values() for group in part]
        agents = agents_of(groups)
        enough = len(agents) > 1 or (experiment.unloaded and not experiment.population)
        if enough and _is_round_robin(groups):
            parts = [rank(part, agents) for part in games.values()] if len(games) > 1 else []
            rankings.append(replace(rank(groups, agents), by_game=tuple(parts)))
    return tuple(rankings)


def _game_name(group: Group) -> str:
    return group.solved.family or group.solved.name


def _by_game(groups: Sequence[Group]) -> dict[str, list[Group]]:
    games = defaultdict(list)
    for group in groups:
        games[group.solved.name].append(group)
    return games


def _is_round_robin(groups: Sequence[Group]) -> bool:
    """Whether, on each game, every agent that plays it meets every other in both seats."""
    return all(
        len({(g.a.name, g.b.name) for g in part if g.a.name != g.b.name})
        == math.perm(len(agents_of(part)), 2)
        for part in _by_game(groups).values()
    )


def _absences(groups: Sequence[Group], agents: Sequence[str]) -> dict[str, str]:
    present = {game: set(agents_of(part)) for game, part in _by_game(groups).items()}
    return {
        a: f"It cannot play {game}." for a in agents for game in present if a not in present[game]
    }


def _rank(groups: Sequence[Group], finished: Finished, reasons: Mapping[str, str]) -> Ranking:
    agents = [name for name in agents_of(groups) if name not in reasons]
    counted = [g for g in groups if g.a.name not in reasons and g.b.name not in reasons]
    pairings = [group for group in counted if group.a.name != group.b.name]
    gaps = _self_play_gaps([g for g in counted if g.a.name == g.b.name], finished)
    standings, comparison = [], None
    if seeds := contests.whole_seeds(pairings, finished):
        advantages = _advantages(
            pairings, agents, contests.losses_by_seed(pairings, finished, seeds)
        )
        order = np.argsort(-advantages.sum((0, 2)), kind="stable")
        advantages = advantages[:, order][:, :, order]
        comparison = compare(from_seeds([agents[i] for i in order], advantages), Evolution())
        standings = _standings(comparison, advantages.sum(2) / (len(agents) - 1))
    elif len(agents) == 1:
        standings = [Standing(agents[0])]
    standings = [s._replace(self_play_gap=gaps.get(s.agent, math.nan)) for s in standings]
    last = Standing("", rank=len(agents) + 1, nash_rank=len(agents) + 1, status=DID_NOT_FINISH)
    last = last._replace(worst_rank=len(agents) + len(reasons))
    standings += [last._replace(agent=name, reason=reason) for name, reason in reasons.items()]
    return Ranking(tuple(groups), tuple(standings), comparison, seeds)


def _advantages(pairings: Sequence[Group], agents: Sequence[str], losses: Floats) -> Floats:
    """[seed, agent, opponent], averaged over seats and games. V cancels between the seats."""
    place = {name: i for i, name in enumerate(agents)}
    as_a = np.zeros((len(losses), len(agents), len(agents)))
    for group, loss in zip(pairings, losses.T, strict=True):
        gains = (group.solved.value_loss - loss) / (group.solved.game.range or math.inf)
        as_a[:, place[group.a.name], place[group.b.name]] += gains
    return (as_a - as_a.transpose(0, 2, 1)) / (2 * len(_by_game(pairings)))


def _self_play_gaps(groups: Sequence[Group], finished: Finished) -> dict[str, float]:
    """Each agent's mean over games, which is NaN while one of them has no finished match."""
    shares = defaultdict(list)
    for group in groups:
        gap = finished[group].mean("nash_gap")[-1] if group in finished else math.nan
        shares[group.a.name].append(gap / (group.solved.game.range or math.inf))
    return {name: float(np.mean(values)) for name, values in shares.items()}


def _standings(comparison: Comparison, by_seed: Floats) -> list[Standing]:
    agents = comparison.table.entrants
    scores, apart = bootstrap(by_seed), told_apart(by_seed, ROUNDING)
    return [
        Standing(
            agent,
            *scores.at(i),
            rank=1 + int(apart[i, :i].sum()),
            worst_rank=len(agents) - int(apart[i, i:].sum()),
            tied_with=tuple(other for j, other in enumerate(agents) if j != i and not apart[i, j]),
            nash_rank=comparison.nash_rank[i],
            **comparison.figures(i),
        )
        for i, agent in enumerate(agents)
    ]
