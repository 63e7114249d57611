"""A user's rows or covariance matrix, checked and reduced to a `Sample`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError, listing, named, whole
from bayesrank.core.labels import pick
from bayesrank.core.threads import serial_blas
from bayesrank.data.groups import as_groups
from bayesrank.data.inputs import (
    Table,
    as_square,
    as_table,
    blank_zero_triangle,
    check_cells,
    check_size,
    constant_columns,
    with_columns,
)
from bayesrank.data.weights import as_weights, effective_size
from bayesrank.families.gaussian.dependence import without_dependence
from bayesrank.families.gaussian.patterns import layout_of
from bayesrank.families.gaussian.sample import Sample, from_array, weighted
from bayesrank.numerics.linalg import triangular_root

#: The smaller side of a table. Its decomposition grows with the cube of this.
MAX_SIDE = 10_000


@serial_blas
def from_rows(x: Any, groups: Any = None, weights: Any = None) -> Sample:
    """Check a user's table and reduce it. A `Sample` has been checked already."""
    if isinstance(x, Sample):
        return x
    sparse = hasattr(x, "toarray")
    if sparse:
        check_size("X", x.shape)
        x = x.astype(np.float64).toarray("C")
    table = as_table("X", x)
    data = table.values
    n, p = data.shape
    if n == p > 2 and _looks_symmetric(data):
        raise InputError(
            "X is square and symmetric, like a covariance or correlation matrix, but raw data "
            "were expected. Use .from_covariance(S, n=...), or br.MDS for distances."
        )
    _check_size(n, p)
    weights = None if weights is None else as_weights(weights, table)
    if weights is not None and weights.min() == 1:
        weights = None
    if weights is not None and not weights.all():  # those rows are then as good as empty
        table = table._replace(values=(data := np.where(weights[:, None] > 0, data, np.nan)))
    groups = None if groups is None else as_groups(groups, table)
    gaps, flat = check_cells(table, empty=True, constant=True), constant_columns(data)
    if p - flat.sum() < 2:
        check_cells(table, empty=True)
    reduce = partial(_reduced, table, gaps=gaps, groups=groups, weights=weights, copy=not sparse)
    sample, weights = reduce(flat)
    try:
        sample = without_dependence(sample, "X")
    except InputError:
        # Two pixels or words that occur in the same one or two rows are copies only by chance.
        rare = (np.abs(data - np.nanmedian(data, axis=0)) > 0).sum(axis=0) <= max(2, n // 200)
        if n < 50 or rare.sum() in (flat.sum(), p, p - 1):
            raise
        sample, weights = reduce(flat | rare)
        sample = without_dependence(sample, "X")
    sample, rows = replace(sample, questions=_questions(x, sample.columns)), sample.rows
    if weights is None:
        return sample
    if (size := round(effective_size(weights))) < 3:
        raise InputError(
            f"`weights` are so uneven that the {len(weights):,} rows are worth fewer than 3. The "
            f"largest is in {named('row', [rows[weights.argmax()]])}."
        )
    return weighted(sample, weights, size)


def _reduced(
    table: Table, flat: Any, gaps: bool, groups: Any, weights: Any, copy: bool
) -> tuple[Sample, Any]:
    """Without the ``flat`` columns and any empty rows, and the weights of the other rows."""
    data, rows, columns = table.values, table.rows, table.columns
    constants, empty_rows = None, tuple[Any, ...]()
    if flat.any():
        constants = pd.Series(np.nan, columns)
        constants[flat] = np.nanmedian(data[:, flat], axis=0)
        data, columns = data[:, ~flat], constants.index[~flat]
    if gaps and (blank := np.isnan(data).all(axis=1)).any():
        empty_rows = tuple((int(at), rows[at]) for at in np.flatnonzero(blank).tolist())
        data, rows = data[~blank], rows[~blank] if table.labelled else np.flatnonzero(~blank)
        groups = None if groups is None else pd.factorize(groups[~blank])[0]
        weights = None if weights is None else weights[~blank]
        _check_size(*data.shape)
    own = np.array(data, order="C", copy=copy or None)
    sample = from_array(own, rows, columns, layout_of(np.isnan(own)) if gaps else None)
    return replace(sample, empty_rows=empty_rows, groups=groups, constants=constants), weights


def _questions(x: Any, columns: Any) -> tuple[str, ...]:
    """The texts that `read_table` found. One that only repeats its column's name is none."""
    given = x.attrs.get("questions") if isinstance(x, pd.DataFrame) else None
    if not isinstance(given, dict):
        return ()
    texts = (" ".join(str(given.get(name) or "").split()) for name in columns)
    own = tuple(
        "" if text == str(name) else text for name, text in zip(columns, texts, strict=True)
    )
    return own if any(own) else ()


def _looks_symmetric(values: FloatArray) -> bool:
    square = blank_zero_triangle(values)
    gap = np.abs(square - square.T)
    return not (gap > 0.011 * np.nanmax(np.abs(square), initial=0)).any()


def _check_size(n: int, p: int) -> None:
    if n < 3 or p < 2:
        raise InputError(
            f"There are {n} observations of {p} variables; at least 3 and 2 are needed. Rows are "
            "observations: if they are variables, the data are transposed."
        )
    if min(n, p) > MAX_SIDE:
        raise InputError(
            f"X is {n:,} × {p:,}. One side may be any length, but the other is limited to "
            f"{MAX_SIDE:,}: use fewer rows or fewer columns."
        )


@serial_blas
def from_covariance(matrix: Any, n: int, mean: Any) -> Sample:
    """Check a covariance or correlation matrix. It is taken to have divisor n."""
    table, n = as_square("S", matrix), whole("n", n, 3)
    labels, p = table.columns, len(table.values)
    _check_size(n, p)
    values = blank_zero_triangle(table.values)
    values = np.where(np.isnan(values), values.T, values)
    if np.isnan(values.diagonal()).all():
        raise InputError("S has an empty diagonal. For correlations, fill it with ones.")
    if not np.isfinite(values).all():
        pair = [labels[j] for j in np.argwhere(~np.isfinite(values))[0]]
        raise InputError(f"S has no finite entry for {listing(pair)}. Every pair needs one.")
    variances = values.diagonal().copy()
    if (variances <= 0).any():
        where = named("variable", pick(labels, variances <= 0))
        raise InputError(
            f"S gives {where} no positive variance. Drop it or, for distances, use br.MDS."
        )
    correlation = values / np.sqrt(np.outer(variances, variances))
    gap = np.abs(correlation - correlation.T)
    if gap.max() > 0.011:
        pair = [labels[j] for j in np.unravel_index(gap.argmax(), gap.shape)]
        raise InputError(f"S is not symmetric: its two entries for {listing(pair)} differ.")
    spectrum, axes = np.linalg.eigh((correlation + correlation.T) / 2)
    if spectrum[0] < -1e-10 * p:
        raise InputError(
            f"S is not a covariance matrix: on the correlation scale it has the eigenvalue "
            f"{spectrum[0]:.3g}. That comes from a typing error, rounding or pairwise deletion. "
            "Pass the raw data if you have them: empty cells are allowed there."
        )
    kept = spectrum > 1e-14 * p * spectrum[-1]
    if kept.sum() >= n:
        raise InputError(f"S has rank {kept.sum()}, which needs more observations than `n`={n}.")
    root = (axes[:, kept] * np.sqrt(n * spectrum[kept])).T * np.sqrt(variances)
    means = np.zeros(p)
    if mean is not None:
        means += with_columns("mean", mean, labels).values[0] if np.ndim(mean) else mean
    sample = Sample(
        n, labels, means, variances, triangular_root(root), means_known=mean is not None
    )
    return without_dependence(sample, "S")
