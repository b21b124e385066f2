"""Online learners play zero-sum games with stochastic side information."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that the command line starts without numba, Ray or matplotlib.
_HOMES = {
    "Game": "games.game",
    "InputError": "games.errors",
    "LearnerError": "agents.errors",
    "Result": "result",
    "check_agent": "checks",
    "compiled": "agents.own",
    "load_game": "games.loading",
    "nash_gap": "games.gap",
    "play": "match",
    "solve": "games.value",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'selfplay' has no attribute {name!r}")
    return getattr(import_module(f"selfplay.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
