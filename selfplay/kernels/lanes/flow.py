"""Branches and loops whose tests are symbols.

Each arm is traced in a block of its own. What the arms assign is then merged by selects.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from selfplay.kernels.lanes.arrays import Array, Buffer, objects
from selfplay.kernels.lanes.graph import Block, Untraceable, Variables, trace
from selfplay.kernels.lanes.symbols import (
    NUMBERS,
    TYPES,
    Failure,
    Number,
    Symbol,
    any_lane,
    as_kind,
    bitwise,
    fail_if,
    failed,
    is_native,
    is_whole,
    kind_of,
    negation,
    node_of,
    select,
)

UNSET: Any = object()  # the value of a variable before it is assigned


@dataclass(eq=False)
class Maybe:
    """A value in the lanes in which `present` holds. In the others it is None, or UNSET."""

    present: Number
    value: Any
    absent: Any = None


@dataclass(eq=False)
class Conflict:
    """What branches leave in a variable that no select can merge. It is harmless unless read."""

    reason: str = "a variable has different types or shapes in different branches"


def assigned(value: Any) -> Any:
    """The value of a variable that is read. Lanes in which it has none fail."""
    if isinstance(value, Conflict):
        raise Untraceable(value.reason)
    if isinstance(value, Maybe) and value.absent is UNSET:
        return present(value)
    return value


def present(value: Any) -> Any:
    """A value that is computed with. Lanes in which it is None fail."""
    if not isinstance(value, Maybe):
        return assigned(value)
    fail_if(negation(value.present))
    return present(value.value)


def merged(test: Symbol, a: Any, b: Any) -> Any:
    if a is b:
        return a
    if isinstance(a, NUMBERS) and isinstance(b, NUMBERS):
        return select(test, a, b)
    for absent in (UNSET, None):
        first, second = _as_maybe(a, absent), _as_maybe(b, absent)
        if first.present is not True or second.present is not True:
            values = [branch.value for branch in (first, second) if branch.present is not False]
            value = merged(test, *values) if values[1:] else values[0]
            return Maybe(select(test, first.present, second.present), value, absent)
    if isinstance(a, Array) and isinstance(b, Array) and (a.shape, a.kind) == (b.shape, b.kind):
        ways = (test, a), (negation(test), b)
        return Array([p._replace(test=way & p.test) for way, array in ways for p in array.places])
    if isinstance(a, tuple) and type(a) is type(b) and len(a) == len(b):
        return tuple.__new__(type(a), [merged(test, *pair) for pair in zip(a, b, strict=True)])
    return a if isinstance(a, str) and a == b else Conflict()


def _as_maybe(value: Any, absent: Any) -> Maybe:
    if isinstance(value, Maybe) and value.absent is absent:
        return value
    return Maybe(value is not absent, value, absent)


def branch(test: Number, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
    """Run each function for the lanes that take it, and give what they return."""
    if not isinstance(test, Symbol):
        return if_true() if test else if_false()
    t, arms, results = trace(), [], []
    for taken, run in ((test, if_true), (negation(test), if_false)):
        mask = bitwise("and", t.block.mask, taken)
        try:
            with t.inside(mask, any_lane(mask)) as arm:
                results.append(run())
            arms.append(arm)
        except Failure:
            dead = taken
    if not arms:
        raise Failure
    keys = {key: None for arm in arms for key in arm.writes if not key[0].is_output}
    values = [[owner.read(key, arm) for arm in arms] for owner, key in keys]
    for (owner, key), ends in zip(keys, values, strict=True):
        owner.write(key, merged(test, *ends) if arms[1:] else ends[0])
    if arms[1:]:
        return merged(test, *results)
    fail_if(dead)
    return results[0]


def only_if(test: Number, run: Callable[[], Any]) -> None:
    branch(test, run, lambda: None)


def repeat(enters: Number, step: Callable[[], Number]) -> None:
    """Call `step` again and again, in each lane that enters, until it gives False.

    It is traced until the variables that it assigns, and their types, are known.
    """
    t, models, counter = trace(), dict[Any, Any](), Variables({"steps": 0})

    def counted_step() -> Number:
        counter.write("steps", counter.read("steps") + 1)
        fail_if(t.gives_up(counter.read("steps")))
        return step()

    for _ in range(8):
        wide = t.width > 1
        firsts = {key: key[0].read(key[1]) for key in models}
        kinds = {key: list(_parts(model, model)) for key, model in models.items()}
        starts = [
            node_of(part, kind_of(kind), wide)
            for key in models
            for part, kind in zip(_parts(firsts[key], models[key]), kinds[key], strict=True)
        ]
        start = node_of(enters & t.block.mask & negation(failed()), "b", wide)
        with t.inside(True, None) as body:
            active = _phi(True)
            phis = {key: [_phi(kind) for kind in kinds[key]] for key in models}
            carried = {key: _rebuilt(models[key], iter(phis[key])) for key in models}
            for key, value in carried.items():
                _link(value, firsts[key], models[key])
                body.writes[key] = value
            again = bitwise("and", branch(active, counted_step, lambda: False), negation(failed()))
            lasts = {key: key[0].read(key[1]) for key in body.writes}
            if all(
                _type_of(last) == _type_of(models.get(key, body)) for key, last in lasts.items()
            ):
                ends = {key: list(_parts(lasts[key], models[key])) for key in models}
                every = [phi for key in models for phi in phis[key]]
                nexts = [part for key in models for part in ends[key]]
                body.again = any_lane(again)
                body.phis = [(active.node, start, node_of(again, "b", wide))] + [
                    (phi.node, first, node_of(following, phi.kind, wide))
                    for phi, first, following in zip(every, starts, nexts, strict=True)
                ]
        if body.again:
            return _leave(body, carried, firsts, lasts, ends)
        t.forget(body)
        if any(owner.depends_on(key, body) for owner, key in lasts):
            raise Untraceable("a loop of varying length writes to self at a place that it computes")
        models = lasts
    raise Untraceable("the types of the variables in a loop keep changing")


def _leave(body: Block, carried: Any, firsts: Any, lasts: Any, ends: Any) -> None:
    """Give each variable what the loop left in it."""
    if any(buffer.is_stale and buffer.was_read for v in carried.values() for buffer in _buffers(v)):
        raise Untraceable("a loop both changes an array and assigns it to another variable")
    results = {key: _rebuilt(lasts[key], iter(ends[key])) for key in ends}
    for key, result in results.items():
        shared = set(_buffers(lasts[key]))
        others = [results[k] for k in results if k != key and shared & set(_buffers(lasts[k]))]
        _link(result, firsts[key], lasts[key], *others)
        for buffer in _buffers(result):
            buffer.is_stale = any(array.is_stale for array in shared)
        key[0].write(key[1], result)


def _phi(model: Number) -> Symbol:
    t, kind = trace(), kind_of(model)
    node = t.append(t.type_of(TYPES[kind], t.width > 1), "phi")
    return Symbol(node, kind, is_native(model), kind == "f" and is_whole(model))


def _parts(value: Any, model: Any) -> Iterator[Number]:
    """The numbers in a value, as if it had the type of `model`."""
    if isinstance(model, Maybe):
        maybe = _as_maybe(value, model.absent)
        yield maybe.present
        yield from _parts(maybe.value, model.value)
    elif isinstance(model, tuple):
        items = value if isinstance(value, tuple) else [None] * len(model)
        for item, of_model in zip(items, model, strict=True):
            yield from _parts(item, of_model)
    elif isinstance(model, Array):
        values = value.unchecked_values().flat if isinstance(value, Array) else [0] * model.size
        yield from (as_kind(model.kind, item) for item in values)
    elif isinstance(model, NUMBERS):
        yield value if isinstance(value, NUMBERS) else False


def _rebuilt(model: Any, parts: Iterator[Number]) -> Any:
    if isinstance(model, Maybe):
        return Maybe(next(parts), _rebuilt(model.value, parts), model.absent)
    if isinstance(model, tuple):
        return tuple.__new__(type(model), [_rebuilt(item, parts) for item in model])
    if isinstance(model, Array):
        items = objects([next(parts) for _ in range(model.size)])
        return Array.of(items.reshape(model.shape), model.kind)
    return next(parts) if isinstance(model, NUMBERS) else None if model is None else Conflict()


def _type_of(value: Any) -> Any:
    if isinstance(value, Maybe):
        return value.absent, _type_of(value.value)
    if isinstance(value, tuple):
        return type(value), *map(_type_of, value)
    if isinstance(value, Array):
        return value.shape, value.kind
    if isinstance(value, NUMBERS):
        return kind_of(value), is_native(value), is_whole(value)
    return isinstance(value, Block)


def _buffers(value: Any) -> Iterator[Buffer]:
    if isinstance(value, Array):
        yield from (place.buffer for place in value.places)
    elif isinstance(value, Maybe | tuple):
        for item in (value.value,) if isinstance(value, Maybe) else value:
            yield from _buffers(item)


def _link(copy: Any, *originals: Any) -> None:
    """A loop carries a copy of each array. In Python it may be any of those that it was."""
    for buffer in _buffers(copy):
        for original in _buffers(originals):
            buffer.aliases.append(original)
            original.aliases.append(buffer)
