"""Play several expected-feedback matches on one large matrix in lockstep, reading it only once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from selfplay.common.arrays import Ints
from selfplay.games.game import Game
from selfplay.kernels import INT, Packed, entry, struct
from selfplay.kernels.calls import struct_at
from selfplay.kernels.lanes.products import MOST_LANES, Products, new_products
from selfplay.kernels.maths import dot, natural
from selfplay.match.driver import Loop
from selfplay.match.lanes import Rounds
from selfplay.match.settings import Settings

MOST_MATCHES = MOST_LANES
FEWEST_MATCHES = 5  # fewer are quicker one by one
FEWEST_ACTIONS, MOST_ENTRIES = 48, 2**24


def suits(game: Game, settings: Settings) -> bool:
    one_matrix = game.grid.size == 1 and not game.grid.continuous and settings.plays_mixes
    return (
        one_matrix
        and min(game.loss.shape[-2:]) >= FEWEST_ACTIONS
        and game.loss.size <= MOST_ENTRIES
    )


@struct
class _Party(NamedTuple):
    addresses: Ints  # [match, its state or A or B]
    # The first match's, which have the types of every other's.
    state: Any
    handle: Any
    products: Products

    def match(self, lane: int) -> Any:
        addresses = self.addresses[natural(lane)]
        handles = struct_at(addresses[1], self.handle), struct_at(addresses[2], self.handle)
        return struct_at(addresses[0], self.state), *handles


def _rounds(party: _Party, start: int, stop: int) -> int:
    """As `expected_rounds`, with each stage for all the matches before the next."""
    for t in range(start, stop):
        for lane in range(len(party.addresses)):
            m, a, b = party.match(lane)
            m.trace(a, b, t)
            m.a.play(a, m.a.sight.of_cell(t, 0), 0, 0, m.weight(t))
            m.b.play(b, m.b.sight.of_cell(t, 0), 0, 0, m.weight(t))
        party.products.multiply(True, not party.state.alternating)
        for lane in range(len(party.addresses)):
            m, a, b = party.match(lane)
            m.total[0] += dot(m.a.mixes[0], m.a.costs[0])
            m.a.teach(a, m.a.sight.of_cell(t, 0))
            if m.alternating:
                a.mix(m.a.sight.of_cell(t, 0), m.a.mixes[0])
        if party.state.alternating:
            party.products.multiply(False, True)
        for lane in range(len(party.addresses)):
            m, a, b = party.match(lane)
            m.b.teach(b, m.b.sight.of_cell(t, 0))
    return 0


def rounds_of(loops: Sequence[Loop]) -> Rounds:
    """For loops with the same matrix."""
    packs = [(loop.packed, *loop.handles) for loop in loops]
    addresses = np.array([[pack.address for pack in lane_packs] for lane_packs in packs])
    sides = [(loop.state.a, loop.state.b) for loop in loops]
    vectors = [(a.mixes[0], b.mixes[0], a.costs[0], b.costs[0]) for a, b in sides]
    products = new_products(loops[0].state.centred[0], vectors)
    party = Packed(_Party(addresses, packs[0][0].state, packs[0][1].state, products))
    call = entry(_rounds, party.pointer_type(), INT, INT).call
    return lambda start, stop: call(party.address, start, stop)
