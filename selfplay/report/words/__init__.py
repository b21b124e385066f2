"""The answer in words. Each sentence claims only what its interval supports."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from selfplay.analysis import Summary
from selfplay.analysis.groups import GroupSummary
from selfplay.analysis.verdict import stakes
from selfplay.common.text import counted, listed
from selfplay.report import naming
from selfplay.report.words import convergence, rankings
from selfplay.store.records import Experiment

MOST = 4  # rankings, sweeps or reasons put into words


def title(summary: Summary) -> str:
    groups, kind = summary.experiment.groups, summary.experiment.kind
    names = dict.fromkeys(group.solved.family or group.solved.name for group in groups)
    games = listed(list(names), most=3)
    if kind != "run":
        return f"A {kind} on {games}"
    a, b = groups[0].a.name, groups[0].b.name
    return f"{a} against {'itself' if a == b else b} on {games}"


def answer(summary: Summary) -> list[str]:
    """One short paragraph for each finding."""
    found = []
    contests = [(each.groups, rankings.about_ranking(each)) for each in summary.rankings]
    contests += [(each.groups, rankings.about_scores(each)) for each in summary.scoreboards]
    for played, sentences in contests[:MOST]:
        found.append(f"With {naming.shared(played)}: " * (len(contests) > 1) + " ".join(sentences))
    if len(contests) > MOST:
        found.append(f"The CSV files hold all {len(contests):,} rankings.")
    differing = naming.varying([sweep.group for sweep in summary.sweeps])
    found += [convergence.about_sweep(sweep, differing) for sweep in summary.sweeps[:MOST]]
    groups = featured(summary)
    if len(groups) == len(summary.experiment.groups) == 1:
        found += [convergence.about_verdict(groups[0]), convergence.about_gap(groups[0])]
    elif groups:
        noun = "group" if len(groups) == len(summary.pooled) else "self-play group"
        found += [convergence.about_verdicts(groups, noun), convergence.about_gaps(groups)]
    return found


def featured(summary: Summary) -> Sequence[GroupSummary]:
    """The groups whose convergence matters: in a contest, those of self-play."""
    alone = [g for g in summary.pooled if g.group.a.name == g.group.b.name]
    return alone if summary.scoreboards or (summary.rankings and alone) else summary.pooled


def caveats(summary: Summary) -> list[str]:
    """What is missing from the results, or might mislead."""
    return [*_missing(summary), *_misleading(summary.experiment)]


def _missing(summary: Summary) -> Iterator[str]:
    experiment = summary.experiment
    failed = len({(failure.group, failure.seed) for failure in experiment.failures})
    if summary.planned > summary.finished + failed:
        yield (
            f"Unfinished: {summary.finished:,} of {counted(summary.planned, 'match')} are done "
            f"({100 * summary.finished // summary.planned}%). Run the command again to go on."
        )
    if failed:
        learners = listed(list(dict.fromkeys(failure.learner for failure in experiment.failures)))
        yield (
            f"{failed:,} of {counted(summary.planned, 'match')} failed, through an error in "
            f"{learners}. Means cover only the matches that finished, which may not be typical."
        )
    skipped = defaultdict(list)
    for what, reason in experiment.skipped:
        skipped[reason].append(what)
    for reason, combinations in list(skipped.items())[:MOST]:
        yield f"Skipped {listed(combinations, most=3)}. {reason}"
    if len(skipped) > MOST:
        yield f"In all, {len(experiment.skipped):,} combinations were skipped. --json lists them."


def _misleading(experiment: Experiment) -> Iterator[str]:
    solutions = dict.fromkeys(group.solved for group in experiment.groups)
    games = {solved.name: solved for solved in solutions}
    if stretched := [name for name, one in games.items() if stakes(one) < one.game.range / 10]:
        yield (
            f"A few extreme entries stretch the range of {listed(stretched)}, so a small share "
            "of it may still be a large amount. Verdicts use a narrower margin."
        )
    if estimated := [name for name, one in games.items() if one.log]:
        yield (
            f"The numbers of {listed(estimated)} are estimated from a log, and the results take "
            "them as exact."
        )
        if len(games) == 1:
            notes = games[estimated[0]].game.notes
            yield from (note for note in notes if note.startswith("Estimated from"))  # V's interval
    if heuristic := dict.fromkeys(naming.classes(one) for one in solutions if not one.exact):
        yield (
            f"With {listed(list(heuristic))} policies the best response is a heuristic. So V is an "
            "estimate, and the Nash gap and regret are lower bounds."
        )
    entrants = (entrant for group in experiment.groups for entrant in (group.a, group.b))
    judged = (entrant for entrant in entrants if entrant.name not in experiment.population)
    if free := dict.fromkeys(entrant.name for entrant in judged if entrant.leaves_class):
        yield (
            "A learner that reads x, or remembers past moves, may leave its policy class "
            f"({listed(list(free))}). It is judged on what it played, so it may do better than V, "
            "and its regret may be negative."
        )
    if any(group.on_slices for group in experiment.groups):
        yield (
            "Play that may vary inside a bin is known only on slices of the bin. A best response "
            "could gain more between them, so its Nash gap and regret are lower bounds."
        )
    if experiment.workers:
        hosts = [
            f"{host} ({', '.join(map(' '.join, versions.items()))})"
            for host, versions in experiment.workers
        ]
        yield (
            f"Some workers had other versions than the driver: {listed(hosts)}. Their matches may "
            "differ in the last bits from those of a later run."
        )
