"""examples/image_corruptions.py, against its exact table."""

import runpy
from pathlib import Path

import nashpy
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import selfplay as sp

EXAMPLE = Path(__file__).parents[2] / "examples" / "image_corruptions.py"


@pytest.mark.slow
@pytest.mark.parametrize("by_context", [False, True])
def test_the_interval_holds_what_the_mixes_really_guarantee(tmp_path, by_context):
    example = runpy.run_path(str(EXAMPLE))
    keys = {name: example[name] for name in ("entrants", "play", "against", "load", "contexts")}
    keys |= {"within": 0.06, "out": tmp_path, "workers": 0, "report": False}
    with threadpool_limits(1):  # idle threads would spin on the cores that other tests need
        league, table = sp.league(by_context=by_context, **keys), example["exact_table"]()
    games = [*map(nashpy.Game, table if by_context else [table.mean(0)])]
    value = np.mean([game[game.linear_program()][0] for game in games])
    least, most = example["exact_guarantees"](league, table)
    assert league.certified
    assert league.value_low <= least - 1e-9 <= value <= most + 1e-9 <= league.value_high
