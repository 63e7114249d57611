"""Finding the separator, the header and the first row of data, from a file's first lines."""

import csv
from collections import Counter

import numpy as np

from bayesrank.core.errors import InputError, listing
from bayesrank.data.exports import is_fault
from bayesrank.data.files.numbers import MISSING, is_number, unit_of

Rows = list[list[str]]


def split(lines: list[str], sep: str) -> tuple[Rows, list[int]]:
    """The rows, and the line on which each ends."""
    spaced = (line.strip() + "\n" for line in lines) if sep == " " else lines
    reader, rows, ends = csv.reader(spaced, delimiter=sep, skipinitialspace=True), [], []
    try:
        for row in reader:
            rows.append([cell.strip() for cell in row])
            ends.append(reader.line_num)
    except csv.Error:  # one enormous field: the wrong separator, or a quote that never closes
        pass
    return rows, ends


def evenness(rows: Rows) -> tuple[bool, float, int]:
    """How well a separator explains the lines: it splits them, and evenly, into numbers."""
    filled = [row for row in rows if any(row)]
    if not filled:
        return False, 0.0, 0
    width, count = Counter(map(len, filled)).most_common(1)[0]
    cells = [cell for row in filled[-20:] for cell in row[:200] if cell]
    stray = sum(any(sep in cell for sep in ";\t|") for cell in cells) / len(cells)
    numbers = sum(is_number(cell) and " " not in cell for cell in cells) / len(cells)
    return (
        any(len(row) > 1 for row in filled[-20:]),
        round(count / len(filled) + numbers - 2 * stray, 2),
        -width,
    )


def locate(rows: Rows, header: bool | None) -> tuple[int, list[str] | None]:
    """The first row of data and the header, if there is one. Rows above them are a title."""
    sizes = [sum(map(bool, row)) for row in rows]
    width = max(sizes, default=0)
    wide = [
        i
        for i, size in enumerate(sizes)
        if size > min(0.6 * width, width - 1) or size >= 0.6 * width > 1
    ]
    seen = Counter(cell for row in rows for cell in enumerate(row) if cell[1])
    numeric = [i for i in wide if _holds_data(rows[i], seen)]
    if not numeric or (len(wide) < 2 and sum(size > 0 for size in sizes) < 3):
        raise InputError(
            "The file holds no table of numbers. If it does, name its separator with `sep`."
        )
    start = numeric[0]
    # Rows of data with many gaps, as at the top of a triangle, come before the first full one.
    words = [i for i in wide if i < start]
    if words and header is not False:
        at = max(words, key=lambda i: (sizes[i], -i))
        return at + 1, rows[at]
    if header is None:
        header = _is_header(rows[start], [row for row in rows[start + 1 :] if any(row)])
        above = [cell for cell in rows[start - 1] if cell] if start else []
        if not header and len(above) > 2 and not any(map(is_number, above)):
            raise InputError(
                f"Only some columns have a name ({listing(above, 4)}), as with merged cells. Give "
                "each its own name in one row or, if the next row is data, pass `header=False`."
            )
    if header:
        return start + 1, rows[start]
    labelled = not is_number(rows[start][0]) and rows[start][0].lower() not in MISSING
    while start and sizes[start - 1] and (sizes[start - 1] > labelled or sizes[start] <= 2):
        if not all(
            is_number(cell) or cell.lower() in MISSING for cell in rows[start - 1][labelled:]
        ):
            break
        start -= 1
    return start, None


def _holds_data(row: list[str], seen: Counter[tuple[int, str]]) -> bool:
    """Whether a row has a number, or mostly words that recur in their columns, as answers do."""
    if any(is_number(cell) or is_fault(cell) for cell in row):
        return True
    return 2 * sum(seen[cell] > 1 for cell in enumerate(row)) > sum(map(bool, row))


def _is_header(row: list[str], below: Rows) -> bool:
    """Whether a first row that has numbers in it is a row of names."""
    columns = [[line[j] for line in below if j < len(line) and line[j]] for j in range(len(row))]
    numeric = [2 * sum(map(is_number, column)) > len(column) for column in columns]
    words = [not is_number(cell) and cell.lower() not in MISSING for cell in row]
    # "10%" above plain numbers is a name too.
    words = [
        word or (bool(unit_of(cell)) and not any(map(unit_of, column)))
        for word, cell, column in zip(words, row, columns, strict=True)
    ]
    if any(word and number for word, number in zip(words, numeric, strict=True)):
        return True
    cells, labels = [cell for cell in row if cell], [line[0] for line in below]
    if len(labels) == len(set(cells)) > 2 and len(set(labels) - set(cells)) <= 1:
        return True  # a square matrix with numbers for labels
    numbers = [
        float(cell.replace(",", "."))
        for cell in cells
        if is_number(cell) and cell.replace(",", ".").replace(".", "", 1).isdigit()
    ]
    steps = np.diff(numbers)
    if len(numbers) < max(len(cells) - 1, 3) or not (np.all(steps > 0) or np.all(steps < 0)):
        return False
    whole = all(cell.isdigit() for column in columns[1:] for cell in column)
    if np.all(steps == 1) and not whole:
        return True
    if len(numbers) < 5 and not np.all(steps == 1):
        return False
    raise InputError(
        f"The first row ({listing(cells, 4)}) could be column names or data. Say which, with "
        "`header=True` or `header=False`."
    )
