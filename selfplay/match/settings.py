"""How a match is played.

To add a setting, add a field here. The commands and study files then take it, and stored matches
keep their keys, since a key holds only the settings that differ from their defaults. `play` and its
kin spell out each setting, so that editors can complete it.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from selfplay.common.errors import InputError, unknown
from selfplay.common.options import MAX_ROUNDS, whole_number
from selfplay.common.text import exact
from selfplay.common.user_code import load_reference

MAX_CHECKPOINTS = 100_000
CURVES = (
    "average_loss",
    "nash_gap",
    "nash_gap_low",
    "latest_gap",
    "latest_gap_low",
    "regret_a",
    "regret_b",
)

Measure = Callable[[Any], float]  # of a Match


def _one_of(kind: str, *known: str, help: str) -> Any:
    def read(given: Any) -> str:
        if not isinstance(given, str) or given not in known:
            raise unknown(kind, given, known)
        return given

    return field(default=known[0], metadata={"read": read, "help": help, "choices": known})


def _optional(read: Callable[[Any], Any], help: str) -> Any:
    return field(default=None, metadata={"read": read, "help": help})


def _read_noise(given: Any) -> str:
    kind, _, size = str(given).partition(":")
    if given == "bernoulli":
        return kind
    number = r"\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*"
    parts = size.split("/")
    values = sorted(map(float, parts)) if all(re.fullmatch(number, part) for part in parts) else []
    if kind == "gaussian" and len(values) == 1 and 0 < values[0] < math.inf:
        return f"gaussian:{values[0]!r}"
    if kind == "bernoulli" and len(values) == 2 and 0 < values[1] - values[0] < math.inf:
        return f"bernoulli:{'/'.join(map(exact, values))}"
    raise InputError(
        "noise must be gaussian with a standard deviation above 0, as in gaussian:0.1, or "
        f"bernoulli, which may give its two values, as in bernoulli:0/1. It is {given!r}."
    )


def _read_initial(given: Any) -> tuple[Any, Any] | None:
    from selfplay.match.initial import read_initial  # --help reads this file, and needs no NumPy

    return read_initial(given)


def _read_checkpoints(given: Any) -> tuple[int, ...]:
    rounds: set[int] = set()
    if isinstance(given, str):
        parts = [_range_of(part) for part in given.split(",")]
    elif isinstance(given, Iterable):
        parts = [given]
    else:
        raise InputError(
            f"checkpoints must list rounds, such as range(1, 1001) or 1..1000, not {given!r}."
        )
    for part in parts:
        for count, checkpoint in enumerate(part):
            rounds.add(whole_number(checkpoint, "A checkpoint", 1, MAX_ROUNDS))
            if max(count + 1, len(rounds)) > MAX_CHECKPOINTS:
                raise InputError(f"There can be at most {MAX_CHECKPOINTS:,} checkpoints.")
    if not rounds:
        raise InputError("checkpoints is empty. Give at least one round, or leave it out.")
    return tuple(sorted(rounds))


def _range_of(text: str) -> Iterable[Any]:
    """The rounds that "50", "1..1000" or "10..1000:10" stands for."""
    number = r"\s*(\d+(?:\.\d+)?(?:e\d+)?)\s*"
    found = re.fullmatch(f"{number}(?:\\.\\.{number}(?::{number})?)?", text)
    if not found:
        raise InputError(
            f"Cannot read {text!r} in checkpoints. Give rounds with commas between them, a range "
            "such as 1..1000, or a range with a step, such as 10..1000:10."
        )
    first, last, step = (
        whole_number(float(part or default), "A checkpoint", 1, MAX_ROUNDS)
        for part, default in zip(found.groups(), ("", found[1], "1"), strict=True)
    )
    return range(first, last + 1, step)


def _read_measures(given: Any) -> dict[str, Measure]:
    """Functions by name, from a dict, or from a list of functions and of "file.py:name"."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [given]
    named = (
        given.items()
        if isinstance(given, Mapping)
        else [(_name_of(measure), measure) for measure in given]
    )
    measures: dict[str, Measure] = {}
    for name, measure in named:
        if not isinstance(name, str) or not name or name in CURVES or name in measures:
            raise InputError(
                f"A measure cannot be called {name!r}. Give each a name of its own, in a dict, and "
                f"none of these, which are reserved: {', '.join(CURVES)}."
            )
        measures[name] = load_reference(measure) if isinstance(measure, str) else measure
        if not callable(measures[name]):
            raise InputError(f"The measure {name} must be a function of the match.")
    return measures


