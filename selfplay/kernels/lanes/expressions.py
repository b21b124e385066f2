"""Python's expressions, evaluated on symbols."""

import ast
import operator
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from types import MappingProxyType, ModuleType
from typing import Any

import numpy as np

from selfplay.kernels.lanes import elementary, functions, library, symbols
from selfplay.kernels.lanes.arrays import DTYPES, MOST_ITEMS, Array, Selection, as_array
from selfplay.kernels.lanes.flow import UNSET, Maybe, assigned, branch, present
from selfplay.kernels.lanes.graph import Untraceable, Variables, trace
from selfplay.kernels.lanes.library import List, items_of, truth_of
from selfplay.kernels.lanes.symbols import NUMBERS, OPERATORS, Symbol, negation
from selfplay.kernels.lanes.ufuncs import elementwise

_NAMES: dict[type, str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.Pow: "pow"},
    **{ast.FloorDiv: "floordiv", ast.Mod: "mod", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor", ast.MatMult: "matmul"},
    **{ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne"},
}
_BINARY = OPERATORS | {"pow": elementary.power}
_UNARY = {ast.USub: symbols.negative, ast.Invert: symbols.invert, ast.UAdd: lambda x: x}
_TRACED = Symbol, Array, Selection


class Object:
    """Stands for an object whose attributes the traced code may read and assign."""

    def get(self, name: str) -> Any:
        raise NotImplementedError

    def assign(self, name: str, value: Any) -> None:
        raise NotImplementedError


class Native(partial[Any]):
    """A function of the tracer's own, which takes symbols."""


class Frame(Variables):
    """The local variables of one call. `outer` looks up any other name."""

    def __init__(self, outer: Callable[[str], Any], file: str) -> None:
        super().__init__(defaultdict(lambda: UNSET))
        self.outer, self.file = outer, file
        self.first_argument: Any = None

    def look_up(self, name: str) -> Any:
        value = self.read(name)
        return self.outer(name) if value is UNSET else value


def operate(name: str, a: Any, b: Any) -> Any:
    if name == "matmul":
        return functions.matmul(a, b)
    if isinstance(a, _TRACED) or isinstance(b, _TRACED):
        if isinstance(a, Symbol | list | tuple) and isinstance(b, Symbol | list | tuple):
            return _BINARY[name](a, b)
        return elementwise(_BINARY[name], a, b)
    if name in ("eq", "ne", "lt", "le", "gt", "ge") and isinstance(a, list | tuple):
        a, b = map(_without_symbols, (a, b))
    result = getattr(operator, f"__{name}__")(a, b)
    if isinstance(result, np.ndarray):  # of one of NumPy's numbers and a list
        return Array.of(result)
    return List(result) if isinstance(result, list) else result


def _without_symbols(items: Any) -> Any:
    if isinstance(items, list | tuple) and any(
        isinstance(_without_symbols(x), _TRACED) for x in items
    ):
        raise Untraceable("it compares lists whose values change")
    return items


class Evaluator:
    """Each kind of expression has a method with the name of its node."""

    def __init__(self) -> None:
        self.outside: list[Any] = []  # the arrays of modules and closures that were read

    def call(self, function: Any, given: list[Any], named: dict[str, Any]) -> Any:
        raise NotImplementedError

    def assign(self, target: ast.expr, value: Any, frame: Frame) -> None:
        raise NotImplementedError

    def evaluate(self, node: ast.expr, frame: Frame) -> Any:
        """A value that may be None in some lanes."""
        if not (method := getattr(self, type(node).__name__, None)):
            raise Untraceable(f"it has the expression {ast.unparse(node)}")
        return assigned(method(node, frame))

    def value(self, node: ast.expr, frame: Frame) -> Any:
        return present(self.evaluate(node, frame))

    def test(self, node: ast.expr, frame: Frame) -> Any:
        if isinstance(node, ast.BoolOp):
            return self._short_circuit(node.op, node.values, frame, self.test)
        return _truth(self.evaluate(node, frame))

    def imported(self, value: Any, name: str) -> Any:
        """A value from outside the trace, which is a constant in it."""
        if isinstance(value, np.ndarray):
            self.outside.append(value)
            array = Array.of(value)
            array.buffer.read_only = f"{name}, an array that is not on self"
            return array
        if isinstance(value, list | tuple | dict) and len(value) > MOST_ITEMS:
            raise Untraceable(f"{name} has more than {MOST_ITEMS:,} items")
        if isinstance(value, list):
            return List([self.imported(item, name) for item in value], owner=name)
        if isinstance(value, tuple):
            return tuple.__new__(type(value), [self.imported(item, name) for item in value])
        if isinstance(value, dict):
            return MappingProxyType({key: self.imported(item, name) for key, item in value.items()})
        return value

    def attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, Object):
            return owner.get(name)
        if isinstance(owner, (*_TRACED, *NUMBERS)):
            return _attribute_of_array(owner, name)
        if isinstance(owner, List) and name in ("append", "extend", "reverse", "pop", "insert"):
            owner.check_change()
            return Native(getattr(owner, name))
        if isinstance(owner, tuple) and hasattr(owner, "_fields"):
            return getattr(owner, name)
        if isinstance(owner, ModuleType | type | np.ufunc | np.finfo | super):
            return self.imported(getattr(owner, name), name)
        raise Untraceable(f"it uses .{name} of a {type(owner).__name__}")

    def Constant(self, node: ast.Constant, frame: Frame) -> Any:
        return node.value

    def Name(self, node: ast.Name, frame: Frame) -> Any:
        return frame.look_up(node.id)

    def Attribute(self, node: ast.Attribute, frame: Frame) -> Any:
        return self.attribute(self.value(node.value, frame), node.attr)

    def Subscript(self, node: ast.Subscript, frame: Frame) -> Any:
        return item_at(self.value(node.value, frame), self.value(node.slice, frame))

    def Slice(self, node: ast.Slice, frame: Frame) -> Any:
        ends = node.lower, node.upper, node.step
        return slice(*(end and self.value(end, frame) for end in ends))

    def Tuple(self, node: ast.Tuple, frame: Frame) -> Any:
        return tuple(self._unpacked(node.elts, frame, self.value))

    def List(self, node: ast.List, frame: Frame) -> Any:
        return List(self._unpacked(node.elts, frame, self.value))

    def _unpacked(self, nodes: list[ast.expr], frame: Frame, read: Any) -> Iterator[Any]:
        for node in nodes:
            if isinstance(node, ast.Starred):
                yield from items_of(self.value(node.value, frame))
            else:
                yield read(node, frame)

    def BinOp(self, node: ast.BinOp, frame: Frame) -> Any:
        return self.combine(node.op, self.value(node.left, frame), self.value(node.right, frame))

    def combine(self, sign: ast.AST, a: Any, b: Any) -> Any:
        return operate(_NAMES[type(sign)], a, b)

    def UnaryOp(self, node: ast.UnaryOp, frame: Frame) -> Any:
        if isinstance(node.op, ast.Not):
            return negation(self.test(node.operand, frame))
        return elementwise(_UNARY[type(node.op)], self.value(node.operand, frame))

    def BoolOp(self, node: ast.BoolOp, frame: Frame) -> Any:
        return self._short_circuit(node.op, node.values, frame, self.evaluate)

    def _short_circuit(self, sign: ast.AST, nodes: list[ast.expr], frame: Frame, read: Any) -> Any:
        first = read(nodes[0], frame)
        if not nodes[1:]:
            return first
        goes_on = _truth(first) if isinstance(sign, ast.And) else negation(_truth(first))
        return branch(
            goes_on, lambda: self._short_circuit(sign, nodes[1:], frame, read), lambda: first
        )

    def IfExp(self, node: ast.IfExp, frame: Frame) -> Any:
        arms = (partial(self.evaluate, arm, frame) for arm in (node.body, node.orelse))
        return branch(self.test(node.test, frame), *arms)

    def Compare(self, node: ast.Compare, frame: Frame) -> Any:
        def chain(left: Any, k: int) -> Any:
            right = self.evaluate(node.comparators[k], frame)
            result = self._compare(node.ops[k], left, right)
            if k + 1 == len(node.ops):
                return result
            return branch(truth_of(result), lambda: chain(right, k + 1), lambda: result)

        return chain(self.evaluate(node.left, frame), 0)

    def _compare(self, sign: ast.cmpop, left: Any, right: Any) -> Any:
        if isinstance(sign, ast.Is | ast.IsNot):
            if right is not None:
                raise Untraceable("it asks whether two values are the same object")
            is_none = negation(left.present) if isinstance(left, Maybe) else left is None
            return is_none if isinstance(sign, ast.Is) else negation(is_none)
        if isinstance(sign, ast.In | ast.NotIn):
            equal = [operate("eq", present(left), item) for item in items_of(present(right))]
            found = truth_of(functions.some(equal))
            return found if isinstance(sign, ast.In) else negation(found)
        if isinstance(left, Maybe) and right is None:
            raise Untraceable("it compares with None by ==, and not by `is`")
        return self.combine(sign, present(left), present(right))

    def Call(self, node: ast.Call, frame: Frame) -> Any:
        function = self.value(node.func, frame)
        if function is super and not node.args:
            return self.inherited(frame.look_up("__class__"), frame.first_argument)
        given, named = list(self._unpacked(node.args, frame, self.evaluate)), dict[str, Any]()
        for keyword in node.keywords:
            value = self.evaluate(keyword.value, frame)
            named |= {keyword.arg: value} if keyword.arg else value
        return self.call(function, given, named)

    def inherited(self, cls: type, instance: Any) -> Any:
        return instance.after(cls)

    def NamedExpr(self, node: ast.NamedExpr, frame: Frame) -> Any:
        self.assign(node.target, value := self.evaluate(node.value, frame), frame)
        return value

    def ListComp(self, node: ast.ListComp | ast.GeneratorExp, frame: Frame) -> Any:
        inner = Frame(frame.look_up, frame.file)

        def items(clauses: list[ast.comprehension]) -> Iterator[Any]:
            if not clauses:
                yield self.value(node.elt, inner)
                return
            for item in items_of(self.value(clauses[0].iter, inner)):
                self.assign(clauses[0].target, item, inner)
                tests = (self.test(condition, inner) for condition in clauses[0].ifs)
                if all(_decided(test) for test in tests):
                    yield from items(clauses[1:])

        return List(items(node.generators))

    GeneratorExp = ListComp


