"""Find the modules that some code depends on, and record their files and packages as reads."""

import dis
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from selfplay.common.packages import may_depend
from selfplay.common.reads import PACKAGE, Read, digest_of
from selfplay.common.user_code import is_installed


class _Facts(NamedTuple):
    reads: list[Read]
    uses: set[str]  # other modules
    spec: object  # is kept, so that no other gets its id


def reads_of_modules(names: Iterable[str]) -> set[Read]:
    """Of these and of all that they use, but for Python and selfplay. The paths are absolute."""
    reads: set[Read] = set()
    waiting, seen = set(names), {"__main__"}
    while waiting := waiting - seen:
        seen.add(name := waiting.pop())
        if isinstance(module := sys.modules.get(name), ModuleType):
            facts = _facts(name, module, id(vars(module).get("__spec__")))
            reads.update(facts.reads)
            waiting |= facts.uses
    return reads


def module_of(value: Any) -> str:
    """The name of a module, or of the one that defines a class, a function or an object's class."""
    kind = type(value)  # isinstance could wake a lazy proxy
    if issubclass(kind, ModuleType):
        return str(vars(value).get("__name__"))
    is_code = issubclass(kind, type | FunctionType | BuiltinFunctionType)
    return str(getattr(value if is_code else kind, "__module__", ""))


@cache
def _facts(name: str, module: ModuleType, loading: int) -> _Facts:
    """Found once for each loading, since later changes on the disk do not reach a loaded module."""
    members, top = vars(module).copy(), name.partition(".")[0]
    spec, file = members.get("__spec__"), members.get("__file__")
    place = file or next(iter(members.get("__path__", ())), None)
    installed = isinstance(place, str) and is_installed(Path(place))
    if top == "selfplay" or (top in sys.stdlib_module_names and (installed or not place)):
        return _Facts([], set(), spec)
    if place and not installed:
        uses = {*map(module_of, members.values()), *_imported_by(spec), name.rpartition(".")[0]}
        return _Facts([Read(file, digest_of(file))] if file else [], uses, spec)
    if name != top or not installed:
        return _Facts([], {top}, spec)
    parts = [part for key, part in sys.modules.copy().items() if key.partition(".")[0] == top]
    values = (value for part in parts for value in [*getattr(part, "__dict__", {}).values()])
    named = {other.partition(".")[0] for other in set(map(module_of, values))}
    uses = may_depend(top, named & sys.modules.keys())
    return _Facts([Read(PACKAGE + top, digest_of(PACKAGE + top))], uses, spec)


def _imported_by(spec: Any) -> set[str]:
    """By its statements: `from settings import DEPTH` leaves no other trace."""
    with suppress(AttributeError, ImportError, OSError, SyntaxError, TypeError):  # it has no source
        code = compile(spec.loader.get_source(spec.name) or "", spec.origin, "exec")
        return set(_imports_in(code, spec.parent))
    return set()


def _imports_in(code: CodeType, package: str) -> Iterator[str]:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for place, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            level, members = steps[place - 2].argval, steps[place - 1].argval
            yield from imported_names(step.argval, package, members, level)
        elif isinstance(step.argval, CodeType):
            yield from _imports_in(step.argval, package)


def imported_names(name: str, package: str, members: Iterable[str] | None, level: int) -> list[str]:
    """The modules that one import statement may mean."""
    try:
        name = resolve_name("." * level + name, package)
    except ImportError:
        return []
    return [name, *(f"{name}.{member}" for member in members or ())]
