"""sp.open_league: a league whose battles the user plays."""

import hashlib
import math
import os
import threading
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

from selfplay.common.errors import InputError
from selfplay.common.options import whole_number
from selfplay.common.progress import progress_bar
from selfplay.common.text import counted, quoted
from selfplay.leagues.inputs import Inputs
from selfplay.leagues.outcomes import failure_of, outcome_of
from selfplay.leagues.owners import Owners
from selfplay.leagues.record import Record
from selfplay.leagues.result import league_of
from selfplay.leagues.returned import League, announced
from selfplay.leagues.reuse import Reuse, keys_of
from selfplay.leagues.rules import MOST_BATTLES, Rules
from selfplay.leagues.waves import Waves
from selfplay.store import database
from selfplay.store.battles import PLAY, Battle, Failure, Outcome
from selfplay.store.writing import open_store


@dataclass(frozen=True)
class AskedBattle:
    """A battle to play, as `OpenLeague.ask` hands it out.

    Attributes:
        id: Text that identifies it, also after the league is opened again.
        names: The names of the two entrants, as text.
        seed: The seed from which to draw all its random numbers.
        a, b: The entrants in the first and the second seat. They are your objects, not copies.
        context: Its context, or None.

    Example:
        >>> with sp.open_league({"x": 1, "y": 2}, battles=100, out="asked") as league:
        ...     [battle] = league.ask(1)
        >>> battle.names, battle.a, battle.b
        (('x', 'y'), 1, 2)
    """

    id: str
    names: tuple[str, str]
    seed: int
    a: Any = field(compare=False, repr=False)
    b: Any = field(compare=False, repr=False)
    context: Any = field(compare=False, repr=False)


