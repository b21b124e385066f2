"""Play stored battles again, to learn whether the simulator still gives what it gave."""

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Collection, Mapping
from enum import Enum

import numpy as np
from scipy.special import bdtrc

from selfplay.common.arrays import Floats
from selfplay.leagues.outcomes import ROUNDING
from selfplay.leagues.runner import DEATH, Runner
from selfplay.store.battles import Battle, Pair, Score, StoredBattles

LEAST_REPLAYS = 32
REPLAYS_EACH = 4  # for each entrant
DOUBT = 0.005  # the chance that we accept of playing everything again for no change
SPARE = 0.25  # of the stored battles: the most that further replays may cost


class ReplayVerdict(Enum):
    SAME = "same"
    CHANGED = "changed"
    NOT_REPEATING = "not repeating"


class Replays:
    def __init__(self, store: StoredBattles, runner: Runner, results: tuple[float, float]) -> None:
        self._store, self._runner = store, runner
        self._rounding = ROUNDING * (results[1] - results[0])

    def verdict(self) -> ReplayVerdict:
        """On all the stored battles. A replay that fails says nothing, for or against."""
        counts = self._store.count_scores()
        entrants = {entrant for seats in counts for entrant in seats}
        sample = self._sample(counts, entrants)
        stored, replays = np.array([*sample.values()]), [self._replay(sample)]
        while differing := int(self._differ(stored, *replays).sum()):
            if len(replays) > 1 and self._differ(*replays).any():
                shifted = _chance_of_shift(stored, *replays[:2]) < DOUBT / 5
                return ReplayVerdict.CHANGED if shifted else ReplayVerdict.NOT_REPEATING
            # If the simulator does not repeat, the odd one out is as often a replay.
            unlikely = (1 + len(replays)) ** -differing < DOUBT
            costly = len(replays) * len(sample) > SPARE * sum(counts.values())
            if len(replays) > 1 and (unlikely or costly):
                return ReplayVerdict.CHANGED
            replays.append(self._replay(sample))
        confirmed = np.array([battle[:2] for battle in sample])[~np.isnan(replays[0])]
        return ReplayVerdict.SAME if entrants <= {*confirmed.flat} else ReplayVerdict.NOT_REPEATING

    def verdict_after_deaths(self, survivors: Mapping[Battle, Score]) -> ReplayVerdict | None:
        """Whether the entrants of these battles repeat. None if another worker dies meanwhile:
        a simulator that dies on every win of one side would seem to repeat."""
        entrants = {entrant for battle in survivors for entrant in battle[:2]}
        known = self._sample(self._store.count_scores(), entrants)
        known |= {battle: score.payoff for battle, score in survivors.items()}
        battles, size = itertools.cycle(known), min(len(known), max(8, self._runner.slots))
        for _ in range(math.ceil(max(len(known), LEAST_REPLAYS) / size)):
            outcomes = self._runner.play(itertools.islice(battles, size))
            scores = {b: outcome for b, outcome in outcomes.items() if isinstance(outcome, Score)}
            if any(abs(score.payoff - known[b]) > self._rounding for b, score in scores.items()):
                return ReplayVerdict.NOT_REPEATING
            if DEATH in outcomes.values() or not scores:
                return None
        return ReplayVerdict.SAME

    def _sample(self, counts: Mapping[Pair, int], entrants: Collection[int]) -> dict[Battle, float]:
        """The entrants take turns to draw an opponent, and then one of their battles with it."""
        rng = random.Random(sum(counts.values()))
        size = max(LEAST_REPLAYS, REPLAYS_EACH * len(entrants))
        pairs: defaultdict[int, list[Pair]] = defaultdict(list)
        for seats in counts:
            for entrant in filter(entrants.__contains__, seats):
                pairs[entrant].append(seats)
        places: dict[Pair, list[int]] = {}
        sample: dict[Battle, float] = {}
        while len(sample) < size and any(pairs.values()):
            for choices in filter(None, pairs.values()):
                if (seats := rng.choice(choices)) not in places:
                    places[seats] = rng.sample(range(counts[seats]), min(counts[seats], size))
                if places[seats]:
                    sample.update([self._store.score_at(seats, places[seats].pop())])
                else:
                    choices.remove(seats)
                if len(sample) == size:
                    break
        return sample

    def _replay(self, battles: Collection[Battle]) -> Floats:
        outcomes = map(self._runner.play(battles).get, battles)
        return np.array([new.payoff if isinstance(new, Score) else math.nan for new in outcomes])

    def _differ(self, *payoffs: Floats) -> Floats:
        """For each battle, whether two of its results do."""
        return np.asarray(np.fmax.reduce(payoffs) - np.fmin.reduce(payoffs) > self._rounding)


def _chance_of_shift(stored: Floats, first: Floats, second: Floats) -> float:
    """A sign test: without a change, a replay is as near to the stored result as to another one."""
    excess = abs(first - stored) - abs(first - second)
    farther, nearer = int((excess > 0).sum()), int((excess < 0).sum())
    return float(bdtrc(farther - 1, farther + nearer, 0.5)) if farther else 1.0
