"""Which figures a report has. A user's label never becomes a file's name, unless it is plain."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple, TypeVar

from matplotlib.figure import Figure

from selfplay.analysis import Summary, pairs
from selfplay.analysis.comparisons import Comparison
from selfplay.analysis.groups import GroupSummary
from selfplay.analysis.leagues import Certificate, Decision
from selfplay.analysis.ranking.ranking import Ranking
from selfplay.analysis.sweeps import Sweep
from selfplay.common.errors import InputError, unknown
from selfplay.report import Subject, naming
from selfplay.report.figures import (
    comparison,
    contests,
    curves,
    frequencies,
    league,
    players,
    strategy,
    trajectory,
)
from selfplay.report.figures.curves import MOST_LINES
from selfplay.report.figures.importance import importance_figure
from selfplay.report.figures.sweep import sweep_figure
from selfplay.report.style import Plate, as_html
from selfplay.store.records import Experiment

MOST_OF_A_KIND = 3
Item = TypeVar("Item")
_PATHS = {  # by whether mixes are played
    True: "The path of the latest strategies in the first seed, for as long as it can be followed.",
    False: "The path of the frequencies, as a mean over seeds.",
}


class Gallery(NamedTuple):
    plates: list[Plate]
    note: str  # what was left out


class Figures(Mapping[str, Figure]):
    """A report's figures by name. Each look-up draws a new matplotlib Figure."""

    def __init__(self, plates: Sequence[Plate]) -> None:
        self._draws = {plate.name: plate.draw for plate in plates}
        self._main = next((plate.name for plate in plates if not plate.folded), None)

    def plot(self, name: str | None = None) -> Figure:
        """By default, the figure that the report shows first."""
        if not self._draws:
            raise InputError("There is nothing to draw, since no match has finished.")
        if name is not None and name not in self._draws:
            raise unknown("figure", name, self._draws)
        return self[name or self._main or next(iter(self))]

    def html(self) -> str:
        """That figure, for a notebook."""
        return as_html(self.plot()) if self._draws else ""

    def __getitem__(self, name: str) -> Figure:
        if name not in self._draws:
            raise KeyError(f"There is no figure {name!r}. Choose from: {', '.join(self)}.")
        return self._draws[name]()

    def __iter__(self) -> Iterator[str]:
        return iter(self._draws)

    def __len__(self) -> int:
        return len(self._draws)

    def __repr__(self) -> str:
        return f"<Figures: {', '.join(self)}>"


def figures_of(subject: Subject) -> Figures:
    return Figures(gallery_of(subject).plates)


def gallery_of(subject: Subject) -> Gallery:
    if isinstance(subject, Decision):
        return Gallery([league.evidence_plate(subject)], "")
    if not isinstance(subject, Summary):
        of_league = league.league_plates(subject) if isinstance(subject, Certificate) else ()
        of_ranking = contests.ranking_plates(subject) if isinstance(subject, Ranking) else ()
        return Gallery([*of_league, *of_ranking], "")
    experiment, featured = subject.experiment, subject.featured
    ranked = [ranking for ranking in subject.rankings if ranking.comparison]
    boards = [board for board in subject.scoreboards if board.scores and board.scores[0].returns]
    sweeps = _sets(subject.sweeps, lambda sweep: (sweep.option, sweep.group.solved.name))
    compared, panels = subject.leading_comparisons, comparison.MOST_PANELS
    on_one_game = _sets(_best_first(_longest(featured)), _game_of)
    kinds = {
        "rankings": map(contests.ranking_plates, ranked),
        "sets of scores": map(contests.population_plates, boards),
        "sets of comparisons": (
            _comparison_plates(compared[start : start + panels])
            for start in range(0, len(compared), panels)
        ),
        "sets of sweeps": map(_sweep_plates, sweeps),
        "sets of curves": (_group_plates(experiment, groups) for groups in on_one_game),
    }
    plates, notes = [], []
    folded = ["sets of curves"] * bool(ranked or boards or compared)
    folded += ["sets of sweeps"] * bool(ranked or boards)
    for kind, sets in kinds.items():
        every = list(sets)
        for i, members in enumerate(every[:MOST_OF_A_KIND], 1):
            if kind in folded:
                members = (plate._replace(folded=True) for plate in members)
            plates += [p._replace(name=f"{p.name}-{i}") if i > 1 else p for p in members]
        if len(every) > MOST_OF_A_KIND:
            notes.append(f"Only the first {MOST_OF_A_KIND} of {len(every):,} {kind} are drawn.")
    if notes:
        notes.append("The CSV files hold everything.")
    if featured:
        samples = "seeds, or over a family's games" if subject.families else "seeds"
        of = " of self-play" * (len(featured) < len(subject.pooled))
        notes.insert(0, f"Curves{of} are means over {samples}, with pointwise 95% intervals.")
    return Gallery(plates, " ".join(notes))


