"""Play the battles that the waves ask for, and store each batch as it arrives."""

import math

from selfplay.common.progress import Watcher
from selfplay.common.text import counted
from selfplay.leagues.replays import Replays, ReplayVerdict
from selfplay.leagues.rules import Rules
from selfplay.leagues.runner import DEATH, Outcomes, Runner
from selfplay.leagues.waves import Waves
from selfplay.store.battles import Battle, Score, StoredBattles


class Driver:
    """A battle whose worker died is tried once more. That result counts only if the simulator
    repeats: otherwise the first try may have been about to end differently."""

    def __init__(
        self, rules: Rules, store: StoredBattles, runner: Runner, may_repeat: bool, watcher: Watcher
    ) -> None:
        self.waves = Waves(rules, store)
        self._store, self._runner, self._watcher = store, runner, watcher
        self._replays = Replays(store, runner, rules.results)
        self._total = rules.battles or math.inf
        self._may_repeat = may_repeat
        self._second_tries: set[Battle] = set()  # that are under way
        self._survivors: dict[Battle, Score] = {}  # of those, until the simulator is checked

    def run(self) -> None:
        self._advance()
        while self._runner.waiting:
            for outcomes in self._runner.run(self.waves.is_void):
                self._settle(outcomes)
                self._advance()
            if self._survivors:
                self._judge_survivors()
                self._advance()
        self.waves.finish()
        self._watcher.remark(self.waves.planner.progress)
        self._watcher.advance(self.waves.over, self.waves.over)

    def _advance(self) -> None:
        self._runner.waiting.extend(self.waves.ask())
        self._watcher.remark(self.waves.planner.progress)
        self._watcher.advance(min(self.waves.over, self._total - 1), self._total)

    def _settle(self, outcomes: Outcomes) -> None:
        """A death is stored at once, so that it stands if the league is stopped."""
        firsts = [pair for pair in outcomes if pair[0] not in self._second_tries]
        self._store.save(firsts, self._runner.take_reads())
        final: Outcomes = []
        for battle, outcome in outcomes:
            if battle in self._second_tries:
                self._second_tries.remove(battle)
                if isinstance(outcome, Score):
                    self._survivors[battle] = outcome
                else:
                    final.append((battle, DEATH))
            elif outcome is DEATH and self._may_repeat:
                self._second_tries.add(battle)
                self._runner.waiting.appendleft(battle)
            else:
                final.append((battle, outcome))
        self.waves.tell(final)

    def _judge_survivors(self) -> None:
        survivors, self._survivors = self._survivors, {}
        verdict = self._replays.verdict_after_deaths(survivors)
        self._may_repeat = verdict is not ReplayVerdict.NOT_REPEATING
        if verdict is not ReplayVerdict.SAME:
            self.waves.tell((battle, DEATH) for battle in survivors)
            return
        self._store.save([*survivors.items()], self._runner.take_reads())
        self.waves.tell(survivors.items())
        self._watcher.say(
            f"A worker died in {counted(len(survivors), 'battle')}. The simulator repeats under "
            "its seed, so the second try counts."
        )
