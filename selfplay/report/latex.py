"""A table as LaTeX. It needs the booktabs package."""

import re
from collections.abc import Sequence

from selfplay.common.text import one_line
from selfplay.common.text_table import TextTable

# Widths are in points, for 10-point type on the text of the class `article`.
PAGE, GUTTER, DIGIT = 345, 12, 5.3
LABELS = 0.55 * PAGE  # for all the names of a row. Longer ones wrap

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # Braces keep these from being read as part of the \\ before them, or from forming ligatures.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "−": "$-$",
        "±": r"$\pm$",
        "≥": r"$\geq$",
        "≈": r"$\approx$",
        "α": r"$\alpha$",
        "–": "--",
    }
)


def escape(label: str) -> str:
    return re.sub("-(?=-)", "-\0", one_line(label)).translate(_ESCAPES).replace("\0", "{}")


def tabular(table: TextTable) -> str:
    """Columns that would pass the page's edge go to a further tabular, which repeats the names."""
    columns = list(zip(table.header, *table.rows, strict=True))
    widths = [DIGIT * max(map(len, column)) + GUTTER for column in columns]
    kinds = ["l" if place < table.labels else "r" for place in range(len(columns))]
    widest = LABELS  # shrunk until the names fit, and only the longest of them wrap
    while widest > 4 * GUTTER and sum(min(w, widest) for w in widths[: table.labels]) > LABELS:
        widest *= 0.9
    for place, width in enumerate(widths):
        if width > (limit := widest if place < table.labels else PAGE - LABELS):
            kinds[place], widths[place] = f"p{{{limit - GUTTER:.0f}pt}}", limit
    names = list(range(table.labels))
    parts = [[*names]]
    for place in range(table.labels, len(columns)):
        if parts[-1] != names and sum(widths[one] for one in [*parts[-1], place]) > PAGE:
            parts.append([*names])
        parts[-1].append(place)
    comments = [f"% {escape(comment)}\n" for comment in (table.title, table.note) if comment]
    drawn = (_tabular([columns[i] for i in part], [kinds[i] for i in part]) for part in parts)
    return "".join(comments) + "\n\\medskip\n".join(drawn)


def _tabular(columns: Sequence[Sequence[str]], kinds: Sequence[str]) -> str:
    def cell(content: str, kind: str) -> str:
        if kind in ("l", "r"):
            return escape(content)
        # A name may have no spaces, so it can break after a mark, or after ten letters.
        pieces = re.split(r"(?<=[:=_/])|(?<=,)(?!\d)|(?<=[^\W\d_]{10})(?=\w{3})", content)
        return r"\raggedright\let\\\tabularnewline " + r"\allowbreak{}".join(map(escape, pieces))

    header, *rows = (
        " & ".join(map(cell, row, kinds)) + r" \\" for row in zip(*columns, strict=True)
    )
    lines = [
        rf"\noindent\begin{{tabular}}{{{''.join(kinds)}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
    ]
    return "\n".join([*lines, r"\bottomrule", "\\end{tabular}\n"])
