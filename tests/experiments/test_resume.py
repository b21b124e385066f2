"""What the store answers, what it plays again, and what it refuses."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from selfplay.agents.catalogue import built_in
from selfplay.common.errors import InputError, StoppedError
from selfplay.experiments.api import load_results, run, tournament
from selfplay.games.game import Game
from selfplay.games.solving.value import solve
from selfplay.match.match import play
from selfplay.store import database
from tests.experiments.support import Bench, bits, query

PAYOFF = np.array([[[2, -1, 0.5], [-3, 4, 1]], [[0, 3, -2], [1, -1, 2]]])
GAME = Game(payoff=PAYOFF, probs=[0.7, 0.3])


@pytest.fixture
def quick(tmp_path):
    def quick(game=GAME, a="hedge", b=None, **changes):
        usual = {"rounds": 100, "seeds": 2, "out": tmp_path / "out", "workers": 0, "report": False}
        return run(game, a, b, **usual | changes)

    return quick


def test_a_stored_match_is_the_one_that_play_gives(quick):
    results = quick(b="uniform", seeds=[7, 2**63 - 1, 3])
    direct = [play(GAME, "hedge", "uniform", rounds=100, seed=s) for s in (7, 2**63 - 1, 3)]
    assert list(map(bits, results)) == list(map(bits, direct))
    assert results.frame()["nash_gap"].tolist() == [result.nash_gap for result in direct]


def test_more_seeds_play_only_the_new_ones(quick):
    quick(seeds=2)
    results = quick(seeds=5)
    assert (results.played, results.reused) == (3, 2)
    assert [result.seed for result in quick(seeds=2, seed=3)] == [3, 4]


@pytest.mark.parametrize(
    "change",
    [
        {"game": GAME.replace(payoff=PAYOFF + np.eye(2, 3) * 1e-9)},
        {"game": GAME.replace(probs=[0.6, 0.4])},
        {"game": GAME.replace(sees_b=[])},
        {"a": "hedge:eta=0.5", "b": "hedge"},
        {"b": "hedge:eta=0.5"},
        {"policies": "tabular,constant"},
        {"policies": [[0, 1], [1, 1]]},
        {"feedback": "expected"},
        {"rounds": 101},
        {"updates": "alternating"},
        {"averaging": "linear"},
        {"units": "game"},
        {"noise": "bernoulli"},
        {"initial": "random"},
        {"checkpoints": [5, 50]},
        {"measures": {"round": lambda match: match.round}},
        {"seed": 2},
    ],
    ids=lambda change: " ".join(change),
)
def test_whatever_decides_a_match_is_in_its_key(quick, change):
    before = list(map(bits, quick()))
    assert quick(**change).played == 2
    again = quick()
    assert again.played == 0
    assert list(map(bits, again)) == before


def test_a_features_name_that_moves_to_another_axis_plays_again(quick):
    game = Game(payoff=[PAYOFF, -PAYOFF], features=["x", "y"])
    quick(game, policies="tabular@x")
    assert quick(game.replace(features=["y", "x"]), policies="tabular@x").played == 2


def test_only_the_matches_of_an_algorithm_that_changed_are_played_again(quick, monkeypatch):
    quick(a="uniform"), quick(a="uniform", b="hedge")
    monkeypatch.setattr(built_in()["hedge"], "version", 99)
    assert (quick(a="uniform").played, quick(a="uniform", b="hedge").played) == (0, 2)


def test_a_setting_at_its_default_and_a_synonym_find_the_same_matches(quick):
    quick()
    assert quick(a="mwu", units="scaled", noise=None, move_timeout=5).played == 0


def test_a_match_that_no_seed_can_change_is_played_once(quick):
    results = quick(feedback="exact", seeds=5)
    assert (results.played, results.reused) == (1, 0)
    direct = [play(GAME, "hedge", feedback="exact", rounds=100, seed=seed) for seed in range(5)]
    assert list(map(bits, results)) == list(map(bits, direct))
    assert quick(feedback="exact", seeds=[77]).played == 0
    assert quick(feedback="exact", seeds=5, initial="random").played == 5


def test_edited_files_play_again_and_old_results_stay(quick, tmp_path):
    bench = Bench(tmp_path)
    mine = bench.learner("Mine")
    first = list(map(bits, quick(bench.game, mine, "hedge")))
    for path, old, new in ((bench.learners, "eta=0.1", "eta=0.2"), (bench.game, ",0.5", ",0.6")):
        original = path.read_text()
        path.write_text(original.replace(old, new))
        edited = quick(bench.game, mine, "hedge")
        assert edited.played == 2
        assert list(map(bits, edited)) != first
        path.write_text(original)
    assert quick(bench.game, mine, "hedge").played == 0


def test_other_names_find_the_same_matches_and_are_the_ones_shown(quick):
    [old, _] = quick(a="hedge:eta=0.5")
    renamed = GAME.replace(loss=GAME.loss, name="new", actions_a=["up", "down"])
    results = quick(renamed, a="hedge:eta=5e-1")
    [new, _] = results
    assert results.played == 0
    assert (new.a, new.sense, new.average_loss) == ("hedge:eta=5e-1", "loss", old.average_loss)
    assert results.experiment.groups[0].solved.game.actions_a == ("up", "down")
    assert next(iter(load_results(results.folder, experiment=1))).a == "hedge:eta=0.5"


def test_a_game_and_its_solution_are_stored_once(quick):
    quick(rounds=50)
    out = quick(b="uniform").folder
    assert query(out, "SELECT count(*) FROM games") == [(1,)]
    assert query(out, "SELECT count(*) FROM solutions") == [(1,)]


def test_the_literal_command_and_the_versions_are_recorded(quick):
    results = quick()
    [(command, versions)] = query(results.folder, "SELECT command, versions FROM invocations")
    assert command.startswith(sys.orig_argv[0])
    assert json.loads(versions)["numpy"] == results.experiment.versions["numpy"] == np.__version__


def test_a_report_names_every_version_that_played(quick):
    out = quick().folder
    with closing(sqlite3.connect(out / "selfplay.sqlite")) as connection, connection:
        connection.execute("""UPDATE invocations SET versions = '{"numpy": "1.0"}'""")
    assert quick().experiment.versions["numpy"] == "1.0"
    assert quick(seeds=3).experiment.versions["numpy"] == f"1.0 and {np.__version__}"


def test_a_failed_learner_is_reported_and_tried_again(tmp_path):
    bench = Bench(tmp_path)
    agents = ["hedge", bench.learner("Raises"), "uniform"]
    keywords = {"rounds": 50, "seeds": 2, "out": tmp_path / "out", "workers": 0, "report": False}
    with pytest.warns(RuntimeWarning, match="learners.py:Raises failed in round 20 "):
        results = tournament(GAME, agents, **keywords)
    assert (results.played, len(results.failures)) == (4 * 2, 5 * 2)
    assert {(f.learner, f.round) for f in results.failures} == {("learners.py:Raises", 20)}
    assert all("ZeroDivisionError: out of ideas" in f.traceback for f in results.failures)

    (bench.gate / "mended").touch()
    results = tournament(GAME, agents, **keywords)
    assert (results.played, results.reused, results.failures) == (5 * 2, 4 * 2, ())


def test_a_copy_of_an_agent_is_its_own_entrant_but_is_not_played_twice(tmp_path):
    agents = ["hedge", "uniform", "hedge"]
    results = tournament(GAME, agents, rounds=50, seeds=2, out=tmp_path, workers=0, report=False)
    assert {standing.agent for standing in results.ranking} == {"hedge", "hedge #2", "uniform"}
    assert (results.played, len(results.frame())) == (4 * 2, 9 * 2)


def test_ray_is_not_even_imported_when_nothing_is_left_to_play(quick, tmp_path):
    quick("oneill")
    script = (
        "import sys; from selfplay.experiments.api import run;"
        "results = run('oneill', 'hedge', rounds=100, seeds=2, out='out', report=False);"
        "assert results.reused == 2 and 'ray' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_a_log_of_plays_is_a_game_and_its_notes_are_shown(quick, tmp_path, capsys):
    plays = [f"{a},{b},{(a == b) + n % 3}" for n in range(9) for a in "lr" for b in "lr"]
    (tmp_path / "plays.csv").write_text("\n".join(["a,b,payoff", *plays]))
    results = quick(tmp_path / "plays.csv", log=True)
    game = results.experiment.groups[0].solved.game
    assert game.payoff.squeeze().tolist() == [[2, 1], [1, 2]]
    assert game.notes[0] in capsys.readouterr().err
    assert results.experiment.command.endswith("--log")


def foreign_database(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE matches (score)")


def newer_format(path):
    database.connect(path.parent, create=True).close()
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.write_text("my notes\n" * 100), "not a selfplay results store"),
        (lambda path: path.write_text("x"), "not a selfplay results store"),
        (foreign_database, "not a selfplay results store"),
        (newer_format, "has format 99.*Upgrade"),
    ],
)
def test_a_file_that_is_not_ours_to_write_is_refused_untouched(quick, tmp_path, make, message):
    path = tmp_path / "selfplay.sqlite"
    make(path)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        quick(out=tmp_path)
    with pytest.raises(InputError, match=message):
        load_results(tmp_path)
    assert path.read_bytes() == before


def test_a_store_that_was_cut_short_is_called_damaged(quick):
    path = quick().folder / "selfplay.sqlite"
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(StoppedError, match="is damaged"):
        quick()


def test_an_empty_file_left_by_a_killed_driver_is_a_new_store(quick, tmp_path):
    (tmp_path / "selfplay.sqlite").touch()
    with pytest.raises(InputError, match="holds no results"):
        load_results(tmp_path)
    assert quick(out=tmp_path).played == 2


def test_rows_and_their_rules_come_back_from_the_store(quick):
    x = {"weight": [2, 9, None, 5], "kind": ["box", "bag", "box", None]}
    game = Game(loss=np.random.default_rng(0).random((4, 2, 3)), x=x)
    for policies, exact in (("trees:1", True), ("linear", False)):
        results = load_results(quick(game, "uniform", policies=policies).folder)
        [solved], solution = {g.solved for g in results.experiment.groups}, solve(game, policies)
        assert solved.game.digest == game.digest
        assert [tuple(map(tuple, rules)) for rules in solved.rules] == list(solution.rules)
        assert list(solved.importance) == list(solution.importance)
        assert [result.exact for result in results] == [exact] * 2
        assert quick(game, "uniform", policies=policies).played == 0
