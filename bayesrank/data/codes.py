"""Numbers that stand for a missing value, such as −99, or 9 among answers from 1 to 5."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.errors import counted, joined, named
from bayesrank.data.inputs import Table

_LONG = [77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 9998, 9999, 99999, 999999]
_CODES = np.array([8, 9, -1, -7, -8, -9, *_LONG, *(-code for code in _LONG)], dtype=np.float64)
#: A scale has at most this many points.
_SCALE_POINTS = 11


class Codes(NamedTuple):
    """Usual codes that lie across a gap from the rest of their columns."""

    values: list[float]
    columns: IntArray
    cells: int

    def described(self, table: Table) -> str:
        values, where = joined([f"{value:g}" for value in self.values]), table.name
        if len(table.columns):
            where = named("column", [table.columns[j] for j in self.columns])
        if self.cells == 1 and len(table.columns):
            row = np.argmax(table.values[:, self.columns[0]] == self.values[0])
            values += f" in {named('row', [table.rows[row]])}"
        return (
            f"{counted(self.cells, 'cell')} of {where} {'has' if self.cells == 1 else 'have'} "
            f"{values}, far from the other values, like a code for a missing answer."
        )


def _is_scale(values: FloatArray) -> bool:
    """Whether the values are a few consecutive whole numbers, as the answers to an item are."""
    points = np.unique(values[~np.isnan(values)])
    return (
        1 < len(points) <= _SCALE_POINTS
        and bool(np.all(np.diff(points) == 1))
        and points[0] % 1 == 0
    )


def item_columns(values: FloatArray) -> list[int]:
    """The columns that hold answers on a short scale; none, unless most columns do."""
    whole = ~(np.floor(values) < values).any(axis=0)
    items = [j for j in np.flatnonzero(whole).tolist() if _is_scale(values[:, j])]
    return items if len(items) >= max(4, values.shape[1] / 2) else []


def one_column(name: str, values: FloatArray) -> Table:
    """Values that share a scale, as those of a matrix do, to be searched for codes together."""
    return Table(name, values.reshape(-1, 1), (), (), False)


def _judged(column: FloatArray) -> Iterator[tuple[float, bool]]:
    """The codes in a column that are plainly ordinary values (False), or plainly not (True)."""
    coded = np.isin(column, _CODES)
    rest = column[~coded]
    if len(rest) < 3 or (low := rest.min()) == (high := rest.max()):
        return
    for code in sorted(np.unique(column[coded]).tolist(), key=lambda code: abs(code - low)):
        gap, end = (code - high, high) if code > high else (low - code, low)
        if gap <= 1:
            low, high = min(low, code), max(high, code)
            yield code, False
        elif abs(code) > 9:
            yield code, gap > high - low
        elif _is_scale(rest) and np.sum(column == end) >= max(5, 0.03 * len(rest)):
            yield code, True


def suspect_codes(values: FloatArray, rows: IntArray | slice = slice(None)) -> Codes | None:
    """The codes that show in ``rows``, counted in all rows.

    A long code must lie further from the rest than the rest are wide. One of one digit must be off
    the end of a well-used scale, occur more than once, and be no ordinary answer in another column.
    """
    part, found, ordinary = values[rows], dict[float, list[int]](), set[float]()
    ends = np.fmin.reduce(part, axis=0), np.fmax.reduce(part, axis=0)
    for j in np.flatnonzero(np.isin(ends, _CODES).any(axis=0)).tolist():
        for code, suspect in _judged(part[~np.isnan(part[:, j]), j]):
            if suspect:
                found.setdefault(code, []).append(j)
            elif abs(code) < 10:
                ordinary.add(code)
    cells = {code: int(np.sum(values[:, columns] == code)) for code, columns in found.items()}
    codes = sorted(code for code in set(found) - ordinary if abs(code) > 9 or cells[code] > 1)
    if not codes:
        return None
    columns = np.unique(np.concatenate([found[code] for code in codes]))
    return Codes(codes, columns, sum(cells[code] for code in codes))


def code_notes(table: Table, rows: IntArray | slice = slice(None)) -> list[str]:
    """A note on any such codes."""
    codes = suspect_codes(table.values, rows)
    if codes is None:
        return []
    return [f"{codes.described(table)} If so, make those cells empty: codes look like a dimension."]


def off_scale_notes(table: Table) -> list[str]:
    """A note if most columns are items with one range of answers, and a few are something else."""
    values = table.values
    ranges = {j: (np.nanmin(values[:, j]), np.nanmax(values[:, j])) for j in item_columns(values)}
    if not ranges:
        return []
    low, high = Counter(ranges.values()).most_common(1)[0][0]
    fitting = {
        j
        for j, (bottom, top) in ranges.items()
        if low - 1 <= bottom and top <= high + 1 and (top - bottom > 1 or high - low < 3)
    }
    odd = [name for j, name in enumerate(table.columns) if j not in fitting]
    return [
        f"Most columns are items answered from {low:g} to {high:g}, unlike {named('column', odd)}, "
        "which were analysed with them. If those are not items, leave them out."
    ] * (0 < len(odd) <= max(8, len(fitting) / 8))
