"""Agents by name, by file, and in the manual."""

import re
from dataclasses import fields
from pathlib import Path

import pytest

import selfplay as sp
from selfplay.agents.catalogue import agent_of, built_in

PAGE = (Path(__file__).parents[2] / "docs" / "reference" / "agents.md").read_text()
LEARNER = """
class {name}({base}):
    def start(self, contexts, actions, rng): ...
    def strategy(self, context): ...
    def update(self, context, losses): ...
"""


@pytest.mark.parametrize(("synonym", "name"), [("exp3", "exp4"), ("mwu", "hedge")])
def test_a_synonym_is_the_same_agent_under_the_name_that_was_typed(synonym, name):
    agent = agent_of(f"{synonym}:eta=0.1")
    assert (agent, agent.name) == (agent_of(f"{name}:eta=0.1"), f"{synonym}:eta=0.1")


def test_a_file_with_one_learner_needs_no_name_and_may_have_a_label(tmp_path):
    path = tmp_path / "bot.py"
    path.write_text(LEARNER.format(name="Base", base="") + LEARNER.format(name="Bot", base="Base"))
    agent = agent_of(f"Alice={path}")
    assert (agent.name, type(agent.player).__name__) == ("Alice", "Bot")
    path.write_text(LEARNER.format(name="One", base="") + LEARNER.format(name="Two", base=""))
    with pytest.raises(sp.InputError, match=r"defines One and Two. Name one, as in bot\.py:One"):
        agent_of(str(path))


@pytest.mark.parametrize("name", built_in())
def test_the_manual_has_each_agents_feedback_options_and_defaults(name):
    agent = built_in()[name]
    (row,) = re.findall(rf"^\| `{re.escape(name)}`[^|]*(\|.*)$", PAGE, re.MULTILINE)
    assert agent.needs == "none" or row.startswith(f"| {agent.needs} |")
    options = {option.name: option.default for option in fields(agent) if option.compare}
    for option, default in options.items():
        shown = re.search(rf"`{option}(?:=(.+?))?`", row)
        assert shown, option
        assert shown[1] is None or type(default)(shown[1]) == default


@pytest.mark.parametrize(
    ("short", "name"),
    [("omwu", "optimistic-hedge"), ("OGDA", "optimistic-gradient"), ("RM+", "regret-matching+")],
)
def test_the_abbreviations_of_papers_name_the_same_agents(short, name):
    assert agent_of(short).key == agent_of(name).key


def test_an_unknown_abbreviation_is_not_taken_for_a_similar_one():
    with pytest.raises(sp.InputError, match=r"Unknown agent 'ogd'\. Choose from"):
        agent_of("ogd")
