"""Stored matches of a user's code are used again only while that code plays as it did."""

import pickle
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from selfplay.experiments.api import load_results, run, study, tournament
from selfplay.games.game import Game
from selfplay.games.loading import load_game
from selfplay.match.match import Match, play
from tests.experiments.support import bits

LEARNER = """
import numpy as np
from helper import eta
class Mine:
    def start(self, contexts, actions, rng):
        self.totals = np.zeros((contexts, actions))
        with open("starts", "a") as starts:
            starts.write(".")
    def strategy(self, context):
        weights = np.exp(-eta() * (self.totals[context] - self.totals[context].min()))
        return weights / weights.sum()
    def update(self, context, losses):
        self.totals[context] += losses
"""
FROM_FILE = "def eta(): return float(open('eta.txt').read())"
QUICK = {"rounds": 40, "seeds": 3, "workers": 0, "report": False}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(LEARNER)
    Path("helper.py").write_text(FROM_FILE)
    Path("eta.txt").write_text("0.1")


def mine(agent="mine.py:Mine", b="uniform", **changes):
    return run("penalty-kicks", agent, b, **QUICK | changes)


def gaps(results):
    return [result.nash_gap for result in results]


@pytest.mark.slow
@pytest.mark.parametrize(
    "helper",
    [
        FROM_FILE,
        f"from functools import cache\n@cache\n{FROM_FILE}\neta()",
        "import os\ndef eta(): return float(os.environ['ETA'])",
        "def eta(): return VALUE",
        "import helper\ndef eta(): return helper.STEP\n"
        "def __getattr__(name): return VALUE if name == 'STEP' else getattr(0, name)",
        "def eta(): return eta.value\neta.value = VALUE",
        "def eta(): return globals()['STEP']\nSTEP = VALUE",
        "from functools import partial\neta = partial(float, VALUE)",
        "STEPS = {0.1: lambda: 0.1, 0.5: lambda: 0.5}\neta = STEPS[VALUE]",
        "import pydantic\nclass C(pydantic.BaseModel):\n e: float = VALUE\ndef eta(): return C().e",
    ],
)
def test_a_change_plays_again_and_undoing_it_finds_the_old_matches(helper, monkeypatch):
    def at(value, **changes):
        Path("helper.py").write_text(helper.replace("VALUE", value))
        Path("eta.txt").write_text(value)
        monkeypatch.setenv("ETA", value)
        return mine(**changes)

    old, new = gaps(at("0.1")), at("0.5")
    assert new.played == 3
    assert gaps(new) == gaps(at("0.5", out="fresh")) != old
    for value, expected in (("0.1", old), ("0.5", gaps(new))):
        again = at(value)
        assert (again.played, gaps(again)) == (0, expected)


def test_a_resume_replays_one_match_and_earlier_experiments_keep_theirs(capsys):
    def contest():
        return tournament("oneill", ["mine.py", "hedge", "uniform"], **QUICK)

    before = gaps(contest())
    Path("starts").unlink()
    assert contest().played == 0
    assert len(Path("starts").read_text()) <= 2  # a seat or two of one match
    assert "played again" not in capsys.readouterr().err
    Path("eta.txt").write_text("0.5")
    assert (contest().played, gaps(load_results(experiment=1))) == (5 * 3, before)
    assert "mine.py are played again, since eta.txt has changed" in capsys.readouterr().err


@pytest.mark.parametrize("where", ["seat == 'a'", "seat == 'b'", "rounds == 20"])
def test_a_change_that_shows_in_one_seat_or_at_one_horizon_is_noticed(where):
    source = LEARNER.replace("rng):", f"rng, *, seat, rounds):\n        self.reads = {where}")
    Path("mine.py").write_text(source.replace("-eta()", "-(eta() if self.reads else 1)"))
    pairings = [["mine.py", "uniform"], ["uniform", "mine.py"]]
    keys = QUICK | {"games": "penalty-kicks", "pairings": pairings, "rounds": [20, 40]}
    before = gaps(study(**keys))
    Path("eta.txt").write_text("0.5")
    assert gaps(study(**keys)) == gaps(study(**keys, out="fresh")) != before


