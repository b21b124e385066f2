"""Two matches share a key only if they give the same bits."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import selfplay as sp
from selfplay.agents.algorithms.hedge import Hedge
from selfplay.agents.catalogue import agent_of, built_in
from selfplay.agents.rules.exponential import FullRule
from selfplay.common.errors import InputError
from selfplay.experiments.design import run_of
from selfplay.experiments.plan import plan_of
from selfplay.kernels import struct
from selfplay.store.packing import pack_result

QUICK = {"rounds": 64, "seeds": 1, "workers": 0, "report": False}
CLASSES = ["tabular", "constant", "thresholds", "stumps", "trees:2", "linear"]


def numbered(levels):
    loss = np.random.default_rng(0).random((levels, 2, 2)) + np.eye(2)
    loss[1::2] = loss[1::2, ::-1]  # which no line in the level's number can follow
    return sp.Game(loss=loss)


def in_wins(game):
    return game.replace(labels=[[f"w{level:03}" for level in range(game.grid.size)]])


def key(game, agent, policies):
    design = run_of(game, agent, None, {"policies": policies, "rounds": 64})
    return plan_of(design).descriptions[0]


def played(game, agent, policies):
    return pack_result(sp.play(game, agent, policies=policies, rounds=64))


GAME = numbered(3)
CHANGES = {
    "loss": {"loss": GAME.loss[::-1]},
    "sense": {"payoff": GAME.payoff},
    "probs": {"probs": [0.5, 0.3, 0.2]},
    "words": {"labels": [["ford", "hill", "wood"]]},
    "other words": {"labels": [["wood", "ford", "hill"]]},
    "numbers": {"labels": [[0, 1, 20]]},
    "order": {"labels": [[2, 0, 1]]},
    "bins": {"labels": None, "edges": [[-0.5, 0.5, 1.5, 2.5]]},
    "other bins": {"labels": None, "edges": [[-0.25, 0.25, 1.75, 2.25]]},
    "rows": {"x": [0, 1, 2]},
    "rows of text": {"x": ["a", "b", "c"]},
    "rows with a gap": {"x": [0, None, 2]},
    "sees_a": {"sees_a": []},
    "sees_b": {"sees_b": []},
    "names": {"features": ["f"], "actions_a": ["u", "d"], "actions_b": ["l", "r"]},
    "about": {"name": "other", "source": "a book", "notes": ["a note"]},
}


def test_every_part_of_a_game_is_changed_here():
    changed = {keyword for change in CHANGES.values() for keyword in change}
    assert changed >= {*GAME.fields(), *GAME.replace(x=[0, 1, 2]).fields()}


@pytest.mark.slow
@pytest.mark.parametrize("policies", [*CLASSES, LogisticRegression()], ids=str)
@pytest.mark.sampled
def test_games_that_share_a_key_have_one_value_and_play_alike(policies):
    found = {}
    for name, change in {"none": {}, **CHANGES}.items():
        game = GAME.replace(**change)
        # Twice the losses make a game that the solver cannot have remembered.
        value = sp.solve(game.replace(loss=game.loss * 2 ** (len(found) + 1)), policies).value_loss
        assert sp.solve(game, policies).value_loss == pytest.approx(value / 2 ** (len(found) + 1))
        found[name] = key(game, None, policies), played(game, None, policies)
    assert len(set(found.values())) == len({key for key, _ in found.values()})
    assert found["none"] == found["names"] == found["about"] == found["sense"]
    assert (found["none"] == found["words"]) == (policies in CLASSES[:-1])


@pytest.mark.parametrize("family", sorted(built_in().keys() - {"roshambo", "fixed"}))
def test_an_agent_to_which_words_matter_says_so(family):
    for game in (numbered(3), numbered(130)):
        pair = game, in_wins(game)
        alike = len({played(variant, family, "tabular") for variant in pair}) == 1
        assert alike == (len({key(variant, family, "tabular") for variant in pair}) == 1)
        assert alike != agent_of(family).reads_text(game.views[0])


def test_a_measure_may_read_any_name(tmp_path):
    def taken(game):
        measures = {"length": lambda match: len(match.game.actions_a[0])}
        results = sp.run(game, "hedge", out=tmp_path, measures=measures, **QUICK)
        return results.played, next(iter(results)).measures["length"][-1]

    longer = GAME.replace(actions_a=["north", "south"])
    assert [taken(GAME), taken(longer), taken(GAME)] == [(1, 1), (1, 5), (0, 1)]


@struct
class Stubborn(FullRule):
    pass


class Outsider(Hedge):
    def rule_for(self, epoch, briefing):
        return Stubborn(*super().rule_for(epoch, briefing))


def test_a_compiled_rule_from_outside_the_package_is_refused():
    with pytest.raises(InputError, match=r"Stubborn is a compiled rule from outside.*sp\.compiled"):
        sp.play(GAME, Outsider(), rounds=10)
