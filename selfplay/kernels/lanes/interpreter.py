"""Python's statements and functions, run on symbols."""

import ast
import builtins
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np

from selfplay.kernels.lanes import library
from selfplay.kernels.lanes.arrays import Array, Selection
from selfplay.kernels.lanes.expressions import Evaluator, Frame, Native, Object, item_at
from selfplay.kernels.lanes.flow import UNSET, Maybe, assigned, branch, merged, present, repeat
from selfplay.kernels.lanes.graph import Untraceable
from selfplay.kernels.lanes.library import List, Range, items_of, iterated
from selfplay.kernels.lanes.sources import Definition, Sources, definition_of, is_interpreted
from selfplay.kernels.lanes.symbols import Failure, Number, Symbol, fail_if, negation

LONGEST_UNROLLED = 20  # steps of a loop that does not look at its counter
MOST_STEPS = 10_000
DEEPEST = 30  # calls within calls
# Variables that say which lanes skip the rest of a loop's step, of the loop, or of the call.
SKIPS, BREAKS, RETURNS, RESULT = "$skips", "$breaks", "$returns", "$result"


class Closure(NamedTuple):
    """A function that the traced code defines."""

    definition: Definition
    frame: Frame
    defaults: dict[str, Any]


class Interpreter(Evaluator):
    """Each kind of statement has a method with the name of its node."""

    def __init__(self, sources: Sources, primitives: Mapping[Any, Callable[..., Any]]) -> None:
        """`primitives` take the place of functions that have no source in Python."""
        super().__init__()
        self.sources, self.primitives, self._depth = sources, primitives, 0

    def call(self, function: Any, given: list[Any], named: dict[str, Any]) -> Any:
        if (
            function.__hash__
            and not isinstance(function, MethodType | Closure)
            and function in self.primitives
        ):
            return self.primitives[function](*given)
        if isinstance(function, MethodType):
            return self.call(function.__func__, [function.__self__, *given], named)
        if isinstance(function, Closure):
            frame = Frame(function.frame.look_up, function.frame.file)
            return self._run(function.definition, frame, function.defaults, given, named)
        if type(function) is partial:
            first, keywords = self.imported((function.args, function.keywords), "an argument")
            return self.call(function.func, [*first, *given], {**keywords, **named})
        function = getattr(function, "py_func", function)  # of a helper under @numba.njit
        if isinstance(function, FunctionType) and is_interpreted(function.__module__):
            frame = Frame(partial(self._outer, function), function.__code__.co_filename)
            definition = definition_of(function, self.sources)
            defaults = _defaults(
                definition, function.__defaults__ or (), function.__kwdefaults__ or {}
            )
            return self._run(definition, frame, self.imported(defaults, "a default"), given, named)
        given, named = list(map(present, given)), {key: present(x) for key, x in named.items()}
        if isinstance(function, Native) or (
            isinstance(function, type) and hasattr(function, "_fields")
        ):
            return function(*given, **named)
        return library.call(function, given, named)

    def _outer(self, function: FunctionType, name: str) -> Any:
        code = function.__code__
        if name in code.co_varnames + code.co_cellvars:
            raise Failure  # a local variable that has no value yet
        if name in code.co_freevars:
            value = (function.__closure__ or ())[code.co_freevars.index(name)].cell_contents
        elif name in function.__globals__ or hasattr(builtins, name):
            value = function.__globals__.get(name, getattr(builtins, name, None))
        else:
            raise Untraceable(f"the name {name} is not defined")
        return self.imported(value, name)

    def _run(
        self,
        definition: Definition,
        frame: Frame,
        defaults: Mapping[str, Any],
        given: list[Any],
        named: dict[str, Any],
    ) -> Any:
        if self._depth > DEEPEST:
            raise Untraceable("it calls itself")
        frame.values |= _bound(definition.args, defaults, given, named)
        frame.values |= {SKIPS: False, BREAKS: False, RETURNS: False}
        frame.first_argument = given[0] if given else None
        self._depth += 1
        try:
            if isinstance(definition, ast.Lambda):
                return self.evaluate(definition.body, frame)
            self.execute(definition.body, frame)
        finally:
            self._depth -= 1
        result, returns = frame.read(RESULT), frame.read(RETURNS)
        if isinstance(result, Maybe) and result.absent is UNSET:
            result = result.value
        if isinstance(returns, Symbol):
            return merged(returns, result, None)
        return result if returns else None

    def execute(self, statements: Sequence[ast.stmt], frame: Frame) -> None:
        for k, statement in enumerate(statements):
            if frame.read(SKIPS) is not False:
                return self._unless_skipping(partial(self.execute, statements[k:], frame), frame)
            try:
                if not (method := getattr(self, type(statement).__name__, None)):
                    raise Untraceable(f"it has the statement `{ast.unparse(statement).split()[0]}`")
                method(statement, frame)
            except Failure:
                raise
            except ArithmeticError:  # of constants, which the program would meet here too
                raise Failure from None
            except Exception as error:
                if not isinstance(error, Untraceable):
                    reason = Untraceable(f"{type(error).__name__}: {error}")
                    reason.__cause__, error = error, reason
                error.place = error.place or f"{frame.file}, line {statement.lineno}"
                raise error
        return None

    def _unless_skipping(self, run: Callable[[], Any], frame: Frame) -> None:
        def go_on() -> None:
            for flag in (SKIPS, BREAKS, RETURNS):
                frame.write(flag, False)
            run()

        skips, jumps = frame.read(SKIPS), [frame.read(flag) for flag in (BREAKS, RETURNS)]

        def skip() -> None:  # saying what is known here lets the merged flags be constants
            for flag, value in zip((SKIPS, BREAKS, RETURNS), (skips, *jumps), strict=True):
                if getattr(value, "node", None) is getattr(skips, "node", False):
                    frame.write(flag, True)

        branch(skips, skip, go_on)

    def assign(self, target: ast.expr, value: Any, frame: Frame) -> None:
        if isinstance(target, ast.Name):
            if frame.read(target.id) is not value:
                frame.write(target.id, value)
        elif isinstance(target, ast.Tuple | ast.List):
            for part, item in zip(target.elts, items_of(present(value)), strict=True):
                self.assign(part, item, frame)
        elif isinstance(target, ast.Attribute):
            _set_attribute(self.value(target.value, frame), target.attr, value)
        elif isinstance(target, ast.Subscript):
            owner = self.value(target.value, frame)
            _set_item(owner, self.value(target.slice, frame), present(value))
        else:
            raise Untraceable(f"it assigns to {ast.unparse(target)}")

    def Expr(self, node: ast.Expr, frame: Frame) -> None:
        if isinstance(node.value, ast.Call):
            self.Call(node.value, frame)  # whose result need not be of one type
        else:
            self.evaluate(node.value, frame)

    def Pass(self, node: ast.Pass, frame: Frame) -> None:
        pass

    def Assign(self, node: ast.Assign, frame: Frame) -> None:
        value = self.evaluate(node.value, frame)
        for target in node.targets:
            self.assign(target, value, frame)

    def AnnAssign(self, node: ast.AnnAssign, frame: Frame) -> None:
        if node.value:
            self.assign(node.target, self.evaluate(node.value, frame), frame)

    def AugAssign(self, node: ast.AugAssign, frame: Frame) -> None:
        target = node.target
        if isinstance(target, ast.Subscript):
            owner, index = self.value(target.value, frame), self.value(target.slice, frame)
            old, put = item_at(owner, index), partial(_set_item, owner, index)
        elif isinstance(target, ast.Attribute):
            owner = self.value(target.value, frame)
            old, put = (
                self.attribute(owner, target.attr),
                partial(_set_attribute, owner, target.attr),
            )
        else:
            old, put = frame.look_up(target.id), partial(frame.write, target.id)
        old, change = present(assigned(old)), self.value(node.value, frame)
        if isinstance(old, List | Selection) and not isinstance(target, ast.Subscript):
            raise Untraceable("it changes a list, or an array whose length varies, in place")
        new = self.combine(node.op, old, change)
        if isinstance(old, Array):
            library.in_place(old, new)
        if not isinstance(old, Array) or isinstance(target, ast.Subscript):
            put(new)

    def If(self, node: ast.If, frame: Frame) -> None:
        arms = (partial(self.execute, arm, frame) for arm in (node.body, node.orelse))
        branch(self.test(node.test, frame), *arms)

    def Return(self, node: ast.Return, frame: Frame) -> None:
        frame.write(RESULT, node.value and self.evaluate(node.value, frame))
        self._jump(frame, BREAKS, RETURNS)

    def Break(self, node: ast.Break, frame: Frame) -> None:
        self._jump(frame, BREAKS)

    def Continue(self, node: ast.Continue, frame: Frame) -> None:
        self._jump(frame)

    def _jump(self, frame: Frame, *flags: str) -> None:
        for flag in (SKIPS, *flags):
            frame.write(flag, True)

    def Raise(self, node: ast.Raise, frame: Frame) -> None:
        raise Failure

    def Assert(self, node: ast.Assert, frame: Frame) -> None:
        fail_if(negation(self.test(node.test, frame)))

    def With(self, node: ast.With, frame: Frame) -> None:
        for item in node.items:
            call = item.context_expr
            quiet = isinstance(call, ast.Call) and self.value(call.func, frame) is np.errstate
            if not quiet or "raise" in ast.unparse(call):
                raise Untraceable("it has a `with` other than np.errstate that ignores errors")
        self.execute(node.body, frame)

    def FunctionDef(self, node: ast.FunctionDef, frame: Frame) -> None:
        if node.decorator_list:
            raise Untraceable("it decorates a function inside another")
        frame.write(node.name, self.Lambda(node, frame))

    def Lambda(self, node: Definition, frame: Frame) -> Closure:
        positional = [self.evaluate(default, frame) for default in node.args.defaults]
        keywords = zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
        by_name = {
            parameter.arg: self.evaluate(default, frame)
            for parameter, default in keywords
            if default
        }
        return Closure(node, frame, _defaults(node, positional, by_name))

    def For(self, node: ast.For, frame: Frame) -> None:
        items, counter = self.value(node.iter, frame), f"$counter {node.lineno}"
        if not isinstance(items, Range) and not _is_long_repetition(node, items):
            for item in iterated(items):
                step = partial(self._step, node, frame, item)
                self._unless_skipping(step, frame)
            return self._end_loop(node, frame)

        def goes_on() -> Number:
            position = frame.read(counter)
            return position < items.stop if items.step > 0 else position > items.stop

        def counted_step() -> None:
            frame.write(counter, (position := frame.read(counter)) + items.step)
            self._step(node, frame, position)

        frame.write(counter, items.start)
        return self._loop(node, frame, goes_on, counted_step)

    def While(self, node: ast.While, frame: Frame) -> None:
        goes_on, step = partial(self.test, node.test, frame), partial(self._step, node, frame)
        self._loop(node, frame, goes_on, step)

    def _step(self, node: ast.For | ast.While, frame: Frame, item: Any = None) -> None:
        if isinstance(node, ast.For):
            self.assign(node.target, item, frame)
        self.execute(node.body, frame)
        frame.write(SKIPS, frame.read(BREAKS))

    def _loop(self, node: ast.For | ast.While, frame: Frame, goes_on: Any, step: Any) -> None:
        """It is written out for as long as constants decide whether it goes on."""

        def pass_once() -> Number:
            branch(goes_on(), step, partial(self._jump, frame, BREAKS))
            return negation(frame.read(SKIPS))

        def pass_again() -> Number:
            for flag in (SKIPS, BREAKS, RETURNS):
                frame.write(flag, False)
            return pass_once()

        if node.orelse:
            raise Untraceable("a loop of varying length has an `else`")
        again = True
        for _ in range(LONGEST_UNROLLED if isinstance(node, ast.While) else 0):
            if (again := pass_once()) is not True:
                break
        if again is not False:
            repeat(again, pass_again)
        self._end_loop(node, frame)

    def _end_loop(self, node: ast.For | ast.While, frame: Frame) -> None:
        broke, returns = frame.read(BREAKS), frame.read(RETURNS)
        if not any(isinstance(part, ast.Return) for part in ast.walk(node)):
            frame.write(RETURNS, returns := False)
        frame.write(SKIPS, returns)
        frame.write(BREAKS, returns)
        if node.orelse:
            branch(broke, lambda: None, partial(self.execute, node.orelse, frame))


