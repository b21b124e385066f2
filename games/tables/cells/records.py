"""Tables that name their own columns: Parquet, JSON, JSON Lines, and the tags of PGN."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from selfplay.common.errors import InputError
from selfplay.common.text import quoted_list
from selfplay.games.tables.cells.files import (
    check_bytes,
    parquet_parts,
    read_bytes,
    text_of,
    unpacking,
)
from selfplay.games.tables.cells.frames import frame_sheet
from selfplay.games.tables.cells.pgn import pgn_games
from selfplay.games.tables.cells.sheet import Sheet, check_cell_count


def records_sheet(path: Path, suffix: str) -> Sheet:
    with unpacking({".parquet": "Parquet", ".pgn": "PGN"}.get(suffix, "JSON")):
        if suffix == ".parquet":
            return frame_sheet(_parquet(path))
        with text_of(read_bytes(path)) as stream:
            text = stream.read()
        if suffix != ".pgn":
            return _json(text)
        games = pgn_games(text)
        sheet = _of_records([tags for _, tags in games], '[White "Ann"]')
        return replace(sheet, lines=np.array([0, *(line for line, _ in games)]))


def _parquet(path: Path) -> Any:
    """A file, or a folder of parts, in which a folder such as day=2 gives a column."""
    from pyarrow import dataset

    files = [*map(str, parquet_parts(path) or [path])]
    data = dataset.dataset(files, partitioning="hive", partition_base_dir=str(path))
    groups = [group for part in data.get_fragments() for group in part.row_groups]
    check_cell_count(sum(group.num_rows for group in groups) * len(data.schema))
    check_bytes(sum(group.total_byte_size for group in groups), "Unpacked, the file")
    table = data.to_table()
    for index, column in enumerate(table.columns):
        try:
            column.validate(full=True)
        except pa.ArrowInvalid:  # text that is no UTF-8
            table = table.set_column(index, table.column_names[index], column.cast(pa.binary()))
    return table.to_pandas(integer_object_nulls=True)


def _json(text: str) -> Sheet:
    """Numbers stay as they were written, since they may be names."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str)
    whole, end = decoder.raw_decode(text := text.strip())
    if end < len(text):
        return _of_records([decoder.decode(line) for line in text.split("\n") if line.strip()])
    if not isinstance(whole, dict):
        return _of_records(whole)
    if {"columns", "data"} <= whole.keys():
        return frame_sheet(
            pd.DataFrame(whole["data"], whole.get("index"), whole["columns"], object)
        )
    if lists := {
        key: field for key, field in _fields(whole, twos=False) if field and _are_records(field)
    }:
        largest = max(lists.values(), key=lambda records: len(records) * len(records[0]))
        keys = [key for key, records in lists.items() if records[0].keys() == largest[0].keys()]
        note = f"Of the file's lists, only those under {quoted_list(keys)} were read."
        sheet = _of_records([record for key in keys for record in lists[key]])
        return replace(sheet, notes=(note,) * (len(keys) < len(lists)))
    if all(isinstance(value, list) for value in whole.values()):
        return frame_sheet(pd.DataFrame(whole, dtype=object))
    if not _are_records([*whole.values()]):
        return _of_records([whole])
    if all(_are_records([*row.values()]) for row in whole.values()):
        pairs = ((a, b, record) for a, row in whole.items() for b, record in row.items())
        return _of_records([{"entrant": a, "opponent": b, **record} for a, b, record in pairs])
    # pandas puts a column under each key, and most other programs a row.
    inner = {key for row in whole.values() for key in row}
    check_cell_count(len(inner) * len(whole))
    frame = pd.DataFrame(whole, dtype=object)
    numbered = [all(map(str.isdecimal, keys)) for keys in (whole, inner)]
    if numbered[0] != numbered[1]:
        return frame_sheet((frame.T if numbered[0] else frame).reset_index(drop=True))
    if all(pd.to_numeric(frame.stack().dropna(), errors="coerce").notna()):
        return replace(frame_sheet(frame.T), unoriented=True)
    return frame_sheet(frame.T if len(whole) > len(inner) else frame)


def _are_records(items: Any) -> bool:
    return isinstance(items, list) and all(isinstance(item, dict) for item in items)


def _fields(
    record: dict[Any, Any], prefix: str = "", twos: bool = True
) -> Iterator[tuple[str, Any]]:
    """{"white": {"name": "Ann"}} has the field white.name. A list of two has one for each side."""
    for key, value in record.items():
        if twos and isinstance(value, list) and len(value) == 2:
            value = dict(enumerate(value))
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{key}.", twos)
        else:
            yield f"{prefix}{key}", value


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """{"a": "Ann", "b": "Bo", "wins": {"Ann": 3, "Bo": 1}} has the fields wins.a and wins.b."""
    if {dict, list}.isdisjoint(map(type, record.values())):
        return record
    holders = {value: key for key, value in [*_fields(record)][::-1] if isinstance(value, str)}
    for key, field in record.items():
        if isinstance(field, dict) and len(field.keys() & holders) == 2:
            record[key] = {holders.get(name, name): value for name, value in field.items()}
    return dict(_fields(record))


def _of_records(records: Any, example: str = '[{"a": "Ann", "b": "Bo"}]') -> Sheet:
    if not records or not _are_records(records):
        raise InputError(f"The file holds no list of records, such as {example}.")
    records = [*map(_flat, records)]
    check_cell_count(len(records) * len(set().union(*records)))
    return frame_sheet(pd.DataFrame(records, dtype=object))
