"""What a report calls a group of matches, its conditions and its V."""

from collections.abc import Sequence
from dataclasses import fields

from selfplay.analysis.groups import GroupSummary
from selfplay.analysis.records import settings_of
from selfplay.common.arrays import ROUNDING
from selfplay.common.text import precise
from selfplay.store.records import Group, SolvedGame

_FIGURES = {
    "nash_gap": "Nash gap",
    "latest_gap": "last-iterate gap",
    "regret_a": "regret of A",
    "regret_b": "regret of B",
    "average_loss": "average loss of A",
}


def figure(summary: GroupSummary, article: bool = True) -> str:
    """What is judged, as it reads after "the", or else alone."""
    name = summary.judged
    if name in summary.measures:
        return f"measure {name}" if article else name
    if summary.group.exact or name == "average_loss":
        return _FIGURES[name]
    return f"lower bound on the {_FIGURES[name]}" if article else f"{_FIGURES[name]} (lower bound)"


def pairing(a: str, b: str) -> str:
    return a if a == b else f"{a} v {b}"


def classes(solved: SolvedGame) -> str:
    return pairing(*solved.policies)


def value(solved: SolvedGame) -> str:
    """V in the game's own sense: itself, its bounds, or an estimate."""
    if not solved.exact:
        return f"≈ {_in_own_sense(solved, solved.value_loss)}"
    return _in_own_sense(solved, solved.value_loss) if solved.certified else bounds(solved)


def bounds(solved: SolvedGame) -> str:
    ends = sorted(solved.value_bounds, key=solved.game.in_own_sense)
    return " to ".join(_in_own_sense(solved, end) for end in ends)


def _in_own_sense(solved: SolvedGame, loss: float) -> str:
    game = solved.game
    size = min(game.range, abs(solved.value_loss) or game.range)
    return (
        "0" if abs(loss) < ROUNDING * game.range else precise(game.in_own_sense(loss), size * 1e-4)
    )


def equation(solved: SolvedGame) -> str:
    """Such as "V = 0.25", "V from 0.2 to 0.3" or "V ≈ 0.25 (an estimate)"."""
    if not solved.exact:
        return f"V {value(solved)} (an estimate)"
    return f"V {'=' if solved.certified else 'from'} {value(solved)}"


def traits(group: Group) -> dict[str, str]:
    """What describes a group besides its agents."""
    settings = {name: str(cell or "no") for name, cell in settings_of(group).items()}
    del settings["rounds"]  # it reads best at the end
    described = {"game": group.solved.name, "policies": classes(group.solved), **settings}
    return described | {"rounds": f"{group.settings.rounds:,}"}


def _phrase(trait: str, value: str) -> str:
    nouns = {"game": "", "initial": "initial strategy", "rounds": "round" + "s" * (value != "1")}
    return f"{value} {nouns.get(trait, trait)}".rstrip()


def varying(groups: Sequence[Group]) -> list[str]:
    """The traits in which the groups differ."""
    distinct = {(g.solved.name, g.solved.policies, g.settings): g for g in groups}
    described = [traits(group) for group in distinct.values()]
    return [key for key in described[0] if len({d[key] for d in described}) > 1] if groups else []


def shared(groups: Sequence[Group]) -> str:
    """The traits that the groups have in common, but for defaults that go without saying."""
    settings, differing = groups[0].settings, varying(groups)
    usual = {f.name for f in fields(settings) if getattr(settings, f.name) == f.default}
    unsaid = usual.difference(["feedback"]).union(differing)
    if all(g.solved.game.grid.size == 1 and classes(g.solved) == "tabular" for g in groups):
        unsaid.add("policies")
    return ", ".join(_phrase(*item) for item in traits(groups[0]).items() if item[0] not in unsaid)


def name(group: Group, differing: Sequence[str], agents: str | None = None) -> str:
    """A group's agents, unless other text stands for them, and the traits that tell it apart."""
    described = traits(group)
    phrases = (_phrase(trait, described[trait]) for trait in differing)
    agents = pairing(group.a.title, group.b.title) if agents is None else agents
    return ", ".join(filter(None, [agents, *phrases]))
