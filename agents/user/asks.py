"""Work out which arguments a user's bot wants, from the signatures of its methods."""

import inspect
from pathlib import Path
from typing import Any, NamedTuple

from selfplay.agents.base import Briefing
from selfplay.common.errors import InputError, unknown

# If a class defines all three methods, their first parameters are also filled by position.
LEADING = {
    "start": ("contexts", "actions", "rng"),
    "strategy": ("context",),
    "update": ("context", "losses"),
}
FACTS = (*LEADING["start"], "action_names", "rounds", "features", "seat", "opponent_actions")
MOVES = ("my_moves", "their_moves")
_AFTER_PLAY = ("context", "losses", "x", "t", "action", "probability", "loss", "opponent_action")
OF_A_ROUND = (*_AFTER_PLAY, "their_mix")
OFFERED = {
    "start": FACTS,
    "strategy": ("context", "x", "t", "their_mix", *MOVES, *FACTS),
    "update": (*_AFTER_PLAY, *MOVES, *FACTS),
}
NEEDS = ("full", "bandit")
SHORTEST = """The shortest bot is a function, in a file of its own:

    def strategy(their_moves):
        return their_moves[-1] if their_moves else 0

A class needs a method `strategy`, and may have `start` and `update`."""


class Call(NamedTuple):
    """What one method is given, in the order of its parameters."""

    by_position: tuple[str, ...] = ()
    by_name: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return self.by_position + self.by_name

    def __call__(self, method: Any, values: dict[str, Any]) -> Any:
        positional = [values[name] for name in self.by_position]
        return method(*positional, **{name: values[name] for name in self.by_name})


class Asks(NamedTuple):
    start: Call | None  # None if it has no such method
    strategy: Call
    update: Call | None
    needs: str | None  # None if any feedback will do

    @classmethod
    def of(cls, player: Any) -> "Asks":
        """Raises InputError if `player` is no bot."""
        name = type(player).__name__
        has = [method for method in LEADING if callable(getattr(player, method, None))]
        if "strategy" not in has:
            members = vars(type(player)).items()
            others = [
                key for key, member in members if inspect.isfunction(member) and key[0] != "_"
            ]
            but = f", only {', '.join(others)}" if others else ""
            raise InputError(f"{name} is not a bot: it has no method `strategy`{but}. {SHORTEST}")
        needs = getattr(player, "needs", None)
        if isinstance(needs, str) and needs not in NEEDS:
            raise unknown(f"value of {name}.needs:", needs, NEEDS)
        calls = {method: _call_of(player, method, len(has) == len(LEADING)) for method in has}
        needs = needs if isinstance(needs, str) else None
        return cls(calls.get("start"), calls["strategy"], calls.get("update"), needs)

    @property
    def each_round(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.strategy.names + (self.update or Call()).names))

    @property
    def ever(self) -> set[str]:
        return {*self.each_round, *(self.start or Call()).names}


def require_opponent(briefing: Briefing, reason: str) -> None:
    """Refuse a seat from which the opponent's action cannot be seen."""
    if not briefing.opponent_actions:
        raise InputError(f"{reason}, but only a game has an opponent.")
    if not briefing.shows_opponent:
        raise InputError(
            f"{reason}, which {briefing.feedback} feedback hides. Use full or informed feedback."
        )


def _call_of(player: Any, method: str, has_all: bool) -> Call:
    function, offered = getattr(player, method), OFFERED[method]
    name = getattr(function, "__qualname__", method).rpartition("<locals>.")[2]
    parameters = list(inspect.signature(function).parameters.values())
    leading = LEADING[method] if has_all and _takes(parameters, len(LEADING[method])) else ()
    positional = [p for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD][: len(leading)]
    by_position, by_name = list(leading), list[str]()
    for parameter in parameters[len(positional) :]:
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.name in offered:
            by_keyword = parameter.kind is not parameter.POSITIONAL_ONLY
            (by_name if by_keyword else by_position).append(parameter.name)
        elif parameter.default is parameter.empty:
            code = getattr(function, "__code__", None)
            place = f" ({Path(code.co_filename).name}, line {code.co_firstlineno})" if code else ""
            error = unknown(f"parameter of {name}{place}:", parameter.name, offered)
            raise InputError(f"{error} Parameters are matched by name. {SHORTEST}")
    return Call(tuple(by_position), tuple(by_name))


def _takes(parameters: list[inspect.Parameter], count: int) -> bool:
    """Whether a method's first parameters can be filled by position.

    It needs enough of them, and their names must not ask for something else.
    """
    first = [p for p in parameters if p.kind <= p.VAR_POSITIONAL][:count]
    has_room = len(first) == count or any(p.kind is p.VAR_POSITIONAL for p in first)
    return has_room and not {*MOVES, "action_names", "their_mix"} & {p.name for p in first}
