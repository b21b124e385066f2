"""Calls to Python's and NumPy's own functions. Only those without side effects are traced."""

import builtins
import re
from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import accumulate
from types import ModuleType
from typing import Any

import numpy as np

from selfplay.kernels.lanes import elementary, functions, symbols
from selfplay.kernels.lanes.arrays import Array, Selection, constant_in, values_of
from selfplay.kernels.lanes.functions import FUNCTIONS, VIEWS, apply
from selfplay.kernels.lanes.graph import Untraceable, trace
from selfplay.kernels.lanes.symbols import (
    NUMBERS,
    Number,
    as_kind,
    intrinsic,
    is_constant,
    is_whole,
    kind_of,
    select,
)
from selfplay.kernels.lanes.ufuncs import UFUNCS, elementwise

_READS_OR_WRITES = re.compile("load|save|file|txt|seterr|random")
_NOT_FOLDED = {*VIEWS, "reshape", "asarray", "empty", "empty_like"}


class List(list[Any]):
    """A list of the traced code. No select can merge two versions of it."""

    def __init__(self, items: Any = (), owner: str = "") -> None:
        super().__init__(items)
        self.block, self.owner = trace().block, owner

    def check_change(self) -> None:
        if self.owner:
            raise Untraceable(f"it changes the list {self.owner}. Keep state in arrays and numbers")
        if self.block is not trace().block:
            raise Untraceable("it changes a list inside a branch or a loop that depends on values")


class Range:
    """A range whose ends may be symbols."""

    def __init__(self, *ends: Number) -> None:
        if not is_whole(*ends) or not is_constant(*ends[2:]):
            raise Untraceable("a range has a float in it, or a step that changes")
        self.start, self.stop, self.step = (0, *ends, 1) if len(ends) == 1 else (*ends, 1)[:3]


class Lazy:
    """Reads each item when its turn comes, as a loop may change a later one. It can start anew."""

    def __init__(self, begin: Callable[[], Iterator[Any]]) -> None:
        self._begin = begin

    def __iter__(self) -> Iterator[Any]:
        return self._begin()


def single(value: Any) -> Number:
    """The number in an array that has just one."""
    return value if isinstance(value, NUMBERS) else values_of(value).item()


def truth_of(value: Any) -> Number:
    if isinstance(value, (*NUMBERS, Array, Selection)):
        return symbols.truth(single(value))
    return bool(value)


def iterated(value: Any) -> Iterator[Any]:
    if isinstance(value, Selection | Range):
        raise Untraceable("it needs the items of a sequence whose length changes")
    yield from value


def items_of(value: Any) -> list[Any]:
    return list(iterated(value))


def _extreme(name: str, *given: Any) -> Any:
    """As Python's max and min, which keep the first of two numbers that do not compare."""
    if isinstance(given[0], Selection):
        return FUNCTIONS["max" if name == "gt" else "min"](*given)
    items = items_of(given[0]) if len(given) == 1 else given
    return reduce(
        lambda best, x: select(symbols.compare(name, x, best), x, best), map(single, items)
    )


def _sum(items: Any, start: Any = 0) -> Any:
    if isinstance(items, Selection):
        return start + functions.total(items)
    return reduce(partial(elementwise, symbols.OPERATORS["add"]), items_of(items), start)


def _sorted(items: Any, *, reverse: bool = False) -> List:
    return List(list(FUNCTIONS["sort"](items_of(items)))[:: -1 if reverse else 1])


def _integer(rounding: str, x: Any = 0) -> Number:
    x = single(x)
    if is_whole(x) and kind_of(x) == "f":
        return x
    return as_kind("i", x if is_whole(x) else intrinsic(rounding, x), native=trace().checks)


def _of_math(name: str, x: Any) -> Number:
    function = UFUNCS[name] if trace().checks else partial(intrinsic, name)
    return elementary.of_math(function(single(x)), single(x))


_BUILTINS: dict[str, Callable[..., Any]] = {
    "max": partial(_extreme, "gt"),
    "min": partial(_extreme, "lt"),
    "abs": partial(elementwise, symbols.absolute),
    "sum": _sum,
    "any": lambda items: symbols.truth(functions.some(items_of(items))),
    "all": lambda items: symbols.truth(functions.every(items_of(items))),
    "len": lambda x: functions.size_of(x) if isinstance(x, Selection) else len(x),
    "sorted": _sorted,
    "list": lambda items=(): List(items_of(items)),
    "tuple": lambda items=(): tuple(items_of(items)),
    "zip": lambda *columns, strict=False: Lazy(lambda: zip(*map(iterated, columns), strict=strict)),
    "enumerate": lambda items, start=0: Lazy(lambda: enumerate(iterated(items), start)),
    "reversed": lambda items: items[::-1] if isinstance(items, Array) else items_of(items)[::-1],
    "range": lambda *ends: range(*ends) if is_constant(*ends) else Range(*ends),
    "slice": slice,
    "int": partial(_integer, "trunc"),
    "round": partial(_integer, "rint"),
    "float": lambda x: as_kind("f", single(x), native=trace().checks),
    "bool": truth_of,
    "pow": partial(elementwise, elementary.power),
    "divmod": symbols.divide_with_rest,
}
_FOLDED_BUILTINS = {"int", "round", "float", "abs", "pow"}
_MATH: dict[str, Callable[..., Any]] = {
    **{
        name: partial(_of_math, name)
        for name in [
            "sqrt",
            "exp",
            "expm1",
            "log",
            "log2",
            "log10",
            "log1p",
            "tanh",
            "sin",
            "cos",
            "fabs",
        ]
    },
    **{name: partial(_integer, name) for name in ("floor", "ceil", "trunc")},
    **{
        name: lambda x, name=name: symbols.truth(UFUNCS[name](x))
        for name in ("isnan", "isinf", "isfinite")
    },
    "pow": lambda x, y: (
        elementary.power(*(as_kind("f", z, native=True) for z in (x, y)))
        if trace().checks
        else intrinsic("pow", x, y)
    ),
}
_CONVERSIONS = {np.float64: "f", np.int64: "i", np.uint64: "u", np.bool_: "b"}


