"""A table's columns, once each has its role."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from selfplay.common.text import quoted, quoted_list
from selfplay.games.tables.cells.files import columns_phrase, read_line
from selfplay.games.tables.cells.numbers import Mask
from selfplay.games.tables.cells.options import Reading
from selfplay.games.tables.cells.questions import Keywords, Question
from selfplay.games.tables.cells.sheet import key_of
from selfplay.games.tables.cells.table import LEAGUE, Column, Table
from selfplay.games.tables.roles.sides import is_for_a, marks, own_order

SENSES = ("payoff", "loss")
WORDED = ("winner", "loser")
OUTCOMES = (*SENSES, *WORDED, "wins", "score_a")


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
        return "payoff" if self.in_wins else self.reading.sense or self.outcome

    @property
    def in_wins(self) -> bool:
        """Whether the outcomes are shares of a win, whatever numbers the table holds."""
        return self.outcome not in SENSES

    @property
    def unused(self) -> list[Column]:
        taken = set(itertools.chain(*self.columns.values()))
        return [column for column in self.table.columns if column not in taken]

    @property
    def others(self) -> list[Column]:
        """Those that may still get a role. What `play` added to a league's log gets none."""
        if not (self.table.from_league and self.reading.symmetric):
            return self.unused
        return [c for c in self.unused if c.name in LEAGUE or c.name.startswith("context")]

    @property
    def only_wins(self) -> bool:
        """Whether a row counts A's wins and nothing else, so that another row has B's."""
        return "wins" in self and "losses" not in self and "count" not in self

    @property
    def seats_named(self) -> bool:
        """Whether the user said which column is A's or B's."""
        return bool(self.reading.columns.keys() & {"a", "b"})

    def owner(self, outcome: Column) -> bool | None:
        """Whether a result such as 1 or "win" is A's or B's, if anything says."""
        a, b = self["a"], self["b"]
        if (said := is_for_a(outcome.name, a, b)) is not None:
            return said
        if self.seats_named and "opponent" not in marks(a, b)[0]:
            return True
        return own_order(a, b)

    def first_is_a(self, outcome: Column) -> bool:
        """The same, or else the question."""
        a, b = self["a"], self["b"]
        if (owner := self.owner(outcome)) is None:
            raise Question(
                f"Nothing says whether column {quoted(outcome.title)} holds the results of "
                f"{quoted(a.title)} or of {quoted(b.title)}.",
                [naming_columns(a=a, b=b), naming_columns(a=b, b=a)],
            )
        return owner

    def question(self, what: str, answers: Iterable[Keywords], option: str) -> Question:
        names = quoted_list([column.handle for column in self.table.columns], 30)
        cause = f"The columns are {names}, and it is unclear {what} (--column {option})."
        return Question(cause, answers)

    def in_words(self) -> "Roles":
        """A column of payoffs holds words, if the options give its cells meanings."""
        drawn = {word for word, meaning in self.reading.outcomes.items() if meaning == "draw"} - {
            "0.5"
        }
        if self.outcome in SENSES and (self.reading.gives_meanings or drawn):
            return self.without(*SENSES).having("winner", self[self.outcome])
        return self

    def without(self, *roles: str) -> "Roles":
        return replace(
            self, columns={k: columns for k, columns in self.columns.items() if k not in roles}
        )

    def having(self, role: str, *columns: Column) -> "Roles":
        return replace(self, columns=self.columns | {role: list(columns)})

    def only(self, rows: Mask) -> "Roles":
        """The same roles, in some of the table's rows."""
        table = self.table.only(rows)
        columns = {
            role: [table.at(column.index) for column in columns]
            for role, columns in self.columns.items()
        }
        return Roles(table, self.reading, columns)

    def line(self, name: str, size: str, *left_out: str) -> str:
        """The line that says what was read."""
        titles = {
            role: [column.title for column in columns] for role, columns in self.columns.items()
        }
        unused = [column.title for column in self.unused]
        phrases = [columns_phrase(unused)] if unused else []
        return read_line(name, size, titles, [*phrases, *left_out, *self.table.left_out])


def naming_columns(**roles: Column | None) -> Keywords:
    """The answer that gives these columns their roles. None says that no column has one."""
    return {"columns": {role: column.handle if column else "" for role, column in roles.items()}}


def feature_name(column: Column) -> str:
    """The column "context: wind" is the feature "wind"."""
    plain = re.sub(r"(?i)^context\s*:\s*", "", column.name)
    return "context" if key_of(column.name) == "context" else plain or column.title
