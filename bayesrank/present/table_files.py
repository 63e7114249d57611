"""Tables as CSV, xlsx or LaTeX files, in which users' text stays text."""

import csv
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from bayesrank.core.errors import InputError, joined
from bayesrank.core.files import replacing, writable
from bayesrank.core.labels import shown, width
from bayesrank.present.fit_tables import as_text, heading, is_text, marked

Tables = dict[str, pd.DataFrame]

#: A spreadsheet runs a CSV cell that begins like this as a formula.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_570, 16_383
_LATEX = str.maketrans(
    {each: "\\" + each for each in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"–": "--", "−": "$-$", "δ": r"$\delta$", "\n": " ", "\r": " "}
)


def _rows(table: pd.DataFrame) -> Iterator[list[Any]]:
    """The header and then each row, as text, numbers and None."""
    yield [shown(table.index.name or ""), *map(shown, table.columns)]
    for label, *cells in table.itertuples():
        own = label if isinstance(label, int) else shown(label)
        yield [own, *(None if pd.isna(cell) else cell for cell in cells)]


def _csv(tables: Tables, path: Path) -> None:
    """The first table. The byte order mark makes Excel read it as UTF-8."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(
            [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
            for row in _rows(next(iter(tables.values())))
        )


def _xlsx(tables: Tables, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.styles import Font

    book, bold = Workbook(), Font(bold=True)
    book.remove(book.active)
    for title, table in tables.items():
        if len(table) > _SHEET_ROWS or table.shape[1] > _SHEET_COLUMNS:
            raise InputError(f"The table {title!r} is too large for a sheet. Write it as CSV.")
        sheet = book.create_sheet(re.sub(r"[\\/*?:\[\]]", " ", heading(title))[:31])
        marks, widths = marked(table), [8] * (table.shape[1] + 1)
        for i, row in enumerate([*_rows(table), [], [table.attrs.get("note")]]):
            for j, value in enumerate(row):
                if isinstance(value, str):
                    cell = sheet.cell(i + 1, j + 1, _CONTROL.sub(" ", value))
                    cell.data_type, cell.quotePrefix = "s", bool(_FORMULA.match(value))
                    widths[j] = max(widths[j], width(value) * (i <= len(table)))
                else:
                    cell = sheet.cell(i + 1, j + 1, value)
                    if isinstance(value, float) and 1e-4 < abs(value) < 1e6 and value % 1:
                        cell.number_format = "0.000"
                if i == 0 or (j and i <= len(table) and marks[i - 1, j - 1]):
                    cell.font = bold
        for cell, size in zip(sheet[1], widths, strict=True):
            sheet.column_dimensions[cell.column_letter].width = min(size, 70) + 2
        sheet.freeze_panes = "B2"
    book.save(path)


def _latex(tables: Tables, path: Path) -> None:
    parts = [r"% Needs \usepackage{booktabs,longtable}, and XeLaTeX or LuaLaTeX for other scripts."]
    parts += [_longtable(title, table) for title, table in tables.items()]
    path.write_text("\n\n".join(parts) + "\n", "utf-8")


def _longtable(title: str, table: pd.DataFrame) -> str:
    text, words = as_text(table), [is_text(column) for _, column in table.items()]

    def escaped(cell: str) -> str:
        return _CONTROL.sub(" ", cell).translate(_LATEX)

    def body(cell: str, is_words: bool, mark: bool) -> str:
        cell = escaped(cell if is_words else cell.replace("-", "−"))
        return rf"\textbf{{{cell}}}" if mark else cell

    rows = [
        [escaped(label), *map(body, cells, words, marks)]
        for (label, *cells), marks in zip(text.itertuples(), marked(table), strict=True)
    ]
    head = [escaped(shown(name)) for name in (text.index.name or "", *text.columns)]
    long = [text.iloc[:, j].map(width).max() > 20 for j in range(len(words))]
    sides = ("p{0.3\\linewidth}" if wrap else "rl"[w] for w, wrap in zip(words, long, strict=True))
    lines = [
        rf"\begin{{longtable}}{{l{''.join(sides)}}}",
        rf"\caption{{{escaped(heading(title))}}} \\",
        *(rf"\toprule {' & '.join(head)} \\ \midrule \end{end}head" for end in ("first", "")),
        *(" & ".join(row) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{longtable}",
    ]
    if note := table.attrs.get("note"):
        lines.append(rf"\noindent{{\small\emph{{Note.}} {escaped(note)}}}")
    return "\n".join(lines)


_WRITERS: dict[str, Callable[[Tables, Path], None]] = {".csv": _csv, ".xlsx": _xlsx, ".tex": _latex}


def checked_format(path: str | os.PathLike[str]) -> str:
    """The ending of a file that tables can be written to."""
    writable(path)
    if (suffix := Path(path).suffix.lower()) not in _WRITERS:
        raise InputError(f"Cannot write {path}: tables go to {joined(list(_WRITERS))} files.")
    return suffix


def write_tables(tables: Tables, path: str | os.PathLike[str]) -> None:
    """The name's ending gives the format. A CSV file holds only the first table."""
    writer = _WRITERS[checked_format(path)]
    with replacing(path) as temporary:
        writer(tables, temporary)
