"""From files and the command's options to multidimensional scaling."""

from pathlib import Path
from typing import Any

import pandas as pd

from bayesrank.command.columns import matching, measurements, without_codes
from bayesrank.core.errors import InputError
from bayesrank.data.files.matrices import as_matrix
from bayesrank.data.files.tables import Format, parse, with_row_labels
from bayesrank.families.mds import MDS, MapPrior
from bayesrank.families.mds.data.long_tables import PAIR_COLUMNS, has_comparisons, pair_columns
from bayesrank.families.mds.data.matrices import is_long

_OF_ONE_TABLE = {"errors", "response"}


def scaling(
    files: tuple[Path, ...],
    form: Format,
    notes: list[str],
    *,
    pair: Any = None,
    value: Any = None,
    subject: Any = None,
    metric: str | None = None,
    columns: tuple[str, ...] = (),
    stimuli: str | None = None,
    prior_scale: float | None = None,
    **options: Any,
) -> MDS:
    """The kind of data is read from the columns. Several files are matrices of the same objects."""
    tables = {str(file): parse(file, form, notes) for file in files}
    if len(tables) < len(files):
        raise InputError("A file is named twice, and its judgements would count twice.")
    prior = None if prior_scale is None else MapPrior(prior_scale)
    table = tables[str(files[0])]
    compared = bool(stimuli) or has_comparisons(table)
    if metric:
        if len(files) > 1 or pair or value or subject or stimuli or {*options} - _OF_ONE_TABLE:
            raise InputError("--metric takes one table, and none of the options for judgements.")
        names = matching(table, columns, "--columns") or measurements(table, notes, "--columns", 1)
        rows = without_codes(with_row_labels(table, names)[names], form.missing)
        return MDS.from_table(rows, metric.lower(), prior=prior, **options)
    if columns:
        raise InputError("--columns chooses measurements, so it needs --metric.")
    if not (compared or pair or value or is_long(table)):
        if len(table) > table.shape[1] + 1:
            raise InputError(
                f"The table is {len(table)} × {table.shape[1]}, so it is not a square matrix. For "
                "a row for each pair, name the objects' columns with --pair A B. Comparisons "
                "need the columns a, b, c, response and, for tetrads, d, or --stimuli and --value. "
                "For a row of measurements for each object, name a distance with --metric."
            )
        matrices = {
            name: without_codes(_matrix(frame), form.missing, pooled=True)
            for name, frame in tables.items()
        }
        return MDS(matrices if len(files) > 1 else matrices[str(files[0])], prior=prior, **options)
    if len(files) > 1:
        raise InputError("Several files must all be square matrices. Put long tables in one file.")
    if compared:
        if options:
            raise InputError(
                "--similarity, --errors, --response, --subject-scales and --subject-weights are "
                "for ratings, not comparisons."
            )
        shown = matching(table, (stimuli,), "--stimuli") if stimuli else list("abc")
        if len(shown) not in (3, 4):
            raise InputError("--stimuli must name 3 columns for triads, or 4 for tetrads.")
        roles = dict(zip("abcd", shown, strict=False))
        return MDS.from_comparisons(table, response=value or "response", prior=prior, **roles)
    a, b = pair or PAIR_COLUMNS
    judged = [pair_columns(table, a, b, value, subject).value]
    table[judged] = without_codes(table[judged], form.missing)
    return MDS.from_pairs(table, a=a, b=b, value=value, subject=subject, prior=prior, **options)


def _matrix(frame: pd.DataFrame) -> pd.DataFrame:
    try:
        return as_matrix(frame, diagonal_varies=False)
    except InputError as error:
        if frame.shape[1] <= len(frame) + 2:
            raise
        raise InputError(f"{error} If each row describes one object, name a --metric.") from None
