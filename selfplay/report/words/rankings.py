"""Who came first, in words: in a round-robin, against a population, or in a table of results."""

import math
from collections.abc import Callable, Iterator
from operator import attrgetter

from scipy.sparse.csgraph import connected_components

from selfplay.analysis.intervals import LEVEL
from selfplay.analysis.ranking.population import BOTS, Score, Scoreboard
from selfplay.analysis.ranking.ranking import Ranking
from selfplay.common import text
from selfplay.common.text import counted, listed, percent, quoted, signed_percent
from selfplay.report import naming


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
        drawn = any(group.seed_matters for group in ranking.groups)
        judges = f"{seeds:,} seeds cannot" if drawn else "the scores do not"
        if math.isnan(first.low):
            yield f"{first.agent} scored highest, but one seed cannot separate the agents."
        elif first.tied_with:
            yield (
                f"There is no clear winner: {first.agent} scored highest, but {judges} separate it "
                f"from {listed(first.tied_with, most=4)}."
            )
        else:
            score, _ = text.signed_percents(first.score, first.low, first.high)
            sure = ", the same for every seed" * (not drawn)
            yield f"{first.agent} won, with an advantage over V of {score} of the range{sure}."
        unbeaten = [standing.agent for standing in standings if standing.nash_rank == 1]
        rivals = [
            standing.agent
            for standing in standings
            if standing.nash_rank > 1 and standing.nash_average_high == 0
        ]
        doubt = f", but {listed(rivals, most=4)} could also be first, within sampling error" * bool(
            rivals
        )
        yield f"On the mean results, Nash averaging puts {listed(unbeaten)} first{doubt}."
        if ranking.comparison.cycle:
            yield about_cycle(ranking)
        if seeds < ranking.planned_seeds:
            yield (
                f"The ranking uses only the {seeds:,} of {ranking.planned_seeds:,} seeds in which "
                "every pairing has finished."
            )
    elif standings:
        yield f"Only {standings[0].agent} finished."
    else:
        yield "There is no ranking: it needs two agents, and a seed with every pairing finished."


def about_scores(board: Scoreboard) -> Iterator[str]:
    if scored := [score for score in board.scores if score.returns]:
        best = scored[0]
        low, high = best.aggregate_interval
        aggregate, _ = text.with_interval(best.aggregate, low, high)
        subject = "had the highest aggregate score," if scored[1:] else "had an aggregate score of"
        rivals = board.rivals
        doubt = f", but is not significantly ahead of {listed(rivals, most=4)}" * bool(rivals)
        field = counted(len(board.opponents), "opponent")
        yield f"Against {field}, {best.agent} {subject} {aggregate}{doubt}."
    else:
        yield "There are no scores: an agent needs a seed in which it has met every opponent."
    if board.left_out:
        yield (
            "These opponents failed, and are left out of every score: "
            f"{listed(list(board.left_out))}."
        )


def place_among_bots(score: Score) -> str:
    """Such as "3 (2–4)", with the places at the ends of the aggregate's interval."""
    if not score.returns:
        return text.MISSING
    low, high = score.aggregate_interval
    place, worst, best = (
        1 + sum(bot > end for bot in BOTS) for end in (score.aggregate, low, high)
    )
    return f"{place} ({best}–{worst})" if best < worst else str(place)


def amount_in(ranking: Ranking) -> Callable[[float], str]:
    """How to write an advantage: as points of the range or the win rate, or as a score."""
    whole = ranking.comparison.table.span if ranking.comparison else 1
    return text.signed if ranking.unit == "score" else lambda amount: signed_percent(amount / whole)


def headline(results: Ranking) -> str:
    """One sentence on who is the best, which claims no more than the results show."""
    assert results.comparison
    first = results.standings[0]
    mix = [
        f"{standing.agent} ({percent(standing.nash_weight)})"
        for standing in results.standings
        if standing.nash_weight
    ]
    if not results.comparison.table.has_errors:
        who = f"a mix of {listed(mix, most=8)}" if mix[1:] else first.agent
        return (
            f"In this table nobody beats {who}, but the table gives no numbers of games, so that "
            "may be due to chance."
        )
    if results.winner is not None:
        return f"{first.agent} is the best, with a probability of {text.chance(first.chance_best)}."
    if mix[1:] and first.agent in results.cycle:
        return (
            "No single entrant is the best, because they beat each other in a cycle. The Nash "
            f"mixture is {listed(mix)}."
        )
    return f"There is no clear winner: the best may be {contenders(results)}."


