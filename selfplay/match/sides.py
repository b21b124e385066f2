"""The match loop's state for each player, and the feedback that it shows to the learner."""

from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.learner import Observation, before_play, on_trial
from selfplay.common.arrays import Floats, Ints
from selfplay.kernels import Output, Scratch, struct
from selfplay.kernels.maths import choose, fma, natural, random_bits, total
from selfplay.match.chance import ContextDraws, Noise, new_noise
from selfplay.match.prepared import PreparedGame
from selfplay.match.settings import Settings


@struct
class Sight(NamedTuple):
    """Hides the features of a context that this player does not see."""

    private: bool  # whether there is anything to take
    cells: Ints  # [cell]: the first that looks the same
    points: Floats  # [cell, feature]: the x of a finite context, or the middle of a bin
    visible: Floats  # [feature]: 1 or 0
    x: Scratch[Floats]

    def of_cell(self, t: int, cell: int) -> Observation:
        """Rounds count from 0 in the loop, and from 1 for learners."""
        return before_play(
            t + 1, natural(self.cells[cell]) if self.private else cell, self.points[cell]
        )

    def of_draw(self, t: int, cell: int, contexts: ContextDraws) -> Observation:
        seen = self.of_cell(t, cell)
        if not contexts.continuous:
            return seen
        if not self.private:
            return before_play(seen.t, cell, contexts.x)
        for axis in range(len(self.x)):
            self.x[axis] = contexts.x[axis] * self.visible[axis]
        return before_play(seen.t, seen.cell, self.x)


@struct
class DrawingSide(NamedTuple):
    """Under full, bandit and informed feedback."""

    key: int
    sight: Sight
    noise: Noise
    plays: Floats  # [slice, action]: how often it was played
    on_slices: bool
    tally: Floats  # the same with each round's weight, if the player is judged on slices
    hides_losses: bool
    hides_action: bool
    losses: Floats  # [cell, other's action, own action]
    noisy: Scratch[Floats]  # [action]
    hidden: Floats  # [action]: NaN

    def move(self, learner: Any, seen: Observation, weight: float) -> int:
        return natural(learner.act(seen, random_bits(self.key, seen.t - 1), weight))

    def record(self, place: int, action: int, weight: float) -> None:
        self.plays[place, action] += 1
        if self.on_slices:
            self.tally[place, action] += weight

    def trial_move(self, learner: Any, seen: Observation) -> int:
        return natural(learner.act(on_trial(seen), random_bits(self.key, -seen.t), 0.0))

    def teach(self, learner: Any, seen: Observation, cell: int, action: int, other: int) -> None:
        losses = self.losses[cell, other]
        loss = (
            self.noise.added(seen.t, 0, action, losses[action])
            if self.noise.present
            else losses[action]
        )
        if self.hides_losses:
            losses = self.hidden
        elif self.noise.present:
            self.noise.add(seen.t, 0, losses, self.noisy)
            losses = self.noisy
        other = -1 if self.hides_action else other
        learner.learn(
            Observation(seen.t, seen.cell, seen.x, action, loss, losses, other, True, False)
        )


@struct
class MixingSide(NamedTuple):
    """Under expected feedback, where a round has one row, and exact, where each signal is a row."""

    key: int
    sight: Sight
    noise: Noise
    plays: Floats  # [slice or row, action]: the sum of the mixes
    on_slices: bool
    tally: Floats  # the same with each round's weight, if the player is judged on slices
    uses_action: bool
    rows: Ints  # [cell]
    cells: Ints  # [row]: its first cell
    order: Ints  # the rows that can come up
    shares: Floats  # [row]: how much of a round it is, to the learner
    base: float  # with `slopes`, turns a cost into a scaled loss
    slopes: Floats  # [row]
    mixes: Scratch[Floats]  # [row, action]
    costs: Scratch[Floats]  # [row, action]: A's centred loss against the other's mix
    shown: Scratch[Floats]  # [action]
    trajectory: Output[Floats]  # [sample, action]

    def play(self, learner: Any, seen: Observation, row: int, place: int, weight: float) -> None:
        mix, plays = self.mixes[row], self.plays[place]
        learner.play_mix(seen, weight, mix)
        for action in range(len(mix)):
            plays[action] += mix[action]
        if self.on_slices:
            for action in range(len(mix)):
                self.tally[place, action] += weight * mix[action]

    def scale(self, t: int, row: int) -> None:
        """Turn a row's costs into the losses to show."""
        for action in range(len(self.shown)):
            self.shown[action] = max(fma(self.slopes[row], self.costs[row, action], self.base), 0.0)
        if self.noise.present:
            self.noise.add(t + 1, row, self.shown, self.shown)

    def teach(self, learner: Any, seen: Observation) -> None:
        self.scale(seen.t - 1, 0)
        action, loss = -1, np.nan
        if self.uses_action:
            action = choose(self.mixes[0], total(self.mixes[0]), random_bits(self.key, seen.t - 1))
            loss = self.shown[natural(action)]
        learner.learn(
            Observation(seen.t, seen.cell, seen.x, action, loss, self.shown, -1, True, False)
        )

    def play_all(self, learner: Any, t: int, weight: float) -> None:
        for k in range(len(self.order)):
            row = natural(self.order[k])
            seen = self.sight.of_cell(t, natural(self.cells[row]))
            self.play(learner, seen, row, row, weight * self.shares[row])

    def ask_all(self, learner: Any, t: int) -> None:
        for k in range(len(self.order)):
            row = natural(self.order[k])
            learner.mix(self.sight.of_cell(t, natural(self.cells[row])), self.mixes[row])

    def teach_all(self, learner: Any, t: int) -> None:
        for k in range(len(self.order)):
            row, final = natural(self.order[k]), k == len(self.order) - 1
            self.scale(t, row)
            for action in range(len(self.shown)):
                self.shown[action] *= self.shares[row]
            seen = self.sight.of_cell(t, natural(self.cells[row]))
            learner.learn(
                Observation(seen.t, seen.cell, seen.x, -1, np.nan, self.shown, -1, final, False)
            )


