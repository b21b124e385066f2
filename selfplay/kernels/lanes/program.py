"""From a trace to machine code, and running it on the structs of several problems at once."""

import ctypes
import pickle
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from selfplay.common.arrays import Ints
from selfplay.kernels import INT, Packed, entry, maths, struct
from selfplay.kernels.calls import call, flags_at, in_lanes, integers_at, leave_lanes, vector_at
from selfplay.kernels.entries import kept, use_current_libm
from selfplay.kernels.lanes import symbols
from selfplay.kernels.lanes.graph import Untraceable, Writer, trace, tracing
from selfplay.kernels.lanes.memory import (
    Address,
    Field,
    Memory,
    commit,
    fields_of,
    waiting_stores,
    words_of,
)
from selfplay.kernels.lanes.symbols import Symbol, as_kind, fail_if, failed
from selfplay.kernels.packing import INPUT
from selfplay.kernels.separation import assume_separate

MOST_STEPS = 10**6  # of a loop of varying length, after which a lane fails: it may be endless
_FAILED: Address = (-1, 0)
_ROOT, _WORD, _IS_ARRAY, _IS_FLAGS, _SIZE, _START, _LANES, _IS_STORED, _IS_INPUT = range(9)
_ATTRIBUTES = """attributes #0 = {
    nounwind alignstack=64 "prefer-vector-width"="512" "min-legal-vector-width"="512"
}"""


def _scale_bits(bits: Any, count: int) -> Any:
    """The high word of a product, for a count below 2³²."""
    bits, factor = as_kind("u", bits), np.uint64(count)
    return as_kind("i", ((bits >> 32) * factor + ((bits & 0xFFFFFFFF) * factor >> 32)) >> 32)


def _natural(index: Any) -> Any:
    return (
        Symbol(as_kind("i", index).node, "i", below=2**63)
        if isinstance(index, Symbol)
        else int(index)
    )


def _call(code: Any, arguments: Any) -> None:
    """A trace can follow a call only if a function stands in for the address."""
    if not callable(code):
        raise Untraceable("it calls compiled code by its address")
    code()


# What stands in a trace for the kernels' functions that are written in LLVM instructions.
PRIMITIVES: dict[Any, Callable[..., Any]] = {
    maths.fma: lambda *abc: symbols.intrinsic("fma", *abc),
    maths.lesser: lambda a, b: symbols.select(b < a, b, a),
    maths.greater: lambda a, b: symbols.select(b > a, b, a),
    maths.power_of_two: lambda k: symbols.bits_as("f", (k + 1023) << 52),
    maths.scale_bits: _scale_bits,
    maths.natural: _natural,
    in_lanes: lambda: True,
    leave_lanes: partial(fail_if, True),
    call: _call,
    vector_at: lambda array, length: array,
    assume_separate: lambda structs: None,
}


def processor() -> tuple[str, str, str]:
    """The one that numba compiles for: its triple, its name and its features."""
    found: tuple[str, str, str] = cpu_target.target_context.codegen().magic_tuple()
    return found


def has_wide_vectors() -> bool:
    """Whether it has 32 registers of eight floats."""
    return "+avx512f" in processor()[2]


@cache
def _machine() -> Any:
    triple, name, features = processor()
    if triple.startswith("x86"):  # where these instructions are slower than taking each lane alone
        features = f"{features},+prefer-no-gather,+prefer-no-scatter".lstrip(",")
    return llvm.Target.from_triple(triple).create_target_machine(name, features, opt=2, jit=True)


def object_code(text: str) -> bytes:
    module, machine = llvm.parse_assembly(f"{text}\n{_ATTRIBUTES}"), _machine()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    options = llvm.create_pipeline_tuning_options(2)
    options.loop_vectorization = False
    options.slp_vectorization = " x double>" not in text  # a single lane has vectors along its rows
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
    return bytes(machine.emit_object(module))


_engines: list[Any] = []  # keeps their machine code alive


def loaded(code: bytes) -> int:
    """The address of the function `run` in some object code."""
    use_current_libm()
    triple, name, features = processor()
    machine = llvm.Target.from_triple(triple).create_target_machine(name, features, jit=True)
    _engines.append(engine := llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine))
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return int(engine.get_function_address("run"))


def in_place(state: Any, body: Callable[[Any], None]) -> int:
    """The address of a C function of a packed struct. `body` gets the struct, and must commit."""
    with global_compiler_lock, tracing(1) as t, np.errstate(all="ignore"):
        body(Memory(None).struct(state, 0))
        lines = ["define i64 @run(ptr %m) #0 {", *Writer(t).lines, "ret i64 0", "}"]
        return loaded(object_code("\n".join(lines)))


class Program(NamedTuple):
    """Runs steps on a block of words. A row of `moves` says where a field lies in that."""

    code: bytes
    moves: Ints
    words: int


Step = Callable[[Memory, Symbol], None]  # traces the step with this number


