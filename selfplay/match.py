"""One match between two agents, in this process."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from selfplay.agents.base import Agent, Insight, Seat
from selfplay.agents.catalogue import agent_of, default_agent
from selfplay.agents.learner import Learner
from selfplay.arena import Arena
from selfplay.games.errors import InputError
from selfplay.games.game import Game
from selfplay.games.policies.halfspaces import Halfspaces
from selfplay.games.policies.piecewise import Piecewise
from selfplay.loop import build, new_board
from selfplay.result import Result
from selfplay.scoring import Scorer, checkpoints
from selfplay.settings import MAX_SEED, Settings, whole_number

MAX_MISPLACED = 1e-5  # the share of rounds in which rounding may move x out of its bin
BREATH = 0.1  # seconds between chances to report progress and to notice Ctrl-C


def play(
    game: Game,
    a: Any = None,
    b: Any = None,
    *,
    policies: Any = "tabular",
    feedback: str = "full",
    rounds: int | None = None,
    seed: int = 0,
    updates: str = "simultaneous",
    averaging: str = "uniform",
) -> Result:
    """Play one match and judge it against V.

    a, b: a name with options, such as "hedge:eta=0.05", or a learner of your own. A is EStochAd
        by default, and B is the same as A.
    policies: a class for both players, or a pair.
    feedback: "full", "bandit" or "expected".
    updates: "simultaneous", or "alternating", where B learns against A's updated strategy.
    averaging: frequencies weigh round t by 1 ("uniform"), t ("linear") or t² ("quadratic").
    """
    agent_a = agent_of(default_agent(feedback) if a is None else a)
    agent_b = agent_a if b is None else agent_of(b)
    arena = Arena.of(game, policies)
    rounds = default_rounds(arena) if rounds is None else rounds
    settings = Settings(rounds, feedback, updates, averaging)
    check_match(arena, agent_a, agent_b, settings)
    return play_match(arena, agent_a, agent_b, settings, whole_number(seed, "seed", 0, MAX_SEED))


def default_rounds(arena: Arena) -> int:
    """A horizon that takes about a second. Each is the end of an epoch."""
    if any(isinstance(own, Halfspaces) for own in arena.classes):
        return 2**10
    if any(isinstance(own, Piecewise) for own in arena.classes) and arena.game.grid.continuous:
        return 2**17
    return 2**20


def check_match(arena: Arena, a: Agent, b: Agent, settings: Settings) -> None:
    """Raise InputError if the match cannot be played. It does not solve, compile or allocate."""
    _check_bins(arena.game)
    for agent, own in zip((a, b), arena.classes, strict=True):
        agent.check(Seat(own, settings.feedback, settings.rounds))


def _check_bins(game: Game) -> None:
    for axis, edges in enumerate(game.edges or ()):
        sizes = np.maximum(np.abs(edges[:-1]), np.abs(edges[1:]))
        rounding = np.spacing(sizes) / np.diff(edges)
        if game.probs.ravel() @ rounding[game.grid.levels[:, axis]] > MAX_MISPLACED:
            raise InputError(
                f"The bins of {game.grid.features[axis].name} are so narrow for the size of their "
                "edges that floats cannot place x within them. Subtract an offset from the edges, "
                "or use wider bins."
            )


def play_match(
    arena: Arena,
    a: Agent,
    b: Agent,
    settings: Settings,
    seed: int,
    progress: Callable[[int], None] | None = None,
) -> Result:
    """The result depends on the arguments alone. `progress` is told the rounds played so far."""
    seeds = np.random.SeedSequence(seed)
    board = new_board(arena, settings, seeds.generate_state(3, np.uint64).view(np.int64).tolist())
    learners = seat_learners(arena, (a, b), settings, seeds)
    play_rounds = build(board, *learners, settings.rounds)
    scorer, stops = Scorer(arena, board, *learners), checkpoints(settings.rounds)
    played, stride, reported = 0, 256, time.monotonic()
    for stop in stops:
        while played < stop:
            start, played, began = played, min(played + stride, stop), time.monotonic()
            play_rounds(start, played)
            now = time.monotonic()
            stride = rounds_in_a_breath(played - start, now - began)
            for learner in learners:
                learner.raise_failure()
            if progress and now - reported > 2 * BREATH:
                progress(played)
                reported = now
        scorer.record()
        if stop.bit_count() == 1 and stop < settings.rounds:
            for learner in learners:
                learner.advance(stop)
    for learner in learners:
        learner.raise_failure()
    value = arena.solution.value_loss
    return Result(a.name, b.name, seed, arena.game.sense, value, **scorer.fields(stops))


def rounds_in_a_breath(played: int, seconds: float) -> int:
    """How many rounds the next call of compiled code may play, at the speed of the last."""
    return int(BREATH * played / max(seconds, 1e-5)) + 1


def seat_learners(
    arena: Arena, agents: tuple[Agent, Agent], settings: Settings, seeds: np.random.SeedSequence
) -> tuple[Learner, Learner]:
    """Both learners, ready for round 1."""
    solution, probs = arena.solution, arena.game.probs.ravel()
    handles, learners = np.zeros((2, 2), dtype=np.int64), []
    for side, (agent, own, seed) in enumerate(
        zip(agents, arena.classes, seeds.spawn(2), strict=True)
    ):
        strategy = (solution.strategy_a, solution.strategy_b)[side].reshape(len(probs), -1)
        losses = arena.scaled_losses[side]
        insight = Insight(losses, probs, strategy, solution.mixes[side], handles[1 - side])
        learner = agent.learner(Seat(own, settings.feedback, settings.rounds, seed, insight))
        learner.advance(0)
        handles[side] = learner.handle
        learners.append(learner)
    return learners[0], learners[1]
