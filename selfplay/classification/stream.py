"""Learners for live streams: predict, then learn. Each is a thin layer on a Player."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from selfplay.classification.targets import DEFAULT_LEVELS, Quantities, check_labels
from selfplay.classification.waiting import Stream
from selfplay.common.arrays import finite_floats
from selfplay.common.errors import InputError
from selfplay.live.options import Options


class Classifier(Stream):
    """Predicts one of `labels` for each input, and then learns the truth. It pickles and copies.

    learner, policies, feedback, seed: as in `classify`.
    features: how many values an input has, or their names. With names, it may be a dict. A value
        is a number, text, or None if it is missing. A name that a dict lacks is missing too.
    points, rounds: every possible input, and the length of the stream, if you know them.

    >>> model = sp.Classifier(["ham", "spam"], learner="ridge", features=["links", "sender"])
    >>> for links, sender, truth in [(0, "Ann", "ham"), (9, None, "spam")] * 20:
    ...     guess = model.predict({"links": links, "sender": sender})
    ...     model.learn(truth)
    >>> model.rounds, model.predict({"links": 7})
    (40, 'spam')
    """

    def __init__(self, labels: Sequence[Hashable], *, points: Any = None, **keywords: Any) -> None:
        self.labels = list(labels) if hasattr(labels, "__len__") else []
        if isinstance(labels, str) or not 2 <= len(self.labels) == len(set(self.labels)):
            raise InputError(f"labels must list two or more different labels, not {labels!r}.")
        check_labels(len(self.labels))
        rows = 1 - np.eye(len(self.labels))
        self._losses = dict(zip(self.labels, rows, strict=True))
        super().__init__(len(self.labels), True, Options.of(keywords), points)

    @property
    def mistakes(self) -> float:
        """Of the predictions whose outcome it has been told."""
        return self._suffered

    def probabilities(self, x: Any) -> dict[Hashable, float]:
        """The chance of each prediction. Asking changes nothing."""
        return dict(zip(self.labels, self.player.probabilities(x).tolist(), strict=True))

    def predict(self, x: Any) -> Hashable:
        """Draw a label. The prediction then waits for `learn`."""
        return self.labels[self.choose(x)]

    def learn(self, label: Hashable, x: Any = None) -> None:
        """Learn the true label of x. Leave x out only if no other input waits for its label.

        >>> model = sp.Classifier(["no", "yes"])
        >>> guesses = model.predict(0.1), model.predict(0.9)
        >>> model.learn("no", 0.1)
        >>> model.learn("yes")
        """
        self._check_label(label)
        self.charge(self._losses[label], x)

    def learn_loss(self, loss: float, x: Any = None, prediction: Hashable = None) -> None:
        """Under bandit feedback, learn a prediction's loss: from 0, if it was right, to 1.

        If several predictions wait, say which one is meant: by its x, and by its label too if
        different ones wait for that x.
        """
        if not self.bandit:
            raise InputError(
                'One loss is bandit feedback. Make the learner with feedback="bandit".'
            )
        given = finite_floats(loss, "The loss")
        if given.ndim or not 0 <= given <= 1:
            raise InputError(f"The loss must be one number from 0 to 1, not {loss!r}.")
        if prediction is not None:
            self._check_label(prediction)
        action = None if prediction is None else self.labels.index(prediction)
        self.charge_one(float(given), x, action)

    def _check_label(self, label: Hashable) -> None:
        if not isinstance(label, Hashable) or label not in self._losses:
            raise InputError(f"{label!r} is not among the labels {self.labels}. Add it there.")


class Regressor(Stream):
    """Predicts one of `levels` evenly spaced values over `span`, and then learns the truth.

    loss: "absolute" or "squared". The other keywords are Classifier's.

    >>> model = sp.Regressor((0, 10), levels=3)
    >>> for x in np.random.default_rng(0).random(1000):
    ...     guess = model.predict(x)
    ...     model.learn(10 if x > 0.5 else 5)
    >>> model.predict(0.1), model.predict(0.9)
    (5.0, 10.0)
    """

    def __init__(
        self,
        span: tuple[float, float],
        *,
        loss: str = "absolute",
        levels: int = DEFAULT_LEVELS,
        points: Any = None,
        **keywords: Any,
    ) -> None:
        self.levels = Quantities.of(span, levels, loss)
        super().__init__(len(self.levels.values), False, Options.of(keywords), points)

    @property
    def total_loss(self) -> float:
        """Of the predictions whose outcome it has been told, in the target's units."""
        return self._suffered * self.levels.unit

    def predict(self, x: Any) -> float:
        """Draw a level. The prediction then waits for `learn`."""
        return float(self.levels.values[self.choose(x)])

    def learn(self, target: float, x: Any = None) -> None:
        """Learn the true value at x. Leave x out only if no other input waits for its value."""
        given = finite_floats(target, "The target")
        if given.ndim:
            raise InputError(f"The target must be one number, not {target!r}.")
        self.charge(self.levels.losses(given), x)
