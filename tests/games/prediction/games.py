import numpy as np
import pandas as pd

import selfplay as sp


def parcels(rows, seed=0, actions=(3, 2)):
    """Numbers, text and missing values, with a game that depends on them and on noise."""
    rng, fixed = np.random.default_rng(seed), np.random.default_rng(99)
    x = pd.DataFrame({"weight": rng.normal(size=rows), "worth": rng.random(rows) * 100})
    x["route"] = rng.choice(["air", "sea", "road"], rows)
    signals = np.column_stack([x["weight"], x["worth"] / 30 - 1.5, x["route"] == "sea"])
    odds = np.einsum("rf,fab->rab", signals, fixed.normal(size=(3, *actions)))
    x["age"] = np.where(rng.random(rows) < 0.2, np.nan, rng.integers(5, size=rows))
    return sp.Game(loss=np.tanh(odds + rng.normal(size=odds.shape)), x=x)


def rows_of(game):
    """A data frame of a game's contexts, with bins at their middles."""
    if not game.grid.is_product:
        return game.grid.frame()
    return pd.DataFrame(
        {
            feature.name: np.array(feature.labels if feature.text else feature.coordinates)[levels]
            for feature, levels in zip(game.grid.features, game.grid.levels.T, strict=True)
        },
        index=range(game.grid.size),
    )


class Cuts:
    """A user's class whose policies are functions."""

    def policies(self, x, actions):
        return [
            lambda x, cut=cut, low=low: np.where(x[:, 0] < cut, low, 1 - low)
            for cut in (-9, -1, 0, 1)
            for low in (0, 1)
        ]


class BestCut:
    exact = True

    def best_response(self, x, costs):
        return min(Cuts().policies(x, 2), key=lambda f: costs[np.arange(len(x)), f(x)].sum())
