"""The key of a stored match: everything that determines its result, except the seed.

The key holds only what the match can read, so another spelling or label usually finds the same
matches. Settings at their defaults are left out, so adding a new setting does not change existing
keys.
"""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from selfplay.agents.base import Agent
from selfplay.common.user_code import is_ours
from selfplay.match.prepared import PreparedGame
from selfplay.match.settings import Settings

_ALWAYS_SPELLED = ("rounds", "feedback", "updates", "averaging")  # as format 1 has them


def describe(
    prepared: PreparedGame,
    agents: tuple[Agent, Agent],
    settings: Settings,
    codes: Sequence[str] = ("", "", "", ""),
) -> str:
    """`codes` are the fingerprints of users' code in the classes, each agent and the settings."""
    game, classes = prepared.game, prepared.classes
    in_classes, *in_agents, in_settings = codes
    reads_text = any(policy_class.reads_text for policy_class in classes) or any(
        agent.reads_text(view) for agent, view in zip(agents, game.views, strict=True)
    )
    description: dict[str, Any] = {
        "algorithms": settings.version,
        "game": game.digest if reads_text else game.numbers_digest,
        "policies": [[policy_class.key, policy_class.view.seen] for policy_class in classes],
        "agents": list(map(_agent_key, agents, in_agents)),
        "settings": {name: getattr(settings, name) for name in _ALWAYS_SPELLED}
        | settings.changed(),
    }
    if any(prepared.judged_on_slices(agents)):
        description["on_slices"] = True
    if test := prepared.test:  # its rows are coded by the training rows' labels
        labels = [[feature.labels for feature in part.grid.features] for part in (game, test)]
        description["holdout"] = key_of(json.dumps([test.digest, labels]))
    if in_classes or in_settings:
        description["code"] = [code for code in (in_classes, in_settings) if code]
    if in_settings or any(agent.reads_names or not is_ours(type(agent)) for agent in agents):
        description["names"] = key_of(json.dumps(_names(prepared, agents)))
    return json.dumps(description)


def _agent_key(agent: Agent, code: str) -> str:
    key = f"own:{code}" if code else agent.key
    return key if agent.version == 1 else f"{key} v{agent.version}"


def _names(prepared: PreparedGame, agents: Sequence[Agent]) -> list[Any]:
    """All the text that a measure, or a subclass of one of our agents, could read."""
    game = prepared.game
    return [
        [game.name, game.sense, game.source, game.notes, game.actions_a, game.actions_b],
        [(feature.name, feature.labels) for feature in game.grid.features],
        [policy_class.name for policy_class in prepared.classes],
        [agent.name for agent in agents],
    ]


def revised(description: str, revision: int) -> str:
    """Add a revision number to a key.

    The same code may play differently after a file that it reads has changed. Each such behaviour
    is a revision, with its own matches.
    """
    if not revision:
        return description
    return json.dumps(json.loads(description) | {"revision": revision})


def key_of(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()
