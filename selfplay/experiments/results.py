"""What `run`, `tournament`, `study` and `load_results` give back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from selfplay.analysis import Summary, summarise
from selfplay.analysis.ranking.ranking import Standing
from selfplay.common.progress import Watcher
from selfplay.experiments.design import checked_judge
from selfplay.experiments.publishing import publish
from selfplay.match.result import Result
from selfplay.report import write_report
from selfplay.report.failures import failure_list
from selfplay.store.reading import read_experiment
from selfplay.store.records import Experiment, Failure

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(eq=False, repr=False)
class Results:
    """An experiment's finished matches. Iterating reads each one's curves from the store.

    >>> results = sp.run("oneill", "hedge", checkpoints=[10, 100], seeds=3, workers=0, report=False)
    >>> len(results.frame()), len(results.curves())
    (3, 6)
    >>> [match.rounds for match in results]
    [100, 100, 100]
    """

    experiment: Experiment
    folder: Path
    played: int = 0  # by this call, and not found in the store
    # This call's policy classes, by game and names. The store has only the names.
    classes: Mapping[tuple[str, tuple[str, str]], Any] = field(default_factory=dict)
    report: Path | None = field(default=None, init=False)  # the page, once it is written

    @classmethod
    def stored(cls, folder: Path, number: int | None, judge: str | None) -> "Results":
        experiment = read_experiment(folder, number)
        return cls(replace(experiment, judge=checked_judge(judge or experiment.judge)), folder)

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.experiment)

    @property
    def reused(self) -> int:
        """Found in the store. A match that no seed can change counts once."""
        groups = self.summary.groups
        return sum(len(one.seeds) if one.group.seed_matters else 1 for one in groups) - self.played

    @property
    def ranking(self) -> tuple[Standing, ...]:
        """A tournament's standings, best first."""
        return self.summary.ranking

    @property
    def failures(self) -> tuple[Failure, ...]:
        return self.experiment.failures

    @property
    def skipped(self) -> dict[str, str]:
        """A study's combinations that cannot be played, each with the reason."""
        return dict(self.experiment.skipped)

    def failure_notices(self) -> list[str]:
        """For each learner that failed: how often, and its first round and traceback."""
        return [setback.whole for setback in failure_list(self.experiment)]

    def frame(self) -> "pd.DataFrame":
        """A row for each finished match."""
        return self.summary.frame()

    def curves(self) -> "pd.DataFrame":
        """A row for each finished match and checkpoint, with a column for each measure."""
        return self.summary.curves()

    @property
    def figures(self) -> Mapping[str, "Figure"]:
        """The report's figures by name. Each look-up draws a new one, which is yours to restyle."""
        from selfplay.report.figures import figures_of

        return figures_of(self.summary)

    @property
    def population(self) -> list[dict[str, Any]]:
        """Each entrant's return, exploitability and aggregate against the bots of `against`."""
        return self.summary.population

    def to_json(self) -> dict[str, Any]:
        """What --json prints."""
        page = None if self.report is None else str(self.report)
        counts = {"played": self.played, "reused": self.reused}
        return {**counts, "report": page, **self.summary.to_json()}

    def write_report(self, watcher: Watcher | None = None) -> Path:
        """Put report.html, the figures and the tables in the folder, and keep earlier ones."""
        self.report = publish(
            lambda draft: write_report(self.summary, draft),
            self.folder,
            self.experiment.kind,
            watcher or Watcher(),
        )
        return self.report

    def __iter__(self) -> Iterator[Result]:
        for group in self.experiment.groups:
            own = self.classes.get((group.solved.name, group.solved.policies))
            for result in self.experiment.results(group):
                yield result.with_policies(own) if own else result

    def __repr__(self) -> str:
        failed = f", {len(self.failures):,} failed" if self.failures else ""
        return (
            f"<Results of a {self.experiment.kind} in {self.folder}: "
            f"{self.summary.finished:,} of {self.summary.planned:,} matches{failed}>"
        )

    def _repr_html_(self) -> str:
        from selfplay.report.brief import brief_of

        return brief_of(self.summary).html()
