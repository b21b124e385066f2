"""What `run`, `tournament`, `study` and `load_results` give back."""

from bisect import bisect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from selfplay.analysis import Summary, records, summarise
from selfplay.analysis.ranking.ranking import Standing
from selfplay.common.progress import Watcher
from selfplay.experiments.publishing import publish
from selfplay.match.result import Result
from selfplay.report import write_report
from selfplay.report.failures import failure_list
from selfplay.store.reading import read_experiment
from selfplay.store.records import Experiment, Failure, Group

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from selfplay.report.figures import Figures


@dataclass(eq=False, repr=False)
class Results:
    """The finished matches of a run, a tournament or a study.

    It is a sequence with a `Result` for each match, which is read from the store when you index or
    iterate. docs/reference/report.md lists the columns of the data frames.

    Attributes:
        comparisons: A data frame with a row for each two agents that played the same games and
            seeds. `first` is the better agent, and `ratio` is its judged measure divided by that of
            `second`. The 95% interval and the p-value are paired by game, or else by seed.
        tuned: With `tune`, a data frame with a row for each sweep and combination of settings. `a`
            is the chosen agent, as text that a study accepts, and `score` is its judged measure in
            tuning. `at_edge` says whether an option is the least or greatest that was tried.
        ranking: A tournament's standings, best first. docs/reference/ranking.md lists their fields.
        population: With `against`, each agent's return, exploitability and aggregate score.
        summary: The intervals, verdicts and convergence rates across seeds.
        figures: The report's figures by name. Each look-up draws a new matplotlib Figure.
        skipped: The combinations that a study could not play, each with the reason.
        failures: The matches that a learner's error ended. Each has the `learner`, `seed`, `round`
            and `traceback`.
        played, reused: How many matches this call played, and how many it found in the store.
        folder: The folder of the store.
        report: The path of report.html, or None if it has not been written.

    Example:
        >>> keys = {"checkpoints": [10, 100], "seeds": 3, "workers": 0, "report": False}
        >>> results = sp.run("oneill", "hedge", **keys)
        >>> len(results.frame()), len(results.curves())
        (3, 6)
        >>> [match.rounds for match in results]
        [100, 100, 100]
        >>> len(results), results[-1].seed
        (3, 2)
    """

    experiment: Experiment
    folder: Path
    played: int = 0  # by this call, and not found in the store
    # This call's policy classes, by game and names. The store has only the names.
    classes: Mapping[tuple[str, tuple[str, str]], Any] = field(default_factory=dict)
    tuning_matches: int = 0  # played or reused
    report: Path | None = field(default=None, init=False)  # the page, once it is written

    @classmethod
    def stored(cls, folder: Path, number: int | None, judge: str | None) -> "Results":
        experiment = read_experiment(folder, number)
        results = cls(replace(experiment, judge=str(judge or experiment.judge)), folder)
        if judge:
            _ = results.summary  # which refuses one that is not among the stored measures
        return results

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.experiment)

    @property
    def reused(self) -> int:
        """Found in the store. A match that no seed can change counts once."""
        return self.summary.distinct_matches + self.tuning_matches - self.played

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
        """Tabulate the matches at their last round.

        Returns:
            A data frame with a row for each finished match.
        """
        return self.summary.frame()

    def curves(self) -> "pd.DataFrame":
        """Tabulate the matches at every checkpoint.

        Returns:
            A data frame with a row for each match and checkpoint, and a column for each measure.
        """
        return self.summary.curves()

    @property
    def comparisons(self) -> "pd.DataFrame":
        """A row for each two agents that played the same games and seeds, with the better `first`.

        `ratio` is what is judged for the first over that for the second. Its 95% interval and `p`
        pair the agents game by game, or else seed by seed.
        """
        import pandas as pd

        rows = list(records.comparison_records(self.summary.comparisons, every_pair=True))
        return pd.DataFrame(rows, columns=None if rows else records.COMPARISON_COLUMNS)

    @property
    def tuned(self) -> "pd.DataFrame":
        """With `tune`: a row for each swept agent and combination of settings.

        `a` is the chosen agent, as text that a study accepts. `at_edge` says whether one of its
        options is the least or the greatest that was tried.
        """
        import pandas as pd

        rows = self.summary.tuned
        return pd.DataFrame(rows, columns=None if rows else ["agent", "a", "b", "at_edge"])

    def plot(self, name: str | None = None) -> "Figure":
        """Draw one of the report's figures.

        Args:
            name: A key of `figures`. The default is the figure that the report shows first.

        Returns:
            A new matplotlib Figure, which you can restyle and save.
        """
        return self.figures.plot(name)

    @property
    def figures(self) -> "Figures":
        """The report's figures by name. Each look-up draws a new one, which is yours to restyle."""
        from selfplay.report.figures import figures_of

        return figures_of(self.summary)

    @property
    def population(self) -> list[dict[str, Any]]:
        """Each entrant's return, exploitability and aggregate against the bots of `against`."""
        return self.summary.population

    def to_json(self) -> dict[str, Any]:
        """Collect the results in a form that JSON can hold.

        Returns:
            The dict that the commands print with `--json`.
        """
        page = None if self.report is None else str(self.report)
        counts = {"played": self.played, "reused": self.reused}
        return {**counts, "report": page, **self.summary.to_json()}

    def write_report(self, watcher: Watcher | None = None) -> Path:
        """Write report.html, the figures and the tables to `folder`. Earlier reports are kept.

        Args:
            watcher: The progress display that the commands pass. By default there is none.

        Returns:
            The path of report.html.
        """
        self.report = publish(
            lambda draft: write_report(self.summary, draft),
            self.folder,
            self.experiment.kind,
            watcher or Watcher(),
        )
        return self.report

    def __iter__(self) -> Iterator[Result]:
        for group in self.experiment.groups:
            yield from self._matches_of(group, 0)

    def __len__(self) -> int:
        return self._starts[-1]

    @overload
    def __getitem__(self, index: int) -> Result: ...

    @overload
    def __getitem__(self, index: slice) -> list[Result]: ...

    def __getitem__(self, index: int | slice) -> Result | list[Result]:
        """In the order of the rows of `frame()`."""
        if isinstance(index, str):
            raise TypeError(f"Results are indexed by number. For a column, use frame()[{index!r}].")
        places = range(len(self))[index]
        if isinstance(places, range):
            return [self[place] for place in places]
        group = bisect(self._starts, places) - 1
        return next(
            self._matches_of(self.summary.groups[group].group, places - self._starts[group])
        )

    @cached_property
    def _starts(self) -> list[int]:
        return [*accumulate((len(summary.seeds) for summary in self.summary.groups), initial=0)]

    def _matches_of(self, group: Group, skipped: int) -> Iterator[Result]:
        classes = self.classes.get((group.solved.name, group.solved.policies))
        for result in self.experiment.results(group, skipped):
            yield result.with_policies(classes) if classes else result

    def __repr__(self) -> str:
        failed = f", {len(self.failures):,} failed" if self.failures else ""
        return (
            f"<Results of a {self.experiment.kind} in {self.folder}: "
            f"{self.summary.finished:,} of {self.summary.planned:,} matches{failed}>"
        )

    def _repr_html_(self) -> str:
        from selfplay.report.brief import brief_of

        return brief_of(self.summary).html(self.figures.html())
