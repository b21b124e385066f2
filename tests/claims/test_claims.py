"""Each claim holds at a smaller size, and fails once its learner or adversary is broken."""

import json
import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest
from typer.testing import CliRunner

from selfplay.agents.algorithms.estochad import BanditEStochAd, EStochAd
from selfplay.claims import api, convergence, finite, hybrid, mistakes, plus
from selfplay.classification.adversaries import Bisection, Realizable
from selfplay.cli import app
from selfplay.common.errors import InputError

SIZES = (4, 16)
SMALL = {
    claim.name: claim
    for claim in (
        mistakes.ConsistentBound(sizes=SIZES),
        mistakes.HalvingBound(sizes=SIZES),
        mistakes.SOABound(sizes=SIZES),
        finite.PeekingLimit(seeds=2),
        finite.WeightedMajorityBound(horizons=(64, 4096), seeds=2),
        finite.RandomLabelsLimit(learners=("erm",), rounds=1024),
        finite.ForecasterBound(seeds=40),
        hybrid.EStochAdBound(rounds=2**15),
        hybrid.ManyLabelsRate(seeds=2),
        hybrid.SideBySide(seeds=1),
        hybrid.BisectionLimit(seeds=4),
        convergence.SelfPlay(seeds=1),
        plus.PlusBound(rounds=2**15, seeds=4),
    )
}


class Frozen(EStochAd):
    def rule_for(self, epoch, seat):
        return epoch.full(1e-12)


class Hasty(EStochAd):
    """Its rate never falls."""

    def rule_for(self, epoch, seat):
        return epoch.full(5.0)


class FrozenBandit(BanditEStochAd):
    def rule_for(self, epoch, seat):
        return epoch.estimating(1e-12, gamma=0.1)


class HastyBandit(BanditEStochAd):
    def rule_for(self, epoch, seat):
        return epoch.estimating(5.0, gamma=0.1)


@dataclass(frozen=True)
class RanksOnly(Bisection):
    """The right order, but the middle of the gap splits the labels."""

    def script(self, rounds, rng):
        script = super().script(rounds, rng)
        return replace(script, x=script.x.argsort(0).argsort(0) / rounds)


class Lying(mistakes.Forcing):
    def choose_label(self, x, probabilities):
        return probabilities.argmin()


def harmless(table, by_dimension):
    points = table.shape[1]
    return Realizable(points=points, target=lambda x: table[0, (x[:, 0] * points).astype(int)])


def verdict_of(claim):
    return api.reproduce(claim, workers=0)[0]


def test_every_claim_is_tested():
    assert list(SMALL) == list(api.NUMBERS)


@pytest.mark.slow
@pytest.mark.parametrize("name", SMALL)
def test_the_claim_holds(name):
    verdict = verdict_of(SMALL[name])
    assert [check for check in verdict.checks if not check.holds] == []
    assert len(verdict.figure().axes) == len(verdict.plots) > 0


@pytest.mark.parametrize(
    ("name", "broken", "failing"),
    [
        ("consistent", {"learner": "hedge:eta=1e-9"}, "mistakes on thresholds"),
        ("consistent", {"adversary": harmless}, "mistakes on thresholds"),
        ("halving", {"learner": "consistent"}, "mistakes on thresholds"),
        ("halving", {"adversary": Lying}, "no hypothesis of the class fits"),
        ("soa", {"learner": "halving"}, "lopsided"),
        ("peeking", {"adversary": finite.ADAPTIVE}, "least regret of ewf"),
        ("weighted-majority", {"learner": "erm"}, "adaptive labels"),
        ("weighted-majority", {"learner": "hedge:eta=1e-9"}, "noisy labels"),
        ("random-labels", {"adversary": finite.NOISY, "seeds": 20}, "mean regret"),
        ("ewf", {"learner": "hedge:eta=5"}, "adaptive labels"),
        ("estochad", {"learner": Hasty(), "seeds": 1}, "exponent"),
        ("estochad", {"learner": Frozen(), "seeds": 1}, "noise"),
        ("estochad", {"learner": "fixed:strategy=1/0", "rounds": 2**17, "seeds": 1}, "most regret"),
        ("comparison", {"learners": ("erm", Frozen(), "ewf")}, "all i.i.d."),
        ("comparison", {"learners": ("erm", "estochad", "erm")}, "all adversarial"),
        ("comparison", {"learners": ("ewf", "estochad", "ewf")}, "exponent"),
        ("bisection", {"adversary": RanksOnly()}, "mean regret, bisection"),
        ("bisection", {"adversary": "noisy:noise=0.5"}, "best threshold"),
        ("bisection", {"learner": Frozen()}, "i.i.d. inputs"),
        ("estochad+", {"learner": "estochad+:step=12"}, "best-response"),
        ("estochad+", {"learner": "estochad+:step=1000", "seeds": 1}, "adaptive labels"),
        ("estochad+", {"learner": "estochad+:step=1e-9", "seeds": 1}, "noisy labels"),
    ],
)
def test_the_claim_fails_when_broken(name, broken, failing):
    verdict = verdict_of(replace(SMALL[name], **broken))
    assert not verdict.holds
    assert any(failing in check.what for check in verdict.checks if not check.holds)


