"""The compiled match loops: one each for sampled actions, expected feedback and exact feedback.

Each plays the rounds from `start` up to `stop`, counted from 0.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.base import Agent
from selfplay.agents.learner import Learner, Observation, on_trial
from selfplay.common.arrays import Floats, Ints
from selfplay.kernels import Output, Scratch, inline, struct
from selfplay.kernels.maths import dot, fill, natural
from selfplay.kernels.products import add_product, add_products
from selfplay.kernels.separation import assume_separate
from selfplay.match.chance import ContextDraws, new_contexts
from selfplay.match.prepared import PreparedGame
from selfplay.match.settings import Settings
from selfplay.match.sides import drawing_side, mixing_side

TRAJECTORY_SAMPLES = 1000
SMALL_MATRIX = 16  # actions. It decides the order of sums, and so their last bits


@struct
class LoopState(NamedTuple):
    contexts: ContextDraws
    a: Any  # a DrawingSide or a MixingSide, like b
    b: Any
    a_sees_mix: bool  # the opponent's, which is written to `their_mix`
    b_sees_mix: bool
    their_mix: Scratch[Floats]
    alternating: bool
    linear: bool  # whether frequencies weigh round t by t
    quadratic: bool  # or by t²
    # A's centred loss, [cell, action of A, action of B]. Under exact feedback, times probability.
    centred: Floats
    # A small matrix is kept transposed too, so that both products are sums of whole rows.
    small: bool
    transposed: Floats
    total: Floats  # one number: the sum of the centred losses
    traced: int  # the cell whose mixes go into the trajectories
    trace_rounds: Ints  # before which they do, and then -1
    samples: Ints  # one number: how many have been taken
    recording: bool
    moves: Output[Ints]  # [round, cell or action of A or action of B]

    def weight(self, t: int) -> float:
        return (t + 1.0) * (t + 1.0) if self.quadratic else t + 1.0 if self.linear else 1.0

    def meet(self, cell: int, i: int, j: int) -> None:
        """Add to each player's costs in its row, i or j, those of the other's mix in one cell."""
        a, b = self.a, self.b
        if self.small:
            add_product(b.mixes[j], self.transposed[cell], a.costs[i])
            add_product(a.mixes[i], self.centred[cell], b.costs[j])
        else:
            add_products(self.centred[cell], a.mixes[i], b.mixes[j], a.costs[i], b.costs[j])

    def show_mix(
        self, player_a: Any, player_b: Any, seen_a: Observation, seen_b: Observation
    ) -> None:
        if self.a_sees_mix:
            player_b.play_mix(on_trial(seen_b), 0.0, self.their_mix)
        if self.b_sees_mix:
            player_a.play_mix(on_trial(seen_a), 0.0, self.their_mix)

    def trace(self, player_a: Any, player_b: Any, t: int) -> None:
        sample = natural(self.samples[0])
        if t == self.trace_rounds[sample]:
            self.samples[0] += 1
            seen_a = self.a.sight.of_cell(t, self.traced)
            seen_b = self.b.sight.of_cell(t, self.traced)
            if self.a_sees_mix:
                player_b.mix(seen_b, self.their_mix)
            player_a.mix(seen_a, self.a.trajectory[sample])
            if self.b_sees_mix:
                player_a.mix(seen_a, self.their_mix)
            player_b.mix(seen_b, self.b.trajectory[sample])


def drawn_rounds(m: LoopState, player_a: Any, player_b: Any, start: int, stop: int) -> int:
    """Sample the context and both actions."""
    a, b, total = m.a, m.b, m.total[0]
    assume_separate((m, player_a, player_b))
    for t in range(start, stop):
        cell, fine = m.contexts.draw(t)
        seen_a, seen_b = a.sight.of_draw(t, cell, m.contexts), b.sight.of_draw(t, cell, m.contexts)
        m.show_mix(player_a, player_b, seen_a, seen_b)
        i = a.move(player_a, seen_a, m.weight(t))
        j = b.move(player_b, seen_b, m.weight(t))
        a.record(fine, i, m.weight(t))
        b.record(fine, j, m.weight(t))
        total += m.centred[cell, i, j]
        if m.recording:
            m.moves[t, 0], m.moves[t, 1], m.moves[t, 2] = cell, i, j
        a.teach(player_a, seen_a, cell, i, j)
        if m.alternating:  # B learns against what A would play now
            i = a.trial_move(player_a, seen_a)
        b.teach(player_b, seen_b, cell, j, i)
    m.total[0] = total
    return 0


def expected_rounds(m: LoopState, player_a: Any, player_b: Any, start: int, stop: int) -> int:
    """Sample the context, and play the two mixed strategies against each other there."""
    a, b, total = m.a, m.b, m.total[0]
    assume_separate((m, player_a, player_b))
    for t in range(start, stop):
        m.trace(player_a, player_b, t)
        cell, fine = m.contexts.draw(t)
        seen_a, seen_b = a.sight.of_draw(t, cell, m.contexts), b.sight.of_draw(t, cell, m.contexts)
        m.show_mix(player_a, player_b, seen_a, seen_b)
        a.play(player_a, seen_a, 0, fine, m.weight(t))
        b.play(player_b, seen_b, 0, fine, m.weight(t))
        total += _teach_mixes(m, player_a, player_b, seen_a, seen_b, cell)
    m.total[0] = total
    return 0


@inline
def _teach_mixes(
    m: LoopState, player_a: Any, player_b: Any, seen_a: Any, seen_b: Any, cell: int
) -> float:
    """Update both learners with their expected losses, and return A's centred loss."""
    a, b = m.a, m.b
    loss = _meet_in(m, cell)
    a.teach(player_a, seen_a)
    if m.alternating:
        player_a.mix(seen_a, a.mixes[0])
        _meet_in(m, cell)
    b.teach(player_b, seen_b)
    return loss


