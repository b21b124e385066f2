"""The settings initial, units, checkpoints and measures, and when a seed matters."""

import itertools

import numpy as np
import pytest
from scipy.special import softmax

import selfplay as sp
from selfplay.agents.catalogue import agent_of, built_in
from selfplay.match.briefings import seed_matters
from selfplay.match.prepared import PreparedGame
from selfplay.match.settings import Settings
from tests.agents.softmax import Softmax
from tests.match.support import Listener, differences
from tests.small_games import ROWS, UNEVEN

PAYOFF = np.array([[3.0, -1, 2, 0.5], [-2, 4, 1, 1.5], [0.3, 0.9, -1, 2]])
MATRIX = sp.Game(payoff=PAYOFF)
STARTS = ([0.5, 0.2, 0.3], [0.1, 0.4, 0.3, 0.2])


@pytest.mark.parametrize(
    "agent", [name for name, agent_type in built_in().items() if agent_type.takes_initial]
)
def test_a_learner_that_takes_initial_starts_there(agent):
    match = sp.Match(MATRIX, agent, initial=STARTS, rounds=1000)
    for latest, start in zip((match.latest_a, match.latest_b), map(np.array, STARTS), strict=True):
        count = len(start)
        floor = np.sqrt(np.log(count) / (count * 1000)) if agent == "exp4p" else 0  # it explores
        assert latest == pytest.approx((1 - count * floor) * start + floor)


def test_hedge_from_a_start_in_the_games_units_is_the_textbooks():
    settings = {"feedback": "exact", "units": "game", "initial": STARTS, "rounds": 40}
    result, (x, y) = sp.play(MATRIX, "hedge:eta=0.1", **settings), STARTS
    for mix_a, mix_b in zip(result.trajectory_a, result.trajectory_b, strict=True):
        assert [*mix_a, *mix_b] == pytest.approx([*x, *y], abs=1e-9)
        x, y = softmax(np.log(x) + 0.1 * PAYOFF @ y), softmax(np.log(y) - 0.1 * (x @ PAYOFF))


@pytest.mark.parametrize(("agent", "outwards"), [("hedge", True), ("optimistic-hedge", False)])
def test_hedge_spirals_out_on_rock_paper_scissors_and_an_optimist_in(agent, outwards):
    settings = {"feedback": "exact", "units": "game", "initial": "0.5/0.3/0.2", "rounds": 500}
    result = sp.play(sp.load_game("rock-paper-scissors"), f"{agent}:eta=0.1", **settings)
    divergence = -np.log(3 * result.trajectory_a[::50]).mean(1)  # of the mix from the equilibrium
    assert ((np.diff(divergence) > 0) == outwards).all()


@pytest.mark.parametrize(
    ("initial", "of_a", "of_b"),
    [
        ("0.2/0.8,default", [0.2, 0.8], [0.25] * 4),
        ((None, [0, 0, 1, 0]), [0.5, 0.5], [0, 0, 1, 0]),
        ((np.eye(2)[[0, 1, 0]], None), np.eye(2)[[0, 1, 0]], [0.25] * 4),
        ("0.33/0.66,default", [1 / 3, 2 / 3], [0.25] * 4),
    ],
)
@pytest.mark.parametrize("agent", ["hedge", "regret-matching"])
def test_the_forms_of_initial(agent, initial, of_a, of_b):
    match = sp.Match(UNEVEN, agent, initial=initial, rounds=100)
    assert match.latest_a == pytest.approx(np.broadcast_to(of_a, (3, 2)))
    assert match.latest_b == pytest.approx(np.broadcast_to(of_b, (3, 4)))
    assert np.isfinite(match.advance().nash_gap)


def test_a_random_start_follows_the_seed_and_what_the_player_sees():
    first, again, other = (
        sp.Match(ROWS, "hedge", initial="random", seed=seed, rounds=1).latest_b
        for seed in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).all()
    assert len(np.unique(first, axis=0)) == 2  # B sees only the route


@pytest.mark.parametrize(
    "agent", ["hedge", "exp4", "optimistic-hedge", "optimistic-gradient", "extragradient"]
)
def test_a_step_in_the_games_units_is_a_step_times_the_range(agent):
    in_game_units = sp.play(UNEVEN, f"{agent}:eta=0.001", units="game", rounds=200)
    scaled = sp.play(UNEVEN, f"{agent}:eta={0.001 * UNEVEN.range}", rounds=200)
    assert in_game_units.trajectory_b == pytest.approx(scaled.trajectory_b)
    assert in_game_units.regret_a == pytest.approx(scaled.regret_a)


@pytest.mark.parametrize("agent", ["estochad", "hedge", "optimistic-hedge", "exp4-ix"])
def test_a_learner_that_tunes_itself_ignores_the_units(agent):
    scaled, in_game_units = (sp.play(UNEVEN, agent, units=u, rounds=200) for u in (None, "game"))
    assert not differences(scaled, in_game_units)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"checkpoints": range(1, 6)}, [1, 2, 3, 4, 5]),
        ({"checkpoints": np.array([30, 10, 10]), "rounds": 50}, [10, 30, 50]),
        ({"checkpoints": "1..3, 10..30:10,1e2"}, [1, 2, 3, 10, 20, 30, 100]),
        ({"rounds": 12}, [1, 2, 3, 4, 6, 8, 11, 12]),
    ],
)
def test_the_forms_of_checkpoints(settings, expected):
    result = sp.play(UNEVEN, "hedge", **settings)
    assert result.checkpoints.tolist() == expected
    assert {len(curve) for curve in result.curves.values()} == {len(expected)}


