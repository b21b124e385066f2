"""What a run, a tournament or a study asks for, and what the store has of it so far."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from selfplay.common.arrays import Floats
from selfplay.common.errors import unknown
from selfplay.games.game import Game
from selfplay.match.result import Result
from selfplay.match.settings import Settings

SEED = "@seed@"  # stands for a seed in a command
JUDGED_GAPS = {"average": "nash_gap", "latest": "latest_gap"}  # short names for two measures
JUDGES = (*JUDGED_GAPS, *JUDGED_GAPS.values(), "regret_a", "regret_b", "average_loss")


def judged_curve(judge: str, measures: Iterable[str]) -> str:
    if judge not in (known := (*JUDGES, *measures)):
        raise unknown("judge", judge, known)
    return JUDGED_GAPS.get(judge, judge)


@dataclass(frozen=True, eq=False)
class SolvedGame:
    """A game with a pair of policy classes, its value and an equilibrium."""

    name: str  # no two games of an experiment share one
    game: Game
    policies: tuple[str, str]
    value_loss: float
    value_bounds: tuple[float, float]
    certified: bool  # otherwise only the bounds are known
    strategy_a: Floats
    strategy_b: Floats
    log: Mapping[str, Any] | None = None  # `Estimate.summary()`, if the game comes from a log
    # False if a best response is a heuristic: V is an estimate, gap and regret are lower bounds.
    exact: bool = True
    # For A and for B: the equilibrium as (weight, text). The lines of a table have no weight.
    rules: Sequence[Sequence[tuple[float | None, str]]] = ((), ())
    importance: Sequence[Mapping[str, float]] = ({}, {})  # of each feature, to A and to B
    family: str | None = None  # such as "random:10x10,seed=0..99", if the game is one of many
    # If rows were held out: how many, and `HeldOut.record()` for the equilibrium.
    holdout: Mapping[str, Any] | None = None


class Entrant(NamedTuple):
    name: str  # as the user wrote it, such as "hedge:eta=0.05"; unique in an experiment
    options: Mapping[str, float | str]  # these become result columns
    leaves_class: bool = False  # it reads x or past moves, which its policy class may not
    short_name: str = ""  # if there is one: without the folder, or the agent behind a label

    @property
    def title(self) -> str:
        """What sentences, tables and figures call it."""
        return self.short_name or self.name

    @property
    def algorithm(self) -> str:
        """Its title without the options."""
        return re.sub(r":\s*\w+\s*=.*", "", self.title)


@dataclass(frozen=True, eq=False)
class Group:
    """Matches that differ only in their seed."""

    solved: SolvedGame
    a: Entrant
    b: Entrant
    settings: Settings
    seeds: tuple[int, ...]
    seed_matters: bool = True  # if not, one match was played, and it stands for every seed
    on_slices: bool = False  # whether a learner reads x, and is judged on slices of the bins

    @property
    def exact(self) -> bool:
        """If not, the gaps and regrets are lower bounds."""
        return self.solved.exact and not self.on_slices


class Failure(NamedTuple):
    """A match that a learner's error ended."""

    group: Group
    seed: int
    learner: str  # an entrant's name; a failure that may be either's is listed for both
    round: int
    traceback: str

    @property
    def error(self) -> str:
        return self.traceback.strip().rpartition("\n")[2]


@dataclass(frozen=True, eq=False)
class Experiment:
    """All that analysis and reports read. Nothing here depends on how the matches were run."""

    kind: Literal["run", "tournament", "study"]
    command: str  # reproduces the experiment
    versions: Mapping[str, str]
    groups: tuple[Group, ...]
    failures: tuple[Failure, ...]
    # A group's finished matches, in the order of its seeds, read from the store one at a time.
    # A second argument skips so many.
    results: Callable[..., Iterator[Result]]
    skipped: tuple[tuple[str, str], ...] = ()  # combinations that cannot be played, and why
    unloaded: Mapping[str, str] = field(default_factory=dict)  # entrants that never played, and why
    population: tuple[str, ...] = ()  # the opponents that all other entrants are scored against
    replays: Mapping[Group, str] = field(default_factory=dict)  # a tournament's commands, with SEED
    judge: str = "average"  # the measure that the report is about
    # With `tune`: what was chosen and how, as experiments/tuning.py records it.
    tuning: Mapping[str, Any] | None = None
    anchor: str | None = None  # the agent that a tournament rates 0
    # Each host whose libraries differed from the driver's, with its versions.
    workers: tuple[tuple[str, Mapping[str, str]], ...] = ()
