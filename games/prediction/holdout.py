"""How two strategies do on rows that they were not made from."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.common.text import counted, number, precise, quoted_list
from selfplay.games.game import Game
from selfplay.games.policies.base import PolicyClass
from selfplay.games.prediction.predictor import Predictor
from selfplay.games.rows import Rows
from selfplay.games.strategy import Play

HALVINGS = 4  # whose mean is the low estimate


class HeldOut(NamedTuple):
    """How two strategies do on held-out rows, as `sp.evaluate` returns it.

    The true Nash gap lies between the two estimates on average, but they are not a confidence
    interval.

    Attributes:
        average_loss, average_payoff: A's mean loss and mean payoff on the test rows.
        nash_gap: The high estimate. It uses best responses to the test rows themselves, which
            overfit them. It is inf if a class has only a heuristic best response.
        nash_gap_low: The low estimate. Best responses are fitted to half of the test rows and
            scored on the other half. It is the mean over four such splits, and at least 0.

    Example:
        >>> train, test = sp.Game(loss=np.ones((10, 2, 2)), x=range(10)).split(0.3)
        >>> sp.evaluate(sp.solve(train, "stumps"), test)
        HeldOut(average_loss=1.0, nash_gap=0.0, nash_gap_low=0.0)
    """

    average_loss: float
    nash_gap: float  # against best responses to these very rows; inf if one is a heuristic
    nash_gap_low: float  # against those to one half of them, scored on the other half

    @property
    def average_payoff(self) -> float:
        return 0.0 - self.average_loss

    def record(self) -> dict[str, float | None]:
        return {
            "average_loss": self.average_loss,
            "average_payoff": self.average_payoff,
            "nash_gap": self.nash_gap if self.nash_gap < math.inf else None,
            "nash_gap_low": self.nash_gap_low,
        }

    @classmethod
    def of_record(cls, record: Mapping[str, Any]) -> "HeldOut":
        return cls(*(math.inf if record[name] is None else record[name] for name in cls._fields))

    def gap_text(self) -> str:
        low, high = number(self.nash_gap_low, 2), number(self.nash_gap, 2)
        return f"{low} to {high}" if self.nash_gap < math.inf else f"{low} or more"

    def sentence(self, test: Game) -> str:
        average = precise(test.in_own_sense(self.average_loss), test.range / 1000, zeros=True)
        return (
            f"On {counted(test.grid.size, 'held-out row')}, A's average {test.sense} is {average}, "
            f"and the Nash gap is estimated at {self.gap_text()}."
        )


def evaluate(played: Any, test: Game) -> HeldOut:
    """Estimate the loss and the Nash gap of two strategies on held-out rows.

    Both players act by their predictors.

    Args:
        played: A `Solution` from `sp.solve`, or a `Result` from `sp.play`.
        test: A `Game` on other rows with the same features and actions, such as the second game
            that `Game.split` returns.

    Returns:
        A `HeldOut`, with A's average loss and a low and a high estimate of the gap.

    Example:
        >>> x = np.linspace(0, 1, 200)
        >>> game = sp.Game(loss=[[[w, 0], [0, 1 - w]] for w in x], x=x)
        >>> train, test = game.split(0.3)
        >>> held = sp.evaluate(sp.solve(train, "stumps"), test)
        >>> held.nash_gap_low <= held.nash_gap < 0.05
        True
    """
    if not hasattr(played, "predictor"):
        raise InputError(
            f"evaluate takes what sp.solve or sp.play gives, not a {type(played).__name__}. For "
            "the matches of sp.run, loop over them, or give it holdout=."
        )
    models = [played.predictor(seat) for seat in "ab"]
    test = _aligned(test, played.game, {name for model in models for name in model.features})
    a, b = (model.predict_proba(_frame(test)) for model in models)
    centre = float(np.median(test.flat_loss))  # so that an offset costs no digits
    loss = test.flat_loss - centre
    costs = np.einsum("cab,cb->ca", loss, b), -np.einsum("cab,ca->cb", loss, a)
    high = low = 0.0
    for policy_class, cost, mix, model in zip(played.classes, costs, (a, b), models, strict=True):
        extra = test.probs[:, None] * (cost - (cost * mix).sum(1, keepdims=True))
        high += (
            max(-float(policy_class.on(test.grid).least_cost(extra)), 0)
            if policy_class.exact
            else math.inf
        )
        low += _gain_across_halves(policy_class, test, extra, model.actions)
    average = centre + float(test.probs @ (costs[0] * a).sum(1))
    return HeldOut(average, high, min(max(low, 0.0), high))


def _gain_across_halves(
    policy_class: PolicyClass, test: Game, extra: Floats, actions: tuple[str, ...]
) -> float:
    frame, rng, gain = _frame(test), np.random.default_rng(0), 0.0
    for _ in range(HALVINGS):
        halves = np.array_split(rng.permutation(len(frame)), 2)
        for fitted_on, scored_on in (halves, halves[::-1]):
            half = policy_class.on(Rows.of(frame.iloc[fitted_on]))
            taken, policy = half.responses(extra[fitted_on])[0]
            play = Play.of(half.view, taken[None], np.ones(1))._replace(fitted=(policy,))
            chances = Predictor.of(half, play, actions).predict_proba(frame.iloc[scored_on])
            gain -= float((chances * extra[scored_on]).sum()) / HALVINGS
    return gain


def _frame(game: Game) -> Any:
    assert isinstance(game.grid, Rows)
    return game.grid.frame()


def _aligned(test: Any, train: Game, needed: set[str]) -> Game:
    """With the training game's features, in their order."""
    if not isinstance(test, Game) or test.grid.is_product or test.grid.size < 2:
        raise InputError("The test must be a game on two or more rows of data, as `split` gives.")
    if (test.actions_a, test.actions_b) != (train.actions_a, train.actions_b):
        raise InputError("The test game must have the same actions, in the same order.")
    frame, names = _frame(test), [feature.name for feature in train.grid.features]
    if lacking := sorted(needed - set(frame)):
        raise InputError(f"The test game lacks the features {quoted_list(lacking)}.")
    return test.replace(x=frame.reindex(columns=names), sees_a=None, sees_b=None)
