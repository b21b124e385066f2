"""Tables for people to read, as plain text. The page, the terminal and LaTeX each escape it."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple


class TextTable(NamedTuple):
    title: str
    header: list[str]  # may be empty
    rows: list[list[str]]
    labels: int  # how many leading columns hold names; the rest hold figures
    note: str = ""

    def without(self, *columns: str) -> "TextTable":
        kept = [i for i, heading in enumerate(self.header) if heading not in columns]
        rows = [[row[i] for i in kept] for row in self.rows]
        return self._replace(header=[self.header[i] for i in kept], rows=rows)

    def html(self) -> str:
        lines = [
            '<div class="table"><table>',
            f'<caption style="text-align: left">{escape(self.title)}</caption>',
            self._html_row(self.header, "th"),
            *(self._html_row(row, "td") for row in self.rows),
            "</table></div>",
        ]
        if self.note:
            lines.append(f'<p class="note">{escape(self.note)}</p>')
        return "\n".join(lines)

    def _html_row(self, row: list[str], tag: str) -> str:
        as_label = ' class="label" style="text-align: left"'
        parts = (
            f"<{tag}{as_label * (column < self.labels)}>{escape(text)}</{tag}>"
            for column, text in enumerate(row)
        )
        return f"<tr>{''.join(parts)}</tr>"


class Brief(NamedTuple):
    """The short form of an answer, which the terminal and notebooks show."""

    title: str
    caveats: Sequence[str] = ()
    answer: Sequence[str] = ()
    tables: Sequence[TextTable] = ()
    source: Sequence[str] = ()  # where the numbers come from, and how they were read
    details: Sequence[str] = ()  # what follows the tables

    def html(self) -> str:
        lines = [
            # The classes stop a notebook from reading $…$ in a label as mathematics.
            '<div class="tex2jax_ignore mathjax_ignore">',
            f"<p><strong>{escape(self.title)}</strong></p>",
            *(f"<p>{escape(text)}</p>" for text in (*self.source, *self.caveats, *self.answer)),
            *(table.html() for table in self.tables),
            *(f"<p>{escape(text)}</p>" for text in self.details),
            "</div>",
        ]
        return "\n".join(lines)
