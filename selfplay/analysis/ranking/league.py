"""A league's ranking, with the mix that nobody beats and its certificate."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from selfplay.analysis.ranking.methods import METHODS, Method
from selfplay.analysis.ranking.ranking import Ranking

if TYPE_CHECKING:
    import pandas as pd


class Step(NamedTuple):
    """What was known after so many battles. One of the two figures is NaN."""

    battles: int
    estimate: float  # by how much the search thought that somebody might beat its mix
    bound: float  # what the attempt had proved
    attempt: int  # how many had begun


class FailedBattle(NamedTuple):
    a: str
    b: str
    seed: int
    context: str | None
    traceback: str

    @property
    def error(self) -> str:
        return self.traceback.strip().rpartition("\n")[2]

    @property
    def which(self) -> str:
        context = "" if self.context is None else f", context {self.context}"
        return f"{self.a} against {self.b}, seed {self.seed}{context}"

    @property
    def told(self) -> str:
        return f"{self.which}:\n{self.traceback.rstrip()}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LeagueRanking(Ranking):
    mix: dict[Any, float]  # the weight of each member, heaviest first
    bound: float  # with 95% confidence, no finisher's advantage over the mix exceeds it
    within: float | None  # the bound that was asked for
    ended: bool  # and was not stopped early
    log: "pd.DataFrame"  # a row for each battle that counts
    unchecked: int  # of those, the stored ones that no replay could confirm
    unchecked_since: str | None  # when the first of them was played, if the store knows
    failures: tuple[FailedBattle, ...]
    steps: tuple[Step, ...]
    versions: Mapping[str, str]

    @property
    def certified(self) -> bool:
        return self.within is not None and self.bound <= self.within

    @property
    def battles(self) -> int:
        return len(self.log)

    @property
    def methods(self) -> tuple[Method, ...]:
        """The mix takes the place of the Nash weights."""
        return tuple(method for method in METHODS if method.key != "nash_weight")

    def weight_of(self, name: str) -> float:
        return next((weight for member, weight in self.mix.items() if str(member) == name), 0.0)

    def rows(self) -> list[dict[str, Any]]:
        return [
            row | {"mix": self.weight_of(one.agent), "status": one.status, "reason": one.reason}
            for row, one in zip(super().rows(), self.standings, strict=True)
        ]

    def record(self) -> dict[str, Any]:
        return {
            "mix": {str(member): weight for member, weight in self.mix.items()},
            "bound": self.bound,
            "within": self.within,
            "certified": self.certified,
            "unchecked": self.unchecked,
            "unchecked_since": self.unchecked_since,
            "failures": [failure._asdict() for failure in self.failures],
        } | super().record()
