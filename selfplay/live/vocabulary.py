"""The inputs of a live learner, where any feature may hold numbers, words or missing values.

A learner sees a *row* of floats. A missing value is MISSING_X, below every number. If nothing is
known of the features in advance, words lie above every number, in the order in which they first
came. After a match, they have the game's own codes.
"""

import difflib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.games.contexts import MISSING_X, View
from selfplay.games.prediction.inputs import Input
from selfplay.games.prediction.one_row import ValueCoder
from selfplay.games.rows import Rows, check_range
from selfplay.live.inputs import Words, as_array, number_of, numbered

# Powers of two, so that words and the cuts between them are exact.
FIRST_WORD, WORD_STEP = 2.0**997, 2.0**960
MOST_TYPED_WORDS = 256  # of a feature. Later ones count as one further word
_NUMBERS, _LARGEST = (float, int), -MISSING_X

Row = Sequence[float]
NewWords = dict[int, str | None]  # by feature. None says that it holds numbers


def from_codes(x: Floats, words: Sequence[Words] = ()) -> Floats:
    """A copy of x[…, feature] with MISSING_X for NaN, and with words in place of their codes."""
    x = np.array(x, order="C")
    for axis in (axis for axis, known in enumerate(words) if known):
        x[..., axis] = FIRST_WORD + WORD_STEP * x[..., axis]
    x[np.isnan(x)] = MISSING_X
    return x


def to_codes(x: Floats) -> Floats:
    """Rows as policies take them: with each word as its code, and with NaN for a missing value."""
    coded = np.where(x >= FIRST_WORD, (x - FIRST_WORD) / WORD_STEP, x)
    coded[x == MISSING_X] = np.nan
    return coded


class Reader(ABC):
    """Turns an input into a row."""

    def __init__(self, names: tuple[str, ...], row_names: tuple[str, ...]) -> None:
        self.names, self.row_names = names, row_names  # of an input's values, and of a row's
        self._named = names != numbered(len(names))
        self._values_of = itemgetter(*names) if names[1:] else None

    @abstractmethod
    def read(self, given: Any) -> tuple[Row, NewWords | None]:
        """Reading changes nothing, so `keep` the new words of an input that is played."""

    def keep(self, words: NewWords) -> None:  # noqa: B027
        pass

    @property
    @abstractmethod
    def words(self) -> Sequence[Words]:
        """Of each of a row's features."""

    def contexts(self, rows: Floats) -> Rows:
        """These rows, and then as many more as it takes for each word to occur.

        Contexts number only the words that they hold, and a policy needs the same codes always.
        """
        x, labels = to_codes(rows), [*map(list, self.words)]
        for axis, known in enumerate(labels):
            if known and (x[:, axis] == len(known)).any():
                known.append(max(known, key=len) + " or any new word")
        extra = np.tile(x[0], (max(map(len, labels), default=0), 1))
        for axis, known in enumerate(labels):
            extra[: len(known), axis] = range(len(known))
        return Rows.of(np.vstack([x, extra]), self.row_names, labels)

    def _in_order(self, given: Any) -> Sequence[Any]:
        if type(given) is dict and self._values_of:
            try:
                return self._values_of(given)  # type: ignore[no-any-return]
            except KeyError:
                pass
        if given is None:
            return [None] * len(self.names)
        if hasattr(given, "iloc") and given.shape[:-1] == (1,):  # a frame of one row
            given = given.astype(object).iloc[0]
        if isinstance(given, Mapping) or (self._named and hasattr(given, "keys")):
            self._check_keys(given)
            return [given.get(name) for name in self.names]
        if type(given) in (list, tuple) and len(given) == len(self.names):
            return given  # type: ignore[no-any-return]
        values = given if type(given) is np.ndarray else as_array(given, "The input")
        if values.shape != (len(self.names),) and (values.ndim or len(self.names) != 1):
            raise InputError(
                f"The input has shape {values.shape or (1,)}, and the learner was made for "
                f"features={len(self.names)}. Give a value for each feature, or None."
            )
        return values.tolist() if values.ndim else [values.item()]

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


