"""Tables for people to read, as plain text. The page, the terminal and LaTeX each escape it."""

from collections.abc import Collection, Sequence
from html import escape
from typing import NamedTuple


class TextTable(NamedTuple):
    title: str
    header: list[str]  # may be empty
    rows: list[list[str]]
    labels: int  # how many leading columns hold names; the rest hold figures
    note: str = ""
    bold: Collection[int] = ()  # the rows of the best

    def without(self, *columns: str) -> "TextTable":
        kept = [i for i, heading in enumerate(self.header) if heading not in columns]
        rows = [[row[i] for i in kept] for row in self.rows]
        labels = sum(i < self.labels for i in kept)
        return self._replace(header=[self.header[i] for i in kept], rows=rows, labels=labels)

    def html(self) -> str:
        lines = [
            # As a caption, it would scroll off a narrow screen with the table.
            f'<p class="title">{escape(self.title)}</p>',
            '<div class="table"><table>',
            f"<thead>{self._html_row(self.header, 'th')}</thead><tbody>",
            *(self._html_row(row, "td", i in self.bold) for i, row in enumerate(self.rows)),
            "</tbody></table></div>",
        ]
        if self.note:
            lines.append(f'<p class="note">{escape(self.note)}</p>')
        return "\n".join(lines)

    def _html_row(self, row: list[str], tag: str, bold: bool = False) -> str:
        as_label = ' class="label" style="text-align: left"'
        parts = (
            f"<{tag}{as_label * (column < self.labels)}>{escape(text)}</{tag}>"
            for column, text in enumerate(row)
        )
        weight = ' style="font-weight: bold"' * bold
        return f"<tr{weight}>{''.join(parts)}</tr>"


class Setback(NamedTuple):
    """What went wrong for one entrant."""

    line: str
    whole: str  # with the traceback


class Brief(NamedTuple):
    """What opens a page, and all that the terminal and notebooks show, in that order."""

    title: str
    answer: str = ""  # one or two sentences
    caveats: Sequence[str] = ()  # what the answer must not be read without
    tables: Sequence[TextTable] = ()
    failures: Sequence[Setback] = ()
    details: Sequence[str] = ()
    example: str = ""  # one row of the input in words. It stands before the answer

    def html(self, figure: str = "") -> str:
        """`figure` is HTML, and follows the tables."""
        items = "".join(f"<li>{escape(failure.line)}</li>" for failure in self.failures)
        lines = [
            # The classes stop a notebook from reading $…$ in a label as mathematics.
            '<div class="tex2jax_ignore mathjax_ignore">',
            f"<p><strong>{escape(self.title)}</strong></p>",
            *(
                f"<p>{escape(text)}</p>"
                for text in (self.example, self.answer, *self.caveats)
                if text
            ),
            *(table.html() for table in self.tables),
            *filter(None, [figure]),
            *[f"<ul>{items}</ul>"] * bool(items),
            *(f"<p>{escape(text)}</p>" for text in self.details),
            "</div>",
        ]
        return "\n".join(lines)
