"""A live learner's average strategy, as a predictor."""

from dataclasses import replace

import numpy as np

from selfplay.common.arrays import Floats, check_entries
from selfplay.common.errors import InputError
from selfplay.games.contexts import MISSING_X
from selfplay.games.policies.tabular import Tabular
from selfplay.games.prediction.inputs import Input
from selfplay.games.prediction.predictor import Predictor
from selfplay.games.solving.nearest_mix import nearest_predictor
from selfplay.games.solving.slices import Slices
from selfplay.games.strategy import Play, probabilities
from selfplay.live.seating import Rules, Seating
from selfplay.live.seats import SeatForEachInput, SeatOfCells
from selfplay.live.steps import Desk
from selfplay.live.trained import Training
from selfplay.live.vocabulary import Reader, to_codes


def average_strategy(
    seating: Seating, desk: Desk, training: Training | None, actions: tuple[str, ...]
) -> Predictor:
    seat, rules, moves = seating.seat, seating.rules, int(desk.moves[0])
    if not moves:
        if training and training.predictor:
            return training.predictor()
        raise InputError("The player has made no move yet, so it has no average strategy.")
    if not isinstance(rules.model, Tabular):
        return _in_class(rules, desk, training, actions)
    if training:
        return _in_game(training, seat.totals, actions)
    if isinstance(seat, SeatForEachInput):
        rows, totals = [*seat.seats], [inner.totals[0] for inner in seat.seats.values()]
    elif isinstance(seat, SeatOfCells):
        rows, totals = [*seat.known], [*seat.totals[[*seat.known.values()]]]
    elif rules.model.view.seen:  # its learner reads x, and keeps no table
        rows, totals = [*desk.sampled_rows[:moves]], [*desk.sampled_chances[:moves]]
    else:
        rows, totals = [[MISSING_X] * len(desk.row)], [*seat.totals]
    return _table(rules.reader, np.array(rows, float), np.array(totals), actions)


def _in_class(
    rules: Rules, desk: Desk, training: Training | None, actions: tuple[str, ...]
) -> Predictor:
    """The mix of the class that is nearest to the sampled moves, and to any training.

    Inputs come independently of the round, so the sample's mean at an x is the average there.
    """
    moves = int(desk.moves[0])
    rows, chances = desk.sampled_rows[:moves], desk.sampled_chances[:moves]
    weights = np.full(len(rows), moves / len(rows))
    if training and training.played:
        earlier = _trained_sample(training, len(desk.sampled_rows))
        rows, chances, weights = map(
            np.concatenate, zip((rows, chances, weights), earlier, strict=True)
        )
    rows, places = np.unique(rows, axis=0, return_inverse=True)
    policies = rules.on(rows)
    totals = np.zeros((policies.view.grid.size, len(actions)))
    np.add.at(totals, places, weights[:, None] * chances)
    found = nearest_predictor(
        policies, totals.sum(1) / totals.sum(), probabilities(totals), actions
    )
    # The contexts may have a further word, which stands for all new ones.
    inputs = (
        feature._replace(labels=known) if feature.labels else feature
        for feature, known in zip(found.inputs, rules.reader.words, strict=True)
    )
    return replace(found, inputs=tuple(inputs))


def _trained_sample(training: Training, most: int) -> tuple[Floats, Floats, Floats]:
    """Rows, the average strategy at each, and how many rounds each stands for."""
    view = training.briefing.view
    grid, probs, chances = view.grid, training.probs, training.frequencies
    if grid.continuous and training.predictor:
        slices = Slices(grid)
        grid, probs = slices.grid, probs[slices.bins] / slices.in_a_bin
        columns = {feature.name: grid.points[:, axis] for axis, feature in enumerate(grid.features)}
        chances = training.predictor().predict_proba(columns)
    rows = np.where(np.isin(range(len(grid.features)), view.seen), grid.points, 0.0)
    if len(rows) > most:
        drawn = np.random.default_rng(0).choice(len(rows), most, p=probs)
        rows, chances, probs = rows[drawn], chances[drawn], np.full(most, 1 / most)
    return rows, chances, probs * training.played


def _in_game(training: Training, totals: Floats, actions: tuple[str, ...]) -> Predictor:
    """For a table on the game's contexts. `totals` has the live moves, [cell, action]."""
    policy_class = training.briefing.policies
    trained = training.played * training.probs[:, None] * training.frequencies
    means = probabilities(policy_class.view.total(trained + totals))[policy_class.view.signals]
    return Predictor.of(policy_class, Play(means), actions)


def _table(reader: Reader, rows: Floats, totals: Floats, actions: tuple[str, ...]) -> Predictor:
    """A table over the values that have come, and uniform where they never came together."""
    seen = tuple(np.flatnonzero((rows != MISSING_X).any(0)).tolist())
    whole = (rows[:, seen] != MISSING_X).all(1)
    if not whole.any():
        raise InputError(
            "Every input so far had a missing value, and a tabular strategy cannot represent such "
            "inputs."
        )
    reader.contexts(rows)  # refuses a feature with both numbers and words
    x, inputs, levels = to_codes(rows[whole]), [*map(Input, reader.row_names)], []
    for axis in seen:
        words = reader.words[axis]
        values = np.arange(len(words)) if words else np.unique(x[:, axis])
        known = {"labels": words} if words else {"numbers": tuple(values.tolist())}
        inputs[axis] = inputs[axis]._replace(**known)
        levels.append(values.searchsorted(x[:, axis]))
    shape = [inputs[axis].size for axis in seen]
    check_entries(len(actions) * int(np.prod(shape, dtype=float)), "A table of these inputs")
    places = np.ravel_multi_index(levels, shape) if seen else np.zeros(len(x), np.int64)
    table = np.zeros((*shape, len(actions)))
    np.add.at(table.reshape(-1, len(actions)), places, totals[whole])
    return Predictor(actions, tuple(inputs), seen, table=probabilities(table))
