"""A bot of the user's: a class with up to three methods, or a function that stands for the second.

    start(contexts, actions, rng)   a match begins
    strategy(context)               an action, or the probability of each
    update(context, losses)         each action's loss; importance-weighted under bandit feedback

Each may ask for more by name (asks.py). The match loop reaches it through a Relay and a server.
"""

import traceback
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from selfplay.agents.base import Agent, Briefing, Cost
from selfplay.agents.choices import Actions, all_choices, shape_of, strategy_of
from selfplay.agents.rules.features import Survey, features_cost
from selfplay.agents.rules.simplex import SimplexLearner, choices_cost
from selfplay.agents.user import relay
from selfplay.agents.user.asks import MOVES, OF_A_ROUND, Asks, require_opponent
from selfplay.agents.user.plain import Moves, NoMoveError
from selfplay.agents.user.servers import CompiledServer, PythonServer, attributes_of
from selfplay.agents.user.stand_in import StandIn
from selfplay.agents.user.timeout import MoveTimeoutError, OutOfTime, Watchdog
from selfplay.common import snapshot
from selfplay.common.errors import InputError, LearnerError
from selfplay.common.generators import draws_undone
from selfplay.common.quick_copies import fresh_copy
from selfplay.common.user_code import working_folder_kept
from selfplay.games.strategy import Strategy
from selfplay.kernels import methods
from selfplay.kernels.jit import Class

_OF_A_DRAWN_ACTION = ("action", "probability", "loss", "my_moves")
_WORTH_SPECIALISING = 2**15  # rounds of a compiled learner, which has to wait for numba anyway