def _name_of(measure: Any) -> str:
    return (
        measure.rpartition(":")[2] if isinstance(measure, str) else getattr(measure, "__name__", "")
    )


@dataclass(frozen=True)
class Settings:
    """Each field takes what a user may give, as Python or as text, and holds one normal form."""

    rounds: int = field(
        metadata={
            "read": lambda given: whole_number(given, "rounds", 1, MAX_ROUNDS),
            "help": "The number of rounds in a match. The default is 2^20, or fewer for policy "
            "classes that are slow to play.",
        }
    )
    feedback: str = _one_of(
        "feedback",
        *("full", "bandit", "informed", "expected", "exact"),
        help="What a learner observes: the loss of every action (full), only of its own (bandit), "
        "that and the opponent's action (informed), the losses against the opponent's mixed "
        "strategy (expected), or those in every context at once (exact).",
    )
    updates: str = _one_of(
        "updates",
        *("simultaneous", "alternating"),
        help="With alternating updates, B learns against A's updated strategy.",
    )
    averaging: str = _one_of(
        "averaging",
        *("uniform", "linear", "quadratic"),
        help="The weight of round t in the average strategy: 1, t or t².",
    )
    units: str = _one_of(
        "units",
        *("scaled", "game"),
        help="Whether learners see losses scaled to [0, 1], or in the game's own units.",
    )
    noise: str | None = _optional(
        _read_noise,
        "Noise in the losses that learners see: bernoulli, bernoulli:LOW/HIGH or gaussian:SD.",
    )
    initial: tuple[Any, Any] | None = _optional(
        _read_initial,
        "The first mixed strategy: random, one for both players such as 0.2/0.8, or one for each "
        "such as 0.2/0.8,0.5/0.5.",
    )
    checkpoints: tuple[int, ...] | None = _optional(
        _read_checkpoints,
        "The rounds at which to measure: a list such as 10,100, a range such as 1..1000, or a "
        "range with a step such as 10..1000:10.",
    )
    measures: Mapping[str, Measure] = field(
        default_factory=dict,
        hash=False,
        metadata={
            "read": _read_measures,
            "help": "Your own function of the match, as file.py:name. Repeat it for more.",
        },
    )

    def __post_init__(self) -> None:
        for setting in fields(self):
            given = getattr(self, setting.name)
            if given is not None or setting.default is not None:
                object.__setattr__(self, setting.name, setting.metadata["read"](given))
        if self.checkpoints and self.checkpoints[-1] > self.rounds:
            raise InputError(
                f"checkpoints go up to round {self.checkpoints[-1]:,}, but the match has only "
                f"{self.rounds:,} rounds."
            )

    @classmethod
    def of(cls, default_rounds: int, **given: Any) -> "Settings":
        """The settings among these keywords, where None stands for the default.

        Without `rounds`, a match ends at its last checkpoint, or else after `default_rounds`.
        """
        known = [setting.name for setting in fields(cls)]
        for name in given.keys() - known:
            raise unknown("setting", name, known)
        chosen = {name: value for name, value in given.items() if value is not None}
        if "checkpoints" in chosen:
            chosen["checkpoints"] = _read_checkpoints(chosen["checkpoints"])
            default_rounds = chosen["checkpoints"][-1]
        chosen.setdefault("rounds", default_rounds)
        return cls(**chosen)

    def changed(self) -> dict[str, Any]:
        """The settings that differ from their defaults, but for the measures. JSON can hold it."""
        values = (
            (option, getattr(self, option.name))
            for option in fields(self)
            if option.name != "measures"
        )
        return {option.name: value for option, value in values if value != option.default}

    @property
    def plays_mixes(self) -> bool:
        """Whether the players' mixes meet, in place of drawn actions."""
        return self.feedback in ("expected", "exact")

    @property
    def version(self) -> int:
        """Of the loop that these settings use. Raise it when a seed gives other bits there."""
        return {"expected": 3, "exact": 2}.get(self.feedback, 1)

    def stops(self) -> list[int]:
        """The rounds at which curves are measured: by default, two for each doubling."""
        halves = range(2 * self.rounds.bit_length())
        spaced = self.checkpoints or sorted({round(2 ** (half / 2)) for half in halves})
        return [*(t for t in spaced if t < self.rounds), self.rounds]


def settings_among(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """From the `locals()` of a function that has a parameter for each setting."""
    return {setting.name: arguments[setting.name] for setting in fields(Settings)}
