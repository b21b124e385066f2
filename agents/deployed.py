"""A predictor as an agent: it plays its strategy on the game's contexts, and does not learn."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from selfplay.agents.algorithms.baselines import Unchanging
from selfplay.agents.base import Agent, Briefing, Cost
from selfplay.agents.choices import Actions
from selfplay.agents.learner import Learner
from selfplay.agents.rules.features import features_cost
from selfplay.agents.rules.simplex import SimplexLearner
from selfplay.agents.user.agent import OwnAgent
from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.common.snapshot import fingerprint
from selfplay.common.text import quoted, quoted_list
from selfplay.games.policies.own import OwnPolicy
from selfplay.games.prediction.predictor import Predictor
from selfplay.games.rows import Rows


class _AtEachX:
    """For a continuous game, where no table of the bins would do."""

    def __init__(self, predictor: Predictor, names: list[str], order: list[int]) -> None:
        self.predictor, self.names, self.order = predictor, names, order

    def strategy(self, x: Floats) -> Floats:
        row = dict(zip(self.names, x.tolist(), strict=True))
        mix: Floats = self.predictor.predict_proba(row)[0, self.order]
        return mix


@dataclass(frozen=True, eq=False)
class Deployed(Agent):
    """Features and actions are matched by name, so the game may have other rows, in any order.

    >>> model = sp.solve("penalty-kicks").predictor("a")
    >>> round(sp.play("penalty-kicks", model, "best-response", feedback="exact").average_payoff, 3)
    79.573
    """

    family = "predictor"
    needs = "none"
    reads_x = True
    reads_names = True
    leaves_class = True
    predictor: Predictor

    @property
    def options(self) -> dict[str, Any]:
        return {}

    @cached_property
    def key(self) -> str:
        return f"{self.family}:{fingerprint(self.predictor)}"

    @property
    def name(self) -> str:
        return self.label or self.family

    @property
    def is_users(self) -> bool:
        return any(isinstance(policy, OwnPolicy) for policy in self.predictor.policies)

    @property
    def lane_kind(self) -> str:
        return self.family

    def check(self, briefing: Briefing) -> Cost:
        """Unlike a learner that reads x, it can play under exact feedback."""
        return self.cost(briefing)

    def cost(self, briefing: Briefing) -> Cost:
        if not briefing.opponent_actions:
            raise InputError(f"{self.name} does not learn. Ask its predict_proba for each input.")
        player, model = briefing.seat.upper(), self.predictor
        if sorted(model.actions) != sorted(briefing.action_names):
            raise InputError(
                f"{self.name} chooses among {quoted_list(model.actions)}, but the actions of "
                f"{player} are {quoted_list(briefing.action_names)}. Is it the other player's?"
            )
        for name in model.features:
            if name not in self._seen(briefing):
                raise InputError(
                    f"{self.name} needs the feature {quoted(name)}, which {player} does not see in "
                    "this game."
                )
        return features_cost(briefing)

    def _seen(self, briefing: Briefing) -> list[str]:
        return [briefing.view.grid.features[axis].name for axis in briefing.view.seen]

    def learner(self, briefing: Briefing) -> Learner:
        view, order = briefing.view, [*map(self.predictor.actions.index, briefing.action_names)]
        if view.grid.continuous:
            bot = _AtEachX(self.predictor, self._seen(briefing), order)
            return OwnAgent(bot, label=self.name).learner(briefing)
        contexts, rows = view.contexts, {}
        if isinstance(contexts, Rows) and contexts.features:
            rows = contexts.frame()
        else:
            for feature, levels in zip(contexts.features, contexts.levels.T, strict=True):
                rows[feature.name] = [feature.labels[level] for level in levels.tolist()]
        mixes = self.predictor.predict_proba(rows if len(rows) else {"": [0]})
        return SimplexLearner(Unchanging(mixes[:, order].copy("C")), Actions.of(view.signals), view)
