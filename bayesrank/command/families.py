"""From a file and the command's options to a family with its data."""

from pathlib import Path
from typing import Any

from bayesrank.command.columns import (
    kept_columns,
    matching,
    measurements,
    without_codes,
)
from bayesrank.core.errors import InputError
from bayesrank.data.files.correlations import as_covariance
from bayesrank.data.files.tables import Format, parse, with_row_labels
from bayesrank.families.gaussian.posterior import LoadingPrior


def latent(
    family: Any,
    file: Path,
    form: Format,
    notes: list[str],
    *,
    columns: Any,
    drop: Any,
    n: int | None = None,
    groups: str | None = None,
    weights: str | None = None,
    prior_scale: float | None = None,
    **options: Any,
) -> Any:
    """PPCA or factor analysis, of rows or, with ``n``, of a covariance matrix."""
    prior = None if prior_scale is None else LoadingPrior(prior_scale)
    by_row = {k: name for k, name in (("groups", groups), ("weights", weights)) if name is not None}
    if n is not None:
        for name in by_row:
            raise InputError(f"--{name} needs the rows, and with --n the file is their covariance.")
        matrix = as_covariance(parse(file, form, notes), notes)
        names = matching(matrix, columns, "--columns") or list(matrix)
        dropped = matching(matrix, drop, "--drop")
        names = [name for name in names if name not in dropped]
        if (columns or drop) and set(names) <= set(matrix.index):
            matrix = matrix.loc[names, names]
        return family.from_covariance(matrix, n, prior=prior, **options)
    table = kept_columns(file, form, drop, notes)
    for option, name in by_row.items():
        options[option] = table.pop(matching(table, [name], f"--{option}")[0])
    names = matching(table, columns, "--columns") or measurements(table, notes, "--columns", 2)
    table = without_codes(with_row_labels(table, names)[names], form.missing)
    options |= {option: options[option].set_axis(table.index) for option in by_row}
    return family(table, prior=prior, **options)
