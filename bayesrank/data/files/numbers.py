"""Numbers as spreadsheets write them: either decimal mark, grouped thousands, words for missing."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

import pandas as pd

from bayesrank.core.errors import InputError
from bayesrank.data.exports import is_fault

MISSING = frozenset(
    ["", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", ".", "-", "–", "—", "?"]
)
_NUMBER = re.compile(r"[-+−]?(\d[\d.,'’ \u00a0\u202f]*|[.,]\d+)([eE][-+−]?\d+)?")
#: A currency, a per cent sign, or the stars of significance.
_SYMBOLS = re.compile(r"\s?[$€£¥%]\s?|(?<=\d)\s?[*†]+$")
_MOST_CELLS = 20_000
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


def is_number(cell: str) -> bool:
    """Whether a cell could be a number under some convention."""
    return _NUMBER.fullmatch(_SYMBOLS.sub("", cell)) is not None


def unit_of(cell: object) -> str:
    """The currency or per cent sign in a cell."""
    return "".join(re.findall("[$€£¥%]", cell)) if isinstance(cell, str) else ""


def decimal_mark(cells: Iterable[str], separator: str) -> str:
    """The mark that these cells prove to be the decimal one."""
    proven, unsure, whole = set(), [], False
    distinct = dict.fromkeys(islice(cells, _MOST_CELLS))
    for cell in (_SYMBOLS.sub("", cell) for cell in distinct if is_number(cell)):
        marks = re.findall("[.,]", cell)
        if _GROUPED.fullmatch(cell):
            unsure.append(cell)
        elif len(marks) > 1 and len(set(marks)) == 1:
            proven.add(",."[marks[0] == ","])  # a mark that repeats groups the thousands
        elif marks:
            proven.add(marks[-1])
        whole |= not marks
    if len(proven) == 1:
        return proven.pop()
    # A point in a comma-separated file, or in one with no whole numbers, is a decimal point.
    doubtful = [cell for cell in unsure if "," in cell or (separator != "," and whole)]
    if doubtful and not proven:
        raise InputError(
            f"The number {doubtful[0]!r} could have a decimal mark or a thousands separator. "
            'Say which mark is the decimal one, with `decimal="."` or `decimal=","`'
        )
    return "."


def as_codes(missing: Iterable[str]) -> list[float]:
    """The numbers among the entries that the user declared to be missing."""
    return [float(entry) for entry in missing if re.fullmatch(r"-?\d+(\.\d+)?", entry)]


def to_numbers(column: pd.Series, decimal: str, missing: Iterable[str] = ()) -> pd.Series:
    """The column as numbers, if most of it is. A cell that is not stays, to be reported if used."""
    if column.dtype.kind in "fiub":
        return column
    groups = f"[{',.'[decimal == ',']}'’ \u00a0\u202f]"
    grouped = re.compile(rf"[-+]?[1-9]\d{{0,2}}({groups}\d{{3}})+([{decimal}]\d*)?")

    absent = MISSING | {entry.lower() for entry in missing if not is_number(entry)}
    distinct = column.dropna().unique()
    # 12% and 0.3 in one column, or two currencies, are not on one scale.
    units = {
        unit_of(cell) for cell in distinct if not isinstance(cell, str) or is_number(cell.strip())
    }

    def parse(cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        text = cell.strip().replace("−", "-")
        if text.lower() in absent:
            return float("nan")
        if len(units) == 1 and is_number(text):
            text = _SYMBOLS.sub("", text)
        if grouped.fullmatch(text):
            text = re.sub(groups, "", text)
        elif "_" in text or ",."[decimal == ","] in text:
            # Marked, so that nothing later reads it under the other convention.
            return f"{cell} (the decimal mark is {decimal!r})" if is_number(text) else cell
        try:
            return float(text.replace(",", "."))
        except ValueError:
            return cell

    parsed = {cell: parse(cell) for cell in distinct}
    text = sum(not (isinstance(value, int | float) or is_fault(value)) for value in parsed.values())
    numbers = sum(isinstance(value, int | float) and value == value for value in parsed.values())
    if text > numbers:
        return column.map(
            lambda cell: cell.strip() or None if isinstance(cell, str) else cell
        ).astype(object)
    return column.astype(object).map(parsed).infer_objects()


def is_text(column: pd.Series) -> bool:
    """Whether a column has words and no numbers. A spreadsheet's errors are not words."""
    if column.dtype.kind in "fiub":
        return False
    cells = column.dropna().unique()
    if any(isinstance(cell, int | float) and not isinstance(cell, bool) for cell in cells):
        return False
    return len(cells) == 0 or not all(map(is_fault, cells))
