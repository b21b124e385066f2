"""Pages, figures, tables and terminal output, made from a Summary."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from selfplay.analysis import Summary


def write_report(summary: "Summary", folder: str | Path) -> Path:
    """Write report.html into `folder`, with its figures and tables beside it. Return the page.

    Files of the same names are overwritten.
    """
    # Imported here, so that the terminal's output needs neither matplotlib nor pyarrow.
    from selfplay.report import data, page

    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    return page.write_page(summary, folder, beside=data.write_data(summary, folder))
