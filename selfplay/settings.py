"""How a match is played."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

from selfplay.games.errors import InputError, unknown

FEEDBACKS = ("full", "bandit", "expected")
UPDATES = ("simultaneous", "alternating")
AVERAGINGS = ("uniform", "linear", "quadratic")
MAX_ROUNDS = 10**12
MAX_SEED = 2**63 - 1


@dataclass(frozen=True)
class Settings:
    rounds: int
    feedback: str = "full"
    updates: str = "simultaneous"
    averaging: str = "uniform"

    def __post_init__(self) -> None:
        object.__setattr__(self, "rounds", whole_number(self.rounds, "rounds", 1, MAX_ROUNDS))
        for kind, known in (
            ("feedback", FEEDBACKS),
            ("updates", UPDATES),
            ("averaging", AVERAGINGS),
        ):
            if getattr(self, kind) not in known:
                raise unknown(kind, getattr(self, kind), known)


def whole_number(value: Any, what: str, low: int, high: int) -> int:
    """`value` as an int. 1e6 counts as whole."""
    number: Any = value
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not low <= number <= high
        or number % 1
    ):
        raise InputError(f"{what} must be a whole number from {low} to {high:,}, not {value!r}.")
    return int(number)
