"""Stored battles are reused just when they would come out the same."""

import functools
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

import selfplay as sp
from tests.leagues.support import STRENGTHS, assert_same, duel, hold, never_the_same, with_entrant

ALL = {"pairing": "all", "battles": 240}  # so that a change leaves the pairings as they were


@pytest.fixture(autouse=True)
def checkpoints(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, strength in STRENGTHS.items():
        for path in (Path(f"nets/net_{name}.txt"), Path(f"runs/{name}/weights.txt")):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(str(strength))


def test_a_new_entrant_reuses_battles_and_gets_the_result_of_an_empty_folder():
    hold("out", within=0.03)
    grown = STRENGTHS | {"boa": 1.2}
    again, fresh = hold("out", grown, within=0.03), hold("empty", grown, within=0.03)
    assert_same(again, fresh)
    assert with_entrant(again, "boa") <= again.played < again.battles / 2


def test_a_changed_entrant_plays_again_and_a_changed_play_makes_everyone():
    hold("out", **ALL)
    changed = hold("out", STRENGTHS | {"bee": 9.0}, **ALL)
    assert changed.played == with_entrant(changed, "bee") == 120
    assert hold("out", play=lambda a, b, seed: 1 - duel(a, b, seed), **ALL).played == 240
    assert hold("out", **ALL).played == 0


def read(path):
    return float(Path(path).read_text())


cached = functools.cache(read)


def by_program(path):
    return float(subprocess.run(["cat", path], capture_output=True).stdout)


@dataclass
class Lazy:
    path: Path
    strength: float | None = None

    def load(self):
        if self.strength is None:
            self.strength = read(self.path)
        return self.strength


NET, RUN = "nets/net_{}.txt", "runs/{}/weights.txt"
WAYS = {
    "a path": (NET, NET.format, read),
    "a path, read once": (NET, lambda name: Path(NET.format(name)).absolute(), cached),
    "a path that a program reads": (NET, NET.format, by_program),
    "a folder": (RUN, "runs/{}".format, lambda folder: by_program(f"{folder}/weights.txt")),
    "an object": (NET, lambda name: Lazy(Path(NET.format(name))), Lazy.load),
    "a function": (NET, lambda name: functools.partial(cached, NET.format(name)), lambda f: f()),
}


@pytest.mark.parametrize("way", WAYS)
def test_only_the_entrant_whose_checkpoint_was_overwritten_plays_again(way, capfd):
    file, entrant, load = WAYS[way]
    entrants = {name: entrant(name) for name in STRENGTHS}

    def league():
        return hold("out", entrants, lambda a, b, seed: duel(load(a), load(b), seed), **ALL)

    league()
    Path(file.format("eel")).parent.mkdir(exist_ok=True)
    Path(file.format("eel")).write_text("1")
    assert league().played == 0
    Path(file.format("bee")).write_text("1e9")
    changed = league()
    assert (changed.played, changed.mix) == (120, {"bee": 1.0})
    assert f"played again for bee ({file.format('bee')})" in capfd.readouterr().err


def test_a_file_that_only_has_an_entrants_name_belongs_to_everyone(capfd):
    def play(a, b, seed):
        return duel(cached(NET.format(a)), cached(NET.format(b)), seed)

    hold("out", list(STRENGTHS), play, **ALL)
    Path(NET.format("bee")).write_text("1e9")
    assert hold("out", list(STRENGTHS), play, **ALL).played == 240
    assert "since nets/net_bee.txt has changed" in capfd.readouterr().err


@pytest.mark.parametrize("reading", [read, cached])
def test_an_entrants_file_that_others_read_too_belongs_to_everyone(reading):
    """No replay could tell, since the simulator does not repeat."""

    def play(a, b, seed):
        reading(NET.format("ant"))
        return never_the_same()

    entrants = {name: NET.format(name) for name in STRENGTHS}
    hold("out", entrants, play, **ALL)
    Path(NET.format("ant")).write_text("9")
    assert [hold("out", entrants, play, **ALL).played for _ in range(2)] == [240, 0]


def test_a_file_that_no_entrant_names_belongs_to_everyone():
    def play(a, b, seed):
        return cached("handicap.txt") * duel(a, b, seed)

    for handicap in ("1", "0.5"):
        Path("handicap.txt").write_text(handicap)
        league = hold("out", play=play, **ALL)
        assert (league.played, league.log["payoff"].max()) == (240, float(handicap))


def test_a_log_that_entrants_write_is_no_change():
    def play(a, b, seed):
        with open(a["log"], "a") as log:
            print(seed, file=log)
        return duel(a["strength"], b["strength"], seed)

    entrants = {name: {"log": "all.log", "strength": own} for name, own in STRENGTHS.items()}
    assert [hold("out", entrants, play).played > 0 for _ in range(3)] == [True, False, False]


def test_an_interrupted_league_goes_on_where_it_was():
    def play(a, b, seed):
        with open("calls", "ab", buffering=0) as calls:
            calls.write(b".")
            if calls.tell() == 300:
                raise KeyboardInterrupt
        return duel(a, b, seed)

    with pytest.raises(KeyboardInterrupt):
        hold("out", play=play, pairing="all")
    resumed = hold("out", play=play, pairing="all")
    assert 100 <= resumed.played < 150
    assert_same(resumed, hold("empty", pairing="all"))


def test_a_league_shares_a_folder_with_stored_matches_of_an_earlier_format():
    shutil.copytree(Path(__file__).parents[1] / "store" / "format-2", "out")
    before = sp.load_results("out").frame()
    assert [hold("out").played > 0 for _ in range(2)] == [True, False]
    assert sp.load_results("out").frame().equals(before)
