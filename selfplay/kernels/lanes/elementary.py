"""exp, log and powers, as arithmetic that vectorises and gives the same bits in every lane.

They give what NumPy does at zero, infinity and NaN, and are elsewhere within a few last digits.
"""

import math
from collections.abc import Sequence

from selfplay.kernels.lanes.graph import trace
from selfplay.kernels.lanes.symbols import (
    Number,
    as_kind,
    bits_as,
    compare,
    fail_if,
    fail_if_native,
    instruction,
    intrinsic,
    is_constant,
    is_native,
    is_whole,
    negation,
    negative,
    select,
)

_LN2 = math.log(2)
_LN2_REST = 2.3190468138462996e-17  # what the float leaves out
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_SQRT_HALF = 0x3FE6A09E667F3BCD  # as bits
_EXP_SERIES = [1 / math.factorial(power) for power in range(1, 14)]  # of (exp(z) − 1) / z
_LOG_SERIES = [2 / (2 * power + 1) for power in range(10)]  # of 2 artanh(s) / s, in s²
_MOST_FACTORS = 8


def fma(a: Number, b: Number, c: Number) -> Number:
    return intrinsic("fma", a, b, c)


def is_nan(x: Number) -> Number:
    return compare("ne", x, x)


def is_finite(x: Number) -> Number:
    return intrinsic("fabs", x) < math.inf


def _polynomial(x: Number, terms: Sequence[float]) -> Number:
    """The even and the odd terms go apart, which halves the chain of steps that must wait."""
    square, parts = x * x, []
    for part in (terms[::2], terms[1::2]):
        total: Number = part[-1]
        for term in part[-2::-1]:
            total = fma(total, square, term)
        parts.append(total)
    return fma(parts[1], x, parts[0])


def exp(x: Number) -> Number:
    # A result below 10⁻³⁰⁷ takes the processor a hundred times longer, so a 0 is not computed.
    vanishes = x < -745.2
    z = select(vanishes, 0.0, select(x > 710.0, 710.0, as_kind("f", x)))
    shifted = fma(z, 1 / _LN2, _ROUNDER)  # z = rest + k ln 2, where the rest is small
    k = shifted - _ROUNDER
    rest = fma(k, -_LN2_REST, fma(k, -_LN2, z))
    result = fma(_polynomial(rest, _EXP_SERIES), rest, 1.0)
    whole = bits_as("i", shifted)  # 2^k is taken as two factors, since it may not fit a float
    half = instruction("ashr", "i", whole, 1)
    for part in (half, whole - half):
        result = result * bits_as("f", instruction("shl", "i", part + 1023, 52))
    return select(vanishes, 0.0, result)


def _logarithm(x: Number, of_two: float, of_e: float) -> Number:
    """In a base in which 2 and e have these logarithms."""
    x = as_kind("f", x)
    tiny = x < 2.0**-1022
    bits = bits_as("i", select(tiny, x * 2.0**54, x))
    k = instruction("ashr", "i", bits - _SQRT_HALF, 52)  # x = m · 2^k, with m near 1
    m = bits_as("f", bits - instruction("shl", "i", k, 52))
    s = (m - 1.0) / (m + 1.0)
    rest = s * _polynomial(s * s, [term * of_e for term in _LOG_SERIES])
    exponent = bits_as("f", k + 0x4338000000000000) - select(tiny, _ROUNDER + 54, _ROUNDER)
    result = select(x < math.inf, fma(exponent, of_two, rest), x)
    return select(x > 0.0, result, select(compare("eq", x, 0.0), -math.inf, math.nan))


def logarithm(name: str, x: Number) -> Number:
    """log, log2 or log10."""
    if is_native(x):  # as in ceil(log2(t)), where the last digit matters
        return as_kind("f", intrinsic(name, x))
    base = {"log": 1.0, "log2": _LN2, "log10": math.log(10)}[name]
    return _logarithm(x, _LN2 / base, 1 / base)


def log1p(x: Number) -> Number:
    """By Kahan's correction for the rounding of 1 + x."""
    rounded = as_kind("f", x) + 1.0
    corrected = logarithm("log", rounded) * (x / (rounded - 1.0))
    return select(compare("eq", rounded, 1.0) | compare("eq", x, math.inf), x * 1.0, corrected)


def expm1(x: Number) -> Number:
    x = as_kind("f", x)
    return select(intrinsic("fabs", x) < 0.34, x * _polynomial(x, _EXP_SERIES), exp(x) - 1.0)


def power(x: Number, y: Number) -> Number:
    if is_constant(x, y):
        return x**y
    native = is_native(x, y)
    if is_constant(y) and y in range(1, _MOST_FACTORS + 1):
        result = base = x if is_whole(y) else as_kind("f", x, native)
        for _ in range(int(y) - 1):
            result = result * base
    elif native or is_whole(x, y):
        result = intrinsic("pow", x, y)
        if is_whole(x, y) and not native:
            fail_if(y < 0)  # as NumPy does
            return as_kind("i", result)
        result.whole = is_whole(x, y) and (not is_constant(y) or y >= 0)
    elif is_constant(y) and y in (0.5, -0.5, -1, -2):
        result = intrinsic("sqrt", x) if abs(y) == 0.5 else power(as_kind("f", x), -y)
        result = as_kind("f", result) if y > 0 else 1.0 / as_kind("f", result)
    else:
        result = _real_power(as_kind("f", x), as_kind("f", y))
    # Python raises on an overflow or a power of 0, and gives a complex root of a negative number.
    if not is_whole(result):
        fail_if_native(lambda: is_finite(x) & is_finite(y) & negation(is_finite(result)), x, y)
    return result


def _real_power(x: Number, y: Number) -> Number:
    size = intrinsic("fabs", x)
    result = exp(y * logarithm("log", as_kind("f", size)))
    result = select(compare("eq", size, 1.0) & negation(is_nan(y)), 1.0, result)
    if not is_constant(x) or not x > 0:
        is_integer = compare("eq", intrinsic("floor", y), y)
        is_odd = is_integer & compare("ne", intrinsic("floor", y * 0.5), y * 0.5)
        result = select(is_odd & (bits_as("i", x) < 0), negative(result), result)
        result = select((x < 0) & (x > -math.inf) & negation(is_integer), math.nan, result)
    return as_kind("f", select(compare("eq", y, 0.0) | compare("eq", x, 1.0), 1.0, result))


def of_math(result: Number, *arguments: Number) -> Number:
    """Python's module math raises where NumPy gives an infinity or a NaN."""
    if trace().checks:
        x = arguments[0]
        fail_if(
            negation(is_finite(result)) & (is_finite(x) | (is_nan(result) & negation(is_nan(x))))
        )
    return as_kind("f", result, native=trace().checks)
