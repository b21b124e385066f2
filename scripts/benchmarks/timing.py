"""What the benchmarks share: their games, their clock and their tables."""

import statistics
import time
from collections.abc import Callable

import selfplay as sp
from selfplay.match.match import WORTH_SPECIALISING

SIXTEEN = sp.load_game("random:16x3x3,seed=1")
LINE = sp.load_game("random:8x3x3,seed=7,continuous")

# One timed trial: the seconds, and the Nash gap that was reached.
Trial = tuple[float, float]


def timed_play(game: sp.Game, agent: str, rounds: int, **settings: object) -> Trial:
    """A whole sp.play with its analysis."""
    start = time.perf_counter()
    result = sp.play(game, agent, rounds=rounds, **settings)
    return time.perf_counter() - start, result.nash_gap


def warm_up(game: sp.Game, agent: str, rounds: int, **settings: object) -> None:
    """Solve the game, and compile the loop that a match of this length uses."""
    tabular = settings.get("policies", "tabular") == "tabular"
    sp.play(game, agent, rounds=min(rounds, WORTH_SPECIALISING if tabular else 16), **settings)


def alternated(sides: list[Callable[[int], Trial]], repeats: int) -> list[Trial]:
    """Each side's medians, from trials taken in turn so that all meet the same noise."""
    trials = [[side(seed) for side in sides] for seed in range(repeats)]
    return [
        tuple(map(statistics.median, zip(*side, strict=True))) for side in zip(*trials, strict=True)
    ]


def duration(seconds: float) -> str:
    unit, name = next(
        pair for pair in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (0, "ns")) if seconds >= pair[0]
    )
    return f"{seconds / (unit or 1e-9):.3g} {name}"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))
