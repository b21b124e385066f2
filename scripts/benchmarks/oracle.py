"""The oracle learners on trees:2 over real rows, in self-play and against best-response.

The defaults were tuned on the games with seed 0 (wine) and 1 (cancer), so these have another.
"""

import numpy as np
from sklearn.datasets import load_breast_cancer, load_wine

import selfplay as sp
from benchmarks.timing import header, row

CHECKPOINTS = [2**14, 2**17, 2**20]
SEED = 2
LEARNERS = {"full": "oracle-estochad", "bandit": "bandit-oracle-estochad"}


def game_on(x: np.ndarray, actions: int) -> sp.Game:
    """A loses when B matches its action, and each loss also depends on a few features."""
    rng, shape = np.random.default_rng(SEED), (x.shape[1], actions, actions)
    effects = rng.normal(size=shape) * (rng.random(shape) < 0.15)
    scores = np.einsum("rf,fab->rab", (x - x.mean(0)) / x.std(0), effects) / 2
    return sp.Game(loss=1 / (1 + np.exp(1 - scores - 2 * np.eye(actions))), x=x)


def main() -> None:
    games = {
        "wine, 178 × 13, 3 actions": game_on(load_wine().data, 3),
        "cancer, 569 × 10, 2 actions": game_on(load_breast_cancer().data[:, :10], 2),
    }
    header("rows × features", "feedback", "gap in self-play", "regret ÷ √n against `best-response`")
    for name, game in games.items():
        for feedback, agent in LEARNERS.items():
            settings = {"feedback": feedback, "checkpoints": CHECKPOINTS}
            gaps = sp.play(game, agent, policies="trees:2", **settings).nash_gap_curve
            # With the class tabular it is the strongest opponent, and needs no oracle.
            result = sp.play(game, agent, "best-response", policies="trees:2,tabular", **settings)
            regrets = result.regret_a_curve / np.sqrt(CHECKPOINTS)
            curves = (
                ", ".join(f"{y:.2g}" for y in values / game.range) for values in (gaps, regrets)
            )
            row(name, feedback, *curves)


if __name__ == "__main__":
    main()
