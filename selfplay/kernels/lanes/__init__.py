"""Runs Python once on symbols, and compiles the result for vectors with one problem in each lane.

docs/development/kernels.md describes the method. Each module builds on those before it:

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
