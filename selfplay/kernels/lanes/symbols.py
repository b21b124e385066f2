"""Numbers that are known only at run time, with the arithmetic of Python and NumPy.

A *kind* is one of NumPy's letters: b for a flag, i and u for 64-bit integers, f for a float.
"""

import operator
import struct
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from selfplay.kernels.lanes.graph import Block, Node, Untraceable, Variables, trace

TYPES = {"b": "i1", "i": "i64", "u": "i64", "f": "double"}  # in the order of promotion
EXACT = 2.0**53  # up to which a float holds every integer
_ORDER = "".join(TYPES)
_FAILURES = Variables({"failed": False}, Block())


class Failure(Exception):
    """Every lane that gets here fails, so the rest of this branch need not be traced."""


class Symbol:
    """native: it is a number of Python's, which raises where one of NumPy's gives inf or NaN.
    whole: it is an int of Python's that is held as a float, since a product could overflow.
    below: it is known to be an index below this.
    """

    __slots__ = "below", "kind", "native", "node", "whole"
    __array_ufunc__ = None  # so that NumPy's numbers leave the arithmetic to us

    def __init__(
        self, node: Node, kind: str, native: bool = False, whole: bool = False, below: int = 0
    ) -> None:
        self.node, self.kind, self.native, self.whole, self.below = node, kind, native, whole, below

    def __index__(self) -> int:
        raise Untraceable("a size, a shape or an option depends on a value that changes")

    __float__ = __bool__ = __index__

    if TYPE_CHECKING:  # the operators are set at the end of this file
        __add__: Callable[..., Any]
        __sub__: Callable[..., Any]
        __mul__: Callable[..., Any]
        __rmul__: Callable[..., Any]
        __lt__: Callable[..., Any]
        __gt__: Callable[..., Any]


Number = Any  # a Symbol or a constant
NUMBERS = Symbol, int, float, np.number, np.bool_


def kind_of(*numbers: Number) -> str:
    return max(map(_kind, numbers), key=_ORDER.index)


def _kind(x: Number) -> str:
    if isinstance(x, Symbol):
        return x.kind
    if isinstance(x, float):
        return "f"
    if isinstance(x, bool | np.bool_):
        return "b"
    if isinstance(x, int | np.int64 | np.uint64):
        return "u" if isinstance(x, np.uint64) else "i"
    raise Untraceable(f"it computes with a value of the type {type(x).__name__}")


def is_wide(*numbers: Number) -> bool:
    return any(isinstance(x, Symbol) and x.node.wide for x in numbers)


def is_native(*numbers: Number) -> bool:
    return all(
        x.native if isinstance(x, Symbol) else type(x) in (bool, int, float) for x in numbers
    )


def is_whole(*numbers: Number) -> bool:
    return all(_kind(x) != "f" or (isinstance(x, Symbol) and x.whole) for x in numbers)


def is_constant(*numbers: Number) -> bool:
    return not any(isinstance(x, Symbol) for x in numbers)


def node_of(x: Number, kind: str, wide: bool = False) -> Node:
    """The number as this kind, and in every lane if `wide`."""
    t = trace()
    if not isinstance(x, Symbol):
        if kind == "i" and not -(2**63) <= int(x) < 2**63:
            raise Untraceable(f"{x} does not fit in 64 bits")
        text = f"0x{struct.pack('>d', x).hex()}" if kind == "f" else str(int(x))
        splat = f"splat ({TYPES[kind]} {text})"
        return t.constant(t.type_of(TYPES[kind], wide), splat if wide else text)
    node = x.node
    if TYPES[x.kind] != TYPES[kind]:
        if kind == "b":
            return node_of(compare("ne", x, 0), kind, wide)
        how = {"f": "fptosi", "i": "sitofp"}.get(x.kind, "uitofp" if kind == "f" else "zext")
        type = t.type_of(TYPES[kind], node.wide)
        node = t.emit(type, f"{how} {node.type} {{0}} to {type}", node)
    if wide and not node.wide:
        type = t.type_of(TYPES[kind], True)
        first = t.emit(type, f"insertelement {type} poison, {node.type} {{0}}, i32 0", node)
        spread = f"shufflevector {type} {{0}}, {type} poison, <{t.width} x i32> zeroinitializer"
        node = t.emit(type, spread, first)
    return node


