"""Trace a compiled learner's methods, in two forms that give bit-identical results.

One is a C function that any match loop can call. The other is inlined into a traced loop that plays
several matches at once.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from selfplay.agents.user import relay
from selfplay.agents.user.asks import Asks, Call
from selfplay.agents.user.attributes import Findings, Self, Slots
from selfplay.agents.user.relay import DONE, FAILED, NO_ANSWER, REQUEST, STRATEGY, UPDATE
from selfplay.kernels.lanes.arrays import Array, objects, values_of
from selfplay.kernels.lanes.flow import branch, only_if, present
from selfplay.kernels.lanes.graph import Untraceable, trace
from selfplay.kernels.lanes.interpreter import Interpreter
from selfplay.kernels.lanes.memory import commit, opaque, waiting_stores
from selfplay.kernels.lanes.sources import Sources
from selfplay.kernels.lanes.symbols import (
    NUMBERS,
    Failure,
    Symbol,
    as_kind,
    compare,
    fail_if,
    failed,
    is_whole,
    kind_of,
    negation,
    select,
)


class Translation:
    """For all learners of one class whose attributes have the same types.

    Each `exchange` below is a TracedServer's struct, with symbols in place of its numbers.
    """

    address: int  # of the C function

    def __init__(
        self, cls: type, members: dict[str, Any], sources: Sources, asks: Asks, rows: int
    ) -> None:
        self._class, self._members, self._sources = cls, members, sources
        self._asks, self._rows = asks, rows
        self.assume({})

    def assume(self, slots: Slots) -> None:
        self.slots, self.findings = slots, Findings()

    def answer(self, exchange: Any, request: int) -> None:
        """Trace what a Channel asks for. A stand-in's answer leaves the learner as it was."""
        if request == UPDATE:
            self._call("update", self._asks.update, exchange)
        elif request == STRATEGY:
            exchange.message.vector.assign(self._strategy(exchange))
        else:
            with trace().inside(trace().block.mask, None):
                mix, failures = self._strategy(exchange), failed()
            fail_if(failures)
            exchange.message.vector.assign(mix)

    def serve(self, exchange: Any) -> None:
        """Trace the C function. A call that fails changes nothing, so Python can show why."""
        request, vector = exchange.message.words[REQUEST], exchange.message.vector
        trace().gives_up = lambda steps: exchange.stop_loops.buffer.is_set_now()
        is_live, always_fails = request <= STRATEGY, True

        def run(asked: int) -> None:
            self.answer(exchange, asked)
            stores, succeeded = waiting_stores(), negation(failed())
            to_message = [store for store in stores if store[0] is vector.buffer]
            to_self = [store for store in stores if store[0] is not vector.buffer]
            only_if(succeeded, lambda: commit(to_message))
            only_if(succeeded & is_live, lambda: commit(to_self))

        with suppress(Failure):
            branch(compare("ne", request, UPDATE), lambda: run(STRATEGY), lambda: run(UPDATE))
            always_fails = False
        if self.findings.unset:
            raise Untraceable(f"it reads self.{min(self.findings.unset)}, which nothing sets")
        if always_fails:
            raise Untraceable("both of its methods always fail")
        exchange.reply[0] = select(failed(), select(is_live, FAILED, NO_ANSWER), DONE)
        only_if(exchange.late.buffer.is_set_now(), lambda: exchange.stop_loops.assign(0))

    def _strategy(self, exchange: Any) -> Any:
        given = self._call("strategy", self._asks.strategy, exchange)
        count = exchange.message.vector.size
        if isinstance(given, NUMBERS) and is_whole(given):
            action = as_kind("i", given)
            fail_if((action < 0) | (action >= count))
            return objects([as_kind("f", compare("eq", action, k)) for k in range(count)])
        if not isinstance(given, np.ndarray) or given.shape != (count,):
            raise Untraceable(f"strategy gives neither an action nor {count} probabilities")
        return given

    def _call(self, method: str, call: Call | None, exchange: Any) -> Any:
        if call is None:
            return None
        t, tracer = trace(), Interpreter(self._sources, {})
        arguments = {name: self._argument(name, exchange.message) for name in call.names}
        described = self._class, self._members, self.slots
        t.checks = True
        try:
            learner = Self(*described, exchange.attributes, tracer, self.findings)
            function = learner.get(method)
            result = call(lambda *given, **named: tracer.call(function, [*given], named), arguments)
            result = present(result) if method == "strategy" else None
            result = values_of(result) if isinstance(result, Array | list | tuple) else result
            learner.finish()
        finally:
            t.checks = False
        return result

    def _argument(self, name: str, message: Any) -> Any:
        """Never a constant, so that both ways of answering trace the very same arithmetic."""
        if name in ("x", "their_mix", "losses"):
            items = getattr(message, "vector" if name == "losses" else name).values()
            return Array.of(objects([opaque(item, "f") for item in items]), "f")
        if name == "context" and self._rows == 1:
            return 0
        fields = message.numbers if name in ("loss", "probability") else message.words
        value = fields[getattr(relay, name.upper())]
        symbol = opaque(value, kind_of(value))
        below = {"context": self._rows, "action": message.vector.size}.get(name, 0)
        return Symbol(symbol.node, symbol.kind, native=True, below=below)
