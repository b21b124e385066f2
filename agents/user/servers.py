"""Servers read a Message and call the user's methods, in Python or as compiled code.

The match loop calls either kind through two addresses, so both can meet any built-in learner.
"""

import ctypes
import inspect
import io
from collections.abc import Generator
from contextlib import redirect_stdout, suppress
from copy import deepcopy
from functools import cache, partial
from threading import get_ident
from types import CodeType
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload
from numpy import ndarray
from numpy.typing import NDArray

from selfplay.agents.user import relay
from selfplay.agents.user.asks import MOVES, OF_A_ROUND, Asks, Call
from selfplay.agents.user.plain import as_mix
from selfplay.agents.user.relay import (
    DONE,
    FAILED,
    NO_ANSWER,
    QUESTION,
    REPLY,
    REQUEST,
    STRATEGY,
    UPDATE,
    Message,
    T,
)
from selfplay.agents.user.stand_in import StandIn
from selfplay.agents.user.timeout import Watchdog
from selfplay.common.arrays import Floats, Ints
from selfplay.common.snapshot import fingerprint
from selfplay.kernels import Packed, methods, struct
from selfplay.kernels.maths import copy

# Where a Python bot's arguments come from, if they are not among the facts.
_SOURCES = {
    "context": f"words[{relay.CONTEXT}]",
    "t": f"words[{T}]",
    "action": f"words[{relay.ACTION}]",
    "opponent_action": f"words[{relay.OPPONENT_ACTION}]",
    "probability": f"numbers[{relay.PROBABILITY}]",
    "loss": f"numbers[{relay.LOSS}]",
    "losses": "vector.copy()",
    "x": "x.copy()",
    "their_mix": "their_mix.copy()",
    "rng": "rng if player is stand_in.live else deepcopy(rng)",  # a copy's draws must not count
}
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
        """`facts` are the arguments that do not come from the message, such as past moves."""
        self.stand_in, self.facts, self.message = stand_in, facts, message
        self.points, self.watchdog = points, watchdog
        self.error: BaseException | None = None
        self._keeps_moves = not set(asks.each_round).isdisjoint(MOVES)
        self._words = words = message.words.data  # far quicker to index than an array
        known = facts | message._asdict() | {"words": words, "numbers": message.numbers.data}
        known |= {"stand_in": stand_in, "deepcopy": deepcopy}
        self._ask = eval(_caller("strategy", asks.strategy), known)
        self._update = eval(_caller("update", asks.update), known)
        requests = self._requests()
        next(requests)
        self._code: Any = ctypes.CFUNCTYPE(None)(partial(next, requests))
        self.addresses = ctypes.cast(self._code, ctypes.c_void_p).value or 0, 0

    def _requests(self) -> Generator[None, None, None]:
        """Serve requests. The two common kinds are handled inline, as a call would add 10%."""
        words, dog = self._words, self.watchdog
        vector: Any = self.message.vector.data
        stand_in, ask, update = self.stand_in, self._ask, self._update
        live, keeps_moves = stand_in.live, self._keeps_moves
        try:  # a generator resumes inside this, so even a Ctrl-C that is pending gets caught
            while True:
                yield
                if dog.thread is None:  # a match that has a timeout stays in one thread
                    dog.thread = get_ident()
                if (
                    (request := words[REQUEST]) > STRATEGY
                    or stand_in.twin is not None
                    or stand_in.audit_due
                ):
                    words[REPLY] = self.serve()
                elif request == UPDATE:
                    if keeps_moves:
                        self._note_moves()
                    update(live)
                elif type(given := ask(live)) is not ndarray:
                    vector[:] = self._as_mix(given)
                else:
                    try:
                        vector[:] = given
                    except ValueError:  # it has another shape or type
                        self.message.vector[:] = self._as_mix(given)
        except GeneratorExit:
            return
        except BaseException as error:
            self.error, words[REPLY] = error, FAILED
        yield

    def serve(self) -> int:
        request, t, stand_in = self._words[REQUEST], self._words[T], self.stand_in
        call = self._learn if request == UPDATE else self._strategy
        if request == UPDATE and self._keeps_moves:
            self._note_moves()
        if request in (UPDATE, STRATEGY):
            copy_answer = (
                self._copy_answer() if request == STRATEGY and stand_in.audit_due else None
            )
            result = call(stand_in.live)
            if copy_answer is not None:
                stand_in.audit(copy_answer, result)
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

    def _copy_answer(self) -> Any:
        """A copy's answer to the coming `strategy` call, for an audit. None if that fails."""
        self.stand_in.audit_due = False
        with redirect_stdout(io.StringIO()), suppress(Exception, SystemExit):
            return self.stand_in.ask_new_copy(self._strategy).copy()

    def _note_moves(self) -> None:
        list.append(self.facts["my_moves"], self._words[relay.ACTION])
        list.append(self.facts["their_moves"], self._words[relay.OPPONENT_ACTION])

    def _learn(self, player: Any) -> None:
        self._update(player)  # whatever that returns

    def _strategy(self, player: Any) -> Floats:
        self.watchdog.calls[0] += 2  # a request may ask several copies, and each gets the full time
        return self._as_mix(self._ask(player))

    def _as_mix(self, given: Any) -> Floats:
        return as_mix(given, self.facts["action_names"], len(self.message.vector))


