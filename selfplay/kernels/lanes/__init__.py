"""Runs Python once on symbols, and compiles the result for vectors with one problem in each lane.

- Shapes and flags are constants, so loops over actions are unrolled. An integer that all lanes
  share, such as the round, stays scalar, and so does anything computed only from such integers.
- A branch on a symbolic value traces both sides, and merges their assignments with selects. A
  costly side is skipped when no lane takes it. A loop of varying length runs until its last lane is
  done.
- Stores are deferred to the end of the round, and loads are answered from the pending stores. So
  instructions have no side effects, and duplicate or unused ones can be dropped.
- State is copied from each match's structs into one block before each call, and back afterwards, so
  epochs and checkpoints work as usual. To avoid copies, mark a field `Scratch` if no round reads an
  earlier round's value, `Output` if only Python reads it, or `Input` if nothing writes it.
- A lane that fails, or calls `leave_lanes()`, is not copied back. numba's loop then plays that
  match alone, and can name the failing round.

docs/development/kernels.md says when lanes are used. Each module builds on those before it:

    graph        instructions in nested blocks, and their LLVM text
    symbols      numbers, with the arithmetic of Python and NumPy
    elementary   exp, log and powers
    arrays       arrays and their views
    functions    NumPy's functions
    flow         branches and loops
    interpreter  Python's statements and expressions
    memory       the structs that a trace reads and writes
    program      machine code
"""
