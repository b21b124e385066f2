"""Groups that differ only in the value of one agent option."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from selfplay.analysis.groups import GroupSummary
from selfplay.store.records import Entrant, Group


class Sweep(NamedTuple):
    option: str
    a: str  # the agents' names, with "…" for the option's value
    b: str
    points: dict[float | str, GroupSummary]

    @property
    def first(self) -> GroupSummary:
        """One of the groups, for what they share."""
        return next(iter(self.points.values()))

    @property
    def group(self) -> Group:
        return self.first.group


def sweeps_of(summaries: Iterable[GroupSummary]) -> tuple[Sweep, ...]:
    """Options that vary in both seats at once or, failing that, in one seat."""
    found: dict[Hashable, Sweep] = {}
    for summary in summaries:
        group = summary.group
        for option, value, a, b in _readings(group):
            key = (option, a, b, group.solved.name, group.solved.policies, group.settings)
            found.setdefault(key, Sweep(option, a, b, {})).points[value] = summary
    by_option = defaultdict(list)
    for sweep in found.values():
        if len(sweep.points) > 1:
            by_option[sweep.option].append(sweep)
    return tuple(
        sweep
        for sweeps in by_option.values()
        for sweep in [s for s in sweeps if s.a == s.b] or sweeps
    )


def _readings(group: Group) -> Iterator[tuple[str, float | str, str, str]]:
    """Each way to see the group as one point of a sweep."""
    a, b = group.a, group.b
    for option, value in a.options.items():
        yield option, value, _blanked(a, option), b.title
        if b.options.get(option) == value:
            yield option, value, _blanked(a, option), _blanked(b, option)
    for option, value in b.options.items():
        yield option, value, a.title, _blanked(b, option)


def _blanked(entrant: Entrant, option: str) -> str:
    return re.sub(rf"(\b{re.escape(option)}\s*=)[^,:]*", r"\1…", entrant.title)
