"""Scores, ties, Nash averaging and sweeps."""

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.stats import entropy

from selfplay.analysis import summarise
from selfplay.analysis.ranking.nash_averaging import nash_weights
from selfplay.report import words
from selfplay.store.records import Failure
from tests.analysis.synthetic import by_strength, experiment, group, result, round_robin, solved

CYCLE = np.array([[0, 1, -1], [-1, 0, 1], [1, -1, 0.0]])


def tournament(groups, play, **keywords):
    return summarise(experiment(groups, play, "tournament", **keywords))


def test_a_score_averages_over_seats_opponents_games_and_seeds():
    games, agents = [solved(name="small"), solved(500, 9, name="large")], "abc"
    groups, rng = round_robin(agents, games, seeds=3), np.random.default_rng(0)
    excess = {(g, seed): rng.uniform(-0.3, 0.3) for g in groups for seed in g.seeds}
    summary = tournament(groups, lambda g, seed: result(g, seed, excess[g, seed]))
    for standing in summary.ranking:
        advantages = [
            -value if g.a.name == standing.agent else value
            for (g, _), value in excess.items()
            if (g.a.name == standing.agent) != (g.b.name == standing.agent)
        ]
        assert standing.score == pytest.approx(np.mean(advantages))
        assert standing.low < standing.score < standing.high
        assert standing.self_play_gap == pytest.approx(1 / 64)
    scores = [row["score"] for row in summary.to_json()["ranking"]]
    assert scores == sorted(scores, reverse=True)
    np.testing.assert_allclose(summary.rankings[0].comparison.table.advantages.sum(1) / 2, scores)


def test_equal_agents_tie_and_others_do_not():
    strengths = {"weak": 0.0, "twin": 0.1, "best": 0.2, "other twin": 0.1}
    summary = tournament(round_robin(strengths, seeds=10), by_strength(strengths, noise=0.01))
    ranks = {s.agent: (s.rank, s.worst_rank, s.tied_with) for s in summary.ranking}
    assert ranks == {
        "best": (1, 1, ()),
        "twin": (2, 3, ("other twin",)),
        "other twin": (2, 3, ("twin",)),
        "weak": (4, 4, ()),
    }
    assert words.findings(summary)[0].startswith("best won")


def test_ties_are_judged_seed_by_seed():
    # Each seed's luck against c is the same for a and b, and far larger than their difference.
    def play(g, seed):
        luck = np.random.default_rng(seed).normal(0, 0.1)
        return by_strength({"a": 0.301, "b": 0.3, "c": luck}, noise=1e-4)(g, seed)

    first, second, _ = tournament(round_robin("abc", seeds=8), play).ranking
    assert first.low < second.score < first.score < second.high
    assert (first.agent, first.tied_with) == ("a", ())


def test_one_seed_names_no_winner():
    summary = tournament(round_robin("ab", seeds=1), by_strength({"a": 0.1, "b": 0.0}))
    first = summary.to_json()["ranking"][0]
    assert (first["low"], first["high"], first["tied_with"]) == (None, None, ["b"])
    assert "one seed cannot separate" in words.findings(summary)[0]


def test_an_unfinished_seed_counts_for_nobody():
    whole = by_strength({"a": 0.1, "b": 0.05, "c": 0.0}, noise=0.05)

    def partly(g, seed):
        return None if (g.a.name, g.b.name) == ("a", "c") and seed >= 3 else whole(g, seed)

    summary = tournament(round_robin("abc", seeds=5), partly)
    assert summary.ranking == tournament(round_robin("abc", seeds=3), whole).ranking
    assert "only the 3 of 5 seeds" in words.findings(summary)[1]
    assert "43 of 45 matches" in next(words.caveats(summary))


def test_an_agent_that_fails_comes_last_with_its_reason():
    whole = by_strength({"a": 0.1, "b": 0.0, "mine": 0.3}, noise=0.05)
    groups = round_robin(["a", "b", "mine"])
    failure = Failure(groups[2], 1, "mine", 7, "ValueError")
    summary = tournament(
        groups,
        lambda g, seed: None if (g, seed) == failure[:2] else whole(g, seed),
        failures=[failure],
    )
    *finishers, last = summary.ranking
    assert tuple(finishers) == tournament(round_robin("ab"), whole).ranking
    assert (last.agent, last.rank, last.status) == ("mine", 3, "did not finish")
    assert words.findings(summary)[0].endswith("1 agent did not finish.")
    assert summary.ranking[-1].reason == "ValueError (in round 7 on game)"


def test_each_game_has_its_ranking_and_nobody_vanishes_from_one():
    games, agents = [solved(name="one"), solved(name="two")], ["a", "b", "mine"]
    groups = round_robin(agents, games)
    failure = Failure(groups[-1], 0, "mine", 3, "KeyError")
    play = by_strength({"a": 0.1, "b": 0.0, "mine": 0.3}, noise=0.01)
    summary = tournament(groups, play, failures=[failure], unloaded={"typo": "SyntaxError"})
    (whole,) = summary.to_json()["rankings"]
    lists = [
        [row["agent"] + "!" * (row["status"] == "did not finish") for row in contest["ranking"]]
        for contest in (whole, *whole["by_game"])
    ]
    assert lists[0] == lists[2] == ["a", "b", "mine!", "typo!"]
    assert lists[1] == ["mine", "a", "b", "typo!"]


