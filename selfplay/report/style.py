"""The look that all figures share, and how they are saved.

@styled()
def regret_figure(...) -> Figure:
    figure = new_figure("Regret")
    figure.subplots().plot(rounds, regret, **line_style(0))
    return figure

save(regret_figure(...), folder / "regret")
"""

import base64
import io
import math
import re
import textwrap
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
from fontTools.subset import Options  # type: ignore[import-untyped]
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from selfplay.common.text import number, one_line

# Okabe and Ito's palette, which colour-blind readers can tell apart. Yellow is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#333333")
MARKERS = "os^Dv<>PXp*h"
GREY = "#777777"
WIDTH = 6.75  # inches: a page's text, across both columns

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_STYLE: Any = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 6),
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # spares a search for the place
    "figure.titlesize": 9.5,
    "font.size": 8.5,
    "grid.color": "#ececec",
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.handlelength": 2.6,  # enough to show dashes beside a marker
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "ps.fonttype": 42,  # or a PDF embeds its font once for each block of 256 characters
    "savefig.dpi": 200,
    "text.hinting": "no_hinting",  # so that a label is as wide in the layout as in every format
    "text.parse_math": False,  # labels are text, even with $ in them
}


class Plate(NamedTuple):
    """A figure that is drawn on demand."""

    name: str
    caption: str
    draw: Callable[[], Figure]
    folded: bool = False  # on the page, since it does not bear on the page's question


@contextmanager
def styled() -> Iterator[None]:
    """Our style, whatever the user's matplotlibrc says. Theirs is back afterwards."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def new_figure(title: str, height: float = 3.3, width: float = WIDTH) -> Figure:
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(label(title, width=int(13 * width), lines=3))
    return figure


@styled()
def save(figure: Figure, stem: Path) -> Path:
    """Write stem.png and stem.pdf, the same bytes every time. Return the PNG's path."""
    if engine := figure.get_layout_engine():  # once, not again for each format
        engine.execute(figure)
        figure.set_layout_engine(None)
    figure.savefig(f"{stem}.png", pil_kwargs={"compress_level": 3})
    with _lean_fonts():
        figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
    return Path(f"{stem}.png")


@styled()
def as_html(figure: Figure) -> str:
    figure.savefig(png := io.BytesIO(), format="png", dpi=150)
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return f'<img src="{source}" width="{100 * figure.get_figwidth():.0f}" alt="The main figure">'


@contextmanager
def _lean_fonts() -> Iterator[None]:
    """Embed no tables on how to lay out text, which a PDF never reads, but which are slow to cut.

    matplotlib passes no options on to fontTools, so this changes their default meanwhile.
    """
    dropped = getattr(Options, "_drop_tables_default", [])
    before = len(dropped)
    dropped += ["GDEF", "GPOS", "GSUB", "MATH", "kern"]
    try:
        yield
    finally:
        del dropped[before:]


def line_style(index: int, lines: int = 1) -> dict[str, Any]:
    """A colour and, among more than two lines, a marker too, so that print in grey still works."""
    style: dict[str, Any] = {"color": COLOURS[index % len(COLOURS)]}
    if lines > 2:
        style |= {"marker": MARKERS[index % len(MARKERS)], "markevery": (index % 4 / 40, 0.1)}
    if index >= len(COLOURS):
        style["linestyle"] = (0, (4, 1))
    return style


def label(text: str, width: int = 24, lines: int = 1) -> str:
    """A user's label, cut to fit. The middle goes, since names tend to differ at their ends."""
    text, room = one_line(text), width * lines
    if len(text) > room:
        text = f"{text[: room // 2]}…{text[len(text) - (room - 1) // 2 :]}"
    if len(text) > width:  # an agent's options have no spaces, so they may break after a colon too
        spaced = re.sub(r"(?<=[:,])(?=[A-Za-z])", "\0 ", text)
        text = re.sub("\0 ?", "", textwrap.fill(spaced, width, break_on_hyphens=False))
    return f"\u200b{text}" if text.startswith("_") else text  # or a legend would hide it


def labels(texts: Iterable[str], width: int = 24, lines: int = 1) -> list[str]:
    """Labels cut to fit, and numbered where that made them alike."""
    cut = [label(text, width, lines) for text in texts]
    uses = Counter(cut)
    return [f"{text} ({i})" if uses[text] > 1 else text for i, text in enumerate(cut, 1)]


def legend(figure: Figure, handles: Sequence[Artist], names: Sequence[str]) -> None:
    """A legend below the axes, where it hides nothing. The figure grows to make room."""
    names = labels(names, width=46, lines=2)
    for rows in range(1, len(names) + 1):
        columns = math.ceil(len(names) / rows)
        drawn = figure.legend(handles, names, loc="outside lower center", ncols=columns)
        extent = drawn.get_window_extent()
        if extent.width < 0.98 * figure.bbox.width or columns == 1:
            break
        drawn.remove()
    figure.set_figheight(figure.get_figheight() + extent.height / figure.dpi)


def log_scale(axis: Axis, ticks: int = 8) -> None:
    """A log axis, labelled without matplotlib's mathematics, which `styled` turns off."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    axis.set_major_locator(_Decades(numticks=ticks))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(lambda value, _: _log_tick(value, _short(*axis.get_view_interval())))


class _Decades(LogLocator):
    """Ticks at the powers of ten, and also at 2 and 5 times them on a short axis."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        self.set_params(subs=(1, 2, 5) if _short(vmin, vmax) else (1,))
        return super().tick_values(vmin, vmax)


def _short(low: float, high: float) -> bool:
    """Whether the powers of ten alone would not show the scale."""
    return 0 < high / 70 < low or (low > 0 and high < 10 ** (math.ceil(math.log10(low)) + 1))


def _log_tick(value: float, short: bool) -> str:
    if not 0 < value < math.inf:
        return ""
    if value in (1, 10) or (short and 1e-4 <= value <= 1e5):
        return f"{value:g}"
    mantissa, power = f"{value:.0e}".split("e")
    return f"{mantissa}×10{str(int(power)).translate(_SUPERSCRIPTS)}".removeprefix("1×")


_LONG_DECIMAL = re.compile(r"-?\d+\.\d{5,}(e[+-]\d+)?")


def rounded(labels: Sequence[str]) -> Sequence[str]:
    """The labels, with long decimals cut to the fewest digits that keep them apart."""
    for digits in range(3, 13):
        cut = [
            number(float(label), digits) if _LONG_DECIMAL.fullmatch(label) else label
            for label in labels
        ]
        if len(set(cut)) == len(set(labels)):
            return cut
    return labels
