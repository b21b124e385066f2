"""Study files: what they cross, and what they refuse."""

import itertools
from dataclasses import astuple
from pathlib import Path

import pytest

from selfplay.common.errors import InputError
from selfplay.experiments.api import study
from selfplay.experiments.plan import plan_of
from selfplay.experiments.studies import read_study, study_of
from tests.experiments.support import GAME

EXAMPLES = Path(__file__).parents[2] / "examples"
KICKS = 'games = ["penalty-kicks"]\n'


@pytest.fixture
def planned(tmp_path):
    def planned(text):
        (tmp_path / "study.toml").write_text(text)
        return plan_of(read_study(tmp_path / "study.toml", {}))

    return planned


def pairs(plan):
    return [(group.a.name, group.b.name) for group in plan.experiment.groups]


def test_everything_is_crossed(planned):
    plan = planned("""
        games = ["penalty-kicks", "blotto"]
        agents = ["hedge"]
        pairings = [["hedge", "uniform"]]
        policies = ["tabular", {a = "constant", b = "tabular"}]
        feedback = ["full", "expected"]
        rounds = [1e3, 2_000]
        updates = ["simultaneous", "alternating"]
        averaging = "linear"
        seeds = 3
        seed = 10
    """)
    crossed = itertools.product(
        ["penalty-kicks", "blotto"],
        [("tabular", "tabular"), ("constant", "tabular")],
        [1000, 2000],
        ["full", "expected"],
        ["simultaneous", "alternating"],
        ["linear"],
        ["hedge", "uniform"],
    )
    assert [
        (g.solved.name, g.solved.policies, *astuple(g.settings)[:4], g.b.name)
        for g in plan.experiment.groups
    ] == list(crossed)
    assert (plan.experiment.groups[0].seeds, plan.size) == ((10, 11, 12), 64 * 3)


def test_options_are_swept(planned):
    plan = planned(
        KICKS + 'pairings = [[{name = "hedge", eta = [0.1, 1]}, ["uniform", "minimax"]]]'
    )
    assert pairs(plan) == list(
        itertools.product(["hedge:eta=0.1", "hedge:eta=1"], ["uniform", "minimax"])
    )
    assert plan.experiment.groups[0].a.options == {"eta": 0.1}


def test_without_agents_each_feedback_gets_its_estochad(planned):
    plan = planned(KICKS + 'feedback = ["full", "bandit"]')
    assert pairs(plan) == [("estochad",) * 2, ("bandit-estochad",) * 2]


def test_a_list_is_one_value_where_it_can_be(planned):
    def settings(text):
        return [group.settings for group in planned(KICKS + text).experiment.groups]

    assert [setting.checkpoints for setting in settings("checkpoints = [10, 20]")] == [(10, 20)]
    assert [setting.rounds for setting in settings("checkpoints = [[10], '1..20']")] == [10, 20]
    assert [setting.noise for setting in settings("noise = ['default', 'bernoulli']")] == [
        None,
        "bernoulli",
    ]
    assert len(settings("agents = 'hedge'\ninitial = [[0.1, 0.9], [0.5, 0.5]]")) == 1


def test_a_family_is_many_games_under_one_name(planned):
    plan = planned("games = ['random:2x3,seed=4..6', 'oneill']\nagents = ['hedge']")
    games = [group.solved for group in plan.experiment.groups]
    assert [game.family for game in games] == ["random:2x3,seed=4..6"] * 3 + [None]
    assert len({game.game.digest for game in games}) == 4


def test_a_class_that_fits_only_some_games_is_skipped_on_the_others(planned):
    plan = planned("games = ['penalty-kicks', 'oneill']\npolicies = ['tabular', 'one-sided']")
    assert len(plan.experiment.groups) == 3
    assert [what for what, _ in plan.experiment.skipped] == ["one-sided on oneill"]


def test_what_is_listed_twice_is_played_once(planned):
    twice = 'agents = ["hedge", "hedge"]\npairings = [["hedge", "hedge"]]\nrounds = [1e3, 1000]'
    assert len(planned(KICKS + twice).experiment.groups) == 1


def test_explicit_lists_of_policies(planned):
    [(only, _)] = planned(KICKS + "policies = [[0, 0], [0, 1]]").setups.values()
    assert only.prepared.fresh().classes[0].listing().tolist() == [[0, 0], [0, 1]]
    plan = planned(KICKS + 'policies = [[[0, 0], [0, 1]], {a = [[1, 1]], b = "tabular"}]')
    assert [g.solved.policies for g in plan.experiment.groups] == [
        ("list", "list"),
        ("list #2", "tabular"),
    ]