def call(function: Any, given: list[Any], named: dict[str, Any]) -> Any:
    name, owner = getattr(function, "__name__", ""), getattr(function, "__self__", None)
    if isinstance(function, type) and function in _CONVERSIONS:
        return elementwise(partial(as_kind, _CONVERSIONS[function]), *given)
    if isinstance(function, np.ufunc):
        return _call_ufunc(function, given, **named)
    if isinstance(owner, np.ufunc) and owner.__name__ in UFUNCS:
        return _ufunc_method(partial(apply, owner), name, *given, **named)
    module = str(getattr(function, "__module__", None) or type(owner).__module__)
    if owner is not None and not isinstance(owner, ModuleType):
        table: dict[str, Any] = {}
        pure = False
    elif function is getattr(builtins, name, None):
        table, pure = _BUILTINS, name in _FOLDED_BUILTINS
    elif module == "math":
        table, pure = _MATH, True
    else:
        known = module.startswith(("numpy", "scipy.special"))
        pure = known and not _READS_OR_WRITES.search(module + name)
        table, pure = FUNCTIONS if pure else {}, pure and name not in _NOT_FOLDED
    if pure and (result := _folded(function, given, named)) is not None:
        return result
    if name not in table:
        raise Untraceable(
            f"it calls {name or repr(function)}" + " of a random generator" * ("random" in module)
        )
    try:
        return _with_out(table[name], given, **named)
    except TypeError as error:
        raise Untraceable(f"it calls {name} with arguments that a trace cannot follow") from error


def method(owner: Any, name: str) -> Callable[..., Any]:
    """Of an array or a number."""
    if name == "item":
        return lambda: as_kind(kind_of(single(owner)), single(owner), native=True)
    if name == "view" and not trace().checks:
        return lambda dtype: symbols.bits_as(_CONVERSIONS[dtype], owner)
    if name == "copy" and isinstance(owner, NUMBERS):
        return lambda: owner
    if name == "fill":
        return lambda value: owner.assign(value)
    if name == "sort":
        return lambda *given: owner.assign(FUNCTIONS["sort"](owner, *given))
    if name == "tolist" and owner.ndim == 1:
        return lambda: List(as_kind(owner.kind, item, native=True) for item in owner)
    if name not in FUNCTIONS or not hasattr(np.ndarray, name):
        raise Untraceable(f"it uses .{name} of an array")
    return lambda *given, **named: _with_out(FUNCTIONS[name], [owner, *given], **named)


def _folded(function: Any, given: list[Any], named: dict[str, Any]) -> Any:
    """What the function itself gives, if all its arguments are constants."""
    try:
        constants, values = constant_in((given, list(named.values())))
    except LookupError:
        return None
    if "out" in named:
        return None
    result = function(*constants, **dict(zip(named, values, strict=True)))
    parts = result if isinstance(result, tuple | list) else [result]
    arrays = [value for value in (*constants, *values) if isinstance(value, np.ndarray)]
    if any(np.may_share_memory(part, array) for part in parts for array in arrays):
        return None  # it is a view, which a copy would not keep in step
    parts = [Array.of(part) if isinstance(part, np.ndarray) else part for part in parts]
    return tuple(parts) if isinstance(result, tuple | list) else parts[0]


def _with_out(function: Any, given: list[Any], *, out: Any = None, **named: Any) -> Any:
    result = function(*given, **named)
    return result if out is None else in_place(out, result)


def in_place(array: Array, result: Any) -> Array:
    if array.kind != "f" and kind_of(*values_of(result).flat) == "f":
        raise Untraceable("it writes floats in place into an array of integers")
    array.assign(result)
    return array


def _call_ufunc(function: np.ufunc, given: list[Any], out: Any = None, where: Any = True) -> Any:
    operands, out = given[: function.nin], given[function.nin] if given[function.nin :] else out
    if function is np.matmul:
        result = functions.matmul(*operands)
    elif function.__name__ in UFUNCS:
        result = apply(function, *operands)
    elif (result := _folded(function, operands, {})) is None:
        raise Untraceable(f"it calls {function.__name__}")
    if out is None and where is True:
        return result
    return in_place(out, result if where is True else FUNCTIONS["where"](where, result, out))


def _ufunc_method(function: Any, name: str, *given: Any, axis: int | None = 0) -> Any:
    if name == "reduce":
        return functions.reduction(partial(reduce, function))(*given, axis)
    if name == "accumulate":
        return functions.scan(lambda items: list(accumulate(items, function)), 0)(*given, axis)
    if name == "outer":
        return function(FUNCTIONS["reshape"](given[0], -1, 1), given[1])
    raise Untraceable(f"it calls {name} of a ufunc")
