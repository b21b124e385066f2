"""A *party* is a few matches that are played in one vectorised loop, one in each SIMD lane."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from selfplay.agents.base import Agent
from selfplay.common.errors import LearnerError
from selfplay.kernels.lanes.program import has_wide_vectors
from selfplay.match import lanes, one_matrix
from selfplay.match.driver import Progress
from selfplay.match.match import Match
from selfplay.match.prepared import PreparedGame
from selfplay.match.settings import Settings

PARTY = 8  # matches
FEW_ACTIONS = 5  # up to here a round is latency-bound, so a second vector of matches is cheap
FEWEST_ROUNDS = 2**12  # below which the checkpoints take longer than the rounds


class PartyKey(NamedTuple):
    """What the matches of a party have in common, as far as is known before they begin."""

    kind: Hashable
    size: int  # the most matches
    # Whether seeds may differ. If that gives lanes different contexts, gathers cancel the speed-up.
    mixes_seeds: bool


def party_key(prepared: PreparedGame, a: Agent, b: Agent, settings: Settings) -> PartyKey | None:
    """None if the match would gain nothing from a party."""
    game, kinds = prepared.game, (a.lane_kind, b.lane_kind)
    on_tables = all(policies.per_signal for policies in prepared.classes)
    if not (all(kinds) and on_tables) or settings.measures:
        return None
    if one_matrix.suits(game, settings) and not (a.is_users or b.is_users):
        return PartyKey((id(prepared), settings), one_matrix.MOST_MATCHES, mixes_seeds=True)
    if settings.rounds < FEWEST_ROUNDS or not lanes.suits(game, settings):
        return None
    kind = (
        kinds,
        game.flat_loss.shape,
        tuple(policies.name for policies in prepared.classes),
        settings,
        None if game.schedule is None else len(game.schedule),
    )
    single = game.grid.size == 1
    size = 2 * PARTY if single and max(game.loss.shape) <= FEW_ACTIONS else PARTY
    return PartyKey(kind, size, mixes_seeds=single or game.schedule is not None)


def play_together(matches: Sequence[Match], progress: Progress) -> list[Match]:
    """Play new matches to the end, and return those that finished.

    The caller must restart the others and play them alone: they failed, or no other match was of
    their kind.
    """
    if matches and one_matrix.suits(matches[0].game, settings := matches[0].settings):
        if len(matches) < one_matrix.FEWEST_MATCHES:
            return []
        play = one_matrix.rounds_of([match._loop for match in matches])
        matches[0]._play_until(settings.rounds, play, progress, matches[1:])
        return list(matches)
    alike: dict[Hashable, list[Match]] = defaultdict(list)
    for match in matches:
        alike[lanes.kind_of(match._loop)].append(match)
    finished, most = [], 2 * PARTY if has_wide_vectors() else PARTY
    for group in (group for kind, group in alike.items() if kind is not None and group[1:]):
        for start in range(0, len(group), most):
            finished += _play_in_lanes(group[start : start + most], progress)
    return finished


def _play_in_lanes(matches: list[Match], progress: Progress) -> list[Match]:
    width, rounds = max(1 << (len(matches) - 1).bit_length(), 4), matches[0].settings.rounds
    while matches:
        try:
            if not (play := lanes.rounds_of([match._loop for match in matches], rounds, width)):
                return []
            matches[0]._play_until(rounds, play, progress, matches[1:])
            break
        except lanes.LanesFailed as failure:
            matches = [match for lane, match in enumerate(matches) if lane not in failure.lanes]
        except LearnerError:  # at a checkpoint
            return []
    return matches
