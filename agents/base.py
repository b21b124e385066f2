"""An agent is an algorithm with its options. Given a seat in a match, it makes a learner."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np

from selfplay.agents.learner import Handle, Learner
from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.common.memory_limit import memory_limit
from selfplay.common.user_code import is_ours
from selfplay.games.contexts import View
from selfplay.games.policies.base import PolicyClass
from selfplay.games.solving.slices import Slices

MAX_OPTION = 1000.0
MAY_BE_0 = {"may_be_0": True}  # the metadata of such an option
MAX_LISTED_STEPS = 10**12  # policies × rounds: about an hour


class FullKnowledge(NamedTuple):
    """The game's losses and the opponent's strategy. Only baselines may use these."""

    losses: Floats  # [cell, other's action, own action]
    probs: Floats  # [cell]
    strategy: Any  # an equilibrium, [cell, action], if the agent `plays_equilibrium`
    support: Any  # its policies and their weights, unless the class is tabular
    opponent: Handle
    opponent_policies: PolicyClass
    opponent_reads_x: bool


@dataclass(frozen=True)
class Briefing:
    """What an agent is told before play."""

    policies: PolicyClass
    feedback: str = "full"
    rounds: int | None = None  # None for a stream of unknown length
    seed: np.random.SeedSequence | int = 0  # for a user's learner that draws on its own
    knowledge: FullKnowledge | None = None
    sees: View | None = None  # if it is more than the class looks at
    seat: str = "a"
    opponent_actions: int = 0  # 0 outside a game
    opponent_view: View | None = None  # what its class looks at
    action_names: tuple[str, ...] = ()
    initial: Floats | None = None  # the first mix, [signal, action]; only in a tabular class
    noisy: bool = False  # whether losses may lie outside [0, 1]
    inputs_unknown: bool = False  # whether x may be anything, so that only past inputs give cuts
    estimated: bool = False  # whether each round's losses are importance-weighted estimates
    # Learners get scaled losses. Their options refer to offset + unit × such a loss.
    unit: float = 1.0
    offset: float = 0.0
    move_timeout: float | None = None  # seconds
    slices: Slices | None = None  # on which to measure a learner that reads x

    @property
    def view(self) -> View:
        """All that the player sees."""
        return self.sees or self.policies.view

    @property
    def bandit(self) -> bool:
        """Whether the feedback hides the other actions' losses."""
        return self.feedback in ("bandit", "informed")

    @property
    def shows_opponent(self) -> bool:
        """Whether the feedback shows the opponent's action."""
        return self.feedback in ("full", "informed") and self.opponent_actions > 0


class Cost(NamedTuple):
    """An estimate of what one learner needs for a whole match."""

    memory: float = 0  # bytes
    listed_steps: float = 0


