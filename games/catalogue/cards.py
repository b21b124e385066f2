"""Card games, built from their rules. The context is the deal, and each player sees one card."""

import itertools

import numpy as np

from selfplay.games.game import Game

_KING = 12


def kuhn_poker() -> Game:
    plans_a = [("check", "fold"), ("check", "call"), ("bet", "")]
    plans_b = list(itertools.product(["check", "bet"], ["fold", "call"]))

    def winnings(showdown: int, a: tuple[str, str], b: tuple[str, str]) -> int:
        if a[0] == "bet":
            return 2 * showdown if b[1] == "call" else 1
        if b[0] == "bet":
            return 2 * showdown if a[1] == "call" else -1
        return showdown

    showdowns = np.sign(np.subtract.outer(range(3), range(3)))
    return Game(
        payoff=[
            [[[winnings(showdown, a, b) for b in plans_b] for a in plans_a] for showdown in row]
            for row in showdowns
        ],
        probs=(1 - np.eye(3)) / 6,
        features=["card_a", "card_b"],
        labels=[["J", "Q", "K"]] * 2,
        actions_a=["-".join(filter(None, plan)) for plan in plans_a],
        actions_b=["/".join(plan) for plan in plans_b],
        sees_a=["card_a"],
        sees_b=["card_b"],
        name="kuhn-poker",
        source="The rules and the value, -1/18, are published: Kuhn (1950), A Simplified "
        "Two-Person Poker. The table is computed from the rules; no number is ours.",
    )


def le_her() -> Game:
    ranks = ["A", *map(str, range(2, 11)), "J", "Q", "K"]
    return Game(
        payoff=[[_le_her_wins(a, b) for b in range(13)] for a in range(13)],
        probs=4 * (4 - np.eye(13)) / (52 * 51),
        features=["card_a", "card_b"],
        labels=[ranks] * 2,
        actions_a=["stand", "swap"],
        actions_b=["stand", "draw"],
        sees_a=["card_a"],
        sees_b=["card_b"],
        name="le-her",
        source="The rules are published (Montmort 1713), and so is the value, 11327/22100. "
        "A's chances of winning are computed from the rules; no number is ours.",
    )


def _le_her_wins(a: int, b: int) -> list[list[float]]:
    """A's chance of winning with these cards, shaped [A stands or swaps, B stands or draws]."""
    deck = [4 - (rank == a) - (rank == b) for rank in range(13)]

    def if_b_draws(held_a: int, held_b: int) -> float:
        ends = [held_b if drawn == _KING else drawn for drawn in range(13)]
        return sum(left for left, end in zip(deck, ends, strict=True) if held_a > end) / 50

    # After a swap B knows both cards, and draws only when behind. B's king refuses the swap.
    swapped = if_b_draws(b, a) if a < b < _KING else 0.0
    return [[float(a > b), if_b_draws(a, b)], [swapped, swapped]]
