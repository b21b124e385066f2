"""Run a league or a comparison whose battles we play, from the store to its record."""

from pathlib import Path
from typing import NamedTuple

from selfplay.common.errors import InputError, StoppedError
from selfplay.common.progress import Watcher
from selfplay.execution.executor import check_place
from selfplay.execution.jobs import Needs
from selfplay.leagues.coroutines import on_event_loop
from selfplay.leagues.driver import Driver
from selfplay.leagues.record import Record
from selfplay.leagues.replays import ReplayVerdict
from selfplay.leagues.reuse import Reuse, keys_of
from selfplay.leagues.rules import Code, Rules
from selfplay.leagues.simulator import Simulator
from selfplay.leagues.workers import on_workers
from selfplay.store.writing import open_store


class Place(NamedTuple):
    """Where battles are played."""

    workers: int | None
    address: str | None
    needs: Needs


def run_battles(
    name: str, rules: Rules, code: Code, place: Place, folder: Path, watcher: Watcher
) -> Record:
    check_place(place.workers, place.address)
    if code.is_async and (place.workers or place.address):
        raise InputError(
            "An `async def play` runs in this process, so it takes no workers and no address. "
            "`at_once` says how many battles are in flight."
        )
    keys = keys_of(rules, code)
    if code.is_async:
        runners = on_event_loop(rules, code)
    else:
        runners = on_workers(Simulator(rules, code), *place, watcher)
    with open_store(folder) as store, runners as runner:
        reuse = Reuse(store.connection, keys, rules.names, runner.inputs, watcher)
        checked = reuse.check_by_replays(runner, rules.results) is not ReplayVerdict.NOT_REPEATING
        stored = reuse.open(code.timeout, repeats=checked)
        driver = Driver(rules, stored, runner, checked, watcher)
        try:
            driver.run()
        except (KeyboardInterrupt, StoppedError):
            if so_far := Record.of(name, rules, driver.waves, stored, checked, ended=False):
                so_far.save(store.connection)
            raise
        record = Record.of(name, rules, driver.waves, stored, checked, ended=True)
        assert record
        record.save(store.connection)
    return record
