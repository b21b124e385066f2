"""What battles read, and what has changed since. It is looked at wherever they are played."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from selfplay.common.reads import Read, changed_among
from selfplay.common.recording import Recording
from selfplay.leagues.owners import Owners
from selfplay.store.battles import WRITTEN


class Inputs(NamedTuple):
    changed: set[Read]  # of those that the store has recorded
    held: list[set[Read]]  # for each part, the files whose paths it holds
    packages: set[Read]  # those that the code names

    @classmethod
    def of(cls, owners: Owners, modules: Iterable[str], recorded: set[Read]) -> "Inputs":
        recording = Recording()
        recording.imported(modules)
        return cls(changed_among(recorded), owners.held_files(), recording.take()[0])


def note_reads(
    recording: Recording, owners: Owners, found: set[tuple[int, Read]], readers: Sequence[int]
) -> None:
    """Add to `found` what was read for these entrants, with the part that owns each read."""
    reads, written = recording.take()
    for read in reads:
        found.update((owner, read) for owner in owners.of(read.name, readers))
        written.discard(read.name)
    for name in written:
        found.update((holder, Read(name, WRITTEN)) for holder in owners.holders(name))
