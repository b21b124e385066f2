"""Match-up charts: tables in which both seats hold the same entrants.

There the result of i against j and that of j against i sum to a constant, the chart's *total*.

If each pair appears in only one order, 0.2 could be a lead or a win rate. The total must then be
evident from the diagonal, from a header that mentions rates, or from a negative number.
"""

import re
from collections.abc import Sequence

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.common.text import counted, quoted
from selfplay.games.tables.cells.numbers import last_digit
from selfplay.games.tables.cells.questions import Keywords, Question, either

TOTALS = (0.0, 1.0, 10.0, 100.0)


def exact_total(chart: Floats) -> float | None:
    """The total, if all the pairs in [..., i, j] that have both results agree on one."""
    if chart.shape[-1] != chart.shape[-2]:
        return None
    halves = chart / 2 + chart.swapaxes(-1, -2) / 2  # which cannot overflow
    halves, given = halves[~np.isnan(halves)], chart[~np.isnan(chart)]
    if not len(halves):
        return None
    size = float(np.abs(given).max())
    if np.ptp(halves) > size / 50:
        return None
    slack = min(last_digit(given), size / 50) * 0.51 + size * 1e-12  # results are often rounded
    usual = [total for total in TOTALS if np.abs(halves - total / 2).max() <= slack]
    middle = float(np.median(halves))
    # One pair always agrees with itself, and so do entries that are all the same.
    telling = len(halves) > 2 and np.ptp(given) > 0 and np.abs(halves - middle).max() <= slack
    return usual[0] if usual else 2 * middle if telling else None


def fill_diagonal(chart: Floats, names: Sequence[str]) -> list[str] | None:
    """Give empty mirror matches half of the total, and say so. None if that cannot fill the chart.

    A chart with other missing values is refused, with the way to read it.
    """
    missing, mirror = np.isnan(chart), np.eye(len(names), dtype=bool)
    if (missing & ~mirror).any():
        _check_all_met(missing & missing.swapaxes(-1, -2) & ~mirror, names)
        return None
    total = exact_total(chart)
    if total is None:
        return None
    chart[missing] = total / 2
    return [
        f"The empty diagonal was read as {total / 2:g}, as opponents' results sum to {total:g}."
    ]


def pool(
    chart: Floats, names: Sequence[str], total: float | None, percent: bool = False
) -> tuple[Floats, str]:
    """The mean of both seats' results for [..., i, j], and a note that says so."""
    given = np.flatnonzero(~np.isnan(chart))
    if total is None:
        total = fitting_total(given, len(names), chart.ravel()[given], percent)
    other = total - chart.swapaxes(-1, -2)
    pooled = np.where(np.isnan(chart), other, np.where(np.isnan(other), chart, (chart + other) / 2))
    pooled[..., np.eye(len(names), dtype=bool)] = total / 2
    _check_all_met(np.isnan(pooled), names)
    return pooled, pooling_note(total)


def pooling_note(total: float) -> str:
    return f"Both seats were pooled, with opponents' results summing to {total:g}."


def mirrored(cells: Ints, size: int) -> Ints:
    """For flat indices into [..., i, j], those of [..., j, i]."""
    first, second = cells // size % size, cells % size
    return cells + (second - first) * (size - 1)


def says_percent(text: str) -> bool:
    return bool(re.search(r"(?i)%|percent|pct|(?:\b|_|win)rates?(?![a-z])", text))


def are_tallies(chart: Floats) -> bool:
    """Whether a chart counts wins: whole numbers, and pairs that met more and less often."""
    sums, given = (chart + chart.T)[np.triu_indices(len(chart), 1)], chart[~np.isnan(chart)]
    sums = sums[sums > 0]
    whole = (given >= 0).all() and not (given % 1).any() and not (chart.diagonal() > 0).any()
    return bool(whole and len(sums) and np.ptp(sums) > max(1, 0.2 * sums.mean()))


def fitting_total(
    cells: Ints, size: int, results: Floats, percent: bool = False, others: Sequence[Keywords] = ()
) -> float:
    """The one of 0, 1, 10 and 100 that two opponents' results sum to, give or take their noise.

    percent: whether a header speaks of rates, which tells as much as a second result would.
    others: more answers to offer if none fits.
    """
    mirrors = results[cells == mirrored(cells, size)]
    if not len(results):
        raise InputError("The table holds no results.")
    if (rivals := cells != mirrored(cells, size)).any():  # a diagonal may hold anything
        cells, results = cells[rivals], results[rivals]
    low, high = results.min(), results.max()
    total = 0.0 if low < 0 else next((total for total in TOTALS if high <= total), None)
    if total is not None and np.isin(results, (0, 0.5, 1)).all():
        return 1.0  # wins, ties and defeats, however much the first seat helps
    played, codes = np.unique(cells, return_inverse=True)
    means = np.bincount(codes, results) / np.bincount(codes)
    opposite = mirrored(played, size)
    both = np.isin(opposite, played)
    sums = means[both] + means[played.searchsorted(opposite[both])]
    ends = int(np.floor(low) + np.ceil(high)) if 1 <= low <= high <= 10 else 0  # a scale of 1 to 5
    if not len(sums):
        if total is not None and (not total or (percent and total != 10) or total / 2 in mirrors):
            return total
        raise Question(
            "Each pair is listed in one order only, so nothing shows what two opponents' results "
            "sum to: 0 if they are margins, or another constant if they are shares.",
            [*either("total", 0, int(total or 0), ends), *others],
        )
    scale, found = total or high - low, sums.mean()
    noise = np.sqrt(sums.var() + 2 * np.mean((results - means[codes]) ** 2))
    first_seat = min(2 * noise, 0.15 * scale)  # it may have a small advantage
    slack = 3 * noise / np.sqrt(max(1, len(sums) / 2)) + first_seat + 0.02 * scale
    tallies = len(played) == len(cells) and low >= 0 and not (results % 1).any()
    steady = bool(sums.std() <= 0.15 * max(abs(found), high - low))
    if total is None or abs(found - total) > slack or (tallies and sums.std() > 0.15 * scale):
        raise Question(
            "To combine the results as A and as B, two opponents' results must sum to a constant "
            f"(--total). They sum to about {found:.3g}, from {sums.min():.3g} to {sums.max():.3g}.",
            [*others, *either("total", *[ends] * bool(ends), *[float(f"{found:.3g}")] * steady)],
        )
    return total


def _check_all_met(unmet: np.ndarray, names: Sequence[str]) -> None:
    if unmet.any():
        *_, i, j = map(int, np.unravel_index(unmet.argmax(), unmet.shape))
        raise InputError(
            f"The chart has no result for {counted(int(unmet.sum()) // 2, 'pair')}, such as "
            f"{quoted(names[i])} against {quoted(names[j])}, and a game needs them all. "
            "Use `selfplay rank` (in Python, sp.rank), which allows for pairs that never met."
        )
