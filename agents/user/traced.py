"""The server of a compiled learner whose methods are traced."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from selfplay.agents.user.asks import Asks
from selfplay.agents.user.attributes import (
    Attributes,
    Retrace,
    Slots,
    described,
    members_of,
    slots_for,
)
from selfplay.agents.user.relay import REPLY, Message
from selfplay.agents.user.timeout import Watchdog
from selfplay.agents.user.translation import Translation
from selfplay.common.arrays import Ints
from selfplay.common.snapshot import whole_copy
from selfplay.kernels import Output, Packed
from selfplay.kernels.lanes import program
from selfplay.kernels.lanes.graph import Untraceable
from selfplay.kernels.lanes.sources import Sources, identity_of
from selfplay.kernels.methods import STOP_LOOPS

MOST_CHOICES = 32  # with more, loops are better than writing every step out

_translations: dict[Any, Translation | Untraceable] = {}


class _Exchange(NamedTuple):
    message: Message
    attributes: Attributes
    late: Ints
    reply: Output[Ints]
    stop_loops: Output[Ints]


class TracedServer:
    """Raises Untraceable for a learner that a trace cannot follow.

    earlier: the slots of the server that this learner had before it was copied or changed.
    """

    def __init__(
        self,
        live: Any,
        sources: Sources,
        asks: Asks,
        message: Message,
        rows: int,
        watchdog: Watchdog,
        earlier: Slots,
    ) -> None:
        if len(message.vector) > MOST_CHOICES:
            raise Untraceable(f"it has more than {MOST_CHOICES} actions")
        self._live, self._message, self._watchdog = live, message, watchdog
        members = {name: described(value) for name, value in members_of(live).items()}
        slots = slots_for(members, earlier)
        constants = {name: value for name, value in members.items() if name not in slots}
        sizes = rows, len(message.x), len(message.their_mix), len(message.vector)
        key = identity_of(type(live), constants), tuple(slots.items()), asks, sizes
        if key not in _translations:
            try:
                translation = Translation(*_frozen(type(live), members), sources, asks, rows)
                _translations[key] = self._traced(translation, slots)
            except Untraceable as error:
                _translations[key] = error
        if isinstance(found := _translations[key], Untraceable):
            raise found.with_traceback(None)
        _check_sharing(found, members)
        self.translation, self.slots = found, found.slots
        self.state = Packed(self._exchange(found.slots, adopt=True))
        self.addresses = found.address, self.state.address

    def _exchange(self, slots: Slots, adopt: bool = False) -> _Exchange:
        attributes, reply = Attributes.of(self._live, slots, adopt), self._message.words[REPLY:]
        return _Exchange(self._message, attributes, self._watchdog.late, reply, STOP_LOOPS)

    def _traced(self, translation: Translation, slots: Slots) -> Translation:
        """Trace until the type of every attribute is known."""
        while True:
            translation.assume(slots)
            try:
                translation.address = program.in_place(self._exchange(slots), translation.serve)
                return translation
            except Retrace as wider:
                name, slot = wider.args
                slots = dict(sorted((slots | {name: slot}).items()))

    def update_live(self) -> None:
        """Write the traced attributes back to the user's object."""
        self.state.state.attributes.write_to(self._live, self.slots)
        self._shown = members_of(self._live)

    def follows_live(self) -> bool:
        """Load the user's changes to the object. Return False if they need a new server."""
        now, before = members_of(self._live), self._shown
        if now.keys() != before.keys() or any(now[name] is not before[name] for name in now):
            return False
        arrays = self.state.state.attributes.values
        for (name, slot), array in zip(self.slots.items(), arrays, strict=True):
            if slot.is_assigned and now.get(name) is not None:
                array[...] = now[name]
        return True


def _frozen(cls: type, members: dict[str, Any]) -> tuple[type, dict[str, Any]]:
    """A copy with its own globals, since a loop may be traced after the user has changed those."""
    try:
        return whole_copy((cls, members))
    except Exception as error:
        raise Untraceable(f"it uses something that cannot be copied ({error})") from None


def _check_sharing(translation: Translation, members: dict[str, Any]) -> None:
    """Refuse attributes that alias each other, since the trace stores each separately."""
    arrays = {name: value for name, value in members.items() if isinstance(value, np.ndarray)}
    now = [{a, b} for a, b in combinations(arrays, 2) if np.shares_memory(arrays[a], arrays[b])]
    for names in translation.findings.shared + now:
        if changed := names & translation.findings.changed_in_place:
            other = min(names - {min(changed)})
            raise Untraceable(
                f"it changes self.{min(changed)} in place, which may be the same array as "
                f"{f'self.{other}' if other else 'one outside self'}. Give one a .copy()"
            )
