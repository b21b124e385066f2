"""A Match can be stopped, read, copied and pickled, and still ends with the bits of `play`."""

import copy
import gc
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import selfplay as sp
from tests.agents.softmax import Compiled, Softmax
from tests.match.support import differences
from tests.small_games import LINE, ROWS, SQUARE, UNEVEN

READINGS = (
    *("latest_a", "latest_b", "frequencies_a", "frequencies_b"),
    *("average_loss", "regret_a", "regret_b", "nash_gap", "latest_gap"),
)


class Drifting(Softmax):
    """Its `strategy` draws from the generator, and counts on its class."""

    calls = 0

    def start(self, contexts, actions, rng):
        self.rng = rng
        super().start(contexts, actions, rng)

    def strategy(self, context):
        type(self).calls += 1
        weights = super().strategy(context) + self.rng.random(self.totals.shape[1]) / self.calls
        return weights / weights.sum()


MATCHES = {
    "a table of weights": (UNEVEN, "estochad", "hedge", {"averaging": "linear"}),
    "bandits": (UNEVEN, "exp4p", "tsallis-inf", {"feedback": "bandit", "noise": "bernoulli"}),
    "simplex rules": (
        UNEVEN,
        "mmd:refresh=7",
        "predictive-rm+",
        {"feedback": "exact", "updates": "alternating", "initial": "random"},
    ),
    "trees of weights": (LINE, "estochad", "estochad+", {"policies": "thresholds"}),
    "bandits on trees": (
        LINE,
        "bandit-estochad",
        "bandit-estochad+",
        {"policies": "thresholds", "feedback": "bandit"},
    ),
    "lines": (SQUARE, "estochad+", "estochad", {"policies": "halfspaces,stumps", "rounds": 40}),
    "a list": (UNEVEN, "hedge", "regret-matching+", {"policies": [[0, 1, 1], [1, 0, 0]]}),
    "rows": (ROWS, "estochad", "hedge", {"policies": "stumps,tabular", "feedback": "expected"}),
    "baselines": (LINE, "minimax", "best-response", {"policies": "thresholds"}),
    "memory": (UNEVEN, "hedge:memory=1", "best-response", {"updates": "alternating"}),
    "the user's": (UNEVEN, Softmax(), Compiled(), {"measures": {"p": lambda m: m.latest_a[0, 0]}}),
    "the user's, asked ahead": (UNEVEN, Softmax(), "best-response", {"updates": "alternating"}),
    "a restless one": (UNEVEN, Drifting(), "best-response", {"rounds": 40}),
    "a bot": (sp.load_game("rock-paper-scissors"), "roshambo:iocainebot", "hedge", {}),
}


@pytest.mark.slow
@pytest.mark.parametrize(("game", "a", "b", "settings"), MATCHES.values(), ids=MATCHES)
@pytest.mark.sampled
def test_a_match_and_its_copies_end_with_the_bits_of_play(game, a, b, settings):
    settings = {"rounds": 150, "seed": 5} | settings
    whole, match = sp.play(game, a, b, **settings), sp.Match(game, a, b, **settings)
    copies = [copy.deepcopy(match)]
    for rounds in (1, 0, 15, 7):  # round 16 ends an epoch, and round 23 is inside one
        match.advance(rounds)
        assert all(np.isfinite(getattr(match, name)).all() for name in READINGS)
        assert match.result().rounds == match.round
        if match.round >= 16:
            copies += [copy.copy(match), pickle.loads(pickle.dumps(match))]
    assert not differences(match.advance().result(), whole)
    del match  # a copy that still pointed into it would now read freed memory
    gc.collect()
    for copied in copies:
        assert not differences(copied.advance().result(), whole)


@pytest.mark.slow
def test_a_pickle_plays_on_in_a_process_that_cannot_keep_its_kernels(tmp_path):
    settings = {"rounds": 100, "measures": {"gap": lambda match: 2 * match.nash_gap}}
    match = sp.Match(UNEVEN, "uniform", **settings).advance(37)
    (tmp_path / "file").touch()  # no folder can be made under a file, whoever runs the test
    environment = os.environ | {"SELFPLAY_CACHE": str(tmp_path / "file" / "kernels")}
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer).advance().regret_a)"
    done = subprocess.run(
        [sys.executable, "-c", program],
        input=pickle.dumps(match),
        env=environment,
        capture_output=True,
    )
    assert not done.stderr
    assert float(done.stdout) == match.advance().regret_a


def test_what_is_read_in_mid_play_is_the_result_of_a_match_that_ends_there():
    match = sp.Match(UNEVEN, "hedge", "regret-matching", rounds=1000).advance(77)
    shorter = sp.play(UNEVEN, "hedge", "regret-matching", rounds=77)
    assert not differences(match.result(), shorter)
    for name in READINGS[2:]:
        assert getattr(match, name) == pytest.approx(getattr(shorter, name), rel=1e-12)
    assert match.latest_gap == pytest.approx(sp.nash_gap(UNEVEN, match.latest_a, match.latest_b))
    assert match.solution.value_loss == shorter.value_loss


def test_changing_what_was_read_does_not_change_the_match():
    match = sp.Match(UNEVEN, "regret-matching", feedback="expected", rounds=64).advance(32)
    for array in [match.latest_a, match.frequencies_b, *vars(match.result()).values()]:
        if isinstance(array, np.ndarray):
            array[...] = 0
    assert match.frequencies_b.sum() == pytest.approx(3)
    whole = sp.play(UNEVEN, "regret-matching", feedback="expected", rounds=64)
    assert not differences(match.advance().result(), whole)


def test_a_measure_may_read_the_result_so_far():
    measures = {"gap": lambda match: match.result().nash_gap}
    result = sp.play(UNEVEN, "hedge", rounds=20, measures=measures)
    assert result.measures["gap"] == pytest.approx(result.nash_gap_curve)


def test_a_match_before_its_first_round_and_past_its_last():
    match = sp.Match(UNEVEN, "hedge", rounds=10)
    assert match.latest_b.tolist() == [[0.25] * 4] * 3
    assert (match.round, match.regret_a) == (0, 0)
    with pytest.raises(sp.InputError, match="No round has been played"):
        match.result()
    with pytest.raises(sp.InputError, match="whole number"):
        match.advance(-1)
    assert match.advance(99).advance().advance(0).round == 10
    with pytest.raises(sp.InputError, match="is over: it has played its 10 rounds"):
        match.advance(1)


def test_the_users_live_object_can_be_read_and_steered_and_a_copy_has_its_own():
    for mine in (Softmax(eta=1), Compiled(eta=1)):
        match = sp.Match(UNEVEN, mine, "uniform", rounds=20).advance(10)
        other = copy.copy(match)
        match.learner_a.totals[:, 0] = 1000
        assert match.advance(1).latest_a[:, 0].max() == 0 < other.advance(1).latest_a[:, 0].min()