def contenders(results: Ranking, most: int = 4) -> str:
    """Those likeliest to be the best, with their chances."""
    likely = sorted(results.standings, key=attrgetter("chance_best"), reverse=True)
    likely = likely[:2] + [standing for standing in likely[2:most] if standing.chance_best >= 0.05]
    names = [f"{standing.agent} ({text.chance(standing.chance_best)})" for standing in likely]
    if (rest := 1 - sum(standing.chance_best for standing in likely)) >= 0.05:
        names.append(f"another ({text.chance(rest)})")
    return listed(names, last=" or ")


def results_caveats(ranking: Ranking) -> list[str]:
    """What has to be known before the ranking is read."""
    assert ranking.comparison
    parts = connected_components(ranking.comparison.table.met)[0]
    return [
        f"The entrants fall into {parts:,} sets that never met each other. The results say nothing "
        "about the order of entrants from different sets."
    ] * (parts > 1)


def results_details(ranking: Ranking) -> list[str]:
    return [" ".join(said) for said in (_about_cycles(ranking), _about_method(ranking)) if said]


def _about_cycles(ranking: Ranking) -> list[str]:
    assert ranking.comparison
    comparison = ranking.comparison
    if len(ranking.finishers) < 3:
        return []
    chance, said = comparison.chance_of_cycles, []
    if comparison.cycle:
        said.append(about_cycle(ranking))
    elif chance >= LEVEL:
        said.append(
            "Some entrants beat each other in a cycle, but the results do not show which ones."
        )
    elif comparison.table.has_errors:
        known = f": the probability that one exists is {text.chance(chance)}" * (chance >= 0)
        said.append(f"The results show no cycle{known}.")
    else:
        said.append("There is no cycle.")
    if comparison.unexplained >= 0 and (comparison.cycle or chance >= LEVEL):
        by_chance = (
            f", where sampling noise alone would leave {percent(comparison.unexplained_by_chance)}"
        )
        said.append(
            f"The ratings leave {percent(round(comparison.unexplained, 4))} of the variation in "
            f"the results unexplained{by_chance * comparison.table.has_errors}."
        )
    return said


def about_cycle(ranking: Ranking) -> str:
    assert ranking.comparison
    table, links = ranking.comparison.table, ranking.comparison.links()
    wins = (f"beats {table.entrants[link[1]]} ({margin_of(ranking, link)})" for link in links)
    return f"In the strongest cycle, {table.entrants[links[0][0]]} {', which '.join(wins)}."


def margin_of(ranking: Ranking, link: tuple[int, int]) -> str:
    """One entrant's advantage over another, with the battles behind it if they were counted."""
    assert ranking.comparison
    table = ranking.comparison.table
    battles = f" in {counted(table.battles[link], 'battle')}" * (ranking.battles > 0)
    return amount_in(ranking)(table.advantages[link]) + battles


def _about_method(ranking: Ranking) -> list[str]:
    assert ranking.comparison
    table, said = ranking.comparison.table, []
    if ranking.seat_advantage is not None:
        said.append(
            f"Playing as {quoted(ranking.seat)} is worth {ranking.seat_advantage:+.0f} rating "
            "points, and the ranking adjusts for that."
        )
    if ranking.cluster is not None:
        said.append(
            f"Battles with the same {quoted(ranking.cluster)} are correlated, so the intervals "
            "were widened."
        )
    if (column := ranking.comparison.passed_over) is not None:
        said.append(
            f"The column {quoted(column)} is associated with the results. It was not used to "
            "cluster the battles, because it may just restate their outcomes. If it was known "
            "before each battle, and battles with the same value are correlated, name it with "
            "--column cluster=NAME."
        )
    if table.unmet_pairs:
        said.append(
            f"{table.unmet_pairs:,} of {math.comb(len(table.entrants), 2):,} pairs never met, and "
            "their results are predicted from the ratings."
        )
    if ranking.comparison.with_prior and not results_caveats(ranking):
        said.append(
            "Some entrants never lost to the rest, or never beat them, so their "
            "maximum-likelihood ratings are infinite. A weak prior keeps them finite."
        )
    return said
