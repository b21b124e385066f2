"""The measure of periodic.toml."""

import numpy as np


def distance(match):
    """From the latest strategies to (½, ½), which is the equilibrium of both matrices."""
    return np.abs(match.latest_a[0] - 0.5).sum() + np.abs(match.latest_b[0] - 0.5).sum()
