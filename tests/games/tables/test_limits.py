"""Files that claim too much are refused before anything is allocated."""

import io
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pytest

CAPPED = """
import resource, sys
import psutil
import selfplay as sp

sp.load_game(sys.argv[1])  # loads the libraries, which reserve address space of their own
cap = psutil.Process().memory_info().vms + 300_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[2:]:
    try:
        sp.load_game(path)
    except sp.InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is on Linux's address space")
def test_huge_claims_are_refused_under_a_memory_cap(write, tmp_path):
    def header(shape, kind="<f8"):
        buffer = io.BytesIO()
        fields = {"shape": shape, "descr": kind, "fortran_order": False}
        np.lib.format.write_array_header_1_0(buffer, fields)
        return buffer.getvalue()

    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("payoff.npy", header((10**6, 10**6)))
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    with open(tmp_path / "long.csv", "wb") as sparse:
        sparse.truncate(3 * 10**9)
    diagonal = "context,a,b,payoff\n" + "".join(f"{i},{i},{i},1\n" for i in range(10**4))
    trillion = "1,000,000,000,000 entries, and the limit is"
    expected = {
        write('NFG 1 R "" { "" "" } { 1000000 1000000 } 1 -1', "a.nfg"): trillion,
        write('NFG 1 R "" { "" "" } { 7000 7000 } 1 -1', "b.nfg"): "the file has 2",
        write(header((10**6, 10**6)), "a.npy"): trillion,
        write(header((7000, 7000), "<U1000"), "b.npy"): "cut short",
        tmp_path / "a.npz": trillion,
        write(diagonal, "a.csv"): trillion,
        tmp_path / "a.xlsx": "cells, and the limit is",
        tmp_path / "long.csv": "3,000,000,000 bytes, and the limit is",
    }
    command = [sys.executable, "-c", CAPPED, write("1,2", "small.csv"), *expected]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    for line, message in zip(done.stdout.splitlines(), expected.values(), strict=True):
        assert message in line