def test_scores_against_a_population_are_totals_of_a_match():
    strengths = {"mine": 0.2, "poor": 0.0, "easy": 0.0, "hard": 0.25}
    seats = [(a, b) for a in ("poor", "mine") for b in ("easy", "hard")]
    game = solved(scale=2, offset=-6 / 7)  # V is 0
    groups = [group(game, *pair[::way], rounds=1000) for pair in seats for way in (1, -1)]
    summary = tournament(groups, by_strength(strengths), population=("easy", "hard"))
    keys = "agent", "return", "exploitability", "aggregate", "worst_opponent"
    assert [[row[key] for key in keys] for row in summary.to_json()["population"]] == [
        pytest.approx(["mine", 150, 100, 50, "hard"]),
        pytest.approx(["poor", -250, 500, -750, "hard"]),
    ]
    assert not summary.rankings


def test_a_missing_pairing_gives_no_ranking():
    summary = tournament(round_robin("abc"), lambda g, s: None if g.a.name == "c" else result(g, s))
    assert summary.to_json()["ranking"] == []
    assert "no ranking" in words.findings(summary)[0]


def test_a_study_ranks_each_full_round_robin_apart():
    def play(g, seed):
        return by_strength({"a": 0.1 if g.settings.rounds == 64 else -0.1, "b": 0.0})(g, seed)

    groups = round_robin("ab", rounds=64) + round_robin("ab", rounds=128)
    groups += [group(a="a", b="b", feedback="bandit"), group(a="a", feedback="bandit")]
    summary = summarise(experiment(groups, play))
    assert [ranking.standings[0].agent for ranking in summary.rankings] == ["a", "b"]
    assert "ranking" not in summary.to_json()


def test_copies_shift_scores_but_not_nash_averages():
    def ranking(agents):
        def play(g, seed):
            return result(g, seed, -0.1 * CYCLE["rps".index(g.a.name[0]), "rps".index(g.b.name[0])])

        return {s.agent: s for s in tournament(round_robin(agents), play).ranking}

    crowded = ranking(["r", "p", "s", "s2", "s3"])
    assert crowded["p"].score > 0.04
    assert {(s.nash_average, s.nash_rank) for s in crowded.values()} == {(0, 1)}
    assert [crowded[name].nash_weight for name in "rps"] == pytest.approx([1 / 3, 1 / 3, 1 / 9])


def test_of_many_equilibria_the_most_even_is_taken():
    # a and b draw. c beats a and loses to b, so a may have at most a quarter of the weight.
    game = np.array([[0, 0, -3], [0, 0, 1], [3, -1, 0.0]])
    np.testing.assert_allclose(nash_weights(game), [0.25, 0.75, 0], atol=1e-6)
    game = np.array([[0, 0, 3], [0, 0, 1], [-3, -1, 0.0]])
    np.testing.assert_allclose(nash_weights(game), [0.5, 0.5, 0], atol=1e-6)


def random_games(count):
    """Generic games, games with many equilibria, games of uneven scale, and near-draws."""
    rng = np.random.default_rng(1)
    for trial in range(count):
        shape = (rng.integers(2, 13),) * 2
        sparse = rng.integers(-2, 3, shape) * (rng.random(shape) < 0.4)
        uneven = rng.normal(size=shape) * 10 ** rng.uniform(-6, 0, shape)
        blurred = sparse + rng.normal(size=shape) * 10 ** rng.uniform(-10, -5)
        upper = np.triu([rng.normal(size=shape), 1.0 * sparse, uneven, blurred][trial % 4], 1)
        yield upper - upper.T, rng


def test_nash_weights_are_an_equilibrium_that_copies_do_not_shift():
    for game, rng in random_games(40):
        weights = nash_weights(game)
        assert weights.min() >= 0
        assert weights.sum() == pytest.approx(1)
        assert (game @ weights).max() <= 1e-6 * np.abs(game).max()
        agents = np.append(np.arange(len(game)), rng.integers(len(game), size=4))
        crowded = game[np.ix_(agents, agents)]
        np.testing.assert_allclose(
            crowded @ nash_weights(crowded), (game @ weights)[agents], atol=1e-9
        )


def test_no_step_towards_another_equilibrium_adds_entropy():
    checked = 0
    for game, rng in list(random_games(100))[1::4]:
        size, weights = len(game), nash_weights(game)
        if len(np.unique(game, axis=0)) < size:
            continue
        for costs in rng.normal(size=(4, size)):
            corner = linprog(costs, game, np.zeros(size), np.ones((1, size)), [1]).x.clip(0)
            checked += np.abs(corner - weights).max() > 1e-3
            assert entropy(0.99 * weights + 0.01 * corner) <= entropy(weights) + 1e-8
    assert checked > 15


def test_a_sweep_is_found_in_both_seats_or_in_one():
    def play(g, seed):
        return result(g, seed, gap=lambda n: (0.1 + abs(g.a.options["eta"] - 0.3)) / n)

    names = [f"hedge:eta={eta},mode=fast" for eta in (0.1, 0.3, 0.9)]
    for groups, b in (
        (round_robin(names), "hedge:eta=…,mode=fast"),
        ([group(a=name, b="uniform") for name in names], "uniform"),
    ):
        (sweep,) = summarise(experiment(groups, play)).sweeps
        assert sweep[:3] == ("eta", "hedge:eta=…,mode=fast", b)
        assert list(sweep.points) == [0.1, 0.3, 0.9]
        assert "lowest at eta = 0.3" in words.convergence.about_sweep(sweep, [])
