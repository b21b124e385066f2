"""One large matrix times the mixes of several matches, with one match in each lane.

The matrix is then read once for all of them. Each lane's sums are those of `add_products`, in the
same order, so a match has the same bits as it has alone.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from selfplay.common.arrays import Floats, Ints
from selfplay.kernels import struct
from selfplay.kernels.calls import call, vector_at
from selfplay.kernels.lanes.program import has_wide_vectors, loaded, object_code
from selfplay.kernels.maths import fill, natural
from selfplay.kernels.packing import address_of
from selfplay.kernels.vectors import WIDTH

MOST_LANES = 16


@struct
class _Mover(NamedTuple):
    """Copies between one vector of each match and an array shaped [item, lane]."""

    code: int
    addresses: Ints
    lanes: Floats

    def move(self) -> None:
        call(self.code, (self.addresses.ctypes.data, self.lanes.ctypes.data, 0))

    def at(self, item: int) -> Any:
        return self.lanes[natural(item)].ctypes.data


@struct
class Products(NamedTuple):
    """rows = matrix @ right, and columns = left @ matrix."""

    rows_code: int
    columns_code: int
    panels: Floats  # [panel, column, row]: a few rows, which are used twice while in the cache
    left: _Mover
    right: _Mover
    rows: _Mover
    columns: _Mover

    def multiply(self, for_rows: bool, for_columns: bool) -> None:
        if for_rows:
            self.right.move()
        if for_columns:
            self.left.move()
            fill(vector_at(self.columns.at(0), self.columns.lanes.size), 0.0)
        for number in range(len(self.panels)):
            panel, row = self.panels[number].ctypes.data, number * self.panels.shape[2]
            if for_rows:
                call(self.rows_code, (panel, self.right.at(0), self.rows.at(row)))
            if for_columns:
                call(self.columns_code, (panel, self.columns.at(0), self.left.at(row)))
        if for_rows:
            self.rows.move()
        if for_columns:
            self.columns.move()


def new_products(matrix: Floats, vectors: Sequence[Sequence[Floats]]) -> Products:
    """`vectors` has each match's left, right, rows and columns, which must outlive the result."""
    width = 8 if len(vectors) <= 8 else MOST_LANES
    height = (128 if has_wide_vectors() else 48) // width  # so that its sums stay in registers
    padded, columns = np.pad(matrix, ((0, -len(matrix) % height), (0, 0))), matrix.shape[1]
    panels = np.ascontiguousarray(padded.reshape(-1, height, columns).swapaxes(1, 2))
    movers = []
    for k, arrays in enumerate(zip(*vectors, *[vectors[0]] * (width - len(vectors)), strict=True)):
        code = _compiled(_write_gather if k < 2 else _write_scatter, width, 0, len(arrays[0]))
        addresses = np.array(list(map(address_of, arrays)))
        movers.append(_Mover(code, addresses, _aligned(padded.shape[k % 2], width)))
    codes = (_compiled(write, width, height, columns) for write in (_write_rows, _write_columns))
    return Products(next(codes), next(codes), panels, *movers)


