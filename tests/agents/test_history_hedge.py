import math

import numpy as np
import pytest

import selfplay as sp
from selfplay.agents.rules.forecasts import COUNTED, FADING, LENGTHS, OVERALL_FADING

LOPSIDED = sp.Game(loss=np.random.default_rng(3).random((2, 3, 4)), probs=[0.7, 0.3])


def forecasts_by_scanning(moves, cell):
    """Each from a pass over the whole history. The moves before the first are all alike."""
    t, padded = len(moves), [(None, None, None)] * 20 + moves

    def counts(rounds, fading):
        row = np.zeros(7)
        for s in rounds:
            row[[moves[s][1], 3 + moves[s][2]]] += math.exp((s - max(rounds)) * fading)
        return row

    rows, here = [], [s for s in range(t) if moves[s][0] == cell]
    for part in (slice(1, 2), slice(2, 3), slice(1, 3)):
        past, longest = [move[part] for move in padded], []
        for length in LENGTHS:
            alike = [s for s in here if past[20 + s - length : 20 + s] == past[20 + t - length :]]
            rows += [counts(alike, fading) for fading in FADING] * (length <= COUNTED)
            longest = alike[-1:] or longest
        rows.append(counts(longest, 0))
    rows += [counts(here, fading) for fading in OVERALL_FADING]
    return np.array(rows + [counts([t - lag], 0) for lag in (1, 2, 3)])


def test_its_tables_give_the_forecasts_of_a_scan(monkeypatch):
    monkeypatch.setattr(
        "selfplay.agents.rules.forecasts._slots", lambda _: 2**17
    )  # so none is shared
    match = sp.Match(LOPSIDED, "history-hedge", lambda t: t % 3, rounds=99, record=True).advance(30)
    for _ in range(20):
        assert match.advance(1).latest_a.shape == (2, 3)  # which last asks about the cell 1
        forecasts = match.learner_a.player.rule.forecasts
        made = forecasts.counts * forecasts.known[:, None]
        scanned = forecasts_by_scanning([*map(tuple, match.recorded.tolist())], cell=1)
        assert made == pytest.approx(scanned)


class Baiting:
    """Plays a pattern until it is learnt, and then what beats the reply to that."""

    def strategy(self, t, opponent_actions, their_moves):
        return t % 2 if t % 60 < 45 else (their_moves[-2] + 1) % 4


@pytest.mark.parametrize("opponent", ["best-response", "history-hedge", Baiting])
def test_it_never_loses_much_more_than_an_equilibrium_would_have(opponent):
    match = sp.Match(LOPSIDED, "history-hedge", opponent, rounds=1500, record=True)
    equilibrium, regret = match.solution.strategy_a, 0.0
    for n in range(1, 1501):
        mixes = match.latest_a
        cell, _, other = match.advance(1).recorded[-1]
        regret += (mixes - equilibrium)[cell] @ LOPSIDED.loss[cell, :, other] / LOPSIDED.range
        assert regret <= 4.1 * math.sqrt(n)
    assert regret < math.sqrt(1500)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rock-paper-scissors", "oneill", "blotto", "random:4x2x5,seed=8"])
@pytest.mark.parametrize(
    "pair", [("history-hedge", "best-response"), ("best-response", "history-hedge")]
)
def test_against_a_best_response_it_tends_to_v(name, pair):
    result = sp.play(game := sp.load_game(name), *pair, rounds=40_000)
    assert abs(result.average_loss - result.value_loss) < 0.01 * game.range


def test_it_exploits_a_pattern_that_depends_on_the_context():
    def habit(context, their_moves):
        return (their_moves[-1] + 2 * context) % 4 if their_moves else 0

    result = sp.play(
        LOPSIDED, "history-hedge", habit, rounds=3000, feedback="informed", record=True
    )
    late = result.moves[1000:]
    best = LOPSIDED.loss[late["context"], :, late["b"]].argmin(1)
    assert (late["a"] == best).mean() > 0.99


@pytest.mark.slow
def test_it_wins_more_from_the_roshambo_bots_than_their_champion(tmp_path):
    agents, keys = ["history-hedge", "roshambo:greenberg"], {"workers": 0, "report": False}
    results = sp.tournament(
        "rock-paper-scissors", agents, against="roshambo", seeds=1, out=tmp_path, **keys
    )
    ours, theirs = (
        next(s["return"] for s in results.population if s["agent"] == a) for a in agents
    )
    assert ours > max(theirs, 295)


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("oneill", {"feedback": "bandit"}, "opponent's actions"),
        ("kuhn-poker", {}, "sees the whole context"),
        ("patrol", {"policies": "thresholds"}, "class tabular"),
    ],
)
def test_a_seat_in_which_it_would_not_know_the_round_is_refused(name, keys, message):
    with pytest.raises(sp.InputError, match=message):
        sp.play(sp.load_game(name), "history-hedge", "uniform", **keys)
