"""Pages, figures, tables and terminal output, for an experiment, a ranking or a league."""

from pathlib import Path

from selfplay.analysis import Summary
from selfplay.analysis.leagues import Certificate, Decision
from selfplay.analysis.ranking.ranking import Ranking

Subject = Summary | Ranking | Certificate | Decision


def write_report(subject: Subject, folder: str | Path) -> Path:
    """Write report.html into `folder`, with its figures and tables beside it. Return the page.

    Files of the same names are overwritten.
    """
    # Imported here, so that the terminal's output needs neither matplotlib nor pyarrow.
    from selfplay.report import page

    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(subject, Summary):
        return page.write_page(subject, folder)
    return page.write_ranking_page(subject, folder)
