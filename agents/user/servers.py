"""Servers read a Message and call the user's methods: in Python, or compiled.

The match loop reaches either through two addresses, so both meet any built-in learner.
"""

import ctypes
import inspect
import threading
from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay.agents.user import relay
from selfplay.agents.user.asks import KEYWORDS, Asks
from selfplay.agents.user.relay import DONE, FAILED, NO_ANSWER, QUESTION, STRATEGY, UPDATE, Message
from selfplay.agents.user.stand_in import StandIn
from selfplay.agents.user.timeout import Watchdog
from selfplay.common.arrays import Ints
from selfplay.common.snapshot import fingerprint
from selfplay.kernels import Packed, methods, struct
from selfplay.kernels.maths import copy

_compiled: dict[tuple[Any, ...], tuple[Any, list[str]]] = {}


class PythonServer:
    def __init__(
        self, stand_in: StandIn, asks: Asks, message: Message, points: int, watchdog: Watchdog
    ) -> None:
        self.stand_in, self.asks, self.message = stand_in, asks, message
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
        request, _, t, _, _ = self.message.words.tolist()
        stand_in = self.stand_in
        if request in (UPDATE, STRATEGY):
            call = self._update if request == UPDATE else self._strategy
            result = call(stand_in.live)
            if stand_in.twin is not None:
                stand_in.follow(call, t, result)
        else:
            try:
                if request == QUESTION:
                    result = stand_in.answer(self._strategy, t)
                else:
                    result = stand_in.measure(self._strategy, self.points)
            except (Exception, SystemExit):  # if the fault is the learner's, its own call will tell
                return NO_ANSWER
        if request != UPDATE:
            self.message.vector[:] = result
        return DONE

    def _strategy(self, player: Any) -> Any:
        context, vector = self.message.words.item(relay.CONTEXT), self.message.vector
        given = player.strategy(context, **self._keywords(self.asks.strategy))
        strategy = np.asarray(given, dtype=np.float64)
        if strategy.shape != vector.shape:
            raise ValueError(f"strategy({context}) gave {strategy}, not {len(vector)} numbers")
        return strategy

    def _update(self, player: Any) -> None:
        context, losses = self.message.words.item(relay.CONTEXT), self.message.vector.copy()
        player.update(context, losses, **self._keywords(self.asks.update))

    def _keywords(self, asked: tuple[str, ...]) -> dict[str, Any]:
        if not asked:
            return {}
        _, _, t, action, opponent_action = self.message.words.tolist()
        values = self.message.x.copy(), t, action, *self.message.numbers.tolist(), opponent_action
        return {name: values[KEYWORDS["update"].index(name)] for name in asked}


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
        key = fingerprint((cls.strategy, cls.update)), Packed(state).pointer_type(), asks
        code, written = _compiled.get(key, (None, []))
        if code is None:
            given = [{"x": message.x, "t": 0}[name] for name in asks.strategy]
            written = methods.arrays_written(cls.strategy, attributes, 0, *given)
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


def _compile(cls: Any, asks: Asks, pointer_type: Any) -> Any:
    strategy, update = methods.method(cls.strategy), methods.method(cls.update)
    for_strategy, for_update = (
        methods.picker([KEYWORDS["update"].index(name) for name in asked])
        for asked in (asks.strategy, asks.update)
    )

    def serve(exchange: _Exchange) -> int:
        message, self = exchange.message, exchange.attributes
        words, numbers, vector = message.words, message.numbers, message.vector
        request, context = words[relay.REQUEST], words[relay.CONTEXT]
        played = words[relay.ACTION], numbers[relay.PROBABILITY], numbers[relay.LOSS]
        values = (message.x, words[relay.T]) + played + (words[relay.OPPONENT_ACTION],)  # noqa: RUF005
        standing_in = request != UPDATE and request != STRATEGY
        reply = NO_ANSWER if standing_in else FAILED
        if standing_in:
            exchange.backup.save()
        try:
            if request == UPDATE:
                update(*((self, context, vector) + for_update(values)))  # noqa: RUF005
                reply = DONE
            else:
                given = strategy(*((self, context) + for_strategy(values)))  # noqa: RUF005
                if len(given) == len(vector):
                    for choice in range(len(vector)):
                        vector[choice] = given[choice]
                    reply = DONE
        except Exception:
            pass
        if standing_in:
            exchange.backup.restore()
        if exchange.late[0]:
            exchange.stop_loops[0] = 0
        return reply

    return methods.server(serve, pointer_type)
