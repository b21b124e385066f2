"""Servers read a Message and call the user's methods: in Python, or compiled.

The match loop reaches either through two addresses, so both meet any built-in learner.
"""

import ctypes
import inspect
import io
import threading
from collections.abc import Generator
from contextlib import redirect_stdout
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload
from numpy.typing import NDArray

from selfplay.agents.user import relay
from selfplay.agents.user.asks import MOVES, OF_A_ROUND, Asks, Call
from selfplay.agents.user.plain import as_mix
from selfplay.agents.user.relay import DONE, FAILED, NO_ANSWER, QUESTION, STRATEGY, UPDATE, Message
from selfplay.agents.user.stand_in import StandIn
from selfplay.agents.user.timeout import Watchdog
from selfplay.common.arrays import Floats, Ints
from selfplay.common.snapshot import fingerprint
from selfplay.kernels import Packed, methods, struct
from selfplay.kernels.maths import copy

_compiled: dict[tuple[Any, ...], tuple[Any, list[str]]] = {}


class PythonServer:
    def __init__(
        self,
        stand_in: StandIn,
        asks: Asks,
        facts: dict[str, Any],
        message: Message,
        points: int,
        watchdog: Watchdog,
    ) -> None:
        """`facts` are all that a bot may ask for and no message holds, such as the moves."""
        self.stand_in, self.asks, self.facts, self.message = stand_in, asks, facts, message
        self._asked = set(asks.each_round)
        self.points, self.watchdog = points, watchdog
        self.error: BaseException | None = None
        requests = self._requests()
        next(requests)
        self._code: Any = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(requests.send)
        self.addresses = ctypes.cast(self._code, ctypes.c_void_p).value or 0, 0

    def _requests(self) -> Generator[int, Any, None]:
        # A generator resumes inside its `try`, so even a Ctrl-C that is pending gets caught.
        reply = DONE
        try:
            while True:
                yield reply
                self.watchdog.thread = threading.get_ident()
                reply = self.serve()
        except GeneratorExit:
            return
        except BaseException as error:
            self.error = error
        yield FAILED

    def serve(self) -> int:
        request, _, t, action, opponent_action = self.message.words.tolist()
        stand_in = self.stand_in
        if request == UPDATE:
            if not self._asked.isdisjoint(MOVES):
                list.append(self.facts["my_moves"], action)
                list.append(self.facts["their_moves"], opponent_action)
            call = self._update
        else:
            call = self._strategy
        if request in (UPDATE, STRATEGY):
            result = call(stand_in.live)
            if stand_in.twin is not None:
                with redirect_stdout(io.StringIO()):
                    stand_in.follow(call, t, result)
        else:
            try:
                with redirect_stdout(io.StringIO()):  # or the bot would seem to say things twice
                    if request == QUESTION:
                        result = stand_in.answer(call, t)
                    else:
                        result = stand_in.measure(call, self.points)
            except (Exception, SystemExit):  # if the fault is the learner's, its own call will tell
                return NO_ANSWER
        if request != UPDATE:
            self.message.vector[:] = result
        return DONE

    def _strategy(self, player: Any) -> Any:
        given = self._call(player, player.strategy, self.asks.strategy)
        return as_mix(given, self.facts["action_names"], len(self.message.vector))

    def _update(self, player: Any) -> None:
        if self.asks.update is not None:
            self._call(player, player.update, self.asks.update)

    def _call(self, player: Any, method: Any, call: Call) -> Any:
        message, values = self.message, self.facts.copy()
        _, values["context"], values["t"], values["action"], values["opponent_action"] = (
            message.words.tolist()
        )
        values["probability"], values["loss"] = message.numbers.tolist()
        for name, array in (("losses", message.vector), ("x", message.x)):
            if name in call.by_position or name in call.by_name:
                values[name] = array.copy()
        if "rng" in self._asked and player is not self.stand_in.live:
            values["rng"] = deepcopy(values["rng"])  # a copy's draws must not move the real one on
        return call(method, values)


@struct
class _Backup(NamedTuple):
    """The bytes of an array that `strategy` may change, and then those of the next such array."""

    live: NDArray[np.uint8]
    saved: NDArray[np.uint8]
    rest: Any

    def save(self) -> None:
        copy(self.live, self.saved)  # type: ignore[arg-type]
        self.rest.save()

    def restore(self) -> None:
        copy(self.saved, self.live)  # type: ignore[arg-type]
        self.rest.restore()


@struct
class _NoBackup(NamedTuple):
    def save(self) -> None:
        pass

    def restore(self) -> None:
        pass


