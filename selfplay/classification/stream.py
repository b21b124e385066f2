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
    """An online classifier for a live stream: it predicts a label, and then learns the true one.

    It can be copied and pickled at any time.

    Args:
        labels: The possible labels, two or more. Under bandit feedback they may be any actions.
        points: Every possible input, for a learner that needs a finite class, such as `halving`.
        **keywords: Any of the keyword arguments below.

    Keyword Args:
        learner, policies, feedback, seed: As in `sp.classify`.
        features: The names of an input's features, or their number, as in `sp.Player`.
        rounds: The length of the stream, if you know it. Any further round is then refused.

    Attributes:
        labels: The possible labels.
        rounds: The number of labels or losses that it has learned from.
        mistakes: The total loss of the predictions that have had their feedback.

    Example:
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
        """Compute the probability of each prediction, without changing the model.

        Args:
            x: An input, as in `Player.act`.

        Returns:
            A dict from each label to its probability.
        """
        return dict(zip(self.labels, self.player.probabilities(x).tolist(), strict=True))

    def predict(self, x: Any) -> Hashable:
        """Draw a prediction. The model keeps it in memory until its feedback arrives.

        Args:
            x: An input, as in `Player.act`.

        Returns:
            One of `labels`.
        """
        return self.labels[self.choose(x)]

    def learn(self, label: Hashable, x: Any = None) -> None:
        """Learn the true label of an input.

        Args:
            label: The true label.
            x: The input. Leave it out if only one input is waiting for its label. Under full
                feedback it may be an input that was never predicted, which adds nothing to
                `mistakes`.

        Example:
            >>> model = sp.Classifier(["no", "yes"])
            >>> guesses = model.predict(0.1), model.predict(0.9)
            >>> model.learn("no", 0.1)
            >>> model.learn("yes")
        """
        self._check_label(label)
        self.charge(self._losses[label], x)

    def learn_loss(self, loss: float, x: Any = None, prediction: Hashable = None) -> None:
        """Learn the loss of one prediction, under bandit feedback.

        Args:
            loss: A number from 0, for a right prediction, to 1.
            x: The input. Leave it out if only one input is waiting for its loss.
            prediction: The predicted label. Give it if different predictions wait for the same x.
        """
        if not self.bandit:
            raise InputError(
                'A single loss needs bandit feedback. Make the learner with feedback="bandit".'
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
    """Online regression for a live stream: it predicts a value, and then learns the true one.

    Each prediction comes from a grid of evenly spaced values.

    Args:
        span: The least and the greatest value of the grid.
        loss: "absolute" or "squared", for the error in the target's units.
        levels: The number of values in the grid.
        points: Every possible input, for a learner that needs a finite class.
        **keywords: The keyword arguments of `sp.Classifier`.

    Attributes:
        rounds: The number of targets that it has learned from.
        total_loss: The total loss of the predictions that have had their feedback.

    Example:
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
        """Draw a prediction. The model keeps it in memory until its target arrives.

        Args:
            x: An input, as in `Player.act`.

        Returns:
            One of the grid's values.
        """
        return float(self.levels.values[self.choose(x)])

    def learn(self, target: float, x: Any = None) -> None:
        """Learn the true value at an input.

        Args:
            target: The true value.
            x: The input. Leave it out if only one input is waiting for its target.
        """
        given = finite_floats(target, "The target")
        if given.ndim:
            raise InputError(f"The target must be one number, not {target!r}.")
        self.charge(self.levels.losses(given), x)