def compile_steps(step: Step, width: int, varying: frozenset[Address]) -> Program:
    with global_compiler_lock, np.errstate(all="ignore"):
        while True:
            with tracing(width) as t:
                memory = _traced(step, varying | {_FAILED})
                # A field that lanes share at first may be given a value in which they differ.
                if not (more := {leaf.field.address for leaf in memory.leaves if leaf.must_widen}):
                    lines = Writer(t).lines
                    break
            varying |= more
        rows, start = [], 0
        for leaf in memory.leaves:
            field, lanes = leaf.field, width if leaf.wide else 1
            kind, uses = (field.is_array, field.kind == "b"), (leaf.is_stored, leaf.role == INPUT)
            rows.append((*field.address, *kind, field.size, start, lanes, *uses))
            start += -(-field.size * lanes // 8) * 8  # each begins a line of the cache
        moves = np.array(rows, np.int64)
        return Program(object_code(_loop_text(lines, moves[:, _START].tolist())), moves, start)


def _traced(step: Step, varying: frozenset[Address]) -> Memory:
    t, memory = trace(), Memory(varying)
    t.gives_up = lambda steps: steps > MOST_STEPS
    failures = memory.leaf(Field(_FAILED, "b", 1, False))
    fail_if(failures.load(None, 0))
    before = failed()
    step(memory, Symbol(t.constant("i64", "%step"), "i"))
    if failed() is not before:
        failures.store(None, 0, failed())
    commit(waiting_stores())
    return memory


def _loop_text(lines: list[str], starts: list[int]) -> str:
    """Each field is an argument of its own, which tells LLVM that none overlaps another."""
    fields = "".join(f"ptr noalias %m{k}, " for k in range(len(starts)))
    return "\n".join(
        [
            f"define internal void @steps({fields}i64 %start, i64 %stop) #0 {{",
            "entry:\nbr label %head",
            "head:\n%step = phi i64 [%start, %entry], [%next, %latch]\nbr label %begin",
            *lines,
            "br label %latch\nlatch:\n%next = add i64 %step, 1\n%more = icmp slt i64 %next, %stop",
            "br i1 %more, label %head, label %end\nend:\nret void\n}",
            "define void @run(ptr %block, i64 %start, i64 %stop) #0 {",
            *(f"%m{k} = getelementptr i64, ptr %block, i64 {at}" for k, at in enumerate(starts)),
            f"call void @steps({fields}i64 %start, i64 %stop)\nret void\n}}",
        ]
    )


def cached(name: str, make: Callable[[], Program]) -> Program:
    """Kept on disk."""
    return Program(*kept(name, lambda: pickle.dumps(tuple(make())), pickle.loads))


def varying_in(lanes: Sequence[Sequence[Packed]]) -> frozenset[Address]:
    """The integer fields in which the lanes' structs differ. Floats are always taken to."""
    found = set()
    for root, packs in enumerate(zip(*lanes, strict=True)):
        word = 0
        for first, *others in zip(*(fields_of(pack.state) for pack in packs), strict=True):
            if not isinstance(first, np.ndarray):
                differs = not isinstance(first, float) and others.count(first) < len(others)
            else:
                data = first.dtype.kind != "f" and first.tobytes()
                differs = bool(data) and any(other.tobytes() != data for other in others)
            if differs:
                found.add((root, word))
            word += words_of(first)
    return frozenset(found)


@struct
class _Transfer(NamedTuple):
    moves: Ints
    roots: Ints  # [lane, struct]: its address
    block: Ints

    def move(self, row: Ints, lane: int, back: bool) -> bool:
        """Copy a field of one lane. Gives False if lanes should share it, and do not."""
        address, size, lanes = (
            self.roots[lane, row[_ROOT]] + 8 * row[_WORD],
            row[_SIZE],
            row[_LANES],
        )
        address = integers_at(address, 1)[0] if row[_IS_ARRAY] else address
        words, flags, same = integers_at(address, size), flags_at(address, size), True
        for item in range(size):
            place = row[_START] + item * lanes + lane % lanes
            if not back:
                word = np.int64(flags[item]) if row[_IS_FLAGS] else words[item]
                # Lanes that share an Input have equal arrays, so any one's address will do.
                same &= lane < lanes or self.block[place] == word or row[_IS_INPUT] == 1
                self.block[place] = word
            elif row[_IS_FLAGS]:
                flags[item] = self.block[place] != 0
            else:
                words[item] = self.block[place]
        return same


def _move_in(transfer: _Transfer) -> int:
    same = True
    for k in range(1, len(transfer.moves)):
        for lane in range(len(transfer.roots)):
            same &= transfer.move(transfer.moves[k], lane, False)
    return int(same)


def _move_back(transfer: _Transfer, lanes: int) -> int:
    for k in range(1, len(transfer.moves)):
        for lane in range(lanes if transfer.moves[k, _IS_STORED] else 0):
            if not transfer.block[lane]:  # which is whether it has failed
                transfer.move(transfer.moves[k], lane, True)
    return 0


_addresses = cache(loaded)


class Lanes:
    """A program with the packed structs of each lane. Spare lanes repeat the first."""

    def __init__(self, program: Program, width: int, lanes: Sequence[Sequence[Packed]]) -> None:
        self._lanes = lanes
        roots = [[pack.address for pack in packs] for packs in lanes]
        room = np.zeros(program.words + 8, np.int64)
        self._block = room[-room.ctypes.data % 64 // 8 :]
        roots += roots[:1] * (width - len(roots))
        self._transfer = Packed(_Transfer(program.moves, np.array(roots), self._block))
        pointer = self._transfer.pointer_type()
        self._move_in, self._move_back = entry(_move_in, pointer), entry(_move_back, pointer, INT)
        signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
        with global_compiler_lock:
            self._steps = signature(_addresses(program.code))

    def run(self, start: int, stop: int) -> list[int]:
        """Run these steps, and give the lanes that failed. Their structs stay as they were."""
        shared = self._move_in.call(self._transfer.address)
        assert shared, "a field that the lanes shared has come to differ"
        self._steps(self._block.ctypes.data, start, stop)
        self._move_back.call(self._transfer.address, len(self._lanes))
        return [lane for lane, flag in enumerate(self._block[: len(self._lanes)].tolist()) if flag]
