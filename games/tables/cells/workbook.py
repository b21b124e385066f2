"""The cells of an .xlsx workbook."""

import io
import itertools
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineWorkbook, SheetVisibleEnum

from selfplay.common.errors import InputError
from selfplay.common.text import quoted
from selfplay.games.tables.cells.files import check_bytes, unpacking
from selfplay.games.tables.cells.sheet import Fault, Sheet, check_cell_count

_ERROR_OR_FORMULA = re.compile(rb"""t=["']e["']|<(?:\w+:)?f[\s>/]""")


def workbook_sheet(data: bytes) -> Sheet:
    """The first visible sheet that holds numbers, so that a cover sheet is passed over."""
    with unpacking(".xlsx"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_size(archive)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        every = (book.get_sheet_by_name(name, load_merged_cells=True) for name in names)
        faulty = ((sheet, list(_faults(archive, sheet))) for sheet in every)
        sheets = [(sheet, faults) for sheet, faults in faulty if sheet.height or faults]
    if not sheets:
        raise InputError("The workbook is empty.")
    # A fault stands for a number, or a broken game would give way to another sheet.
    numeric = (pair for pair in sheets if _count_numbers(pair[0]) + len(pair[1]) > 1)
    chosen, faults = next(numeric, sheets[0])
    if faults and not _count_numbers(chosen):
        raise InputError(faults[0].message)
    notes = [f"Of the workbook's sheets, only {chosen.name!r} was read."] * (len(sheets) > 1)
    return Sheet.of(_rows(chosen), notes=tuple(notes), faults=tuple(faults))


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    """A cell that is merged down a column counts in each of its rows."""
    merged = defaultdict(list)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        if left == right and sheet.start[1] <= left <= sheet.end[1]:
            for index in range(top + 1, min(bottom, sheet.end[0]) + 1):
                merged[index].append(left - sheet.start[1])
    above: list[str] = []
    for index, values in enumerate(sheet.iter_rows()):
        row = [_as_text(value) for value in values]
        for column in merged.get(index, ()):
            row[column] = above[column]
        yield index + 1, row
        above = row


def _faults(archive: zipfile.ZipFile, sheet: Any) -> Iterator[Fault]:
    """Errors, and formulas with no saved value. Calamine gives an empty cell for both."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    entry = next(s for s in book.iterfind(".//{*}sheet") if s.get("name") == sheet.name)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    if not _ERROR_OR_FORMULA.search(xml):
        return
    # XlsxWriter saves 0 for every formula, and asks the spreadsheet to work them out.
    pending = any(c.get("fullCalcOnLoad") in ("1", "true") for c in book.iterfind("{*}calcPr"))
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if element.tag.rpartition("}")[2] != "row":
            continue
        for cell in element:
            value, kind = cell.findtext("{*}v"), cell.get("t")
            unsaved = value is None or (not value and kind != "str") or (pending and value == "0")
            if kind == "e":
                cause = f"holds the error {quoted(value or '')}. Correct it."
            elif unsaved and cell.find("{*}f") is not None:
                cause = (
                    "holds a formula with no saved value. Open the workbook in a spreadsheet "
                    "program and save it, or write the number itself."
                )
            else:
                continue
            name = cell.attrib["r"]
            line, column = _position(name)
            column -= sheet.start[1] if sheet.start else 0
            yield Fault(line, column - 1, f"Cell {name} of sheet {sheet.name!r} {cause}")
        element.clear()


def _count_numbers(sheet: Any) -> int:
    rows = itertools.islice(sheet.iter_rows(), 100) if sheet.height else ()
    return sum(isinstance(value, int | float) for row in rows for value in row)


def _check_size(archive: zipfile.ZipFile) -> None:
    """The reader allocates the whole rectangle that a sheet spans, so look at that first."""
    check_bytes(sum(member.file_size for member in archive.infolist()), "Unpacked, the file")
    for member in archive.infolist():
        with archive.open(member) as stream:
            span = re.search(rb'dimension ref="\w+:([A-Z]+\d+)"', stream.read(4096))
        if span:
            rows, columns = _position(span[1].decode())
            check_cell_count(rows * columns)


def _position(name: str) -> tuple[int, int]:
    """The row and the column of a cell such as C7, counted from 1."""
    letters = name.rstrip("0123456789")
    column = sum(26**place * (ord(c) - ord("@")) for place, c in enumerate(reversed(letters)))
    return int(name[len(letters) :]), column


def _as_text(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
