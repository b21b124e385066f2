"""What round-robins and scores against a population share: who failed, and which seeds count."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from selfplay.analysis.groups import GroupSummary
from selfplay.common.arrays import Floats
from selfplay.store.records import Failure, Group

FINISHED, DID_NOT_FINISH = "finished", "did not finish"
Finished = Mapping[Group, GroupSummary]


def agents_of(groups: Iterable[Group]) -> list[str]:
    return list(dict.fromkeys(entrant.name for group in groups for entrant in (group.a, group.b)))


def reasons_of(
    groups: Sequence[Group], failures: Mapping[Group, Sequence[Failure]]
) -> dict[str, str]:
    """For each agent that failed in one of the groups, its first error."""
    reasons: dict[str, str] = {}
    for group in groups:
        for failure in failures.get(group, ()):
            when = f"in round {failure.round:,} " if failure.round else ""
            reasons.setdefault(failure.learner, f"{failure.error} ({when}on {group.solved.name})")
    return reasons


def whole_seeds(groups: Sequence[Group], finished: Finished) -> tuple[int, ...]:
    """The seeds in which all the groups have finished. No other seed counts."""
    if not groups or any(group not in finished for group in groups):
        return ()
    drawn = [set(finished[group].seeds) for group in groups if group.seed_matters]
    return tuple(sorted(set.intersection(*drawn))) if drawn else groups[0].seeds


def losses_by_seed(groups: Sequence[Group], finished: Finished, seeds: Sequence[int]) -> Floats:
    """A's average loss, shaped [seed, group].

    Where no seed can change anything, two equal rows stand for them all, and give an error of 0.
    """
    rows = len(seeds) if any(group.seed_matters for group in groups) else 2
    losses = np.empty((rows, len(groups)))
    for column, group in zip(losses.T, groups, strict=True):
        finals = finished[group].final("average_loss")
        by_seed = dict(zip(finished[group].seeds, finals, strict=True))
        column[:] = [by_seed[seed] for seed in seeds] if group.seed_matters else finals[0]
    return losses
