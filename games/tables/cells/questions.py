"""Report an ambiguous table once, with a complete command for each possible reading.

A reader raises a Question at the first ambiguity. `settled` tries each answer, and each answer to
any follow-up question, and then raises one error that lists the readings that worked.
"""

import itertools
import shlex
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from selfplay.common.errors import InputError
from selfplay.common.text import one_line
from selfplay.games.tables.cells.options import reading_flags

Keywords = Mapping[str, Any]
Meaning = tuple[str, Hashable]  # what was read, in words and as a key that equal readings share
T = TypeVar("T")
_MOST_SHOWN, _MOST_TRIED = 8, 60


class Question(InputError):
    """A table has several readings. Each of `answers` holds the keywords that choose one."""

    def __init__(self, cause: str, answers: Iterable[Keywords] = ()) -> None:
        super().__init__(cause)
        self.answers = list(answers)
        self.meanings = [""] * len(self.answers)  # what each answer gave, once it has been tried
        self.call = ""  # the Python that was refused, up to its keywords
        self.given: Keywords = {}  # and those

    def __str__(self) -> str:
        if self.call:
            wholes = (_arguments(combined(self.given, answer)) for answer in self.answers)
            return self._listing([f"{self.call}, {arguments})" for arguments in wholes])
        flags = " or ".join(shlex.join(reading_flags(answer)) for answer in self.answers)
        keywords = " or ".join(map(_arguments, self.answers))
        return f"{self.args[0]} Add {flags} (in Python, {keywords})." if flags else self.args[0]

    def for_shell(self, words: Sequence[str]) -> str:
        """The message for whoever typed these words."""
        # A study's options replace the keys of its file, so those have to be said again.
        answers = (
            combined(self.given if "study" in words[1:2] else {}, answer) for answer in self.answers
        )
        end = words.index("--") if "--" in words else len(words)
        commands = ([*words[:end], *reading_flags(answer), *words[end:]] for answer in answers)
        return self._listing([*map(shlex.join, commands)])

    def _listing(self, commands: list[str]) -> str:
        advice = " Run the one that is right:" if commands[1:] else " If this is right, run it:"
        lines = [self.args[0] + advice * bool(commands)]
        for meaning, command in zip(self.meanings, commands, strict=True):
            lines += ["", *[f"  # {one_line(meaning)}"] * bool(meaning), f"  {one_line(command)}"]
        return "\n".join(lines)


def either(key: str, *values: Any) -> list[Keywords]:
    """An answer for each value of one keyword."""
    return [{key: value} for value in values]


def settled(
    read: Callable[[Keywords], T], given: Keywords, meaning: Callable[[T], Meaning], call: str
) -> T:
    """What `read` gives, or else one refusal. `call` is Python up to the keywords: "sp.rank(x"."""
    try:
        return read(given)
    except Question as raised:
        question = raised
    tries, failures, seen = itertools.count(), [], set()

    def readings(asked: Question, so_far: Keywords) -> Iterator[tuple[Keywords, str]]:
        for answer in asked.answers:
            if (
                not (news := _added_keywords(combined(given, so_far), answer))
                or next(tries) >= _MOST_TRIED
            ):
                continue
            both = combined(so_far, news)
            try:
                text, key = meaning(read(combined(given, both)))
            except Question as further:
                yield from readings(further, both)
            except InputError as error:
                cause = str(error).removeprefix(question.args[0].partition(": ")[0] + ": ")
                failures.append(f" With {shlex.join(reading_flags(both))} it fails: {cause}")
            else:
                yield from [(both, text)] * (key not in seen)
                seen.add(key)

    found = list(itertools.islice(readings(question, {}), _MOST_SHOWN))
    # Of two readings, the one that fails may be the right one.
    fault = "".join(failures[: not found or len(found) < len(question.answers) == 2])
    refusal = Question(question.args[0] + fault, [answer for answer, _ in found])
    refusal.meanings = [text for _, text in found]
    refusal.call, refusal.given = call, given
    raise refusal


def _added_keywords(given: Keywords, answer: Keywords) -> dict[str, Any]:
    """The keywords that an answer adds to the user's. Empty if it contradicts them."""
    news: dict[str, Any] = {}
    for key, value in answer.items():
        said = given.get(key)
        if isinstance(value, Mapping) and said:
            if any(name in said and not _fits(said[name], new) for name, new in value.items()):
                return {}
            value = {
                name: new
                for name, new in value.items()
                if name not in said or not _fits(new, said[name])
            }
        elif said is not None and said != value:
            return {}
        news |= {key: value} if value != said and value != {} else {}
    return news


def _fits(said: Any, new: Any) -> bool:
    """Whether a name is the one that was said, or a list of names only goes on from those."""
    old, more = (
        [*map(str, setting)] if isinstance(setting, list | tuple) else [str(setting)]
        for setting in (said, new)
    )
    return old == more[: max(1, len(old))] or old == more


def combined(first: Keywords, second: Keywords) -> dict[str, Any]:
    both: dict[str, Any] = {}
    for key, value in (*first.items(), *second.items()):
        if value is not None:
            both[key] = {**both.get(key, {}), **value} if isinstance(value, Mapping) else value
    return both


def _arguments(keywords: Keywords) -> str:
    return ", ".join(f"{key}={value!r}" for key, value in keywords.items())
