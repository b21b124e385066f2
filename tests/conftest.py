import math
import random
import shlex
import sys
from collections import defaultdict

import pytest

import selfplay as sp
from selfplay.cli import main
from tests.experiments.support import MATCHES, Bench, all_bits


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run every case of the sampled tests")


def left_out(items):
    """All but a fixed quarter of each sampled test's cases."""
    tests = defaultdict(list)
    for item in items:
        if item.get_closest_marker("sampled"):
            tests[item.function].append(item)
    for cases in tests.values():
        random.Random(0).shuffle(cases)
        yield from cases[math.ceil(len(cases) / 4) :]


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--all"):
        config.hook.pytest_deselected(items=(unwanted := [*left_out(items)]))
        items[:] = [item for item in items if item not in unwanted]
    # The long files go first, so that no worker is left with one at the end.
    long = (
        "test_cluster.py",
        "test_slurm.py",
        "test_docs.py",
        "test_match.py",
        "test_convergence.py",
    )
    items.sort(key=lambda item: item.path.name not in long)


@pytest.fixture
def selfplay(tmp_path, monkeypatch, capfd):
    """Runs a command as typed, in this process and in an empty folder: (code, stdout, stderr)."""
    monkeypatch.chdir(tmp_path)

    def selfplay(line):
        monkeypatch.setattr(sys, "argv", ["selfplay", *shlex.split(line)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capfd.readouterr()

    return selfplay


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("bench"))


@pytest.fixture(scope="module")
def undisturbed(bench):
    """Every bit of the bench's study, played in this process."""
    bench.finish(bench.folder / "undisturbed")
    results = all_bits(bench.folder / "undisturbed")
    assert len({result["average_loss_curve"] for result in results}) == MATCHES
    return results


@pytest.fixture
def write(tmp_path):
    def write(content, name="game.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture
def load(write):
    def load(content, name="game.csv", encoding="utf-8", **reading):
        return sp.load_game(write(content, name, encoding), **reading)

    return load
