"""The report and the figures of a ranking, a league or a comparison."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from selfplay.common.errors import InputError
from selfplay.common.progress import progress_bar
from selfplay.experiments.publishing import publish
from selfplay.report import write_report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from selfplay.report.figures import Figures


class Reported:
    kind: ClassVar[str]  # which names its reports' folders

    @property
    def figures(self: Any) -> "Figures":
        """The report's figures by name. Each look-up draws a new matplotlib Figure."""
        from selfplay.report.figures import figures_of

        return figures_of(self)

    def plot(self, name: str | None = None) -> "Figure":
        """Draw one of the report's figures.

        Args:
            name: A key of `figures`. The default is the first.

        Returns:
            A new matplotlib Figure.
        """
        return self.figures.plot(name)

    def write_report(self: Any, out: str | os.PathLike[str] = "results") -> Path:
        """Write report.html, the figures and the tables.

        Args:
            out: The folder to write to.

        Returns:
            The path of report.html.
        """
        folder = Path(out).expanduser()
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
        with progress_bar("figures") as watcher:
            return publish(partial(write_report, self), folder, self.kind, watcher)

    def _repr_html_(self: Any) -> str:
        from selfplay.report.brief import brief_of

        return brief_of(self).html(self.figures.html())
