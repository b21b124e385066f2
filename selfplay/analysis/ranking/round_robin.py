"""Who won a round-robin."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from selfplay.analysis.intervals import bootstrap, chances_of_highest, told_apart
from selfplay.analysis.ranking import contests
from selfplay.analysis.ranking.beliefs import from_seeds
from selfplay.analysis.ranking.comparison import Comparison, Evolution, compare
from selfplay.analysis.ranking.contests import DID_NOT_FINISH, Finished, agents_of
from selfplay.analysis.ranking.ranking import Ranking, Standing
from selfplay.common.arrays import ROUNDING, Floats
from selfplay.store.records import Experiment, Failure, Group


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
            parts = {name: rank(part, agents) for name, part in games.items() if len(games) > 1}
            rankings.append(replace(rank(groups, agents), parts=parts).anchored(experiment.anchor))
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
        if len(seeds) == 1:  # which cannot tell a cycle from chance
            comparison = replace(comparison, cycle=())
        standings = _standings(comparison, advantages.sum(2) / (len(agents) - 1))
    elif len(agents) == 1:
        standings = [Standing(agents[0])]
    standings = [s._replace(self_play_gap=gaps.get(s.agent, math.nan)) for s in standings]
    last = Standing("", rank=len(agents) + 1, nash_rank=len(agents) + 1, status=DID_NOT_FINISH)
    last = last._replace(worst_rank=len(agents) + len(reasons))
    standings += [last._replace(agent=name, reason=reason) for name, reason in reasons.items()]
    return Ranking(tuple(standings), comparison, "range", groups=tuple(groups), seeds=seeds)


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
        gap = finished[group].gap.mean if group in finished else math.nan
        shares[group.a.name].append(gap / (group.solved.game.range or math.inf))
    return {name: float(np.mean(values)) for name, values in shares.items()}


def _standings(comparison: Comparison, by_seed: Floats) -> list[Standing]:
    agents = comparison.table.entrants
    scores, apart = bootstrap(by_seed), told_apart(by_seed, ROUNDING)
    standings = []
    for i, (agent, chance) in enumerate(zip(agents, chances_of_highest(by_seed), strict=True)):
        best, worst = 1 + int(apart[i, :i].sum()), len(agents) - int(apart[i, i:].sum())
        tied = tuple(other for j, other in enumerate(agents) if j != i and not apart[i, j])
        standing = Standing(agent, *scores.at(i), best, worst, chance, **comparison.figures(i))
        standings.append(standing._replace(rank=best, worst_rank=worst, tied_with=tied))
    return standings
