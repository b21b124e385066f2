"""The errors that selfplay raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A ValueError for input that selfplay refuses. The message gives the cause and the fix.

    Example:
        >>> sp.play("oneill", feedback="bandits")
        Traceback (most recent call last):
        selfplay.common.errors.InputError: Unknown feedback 'bandits'. Did you mean 'bandit'? ...
    """


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    choices = list(known)
    nearest = get_close_matches(str(name), choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    valid = f"Choose from: {', '.join(choices)}." if choices else "There are none."
    return InputError(f"Unknown {kind} {name!r}.{hint} {valid}")


class LearnerError(RuntimeError):
    """A RuntimeError for a learner that raised an error or returned an invalid strategy.

    Attributes:
        learner: The learner's name.
        seat: "a" or "b", if it was playing a match.
        round: The round in which it failed, counted from 1.
        traceback: The traceback of its error, as text.

    Example:
        >>> class Careless:
        ...     def start(self, contexts, actions, rng): ...
        ...     def strategy(self, context): return [1, 1]
        ...     def update(self, context, losses): ...
        >>> try:
        ...     sp.play(sp.Game(loss=np.eye(2)), "uniform", Careless(), rounds=5)
        ... except sp.LearnerError as error:
        ...     print(error.learner, error.seat, error.round)
        Careless b 1
    """

    def __init__(self, learner: str, round: int, traceback: str) -> None:
        super().__init__(learner, round, traceback)
        self.learner, self.round, self.traceback = learner, round, traceback
        self.seat = ""  # "a" or "b", once the match has said whose it was

    def in_seat(self, seat: int) -> "LearnerError":
        self.seat = "ab"[seat]
        return self

    def __str__(self) -> str:
        return f"{self.learner} failed in round {self.round}:\n{self.traceback}"


class StoppedError(RuntimeError):
    """The disk or the cluster failed. The message says what to mend; the command exits with 1."""
