"""A covariance or correlation matrix, also as a paper prints it."""

import re

import numpy as np
import pandas as pd

from bayesrank.core.errors import InputError, named
from bayesrank.core.labels import folded
from bayesrank.data.files.margins import DESCRIPTIVES
from bayesrank.data.files.matrices import as_matrix
from bayesrank.data.files.numbers import is_text

_RELIABILITY = re.compile(r"[(\[]\s*0?[.,]\d+\s*[)\]]")


def as_covariance(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """The square matrix, with the file's labels."""
    if len(table) > table.shape[1] + 1:
        raise InputError(
            'kind="covariances" is for a covariance matrix, and this table is not square. For raw '
            "data, leave it out."
        )
    if table.attrs["header"] and is_text(table.iloc[:, 0]):
        table = _as_printed(table, notes)
    matrix = as_matrix(table, diagonal_varies=True)
    values = matrix.to_numpy(copy=True)
    blank = len(values) == values.shape[1] and np.isnan(values.diagonal()).all()
    if blank and np.nanmax(np.abs(values)) <= 1:
        notes.append("The diagonal has no variances, so the entries were taken as correlations.")
        np.fill_diagonal(values, 1)
    return pd.DataFrame(values, matrix.index, matrix.columns)


def _as_printed(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Tidy a paper's table: its means and the like, bracketed reliabilities, numbered columns."""
    first, *columns = table.columns
    labels = [str(label) for label in table[first]]
    known = set(map(folded, labels))
    if beside := [name for name in columns if folded(name) in DESCRIPTIVES - known]:
        notes.append(f"Not analysed, as no part of the matrix: {named('column', beside)}.")
    columns = [name for name in columns if name not in beside]
    cells = table[columns].astype(object)
    bracketed = cells.map(lambda cell: bool(_RELIABILITY.fullmatch(str(cell))))
    cells = cells.mask(bracketed).infer_objects()
    numbered = [folded(name) for name in columns] == [str(j + 1) for j in range(len(columns))]
    if numbered and len(labels) - len(columns) in (0, 1):
        cells = cells.reindex(columns=[*columns, ""][: len(labels)]).set_axis(labels, axis=1)
    tidied = pd.concat([table[first], cells], axis=1)
    tidied.attrs = table.attrs
    return tidied
