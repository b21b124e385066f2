"""Numbers as people write them, parsed a whole column at a time."""

import math
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from selfplay.common.arrays import Floats
from selfplay.games.tables.cells.missing import NO_NUMBER

Cells: TypeAlias = Any  # an Arrow array of text, whole or in chunks
Mask: TypeAlias = NDArray[np.bool_]

PLAIN = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|kr\.?|zł)"
_SPACE = "[ \u00a0\u202f]"
_AROUND = rf"(?:[-+−–()%]|{_SPACE}|{CURRENCY})*"
_GROUP = r"[-+]?[1-9]\d{0,2}"

# Each rewrites a cell towards a plain number or a fraction. Order matters.
_REWRITES = (
    ("[−–]", "-"),
    (rf"^{CURRENCY}{_SPACE}*-$", "0"),  # as accountants write zero
    (rf"^(?:{CURRENCY}{_SPACE}*)?\(([^/]+)\)$", r"-\1"),  # as accountants write negatives
    (rf"^([-+]?){CURRENCY}{_SPACE}*|{_SPACE}?{CURRENCY}$", r"\1"),
    (rf"{_SPACE}?%$", "e-2"),  # exact, where dividing by 100 is not
    (" */ *", "/"),
    ("^½$", "0.5"),
    ("(?i)^true$", "1"),
    ("(?i)^false$", "0"),
)
_THOUSANDS = (
    (rf"{_GROUP}(?:(?:,\d{{3}})+\.\d+|(?:,\d{{3}}){{2,}})", ","),
    (rf"{_GROUP}(?:(?:\.\d{{3}})+,\d+|(?:\.\d{{3}}){{2,}})", r"\."),
    (rf"{_GROUP}(?:[{_SPACE[1:-1]}'’]\d{{3}})+(?:[.,]\d+)?", f"[{_SPACE[1:-1]}'’]"),
)


def matches(cells: Cells, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def texts(strings: Any) -> Cells:
    return pa.array(strings, pa.string())


def exact_numbers(cells: Cells) -> Floats:
    """Plain numbers and fractions such as 1/3. Anything else, or not finite, becomes NaN."""
    try:
        values = _cast(cells)
    except pa.ArrowInvalid:
        valid = matches(cells, rf"{PLAIN}(?:/{PLAIN})?")
        whole = pc.if_else(valid, cells, "nan")
        above = _cast(pc.replace_substring_regex(whole, "/.*", ""))
        below = pc.replace_substring_regex(whole, "^[^/]*/?", "")
        with np.errstate(all="ignore"):
            values = above / _cast(pc.if_else(pc.equal(below, ""), "1", below))
    return np.where(np.isfinite(values), values, np.nan)


def written_numbers(cells: Cells) -> Floats:
    """Also 25%, 0,5, 1,234.5, $5, (5) and TRUE. A lone comma or point is the decimal mark."""
    try:
        values = _cast(cells)
    except pa.ArrowInvalid:
        pass
    else:
        return np.where(np.isfinite(values), values, np.nan)
    cells = with_plain_digits(cells)
    values = exact_numbers(pc.replace_substring(cells, ",", "."))
    unread = np.isnan(values)
    if unread.any():  # words need no rewriting, which is slow
        unread &= matches(cells, rf"(?i:true|false)|(?:[^a-df-zA-DF-Z]|{CURRENCY})+")
    if unread.any():
        rest = cells.filter(unread)
        for pattern, replacement in _REWRITES:
            rest = pc.replace_substring_regex(rest, pattern, replacement)
        for pattern, mark in _THOUSANDS:
            grouped = matches(rest, pattern)
            if grouped.any():
                rest = pc.if_else(grouped, pc.replace_substring_regex(rest, mark, ""), rest)
        values[unread] = exact_numbers(pc.replace_substring(rest, ",", "."))
    return values


def with_plain_digits(cells: Cells) -> Cells:
    """East Asian keyboards type digits and signs at full width."""
    if pc.all(pc.string_is_ascii(cells)).as_py() is not False:
        return cells
    wide = pc.match_substring_regex(cells, "^[\uff01-\uff5e -~]*$")
    return pc.if_else(wide, pc.utf8_normalize(cells, "NFKC"), cells)


def has_fractions(cells: Cells) -> bool:
    """A payoff 1/3 is a number. A feature 120/80, or a name 1/2, is not."""
    slashed = cells.filter(pc.match_substring(with_plain_digits(cells), "/"))
    return not matches(slashed, NO_NUMBER).all()


@lru_cache(4096)
def number_in(text: str) -> float | None:
    """One value of a feature on its own: its number, NaN if it is missing, or None for a word."""
    cells = with_plain_digits(texts([text.strip()]))
    if matches(cells, NO_NUMBER)[0]:
        return math.nan
    [number] = written_numbers(cells).tolist()
    doubtful = has_fractions(cells) or could_be_thousands(cells, ",")[0]
    return None if doubtful or math.isnan(number) else float(number)


def could_be_thousands(cells: Cells, mark: str) -> Mask:
    """Which cells are like 1,234, where the mark may be decimal or may group thousands."""
    return matches(cells, rf"[^\d.,]*[1-9]\d{{0,2}}[{mark}]\d{{3}}\D*")


def decimal_marks(cells: Cells) -> set[str]:
    """The marks that some number among the cells shows to be decimal."""
    marks = set()
    for mark, other in (",.", ".,"):
        alone = matches(cells, rf"{_AROUND}[\d{other}]*[{mark}]\d+{_AROUND}")
        millions = matches(cells, rf"{_AROUND}{_GROUP}(?:[{other}]\d{{3}}){{2,}}{_AROUND}")
        if ((alone & ~could_be_thousands(cells, mark)) | millions).any():
            marks.add(mark)
    return marks


def last_digit(numbers: Floats) -> float:
    """The unit of the last decimal that these numbers were written with, or 0 past the eighth."""
    some = numbers[:1000][np.abs(numbers[:1000]) < 1e15]
    units = (d for d in range(9) if np.allclose(some, some.round(d), rtol=1e-13, atol=0))
    return next((10.0**-digits for digits in units), 0.0)


def _cast(cells: Cells) -> Floats:
    return np.asarray(pc.cast(cells, pa.float64()))
