"""Detect the rows and columns that only summarise the others, such as totals and row minima."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.common.text import quoted
from selfplay.games.tables.cells.numbers import Mask, last_digit
from selfplay.games.tables.cells.options import Reading
from selfplay.games.tables.cells.questions import Question, either
from selfplay.games.tables.cells.sheet import HEAD, words_of
from selfplay.games.tables.layout.charts import TOTALS, exact_total

_Statistic = Callable[..., Floats]
_BLENDS: tuple[_Statistic, ...] = (np.nansum, np.nanmean)
_NAMES: dict[str, tuple[_Statistic, ...]] = {
    "total totals sum sums all overall margin margins σ": _BLENDS,
    "mean means average averages avg": (np.nanmean,),
    "median": (np.nanmedian,),
    "min mins minimum minima minimums lowest": (np.nanmin,),
    "max maxs maximum maxima maximums highest": (np.nanmax,),
    "maximin maxmin minimax minmax worst best security": (np.nanmin, np.nanmax),
}
_STATISTICS = {word: statistics for words, statistics in _NAMES.items() for word in words.split()}
_FILLERS = {"row", "rows", "col", "column", "columns", "grand", "of", "case", "level", "payoff"}
_JOINED = re.compile(
    r"\b(?:row|col|column)(?=min|max|sum|mean|avg)|\B(?=minim[ua]m?\b|maxim[ua]m?\b|total)"
)


def named_as_summaries(names: Sequence[str]) -> Mask:
    """Which lines have a summary's name, and stand with only such lines at either end."""
    named = np.zeros(len(names), dtype=bool)
    for order in (range(len(names)), range(len(names) - 1, -1, -1)):
        for index in order:
            if not _statistics(names[index]):
                break
            named[index] = True
    return named


def summaries_of(
    matrix: Floats, rows: list[str] | None, columns: list[str] | None, reading: Reading
) -> tuple[Mask, Mask]:
    """The rows and the columns to leave out."""
    names = [
        labels or [""] * size for labels, size in zip((rows, columns), matrix.shape, strict=True)
    ]
    if reading.summaries == "keep":
        return np.zeros(len(names[0]), dtype=bool), np.zeros(len(names[1]), dtype=bool)
    entrants = _entrants(matrix, *names)
    names = [
        [f"entrant {entrants.index(n)}" if n in entrants else n for n in labels] for labels in names
    ]
    found = []
    for what, lines, (labels, across) in (
        ("row", matrix, names),
        ("column", matrix.T, names[::-1]),
    ):
        plain = ~named_as_summaries(across)  # where two summaries cross, anything may stand
        core = lines[:, plain] if plain.sum() > 1 else lines
        drop = reading.summaries == "drop"
        with _quietly():
            chosen = _subtotals(core, labels, what, drop)
            chosen = _certain(
                core, labels, chosen | _beside_chart(core, labels, across, reading.symmetric)
            )
            chosen = _with_doubtful(core, labels, chosen, what, drop)
            extra = ~chosen & _beside_win_rates(core, labels, [*compress(across, plain)])
        if extra.any():
            _settle(what, labels[extra.argmax()], "stands beside a chart of the others", drop)
        found.append(chosen | extra)
    return found[0], found[1]


def _entrants(matrix: Floats, rows: list[str], columns: list[str]) -> list[str]:
    """Names such as Minimax with a row and a column that mirror each other, as in a chart.

    Means do that too, so they are left to their arithmetic.
    """
    names = sorted({*rows} & {*columns} - {""})
    suspects = [name for name in names if _statistics(name) and not _is_blend(name)]
    if not suspects:
        return []
    plain = [name for name in names if not _is_blend(name)]
    chart = matrix[np.ix_(*([labels.index(name) for name in plain] for labels in (rows, columns)))]
    sums = (chart + chart.T)[~np.eye(len(plain), dtype=bool)]
    with _quietly():
        spreads = [
            np.nanmax(values, initial=-np.inf) - np.nanmin(values, initial=np.inf)
            for values in (sums, chart)
        ]
    return suspects if len(plain) > 2 and spreads[0] <= spreads[1] / 4 else []


def summary_labels(lines: Floats, labels: list[str], drop: bool) -> Mask:
    """The labels such as "All" in one column of a long table. Each has a line of `lines`.

    Arithmetic alone says too little here: programs write such tables, and `convert` does.
    """
    named = np.array([_is_blend(label) for label in labels])
    if not named.any():
        return named
    order = named.argsort(kind="stable")  # rows may come in any order
    lines, names = lines[order], [labels[level] for level in order]
    lines = lines[:, ~np.isnan(lines[-1])]
    with _quietly():
        chosen = _certain(lines, names, np.zeros_like(named)) & named[order]
        return _with_doubtful(lines, names, chosen, "label", drop)[order.argsort()]


