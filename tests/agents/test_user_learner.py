"""Learners of the user's."""

import pickle
import signal

import numpy as np
import pytest

import selfplay as sp
from selfplay.agents.catalogue import agent_of
from tests.agents.softmax import GAME, Compiled, Softmax, average_loss


@pytest.mark.parametrize(
    ("mine", "theirs", "settings"),
    [
        (Softmax(), "hedge:eta=0.02", {}),
        (Softmax(), "exp4:eta=0.02", {"feedback": "bandit"}),
        (Softmax(), "hedge:eta=0.02", {"feedback": "expected", "policies": "thresholds"}),
        (Compiled(), "hedge:eta=0.02", {}),
    ],
)
def test_it_plays_like_the_built_in_learner_of_the_same_rule(mine, theirs, settings):
    ours = sp.play(GAME, mine, theirs, rounds=2000, **settings)
    expected = sp.play(GAME, theirs, theirs, rounds=2000, **settings)
    assert ours.average_loss_curve == pytest.approx(expected.average_loss_curve, abs=1e-9)
    assert ours.frequencies_a == pytest.approx(expected.frequencies_a, abs=1e-9)
    assert not hasattr(mine, "totals")


class Breaking(Softmax):
    def __init__(self, how):
        self.eta, self.how, self.round = 0.1, how, 1

    def strategy(self, context):
        faults = {"nan": [np.nan] * 2, "negative": [1.5, -0.5], "short": [1.0], "none": None}
        return faults.get(self.how, [0.5, 0.5]) if self.round == 77 else [0.5, 0.5]

    def update(self, context, losses):
        if self.round == 77 and self.how == "interrupt":
            signal.raise_signal(signal.SIGINT)
        if self.round == 77:
            raise ZeroDivisionError("broken on purpose")
        self.round += 1


@pytest.mark.parametrize(
    ("how", "said"),
    [
        ("raise", 'raise ZeroDivisionError("broken on purpose")'),
        ("nan", "[nan nan]"),
        ("negative", "-0.5"),
        ("short", "or 2 probabilities"),
        ("none", "or 2 probabilities"),
    ],
)
def test_a_failure_names_the_learner_the_round_and_the_cause(how, said):
    with pytest.raises(sp.LearnerError) as caught:
        sp.play(GAME, "hedge", Breaking(how), rounds=1000)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.learner.startswith("Breaking")
    assert error.round == 77
    assert said in error.traceback


def test_a_compiled_learners_failure_has_a_traceback():
    with pytest.raises(sp.LearnerError, match=r"(?s)in update.*OverflowError: too much"):
        sp.play(GAME, Compiled(), "hedge", rounds=10_000)


def test_ctrl_c_passes_through_the_compiled_loop():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    with pytest.raises(KeyboardInterrupt):
        sp.play(GAME, "hedge", Breaking("interrupt"), rounds=1000)
    signal.signal(signal.SIGINT, before)


def test_bandit_feedback_shows_one_loss_and_full_feedback_one_column():
    seen = []

    class Spy(Softmax):
        def strategy(self, context):
            return [0.25, 0.75]

        def update(self, context, losses):
            seen.append((context, losses))

    scaled = (GAME.loss.max() - GAME.loss) / GAME.range
    sp.play(GAME, "uniform", Spy(), rounds=50)
    assert all(any(np.allclose(losses, row) for row in scaled[c]) for c, losses in seen)
    seen.clear()
    sp.play(GAME, "uniform", Spy(), rounds=50, feedback="bandit")
    for context, losses in seen:
        assert np.count_nonzero(losses) <= 1
        assert (
            np.isclose(losses @ [0.25, 0.75], scaled[context, :, losses.argmax()]).any()
            or not losses.any()
        )


@pytest.mark.parametrize(
    ("agent", "said"),
    [
        ("hedg", "Did you mean 'hedge'"),
        ("hedge:etta=1", "Did you mean 'eta'"),
        ("hedge:eta=-1", "above 0"),
        ("hedge:eta=nan", "above 0"),
        ("hedge:eta=fast", "must be a number"),
        ("hedge:eta=0,05", "a point for decimals"),
        ("bandit-estochad:rule=exp3", "exp4-ix"),
        ("fixed", "needs a probability"),
        ("fixed:strategy=0.5/0.2", "sum to 1"),
        ("missing.py:Mine", "Cannot read"),
        (object(), "has no method `strategy`"),
    ],
)
def test_a_bad_agent_is_refused_with_its_cause(agent, said):
    with pytest.raises(sp.InputError, match=said):
        agent_of(agent)


GAIN = 1.0


class Scaled:
    """Sets its two numbers in either order."""

    shift = 0.0

    def __init__(self, **numbers):
        vars(self).update(numbers)

    def start(self, contexts, actions, rng):
        self._last = np.zeros((contexts, actions))

    def strategy(self, context):
        second = self._last[context, 0] * GAIN * self.top / self.bottom + self.shift
        return (1 - second, second, 0.0)

    def update(self, context, losses):
        self._last[context, 0] = losses[0]


@sp.compiled
class CompiledScaled(Scaled):
    pass


def test_a_compiled_learner_reads_what_the_plain_one_reads(monkeypatch):
    for numbers in ({"top": 1, "bottom": 2}, {"bottom": 2, "top": 1}):
        assert average_loss(CompiledScaled(**numbers)) == average_loss(Scaled(**numbers))
    monkeypatch.setitem(globals(), "GAIN", 0.25)
    assert average_loss(CompiledScaled(**numbers)) == average_loss(Scaled(**numbers))


def test_compiled_learners_with_attributes_of_the_same_types_keep_their_own_names():
    @sp.compiled
    class Renamed(Scaled):
        def strategy(self, context):
            return (float(self.up), float(self.down), 0.0)

    average_loss(CompiledScaled(top=1, bottom=2))
    assert average_loss(Renamed(up=1, down=0, shift=0.0)) == average_loss("fixed:strategy=1/0/0")


@sp.compiled
class Counting(Scaled):
    def strategy(self, context):
        self.shift += np.random.random()  # noqa: NPY002
        return (1.0, 0.0, 0.0)


@sp.compiled
class Viewing(Softmax):
    def start(self, contexts, actions, rng):
        self.both = np.zeros((contexts, actions, 2))
        self.totals = self.both[..., 0]


@pytest.mark.parametrize(("agent", "said"), [(Counting, "cannot assign"), (Viewing, "strided")])
def test_what_cannot_be_compiled_is_explained(agent, said):
    with pytest.raises(sp.LearnerError, match=said):
        average_loss(agent)
