"""A learner that leaves its match."""

import pickle

import numpy as np
import pytest

import selfplay as sp
from tests.live.test_player import Hedge

RNG = np.random.default_rng(0)
X = {"weight": RNG.uniform(0, 10, 60), "route": RNG.choice(["air", "sea"], 60), "luck": range(60)}
ROWS = [{name: X[name][row] for name in X} for row in range(60)]
GAME = sp.Game(
    loss=[[[0, weight], [1, -1]] for weight in X["weight"]],
    x=X,
    actions_a=["pass", "inspect"],
    actions_b=["honest", "cheat"],
    sees_a=["weight", "route"],
)


@pytest.mark.parametrize("seat", "ab")
@pytest.mark.parametrize(
    ("learner", "policies", "rounds", "apart"),
    [
        ("estochad", "stumps", 512, 1e-9),  # where an epoch ends
        ("estochad+", "stumps", 500, 1e-9),
        ("hedge", "tabular", 500, 1e-9),
        ("regret-matching+", "stumps", 500, 1e-9),
        ("ridge", "stumps", 500, 1e-9),
        (Hedge, "stumps", 500, 1e-9),
        ("oracle-estochad", "trees:2", 4000, 0.1),
    ],
)
def test_it_starts_where_training_stopped(seat, learner, policies, rounds, apart):
    match = sp.Match(GAME, learner, policies=policies, rounds=rounds).advance()
    player, latest = match.player(seat), getattr(match.result(), f"latest_{seat}")
    assert np.abs([*map(player.probabilities, ROWS)] - latest).mean() < apart
    assert player.rounds == rounds
    assert ("luck" in player.features) == (seat == "b")


@pytest.mark.parametrize("seat", "ab")
def test_it_learns_on_in_the_games_units(seat):
    """Told the rest of a match, it ends as the match's own learner does."""
    game = sp.Game(payoff=[[30, -10, 5], [-20, 10, 8]])
    match = sp.Match(game, "hedge:eta=0.01", rounds=300, record=True).advance(100)
    player = match.player(seat)
    match.advance()
    others = game.actions_b if seat == "a" else game.actions_a
    table = game.loss if seat == "a" else -game.loss.T
    for other in match.result().moves["b" if seat == "a" else "a"][100:]:
        player.learn(player.act(), losses=table[:, others.index(str(other))])
    assert player.probabilities() == pytest.approx(getattr(match.result(), f"latest_{seat}"))


@pytest.mark.parametrize(
    ("policies", "feedback"), [("stumps", "bandit"), ("trees:2", "bandit"), ("linear", "full")]
)
@pytest.mark.sampled
def test_it_adapts_on_new_rows_and_leaves_the_match_alone(policies, feedback):
    learner = "bandit-estochad+" if policies == "stumps" else None
    keywords = {"policies": policies, "feedback": feedback, "rounds": 600}
    match = sp.Match(GAME, learner, **keywords).advance(300)
    player, new = match.player("a"), {"weight": 7.77, "route": "road"}
    trained = player.predictor().predict_proba(new)
    assert (trained == match.result().predictor("a").predict_proba(new)).all()
    player = pickle.loads(pickle.dumps(player))
    for weight in np.random.default_rng(1).uniform(0, 12, 4000):  # nobody cheats any more
        player.learn(player.act({"weight": weight, "route": "road"}), losses=[0, 5])
    assert trained[0, 0] < 0.5
    assert player.probabilities(new)[0] > 0.9
    assert player.predictor().predict_proba(new)[0, 0] > 0.7
    assert match.advance().result().nash_gap == sp.play(GAME, learner, **keywords).nash_gap


def test_new_rows_may_need_a_wider_range():
    match = sp.Match(GAME, policies="stumps", rounds=100).advance()
    player, wider = match.player("a"), match.player("a", loss_range=(-1, 20))
    with pytest.raises(sp.InputError, match="outside the loss_range"):
        player.learn(player.act(ROWS[0]), losses=[15, -1])
    wider.learn(wider.act(ROWS[0]), losses=[15, -1])
    assert (player.rounds, wider.rounds) == (100, 101)


def test_a_table_refuses_a_context_that_its_game_lacks():
    player = sp.Match(GAME, "hedge", rounds=10).advance().player("a")
    with pytest.raises(sp.InputError, match="knows only the game's own contexts"):
        player.act({"weight": 7.77, "route": "air"})


@pytest.mark.parametrize("agent", ["minimax", "best-response"])
def test_an_agent_that_reads_the_game_stays_in_it(agent):
    with pytest.raises(sp.InputError, match="cannot become a Player"):
        sp.Match("penalty-kicks", agent, "hedge", rounds=10).player("a")
