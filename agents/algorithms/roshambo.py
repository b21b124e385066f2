"""The bots of the international RoShamBo competitions, as OpenSpiel holds them."""

import ctypes
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from selfplay.agents.base import Agent, Briefing, Cost
from selfplay.agents.learner import Learner
from selfplay.agents.rules.simplex import choices_cost
from selfplay.agents.user.agent import OwnAgent
from selfplay.agents.user.asks import require_opponent
from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError, unknown
from selfplay.games.catalogue.classics import THROWS
from selfplay.games.policies.tabular import Tabular

_MOVES = np.eye(3)


def _pyspiel() -> Any:
    try:
        return import_module("pyspiel")
    except ModuleNotFoundError:
        raise InputError("The roshambo bots are in OpenSpiel: pip install open-spiel") from None


def bot_names() -> list[str]:
    return list(_pyspiel().roshambo_bot_names())


@cache
def _repeated_game() -> Any:
    return _pyspiel().load_game(f"repeated_game(stage_game=matrix_rps(),num_repetitions={THROWS})")


@cache
def _c_library() -> Any:
    return ctypes.PyDLL(None)


class _Bot:
    """A learner in the user's form. The bot itself cannot be copied, so a copy replays it."""

    def __init__(self, name: str) -> None:
        self.name = name

    def start(self, contexts: int, actions: int, rng: np.random.Generator) -> None:
        self.rng = rng
        self._begin_match()

    def strategy(self, context: int) -> Floats:
        move: Floats = _MOVES[self.move]
        return move

    def update(self, context: int, losses: Floats, *, opponent_action: int) -> None:
        if len(self.replies) == THROWS - 1:
            self._begin_match()
            return
        if self.running is None:
            self._replay()
        self.replies += bytes([opponent_action])
        self._throw(len(self.replies))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"running": None}

    def _begin_match(self) -> None:
        self.seeds, self.replies = self.rng.integers(1, 2**31, THROWS), b""
        self._replay()

    def _replay(self) -> None:
        bot = _pyspiel().make_roshambo_bot(0, self.name, THROWS)
        self.running: Any = bot, _repeated_game().new_initial_state()
        for throw in range(len(self.replies) + 1):
            self._throw(throw)

    def _throw(self, throw: int) -> None:
        bot, state = self.running
        if throw:
            state.apply_actions([self.move, self.replies[throw - 1]])
        # All bots draw from C's one generator. Seeded at each throw, no bot disturbs another.
        _c_library().srandom(self.seeds.item(throw))
        self.move: int = bot.step(state)


@dataclass(frozen=True)
class Roshambo(Agent):
    """One of 43 competition bots for rock-paper-scissors, as in roshambo:greenberg.

    It sees both players' past moves, and starts afresh after every 1,000 throws. It needs the
    extra `openspiel`.

    >>> game = sp.load_game("rock-paper-scissors")
    >>> sp.play(game, "roshambo:greenberg", "roshambo:rockbot", rounds=1000).average_payoff > 0.99
    True

    Billings (2000), "The first international RoShamBo programming competition"; Lanctot et al.
    (2023), "Population-based evaluation in repeated rock-paper-scissors as a benchmark for
    multiagent reinforcement learning".
    """

    family = "roshambo"
    needs = "none"
    leaves_class = True
    reads_moves = True
    bot: str = ""

    def __post_init__(self) -> None:
        if self.bot not in bot_names():
            raise unknown("bot in roshambo:NAME:", self.bot, bot_names())

    @property
    def draws(self) -> bool:
        return True

    def cost(self, briefing: Briefing) -> Cost:
        require_opponent(briefing, f"{self.name} reads the opponent's actions")
        policies = briefing.policies
        if (policies.view.actions, briefing.opponent_actions) != (3, 3):
            raise self._wrong_game()
        if not isinstance(policies, Tabular):
            raise InputError(
                f"{self.name} needs the class tabular or constant, not {policies.name}."
            )
        return choices_cost(briefing)

    def check_losses(self, losses: Floats) -> None:
        """Refuse any other 3 × 3 game. `losses` is shaped [cell, other's action, own action]."""
        others = np.arange(3)
        tie, win, defeat = (losses[:, others, (others + step) % 3] for step in range(3))
        if not ((win < tie) & (tie < defeat)).all():
            raise self._wrong_game()

    def learner(self, briefing: Briefing) -> Learner:
        if briefing.knowledge:
            self.check_losses(briefing.knowledge.losses)
        return OwnAgent(_Bot(self.bot), label=self.name).learner(briefing)

    def _wrong_game(self) -> InputError:
        return InputError(
            f"{self.name} needs a game whose actions are rock, paper and scissors, in that order."
        )
