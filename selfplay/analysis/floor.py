"""The noise *floor*: the Nash gap that exact equilibrium play shows because of sampling alone.

It is simulated from the stored equilibrium, so it needs no learner and no match.
"""

from contextlib import suppress

import numpy as np

from selfplay.common.errors import InputError
from selfplay.common.user_code import is_reference
from selfplay.games.contexts import View
from selfplay.games.policies import class_of
from selfplay.games.policies.base import PolicyClass
from selfplay.games.solving.gap import GapCalculator
from selfplay.games.strategy import probabilities
from selfplay.store.records import Group

_TRIALS, _SLOW_TRIALS, _FEWEST_TRIALS = 64, 16, 4
_MOST_NUMBERS = 2**18  # of all the trials together, unless they are the fewest
# Rounds that are weighed by t, or by t², are as noisy as this share of equal ones.
_EFFECTIVE_ROUNDS = {"uniform": 1, "linear": 3 / 4, "quadratic": 5 / 9}


def floor_of(group: Group) -> float:
    """Its mean after the group's rounds, in the game's units."""
    if group.settings.feedback == "exact":
        return 0.0
    game = group.solved.game
    found = list(map(_class_named, game.views, group.solved.policies))
    # The store has only the name of a user's class. Stumps stand in for it.
    a, b = (
        policy_class or class_of(view, "stumps")
        for policy_class, view in zip(found, game.views, strict=True)
    )
    calculator = GapCalculator(game, (a, b))
    gains = (_gain_against(group, seat, calculator, found[1 - seat] is None) for seat in (0, 1))
    return max(sum(gains), 0.0) * calculator.unit


def _gain_against(group: Group, seat: int, calculator: GapCalculator, stand_in: bool) -> float:
    """The other player's mean gain from a best response to this one's average strategy."""
    solved, settings, slices = group.solved, group.settings, calculator.slices
    policy_class, other = calculator.classes[seat], calculator.classes[1 - seat]
    entrant = (group.a, group.b)[seat]
    chances = solved.game.probs.reshape(-1, 1)
    mixes = probabilities((solved.strategy_a, solved.strategy_b)[seat].reshape(len(chances), -1))
    if on_slices := group.on_slices and entrant.leaves_class:
        mixes, chances = mixes[slices.bins], chances[slices.bins] / slices.in_a_bin

    most = _TRIALS if other.listable and not other.slanted else _SLOW_TRIALS
    trials = np.clip(_MOST_NUMBERS // mixes.size, _FEWEST_TRIALS, most)
    rounds = max(round(settings.rounds * _EFFECTIVE_ROUNDS[settings.averaging]), 1)
    rng = np.random.default_rng(seat)
    visits = rng.multinomial(rounds, chances.ravel(), trials)
    expected = visits[..., None] * mixes
    played = expected if settings.plays_mixes else rng.multinomial(visits, mixes).astype(float)
    if not on_slices and (policy_class.per_signal or entrant.leaves_class):
        # A table has frequencies for each signal, which are uniform where it never played.
        view = policy_class.view if policy_class.per_signal else solved.game.views[seat]
        error = chances * (probabilities(view.total(played))[:, view.signals] - mixes)
    else:
        error = (played - expected) / rounds

    # The equilibrium holds for the true class alone. Against another, it would hide the error.
    exact = chances * mixes * (not stand_in)
    least_loss = calculator.hindsight if on_slices else calculator.least_on_cells
    losses = least_loss(1 - seat, np.concatenate([[exact], exact + error]))
    return float(losses[0] - losses[1:].mean())


def _class_named(view: View, name: str) -> PolicyClass | None:
    with suppress(InputError):
        return None if is_reference(name) else class_of(view, name)
    return None