def summary_entrants(names: list[str], drop: bool) -> Mask:
    """The entrants such as "All". Their results are means with weights that we may not know."""
    named: Mask = np.array([_is_blend(name) for name in names]) & _only_summary_words(names)
    if named.any():
        _settle("entrant", names[named.argmax()], "may sum up the others", drop)
    return named


@contextmanager
def _quietly() -> Iterator[None]:
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", RuntimeWarning)  # of lines that are all missing values
        yield


def _settle(what: str, name: str, cause: str, drop: bool) -> None:
    """Refuse a line that may be a summary, unless the user said to drop such lines."""
    if not drop:
        cause = (
            f"The {what}{f' {quoted(name)}' if name else ''} {cause}. It may be a summary and not "
            "an action."
        )
        raise Question(cause, either("summaries", "drop", "keep"))


def _subtotals(lines: Floats, names: list[str], what: str, drop: bool) -> Mask:
    """The lines that each sum up the group between them and the one before."""
    named, unnamed = np.zeros((2, len(names)), dtype=bool)
    start = 0
    for i, line in enumerate(lines):
        if len(group := lines[start:i]) > HEAD:
            break
        if len(group) < 1 + (start == 0) or not line.any():
            continue
        adds_up = np.allclose(line, group.sum(axis=0), rtol=1e-9, atol=0)
        if _is_blend(names[i]):
            named[i] = adds_up or _agrees(line, group, _statistics(names[i]), rounded=True)
        else:
            unnamed[i] = adds_up and len(line) > 1 < len(group) and bool(names[i])
        if named[i] or unnamed[i]:
            start = i + 1
    # One line may add up by chance. Several that cut the grid into groups hardly do.
    if not unnamed.any() or (named | unnamed).sum() < 2 or start < len(lines) - 1:
        return named
    _settle(what, names[unnamed.argmax()], "is the total of those just before it", drop)
    return named | unnamed


def _beside_chart(lines: Floats, names: list[str], across: list[str], symmetric: bool) -> Mask:
    """A chart has the same entrants on both sides, so a name on one side alone is no entrant."""
    entrants, known = {name for name in across if not _statistics(name)}, set(across)
    extra = np.array([name not in known for name in names])
    if len(entrants) < 2 or not entrants <= set(names):
        return np.zeros_like(extra)
    missing = np.isnan(lines)
    if symmetric or missing[~extra].any():
        return np.asarray(extra & ~missing.any(axis=1))
    ratings = (lines > 10 * np.abs(lines[~extra]).max()).all(axis=1)
    return np.asarray(extra & (named_as_summaries(names) & _only_summary_words(names) | ratings))


def _beside_win_rates(lines: Floats, names: list[str], entrants: list[str]) -> Mask:
    """The lines beside a full chart. If its results sum to 0, an extra action is nothing odd."""
    places = {name: place for place, name in enumerate(names)}
    extra = np.zeros(len(names), dtype=bool)
    if len(entrants) > 2 and set(entrants) < places.keys():
        chart = [places[name] for name in entrants]
        extra[:] = exact_total(lines[chart]) in TOTALS[1:]
        extra[chart] = False
    return extra


def _certain(lines: Floats, names: list[str], chosen: Mask) -> Mask:
    """Those chosen, and the most lines with a summary's name that all agree with the rest."""
    named = np.flatnonzero(named_as_summaries(names) & ~chosen).tolist()
    blank = np.flatnonzero(chosen | np.isnan(lines).all(axis=1))
    for some in _subsets(sorted(named, key=lambda i: min(i, len(names) - 1 - i))[:6]):
        rest = np.delete(lines, [*some, *blank], axis=0)
        if all(_agrees(lines[i], rest, _statistics(names[i]), rounded=True) for i in some):
            return chosen | np.isin(np.arange(len(names)), some)
    return chosen


def _with_doubtful(lines: Floats, names: list[str], chosen: Mask, what: str, drop: bool) -> Mask:
    """Refuse a first or last line that may be a summary or, with `drop`, choose it too."""
    named, blank = named_as_summaries(names), np.isnan(lines).all(axis=1)
    for end, at in (("last", -1), ("first", 0))[: 1 + any(names)]:
        while len(kept := np.flatnonzero(~chosen & ~blank)) > 2:
            line, others = kept[at], np.delete(kept, at)
            plain = [other for other in others if not _statistics(names[other])]
            edge = end == "last" and what != "label"
            cause = _doubt(lines[line], lines[others], names[line], edge, drop)
            if not cause and 1 < len(plain) < len(others):
                cause = _doubt(lines[line], lines[plain], names[line], edge, drop)
            if not cause and not (drop and named[line] and end == "last"):
                break
            _settle(f"{end} {what}", names[line], cause, drop)
            chosen[line] = True
    return chosen


