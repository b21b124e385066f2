"""What each column means in a table with one row per cell, per pair or per play."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from selfplay.common.errors import InputError
from selfplay.common.text import quoted
from selfplay.games.tables.cells.options import Reading
from selfplay.games.tables.cells.questions import Keywords, Question
from selfplay.games.tables.cells.sheet import HEAD, key_of
from selfplay.games.tables.cells.table import Table
from selfplay.games.tables.layout.charts import says_percent
from selfplay.games.tables.roles.entrants import with_entrants
from selfplay.games.tables.roles.forms import with_outcome
from selfplay.games.tables.roles.roles import OUTCOMES, SENSES, Roles, naming_columns
from selfplay.games.tables.roles.words import folded, holds_scores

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
    roles = named_roles(table, reading)
    if reading.symmetric:
        roles = with_outcome(with_entrants(roles))
    _check_complete(roles)
    roles = roles.in_words()
    if "row" in roles and "row" not in reading.columns and _numbers_lines(roles):
        roles = roles.having("row")
    order = ["a", "b", roles.outcome, *roles.columns]
    return replace(roles, columns={role: roles.columns[role] for role in order})


def named_roles(table: Table, reading: Reading) -> Roles:
    """The roles that the options give, or the columns' own names."""
    named = {role: list(map(table.column, names)) for role, names in reading.columns.items()}
    scores = [role for role in ("score_a", "score_b") if named.get(role)]
    if len(scores) == 1 and holds_scores(named[scores[0]][0]):  # it says whose points come first
        named["winner"] = named.pop(scores[0])
    elif len(scores) == 1:
        raise InputError("Name both sides' scores, with --column score_a= and --column score_b=.")
    twice = [column for role, column in named.items() if role not in ("winner", "side_a")]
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
    for role in ("losses", "draws") if "wins" in roles else ():
        roles = _by_name(roles, role)
    return roles


def is_context(name: str) -> bool:
    return key_of(name).startswith("context")


def _by_name(roles: Roles, role: str, names: tuple[str, ...] = ()) -> Roles:
    if role in roles.columns:
        return roles
    found = roles.table.find(*(names or NAMES[role]))
    return roles.having(role, found) if found is not None and found in roles.others else roles


def _with_outcome(roles: Roles) -> Roles:
    if roles.reading.gives_meanings:
        words = {folded(word) for word in (roles.reading.win, *roles.reading.outcomes) if word}
        held = {c: len(words & {*map(folded, c.labels[:HEAD])}) for c in roles.others[: 4 * HEAD]}
        most = [column for column, count in held.items() if count == max(held.values()) > 0]
        if len(most) == 1:
            return roles.having("winner", *most)
    if roles.reading.symmetric and "wins" in (counted := _by_name(roles, "wins")):
        out_of = any(roles.table.find(*NAMES[role]) for role in ("losses", "count"))
        rivals = (*NAMES["winner"], *NAMES["payoff"], "loss", "result", "outcome")
        tallied = not counted["wins"].text and not says_percent(counted["wins"].name)
        if tallied and (out_of or not any(map(roles.table.find, rivals))):
            return counted
    # Beside results, a "loss" may be a defeat or a model's, and a "cost" that of the battle.
    results = roles.reading.symmetric
    for role in ("payoff", "B's payoff") + ("loss", "B's loss") * (not results):
        roles = _by_name(roles, role)
    for role, names in [("loss", COSTS), ("winner", NAMES["winner"])][results:]:
        if not any(outcome in roles for outcome in OUTCOMES):
            roles = _by_name(roles, role, names)
    for column in () if results else roles.others:
        if key_of(column.name).startswith(SENSES) and column.numeric:
            outcomes = [roles[role] for role in SENSES if role in roles]
            raise Question(
                f"It is unclear whose numbers column {quoted(column.name)} holds. Name it "
                "'payoff b' or 'loss b' if they are B's.",
                [naming_columns(**{role: c}) for c in (*outcomes, column) for role in SENSES],
            )
    return roles


def _check_complete(roles: Roles) -> None:
    outcomes = [role for role in OUTCOMES if role in roles]
    needed = {"a": "A's action", "b": "B's action"}
    needed = {role: what for role, what in needed.items() if role not in roles}
    if needed := needed | ({} if len(outcomes) == 1 else {"payoff": "the outcome"}):
        options = " --column ".join(f"{role}=NAME" for role in needed)
        what = f"which holds {' or '.join(needed.values())}"
        raise roles.question(what, itertools.islice(_fillings(roles, outcomes), HEAD), options)
    if roles.reading.sense and roles.reading.columns.keys() & set(SENSES) - {roles.reading.sense}:
        raise InputError("--sense and --column disagree on payoff or loss. Leave out --sense.")


def _fillings(roles: Roles, outcomes: list[str]) -> Iterator[Keywords]:
    """Ways to give the missing roles. An outcome is likelier a number, and to stand last."""
    free = [c for c in roles.others[:HEAD] if c.name and 1 < len(c.labels) < max(3, len(c.cells))]
    free = free if len(free) > 2 else roles.others[:HEAD]
    ends = [{role: roles[role]} for role in outcomes] or [
        {role: column}
        for column in sorted(roles.others[:HEAD], key=lambda column: (column.text, -column.index))[
            :3
        ]
        for role in (SENSES if not column.text else ["winner"] * (len(column.labels) < 6))
    ]
    seats = [seat for seat in "ab" if seat not in roles]
    free.sort(key=lambda column: not column.text)
    for columns in itertools.combinations(free, len(seats)):
        for end, order in itertools.product(ends, dict.fromkeys((columns, columns[::-1]))):
            if not {*end.values()} & {*order}:
                yield naming_columns(**dict(zip(seats, order, strict=True)), **end)


def _numbers_lines(roles: Roles) -> bool:
    """Whether a column "row id" counts the table's lines, and not its contexts."""
    pairs = len(roles["a"].labels) * len(roles["b"].labels)
    return pairs > 1 and len(roles["row"].labels) == len(roles.table)
