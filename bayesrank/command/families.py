"""From a file and the command's options to a family with its data."""

from pathlib import Path
from typing import Any

import pandas as pd

from bayesrank.command.columns import (
    matching,
    measurements,
    off_scale_notes,
    with_row_labels,
    without_codes,
)
from bayesrank.command.correlations import as_covariance
from bayesrank.command.matrices import as_matrix
from bayesrank.command.tables import Format, read_table
from bayesrank.core.errors import InputError, named
from bayesrank.families.gaussian.posterior import LoadingPrior
from bayesrank.families.mds import MDS, MapPrior
from bayesrank.families.mds.long_tables import has_comparisons, pair_columns
from bayesrank.families.mds.matrices import is_long
from bayesrank.families.rrr import RRR, RRRPrior


def _read(path: Path, form: Format, drop: tuple[str, ...], notes: list[str]) -> pd.DataFrame:
    table = read_table(path, form, notes)
    return table.drop(columns=matching(table, drop, "--drop"))


def regression(
    file: Path,
    form: Format,
    notes: list[str],
    *,
    x: Any,
    y: Any,
    controls: Any,
    drop: Any,
    noise: str,
    intercept: bool,
    prior_scale: float | None,
) -> RRR:
    """By default every column that has no other use is a predictor."""
    table = _read(file, form, drop, notes)
    responses, fixed = matching(table, y, "--y"), matching(table, controls, "--controls")
    others = [name for name in table if name not in (*responses, *fixed)]
    predictors = (
        [name for name in matching(table, x, "--x") if name not in fixed]
        if x
        else measurements(table[others], notes, "--x", 1, constants=not intercept)
    )
    if both := [name for name in (*predictors, *fixed) if name in responses]:
        raise InputError(
            f"A response cannot be a predictor too, and {named('column', both)} would be."
        )
    if not predictors:
        raise InputError("No column is left for the predictors. Narrow --y.")
    try:
        level: str | float = float(noise)
    except ValueError:
        level = noise.lower()
    used = [*responses, *predictors, *fixed]
    table = without_codes(with_row_labels(table, used)[used], form.missing)
    prior = None if prior_scale is None else RRRPrior(prior_scale)
    return RRR(
        table[predictors],
        table[responses],
        level,
        intercept,
        controls=table[fixed] if fixed else None,
        prior=prior,
    )


def latent(
    family: Any,
    file: Path,
    form: Format,
    notes: list[str],
    *,
    columns: Any,
    drop: Any,
    n: int | None,
    prior_scale: float | None,
    **options: Any,
) -> Any:
    """PPCA or factor analysis, of rows or, with ``n``, of a covariance matrix."""
    prior = None if prior_scale is None else LoadingPrior(prior_scale)
    if n is not None:
        matrix = as_covariance(read_table(file, form, notes), notes)
        names = matching(matrix, columns, "--columns") or list(matrix)
        dropped = matching(matrix, drop, "--drop")
        names = [name for name in names if name not in dropped]
        if (columns or drop) and set(names) <= set(matrix.index):
            matrix = matrix.loc[names, names]
        return family.from_covariance(matrix, n, prior=prior, **options)
    table = _read(file, form, drop, notes)
    names = matching(table, columns, "--columns") or measurements(table, notes, "--columns", 2)
    table = without_codes(with_row_labels(table, names)[names], form.missing)
    notes += [] if columns else off_scale_notes(table)
    return family(table, prior=prior, **options)


def scaling(
    files: tuple[Path, ...],
    form: Format,
    notes: list[str],
    *,
    pair: Any,
    value: Any,
    subject: Any,
    prior_scale: float | None,
    **options: Any,
) -> MDS:
    """The kind of data is read from the columns. Several files are matrices of the same objects."""
    tables = {str(file): read_table(file, form, notes) for file in files}
    if len(tables) < len(files):
        raise InputError("A file is named twice, and its judgements would count twice.")
    prior = None if prior_scale is None else MapPrior(prior_scale)
    table = tables[str(files[0])]
    options = {name: given for name, given in options.items() if given is not None}
    if not (has_comparisons(table) or pair or value or is_long(table)):
        if len(table) > table.shape[1] + 1:
            raise InputError(
                f"The table is {len(table)} × {table.shape[1]}, so it is not a square matrix. For "
                "a row for each pair, name the objects' columns with --pair A B. Comparisons "
                "need the columns a, b, c, response and, for tetrads, d."
            )
        matrices = {
            name: without_codes(as_matrix(frame, diagonal_varies=False), form.missing, pooled=True)
            for name, frame in tables.items()
        }
        return MDS(matrices if len(files) > 1 else matrices[str(files[0])], prior=prior, **options)
    if len(files) > 1:
        raise InputError("Several files must all be square matrices. Put long tables in one file.")
    if has_comparisons(table):
        if options:
            raise InputError(
                "--similarity, --errors, --response and --subject-scales are for ratings, not "
                "comparisons."
            )
        return MDS.from_comparisons(table, prior=prior)
    a, b = pair or ("a", "b")
    judged = [pair_columns(table, a, b, value, subject).value]
    table[judged] = without_codes(table[judged], form.missing)
    return MDS.from_pairs(table, a=a, b=b, value=value, subject=subject, prior=prior, **options)
