"""Making a game from arrays."""

import numpy as np
import pytest

import selfplay as sp

TENSOR = np.arange(12.0).reshape(2, 2, 3)


@pytest.mark.parametrize(
    ("keywords", "said"),
    [
        ({}, "exactly one of"),
        ({"payoff": TENSOR, "loss": TENSOR}, "exactly one of"),
        ({"loss": [1, 2]}, "action of A"),
        ({"loss": np.zeros((2, 0))}, "at least one"),
        ({"loss": [[1, 2], [3]]}, "different lengths"),
        ({"loss": [[1, np.nan]]}, r"nan at \[0, 1\]"),
        ({"loss": [[1, None]]}, "finite number"),
        ({"loss": [["a", "b"]]}, "real numbers"),
        ({"loss": [[1j]]}, "real numbers"),
        ({"loss": np.ma.masked_equal(np.eye(2), 0)}, "masked"),
        ({"loss": [[1.7e308, -1.7e308]]}, "Scale them down"),
        ({"loss": np.broadcast_to(0.0, (10**4,) * 3)}, "limit"),
        ({"loss": TENSOR, "probs": [0.5, 0.4]}, "sum to 0.9"),
        ({"loss": TENSOR, "probs": [1.5, -0.5]}, "negative"),
        ({"loss": TENSOR, "probs": [1.0]}, "shape"),
        ({"loss": TENSOR, "edges": [0, 1, 2]}, "one list per feature"),
        ({"loss": TENSOR, "edges": [[0, 1]]}, "3 edges"),
        ({"loss": TENSOR, "edges": [[0, 2, 1]]}, "increase"),
        ({"loss": TENSOR, "actions_a": ["up", "up"]}, "repeats 'up'"),
        ({"loss": TENSOR, "sees_a": ["contxt"]}, "Did you mean 'context'"),
    ],
)
def test_bad_input_names_its_cause(keywords, said):
    with pytest.raises(sp.InputError, match=said):
        sp.Game(**keywords)


def test_probabilities_rounded_by_hand_are_scaled_with_a_note():
    game = sp.Game(loss=np.zeros((3, 1, 1)), probs=[0.33] * 3)
    assert game.probs == pytest.approx(1 / 3, abs=1e-15)
    assert "0.99" in game.notes[0]


def test_a_game_keeps_its_own_copy():
    tensor = TENSOR.copy()
    game = sp.Game(loss=tensor)
    tensor[:] = 0
    assert (game.loss == TENSOR).all()


def test_the_digest_follows_the_numbers_and_not_the_names():
    game = sp.Game(loss=TENSOR)
    assert sp.Game(payoff=-TENSOR, name="other", actions_a=["u", "d"]).digest == game.digest
    changes = [{"loss": TENSOR + 1}, {"probs": [0.4, 0.6]}, {"sees_b": []}, {"labels": [[2, 1]]}]
    assert len({game.digest, *(game.replace(**change).digest for change in changes)}) == 5


@pytest.mark.parametrize(
    "pairs",
    [
        (np.eye(3), -np.eye(3)),
        ([[3, 0], [5, 1]], [[3, 5], [0, 1]]),
        [[(3, 3), (0, 5)], [(5, 0), (1, 1)]],
        (((1, -1), (0, 0), (2, -2)),) * 3,
    ],
)
def test_both_players_payoffs_are_not_read_as_contexts(pairs):
    with pytest.raises(sp.InputError, match=r"could be .* or the matrices of \d contexts"):
        sp.Game(payoff=pairs)
    as_lists = sp.Game(payoff=np.array(pairs).tolist())
    assert sp.Game(payoff=pairs, features=["day"]).digest == as_lists.digest


@pytest.mark.parametrize("name", ["payoff", "loss", "probs"])
def test_a_game_cannot_be_changed_in_place(name):
    with pytest.raises(ValueError, match="read-only"):
        getattr(sp.Game(payoff=TENSOR), name)[0] = 5