def instruction(name: str, kind: str, *numbers: Number, gives: str = "") -> Symbol:
    t, wide = trace(), is_wide(*numbers)
    text = f"{name} {t.type_of(TYPES[kind], wide)} " + ("{0}, {1}" if numbers[1:] else "{0}")
    operands = (node_of(x, kind, wide) for x in numbers)
    node = t.emit(t.type_of(TYPES[gives or kind], wide), text, *operands)
    return Symbol(node, gives or kind, is_native(*numbers))


def intrinsic(name: str, *numbers: Number) -> Symbol:
    """One of LLVM's functions of floats."""
    t, wide = trace(), is_wide(*numbers)
    type = t.type_of("double", wide)
    arguments = ", ".join(f"{type} {{{k}}}" for k in range(len(numbers)))
    text = f"call {type} @llvm.{name}.{f'v{t.width}' * wide}f64({arguments})"
    node = t.emit(type, text, *(node_of(x, "f", wide) for x in numbers))
    return Symbol(node, "f", is_native(*numbers))


def bits_as(kind: str, x: Number) -> Symbol:
    node = node_of(x, _kind(x))
    type = trace().type_of(TYPES[kind], node.wide)
    return Symbol(trace().emit(type, f"bitcast {node.type} {{0}} to {type}", node), kind)


def as_kind(kind: str, x: Number, native: bool = False) -> Number:
    """A float becomes an integer by truncation, and fails if it is NaN or too large."""
    if not isinstance(x, Symbol):
        if kind == "u":
            return np.uint64(int(x) % 2**64)
        converted = np.dtype(f"{kind}8" if kind != "b" else bool).type(x)
        return converted.item() if native else converted
    if x.kind == "f" and kind in "iu" and trace().checks:
        fits = intrinsic("fabs", x) < (EXACT if x.whole else 2.0**63)
        fail_if(negation(fits))
        x = select(fits, x, 0.0)
    return Symbol(node_of(x, kind), kind, native, below=x.below if kind == "i" else 0)


def truth(x: Number) -> Number:
    return as_kind("b", x, native=True)


def negation(x: Number) -> Number:
    return instruction("xor", "b", truth(x), True) if isinstance(x, Symbol) else not x


def select(test: Number, a: Number, b: Number) -> Number:
    if not isinstance(test, Symbol):
        return a if test else b
    kind, wide = kind_of(a, b), is_wide(test, a, b)
    test_node, first, second = node_of(test, "b"), node_of(a, kind, wide), node_of(b, kind, wide)
    if first is second and is_constant(a, b):
        return a
    if kind == "b" and is_constant(a, b) and a:
        node = test_node
    elif first is second:
        node = node_of(a, kind)
    else:
        text = f"select {test_node.type} {{0}}, {first.type} {{1}}, {first.type} {{2}}"
        node = trace().emit(first.type, text, test_node, first, second)
    limits = [
        x.below if isinstance(x, Symbol) else kind == "i" and max(int(x) + 1, 0) for x in (a, b)
    ]
    below = max(limits) if all(limits) else 0
    return Symbol(node, kind, is_native(a, b), kind == "f" and is_whole(a, b), below)


def any_lane(mask: Number) -> Node:
    t, node = trace(), node_of(mask, "b")
    reduce = f"call i1 @llvm.vector.reduce.or.v{t.width}i1({node.type} {{0}})"
    return t.emit("i1", reduce, node) if node.wide else node


def failed() -> Number:
    """Whether a lane has failed so far. All that it computes from then on is to be ignored."""
    return _FAILURES.read("failed")


def fail_if(test: Number) -> None:
    if not isinstance(test, Symbol) and test:
        raise Failure
    if isinstance(test, Symbol):
        _FAILURES.write("failed", bitwise("or", failed(), test))


def fail_if_native(test: Callable[[], Number], *numbers: Number) -> None:
    """Where Python's own numbers raise."""
    if trace().checks and is_native(*numbers):
        fail_if(test())


def arithmetic(name: str, a: Number, b: Number) -> Number:
    """add, sub or mul."""
    if is_constant(a, b):
        return getattr(operator, name)(a, b)
    kind, native = kind_of(a, b), is_native(a, b)
    if kind == "b" and not native and trace().checks:
        if name == "sub":
            raise Untraceable("NumPy cannot subtract one boolean from another")
        return bitwise("or" if name == "add" else "and", a, b)
    whole = native and is_whole(a, b)
    if kind != "f" and not (whole and name == "mul" and trace().checks):
        return instruction(name, "i" if kind == "b" else kind, a, b)
    result = instruction(f"f{name}", "f", a, b)
    result.whole = whole
    return result


