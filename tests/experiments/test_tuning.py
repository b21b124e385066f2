"""A study that picks each sweep's options on some games, and reports on others."""

import json

import pandas as pd
import pytest
from typer.testing import CliRunner

import selfplay as sp
from selfplay.cli import app
from selfplay.report.brief import brief_of
from tests.agents.softmax import Softmax

ETAS = [0.003, 0.03, 0.3, 3]
KEYS = {"rounds": 400, "seeds": 2, "workers": 0, "report": False}
TUNE, GAMES = "random:3x3,seed=10..12", "random:3x3,seed=0..3"
LEARNER = """
import numpy as np

class Mine:
    def __init__(self, eta=1):
        self.eta = eta
    def start(self, contexts, actions, rng):
        self.totals = np.zeros(actions)
    def strategy(self, context):
        assert self.eta < 100, "too large"
        weights = np.exp(-self.eta * (self.totals - self.totals.min()))
        return weights / weights.sum()
    def update(self, context, losses):
        self.totals += losses
"""


@pytest.fixture(autouse=True)
def folder_with_a_learner(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bots").mkdir()
    (tmp_path / "bots/mine.py").write_text(LEARNER)


@pytest.mark.parametrize(("judge", "column"), [(None, "nash_gap"), ("regret_a", "regret_a")])
def test_only_the_best_options_of_each_setting_go_on(judge, column):
    agents = [{"name": "hedge", "eta": ETAS}, {"name": "M=mmd", "eta": ETAS}, "rm"]
    keys = KEYS | {"feedback": ["full", "expected"], "judge": judge}
    results = sp.study(games=GAMES, tune=TUNE, agents=agents, **keys)
    trial = sp.load_results(experiment=1).frame()
    assert set(trial.game) == {f"random:3x3,seed={seed}" for seed in (10, 11, 12)}
    assert (trial.seed.nunique(), trial.seed.min() > 1, trial.a.nunique()) == (2, True, 8)

    means = trial.groupby([trial.a.str[0], "feedback", "a"])[column].mean()
    best = {(feedback, a) for _, feedback, a in means.groupby(level=[0, 1]).idxmin()}
    tuned, frame = results.tuned, results.frame()
    assert set(zip(tuned.feedback, tuned.a, strict=True)) == best
    assert set(zip(frame.feedback, frame.a, strict=True)) == best | {
        ("full", "rm"),
        ("expected", "rm"),
    }
    assert tuned.at_edge.tolist() == tuned.a_eta.isin([0.003, 3]).tolist()
    assert (len(results), len(results.comparisons)) == (3 * 2 * 4 * 2, 2 * 3)

    again = sp.study(games=GAMES, tune=TUNE, agents=agents, **keys)
    assert (again.played, again.reused) == (0, results.played)
    pd.testing.assert_frame_equal(sp.load_results().tuned, tuned)
    full = tuned[tuned.feedback == "full"]
    assert sp.study(games=GAMES, agents=list(full.a), **KEYS).played == 0


@pytest.mark.parametrize(
    ("etas", "at_edge"), [([1e-5, 1e-4, 1e-3], True), ([1e-4, 0.1, 1000], False)]
)
def test_the_edge_of_a_grid_is_pointed_out(etas, at_edge):
    agents = [{"name": "hedge", "eta": etas}, "rm"]
    results = sp.study(
        games=GAMES, tune=TUNE, agents=agents, **KEYS | {"rounds": 2000}, judge="latest"
    )
    assert results.tuned.at_edge.tolist() == [at_edge]
    assert ("edge of its grid for hedge (eta=0.001)" in str(brief_of(results.summary))) == at_edge


def test_tuning_on_the_studys_own_games_takes_other_seeds_and_says_so():
    keys = KEYS | {"seeds": [0, 10**9]}
    results = sp.study(
        games="oneill", tune="oneill", agents=[{"name": "hedge", "eta": ETAS}], **keys
    )
    assert {match.seed for match in sp.load_results(experiment=1)} == {10**9 + 1, 10**9 + 2}
    assert any("study's own games" in caveat for caveat in brief_of(results.summary).caveats)


def test_pairings_and_tournaments_are_tuned_too():
    sweep, keys = {"name": "hedge", "eta": [1e-4, 1]}, KEYS | {"games": GAMES, "tune": TUNE}
    paired = sp.study(pairings=[["uniform", sweep]], judge="regret_b", **keys)
    assert set(paired.frame().b) == set(paired.tuned.b) == {"hedge:eta=1"}
    contest = sp.study(agents=[sweep, "uniform"], tournament=True, **keys | {"games": "oneill"})
    assert [standing.agent for standing in contest.ranking] == ["hedge:eta=1", "uniform"]


def test_an_agent_that_is_also_listed_alone_plays_on():
    agents = [{"name": "hedge", "eta": [1e-4, 1]}, "hedge:eta=0.0001"]
    assert sp.study(games=GAMES, tune=TUNE, agents=agents, **KEYS).frame().a.nunique() == 2


def test_a_class_can_be_swept():
    agents = {"Ours": {"name": Softmax, "eta": [1e-4, 0.5]}, "Theirs": "rm"}
    results = sp.study(games=GAMES, tune=TUNE, agents=agents, **KEYS)
    assert set(results.frame().a) == {"Ours:eta=0.5", "Theirs"}


def test_options_that_fail_are_passed_over_and_a_sweep_that_always_does_is_skipped():
    agents = [
        {"name": f"{name}=bots/mine.py", "eta": etas}
        for name, etas in [("Ok", [1, 200]), ("Bad", [300, 400])]
    ]
    results = sp.study(games=GAMES, tune=TUNE, agents=agents, **KEYS)
    assert results.tuned[["a", "failed"]].to_numpy().tolist() == [["Ok=bots/mine.py:eta=1", 1]]
    assert "too large" in results.skipped["Bad"]
    with pytest.raises(sp.InputError, match=r"Nothing is left.*too large"):
        sp.study(games=GAMES, tune=TUNE, agents=agents[1:], **KEYS)


def test_every_label_is_text_that_a_study_accepts():
    agents = [
        {"name": "bots/mine.py", "eta": [0.1, 1]},
        {"name": "Ours = bots/mine.py:Mine", "eta": [0.2, 2]},
        {"name": "MMD=mmd:explore=0.1", "eta": [1e-05, 1 / 3], "reference": "0.2/0.3/0.5"},
        "bots/mine.py",
        "rm+:memory=1",
    ]
    keys = KEYS | {"games": "rock-paper-scissors", "rounds": 50}
    first = sp.study(agents=agents, **keys).frame()
    second = sp.study(agents=list(first.a.unique()), out="elsewhere", **keys).frame()
    pd.testing.assert_frame_equal(first, second)


def test_the_command_tunes_and_counts_its_matches(tmp_path):
    (tmp_path / "bots/study.toml").write_text(
        'games = "oneill"\nagents = [{name = "mine.py", eta = [0.1, 1]}, "rm"]\n'
        "rounds = 50\nseeds = 2"
    )
    sp.save_game(sp.load_game("blotto"), "other.json")
    words = ["study", "bots/study.toml", "--tune", "other.json", "--tune", "kuhn-poker"]

    def run(*more):
        return json.loads(
            CliRunner().invoke(app, [*words, "--workers", "0", "--json", *more]).stdout
        )

    assert run("--dry-run") == {"planned": 12, "to_play": 12}
    done = run()
    assert (done["played"], len(done["tuned"]), len(done["comparisons"])) == (12, 1, 1)
    assert pd.read_csv("results/tuned.csv").a.tolist() == [done["tuned"][0]["a"]]
    assert run("--dry-run") == {"planned": 12, "to_play": 0}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"agents": ["hedge", "rm"]}, "this study has none"),
        ({"against": "uniform"}, "Leave out tune or against"),
        ({"tune": []}, "tune is empty"),
        ({"tune": "oneil"}, "Did you mean 'oneill'"),
        ({"judge": "distance"}, "Unknown judge 'distance'"),
    ],
)
def test_what_cannot_be_tuned_is_refused_before_any_match(keys, message, tmp_path):
    given = {"games": GAMES, "tune": TUNE, "agents": [{"name": "hedge", "eta": ETAS}]}
    with pytest.raises(sp.InputError, match=message):
        sp.study(**given | KEYS | keys)
    assert not (tmp_path / "results").exists()
