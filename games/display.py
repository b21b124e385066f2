"""A solution for people to read: V in a sentence, and a strategy in a few lines."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.common.text import digits, percent, short
from selfplay.games.contexts import Contexts, View
from selfplay.games.explanation import Rule
from selfplay.games.game import Game
from selfplay.games.solving.value import Solution
from selfplay.games.wording import action_name

MOST_LINES = 13
MOST_PLAYED = 5


def value_sentence(game: Game, solution: Solution) -> str:
    """V in the game's own sense, or only its bounds if it is not certified."""
    low, high = sorted(map(game.in_own_sense, solution.bounds))
    value = game.in_own_sense(solution.value_loss)
    if not solution.exact:
        places = digits(value, game.range, 4)
        return (
            f"V is estimated at {value:.{places}g}, as A's {game.sense}. A best response is a "
            f"heuristic here, so all that is proved is that V lies between "
            f"{rounded(low, places, ROUND_FLOOR)} and {rounded(high, places, ROUND_CEILING)}."
        )
    if not solution.certified:
        return f"V, as A's {game.sense}, is between {low!r} and {high!r}. It is known no better."
    return f"V = {value:.{digits(value, game.range, 8)}g}, as A's {game.sense}."


def rule_lines(rules: Sequence[Rule], most: int | None = MOST_LINES) -> list[tuple[str, str]]:
    """Pairs of a weight and a policy. The last line stands for any beyond the `most` heaviest."""
    lines = [(percent(weight), text) for weight, text in rules[:most]]
    if rest := rules[len(lines) :]:
        others = f"{len(rest):,} more {'policies' if rest[1:] else 'policy'}"
        lines.append((percent(sum(weight for weight, _ in rest)), others))
    return lines


def strategy_lines(
    view: View,
    strategy: Floats,
    actions: tuple[str, ...],
    most_lines: int | None = MOST_LINES,
    most_actions: int | None = MOST_PLAYED,
) -> list[tuple[str, str]]:
    """Pairs of where and what to play. Neighbours on one feature that play alike share a line."""
    seen = view.contexts
    mixes = strategy.reshape(view.grid.size, -1)[view.first_cells]
    if np.allclose(mixes, mixes[0], rtol=0, atol=1e-9):
        return [("always", mix_text(mixes[0], actions, most_actions))]
    if len(seen.features) == 1:
        order = seen.ranks(0).argsort()
        changes = np.flatnonzero(np.abs(np.diff(mixes[order], axis=0)).max(1) > 1e-9) + 1
        firsts, lasts = order[np.append(0, changes)], order[np.append(changes, len(order)) - 1]
    else:
        firsts = lasts = np.arange(seen.size)
    lines = [
        (_span(seen, int(first), int(last)), mix_text(mixes[first], actions, most_actions))
        for first, last in zip(firsts[:most_lines], lasts, strict=False)
    ]
    if len(firsts) > len(lines):
        lines.append(("…", f"{len(firsts) - len(lines):,} more lines"))
    return lines


def _span(grid: Contexts, first: int, last: int) -> str:
    if first == last:
        return grid.label(first) if grid.continuous else short(grid.label(first))
    if grid.continuous:
        return grid.features[0].interval(first, last)
    return f"{short(grid.label(first))} to {short(grid.label(last))}"


def rounded(value: float, places: int, direction: str) -> str:
    """To so many significant digits, in a direction of `decimal`, so that a bound stays one."""
    return f"{Context(places, direction).create_decimal(repr(value)):g}"


def mix_text(mix: Floats, actions: tuple[str, ...], most: int | None = None) -> str:
    """The actions that are played, or the `most` likeliest of them."""
    played = np.flatnonzero(mix > 1e-12)
    shown = np.sort(played[np.argsort(-mix[played], kind="stable")[:most]])
    parts = [f"{percent(mix[action])} {short(action_name(actions[action]))}" for action in shown]
    more = [f"and {len(played) - len(shown):,} more"] * (len(played) > len(shown))
    return ", ".join(parts + more)
