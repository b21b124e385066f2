"""Matches on small matrices are faster when a few take turns in one loop, with the same bits."""

from collections.abc import Hashable, Sequence

import numpy as np

from selfplay.agents.base import Agent
from selfplay.kernels import INT, Packed, entry
from selfplay.match.driver import Progress
from selfplay.match.loop import Turns, expected_in_turns
from selfplay.match.match import WORTH_SPECIALISING, Match
from selfplay.match.prepared import PreparedGame
from selfplay.match.settings import Settings

PARTY = 4  # matches
MOST_ACTIONS = 6  # with more, one match keeps the processor busy


def party_of(prepared: PreparedGame, a: Agent, b: Agent, settings: Settings) -> Hashable:
    """What matches must share to take turns, or None if this one would gain nothing."""
    game = prepared.game
    small = max(game.loss.shape) <= MOST_ACTIONS
    single = game.grid.size == 1 and not game.grid.continuous
    long = settings.plays_mixes and settings.rounds >= WORTH_SPECIALISING
    if not (small and single and long and a.family == b.family and a.needs != "none"):
        return None
    return a.family, *a.options, *b.options, game.flat_loss.shape, settings


def play_out(matches: Sequence[Match], progress: Progress) -> None:
    """Play new matches of one party to their end: in turns, if their structs prove alike."""
    first, *others = matches
    packs = [match._loop.packs() for match in matches]
    kinds = {tuple(pack.pointer_type(specialised=True) for pack in own) for own in packs}
    if not others or len(kinds) > 1 or not first._loop.specialised:
        for match in matches:
            match.advance(progress=None if others else progress)
        return
    turns = Packed(Turns(np.array([[pack.address for pack in own] for own in packs])))
    call = entry(expected_in_turns, turns.pointer_type(), *kinds.pop(), INT, INT).call
    addresses = [pack.address for pack in (turns, *packs[0])]
    first._play_until(
        first.settings.rounds, lambda start, stop: call(*addresses, start, stop), progress, others
    )
