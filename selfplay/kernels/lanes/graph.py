"""A trace: instructions in nested blocks, and their LLVM text.

Memory is read as it was when the traced code began, and written when it ends. So instructions have
no side effects: equal ones are recorded once, and unused ones are dropped.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

MOST_INSTRUCTIONS = 40_000
WORTH_SKIPPING = 30  # the cost from which a block gets a jump around it, in additions
_COSTS = {"fdiv": 8, "sdiv": 20, "srem": 20, "frem": 30, "store": WORTH_SKIPPING}


class Untraceable(Exception):
    """The code does something that a trace cannot follow. The message says what."""

    place = ""  # the file and line, once they are known


@dataclass(eq=False, slots=True)
class Block:
    """Instructions that run for the lanes of a mask, with the variables that they assign."""

    parent: "Block | None" = None
    mask: Any = True
    guard: "Node | None" = None  # whether any lane is in the mask
    items: list["Node | Block"] = field(default_factory=list)
    writes: dict[Any, Any] = field(default_factory=dict)  # by (owner, key), in order
    is_open: bool = True
    # Of a loop: whether it runs again, and each phi with its first value and its next.
    again: "Node | None" = None
    phis: list[tuple["Node", "Node", "Node"]] = field(default_factory=list)

    def and_parents(self) -> Iterator["Block"]:
        block: Block | None = self
        while block:
            yield block
            block = block.parent


@dataclass(eq=False, slots=True)
class Node:
    type: str  # in LLVM
    text: str  # with {0}, {1}, … for the operands. A constant has just its literal
    operands: Sequence["Node"] = ()
    block: Block | None = None  # None for a constant or an argument

    @property
    def wide(self) -> bool:
        """Whether lanes may differ. What they share stays a scalar."""
        return self.type[0] == "<"


class Trace:
    def __init__(self, width: int) -> None:
        self.width = width
        self.root = self.block = Block()
        self.effects: list[Node] = []
        self.checks = False  # whether indices and Python's arithmetic can fail, as in users' code
        self.gives_up: Callable[[Any], Any]  # after so many steps of a loop, which may be endless
        self._recorded: dict[tuple[Any, ...], Node] = {}
        self._count = 0

    def type_of(self, scalar: str, wide: bool) -> str:
        return f"<{self.width} x {scalar}>" if wide else scalar

    def constant(self, type: str, literal: str) -> Node:
        return self._recorded.setdefault((type, literal), Node(type, literal))

    def emit(self, type: str, text: str, *operands: Node) -> Node:
        node = self._recorded.get(key := (text, *operands))
        if node is None or not (node.block and node.block.is_open):
            node = self._recorded[key] = self.append(type, text, *operands)
        return node

    def append(self, type: str, text: str, *operands: Node) -> Node:
        """An instruction that is never taken for an equal one."""
        self._count += 1
        if self._count > MOST_INSTRUCTIONS:
            raise Untraceable("it is too long, once its loops and arrays are unrolled")
        self.block.items.append(node := Node(type, text, operands, self.block))
        return node

    def effect(self, text: str, *operands: Node) -> None:
        self.effects.append(self.append("void", text, *operands))

    def forget(self, block: Block) -> None:
        """Drop a block that was only a trial."""
        self.block.items.remove(block)
        self.effects = [e for e in self.effects if e.block and block not in e.block.and_parents()]

    @contextmanager
    def inside(self, mask: Any, guard: Node | None) -> Iterator[Block]:
        parent = self.block
        parent.items.append(block := Block(parent, mask, guard))
        self.block = block
        try:
            yield block
        finally:
            self.block, block.is_open = parent, False


_traces: list[Trace] = []


@contextmanager
def tracing(width: int) -> Iterator[Trace]:
    """The caller must hold numba's compiler lock, as there is one trace at a time."""
    _traces.append(Trace(width))
    try:
        yield _traces[-1]
    finally:
        _traces.pop()


def trace() -> Trace:
    return _traces[-1]


class Variables:
    """Values by key. An assignment in an inner block stays there, until the block is merged."""

    is_output = False  # whether it is written at once, and so needs no merging

    def __init__(self, values: Any, block: Block | None = None) -> None:
        self.values, self.home = values, block or trace().block

    def read(self, key: Any, block: Block | None = None) -> Any:
        block = block or trace().block
        while block is not self.home and block is not None:
            if (self, key) in block.writes:
                return block.writes[self, key]
            block = block.parent
        return self.values[key]

    def write(self, key: Any, value: Any) -> None:
        if (block := trace().block) is self.home:
            self.values[key] = value
        else:
            block.writes[self, key] = value

    def depends_on(self, key: Any, block: Block) -> bool:
        """Whether the place that a key stands for is computed in this block."""
        return False


