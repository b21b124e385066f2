"""Options as users type them: whole numbers, and lists such as "eta=0.1,cover=2"."""

from contextlib import suppress
from dataclasses import fields
from numbers import Real
from typing import Any

from selfplay.common.errors import InputError, unknown

MAX_ROUNDS = 10**12
MAX_SEED = 2**63 - 1


def whole_number(value: Any, what: str, low: int, high: int) -> int:
    """`value` as an int. 1e6 counts as whole."""
    number: Any = value
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not low <= number <= high
        or number % 1
    ):
        raise InputError(f"{what} must be a whole number from {low} to {high:,}, not {value!r}.")
    return int(number)


def options_for(cls: Any, listed: str, family: str) -> dict[str, Any]:
    """The listed options, each of which must be a field of the dataclass."""
    options = parse_options(listed, family)
    known = [option.name for option in fields(cls) if option.compare]
    for name in options:
        if name not in known:
            raise unknown(f"option of {family}:", name, known)
    return options


def parse_options(listed: str, owner: str) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for item in listed.split(",") if listed else ():
        name, equals, value = map(str.strip, item.partition("="))
        if not equals or name in options:
            raise InputError(
                f"Cannot read the options {listed!r} of {owner}. Give each once, as name=value, "
                "with commas between them and a point for decimals."
            )
        options[name] = _number_or_text(value)
    return options


def _number_or_text(value: str) -> int | float | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(value)
    return {"true": True, "false": False}.get(value.lower(), value)