def compiled(cls: Class) -> Class:
    """Have numba compile a learner's `strategy` and `update`.

    They can read the arrays and numbers on self after `start`, and change the arrays in place.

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

    def __post_init__(self) -> None:
        _ = self.asks  # refuses what is no bot

    @property
    def is_users(self) -> bool:
        return True

    @cached_property
    def asks(self) -> Asks:
        return Asks.of(self.player)

    @property
    def needs(self) -> str:  # type: ignore[override]
        return self.asks.needs or "bandit"

    @property
    def reads_x(self) -> bool:  # type: ignore[override]
        return "x" in self.asks.each_round

    leaves_class = reads_x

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
        for name in sorted(asks.ever & {"opponent_action", "their_moves"}):
            require_opponent(briefing, f"{self.name} asks for {name}")
        if "action_names" in asks.ever and not (briefing.policies.per_signal or self.reads_x):
            raise InputError(
                f"{self.name} asks for action_names, but in the class {briefing.policies.name} it "
                "chooses among policies. Use tabular."
            )
        beyond = [name for name in asks.each_round if name not in OF_A_ROUND]
        if beyond and getattr(self.player, "selfplay_compiled", False):
            raise InputError(
                f"{self.name} asks for {beyond[0]} in each round, which @compiled cannot give. "
                "Keep what you need in arrays on self, or remove @compiled."
            )
        drawn = [name for name in asks.each_round if name in ("x", *_OF_A_DRAWN_ACTION)]
        if drawn and briefing.feedback == "exact":
            raise InputError(
                f"{self.name} asks for {' and '.join(drawn)}, but exact feedback draws no context "
                "and no action. Use expected feedback."
            )
        return super().check(briefing)

    def cost(self, briefing: Briefing) -> Cost:
        cost = features_cost(briefing) if self.reads_x else choices_cost(briefing)
        moves = 16 * (briefing.rounds or 0) * (not self.asks.ever.isdisjoint(MOVES))
        return cost._replace(memory=2 * cost.memory + moves)

    def learner(self, briefing: Briefing) -> "OwnLearner":
        return OwnLearner(self.name, self.player, briefing)


class OwnLearner(SimplexLearner):
    def __init__(self, name: str, player: Any, briefing: Briefing) -> None:
        self.name, self.asks = name, Asks.of(player)
        reads_x = "x" in self.asks.each_round
        view = briefing.view if reads_x else briefing.policies.view
        choices = Actions.of(view.signals) if reads_x else all_choices(briefing.policies)
        rows, count = shape = shape_of(choices, view)
        axes = np.array(view.seen if reads_x else (), dtype=np.int64)
        self._survey = survey = Survey(view, briefing.slices) if reads_x else None
        points = survey.points.take(axes, axis=1) if survey else np.zeros((rows, 0))

        self.watchdog = dog = Watchdog(briefing.move_timeout, "ab".index(briefing.seat))
        estimates = briefing.bandit or self.asks.needs == "bandit"
        self.channel = relay.Channel(
            relay.new_message(len(axes), count),
            addresses=_ints(2),
            calls=dog.calls,
            late=dog.late,
            failed=_ints(1),
            played=_ints(1),
            offset=briefing.offset,
            unit=briefing.unit,
            estimates=estimates,
            answers=np.zeros(shape),
        )
        super().__init__(self.channel, choices, view, estimates)
        self.light &= not reads_x
        long = (briefing.rounds or 0) >= _WORTH_SPECIALISING
        self.in_python = not getattr(player, "selfplay_compiled", False)
        self.specialised = long and not self.in_python
        self.relay = relay.Relay(
            self.player,
            key=int(np.random.PCG64(briefing.seed).jumped().random_raw() >> 1),
            axes=axes,
            rows=view.signals[survey.cells] if survey else np.arange(rows),
            points=points,
            measured=np.zeros((len(points), count)),
            asked_in=_ints(rows),
            asked_at=np.zeros((rows, len(axes))),
            from_live=_ints(rows),
            last_played=np.full(shape, 1 / count),
            scratch=np.zeros(count),
        )

        names = briefing.action_names or tuple(map(str, range(count)))
        self.facts: dict[str, Any] = {
            "contexts": rows,
            "actions": count,
            "rng": np.random.default_rng(briefing.seed),
            "action_names": names if isinstance(choices, Actions) else (),
            "rounds": briefing.rounds,
            "features": len(briefing.view.seen),
            "seat": briefing.seat,
            "opponent_actions": briefing.opponent_actions,
            **{name: Moves() for name in MOVES},
        }
        try:
            self.stand_in = StandIn(fresh_copy(player))
            if (start := self.asks.start) is not None:
                with working_folder_kept():
                    dog.call(lambda: start(self.live.start, self.facts))
            self._connect()
        except methods.CompileError as error:
            raise self._failure(1, self._why_not_compiled(error)) from None
        except (Exception, SystemExit, OutOfTime) as error:
            raise self._failure(1, _traceback(error)) from None

    @property
    def live(self) -> Any:
        return self.stand_in.live

    def advance(self, played: int) -> None:
        if not played:
            self.install(self.relay)
        self.stand_in.audit_due = True

    def publish(self) -> None:
        with draws_undone():
            super().publish()

    def latest(self) -> Strategy:
        if self._survey:
            return self._survey.strategy(self.relay.measured)
        return strategy_of(self.player.choices, self.view, self.relay.measured)

    def _connect(self) -> None:
        message = self.channel.message
        self.server: PythonServer | CompiledServer = (
            self._python_server()
            if self.in_python
            else CompiledServer(self.live, self.asks, message, self.watchdog, self.specialised)
        )
        self.channel.addresses[:] = self.server.addresses

    def _python_server(self) -> PythonServer:
        points = len(self.relay.points)
        return PythonServer(
            self.stand_in, self.asks, self.facts, self.channel.message, points, self.watchdog
        )

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        del state["server"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._connect()

    def raise_failure(self) -> None:
        if self.channel.failed[0]:
            error = self.server.error if isinstance(self.server, PythonServer) else None
            if isinstance(error, KeyboardInterrupt):
                raise error
            raise self._failure(int(self.channel.message.words[relay.T]), self._what_failed)

    def _failure(self, round: int, details: str) -> LearnerError:
        if not self.watchdog.late[0]:
            return LearnerError(self.name, round, details)
        late = f"It made no move within the move timeout, {self.watchdog.seconds:g} seconds."
        return MoveTimeoutError(self.name, round, f"{details}\n{late}".strip())

    @cached_property
    def _what_failed(self) -> str:
        request, context = self.channel.message.words[[relay.REQUEST, relay.CONTEXT]]
        given, server = self.channel.message.vector.copy(), self.server
        if isinstance(server, PythonServer) and server.error is not None:
            return self._place * isinstance(server.error, NoMoveError) + _traceback(server.error)
        if self.watchdog.late[0]:
            return ""
        if isinstance(server, CompiledServer):
            try:  # compiled code has no traceback, so ask again in Python
                self.watchdog.call(self._python_server().serve)
            except (Exception, OutOfTime) as error:
                return _traceback(error)
        if request == relay.UPDATE:
            return "The compiled update raised an error. Remove @compiled to see it."
        return (
            f"{self._place}strategy gave {given} in context {context}. Probabilities must be "
            "numbers that are not negative and sum to 1."
        )

    @property
    def _place(self) -> str:
        """Of `strategy`, as a traceback would show it."""
        code = getattr(self.live.strategy, "__code__", None)
        return (
            f'  File "{code.co_filename}", line {code.co_firstlineno}, in strategy\n'
            if code
            else ""
        )

    def _why_not_compiled(self, error: Exception) -> str:
        return (
            "numba cannot compile it. Under @compiled, strategy and update can read only the "
            f"arrays and numbers on self ({', '.join(attributes_of(self.live))}), and cannot "
            f"assign to self or call other methods.\n{str(error).partition('During:')[0].strip()}"
        )


def _ints(count: int) -> Any:
    return np.zeros(count, dtype=np.int64)


def _traceback(error: BaseException) -> str:
    """Without our own frames. For a learner that was late, it only shows where."""
    if isinstance(error, NoMoveError):
        return str(error)
    report = traceback.TracebackException.from_exception(error)
    ours = Path(__file__).parent
    report.stack[:] = [frame for frame in report.stack if Path(frame.filename).parent != ours]
    lines = report.stack.format() if isinstance(error, OutOfTime) else report.format()
    return "".join(lines).rstrip()
