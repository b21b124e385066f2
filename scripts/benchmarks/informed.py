"""The two learners that see the opponent's action: `history-hedge` and `ucb`."""

import tempfile
import time

import numpy as np

import selfplay as sp
from benchmarks.timing import duration, header, row

NOISES = ("bernoulli", "gaussian:0.1", "gaussian:2", None)


def roshambo() -> None:
    header("agent", "return", "exploitability", "aggregate", "its 95% interval")
    agents = ["history-hedge", "roshambo:greenberg"]
    with tempfile.TemporaryDirectory() as out:
        results = sp.tournament(
            "rock-paper-scissors", agents, against="roshambo", out=out, report=False
        )
        for score in results.population:
            figures = (f"{score[key]:.1f}" for key in ("return", "exploitability", "aggregate"))
            row(
                score["agent"],
                *figures,
                f"{score['aggregate_low']:.1f} to {score['aggregate_high']:.1f}",
            )


def against_best_response() -> None:
    header("game", "below V after 1,000 rounds", "after 100,000", "a round")
    for name in ("rock-paper-scissors", "oneill", "blotto", "random:16x3x3,seed=1"):
        game, began = sp.load_game(name), time.process_time()
        results = [
            sp.play(game, "history-hedge", "best-response", checkpoints=[1000, 10**5], seed=s)
            for s in range(4)
        ]
        below = (
            np.mean([result.average_loss_curve - result.value_loss for result in results], 0)
            / game.range
        )
        row(
            name,
            *(f"{share:.2%}" for share in below),
            duration((time.process_time() - began) / 4e5),
        )


def ucb() -> None:
    header("games", "agent", *(f"latest gap, {noise or 'no'} noise" for noise in NOISES))
    for shape in ("10x10", "16x3x3"):
        games = [sp.load_game(f"random:{shape},seed={seed}") for seed in range(10, 19)]
        for agent in ("ucb", "bandit-estochad+"):
            gaps = (
                np.median(
                    [
                        sp.play(
                            game, agent, feedback="informed", noise=noise, rounds=10**6
                        ).latest_gap
                        for game in games
                    ]
                )
                for noise in NOISES
            )
            row(shape, agent, *(f"{gap:.2g}" for gap in gaps))


if __name__ == "__main__":
    roshambo()
    against_best_response()
    ucb()
