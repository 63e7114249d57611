"""`read_table`: a file as the DataFrame that a family takes."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from bayesrank.core.errors import one_of
from bayesrank.data.files.correlations import as_covariance
from bayesrank.data.files.matrices import as_matrix
from bayesrank.data.files.numbers import as_codes
from bayesrank.data.files.tables import Format, parse, with_row_labels


def read_table(
    path: str | os.PathLike[str], kind: str = "rows", *, missing: Iterable[Any] = (), **form: Any
) -> pd.DataFrame:
    """Read a CSV, TSV or xlsx file as the command does. What is left out is told in a warning.

    Parameters
    ----------
    kind
        ``"rows"`` of a table, indexed by a first column of labels or else by line number; or a
        square matrix, or one triangle, of ``"distances"`` or ``"covariances"``.
    missing
        Numbers or words that mean a missing value.
    **form
        ``sep``, ``decimal``, ``header`` and ``sheet``, where the content does not settle them;
        ``encoding``, if it is not UTF-8; and the lines to ``skip`` at the top.
    """
    one_of("kind", kind, ("rows", "distances", "covariances"))
    codes = tuple(map(str, [missing] if pd.api.types.is_scalar(missing) else missing))
    notes: list[str] = []
    table = parse(Path(path).expanduser(), Format(missing=codes, **form), notes)
    if kind != "rows":
        table = as_matrix(table, False) if kind == "distances" else as_covariance(table, notes)
    elif (labelled := with_row_labels(table, [])) is not table:
        table = labelled.iloc[:, 1:]
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return table.mask(table.isin(as_codes(codes)))
