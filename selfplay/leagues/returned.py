"""What `sp.league` and `sp.compare` return."""

import sys
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from selfplay.analysis.leagues import NO_BOUND, Certificate, Decision, LeagueRanking, Played
from selfplay.analysis.ranking.ranking import Ranking
from selfplay.analysis.records import json_ready
from selfplay.common.text import counted
from selfplay.experiments.rank import Ranked
from selfplay.experiments.reported import Reported
from selfplay.games.prediction.inputs import Input
from selfplay.games.prediction.predictor import Predictor, seat_of
from selfplay.report.failures import league_failure_list
from selfplay.report.words.leagues import elo_text, unchecked_phrase, unchecked_sentence, value_span

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class League(Certificate, Reported):
    """The mixed strategies that a league found, with their certificate and its battles.

    Only the mixes, the bound and the value's interval are proved. The rest are estimates. A league
    of one population that is not by context also has everything that a `Ranked` has.

    Attributes:
        mix: The weight of each member, heaviest first. By context, it is the mean of `mixes`.
        bound: With 95% confidence, no entrant's advantage over the mix exceeds this share of the
            range of results. For two populations, it is half the width of the value's interval.
            It is 0.5 if nothing was proved.
        certified: Whether `bound` is at most `within`.
        opponent_mix: The mix of those that the entrants played `against`, or else `mix`.
        value_low, value_high: With 95% confidence, `mix` gets at least `value_low` against every
            opponent, and no entrant gets more than `value_high` against `opponent_mix`. By context,
            this holds for `mixes` and `opponent_mixes`, as a mean over the contexts.
        mixes, opponent_mixes: With `by_context`, a mix for each context. Otherwise they are empty.
        contexts: For one population, its ranking in each context, by name.
        battles: How many battles count.
        played: How many of them this call had to play.
        unchecked: How many of them were reused from the store without a replay to confirm them.
        unchecked_since: When the first of those was played.
        log: A data frame with a row for each battle that counts: `a`, `b`, `payoff`, `seed`, any
            `context`, and the columns that `play` added.
        failures: Each battle that failed, with its `a`, `b`, `seed`, `context` and `traceback`.
        report: The path of report.html, or None.
        figures: The report's figures by name. Each look-up draws a new matplotlib Figure.

    Example:
        >>> def play(a, b, seed, context):
        ...     return np.random.default_rng(seed).random() < (0.9 if a == context else 0.1)
        >>> tyres = ["dry", "wet"]
        >>> league = sp.league(tyres, play, contexts=tyres, by_context=True, within=0.1,
        ...                    workers=0, report=False)
        >>> league.mixes
        {'dry': {'dry': 1.0}, 'wet': {'wet': 1.0}}
    """

    kind = "league"
    report: Path | None = None

    @property
    def contexts(self) -> Mapping[str, Ranking]:
        return self.parts

    def predictor(self, player: str = "a") -> Predictor:
        """Export one side's strategy as a router from a context's name to an entrant.

        Args:
            player: "a" for the entrants, or "b" for those that they played `against`.

        Returns:
            A `Predictor` whose actions are the entrants that finished, in the order of their names.
            By context, it reads the column `context`. Otherwise it gives the mix for every row.
        """
        seat = seat_of(player)
        actions = tuple(sorted(self.sides["ab"[seat * self.has_two_sides]]))
        mixes = (self.mixes, self.opponent_mixes)[seat]
        table = np.zeros((len(mixes) or 1, len(actions)))
        for row, mix in enumerate(mixes.values() or [(self.mix, self.opponent_mix)[seat]]):
            table[row, [actions.index(str(member)) for member in mix]] = [*mix.values()]
        if not mixes:
            return Predictor(actions, (Input("context"),), (), table=table[0])
        return Predictor(actions, (Input("context", tuple(map(str, mixes))),), (0,), table=table)

    def frame(self) -> "pd.DataFrame":
        """Tabulate the entrants.

        Returns:
            For one population with one mix, the columns of `Ranked.frame`, with `mix`, `status` and
            `reason`. Otherwise a row for each `side`, `context` and `entrant`, with its weight in
            the `mix`, its `battles`, and the estimated `payoff` when it meets the other side's mix.
        """
        import pandas as pd

        return pd.DataFrame(self.rows() if isinstance(self, Ranking) else self.entries)

    def to_json(self) -> dict[str, Any]:
        """Collect all but the log in a form that JSON can hold.

        Returns:
            The dict that `selfplay league --json` prints, without the report's path.
        """
        ranked = Ranked.to_json(self) if isinstance(self, Ranked) else {}
        return ranked | dict(json_ready(self.summary()))

    def __repr__(self) -> str:
        mix = ", ".join(f"{name!r}: {weight:.3g}" for name, weight in self.mix.items())
        mix = f"the mixes for {counted(len(self.mixes), 'context')}" if self.mixes else f"{{{mix}}}"
        if self.bound >= NO_BOUND:
            answer = f"the best guess is {mix}, with no certificate"
        elif self.has_two_sides:
            answer = f"the value is from {value_span(self)}, with {mix}"
        else:
            answer = f"nobody beats {mix} by over {self.bound:g}"
        answer += "; by_context=True would clearly do better" * bool(self.context_gain)
        return _described("League", self, answer)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RankedLeague(League, LeagueRanking, Ranked):
    """A league of one population with one mix."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HeadToHead(Decision, Reported):
    """Whether a new entrant is better than an old one, as `sp.compare` returns it.

    Attributes:
        verdict: "better", "not better" or "undecided".
        elo: An estimate of the new entrant's lead in Elo points. Stopping early tends to
            exaggerate it.
        elo_low, elo_high: Its 95% interval, which allows for the early stop. It may be unbounded.
        hypotheses: The two differences that were given as `elo`.
        battles, played, unchecked, unchecked_since, log, failures, report, figures: As in a
            `League`. The entrants are named "new" and "old".

    Example:
        >>> sp.compare(1, 0, lambda a, b, seed: a > b, workers=0, report=False).verdict
        'better'
    """

    kind = "compare"
    report: Path | None = None

    def to_json(self) -> dict[str, Any]:
        """Collect all but the log in a form that JSON can hold.

        Returns:
            The dict that `selfplay compare --json` prints, without the report's path. An infinite
            end of the interval is None.
        """
        return dict(json_ready(self.summary()))

    def __repr__(self) -> str:
        return _described("HeadToHead", self, f"{self.verdict}, {elo_text(self)}")


Result = TypeVar("Result", League, HeadToHead)


def announced(result: Result, folder: Path | None) -> Result:
    """Tell a caller in Python what its result must not be read without, and write any report."""
    if result.unchecked:
        print(unchecked_sentence(result), file=sys.stderr)
    for failure in league_failure_list(result):
        warnings.warn(failure.line, RuntimeWarning, stacklevel=3)
    return replace(result, report=result.write_report(folder)) if folder else result


def _described(kind: str, played: Played, answer: str) -> str:
    doubt = f"; {unchecked_phrase(played)}" if played.unchecked else ""
    return f"<{kind} of {played.battles:,} battles: {answer}{doubt}>"