def test_learners_that_do_not_learn_fail_under_both_feedbacks():
    frozen = {"learner": Frozen(), "bandit_learner": FrozenBandit(), "rounds": 2**15, "seeds": 1}
    checks = verdict_of(convergence.SelfPlay(**frozen)).checks
    assert [check.holds for check in checks if "Nash gap" in check.what] == [False, False]
    checks = verdict_of(hybrid.ManyLabelsRate(**frozen | {"rounds": 2**10})).checks
    assert [check.holds for check in checks if "noise" in check.what] == [False, False]


def test_hasty_learners_have_linear_regret_under_both_feedbacks():
    hasty = hybrid.ManyLabelsRate(
        learner=Hasty(), bandit_learner=HastyBandit(), rounds=2**15, seeds=1
    )
    exponents = [check for check in verdict_of(hasty).checks if "exponent" in check.what]
    assert [check.measured > 0.9 and not check.holds for check in exponents] == [True, True]


def test_the_published_bound():
    # 32.142 · √(2 · 1024 · ln(512 e)) + 43.456 · √(1024 · ln(12 · 11 / 0.05))
    assert hybrid.published_bound(np.array(1024), 2, 0.05) == pytest.approx(3913.4 + 3903.2, 1e-4)


def test_the_bound_for_estochad_plus():
    # Two epochs, on 1 and 2 inputs, with 2 and 4 policies. On 2 and 4 inputs there are 4 and 8.
    hedge = 0.88388 * (np.sqrt(np.log(2)) + np.sqrt(2 * np.log(4)))
    cover = 2 * np.log(4**2 * 60) + 2 * np.log(8**2 * 60)
    draws = np.sqrt(2 * np.log(60))
    assert plus.thresholds_bound(4, 0.05) == pytest.approx(1 + hedge + cover + draws, 1e-5)


@pytest.mark.slow
def test_the_command_runs_on_ray_and_agrees_with_this_process(tmp_path):
    command = [sys.executable, "-m", "selfplay", "reproduce", "peeking", "11", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    claims = json.loads(done.stdout)["claims"]
    assert claims == [verdict.to_json() for verdict in api.reproduce([4, "bisection"], workers=0)]
    assert (claims[0]["holds"], claims[0]["bound"]) == (True, 2048)
    figures = sorted(path.name for path in (tmp_path / "results/reproduce").glob("*.png"))
    assert figures == ["claim-04-peeking.png", "claim-11-bisection.png"]


def test_the_command_exits_with_1_if_a_claim_fails(tmp_path, monkeypatch):
    monkeypatch.setattr("selfplay.classification.api.adversary_of", lambda text: Realizable())
    result = CliRunner().invoke(app, ["reproduce", "4", "--workers", "0", "--out", str(tmp_path)])
    assert result.exit_code == 1
    assert "These fail: peeking" in result.stdout
    (claim,) = json.loads((tmp_path / "claims.json").read_text())["claims"]
    assert claim["measured"] < claim["bound"]


def test_an_unknown_claim_is_refused():
    with pytest.raises(InputError, match="Did you mean 'halving'"):
        api.reproduce("halfing")
