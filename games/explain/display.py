"""A strategy in a few lines."""

from collections.abc import Sequence

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.common.text import percent, short
from selfplay.games.contexts import Contexts, View
from selfplay.games.explain.rules import Rule
from selfplay.games.policies.wording import action_name

MOST_LINES = 13
MOST_PLAYED = 5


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


def mix_text(mix: Floats, actions: tuple[str, ...], most: int | None = None) -> str:
    """The actions that are played, or the `most` likeliest of them."""
    played = np.flatnonzero(mix > 1e-12)
    shown = np.sort(played[np.argsort(-mix[played], kind="stable")[:most]])
    parts = [f"{percent(mix[action])} {short(action_name(actions[action]))}" for action in shown]
    more = [f"and {len(played) - len(shown):,} more"] * (len(played) > len(shown))
    return ", ".join(parts + more)
