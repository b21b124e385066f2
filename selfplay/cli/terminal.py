"""All that the commands print. It goes to rich as Text, so that a user's label is never markup."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from selfplay.common.text import one_line
from selfplay.common.text_table import Brief, TextTable

WIDEST = 240


def say(content: str = "", style: str = "") -> None:
    """Into a file or a pipe, no line is wrapped."""
    console = Console()
    console.print(_text(content, style), soft_wrap=not console.is_terminal)


def print_table(table: TextTable) -> None:
    """Into a file or a pipe, a row is wrapped only if it is very long."""
    console, headed = Console(), bool(table.header)
    drawn = (
        Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        if headed
        else Table(box=None, show_header=False, padding=(0, 0, 0, 2))
    )
    for column, heading in enumerate(table.header or [""] * table.labels):
        side = "left" if column < table.labels else "right"
        drawn.add_column(_text(heading), justify=side, overflow="fold")  # type: ignore[arg-type]
    for place, row in enumerate(table.rows):
        drawn.add_row(*map(_text, row), style="bold" if place in table.bold else None)
    if table.title:
        say(table.title, "italic" if headed else "bold")
    if not console.is_terminal:
        drawn.width = console.measure(drawn, options=console.options.update_width(WIDEST)).maximum
    console.print(drawn, crop=False)
    if table.note:
        say(table.note, "dim")


def show(brief: Brief) -> None:
    say(brief.title, "bold")
    if brief.example:
        say(brief.example)
    if brief.answer:
        say()
        say(brief.answer)
    for caveat in brief.caveats:
        say(caveat, "yellow")
    for table in brief.tables:
        say()
        print_table(table)
    if brief.failures:
        say()
    for failure in brief.failures:
        say(f"- {failure.line}", "yellow")
    if brief.details:
        say()
    for paragraph in brief.details:
        say(paragraph)


def _text(content: str, style: str = "") -> Text:
    return Text(one_line(content), style)
