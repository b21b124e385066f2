"""A league's `play` for the games of OpenSpiel and the environments of PettingZoo."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from selfplay.common.errors import InputError
from selfplay.games.adapters.extras import require
from selfplay.games.adapters.matrices import openspiel_game

Play = Callable[..., float]


def openspiel_play(game: Any) -> Play:
    """Make the function `play` of a league from an OpenSpiel game.

    An entrant is a function `(game, player, seed)` that makes a bot, a subclass of `pyspiel.Bot`,
    or a `Policy`. A context is an opening, given as a list of actions.

    Args:
        game: A zero-sum or constant-sum OpenSpiel game of two players, or its name.

    Returns:
        A function for `sp.league`. It plays one game, and returns the first player's return scaled
        to lie from 0 to 1.

    Example:
        >>> import pyspiel
        >>> from selfplay.games import adapters
        >>> def careless(game, player, seed):
        ...     return pyspiel.make_uniform_random_bot(player, seed)
        >>> adapters.openspiel_play("tic_tac_toe")(careless, careless, 0, context=[0, 3, 1, 4, 2])
        1.0
    """
    pyspiel, game = require("pyspiel", "open-spiel"), openspiel_game(game)
    kind, utility = game.get_type(), pyspiel.GameType.Utility
    if kind.utility not in (utility.ZERO_SUM, utility.CONSTANT_SUM):
        raise InputError(f"{kind.short_name} is not zero-sum, and a league needs a game that is.")
    spread = game.max_utility() - game.min_utility()

    def play(a: Any, b: Any, seed: int, context: Sequence[int] = ()) -> float:
        rng, state, opening = np.random.default_rng(seed), game.new_initial_state(), [*context]
        seeds = rng.integers(2**31, size=2).tolist()
        bots = [_bot_of(entrant, game, seat, seeds[seat]) for seat, entrant in enumerate((a, b))]
        for bot in bots:
            _restart(bot, state)
        while not state.is_terminal():
            if state.is_simultaneous_node() and not opening:
                actions = [
                    bot.step(state) if state.legal_actions(seat) else 0
                    for seat, bot in enumerate(bots)
                ]
                for bot in bots:
                    bot.inform_actions(state, actions)
                state.apply_actions([_legal(state, *move) for move in enumerate(actions)])
                continue
            player, chooser = state.current_player(), None
            if opening:
                action = opening.pop(0)
            elif state.is_chance_node():
                action = _drawn(state.chance_outcomes(), rng)
            else:
                action = (chooser := bots[player]).step(state)
            for bot in bots:
                if bot is not chooser:
                    bot.inform_action(state, player, action)
            state.apply_action(_legal(state, player, action))
        first, second = state.returns()
        return float(0.5 + (first - second) / spread / 2)

    play.__name__ = kind.short_name
    return play


def _bot_of(entrant: Any, game: Any, player: int, seed: int) -> Any:
    if inspect.isclass(entrant) and hasattr(entrant, "step"):
        return entrant(**_arguments_of(entrant, game, player, seed))
    if hasattr(entrant, "action_probabilities"):
        return _PolicyBot(entrant, player, seed)
    if not callable(entrant):
        raise TypeError(
            "An entrant must be a function (game, player, seed) that makes a bot, a bot's class "
            f"or a Policy, since it plays as both players. It cannot be {entrant!r}."
        )
    return entrant(game, player, seed)


def _arguments_of(cls: type[Any], game: Any, player: int, seed: int) -> dict[str, Any]:
    """Those that a bot's class asks for, by the names that OpenSpiel's own bots use."""
    offered = {"game": game, "player": player, "player_id": player, "seed": seed}
    offered["rng"] = np.random.RandomState(seed)
    asked = inspect.signature(cls.__init__).parameters if inspect.isfunction(cls.__init__) else {}
    return {name: value for name, value in offered.items() if name in asked}


def _restart(bot: Any, state: Any) -> None:
    """OpenSpiel's `evaluate_bots` calls `restart` in C++ and `restart_at` in Python, so a bot may
    have only one. The `restart_at` that it inherits from C++ raises."""
    if hasattr(bot, "restart"):
        bot.restart()
    if inspect.isfunction(getattr(type(bot), "restart_at", None)):
        bot.restart_at(state)


class _PolicyBot:
    """OpenSpiel's own takes no compiled policy, and no state in which 0 is the only action."""

    def __init__(self, policy: Any, player: int, seed: int) -> None:
        self._policy, self._player, self._rng = policy, player, np.random.default_rng(seed)

    def step(self, state: Any) -> int:
        if inspect.isfunction(type(self._policy).action_probabilities):
            return _drawn(self._policy.action_probabilities(state, self._player).items(), self._rng)
        compiled = require("pyspiel", "open-spiel").Policy  # its subclasses hide this overload
        return _drawn(compiled.get_state_policy(self._policy, state, self._player), self._rng)

    def inform_action(self, *_: Any) -> None:
        pass

    inform_actions = inform_action


