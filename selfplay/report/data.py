"""Tidy tables as CSV and Parquet, written in batches so that memory stays small."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from selfplay.analysis import Summary, records
from selfplay.analysis.leagues import Certificate, Played
from selfplay.analysis.ranking.ranking import Ranking
from selfplay.analysis.records import Record
from selfplay.report import Subject
from selfplay.store.records import Group

BATCH = 2000  # the most records in a batch,
BATCH_ROWS = 200_000  # and the most rows, where a record has one for each checkpoint
_INTEGERS = ("rounds", "rate_first_round", "rate_last_round")  # even where all are missing


def write_data(subject: Subject, folder: Path) -> list[Path]:
    if isinstance(subject, Summary):
        paths = _write_experiment(subject, folder) + _write_rankings(subject.rankings, folder)
        return paths + _write_parts(subject.rankings, "game", folder)
    paths = _write_rankings([subject], folder) if isinstance(subject, Ranking) else []
    if isinstance(subject, Ranking | Certificate):
        paths += _write_parts([subject], "context", folder)
    if isinstance(subject, Certificate) and not isinstance(subject, Ranking):
        rows = (entry._asdict() | {"context": entry.context or ""} for entry in subject.entries)
        paths += write_table(_tables(rows, {}), folder / "entrants")
    if isinstance(subject, Played):
        paths += write_table(_log_tables(subject.log), folder / "battles")
    return paths


def _log_tables(log: Any) -> Iterator[pa.Table]:
    if len(log):
        whole = pa.table({_encodable(name): _log_column(log[name]) for name in log})
        yield from (whole.slice(start, BATCH_ROWS) for start in range(0, len(log), BATCH_ROWS))


def _log_column(column: Any) -> pa.Array:
    """Lists, and values of mixed types, become text."""
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        values = pa.array(column.to_numpy(), from_pandas=True)
        if not (pa.types.is_nested(values.type) or pa.types.is_null(values.type)):
            return values
    texts = (value if isinstance(value, str) else json.dumps(value) for value in column)
    return pa.array([*map(_encodable, texts)], pa.string(), mask=column.isna().to_numpy())


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _write_experiment(summary: Summary, folder: Path) -> list[Path]:
    groups, families = summary.groups, summary.families
    options = _option_types(summary.experiment.groups)
    tables = {
        "matches": _tables(records.match_records(groups), options),
        "groups": _tables(map(records.group_record, groups), options),
        "curves": _tables(map(records.group_curves, groups), {}),
        "families": _tables(map(records.group_record, families), options),
        "family-curves": _tables(map(records.group_curves, families), {}),
        "population": _tables(summary.population, {}),
        "tuned": _tables(summary.tuned, options),
        "comparisons": _tables(records.comparison_records(summary.comparisons, False), {}),
    }
    paths = [path for name, rows in tables.items() for path in write_table(rows, folder / name)]
    # This may have millions of rows, which is no size for a spreadsheet.
    curves = _tables(records.match_curves(summary.experiment, groups), options)
    return paths + write_table(curves, folder / "match-curves", as_csv=False)


def _write_rankings(rankings: Sequence[Ranking], folder: Path) -> list[Path]:
    rows = chain.from_iterable(map(_standings, rankings))
    return write_table(_tables(rows, {}), folder / "ranking")


def _write_parts(wholes: Sequence[Ranking | Certificate], part_is: str, folder: Path) -> list[Path]:
    rows = (
        {part_is: name} | row
        for whole in wholes
        for name, part in whole.parts.items()
        for row in _standings(part)
    )
    return write_table(_tables(rows, {}), folder / f"ranking-by-{part_is}")


def write_table(batches: Iterable[pa.Table], stem: Path, as_csv: bool = True) -> list[Path]:
    """Write stem.parquet and stem.csv from batches with one schema, or nothing from none."""
    paths: list[Path] = []
    with ExitStack() as stack:

        def start(writer: Any, suffix: str, schema: pa.Schema) -> Any:
            paths.append(Path(f"{stem}{suffix}"))
            file = stack.enter_context(paths[-1].open("wb"))  # pyarrow would take "a:b" for a URL
            return stack.enter_context(writer(file, schema))

        for batch in batches:
            inert = _without_formulas(batch) if as_csv else batch
            if not paths:
                exact = start(parquet.ParquetWriter, ".parquet", batch.schema)
                sheet = start(csv.CSVWriter, ".csv", inert.schema) if as_csv else None
            exact.write_table(batch)
            if sheet:
                sheet.write_table(inert)
    return paths


def _without_formulas(table: pa.Table) -> pa.Table:
    """Put an apostrophe before any text that a spreadsheet would run."""
    inert = partial(pc.replace_substring_regex, pattern=r"^(\s*[=+\-@]|[\t\r])", replacement=r"'\1")
    columns = [inert(column) if column.type == pa.string() else column for column in table.columns]
    return pa.table(columns, names=inert(table.column_names).to_pylist())  # users name measures


def _batches(rows: Iterable[Record]) -> Iterator[list[Record]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += np.size(row.get("round", 1))
        if len(batch) == BATCH or size >= BATCH_ROWS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _option_types(groups: Iterable[Group]) -> dict[str, Any]:
    """A column holds numbers, unless some agent gives that option as text."""
    types: dict[str, Any] = {}
    for group in groups:
        for column, value in records.options(group).items():
            types[column] = float if _is_number(value) and types.get(column) is not str else str
    return types


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def _tables(rows: Iterable[Record], options: dict[str, Any]) -> Iterator[pa.Table]:
    """A record that holds arrays gives a row for each of their entries."""
    for batch in _batches(rows):
        curves = [key for key, cell in batch[0].items() if isinstance(cell, np.ndarray)]
        lengths = [len(row[curves[0]]) if curves else 1 for row in batch]
        owners = np.repeat(np.arange(len(batch)), lengths)
        columns = {}
        for key in [*(key for key in batch[0] if key not in options), *options]:
            cells: list[Any] = [row.get(key) for row in batch]
            if key in curves:
                columns[key] = pa.array(np.concatenate(cells), from_pandas=True)
                continue
            # A batch in which a figure is always missing must have the types of the others.
            whole = pa.int64() if key in _INTEGERS else None
            kind = pa.float64() if isinstance(cells[0], float) else whole
            if key in options:
                cells = [None if cell is None else options[key](cell) for cell in cells]
                kind = pa.string() if options[key] is str else pa.float64()
            columns[key] = pa.array(cells, kind, from_pandas=True).take(owners)  # NaN is left empty
        yield pa.table(columns)


def _standings(ranking: Ranking) -> list[Record]:
    if not ranking.groups:
        return ranking.rows()
    conditions = records.shared_conditions(ranking) | {"seeds": len(ranking.seeds)}
    return [row | {"tied_with": "; ".join(row["tied_with"])} | conditions for row in ranking.rows()]
