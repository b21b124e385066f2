"""Rating intervals: the textbook's, with an anchor, and beside columns that are no clusters."""

import json

import numpy as np
import pandas as pd
import pytest

import selfplay as sp
from selfplay.analysis.ranking.ratings import ELO
from selfplay.report.brief import brief_of
from tests.analysis.ranking.designs import Design, contest


def tallies(*rows):
    return pd.DataFrame(rows, columns=["a", "b", "wins", "losses"])


def reach(wins, losses):
    """Half the width of Woolf's interval for the log odds, in points."""
    return 1.96 * ELO * np.sqrt(1 / wins + 1 / losses)


def test_new_against_old_has_the_usual_interval():
    ranked = sp.rank(tallies(("new", "old", 130_000, 70_000)))
    lead, error = ELO * np.log(13 / 7), reach(130_000, 70_000)
    for standing, share in ((ranked.ranking[0], 0.5), (ranked.anchored("old").ranking[0], 1)):
        wanted = share * np.array([lead, lead - error, lead + error])
        assert (standing.rating, standing.rating_low, standing.rating_high) == pytest.approx(
            wanted, abs=0.02
        )


def test_each_lead_over_the_anchor_has_only_its_own_doubt():
    """The newcomer's few battles blur the mean, and so every rating that is measured from it."""
    ranked = sp.rank(tallies(("new", "old", 6000, 4000), ("guest", "old", 3, 4)))
    plain, anchored = (
        results.frame().set_index("agent") for results in (ranked, ranked.anchored("old"))
    )
    assert anchored.loc["old", ["rating", "rating_low", "rating_high"]].tolist() == [0, 0, 0]
    assert (anchored.rating_high - anchored.rating)["new"] == pytest.approx(reach(6000, 4000), 0.02)
    assert (plain.rating_high - plain.rating)["new"] > 10 * reach(6000, 4000)
    others = [column for column in plain if not column.startswith("rating")]
    pd.testing.assert_frame_equal(plain[others], anchored[others])


def test_a_context_without_the_anchor_has_no_ratings(tmp_path):
    log = tallies(("x", "y", 30, 20), ("y", "z", 30, 20), ("x", "y", 5, 5)).assign(map=[*"aab"])
    ranked = sp.rank(log, columns={"context": "map"}, anchor="z", out=tmp_path)
    assert ranked.contexts["a"].frame().rating.round().tolist() == [141, 70, 0]
    assert ranked.contexts["b"].frame().rating.isna().all()
    assert "lead over z" in (tmp_path / "report.html").read_text()
    with pytest.raises(sp.InputError, match="Unknown anchor 'w'"):
        sp.rank(log, anchor="w")


LEAGUE = """
import random
entrants = {"weak": 1, "strong": 3}
def play(a, b, seed):
    return random.Random(seed).random() < a / (a + b)
"""


@pytest.mark.parametrize(
    ("command", "anchor"),
    [
        ("tournament oneill --agent hedge --agent uniform --rounds 200 --seeds 3", "uniform"),
        ("league mine.py --battles 200", "weak"),
    ],
)
def test_a_tournament_and_a_league_keep_their_anchor(command, anchor, selfplay, tmp_path):
    (tmp_path / "mine.py").write_text(LEAGUE)
    assert selfplay(f"{command} --workers 0 --anchor nobody")[0] == 2
    for line in (f"{command} --workers 0 --anchor {anchor} --json", "report results --json"):
        other, anchored = json.loads(selfplay(line)[1])["ranking"]
        assert (anchored["agent"], anchored["rating"], anchored["rating_high"]) == (anchor, 0, 0)
        assert other["rating_low"] < other["rating"] > 0


def log_of(design):
    _, _, results, _ = contest(design, np.random.default_rng(0))
    names = np.array([f"e{entrant}" for entrant in range(design.entrants)])
    left, right, won = names[results.first], names[results.second], results.rates == 1
    log = pd.DataFrame({"left": left, "right": right, "winner": np.where(won, left, right)})
    return log, won, results.clusters["prompt"]


ECHOES = {
    "a second verdict": lambda log, won, rng: np.where(
        won == (rng.random(len(won)) < 0.7), "L", "R"
    ),
    "how it ended": lambda log, won, rng: np.char.add(
        np.where(won, "White ", "Black "), rng.choice(["mates", "on time", "adjudged"], len(won))
    ),
    "stars": lambda log, won, rng: [f"{k} stars" for k in rng.integers(6, size=len(won)) + 2 * won],
    "whether one entrant won": lambda log, won, rng: np.where(log.winner == "e0", "yes", "no"),
    "who mated": lambda log, won, rng: (
        log.winner + rng.choice([" mates", " flags", " wins"], len(won))
    ),
}


@pytest.mark.parametrize("echo", ECHOES)
@pytest.mark.parametrize(
    "design",
    [Design(2, 100, 3000), Design(2, 100, 3000, pairing="weaker first"), Design(5, 400, 400)],
    ids=["two", "two in fixed seats", "five"],
)
def test_a_column_that_repeats_the_result_changes_nothing(design, echo):
    log, won, _ = log_of(design)
    found = sp.rank(log.assign(remark=ECHOES[echo](log, won, np.random.default_rng(1))))
    pd.testing.assert_frame_equal(found.frame(), sp.rank(log).frame())


def test_nor_does_the_length_of_a_game_that_ends_with_the_winners_move():
    log, won, _ = log_of(Design(3, 500, 4000))
    plies = 2 * np.random.default_rng(1).integers(20, 50, len(won)) + won
    assert sp.rank(log.assign(length=[f"{k} plies" for k in plies])).cluster is None


def test_a_true_cluster_is_found_beside_such_a_column():
    log, won, prompts = log_of(Design(5, 400, 400, prompts=30))
    log = log.assign(remark=np.where(won, "L", "R"), prompt=[f"p{k}" for k in prompts])
    assert sp.rank(log).cluster == "prompt"


def test_a_column_that_may_be_either_is_used_only_if_it_is_named():
    log, _, prompts = log_of(Design(2, 80, 2000, pairing="weaker first", prompts=8))
    log = log.assign(prompt=[f"p{k}" for k in prompts])
    assert sp.rank(log).cluster is None
    assert "The column 'prompt' is associated with the results" in " ".join(
        brief_of(sp.rank(log)).details
    )
    assert sp.rank(log, columns={"cluster": "prompt"}).cluster == "prompt"
