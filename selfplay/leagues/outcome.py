"""From a league's record to its log and its ranking."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from selfplay.analysis.ranking.comparison import Evolution
from selfplay.analysis.ranking.contests import DID_NOT_FINISH
from selfplay.analysis.ranking.from_results import MOST_CONTEXTS, ranking_of
from selfplay.analysis.ranking.league import FailedBattle, LeagueRanking, Step
from selfplay.analysis.ranking.ranking import Standing
from selfplay.common.text import counted
from selfplay.games.logs.battles import Battles
from selfplay.leagues.record import Record


def ranking_from(record: Record, keys: Sequence[Any]) -> LeagueRanking:
    """`keys` are the entrants' names as the mix is to have them."""
    import pandas as pd

    summary, payoffs = record.summary, record.payoffs
    names, (a, b, _, seeds, contexts) = np.array(summary["entrants"], object), record.battles.T
    log = pd.DataFrame({"a": names[a], "b": names[b], "payoff": payoffs, "seed": seeds})
    labels = list(dict.fromkeys(summary["contexts"]))
    if labels:
        places = {label: place for place, label in enumerate(labels)}
        contexts = np.array([places[label] for label in summary["contexts"]])[contexts]
        log["context"] = np.array(labels, object)[contexts]
    if any(record.columns):
        log = log.join(pd.DataFrame([json.loads(text or "{}") for text in record.columns]))

    low, high = summary["results"]
    battles = Battles(
        summary["name"],
        tuple(names),
        tuple(labels) if len(labels) <= MOST_CONTEXTS else (),
        contexts,
        a,
        b,
        (payoffs - low) / (high - low),
        np.ones(len(log)),
        total=1,
        notes=(),
        seat="a",
        clusters={"seed": np.unique(seeds, return_inverse=True)[1]},
    )
    ranking = ranking_of(battles, Evolution())
    failures = tuple(map(FailedBattle._make, summary["failures"]))
    dropouts = tuple(_dropout(one, failures) for one in np.delete(names, np.union1d(a, b)))
    weights = zip(keys, summary["mix"], strict=True)
    steps = (Step._make(math.nan if x is None else x for x in step) for step in summary["steps"])
    plain = ("bound", "within", "ended", "unchecked", "unchecked_since", "versions")
    return LeagueRanking(
        **vars(replace(ranking, standings=ranking.standings + dropouts)),
        **{field: summary[field] for field in plain},
        mix=dict(sorted((one for one in weights if one[1]), key=lambda one: -one[1])),
        log=log,
        failures=failures,
        steps=tuple(steps),
    )


def _dropout(name: str, failures: Sequence[FailedBattle]) -> Standing:
    own = [failure for failure in failures if name in (failure.a, failure.b)]
    reason = "it met nobody who finished"
    if own:
        reason = f"{counted(len(own), 'battle')} failed, first {own[0].which}: {own[0].error}"
    return Standing(name, status=DID_NOT_FINISH, reason=reason)
