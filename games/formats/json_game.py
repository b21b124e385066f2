"""A game as JSON: an object with the keywords of `Game`, or a bare array of payoffs."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from selfplay.common.arrays import MAX_ENTRIES
from selfplay.common.errors import InputError
from selfplay.common.text import quoted
from selfplay.games.formats.fields import NUMBERS, game_of
from selfplay.games.game import Game
from selfplay.games.tables.cells.files import text_of

_MAX_ITEMS = 3 * MAX_ENTRIES  # the tensor, x, and room for probabilities and names


def from_json(data: bytes, name: str) -> Game:
    if (items := data.count(b",")) > _MAX_ITEMS:
        raise InputError(f"The file lists {items:,} items, and the limit is {_MAX_ITEMS:,}.")
    with text_of(data) as stream:
        text = stream.read()
    try:
        fields = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {error.lineno}, column {error.colno}, is not valid JSON: {error.msg}. "
            "JSON has double quotes, no comments, and no comma before a closing bracket."
        ) from None
    except InputError:
        raise
    except (RecursionError, ValueError):
        raise InputError("The JSON is nested too deeply, or a number is too long.") from None
    del text
    if isinstance(fields, list):
        fields = {"payoff": fields}
    if not isinstance(fields, dict):
        raise InputError('A game in JSON is an object, such as {"payoff": [[1, 0], [0, 2]]}.')
    for key in NUMBERS:
        if fields.get(key) is not None:
            fields[key] = _numbers(fields[key], key)
    return game_of(fields, name)


def lines(game: Game) -> Iterator[str]:
    """One key to a line, and for x and the tensor one line to each item of the first axis."""
    fields = {key: value for key, value in game.fields().items() if value is not None}
    arrays = {key: fields.pop(key) for key in ("x", game.sense) if key in fields}
    yield "{\n"
    for key, value in fields.items():
        yield f'  "{key}": {json.dumps(value, ensure_ascii=False, default=np.ndarray.tolist)},\n'
    for key, array in arrays.items():
        yield f'  "{key}": ['
        for index, part in enumerate(array):
            text = json.dumps(part.tolist()).replace("NaN", "null")  # a missing value in x
            yield f"{',' if index else ''}\n    {text}"
        yield "\n  ],\n" if key == "x" else "\n  ]\n}\n"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise InputError(f"The key {quoted(key)} is given twice. Keep one.")
        fields[key] = value
    return fields


def _numbers(nested: Any, key: str) -> Any:
    """Nested lists as an array. A number may be text, as "1/3" must be."""
    items = np.array(nested, dtype=object)
    kinds = set(map(type, items.ravel()))
    if list in kinds:
        raise InputError(f"{key} has rows of different lengths: fill in every entry.")
    if kinds <= {float, int, bool}:
        return items
    from selfplay.games.tables.cells.numbers import could_be_thousands, texts, written_numbers

    cells = texts(
        ascii(item) if not isinstance(item, str) else item.strip() for item in items.ravel()
    )
    values = written_numbers(cells)
    wrong = np.isnan(values) | could_be_thousands(cells, ",")
    if wrong.any():
        index = np.unravel_index(wrong.argmax(), items.shape)
        raise InputError(
            f"{key}{''.join(f'[{i}]' for i in index)} is {json.dumps(items[index])[:40]}. "
            'Write a number such as -2.5, "1/3" or "25%".'
        )
    return values.reshape(items.shape)
