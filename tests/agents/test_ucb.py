import numpy as np
import pytest

import selfplay as sp

GAME = sp.load_game("random:2x3x4,seed=5")


class Twin:
    needs = "bandit"

    def start(self, contexts, actions, rng, *, opponent_actions):
        self.sums, self.visits = np.zeros((2, contexts, actions, opponent_actions))
        self.regrets = [np.zeros((contexts, count)) for count in (actions, opponent_actions)]
        self.mixes = [regrets + 1 / regrets.shape[1] for regrets in self.regrets]

    def strategy(self, context):
        return self.mixes[0][context]

    def update(self, context, losses, *, action, loss, opponent_action):
        self.sums[context, action, opponent_action] += loss
        self.visits[context, action, opponent_action] += 1
        visits = self.visits[context].clip(1)
        hopeful = self.sums[context] / visits - 0.7 / np.sqrt(visits)
        for side, matrix in enumerate((hopeful, -hopeful.T)):
            costs, regrets = matrix @ self.mixes[1 - side][context], self.regrets[side][context]
            latest = self.mixes[side][context] @ costs - costs
            regrets[:] = (regrets + latest).clip(0)
            weights = (regrets + latest).clip(0)
            self.mixes[side][context] = weights / weights.sum() if weights.any() else 1 / len(costs)


def test_it_follows_its_twin():
    keys = {"feedback": "informed", "noise": "gaussian:0.2", "rounds": 300}
    ours, twin = (sp.play(GAME, agent, "uniform", **keys) for agent in ("ucb:c=0.7", Twin))
    assert ours.trajectory_a == pytest.approx(twin.trajectory_a, abs=1e-6)


def test_without_noise_its_latest_strategy_is_an_equilibrium():
    assert sp.play(GAME, "ucb", feedback="informed", rounds=10**5).latest_gap < 1e-6


@pytest.mark.slow
@pytest.mark.parametrize("noise", ["bernoulli", "gaussian:0.3"])
def test_under_noise_it_beats_the_bandit_learner_by_far(noise):
    games, keys = (
        [sp.load_game(f"random:10x10,seed={s}") for s in range(5)],
        {"feedback": "informed"},
    )
    ours, theirs = (
        np.median(
            [sp.play(game, agent, noise=noise, rounds=10**6, **keys).latest_gap for game in games]
        )
        for agent in ("ucb", "bandit-estochad+")
    )
    assert ours < theirs / 4


@pytest.mark.parametrize("seed", range(4))
def test_a_context_that_nobody_sees_is_noise_too(seed):
    hidden = sp.load_game(f"random:6x3x3,seed={seed}").replace(sees_a=[], sees_b=[])
    result = sp.play(hidden, "ucb", "best-response", feedback="informed", rounds=10**5)
    assert result.average_loss - result.value_loss < 0.02


def test_an_opponent_who_sees_more_is_refused():
    with pytest.raises(sp.InputError, match="opponent sees more"):
        sp.play(sp.load_game("kuhn-poker"), "ucb", feedback="informed")