@cache
def _caller(method: str, call: Call | None) -> CodeType:
    """The source of a function that calls a bot's method with the arguments that it names.

    The source contains only our own names. Generating it avoids building a dict of arguments for
    every call.
    """
    if call is None:
        return compile("lambda player: None", __file__, "eval")
    arguments = [_SOURCES.get(name, name) for name in call.by_position]
    arguments += [f"{name}={_SOURCES.get(name, name)}" for name in call.by_name]
    source = f"player.{method}({', '.join(arguments)})"
    return compile(f"lambda player: {source}", __file__, "eval")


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


class NumbaServer:
    """Calls numba-compiled methods. For extra queries it undoes what `strategy` changed."""

    def __init__(self, live: Any, asks: Asks, message: Message, watchdog: Watchdog) -> None:
        cls, attributes = type(live), attributes_of(live)
        state = methods.attributes_class(tuple(attributes))(attributes.values())
        # numba freezes the globals that the methods read, and a fingerprint covers them.
        key = (
            fingerprint((cls.strategy, getattr(cls, "update", None))),
            Packed((state, message)).pointer_type(),
            asks,
        )
        code, written = _compiled.get(key, (None, []))
        if code is None:
            arrays = {"x": message.x, "their_mix": message.their_mix}
            given = [arrays.get(name, 0) for name in asks.strategy.names]
            written = methods.arrays_written(cls.strategy, attributes, *given)
        backup: Any = _NoBackup()
        for name in written:
            contents = attributes[name].reshape(-1).view(np.uint8)
            backup = _Backup(contents, contents.copy(), backup)
        self._state = Packed(_Exchange(message, state, backup, watchdog.late, methods.STOP_LOOPS))
        if code is None:
            code = _compile(cls, asks, self._state.pointer_type())
            _compiled[key] = code, written
        self.addresses = code, self._state.address


def attributes_of(player: Any) -> dict[str, Any]:
    """The arrays and numbers on an object and its class, in forms that can be packed."""
    found: dict[str, Any] = {}
    owners = (*reversed(type(player).__mro__[:-1]), player)
    members = {
        name: member for owner in owners for name, member in getattr(owner, "__dict__", {}).items()
    }
    for name, member in sorted(members.items()):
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
                    "keep synchronised. Take the view inside the methods."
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
        request, context = words[REQUEST], words[relay.CONTEXT]
        shown = context, vector, message.x, words[T], words[relay.ACTION]
        drawn = numbers[relay.PROBABILITY], numbers[relay.LOSS], words[relay.OPPONENT_ACTION]
        values = shown + drawn + (message.their_mix,)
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
        words[REPLY] = reply
        return 0

    return methods.server(serve, pointer_type)