@pytest.mark.parametrize("agent", ["estochad", "regret-matching+", Softmax()])
def test_checkpoints_change_no_play(agent):
    few, all_ = (sp.play(UNEVEN, agent, checkpoints=c) for c in ([7, 64, 99], range(1, 100)))
    for name, curve in few.curves.items():
        assert curve.tolist() == all_.curves[name][[6, 63, 98]].tolist()


def test_a_measure_is_taken_at_each_checkpoint(tmp_path):
    (tmp_path / "mine.py").write_text("def played(match):\n    return match.round\n")
    measures = {
        "gap": lambda match: sp.nash_gap(match.game, match.latest_a, match.latest_b),
        "played": f"{tmp_path}/mine.py:played",
        "seen": lambda match: match.learner_b.totals.sum(),
    }
    result = sp.play(UNEVEN, "hedge", Softmax(), rounds=100, measures=measures)
    assert result.measures["gap"] == pytest.approx(result.latest_gap_curve)
    assert result.measures["played"].tolist() == result.checkpoints.tolist()
    assert (np.diff(result.curves["seen"]) > 0).all()
    assert (result.game, list(result.settings.measures)) == (UNEVEN, list(measures))


@pytest.mark.parametrize(
    ("measure", "said"),
    [
        (lambda match: 1 / (4 - match.round), "mine failed after round 4.*ZeroDivisionError"),
        (lambda match: match.latest_a, "mine failed after round 1.*one number"),
    ],
)
def test_a_measure_that_fails_is_named(measure, said):
    with pytest.raises(sp.InputError, match=said):
        sp.play(UNEVEN, "hedge", rounds=10, measures={"mine": measure})


def test_a_seed_matters_just_where_two_seeds_give_different_matches():
    games = [MATRIX, UNEVEN, UNEVEN.replace(probs=[0, 1, 0])]
    extras = [{}, {"noise": "gaussian:1"}, {"initial": "random"}]
    answers = []
    for game, name, feedback, extra in itertools.product(
        games, ["hedge", "regret-matching", "exp4"], ["full", "expected", "exact"], extras
    ):
        if name == "exp4" and (feedback == "exact" or "initial" in extra):
            continue
        settings, agent = {"rounds": 20, "feedback": feedback} | extra, agent_of(name)
        first, second = (sp.play(game, agent, seed=seed, **settings) for seed in (0, 1))
        answers.append(seed_matters(PreparedGame.of(game), agent, agent, Settings(**settings)))
        assert answers[-1] == (differences(first, second) != ["seed"]), (game, name, settings)
    assert set(answers) == {False, True}


def test_a_seed_matters_to_a_users_learner_since_it_has_a_generator():
    mine, settings = agent_of(Softmax()), Settings(10, "exact")
    assert seed_matters(PreparedGame.of(MATRIX), agent_of("hedge"), mine, settings)


def test_a_stored_key_holds_only_the_settings_that_were_changed():
    assert Settings(10).changed() == Settings.of(10, units="scaled", noise=None).changed()
    changed = Settings(10, noise="gaussian:.10", initial="0.5/0.5", checkpoints="2,1").changed()
    assert changed == {
        "rounds": 10,
        "noise": "gaussian:0.1",
        "initial": ((0.5, 0.5), (0.5, 0.5)),
        "checkpoints": (1, 2),
    }


@pytest.mark.parametrize(("units", "of_a", "of_b"), [("scaled", 0, 0), ("game", -1, 0)])
def test_bernoulli_noise_shows_the_two_values_that_are_given(units, of_a, of_b):
    game = sp.Game(payoff=[[0.3], [0.6]])
    settings = {"noise": "bernoulli:1/0", "units": units, "rounds": 10_000}
    match = sp.Match(game, Listener([1, 0]), Listener(), **settings).advance()
    a, b = match.learner_a.heard["losses"] - of_a, match.learner_b.heard["losses"] - of_b
    assert match.settings.noise == "bernoulli:0/1"
    assert set(a.flat) == set(b.flat) == {0, 1}
    assert [*a.mean(0), b.mean()] == pytest.approx([0.7, 0.4, 0.3], abs=0.02)


@pytest.mark.parametrize(
    ("noise", "message"),
    [
        ("bernoulli:0/0.5", "runs from 0.3 to 0.6"),
        ("bernoulli:1/1", "bernoulli:0/1"),
        ("bernoulli:1", "bernoulli:0/1"),
        ("gaussian:0/1", "gaussian:0.1"),
    ],
)
def test_values_that_cannot_give_the_right_mean_are_refused(noise, message):
    with pytest.raises(sp.InputError, match=message):
        sp.play(sp.Game(payoff=[[0.3], [0.6]]), noise=noise)
