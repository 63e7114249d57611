"""Reading a table as a square matrix, which may be one triangle and may lack labels."""

from collections import Counter

import numpy as np
import pandas as pd

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError, listing
from bayesrank.core.labels import as_text
from bayesrank.data.files.numbers import is_text
from bayesrank.data.inputs import as_table


def as_matrix(table: pd.DataFrame, diagonal_varies: bool) -> pd.DataFrame:
    """The matrix, with the file's labels. Only a covariance matrix has a diagonal that varies."""
    headed = table.attrs["header"]
    if text := [name for name in table if is_text(table[name])]:
        # The labels are the text that repeats the header. Any other text is a remark.
        own = max(text, key=lambda name: table[name].isin(table.columns).sum())
        table = table[[own, *(name for name in table if name not in text)]]
    first = table.iloc[:, 0]
    labels = [as_text(cell) for cell in first]
    labelled = (
        text
        or table.shape[1] == len(table) + 1
        or (headed and set(labels) <= set(table.columns[1:]))
    )
    if labelled and first.isna().any():
        raise InputError(
            f"Line {first.index[first.isna()][0]} has no label, so it is no row of the matrix."
        )
    if labelled and (twice := [label for label, count in Counter(labels).items() if count > 1]):
        raise InputError(
            f"The first column repeats {listing(twice)}, so it cannot label the rows of a matrix."
        )
    body = table.iloc[:, 1:].set_axis(labels) if labelled else table
    values = as_table("The matrix", body).values
    rows, columns = labels if labelled else [], list(body.columns) if headed else []
    triangle = _whole_triangle(values, len({*rows, *columns}), diagonal_varies)
    if triangle is not None:
        for names in (rows, columns, [*columns[:1], *rows], [*rows[:1], *columns]):
            if len(set(names)) == len(names) == len(triangle) and {*rows, *columns} == set(names):
                return pd.DataFrame(triangle, names, names)
        if not rows and not columns:
            return pd.DataFrame(triangle, *[range(1, len(triangle) + 1)] * 2)
    if len(values) != values.shape[1]:
        odd = sorted(set(rows) ^ set(columns)) if rows and columns else []
        raise InputError(
            f"The numbers form {len(values)} rows and {values.shape[1]} columns, which is neither "
            "a square matrix nor a triangle."
            + f" Only one side has {listing(odd)}."
            * (0 < len(odd) < 8)
        )
    names = rows or list(body.columns)
    return pd.DataFrame(values, names, columns or names)


def _whole_triangle(values: FloatArray, objects: int, diagonal_varies: bool) -> FloatArray | None:
    """A triangle, however it is aligned, in its square. None if the rows are not a triangle's.

    ``objects`` is the number of labels, or 0 if there are none.
    """
    rows = [row[~np.isnan(row)] for row in values if not np.isnan(row).all()]
    size, lengths = len(rows), [len(row) for row in rows]
    lower = lengths == list(range(1, size + 1))
    if size < 2 or not (lower or lengths == list(range(size, 0, -1))):
        return None
    edge = [row[-1] if lower else row[0] for row in rows]
    has_diagonal = objects == size if objects else diagonal_varies or np.ptp(edge) == 0
    side = size + (not has_diagonal)
    square = np.full((side, side), np.nan)
    cells = np.tril_indices(side, size - side) if lower else np.triu_indices(side, side - size)
    square[cells] = np.concatenate(rows)
    return square
