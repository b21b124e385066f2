"""A table as LaTeX. It needs the booktabs package."""

import re
from collections.abc import Collection, Sequence
from functools import partial

from selfplay.common.text import one_line
from selfplay.common.text_table import TextTable

# Widths are in points, for 10-point type on the text of the class `article`.
PAGE, GUTTER, DIGIT, MARK = 345, 12, 5.3, 3.3
LABELS = 0.55 * PAGE  # for all the names of a row. Longer ones wrap
SIZES = {"small": 0.925, "footnotesize": 0.85}  # their widths
BOLD = 1.08  # what a row in bold adds to the widest cells, which seldom are all in it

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


def one_tabular(table: TextTable, spare: str = "") -> str:
    """One tabular, in smaller type if the page needs that, and then without its `spare` column."""
    columns, kinds, widths = _layout(table)
    drawn = _tabular(columns, kinds, table.bold)
    if BOLD * sum(widths) > PAGE:
        room, text = PAGE - GUTTER / 2 * len(widths), BOLD * (sum(widths) - GUTTER * len(widths))
        size = next((name for name, share in SIZES.items() if share * text <= room), None)
        if size is None and spare in table.header:
            return one_tabular(table.without(spare))
        size = size or "scriptsize"
        drawn = f"{{\\{size}\\setlength{{\\tabcolsep}}{{3pt}}\n{drawn}}}\n"
    return _comments(table) + drawn


def tabular(table: TextTable) -> str:
    """For a table of many columns. Those past the page's edge go on below, beside the names."""
    columns, kinds, widths = _layout(table)
    names = list(range(table.labels))
    parts = [[*names]]
    for place in range(table.labels, len(columns)):
        if parts[-1] != names and sum(widths[index] for index in [*parts[-1], place]) > PAGE:
            parts.append([*names])
        parts[-1].append(place)
    drawn = (_tabular([columns[i] for i in part], [kinds[i] for i in part]) for part in parts)
    return _comments(table) + "\n\\medskip\n".join(drawn)


def _comments(table: TextTable) -> str:
    return "".join(f"% {escape(comment)}\n" for comment in (table.title, table.note) if comment)


def _layout(table: TextTable) -> tuple[list[tuple[str, ...]], list[str], list[float]]:
    """Each column's cells, type and width."""
    columns = list(zip(table.header, *table.rows, strict=True))
    widths = [max(map(_width, column)) + GUTTER for column in columns]
    kinds = ["l" if place < table.labels else "r" for place in range(len(columns))]
    widest = LABELS  # shrunk until the names fit, and only the longest of them wrap
    while widest > 4 * GUTTER and sum(min(w, widest) for w in widths[: table.labels]) > LABELS:
        widest *= 0.9
    for place, width in enumerate(widths):
        if width > (limit := widest if place < table.labels else PAGE - LABELS):
            kinds[place], widths[place] = f"p{{{limit - GUTTER:.0f}pt}}", limit
    return columns, kinds, widths


def _width(cell: str) -> float:
    return sum(MARK if character in " .,:()" else DIGIT for character in cell)


def _tabular(
    columns: Sequence[Sequence[str]], kinds: Sequence[str], bold: Collection[int] = ()
) -> str:
    def cell(content: str, kind: str, is_bold: bool) -> str:
        weight = "\\textbf{{{}}}" if is_bold else "{}"
        if kind in ("l", "r"):
            return weight.format(escape(content))
        # A name may have no spaces, so it can break after a mark, or after ten letters.
        pieces = re.split(r"(?<=[:=_/])|(?<=,)(?!\d)|(?<=[^\W\d_]{10})(?=\w{3})", content)
        broken = r"\allowbreak{}".join(map(escape, pieces))
        return r"\raggedright\let\\\tabularnewline " + weight.format(broken)

    header, *rows = (
        " & ".join(map(partial(cell, is_bold=place in bold), row, kinds)) + r" \\"
        for place, row in enumerate(zip(*columns, strict=True), -1)
    )
    lines = [
        rf"\noindent\begin{{tabular}}{{{''.join(kinds)}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
    ]
    return "\n".join([*lines, r"\bottomrule", "\\end{tabular}\n"])
