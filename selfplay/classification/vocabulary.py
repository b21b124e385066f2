"""The inputs of a live stream, where any feature may hold numbers, words or missing values.

A learner sees floats. A missing value is MISSING_X, below every number, and words lie above every
number, in the order in which they first came. So nothing about a feature need be known in advance.
"""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from selfplay.classification.inputs import Words, as_array, number_of, numbered
from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.games.contexts import MISSING_X
from selfplay.games.rows import check_range

# Powers of two, so that words and the cuts between them are exact.
FIRST_WORD, WORD_STEP = 2.0**997, 2.0**960


def from_codes(x: Floats, words: Sequence[Words] = ()) -> Floats:
    """A copy of x[…, feature] with MISSING_X for NaN, and with words in place of their codes."""
    x = np.array(x, order="C")
    for axis in (axis for axis, known in enumerate(words) if known):
        x[..., axis] = FIRST_WORD + WORD_STEP * x[..., axis]
    x[np.isnan(x)] = MISSING_X
    return x


def to_codes(x: Floats) -> Floats:
    """x with each word as its code, which is how a user's learner sees text."""
    return np.where(x >= FIRST_WORD, (x - FIRST_WORD) / WORD_STEP, x)


class Input(NamedTuple):
    x: Floats
    words: dict[int, str]  # by feature


class Vocabulary:
    def __init__(self, names: tuple[str, ...], words: Sequence[Words] = ()) -> None:
        self.names, self._named = names, names != numbered(len(names))
        self._codes = [{w: i for i, w in enumerate(known)} for known in words or [()] * len(names)]
        self._listed = any(words)  # then some words may look like numbers

    def read(self, given: Any) -> Input:
        """Reading changes nothing, so `keep` an input that is played."""
        values, words = self._in_order(given), dict[int, str]()
        if values.dtype.kind in "biuf" and not self._listed:
            x = values.astype(np.float64)
        else:
            x = np.array([self._number(*one, words) for one in enumerate(values.tolist())])
        check_range(x, self.names)
        x = np.fmax(x + 0.0, MISSING_X)  # no -0.0, and no NaN
        for axis, word in words.items():
            x[axis] = FIRST_WORD + WORD_STEP * self._codes[axis].get(word, len(self._codes[axis]))
        return Input(x, words)

    def keep(self, read: Input) -> None:
        for axis, word in read.words.items():
            self._codes[axis].setdefault(word, len(self._codes[axis]))

    def _number(self, axis: int, value: Any, words: dict[int, str]) -> float:
        """A word goes into `words`, and counts as 0."""
        number = number_of(value)
        if number is not None and (value is None or str(value) not in self._codes[axis]):
            return number
        if number is None and not isinstance(value, str):
            raise InputError(f"{self.names[axis]} holds {value!r}. Give a number, text or None.")
        words[axis] = str(value)
        return 0.0

    def _in_order(self, given: Any) -> Any:
        if isinstance(given, Mapping) or (self._named and hasattr(given, "keys")):
            self._check_keys(given)
            given = [given.get(name) for name in self.names]
        values = np.atleast_1d(as_array(given, "The input"))
        if values.shape != (len(self.names),):
            raise InputError(
                f"The input has shape {values.shape}, and the learner was made for "
                f"features={len(self.names)}. Give a value for each feature, or None."
            )
        return values

    def _check_keys(self, given: Any) -> None:
        """A feature that is left out is missing, unless it seems to be there by another name."""
        lacking = [name for name in self.names if name not in given]
        if not lacking:
            return
        strays = {str(key).casefold(): key for key in dict(given) if key not in self.names}
        if strays and len(lacking) == len(self.names):
            raise InputError(
                f"The input has none of the features {list(self.names[:8])}. Make the learner "
                f"with its names, as in features={list(strays.values())[:8]}."
            )
        for name in lacking:
            for close in difflib.get_close_matches(name.casefold(), strays, 1, cutoff=0.8):
                raise InputError(
                    f"The input lacks the feature {name!r}, but has {strays[close]!r}. Rename "
                    f"that, or give {name!r} as None if it is missing."
                )
