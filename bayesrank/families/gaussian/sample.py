"""A multivariate sample, from rows or from a covariance matrix, checked and reduced in one pass."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError, listing, named, whole
from bayesrank.core.labels import pick, storable
from bayesrank.core.threads import lazy
from bayesrank.data.inputs import (
    as_square,
    as_table,
    blank_zero_triangle,
    check_cells,
    with_columns,
)
from bayesrank.families.gaussian.dependence import without_dependence
from bayesrank.families.gaussian.patterns import Layout, Patterns, complete_patterns
from bayesrank.numerics.linalg import column_means, triangular_root

if TYPE_CHECKING:
    import xarray as xr

#: The smaller side of a table. Its decomposition grows with the cube of this.
MAX_SIDE = 10_000
#: Data with no noise get this much, relative to their spread, so that the likelihood is finite.
EXACT_NOISE = 1e-4


@dataclass(frozen=True, eq=False)
class Sample:
    """``root`` is any matrix whose cross-product is the scatter about ``means``.

    With missing cells it is that of the data with means in their place, which is only a start.
    """

    n: int
    columns: Any
    means: FloatArray
    variances: FloatArray
    root: FloatArray
    rows: Any = None
    data: FloatArray | None = None  #: None if only the covariance is known
    layout: Layout | None = None  #: None if no cell is missing
    empty_rows: tuple[Any, ...] = ()
    exact_rank: int | None = None
    means_known: bool = True

    @property
    def p(self) -> int:
        return len(self.means)

    @lazy
    def seen(self) -> FloatArray:
        """How many values each column has."""
        absent = 0 if self.layout is None else self.layout.missing.sum(axis=0)
        return np.full(self.p, float(self.n)) - absent

    def patterns(self, scale: FloatArray) -> Patterns:
        """The sufficient statistics of the centred data over ``scale``."""
        if self.layout is None or self.data is None:
            return complete_patterns(self.root / scale, self.n)
        return self.layout.patterns((self.data - self.means) / scale)


def from_array(data: FloatArray, rows: Any, columns: Any, layout: Layout | None) -> Sample:
    """Reduce data that need no checks."""
    n, p = data.shape
    if layout is None:
        means, filled, seen = column_means(data), data, n
    else:
        means, seen = np.nanmean(data, axis=0), n - layout.missing.sum(axis=0)
        filled = np.where(layout.missing, means, data)
    root = triangular_root(filled, means) if n > p else filled - means
    variances = np.einsum("ij,ij->j", root, root) / seen
    return Sample(n, columns, means, variances, root, rows, data, layout)


def from_rows(x: Any) -> Sample:
    """Check a user's table and reduce it."""
    table = as_table("X", x)
    data, rows = table.values, table.rows
    n, p = data.shape
    if n == p > 2 and _looks_symmetric(data):
        raise InputError(
            "X is square and symmetric, like a covariance or correlation matrix, but raw data "
            "were expected. Use .from_covariance(S, n=...), or br.MDS for distances."
        )
    _check_size(n, p)
    layout, empty_rows = None, ()
    if check_cells(table, empty=True):
        blank = np.isnan(data).all(axis=1)
        if blank.any():
            empty_rows = tuple(pick(rows, blank))
            data, rows = data[~blank], rows[~blank] if table.labelled else np.flatnonzero(~blank)
            _check_size(*data.shape)
        missing = np.isnan(data)
        layout = Layout(missing) if missing.any() else None
    sample = from_array(np.array(data, order="C"), rows, table.columns, layout)
    return without_dependence(replace(sample, empty_rows=empty_rows), "X")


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


def to_dataset(sample: Sample) -> xr.Dataset:
    """The rows or, if only their covariance is known, a root of their scatter."""
    import xarray as xr

    attrs = {"n": sample.n, "exact_rank": -1 if sample.exact_rank is None else sample.exact_rank}
    coords = {"column": storable(sample.columns)}
    if sample.data is None:
        mean = {"mean": ("column", sample.means)} if sample.means_known else {}
        return xr.Dataset(
            {"scatter_root": (("axis", "column"), sample.root), **mean}, coords, attrs
        )
    coords["observation"] = storable(sample.rows)
    return xr.Dataset({"X": (("observation", "column"), sample.data)}, coords, attrs)


def from_dataset(data: xr.Dataset) -> Sample:
    """The inverse of `to_dataset`."""
    columns, n, exact = data.indexes["column"], int(data.attrs["n"]), int(data.attrs["exact_rank"])
    if "X" in data:
        missing = np.isnan(data["X"].values)
        layout = Layout(missing) if missing.any() else None
        sample = from_array(data["X"].values, data.indexes["observation"], columns, layout)
    else:
        root = data["scatter_root"].values
        means = data["mean"].values if "mean" in data else np.zeros(len(columns))
        variances = (root**2).sum(axis=0) / n
        sample = Sample(n, columns, means, variances, root, means_known="mean" in data)
    return replace(sample, exact_rank=None if exact < 0 else exact)
