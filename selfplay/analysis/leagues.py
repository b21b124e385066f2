"""What a league or a comparison found."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from selfplay.analysis.ranking.methods import METHODS, Method
from selfplay.analysis.ranking.ranking import Ranking

if TYPE_CHECKING:
    import pandas as pd

BETTER, NOT_BETTER, UNDECIDED = "better", "not better", "undecided"
NO_BOUND = 0.5  # no advantage is larger, so this needs no proof

Mix = dict[Any, float]  # the weight of each member, heaviest first


class Step(NamedTuple):
    """What a league knew after so many battles. It has one of the two figures."""

    battles: int
    estimate: float | None  # by how much the search thought that somebody might beat its mix
    bound: float | None  # what the attempt had proved
    attempt: int  # how many had begun


class Evidence(NamedTuple):
    """The logs of a comparison's two test martingales, after so many battles."""

    battles: int
    better: float
    not_better: float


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


class Dropout(NamedTuple):
    """An entrant none of whose battles counts."""

    name: str
    reason: str
    failures: tuple[FailedBattle, ...]


class Entry(NamedTuple):
    """An entrant that finished, in one context if the mixes are by context."""

    side: str  # "a" among the entrants, and "b" among those that they play `against`
    context: str | None
    entrant: str
    mix: float  # its weight
    payoff: float  # an estimate of the first seat's result, when it meets the other side's mix
    battles: int


class ContextGain(NamedTuple):
    """What a side would gain by choosing its entrant by context, as a share of the range."""

    side: str
    gain: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Played:
    """The battles of a league or a comparison."""

    name: str
    results: tuple[float, float]  # the worst and the best
    ended: bool  # and was not stopped early
    log: "pd.DataFrame"  # a row for each battle that counts
    played: int  # of those, how many the store did not have
    unchecked: int  # and how many were stored ones that no replay could confirm
    unchecked_since: str | None  # when the first of them was played, if the store knows
    failures: tuple[FailedBattle, ...]
    retired: tuple[Dropout, ...]
    versions: Mapping[str, str]

    @property
    def battles(self) -> int:
        return len(self.log)

    def summary(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "battles": self.battles,
            "played": self.played,
            "unchecked": self.unchecked,
            "unchecked_since": self.unchecked_since,
            "failures": [failure._asdict() for failure in self.failures],
        }


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Decision(Played):
    verdict: str
    elo: float
    elo_low: float
    elo_high: float
    hypotheses: tuple[float, float]  # the Elo differences that are not better, and better
    steps: tuple[Evidence, ...]

    def summary(self) -> dict[str, Any]:
        fields = ("verdict", "elo", "elo_low", "elo_high", "hypotheses")
        return {field: getattr(self, field) for field in fields} | super().summary()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Certificate(Played):
    """With one population, the opponent's mixes are the same, and the value is a draw."""

    mix: Mix
    opponent_mix: Mix
    mixes: dict[Any, Mix]  # empty unless the league is by context
    opponent_mixes: dict[Any, Mix]
    value_low: float
    value_high: float
    bound: float
    within: float | None  # the bound that was asked for
    entries: tuple[Entry, ...]  # by side and context, and then the best first
    parts: Mapping[str, Ranking]  # for one population, its ranking in each context
    context_gain: ContextGain | None  # where it is clear
    steps: tuple[Step, ...]

    @property
    def certified(self) -> bool:
        return self.within is not None and self.bound <= self.within

    @property
    def sides(self) -> dict[str, list[str]]:
        """The entrants that finished, with the mix's members first."""
        totals: dict[str, dict[str, float]] = {}
        for entry in self.entries:
            weights = totals.setdefault(entry.side, {})
            weights[entry.entrant] = weights.get(entry.entrant, 0) - entry.mix
        return {side: sorted(weights, key=weights.__getitem__) for side, weights in totals.items()}

    @property
    def has_two_sides(self) -> bool:
        return self.entries[-1].side == "b"

    def summary(self) -> dict[str, Any]:
        def named(mix: Mix) -> dict[str, float]:
            return {str(member): weight for member, weight in mix.items()}

        fields = ("bound", "within", "certified", "value_low", "value_high")
        return {
            "mix": named(self.mix),
            "opponent_mix": named(self.opponent_mix),
            "mixes": {str(context): named(mix) for context, mix in self.mixes.items()},
            "opponent_mixes": {str(key): named(mix) for key, mix in self.opponent_mixes.items()},
            **{field: getattr(self, field) for field in fields},
            "context_gain": self.context_gain and self.context_gain._asdict(),
            "entries": [entry._asdict() for entry in self.entries],
        } | super().summary()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LeagueRanking(Certificate, Ranking):
    """One population with one mix. Only then does it make sense to pool the battles and rank."""

    @property
    def methods(self) -> tuple[Method, ...]:
        """The mix takes the place of the Nash weights."""
        return tuple(method for method in METHODS if method.key != "nash_weight")

    def weight_of(self, name: str) -> float:
        return next((weight for member, weight in self.mix.items() if str(member) == name), 0.0)

    def rows(self) -> list[dict[str, Any]]:
        return [
            row
            | {"mix": self.weight_of(entry.agent), "status": entry.status, "reason": entry.reason}
            for row, entry in zip(super().rows(), self.standings, strict=True)
        ]