def _aligned(rows: int, width: int) -> Floats:
    room = np.zeros(rows * width + 8)
    return room[-room.ctypes.data % 64 // 8 :][: rows * width].reshape(rows, width)


class _Function:
    """The LLVM text of a function of a panel, a vector for each column, and one for each row."""

    def __init__(self, width: int, height: int) -> None:
        self.width, self.height, self.vector = width, height, f"<{width} x double>"
        arguments = ", ".join(f"ptr noalias %{name}" for name in ("panel", "by_column", "by_row"))
        self.lines, self._label = [f"define i64 @run({arguments}) #0 {{", "entry:"], "entry"

    def emit(self, text: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def _place(self, array: str, item: object) -> str:
        return self.emit(f"getelementptr {self.vector}, ptr %{array}, i64 {item}")

    def load(self, array: str, item: object) -> str:
        return self.emit(f"load {self.vector}, ptr {self._place(array, item)}, align 8")

    def store(self, value: str, array: str, item: object) -> None:
        self.lines.append(f"store {self.vector} {value}, ptr {self._place(array, item)}, align 8")

    def of_matches(self, item: str) -> list[str]:
        """The address of an item in each match's vector, where the panel is a list of those."""
        table = (self.emit(f"getelementptr ptr, ptr %panel, i64 {k}") for k in range(self.width))
        starts = [self.emit(f"load ptr, ptr {place}") for place in table]
        return [self.emit(f"getelementptr double, ptr {start}, i64 {item}") for start in starts]

    def multiply_add(self, column: object, row: int, factor: str, total: str) -> str:
        """An entry of the panel times a vector, plus another."""
        vector, emit = self.vector, self.emit
        place = emit(f"getelementptr [{self.height} x double], ptr %panel, i64 {column}, i64 {row}")
        entry = emit(f"load double, ptr {place}")
        entry = emit(f"insertelement {vector} poison, double {entry}, i32 0")
        order = f"<{self.width} x i32> zeroinitializer"
        entry = emit(f"shufflevector {vector} {entry}, {vector} poison, {order}")
        operands = ", ".join(f"{vector} {value}" for value in (entry, factor, total))
        return emit(f"call {vector} @llvm.fma.v{self.width}f64({operands})")

    def loop(self, columns: range, count: int, step: Callable[..., list[str]]) -> list[str]:
        """So many sums start at 0, and `step` gives them anew for each column."""
        before, loop = self._label, f"loop{len(self.lines)}"
        self.lines += [f"br label %{loop}", f"{loop}:"]
        first, column = len(self.lines), self.emit(f"phi i64 [{columns.start}, %{before}]")
        sums = [self.emit(f"phi {self.vector} [zeroinitializer, %{before}]") for _ in range(count)]
        sums, following = step(column, sums), self.emit(f"add i64 {column}, {columns.step}")
        for line, value in enumerate([following, *sums], first):
            self.lines[line] += f", [{value}, %{loop}]"
        more, self._label = self.emit(f"icmp slt i64 {following}, {columns.stop}"), f"after_{loop}"
        self.lines += [f"br i1 {more}, label %{loop}, label %{self._label}", f"{self._label}:"]
        return sums


def _write_rows(code: _Function, columns: int) -> None:
    """A row is summed in four parts, each of every fourth column. Any others are added after."""

    def added(column: object, sums: list[str]) -> list[str]:
        mix = code.load("by_column", column)
        return [code.multiply_add(column, row, mix, total) for row, total in enumerate(sums)]

    def both(first: list[str], second: list[str]) -> list[str]:
        return [
            code.emit(f"fadd {code.vector} {a}, {b}") for a, b in zip(first, second, strict=True)
        ]

    whole = columns - columns % WIDTH
    a, b, c, d = (code.loop(range(part, whole, WIDTH), code.height, added) for part in range(WIDTH))
    sums = both(both(a, b), both(c, d))
    for column in range(whole, columns):
        sums = added(column, sums)
    for row, total in enumerate(sums):
        code.store(total, "by_row", row)


def _write_columns(code: _Function, columns: int) -> None:
    mixes = [code.load("by_row", row) for row in range(code.height)]

    def add_to(column: str, _: list[str]) -> list[str]:
        total = code.load("by_column", column)
        for row, mix in enumerate(mixes):
            total = code.multiply_add(column, row, mix, total)
        code.store(total, "by_column", column)
        return []

    code.loop(range(columns), 0, add_to)


def _write_gather(code: _Function, length: int) -> None:
    def gather(item: str, _: list[str]) -> list[str]:
        vector = "poison"
        for lane, place in enumerate(code.of_matches(item)):
            number = code.emit(f"load double, ptr {place}")
            vector = code.emit(f"insertelement {code.vector} {vector}, double {number}, i32 {lane}")
        code.store(vector, "by_column", item)
        return []

    code.loop(range(length), 0, gather)


def _write_scatter(code: _Function, length: int) -> None:
    def scatter(item: str, _: list[str]) -> list[str]:
        vector = code.load("by_column", item)
        for lane, place in enumerate(code.of_matches(item)):
            number = code.emit(f"extractelement {code.vector} {vector}, i32 {lane}")
            code.lines.append(f"store double {number}, ptr {place}")
        return []

    code.loop(range(length), 0, scatter)


@cache
def _compiled(
    write: Callable[[_Function, int], None], width: int, height: int, columns: int
) -> int:
    write(code := _Function(width, height), columns)
    with global_compiler_lock:
        return loaded(object_code("\n".join([*code.lines, "ret i64 0", "}"])))
