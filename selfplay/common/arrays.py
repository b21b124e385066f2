"""Array types, and the one way in which users' numbers become arrays."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from selfplay.common.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

ROUNDING = 1e-14  # of a game's range: anything less counts as 0
MAX_ENTRIES = 50_000_000


def check_entries(entries: int, what: str = "The tensor") -> None:
    """Refuse a tensor past the limit. Call it before allocating."""
    if entries > MAX_ENTRIES:
        raise InputError(
            f"{what} has {entries:,} entries, and the limit is {MAX_ENTRIES:,}. "
            "Use fewer contexts or actions."
        )


def finite_floats(values: ArrayLike, what: str) -> Floats:
    """A read-only float64 copy of `values`, which must be a full array of real numbers."""
    try:
        given = np.asanyarray(values)
    except ValueError:
        raise InputError(f"{what} has rows of different lengths: fill in every entry.") from None
    check_entries(given.size, what)
    if np.ma.is_masked(given):
        raise InputError(f"{what} has masked entries: fill in every entry.")
    if given.dtype.kind not in "biufO":
        raise InputError(f"{what} must hold real numbers, not {given.dtype.name}.")
    try:
        array = np.array(given, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{what} must hold real numbers: {error}.") from None
    finite = np.isfinite(array)
    if not finite.all():
        index = [int(i) for i in np.unravel_index(finite.argmin(), array.shape)]
        raise InputError(
            f"{what} holds {array[tuple(index)]} at {index}. Give every entry a finite number."
        )
    array += 0.0  # -0.0 and 0.0 are one game
    array.flags.writeable = False
    return array