class OpenLeague:
    """A league that hands out battles and takes their results. `sp.open_league` returns one.

    It holds its results folder until it is done or closed. Threads may share it.

    Attributes:
        done: Whether it needs no more results.
        pending: The battles that were handed out, and whose results it still needs.

    Example:
        >>> league = sp.open_league(["x", "y"], battles=100, out="pending")
        >>> first, second = league.ask(2)
        >>> league.tell(first, 0.5)
        >>> league.pending == [second], league.done
        (True, False)
        >>> league.close()
    """

    def __init__(self, rules: Rules, folder: Path, report: bool) -> None:
        self._rules, self._folder, self._report = rules, folder, report
        self._keys, self._lock = keys_of(rules, code=None), threading.RLock()
        self._wanted: dict[str, Battle] = {}  # by id, until their results come
        self._unasked: deque[str] = deque()
        self._is_open = True
        self._record: Record | None = None
        self._result: League | None = None
        owners = Owners(rules.entrants, [context for _, context in rules.contexts])
        with ExitStack() as stack, progress_bar("battles") as bar:
            self._connection = stack.enter_context(open_store(folder)).connection
            inputs_of = partial(Inputs.of, owners, ())
            reuse = Reuse(self._connection, self._keys, rules.names, inputs_of, bar)
            self._store = reuse.open(math.inf, repeats=False)
            self._waves = Waves(rules, self._store)
            self._held = stack.pop_all()
        self._advance([])

    @property
    def done(self) -> bool:
        with self._lock:
            return self._waves.done

    @property
    def pending(self) -> list[AskedBattle]:
        with self._lock:
            unasked = set(self._unasked)
            return [self._asked(id) for id in self._wanted if id not in unasked and self._needs(id)]

    def ask(self, most: int = MOST_BATTLES) -> list[AskedBattle]:
        """Take battles to play. Each is handed out once, and its result must be told.

        Args:
            most: The most battles to take. By default, all that are planned.

        Returns:
            A list. It is empty while the league waits for `pending` results, and once it is done.
        """
        most, battles = whole_number(most, "most", 0, 2**63), list[AskedBattle]()
        with self._lock:
            self._check_open()
            while self._unasked and len(battles) < most:
                if self._needs(id := self._unasked.popleft()):
                    battles.append(self._asked(id))
        return battles

    def tell(self, battle: AskedBattle | str | Iterable[Any], result: Any) -> None:
        """Store a battle's result. Results may come in any order. A refused call changes nothing.

        Args:
            battle: A battle from `ask`, or its `id`. It may date from before the league was opened
                again. It may also be a list of those, which is faster to store.
            result: The result of the first seat, or (result, {name: value}) to add columns to the
                log. For a battle that failed, give None or the exception. For a list of battles,
                give a result for each.
        """
        if isinstance(battle, str) or not isinstance(battle, Iterable):
            battle, result = [battle], [result]
        battles, results = [*battle], [*result] if isinstance(result, Iterable) else [result]
        if len(battles) != len(results):
            sizes = f"{counted(len(battles), 'battle')}, but {counted(len(results), 'result')}"
            raise InputError(f"tell got {sizes}. Give a result for each battle.")
        if any(isinstance(item, AskedBattle) for item in results):
            raise InputError("tell takes the battle first, and then its result.")
        ids = [item.id if isinstance(item, AskedBattle) else str(item) for item in battles]
        outcomes = [*map(self._outcome, results)]
        with self._lock:
            self._check_open()
            new = {id for id in ids if id in self._wanted}
            for id in ids:
                if id not in new:
                    raise InputError(
                        f"The league does not wait for the battle {quoted(id)}. Its result was "
                        "told before, or it belongs to another league."
                    )
                new.remove(id)
            told = [*zip(map(self._wanted.__getitem__, ids), outcomes, strict=True)]
            if self._is_open:  # or else these are battles of a retired entrant
                with database.guarded(self._folder):
                    self._store.save(told)
                self._advance(told)
            for id in ids:
                del self._wanted[id]

    def result(self) -> League:
        """Give what the league has found. Once it is done, this also writes the report.

        Returns:
            A `League`, as from `sp.league`. Before the league is done, it has the best guess so far
            and whatever bound has been proved.
        """
        with self._lock:
            if self._result:
                return self._result
            if not (record := self._record or self._record_so_far()):
                raise InputError("No results count yet: the league waits for its first battles.")
            if not self.done:
                return league_of(record, self._rules)
            folder = self._folder if self._report else None
            self._result = announced(league_of(record, self._rules), folder)
            return self._result

    def close(self) -> None:
        """Release the results folder. The end of a `with` block does this too.

        Returns:
            Nothing. `result` still works, and `sp.open_league` goes on from the stored results.
        """
        with self._lock, self._held:
            if self._is_open:
                self._is_open, self._record = False, self._record_so_far()
                if self._record:
                    self._record.save(self._connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = "done" if self.done else self._waves.planner.progress or "no bound yet"
        return f"<OpenLeague with {self._waves.over:,} results: {state}>"

    def _advance(self, outcomes: list[tuple[Battle, Outcome]]) -> None:
        """After an error, the plan may be half made. It is made again from the store."""
        try:
            self._waves.tell(outcomes)
            for battle in self._waves.ask():
                self._wanted[id := self._id_of(battle)] = battle
                self._unasked.append(id)
            if self._waves.done:
                self._waves.finish()
        except BaseException:
            self._is_open = False
            self._held.close()
            raise
        if self._waves.done:
            self.close()

    def _record_so_far(self) -> Record | None:
        """Nothing can be replayed, so all that is reused is unchecked."""
        name, store = self._folder.name, self._store
        return Record.of(name, self._rules, self._waves, store, checked=False, ended=self.done)

    def _check_open(self) -> None:
        if not (self._is_open or self.done):
            raise InputError("The league is closed. Open it again to go on.")

    def _needs(self, id: str) -> bool:
        return id in self._wanted and not self._waves.is_void(self._wanted[id])

    def _id_of(self, battle: Battle) -> str:
        text = f"{self._keys[PLAY]} {self._keys[battle.a]} {self._keys[battle.b]} {battle.number}"
        return hashlib.blake2b(text.encode(), digest_size=10).hexdigest()

    def _asked(self, id: str) -> AskedBattle:
        a, b, _, seed, context = self._wanted[id]
        names, entrants, contexts = self._rules.names, self._rules.entrants, self._rules.contexts
        seated = entrants[a], entrants[b], contexts[context][1] if contexts else None
        return AskedBattle(id, (names[a], names[b]), seed, *seated)

    def _outcome(self, result: Any) -> Outcome:
        if isinstance(result, BaseException):
            return failure_of(result)
        if result is None:
            return Failure("The battle was told as failed.")
        outcome = outcome_of(result, self._rules.results, "tell got")
        if isinstance(outcome, Failure):
            raise InputError(f"{outcome.traceback} For a battle that failed, tell None.")
        return outcome


def open_league(
    entrants: Any,
    *,
    against: Any = None,
    battles: int | None = None,
    within: float | None = None,
    results: tuple[float, float] = (0, 1),
    contexts: Any = None,
    by_context: bool = False,
    pairing: str = "chosen",
    seed: int = 0,
    at_once: int | None = None,
    anchor: Any = None,
    out: str | os.PathLike[str] = "results",
    report: bool = True,
) -> OpenLeague:
    """Open a league whose battles you play: in batches on a GPU, by human raters, or as jobs.

    Given the same results, it is the same league as `sp.league`. To resume it, open it again with
    the same folder. It cannot see what plays the battles, so choose a new folder when that changes.

    Args:
        entrants: A dict from names to any objects, or a list of names.
        at_once: Plan enough battles ahead that `ask` can usually give so many.
        against, battles, within, results, contexts, by_context, pairing, seed, anchor: As in
            `sp.league`.
        out, report: As in `sp.run`.

    Returns:
        An `OpenLeague`.

    Example:
        >>> with sp.open_league({"weak": 1, "strong": 3}, within=0.05, report=False) as league:
        ...     while not league.done:
        ...         for battle in league.ask(64):
        ...             luck = np.random.default_rng(battle.seed).random()
        ...             league.tell(battle, luck < battle.a / (battle.a + battle.b))
        >>> league.result().mix
        {'strong': 1.0}
    """
    rules = Rules.of_league(
        entrants,
        against=against,
        within=within,
        by_context=by_context,
        pairing=pairing,
        anchor=anchor,
        contexts=contexts,
        battles=battles,
        results=results,
        seed=seed,
        at_once=at_once,
    )
    return OpenLeague(rules, Path(out).expanduser().absolute(), report)
