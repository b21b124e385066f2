"""One log, written in a random form and order of columns, ranks the same or is refused."""

import numpy as np
import pandas as pd
import pytest

import selfplay as sp
from tests.games.tables.support import refused

NAMES = np.array(["Alder", "Birch", "3.10", "3.1", "Elm"])
# The entrants' headers, how other headers speak of each, and whether they have an order.
SEATS = [
    ("White", "Black", "white", "black", True),
    ("HomeTeam", "AwayTeam", "Home", "Away", True),
    ("model_a", "model_b", "a", "b", True),
    ("player 1", "player 2", "1", "2", True),
    ("deck", "opponent", "deck", "opponent", True),
    ("red", "blue", "red", "blue", False),
]


def a_log(rng):
    first, second = np.array([rng.choice(5, 2, replace=False) for _ in range(120)]).T
    goals = rng.poisson(1 + 0.3 * np.array([first, second]))
    return pd.DataFrame({"x": NAMES[first], "y": NAMES[second], "for": goals[0], "ag": goals[1]})


def forms(log, a, b, of_a, of_b):
    """Each as its columns, and whether only the headers' order says whose result it is."""
    sign = np.sign(log["for"] - log["ag"])
    won, drawn, lost = (1 * (sign == outcome) for outcome in (1, 0, -1))
    both = {a: log.x, b: log.y}

    def words(*three):
        return np.select([sign > 0, sign == 0], three[:2], three[2])

    pairs = log.assign(w=won, d=drawn, l=lost).groupby(["x", "y"], as_index=False).sum()
    met, games = {a: pairs.x, b: pairs.y}, pairs.w + pairs.d + pairs.l
    tallied = log.assign(winner=words(log.x, "draw", log.y)).value_counts(["x", "y", "winner"])
    tallied = tallied.reset_index()
    flags = {f"win_{of_a}": won, f"win_{of_b}": lost}
    each_side = {f"wins {of_a}": pairs.w, f"wins {of_b}": pairs.l}
    return {
        "a name": (both | {"winner": words(log.x, "draw", log.y)}, False),
        "a side": (both | {"verdict": words(a, "tie", b)}, False),
        "goals": (both | {f"{of_a} goals": log["for"], f"{of_b} goals": log["ag"]}, False),
        "three flags": (both | flags | {"tie": drawn}, False),
        "two flags": (both | flags, False),
        "B's flag": (both | {f"{of_b}_won": lost == 1, "is_draw": drawn == 1}, False),
        "B's points": (both | {f"{of_b} points": (1 - sign) / 2}, False),
        "B's result": (both | {f"{of_b} result": words("loss", "draw", "win")}, False),
        "a tally": (tallied.rename(columns={"x": a, "y": b}), False),
        "sides' tallies": (met | each_side | {"draws": pairs.d}, False),
        "a score": (both | {"FT": log["for"].astype(str) + "-" + log["ag"].astype(str)}, True),
        "chess": (both | {"Result": words("1-0", "½-½", "0-1")}, True),
        "letters": (both | {"result": words("W", "D", "L")}, True),
        "points": (both | {"score": (1 + sign) / 2}, True),
        "tallies": (met | {"W": pairs.w, "D": pairs.d, "L": pairs.l}, True),
        "of games": (met | {"wins": pairs.w, "draw": pairs.d, "games": games}, True),
    }


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "json": lambda frame, path: frame.to_json(path, orient="records"),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}


def summary(ranked):
    return ranked.frame().set_index("agent")[["rating", "battles"]].sort_index()


@pytest.mark.parametrize("seats", SEATS, ids=lambda seats: seats[0])
@pytest.mark.sampled
def test_every_form_ranks_the_same_or_is_refused(seats, tmp_path):
    rng = np.random.default_rng(SEATS.index(seats))
    (a, b, *_, ordered), log = seats, a_log(rng)
    written = forms(log, *seats[:4])
    wanted = summary(sp.rank(pd.DataFrame(written["a name"][0])))
    assert wanted.battles.sum() == 2 * len(log)
    for name, (columns, by_order) in written.items():
        frame = pd.DataFrame(columns).sample(frac=1, random_state=rng)
        order = rng.permutation(frame.columns).tolist()
        in_a_cell = name in ("a score", "chess")
        if in_a_cell and (not ordered or a == "HomeTeam"):  # then it must follow the columns
            order.sort(key=lambda column: column == b)
        suffix = rng.choice(list(WRITERS))
        WRITERS[suffix](frame[order], path := tmp_path / f"log.{suffix}")
        reading = {}
        if by_order and not ordered and not in_a_cell:
            with refused("--column a=red --column b=blue"):
                sp.rank(path)
            reading = {"columns": {"a": a}}
        got = summary(sp.rank(path, **reading))
        pd.testing.assert_frame_equal(got, wanted, atol=1e-4, obj=f"{name} in {order}")
