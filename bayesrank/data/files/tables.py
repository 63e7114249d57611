"""Reading one table from a CSV, TSV or xlsx file, as people save them."""

from __future__ import annotations

import io
import warnings
import zipfile
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesrank.core.errors import InputError, listing, named
from bayesrank.data.files.layout import evenness, locate, split
from bayesrank.data.files.margins import without_remarks, without_summaries
from bayesrank.data.files.numbers import decimal_mark, is_number, is_text, to_numbers

MAX_BYTES = 2_000_000_000
MAX_WORKBOOK_BYTES = 100_000_000
_SEPARATORS = (",", ";", "\t", "|", " ")
#: The layout is read from this many lines, or fewer where they are long.
_HEAD_LINES, _HEAD_CHARACTERS = 200, 300_000


@dataclass(frozen=True)
class Format:
    """What the user said about the file. None is found from its content."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    header: bool | None = None
    skip: int = 0
    missing: tuple[str, ...] = ()


def parse(path: Path, form: Format, notes: list[str]) -> pd.DataFrame:
    """The table, indexed by line number. A column without a name is called ``Unnamed: i``."""
    if not path.exists() or path.is_dir():
        raise InputError(f"There is no file {path}.")
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise InputError(
            f"{path.name} is not in a format that can be read. Save it as xlsx or CSV."
        )
    workbook = suffix in (".xlsx", ".xlsm")
    limit = MAX_WORKBOOK_BYTES if workbook else MAX_BYTES
    if path.stat().st_size > limit:
        raise InputError(
            f"{path.name} is over the limit of {limit // 10**6:,} MB. Use fewer rows, a CSV file, "
            "or pandas and the library."
        )
    body, names, decimal = (_workbook if workbook else _text)(path, form)
    return _tidy(body, names, decimal, form.missing, notes)


def _workbook(path: Path, form: Format) -> tuple[pd.DataFrame, list[str] | None, str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            sheets = pd.read_excel(
                path,
                None,
                header=None,
                dtype=object,
                keep_default_na=False,
                na_values=[""],
                engine="openpyxl",
            )
    except (zipfile.BadZipFile, KeyError, ValueError, OSError, SyntaxError):
        raise InputError(f"{path.name} is not an xlsx workbook, or it is damaged.") from None
    filled = {name: sheet for name, sheet in sheets.items() if sheet.notna().any(axis=None)}
    chosen = [name for name in filled if form.sheet is None or name.lower() == form.sheet.lower()]
    if len(chosen) != 1:
        raise InputError(
            f"Choose with `sheet`: {path.name} has data in {named('sheet', filled)}."
            if filled
            else f"{path.name} is empty."
        )
    grid = filled[chosen[0]].iloc[form.skip :]
    head = [
        ["" if pd.isna(cell) else str(cell).strip() for cell in row]
        for row in grid.head(_HEAD_LINES).to_numpy()
    ]
    first, names = locate(head, form.header)
    body = grid.iloc[first:]
    typed = (
        cell.strip() for cell in body.head(_HEAD_LINES).to_numpy().flat if isinstance(cell, str)
    )
    return (
        body.set_axis(body.index + 1).infer_objects(),
        names,
        form.decimal or decimal_mark(typed, ","),
    )


def _text(path: Path, form: Format) -> tuple[pd.DataFrame, list[str] | None, str]:
    try:
        text = path.read_text(form.encoding)
    except (UnicodeError, LookupError):
        text = "\0"
    if "\0" in text:
        raise InputError(
            f"{path.name} is not text in the encoding {form.encoding.removesuffix('-sig')}. Save "
            "it as CSV UTF-8, or name its encoding, such as "
            '`encoding="cp1252"` or `encoding="utf-16"`.'
        )
    stream = io.StringIO(text)
    lines = list(islice(stream, form.skip, form.skip + 20))
    while (
        len(lines) < _HEAD_LINES
        and sum(map(len, lines)) < _HEAD_CHARACTERS
        and (line := stream.readline())
    ):
        lines.append(line)
    sep = form.sep or max(_SEPARATORS, key=lambda candidate: evenness(split(lines, candidate)[0]))
    head, ends = split(lines, sep)
    first, names = locate(head, form.header)
    decimal = form.decimal or decimal_mark((cell for row in head[first:] for cell in row), sep)
    skipped = form.skip + (ends[first - 1] if first else 0)
    width = max(map(len, head[max(first - 1, 0) :]))
    stream.seek(0)
    for _ in range(skipped):
        stream.readline()
    try:
        body = pd.read_csv(
            stream,
            sep=r"\s+" if sep == " " else sep,
            decimal=decimal if decimal != sep else ".",
            names=range(width),
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise InputError(
            f"{path.name} is not one table with the separator {sep!r}. Counting from line "
            f"{skipped + 1}: {str(error).rpartition('error: ')[2].strip()}."
        ) from None
    rows = [row for row in head[first:] if any(row)]
    named_rows = len(set(map(len, rows))) == 1 or not any(is_number(row[0]) for row in rows)
    if (
        names is not None
        and named_rows
        and any(len(row) == len(names) + 1 and row[-1] for row in rows)
    ):
        names = ["", *names]  # R's write.table has no name for its column of row names
    if decimal == sep:  # such numbers are quoted, and are converted with the other text
        decimal = ","
    return body.set_axis(np.arange(len(body)) + skipped + 1), names, decimal


def _with_text(table: pd.DataFrame) -> list[Any]:
    return [name for name, dtype in table.dtypes.items() if dtype.kind not in "fiub"]


def _tidy(
    body: pd.DataFrame,
    names: list[str] | None,
    decimal: str,
    missing: tuple[str, ...],
    notes: list[str],
) -> pd.DataFrame:
    given = [" ".join(name.split()) for name in names or ()]
    given += [""] * (body.shape[1] - len(given))
    columns = [name or (f"Unnamed: {j}" if names else str(j + 1)) for j, name in enumerate(given)]
    body = body.copy()  # gathers the columns of each type, so a wide table is quick
    text = _with_text(body)
    body[text] = body[text].replace(r"^\s*$", None, regex=True)
    body = body.dropna(how="all")
    body = without_remarks(body.set_axis(columns[: body.shape[1]], axis=1), notes)
    body = body.loc[:, body.notna().any().to_numpy() | np.array(given[: body.shape[1]], dtype=bool)]
    if body.columns.has_duplicates:
        raise InputError(
            f"The header has {named('column', body.columns[body.columns.duplicated()].unique())} "
            "twice. Rename or drop."
        )
    if stray := [
        name
        for name in body.columns[1:]
        if name.startswith("Unnamed: ") and body[name].isna().any() and body[name].dtype.kind == "f"
    ]:
        raise InputError(
            f"Line {body[stray[0]].first_valid_index()} has a cell "
            f"({listing(body[stray[0]].dropna().iloc[:1])}) in a column with no name. Name that "
            "column or clear it."
        )
    table = body.copy()
    for name in _with_text(body):
        table[name] = to_numbers(body[name], decimal, missing)
    table.attrs["header"] = names is not None
    return without_summaries(table, notes)


def with_row_labels(table: pd.DataFrame, used: list[str]) -> pd.DataFrame:
    """The table indexed by its first column, if that is unused text with a label for each row."""
    first = table.iloc[:, 0]
    if first.name not in used and is_text(first) and first.is_unique and first.notna().all():
        return table.set_axis(first.to_list())
    return table
