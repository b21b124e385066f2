"""The answer in words. Each sentence claims only what its interval supports."""

from collections.abc import Iterator

from selfplay.analysis import Summary
from selfplay.analysis.verdict import stakes
from selfplay.common.text import counted, listed
from selfplay.report import naming
from selfplay.report.words import comparisons, convergence, rankings
from selfplay.store.records import Experiment

MOST = 4  # rankings or sweeps put into words


def title(summary: Summary) -> str:
    groups, kind = summary.experiment.groups, summary.experiment.kind
    names = dict.fromkeys(group.solved.family or group.solved.name for group in groups)
    games = listed(list(names), most=3)
    if kind != "run":
        return f"A {kind} on {games}"
    a, b = groups[0].a.title, groups[0].b.title
    return f"{a} against {'itself' if a == b else b} on {games}"


def findings(summary: Summary) -> list[str]:
    """The answer, in one or two sentences, and then a paragraph for each further finding."""
    contests = [(each.groups, rankings.about_ranking(each)) for each in summary.rankings]
    contests += [(each.groups, rankings.about_scores(each)) for each in summary.scoreboards]
    if not contests:
        return about_convergence(summary) or ["No match has finished."]
    told = [
        (f"With {naming.shared(played)}: " * (len(contests) > 1) + next(said), *said)
        for played, said in contests[:MOST]
    ]
    (answer, *details), experiment = told[0], summary.experiment
    failed = {*experiment.unloaded, *(failure.learner for failure in experiment.failures)}
    if contests[1:]:
        answer += (
            f" That is the first of {len(contests):,} rankings, which are all in the CSV files."
        )
    elif out := failed.difference(experiment.population):
        answer += f" {counted(len(out), 'agent')} did not finish."
    return [answer, *(" ".join(said) for said in (details, *told[1:]) if said)]


def about_convergence(summary: Summary) -> list[str]:
    groups = summary.featured
    if len(groups) == len(summary.experiment.groups) == 1:
        return convergence.about_run(groups[0])
    if not groups:
        return []
    noun = "group" if len(groups) == len(summary.pooled) else "self-play group"
    differing = naming.varying([sweep.group for sweep in summary.sweeps])
    best = [convergence.about_sweep(sweep, differing) for sweep in summary.sweeps[:MOST]]
    verdicts = convergence.about_verdicts(groups, noun)
    if summary.comparisons:
        said = [*comparisons.about_comparisons(summary.comparisons), *best, verdicts]
    else:
        if len(best) != 1 or convergence.best_of(groups) not in summary.sweeps[0].points.values():
            best.insert(0, convergence.about_least_gap(groups))
        said = [f"{verdicts} {best[0]}".lstrip(), *best[1:]]
    return [*filter(None, said), *convergence.about_other_gap(groups)]


def caveats(summary: Summary) -> Iterator[str]:
    """What is missing from the results."""
    experiment = summary.experiment
    failed = len({(failure.group, failure.seed) for failure in experiment.failures})
    if summary.planned > summary.finished + failed:
        yield (
            f"Unfinished: {summary.finished:,} of {counted(summary.planned, 'match')} are done "
            f"({100 * summary.finished // summary.planned}%). Run the command again to resume."
        )
    if failed and not (summary.rankings or summary.scoreboards):  # which leave out who failed
        yield (
            f"{failed:,} of {counted(summary.planned, 'match')} failed. Means cover only the "
            "matches that finished, which may not be typical."
        )
    if experiment.tuning:
        yield from comparisons.tuning_caveats(experiment.tuning)


def cautions(experiment: Experiment) -> Iterator[str]:
    """What might mislead."""
    solutions = dict.fromkeys(group.solved for group in experiment.groups)
    games = {solved.name: solved for solved in solutions}
    if experiment.tuning:
        yield comparisons.about_tuning(experiment.tuning)
    if scheduled := [name for name, solved in games.items() if solved.game.schedule is not None]:
        yield (
            f"The contexts of {listed(scheduled)} follow a schedule. The regrets are exact. V, the "
            "equilibrium and the Nash gaps refer to the game whose contexts are drawn i.i.d. with "
            "the same frequencies, so play need not converge to them."
        )
    if stretched := [
        name for name, solved in games.items() if stakes(solved) < solved.game.range / 10
    ]:
        yield (
            f"A few extreme entries dominate the payoff range of {listed(stretched)}, so a small "
            "percentage of that range may still be a large amount. The verdicts therefore use a "
            "smaller tolerance."
        )
    if estimated := [name for name, solved in games.items() if solved.log]:
        yield (
            f"The payoffs of {listed(estimated)} are estimated from a log, and the results treat "
            "them as exact."
        )
        if len(games) == 1:
            notes = games[estimated[0]].game.notes
            yield from (note for note in notes if note.startswith("Estimated from"))  # V's interval
    if heuristic := dict.fromkeys(
        naming.classes(solved) for solved in solutions if not solved.exact
    ):
        yield (
            f"With {listed(list(heuristic))} policies the best response is a heuristic. So V is an "
            "estimate, and the Nash gap and regret are lower bounds."
        )
    entrants = (entrant for group in experiment.groups for entrant in (group.a, group.b))
    judged = (entrant for entrant in entrants if entrant.name not in experiment.population)
    if free := dict.fromkeys(entrant.title for entrant in judged if entrant.leaves_class):
        yield (
            "A learner that reads x, past moves or its opponent's mixed strategy may play outside "
            f"its policy class ({listed(list(free))}). It is judged on what it played, so it may "
            "do better than V, and its regret may be negative."
        )
    if any(group.on_slices for group in experiment.groups):
        yield (
            "A strategy that can vary within a bin of the context is measured only on a finite "
            "grid. A best response could gain more between the grid points, so the Nash gap and "
            "regret are lower bounds."
        )
    if experiment.workers:
        hosts = [
            f"{host} ({', '.join(map(' '.join, versions.items()))})"
            for host, versions in experiment.workers
        ]
        yield (
            f"Some workers had different library versions from the driver: {listed(hosts)}. Their "
            "matches may differ in the last bits from those of a later run."
        )
