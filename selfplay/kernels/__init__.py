"""How algorithms become machine code. docs/development/kernels.md has the rules for such code."""

from numba import float64 as FLOAT
from numba import int64 as INT
from numba import uint64 as BITS

from selfplay.kernels.entries import entry, run
from selfplay.kernels.jit import inline, struct
from selfplay.kernels.packing import Input, Output, Packed, Scratch

__all__ = [
    "BITS",
    "FLOAT",
    "INT",
    "Input",
    "Output",
    "Packed",
    "Scratch",
    "entry",
    "inline",
    "run",
    "struct",
]