def test_bots_that_add_their_own_library_to_the_path_do_not_share_it(monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    reach = "import os, sys\nsys.path.insert(0, os.path.dirname(__file__) + '/lib')"
    for name, eta in (("ann", 0.001), ("bo", 3)):
        Path(name, "lib").mkdir(parents=True)
        Path(name, "mine.py").write_text(reach + LEARNER)
        Path(name, "lib/helper.py").write_text(f"def eta(): return {eta}")
    assert gaps(mine("ann/mine.py")) != gaps(mine("bo/mine.py"))


def test_matches_from_before_and_after_a_change_are_never_mixed():
    mine(b="hedge"), mine(seeds=[0])
    Path("eta.txt").write_text("0.5")
    mine(b="fictitious-play"), mine(seeds=[1, 2])
    keys = {
        "games": "penalty-kicks",
        "pairings": [["mine.py:Mine", ["fictitious-play", "hedge", "uniform"]]],
    }
    resumed = study(**keys, **QUICK)
    assert gaps(resumed) == gaps(study(**keys, **QUICK, out="fresh"))
    assert resumed.played == 3 + 1


def test_two_bots_of_one_source_that_read_different_files_are_both_played():
    reader = "import os\ndef eta(): return float(open(os.path.dirname(__file__) + '/eta').read())"
    for name, eta in (("ann", "0.001"), ("bo", "3")):
        Path(name).mkdir()
        for file, text in (("mine.py", LEARNER), ("helper.py", reader), ("eta", eta)):
            Path(name, file).write_text(text)
    results = tournament("blotto", {"Ann": "ann/mine.py", "Bo": "bo/mine.py"}, **QUICK)
    assert results.played == 4 * 3
    assert [standing.agent for standing in results.ranking] == ["Bo", "Ann"]


NOTEBOOK = """
import random
import numpy as np
from random import uniform
calls = 0
class Leaky:
    rounds = np.zeros(1)
    def __init__(self, first):
        self.first = first
    def start(self, contexts, actions, rng):
        self.chance = (random.random() + np.random.random() + uniform(0, 1)) / 3
    def strategy(self, context):
        share = self.first(self.chance) / (1 + self.rounds[0] + calls)
        return [share, 1 - share]
    def update(self, context, losses):
        global calls
        calls += 1
        Leaky.rounds += 1
"""


def test_nothing_leaks_between_matches_and_global_generators_follow_the_seed():
    def bot(first="lambda chance: chance"):
        exec(NOTEBOOK, notebook := {"__name__": "__main__"})
        return eval(f"Leaky({first})", notebook)

    def chances(results):
        return [result.trajectory_a[0, 0] for result in results]

    state = np.random.get_state()[1].tolist()  # noqa: NPY002
    whole = chances(mine(bot(), out="whole"))
    assert np.random.get_state()[1].tolist() == state  # noqa: NPY002
    mine(bot(), seeds=[2])
    resumed = mine(bot())
    assert (resumed.played, chances(resumed), len(set(whole))) == (2, whole, 3)
    assert mine(bot("lambda chance: chance / 2")).played == 3


def test_a_learner_that_never_repeats_is_always_played_anew():
    Path("helper.py").write_text("import secrets\neta = lambda: secrets.randbits(30) / 2**30")
    assert [mine().played for _ in range(3)] == [3, 3, 3]


def test_a_measure_is_stored_and_is_checked_like_a_learner():
    def scaled(match):
        return float(Path("eta.txt").read_text()) * match.round

    def taken():
        results = mine("hedge", measures=[scaled], checkpoints=[10, 40])
        return results.played, next(iter(results)).measures["scaled"].tolist()

    assert [taken(), taken()] == [(3, [1, 4]), (0, [1, 4])]
    Path("eta.txt").write_text("0.5")
    assert taken() == (3, [5, 20])


def test_a_stored_match_is_the_one_that_play_gives():
    direct = [play(load_game("penalty-kicks"), "mine.py:Mine", rounds=40, seed=s) for s in range(3)]
    assert list(map(bits, mine(b=None))) == list(map(bits, direct))


def test_a_listed_class_that_reads_a_file_is_keyed_by_its_policies():
    class Cut:
        def policies(self, x, actions):
            return [x[:, 0] > float(Path("eta.txt").read_text()), x[:, 0] < 0]

    game = Game(payoff=np.random.default_rng(0).random((3, 2, 2)))
    assert [run(game, policies=Cut(), **QUICK).played for _ in range(2)] == [3, 0]
    Path("eta.txt").write_text("1.5")
    assert run(game, policies=Cut(), **QUICK).played == 3


def test_a_bot_that_uses_the_global_generators_plays_one_match_everywhere():
    source = NOTEBOOK.replace("self.chance) /", "random.random() * np.random.random()) /")
    exec(source, book := {"__name__": "__main__"})
    bot, game = book["Leaky"](lambda chance: chance), load_game("penalty-kicks")
    stored = list(mine(bot, seeds=[0, 1]))
    assert bits(stored[0]) != bits(stored[1])

    def callers():
        return random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002

    for seed in (0, 1):
        before = callers()
        assert bits(play(game, bot, "uniform", rounds=40, seed=seed)) == bits(stored[seed])
        assert callers() == before

    match = Match(game, bot, "uniform", rounds=40, seed=1)
    for _ in range(5):
        random.random(), np.random.random()  # noqa: NPY002
        match.advance(7).result()
    assert bits(pickle.loads(pickle.dumps(match)).advance().result()) == bits(stored[1])


def test_a_bot_that_changes_folder_leads_nothing_astray(selfplay):
    Path("bots").mkdir()
    move = "os.chdir(os.path.dirname(__file__))"
    source = LEARNER.replace("from helper import eta", f"import os\n{move}\neta = lambda: 0.1")
    source = source.replace("rng):", f"rng):\n        {move}")
    last_move = "losses, *, t):\n        t == 20 and os.chdir('/')"
    Path("bots/mover.py").write_text(source.replace("losses):", last_move))
    Path("helper.py").write_text(f"from functools import cache\n@cache\n{FROM_FILE}")
    here = Path.cwd()
    line = "tournament oneill --agents bots --agent mine.py --rounds 20 --seeds 2 --workers 0"
    code, said, _ = selfplay(line)
    assert (code, Path.cwd(), len(load_results().frame())) == (0, here, 4 * 2), said


@pytest.mark.slow
def test_a_helper_that_numba_has_cached_can_be_used():
    Path("helper.py").write_text("import numba\n@numba.njit(cache=True)\ndef eta(): return 0.1")
    subprocess.run([sys.executable, "-c", "import helper; helper.eta()"], check=True)
    assert list(Path().glob("__pycache__/*.nbc"))
    script = (
        "import selfplay as sp; sp.play(sp.load_game('oneill'), 'mine.py', rounds=9);"
        "sp.run('oneill', 'mine.py', rounds=9, seeds=1, workers=0, report=False)"
    )
    subprocess.run([sys.executable, "-W", "error::RuntimeWarning", "-c", script], check=True)
