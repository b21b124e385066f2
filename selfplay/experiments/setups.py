"""A *setup* is everything that defines a match except its seed, ready to be sent to a worker."""

from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from selfplay.agents.base import Agent
from selfplay.common.errors import InputError
from selfplay.common.snapshot import Snapshot
from selfplay.match.parties import PartyKey
from selfplay.match.prepared import PreparedGame
from selfplay.match.settings import Settings
from selfplay.store.writing import Failed

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Part(Generic[Value]):
    """A component that many setups share: a game with its classes, an agent, or settings."""

    name: str
    held: Value | Snapshot
    code: str = ""  # the fingerprint of the user's code in it, if it has any
    # For each game on which an agent ran out of time or killed its workers, what the error said.
    stuck: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, value: Value, code: str = "") -> "Part[Value]":
        if not code:
            return cls(name, value)
        snapshot = Snapshot(value)
        try:
            snapshot.restore()
        except Exception as error:
            raise InputError(
                f"{name} cannot be copied for each match: {type(error).__name__}: {error}"
            ) from error
        return cls(name, snapshot, code)

    def fresh(self) -> Value:
        """The value for one match.

        Users' code is copied, so that matches cannot affect each other.
        """
        value: Value = self.held.restore() if isinstance(self.held, Snapshot) else self.held
        return value


@dataclass(frozen=True, eq=False)
class Setup:
    game: str  # its name, or its family's
    prepared: Part[PreparedGame]
    a: Part[Agent]
    b: Part[Agent]
    settings: Part[Settings]
    versions: tuple[int, int, int]  # of the loop and both agents, as the driver has them
    rounds: int
    game_bytes: int
    memory: float  # that a match needs, in bytes
    party: PartyKey | None = None

    @property
    def parts(self) -> tuple[Part[Any], ...]:
        return self.prepared, self.a, self.b, self.settings

    def fresh(self) -> tuple[PreparedGame, Agent, Agent, Settings]:
        return self.prepared.fresh(), self.a.fresh(), self.b.fresh(), self.settings.fresh()

    @property
    def has_own_code(self) -> bool:
        return any(part.code for part in self.parts)

    @property
    def modules(self) -> set[str]:
        """The installed modules that the user's code in this setup refers to."""
        held = (part.held for part in self.parts if isinstance(part.held, Snapshot))
        return {module for snapshot in held for module in snapshot.modules}

    @property
    def own_seats(self) -> str:
        """Where the agent is the user's code: "", "a", "b" or "ab"."""
        return "a" * bool(self.a.code) + "b" * bool(self.b.code)

    def forfeit(self) -> Failed | None:
        """The failure to record, if one of the agents has timed out or crashed on this game."""
        for seat, agent in (("a", self.a), ("b", self.b)):
            if said := agent.stuck.get(self.game):
                return Failed(seat, 0, f"Not played, since in another match on this game:\n{said}")
        return None


def versions_of(a: Agent, b: Agent, settings: Settings) -> tuple[int, int, int]:
    return settings.version, a.version, b.version


class Task(NamedTuple):
    """A match that is yet to be played."""

    setup: Setup
    seed: int
