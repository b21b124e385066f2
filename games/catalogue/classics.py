"""Small games from the literature."""

import numpy as np

from selfplay.games.game import Game

THROWS = 1000  # the rounds of rock-paper-scissors in a match of the RoShamBo competitions


def penalty_kicks() -> Game:
    # Sides are the keeper's, so a right-footed kicker's natural side is the right.
    right_footed = np.array([[58.30, 94.97], [92.91, 69.92]])
    return Game(
        payoff=[right_footed, right_footed[::-1, ::-1]],
        probs=[0.8, 0.2],
        features=["foot"],
        labels=[["right-footed", "left-footed"]],
        actions_a=["kick left", "kick right"],
        actions_b=["dive left", "dive right"],
        name="penalty-kicks",
        source="The four scoring percentages are published: Palacios-Huerta (2003), Professionals "
        "Play Minimax, which pools both feet. Mirroring them by foot, with 80% of kickers "
        "right-footed, is ours.",
    )


def oneill() -> Game:
    cards = ["joker", "ace", "two", "three"]

    def a_wins(a: str, b: str) -> bool:
        return a == b if "joker" in (a, b) else a != b

    return Game(
        payoff=[[1 if a_wins(a, b) else -1 for b in cards] for a in cards],
        actions_a=cards,
        actions_b=cards,
        name="oneill",
        source="All numbers are published: O'Neill (1987), Nonmetric Test of the Minimax Theory "
        "of Two-Person Zerosum Games. No number is ours.",
    )


def matching_pennies() -> Game:
    sides = ["heads", "tails"]
    return Game(
        payoff=[[1, -1], [-1, 1]],
        actions_a=sides,
        actions_b=sides,
        name="matching-pennies",
        source="The published textbook game. No number is ours.",
    )


def rock_paper_scissors() -> Game:
    hands = ["rock", "paper", "scissors"]
    return Game(
        payoff=[[0, -1, 1], [1, 0, -1], [-1, 1, 0]],
        actions_a=hands,
        actions_b=hands,
        name="rock-paper-scissors",
        source="The published textbook game. No number is ours.",
    )
