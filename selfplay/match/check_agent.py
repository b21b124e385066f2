"""The tests that every learner must pass, built in or the user's."""

from typing import Any

import numpy as np

from selfplay.agents.base import Agent, Briefing
from selfplay.agents.catalogue import agent_of
from selfplay.agents.learner import Observation
from selfplay.agents.user.agent import OwnAgent
from selfplay.agents.user.plain import as_mix
from selfplay.common.errors import InputError, LearnerError
from selfplay.games.game import Game
from selfplay.match.briefings import check_match
from selfplay.match.match import Match, play
from selfplay.match.prepared import PreparedGame
from selfplay.match.settings import Settings

ROUNDS = 8000
# Not square and not symmetric. Against the fixed opponent, each context has another best action.
# With a feature for each context, even a linear model with no intercept can tell them apart.
_GAME = Game(
    loss=[[[0, 2], [7, 8], [9, 5]], [[8, 7], [6, 9], [1, 1]]],
    probs=[0.6, 0.4],
    x=np.eye(2),
    name="check",
)
_OPPONENT = np.array([0.7, 0.3])


def check_agent(agent: Any, feedback: str | None = None) -> list[str]:
    """Run the checks that every learner should pass, whether built in or your own.

    The learner must return valid probabilities, leave its inputs unchanged, play the same under the
    same seed, and learn to beat a fixed opponent.

    Args:
        agent: An agent, in any form that `sp.play` takes.
        feedback: The one kind of feedback to check. By default the checks run under full feedback,
            and again under bandit feedback, or else informed feedback, if the learner can use it.

    Returns:
        The names of the checks that passed.

    Raises:
        AssertionError: At the first check that fails. The message says what to fix.

    Example:
        >>> for check in sp.check_agent("hedge"):
        ...     print(check)
        valid probabilities (full feedback)
        inputs unchanged (full feedback)
        same seed, same play (full feedback)
        beats a fixed opponent (full feedback)
    """
    tested = agent_of(agent)
    least = [kind for kind in ("bandit", "informed") if _can_play(tested, kind)][:1]
    checks = [_gives_probabilities, _leaves_inputs_unchanged, _repeats_itself]
    if tested.needs != "none":  # a baseline does not learn
        checks.append(_beats_a_fixed_opponent)
    passed = []
    for kind in [feedback] if feedback else ["full", *least]:
        for check in checks:
            claim = f"{check.__doc__} ({kind} feedback)"
            try:
                fault = check(tested, kind)
            except LearnerError as error:
                fault = str(error)
            if fault:
                raise AssertionError(f"{tested.name} fails the check '{claim}': {fault}")
            passed.append(claim)
    return passed


def _partner(agent: Agent) -> Agent:
    """Itself, unless only one side may see the other's mix."""
    return agent_of("exp4") if agent.sees_mix and agent.is_users else agent


def _can_play(agent: Agent, feedback: str) -> bool:
    try:
        check_match(PreparedGame.of(_GAME), agent, _partner(agent), Settings(ROUNDS, feedback))
    except InputError:
        return False
    return True


def _gives_probabilities(agent: Agent, feedback: str) -> str | None:
    """valid probabilities"""
    result = play(_GAME, agent, _partner(agent), feedback=feedback, rounds=ROUNDS // 4)
    for mixes in (result.trajectory_a, result.trajectory_b):
        if not ((mixes >= 0).all() and np.allclose(mixes.sum(1), 1)):
            return f"its strategies were {mixes}."
    return None


def _leaves_inputs_unchanged(agent: Agent, feedback: str) -> str | None:
    """inputs unchanged"""
    given = {"losses": np.array([0.25, 0.5, 1.0]), "x": np.array([1.0, 0.0])}
    seen = Observation(1, 0, given["x"].copy(), 0, 0.25, given["losses"].copy(), 0)
    if isinstance(agent, OwnAgent):  # in a match it gets copies, which would hide a change
        _play_one_round(agent, seen)
    else:
        # The match must outlive the calls: best-response reads its opponent by address.
        match = Match(_GAME, agent, feedback=feedback, rounds=ROUNDS)
        learner = match.learner_a
        learner.learn(seen._replace(action=learner.act(seen, bits=0)))
    for name, before in given.items():
        if (getattr(seen, name) != before).any():
            return f"it changed {name} from {before} to {getattr(seen, name)}. Work on a copy."
    return None


def _play_one_round(agent: OwnAgent, seen: Observation) -> None:
    briefing = Briefing(PreparedGame.of(_GAME).classes[0], rounds=ROUNDS, opponent_actions=2)
    learner, asks = agent.learner(briefing), agent.asks
    values: dict[str, Any] = learner.facts | seen._asdict() | {"context": 0}
    values["their_mix"] = _OPPONENT.copy()
    given = asks.strategy(learner.live.strategy, values)
    mix = as_mix(given, values["action_names"], values["actions"])
    action = int(mix.argmax())
    values |= {"action": action, "probability": mix[action], "loss": seen.losses[action]}
    if asks.update is not None:
        asks.update(learner.live.update, values)


def _repeats_itself(agent: Agent, feedback: str) -> str | None:
    """same seed, same play"""
    first, second, unwatched = (
        play(_GAME, agent, _partner(agent), feedback=feedback, rounds=ROUNDS // 4, checkpoints=at)
        for at in (None, None, [ROUNDS // 4])
    )
    curves = ("average_loss_curve", "trajectory_a", "trajectory_b")
    if not all(np.array_equal(getattr(first, name), getattr(second, name)) for name in curves):
        return "two matches differed. Draw from the rng of start(), and keep state on self."
    if unwatched.average_loss != first.average_loss:
        return "measuring a copy of it changed its play. Keep all its state on self."
    return None


def _beats_a_fixed_opponent(agent: Agent, feedback: str) -> str | None:
    """beats a fixed opponent"""
    opponent = f"fixed:strategy={_OPPONENT[0]}/{_OPPONENT[1]}"
    costs = _GAME.loss @ _OPPONENT * _GAME.probs[:, None]
    blind, best = costs.sum(0).min(), costs.min(1).sum()
    for rounds in (ROUNDS, 8 * ROUNDS, 64 * ROUNDS):  # a slow learner is still a learner
        result = play(_GAME, agent, opponent, feedback=feedback, checkpoints=[rounds // 2, rounds])
        early, whole = result.average_loss_curve
        if (lost := 2 * whole - early) <= (blind + best) / 2:
            return None
    return (
        f"it lost {lost:.2f} a round in the second half of {rounds:,} rounds. The best policy "
        f"loses {best:.2f}, and one that ignores the context loses {blind:.2f}."
    )
