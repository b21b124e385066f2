"""The syntax trees of functions, and all else outside its arguments that a trace depends on."""

import ast
import dis
import linecache
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from selfplay.common.snapshot import contents_of
from selfplay.kernels.lanes.arrays import MOST_ITEMS
from selfplay.kernels.lanes.graph import Untraceable

Definition = ast.FunctionDef | ast.Lambda
Sources = Mapping[str, str]  # by the file names that code objects give
_LIBRARIES = {"numpy", "scipy", "numba", *sys.stdlib_module_names} - {"__main__"}


def is_interpreted(module: str | None) -> bool:
    """Whether the functions of a module are traced from their source, and not known by name."""
    return str(module).partition(".")[0] not in _LIBRARIES


def sources_of(value: Any) -> dict[str, str]:
    """Of the files that an object's methods may run. A worker may not have those files."""
    files: dict[str, str] = {}
    for item in _reached([value, type(value), *getattr(value, "__dict__", {}).values()]):
        if (
            isinstance(item, FunctionType)
            and _is_users(item)
            and item.__code__.co_filename not in files
        ):
            linecache.checkcache(name := item.__code__.co_filename)
            files[name] = "".join(linecache.getlines(name, item.__globals__))
    return files


def identity_of(*values: Any) -> tuple[Any, ...]:
    """Equal for two sets of values only if a trace cannot tell them, or what they reach, apart."""
    return tuple(map(_description, _reached(list(values))))


def _is_users(item: Any) -> bool:
    module = item.__name__ if isinstance(item, ModuleType) else item.__module__
    return is_interpreted(module) and not str(module).startswith("selfplay.")


class _Again(NamedTuple):
    """Stands for an item that was reached before."""

    number: int


def _reached(pending: list[Any]) -> Iterator[Any]:
    """These values and all that they refer to, in a fixed order."""
    seen: dict[int, tuple[int, Any]] = {}
    while pending:
        item = pending.pop()
        if id(item) in seen:
            yield _Again(seen[id(item)][0])
            continue
        if parts := _parts(item):
            seen[id(item)] = len(seen), item
            pending += parts
        yield item


def _parts(item: Any) -> list[Any]:
    if isinstance(item, FunctionType) and _is_users(item):
        names = sorted({name for code in _codes(item.__code__) for name in code.co_names})
        around = [item.__globals__.get(name) for name in names]
        around += [value for cell in item.__closure__ or () for value in contents_of(cell)]
        for module in around:  # which grows, by the members of modules that the code may name
            if isinstance(module, ModuleType) and _is_users(module):
                members = (vars(module).get(name) for name in names)
                around += [
                    member for member in members if not any(member is other for other in around)
                ]
        return [*around, item.__defaults__, item.__kwdefaults__]
    if isinstance(item, type) and _is_users(item):
        return [{k: v for k, v in vars(item).items() if not k.startswith("__")}, item.__bases__]
    if isinstance(item, list | tuple | dict) and len(item) <= MOST_ITEMS:
        return [*item, *item.values()] if isinstance(item, dict) else list(item)
    if isinstance(item, partial):
        return [item.func, item.args, item.keywords]
    if callable(item) or isinstance(item, classmethod | property):
        wrapped = (getattr(item, name, None) for name in ("__func__", "fget", "py_func"))
        return [function for function in wrapped if isinstance(function, FunctionType)]
    return []


def _description(item: Any) -> Any:
    if isinstance(item, np.ndarray):
        return item.dtype, item.shape, item.size <= MOST_ITEMS and item.tobytes()
    if item is None or isinstance(item, int | float | str | range | np.generic | _Again):
        return repr(item)
    if isinstance(item, list | tuple | dict):
        return type(item).__name__, len(item), getattr(item, "_fields", ())
    if isinstance(item, FunctionType | type | ModuleType):
        return getattr(item, "__code__", item.__name__) if _is_users(item) else item
    return item if isinstance(item, np.ufunc | BuiltinFunctionType) else type(item).__qualname__


def definition_of(function: FunctionType, sources: Sources) -> Definition:
    code, name = function.__code__, function.__qualname__
    file = code.co_filename
    source = sources.get(file) if _is_users(function) else "".join(linecache.getlines(file))
    if not source:
        raise Untraceable(f"it calls {name}, whose source is not available")
    definitions, codes = (found[code.co_firstlineno, code.co_name] for found in _contents(source))
    if len(definitions) > 1:
        raise Untraceable("it has two lambdas on one line")
    if not codes or not (codes[0] == code or _meaning(codes[0]) == _meaning(code)):
        raise Untraceable(f"the source of {name} has changed since it was loaded")
    definition: Definition = definitions[0]
    return definition


@lru_cache(256)
def _contents(source: str) -> tuple[dict[Any, list[Any]], dict[Any, list[Any]]]:
    """A file's functions, as trees and as code, by their first lines and names."""
    definitions, codes = defaultdict(list), defaultdict(list)
    with suppress(SyntaxError):
        tree = ast.parse(source)
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT  # as in a notebook
        for code in _codes(compile(tree, "", "exec", flags, dont_inherit=True)):
            codes[code.co_firstlineno, code.co_name].append(code)
        for node in (node for node in ast.walk(tree) if isinstance(node, Definition)):
            first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            definitions[first, getattr(node, "name", "<lambda>")].append(node)
    return definitions, codes


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _meaning(code: CodeType) -> list[Any]:
    """Its steps, but for how it calls, which depends on what else was compiled with it."""
    return [
        (
            step.opname.replace("METHOD", "ATTR"),
            "" if step.opcode in dis.hasjrel else repr(step.argval),
        )
        for part in _codes(code)
        for step in dis.get_instructions(part)
        if step.opname not in ("PUSH_NULL", "EXTENDED_ARG")
        and not isinstance(step.argval, CodeType)
    ]