def _sets(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    """Items that share a key, as many as one figure holds. Every key comes before any repeat."""
    alike = defaultdict(list)
    for item in items:
        alike[key(item)].append(item)
    parts = [
        (start, members[start : start + MOST_LINES])
        for members in alike.values()
        for start in range(0, len(members), MOST_LINES)
    ]
    return [members for _, members in sorted(parts, key=lambda part: part[0])]


def _longest(groups: Sequence[GroupSummary]) -> Iterable[GroupSummary]:
    """Of groups that differ only in their horizon, the longest, whose curves pass the others'."""
    longest: dict[Hashable, GroupSummary] = {}
    for summary in groups:
        group = summary.group
        key = (group.a.name, group.b.name, *(naming.traits(group) | {"rounds": ""}).values())
        if group.settings.rounds >= longest.get(key, summary).group.settings.rounds:
            longest[key] = summary
    return longest.values()


def _game_of(summary: GroupSummary) -> Hashable:
    return summary.group.solved.name, summary.group.solved.policies


def _best_first(groups: Iterable[GroupSummary]) -> Iterator[GroupSummary]:
    """Only where one figure cannot hold a game's groups, so that the first has the winner."""
    alike = defaultdict(list)
    for summary in groups:
        alike[_game_of(summary)].append(summary)
    for rivals in alike.values():
        yield from pairs.in_order(rivals, rivals[0].judged) if rivals[MOST_LINES:] else rivals


def _comparison_plates(comparisons: Sequence[Comparison]) -> Iterator[Plate]:
    caption = (
        f"The {naming.figure(comparisons[0].best)} of each agent. The legend has the best first."
    )
    if any(len(comparison.drawn_of(panel)) < len(panel.ranked) for panel in comparisons):
        caption += " Only the best options of each algorithm are drawn."
    yield Plate("comparison", caption, partial(comparison.comparison_figure, comparisons))


def _sweep_plates(sweeps: Sequence[Sweep]) -> Iterator[Plate]:
    judged, option = naming.figure(sweeps[0].first), sweeps[0].option
    caption = f"The final {judged} against {option}, with 95% intervals."
    yield Plate("sweep", caption, partial(sweep_figure, sweeps))


def _group_plates(experiment: Experiment, groups: Sequence[GroupSummary]) -> Iterator[Plate]:
    yield from _curve_plates(groups)
    if not groups[0].members:  # each game of a family has its own equilibrium
        yield from (plate._replace(folded=True) for plate in _strategy_plates(experiment, groups))


def _curve_plates(groups: Sequence[GroupSummary]) -> Iterator[Plate]:
    solved, judged = groups[0].group.solved, groups[0].judged
    drawn = solved.game.schedule is None
    inexact = " These are lower bounds." * (not all(summary.group.exact for summary in groups))
    bounded = " Solid lines are upper bounds, and dotted lines lower bounds."
    at_least = inexact + bounded * any(summary.gap_has_bounds for summary in groups)
    reading = " The dashed line shows the slope of 1/√n." * drawn
    reading += " A line that leaves by the bottom has reached 0, up to rounding."
    yield Plate(
        "loss",
        f"A's average {solved.game.sense} over the first n rounds, against the value V."
        + " V is an estimate here." * (not solved.exact),
        partial(curves.loss_figure, groups),
        folded=judged != "average_loss" and (judged != "nash_gap" or len(groups) > 1 or not drawn),
    )
    yield Plate(
        "gap",
        "The Nash gap of the frequencies, and of the latest strategies, which need not converge."
        + reading
        + at_least,
        partial(curves.gap_figure, groups),
        folded=judged != "nash_gap",
    )
    yield Plate(
        "latest-gap",
        f"The Nash gap of the latest strategies alone: the last iterate.{reading}{at_least}",
        partial(curves.latest_gap_figure, groups),
        folded=judged != "latest_gap",
    )
    yield Plate(
        "regret",
        "Each player's total regret, divided by √n: a level line is regret that grows as √n."
        + " It is against policies that switch on a fine grid." * solved.game.grid.continuous
        + inexact,
        partial(curves.regret_figure, groups),
        folded=judged not in ("regret_a", "regret_b"),
    )
    lowered = [measure.lower() for measure in groups[0].measures]  # some disks ignore case
    for place, measure in enumerate(groups[0].measures, 1):
        plain = re.fullmatch(r"[A-Za-z_]\w{0,40}", measure, re.ASCII)
        yield Plate(
            f"measure-{measure if plain and lowered.count(measure.lower()) == 1 else place}",
            f"The measure {measure} at each checkpoint.",
            partial(curves.measure_figure, groups, measure),
            folded=judged in groups[0].measures and measure != judged,
        )


def _strategy_plates(experiment: Experiment, groups: Sequence[GroupSummary]) -> Iterator[Plate]:
    solved = groups[0].group.solved
    game, best = solved.game, pairs.in_order(groups, groups[0].judged)[0]
    seats = cache(partial(players.players_of, experiment, best))
    which = " This is the best group." * (len(groups) > 1)
    if len(best.seeds) > players.MOST_SEEDS:
        which += f" It uses the first {players.MOST_SEEDS} seeds."
    which += " The equilibrium is an estimate." * (not solved.exact)
    which += " Play on a schedule need not approach any." * (game.schedule is not None)
    yield Plate(
        "frequencies",
        "How often each action was played"
        + ", at up to three of each player's own signals" * (game.grid.size > 1)
        + f". Dashed lines are one equilibrium; where there are others, play may go to any.{which}",
        lambda: frequencies.frequencies_figure(best, seats()),
    )
    # In a small game of finite contexts, the figure above has said it all.
    ordered = not {"tabular", "constant"}.issuperset(solved.policies)
    small = (
        game.grid.size < players.MOST_SIGNALS and max(game.loss.shape) <= frequencies.MOST_ACTIONS
    )
    if game.grid.continuous or ordered or not small:
        yield Plate(
            "strategy",
            "The final frequencies over the features that each player responds to, and one "
            "equilibrium"
            + ", as its mean on each bin" * game.grid.continuous
            + f". A jump is where policies switch.{which}",
            lambda: strategy.strategy_figure(best, seats()),
        )
    if len(game.grid.features) > 1 and any(any(own.values()) for own in solved.importance):
        yield Plate(
            "features",
            "How much each feature matters in the equilibrium: the chance that the action changes "
            "when that feature is taken from another context.",
            partial(importance_figure, solved),
        )
    drawn = trajectory.seats_drawn(game)
    apart = [[seat] for seat in drawn] if len(groups) > 3 else [drawn] * bool(drawn)
    paths = dict.fromkeys(_PATHS[summary.group.settings.plays_mixes] for summary in groups)
    for name, own in zip(("trajectory", "trajectory-b"), apart, strict=False):
        yield Plate(
            name,
            " ".join([*paths, "Each colour bar is stretched to fit its path."]),
            partial(trajectory.trajectory_figure, experiment, groups, own),
        )
