"""A checked multivariate sample, as an immutable record."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.deferred import xr
from bayesrank.core.labels import storable
from bayesrank.data.repeats import digests
from bayesrank.families.gaussian.coordinates import Solution
from bayesrank.families.gaussian.patterns import Layout, Patterns, complete_patterns, layout_of
from bayesrank.numerics.linalg import column_means, triangular_root

#: Data with no noise get this much, relative to their spread, so that the likelihood is finite.
EXACT_NOISE = 1e-4


@dataclass(frozen=True, eq=False)
class Sample:
    """``root`` is any matrix whose cross-product is the scatter about ``means``.

    With missing cells it is that of the data with means in their place, which is only a start.
    With ``weights``, ``n`` is their effective size and every sum over the rows is weighted.
    """

    n: int
    columns: Any
    means: FloatArray
    variances: FloatArray
    root: FloatArray
    rows: Any = None
    data: FloatArray | None = None  #: None if only the covariance is known
    layout: Layout | None = None  #: None if no cell is missing
    empty_rows: tuple[tuple[int, Any], ...] = ()  #: the place and label of each that was left out
    exact_rank: int | None = None
    means_known: bool = True
    origin: Solution | None = None  #: of a resample: what it was drawn from, where a refit starts
    groups: IntArray | None = None  #: a number from 0 for each row
    #: If some columns were left out as constant: their values, among NaN for the other columns.
    constants: pd.Series | None = None
    fixed_sum: bool = False  #: see `completed`
    weights: FloatArray | None = None  #: positive, and they sum to ``n``
    questions: tuple[str, ...] = ()  #: one for each column, if any has one

    def __post_init__(self) -> None:
        for array in (self.means, self.variances, self.root, self.data):
            if array is not None:
                array.flags.writeable = False

    @property
    def p(self) -> int:
        return len(self.means)

    @property
    def n_rows(self) -> int:
        return self.n if self.data is None else len(self.data)

    @property
    def size(self) -> str:
        """How many observations there are, in words."""
        if self.data is None:
            return f"{self.n:,} observations (from a covariance matrix)"
        if self.weights is None:
            return f"{self.n:,} rows"
        return f"{self.n_rows:,} weighted rows (effective n {self.n:,})"

    @property
    def seen(self) -> FloatArray:
        """How many values each column has."""
        absent = 0 if self.layout is None else self.layout.gaps(self.weights)
        return np.full(self.p, float(self.n)) - absent

    def row_kinds(self) -> IntArray:
        """A number from 0 for each row, which equal rows share."""
        if self.data is None:
            return np.arange(self.n)
        return np.unique(digests(self.data, np.sqrt(self.variances)), return_inverse=True)[1]

    @property
    def constraint(self) -> FloatArray:
        """How a row is moved to give it a fixed sum: shares are rescaled, and the rest shifted."""
        amounts = self.data is not None and np.nanmin(self.data) >= 0
        return self.means if amounts else np.ones(self.p)

    def standardised_root(self) -> FloatArray:
        """A root of Pearson's correlations. Each pair's is scaled for the rows that lack it."""
        root = self.root / np.sqrt(self.variances * self.seen)
        if self.layout is None or self.p >= self.n:
            return np.asarray(root)
        present = (~self.layout.missing).astype(np.float64)
        together = (present.T if self.weights is None else present.T * self.weights) @ present
        shown = np.maximum(together, 1) / np.sqrt(np.outer(self.seen, self.seen))
        values, vectors = np.linalg.eigh(root.T @ root / shown)
        return np.asarray((vectors * np.sqrt(values.clip(0))).T)

    def patterns(self, scale: FloatArray) -> Patterns:
        """The sufficient statistics of the centred data over ``scale``."""
        if self.layout is None or self.data is None:
            return complete_patterns(self.root / scale, self.n)
        return self.layout.patterns((self.data - self.means) / scale, self.weights)


def from_array(
    data: FloatArray, rows: Any, columns: Any, layout: Layout | None, origin: Solution | None = None
) -> Sample:
    """Reduce data that need no checks."""
    n, p = data.shape
    if layout is None:
        means, filled, seen = column_means(data), data, n
    else:
        means, seen = np.nanmean(data, axis=0), n - layout.gaps()
        filled = np.where(layout.missing, means, data)
    root = triangular_root(filled, means) if n > p else filled - means
    variances = np.einsum("ij,ij->j", root, root) / seen
    return Sample(n, columns, means, variances, root, rows, data, layout, origin=origin)


def weighted(sample: Sample, weights: FloatArray, n: int) -> Sample:
    """The same rows with these weights, counting as ``n`` observations in all."""
    data, weights = np.asarray(sample.data), weights * (n / weights.sum())
    seen = n if sample.layout is None else n - sample.layout.gaps(weights)
    centred = np.nan_to_num(data - sample.means, copy=False)
    shift = weights @ centred / seen
    centred -= shift
    if sample.layout is not None:
        centred[sample.layout.missing] = 0
    centred *= np.sqrt(weights)[:, None]
    root = triangular_root(centred) if len(data) > sample.p else centred
    variances = np.einsum("ij,ij->j", root, root) / seen
    sample = replace(
        sample, n=n, means=sample.means + shift, variances=variances, root=root, weights=weights
    )
    return completed(sample) if sample.fixed_sum else sample


def usual_repeats(counts: IntArray) -> int:
    """How often a table was pasted, given its rows' counts. By chance, rows repeat unevenly."""
    usual = int(np.bincount(counts).argmax())
    return usual if len(counts) >= 10 and np.mean(counts % usual == 0) > 0.8 else 1


