"""What each agent is told before a match, and the refusal of a match that cannot be played."""

from dataclasses import replace

import numpy as np

from selfplay.agents.base import Agent, Briefing, FullKnowledge
from selfplay.agents.learner import Learner, new_handle
from selfplay.common.arrays import MAX_ENTRIES, Floats
from selfplay.common.errors import InputError, LearnerError
from selfplay.games.game import Game
from selfplay.match.chance import shown_extremes
from selfplay.match.measures import MOST_TRACKED
from selfplay.match.prepared import PreparedGame
from selfplay.match.settings import Settings

MAX_MISPLACED = 1e-5  # the share of rounds in which rounding may move x out of its bin


def check_match(prepared: PreparedGame, a: Agent, b: Agent, settings: Settings) -> float:
    """Raise InputError if the match cannot be played, or else give the bytes that it will need.

    It does not solve, compile or allocate.
    """
    game = prepared.game
    _check_bins(game)
    if settings.feedback == "exact" and game.grid.continuous:
        raise InputError(
            "exact feedback needs finite contexts or rows, and this game's are continuous. "
            "Use expected feedback."
        )
    if settings.feedback == "exact" and game.schedule is not None:
        raise InputError(
            "exact feedback plays all contexts at once, which would ignore this game's schedule. "
            "Use expected feedback."
        )
    if a.sees_mix and b.sees_mix and (a.is_users or b.is_users):
        raise InputError(
            f"{a.name} and {b.name} both see the opponent's probabilities before they choose "
            "their own, so neither can go first. Let only one side ask for their_mix."
        )
    if settings.checkpoints:
        numbers = min(game.grid.size, MOST_TRACKED) * sum(game.loss.shape[-2:])
        if len(settings.checkpoints) * numbers > MAX_ENTRIES:
            raise InputError(
                f"This game's curves have room for {MAX_ENTRIES // numbers:,} checkpoints, and "
                f"there are {len(settings.checkpoints):,}. Use fewer."
            )
    costs = [
        agent.check(briefing_of(prepared, settings, seat, 0)) for seat, agent in enumerate((a, b))
    ]
    return 1.5 * sum(cost.memory for cost in costs)  # the learners, and their analysis


def seed_matters(prepared: PreparedGame, a: Agent, b: Agent, settings: Settings) -> bool:
    """Whether two seeds can give different matches."""
    game = prepared.game
    foreseen = game.schedule is not None or np.count_nonzero(game.probs) == 1
    draws_contexts = game.grid.continuous or not foreseen
    return (
        not (
            settings.feedback == "exact" or (settings.feedback == "expected" and not draws_contexts)
        )
        or settings.noise is not None
        or "random" in (settings.initial or ())
        or a.draws
        or b.draws
    )


def _check_bins(game: Game) -> None:
    for axis, edges in enumerate(game.edges or ()):
        sizes = np.maximum(np.abs(edges[:-1]), np.abs(edges[1:]))
        rounding = np.spacing(sizes) / np.diff(edges)
        if game.probs.ravel() @ rounding[game.grid.levels[:, axis]] > MAX_MISPLACED:
            raise InputError(
                f"The bins of {game.grid.features[axis].name} are too narrow, relative to the "
                "magnitude of their edges, to sample x within them in floating point. Subtract an "
                "offset from the edges, or use wider bins."
            )


def make_learners(
    prepared: PreparedGame,
    agents: tuple[Agent, Agent],
    settings: Settings,
    seed: int,
    move_timeout: float | None = None,
) -> list[Learner]:
    probs = prepared.game.probs.ravel()
    handles, learners = (new_handle(), new_handle()), []
    on_slices = prepared.judged_on_slices(agents)
    for seat, agent in enumerate(agents):
        knowledge = strategy = mix = None
        if agent.plays_equilibrium:
            solution = prepared.solution
            strategy = (solution.strategy_a, solution.strategy_b)[seat].reshape(len(probs), -1)
            mix = solution.mixes[seat]
        if agent.needs == "none":
            knowledge = FullKnowledge(
                prepared.scaled_losses(seat),
                probs,
                strategy,
                mix,
                handles[1 - seat],
                prepared.classes[1 - seat],
                agents[1 - seat].reads_x,
            )
        briefing = briefing_of(prepared, settings, seat, seed, knowledge, move_timeout)
        if on_slices[seat]:
            briefing = replace(briefing, slices=prepared.calculator.slices)
        try:
            learners.append(agent.learner(briefing))
        except LearnerError as error:
            raise error.in_seat(seat) from None
        learners[seat].handle = handles[seat]
    for seat, agent in enumerate(agents):
        if agent.needs == "none" or agent.sees_mix:
            learners[seat].opponent = learners[1 - seat]
    return learners


def briefing_of(
    prepared: PreparedGame,
    settings: Settings,
    seat: int,
    seed: int,
    knowledge: FullKnowledge | None = None,
    move_timeout: float | None = None,
) -> Briefing:
    game, in_game_units = prepared.game, settings.units == "game"
    least, most = shown_extremes(game, settings.noise)
    return Briefing(
        prepared.classes[seat],
        settings.feedback,
        settings.rounds,
        np.random.SeedSequence(seed, spawn_key=(seat,)),
        knowledge,
        sees=game.views[seat],
        seat="ab"[seat],
        opponent_actions=game.views[1 - seat].actions,
        opponent_view=prepared.classes[1 - seat].view,
        action_names=(game.actions_a, game.actions_b)[seat],
        initial=_initial(prepared, settings, seat, seed),
        noisy=settings.noise is not None,
        unit=(most - least or 1.0) if in_game_units else 1.0,
        offset=(least, -most)[seat] if in_game_units else 0.0,
        move_timeout=move_timeout,
    )


def _initial(prepared: PreparedGame, settings: Settings, seat: int, seed: int) -> Floats | None:
    """One player's first mix, shaped [signal, action]."""
    given, policy_class = settings.initial and settings.initial[seat], prepared.classes[seat]
    if given is None:
        return None
    view, player = policy_class.view, "AB"[seat]
    if not policy_class.per_signal:
        raise InputError(
            f"initial gives a distribution over actions, which the class {policy_class.name} "
            "cannot start from. Use tabular or constant, or leave out initial."
        )
    if given == "random":
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(2 + seat,)))
        return rng.dirichlet(np.ones(view.actions), view.signal_count)
    mix, shapes = np.array(given), [(view.actions,), (*prepared.game.probs.shape, view.actions)]
    if mix.shape not in shapes:
        raise InputError(
            f"The initial strategy of {player} has shape {mix.shape}, but {player} needs one "
            f"probability per action: shape {shapes[0]}, or {shapes[1]} by context."
        )
    per_cell = np.broadcast_to(mix, shapes[1]).reshape(-1, view.actions)
    if not view.can_play(per_cell):
        raise InputError(
            f"The initial strategy of {player} varies with a feature that it does not use."
        )
    mixes: Floats = per_cell[view.first_cells] / per_cell[view.first_cells].sum(1, keepdims=True)
    return mixes
