"""Compile a function once, and keep its machine code on disk for every later process.

numba's own cache will not do: two processes can corrupt it, it misses a change in another file, and
it is tied to the package's path, which on a cluster's workers differs from run to run.
"""

import ctypes
import hashlib
import inspect
import os
import pickle
import secrets
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numba
from filelock import FileLock
from llvmlite import ir
from llvmlite.binding import add_symbol
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from platformdirs import user_cache_path

from selfplay.common.errors import InputError
from selfplay.common.user_code import is_ours
from selfplay.kernels.jit import translate
from selfplay.kernels.packing import Packed, StructPointer

LONGEST_WAIT = 60  # seconds
Loaded = TypeVar("Loaded")
_UNREADABLE = OSError, EOFError, pickle.UnpicklingError
_C_TYPES: dict[Any, Any] = {
    numba.int64: ctypes.c_int64,
    numba.uint64: ctypes.c_uint64,
    numba.float64: ctypes.c_double,
}


@cache
def _digest(folder: Path) -> str:
    sources = (path.read_bytes() for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()


# The code that any entry may inline. It is read at import, to describe what this process holds.
_SHARED_SOURCE = [_digest(Path(__file__).parents[1] / name) for name in ("kernels", "agents")]


class Entry(NamedTuple):
    call: Callable[..., int]  # from Python, with pointers as ints
    call_with_gil: Callable[..., int]  # for code that would take it back at every step
    address: int  # from compiled code
    library: object  # keeps the machine code alive


@cache
def entry(function: Callable[..., int], *arguments: Any) -> Entry:
    """`function` as a C function of these numba types. It gives an int, and can neither allocate
    nor raise. A change to any file in its own folder has it compiled again."""
    for pointer in (argument for argument in arguments if isinstance(argument, StructPointer)):
        _refuse_foreign(pointer.classes(), function)
    codegen = cpu_target.target_context.codegen()
    name = file_name(function.__name__, (function.__qualname__, arguments), function)

    def make() -> bytes:
        return pickle.dumps(_compile(function, arguments, name).serialize_using_object_code())

    with global_compiler_lock:
        library = kept(name, make, lambda data: codegen.unserialize_library(pickle.loads(data)))
        address = library.get_pointer_to_function(name)
    c_types = [_C_TYPES.get(argument, ctypes.c_void_p) for argument in arguments]
    calls = (
        kind(ctypes.c_int64, *c_types)(address) for kind in (ctypes.CFUNCTYPE, ctypes.PYFUNCTYPE)
    )
    return Entry(next(calls), next(calls), address, library)


def run(function: Callable[[Any], int], state: Any) -> int:
    """Call `function` once on a struct. It is compiled for these flags and short rows."""
    packed = Packed(state)
    return entry(function, packed.pointer_type(specialised=True)).call(packed.address)


def _refuse_foreign(structs: Iterable[type], function: Callable[..., int]) -> None:
    """Refuse structs from outside selfplay: the cache would miss edits to their methods."""
    for cls in structs:
        if not is_ours(cls) and cls.__module__ != function.__module__:
            raise InputError(
                f"{cls.__name__} is a compiled rule from outside selfplay, so selfplay cannot "
                "detect changes to its code. Write it as a learner of your own, with @sp.compiled."
            )


def _compile(function: Callable[..., int], arguments: tuple[Any, ...], name: str) -> Any:
    context = cpu_target.target_context
    context.refresh()
    library = context.codegen().create_library(name)
    library.enable_object_caching()
    return finish(translate(function, arguments), library)


def finish(code: Any, library: Any) -> Any:
    """Turn translated code into a C function, which has the name of the library that holds it.

    numba's `cfunc` would wrap it in a second call, which a short step cannot spare.
    """
    context, name, arguments = cpu_target.target_context, library.name, code.signature.args
    module = context.create_module(name)
    kind = ir.FunctionType(
        ir.IntType(64), [context.get_value_type(argument) for argument in arguments]
    )
    outer = ir.Function(module, kind, name)
    builder = ir.IRBuilder(outer.append_basic_block())
    _, result = context.call_internal_no_propagate(builder, code.fndesc, code.signature, outer.args)
    builder.ret(context.cast(builder, result, code.signature.return_type, numba.int64))
    library.add_ir_module(module)
    library.add_linking_library(code.library)
    # Use vector instructions on short rows too, which numba does not by default.
    usual, numba.config.SLP_VECTORIZE = numba.config.SLP_VECTORIZE, 1
    try:
        library.finalize()
    finally:
        numba.config.SLP_VECTORIZE = usual
    return library


def file_name(stem: str, identity: Any, function: Callable[..., Any]) -> str:
    """For machine code that depends on `identity`, and on the source that `function` may run."""
    sources = _digest(Path(inspect.getfile(function)).parent), _SHARED_SOURCE
    processor = cpu_target.target_context.codegen().magic_tuple()
    digest = hashlib.sha256(repr((identity, sources, numba.__version__, processor)).encode())
    return f"{stem}_{digest.hexdigest()[:24]}"


def kept(name: str, make: Callable[[], bytes], load: Callable[[bytes], Loaded]) -> Loaded:
    """Load the bytes that are cached on disk under a name, or else make and cache them."""
    path = Path(os.environ.get("SELFPLAY_CACHE") or user_cache_path("selfplay")) / f"{name}.kernel"
    with suppress(*_UNREADABLE):
        return load(path.read_bytes())
    with _alone_on(path):
        with suppress(*_UNREADABLE):  # the process that we waited for may have made it
            return load(path.read_bytes())
        _keep(path, data := make())
    return load(data)


@cache
def use_current_libm() -> None:
    """numba binds these to old wrappers in glibc, which give the same bits a third more slowly."""
    for name in ("exp", "log", "pow") if sys.platform == "linux" else ():
        add_symbol(name, ctypes.cast(ctypes.CDLL(None)[name], ctypes.c_void_p).value)


@contextmanager
def _alone_on(path: Path) -> Iterator[None]:
    """Wait while another process compiles the same. The lock only saves work, so it may fail."""
    lock = path.with_stem(f"{path.stem}-lock")  # the suffix tells it from a file that a bot reads
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(lock, timeout=LONGEST_WAIT))
        yield
    with suppress(OSError):  # Windows refuses while any process holds it
        lock.unlink()


def _keep(path: Path, data: bytes) -> None:
    """Write to the cache atomically. If it is not writable, each process compiles for itself."""
    with suppress(OSError):
        draft = path.with_suffix(f".{secrets.token_hex(8)}")
        draft.write_bytes(data)
        draft.replace(path)