def _drawn(chances: Iterable[tuple[int, float]], rng: np.random.Generator) -> int:
    actions, weights = zip(*chances, strict=True)
    return int(rng.choice(actions, p=np.divide(weights, sum(weights))))


def _legal(state: Any, player: int, action: int) -> int:
    """OpenSpiel does not always check."""
    legal = state.legal_actions(player) if player >= 0 else state.legal_actions()
    if legal and action not in legal:
        raise ValueError(f"Player {player} may not take the action {action!r} here.")
    return action


def pettingzoo_play(make_env: Callable[[], Any]) -> Play:
    """Make the function `play` of a league from a PettingZoo environment.

    An entrant is a function from an observation to an action. It also gets `info` and
    `action_space` if it has parameters with those names. A context is passed to `reset` as
    `options`.

    Args:
        make_env: A function that makes an environment with two agents, turn-based or parallel.

    Returns:
        A function for `sp.league`. It plays one episode, and returns 1 if the first agent has the
        greater total reward, ½ for a tie, and 0 otherwise.

    Example:
        >>> from selfplay.games import adapters
        >>> game = sp.load_game("rock-paper-scissors")
        >>> play = adapters.pettingzoo_play(lambda: adapters.to_pettingzoo(game, rounds=3))
        >>> play(lambda observation: 1, lambda observation: 0, seed=0)
        1.0
    """
    pettingzoo = require("pettingzoo", "pettingzoo")
    if not callable(make_env):
        raise InputError("Give a function that makes the environment, such as tictactoe_v3.env.")
    with closing(make_env()) as sample:
        if len(sample.possible_agents) != 2:
            raise InputError(f"A battle has two agents, not {len(sample.possible_agents)}.")
        episode = _at_once if isinstance(sample, pettingzoo.ParallelEnv) else _in_turns

    def play(a: Any, b: Any, seed: int, context: Any = None) -> float:
        with closing(make_env()) as env:
            seeds = np.random.default_rng(seed).integers(2**31, size=3).tolist()
            policies = {
                agent: _policy(function, env.action_space(agent), agent_seed)
                for agent, function, agent_seed in zip(
                    env.possible_agents, (a, b), seeds[1:], strict=True
                )
            }
            totals = dict.fromkeys(policies, 0.0)
            episode(env, {"seed": seeds[0], "options": context}, policies, totals)
        first, second = totals.values()
        return float(0.5 + np.sign(first - second) / 2)

    play.__name__ = sample.metadata.get("name", "pettingzoo")
    return play


def _policy(function: Any, space: Any, seed: int) -> Callable[[Any, Any], Any]:
    space.seed(seed)
    asked = inspect.signature(function).parameters

    def act(observation: Any, info: Any) -> Any:
        offered = {"info": info, "action_space": space}
        return function(observation, **{name: offered[name] for name in offered if name in asked})

    return act


def _in_turns(env: Any, start: dict[str, Any], policies: Any, totals: dict[Any, float]) -> None:
    env.reset(**start)
    for agent in env.agent_iter():
        observation, reward, ended, cut_off, info = env.last()
        totals[agent] += reward
        env.step(None if ended or cut_off else policies[agent](observation, info))


def _at_once(env: Any, start: dict[str, Any], policies: Any, totals: dict[Any, float]) -> None:
    observations, infos = env.reset(**start)
    while env.agents:
        actions = {
            agent: policies[agent](observations[agent], infos.get(agent, {}))
            for agent in env.agents
        }
        observations, rewards, _, _, infos = env.step(actions)
        for agent, reward in rewards.items():
            totals[agent] += reward