def test_paths_are_relative_to_the_file(bench, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for decoy in ("game.csv", "learners.py", "oneill"):
        Path(decoy).write_text("not this one")
    sweep = {"name": "learners.py:Mine", "eta": [0.5]}
    changes = {"games": ["game.csv", "oneill"], "pairings": [[sweep, "hedge"]]}
    plan = plan_of(read_study(bench.study, changes))
    assert [group.solved.name for group in plan.experiment.groups] == ["game", "oneill"]
    assert pairs(plan)[0] == ("learners.py:Mine:eta=0.5", "hedge")


def test_two_games_of_one_name_are_told_apart(planned, tmp_path):
    for folder in ("old", "new"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "game.csv").write_text(GAME)
    plan = planned('games = ["old/game.csv", "new/game.csv"]')
    assert [group.solved.name for group in plan.experiment.groups] == ["game", "game #2"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "météo.csv").write_text(GAME)
    text = '# Étude préliminaire\r\ngames = ["météo.csv"]\r\nseeds = 3\r\n'
    (tmp_path / "study.toml").write_bytes(text.encode(encoding))
    plan = plan_of(read_study(tmp_path / "study.toml", {}))
    assert (plan.experiment.groups[0].solved.name, plan.size) == ("météo", 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (KICKS + "round = 100", "Unknown key 'round'. Did you mean 'rounds'"),
        ("agents = ['hedge']", "needs games"),
        ("games = []", "games is empty"),
        ("games = [3]", "A game is a name"),
        ("games = ['penalty-kick']", "Did you mean 'penalty-kicks'"),
        ("games = ['lost.csv']", "lost.csv"),
        ("games = [penalty-kicks]", "not valid TOML.*line 1"),
        (KICKS + "agents = ['hedg']", "Did you mean 'hedge'"),
        (KICKS + "agents = [0.1]", "0.1 is not an agent"),
        (KICKS + "agents = [{eta = [0.1]}]", "needs one name"),
        (KICKS + "agents = [{name = 'hedge', etta = [0.1]}]", "Did you mean 'eta'"),
        (KICKS + "agents = [{name = 'hedge', eta = []}]", "eta is empty"),
        (
            KICKS + "agents = ['hedge']\nfeedback = 'bandit'",
            "Nothing is left.*hedge needs the loss",
        ),
        (KICKS + "policies = ['tabular', 'threshold']", "Did you mean 'thresholds'"),
        (KICKS + "checkpoints = [10, 0]", "A checkpoint must be"),
        (KICKS + "noise = ['bernoulli', 'loud']", "It is 'loud'"),
        ("games = 'random:2x2,seed=0..999'\nseeds = 2000", "2,000,000 matches"),
        (KICKS + "pairings = ['hedge', 'uniform']", "'hedge' is not a pairing"),
        (KICKS + "policies = [{a = 'tabular'}]", "has the keys a and b"),
        (KICKS + "policies = [[0, 5]]", "takes action 5"),
        (KICKS + "feedback = [['full']]", "Unknown feedback"),
        (KICKS + "rounds = 0.5", "rounds must be a whole number"),
        (KICKS + "rounds = nan", "rounds must be a whole number"),
        (KICKS + "seeds = '4'", "without quotes"),
        (KICKS + "seeds = true", "seeds must be a whole number"),
        (KICKS + "seeds = [1, 1]", "Seed 1 is listed 2 times"),
        (KICKS + "seeds = [1]\nseed = 4", "not both"),
        (KICKS + "tournament = 'yes'", "true or false"),
        (KICKS + "tournament = true\nagents = ['hedge']", "at least two agents"),
        (KICKS + "seeds = 1_000_000_000_000", "the limit is 1,000,000"),
        (
            KICKS + f"agents = [{{name = 'x', {', '.join(f'o{i} = [1, 2]' for i in range(60))}}}]",
            "the limit is",
        ),
        (KICKS + f"seeds = 2000\nrounds = {list(range(1, 1000))}", "1,998,000 matches"),
    ],
    ids=lambda value: value[-30:],
)
def test_bad_input_is_named_before_anything_is_written(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        study(tmp_path / "study.toml", out=tmp_path / "out", workers=0)
    assert not (tmp_path / "out").exists()


def test_a_study_can_be_a_tournament(tmp_path):
    keys = {"games": "blotto", "agents": ["uniform", "hedge"], "tournament": True, "seeds": 3}
    results = study(**keys, rounds=2000, out=tmp_path, workers=0, report=False)
    assert [standing.agent for standing in results.ranking] == ["hedge", "uniform"]
    results = study(**keys, rounds=[100, 2000], out=tmp_path, workers=0, report=False)
    assert (len(results.summary.rankings), results.reused) == (2, 4 * 3)


def test_the_command_of_a_study_from_python_gives_that_study():
    keys = {"games": ["oneill"], "agents": [{"name": "hedge", "eta": [0.1]}], "seeds": range(2, 5)}
    assert eval(study_of(keys).command.replace("sp.study", "dict")) == keys


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.stem)
def test_the_examples_are_valid(path):
    assert not plan_of(read_study(path, {})).experiment.skipped


@pytest.fixture
def latest_gaps(tmp_path):
    def latest_gaps(name, **changes):
        results = study(EXAMPLES / f"{name}.toml", out=tmp_path, workers=0, report=False, **changes)
        return [
            next(results.experiment.results(g)).latest_gap_curve for g in results.experiment.groups
        ]

    return latest_gaps


def test_the_example_spirals_as_it_says(latest_gaps):
    hedge, *others = (curve[-1] / curve[0] for curve in latest_gaps("spirals"))
    assert hedge > 2
    assert max(others) < 0.1


def test_the_example_gives_the_gaps_of_cai_and_others(latest_gaps):
    """The values are those of a separate NumPy program."""
    gaps = [curve[-1] for curve in latest_gaps("regret-matching")]
    assert gaps == pytest.approx([0.306, 0.222, 0, 0.126, 0, 0], abs=5e-4)


def test_the_periodic_example_separates_its_two_learners(tmp_path):
    results = study(EXAMPLES / "periodic.toml", out=tmp_path, workers=0, report=False)
    distances = results.frame().groupby("a").distance.mean()
    assert distances["Extragradient"] < 1e-5
    assert distances["Optimistic Hedge"] > 1.5


def test_the_tuned_example_ends_in_one_figure_and_one_table(tmp_path):
    smaller = {"games": "random:5x5,seed=0..1", "tune": "random:5x5,seed=2", "rounds": 2000}
    results = study(EXAMPLES / "tuned-baselines.toml", **smaller, out=tmp_path, workers=0)
    assert results.tuned.agent.tolist() == ["Ours", "Exp3-IX", "MMD", "M2WU"]
    assert len(results.plot().axes[0].lines) == 4
    assert (tmp_path / "groups.tex").read_text().count(" \\\\\n") == 1 + 4
