"""Tables that name their own columns: Parquet, JSON records, JSON Lines, and the tags of PGN."""

import io
import json
import re
from typing import Any

import pandas as pd

from selfplay.common.errors import InputError
from selfplay.games.tables.cells.files import check_bytes, text_of, unpacking
from selfplay.games.tables.cells.frames import frame_sheet
from selfplay.games.tables.cells.sheet import Sheet, check_cell_count

_TAG = re.compile(r'\[\s*(\w+)\s+"((?:[^"\\\n]|\\.)*)"\s*\]|\{[^{}]*\}|[^\[{\s][^\[{]*')


def records_sheet(data: bytes, suffix: str) -> Sheet:
    with unpacking({".parquet": "Parquet", ".pgn": "PGN"}.get(suffix, "JSON")):
        if suffix == ".parquet":
            return frame_sheet(_parquet(data))
        with text_of(data) as stream:
            records = (_games if suffix == ".pgn" else _json)(stream.read())
        if not records or not all(isinstance(record, dict) for record in records):
            example = '[White "Ann"]' if suffix == ".pgn" else '[{"a": "Ann", "b": "Bo"}]'
            raise InputError(f"The file holds no list of records, such as {example}.")
        check_cell_count(len(records) * len(set().union(*records)))
        return frame_sheet(pd.DataFrame(records, dtype=object))


def _parquet(data: bytes) -> Any:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(io.BytesIO(data))
    about = file.metadata
    check_cell_count(about.num_rows * about.num_columns)
    groups = map(about.row_group, range(about.num_row_groups))
    check_bytes(sum(group.total_byte_size for group in groups), "Unpacked, the file")
    return file.read(use_pandas_metadata=True).to_pandas(integer_object_nulls=True)


def _json(text: str) -> Any:
    """Numbers stay as they were written, since they may be names."""
    decode = json.JSONDecoder(parse_float=str, parse_int=str).decode
    if text.lstrip().startswith("["):
        return decode(text)
    return [decode(line) for line in text.split("\n") if line.strip()]


def _games(text: str) -> list[dict[str, str]]:
    """Each game's tags. Its moves end it, and so does a tag that comes again."""
    games: list[dict[str, str]] = [{}]
    for name, value in _TAG.findall(text):
        if games[-1] and (not name or name in games[-1]):
            games.append({})
        if name:
            games[-1][name] = re.sub(r"\\(.)", r"\1", value)
    return [game for game in games if game]
