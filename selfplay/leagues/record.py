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
    ) -> "Record":
        """`checked` says whether replays confirmed the stored battles."""
        schedule = waves.schedule
        battles, payoffs, runs, columns = (
            np.concatenate([np.asarray(heard[field], kind) for heard in waves.log])
            for field, kind in enumerate((np.int64, np.float64, np.int64, object))
        )
        # The battles that a retired entrant survived would flatter it, so none of its own counts.
        counts = ~np.isnan(payoffs) & schedule.active[battles[:, :2]].all(1)
        reused = runs[counts & (runs != NEW)]
        unchecked = 0 if checked else len(reused)
        summary = {
            "name": name,
            "entrants": rules.names,
            "contexts": [label for label, _ in rules.contexts],
            "results": rules.results,
            "parts": [*store.parts],
            "mix": schedule.mix.tolist(),
            "bound": schedule.bound,
            "within": rules.within,
            "anchor": rules.anchor,
            "ended": ended,
            "unchecked": unchecked,
            "unchecked_since": store.start_of(int(reused.min())) if unchecked else None,
            "failures": [*waves.failures.values()],
            "steps": [[None if x != x else x for x in step] for step in schedule.steps],
            "versions": library_versions(),
        }
        played = int(counts.sum()) - len(reused)
        return cls(summary, battles[counts], payoffs[counts], columns[counts].tolist(), played)

    def save(self, connection: sqlite3.Connection) -> None:
        if len(self.battles):
            save_league(
                connection, self.summary, {"battles": self.battles, "payoffs": self.payoffs}
            )

    @classmethod
    def stored(cls, connection: sqlite3.Connection) -> "Record | None":
        if not (found := read_league(connection)):
            return None
        summary, arrays = found
        battles = [*map(Battle._make, arrays["battles"].tolist())]
        outcomes = map(StoredBattles(connection, summary["parts"]).look_up(battles).get, battles)
        columns = [one.columns if isinstance(one, Score) else None for one in outcomes]
        return cls(summary, arrays["battles"], arrays["payoffs"], columns)
