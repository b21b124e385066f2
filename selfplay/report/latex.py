"""A table as LaTeX. It needs the booktabs package."""

import re

from selfplay.common.text import one_line
from selfplay.common.text_table import TextTable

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
    def line(cells: list[str]) -> str:
        return " & ".join(map(escape, cells)) + r" \\"

    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    return "\n".join(
        [
            *(f"% {escape(comment)}" for comment in (table.title, table.note) if comment),
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            line(table.header),
            r"\midrule",
            *map(line, table.rows),
            r"\bottomrule",
            "\\end{tabular}\n",
        ]
    )
