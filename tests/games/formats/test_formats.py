"""JSON and NumPy files, and round trips through every writer."""

import csv
import io

import numpy as np
import pyspiel
import pytest

import selfplay as sp
from selfplay.games.formats import npz
from selfplay.games.saving import save_game

RNG = np.random.default_rng(0)
ODD = ["=1+1", "'=x", '-a, "b";\tc', "NA", "@süd\\ {}"]
GAMES = {
    "matrix": sp.Game(payoff=RNG.normal(size=(5, 3)) * [1e-300, 1, 1e300], actions_a=ODD),
    "finite": sp.Game(
        loss=RNG.random((5, 2, 2, 3)),
        probs=RNG.dirichlet(np.ones(10)).reshape(5, 2),
        labels=[ODD, [-1, 0.5]],
        features=["=cmd", "payoff"],
    ),
    "continuous": sp.Game(loss=RNG.random((3, 1, 2, 3)), edges=[[-1, 1e-7, 1 / 3, 5], [0, 1]]),
    "rows": sp.Game(
        loss=RNG.random((5, 2, 3)),
        x={"mass": [1 / 3, None, -2e-7, 1 / 3, 4], "=route": ["air", "=1", None, "air", "NA"]},
        probs=RNG.dirichlet(np.ones(5)),
    ),
    "private": sp.Game(
        payoff=RNG.random((2, 3, 3, 2)), sees_a=[0], sees_b=[1], source='a "book"', notes=["n"]
    ),
}


def contents(game, *skipped):
    fields = game.fields().items()
    return {
        key: [np.asarray(part).tolist() for part in value]
        if key == "edges" and value
        else np.nan_to_num(value, nan=-1e9).tolist()
        if isinstance(value, np.ndarray)
        else value
        for key, value in fields
        if key not in skipped
    }


def saved(save, *arrays, **named):
    buffer = io.BytesIO()
    save(buffer, *arrays, **named)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "suffix"),
    [(name, suffix) for name in GAMES for suffix in ("json", "npz")]
    + [(name, suffix) for name in list(GAMES)[:-1] for suffix in ("csv", "tsv")],
)
def test_round_trips_keep_every_bit(tmp_path, name, suffix):
    path = tmp_path / f"game.{suffix}"
    assert save_game(GAMES[name], path) == []
    read = ["notes"] * suffix.endswith("sv")  # a table's note says what was read
    assert contents(sp.load_game(path), *read) == contents(GAMES[name], *read)


@pytest.mark.parametrize("suffix", ["nfg", "efg"])
def test_gambit_gets_only_labels_that_it_takes(tmp_path, suffix):
    names = ["süd", "sud", "two  spaces", " 北 ", "\t", 'a "b"']
    game = sp.Game(payoff=GAMES["matrix"].payoff[:2, :1] * np.ones(6), actions_b=names)
    assert "'süd' becomes 'sud'" in " ".join(save_game(game, tmp_path / f"game.{suffix}"))
    text = (tmp_path / f"game.{suffix}").read_text(encoding="ascii")
    assert '"1: sud" "2: sud" "3: two spaces" "4: <U+5317>" "5:" ' in text


def test_an_nfg_keeps_every_bit_and_every_ascii_name(tmp_path):
    game = GAMES["matrix"].replace(actions_a=["=1+1", '"b";', "\\ {}", "NA", "x y"])
    assert save_game(game, tmp_path / "game.nfg") == []
    assert contents(sp.load_game(tmp_path / "game.nfg")) == contents(game)


def test_a_game_always_gives_the_same_bytes():
    data = npz.to_bytes(GAMES["private"])
    assert npz.to_bytes(npz.from_bytes(data)) == data


def test_no_cell_of_a_table_is_a_formula(tmp_path):
    save_game(GAMES["finite"], tmp_path / "game.csv")
    with open(tmp_path / "game.csv", encoding="utf-8-sig", newline="") as stream:
        cells = {cell for row in csv.reader(stream) for cell in row}
    assert "'=1+1" in cells
    assert {cell for cell in cells if cell[0] in "=+-@"} == {"-1"}


@pytest.mark.parametrize(
    ("game", "suffix", "message"),
    [
        (GAMES["private"], "csv", "sees only some features"),
        (GAMES["finite"], "nfg", "10 contexts"),
        (GAMES["matrix"], "xlsx", "Unknown format"),
        (sp.Game(loss=[[1, 2]], actions_b=["1", "1.0"]), "csv", "read back as one"),
        (sp.Game(loss=[[[1]], [[2]]], x={"k": ["Air", "air"]}), "csv", "read back as one"),
        (sp.Game(loss=[[[1]], [[2]]], x={"k": ["1", "NA"]}), "csv", "read back as one"),
        (sp.Game(loss=[[[1]]], labels=[["[0, 1)"]]), "csv", "read back as the bins"),
    ],
)
def test_a_format_that_would_change_the_game_is_refused(tmp_path, game, suffix, message):
    with pytest.raises(sp.InputError, match=message):
        save_game(game, tmp_path / f"game.{suffix}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("game", "suffix", "message"),
    [
        (sp.Game(loss=[[1]]), "nfg", "opposite sign"),
        (sp.Game(loss=[[1]], source="a book"), "csv", "source"),
        (sp.Game(loss=[[1, 2]], actions_b=[2, 1]), "csv", "in their order"),
        (GAMES["continuous"], "efg", "Each bin"),
        (GAMES["rows"], "efg", "Each row"),
        (sp.Game(loss=[[[1]], [[2]]], x=[0, 1], labels=[["low", "high"]]), "csv", "'high', 'low'"),
    ],
)
def test_what_a_format_leaves_out_is_said(tmp_path, game, suffix, message):
    assert message in " ".join(save_game(game, tmp_path / f"game.{suffix}"))


