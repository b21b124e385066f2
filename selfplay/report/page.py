"""report.html, with its figures and LaTeX tables beside it."""

import base64
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from selfplay.analysis import Summary
from selfplay.analysis.leagues import Certificate, Decision
from selfplay.analysis.ranking.methods import METHODS
from selfplay.analysis.ranking.ranking import Ranking
from selfplay.common import text
from selfplay.common.text_table import TextTable
from selfplay.games.solving.slices import Slices
from selfplay.report import Subject, latex, naming, standings, tables, words
from selfplay.report.brief import brief_of
from selfplay.report.entrants import write_entrant_pages
from selfplay.report.figures import gallery_of
from selfplay.report.rendering import render
from selfplay.report.saving import saving
from selfplay.store.records import SolvedGame

MOST_ROWS = 200
MOST_ITEMS = 20  # rankings, games or rules


def write_page(summary: Summary, folder: Path) -> Path:
    experiment, featured = summary.experiment, summary.featured
    ranked = [ranking for ranking in summary.rankings if ranking.standings]
    shown = ranked[:MOST_ITEMS]
    rankings = [standings.ranking_table(ranking, MOST_ROWS) for ranking in shown]
    parts = list(map(_part_tables, shown))
    scores = [standings.population_table(b, MOST_ROWS) for b in summary.scoreboards[:MOST_ITEMS]]
    groups = [tables.groups_table(featured, MOST_ROWS)] if featured else []
    holdout = tables.holdout_tables(featured, MOST_ROWS)
    games: dict[str, dict[tuple[str, str], SolvedGame]] = defaultdict(dict)
    for group in experiment.groups:
        solved = group.solved
        games[solved.family or solved.name].setdefault(solved.policies, solved)
    wide = {"ranking": rankings, "population": scores, "holdout": holdout}
    paper = [latex.one_tabular(tables.paper_table(summary, MOST_ROWS), "Rate")] if featured else []
    others = len(featured) < len(summary.pooled)
    return _write(
        "report.html",
        summary,
        folder,
        {name: list(map(latex.tabular, shown)) for name, shown in wide.items()} | {"groups": paper},
        rankings=list(zip(rankings, parts, strict=True)),
        more_rankings=len(ranked)
        - len(shown)
        + sum(max(len(r.parts) - MOST_ITEMS, 0) for r in shown),
        scores=scores,
        groups=groups,
        self_play=words.about_convergence(summary) if ranked or scores else [],
        every_group=[tables.groups_table(summary.pooled, MOST_ROWS)] if others else [],
        games=[_game(list(solved.values())) for solved in list(games.values())[:MOST_ITEMS]],
        more_games=max(len(games) - MOST_ITEMS, 0),
        experiment=experiment,
        methods=METHODS,
        entrants=write_entrant_pages(summary, folder),
    )


def write_ranking_page(subject: Ranking | Certificate | Decision, folder: Path) -> Path:
    """A league may have a ranking, and has tables of its own if it does not."""
    if isinstance(subject, Ranking):
        assert subject.comparison
        shown = [standings.leaderboard(subject, MOST_ROWS)]
        shown += [standings.ranking_table(subject, MOST_ROWS)] * (subject.battles > 0)
        for_latex = {"ranking": list(map(latex.tabular, shown))}
        evolution = subject.comparison.evolution
        values = {"by_method": shown[1:], "evolution": evolution, "methods": subject.methods}
    else:
        main = brief_of(subject, MOST_ROWS, MOST_ROWS).tables
        for_latex, values = {"results": list(map(latex.tabular, main))}, {}
    if isinstance(subject, Decision):
        return _write("comparison.html", subject, folder, for_latex, played=subject)
    template = "league.html" if isinstance(subject, Certificate) else "ranking.html"
    contexts = _part_tables(subject)
    return _write(template, subject, folder, for_latex, contexts=contexts, played=subject, **values)


def _part_tables(whole: Ranking | Certificate) -> list[TextTable]:
    return [
        (standings.ranking_table if part.groups else standings.leaderboard)(part, MOST_ROWS)
        for part in list(whole.parts.values())[:MOST_ITEMS]
    ]


def _write(
    template: str,
    subject: Subject,
    folder: Path,
    for_latex: Mapping[str, Sequence[str]],
    **values: Any,
) -> Path:
    plates, note = gallery_of(subject)
    drawn = [plate.draw() for plate in plates]
    with saving([(figure, folder / p.name) for figure, p in zip(drawn, plates, strict=True)]):
        # Imported while helpers save the figures, since pyarrow and pandas take a while to load.
        from selfplay.report.data import write_data

        files = [path.name for path in write_data(subject, folder)]
    for name, shown in for_latex.items():
        if shown:
            (folder / f"{name}.tex").write_bytes("\n".join(shown).encode())
            files.append(f"{name}.tex")
    figures = [
        {
            "plate": plate,
            "png": base64.b64encode((folder / f"{plate.name}.png").read_bytes()).decode(),
            "width": round(128 * figure.get_figwidth()),
        }
        for plate, figure in zip(plates, drawn, strict=True)
    ]
    values |= {"figures": figures, "figures_note": note, "files": sorted(files)}
    path = folder / "report.html"
    path.write_bytes(
        render(template, brief=brief_of(subject, MOST_ROWS, MOST_ROWS), **values).encode()
    )
    return path


def _game(solutions: Sequence[SolvedGame]) -> dict[str, Any]:
    first, game = solutions[0], solutions[0].game
    grid = game.grid
    low, high = sorted(map(game.in_own_sense, game.extremes))
    extent = text.span(low, high, lambda end: text.precise(end, game.range * 1e-4))
    facts = [f"A family of games. The first, {first.name}, has"] if first.family else []
    facts.append(
        f"{grid} and {len(game.actions_a):,} × {len(game.actions_b):,} actions. "
        f"A {'maximises' if game.sense == 'payoff' else 'minimises'} a {game.sense} that runs "
        f"from {extent}, a range of {text.number(game.range, 5)}."
    )
    for seat, view in zip("AB", game.views, strict=True):
        if len(view.seen) < len(grid.features):
            seen = text.listed([grid.features[axis].name for axis in view.seen])
            facts.append(f"{seat} sees {f'only {seen}' if seen else 'nothing of the context'}.")
    for solved in solutions:
        value = naming.equation(solved).replace("V from", "V is only known to lie from")
        proved = f". It is proved to lie from {naming.bounds(solved)}" * (not solved.exact)
        facts.append(f"With {naming.classes(solved)} policies, {value}{proved}.")
    if grid.continuous:
        fine = " × ".join(f"{size:,}" for size in Slices(game.grid).grid.shape)
        facts.append(
            f"Regret is against the best policy of the class that switches on a grid of {fine} "
            "slices. The Nash gap allows switches anywhere, unless it is marked as a lower bound."
        )
    return {
        "name": first.family or first.name,
        "facts": facts,
        "source": game.source,
        "notes": game.notes,
        "rules": [each for solved in solutions for each in tables.rules_tables(solved, MOST_ITEMS)],
    }
