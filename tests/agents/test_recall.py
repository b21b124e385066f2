"""The option memory=M."""

import numpy as np
import pytest

import selfplay as sp
from selfplay.agents.catalogue import agent_of, built_in
from tests.agents import twins
from tests.match.support import differences
from tests.small_games import ROWS, UNEVEN

ON_A_TABLE = [
    n
    for n, agent_type in built_in().items()
    if agent_type.needs != "none" and not agent_type.leaves_class
]


class RememberingTwin:
    """Regret matching+ for each context and history."""

    def __init__(self, memory):
        self.history = ((0, 0),) * memory

    def start(self, contexts, actions, rng):
        self.rules, self.actions = {}, actions

    def strategy(self, context):
        new = twins.RegretMatching(self.actions, plus=True)
        return self.rules.setdefault((context, self.history), new).mix()

    def update(self, context, losses, *, action, opponent_action):
        self.rules[context, self.history].learn(losses)
        self.history = (*self.history[1:], (action, opponent_action))


@pytest.mark.parametrize(
    ("game", "memory", "settings"),
    [
        (UNEVEN, 1, {}),
        (UNEVEN, 2, {"updates": "alternating", "averaging": "linear"}),
        (ROWS, 1, {"policies": "tabular,constant"}),
    ],
)
def test_it_is_the_rule_run_once_for_each_history(game, memory, settings):
    ours, twin = (
        sp.play(game, agent, rounds=500, **settings)
        for agent in (f"regret-matching+:memory={memory}", RememberingTwin(memory))
    )
    for name, curve in twin.curves.items():
        assert ours.curves[name] == pytest.approx(curve, abs=1e-9), name


class Copycat:
    """Plays what the opponent played last, which no table without memory can exploit in full."""

    def start(self, contexts, actions, rng):
        self.last = 0

    def strategy(self, context):
        return np.eye(3)[self.last]

    def update(self, context, losses, *, opponent_action):
        self.last = opponent_action


@pytest.mark.parametrize("agent", ON_A_TABLE)
def test_every_learner_on_a_table_beats_a_copycat_with_it(agent):
    feedback = "informed" if agent_of(agent).needs == "bandit" else "full"
    settings = {"feedback": feedback, "checkpoints": [8000]}
    result = sp.play(sp.load_game("rock-paper-scissors"), f"{agent}:memory=1", Copycat, **settings)
    assert result.average_payoff > 0.5


def test_it_goes_with_other_options_and_with_initial():
    agent = agent_of("hedge:memory=2,eta=0.5")
    assert agent.key == agent_of("mwu:eta=0.5,memory=2").key == "hedge:eta=0.5,memory=2"
    match = sp.Match(UNEVEN, agent, "uniform", initial=([0.2, 0.8], None), rounds=9)
    assert match.latest_a == pytest.approx(np.array([[0.2, 0.8]] * 3))


def test_no_memory_is_the_learner_itself():
    plain, without = (sp.play(UNEVEN, agent, rounds=50) for agent in ("hedge", "hedge:memory=0"))
    assert differences(plain, without) == ["a", "b"]  # the names


@pytest.mark.parametrize(
    ("agent", "settings", "said"),
    [
        ("exp4:memory=1", {"feedback": "bandit"}, "which bandit feedback hides.*informed"),
        ("hedge:memory=1", {"feedback": "expected"}, "which expected feedback hides"),
        ("hedge:memory=1", {"feedback": "informed"}, "needs the loss of every action"),
        ("hedge:memory=1", {"policies": "thresholds"}, "tabular or constant, not thresholds"),
        ("hedge:memory=7", {}, "6,291,456 contexts"),
        ("hedge:memory=1.5", {}, "memory must be a whole number"),
        ("hedge:memroy=1", {}, "Did you mean 'memory'"),
        ("uniform:memory=1", {}, "does not take the option memory"),
    ],
)
def test_where_there_can_be_no_memory_it_is_refused(agent, settings, said):
    with pytest.raises(sp.InputError, match=said):
        sp.play(UNEVEN, agent, **settings)