@inline
def _meet_in(m: LoopState, cell: int) -> float:
    a, b = m.a, m.b
    fill(a.costs[0], 0.0)
    fill(b.costs[0], 0.0)
    m.meet(cell, 0, 0)
    return dot(a.mixes[0], a.costs[0])


def exact_rounds(m: LoopState, player_a: Any, player_b: Any, start: int, stop: int) -> int:
    """Sample nothing: play the two mixed strategies against each other in every context."""
    a, b = m.a, m.b
    assume_separate((m, player_a, player_b))
    for t in range(start, stop):
        m.trace(player_a, player_b, t)
        a.play_all(player_a, t, m.weight(t))
        b.play_all(player_b, t, m.weight(t))
        m.total[0] += _meet_everywhere(m)
        a.teach_all(player_a, t)
        if m.alternating:
            a.ask_all(player_a, t)
            _meet_everywhere(m)
        b.teach_all(player_b, t)
    return 0


@inline
def _meet_everywhere(m: LoopState) -> float:
    a, b, total = m.a, m.b, 0.0
    for row in range(len(a.costs)):
        fill(a.costs[row], 0.0)
    for row in range(len(b.costs)):
        fill(b.costs[row], 0.0)
    for cell in range(len(m.centred)):
        m.meet(cell, natural(a.rows[cell]), natural(b.rows[cell]))
    for row in range(len(a.costs)):
        total += dot(a.mixes[row], a.costs[row])
    return total


def rounds_function(settings: Settings, cells: int) -> Callable[..., int]:
    if not settings.plays_mixes:
        return drawn_rounds
    # With one context the two kinds of feedback are the same, and this loop is the shorter.
    return exact_rounds if settings.feedback == "exact" and cells > 1 else expected_rounds


def new_loop_state(
    prepared: PreparedGame,
    agents: tuple[Agent, Agent],
    learners: Sequence[Learner],
    settings: Settings,
    keys: list[int],
    record: bool = False,
) -> LoopState:
    """The state before round 1. The five keys seed the contexts, A, B, and their noise."""
    sampled = _trace_rounds(settings.rounds if settings.plays_mixes else 0)
    sides: list[Any] = []
    for seat, on_slices in enumerate(prepared.judged_on_slices(agents)):
        seated = prepared, settings, seat, keys[1 + seat :: 2], on_slices
        sides.append(
            mixing_side(*seated, agents[seat].uses_action, len(sampled))
            if settings.plays_mixes
            else drawing_side(*seated)
        )
    a, b = sides
    calculator = prepared.calculator
    centred = calculator.weighted[0] if settings.feedback == "exact" else calculator.centred
    small = settings.plays_mixes and max(centred.shape[1:]) <= SMALL_MATRIX
    return LoopState(
        new_contexts(prepared, keys[0]),
        a,
        b,
        a_sees_mix=learners[0].their_mix.size > 0,
        b_sees_mix=learners[1].their_mix.size > 0,
        their_mix=max(np.zeros(0), *(learner.their_mix for learner in learners), key=len),
        alternating=settings.updates == "alternating",
        linear=settings.averaging == "linear",
        quadratic=settings.averaging == "quadratic",
        centred=centred,
        small=small,
        transposed=centred.swapaxes(1, 2).copy() if small else np.zeros((0, 0, 0)),
        total=np.zeros(1),
        traced=int(prepared.game.probs.argmax()),
        trace_rounds=np.append(sampled, -1),
        samples=np.zeros(1, dtype=np.int64),
        recording=record,
        moves=np.zeros((settings.rounds * record, 3), np.int64),
    )


def _trace_rounds(rounds: int) -> Ints:
    """Each of the first rounds, where strategies move fastest, and as many more, spread out."""
    first = min(rounds, TRAJECTORY_SAMPLES // 2)
    rest = np.linspace(first, rounds - 1, min(first, rounds - first), dtype=np.int64)
    return np.concatenate([np.arange(first), rest])
