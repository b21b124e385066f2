"""What the API reference holds. The site and tests/test_docstrings.py both read this."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import is_dataclass
from typing import Any, NamedTuple, get_args

import selfplay
from selfplay.games import adapters

_SECTION = re.compile(r"^(Args|Returns|Example):$", re.MULTILINE)


class Entry(NamedTuple):
    """A public function or class, or a class that one of those returns."""

    name: str
    value: Any
    package: str | None  # where users import it from, or None if they only receive it
    is_called: bool  # False for a result or an error, whose constructor is not for users
    methods: dict[str, Any]


def entries() -> list[Entry]:
    exported = {
        getattr(package, name): package.__name__
        for package in (selfplay, adapters)
        for name in package.__all__
    }
    values, results = list(exported), set()
    for value in values:  # it grows as results are found
        for function in _methods(value).values() if inspect.isclass(value) else [value]:
            for result in returned_by(function):
                results.add(result)
                values += [result] * (result not in values)

    def entry(value: Any) -> Entry:
        package = exported.get(value)
        if not inspect.isclass(value):
            return Entry(value.__name__, value, package, True, {})
        is_result = package is None or (value in results and is_dataclass(value))
        bases = [base for base in value.__mro__[1:] if base in values]
        members = {
            name: method
            for name, method in _methods(value).items()
            if not any(hasattr(base, name) for base in bases)
        }
        is_called = not is_result and not issubclass(value, Exception)
        return Entry(value.__name__, value, package, is_called, members)

    return [*map(entry, values)]


def returned_by(function: Any) -> Iterator[type]:
    """The classes of selfplay in a function's return annotation."""
    waiting = [function.__annotations__.get("return")]
    for kind in waiting:
        kind = function.__globals__.get(kind) if isinstance(kind, str) else kind
        waiting += get_args(kind)
        if inspect.isclass(kind) and kind.__module__.startswith("selfplay."):
            yield kind


def _methods(cls: type) -> dict[str, Any]:
    """A method is public if its docstring has a section Args, Returns or Example."""
    return {
        name: member
        for base in reversed(cls.__mro__)
        for name, member in vars(base).items()
        if inspect.isfunction(member)
        and not name.startswith("_")
        and _SECTION.search(inspect.getdoc(member) or "")
    }
