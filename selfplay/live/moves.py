"""A move carries all that its feedback needs, so a player stores nothing while it waits."""

from collections.abc import Hashable

from selfplay.common.arrays import Floats
from selfplay.live.vocabulary import Row

REMEMBERED = 2**17  # bytes, each for eight moves


class Move:
    """One action of a `Player`, with all that `Player.learn` will need. It can be pickled.

    Attributes:
        action: The action that was drawn.
        index: Its position in the player's `actions`.
        probabilities: The mixed strategy that it was drawn from, in the order of `actions`.

    Example:
        >>> move = sp.Player(["pass", "inspect"]).act(0.5)
        >>> move.action == ["pass", "inspect"][move.index], move.probabilities.shape
        (True, (2,))
    """

    __slots__ = ("action", "chance", "index", "number", "player", "probabilities", "row", "used")

    def __init__(
        self,
        action: Hashable,
        probabilities: Floats,
        index: int,
        row: Row,
        player: int,
        number: int,
    ) -> None:
        self.action, self.probabilities = action, probabilities
        self.index, self.chance = index, probabilities.item(index)
        self.row, self.player, self.number = row, player, number
        self.used = False  # by any copy of its player

    def __repr__(self) -> str:
        return f"<Move {self.action!r}, with probability {self.chance:.3g}>"


class UsedMoves:
    """Records which moves have been learnt from, with one bit for each of the last million.

    For an older move, the flag on the move itself is used. That flag alone would not be enough,
    since moves and players can both be copied.
    """

    def __init__(self) -> None:
        self._bits, self._first = bytearray(), 0

    def __contains__(self, move: Move) -> bool:
        place = (move.number >> 3) - self._first
        if place < 0:
            return move.used
        return place < len(self._bits) and bool(self._bits[place] >> (move.number & 7) & 1)

    def add(self, move: Move) -> None:
        move.used, place = True, (move.number >> 3) - self._first
        if place >= len(self._bits):
            if place > 2 * REMEMBERED:
                del self._bits[: place - REMEMBERED]
                self._first, place = self._first + place - REMEMBERED, REMEMBERED
            self._bits += bytes(place + 1 - len(self._bits))
        if place >= 0:
            self._bits[place] |= 1 << (move.number & 7)
