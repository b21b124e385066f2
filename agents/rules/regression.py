"""Online ridge regression of each action's loss on the features, whatever their units or kinds."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay.common.arrays import Floats, Ints
from selfplay.games.contexts import MISSING_X, Contexts, View
from selfplay.kernels import struct
from selfplay.kernels.maths import dot, fill, natural

CLIP = 5.0  # standard deviations: an outlier counts as no further out than this
FLAG = 2.0  # a flag that is up half of the time then varies as a standardised number does
WORDS_A_FEATURE = 128  # later words get no flag
MAX_WORDS = 512  # of all the features together


@struct
class Terms(NamedTuple):
    """Turns x into the *terms* of the regression, from the inputs that it has noted so far.

    The terms are 1, each number standardised, and a flag for each word and for a missing value.
    A flag is added when its word first comes, so the words need not be known in advance.
    """

    axes: Ints  # the features that the player sees
    is_text: NDArray[np.bool_]  # [feature]: whether its numbers are the codes of words
    moments: Floats  # [axis, 3]: how many numbers have come, their mean and standard deviation
    words: Ints  # [axis]: how many have a flag
    flags: Floats  # [flag, 2]: its feature, and the value that raises it
    counts: Ints  # of all flags, and of those for words
    terms: Floats  # of the last x that was encoded

    def is_number(self, axis: int, value: float) -> bool:
        """A missing value lies below every number. A word of a live stream lies above them all."""
        return abs(value) < -MISSING_X and not self.is_text[axis]

    def encode(self, x: Floats) -> int:
        """Write the terms of x, and give how many are in use."""
        terms, first_flag = self.terms, 1 + len(self.axes)
        terms[0] = 1.0
        for i in range(len(self.axes)):
            axis, mean, deviation = natural(self.axes[i]), self.moments[i, 1], self.moments[i, 2]
            varies = deviation > 0 and self.is_number(axis, x[axis])
            terms[1 + i] = min(max((x[axis] - mean) / deviation, -CLIP), CLIP) if varies else 0.0
        for flag in range(self.counts[0]):
            terms[first_flag + flag] = FLAG * (x[int(self.flags[flag, 0])] == self.flags[flag, 1])
        return natural(first_flag + self.counts[0])

    def note(self, x: Floats) -> None:
        for i in range(len(self.axes)):
            axis = natural(self.axes[i])
            if x[axis] == MISSING_X:
                self.add_flag(axis, MISSING_X)
            elif self.is_number(axis, x[axis]):
                moments = self.moments[i]
                count, step = moments[0] + 1, x[axis] - moments[1]
                moments[0] = count
                moments[1] += step / count
                # Welford's update with no squares, which would overflow in very large units.
                spread = math.hypot(moments[2], step / math.sqrt(count))
                moments[2] = spread * math.sqrt((count - 1) / count)
            elif self.words[i] < WORDS_A_FEATURE and self.counts[1] < MAX_WORDS:
                added = self.add_flag(axis, x[axis])
                self.words[i] += added
                self.counts[1] += added

    def add_flag(self, axis: int, value: float) -> bool:
        """Whether it is new."""
        for flag in range(self.counts[0]):
            if self.flags[flag, 0] == axis and self.flags[flag, 1] == value:
                return False
        self.flags[self.counts[0], 0], self.flags[self.counts[0], 1] = axis, value
        self.counts[0] += 1
        return True


@struct
class Regression(NamedTuple):
    """Recursive least squares on loss − ½, so an untried action is predicted to lose ½.

    Actions that are always observed together share one matrix. Otherwise each has its own.
    """

    encoder: Terms
    weights: Floats  # [action, term]
    inverses: Floats  # [matrix, term, term]: of penalty·I + Σ terms·termsᵀ
    gain: Floats  # [term]: how the weights move, for each unit of error on the last input

    def predict(self, x: Floats, out: Floats) -> int:
        """Write each action's predicted loss − ½, and return the first action with the lowest."""
        terms, best = self.encoder.terms[: self.encoder.encode(x)], 0
        for action in range(len(out)):
            out[action] = dot(terms, self.weights[action])
            best = action if out[action] < out[best] else best
        return best

    def add(self, x: Floats, matrix: int) -> int:
        """Take in an input, and give its number of terms. Then `fit` the matrix's actions."""
        self.encoder.note(x)
        count = self.encoder.encode(x)
        terms, gain, inverse = self.encoder.terms[:count], self.gain[:count], self.inverses[matrix]
        fill(gain, 0.0)
        for i in range(count):
            term, row = terms[i], inverse[i]
            for j in range(count if term else 0):
                gain[j] += term * row[j]
        scale = 1 / math.sqrt(1 + dot(terms, gain))
        for i in range(count):
            gain[i] *= scale
        for i in range(count):  # Sherman and Morrison's update, in a form that stays symmetric
            factor, row = gain[i], inverse[i]
            for j in range(count):
                row[j] -= factor * gain[j]
        for i in range(count):
            gain[i] *= scale
        return count

    def fit(self, count: int, action: int, loss: float) -> None:
        weights = self.weights[action]
        error = loss - 0.5 - dot(self.encoder.terms[:count], weights)
        for i in range(count):
            weights[i] += error * self.gain[i]


def _is_text(grid: Contexts) -> NDArray[np.bool_]:
    """The levels of a small finite grid count as words, since their numbers may mean nothing."""
    few = WORDS_A_FEATURE if grid.is_product and not grid.continuous else 0
    return np.array([f.text or len(f) <= few for f in grid.features], dtype=bool)


def most_terms(view: View) -> int:
    """An upper bound on the number of regression terms."""
    missing = words = 0
    for axis, is_text in zip(view.seen, _is_text(view.grid)[list(view.seen)], strict=True):
        feature = view.grid.features[axis]
        if feature.edges is None:
            missing += feature.has_missing
            words += min(len(feature), WORDS_A_FEATURE) if is_text else 0
        elif (
            feature.edges[0] == MISSING_X
        ):  # the inputs are not known in advance, so anything may come
            missing, words = missing + 1, words + WORDS_A_FEATURE
    return 1 + len(view.seen) + missing + min(words, MAX_WORDS)


def new_regression(view: View, penalty: float, matrices: int) -> Regression:
    axes, terms = len(view.seen), most_terms(view)
    encoder = Terms(
        np.array(view.seen, dtype=np.int64),
        _is_text(view.grid),
        moments=np.zeros((axes, 3)),
        words=np.zeros(axes, dtype=np.int64),
        flags=np.zeros((terms - 1 - axes, 2)),
        counts=np.zeros(2, dtype=np.int64),
        terms=np.zeros(terms),
    )
    weights, inverses = np.zeros((view.actions, terms)), np.zeros((matrices, terms, terms))
    inverses[:, range(terms), range(terms)] = 1 / penalty
    return Regression(encoder, weights, inverses, np.zeros(terms))
