"""Who failed, as a list: a line for each entrant, with its traceback behind it."""

from collections import defaultdict
from collections.abc import Sequence

from selfplay.analysis.ranking.league import LeagueRanking
from selfplay.common.text import counted, listed
from selfplay.common.text_table import Setback
from selfplay.store.records import Experiment, Failure

MOST_KINDS = 5  # of error, for one entrant


def failure_list(experiment: Experiment) -> list[Setback]:
    found = [
        Setback(f"{name} did not play: {_gist(why)}", f"{name} did not play: {why}")
        for name, why in experiment.unloaded.items()
    ]
    for name, own in by_learner(experiment.failures).items():
        first, *others = first_of_each_kind(own)
        when = f", first in round {first.round:,}" * bool(first.round)
        line = f"{name} failed in {counted(len(own), 'match')}{when}: {first.error}"
        told = [_told(first, more=len(own) - 1), *map(_told, others)]
        found.append(Setback(line, "\n\n".join(told)))
    return found


def skip_list(experiment: Experiment) -> list[Setback]:
    """The combinations of a study that cannot be played, by their reason."""
    skipped = defaultdict(list)
    for what, reason in experiment.skipped:
        skipped[reason].append(what)
    return [
        Setback(f"Skipped {listed(each, most=3)}. {reason}", "\n".join(each))
        for reason, each in skipped.items()
    ]


def by_learner(failures: Sequence[Failure]) -> defaultdict[str, list[Failure]]:
    found = defaultdict(list)
    for failure in failures:
        found[failure.learner].append(failure)
    return found


def first_of_each_kind(failures: Sequence[Failure]) -> list[Failure]:
    """One with a round comes before any that was only forfeited, and self-play comes last."""
    kinds: dict[str, Failure] = {}
    for failure in sorted(failures, key=lambda one: (not one.round, one.group.a is one.group.b)):
        kinds.setdefault(failure.error, failure)
    return list(kinds.values())[:MOST_KINDS]


def _told(failure: Failure, more: int = 0) -> str:
    group = failure.group
    when = f" round {failure.round:,} of" * bool(failure.round)
    others = f", and in {more:,} more" * bool(more)
    return (
        f"{failure.learner} failed in{when} the match {group.a.name} v {group.b.name} on "
        f"{group.solved.name} with seed {failure.seed}{others}:\n{failure.traceback.rstrip()}"
    )


def _gist(message: str) -> str:
    """Its first sentence."""
    first, stop, _ = message.partition("\n")[0].partition(". ")
    return first + stop.strip()


def league_failure_list(league: LeagueRanking) -> list[Setback]:
    found, others = [], list(league.failures)
    for dropout in league.dropouts:
        own = [one for one in league.failures if dropout.agent in (one.a, one.b)]
        others = [one for one in others if dropout.agent not in (one.a, one.b)]
        line = f"{dropout.agent} did not finish: {dropout.reason.rstrip('.')}."
        found.append(Setback(line, "\n\n".join(one.told for one in own[:MOST_KINDS]) or line))
    if others:
        line = (
            f"{counted(len(others), 'other battle' if found else 'battle')} failed, which the "
            f"bound counts against the mix. The first was {others[0].which}: {others[0].error}"
        )
        found.append(Setback(line, "\n\n".join(one.told for one in others[:MOST_KINDS])))
    return found
