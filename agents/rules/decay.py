"""The option `decay=P`: the step size in round t is eta · t^−P."""

import math
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from selfplay.agents.base import MAY_BE_0, Agent
from selfplay.common.errors import InputError
from selfplay.kernels import struct
from selfplay.kernels.maths import exp


@struct
class Decay(NamedTuple):
    present: bool
    power: float

    def at(self, t: int) -> float:
        """The factor on the learning rate in round t. All lanes share t, so one log serves them."""
        return exp(-self.power * math.log(float(t))) if self.present else 1.0


NO_DECAY = Decay(False, 0.0)


@dataclass(frozen=True)
class Decaying(Agent):
    """An agent with the option `eta`. Each round's update uses that round's step size."""

    adapts_step: ClassVar[bool] = False  # whether, without `eta`, its step changes by itself
    decay: float = field(default=0.0, kw_only=True, metadata=MAY_BE_0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.decay and self.adapts_step and getattr(self, "eta", None) is None:
            raise InputError(
                f"{self.family}: decay shrinks the learning rate eta, so give that too, as in "
                f"{self.family}:eta=1,decay={self.decay:g}."
            )

    @property
    def step_decay(self) -> Decay:
        return Decay(self.decay > 0, self.decay)
