"""The ways to scale a game's entries for a solver in floating point, in the order to try them."""

from collections.abc import Iterator

import numpy as np

from selfplay.common.arrays import Floats

# In units of a typical entry. The first cut drops the outliers, which drown the other entries: an
# action that has one is often not played anyway. The second keeps them, as far as solvers allow.
CUTS = (1e3, 1e12)


def scalings(entries: Floats, largest: Floats | float, typical: Floats | float) -> Iterator[Floats]:
    """The entries in units of the largest, and then of a typical one, with each of the cuts."""
    yield entries / np.where(largest, largest, 1)
    for cut in CUTS:
        yield cut_to(entries, typical, cut)
        if np.all(largest / cut <= typical):
            return


def cut_to(entries: Floats, typical: Floats | float, cut: float) -> Floats:
    with np.errstate(over="ignore"):
        scaled: Floats = np.clip(entries / np.where(typical, typical, 1), -cut, cut)
    return scaled


def typical_sizes(matrices: Floats) -> Floats:
    """The lower quartile of each matrix's nonzero sizes, which huge entries do not move."""
    sizes = np.sort(np.abs(matrices).reshape(len(matrices), -1))
    zeros = (sizes[:, :-1] == 0).sum(1)
    typical: Floats = sizes[np.arange(len(sizes)), zeros + (sizes.shape[1] - zeros) // 4]
    return typical
