"""A game estimated from a log with one row per observed play."""

import math
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.common.text import counted, digits, listed, quoted
from selfplay.games.game import Game
from selfplay.games.logs.bootstrap import LEVEL, Plays, at_worst, interval
from selfplay.games.logs.minimax_test import equal_means_p
from selfplay.games.logs.plays import Log, read_log
from selfplay.games.policies import classes_of
from selfplay.games.solving.value import Solution, solve_classes
from selfplay.games.tables.cells.files import (
    TABLES,
    as_argument,
    is_table,
    located,
    names_of,
    naming,
)
from selfplay.games.tables.cells.options import Reading
from selfplay.games.tables.cells.questions import Keywords, settled
from selfplay.games.tables.layout.charts import mirrored
from selfplay.games.tables.opening import Sheets, opened
from selfplay.games.tables.roles.axes import Layout

FEW_PLAYS = 5
_NAMED = 10  # cells in a sentence


@dataclass(frozen=True, eq=False)
class Estimate:
    """A game that `sp.estimate` estimated from a log, and what the log says about its players.

    Attributes:
        game: The estimated `Game`.
        counts: The number of plays of each entry, shaped like the game's tensor.
        policies: The names of the two policy classes.
        value_loss, value_payoff: The estimated game's value, as A's loss and as A's payoff.
        interval: A 95% bootstrap confidence interval for `value_loss`.
        exploitability_a, exploitability_b: How much worse than the value each player's observed
            strategy does against a best response. Both use the class `tabular`.
        nash_gap: The sum of the two exploitabilities.
        minimax_p_a, minimax_p_b: For each player, the p-value of the null hypothesis that its
            strategy makes the opponent indifferent among the actions that the opponent uses, as at
            an equilibrium. It is None if the log has too few plays for the test, or if `pooled`.
        missing: The entries that have no plays.
        sparse: The entries that have one to four plays.
        strategy_a, strategy_b: The recommended strategies. They are an equilibrium if no entry is
            missing. Otherwise each is optimal if every missing entry is the log's worst outcome for
            that player.
        guarantees: The most that A loses with `strategy_a`, and the least that `strategy_b` makes
            it lose, if the observed entries' means are right.
        cautious: For A and for B, the `Solution` that its recommended strategy comes from.
        pooled: Whether each play also counted with the seats swapped, under `symmetric=True`.
        exact: Whether both classes have exact best responses. The interval holds either way.

    Example:
        >>> import pandas as pd
        >>> found = sp.estimate(pd.DataFrame({"a": [*"LLR"], "b": [*"LRL"], "loss": [0, 1, 1]}))
        >>> found.missing
        ("a='R', b='R'",)
    """

    game: Game
    counts: Ints
    policies: tuple[str, str]
    value_loss: float
    interval: tuple[float, float]
    exploitability_a: float
    exploitability_b: float
    missing: tuple[str, ...]
    sparse: tuple[str, ...]
    cautious: tuple[Solution, Solution]
    minimax_p_a: float | None = None
    minimax_p_b: float | None = None
    pooled: bool = False
    exact: bool = True

    @property
    def value_payoff(self) -> float:
        return 0.0 - self.value_loss

    @property
    def nash_gap(self) -> float:
        return self.exploitability_a + self.exploitability_b

    @property
    def strategy_a(self) -> Floats:
        """The strategy recommended to A. It assumes the worst of every entry with no data."""
        return self.cautious[0].strategy_a

    @property
    def strategy_b(self) -> Floats:
        return self.cautious[1].strategy_b

    @property
    def guarantees(self) -> tuple[float, float]:
        """The most that A loses by `strategy_a`, and the least that `strategy_b` makes it lose."""
        for_a, for_b = self.cautious
        return (
            for_a.value_loss if for_a.certified else for_a.bounds[1],
            for_b.value_loss if for_b.certified else for_b.bounds[0],
        )

    def guarantee_sentence(self, seat: int) -> str:
        game = self.game
        value = game.in_own_sense(self.guarantees[seat])
        at_least = (game.sense == "payoff") == (seat == 0)
        shown = f"{value:.{digits(value, game.range, 6)}g}"
        return (
            f"With this strategy, A's {game.sense} is at {'least' if at_least else 'most'} {shown} "
            "on average, even if each entry with no data is the log's worst outcome for "
            f"{'AB'[seat]}."
        )

    def play(self) -> list[dict[str, Any]]:
        """Compare the observed play with the recommended strategies.

        Returns:
            A dict for each `player`, `context` and `action`. It has the number of `plays`, the
            `observed` and the `optimal` probability, and the `mean` outcome for A.
        """
        game, records = self.game, []
        counts = self.counts.reshape(game.flat_loss.shape)
        outcomes = counts * game.in_own_sense(game.flat_loss)
        sides = ("A", 2, game.actions_a, self.strategy_a), ("B", 1, game.actions_b, self.strategy_b)
        for player, other, actions, strategy in sides:
            plays, totals = counts.sum(other), outcomes.sum(other)
            optimal = strategy.reshape(plays.shape)
            occurring = np.flatnonzero(plays.any(1)).tolist()
            for cell, action in product(occurring, range(len(actions))):
                count = int(plays[cell, action])
                records.append(
                    {
                        "player": player,
                        "context": game.grid.label(cell),
                        "action": actions[action],
                        "plays": count,
                        "observed": count / int(plays[cell].sum()),
                        "optimal": float(optimal[cell, action]),
                        "mean": float(totals[cell, action]) / count if count else None,
                    }
                )
        return records

    def summary(self) -> dict[str, Any]:
        """Collect the findings in a form that JSON can hold.

        Returns:
            A dict, which gives the value, its interval and the guarantees both as losses and as
            payoffs.
        """
        low, high = self.interval
        return {
            "plays": int(self.counts.sum()),
            "value_loss": self.value_loss,
            "value_payoff": self.value_payoff,
            "exact": self.exact,
            "level": LEVEL,
            "interval_loss": [low, high],
            "interval_payoff": [0.0 - high, 0.0 - low],
            "guarantees_loss": list(self.guarantees),
            "guarantees_payoff": [0.0 - loss for loss in self.guarantees],
            "exploitability_a": self.exploitability_a,
            "exploitability_b": self.exploitability_b,
            "nash_gap": self.nash_gap,
            "minimax_p_a": self.minimax_p_a,
            "minimax_p_b": self.minimax_p_b,
            "missing_cells": list(self.missing),
            "sparse_cells": list(self.sparse),
        }

    def sentences(self) -> list[str]:
        game = self.game
        low, high = sorted(map(game.in_own_sense, self.interval))
        places = _digits(low, high)
        features = ", ".join(feature.name for feature in game.grid.features)
        certainty = (
            "since pooling the seats makes the game fair"
            if self.pooled and high - low <= 1e-9 * game.range
            else f"with a {LEVEL:.0%} bootstrap interval from {low:.{places}g} to {high:.{places}g}"
        )
        sentences = [
            f"Estimated from {self.counts.sum():,} plays, "
            f"{f'with {features} as the context' if features else 'with no context'}. "
            f"V for {' against '.join(dict.fromkeys(self.policies))} is "
            f"{'' if self.exact else 'put by a heuristic at '}a {game.sense} of "
            f"{game.in_own_sense(self.value_loss):.{places}g}, {certainty}.",
            f"The observed play has a Nash gap of {self.nash_gap:.3g}: against a best response, A "
            f"would do {self.exploitability_a:.3g} worse than in equilibrium, and B "
            f"{self.exploitability_b:.3g} worse.",
        ]
        if not self.pooled:
            sentences.append(
                " ".join(map(_test_sentence, "AB", "BA", (self.minimax_p_a, self.minimax_p_b)))
            )
        if self.missing:
            fill = (
                "what the two entrants' other results predict"
                if self.pooled
                else "the mean outcome of its context"
            )
            sentences.append(
                f"No data for {_listed(self.missing)}. The game gives such an entry {fill}. "
                "The interval and the advice allow it any outcome that the log holds."
            )
        if self.sparse:
            sentences.append(
                f"Fewer than {FEW_PLAYS} plays for {_listed(self.sparse)}. The interval cannot "
                "allow for outcomes more extreme than any in the log."
            )
        return sentences

    def __repr__(self) -> str:
        return "\n".join(self.sentences())


