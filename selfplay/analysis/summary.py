"""All that an experiment shows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from selfplay.analysis import records
from selfplay.analysis.comparisons import Comparison, comparisons_of
from selfplay.analysis.groups import GroupSummary, across_seeds, pool_families
from selfplay.analysis.ranking.population import Scoreboard, scoreboards_of
from selfplay.analysis.ranking.ranking import Ranking, Standing
from selfplay.analysis.ranking.round_robin import rankings_of
from selfplay.analysis.sweeps import Sweep, sweeps_of
from selfplay.store.records import Experiment

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    experiment: Experiment
    groups: tuple[GroupSummary, ...]  # those with a finished match, in the experiment's order
    pooled: tuple[GroupSummary, ...]  # the same, with one for all the games of a family
    rankings: tuple[Ranking, ...]
    scoreboards: tuple[Scoreboard, ...]  # against a population
    sweeps: tuple[Sweep, ...]

    @property
    def ranking(self) -> tuple[Standing, ...]:
        """The standings, best first, if there is just one round-robin. See `rankings`."""
        return self.rankings[0].standings if len(self.rankings) == 1 else ()

    @property
    def population(self) -> list[dict[str, Any]]:
        """Each agent's return, exploitability and aggregate against the population, best first."""
        return list(records.population_records(self.scoreboards))

    @property
    def featured(self) -> Sequence[GroupSummary]:
        """The groups whose convergence matters: in a contest, those of self-play."""
        alone = [summary for summary in self.pooled if summary.group.a.name == summary.group.b.name]
        return alone if self.scoreboards or (self.rankings and alone) else self.pooled

    @cached_property
    def comparisons(self) -> list[Comparison]:
        return comparisons_of(self.experiment, self.featured)

    @property
    def leading_comparisons(self) -> list[Comparison]:
        """Those that open the report. A contest has its ranking there."""
        return [] if self.rankings or self.scoreboards else self.comparisons

    @property
    def tuned(self) -> list[dict[str, Any]]:
        return list((self.experiment.tuning or {}).get("tuned", ()))

    @property
    def families(self) -> list[GroupSummary]:
        return [summary for summary in self.pooled if summary.members]

    @property
    def planned(self) -> int:
        return sum(len(group.seeds) for group in self.experiment.groups)

    @property
    def finished(self) -> int:
        return sum(len(summary.seeds) for summary in self.groups)

    @property
    def distinct_matches(self) -> int:
        """Of those that finished. A match that no seed can change counts once."""
        return sum(
            len(summary.seeds) if summary.group.seed_matters else 1 for summary in self.groups
        )

    def frame(self) -> "pd.DataFrame":
        """A row for each finished match."""
        import pandas as pd

        return pd.DataFrame(records.match_records(self.groups))

    def curves(self) -> "pd.DataFrame":
        """A row for each finished match and checkpoint, and a column for each curve."""
        import pandas as pd

        matches = pd.DataFrame(records.match_curves(self.experiment, self.groups))
        curves = [name for name in matches if isinstance(matches[name][0], np.ndarray)]
        rows = matches.loc[matches.index.repeat(matches[curves[0]].map(len))] if curves else matches
        columns = {name: np.concatenate(matches[name]) for name in curves}
        return rows.reset_index(drop=True).assign(**columns)

    def to_json(self) -> dict[str, Any]:
        experiment = self.experiment
        report: dict[str, Any] = {"kind": experiment.kind, "judge": experiment.judge}
        if experiment.kind == "run":
            report |= records.values(experiment.groups[0])
            if log := experiment.groups[0].solved.log:
                report["log"] = dict(log)
            if self.groups and (held := self.groups[0].holdout):
                report["holdout"] = held.record()
        if experiment.kind == "tournament" or len(self.rankings) == 1:
            report["ranking"] = records.json_ready(self.rankings[0].rows() if self.ranking else [])
        failures = (
            records.identity(failure.group)
            | {key: value for key, value in failure._asdict().items() if key != "group"}
            for failure in experiment.failures
        )
        tables = {
            "games": map(records.game_record, dict.fromkeys(g.solved for g in experiment.groups)),
            "rankings": map(records.ranking_record, self.rankings),
            "population": self.population,
            "tuned": self.tuned,
            "comparisons": records.comparison_records(self.comparisons, every_pair=False),
            "families": map(records.group_record, self.families),
            "groups": map(records.group_record, self.groups),
            "matches": records.match_records(self.groups),
            "failures": failures,
            "skipped": ({"what": what, "reason": reason} for what, reason in experiment.skipped),
            "workers": ({"host": host, "versions": dict(v)} for host, v in experiment.workers),
        }
        return report | {
            "planned": self.planned,
            "finished": self.finished,
            **{name: [records.json_ready(row) for row in rows] for name, rows in tables.items()},
            "command": experiment.command,
            "versions": dict(experiment.versions),
        }

    def __repr__(self) -> str:
        return (
            f"<Summary of a {self.experiment.kind}: {self.finished:,} of {self.planned:,} matches>"
        )


def summarise(experiment: Experiment) -> Summary:
    """Read each finished match once, a group at a time."""
    judge = experiment.judge
    summaries = (
        across_seeds(group, experiment.results(group), judge) for group in experiment.groups
    )
    finished = {summary.group: summary for summary in summaries if summary}
    pooled, failures = pool_families(finished.values()), defaultdict(list)
    for failure in experiment.failures:
        failures[failure.group].append(failure)
    return Summary(
        experiment,
        tuple(finished.values()),
        pooled,
        rankings_of(experiment, finished, failures),
        scoreboards_of(experiment, finished, failures),
        () if experiment.population else sweeps_of(pooled),
    )
