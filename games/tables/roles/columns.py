"""What each column means in a table with one row per cell, per pair or per play."""

import itertools
from dataclasses import replace

from selfplay.common.errors import InputError
from selfplay.common.text import quoted, quoted_list
from selfplay.games.tables.cells.options import Reading
from selfplay.games.tables.cells.sheet import key_of
from selfplay.games.tables.cells.table import Table
from selfplay.games.tables.roles.contests import by_shape
from selfplay.games.tables.roles.doubts import checked
from selfplay.games.tables.roles.roles import OUTCOMES, SENSES, Roles

# The names that give a column its role, unless the user names another.
NAMES = {
    "a": ("a", "action a", "a action"),
    "b": ("b", "action b", "b action"),
    "payoff": ("payoff", "payoffs", "payoff a", "a payoff", "payoff 1"),
    "loss": ("loss", "losses", "loss a", "a loss", "loss 1"),
    "B's payoff": ("payoff b", "b payoff", "payoff 2"),
    "B's loss": ("loss b", "b loss", "loss 2"),
    "probability": ("probability", "probabilities", "prob", "probs"),
    "row": ("row id",),
    "count": ("n", "count", "counts", "freq", "frequency", "plays", "games", "matches", "battles"),
    "winner": ("winner", "winner name"),
    "wins": ("wins", "wins a", "a wins", "won", "w"),
    "losses": ("losses", "wins b", "b wins", "lost", "l", "defeats"),
    "draws": ("draws", "draw", "drawn", "ties", "tie", "tied", "d"),
}
COSTS = ("cost", "costs")


def roles_of(table: Table, reading: Reading) -> Roles:
    """The roles that the user named, and for the rest those that the file leaves in no doubt."""
    named = {role: list(map(table.column, names)) for role, names in reading.columns.items()}
    twice = [own for role, own in named.items() if role != "winner"]
    if len(set(itertools.chain(*twice))) < sum(map(len, twice)):
        raise InputError("One column is given two roles. Name each column once.")
    roles = Roles(table, reading, named)
    for role in ("a", "b"):
        roles = _by_name(roles, role)
    if not named.keys() & set(OUTCOMES):
        roles = _with_outcome(roles)
    for role in ("probability", "row", *["count"] * reading.symmetric):
        roles = _by_name(roles, role)
    if "context" not in named:
        roles = roles.having("context", *(c for c in roles.others if is_context(c.name)))
    if "wins" in roles:
        for role in ("losses", "draws"):
            roles = _by_name(roles, role)
    if reading.symmetric:
        roles = by_shape(roles)
    _check_complete(roles)
    if reading.symmetric:
        roles = checked(roles)
    if "row" in roles and "row" not in named and _numbers_lines(roles):
        roles = roles.having("row")
    order = ["a", "b", roles.outcome, *roles.columns]
    return replace(roles, columns={role: roles.columns[role] for role in order})


def is_context(name: str) -> bool:
    return key_of(name).startswith("context")


def _by_name(roles: Roles, role: str, names: tuple[str, ...] = ()) -> Roles:
    if role in roles.columns:
        return roles
    found = roles.table.find(*(names or NAMES[role]))
    return roles.having(role, found) if found is not None and found in roles.others else roles


def _with_outcome(roles: Roles) -> Roles:
    if (word := roles.reading.win) is not None:
        holding = [c for c in roles.others if key_of(word) in map(key_of, c.labels)]
        return roles.having("winner", *holding) if len(holding) == 1 else roles
    if roles.reading.symmetric and "wins" in (counted := _by_name(roles, "wins")):
        out_of = any(roles.table.find(*NAMES[role]) for role in ("losses", "count"))
        rivals = (*NAMES["winner"], *NAMES["payoff"], "loss", "result", "outcome")
        if not counted["wins"].text and (out_of or not any(map(roles.table.find, rivals))):
            return counted
    for role in ("payoff", "loss", "B's payoff", "B's loss"):
        roles = _by_name(roles, role)
    for role, names in (("loss", COSTS), ("winner", NAMES["winner"])):
        if not any(outcome in roles for outcome in OUTCOMES):
            roles = _by_name(roles, role, names)
    for column in roles.others:
        if key_of(column.name).startswith(SENSES) and column.numeric:
            raise InputError(
                f"It is unclear whose numbers column {quoted(column.name)} holds. Name it "
                "'payoff b' or 'loss b' if they are B's, or choose A's with --column payoff=NAME."
            )
    return roles


def _check_complete(roles: Roles) -> None:
    outcomes = [role for role in OUTCOMES if role in roles]
    fixes = (
        ("a" not in roles, "A's action, with --column a=NAME"),
        ("b" not in roles, "B's action, with --column b=NAME"),
        (
            len(outcomes) != 1,
            "the outcome, with --column payoff=NAME (A maximises it), loss=NAME (A minimises it) "
            "or winner=NAME, or with score_a=NAME and score_b=NAME (the higher wins)",
        ),
        (("score_a" in roles) != ("score_b" in roles), "the other score: give score_a and score_b"),
    )
    if needed := [fix for missing, fix in fixes if missing]:
        if roles.reading.symmetric and fixes[0][0]:  # the outcome may show once they are known
            needed = ["the entrants, with --column a=NAME --column b=NAME"]
        names = quoted_list(
            [column.name or str(column.index + 1) for column in roles.table.columns], 30
        )
        raise InputError(
            f"The columns are {names}. Say which holds {'; and '.join(needed)}. "
            "In Python, use columns={'a': NAME, …}."
        )
    if roles.reading.sense and roles.reading.columns.keys() & set(SENSES) - {roles.reading.sense}:
        raise InputError("--sense and --column disagree on payoff or loss. Leave out --sense.")


def _numbers_lines(roles: Roles) -> bool:
    """Whether a column "row id" counts the table's lines, and not its contexts."""
    pairs = len(roles["a"].labels) * len(roles["b"].labels)
    return pairs > 1 and len(roles["row"].labels) == len(roles.table)