class Writer:
    """Turns the instructions that some effect needs into LLVM text."""

    def __init__(self, trace: Trace, results: Sequence[Node] = ()) -> None:
        self.lines: list[str] = []
        self._names: dict[Node, str] = {}
        self._users: dict[Node, set[Block | None]] = {}
        self._label = "%begin"
        self._mark([(node, trace.root) for node in results] + [(e, e.block) for e in trace.effects])
        self.lines.append("begin:")
        self._write(trace.root)

    def name(self, node: Node) -> str:
        return self._names[node] if node.block else node.text

    def _mark(self, pending: list[tuple[Node, Block | None]]) -> None:
        entered: set[Block] = set()
        phis: dict[Node, list[tuple[Node, Block | None]]] = {}
        while pending:
            node, user = pending.pop()
            if node.block is None:
                continue
            if node not in self._users:
                pending += [(operand, node.block) for operand in node.operands]
                for block in (block for block in node.block.and_parents() if block not in entered):
                    entered.add(block)
                    pending += [(block.guard, block.parent)] if block.guard else []
                    pending += [(block.again, block)] if block.again else []
                    for phi, first, following in block.phis:
                        phis[phi] = [(first, block.parent), (following, block)]
                pending += phis.get(node, ())
            self._users.setdefault(node, set()).add(user)

    def _used(self, block: Block) -> Iterator[Node]:
        for item in block.items:
            if isinstance(item, Block):
                yield from self._used(item)
            elif item in self._users:
                yield item

    def _write(self, block: Block) -> None:
        for item in block.items:
            if isinstance(item, Node):
                if item in self._users and item.text != "phi":
                    text = item.text.format(*map(self.name, item.operands))
                    self.lines.append(
                        text if item.type == "void" else f"{self._new(item)} = {text}"
                    )
            elif used := list(self._used(item)):
                if item.again:
                    self._write_loop(item)
                elif item.guard and sum(map(_cost, used)) >= WORTH_SKIPPING:
                    self._write_skipped(item, item.guard, used)
                else:
                    self._write(item)

    def _write_skipped(self, block: Block, guard: Node, used: list[Node]) -> None:
        before, taken, after = self._label, f"%then{len(self.lines)}", f"%join{len(self.lines)}"
        self.lines.append(f"br i1 {self.name(guard)}, label {taken}, label {after}")
        self._start(taken)
        self._write(block)
        last = self._label
        self.lines.append(f"br label {after}")
        self._start(after)
        for node in used:
            if any(user is None or block not in user.and_parents() for user in self._users[node]):
                phi = f"phi {node.type} [{self.name(node)}, {last}], [zeroinitializer, {before}]"
                self.lines.append(f"{self._new(node)} = {phi}")

    def _write_loop(self, block: Block) -> None:
        assert block.again
        before, head, after = self._label, f"%loop{len(self.lines)}", f"%done{len(self.lines)}"
        self.lines.append(f"br label {head}")
        self._start(head)
        phis = []
        for phi, first, following in block.phis:
            if phi in self._users:
                start = f"{self._new(phi)} = phi {phi.type} [{self.name(first)}, {before}]"
                phis.append((len(self.lines), following))
                self.lines.append(start)
        self._write(block)
        for line, following in phis:
            self.lines[line] += f", [{self.name(following)}, {self._label}]"
        self.lines.append(f"br i1 {self.name(block.again)}, label {head}, label {after}")
        self._start(after)

    def _new(self, node: Node) -> str:
        self._names[node] = f"%v{len(self.lines)}"
        return self._names[node]

    def _start(self, label: str) -> None:
        self.lines.append(f"{label[1:]}:")
        self._label = label


def _cost(node: Node) -> int:
    if node.type == "void" or node.text == "phi":  # a store or a loop must not run in vain
        return WORTH_SKIPPING
    operation = node.text.partition(" ")[0]
    return 1 if ".fma." in node.text else 10 if operation == "call" else _COSTS.get(operation, 1)
