"""What a league found, as the store keeps it. Its answer and its report follow from this alone."""

import sqlite3
from dataclasses import dataclass
from typing import Any

import numpy as np

from selfplay.common.arrays import Floats, Ints
from selfplay.leagues.rules import Rules
from selfplay.leagues.waves import NEW, Waves
from selfplay.store.battles import Battle, Score, StoredBattles
from selfplay.store.last_league import read_league, save_league
from selfplay.store.writing import library_versions


@dataclass(frozen=True, eq=False)
class Record:
    summary: dict[str, Any]  # JSON, which docs/reference/store.md describes
    battles: Ints  # those that count, as rows with the fields of a Battle
    payoffs: Floats
    columns: list[str | None]
    played: int = 0  # of them, by this call

    @classmethod
    def of(
        cls, name: str, rules: Rules, waves: Waves, store: StoredBattles, checked: bool, ended: bool
    ) -> "Record | None":
        """None if no battle counts yet. `checked` says whether replays confirmed stored battles."""
        if not waves.log:
            return None
        battles, payoffs, runs, columns = (
            np.concatenate([np.asarray(wave[field], kind) for wave in waves.log])
            for field, kind in enumerate((np.int64, np.float64, np.int64, object))
        )
        # The battles that a retired entrant survived would flatter it, so none of its own counts.
        counts = ~np.isnan(payoffs) & waves.planner.table.active[battles[:, :2]].all(1)
        if not counts.any():
            return None
        reused = runs[counts & (runs != NEW)]
        unchecked = 0 if checked else len(reused)
        summary = {
            "name": name,
            "entrants": rules.names,
            "sizes": rules.sizes,
            "contexts": [str(label) for label, _ in rules.contexts],
            "by_context": rules.by_context,
            "results": rules.results,
            "parts": [*store.parts],
            "within": rules.within,
            "hypotheses": rules.elo,
            "anchor": rules.anchor,
            "ended": ended,
            "unchecked": unchecked,
            "unchecked_since": store.start_of(int(reused.min())) if unchecked else None,
            "failures": [*waves.failures.values()],
            "versions": library_versions(),
        } | waves.planner.findings()
        played = int(counts.sum()) - len(reused)
        return cls(summary, battles[counts], payoffs[counts], columns[counts].tolist(), played)

    @property
    def scores(self) -> Floats:
        """The payoffs, from 0 to 1."""
        low, high = self.summary["results"]
        return np.asarray((self.payoffs - low) / (high - low))

    def save(self, connection: sqlite3.Connection) -> None:
        save_league(connection, self.summary, {"battles": self.battles, "payoffs": self.payoffs})

    @classmethod
    def stored(cls, connection: sqlite3.Connection) -> "Record | None":
        if not (found := read_league(connection)):
            return None
        summary, arrays = found
        battles = [*map(Battle._make, arrays["battles"].tolist())]
        outcomes = map(StoredBattles(connection, summary["parts"]).look_up(battles).get, battles)
        columns = [score.columns if isinstance(score, Score) else None for score in outcomes]
        return cls(summary, arrays["battles"], arrays["payoffs"], columns)