class Vocabulary(Reader):
    """For features of which nothing need be known. A row holds those at `axes`."""

    def __init__(
        self, names: tuple[str, ...], axes: Sequence[int], words: Sequence[Words] = ()
    ) -> None:
        super().__init__(names, tuple(names[axis] for axis in axes))
        self._axes = None if len(axes) == len(names) else list(axes)
        self._codes = [{w: i for i, w in enumerate(known)} for known in words or [()] * len(axes)]
        self._numbers_are_plain = not any(words)  # or else some words may look like numbers
        self._holds_numbers: set[int] | None = None

    def insist_on_types(self) -> None:
        """From now on, a feature holds either numbers or words, as rules about it require."""
        self._holds_numbers, self._numbers_are_plain = set(), False

    @property
    def words(self) -> Sequence[Words]:
        return list(map(tuple, self._codes))

    def read(self, given: Any) -> tuple[Row, NewWords | None]:
        values = self._in_order(given)
        if self._axes is not None:
            values = [values[axis] for axis in self._axes]
        if self._numbers_are_plain:
            for value in values:
                if not (isinstance(value, _NUMBERS) and -_LARGEST < value < _LARGEST):
                    break
            else:
                return tuple(values), None
        new: NewWords = {}
        return tuple([self._coded(axis, value, new) for axis, value in enumerate(values)]), new

    def keep(self, words: NewWords) -> None:
        for axis, word in words.items():
            if word is not None:
                self._codes[axis][word] = len(self._codes[axis])
            elif self._holds_numbers is not None:
                self._holds_numbers.add(axis)

    def _coded(self, axis: int, value: Any, new: NewWords) -> float:
        codes, name = self._codes[axis], self.row_names[axis]
        may_be_word = isinstance(value, str) or not self._numbers_are_plain
        if codes and may_be_word and value is not None and str(value) in codes:
            return FIRST_WORD + WORD_STEP * codes[str(value)]
        number, is_typed = number_of(value), self._holds_numbers is not None
        if number is None and not isinstance(value, str):
            raise InputError(f"{name} holds {value!r}. Give a number, text or None.")
        if number is not None and number != number:
            return MISSING_X
        if number is not None and not (is_typed and codes):
            if not -_LARGEST < number < _LARGEST:
                check_range(np.array([number]), [name])
            new[axis] = None
            return number
        if axis in (self._holds_numbers or ()):
            raise InputError(
                f"{name} has held numbers, and now holds {value!r}. With this learner and class, a "
                "feature holds one kind or the other. Write a missing value as None."
            )
        if not is_typed or len(codes) < MOST_TYPED_WORDS:
            new[axis] = str(value)
        return FIRST_WORD + WORD_STEP * len(codes)

    def contexts(self, rows: Floats) -> Rows:
        for axis, name in enumerate(self.row_names):
            if self._codes[axis] and (np.abs(rows[:, axis]) < _LARGEST).any():
                raise InputError(
                    f"{name} has held both numbers and words, and a predictor's feature holds only "
                    "one kind."
                )
        return super().contexts(rows)


class GameReader(Reader):
    """For the features that a player of a game sees. A row holds all, with 0 for the others."""

    def __init__(self, view: View) -> None:
        features, self._seen = view.grid.features, view.seen
        names = tuple(feature.name for feature in features)
        super().__init__(tuple(names[axis] for axis in view.seen), names)
        self._named, self._inputs = True, [Input.of(feature, True) for feature in features]
        self._coders = [ValueCoder(self._inputs[axis]) for axis in view.seen]

    @property
    def words(self) -> Sequence[Words]:
        return [feature.labels or () for feature in self._inputs]

    def read(self, given: Any) -> tuple[Row, NewWords | None]:
        row = [0.0] * len(self.row_names)
        for axis, coder, value in zip(self._seen, self._coders, self._in_order(given), strict=True):
            row[axis] = code if (code := coder.code(value)) == code else MISSING_X
        return tuple(row), None
