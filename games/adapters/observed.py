"""A player's signal as other libraries take it: a number, or a vector of plain numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay.games.contexts import View
from selfplay.games.policies.encoding import Encoder


def observations(view: View) -> NDArray[Any]:
    """One for each signal: its number among finite contexts, and otherwise the x that is seen."""
    if not _is_vector(view):
        return np.arange(view.signal_count)
    return Encoder.of(view)(view.grid.values[view.first_cells])


def column_names(view: View) -> list[str]:
    columns = Encoder.of(view).columns if _is_vector(view) else ()
    return [column.name(view.grid) for column in columns]


def _is_vector(view: View) -> bool:
    return bool(view.seen) and (view.grid.continuous or not view.grid.is_product)
