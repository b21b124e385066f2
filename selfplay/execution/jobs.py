"""What passes between the code that has work to do and the executor that does it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple, TypeVar

from selfplay.common.errors import InputError

Job = TypeVar("Job")
Done = TypeVar("Done")
Tick = Callable[[float], None]  # how a running job says how far it is

MAX_CRASHES = 3  # of workers on one job, before the job is blamed


@dataclass(frozen=True)
class Lost:
    """Returned in place of a job's result if its worker `crashed` or its node was lost."""

    crashed: bool
    progress: float | None = None  # the job's very last tick, where a resident worker did it
    silence: float = 0  # the seconds from that tick to the crash


class Needs(NamedTuple):
    """What a resident worker reserves."""

    cpus: float = 1
    gpus: float = 0

    @classmethod
    def of(cls, cpus: Any, gpus: Any) -> "Needs":
        for name, amount, least in (("cpus", cpus, 0.01), ("gpus", gpus, 0)):
            number = isinstance(amount, Real) and not isinstance(amount, bool)
            share = number and 0.01 <= amount < 1
            if not (share or (number and least <= amount < math.inf and amount % 1 == 0)):
                raise InputError(
                    f"{name} must be a whole number{' above 0' * bool(least)}, or a fraction from "
                    f"0.01 up, such as 0.25. It cannot be {amount!r}."
                )
        return cls(float(cpus), float(gpus))

    def fitting_into(self, node: Mapping[str, float]) -> int:
        """A share of a CPU or GPU lies within one."""
        return min(
            int(
                node.get(kind, 0) // need if need >= 1 else node.get(kind, 0) * int(1 / need + 1e-9)
            )
            for kind, need in zip(("CPU", "GPU"), self, strict=True)
            if need
        )

    def cpus_for(self, workers: int) -> int:
        sharing = Needs(min(self.cpus, 1)).fitting_into({"CPU": 1})
        return math.ceil(workers / sharing) * math.ceil(self.cpus)

    def __str__(self) -> str:
        amounts = {"CPU": self.cpus, "GPU": self.gpus}
        return " and ".join(f"{n:g} {kind}{'s' * (n != 1)}" for kind, n in amounts.items())