def estimate(path: Any, policies: Any = "tabular", seed: int = 0, **reading: Any) -> Estimate:
    """Estimate a game from a log of observed plays, with a confidence interval for its value.

    Each entry of the game is the mean outcome of its plays. Each context's probability is its share
    of the plays.

    Args:
        path: A file or a data frame with one row for each play.
        policies: The policy classes for the value and its interval, as in `sp.solve`.
        seed: The seed of the random draws for the interval and the tests.
        **reading: The keywords of `sp.load_game` that say how to read a table.

    Returns:
        An `Estimate`, with the game, the interval, and tests of whether the players play minimax.

    Example:
        >>> import pandas as pd
        >>> log = pd.DataFrame({"Shot": [*"LLRR"] * 9, "Dive": [*"LRLR"] * 9})
        >>> log["Result"] = np.where(log["Shot"] == log["Dive"], "Saved", "Goal")
        >>> found = sp.estimate(log, columns={"a": "Shot", "b": "Dive"}, win="Goal")
        >>> found.value_payoff
        0.5
    """
    if not is_table(path):
        raise InputError(
            "A log must be a table: a data frame, or a file in one of the formats "
            f"{', '.join(TABLES)}. {path!s:.60} is neither."
        )
    source = located(path)
    name, title = names_of(source)
    sheets: Sheets = {}

    def read(given: Keywords) -> tuple[Log, Plays]:
        with opened(source, Reading.of(given), sheets) as (sheet, said):
            return (log := read_log(sheet, said, title)), _plays(log)

    call = f"sp.estimate({as_argument(source)}"
    log, plays = settled(read, reading, lambda found: found[0].meaning(), call)
    with naming(source):
        layout = log.layout
        losses = plays.losses().reshape(layout.shape)
        fields = layout.fields()
        fields[log.sense] = losses if log.sense == "loss" else -losses
        game = Game(
            **fields,
            probs=(plays.visits / plays.visits.sum()).reshape(layout.shape[:-2]),
            name=name,
            source=f"The log in {title}.",
        )

    classes = classes_of(game, policies)
    solution = solve_classes(game, classes)
    for_a, for_b = (
        at_worst(plays, game, classes, seat) if plays.missing.any() else solution for seat in (0, 1)
    )
    low, high = interval(plays, game, classes, (for_a, for_b), seed)
    once = True if log.total is None else np.triu(np.ones(layout.shape[-2:], dtype=bool), 1)
    found = Estimate(
        game,
        np.bincount(log.cells, minlength=losses.size).reshape(layout.shape),
        solution.policies,
        solution.value_loss,
        (min(low, solution.value_loss), max(high, solution.value_loss)),
        *_exploitability(game, plays.counts),
        _described(layout, plays.missing & once),
        _described(layout, (plays.counts > 0) & (plays.counts < FEW_PLAYS) & once),
        (for_a, for_b),
        *_minimax_tests(log, seed),
        pooled=log.total is not None,
        exact=solution.exact,
    )
    notes = [log.notes[0], *found.sentences(), *log.notes[1:]]
    if unseen := int((plays.visits == 0).sum()):
        notes.append(f"Combinations of features with no plays ({unseen:,}) have probability 0.")
    if not all(policy_class.per_signal for policy_class in classes):
        notes += [axis.order_note() for axis in layout.contexts if not axis.ordered]
    return replace(found, game=game.replace(notes=notes))


