"""NumPy's other functions, on arrays of symbols. The methods of arrays are the same functions."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from itertools import accumulate
from typing import Any

import numpy as np

from selfplay.kernels.lanes.arrays import (
    DTYPES,
    Array,
    Selection,
    as_array,
    kind_in,
    objects,
    values_of,
)
from selfplay.kernels.lanes.elementary import fma, is_finite, is_nan
from selfplay.kernels.lanes.graph import Untraceable
from selfplay.kernels.lanes.symbols import (
    Number,
    as_kind,
    compare,
    fail_if,
    is_whole,
    kind_of,
    negation,
    select,
    truth,
)
from selfplay.kernels.lanes.ufuncs import elementwise, of_numpy, ufunc, wrapped

Items = list[Number]
_add, _multiply, _maximum, _minimum = map(ufunc, (np.add, np.multiply, np.maximum, np.minimum))


def apply(function: Any, *operands: Any) -> Any:
    return elementwise(ufunc(function), *operands)


def _along(function: Callable[[Items], Any], a: Any, axis: int | None) -> Any:
    """Apply a function to the items along an axis. What it gives takes the last axis."""
    values = as_array(a).values()
    values = values.ravel() if axis is None else np.moveaxis(values, axis, -1)
    rows = [values_of(function(list(values[row]))) for row in np.ndindex(values.shape[:-1])]
    return np.stack(rows).reshape(values.shape[:-1] + rows[0].shape)


def reduction(function: Callable[[Items], Number], neutral: Any = None) -> Callable[..., Any]:
    """`neutral` stands for the items that a Selection leaves out. If infinite, it must have one."""

    def reduced(a: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
        if isinstance(a, Selection) and neutral is not None:
            if math.isinf(neutral):
                fail_if(compare("eq", a.count(), 0))
            filler = a[0] if math.isinf(neutral) else neutral
            a = [select(flag, item, filler) for flag, item in zip(a.mask, a.items, strict=True)]
        values = _along(function, a, axis)
        if keepdims:
            axes = tuple(range(as_array(a).ndim)) if axis is None else axis
            values = np.expand_dims(values, axes)
        return wrapped(values)

    return reduced


def scan(function: Callable[[Items], Items], default_axis: int | None) -> Callable[..., Any]:
    def scanned(a: Any, axis: int | None = default_axis) -> Any:
        values = _along(function, a, axis)
        return wrapped(values if axis is None else np.moveaxis(values, -1, axis))

    return scanned


def _counts(items: Items) -> Items:
    return [as_kind("i", item) if kind_of(item) == "b" else item for item in items]


def _total(items: Items) -> Number:
    """In NumPy's order, so that sums which tie there tie here."""
    items, blocks = _counts(items), len(items) // 8 * 8
    if blocks:
        parts = [reduce(_add, items[start:blocks:8]) for start in range(8)]
        while parts[1:]:
            parts = list(map(_add, parts[::2], parts[1::2]))
        items = parts + items[blocks:]
    return reduce(_add, items) if items else 0.0


def _position(name: str, items: Items) -> Number:
    """Of the first item that no other beats, or of the first NaN."""
    best, position = items[0], 0
    for k, item in enumerate(items[1:], 1):
        beats = compare(name, item, best)
        if not is_whole(item):
            beats = beats | (is_nan(item) & negation(is_nan(best)))
        best, position = select(beats, item, best), select(beats, k, position)
    return position


def _before(a: Number, b: Number) -> Number:
    """In NumPy's order, in which NaN comes last."""
    return a < b if is_whole(a, b) else (a < b) | (is_nan(b) & negation(is_nan(a)))


def _sorted(items: Items) -> Items:
    """By Batcher's network, whose comparisons do not depend on the values."""
    items, span = list(items), 1
    while span < len(items):
        step = span
        while step:
            for i in range(step % span, len(items) - step):
                j = i + step
                if (i - step % span) // step % 2 == 0 and i // (2 * span) == j // (2 * span):
                    swap, a, b = _before(items[j], items[i]), items[i], items[j]
                    items[i], items[j] = select(swap, b, a), select(swap, a, b)
            step //= 2
        span *= 2
    return items


def _order(items: Items) -> Items:
    """Equal items keep their order."""
    ranks = [
        _total([negation(_before(x, y)) if j < i else _before(y, x) for j, y in enumerate(items)])
        for i, x in enumerate(items)
    ]
    return [_position("gt", [compare("eq", rank, k) for rank in ranks]) for k in range(len(items))]


def _sort(function: Callable[[Items], Items]) -> Callable[..., Any]:
    return lambda a, axis=-1, kind=None, stable=None: scan(function, -1)(a, axis)