def item_at(owner: Any, index: Any) -> Any:
    if isinstance(owner, list | tuple | range) and isinstance(index, Symbol):
        if not all(isinstance(item, NUMBERS) for item in owner):
            raise Untraceable("it picks from a list of arrays or objects. Use one array")
        return as_array(owner)[index]
    if isinstance(index, Symbol) and not isinstance(owner, Array | Selection):
        raise Untraceable(f"it looks up a value that changes in a {type(owner).__name__}")
    item = owner[index]
    return List(item) if type(item) is list else item


def _truth(value: Any) -> Any:
    if isinstance(value, Maybe):
        return branch(value.present, lambda: _truth(value.value), lambda: False)
    return truth_of(assigned(value))


def _decided(test: Any) -> Any:
    if isinstance(test, Symbol):
        raise Untraceable("a comprehension's `if` depends on a value that changes")
    return test


def _attribute_of_array(owner: Any, name: str) -> Any:
    if name == "size":
        return functions.size_of(owner)
    if name in ("shape", "ndim"):
        return getattr(as_array(owner), name)
    if name == "dtype":
        return np.dtype(DTYPES[as_array(owner).kind])
    if name == "T":
        return owner.rearranged(np.transpose)
    if name in ("ctypes", "data") and not trace().checks:  # a kernel takes its address
        return owner
    return Native(library.method(owner, name))
