"""Pages, figures, tables and terminal output, made from a Summary."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from selfplay.analysis import Summary


def write_report(summary: "Summary", folder: str | Path) -> Path:
    """Write report.html into `folder`, with its figures and tables beside it. Return the page.

    The experiment's results are read again, so its store must still be open.
    """
    # Imported here, so that the terminal's output needs neither matplotlib nor pyarrow.
    from selfplay.report import data, figures, page
    from selfplay.report.folder import replacing

    with replacing(Path(folder)) as draft:
        data.write_data(summary, draft)
        page.write_page(summary, figures.gallery(summary), draft)
    return Path(folder) / page.NAME
