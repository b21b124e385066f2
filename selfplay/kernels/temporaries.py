"""Cheap short-lived arrays, for users' compiled methods.

numba takes each array from the heap, and counts its references with atomic instructions. For five
numbers that costs more than the arithmetic. No array outlives a call of a user's method, so the
first few come from the stack, and the counts are plain ones that the compiler can see through.
"""

import re

from llvmlite.binding import parse_assembly
from numba.core.codegen import JITCodeLibrary

_ALLOCATE = "@NRT_MemInfo_alloc_aligned("
_REPLACED = ("NRT_incref", "NRT_decref", "NRT_MemInfo_data_fast", "from_stack")
# Code that calls one of these may share an array with another thread, or with Python.
_SHARING = ("numba_parallel_for", "NRT_adapt_", "NRT_meminfo_")
_ROOM = """
  %room = alloca [4096 x i8], align 32
  %used = alloca i64
  store i64 0, ptr %used"""

# A block starts with numba's MemInfo, padded to 64 bytes. Its first word is the count, and its
# fourth points to the data. On the stack, the count starts too high ever to reach 0.
_FUNCTIONS = """
declare ptr @NRT_MemInfo_alloc_aligned(i64, i32)
declare void @NRT_MemInfo_call_dtor(ptr)

define ptr @from_stack(ptr %room, ptr %used, i64 %size, i32 %alignment) alwaysinline {
  %start = load i64, ptr %used
  %padded = add i64 %size, 95
  %length = and i64 %padded, -32
  %end = add i64 %start, %length
  %larger = or i64 %end, %size
  %fits = icmp ult i64 %larger, 4096
  br i1 %fits, label %stack, label %heap
stack:
  store i64 %end, ptr %used
  %block = getelementptr inbounds i8, ptr %room, i64 %start
  %field = getelementptr inbounds i8, ptr %block, i64 24
  %data = getelementptr inbounds i8, ptr %block, i64 64
  store i64 4611686018427387904, ptr %block
  store ptr %data, ptr %field
  ret ptr %block
heap:
  %other = call ptr @NRT_MemInfo_alloc_aligned(i64 %size, i32 %alignment)
  ret ptr %other
}

define ptr @NRT_MemInfo_data_fast(ptr %block) alwaysinline {
  %field = getelementptr inbounds i8, ptr %block, i64 24
  %data = load ptr, ptr %field
  ret ptr %data
}

define internal void @count(ptr %block, i64 %change) alwaysinline {
  %none = icmp eq ptr %block, null
  br i1 %none, label %end, label %add
add:
  %old = load i64, ptr %block
  %new = add i64 %old, %change
  store i64 %new, ptr %block
  %last = icmp eq i64 %new, 0
  br i1 %last, label %free, label %end
free:
  call void @NRT_MemInfo_call_dtor(ptr %block)
  br label %end
end:
  ret void
}

define void @NRT_incref(ptr %block) alwaysinline {
  call void @count(ptr %block, i64 1)
  ret void
}

define void @NRT_decref(ptr %block) alwaysinline {
  call void @count(ptr %block, i64 -1)
  ret void
}
"""


class StackArraysLibrary(JITCodeLibrary):  # type: ignore[misc]
    """For one function that has the library's name, and gives back no array."""

    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()  # which inlines the user's code into that function
        inlined = self._final_module  # type: ignore[has-type]
        if any(function.name.startswith(_SHARING) for function in inlined.functions):
            return
        before, name, rest = str(inlined).partition(f"@{self.name}(")
        body, end, after = rest.partition("\n}\n")
        body = body.replace(":\n", f":{_ROOM}\n", 1)  # after the first label
        body = body.replace(_ALLOCATE, "@from_stack(ptr %room, ptr %used, ")
        # Loops that were marked as finished while their lengths were unknown can now be unrolled.
        body = re.sub(r", !llvm\.loop !\d+", "", body)
        declared = "\ndeclare ptr @from_stack(ptr, ptr, i64, i32)"
        self._final_module = module = parse_assembly(before + name + body + end + after + declared)
        module.name = inlined.name
        module.link_in(parse_assembly(_FUNCTIONS))
        for replaced in _REPLACED:  # or code that is compiled later would be linked with them too
            module.get_function(replaced).linkage = "internal"
        super()._optimize_final_module()
