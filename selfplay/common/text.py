"""Numbers, lists and users' labels, as they are written in messages, tables and reports."""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

MISSING = "–"
_NO_SHARE = 1e-14  # a smaller one is only rounding
_LONGEST_LABEL = 40
# Control characters, the marks that reverse the text after them, and halves of a character.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(label: str) -> str:
    """With no character that could steer a terminal."""
    return _CONTROLS.sub(lambda found: " " if found[0].isspace() else ascii(found[0])[1:-1], label)


def short(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"


def quoted(label: str) -> str:
    return repr(short(label))


def listed(names: Sequence[str], most: int = 6, between: str = ", ", last: str = " and ") -> str:
    """Such as "a, b and c", or "a, b and 5 more"."""
    if len(names) > most:
        return f"{between.join(names[:most])} and {len(names) - most:,} more"
    return last.join(filter(None, [between.join(names[:-1]), *names[-1:]]))


def quoted_list(names: Sequence[str], most: int = 12) -> str:
    return listed([*map(quoted, names[:most]), *names[most:]], most, last=", ")


def plural(noun: str) -> str:
    if noun.endswith("ry"):
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "ch")) else "s")


def counted(amount: float, noun: str) -> str:
    return f"{amount:,.0f} {noun if amount == 1 else plural(noun)}"


def exact(value: float) -> str:
    """The shortest text that reads back as the same float."""
    return repr(float(value) + 0.0).removesuffix(".0")


def digits(size: float, spread: float, least: int) -> int:
    """Significant digits. Numbers on a large offset need more of them to differ."""
    ratio = abs(size) / spread if spread else 1e6
    return min(17, least + int(math.log10(max(1, ratio))))


def number(value: float, digits: int = 3, zeros: bool = False) -> str:
    """`value` to so many significant digits, with any trailing `zeros` among them."""
    if math.isnan(value):
        return MISSING
    if 10**digits - 0.5 <= abs(value) < 1e9:
        written = f"{value:,.0f}"
    else:
        written = f"{value + 0.0:{'#' if zeros and value else ''}.{digits}g}"
    return re.sub("^-", "−", re.sub(r"\.(?!\d)", "", written))


def precise(value: float, resolution: float, zeros: bool = False) -> str:
    """`value` with the digits needed to show a change of `resolution`, whatever its offset."""
    if not 0 < resolution < math.inf:
        return number(value, 12)
    if abs(value) < resolution / 10:
        return "0"
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(resolution)) + 1
    return number(value, min(max(digits, 1), 16), zeros)


def supported(value: float, error: float) -> str:
    """`value` down to the second digit of its `error`, or to three digits if it has none."""
    if not 1e-9 * abs(value) < error < math.inf:
        return number(value)
    decimals = 1 - math.floor(math.log10(error))
    if abs(value) >= 1e9 or decimals > 6:
        return precise(value, error / 10, zeros=True)
    return fixed(round(value, decimals), max(decimals, 0))


def fixed(value: float, decimals: int = 2) -> str:
    if math.isnan(value):
        return MISSING
    return f"{round(value, decimals) + 0.0:,.{decimals}f}".replace("-", "−")


def percent(share: float) -> str:
    if math.isnan(share):
        return MISSING
    return f"{number(100 * share, 2 + (abs(share) >= 0.01)) if abs(share) > _NO_SHARE else 0}%"


def chance(share: float) -> str:
    """A chance that was estimated from a few hundred draws, and so is never quite 0 or 1."""
    if math.isnan(share):
        return MISSING
    return "<1%" if share < 0.005 else ">99%" if share >= 0.995 else f"{share:.0%}"


def signed(value: float) -> str:
    return ("+" if value > 0 else "") + number(value, zeros=True)


def signed_percent(share: float, error: float = 0) -> str:
    """With an `error`, to the digits that it supports."""
    if error > _NO_SHARE and not math.isnan(share):
        digits = supported(100 * share, 100 * error)
        return f"+{digits}%" if share > 0 and digits.strip("0.") else f"{digits}%"
    return f"{signed(100 * share)}%" if abs(share) > _NO_SHARE else percent(share)


def signed_percents(mean: float, low: float, high: float) -> tuple[str, str]:
    """An estimate and its interval."""
    write = partial(signed_percent, error=(high - low) / 2)
    return write(mean), span(low, high, write)


def with_interval(mean: float, low: float, high: float) -> tuple[str, str]:
    """The nearer end decides the digits, since an interval on a log scale is lopsided."""
    write = partial(supported, error=min(mean - low, high - mean) or (high - low) / 2)
    return write(mean), span(low, high, write)


def factors(ratio: float, low: float, high: float) -> tuple[str, str]:
    """A ratio and its interval. Without one, it has enough digits to tell it from 1."""
    if low < high < 20:
        return with_interval(ratio, low, high)

    def write(value: float) -> str:
        digits = 2 - min(math.floor(math.log10(max(abs(ratio - 1), 1e-4))), 0)
        return number(float(f"{value:.{digits}g}"), digits)

    return write(ratio), span(low, high, write)


def without_interval(mean: float, low: float, high: float) -> str:
    """Down to the first digit that is in doubt."""
    return supported(mean, 10 * min(mean - low, high - mean))


def span(low: float, high: float, write: Callable[[float], str] = number) -> str:
    return MISSING if math.isnan(low) else f"{write(low)} to {write(high)}"


def file_stems(names: Iterable[str]) -> dict[str, str]:
    """For each name, one that is safe for a file, and unlike the others in any case."""
    stems, taken = {}, set[str]()
    for name in names:
        plain = re.sub(r"[^\w-]+", "_", name)[:50].strip("_-") or "entrant"
        tries = (f"{plain}-{number}" if number > 1 else plain for number in itertools.count(1))
        stems[name] = next(stem for stem in tries if stem.casefold() not in taken)
        taken.add(stems[name].casefold())
    return stems
