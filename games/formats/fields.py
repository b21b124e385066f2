"""The keywords of `Game` as a file gives them, validated."""

from typing import Any

from pydantic import BaseModel, ValidationError

from selfplay.common.errors import InputError, unknown
from selfplay.games.game import Game

Name = str | int | float


class Fields(BaseModel, strict=True):
    payoff: Any = None  # Game checks the numbers
    loss: Any = None
    x: Any = None
    probs: Any = None
    schedule: Any = None
    edges: list[list[float]] | None = None
    labels: list[list[Name | bool]] | None = None
    features: list[str] | None = None
    actions_a: list[Name] | None = None
    actions_b: list[Name] | None = None
    sees_a: list[int | str] | None = None
    sees_b: list[int | str] | None = None
    name: str = "game"
    source: str = ""
    notes: list[str] = []


KEYS = tuple(Fields.model_fields)
NUMBERS = ("payoff", "loss", "probs")
ARRAYS = (*NUMBERS, "x", "schedule")  # the last two may hold text too


def game_of(fields: dict[str, Any], name: str) -> Game:
    """The game with these keywords, called `name` unless they name it."""
    for key in fields:
        if key not in KEYS:
            raise unknown("key", key, KEYS)
    if (fields.get("payoff") is None) == (fields.get("loss") is None):
        raise InputError("Give exactly one of 'payoff' (A maximises) and 'loss' (A minimises).")
    fields = {"name": name} | fields
    for key in ("edges", "labels"):
        given = fields.get(key)
        if isinstance(given, list) and given and not isinstance(given[0], list):
            fields[key] = [given]  # one feature needs no outer list
    try:
        return Game(**dict(Fields(**fields)))
    except OverflowError:
        raise InputError("A number is too large for a float. Scale the numbers down.") from None
    except ValidationError as error:
        first = error.errors()[0]
        field, *path = first["loc"]
        place = "".join(f"[{index}]" for index in path if isinstance(index, int))
        raise InputError(f"{field}{place} is wrong. {first['msg']}.") from None