def _sight(prepared: PreparedGame, seat: int) -> Sight:
    view = prepared.game.views[seat]
    points = view.grid.points
    visible = np.array([axis in view.seen for axis in range(points.shape[1])], dtype=bool)
    private = view.signal_count < view.grid.size or not visible.all()
    if not private:
        return Sight(False, np.zeros(0, dtype=np.int64), points, np.zeros(0), np.zeros(0))
    cells = view.first_cells[view.signals]
    return Sight(
        True, cells, np.where(visible, points, 0.0), visible.astype(float), np.zeros(len(visible))
    )


def _tally(prepared: PreparedGame, seat: int, on_slices: bool) -> Floats:
    slices = prepared.calculator.slices.grid.size if on_slices else 0
    return np.zeros((slices, prepared.game.views[seat].actions))


def drawing_side(
    prepared: PreparedGame, settings: Settings, seat: int, keys: Any, on_slices: bool
) -> DrawingSide:
    actions = prepared.game.views[seat].actions
    return DrawingSide(
        keys[0],
        _sight(prepared, seat),
        new_noise(settings.noise, prepared, seat, keys[1]),
        plays=np.zeros((prepared.calculator.slices.grid.size, actions)),
        on_slices=on_slices,
        tally=_tally(prepared, seat, on_slices),
        hides_losses=settings.feedback != "full",
        hides_action=settings.feedback == "bandit",
        losses=prepared.scaled_losses(seat),
        noisy=np.zeros(actions),
        hidden=np.full(actions, np.nan),
    )


def mixing_side(
    prepared: PreparedGame,
    settings: Settings,
    seat: int,
    keys: Any,
    on_slices: bool,
    uses_action: bool,
    samples: int,
) -> MixingSide:
    game, policy_class, calculator = prepared.game, prepared.classes[seat], prepared.calculator
    view, rows, cells, chances = (
        policy_class.view,
        np.zeros(0, dtype=np.int64),
        np.zeros(0, np.int64),
        np.ones(1),
    )
    if settings.feedback == "exact":
        rows, cells = view.signals, view.first_cells
        chances = np.bincount(rows, game.probs.ravel()).astype(float)
    # A table learns each signal on its own. In another class, a policy's loss is its expected loss.
    shares = np.ones(len(chances)) if policy_class.per_signal else chances
    order, sign = np.flatnonzero(chances), -1 if seat else 1
    slopes = np.zeros(len(chances))
    slopes[order] = sign * calculator.unit / prepared.span / chances[order]
    mixes, costs = np.zeros((2, len(chances), view.actions))
    return MixingSide(
        keys[0],
        _sight(prepared, seat),
        new_noise(settings.noise, prepared, seat, keys[1]),
        plays=np.zeros((len(cells) or prepared.calculator.slices.grid.size, view.actions)),
        on_slices=on_slices,
        tally=_tally(prepared, seat, on_slices),
        uses_action=uses_action,
        rows=rows,
        cells=cells,
        order=order,
        shares=shares,
        base=sign * (calculator.centre - game.extremes[seat]) / prepared.span,
        slopes=slopes,
        mixes=mixes,
        costs=costs,
        shown=np.zeros(view.actions),
        trajectory=np.zeros((samples, view.actions)),
    )
