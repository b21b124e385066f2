"""record=True and --moves."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import selfplay as sp
from selfplay.match.match import WORTH_SPECIALISING
from tests.match.support import differences


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("random:3x2x4", {"rounds": WORTH_SPECIALISING}),
        ("kuhn-poker", {"rounds": 500, "feedback": "bandit", "updates": "alternating"}),
        ("patrol", {"rounds": 500, "policies": "thresholds", "noise": "bernoulli"}),
    ],
)
def test_a_recorded_match_is_the_unrecorded_one(name, keys):
    game = sp.load_game(name)
    plain, recorded = (sp.play(game, record=record, **keys) for record in (False, True))
    moves = recorded.moves
    assert plain.moves is None
    assert differences(plain, replace(recorded, moves=None)) == []
    assert list(moves) == ["round", "context", "a", "b", "payoff"]
    assert moves["round"].tolist() == list(range(1, keys["rounds"] + 1))
    running = (moves["payoff"].cumsum() / moves["round"])[plain.checkpoints - 1]
    assert running.values == pytest.approx(-plain.average_loss_curve)
    cells = [game.grid.label(cell) for cell in range(game.grid.size)]
    for _, context, a, b, payoff in moves[:50].astype(object).values:
        entry = (
            cells.index(str(context)),
            game.actions_a.index(str(a)),
            game.actions_b.index(str(b)),
        )
        assert payoff == -game.flat_loss[entry]


@pytest.mark.parametrize(
    ("keys", "message"), [({"feedback": "exact"}, "no moves"), ({"rounds": 1e9}, "At most")]
)
def test_what_cannot_be_recorded_is_refused(keys, message):
    with pytest.raises(sp.InputError, match=message):
        sp.play(sp.load_game("oneill"), record=True, **keys)


def test_the_command_writes_each_seed_even_of_stored_matches_and_keeps_text_as_text(selfplay):
    sp.save_game(game := sp.Game(payoff=[[1, 0], [0, 2]], actions_a=["=up", "down"]), "game.json")
    line = "run game.json --rounds 20 --seeds 2 --seed 5 --workers 0"
    selfplay(line)
    code, out, _ = selfplay(f"{line} --moves moves.csv")
    assert (code, "Played 0 matches" in out) == (0, True)
    written = pd.read_csv("moves.csv")
    assert set(written["a"]) == {"'=up", "down"}
    for seed, moves in written.replace("'=up", "=up").groupby("seed"):
        expected = sp.play(game, rounds=20, seed=seed, record=True).moves
        assert moves.values[:, 1:].tolist() == expected.values.tolist()
    assert written["seed"].unique().tolist() == [5, 6]
    before = Path("moves.csv").read_text()
    assert selfplay(f"{line} --rounds 9 --moves moves.csv")[0] == 2
    assert Path("moves.csv").read_text() == before
