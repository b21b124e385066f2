"""A bot of the user's: a class with up to three methods, or a function that stands for the second.

    start(contexts, actions, rng)   a match begins
    strategy(context)               an action, or the probability of each
    update(context, losses)         each action's loss; importance-weighted under bandit feedback

Each may ask for more by name (asks.py). The match loop reaches it through a Relay and a server.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from selfplay.agents.base import Agent, Briefing, Cost
from selfplay.agents.rules.features import features_cost
from selfplay.agents.rules.simplex import choices_cost
from selfplay.agents.user.asks import MOVES, OF_A_ROUND, Asks, require_opponent
from selfplay.agents.user.learner import OwnLearner
from selfplay.common import snapshot
from selfplay.common.errors import InputError
from selfplay.kernels.jit import Class
from selfplay.kernels.lanes.sources import Sources, sources_of

_OF_THE_OPPONENT = {"opponent_action", "their_moves"}
_OF_A_DRAWN_ACTION = ("action", "probability", "loss", "my_moves")


def compiled(cls: Class) -> Class:
    """Compile a learner's methods `strategy` and `update` to machine code. Use it as a decorator.

    The methods may use ordinary NumPy on the arrays and numbers of `self`. They are traced, which
    lets a study play several matches at once with vector instructions. Code that cannot be traced
    is compiled by numba instead. docs/reference/own-learner.md says what each supports.

    Args:
        cls: The learner's class.

    Returns:
        The same class, marked so that it is compiled when it plays.

    Example:
        >>> @sp.compiled
        ... class Leader:
        ...     def start(self, contexts, actions, rng):
        ...         self.totals, self.pure = np.zeros((contexts, actions)), np.eye(actions)
        ...     def strategy(self, context):
        ...         return self.pure[self.totals[context].argmin()]
        ...     def update(self, context, losses):
        ...         self.totals[context] += losses
        >>> game = sp.Game(payoff=[[0, 1], [2, 3]])
        >>> sp.play(game, Leader(), "uniform", rounds=1000).frequencies_a
        array([0.001, 0.999])
    """
    if not isinstance(cls, type):
        raise InputError("@sp.compiled goes on a class. Make the function its method `strategy`.")
    cls.selfplay_compiled = True  # type: ignore[attr-defined]
    return cls


@dataclass(frozen=True)
class OwnAgent(Agent):
    """Each match plays a fresh copy of the user's object."""

    family = "own"
    version = 3
    player: Any
    given: dict[str, Any] = field(default_factory=dict)
    sources: Sources = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.is_compiled and not self.sources:
            object.__setattr__(self, "sources", sources_of(self.player))
        _ = self.asks  # raises if the object is not a bot

    @property
    def is_users(self) -> bool:
        return True

    @property
    def is_compiled(self) -> bool:
        return bool(getattr(self.player, "selfplay_compiled", False))

    @property
    def lane_kind(self) -> str:
        return type(self.player).__qualname__ * self.is_compiled

    @cached_property
    def asks(self) -> Asks:
        return Asks.of(self.player)

    @property
    def needs(self) -> str:  # type: ignore[override]
        return self.asks.needs or "bandit"

    @property
    def reads_x(self) -> bool:  # type: ignore[override]
        return "x" in self.asks.each_round

    @property
    def sees_mix(self) -> bool:  # type: ignore[override]
        return "their_mix" in self.asks.each_round

    @property
    def reads_moves(self) -> bool:  # type: ignore[override]
        return not self.asks.ever.isdisjoint(_OF_THE_OPPONENT)

    @property
    def leaves_class(self) -> bool:  # type: ignore[override]
        return self.reads_x or self.sees_mix

    @property
    def uses_action(self) -> bool:
        asks = self.asks
        return asks.needs == "bandit" or not asks.ever.isdisjoint(_OF_A_DRAWN_ACTION)

    @property
    def draws(self) -> bool:
        return True

    @property
    def options(self) -> dict[str, Any]:
        return self.given

    @property
    def key(self) -> str:
        return f"own:{snapshot.fingerprint(self.player)}"

    def check(self, briefing: Briefing) -> Cost:
        asks = self.asks
        for name in sorted(asks.ever & _OF_THE_OPPONENT):
            require_opponent(briefing, f"{self.name} asks for {name}")
        if self.sees_mix and not briefing.opponent_actions:
            raise InputError(f"{self.name} asks for their_mix, but only a game has an opponent.")
        if self.sees_mix and briefing.feedback == "exact" and briefing.view.grid.size > 1:
            raise InputError(
                f"{self.name} asks for their_mix, which depends on the round's context, but exact "
                "feedback plays all contexts at once. Use expected feedback."
            )
        if "action_names" in asks.ever and not (briefing.policies.per_signal or self.leaves_class):
            raise InputError(
                f"{self.name} asks for action_names, but in the class {briefing.policies.name} it "
                "chooses among policies. Use tabular."
            )
        beyond = [name for name in asks.each_round if name not in OF_A_ROUND]
        if beyond and self.is_compiled:
            raise InputError(
                f"{self.name} asks for {beyond[0]} in each round, which @compiled cannot give. "
                "Keep what you need in arrays on self, or remove @compiled."
            )
        drawn = [name for name in asks.each_round if name in ("x", *_OF_A_DRAWN_ACTION)]
        if drawn and briefing.feedback == "exact":
            raise InputError(
                f"{self.name} asks for {' and '.join(drawn)}, but exact feedback samples no "
                "context and no action. Use expected feedback."
            )
        return super().check(briefing)

    def cost(self, briefing: Briefing) -> Cost:
        cost = features_cost(briefing) if self.leaves_class else choices_cost(briefing)
        moves = 16 * (briefing.rounds or 0) * (not self.asks.ever.isdisjoint(MOVES))
        return cost._replace(memory=2 * cost.memory + moves)

    def learner(self, briefing: Briefing) -> OwnLearner:
        code = self.sources if self.is_compiled else None
        return OwnLearner(self.name, self.player, self.asks, code, briefing)
