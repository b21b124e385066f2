"""A traced learner does what its plain Python does, or is not traced."""

import copy
import pickle
import random

import numpy as np
import pytest

import selfplay as sp
from selfplay.agents.user.traced import TracedServer
from tests.agents.papers import PAPERS, Exp3IX, MagneticDescent, OptimisticDoubling

GAME = sp.load_game("random:3x4x3,seed=5")
MATRIX = sp.load_game("random:9x2,seed=1")
SETTINGS = {
    "drawn": (GAME, {"noise": "gaussian:0.1", "units": "game"}),
    "expected": (MATRIX, {"feedback": "expected", "updates": "alternating"}),
    "informed": (GAME, {"feedback": "informed", "updates": "alternating"}),
    "exact": (GAME, {"feedback": "exact"}),
}


def compiled(cls):
    return sp.compiled(type(cls.__name__, (cls,), {}))


def is_traced(match):
    return isinstance(match._driver.learners[0].server, TracedServer)


def assert_alike(plain, traced):
    for name in ("trajectory_a", "latest_a", "frequencies_a_curve", "average_loss_curve"):
        wanted, found = (getattr(match.result(), name) for match in (plain, traced))
        np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-9, err_msg=name)
    for name, wanted in vars(plain.learner_a).items():
        found = getattr(traced.learner_a, name)
        assert type(found) is type(wanted), name
        np.testing.assert_allclose(
            found if found is not None else [],
            wanted if wanted is not None else [],
            rtol=1e-9,
            atol=1e-9,
            err_msg=name,
        )


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("cls", PAPERS)
def test_learners_from_papers_agree_with_their_plain_python(cls, settings):
    game, settings = SETTINGS[settings]
    if settings.get("feedback") == "exact" and getattr(cls, "needs", "") == "bandit":
        settings = {"feedback": "bandit"}
    plain, traced = (
        sp.Match(
            game,
            agent,
            "exp4-ix" if settings.get("feedback") in ("bandit", "informed") else "regret-matching",
            rounds=300,
            **settings,
        ).advance()
        for agent in (cls, compiled(cls))
    )
    assert is_traced(traced)
    assert_alike(plain, traced)


@pytest.mark.parametrize("cls", [Exp3IX, MagneticDescent, OptimisticDoubling])
def test_it_can_be_read_copied_and_pickled_in_mid_play(cls):
    whole = sp.play(GAME, compiled(cls), rounds=100)
    match = sp.Match(GAME, compiled(cls), rounds=100)
    for _ in range(5):
        assert vars(match.advance(7).learner_a)
        match = pickle.loads(pickle.dumps(copy.deepcopy(match)))
    assert match.advance().result().latest_a.tobytes() == whole.latest_a.tobytes()


def test_what_the_user_changes_in_mid_play_counts():
    matches = [
        sp.Match(GAME, agent, rounds=60) for agent in (MagneticDescent, compiled(MagneticDescent))
    ]
    for match in matches:
        learner = match.advance(20).learner_a
        learner.log_pi[:] = np.log([0.7, 0.1, 0.1, 0.1])
        kept = learner.log_pi
        match.advance(10)
        learner.eta, learner.period = 0.05, 7
        match.advance()
        assert kept[0] == np.log(0.7)
    assert_alike(*matches)


class Base:
    def start(self, contexts, actions, rng):
        self.rng, self.w, self.past = rng, np.ones(actions), []

    def strategy(self, context):
        return self.w / self.w.sum()

    def update(self, context, losses):
        self.w *= np.exp(-self.step(losses))


CALLS = np.zeros(1)


class GrowsList(Base):
    def step(self, losses):
        self.past.append(losses)
        return losses


class DrawsFromGlobal(Base):
    def step(self, losses):
        return losses * random.random()


class DrawsFromNumpy(Base):
    def step(self, losses):
        return losses * np.random.rand()  # noqa: NPY002


class DrawsFromOwn(Base):
    def step(self, losses):
        return losses * self.rng.random()


class ChangesGlobal(Base):
    def step(self, losses):
        CALLS[0] += 1
        return losses


class KeepsView(Base):
    def step(self, losses):
        self.first = self.w[:1]
        return losses


class StartsWithView(Base):
    def start(self, contexts, actions, rng):
        super().start(contexts, actions, rng)
        self.same = self.w

    def step(self, losses):
        self.same = self.same + 1
        return losses


class GrowsArray(Base):
    def step(self, losses):
        self.w = np.append(self.w, 1)
        return 0


class KeepsSingles(Base):
    def start(self, contexts, actions, rng):
        self.w = np.ones(actions, np.float32)

    def step(self, losses):
        return losses


@pytest.mark.parametrize(
    ("cls", "reason"),
    [
        (GrowsList, "changes the list self.past"),
        (DrawsFromGlobal, "calls random of a random generator"),
        (DrawsFromNumpy, "calls rand of a random generator"),
        (DrawsFromOwn, "self.rng, which is a Generator"),
        (ChangesGlobal, "changes CALLS"),
        (KeepsView, "same array as self.first"),
        (StartsWithView, "same array as self.same"),
        (GrowsArray, "the shape of self.w"),
        (KeepsSingles, "an array of float32"),
    ],
)
def test_state_that_a_trace_cannot_follow_is_named(cls, reason):
    with pytest.raises(sp.LearnerError, match=f"cannot be traced: .*{reason}"):
        sp.play(GAME, compiled(cls), rounds=5)


def test_a_learner_that_only_numba_can_compile_says_so_once(capsys):
    @sp.compiled
    class Dice:
        def strategy(self, context):
            return np.random.randint(3)  # noqa: NPY002

    assert not any(is_traced(sp.Match(GAME, Dice, rounds=5).advance()) for _ in range(2))
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("Dice is compiled by numba")
    assert "randint of a random generator" in line


def test_a_file_that_was_edited_after_it_was_loaded_is_not_traced(tmp_path, monkeypatch):
    text = "import selfplay as sp\n@sp.compiled\nclass Bot:\n  def strategy(self):\n    return 1\n"
    (file := tmp_path / "edited_bot.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    bot = __import__("edited_bot").Bot
    assert is_traced(sp.Match(GAME, bot, rounds=5))
    file.write_text(text.replace("return 1", "return 2 "))
    assert sp.play(MATRIX, bot, "uniform", rounds=5).frequencies_a[1] == 1


STEP = 0.1


@sp.compiled
class ReadsGlobal(Base):
    def step(self, losses):
        return STEP * losses


def test_a_loop_that_is_traced_later_has_the_constants_of_its_learner(monkeypatch):
    def match():
        return sp.Match(MATRIX, ReadsGlobal, "uniform", rounds=2**17, feedback="expected")

    monkeypatch.setitem(globals(), "STEP", 1e-7)
    earlier = match()
    monkeypatch.setitem(globals(), "STEP", 0.0)
    earlier.advance(5)
    monkeypatch.setitem(globals(), "STEP", 1e-7)
    assert np.ptp(match().advance(5).latest_a) > 0


def test_a_changed_global_is_traced_anew(monkeypatch):
    first = sp.play(GAME, ReadsGlobal, rounds=20).latest_a
    monkeypatch.setitem(globals(), "STEP", 0.0)
    assert np.ptp(first) > 0 == np.ptp(sp.play(GAME, ReadsGlobal, "uniform", rounds=20).latest_a)
