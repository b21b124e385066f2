"""sp.reproduce: run the claims' trials on Ray, and judge each claim."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from selfplay.agents.classifiers.base import NoFitError
from selfplay.claims import convergence, finite, hybrid, mistakes, plus
from selfplay.claims.base import Check, Claim, Plot
from selfplay.common.errors import LearnerError, unknown
from selfplay.common.options import whole_number
from selfplay.common.progress import Watcher
from selfplay.execution.executor import map_items

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CLAIMS: tuple[type[Claim], ...] = (
    mistakes.ConsistentBound,
    mistakes.HalvingBound,
    mistakes.SOABound,
    finite.PeekingLimit,
    finite.WeightedMajorityBound,
    finite.RandomLabelsLimit,
    finite.ForecasterBound,
    hybrid.EStochAdBound,
    hybrid.ManyLabelsRate,
    hybrid.SideBySide,
    hybrid.BisectionLimit,
    convergence.SelfPlay,
    plus.PlusBound,
)
NUMBERS = {claim.name: number for number, claim in enumerate(CLAIMS, 1)}


@dataclass(frozen=True, repr=False)
class Ruling:
    """Whether one claim held in its experiment, as `sp.reproduce` returns it.

    Attributes:
        name, statement: The claim's name, and what it says.
        holds: Whether all of its checks passed.
        checks: The checks. Each has `what` it checks, the `measured` number, the allowed range from
            `low` to `high`, and whether it `holds`.
        measured, bound: The measured number and its bound in the first check that failed, or in the
            first check if none did.

    Example:
        >>> (ruling,) = sp.reproduce("peeking", workers=0)
        >>> ruling.holds, ruling.measured
        (True, 2048.0)
    """

    name: str
    statement: str
    checks: Sequence[Check]
    plots: Sequence[Plot]

    @property
    def heading(self) -> str:
        return f"{NUMBERS[self.name]}. {self.statement}"

    @property
    def holds(self) -> bool:
        return all(check.holds for check in self.checks)

    @property
    def measured(self) -> float:
        return float(self._headline.measured)

    @property
    def bound(self) -> float:
        return float(self._headline.bound)

    @property
    def _headline(self) -> Check:
        return min(self.checks, key=lambda check: check.holds)

    def to_json(self) -> dict[str, Any]:
        """Collect the ruling in a form that JSON can hold.

        Returns:
            A dict of the attributes, with a dict for each check.
        """
        checks = [
            {"what": check.what, "holds": check.holds}
            | {key: _finite(getattr(check, key)) for key in ("measured", "low", "high")}
            for check in self.checks
        ]
        return {
            "name": self.name,
            "holds": self.holds,
            "measured": _finite(self.measured),
            "bound": _finite(self.bound),
            "statement": self.statement,
            "checks": checks,
        }

    def figure(self) -> "Figure":
        """Draw the experiment's results.

        Returns:
            A new matplotlib Figure.
        """
        from selfplay.claims.figure import claim_figure  # matplotlib is slow to import

        return claim_figure(("" if self.holds else "FAILS: ") + self.heading, self.plots)

    def __repr__(self) -> str:
        state = "holds" if self.holds else "FAILS"
        return f"<{self.name} {state}: measured {self.measured:.4g}, bound {self.bound:.4g}>"


def reproduce(
    claims: Sequence[str | int | Claim] | str | int | Claim = (),
    *,
    seed: int = 0,
    workers: int | None = None,
    address: str | None = None,
    watcher: Watcher | None = None,
) -> list[Ruling]:
    """Check the theory's bounds by experiment.

    Args:
        claims: The name or number of a claim, or a list of them. The default is all of them.
            docs/background/claims.md lists them.
        seed: The first seed of each claim's trials.
        workers, address: Where the trials run, as in `sp.run`.
        watcher: The progress display that the command passes. By default there is none.

    Returns:
        A list with a `Ruling` for each claim.

    Example:
        >>> sp.reproduce("peeking", workers=0)
        [<peeking holds: measured 2048, bound 2048>]
    """
    chosen = chosen_claims(claims, seed)
    trials = [claim.trials() for claim in chosen]
    work = [trial for some in trials for trial in some.values()]
    done = iter(map_items(_attempt, work, workers=workers, address=address, watcher=watcher))
    return [
        _verdict(claim, {key: next(done) for key in keys})
        for claim, keys in zip(chosen, trials, strict=True)
    ]


def chosen_claims(given: Any, seed: int) -> list[Claim]:
    seed = whole_number(seed, "seed", 0, 2**62)
    known = {key: claim for claim in CLAIMS for key in (claim.name, str(NUMBERS[claim.name]))}
    chosen: list[Claim] = []
    for item in [given] if isinstance(given, str | int | Claim) else given or NUMBERS:
        if not isinstance(item, Claim) and str(item) not in known:
            raise unknown("claim", item, NUMBERS)
        claim = item if isinstance(item, Claim) else known[str(item)](seed=seed)
        chosen += [] if claim in chosen else [claim]
    return chosen


def _attempt(trial: Callable[[], Any]) -> Any:
    """A learner that stops fails its own claim, and no other."""
    try:
        return trial()
    except (LearnerError, NoFitError) as error:
        return error


def _verdict(claim: Claim, results: dict[Any, Any]) -> Ruling:
    errors = [result for result in results.values() if isinstance(result, Exception)]
    if errors:
        check = Check(f"trials that stopped. {errors[0]}", len(errors), high=0)
        return Ruling(claim.name, claim.statement, [check], [])
    return Ruling(claim.name, claim.statement, *claim.judge(results))


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
