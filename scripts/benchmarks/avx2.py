"""The benchmark `lanes`, with both sides kept to AVX2, as on most laptops."""

import os
import runpy

os.environ["NUMBA_CPU_NAME"] = "haswell"
os.environ["NUMBA_CPU_FEATURES"] = "+avx2,+fma,+bmi2"
os.environ["XLA_FLAGS"] = "--xla_cpu_max_isa=AVX2"
runpy.run_module("benchmarks.lanes", run_name="__main__")