def _plays(log: Log) -> Plays:
    sign = 1 if log.sense == "loss" else -1
    cells, losses = log.cells, sign * log.outcomes
    if log.total is None:
        _check_enough(log.layout, cells)
        return Plays.of(log.layout.shape, cells, losses)
    both = np.concatenate([cells, mirrored(cells, log.layout.shape[-1])])
    total = sign * log.total
    return Plays.of(log.layout.shape, both, np.concatenate([losses, total - losses]), total)


def _minimax_tests(log: Log, seed: int) -> tuple[float | None, float | None]:
    """Pooled plays have no seats, and so no two players to test."""
    if log.total is not None:
        return None, None
    rest, b = np.divmod(log.cells, log.layout.shape[-1])
    contexts, a = np.divmod(rest, log.layout.shape[-2])
    for_a, for_b = (
        equal_means_p(contexts, *actions, log.outcomes, seed) for actions in ((b, a), (a, b))
    )
    return for_a, for_b


def _test_sentence(player: str, other: str, p: float | None) -> str:
    if p is None:
        return f"{player} cannot be tested for minimax play, as some pairs of actions are too rare."
    if p > 1 - LEVEL:
        return f"{player}'s play is consistent with minimax (p = {p:.2g})."
    return (
        f"{player}'s play fails the test for minimax: some of the actions that {other} uses do "
        f"better against it than others ({'p < 0.001' if p < 0.001 else f'p = {p:.2g}'})."
    )


def _check_enough(layout: Layout, cells: Ints) -> None:
    played = np.unique(cells)
    pairs = math.prod(layout.shape[-2:])
    contexts = np.unique(played // pairs)
    if 2 * len(played) < len(contexts) * pairs or 20 * len(played) < math.prod(layout.shape):
        sizes = ", ".join(f"{quoted(axis.name)} ({len(axis.labels):,})" for axis in layout.axes)
        empty = np.setdiff1d(np.arange(len(played) + 1), played)[0]
        raise InputError(
            f"Most entries have no data, such as {layout.describe(empty)}. The columns and their "
            f"numbers of values are {sizes}. Group a measurement into intervals such as [0, 10), "
            "name the contexts with --column context=NAME, or add plays."
        )


def _exploitability(game: Game, counts: Floats) -> tuple[float, float]:
    value = solve_classes(game, classes_of(game, "tabular")).value_loss
    shares = counts / counts.sum()  # of all plays, so each mix is weighted by its context
    worst_for_a = np.einsum("ca,cab->cb", shares.sum(2), game.flat_loss).max(1).sum()
    worst_for_b = np.einsum("cb,cab->ca", shares.sum(1), game.flat_loss).min(1).sum()
    return max(0.0, float(worst_for_a - value)), max(0.0, float(value - worst_for_b))


def _described(layout: Layout, chosen: np.ndarray) -> tuple[str, ...]:
    return tuple(layout.describe(int(cell)) for cell in np.flatnonzero(chosen))


def _listed(entries: tuple[str, ...]) -> str:
    return f"{counted(len(entries), 'entry')} ({listed(entries, _NAMED, '; ', '; ')})"


def _digits(low: float, high: float) -> int:
    """Enough significant digits to tell the ends apart."""
    width = high - low
    return min(12, 3 + max(1, int(math.log10(max(-low, high) / width)))) if width > 0 else 6
