"""What one match gives."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.common.text_table import Brief, TextTable
from selfplay.games.game import Game
from selfplay.games.policies import class_of, classes_of, is_built_in
from selfplay.games.policies.base import PolicyClass
from selfplay.games.prediction.predictor import Predictor, seat_of
from selfplay.games.solving.nearest_mix import learned_predictor
from selfplay.match.settings import CURVES, Settings

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class _FoundOnFirstUse:
    """The field `value_loss`, which may be given as a function that finds it."""

    def __set__(self, result: "Result", value: float | Callable[[], float]) -> None:
        vars(result)["value_loss"] = value

    def __get__(self, result: "Result | None", owner: type) -> float:
        if result is None:
            raise AttributeError("value_loss")  # so the dataclass gives it no default
        if callable(value := vars(result)["value_loss"]):
            self.__set__(result, value := value())
        return float(value)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The result of one match, as `sp.play` returns it. All numbers are in the game's units.

    Attributes:
        value_loss, value_payoff: The game's value V for the two policy classes, as A's loss and as
            A's payoff. Solving can take longer than playing, so it is computed when first read.
        average_loss, average_payoff: A's mean loss and mean payoff over the rounds.
        regret_a, regret_b: Each player's total loss, minus that of the best policy of its class on
            the same rounds. On a continuous context, that policy switches on a grid of up to 1,024
            cells that subdivides the bins.
        frequencies_a, frequencies_b: Each player's average strategy, shaped [context…, action]. For
            `tabular` it is how often each action was played in each context, and uniform in a
            context that never occurred. For other classes it is the mean of the policies drawn.
        latest_a, latest_b: Each player's last iterate, which is its strategy after the last update.
            They are None in a match that a version before 0.3.0 stored.
        nash_gap: The Nash gap of the average strategies, which is what both players together would
            gain by best responses within their classes. It equals OpenSpiel's NashConv, which is
            twice its exploitability.
        latest_gap: The Nash gap of the last iterates.
        nash_gap_bounds: A lower and an upper bound on the gap. They differ only for halfspaces on a
            continuous context, where `nash_gap` is the upper one.
        exact: False if the gaps and regrets are only lower bounds. That happens if a class has a
            heuristic best response, or if a learner reads a continuous context and is evaluated at
            finitely many points of it.
        value_estimated: Whether V is only an estimate, because a best response is a heuristic.
        rounds: The number of rounds played.
        checkpoints: The rounds at which the measures were taken. Each curve has an entry for each.
        average_loss_curve, regret_a_curve, regret_b_curve, nash_gap_curve, latest_gap_curve: The
            measures above at every checkpoint.
        nash_gap_low_curve, latest_gap_low_curve: The lower bounds on the two gaps.
        measures: The curves of your own measures, by name.
        curves: The curves of the built-in measures and of your own, by name.
        frequencies_a_curve, frequencies_b_curve: The average strategies at every checkpoint, shaped
            [checkpoint, tracked context, action].
        tracked: The contexts that those two curves follow. They are all, or the 128 likeliest.
        profile_a, profile_b: On a continuous context, the average strategies on equal slices of
            each feature, which shows where a policy switches inside a bin.
        trajectory_a, trajectory_b: The iterates in the likeliest context, shaped [round, action].
        trajectory_rounds: The rounds of those iterates. There are up to 1,000 under expected and
            exact feedback, and otherwise they are the checkpoints.
        moves: With `record=True`, a data frame with a row for each round. Its columns are `round`,
            `context`, the actions `a` and `b`, and A's `payoff`.
        game, policies, settings, a, b, seed: The game, the names of the policy classes, the
            settings, the agents' names and the seed.

    Example:
        >>> result = sp.play("penalty-kicks", "hedge", checkpoints=[10, 100, 1000])
        >>> result.rounds, result.nash_gap_curve.shape, result.settings.feedback
        (1000, (3,), 'full')
    """

    a: str
    b: str
    seed: int
    sense: Literal["payoff", "loss"]
    checkpoints: Ints  # by default, two for each doubling of the rounds
    average_loss_curve: Floats
    regret_a_curve: Floats
    regret_b_curve: Floats
    # The gap is exact, and equals its lower bound, unless lines split continuous bins.
    nash_gap_curve: Floats  # of the frequencies; the upper bound
    nash_gap_low_curve: Floats
    latest_gap_curve: Floats  # of the strategies after the last update; the upper bound
    latest_gap_low_curve: Floats
    frequencies_a: Floats  # [context…, action]
    frequencies_b: Floats
    tracked: Ints  # the cells that the next two curves follow: all, or the 128 likeliest
    frequencies_a_curve: Floats  # [checkpoint, tracked cell, action]
    frequencies_b_curve: Floats
    # In a continuous game, the frequencies' mean on equal slices of each feature's range,
    # which shows switches inside bins. Shaped [slice…, action]; else the frequencies themselves.
    profile_a: Floats
    profile_b: Floats
    # The latest strategy in the likeliest cell: at up to 1,000 rounds under expected and exact
    # feedback, and at the checkpoints otherwise.
    trajectory_rounds: Ints
    trajectory_a: Floats  # [round, action]
    trajectory_b: Floats
    game: Game
    settings: Settings
    value_loss: _FoundOnFirstUse = _FoundOnFirstUse()  # V, as A's loss
    measures: dict[str, Floats] = field(default_factory=dict)  # the user's, each a curve
    # False if the gaps and regrets are only lower bounds: a class has a heuristic best response, or
    # a learner reads x and is judged on slices of the bins.
    exact: bool = True
    value_estimated: bool = False  # by such a heuristic
    policies: tuple[str, str] = ("tabular", "tabular")  # the names of the two classes
    _classes: tuple[PolicyClass, ...] = ()  # which a match that was stored or pickled lacks
    # The strategies after the last update, shaped as the frequencies. Stores of formats 1 and 2
    # did not keep them.
    latest_a: Floats | None = None
    latest_b: Floats | None = None
    moves: "pd.DataFrame | None" = None  # with `record`: round, context, a, b and A's payoff
    holdout: Floats | None = None  # the fields of a HeldOut, if the experiment held rows out

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"value_loss": self.value_loss, "_classes": ()}

    @property
    def classes(self) -> tuple[PolicyClass, ...]:
        return tuple(map(self._class_of, (0, 1)))

    def _class_of(self, seat: int) -> PolicyClass:
        policy_class, view = self.policies[seat], self.game.views[seat]
        if self._classes:
            return self._classes[seat]
        if is_built_in(policy_class):
            return class_of(view, policy_class)
        if view.grid.is_product:  # whatever the class was, the frequencies say it all
            return class_of(view, "tabular")
        raise InputError(
            f"The class {policy_class} is your own code, which a stored match does not keep. Give "
            "it again, as in result.with_policies(…), or run the experiment again: its matches are "
            "reused."
        )

    def with_policies(self, policies: Any) -> "Result":
        """Give a stored match its policy classes again, so that `predictor` can use them.

        The store does not keep a scikit-learn model or a class of your own.

        Args:
            policies: The policy classes, as in `sp.solve`.

        Returns:
            A copy of the result.
        """
        return replace(self, _classes=classes_of(self.game, policies))

    def predictor(self, player: str) -> Predictor:
        """Make a player's average strategy into a function of new rows.

        Args:
            player: "a" or "b".

        Returns:
            A `Predictor`. It is the mixture of the class's policies that is nearest to the average
            strategy.
        """
        seat = seat_of(player)
        played, actions = (
            ((self.frequencies_a, self.profile_a), self.game.actions_a),
            ((self.frequencies_b, self.profile_b), self.game.actions_b),
        )[seat]
        return learned_predictor(self._class_of(seat), self.game.probs, *played, actions)

    def plot(self, name: str | None = None) -> "Figure":
        """Draw a figure of the match.

        Args:
            name: The name of one of a run's figures, such as "loss", "regret" or "latest-gap".
                docs/reference/report.md lists them. The default shows the Nash gaps.

        Returns:
            A new matplotlib Figure.

        Example:
            >>> sp.play("oneill", "hedge", rounds=100).plot("regret").axes[0].get_ylabel()
            'total regret / √n'
        """
        from selfplay.report.one_match import figures_of_match

        return figures_of_match(self, name).plot(name)

    @property
    def curves(self) -> dict[str, Floats]:
        """Every measure by its name, ours and then the user's."""
        return {name: getattr(self, f"{name}_curve") for name in CURVES} | self.measures

    @property
    def rounds(self) -> int:
        return int(self.checkpoints[-1])

    @property
    def value_payoff(self) -> float:
        return 0.0 - self.value_loss

    @property
    def average_loss(self) -> float:
        return float(self.average_loss_curve[-1])

    @property
    def average_payoff(self) -> float:
        return 0.0 - self.average_loss

    @property
    def regret_a(self) -> float:
        return float(self.regret_a_curve[-1])

    @property
    def regret_b(self) -> float:
        return float(self.regret_b_curve[-1])

    @property
    def nash_gap(self) -> float:
        return float(self.nash_gap_curve[-1])

    @property
    def nash_gap_bounds(self) -> tuple[float, float]:
        return float(self.nash_gap_low_curve[-1]), self.nash_gap

    @property
    def latest_gap(self) -> float:
        return float(self.latest_gap_curve[-1])

    def _gap_text(self, name: str, checkpoint: int = -1) -> str:
        low, high = (self.curves[curve][checkpoint] for curve in (f"{name}_low", name))
        if not self.exact:
            return f"at least {low:.3g}"
        return f"{high:.3g}" if low == high else f"{low:.3g} to {high:.3g}"

    def _in_own_sense(self, loss: float) -> str:
        """With enough digits to tell the average from V."""
        distance = abs(self.average_loss - self.value_loss)
        digits = 3 + math.log10(abs(loss) / distance + 1) if distance else 0
        return f"{0.0 - loss if self.sense == 'payoff' else loss:.{min(max(int(digits), 6), 15)}g}"

    def _value_text(self) -> str:
        return f"V {'about ' * self.value_estimated}{self._in_own_sense(self.value_loss)}"

    def _repr_html_(self) -> str:
        """The last checkpoint, a few earlier ones, and the main figure."""
        from selfplay.report.one_match import figures_of_match

        least, count = "" if self.exact else "at least ", len(self.checkpoints)
        header = [
            "Round",
            f"Average {self.sense}",
            "Nash gap",
            "Last-iterate gap",
            "Regret A",
            "Regret B",
        ]
        rows = [
            [
                f"{self.checkpoints[i]:,}",
                self._in_own_sense(self.average_loss_curve[i]),
                self._gap_text("nash_gap", i),
                self._gap_text("latest_gap", i),
                *(f"{least}{curve[i]:.3g}" for curve in (self.regret_a_curve, self.regret_b_curve)),
                *(f"{curve[i]:.3g}" for curve in self.measures.values()),
            ]
            for i in reversed(range(count - 1, -1, -math.ceil(count / 6)))
        ]
        title = f"{self.a} v {self.b}, seed {self.seed}: {self._value_text()}"
        table = TextTable("", [*header, *self.measures], rows, 0)
        return Brief(title, tables=[table]).html(figures_of_match(self, None).html())

    def __repr__(self) -> str:
        return (
            f"<Result {self.a} v {self.b}, {self.rounds:,} rounds: average {self.sense} "
            f"{self._in_own_sense(self.average_loss)}, {self._value_text()}, "
            f"Nash gap {self._gap_text('nash_gap')}>"
        )