def completed(sample: Sample) -> Sample:
    """Rows with a fixed sum cannot vary in one direction, so their likelihood has no maximum.

    That direction gets the mean variance of the quieter half of the others, and so counts as noise.
    """
    root, direction = sample.root, sample.constraint
    if sample.n_rows > sample.p:
        values = np.linalg.svd(root / np.sqrt(direction), compute_uv=False)[:-1] ** 2
        row = direction * np.sqrt(values[len(values) // 2 :].mean() / direction.sum())
        root = triangular_root(np.vstack([root, row]))
    variances = np.einsum("ij,ij->j", root, root) / sample.n
    return replace(sample, root=root, variances=variances, fixed_sum=True)


def to_dataset(sample: Sample) -> xr.Dataset:
    """The rows or, if only their covariance is known, a root of their scatter."""
    attrs = {"n": sample.n, "exact_rank": -1 if sample.exact_rank is None else sample.exact_rank}
    coords = {"column": storable(sample.columns)}
    if sample.questions:
        coords["question"] = ("column", storable(sample.questions))
    if sample.data is None:
        mean = {"mean": ("column", sample.means)} if sample.means_known else {}
        return xr.Dataset(
            {"scatter_root": (("axis", "column"), sample.root), **mean}, coords, attrs
        )
    coords["observation"] = storable(sample.rows)
    arrays: dict[str, Any] = {"X": (("observation", "column"), sample.data)}
    if sample.groups is not None:
        arrays["groups"] = ("observation", sample.groups)
    if sample.weights is not None:
        arrays["weights"] = ("observation", sample.weights)
    if sample.empty_rows:
        places, labels = zip(*sample.empty_rows, strict=True)
        arrays["empty_places"], coords["empty_row"] = ("empty_row", list(places)), storable(labels)
    if sample.constants is not None:
        arrays["constants"] = ("given_column", sample.constants.to_numpy())
        coords["given_column"] = storable(sample.constants.index)
    return xr.Dataset(arrays, coords, attrs | {"fixed_sum": int(sample.fixed_sum)})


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
    empty = data["empty_places"].to_series() if "empty_places" in data else {}
    if "weights" in data:
        sample = weighted(sample, data["weights"].values, n)
    return replace(
        completed(sample) if data.attrs.get("fixed_sum") else sample,
        questions=tuple(map(str, data["question"].values)) if "question" in data else (),
        exact_rank=None if exact < 0 else exact,
        empty_rows=tuple((int(at), label) for label, at in empty.items()),
        groups=data["groups"].values if "groups" in data else None,
        constants=data["constants"].to_series().rename_axis(None) if "constants" in data else None,
    )
