"""Who failed, as a list: a line for each entrant, with its traceback behind it."""

from collections import defaultdict
from collections.abc import Sequence

from selfplay.analysis.leagues import Decision, FailedBattle, Played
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
    for failure in sorted(
        failures, key=lambda item: (not item.round, item.group.a is item.group.b)
    ):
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


def league_failure_list(played: Played) -> list[Setback]:
    found = []
    for name, reason, failures in played.retired:
        line = f"{name} did not finish: {reason.rstrip('.')}."
        found.append(Setback(line, _in_full(failures) or line))
    explained = {failure for dropout in played.retired for failure in dropout.failures}
    if others := [failure for failure in played.failures if failure not in explained]:
        counts = "the bound counts against the mix"
        if isinstance(played, Decision):
            counts = "counts against both verdicts"
        line = (
            f"{counted(len(others), 'other battle' if found else 'battle')} failed, which "
            f"{counts}. The first was {others[0].which}: {others[0].error}"
        )
        found.append(Setback(line, _in_full(others)))
    return found


def _in_full(failures: Sequence[FailedBattle]) -> str:
    return "\n\n".join(failure.told for failure in failures[:MOST_KINDS])
