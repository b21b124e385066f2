"""NumPy's universal functions and Python's operators, on numbers and arrays of symbols."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from selfplay.kernels.lanes import elementary, symbols
from selfplay.kernels.lanes.arrays import Array, Selection, objects, values_of
from selfplay.kernels.lanes.elementary import exp, is_finite, is_nan, logarithm
from selfplay.kernels.lanes.symbols import (
    NUMBERS,
    OPERATORS,
    Number,
    Symbol,
    as_kind,
    compare,
    intrinsic,
    is_constant,
    is_whole,
    kind_of,
    negation,
    select,
    truth,
)

Scalar = Callable[..., Number]


def elementwise(function: Scalar, *operands: Any) -> Any:
    """With NumPy's broadcasting."""
    if all(isinstance(operand, NUMBERS) for operand in operands):
        return function(*operands)
    for picked in (operand for operand in operands if isinstance(operand, Selection)):
        columns = [
            operand.matching(picked.mask)
            if isinstance(operand, Selection)
            else [values_of(operand).item()] * len(picked.mask)
            for operand in operands
        ]
        return Selection([of_numpy(x) for x in map(function, *columns)], picked.mask)
    arrays = [x if isinstance(x, NUMBERS) else _of_lists(x) for x in operands]
    spread = np.broadcast(*map(values_of, arrays))
    results = [function(*items) for items in spread]
    return wrapped(objects(results).reshape(spread.shape))


def _of_lists(value: Any) -> Array:
    return value if isinstance(value, Array) else Array.of(values_of(value))


def wrapped(values: Any) -> Any:
    """From NumPy's array of objects to ours, or to a number."""
    if isinstance(values, np.ndarray) and values.ndim:
        return Array.of(values)
    return of_numpy(values.item() if isinstance(values, np.ndarray) else values)


def of_numpy(x: Number) -> Number:
    """The same number, as one of NumPy's."""
    if isinstance(x, Symbol):
        return Symbol(x.node, x.kind, False, x.whole, x.below)
    return as_kind(kind_of(x), x)


def _extreme(name: str, a: Number, b: Number) -> Number:
    """a if it compares so with b, or is NaN, and otherwise b."""
    a, b = (b, a) if is_constant(a) else (a, b)
    if is_whole(a, b):
        return select(compare(name, a, b), a, b)
    if is_constant(b) and not math.isnan(b):
        return select(compare(name, b, a), b, a)
    return select(compare(name, a, b) | is_nan(a), a, b)


maximum, minimum = partial(_extreme, "gt"), partial(_extreme, "lt")


def _rounding(name: str) -> Scalar:
    return lambda x: x if is_whole(x) else intrinsic(name, x)


def _logaddexp(a: Number, b: Number) -> Number:
    rest = elementary.log1p(exp(symbols.negative(symbols.absolute(a - b))))
    return select(compare("eq", a, b), a + math.log(2), maximum(a, b) + rest)


def _tanh(x: Number) -> Number:
    below = elementary.expm1(-2.0 * intrinsic("fabs", x))
    return intrinsic("copysign", below / (below + 2.0), x)


def _sign(x: Number) -> Number:
    return select(x > 0, 1, select(x < 0, -1, select(is_nan(x), x, 0)))


UFUNCS: dict[str, Scalar] = {
    "add": OPERATORS["add"],
    "subtract": OPERATORS["sub"],
    "multiply": OPERATORS["mul"],
    "divide": OPERATORS["truediv"],
    "floor_divide": OPERATORS["floordiv"],
    "remainder": OPERATORS["mod"],
    "power": elementary.power,
    "float_power": lambda x, y: elementary.power(as_kind("f", x), y),
    "less": OPERATORS["lt"],
    "less_equal": OPERATORS["le"],
    "greater": OPERATORS["gt"],
    "greater_equal": OPERATORS["ge"],
    "equal": OPERATORS["eq"],
    "not_equal": OPERATORS["ne"],
    **{f"bitwise_{name}": OPERATORS[name] for name in ("and", "or", "xor")},
    "logical_and": lambda a, b: truth(a) & truth(b),
    "logical_or": lambda a, b: truth(a) | truth(b),
    "logical_xor": lambda a, b: truth(a) ^ truth(b),
    "logical_not": negation,
    "invert": symbols.invert,
    "negative": symbols.negative,
    "positive": lambda x: x,
    "absolute": symbols.absolute,
    "sign": _sign,
    "square": lambda x: x * x,
    "reciprocal": lambda x: as_kind(kind_of(x), 1.0 / x),
    "maximum": maximum,
    "minimum": minimum,
    "fmax": lambda a, b: select((a > b) | is_nan(b), a, b),
    "fmin": lambda a, b: select((a < b) | is_nan(b), a, b),
    "exp": exp,
    "exp2": partial(intrinsic, "exp2"),
    "expm1": elementary.expm1,
    "log1p": elementary.log1p,
    "logaddexp": _logaddexp,
    "tanh": _tanh,
    **{name: partial(logarithm, name) for name in ("log", "log2", "log10")},
    **{name: partial(intrinsic, name) for name in ("sqrt", "fabs", "sin", "cos", "copysign")},
    **{name: _rounding(name) for name in ("floor", "ceil", "trunc", "rint")},
    "isnan": is_nan,
    "isinf": lambda x: compare("eq", intrinsic("fabs", x), math.inf),
    "isfinite": is_finite,
    # SciPy's
    "expit": lambda x: 1.0 / (1.0 + exp(symbols.negative(x))),
    "xlogy": lambda x, y: select(
        compare("eq", x, 0) & negation(is_nan(y)), 0.0, x * as_kind("f", logarithm("log", y))
    ),
}


def ufunc(function: Any) -> Scalar:
    """One of NumPy's, for single numbers. Raises KeyError if it cannot be traced."""
    traced = UFUNCS[function.__name__]

    def on_numbers(*numbers: Number) -> Number:
        if is_constant(*numbers):
            return function(*numbers)
        keeps_native = function.__name__.startswith("log")  # see `logarithm`
        return of_numpy(traced(*(numbers if keeps_native else map(_operand, numbers))))

    return on_numbers


def _operand(x: Number) -> Number:
    return of_numpy(x) if isinstance(x, Symbol) else x
