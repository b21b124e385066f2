"""A user's object in one match: its Relay, its server, and what to say if it fails."""

import sys
import traceback
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from selfplay.agents.base import Briefing
from selfplay.agents.choices import Actions, all_choices, shape_of, strategy_of
from selfplay.agents.rules.features import Survey
from selfplay.agents.rules.simplex import SimplexLearner
from selfplay.agents.user import relay
from selfplay.agents.user.asks import MOVES, OF_A_ROUND, Asks
from selfplay.agents.user.plain import Moves, NoMoveError
from selfplay.agents.user.servers import NumbaServer, PythonServer, attributes_of
from selfplay.agents.user.stand_in import StandIn
from selfplay.agents.user.timeout import MoveTimeoutError, OutOfTime, Watchdog
from selfplay.agents.user.traced import TracedServer
from selfplay.common.errors import LearnerError
from selfplay.common.generators import draws_undone
from selfplay.common.quick_copies import fresh_copy
from selfplay.common.user_code import working_folder_kept
from selfplay.games.strategy import Strategy
from selfplay.kernels import Packed, methods
from selfplay.kernels.lanes.graph import Untraceable
from selfplay.kernels.lanes.memory import Memory
from selfplay.kernels.lanes.sources import Sources, sources_of


class OwnLearner(SimplexLearner):
    def __init__(
        self, name: str, player: Any, asks: Asks, sources: Sources | None, briefing: Briefing
    ) -> None:
        """It plays a copy of `player`, which is compiled if there are `sources`."""
        self.name, self.asks, self._sources = name, asks, sources or {}
        self._slots: dict[str, Any] = {}  # of a traced learner
        self._is_lent = False  # whether the user may have changed the live object
        reads_x, sees_mix = (name in self.asks.each_round for name in ("x", "their_mix"))
        leaves_class = reads_x or sees_mix
        view = briefing.view if leaves_class else briefing.policies.view
        choices = Actions.of(view.signals) if leaves_class else all_choices(briefing.policies)
        rows, count = shape = shape_of(choices, view)
        axes = np.array(view.seen if reads_x else (), dtype=np.int64)
        # The opponent's mix, and so the answer to it, may vary with what this player does not see.
        surveyed = replace(view, seen=tuple(range(len(view.grid.features)))) if sees_mix else view
        self._survey = survey = Survey(surveyed, briefing.slices) if leaves_class else None
        points = survey.points.take(axes, axis=1) if survey else np.zeros((rows, 0))

        self.watchdog = dog = Watchdog(briefing.move_timeout, "ab".index(briefing.seat))
        estimates = briefing.bandit or self.asks.needs == "bandit"
        self.channel = relay.Channel(
            relay.new_message(len(axes), briefing.opponent_actions * sees_mix, count),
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
        self.light &= not leaves_class
        self.their_mix = self.channel.message.their_mix
        self.in_python = sources is None
        self.relay = relay.Relay(
            self.player,
            key=int(np.random.PCG64(briefing.seed).jumped().random_raw() >> 1),
            axes=axes,
            rows=view.signals[survey.cells] if survey else np.arange(rows),
            points=points,
            their_mixes=np.zeros((len(points), len(self.their_mix))),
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
                    dog.call(lambda: start(self.stand_in.live.start, self.facts))
            self._connect()
        except LearnerError:
            raise
        except (Exception, SystemExit, OutOfTime) as error:
            raise self._failure(1, _traceback(error)) from None

    @property
    def live(self) -> Any:
        if isinstance(self.server, TracedServer) and not self._is_lent:
            self.server.update_live()
            self._is_lent = True
        return self.stand_in.live

    def resume(self) -> None:
        if (
            self._is_lent
            and isinstance(self.server, TracedServer)
            and not self.server.follows_live()
        ):
            self._connect()
        self._is_lent = False

    @property
    def traces(self) -> bool:
        return isinstance(self.server, TracedServer) and isinstance(self.player.choices, Actions)

    @property
    def users_code(self) -> Any:
        return self.server.translation if isinstance(self.server, TracedServer) else None

    def packs(self) -> list[Packed]:
        return [self.packed, self.server.state] if isinstance(self.server, TracedServer) else []

    def symbolic(self, memory: Memory, root: int) -> Any:
        server = self.server
        assert isinstance(server, TracedServer)

        def answer() -> None:
            server.translation.answer(exchange, exchange.message.words[relay.REQUEST])

        memory.stand_ins[id(self.channel.addresses)] = answer, None
        struct, exchange = (
            memory.struct(self.relay, root),
            memory.struct(server.state.state, root + 1),
        )
        return struct

    def advance(self, played: int) -> None:
        if not played:
            self.install(self.relay)
        self.stand_in.audit_due = True

    def publish(self) -> None:
        self.resume()
        if self._survey and self.their_mix.size:
            self.relay.their_mixes[:] = self.opponent.latest().means[self._survey.cells]
        with nullcontext() if self.users_code else draws_undone():
            super().publish()

    def latest(self) -> Strategy:
        if self._survey:
            return self._survey.strategy(self.relay.measured)
        return strategy_of(self.player.choices, self.view, self.relay.measured)

    def _connect(self) -> None:
        self.server = self._python_server() if self.in_python else self._compiled_server()
        self.channel.addresses[:] = self.server.addresses

    def _compiled_server(self) -> TracedServer | NumbaServer:
        live = self.stand_in.live
        try:
            server = self._traced_server(live, self._sources)
        except Untraceable as error:
            reason = f"{error}{f' ({error.place})' * bool(error.place)}"
        else:
            self._slots = server.slots
            return server
        try:
            fallback = NumbaServer(live, self.asks, self.channel.message, self.watchdog)
        except methods.CompileError as error:
            raise self._failure(
                int(self.channel.played[0]) + 1, _why_not_compiled(live, reason, error)
            ) from None
        _say_once(
            f"{type(live).__name__} is compiled by numba, which is slower than tracing: {reason}."
        )
        return fallback

    def could_be_traced(self) -> bool:
        if not self.in_python or not set(self.asks.each_round) <= set(OF_A_ROUND):
            return False
        try:
            self._traced_server(live := fresh_copy(self.live), sources_of(live))
        except Exception:  # it is only for advice
            return False
        return True

    def _traced_server(self, live: Any, sources: Sources) -> TracedServer:
        message, rows = self.channel.message, len(self.relay.asked_in)
        return TracedServer(live, sources, self.asks, message, rows, self.watchdog, self._slots)

    def _python_server(self) -> PythonServer:
        points = len(self.relay.points)
        return PythonServer(
            self.stand_in, self.asks, self.facts, self.channel.message, points, self.watchdog
        )

    def __getstate__(self) -> dict[str, Any]:
        _ = self.live  # which brings it up to date
        state = super().__getstate__() | {"_is_lent": False}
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
        if not isinstance(server, PythonServer):
            _ = self.live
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


def _why_not_compiled(live: Any, reason: str, error: Exception) -> str:
    return (
        f"It cannot be traced: {reason}.\nNor can numba compile it. Under numba, strategy and "
        f"update can read only the arrays and numbers on self ({', '.join(attributes_of(live))}), "
        "and cannot assign to self or call other methods. Change the learner, or remove "
        f"@compiled.\n{str(error).partition('During:')[0].strip()}"
    )


@cache
def _say_once(text: str) -> None:
    print(text, file=sys.stderr)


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
