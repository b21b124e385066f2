"""Learners of the user's."""

import importlib
import pickle
import signal
import subprocess
import sys

import numpy as np
import pytest

import selfplay as sp
from selfplay.agents.catalogue import agent_of, built_in

GAME = sp.Game(loss=np.random.default_rng(0).random((3, 3, 2)))
SOURCE = """
import numpy as np
STEP = 0.1
def softmax(scores):
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()
class Mine:
    def __init__(self, boost=1):
        self.boost = boost
    def start(self, contexts, actions, rng):
        self.totals = np.zeros((contexts, actions))
    def strategy(self, context):
        return softmax(-STEP * self.boost * self.totals[context])
    def update(self, context, losses):
        self.totals[context] += losses
"""


class Softmax:
    def __init__(self, eta=0.02):
        self.eta = eta

    def start(self, contexts, actions, rng):
        self.totals = np.zeros((contexts, actions))

    def strategy(self, context):
        weights = np.exp(-self.eta * (self.totals[context] - self.totals[context].min()))
        return weights / weights.sum()

    def update(self, context, losses):
        self.totals[context] += losses


@sp.compiled
class Compiled(Softmax):
    def update(self, context, losses):
        self.totals[context] += losses
        if self.totals.sum() > 1e4:
            raise OverflowError("too much")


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


@pytest.mark.parametrize("agent", [*sorted(built_in().keys() - {"fixed"}), Softmax])
def test_every_learner_passes_the_checks(agent):
    assert len(sp.check_agent(agent)) >= 4


class Mutating(Softmax):
    def update(self, context, losses):
        losses -= losses.min()
        super().update(context, losses)


class Unseeded(Softmax):
    def start(self, contexts, actions, rng):
        self.totals = np.random.default_rng().random((contexts, actions))


class Blind(Softmax):
    def update(self, context, losses):
        self.totals += losses


class Unnormalised(Softmax):
    def strategy(self, context):
        return 2 * super().strategy(context)


@pytest.mark.parametrize(
    ("agent", "check"),
    [
        (Mutating, "inputs unchanged"),
        (Unseeded, "same seed"),
        (Blind, "beats a fixed"),
        (Softmax(eta=-0.001), "beats a fixed"),
        (Unnormalised, "valid probabilities"),
    ],
)
def test_each_check_catches_its_fault(agent, check):
    with pytest.raises(AssertionError, match=check):
        sp.check_agent(agent)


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
        ("short", "not 2 numbers"),
        ("none", "not 2 numbers"),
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


def test_the_key_follows_the_source_and_the_options_but_not_the_path(tmp_path):
    def key(name, source, options=""):
        (tmp_path / name).write_text(source)
        return agent_of(f"{tmp_path / name}:Mine{options}").key

    original = key("a.py", SOURCE)
    assert key("b.py", SOURCE) == original
    assert key("a.py", SOURCE, ":boost=2") != original
    assert key("a.py", SOURCE.replace("0.1", "0.2")) != original


def test_an_objects_key_follows_the_code_that_it_uses_and_no_other():
    def key(source, more=""):
        shown = "print(shipping.Shipped(Mine()).fingerprint)"
        program = "\n".join([source, more, "from selfplay.agents import shipping", shown])
        return subprocess.check_output([sys.executable, "-c", program])

    original = key(SOURCE)
    assert key(SOURCE, "seeds = 20") == original
    assert key(SOURCE.replace("scores.max()", "scores.min()")) != original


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
        (object(), "lacks start, strategy, update"),
    ],
)
def test_a_bad_agent_is_refused_with_its_cause(agent, said):
    with pytest.raises(sp.InputError, match=said):
        agent_of(agent)


def average_loss(agent):
    return sp.play(GAME, agent, "uniform", rounds=300).average_loss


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
        self.shift += 1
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


SHARED = """
import functools
import numbers_of_mine
import parts.more
class Mine:
    def start(self, contexts, actions, rng):
        pass
    @functools.cached_property
    def first(self):
        return first()
    def strategy(self, context):
        return [self.first, 1 - self.first, 0]
    def update(self, context, losses):
        pass
@functools.cache
def first():
    return numbers_of_mine.deeper.FIRST * parts.more.ONE
"""


def test_each_file_gets_the_modules_beside_it_and_takes_them_along(tmp_path):
    agents = []
    for first in (0, 1):
        folder = tmp_path / str(first)
        (folder / "parts").mkdir(parents=True)
        (folder / "mine.py").write_text(SHARED, encoding="utf-8-sig", newline="\r\n")
        (folder / "numbers_of_mine.py").write_text("import deeper\nfrom numpy import *")
        (folder / "deeper.py").write_text(f"FIRST = {first}")
        (folder / "parts" / "more.py").write_text("ONE = 1")
        agents.append(agent_of(f"{folder}/mine.py:Mine"))
    assert agents[0].key != agents[1].key
    for first, agent in enumerate(agents):
        assert average_loss(agent) == average_loss(f"fixed:strategy={first}/{1 - first}/0")
    worker = (
        "import pickle, sys; from selfplay.agents.catalogue import agent_of; "
        "print(pickle.load(sys.stdin.buffer).value.strategy(0), agent_of(sys.argv[1]).key)"
    )
    command = [sys.executable, "-c", worker, f"{folder}/mine.py:Mine"]
    said = subprocess.check_output(command, input=pickle.dumps(agent.shipped))
    assert said.decode().strip() == f"[1, 0, 0] {agent.key}"


@pytest.mark.parametrize(
    "source",
    ["import my_config\ndef eta(): return my_config.ETA", "def eta(): from my_config import ETA"],
)
def test_the_key_follows_a_setting_in_another_module(source, tmp_path, monkeypatch):
    (tmp_path / "my_config.py").write_text("ETA = 1")
    monkeypatch.syspath_prepend(tmp_path)
    notebook = {"__name__": "__main__"}
    exec(source, notebook)
    before = agent_of(Softmax(notebook["eta"])).key
    importlib.import_module("my_config").ETA = 2
    after = agent_of(Softmax(notebook["eta"])).key
    del sys.modules["my_config"]
    assert after != before
