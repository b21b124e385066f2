"""The keywords of `classify`, `regress` and the live learners."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.base import Agent
from selfplay.agents.catalogue import agent_of
from selfplay.common.errors import unknown
from selfplay.common.options import MAX_SEED, whole_number

FEEDBACKS = ("full", "bandit")


class Seeds(NamedTuple):
    """Separate streams, so that all learners meet the same inputs under one seed."""

    environment: np.random.SeedSequence
    draws: np.random.SeedSequence
    learner: np.random.SeedSequence

    @classmethod
    def of(cls, seed: int) -> "Seeds":
        return cls(*np.random.SeedSequence(seed).spawn(3))


@dataclass(frozen=True)
class Options:
    """Who learns, against which class, and from what."""

    learner: Any = None  # by default the kind of EStochAd that can play the class
    policies: Any = "stumps"
    feedback: str = "full"
    features: Any = None
    rounds: Any = None
    seed: int = 0

    @classmethod
    def of(cls, keywords: Mapping[str, Any], also: Sequence[str] = ()) -> "Options":
        """The keywords in `also` are allowed, and are the caller's to read."""
        names = [option.name for option in fields(cls)]
        for keyword in keywords.keys() - {*names, *also}:
            raise unknown("keyword", keyword, [*names, *also])
        given = {name: keywords[name] for name in names if name in keywords}
        if given.get("feedback", "full") not in FEEDBACKS:
            raise unknown("feedback", given["feedback"], FEEDBACKS)
        given["seed"] = whole_number(given.get("seed", 0), "seed", 0, MAX_SEED)
        return cls(**given)

    @cached_property
    def agent(self) -> Agent | None:
        return None if self.learner is None else agent_of(self.learner, self.seed)
