"""Who came first, in words: in a round-robin, against a population, or in a table of results."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import attrgetter

from scipy.sparse.csgraph import connected_components

from selfplay.analysis.ranking.comparison import FEW_BATTLES, Comparison
from selfplay.analysis.ranking.population import Scoreboard
from selfplay.analysis.ranking.ranking import Ranking, Standing
from selfplay.common import text
from selfplay.common.text import counted, listed, number, percent, signed_percent, span
from selfplay.report import naming

MOST_REASONS = 10


def conditions(ranking: Ranking) -> str:
    if not ranking.groups:
        return ranking.name
    games = counted(len(ranking.games), "game") if len(ranking.games) > 1 else ""
    family = ranking.games[0] if not games and "game" in naming.varying(ranking.groups) else ""
    seeds = counted(len(ranking.seeds), "seed") if ranking.seeds else ""
    return ", ".join(filter(None, [games, family, naming.shared(ranking.groups), seeds]))


def about_ranking(ranking: Ranking) -> Iterator[str]:
    standings, seeds = ranking.finishers, len(ranking.seeds)
    if ranking.comparison:
        first = standings[0]
        score = f"{signed_percent(first.score)} of the range"
        bounds = f"95% interval {span(first.low, first.high, signed_percent)}"
        judges = f"{seeds:,} seeds cannot"
        if not any(group.seed_matters for group in ranking.groups):
            bounds, judges = "no seed can change that", "the scores do not"
        if math.isnan(first.low):
            yield f"{first.agent} scored highest, {score}, but one seed cannot tell agents apart."
        elif first.tied_with:
            yield (
                f"There is no clear winner: {first.agent} scored highest, {score} ({bounds}), but "
                f"{judges} tell it from {listed(first.tied_with)}."
            )
        else:
            yield f"{first.agent} won, with an advantage over V of {score} ({bounds})."
        unbeaten = [standing.agent for standing in standings if standing.nash_rank == 1]
        yield f"On the mean results, Nash averaging puts {listed(unbeaten)} first."
        if ranking.comparison.cycle:
            yield about_cycle(ranking.comparison, signed_percent)
        if seeds < ranking.planned_seeds:
            yield (
                f"The ranking uses only the {seeds:,} of {ranking.planned_seeds:,} seeds in which "
                "every pairing has finished."
            )
    elif standings:
        yield f"Only {standings[0].agent} finished."
    else:
        yield "There is no ranking: it needs two agents, and a seed with every pairing finished."
    yield from _about_dropouts({standing.agent: standing.reason for standing in ranking.dropouts})


def _about_dropouts(reasons: Mapping[str, str]) -> Iterator[str]:
    for agent, reason in list(reasons.items())[:MOST_REASONS]:
        yield f"{agent} did not finish: {reason.rstrip('.')}."
    if len(reasons) > MOST_REASONS:
        yield f"Nor did {listed(list(reasons)[MOST_REASONS:])}."


def about_scores(board: Scoreboard) -> Iterator[str]:
    if scored := [score for score in board.scores if score.returns]:
        best = scored[0]
        subject = "had the highest aggregate" if scored[1:] else "had an aggregate"
        yield (
            f"Against {counted(len(board.opponents), 'opponent')}, {best.agent} {subject}, "
            f"{number(best.aggregate, 4)}: a mean return of {number(best.mean.mean, 4)} a match, "
            f"less an exploitability of {number(best.exploitability, 4)} ({best.worst_opponent})."
        )
    else:
        yield "There are no scores: an agent needs a seed in which it has met every opponent."
    yield from _about_dropouts(
        {score.agent: score.reason for score in board.scores if score.reason}
    )
    if board.left_out:
        yield f"Opponents that failed count for nobody: {listed(list(board.left_out))}."


def amount_in(ranking: Ranking) -> Callable[[float], str]:
    """How to write an advantage: as points of the range or the win rate, or as a score."""
    whole = ranking.comparison.table.span if ranking.comparison else 1
    return text.signed if ranking.unit == "score" else lambda amount: signed_percent(amount / whole)


def about_results(results: Ranking) -> list[str]:
    assert results.comparison
    ranking, first = results.standings, results.standings[0]
    mix = [f"{p.agent} ({percent(p.nash_weight)})" for p in ranking if p.nash_weight > 0]
    said = f"{first.agent} comes first: nobody beats it."
    if len(mix) > 1:
        said = f"Nobody beats a mix of {listed(mix, most=8)}, so Nash averaging puts these first."
    if rivals := [p.agent for p in ranking if p.nash_weight == 0 and p.high == 0]:
        said += f" The intervals leave room there for {listed(rivals, most=4)}."
    (rated, top), (lasting, most) = (_highest(ranking, key) for key in ("rating", "alpha_rank"))
    error = f" ± {rated.rating_high - rated.rating:.0f}" if rated.rating_high > rated.rating else ""
    others = (
        f"The highest rating is that of {top}, {text.fixed(rated.rating, 1)}{error}. "
        f"α-rank gives the most to {most}, {percent(lasting.alpha_rank)}."
    )
    if all(abs(standing.rating) < 1e-6 for standing in ranking):
        others = "All ratings are equal."
    return [said, others, " ".join(about_transitivity(results.comparison, amount_in(results)))]


def _highest(ranking: Sequence[Standing], column: str) -> tuple[Standing, str]:
    """The first by this column, and the names of all that tie with it."""
    best = max(ranking, key=attrgetter(column))
    tied = [p.agent for p in ranking if getattr(p, column) > getattr(best, column) - 1e-4]
    return best, listed(tied, most=4)


def about_transitivity(comparison: Comparison, amount: Callable[[float], str]) -> Iterator[str]:
    if not math.isnan(comparison.unexplained):
        chance = f", where chance alone would leave {percent(comparison.unexplained_by_chance)}"
        yield (
            f"The ratings leave {percent(round(comparison.unexplained, 4))} of the variation in "
            f"the results unexplained{chance if comparison.table.noise else ''}."
        )
    if comparison.cyclic_triples > 0:
        yield (
            f"Of the triples in which each pair has a winner, {percent(comparison.cyclic_triples)} "
            "go round in a circle. With coin flips, 25% would."
        )
    yield about_cycle(comparison, amount) if comparison.cycle else "There is no cycle."


def about_cycle(comparison: Comparison, amount: Callable[[float], str]) -> str:
    table, links = comparison.table, comparison.links()
    wins = [f"beats {table.entrants[j]} ({amount(table.advantages[i, j])})" for i, j in links]
    doubtful = any(table.advantages[link] <= table.errors[link] for link in links)
    return (
        f"In the strongest cycle, {table.entrants[links[0][0]]} {', which '.join(wins)}."
        + " That may be chance: not every one of those wins is beyond its error." * doubtful
    )


def results_caveats(ranking: Ranking) -> list[str]:
    assert ranking.comparison
    table, found = ranking.comparison.table, []
    if table.unmet_pairs:
        pairs = math.comb(len(table.entrants), 2)
        thin = (
            f" A pair with under {FEW_BATTLES} battles is partly predicted." if table.noise else ""
        )
        found.append(
            f"{table.unmet_pairs:,} of {pairs:,} pairs never met. For Nash averaging and α-rank, "
            f"their results are predicted from the ratings.{thin}"
        )
    if (parts := connected_components(table.met)[0]) > 1:
        found.append(
            f"The entrants fall into {parts:,} sets that never met each other. The results say "
            "nothing about the order of entrants from different sets."
        )
    elif ranking.comparison.with_prior:
        found.append(
            "Some entrants never lost to the rest, so no finite ratings fit best. A weak prior "
            "holds them in."
        )
    if not table.noise:
        found.append("The results have no counts, so there are no intervals.")
    return found