def _is_long_repetition(node: ast.For, items: Any) -> bool:
    """Such as 50 steps of Newton's method, which need not be written out."""
    if not isinstance(items, range) or len(items) <= LONGEST_UNROLLED or node.orelse:
        return False
    names = {
        part.id
        for statement in node.body
        for part in ast.walk(statement)
        if isinstance(part, ast.Name)
    }
    return len(items) > MOST_STEPS or getattr(node.target, "id", None) not in names


def _set_attribute(owner: Any, name: str, value: Any) -> None:
    if not isinstance(owner, Object):
        raise Untraceable(f"it assigns to .{name} of something other than self")
    owner.assign(name, value)


def _set_item(owner: Any, index: Any, value: Any) -> None:
    if isinstance(owner, List):
        owner.check_change()
    owner[index] = value


def _defaults(
    definition: Definition, last: Sequence[Any], by_name: dict[str, Any]
) -> dict[str, Any]:
    parameters = [*definition.args.posonlyargs, *definition.args.args][::-1]
    return {
        parameter.arg: value for parameter, value in zip(parameters, last[::-1], strict=False)
    } | by_name


def _bound(
    parameters: ast.arguments, defaults: Mapping[str, Any], given: list[Any], named: dict[str, Any]
) -> dict[str, Any]:
    positional = [parameter.arg for parameter in (*parameters.posonlyargs, *parameters.args)]
    names = positional + [parameter.arg for parameter in parameters.kwonlyargs]
    values = dict(zip(positional, given, strict=False))
    extra, rest = given[len(positional) :], {k: v for k, v in named.items() if k not in names}
    twice = not values.keys().isdisjoint(named)
    values = {**defaults, **values, **{k: v for k, v in named.items() if k in names}}
    unwanted = (extra and not parameters.vararg) or (rest and not parameters.kwarg)
    if twice or unwanted or len(values) < len(names):
        raise TypeError("a function is called with other arguments than it takes")
    for parameter, value in ((parameters.vararg, tuple(extra)), (parameters.kwarg, rest)):
        if parameter:
            values[parameter.arg] = value
    return values
