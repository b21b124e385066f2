"""A page for each entrant of a tournament, to hand to its author. It has nobody else's errors."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from selfplay.analysis import Summary
from selfplay.analysis.groups import GroupSummary
from selfplay.analysis.intervals import mean_and_error
from selfplay.analysis.ranking.contests import DID_NOT_FINISH, FINISHED, agents_of
from selfplay.common import text
from selfplay.common.text_table import Brief, TextTable
from selfplay.report import naming, standings
from selfplay.report.failures import by_learner, first_of_each_kind
from selfplay.report.rendering import render
from selfplay.store.records import SEED, Experiment, Failure, Group

FOLDER = "entrants"


def write_entrant_pages(summary: Summary, folder: Path) -> dict[str, str]:
    """Give each entrant's file, from `folder`."""
    experiment = summary.experiment
    if experiment.kind != "tournament":
        return {}
    finished = {done.group: done for done in summary.groups}
    meetings: defaultdict[str, defaultdict[str, list[Group]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for group in experiment.groups:
        if (a := group.a.name) != (b := group.b.name):
            meetings[a][b].append(group)
            meetings[b][a].append(group)
    failures = by_learner(experiment.failures)
    names = [*agents_of(experiment.groups), *experiment.unloaded]
    stems, files = text.file_stems(names), {}
    (folder / FOLDER).mkdir(exist_ok=True)
    for name in (name for name in names if name not in experiment.population):
        played = meetings[name]
        page = render(
            "entrant.html",
            brief=Brief(name, _standing(summary, name, failures[name])),
            results=_results(name, played, finished) if played else None,
            unloaded=experiment.unloaded.get(name),
            errors=_errors(experiment, failures[name]),
            replay=_worst_match(experiment, name, played, finished),
        )
        files[name] = f"{FOLDER}/{stems[name]}.html"
        (folder / files[name]).write_bytes(page.encode(errors="backslashreplace"))
    return files


def _standing(summary: Summary, name: str, failures: Sequence[Failure]) -> str:
    if name in summary.experiment.unloaded:
        return f"{name} played no match."
    if failures:
        return f"{name} {DID_NOT_FINISH}: it failed in {text.counted(len(failures), 'match')}."
    for standing in summary.ranking:
        if (
            standing.agent == name
            and standing.status == FINISHED
            and summary.rankings[0].comparison
        ):
            field = len(summary.rankings[0].finishers)
            score, _ = text.signed_percents(standing.score, standing.low, standing.high)
            return (
                f"{name} ranked {standings.rank(standing)} of {field:,}, with a score of {score}."
            )
    for board in summary.scoreboards[: len(summary.scoreboards) == 1]:
        for entry in (entry for entry in board.scores if entry.agent == name and entry.returns):
            aggregate, _ = text.with_interval(entry.aggregate, *entry.aggregate_interval)
            return f"{name} had an aggregate score of {aggregate}."
    return f"{name} had no errors."


def _advantages(name: str, group: GroupSummary) -> dict[int, float]:
    """By seed, as a share of the range."""
    solved, sign = group.group.solved, 1 if group.group.a.name == name else -1
    shares = sign * (solved.value_loss - group.final("average_loss")) / (solved.game.range or 1)
    return dict(zip(group.seeds, shares.tolist(), strict=True))


def _results(
    name: str, meetings: Mapping[str, Sequence[Group]], finished: Mapping[Group, GroupSummary]
) -> TextTable:
    rows = []
    for opponent, groups in meetings.items():
        by_seed = [_advantages(name, finished[g]) if g in finished else {} for g in groups]
        seeds = sorted(set.intersection(*map(set, by_seed)))
        matches = f"{sum(map(len, by_seed)):,} of {sum(len(g.seeds) for g in groups):,}"
        mean = error = np.nan
        if seeds:
            samples = np.array([[values[seed] for values in by_seed] for seed in seeds])
            (mean,), (error,) = mean_and_error(samples.mean(1, keepdims=True))
        advantage, interval = text.signed_percents(mean, mean - error, mean + error)
        rows.append((np.nan_to_num(mean, nan=np.inf), [opponent, advantage, interval, matches]))
    note = (
        "The advantage is the agent's mean payoff per round minus the game's value, as a "
        "percentage of the game's range, averaged over playing as A and as B. A match is missing "
        "if either player failed in it."
    )
    header = ["Opponent", "Advantage", "95% interval", "Matches"]
    played = naming.shared([group for groups in meetings.values() for group in groups])
    title = f"The hardest opponent first: {played}"
    return TextTable(title, header, [row for _, row in sorted(rows)], 1, note)


def _errors(experiment: Experiment, failures: Sequence[Failure]) -> list[dict[str, Any]]:
    return [
        {"failure": failure, "replay": _replay(experiment, failure.group, failure.seed)}
        for failure in first_of_each_kind(failures)
    ]


def _worst_match(
    experiment: Experiment,
    name: str,
    meetings: Mapping[str, Sequence[Group]],
    finished: Mapping[Group, GroupSummary],
) -> str:
    matches = (
        (advantage, group, seed)
        for groups in meetings.values()
        for group in groups
        if group in finished
        for seed, advantage in _advantages(name, finished[group]).items()
    )
    worst = min(matches, key=lambda match: match[0], default=None)
    return _replay(experiment, *worst[1:]) if worst else ""


def _replay(experiment: Experiment, group: Group, seed: int) -> str:
    return experiment.replays.get(group, "").replace(SEED, str(seed))
