"""From a league's record to its result."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from selfplay.analysis.leagues import Dropout, Entry, Evidence, FailedBattle, Mix, Step
from selfplay.analysis.ranking.comparison import Evolution
from selfplay.analysis.ranking.contests import DID_NOT_FINISH
from selfplay.analysis.ranking.from_results import MOST_CONTEXTS, ranking_of
from selfplay.analysis.ranking.ranking import Ranking, Standing
from selfplay.common.arrays import Floats, Ints
from selfplay.common.text import counted
from selfplay.experiments.rank import Ranked
from selfplay.games.logs.battles import Battles
from selfplay.leagues.context_gain import context_gain
from selfplay.leagues.record import Record
from selfplay.leagues.returned import HeadToHead, League, RankedLeague
from selfplay.leagues.rules import Rules
from selfplay.store import database

if TYPE_CHECKING:
    import pandas as pd


def stored_result(folder: Path) -> League | HeadToHead | None:
    """Of the league that was held last in a folder, unless an experiment came after it."""
    if not (connection := database.connect(folder)):
        return None
    with closing(connection), database.guarded(folder):
        record = Record.stored(connection)
    return result_of(record) if record else None


def result_of(record: Record) -> League | HeadToHead:
    return head_to_head_of(record) if record.summary["hypotheses"] else league_of(record)


def head_to_head_of(record: Record) -> HeadToHead:
    summary = record.summary
    return HeadToHead(
        **_played(record),
        **{field: summary[field] for field in ("verdict", "elo", "elo_low", "elo_high")},
        hypotheses=tuple(summary["hypotheses"]),
        steps=tuple(map(Evidence._make, summary["steps"])),
    )


def league_of(record: Record, rules: Rules | None = None) -> League:
    """With the `rules`, names are as the user gave them. The store has them only as text."""
    summary = record.summary
    names, contexts = summary["entrants"], summary["contexts"]
    if rules:
        names = [name for population in rules.populations for name, _ in population]
        contexts = [name for name, _ in rules.contexts]
    mixes, split = np.array(summary["mixes"]), summary["sizes"][0]
    fields = _played(record) | _value_interval(summary)
    for prefix, side in (("", slice(split)), ("opponent_", slice(split % len(names), None))):
        each = zip(contexts, mixes[:, side], strict=True) if summary["by_context"] else ()
        fields[f"{prefix}mix"] = _mix(names[side], mixes.mean(0)[side])
        fields[f"{prefix}mixes"] = {
            context: _mix(names[side], weights) for context, weights in each
        }
    ignores_contexts = len(contexts) > 1 and not summary["by_context"]
    gain = (
        context_gain(record.battles, record.scores, mixes[0], split) if ignores_contexts else None
    )
    fields |= {"bound": summary["bound"], "within": summary["within"], "context_gain": gain}
    fields |= {
        "entries": tuple(_entries(record)),
        "steps": tuple(map(Step._make, summary["steps"])),
    }
    if split < len(names):
        return League(**fields, parts={})
    ranking = _ranking(record).anchored(summary["anchor"])
    parts = {context: Ranked.of(part) for context, part in ranking.parts.items()}
    if summary["by_context"]:  # a pair meets mostly where it matters, so pooled results mislead
        return League(**fields, parts=parts)
    dropouts = [Standing(d.name, status=DID_NOT_FINISH, reason=d.reason) for d in fields["retired"]]
    ranking = replace(ranking, standings=(*ranking.standings, *dropouts), parts=parts)
    return RankedLeague(**vars(ranking) | fields)


def _played(record: Record) -> dict[str, Any]:
    """The fields of a `Played`."""
    summary = record.summary
    failures = tuple(map(FailedBattle._make, summary["failures"]))
    absent = np.setdiff1d(range(len(summary["entrants"])), record.battles[:, :2]).tolist()
    plain = ("name", "ended", "unchecked", "unchecked_since", "versions")
    return {field: summary[field] for field in plain} | {
        "results": tuple(summary["results"]),
        "log": _log(record),
        "played": record.played,
        "failures": failures,
        "retired": tuple(_dropout(summary, entrant, failures) for entrant in absent),
    }


def _log(record: Record) -> "pd.DataFrame":
    import pandas as pd

    names, (a, b, _, seeds, contexts) = (
        np.array(record.summary["entrants"], object),
        record.battles.T,
    )
    log = pd.DataFrame({"a": names[a], "b": names[b], "payoff": record.payoffs, "seed": seeds})
    if labels := record.summary["contexts"]:
        log["context"] = np.array(labels, object)[contexts]
    if any(record.columns):
        log = log.join(pd.DataFrame([json.loads(text or "{}") for text in record.columns]))
    return log


def _dropout(summary: dict[str, Any], entrant: int, failures: Sequence[FailedBattle]) -> Dropout:
    name, sizes = summary["entrants"][entrant], summary["sizes"]
    seats = [int(entrant >= sizes[0])] if sizes[1:] else [0, 1]
    its = tuple(failure for failure in failures if any(failure[seat] == name for seat in seats))
    if not its:
        return Dropout(name, "it met nobody who finished", ())
    reason = f"{counted(len(its), 'battle')} failed, first {its[0].which}: {its[0].error}"
    return Dropout(name, reason, its)


def _mix(names: Sequence[Any], weights: Floats) -> Mix:
    order = np.argsort(-weights, kind="stable")
    return {names[member]: float(weights[member]) for member in order if weights[member]}


def _value_interval(summary: dict[str, Any]) -> dict[str, Any]:
    (worst, best), limits = summary["results"], summary["limits"]
    low, high = 0.5 - limits[-1], 0.5 + limits[0]
    if low > high:  # one of the two is wrong, and to move both can only widen the interval
        low = high = (low + high) / 2
    ends = (float(f"{worst + (best - worst) * share:.14g}") for share in (low, high))
    return dict(zip(("value_low", "value_high"), ends, strict=True))


def _entries(record: Record) -> Iterator[Entry]:
    summary = record.summary
    names, (worst, best) = summary["entrants"], summary["results"]
    mixes, advantages = np.array(summary["mixes"]), np.array(summary["advantages"])
    battles, strata = np.zeros(mixes.shape, int), record.battles[:, 4:] * summary["by_context"]
    np.add.at(battles, (strata, record.battles[:, :2]), 1)
    finishers: Ints = np.flatnonzero(battles.any(0) | mixes.any(0))
    sides = np.split(finishers, [finishers.searchsorted(summary["sizes"][0])])
    for side, sign, members in zip("ab", (1, -1), sides, strict=True):
        for stratum, context in enumerate(summary["contexts"] if summary["by_context"] else [None]):
            for i in members[np.lexsort((-advantages[stratum, members], -mixes[stratum, members]))]:
                payoff = worst + (best - worst) * (0.5 + sign * float(advantages[stratum, i]))
                weight, count = float(mixes[stratum, i]), int(battles[stratum, i])
                yield Entry(side, context, names[i], weight, payoff, count)


def _ranking(record: Record) -> Ranking:
    summary, (a, b, _, seeds, contexts) = record.summary, record.battles.T
    places = {label: place for place, label in enumerate(dict.fromkeys(summary["contexts"]))}
    battles = Battles(
        summary["name"],
        tuple(summary["entrants"]),
        tuple(places) if len(places) <= MOST_CONTEXTS else (),
        np.array([places[label] for label in summary["contexts"]] or [0])[contexts],
        a,
        b,
        record.scores,
        np.ones(len(a)),
        total=1,
        notes=(),
        seat="a",
        clusters={"seed": np.unique(seeds, return_inverse=True)[1]},
    )
    return ranking_of(battles, Evolution())
