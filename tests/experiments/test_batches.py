"""How matches are dealt into batches."""

from dataclasses import replace

import pytest

from selfplay.common.errors import StoppedError
from selfplay.execution.batches import BATCH_SECONDS
from selfplay.execution.executor import MAX_CRASHES, Lost, ThisProcess
from selfplay.experiments.backlog import Backlog
from selfplay.experiments.batches import Batch, BatchResult, play_batch
from selfplay.experiments.driver import look_up, missing
from selfplay.experiments.plan import plan_of
from selfplay.experiments.setups import Task
from selfplay.experiments.studies import study_of


def matches(seeds, **keys):
    plan = plan_of(study_of({"games": "oneill", "seeds": seeds, "rounds": 10} | keys))
    return missing(plan, {setup: empty for setup, [empty] in look_up(plan, None).items()})


def drain(waiting, answer):
    backlog, batches, outcomes = Backlog(waiting, ThisProcess(), 60), [], []
    while batch := backlog.next_batch():
        batches.append(batch.tasks)
        outcomes += backlog.settle(batch, answer(batch.tasks))
    assert sorted(outcome[0].seed for outcome in outcomes) == sorted(m.seed for m in waiting)
    return batches, outcomes


@pytest.mark.parametrize(("seconds", "size"), [(BATCH_SECONDS / 64, 64), (60, 1)])
def test_batches_take_about_the_same_time(seconds, size):
    batches, _ = drain(matches(500), lambda b: BatchResult([b""] * len(b), seconds * len(b)))
    assert {len(batch) for batch in batches[1:-1]} == {size}


def test_what_a_worker_hands_back_is_played_later():
    _, outcomes = drain(matches(50), lambda batch: BatchResult([b""] * min(len(batch), 3), 0.001))
    assert [match.seed for match, _ in outcomes] == list(range(50))


def test_only_the_match_that_kills_workers_is_blamed():
    def answer(batch):
        deadly = any(match.seed == 17 for match in batch)
        return Lost(crashed=True) if deadly else BatchResult([b""] * len(batch), 0.001)

    assert [match.seed for match, outcome in drain(matches(50), answer)[1] if outcome] == [17]


def test_a_bot_that_kills_workers_is_tried_in_one_match_and_spared_the_rest(bench):
    agents = [bench.learner("Mine"), bench.learner("Exits"), "uniform"]
    deaths = []

    def answer(batch):
        if any("Exits" in task.setup.a.name + task.setup.b.name for task in batch):
            deaths.append(batch)
            return Lost(crashed=True)
        return BatchResult([b""] * len(batch), 0.001)

    outcomes = drain(matches(8, agents=agents, tournament=True), answer)[1]
    blamed = [getattr(task.setup, failed.seats[0]).name for task, failed in outcomes if failed]
    assert blamed == ["learners.py:Exits"] * 5 * 8
    assert len(deaths) == 1 + MAX_CRASHES  # a batch, and then one match of it alone


def test_lost_nodes_are_no_fault_of_a_match():
    answers = iter([Lost(crashed=False)] * 10 + [BatchResult([b""], 1)])
    assert drain(matches(1), lambda _: next(answers))[1][0][1] == b""


def test_a_worker_stops_when_its_time_is_up():
    assert len(play_batch(Batch([[task] for task in matches(3)], seconds=0), print).outcomes) == 1
    assert (
        len(play_batch(Batch([[task] for task in matches(3)], seconds=1000), print).outcomes) == 3
    )


def test_a_worker_with_other_algorithms_plays_nothing():
    [(setup, seed)] = matches(1)
    with pytest.raises(StoppedError, match="another version of selfplay"):
        play_batch(Batch([[Task(replace(setup, versions=(1, 1, 99)), seed)]]), print)
