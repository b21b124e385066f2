"""A two-player zero-sum game with side information."""

import hashlib
import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.common.options import whole_number
from selfplay.common.text import counted, digits, listed, short
from selfplay.common.text_table import Brief, TextTable
from selfplay.games.arguments import (
    grid_of,
    loss_of,
    names_of,
    probabilities_of,
    refuse_pairs,
    rows_of,
    schedule_field,
    schedule_of,
    seen_axes,
    shares_of,
)
from selfplay.games.contexts import Contexts, View
from selfplay.games.rows import Rows

_SHOWN_CONTEXTS, _SHOWN_ACTIONS = 6, 8  # in a notebook


class Game:
    """A two-player zero-sum game with side information.

    In each round a context is drawn, which selects a matrix. Player A picks its row and player B
    its column. The game is a tensor indexed [context…, action of A, action of B], and a single
    matrix is a game with one context. Give exactly one of `payoff` and `loss`.

    Args:
        payoff: The tensor, if A maximises it.
        loss: The tensor, if A minimises it.
        x: Contexts that are rows of a data set, as a data frame, a dict of columns, or an array
            [row, feature]. The tensor is then [row, action of A, action of B]. Values may be
            numbers in any units, text, or missing (NaN or None). Strings, booleans and categoricals
            count as text. Convert dates to numbers first.
        probs: The probability of each context, bin or row. By default they are equally likely.
        schedule: A fixed order of contexts, which repeats and replaces the random draws. Give each
            context by its number from 0, or by its label as text. `probs` then holds each context's
            share of the schedule.
        edges: For a continuous context, one array of bin edges for each feature. The context is
            uniform within a bin.
        labels: For a finite context, one list of value names for each feature. With `x`, the list
            names the codes 0, 1, … of a text feature, and is [] for a numeric one.
        features: The names of the context's features.
        actions_a, actions_b: The names of each player's actions. By default they are "0", "1", ….
        sees_a, sees_b: The features that each player observes, by name or position. By default a
            player observes all. It must play alike in contexts that it cannot tell apart.
        name: The game's name in reports.
        source: Where the numbers come from.
        notes: What was assumed or repaired when the game was read.

    Attributes:
        payoff, loss: The tensor as A's payoffs and as A's losses. Both are read-only.
        sense: "payoff" or "loss", whichever was given.
        range: The greatest entry minus the least.
        grid: The contexts. For rows of data, `grid.frame()` returns them as a data frame.
        probs, schedule, edges, actions_a, actions_b, name, source, notes: As above.

    Example:
        >>> sp.Game(payoff=[[3, -1], [-2, 1]], name="duel")
        <Game 'duel': 1 context, 2 × 2 actions, payoff>
        >>> x = {"weight": [1.5, None, 20], "route": ["air", "sea", "air"]}
        >>> sp.Game(loss=np.arange(12).reshape(3, 2, 2), x=x, sees_b=["route"]).outline()
        '3 rows (weight, route), 2 × 2 actions. A minimises the loss. B sees only route.'
    """

    schedule: Ints | None = None  # cells

    def __init__(
        self,
        *,
        payoff: ArrayLike | None = None,
        loss: ArrayLike | None = None,
        x: Any = None,
        probs: ArrayLike | None = None,
        schedule: Sequence[int] | Sequence[str] | Ints | None = None,
        edges: Sequence[ArrayLike] | None = None,
        labels: Sequence[Sequence[object]] | None = None,
        features: Sequence[str] | None = None,
        actions_a: Sequence[object] | None = None,
        actions_b: Sequence[object] | None = None,
        sees_a: Sequence[int | str] | None = None,
        sees_b: Sequence[int | str] | None = None,
        name: str = "game",
        source: str = "",
        notes: Sequence[str] = (),
    ) -> None:
        self.sense: Literal["payoff", "loss"] = "loss" if payoff is None else "payoff"
        self.loss = loss_of(payoff, loss)
        of_contexts = x, probs, schedule, edges, labels, features, sees_a, sees_b
        if all(given is None for given in of_contexts):
            refuse_pairs(loss if payoff is None else payoff, self.loss.shape, self.sense)
        self.grid: Contexts = (
            grid_of(self.loss.shape[:-2], edges, labels, features)
            if x is None
            else rows_of(self.loss.shape, x, edges, labels, features)
        )
        if schedule is None:
            self.probs, repairs = probabilities_of(probs, self.grid.shape)
        else:
            self.schedule = schedule_of(schedule, self.grid)
            self.schedule.flags.writeable = False
            self.probs, repairs = shares_of(self.schedule, probs, self.grid.shape), []
        rows, columns = self.loss.shape[-2:]
        self.actions_a = names_of(actions_a, rows, "actions_a")
        self.actions_b = names_of(actions_b, columns, "actions_b")
        self.views = (
            View(self.grid, seen_axes(self.grid, sees_a), rows),
            View(self.grid, seen_axes(self.grid, sees_b), columns),
        )
        self.name = name
        self.source = source
        self.notes = (*notes, *repairs)

    @property
    def payoff(self) -> Floats:
        """Like `loss`, it is read-only. `replace(payoff=…)` gives a changed game."""
        payoff = 0.0 - self.loss
        payoff.flags.writeable = False
        return payoff

    @property
    def edges(self) -> list[Floats] | None:
        return [f.edges for f in self.grid.features if f.edges is not None] or None

    @property
    def flat_loss(self) -> Floats:
        """A's loss, shaped [cell, action of A, action of B]."""
        return self.loss.reshape(-1, *self.loss.shape[-2:])

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The least loss and the greatest."""
        return float(self.loss.min()), float(self.loss.max())

    @property
    def range(self) -> float:
        return self.extremes[1] - self.extremes[0]

    def in_own_sense(self, loss: Any) -> Any:
        """A loss of A's, or an array of them, as a payoff if the game was given as payoffs."""
        return 0.0 - loss if self.sense == "payoff" else loss

    def fields(self) -> dict[str, Any]:
        """The keywords that build this game again."""
        order = self.schedule
        return {
            self.sense: self.in_own_sense(self.loss),
            "probs": self.probs,
            **({} if order is None else {"schedule": schedule_field(order, self.grid)}),
            "edges": None,
            **self.grid.fields(),
            "actions_a": list(self.actions_a),
            "actions_b": list(self.actions_b),
            "sees_a": list(self.views[0].seen),
            "sees_b": list(self.views[1].seen),
            "name": self.name,
            "source": self.source,
            "notes": list(self.notes),
        }

    def replace(self, **changes: Any) -> "Game":
        """Make a changed copy of the game.

        Args:
            **changes: Keywords of `Game` with their new values, such as `sees_b=[]`.

        Returns:
            The new `Game`.
        """
        fields = self.fields()
        if changes.keys() & {"payoff", "loss"}:
            del fields[self.sense]
        if changes.get("schedule") is not None:
            del fields["probs"]
        if "x" in changes:  # new rows bring their own names and text
            fields |= {"labels": None, "features": None, "edges": None}
            seen = ([self.grid.features[i].name for i in view.seen] for view in self.views)
            for key, names in zip(("sees_a", "sees_b"), seen, strict=True):
                fields[key] = names if len(names) < len(self.grid.features) else None
        return Game(**fields | changes)

    def split(self, share: float, seed: int = 0) -> tuple["Game", "Game"]:
        """Split a game on rows of data at random into a training game and a test game.

        Neither game keeps anything of the other's rows, not even their values or labels.

        Args:
            share: The share of the rows that go to the test game, between 0 and 1.
            seed: The seed of the random split.

        Returns:
            The training game and the test game.

        Example:
            >>> sp.Game(loss=np.zeros((10, 2, 2)), x=range(10)).split(0.3)[1]
            <Game 'game': 3 rows, 2 × 2 actions, loss>
        """
        rows = self.grid
        if not isinstance(rows, Rows):
            raise InputError(
                f"Only rows of data can be held out, but {self.name} has {rows}, not a sample of "
                "rows. Give the rows as sp.Game(x=…)."
            )
        if self.schedule is not None:
            raise InputError(
                f"Rows are held out at random, but those of {self.name} come in a fixed order. "
                "Leave out its schedule, or hold nothing out."
            )
        held = round(share * rows.size) if isinstance(share, float) and 0 < share < 1 else 0
        if not 2 <= held < rows.size:
            raise InputError(
                "The fraction to hold out must lie between 0 and 1, such as 0.3. It must hold out "
                f"at least 2 of the {rows} and leave at least one, which {share!r} does not."
            )
        order = np.random.default_rng(whole_number(seed, "seed", 0, 2**63)).permutation(rows.size)
        frame = rows.frame()

        def part(chosen: Ints) -> Game:
            if not (probs := self.probs[chosen]).any():
                raise InputError(
                    "All rows of one part have the probability 0. Leave such rows out."
                )
            tensor = {self.sense: self.in_own_sense(self.loss[chosen])}
            return self.replace(**tensor, x=frame.iloc[chosen], probs=probs / probs.sum())

        return part(np.sort(order[held:])), part(np.sort(order[:held]))

    @cached_property
    def digest(self) -> str:
        """A hash of all that decides play and V. Names and notes are not part of it."""
        return self._hash(*self.grid.identity(), self.grid.text_flags())

    @cached_property
    def numbers_digest(self) -> str:
        """The same for code that takes a label in words by its position, as if it were a number."""
        return self._hash(*self.grid.identity())

    def _hash(self, *contexts: Floats) -> str:
        layout = [self.loss.shape, self.grid.continuous, [view.seen for view in self.views]]
        order = [] if self.schedule is None else [self.schedule]
        digest = hashlib.sha256(json.dumps([*layout, *map(len, order)]).encode())
        for array in (self.loss, self.probs, *contexts, *order):
            digest.update(np.ascontiguousarray(array, dtype="<f8").data)
        return digest.hexdigest()

    def outline(self) -> str:
        """Describe the game briefly.

        Returns:
            Text that gives its size and says which features each player observes.
        """
        names = [feature.name for feature in self.grid.features]
        named = f" ({listed(names, 8, last=', ')})" if names not in ([], ["context"]) else ""
        aim = "maximises the payoff" if self.sense == "payoff" else "minimises the loss"
        actions = f"{len(self.actions_a):,} × {len(self.actions_b):,} actions"
        text = f"{self.grid}{named}, {actions}. A {aim}."
        for seat, view in zip("AB", self.views, strict=True):
            if len(view.seen) < len(names):
                seen = listed([names[axis] for axis in view.seen], 8, last=", ")
                text += f" {seat} sees {f'only {seen}' if seen else 'no context'}."
        if self.schedule is not None:
            text += f" The contexts follow a schedule of {counted(len(self.schedule), 'round')}."
        return text

    def _repr_html_(self) -> str:
        tables = list(map(self._matrix_table, range(min(self.grid.size, _SHOWN_CONTEXTS))))
        if hidden := self.grid.size - len(tables):
            tables[-1] = tables[-1]._replace(note=f"{hidden:,} more not shown.")
        source = list(filter(None, [self.source, *self.notes]))
        return Brief(f"{self.name}: {self.outline()}", tables=tables, details=source).html()

    def _matrix_table(self, cell: int) -> TextTable:
        matrix = self.in_own_sense(self.flat_loss[cell, :_SHOWN_ACTIONS, :_SHOWN_ACTIONS])
        places, more = digits(np.abs(matrix).max(), np.ptp(matrix), 6), []
        if len(self.actions_b) > _SHOWN_ACTIONS:
            more = ["…"]
        header = ["A \\ B", *map(short, self.actions_b[:_SHOWN_ACTIONS]), *more]
        rows = [
            [short(action), *(f"{entry:.{places}g}" for entry in entries), *more]
            for action, entries in zip(self.actions_a, matrix, strict=False)
        ]
        if len(self.actions_a) > _SHOWN_ACTIONS:
            rows.append(["⋮"] * len(header))
        where = f"{short(self.grid.label(cell))}, probability {self.probs.flat[cell]:.4g}"
        return TextTable(where if self.grid.features else "", header, rows, labels=1)

    def __repr__(self) -> str:
        actions = f"{len(self.actions_a)} × {len(self.actions_b)}"
        return f"<Game {self.name!r}: {self.grid}, {actions} actions, {self.sense}>"