def test_a_file_is_replaced_only_when_asked_and_never_by_half(write, monkeypatch):
    path = write("precious", "game.json")
    with pytest.raises(sp.InputError, match="--overwrite"):
        save_game(GAMES["matrix"], path)

    def full_disk(game):
        yield "{"
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("selfplay.games.formats.json_game.lines", full_disk)
        with pytest.raises(sp.InputError, match="No space left"):
            save_game(GAMES["matrix"], path, overwrite=True)
    assert [file.read_text() for file in path.parent.iterdir()] == ["precious"]
    save_game(GAMES["matrix"], path, overwrite=True)
    assert sp.load_game(path).digest == GAMES["matrix"].digest


@pytest.mark.parametrize(
    "name", ["finite", "continuous", "rows", "private", "kuhn-poker", "oneill"]
)
def test_openspiel_finds_our_value_in_the_tree(tmp_path, name):
    game = GAMES.get(name) or sp.load_game(name)
    save_game(game, tmp_path / "game.efg")
    tree = pyspiel.load_efg_game((tmp_path / "game.efg").read_text(encoding="utf-8"))
    solver = pyspiel.CFRPlusSolver(tree)
    for _ in range(1000):
        solver.evaluate_and_update_policy()
    policy = solver.average_policy()
    value = pyspiel.expected_returns(tree.new_initial_state(), policy, -1, True)[0]
    gap = pyspiel.nash_conv(tree, policy)
    assert gap < 5e-3
    assert abs(value - sp.solve(game).value_payoff) <= gap + 1e-12


def test_json_as_people_type_it(load):
    text = '{"loss": [[[1, "1/4"]], [[true, 4]]], "probs": ["25%", "3/4"], "labels": ["é", 2]}'
    game = load(text, "mine.json", "utf-16")
    assert game.loss.tolist() == [[[1, 0.25]], [[1, 4]]]
    assert game.probs.tolist() == [0.25, 0.75]
    assert (game.name, game.grid.features[0].labels) == ("mine", ("é", "2"))
    assert load("[[1, 2]]", "bare.json").payoff.tolist() == [[1, 2]]
    rows = load(
        '{"loss": [[[1]], [[2]]], "x": {"mass": [2.5, null], "by": ["air", "sea"]}}', "r.json"
    )
    assert [rows.grid.label(row) for row in (0, 1)] == ["2.5, air", "missing, sea"]


def test_arrays_as_people_save_them(load):
    matrix = np.asfortranarray([[200, 0, 7], [1, 255, 3]], dtype=np.uint8)
    assert load(saved(np.save, matrix), "m.npy").payoff.tolist() == matrix.tolist()
    assert load(saved(np.savez, matrix), "m.npz").payoff.tolist() == matrix.tolist()
    data = saved(np.savez_compressed, loss=[matrix], edges=[0, 2], actions_a=["u", "v"], name="n")
    game = load(data, "m.npz")
    assert (game.sense, game.name, game.actions_a) == ("loss", "n", ("u", "v"))
    assert game.edges[0].tolist() == [0, 2]


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        ("json", '{"payoff": [[1]], "prob": 1}', "Unknown key 'prob'. Did you mean 'probs'"),
        ("json", '{"payoff": [[1]], "payoff": [[2]]}', "given twice"),
        ("json", '{"payoff": [[1]], "loss": [[2]]}', "exactly one"),
        ("json", '{"payoff": [[1, 2], [3]]}', "different lengths"),
        ("json", '{"payoff": [[1, null]]}', r"payoff\[0\]\[1\] is null"),
        ("json", '{"payoff": [[1, NaN]]}', "finite"),
        ("json", '{"payoff": [[1]], "actions_a": [{}]}', r"actions_a\[0\] is wrong"),
        ("json", '{"payoff":\n[[1,]]}', "Line 2"),
        ("json", "[" * 100_000, "nested too deeply"),
        ("json", "[" * 70 + "1" + "]" * 70, "game.json: "),
        ("json", "3", "is an object"),
        ("json", '{"loss": [[[1]]], "x": 3}', "x must be"),
        ("json", '{"loss": [[[1]]], "x": [[1' + "0" * 400 + "]]}", "game.json: "),
        ("json", '{"loss": [[[1]]], "x": [[1], [2]]}', "one matrix for each row"),
        ("npz", saved(np.savez, matrix=[[1]]), "Unknown array 'matrix'"),
        ("npz", saved(np.savez, payoff=[[1]])[:-30], "not a readable .npz"),
        ("npy", saved(np.save, [1, 2]), "shape"),
        ("npy", saved(np.save, [[1j]]), "real numbers"),
        ("npy", saved(np.save, np.ones((99, 99)))[:500], "cut short"),
        ("xlsx", "a,b,payoff", "not a readable .xlsx"),
        ("pkl", "anything", "Unknown format"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_files(load, suffix, content, message):
    with pytest.raises(sp.InputError, match=message):
        load(content, f"game.{suffix}")


@pytest.mark.parametrize(("save", "name"), [(np.save, "game.npy"), (np.savez, "game.npz")])
def test_nothing_is_unpickled(load, tmp_path, save, name):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    with pytest.raises(sp.InputError, match="pickled"):
        load(saved(save, np.array([[Trap()]])), name)
    assert not (tmp_path / "sprung").exists()


def test_names_and_paths(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("5", "oneill.csv")
    assert sp.load_game("oneill").loss.shape == (4, 4)
    assert sp.load_game("oneill.csv").payoff.tolist() == [[5]]
    with pytest.raises(sp.InputError, match="Did you mean 'oneill'"):
        sp.load_game("oniell")
    with pytest.raises(sp.InputError, match=r"gone\.csv: .*No such file"):
        sp.load_game("gone.csv")