def _subsets(items: list[int]) -> list[list[int]]:
    """Each subset but the empty one, the largest first."""
    masks = sorted(range(1, 2 ** len(items)), key=lambda mask: -mask.bit_count())
    return [[item for bit, item in enumerate(items) if mask >> bit & 1] for mask in masks]


def _statistics(name: str) -> tuple[_Statistic, ...]:
    return tuple(
        statistic for word in sorted(_words(name)) for statistic in _STATISTICS.get(word, ())
    )


def _is_blend(name: str) -> bool:
    """Whether the name speaks of a total or a mean."""
    return np.nanmean in _statistics(name)


def _words(name: str) -> set[str]:
    """The words of a name but those such as "row". RowMin and subtotal count as min and total."""
    words = words_of(_JOINED.sub(" ", name.casefold()))
    return words - _FILLERS


def _only_summary_words(names: Sequence[str]) -> Mask:
    """Which names are like "Row total", and not like "All in"."""
    return np.array([bool(words := _words(name)) and words <= _STATISTICS.keys() for name in names])


def _agrees(line: Floats, rest: Floats, statistics: Sequence[_Statistic], rounded: bool) -> bool:
    return len(rest) > 1 and any(
        _close(line, rest, statistic, rounded).all() for statistic in statistics
    )


def _close(line: Floats, rest: Floats, statistic: _Statistic, rounded: bool) -> Mask:
    """A total or a mean may be off by the rounding of the numbers shown."""
    slack = 1e-12 * np.nanmax(np.abs(rest))
    if statistic in (*_BLENDS, np.nanmedian):
        step = last_digit(rest[~np.isnan(rest)])
        errors = np.sqrt(len(rest)) if statistic is np.nansum else 1
        rounding = (last_digit(line[~np.isnan(line)]) + errors * step * (step < 1)) / 2
        spread = np.nanmax(rest) - np.nanmin(rest)
        rounding = max(rounding, spread / 10_000 * rounded)  # to so many significant digits
        slack += min(rounding, spread / (10 if rounded else 200))
    return np.asarray(np.abs(line - statistic(rest, axis=0)) <= slack)


def _doubt(line: Floats, rest: Floats, name: str, last: bool, drop: bool) -> str:
    """The reason to suspect a summary, when only the line's name or only its numbers suggest it."""
    # Short lines agree by chance, and more often in a bare grid, where summaries are rare.
    if len(line) < (2 if name else 3) or not line.any() or (rest == line).all(axis=1).any():
        return ""
    odds = np.inf if drop or _statistics(name) else _odds(line, rest)
    if odds > 200 and _agrees(line, rest, _BLENDS, rounded=False):
        return "is the total or the mean of the others"
    if odds > 1000 and last and name and _agrees(line, rest, (np.nanmin, np.nanmax), False):
        return "holds the minima or the maxima of the others"
    shares = line.min() >= 0 and line.max() < 1 and abs(line.sum() - 1) < 0.011
    if name and shares and np.nanmax(np.abs(rest)) > 1 and (rest % 1 == 0).all():
        return "sums to 1, and may hold probabilities"
    if not _only_summary_words([name])[0]:
        return ""
    statistics = _statistics(name)
    between = (np.nanmin(rest, axis=0) < line) & (line < np.nanmax(rest, axis=0))
    if np.nanmean in statistics and between.all():
        return "has the name of a summary, and may be a weighted mean"
    for statistic in statistics:
        agreeing = _close(line, rest, statistic, rounded=True).mean()
        if agreeing > 0.5 or (agreeing == 0.5 and statistic is np.nansum):
            return "has the name of a summary, and may be one with an arithmetic error"
    return ""


def _odds(line: Floats, rest: Floats) -> float:
    """How many lines could be formed from the table's entries: the odds against a chance match."""
    others = rest[~np.isnan(rest)][:1000]
    entries = np.unique([*others, *line[~np.isnan(line)][:1000]])
    choices, step = float(len(entries)), last_digit(entries)
    if len(np.unique(others)) > 0.75 * len(others):  # so few repeats show that there are more
        gaps = (np.diff(entries) / step).round().clip(1, 1e15).astype(int) if step else [1, 10**6]
        choices = float(np.sum(gaps) / max(1, np.gcd.reduce(gaps)) + 1)
    return choices ** min(len(line), 12)
