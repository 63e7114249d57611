"""Reading one table from a file, as people save them."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesrank.core.errors import InputError, listing, named
from bayesrank.data.files.layout import evenness, locate, split
from bayesrank.data.files.margins import without_questions, without_remarks, without_summaries
from bayesrank.data.files.numbers import decimal_mark, is_number, is_text, to_numbers
from bayesrank.data.files.typed import READERS
from bayesrank.data.files.workbooks import read_sheet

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
    order: Sequence[Sequence[Any]] = ()


def parse(path: Path, form: Format, notes: list[str]) -> pd.DataFrame:
    """The table, indexed by line number. A column without a name is called ``Unnamed: i``.

    Its ``attrs`` say whether it has a ``header``, and give any ``questions`` and ``answers``.
    """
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
    if suffix in READERS:
        return _typed(READERS[suffix](path, form.missing, notes), form)
    body, names, decimal = (_workbook if workbook else _text)(path, form)
    return _tidy(body, names, decimal, form.missing, notes)


def _typed(table: pd.DataFrame, form: Format) -> pd.DataFrame:
    """Such a file has no margins, but it may hold numbers as text."""
    attrs, table.attrs = {"questions": {}, "answers": {}} | table.attrs | {"header": True}, {}
    if table.empty:
        raise InputError("The file holds no data.")
    _refuse_repeats(table)
    for name in _with_text(table):
        if table[name].dtype.kind == "O" and not isinstance(table[name].dtype, pd.CategoricalDtype):
            text = table[name].map(str, na_action="ignore")
            table[name] = to_numbers(text, form.decimal or ".", form.missing)
    table = table.set_axis(np.arange(len(table)) + 1)
    table.attrs = attrs
    return table


def _refuse_repeats(table: pd.DataFrame) -> None:
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()].unique()
        raise InputError(f"The header has {named('column', twice)} twice. Rename or drop.")


def _workbook(path: Path, form: Format) -> tuple[pd.DataFrame, list[str] | None, str]:
    grid = read_sheet(path, form.sheet).iloc[form.skip :]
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
    body, questions = without_questions(body.set_axis(columns[: body.shape[1]], axis=1))
    body = without_remarks(body, notes)
    body = body.loc[:, body.notna().any().to_numpy() | np.array(given[: body.shape[1]], dtype=bool)]
    _refuse_repeats(body)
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
    table = without_summaries(table, notes)
    table.attrs = {"header": names is not None, "questions": questions, "answers": {}}
    return table


def with_row_labels(table: pd.DataFrame, used: list[str]) -> pd.DataFrame:
    """The table indexed by its first column, if that is unused text with a label for each row."""
    first = table.iloc[:, 0]
    if first.name not in used and is_text(first) and first.is_unique and first.notna().all():
        return table.set_axis(first.to_list())
    return table