class _Exchange(NamedTuple):
    message: Message
    attributes: Any
    backup: Any
    late: Ints
    stop_loops: Ints


class CompiledServer:
    """Its stand-in is the live object, with whatever `strategy` changed put back."""

    def __init__(self, live: Any, asks: Asks, message: Message, watchdog: Watchdog) -> None:
        cls, attributes = type(live), attributes_of(live)
        state = methods.attributes_class(tuple(attributes))(attributes.values())
        # numba freezes the globals that the methods read, and a fingerprint covers them.
        key = (
            fingerprint((cls.strategy, getattr(cls, "update", None))),
            Packed(state).pointer_type(),
            asks,
        )
        code, written = _compiled.get(key, (None, []))
        if code is None:
            given = [message.x if name == "x" else 0 for name in asks.strategy.names]
            written = methods.arrays_written(cls.strategy, attributes, *given)
        backup: Any = _NoBackup()
        for name in written:
            contents = attributes[name].reshape(-1).view(np.uint8)
            backup = _Backup(contents, contents.copy(), backup)
        self._state = Packed(_Exchange(message, state, backup, watchdog.late, methods.STOP_LOOPS))
        if code is None:
            code = _compile(cls, asks, self._state.pointer_type())
            _compiled[key] = code, written
        self.addresses = code.address, self._state.address


def attributes_of(player: Any) -> dict[str, Any]:
    """The arrays and numbers on an object and its class, in forms that can be packed."""
    found: dict[str, Any] = {}
    for name, member in inspect.getmembers_static(player):
        value = getattr(player, name, None) if inspect.ismemberdescriptor(member) else member
        if isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
            found[name] = value
        elif isinstance(value, np.number | np.bool_ | int | float) and name != "selfplay_compiled":
            found[name] = value.item() if isinstance(value, np.generic) else value
    arrays = {name: value for name, value in found.items() if isinstance(value, np.ndarray)}
    for name, array in arrays.items():
        if not array.flags.c_contiguous:
            if sum(np.may_share_memory(array, other) for other in arrays.values()) > 1:
                raise ValueError(
                    f"self.{name} is a strided view of another attribute, which @compiled cannot "
                    "keep in step. Take the view inside the methods."
                )
            found[name] = np.ascontiguousarray(array)
            setattr(player, name, found[name])
    return found


def _no_update(self: Any) -> None:
    pass


def _write_answer(given: Any, vector: Floats) -> bool:
    """In compiled code: write probabilities, or an action's number, and say if they were such."""
    raise NotImplementedError


@overload(_write_answer)  # type: ignore[untyped-decorator]
def _for_answer_of_type(given: Any, vector: Any) -> Any:
    def of_action(given: Any, vector: Any) -> Any:
        for choice in range(len(vector)):
            vector[choice] = choice == given
        return 0 <= given < len(vector)

    def of_mix(given: Any, vector: Any) -> Any:
        for choice in range(min(len(vector), len(given))):
            vector[choice] = given[choice]
        return len(given) == len(vector)

    return of_action if isinstance(given, types.Integer | types.Boolean) else of_mix


def _compile(cls: Any, asks: Asks, pointer_type: Any) -> Any:
    strategy = methods.method(cls.strategy)
    update = methods.method(_no_update if asks.update is None else cls.update)
    for_strategy, for_update = (
        methods.picker([OF_A_ROUND.index(name) for name in call.names])
        for call in (asks.strategy, asks.update or Call())
    )

    def serve(exchange: _Exchange) -> int:
        message, self = exchange.message, exchange.attributes
        words, numbers, vector = message.words, message.numbers, message.vector
        request, context = words[relay.REQUEST], words[relay.CONTEXT]
        shown = context, vector, message.x, words[relay.T], words[relay.ACTION]
        drawn = numbers[relay.PROBABILITY], numbers[relay.LOSS], words[relay.OPPONENT_ACTION]
        values = shown + drawn
        standing_in = request != UPDATE and request != STRATEGY
        reply = NO_ANSWER if standing_in else FAILED
        if standing_in:
            exchange.backup.save()
        try:
            if request == UPDATE:
                update(*((self,) + for_update(values)))  # noqa: RUF005
                reply = DONE
            elif _write_answer(strategy(*((self,) + for_strategy(values))), vector):  # noqa: RUF005
                reply = DONE
        except Exception:
            pass
        if standing_in:
            exchange.backup.restore()
        if exchange.late[0]:
            exchange.stop_loops[0] = 0
        return reply

    return methods.server(serve, pointer_type)
