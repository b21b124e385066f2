"""Every kind of copy keeps the memory that arrays share, and shares none with its original."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from selfplay.common.deep_copies import deep_copy
from selfplay.common.quick_copies import fresh_copy
from selfplay.common.snapshot import whole_copy


class WithClassData(SimpleNamespace):
    rate = 0.5


COPIERS = [deep_copy, whole_copy, lambda held: fresh_copy(WithClassData(**vars(held)))]
VIEWS = {
    "row": lambda table: table[1],
    "column": lambda table: table[:, 2],
    "transposed": lambda table: table.T,
    "reversed": lambda table: table[::-1, ::-2],
    "flat": lambda table: table.reshape(-1),
    "entry": lambda table: table[2, 1, ...],
    "bytes": lambda table: table.view(np.uint8)[3:],
    "diagonal": np.diagonal,
    "broadcast": lambda table: np.broadcast_to(table[0], (2, 4)),
    "windows": lambda table: np.lib.stride_tricks.sliding_window_view(table, 2, 1),
}


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("order", "CF")
def test_a_view_follows_its_table(copier, view, order):
    table = np.arange(12.0).reshape(3, 4)
    table = (
        table.T.copy().T if order == "F" and view not in (VIEWS["flat"], VIEWS["bytes"]) else table
    )
    copy = copier(SimpleNamespace(views={"mine": [view(table)]}, table=table))
    copy.table += 100
    (followed,) = copy.views["mine"]
    assert np.array_equal(followed, view(table + 100))
    assert followed.flags.writeable == view(table).flags.writeable
    assert table.max() == 11


@pytest.mark.parametrize("copier", COPIERS)
def test_views_overlap_although_their_table_is_gone(copier):
    line = np.zeros(9)
    copy = copier(SimpleNamespace(left=line[:4], middle=line[3:6], right=line[5:], apart=line + 0))
    copy.middle += 1
    assert (copy.left.tolist(), copy.right.tolist()) == ([0, 0, 0, 1], [1, 0, 0, 0])
    assert not copy.apart.any()


@pytest.mark.parametrize("copier", COPIERS)
def test_data_frames_that_share_memory_until_a_write_stay_apart(copier):
    frame = pd.DataFrame({"a": [1.0, 2.0]})
    copy = copier(SimpleNamespace(frame=frame, other=frame.rename(columns=str.upper)))
    copy.frame.iloc[0, 0] = 5
    assert copy.other["A"].tolist() == [1, 2]
