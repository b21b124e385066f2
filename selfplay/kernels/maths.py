"""Arithmetic for the inner loops: random bits, exp, and drawing from weights."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from selfplay.common.arrays import Floats
from selfplay.kernels.jit import inline, primitive

Bits = Any  # a uint64

SMALL = 1 / 32
LANES = 8
LONG = 3 * LANES  # rows from this length on are summed in lanes
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_LN2 = math.log(2)
_TAYLOR = tuple(1 / math.factorial(power) for power in range(12))


@primitive
def fma(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, rounded once."""
    real = types.float64
    return real(real, real, real), lambda context, builder, signature, abc: builder.fma(*abc)


def _extreme(comparison: str) -> Any:
    def of_two(typing_context: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            flags = "nnan", "nsz"
            beats = builder.fcmp_ordered(comparison, values[1], values[0], flags=flags)
            return builder.select(beats, values[1], values[0], flags=flags)

        return types.float64(types.float64, types.float64), generate

    return primitive(of_two)


# As min and max, for numbers that are never NaN. A loop over a long row can then be vectorised.
lesser, greater = _extreme("<"), _extreme(">")


@primitive
def power_of_two(typing_context: Any, exponent: Any) -> Any:
    """2**exponent, for an exponent from -1022 to 1023."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = arguments[0].type
        biased = builder.shl(builder.add(arguments[0], word(1023)), word(52))
        return builder.bitcast(biased, ir.DoubleType())

    return types.float64(types.int64), generate


@primitive
def scale_bits(typing_context: Any, bits: Any, count: Any) -> Any:
    """⌊count · bits / 2^64⌋: a uniform draw below `count`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), arguments[0].type)

    return types.int64(types.uint64, types.int64), generate


@primitive
def prefetch(typing_context: Any, array: Any, item: Any) -> Any:
    """Start to load an array's item, counted in C order, into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # to read, into all levels, as data
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(hint.type for hint in hints)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *hints])

    return types.void(array, types.int64), generate


@primitive
def _lane_sums(typing_context: Any, values: Any, blocks: Any) -> Any:
    """Sum the first blocks of LANES values, lane by lane, with vector instructions."""
    result = types.UniTuple(types.float64, LANES)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.DoubleType(), LANES)
        data = context.make_array(values)(context, builder, arguments[0]).data
        rows = builder.bitcast(data, vector.as_pointer())
        sums = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, arguments[1]) as block:
            row = builder.load(builder.gep(rows, [block.index]), align=8)
            builder.store(builder.fadd(builder.load(sums), row), sums)
        lanes = [
            builder.extract_element(builder.load(sums), cgutils.int32_t(i)) for i in range(LANES)
        ]
        return context.make_tuple(builder, result, lanes)

    return result(values, types.int64), generate


@inline
def natural(index: Any) -> int:
    """An index that is not negative, in a form that spares numba's test for one that is."""
    return int(index) & (2**63 - 1)


@inline
def random_bits(key: Bits, position: int) -> Bits:
    """Output `position` of the SplitMix64 generator that starts at `key`. It has no state."""
    z = np.uint64(key) + np.uint64(position) * _GOLDEN
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline
def uniform(bits: Bits) -> float:
    """A number in [0, 1)."""
    return float(np.int64(bits >> np.uint64(11))) * 2.0**-53


@inline
def small_exp(z: float) -> float:
    """exp(z) for |z| ≤ SMALL, to 6e-15."""
    series: float = _TAYLOR[6]
    for power in range(5, -1, -1):
        series = fma(series, z, _TAYLOR[power])
    return series


@inline
def exp(z: float) -> float:
    """exp(z) to 4e-14, but never below about 1e-200. With no branch, loops over it vectorise."""
    z = max(z, -460.0)
    shifted = fma(z, 1 / _LN2, _ROUNDER)  # z = rest + k ln 2, where the rest is small
    rest = fma(shifted - _ROUNDER, -_LN2, z)
    scale: float = power_of_two(np.float64(shifted).view(np.int64))
    series: float = _TAYLOR[11]
    for power in range(10, -1, -1):
        series = fma(series, rest, _TAYLOR[power])
    return series * scale


@inline
def fill(out: Floats, value: float) -> None:
    for i in range(len(out)):
        out[i] = value


@inline
def copy(source: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = source[i]


@inline
def total(values: Floats) -> float:
    if len(values) < LONG:
        running, rest = values[0], 1
    else:
        running, rest = 0.0, len(values) - len(values) % LANES
        for lane in _lane_sums(values, len(values) // LANES):
            running += lane
    for i in range(rest, len(values)):
        running += values[i]
    return float(running)


@inline
def least(values: Floats) -> float:
    smallest: float = values[0]
    for i in range(1, len(values)):
        smallest = min(smallest, values[i])
    return smallest


@inline
def dot(left: Floats, right: Floats) -> float:
    running = 0.0
    for i in range(len(left)):
        running = fma(left[i], right[i], running)
    return running


@inline
def weigh(losses: Floats, step: float, out: Floats) -> None:
    """Write exp(−step · loss), scaled so that the greatest is 1."""
    best = least(losses)
    for i in range(len(out)):
        out[i] = exp(step * (best - losses[i]))


@inline
def normalise(weights: Floats) -> None:
    """Scale `weights` to sum to 1, in place. Zeros become uniform."""
    mass = total(weights)
    if mass <= 1e-300:
        fill(weights, 1 / len(weights))
    else:
        scale = 1 / mass
        for i in range(len(weights)):
            weights[i] *= scale


@inline
def choose(weights: Floats, mass: float, bits: Bits) -> int:
    """An index drawn in proportion to `weights`, whose `total` is `mass`."""
    target = uniform(bits) * mass
    if len(weights) >= LONG:
        return _choose_by_lane(weights, target)
    index, running = 0, 0.0
    for i in range(len(weights) - 1):  # counts, where a branch would be mispredicted
        running = weights[0] if i == 0 else running + weights[i]
        index += running <= target
    return index


@inline
def _choose_by_lane(weights: Floats, target: float) -> int:
    """Draw a lane and then a weight in it, or else one of the few weights after the last block."""
    blocks = len(weights) // LANES
    lane, before, running = 0, 0.0, 0.0
    for mass in _lane_sums(weights, blocks):
        running += mass
        lane += running <= target
        before = running if running <= target else before
    first, step, count = (
        (lane, LANES, blocks) if lane < LANES else (blocks * LANES, 1, len(weights) % LANES)
    )
    index, rest = first, target - before
    for i in range(count):
        weight = weights[natural(first + i * step)]
        index = first + i * step if (rest >= 0) & (weight > 0) else index
        rest -= weight
    return natural(index)
