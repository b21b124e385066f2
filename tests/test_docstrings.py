"""Every example in a docstring runs, and every public name is fully documented."""

import doctest
import inspect
import re
from dataclasses import fields
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import selfplay as sp
from docs.extensions.public import entries
from selfplay.games import adapters
from selfplay.games.tables.cells.options import READING_KEYS
from selfplay.live.options import Options

ROOT = Path(__file__).parents[1]
MODULES = [
    ".".join(("selfplay", *path.relative_to(ROOT).with_suffix("").parts))
    .replace("selfplay.selfplay", "selfplay")
    .removesuffix(".__init__")
    for folder in ("games", "agents", "selfplay")
    for path in sorted((ROOT / folder).rglob("*.py"))
    if ">>> " in path.read_text()
]
PUBLIC = [(package, name) for package in (sp, adapters) for name in package.__all__]
ENTRIES = entries()
CALLED = {entry.name: entry.value for entry in ENTRIES if entry.is_called} | {
    f"{entry.name}.{name}": method for entry in ENTRIES for name, method in entry.methods.items()
}
CLASSES = [entry.value for entry in ENTRIES if inspect.isclass(entry.value)]


def documented(value, section):
    """The names that a section of the docstring describes."""
    found = re.search(rf"^{section}:\n((?:    .*\n?)+)", inspect.getdoc(value), re.MULTILINE)
    heads = re.findall(r"^    (\S[^:]*):\s+\S", found[1] if found else "", re.MULTILINE)
    return [name.strip(" *\n") for head in heads for name in head.split(",")]


@pytest.mark.parametrize("module", MODULES)
def test_the_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    ran = doctest.testmod(import_module(module), globs={"np": np, "sp": sp}, optionflags=flags)
    assert ran.attempted
    assert not ran.failed


@pytest.mark.parametrize(("package", "name"), PUBLIC, ids=[name for _, name in PUBLIC])
def test_each_public_name_has_an_example(package, name):
    assert "Example:\n    >>> " in inspect.getdoc(getattr(package, name))


def test_the_reference_has_the_public_names_and_what_they_return():
    names = {entry.name for entry in ENTRIES}
    assert names >= {name for _, name in PUBLIC} | {"Results", "Move", "Ruling"}
    assert {"Player", "Player.learn", "Ranked.win_chance"} <= CALLED.keys()
    assert not {"Result", "Match.checked"} & CALLED.keys()


@pytest.mark.parametrize("name", CALLED)
def test_each_parameter_and_result_is_documented(name):
    signature = inspect.signature(value := CALLED[name])
    assert sorted(documented(value, "Args")) == sorted(signature.parameters.keys() - {"self"})
    if signature.return_annotation is not None:
        assert "\nReturns:\n" in inspect.getdoc(value)


def test_the_keywords_that_no_signature_shows_are_documented():
    options = {option.name for option in fields(Options)}
    assert set(documented(sp.load_game, "Keyword Args")) == set(READING_KEYS)
    assert set(documented(sp.Classifier, "Keyword Args")) == options
    assert set(documented(sp.classify, "Keyword Args")) > options


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
def test_each_documented_attribute_exists(cls):
    bases = [base for base in cls.__mro__ if base.__module__.startswith("selfplay")]
    source = "".join(Path(inspect.getfile(base)).read_text() for base in bases)
    known = {*dir(cls), *getattr(cls, "__dataclass_fields__", ())}
    assert set(documented(cls, "Attributes")) <= known | {*re.findall(r"self\.(\w+)", source)}
