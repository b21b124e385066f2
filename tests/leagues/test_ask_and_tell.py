"""sp.open_league and `async def play`."""

import asyncio
import random
import threading
from contextlib import asynccontextmanager

import pytest

import selfplay as sp
from tests.leagues.support import STRENGTHS, assert_same, duel, hold


def opened(out, entrants=STRENGTHS, **keys):
    return sp.open_league(entrants, out=out, **{"battles": 400, "report": False} | keys)


def result_of(battle):
    return duel(battle.a, battle.b + (battle.context or 0), battle.seed)


def finish(league, result_of=result_of):
    """Results are told in a random order, and late."""
    rng, held = random.Random(0), []
    while not league.done:
        held += league.ask(rng.randrange(40))
        rng.shuffle(held)
        told, held = held[:25], held[25:]
        league.tell(told, map(result_of, told))
    return league.result()


async def slow_duel(a, b, seed, context=0):
    await asyncio.sleep(seed % 3 / 1000)
    return duel(a, b + context, seed)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"at_once": 50},
        {"at_once": 7, "against": {"x": 1, "y": 2}},
        {"at_once": 50, "contexts": [0, 1], "by_context": True},
    ],
)
def test_all_three_ways_give_the_same_league(tmp_path, keys):
    plain = hold(tmp_path, play=lambda a, b, seed, context=0: duel(a, b + context, seed), **keys)
    assert_same(plain, hold(tmp_path / "async", play=slow_duel, **keys))
    assert_same(plain, finish(opened(tmp_path / "open", **keys)))


def test_at_once_battles_can_be_asked_for_at_the_start(tmp_path):
    with opened(tmp_path, battles=100_000, at_once=3000) as league:
        assert len(league.ask(3000)) == 3000


def test_it_resumes_and_takes_results_that_were_asked_for_before(tmp_path):
    with opened(tmp_path) as league:
        asked = league.ask()
        for battle in asked[:-2]:
            league.tell(battle, result_of(battle))
    with pytest.raises(sp.InputError, match="closed"):
        league.ask()
    with opened(tmp_path) as league:
        league.tell(asked[-1].id, result_of(asked[-1]))
        assert league.ask(1) == league.pending == [asked[-2]]
        league.tell(asked[-2], result_of(asked[-2]))
        resumed = finish(league)
    assert resumed.played == resumed.battles - len(asked) + 2
    assert_same(resumed, hold(tmp_path / "anew"))
    assert opened(tmp_path).done


def test_a_changed_entrant_is_asked_for_again(tmp_path):
    finish(opened(tmp_path, pairing="all"))
    with opened(tmp_path, STRENGTHS | {"cat": 9.0}, pairing="all") as league:
        assert {"cat" in battle.names for battle in league.ask()} == {True}


@pytest.mark.parametrize(
    ("told", "message"),
    [
        (lambda x, y: (x, 2), "run from 0 to 1"),
        (lambda x, y: (x, "1"), "no number"),
        (lambda x, y: (x, float("nan")), "tell None"),
        (lambda x, y: ([x, y], [1, -1]), "run from 0 to 1"),
        (lambda x, y: ([x, y], [1]), "2 battles, but 1 result"),
        (lambda x, y: ([x, y], 1), "a result for each"),
        (lambda x, y: ([1, 0], [x, y]), "the battle first"),
        (lambda x, y: ([x, x], [1, 1]), "told before"),
        (lambda x, y: ([x, "other"], [1, 1]), "another league"),
    ],
)
def test_a_refused_result_changes_nothing(tmp_path, told, message):
    with opened(tmp_path) as league:
        asked = league.ask(2)
        with pytest.raises(sp.InputError, match=message):
            league.tell(*told(*asked))
        assert league.pending == asked
        league.tell(tuple(asked), [1, 0])
        assert league.pending == []


def test_failures_are_told_as_none_or_as_the_error(tmp_path):
    def result_or_not(battle):
        if "bee" in battle.names:
            return None if battle.seed % 2 else TimeoutError("no rater came")
        return result_of(battle), {"rater": "first"}

    with pytest.warns(RuntimeWarning, match="bee"):
        league = finish(opened(tmp_path), result_or_not)
    assert "bee" not in set(league.log["a"])
    assert set(league.log["rater"]) == {"first"}


def test_threads_may_share_it(tmp_path):
    def work():
        while not league.done:
            for battle in league.ask(3):
                league.tell(battle, result_of(battle))

    league = opened(tmp_path, battles=200)
    threads = [threading.Thread(target=work) for _ in range(3)]
    for step in (threading.Thread.start, threading.Thread.join):
        [*map(step, threads)]
    assert_same(league.result(), hold(tmp_path / "plain", battles=200))


@pytest.mark.parametrize(("at_once", "expected"), [(None, 16), (1, 1), (60, 60)])
def test_so_many_coroutines_are_in_flight(tmp_path, at_once, expected):
    flying, counts = set(), []

    async def play(a, b, seed):
        flying.add(task := asyncio.current_task())
        counts.append(len(flying))
        await asyncio.sleep(0)
        while len(counts) < expected:
            await asyncio.sleep(0.001)
        flying.remove(task)
        return duel(a, b, seed)

    hold(tmp_path, play=play, at_once=at_once, battle_timeout=20)
    assert max(counts) == expected


def test_coroutines_resume_also_inside_a_running_event_loop(tmp_path):
    async def notebook_cell():
        return hold(tmp_path, play=slow_duel)

    first, again = hold(tmp_path, play=slow_duel), asyncio.run(notebook_cell())
    assert (again.played, again.unchecked) == (0, 0)
    assert_same(first, again)


def test_a_coroutine_that_overruns_is_cancelled_and_fails(tmp_path):
    async def play(a, b, seed):
        await asyncio.sleep(999 * (1.5 in (a, b)))
        return duel(a, b, seed)

    with pytest.warns(RuntimeWarning, match="bee .*overran"):
        assert "bee" not in set(hold(tmp_path, play=play, battle_timeout=0.5).log["a"])


def test_an_async_load_opens_each_client_once_and_closes_it(tmp_path):
    events = []

    @asynccontextmanager
    async def load(strength):
        events.append(("open", strength))
        await asyncio.sleep(0.01)
        yield strength, asyncio.Semaphore(2)
        events.append(("close", strength))

    async def play(a, b, seed):
        async with a[1]:
            return await slow_duel(a[0], b[0], seed)

    assert_same(hold(tmp_path, play=play, load=load), hold(tmp_path / "plain"))
    assert sorted(events) == [(word, s) for word in ("close", "open") for s in STRENGTHS.values()]


def test_a_coroutine_that_waits_for_the_callers_loop_gets_a_hint(tmp_path, monkeypatch, capfd):
    async def main():
        ready = asyncio.Event()
        asyncio.get_running_loop().call_soon(ready.set)

        async def play(a, b, seed):
            await ready.wait()

        hold(tmp_path, play=play, battle_timeout=0.5, at_once=32)

    monkeypatch.setattr("selfplay.leagues.coroutines.HINT_SECONDS", 0)
    with pytest.raises(sp.InputError, match="overran"):
        asyncio.run(main())
    assert "Your own event loop is paused" in capfd.readouterr().err


def test_coroutines_take_no_workers(tmp_path):
    with pytest.raises(sp.InputError, match="takes no workers"):
        hold(tmp_path, play=slow_duel, workers=2)
