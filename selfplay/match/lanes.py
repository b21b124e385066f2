"""The match loop, traced and vectorised so that each SIMD lane plays one match.

Its results are bit-identical to those of numba's loops, at any vector width.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

from selfplay.games.game import Game
from selfplay.kernels import Packed
from selfplay.kernels.entries import file_name
from selfplay.kernels.lanes.graph import Untraceable
from selfplay.kernels.lanes.interpreter import Interpreter
from selfplay.kernels.lanes.memory import Memory, fields_of
from selfplay.kernels.lanes.program import (
    PRIMITIVES,
    Lanes,
    Program,
    cached,
    compile_steps,
    varying_in,
)
from selfplay.kernels.lanes.symbols import Failure, Symbol
from selfplay.match.driver import Loop
from selfplay.match.loop import SMALL_MATRIX
from selfplay.match.settings import Settings

Rounds = Callable[[int, int], object]  # plays from one round up to another

# Entries of a game. Up to here one lane is about as fast as numba's loop, and compiles far sooner.
MOST_ALONE = 16
FEWEST_ALONE = 2**15  # rounds, for which a user's learner is traced into the loop
# State moves into the lanes and back at each checkpoint, so it must be small beside the rounds.
ROUNDS_PER_WORD, FEW_WORDS = 20, 8192

_programs: dict[Hashable, Program | None] = {}


def suits(game: Game, settings: Settings) -> bool:
    """Whether a round is short enough to be written out in full."""
    one_context_a_round = settings.feedback != "exact" or game.grid.size == 1
    small = max(game.loss.shape[-2:]) <= SMALL_MATRIX and _fits(5 * game.loss.size, settings.rounds)
    return small and one_context_a_round and not game.grid.continuous


def _fits(words: int, rounds: int) -> bool:
    return words <= max(FEW_WORDS, rounds // ROUNDS_PER_WORD)


def beats_numba(loop: Loop, rounds: int) -> bool:
    """Whether a single lane is the better choice than numba's loop."""
    if any(learner.users_code for learner in loop.learners):
        return rounds >= FEWEST_ALONE
    return loop.specialised and loop.state.centred.size <= MOST_ALONE


def kind_of(loop: Loop) -> Hashable:
    """What loops must have in common to share a program. None if this one cannot be traced."""
    if not all(learner.traces for learner in loop.learners):
        return None
    packs = _packs(loop)
    types = tuple(pack.pointer_type(specialised=True) for pack in packs)
    shapes = tuple(getattr(field, "shape", ()) for pack in packs for field in fields_of(pack.state))
    return loop.function.__name__, types, shapes, *(learner.users_code for learner in loop.learners)


def _packs(loop: Loop) -> list[Packed]:
    return [loop.packed, *(pack for learner in loop.learners for pack in learner.packs())]


class LanesFailed(Exception):
    """These lanes failed in the last rounds, and their state is as it was before those."""

    def __init__(self, lanes: list[int]) -> None:
        self.lanes = lanes


def rounds_of(loops: Sequence[Loop], rounds: int, width: int) -> Rounds | None:
    """For loops of one kind, if they can be played in lanes."""
    packs = list(map(_packs, loops))
    if not (program := _program(loops[0], packs, width)) or not _fits(
        program.words // width, rounds
    ):
        return None
    lanes = Lanes(program, width, packs)

    def play(start: int, stop: int) -> None:
        if failed := lanes.run(start, stop):
            raise LanesFailed(failed)

    return play


def rounds_alone(loop: Loop, rounds: int) -> Rounds:
    """A function that plays one match's rounds, in a single lane where that is possible."""
    packs: list[Packed] = []
    chosen: Rounds

    def play(start: int, stop: int) -> None:
        nonlocal packs, chosen
        if packs != _packs(loop):  # at first, and if a measure has changed a learner
            packs, chosen = _packs(loop), rounds_of([loop], rounds, 1) or loop.compiled()
        try:
            chosen(start, stop)
        except LanesFailed:  # numba's loop can tell in which round, and why
            loop.compiled()(start, stop)

    return play


def _program(loop: Loop, packs: list[list[Packed]], width: int) -> Program | None:
    if (kind := kind_of(loop)) is None:
        return None
    key = kind, width, tuple(sorted(varying := varying_in(packs)))
    if key not in _programs:
        make = partial(compile_steps, partial(_trace_round, loop), width, varying)
        ours = not any(learner.users_code for learner in loop.learners)
        try:
            _programs[key] = (
                cached(file_name("lanes", key, loop.function), make) if ours else make()
            )
        except (Untraceable, Failure):
            _programs[key] = None
    return _programs[key]


def _trace_round(loop: Loop, memory: Memory, t: Symbol) -> None:
    def one_round(*ends: Any) -> Any:
        return (t,) if ends[0] is t else range(*ends)

    structs, root = [memory.struct(loop.state, 0)], 1
    for learner in loop.learners:
        structs.append(learner.symbolic(memory, root))
        root += len(learner.packs())
    Interpreter({}, PRIMITIVES | {range: one_round}).call(loop.function, [*structs, t, None], {})
