import math

import numpy as np
import pytest

from selfplay.common import text


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (text.number(-0.0), "0"),
        (text.number(-0.25), "−0.25"),
        (text.number(999.6), "1,000"),
        (text.number(0.5, zeros=True), "0.500"),
        (text.number(math.nan), "–"),
        (text.precise(1e6 + 0.123, 0.01), "1000000.12"),
        (text.fixed(-0.001), "0.00"),
        (text.percent(1e-16), "0%"),
        (text.counted(1, "match") + ", " + text.counted(1200, "match"), "1 match, 1,200 matches"),
        (text.listed(["a"]) + "; " + text.listed(["a", "b", "c"]), "a; a, b and c"),
        (text.listed(list("abcde"), most=2), "a, b and 3 more"),
        (text.one_line("a\nb\x1b[2J\u202e"), r"a b\x1b[2J\u202e"),
    ],
)
def test_how_things_are_written(written, expected):
    assert written == expected


def test_an_exact_number_reads_back_as_itself():
    rng = np.random.default_rng(0)
    values = [*rng.normal(size=200) * 10.0 ** rng.integers(-300, 300, 200), 1_700_000_001.0]
    assert [float(text.exact(value)) for value in values] == values
