"""A checked multivariate sample, as an immutable record."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.deferred import xr
from bayesrank.core.labels import storable
from bayesrank.families.gaussian.coordinates import Solution
from bayesrank.families.gaussian.patterns import Layout, Patterns, complete_patterns, layout_of
from bayesrank.numerics.linalg import column_means, triangular_root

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
    origin: Solution | None = None  #: of a resample: what it was drawn from, where a refit starts

    def __post_init__(self) -> None:
        for array in (self.means, self.variances, self.root, self.data):
            if array is not None:
                array.flags.writeable = False

    @property
    def p(self) -> int:
        return len(self.means)

    @property
    def seen(self) -> FloatArray:
        """How many values each column has."""
        absent = 0 if self.layout is None else self.layout.gaps
        return np.full(self.p, float(self.n)) - absent

    def row_counts(self, columns: int | None = None) -> IntArray:
        """How often each distinct row occurs, judged by the first ``columns``."""
        if self.data is None:
            return np.ones(self.n, dtype=np.int64)
        weights = (np.cos(np.arange(self.p) ** 1.5) / np.sqrt(self.variances))[:columns]
        return np.unique(np.nansum(self.data[:, :columns] * weights, axis=1), return_counts=True)[1]

    def patterns(self, scale: FloatArray) -> Patterns:
        """The sufficient statistics of the centred data over ``scale``."""
        if self.layout is None or self.data is None:
            return complete_patterns(self.root / scale, self.n)
        return self.layout.patterns((self.data - self.means) / scale)


def from_array(
    data: FloatArray, rows: Any, columns: Any, layout: Layout | None, origin: Solution | None = None
) -> Sample:
    """Reduce data that need no checks."""
    n, p = data.shape
    if layout is None:
        means, filled, seen = column_means(data), data, n
    else:
        means, seen = np.nanmean(data, axis=0), n - layout.gaps
        filled = np.where(layout.missing, means, data)
    root = triangular_root(filled, means) if n > p else filled - means
    variances = np.einsum("ij,ij->j", root, root) / seen
    return Sample(n, columns, means, variances, root, rows, data, layout, origin=origin)


def to_dataset(sample: Sample) -> xr.Dataset:
    """The rows or, if only their covariance is known, a root of their scatter."""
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
        layout = layout_of(np.isnan(data["X"].values))
        sample = from_array(data["X"].values, data.indexes["observation"], columns, layout)
    else:
        root = data["scatter_root"].values
        means = data["mean"].values if "mean" in data else np.zeros(len(columns))
        variances = (root**2).sum(axis=0) / n
        sample = Sample(n, columns, means, variances, root, means_known="mean" in data)
    return replace(sample, exact_rank=None if exact < 0 else exact)
