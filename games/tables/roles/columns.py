"""What each column means in a table with one row per cell, per pair or per play."""

import itertools
import re
from dataclasses import dataclass, replace

from selfplay.common.errors import InputError
from selfplay.common.text import quoted, quoted_list
from selfplay.games.tables.cells.files import columns_phrase, read_line
from selfplay.games.tables.cells.numbers import Mask
from selfplay.games.tables.cells.options import Reading
from selfplay.games.tables.cells.sheet import HEAD, key_of, words_of
from selfplay.games.tables.cells.table import Column, Table

SENSES = ("payoff", "loss")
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
    "wins": ("wins", "wins a", "a wins"),
    "losses": ("losses", "wins b", "b wins"),
    "ties": ("ties", "draws"),
}
COSTS = ("cost", "costs")
OUTCOMES = ("payoff", "loss", "winner", "wins")


@dataclass(frozen=True)
class Roles:
    """A table's columns, by role."""

    table: Table
    reading: Reading
    columns: dict[str, list[Column]]

    def __getitem__(self, role: str) -> Column:
        return self.columns[role][0]

    def __contains__(self, role: str) -> bool:
        return bool(self.columns.get(role))

    @property
    def outcome(self) -> str:
        """The role of the column that holds the outcome."""
        return next(role for role in OUTCOMES if role in self)

    @property
    def sense(self) -> str:
        if self.outcome not in SENSES or self.reading.win is not None:
            return "payoff"  # a win is worth 1
        return self.reading.sense or self.outcome

    @property
    def others(self) -> list[Column]:
        taken = set(itertools.chain(*self.columns.values()))
        return [column for column in self.table.columns if column not in taken]

    def having(self, role: str, *columns: Column) -> "Roles":
        return replace(self, columns=self.columns | {role: list(columns)})

    def only(self, rows: Mask) -> "Roles":
        """The same roles, in some of the table's rows."""
        table = self.table.only(rows)
        columns = {
            role: [table.at(column.index) for column in own] for role, own in self.columns.items()
        }
        return Roles(table, self.reading, columns)

    def line(self, name: str, size: str, *left_out: str) -> str:
        """The line that says what was read."""
        titles = {role: [column.title for column in own] for role, own in self.columns.items()}
        unused = [column.title for column in self.others]
        phrases = [columns_phrase(unused)] if unused else []
        return read_line(name, size, titles, [*phrases, *left_out, *self.table.left_out])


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
    if reading.symmetric:
        roles = _by_shape(roles)
    _check_complete(roles)
    if "row" in roles and "row" not in named and _numbers_lines(roles):
        roles = roles.having("row")
    order = ["a", "b", roles.outcome, *roles.columns]
    return replace(roles, columns={role: roles.columns[role] for role in order})


def is_context(name: str) -> bool:
    return key_of(name).startswith("context")


def feature_name(column: Column) -> str:
    """The column "context: wind" is the feature "wind"."""
    plain = re.sub(r"(?i)^context\s*:\s*", "", column.name)
    return "context" if key_of(column.name) == "context" else plain or column.title


def _by_name(roles: Roles, role: str, names: tuple[str, ...] = ()) -> Roles:
    if role in roles.columns:
        return roles
    found = roles.table.find(*(names or NAMES[role]))
    return roles.having(role, found) if found is not None and found in roles.others else roles


def _with_outcome(roles: Roles) -> Roles:
    if (word := roles.reading.win) is not None:
        holding = [c for c in roles.others if key_of(word) in map(key_of, c.labels)]
        return roles.having("winner", *holding) if len(holding) == 1 else roles
    if roles.reading.symmetric and roles.table.find(*NAMES["wins"]):
        counted = roles
        for role in ("wins", "losses", "ties", "count"):
            counted = _by_name(counted, role)
        if "losses" in counted or "count" in counted:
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


def _by_shape(roles: Roles) -> Roles:
    """Where both seats hold the same entrants, their columns show by the names that they share."""
    if "a" not in roles and "b" not in roles:
        if "winner" in roles and (loser := roles.table.find("loser", "loser name")):
            return roles.having("a", roles["winner"]).having("b", loser)
        labels = {column: set(column.labels) - {""} for column in roles.others[:HEAD]}
        pairs = [
            (a, b)
            for a, b in itertools.combinations(labels, 2)
            if 2 * len(labels[a] & labels[b]) >= max(1, min(len(labels[a]), len(labels[b])))
        ]
        pairs = [(a, b) for a, b in pairs if a.text and b.text] or pairs
        if not pairs and "winner" in roles:  # each entrant may always have had the same seat
            pairs = list(itertools.combinations([c for c in labels if c.text], 2))
        if len(pairs) == 1:
            a, b = pairs[0]
            if key_of(a.name)[:-1] == key_of(b.name)[:-1]:  # "team 1" is A, wherever it stands
                a, b = sorted((a, b), key=lambda column: key_of(column.name))
            roles = roles.having("a", a).having("b", b)
    rest = [c for c in roles.others if key_of(c.name) in ("result", "outcome")] or roles.others
    if "a" in roles and "b" in roles and len(rest) == 1 and not any(o in roles for o in OUTCOMES):
        words = words_of(rest[0].name)
        seconds = words_of(roles["b"].name) - words_of(roles["a"].name)
        if not words & {*seconds, "loss", "losses", "lost", *COSTS}:  # else it may not be A's gain
            return roles.having("winner" if rest[0].text else "payoff", rest[0])
    return roles


def _check_complete(roles: Roles) -> None:
    outcomes = [role for role in OUTCOMES if role in roles]
    fixes = (
        ("a" not in roles, "A's action, with --column a=NAME"),
        ("b" not in roles, "B's action, with --column b=NAME"),
        (
            len(outcomes) != 1,
            "the outcome, with --column payoff=NAME (A maximises it), loss=NAME (A minimises it) "
            "or winner=NAME",
        ),
    )
    if needed := [fix for missing, fix in fixes if missing]:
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