@dataclass(frozen=True)
class Agent(ABC):
    """Subclasses are dataclasses whose fields are the options."""

    family: ClassVar[str]  # the name that users type
    needs: ClassVar[str] = "full"  # the least feedback that will do: "full", "bandit" or "none"
    version: ClassVar[int] = 1  # raise it when a seed stops giving the same result
    plays_games: ClassVar[bool] = True  # or else it only classifies
    plays_equilibrium: ClassVar[bool] = False  # so that its matches must wait for the solution
    needs_game: ClassVar[bool] = False  # whether it reads the game's losses, and cannot play live
    reads_moves: ClassVar[bool] = False  # whether it must be told the opponent's actions
    reads_names: ClassVar[bool] = False  # those of features, labels or actions
    takes_initial: ClassVar[bool] = False
    takes_explore: ClassVar[bool] = False
    reads_x: ClassVar[bool] = False  # whether it chooses among actions by x, whatever the class
    sees_mix: ClassVar[bool] = False  # whether it sees the opponent's probabilities before it moves
    leaves_class: ClassVar[bool] = False  # whether it may play outside its policy class
    label: str = field(default="", kw_only=True, compare=False, repr=False)
    # The options in the user's text, even those that equal their defaults.
    written: dict[str, Any] = field(default_factory=dict, kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        for option in fields(self):
            value: Any = getattr(self, option.name)
            if option.type in (float, float | None) and value is not None:
                is_off = option.metadata == MAY_BE_0 and value == 0
                if not isinstance(value, Real) or not (is_off or 0 < float(value) <= MAX_OPTION):
                    raise InputError(
                        f"{self.family}: {option.name} must be a number above 0 and at most "
                        f"{MAX_OPTION:g}, not {value!r}."
                    )
                object.__setattr__(self, option.name, float(value))

    @property
    def options(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        given = ((o.name, getattr(self, o.name), o.default) for o in fields(self) if o.compare)
        return {name: value for name, value, default in given if value != default}

    @property
    def key(self) -> str:
        """Text that is equal for two agents only if they play alike."""
        return spelled(self.family, self.options)

    @property
    def name(self) -> str:
        return self.label or self.key

    @property
    def is_users(self) -> bool:
        """Whether it runs code that is not ours."""
        return not is_ours(type(self))

    @property
    def lane_kind(self) -> str:
        """Agents of one kind can share a vectorised loop. Empty if this one cannot be traced."""
        return ""

    @property
    def uses_action(self) -> bool:
        """Whether it learns from the sampled action, so that the match must sample one."""
        return self.needs == "bandit"

    @property
    def draws(self) -> bool:
        """Whether its mixed strategies depend on the seed, even if the losses are the same."""
        return self.uses_action

    def reads_text(self, view: View) -> bool:
        """Whether its play would change if text labels were replaced by 0, 1, 2, …."""
        return False

    @abstractmethod
    def learner(self, briefing: Briefing) -> Learner: ...

    @abstractmethod
    def cost(self, briefing: Briefing) -> Cost:
        """Estimate its time and memory in this seat. Raise InputError if it cannot play there."""

    def horizon(self, briefing: Briefing) -> int:
        if briefing.rounds is None:
            raise InputError(f"{self.name} is tuned to the number of rounds: give `rounds`.")
        return briefing.rounds

    def check(self, briefing: Briefing) -> Cost:
        """Refuse, before any work, a seat that this agent cannot fill."""
        if briefing.opponent_actions and not self.plays_games:
            raise InputError(f"{self.name} only classifies. In a game, use an agent such as hedge.")
        if briefing.bandit and self.needs == "full":
            raise InputError(
                f"{self.name} needs the loss of every action, which {briefing.feedback} feedback "
                "hides. Use full feedback, or a bandit learner such as bandit-estochad or exp4-ix."
                + " Or give it the option explore, as in explore=0.05."
                * self.takes_explore
            )
        if briefing.feedback == "exact" and (self.uses_action or self.reads_x):
            raise InputError(
                f"{self.name} learns from a sampled context and action, but exact feedback samples "
                "neither. Use expected feedback, or a learner such as hedge or regret-matching+."
            )
        if briefing.initial is not None and not self.takes_initial:
            raise InputError(
                f"{self.name} cannot take the setting initial. Leave it out, or put None in this "
                "player's place in the pair (as text, the word default)."
            )
        cost = self.cost(briefing)
        match = f"{self.name} on {briefing.policies.name} for {briefing.rounds or 0:,} rounds"
        advice = "estochad+ or bandit-estochad+" if "+" not in self.family else "a simpler class"
        room = memory_limit() / 3  # two seats, and their analysis
        if cost.memory > room:
            raise InputError(
                f"{match} would need about {_size(cost.memory)} a player, and this machine or "
                f"job can spare {_size(room)}. Play fewer rounds, or use {advice}."
            )
        if cost.listed_steps > MAX_LISTED_STEPS:
            raise InputError(
                f"{match} would need {cost.listed_steps:.0e} updates of policy weights, and the "
                f"limit is {MAX_LISTED_STEPS:.0e}. Play fewer rounds, or use {advice}."
            )
        return cost


def spelled(family: str, options: dict[str, Any], joint: str = ":") -> str:
    listed = ",".join(f"{name}={value}" for name, value in options.items())
    return f"{family}{joint}{listed}" if listed else family


def _size(size: float) -> str:
    if size < 1e9:
        return f"{size / 1e6:.3g} MB"
    return f"{size / 1e9:,.1f} GB" if size < 1e15 else f"{size / 1e9:.0e} GB"
