"""From a league that is over to its log and its ranking."""

from dataclasses import replace

import numpy as np

from selfplay.analysis.ranking.comparison import Evolution
from selfplay.analysis.ranking.contests import DID_NOT_FINISH
from selfplay.analysis.ranking.from_results import MOST_CONTEXTS, ranking_of
from selfplay.analysis.ranking.league import FailedBattle, LeagueRanking
from selfplay.analysis.ranking.ranking import Standing
from selfplay.common.text import counted
from selfplay.games.logs.battles import Battles
from selfplay.leagues.driver import Driver
from selfplay.leagues.rules import Rules
from selfplay.store.writing import library_versions


def outcome_of(rules: Rules, driver: Driver, name: str) -> tuple[LeagueRanking, int]:
    """The ranking, and how many of its battles were played just now."""
    import pandas as pd

    schedule, names = driver.schedule, np.array(rules.names, object)
    rows, payoffs, played = map(np.concatenate, zip(*driver.log, strict=True))
    # The battles that a retired entrant survived would flatter it, so none of its own counts.
    counts = ~np.isnan(payoffs) & schedule.active[rows[:, :2]].all(1)
    (a, b, _, seeds, contexts), payoffs = rows[counts].T, payoffs[counts]
    log = pd.DataFrame({"a": names[a], "b": names[b], "payoff": payoffs, "seed": seeds})
    labels = list(dict.fromkeys(label for label, _ in rules.contexts))
    if labels:
        places = {label: place for place, label in enumerate(labels)}
        contexts = np.array([places[label] for label, _ in rules.contexts])[contexts]
        log["context"] = np.array(labels, object)[contexts]

    low, high = rules.results
    battles = Battles(
        name,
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
    absent = np.delete(names, np.union1d(a, b))
    dropouts = tuple(_dropout(one, driver.failures) for one in absent)
    assert schedule.attempt
    weights = zip(rules.entrants, schedule.attempt.mix.tolist(), strict=True)
    return LeagueRanking(
        **vars(replace(ranking, standings=ranking.standings + dropouts)),
        mix=dict(sorted((one for one in weights if one[1]), key=lambda one: -one[1])),
        bound=schedule.attempt.bound,
        within=rules.within,
        log=log,
        failures=tuple(driver.failures),
        steps=tuple(schedule.steps),
        versions=library_versions(),
    ), int(played[counts].sum())


def _dropout(name: str, failures: list[FailedBattle]) -> Standing:
    own = [failure for failure in failures if name in (failure.a, failure.b)]
    reason = "it met nobody who finished"
    if own:
        reason = f"{counted(len(own), 'battle')} failed, first {own[0].which}: {own[0].error}"
    return Standing(name, status=DID_NOT_FINISH, reason=reason)
