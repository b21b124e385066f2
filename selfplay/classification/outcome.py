"""What one run gives: the learner's loss beside that of the best hypothesis in hindsight."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from selfplay.common.arrays import Floats, Ints
from selfplay.common.text import counted
from selfplay.games.policies.base import PolicyClass

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EVEN_CHECKPOINTS = 16


@dataclass(frozen=True, eq=False, repr=False)
class Outcome:
    """The result of `sp.classify` or `sp.regress`. Losses are totals, in the target's units.

    Attributes:
        total_loss, mistakes: The learner's total loss, under two names.
        best_in_class: The total loss of the best hypothesis of the class in hindsight.
        regret: `total_loss` minus `best_in_class`.
        exact: False if a heuristic found that hypothesis. The regret is then a lower bound.
        rounds: The number of rounds played.
        predictions: The learner's prediction in each round.
        order: The row of the data that each round played.
        checkpoints: The rounds at which the curves were measured. The last round is always one.
        loss_curve, best_curve, regret_curve: The three totals at each checkpoint.
        notes: Remarks on the data and on what the learner was told.
        learner, policies, features, feedback, loss, seed: How the run was set up.

    Example:
        >>> outcome = sp.classify("noisy", rounds=1000)
        >>> outcome.regret == outcome.mistakes - outcome.best_in_class == outcome.regret_curve[-1]
        np.True_
    """

    learner: str
    policies: str
    features: tuple[str, ...]
    feedback: str
    loss: str  # "zero-one", "absolute", "squared", or "given" by an adversary
    seed: int
    predictions: NDArray[Any]  # in the order played
    order: Ints  # the row of the data that each round played
    checkpoints: Ints  # the powers of two, and rounds at even steps
    loss_curve: Floats
    best_curve: Floats  # of the best hypothesis for the rounds up to each checkpoint
    exact: bool  # otherwise a heuristic found that hypothesis, and the regret is a lower bound
    within_class: bool  # whether the learner played the class's hypotheses
    read: str  # what was read from the file, if there was one
    notes: tuple[str, ...]

    @property
    def rounds(self) -> int:
        return len(self.predictions)

    @property
    def total_loss(self) -> float:
        return _plain(self.loss_curve[-1])

    mistakes = total_loss

    @property
    def best_in_class(self) -> float:
        return _plain(self.best_curve[-1])

    @property
    def regret_curve(self) -> Floats:
        return self.loss_curve - self.best_curve

    @property
    def regret(self) -> float:
        return _plain(self.regret_curve[-1])

    @property
    def title(self) -> str:
        features = self.features
        named = features[0] if len(features) == 1 else f"{len(features):,} features"
        policies = self.policies
        if features and policies != "constant" and "@" not in policies:
            policies += f" of {named}"
        rounds = counted(self.rounds, "round")
        return f"{self._pairing(policies)}, {self.feedback} feedback, {rounds}"

    def _pairing(self, policies: str) -> str:
        return f"{self.learner} {'on' if self.within_class else 'compared with'} {policies}"

    @property
    def measure(self) -> str:
        """What the losses count."""
        if self.loss == "zero-one":
            return "Expected mistakes" if self.learner == "weighted-majority" else "Mistakes"
        return "Loss" if self.loss == "given" else f"{self.loss.capitalize()} loss"

    def to_json(self) -> dict[str, Any]:
        """Collect the totals and the settings in a form that JSON can hold.

        Returns:
            The dict that `selfplay classify --json` prints.
        """
        figures = ("rounds", "mistakes", "best_in_class", "regret", "exact")
        setting = ("learner", "policies", "features", "feedback", "loss", "seed", "notes")
        return {name: getattr(self, name) for name in (*figures, *setting)}

    def figure(self) -> "Figure":
        """Draw the regret and both total losses against the round.

        Returns:
            A new matplotlib Figure.
        """
        from selfplay.classification.figure import regret_figure  # matplotlib is slow to import

        curves = self.checkpoints, self.loss_curve, self.best_curve
        return regret_figure(self.title, self.learner, self.measure, *curves, self.exact)

    def __repr__(self) -> str:
        what = "mistakes" if self.loss == "zero-one" else "loss"
        at_most, at_least = ("", "") if self.exact else ("at most ", "at least ")
        return (
            f"<Outcome {self._pairing(self.policies)}, {self.rounds:,} rounds: {what} "
            f"{self.total_loss:.7g}, best in class {at_most}{self.best_in_class:.7g}, "
            f"regret {at_least}{self.regret:.7g}>"
        )


def _plain(value: float) -> float:
    """A count as an int."""
    return int(value) if value % 1 == 0 and abs(value) < 2**53 else float(value)


def checkpoints(rounds: int) -> Ints:
    even = -(-rounds * np.arange(1, EVEN_CHECKPOINTS + 1) // EVEN_CHECKPOINTS)
    return np.union1d(2 ** np.arange(rounds.bit_length()), even)


def hindsight(policies: PolicyClass, cells: Ints, losses: Floats) -> Floats:
    """The least total loss of any hypothesis, over the rounds up to each checkpoint."""
    stops, least = checkpoints(len(cells)), []
    costs, rivals = np.zeros((policies.view.grid.size, losses.shape[1])), []
    for start, stop in zip([0, *stops], stops, strict=False):
        for action, column in enumerate(losses[start:stop].T):
            np.add.at(costs[:, action], cells[start:stop], column)
        if policies.exact:
            least.append(policies.least_cost(costs))
        else:  # what a heuristic finds for one checkpoint may be the best that it has for another
            taken = policies.best_response(costs)[cells]
            rivals.append(losses[np.arange(len(cells)), taken].cumsum()[stops - 1])
    return np.array(least) if policies.exact else np.min(rivals, axis=0)
