"""Traced code against the same code in plain Python, on ordinary and on extreme numbers."""

import math
from typing import NamedTuple

import numpy as np
import pytest
from scipy.special import expit, logsumexp, softmax, xlogy

from selfplay.kernels import Packed
from selfplay.kernels.lanes.arrays import Array, values_of
from selfplay.kernels.lanes.flow import present
from selfplay.kernels.lanes.graph import Untraceable, trace
from selfplay.kernels.lanes.interpreter import Interpreter
from selfplay.kernels.lanes.program import Lanes, compile_steps, varying_in
from selfplay.kernels.lanes.sources import sources_of
from selfplay.kernels.lanes.symbols import Symbol

EXTREMES = [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, -3.0, math.inf, -math.inf, math.nan]
EXTREMES += [5e-324, 1e-310, 1e-20, 1e300, -1e300, 709.5, 710.0, -720.0, -745.0, -800.0]
SIZE, WIDTH = 5, 8


class State(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    k: np.ndarray
    out: np.ndarray


def states():
    rng = np.random.default_rng(0)
    for draw in (
        lambda: rng.normal(size=SIZE) * 10 ** rng.uniform(-3, 2),
        lambda: rng.integers(-2, 3, SIZE).astype(float),
        lambda: rng.choice(EXTREMES, SIZE),
    ):
        for _ in range(10 * WIDTH):
            yield State(draw(), draw(), rng.integers(-6, 7, 1), np.zeros(64))


def flat(value):
    return (
        np.hstack([np.ravel(part) for part in value])
        if isinstance(value, tuple)
        else np.ravel(value)
    )


def traced(function, width):
    """Each state after the call, and whether it failed."""
    packs = [[Packed(state)] for state in states()]

    def step(memory, _):
        state = memory.struct(packs[0][0].state, 0)
        trace().checks = True
        given = [state.x, state.y, Symbol(state.k[0].node, "i", native=True)]
        result = Interpreter(sources_of(function), {}).call(function, given, {})
        parts = result if isinstance(result, tuple) else (result,)
        values = np.hstack([values_of(present(part)).ravel() for part in parts])
        state.out[: len(values)] = Array.of(values, "f")

    program = compile_steps(step, width, varying_in(packs))
    for start in range(0, len(packs), width):
        failed = Lanes(program, width, party := packs[start : start + width]).run(0, 1)
        yield from ((packs[0].state, lane in failed) for lane, packs in enumerate(party))


def early_returns(x, y, k):
    for i, item in enumerate(x):
        if item > y[i]:
            if k > 0:
                return i
            continue
        if item == 0:
            break
    else:
        return -2
    return -1


def changes_a_choice_of_arrays(x, y, k):
    chosen = x if k > 0 else y[::-1]
    chosen[1:] += 1
    return x.sum()


def writes_at_two_computed_places(x, y, k):
    x[k % 5] += 1
    if y[0] > 0:
        x[np.argmin(y)] *= 2
    return x[k % 5], x[2], x[np.argmax(y)]


def keeps_views_in_step(x, y, k):
    table = np.stack([x, y])
    row, column = table[int(k > 0)], table[:, k % 5]
    row *= 2
    column -= 1
    return table, table.T.reshape(-1)


def loops_until_it_is_small(x, y, k):
    z, steps = np.nan_to_num(x), 0
    while np.abs(z).max() > 1:
        z, steps = z / 3, steps + 1
        if steps % 2:
            continue
        y[0] += 1
    z += 1
    return z, steps


def nests_loops(x, y, k):
    total = 0
    for i in range(k):
        j = 0
        while True:
            j += 1
            if j > i or x[j % 5] > 1:
                break
            total += y[i - j]
            if total > 3:
                return -total
    return total


def bisects(x, y, k):
    low, high = -1.0, 1.0
    for _ in range(60):
        middle = (low + high) / 2
        if np.tanh(x + middle).sum() > 0:
            high = middle
        else:
            low = middle
    return round(middle * 1000)


def may_give_none(x, y, k):
    def first_positive():
        for item in x:
            if item > 0:
                return item

    found = first_positive()
    return (0 if found is None else found), found + 1 if k < 0 else 0


def may_leave_a_name_unset(x, y, k):
    if x[0] > 0:
        z = y
    return z


def raises(x, y, k):
    if x[0] < 0:
        raise ValueError(f"{x} is negative")
    return x


def assigns_by_mask(x, y, k):
    x[x < 0] = 0
    y[x > 0] /= x[x > 0]
    z = np.zeros(5)
    z[np.argsort(y, kind="stable")[:2]] = [1, 2]
    z[np.where(y > 1)[0]] += 3
    x[:k] = 7
    return z


def changes_what_it_will_iterate_over(x, y, k):
    for i, (item, _) in enumerate(zip(x[:-1], reversed(y), strict=False)):
        x[i + 1] += item
    return np.float64(2) - [x[0], 1]


def uses_out(x, y, k):
    np.maximum(x, 0, out=x)
    z = np.divide(y, x, out=np.ones(5), where=x > 0)
    y.sort()
    return z


FUNCTIONS = [
    lambda x, y, k: (x + y, x - y, x * y, x / y, -x, abs(x), x // y, x % y),
    lambda x, y, k: (np.exp(x), np.log(x), np.log2(x), np.log10(x), np.sqrt(x), np.exp2(x)),
    lambda x, y, k: (np.expm1(x), np.log1p(x), np.tanh(x), np.logaddexp(x, y), expit(x)),
    lambda x, y, k: (x**y, x**2, x**-1, x**0.5, x**0, x**3.0, x**-2, x**1.5, 2.0**x, x**k),
    lambda x, y, k: (np.maximum(x, y), np.minimum(x, 0), np.fmax(x, y), np.clip(x, -1, y)),
    lambda x, y, k: (
        np.floor(x),
        np.ceil(x),
        np.rint(x),
        np.sign(x),
        np.isclose(x, y),
        xlogy(x, y),
    ),
    lambda x, y, k: (x.sum(), x.min(), np.max(x), x.argmin(), np.argmax(x), x.prod(), x.mean()),
    lambda x, y, k: (np.sort(x), np.argsort(x, kind="stable"), np.cumsum(x), np.diff(x)),
    lambda x, y, k: (np.sort(np.concatenate([x, y, x[:3]])), np.concatenate([x, y, y]).sum()),
    lambda x, y, k: (np.where(x > y, x, 0), np.any(x > 0), (x > 0).all(), np.count_nonzero(x)),
    lambda x, y, k: (np.outer(x, y).sum(axis=0), np.outer(x, y).max(1), np.roll(x, 2)),
    lambda x, y, k: (np.maximum.accumulate(x), np.add.reduce(y), np.searchsorted(np.sort(x), y)),
    lambda x, y, k: (max(x), min(x[0], y[0], 1), sum(x), max(k, 2), np.std(x)),
    lambda x, y, k: (softmax(np.tanh(x)), logsumexp(np.tanh(x)), np.tanh(x) @ np.eye(5)),
    lambda x, y, k: (np.median(x), np.median(y[1:]), np.median(np.stack([x, y]), axis=0)),
    lambda x, y, k: (np.average(np.stack([x, y]), 0, [1, k]), np.average(x, weights=np.ones(5))),
    lambda x, y, k: (logsumexp(np.tanh(np.stack([x, y])), axis=1, keepdims=True).ravel(),),
    lambda x, y, k: (x[x > 0].sum(), len(x[x > 0]), x[:k].sum(), x[k:].size, (x > 0) + (y > 0)),
    lambda x, y, k: (x[x > 0].min(), x[x > 0][-1], np.flatnonzero(x > 0)[1]),
    lambda x, y, k: (x[k], [1, 2, 3][k % 3], np.eye(5)[k]),
    lambda x, y, k: (k // 4, k % -4, 7 // k, 1 / k, k**3, (k > 0) + (k > 1), ~k, k & 3),
    lambda x, y, k: (float((k * 10**6) ** 4), 2**k, abs(k) ** 0.5, int(27 ** (1 / (k + 9)))),
    lambda x, y, k: (math.log(x[0]), math.sqrt(y[0])),
    lambda x, y, k: (math.exp(x[0]), float(x[1]) / float(y[1]), math.pow(x[2], y[2])),
    lambda x, y, k: (math.floor(np.tanh(x[0]) * 5), math.ceil(math.log2(abs(k) + 1))),
    lambda x, y, k: (x[0] or y[0], k and 1 / k, not x[1], -1 < x[2] <= y[2], k in (1, 2)),
    early_returns,
    changes_a_choice_of_arrays,
    writes_at_two_computed_places,
    keeps_views_in_step,
    loops_until_it_is_small,
    nests_loops,
    bisects,
    may_give_none,
    may_leave_a_name_unset,
    raises,
    assigns_by_mask,
    changes_what_it_will_iterate_over,
    uses_out,
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda f: f"{f.__name__}{FUNCTIONS.index(f)}")
def test_it_agrees_with_python_and_has_the_same_bits_at_any_width(function):
    for plain, alone, in_lanes in zip(
        states(), traced(function, 1), traced(function, WIDTH), strict=True
    ):
        given = f"for {plain[:3]}"
        assert alone[1] == in_lanes[1], given
        np.testing.assert_array_equal(np.hstack(alone[0]), np.hstack(in_lanes[0]), given)
        try:
            result = flat(function(plain.x, plain.y, int(plain.k[0]))).astype(float)
        except (ArithmeticError, LookupError, NameError, TypeError, ValueError):
            assert alone[1], given
            continue
        assert not alone[1], given
        plain.out[: len(result)] = result
        np.testing.assert_allclose(
            np.hstack(alone[0]), np.hstack(plain), 1e-12, 1e-320, err_msg=given
        )


def appends_in_a_branch(x, y, k):
    items = []
    if k > 0:
        items.append(1)
    return len(items)


def changes_what_a_loop_may_have_kept(x, y, k):
    z = x
    while z[0] > 1:
        z = z / 2
    z += 1
    return x


def changes_a_slice_that_it_keeps(x, y, k):
    z = x.copy()
    front = z[:k]
    z += 1
    return front.sum()


def catches(x, y, k):
    try:
        return 1 / k
    except ZeroDivisionError:
        return 0


@pytest.mark.parametrize(
    "function",
    [
        appends_in_a_branch,
        changes_what_a_loop_may_have_kept,
        changes_a_slice_that_it_keeps,
        catches,
        lambda x, y, k: np.zeros(k),
        lambda x, y, k: x[x > 0] + y[y > 0],
        lambda x, y, k: x if k > 0 else y[:2],
        lambda x, y, k: np.percentile(x, 30),
        lambda x, y, k: print(x),
        lambda x, y, k: np.fill_diagonal(np.ones((2, 2)), 0),
        lambda x, y, k: np.atleast_2d(np.ones(2)),
        lambda x, y, k: x[y[0]],
        lambda x, y, k: [x[0]] == [y[0]],
    ],
)
def test_what_it_cannot_follow_is_refused(function):
    with pytest.raises(Untraceable):
        list(traced(function, 1))
