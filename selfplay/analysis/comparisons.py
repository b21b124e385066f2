"""Agents that played the same games and seeds under the same settings, from best to worst."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from selfplay.analysis import pairs
from selfplay.analysis.groups import GroupSummary, pool_games
from selfplay.store.records import Entrant, Experiment


@dataclass(frozen=True, eq=False)
class Comparison:
    entered: tuple[GroupSummary, ...]  # each pairing over all the games, in the experiment's order
    games: tuple[str, ...]  # a family counts as one
    in_shares: bool  # whether the games' ranges differ, so that figures are shares of them

    @classmethod
    def of(cls, experiment: Experiment, groups: Iterable[GroupSummary]) -> "Comparison | None":
        """On the games that all of the pairings have played, if there are any."""
        played: dict[Hashable, dict[str, GroupSummary]] = defaultdict(dict)
        for summary in groups:
            solved = summary.group.solved
            played[summary.group.a.name, summary.group.b.name][solved.family or solved.name] = (
                summary
            )
        first = next(iter(played.values()), {})
        games = [game for game in first if all(game in by_game for by_game in played.values())]
        if not games:
            return None
        ranges = {first[game].group.solved.game.range for game in games}
        in_shares = len(ranges) > 1
        pooled = (
            pool_games([by_game[game] for game in games], in_shares, experiment)
            for by_game in played.values()
        )
        model = first[games[0]]
        return cls(tuple(pooled), tuple(games), in_shares and model.judged not in model.measures)

    @cached_property
    def ranked(self) -> list[GroupSummary]:
        return pairs.in_order(self.entered, self.entered[0].judged)

    @property
    def best(self) -> GroupSummary:
        return self.ranked[0]

    @cached_property
    def close_behind(self) -> list[GroupSummary]:
        """Those that are not clearly worse than the best."""
        return pairs.least(self.ranked, self.best.judged)[1]

    def against_best(self, other: GroupSummary) -> pairs.Paired:
        return pairs.paired(other, self.best, other.judged)

    @cached_property
    def _seats(self) -> list[str]:
        """Those in which the pairings differ."""
        groups = [summary.group for summary in self.entered]
        return [seat for seat in "ab" if len({getattr(group, seat).name for group in groups}) > 1]

    def agents_of(self, summary: GroupSummary) -> Sequence[Entrant]:
        """Who is compared. An opponent that all of them meet is left out."""
        agents = {getattr(summary.group, seat).name: seat for seat in self._seats or "ab"}
        return [getattr(summary.group, seat) for seat in agents.values()]


def comparisons_of(experiment: Experiment, groups: Iterable[GroupSummary]) -> list[Comparison]:
    """One for each combination of classes and settings that has several pairings."""
    alike = defaultdict(list)
    for summary in groups:
        alike[summary.group.solved.policies, summary.group.settings].append(summary)
    several = (
        members
        for members in alike.values()
        if len({(member.group.a.name, member.group.b.name) for member in members}) > 1
    )
    return [found for members in several if (found := Comparison.of(experiment, members))]
