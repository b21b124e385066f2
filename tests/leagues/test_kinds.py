"""Leagues of two populations, and leagues by context, as a user calls them."""

import json

import numpy as np
import pandas as pd
import pytest

import selfplay as sp
from tests.leagues.support import assert_same, hold

# Each attacker's chance against each defender. V is 0.52, by (0.6, 0.4, 0) and (0.4, 0.6).
CHANCES = np.array([[0.4, 0.6], [0.7, 0.4], [0.2, 0.3]])
ATTACKERS, DEFENDERS = {"rush": 0, "siege": 1, "wait": 2}, {"moat": 0, "wall": 1}
MAPS = {"coast": CHANCES, "hills": 1 - CHANCES}


def raid(a, b, seed, context=CHANCES):
    return np.random.default_rng(seed).random() < context[a, b]


def weights(mix, names):
    return np.array([mix.get(name, 0) for name in names])


def test_two_populations_bracket_the_value_in_the_units_of_the_results(tmp_path):
    keys = {"against": DEFENDERS, "within": 0.03, "results": (-10, 10)}
    league = hold(tmp_path, ATTACKERS, lambda *game: 20 * raid(*game) - 10, **keys)
    payoffs = 20 * CHANCES - 10
    least = (weights(league.mix, ATTACKERS) @ payoffs).min()
    most = (payoffs @ weights(league.opponent_mix, DEFENDERS)).max()
    assert league.value_low <= least <= 0.4 <= most <= league.value_high
    assert league.bound == pytest.approx((league.value_high - league.value_low) / 2 / 20)
    assert league.certified
    assert (set(league.log["a"]), set(league.log["b"])) == (set(ATTACKERS), set(DEFENDERS))
    assert league.log["seed"].is_unique
    frame = league.frame().set_index(["side", "entrant"])
    assert frame["mix"]["b"].to_dict() == league.opponent_mix
    assert frame["payoff"]["a", "wait"] == pytest.approx(-4.8, abs=2)


@pytest.mark.parametrize("result", [0, 1])
def test_a_side_that_always_wins_has_the_value_at_its_end(tmp_path, result):
    league = hold(tmp_path, ["only"], lambda *_: result, against=["x", "y"], within=0.02)
    assert 0 <= league.value_low <= result <= league.value_high <= 1
    assert league.certified


def test_the_same_name_on_both_sides_is_two_entrants(tmp_path):
    league = hold(tmp_path, {"x": 0, "y": 1}, lambda a, b, _: (a + b) / 4, against={"x": 3, "y": 1})
    assert (league.mix, league.opponent_mix) == ({"y": 1}, {"y": 1})
    assert league.log.groupby(["a", "b"])["payoff"].max().tolist() == [0.75, 0.25, 1, 0.5]


def test_a_new_defender_reuses_the_battles_of_the_others(tmp_path):
    keys = {"pairing": "all", "play": raid, "entrants": ATTACKERS}
    hold(tmp_path, against={"moat": 0}, battles=150, **keys)
    grown = hold(tmp_path, against=DEFENDERS, battles=300, **keys)
    assert grown.played == 150
    assert_same(grown, hold(tmp_path / "anew", against=DEFENDERS, battles=300, **keys))


def test_a_defender_that_always_fails_is_retired(tmp_path):
    with pytest.warns(RuntimeWarning, match="broken"):
        league = hold(tmp_path, ATTACKERS, raid, against=DEFENDERS | {"broken": 9}, within=0.05)
    assert league.certified
    assert set(league.log["b"]) == set(league.predictor("b").actions) == set(DEFENDERS)


def test_two_populations_by_context_bracket_the_mean_value_and_route(tmp_path):
    keys = {"against": DEFENDERS, "contexts": MAPS, "by_context": True, "within": 0.04}
    league = hold(tmp_path, ATTACKERS, raid, **keys)
    least = [(weights(league.mixes[m], ATTACKERS) @ MAPS[m]).min() for m in MAPS]
    most = [(MAPS[m] @ weights(league.opponent_mixes[m], DEFENDERS)).max() for m in MAPS]
    assert league.value_low <= np.mean(least) <= (0.52 + 0.7) / 2 <= np.mean(most)
    assert np.mean(most) <= league.value_high <= league.value_low + 0.08 + 1e-9
    assert league.mix["wait"] == pytest.approx(league.mixes["hills"]["wait"] / 2, abs=0.02)
    league.predictor("b").save(tmp_path / "router.json")
    router = sp.load_predictor(tmp_path / "router.json")
    routes = router.predict_proba(pd.DataFrame({"context": ["hills", "coast"]}))
    expected = [weights(league.opponent_mixes[m], router.actions) for m in ("hills", "coast")]
    assert np.asarray(routes) == pytest.approx(np.array(expected))