def _dot(left: Items, right: Items) -> Number:
    pairs = list(zip(left, right, strict=True))
    if is_whole(*left, *right):
        return reduce(_add, (_multiply(*pair) for pair in pairs))
    return reduce(lambda total, pair: fma(pair[0], pair[1], total), pairs[1:], _multiply(*pairs[0]))


def matmul(a: Any, b: Any) -> Any:
    a, b = as_array(a).values(), as_array(b).values()
    if not (0 < a.ndim <= 2 and 0 < b.ndim <= 2):
        raise Untraceable("it multiplies arrays that are neither vectors nor matrices")
    products = [
        _dot(list(row), list(col)) for row in np.atleast_2d(a) for col in np.atleast_2d(b.T)
    ]
    return wrapped(objects(products).reshape(a.shape[:-1] + b.shape[1:]))


def size_of(a: Any, axis: int | None = None) -> Number:
    if isinstance(a, Selection):
        return a.count()
    return as_array(a).size if axis is None else as_array(a).shape[axis]


total, greatest = reduction(_total, 0), reduction(partial(reduce, _maximum), -math.inf)


def _mean(a: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
    return apply(np.divide, total(a, axis, keepdims=keepdims), size_of(a, axis))


def _average(a: Any, axis: int | None = None, weights: Any = None) -> Any:
    if weights is None:
        return _mean(a, axis)
    if as_array(weights).ndim != 1 or (axis is None and as_array(a).ndim != 1):
        raise Untraceable("it takes an average with weights that are not along one axis")
    fail_if(compare("eq", mass := total(weights), 0))
    sums = reduction(lambda items: total(apply(np.multiply, items, weights)))(a, axis)
    return apply(np.divide, sums, mass)


def _median(items: Items) -> Number:
    ordered, middle = _sorted(items), len(items) // 2  # a NaN comes last
    median = _mean(ordered[middle - 1 + len(items) % 2 : middle + 1])
    return select(apply(np.isnan, ordered[-1]), math.nan, median)


def _variance(a: Any, axis: int | None = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    squares = apply(np.square, apply(np.subtract, a, _mean(a, axis, keepdims=True)))
    return apply(np.divide, total(squares, axis, keepdims=keepdims), size_of(a, axis) - ddof)


def _norm(x: Any, ord: float | None = None, axis: int | None = None, keepdims: bool = False) -> Any:
    if ord not in (None, 1, 2, math.inf) or (ord and axis is None and as_array(x).ndim > 1):
        raise Untraceable("it takes a norm other than the 1, 2 or inf norm of a vector")
    if ord in (None, 2):
        return apply(np.sqrt, total(apply(np.square, x), axis, keepdims=keepdims))
    return (total if ord == 1 else greatest)(apply(np.absolute, x), axis, keepdims=keepdims)


def _softmax(x: Any, axis: int | None = None) -> Any:
    weights = apply(np.exp, apply(np.subtract, x, greatest(x, axis, keepdims=True)))
    return apply(np.divide, weights, total(weights, axis, keepdims=True))


def _logsumexp(items: Items) -> Number:
    shift = select(is_finite(top := greatest(items)), top, 0.0)
    return apply(np.log, total(apply(np.exp, apply(np.subtract, items, shift)))) + shift


def _where(condition: Any, *choices: Any) -> Any:
    if not choices:
        return _nonzero(condition)

    def pick(test: Number, a: Number, b: Number) -> Number:
        return as_kind(
            "i" if is_whole(a, b) and kind_of(a, b) == "f" else kind_of(a, b),
            select(truth(test), a, b),
        )

    return elementwise(pick, condition, *choices)


def _nonzero(a: Any) -> tuple[Selection]:
    if as_array(a).ndim != 1:
        raise Untraceable("it asks for the positions in a matrix that meet a condition")
    return (Selection(list(np.arange(len(a))), [truth(item) for item in as_array(a)]),)


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for function, ends in ((np.maximum, (a_min, min)), (np.minimum, (a_max, max))):
        for end in (end for end in ends if end is not None):
            a = apply(function, a, end)
    return a


def _isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    def is_close(x: Number, y: Number) -> Number:
        near = apply(np.absolute, x - y) <= atol + rtol * apply(np.absolute, y)
        return of_numpy((near & apply(np.isfinite, y)) | compare("eq", x, y))

    return elementwise(is_close, a, b)


def _nan_to_num(x: Any, *, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    most = float(np.finfo(float).max)
    high, low = most if posinf is None else posinf, -most if neginf is None else neginf
    return elementwise(
        lambda y: select(is_finite(y), y, select(y > 0, high, select(y < 0, low, nan))), x
    )


def _array(object: Any, dtype: Any = None, *, copy: bool | None = True) -> Any:
    if isinstance(object, Array) and not copy and (dtype is None or kind_in(dtype) == object.kind):
        return object
    if isinstance(object, Selection) and dtype is None:
        return Selection(object.items, object.mask)
    return Array.of(values_of(object), "" if dtype is None else kind_in(dtype))


def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    return _array(Array.of(np.broadcast_to(values_of(fill_value), shape)), dtype)


def _full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    return _full(as_array(a).shape, fill_value, dtype or DTYPES[as_array(a).kind])


def _viewing(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda a, *more, **named: as_array(a).rearranged(lambda x: function(x, *more, **named))


def _moving(function: Callable[..., Any], arrays: int = 1) -> Callable[..., Any]:
    """For a function that only copies the items of its first arguments, or of a list of arrays."""

    def moved(*given: Any, **named: Any) -> Any:
        first = map(values_of, given[:arrays]) if arrays else [list(map(values_of, given[0]))]
        return wrapped(function(*first, *given[arrays or 1 :], **named))

    return moved


def _round(a: Any, decimals: int = 0) -> Any:
    scale = 10.0**decimals
    return elementwise(lambda x: x if is_whole(x) else apply(np.rint, x * scale) / scale, a)


def _searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    def passes(item: Number, x: Number) -> Number:
        return _before(item, x) if side == "left" else negation(_before(x, item))

    return elementwise(lambda x: _total([passes(item, x) for item in as_array(a)]), v)


every = reduction(lambda items: reduce(operator.and_, map(truth, items), True), True)
some = reduction(lambda items: reduce(operator.or_, map(truth, items), False), False)

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sum": total,
    "prod": reduction(lambda items: reduce(_multiply, _counts(items)), 1),
    **dict.fromkeys(("max", "amax"), greatest),
    **dict.fromkeys(("min", "amin"), reduction(partial(reduce, _minimum), math.inf)),
    "ptp": lambda a: greatest(a) - FUNCTIONS["min"](a),
    "argmax": reduction(partial(_position, "gt")),
    "argmin": reduction(partial(_position, "lt")),
    "all": every,
    "any": some,
    "count_nonzero": lambda a, axis=None: total(elementwise(truth, a), axis),
    "mean": _mean,
    "average": _average,
    "median": reduction(_median),
    "var": _variance,
    "std": lambda *given, **named: apply(np.sqrt, _variance(*given, **named)),
    "norm": _norm,
    "cumsum": scan(lambda items: list(accumulate(_counts(items), _add)), None),
    "cumprod": scan(lambda items: list(accumulate(_counts(items), _multiply)), None),
    "diff": lambda a: apply(np.subtract, as_array(a)[..., 1:], as_array(a)[..., :-1]),
    "sort": _sort(_sorted),
    "argsort": _sort(_order),
    "searchsorted": _searchsorted,
    **dict.fromkeys(("dot", "matmul"), matmul),
    "inner": lambda a, b: matmul(a, as_array(b).rearranged(np.transpose)),
    "outer": lambda a, b: apply(np.multiply, as_array(a).rearranged(lambda x: x.reshape(-1, 1)), b),
    "where": _where,
    "nonzero": _nonzero,
    "flatnonzero": lambda a: _nonzero(as_array(a).rearranged(np.ravel))[0],
    "clip": _clip,
    "round": _round,
    "isclose": _isclose,
    "allclose": lambda *given, **named: every(_isclose(*given, **named)),
    "nan_to_num": _nan_to_num,
    "softmax": _softmax,
    "logsumexp": reduction(_logsumexp),
    "size": size_of,
    "shape": lambda a: as_array(a).shape,
    **dict.fromkeys(("array", "copy", "astype"), _array),
    "asarray": partial(_array, copy=False),
    "full": _full,
    "full_like": _full_like,
    "empty": lambda shape, dtype=float: _full(shape, 0, dtype),
    **dict.fromkeys(("zeros_like", "empty_like"), lambda a, dtype=None: _full_like(a, 0, dtype)),
    "ones_like": lambda a, dtype=None: _full_like(a, 1, dtype),
    "flatten": _viewing(np.ndarray.flatten),
    "reshape": _viewing(np.ndarray.reshape),
    "append": _moving(np.append, 2),
    **{
        name: _moving(getattr(np, name), 0) for name in ("concatenate", "stack", "hstack", "vstack")
    },
    **{name: _moving(getattr(np, name)) for name in ("roll", "tile", "repeat", "delete", "diag")},
}
VIEWS = ("ravel", "transpose", "squeeze", "flip", "expand_dims", "swapaxes", "atleast_1d")
FUNCTIONS |= {name: _viewing(getattr(np, name)) for name in VIEWS}
