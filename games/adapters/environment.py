"""A game as a PettingZoo environment."""

from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box, Discrete, Space
from pettingzoo import ParallelEnv  # type: ignore[import-untyped]

from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.games.adapters.observed import column_names, observations
from selfplay.games.contexts import View
from selfplay.games.game import Game

AGENTS = ("a", "b")
PerAgent = dict[str, Any]


class GameEnv(ParallelEnv):  # type: ignore[misc]
    """Each step draws a context, shows each agent its part of it, and pays A's payoff to "a".

    "b" gets the opposite. `columns[agent]` names the entries of an observation that is a vector.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "selfplay_game_v0", "render_modes": []}
    render_mode = None

    def __init__(self, game: Game, rounds: int = 1) -> None:
        if not isinstance(rounds, int | np.integer) or rounds < 1:
            raise InputError(f"rounds must be a whole number from 1 up, not {rounds!r}.")
        self.game = game
        self.rounds = rounds
        self.possible_agents = list(AGENTS)
        self.agents: list[str] = []
        self._views = dict(zip(AGENTS, game.views, strict=True))
        self._observers = {agent: _Observer(view) for agent, view in self._views.items()}
        self._critic = _Observer(View(game.grid, tuple(range(len(game.grid.features))), 1))
        self.columns = {agent: column_names(view) for agent, view in self._views.items()}
        self.observation_spaces = {
            agent: observer.space for agent, observer in self._observers.items()
        }
        self.action_spaces = {agent: Discrete(view.actions) for agent, view in self._views.items()}
        self.state_space = self._critic.space
        self._cumulative = game.probs.ravel().cumsum()
        self._rng = np.random.default_rng()
        self._x: Floats | None = None  # where in its bin a continuous context is

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[PerAgent, PerAgent]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self.agents = list(AGENTS)
        self._played = 0
        return self._draw(), {agent: {} for agent in AGENTS}

    def step(self, actions: PerAgent) -> tuple[PerAgent, PerAgent, PerAgent, PerAgent, PerAgent]:
        if not self.agents:
            raise InputError("No episode is under way. Call reset() first.")
        for agent, space in self.action_spaces.items():
            if not space.contains(actions.get(agent)):
                raise InputError(
                    f"Agent {agent!r} must take an action from 0 to {space.n - 1}, "
                    f"not {actions.get(agent)!r}."
                )
        loss = float(self.game.flat_loss[self._cell, int(actions["a"]), int(actions["b"])])
        self._played += 1
        over = bool(self._played == self.rounds)
        if over:
            self.agents = []
        return (
            self._draw(),
            {"a": 0.0 - loss, "b": loss},
            dict.fromkeys(AGENTS, over),
            dict.fromkeys(AGENTS, False),
            {agent: {} for agent in AGENTS},
        )

    def state(self) -> Any:
        """The whole context, for a central critic."""
        return self._critic.observe(self._cell, self._x)

    def render(self) -> None:
        """There is nothing to draw."""

    def _draw(self) -> PerAgent:
        point = self._rng.random() * self._cumulative[-1]
        self._cell = int(self._cumulative.searchsorted(point, side="right"))
        if edges := self.game.edges:
            bins = zip(edges, self.game.grid.levels[self._cell], strict=True)
            self._x = np.array([self._rng.uniform(ends[i], ends[i + 1]) for ends, i in bins])
        return {
            agent: observer.observe(self._cell, self._x)
            for agent, observer in self._observers.items()
        }


class _Observer:
    """One view's observations, and their space."""

    def __init__(self, view: View) -> None:
        self._view, self._table = view, observations(view)
        self.space: Space[Any] = Discrete(view.signal_count)
        if self._table.ndim > 1:
            ends = [f.edges[[0, -1]] for f in view.contexts.features if f.edges is not None]
            reached = np.transpose(ends) if ends else self._table
            self.space = Box(reached.min(0), reached.max(0), dtype=np.float64)

    def observe(self, cell: int, x: Floats | None) -> Any:
        if x is not None and self._view.seen:
            return x[list(self._view.seen)]
        return self._table[self._view.signals[cell]].copy()
