"""The cells of an xlsx workbook. pandas would read errors and formulas without values as empty."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from bayesrank.core.errors import InputError, named
from bayesrank.data.exports import NO_VALUE


def read_sheet(path: Path, name: str | None) -> pd.DataFrame:
    """The sheet of that name, or the only one with data, as a grid of objects."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return pd.DataFrame(_cells(path, name), dtype=object)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, OSError, SyntaxError):
        raise InputError(f"{path.name} is not an xlsx workbook, or it is damaged.") from None


def _cells(path: Path, name: str | None) -> list[list[Any]]:
    from openpyxl import load_workbook
    from openpyxl.cell.read_only import EMPTY_CELL

    with closing(load_workbook(path, read_only=True, keep_links=False)) as book:
        sheet = _chosen(path, book.worksheets, name)
        with closing(load_workbook(path, read_only=True, data_only=True)) as stored:
            cells = list(_rows(stored[sheet.title]))
        values = [[None if cell.value == "" else cell.value for cell in row] for row in cells]
        # A formula whose value is "" has a type of its own. Any other blank may lack its value.
        blanks = [
            (i, j)
            for i, row in enumerate(cells)
            for j, cell in enumerate(row)
            if cell.value is None and cell.data_type == "n" and cell is not EMPTY_CELL
        ]
        formulas = list(_rows(sheet)) if blanks else []
    for i, j in blanks:
        if (cell := formulas[i][j]).data_type == "f":
            values[i][j] = f"{getattr(cell.value, 'text', cell.value)}{NO_VALUE}"
    return values


def _rows(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs record a wrong size
    return iter(sheet.rows)


def _chosen(path: Path, sheets: list[Any], name: str | None) -> Any:
    filled = {
        sheet.title: sheet
        for sheet in sheets
        if any(cell.value not in (None, "") for row in _rows(sheet) for cell in row)
    }
    chosen = [title for title in filled if name is None or title.lower() == name.lower()]
    if len(chosen) != 1:
        raise InputError(
            f"Choose with `sheet`: {path.name} has data in {named('sheet', filled)}."
            if filled
            else f"{path.name} is empty."
        )
    return filled[chosen[0]]
