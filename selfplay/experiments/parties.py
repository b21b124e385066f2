"""Group an experiment's matches into *parties*, each of which is played in one vectorised loop."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from selfplay.experiments.setups import Task
from selfplay.match.parties import PartyKey

WORTH_COMPILING = 2**19  # rounds of a small game, over all the matches of one kind


def in_parties(tasks: Sequence[Task], workers: int) -> list[list[Task]]:
    """Group the tasks, and order the parties by their first tasks.

    A task that cannot be grouped is a party by itself. Parties are as large as possible without
    leaving a worker idle. Matches with the same seed are grouped first, since they share their
    random numbers.
    """
    share = math.ceil(len(tasks) / workers)
    work: Counter[Hashable] = Counter()
    for setup, _ in tasks:
        work[setup.party] += setup.rounds * max(setup.game_bytes // 2**13, 1)
    parties: list[list[int]] = []
    by_seed: dict[tuple[PartyKey, int], list[int]] = defaultdict(list)
    for place, (setup, seed) in enumerate(tasks):
        if setup.party and work[setup.party] >= WORTH_COMPILING:
            by_seed[setup.party, seed].append(place)
        else:
            parties.append([place])
    left_over: dict[tuple[PartyKey, int], list[int]] = defaultdict(list)
    for (key, seed), places in by_seed.items():
        whole = len(places) - len(places) % min(key.size, share)
        parties += _cut(places[:whole], min(key.size, share))
        left_over[key, 0 if key.mixes_seeds else seed] += places[whole:]
    for (key, _), places in left_over.items():
        parties += _cut(places, min(key.size, share))
    return [[tasks[place] for place in party] for party in sorted(parties)]


def _cut(places: list[int], size: int) -> list[list[int]]:
    return [places[start : start + size] for start in range(0, len(places), size)]