def speciality(a, b, seed, context):
    """A generalist beats every specialist on average, and is the best in no context."""
    ours, theirs = (2 if x == "generalist" else 4 if x == context else 1 for x in (a, b))
    return np.random.default_rng(seed).random() < ours / (ours + theirs)


def test_a_generalist_comes_with_advice_and_by_context_it_is_not_chosen(tmp_path):
    terrains = [*"uvwxyz"]
    keys = {"entrants": [*terrains, "generalist"], "play": speciality, "contexts": terrains}
    pooled = hold(tmp_path, battles=4000, report=True, **keys)
    assert pooled.mix == {"generalist": 1}
    assert pooled.context_gain.gain == pytest.approx(4 / 6 - 1 / 2, abs=0.1)
    assert "by_context=True" in repr(pooled)
    assert "by_context=True" in pooled.report.read_text()
    routed = hold(tmp_path, by_context=True, within=0.05, **keys)
    assert routed.mixes == {terrain: {terrain: 1} for terrain in terrains}
    assert (routed.certified, routed.context_gain) == (True, None)
    routes = routed.predictor("a").predict_proba(pd.DataFrame({"context": terrains}))
    assert np.asarray(routes).tolist() == np.eye(7)[1:].tolist()


def test_contexts_that_do_not_matter_bring_no_advice(tmp_path):
    def noisy(a, b, seed, context):
        return np.random.default_rng([seed, ord(a)]).random() < 0.5

    for seed, play in enumerate([speciality, noisy] * 3):
        keys = {"contexts": [*"uvwxyz"], "battles": 1500, "seed": seed}
        assert hold(tmp_path, [*"abcd"], play, **keys).context_gain is None


def test_too_few_battles_give_a_guess_and_say_that_there_is_no_certificate(tmp_path):
    def play(a, b, seed):
        return np.random.default_rng([seed, a]).random() < 0.5

    league = hold(tmp_path, range(40), play, battles=200, report=True)
    assert (league.bound, league.certified, league.battles) == (0.5, False, 200)
    assert "no certificate" in repr(league)
    assert "There is no certificate" in league.report.read_text()


@pytest.mark.parametrize(("sides", "by_context"), [(2, False), (1, True), (2, True)])
def test_each_kind_has_a_report_that_keeps_names_as_text(tmp_path, selfplay, sides, by_context):
    names = {"<script>x</script>": 0, "=1+1": 1, "$a_{$": 1}
    keys = {"contexts": {"<b>$": CHANCES, "@map": 1 - CHANCES}, "by_context": by_context}
    keys |= {"against": {"<i>%": 0, "=2": 1}} if sides == 2 else {}
    league = hold(tmp_path, names, raid, within=0.1, report=True, **keys)
    page, table = league.report.read_text(), (tmp_path / "entrants.csv").read_text()
    assert "With 95% confidence" in page
    assert not any(tag in page for tag in ("<script>x", "<b>$", "<i>%"))
    assert not any(f',"{formula}' in table or f",{formula}" in table for formula in ("=", "@"))
    assert {"mixes" if by_context else "payoffs", "bound", "battles"} <= set(league.figures)
    assert json.loads(json.dumps(league.to_json(), allow_nan=False))["bound"] == league.bound
    (tmp_path / "entrants.csv").unlink()
    assert selfplay(f"report {tmp_path}")[0] == 0
    assert (tmp_path / "entrants.csv").read_text() == table


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"against": {}}, "`against` as a dict .* It is empty"),
        ({"against": "wall"}, "`against` as a dict"),
        ({"against": DEFENDERS, "anchor": "ant"}, "no anchor"),
        ({"against": range(997)}, "not 1,001"),
        ({"by_context": True}, "give `contexts` too"),
        ({"by_context": "map", "contexts": MAPS}, "True or False"),
        ({"by_context": True, "contexts": ["x", "x"]}, "2 contexts are named 'x'"),
        ({"by_context": True, "contexts": range(501)}, "can have 500 contexts"),
        ({"by_context": True, "contexts": range(30)}, "from 480 to"),
        ({"at_once": 0}, "at_once"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, keys, message):
    with pytest.raises(sp.InputError, match=message):
        hold(tmp_path / "out", play=raid, **keys)
    assert not (tmp_path / "out").exists()