def divide(a: Number, b: Number) -> Number:
    if is_constant(a, b):
        return a / b
    fail_if_native(lambda: compare("eq", b, 0), a, b)
    return instruction("fdiv", "f", a, b)


def divide_with_rest(a: Number, b: Number) -> tuple[Number, Number]:
    """As divmod. The remainder has the sign of b."""
    if is_constant(a, b):
        return a // b, a % b
    native, by_zero = is_native(a, b), compare("eq", b, 0)
    fail_if_native(lambda: by_zero, a, b)
    if is_whole(a, b):
        a, b = as_kind("i", a, native), as_kind("i", b, native)
        trivial = bitwise("or", by_zero, compare("eq", b, -1))  # on which the processor could trap
        rest = instruction("srem", "i", a, divisor := select(trivial, 1, b))
        quotient = instruction("sdiv", "i", a, divisor)
        quotient = select(trivial, instruction("mul", "i", a, b), quotient)
    else:
        rest = instruction("frem", "f", a, b)
        quotient = select(by_zero, divide(a, b), intrinsic("rint", (a - rest) / b))
    wrong_sign = ((rest < 0) & (b > 0)) | ((rest > 0) & (b < 0))
    return select(wrong_sign, quotient - 1, quotient), select(wrong_sign, rest + b, rest)


def negative(x: Number) -> Number:
    if is_constant(x) or is_whole(x):
        return -x if is_constant(x) else arithmetic("sub", 0, x)
    return instruction("fneg", "f", x)


def absolute(x: Number) -> Number:
    if is_constant(x):
        return abs(x)
    return select(x < 0, negative(x), x) if is_whole(x) else intrinsic("fabs", x)


def compare(name: str, a: Number, b: Number) -> Number:
    """lt, le, gt, ge, eq or ne."""
    if is_constant(a, b):
        return getattr(operator, name)(a, b)
    if name == "ge" and is_constant(b) and b == 0 and a.below:
        return True if a.native else np.True_
    if (kind := kind_of(a, b)) == "f":
        return instruction(f"fcmp {'u' if name == 'ne' else 'o'}{name}", kind, a, b, gives="b")
    sign = "" if name in ("eq", "ne") else "s" if kind == "i" else "u"
    return instruction(f"icmp {sign}{name}", kind, a, b, gives="b")


def bitwise(name: str, a: Number, b: Number) -> Number:
    """and, or or xor."""
    if is_constant(a, b):
        return getattr(operator, f"__{name}__")(a, b)
    if not is_whole(a, b):
        raise Untraceable(f"it takes the bitwise {name} of a float")
    a, b = (a, b) if isinstance(a, Symbol) else (b, a)
    kind = kind_of(a, b).replace("f", "i")
    if kind == "b" and is_constant(b) and name != "xor":
        return as_kind("b", a if bool(b) == (name == "and") else b, is_native(a, b))
    return instruction(name, kind, *(as_kind(kind, x, is_native(x)) for x in (a, b)))


def invert(x: Number) -> Number:
    if _kind(x) == "b" and not is_native(x):
        return as_kind("b", negation(x))
    return arithmetic("sub", -1, x)


def shift(name: str, a: Number, b: Number) -> Number:
    """lshift or rshift."""
    if is_constant(a, b):
        return getattr(operator, name)(a, b)
    if trace().checks:  # where Python's integers never overflow
        raise Untraceable("it shifts bits")
    kind = kind_of(a, b)
    return instruction("shl" if name == "lshift" else "lshr" if kind == "u" else "ashr", kind, a, b)


OPERATORS: dict[str, Callable[[Number, Number], Number]] = {
    **{name: partial(arithmetic, name) for name in ("add", "sub", "mul")},
    **{name: partial(bitwise, name) for name in ("and", "or", "xor")},
    **{name: partial(compare, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")},
    **{name: partial(shift, name) for name in ("lshift", "rshift")},
    "truediv": divide,
    "floordiv": lambda a, b: divide_with_rest(a, b)[0],
    "mod": lambda a, b: divide_with_rest(a, b)[1],
}
for _name, _function in OPERATORS.items():
    if _name not in ("eq", "ne"):  # so that symbols can be keys
        setattr(Symbol, f"__{_name}__", lambda a, b, function=_function: function(a, b))
        setattr(Symbol, f"__r{_name}__", lambda a, b, function=_function: function(b, a))
