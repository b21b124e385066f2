"""The Nash gap of estochad+ beside the published algorithm's, on games it was not tuned on."""

from statistics import median

import selfplay as sp
from benchmarks.timing import header, row

ROUNDS = 2**20
GAMES = {"thresholds": "random:8x3x3,continuous", "tabular": "random:16x3x3"}


def main() -> None:
    header("class", "feedback", "published", "ours", "ratio", "lowest to highest")
    for policies, shape in GAMES.items():
        games = [sp.load_game(f"{shape},seed={seed}") for seed in range(1, 6)]
        for feedback, agent in (("full", "estochad"), ("bandit", "bandit-estochad")):
            settings = {"policies": policies, "feedback": feedback, "rounds": ROUNDS}
            published, ours = (
                [sp.play(game, name, **settings).nash_gap for game in games]
                for name in (agent, f"{agent}+")
            )
            ratios = [theirs / mine for theirs, mine in zip(published, ours, strict=True)]
            gaps = f"{median(published):.2g}", f"{median(ours):.2g}"
            spread = f"{min(ratios):.1f} to {max(ratios):.1f}"
            row(policies, feedback, *gaps, f"**{median(ratios):.1f}**", spread)


if __name__ == "__main__":
    main()
