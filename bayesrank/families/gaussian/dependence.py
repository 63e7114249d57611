"""Refusing columns that follow from others, and recognising data with no noise at all."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import lapack

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError, listing, named
from bayesrank.families.gaussian.sample import Sample, completed, from_array
from bayesrank.families.residuals import sample_rows
from bayesrank.numerics.linalg import DEPENDENT, column_means, first_dependence, triangular_root


def without_dependence(sample: Sample, name: str) -> Sample:
    """Refuse redundant columns. Data that lie wholly in a smaller subspace are an exact fit."""
    if sample.data is not None and not sample.fixed_sum and _has_fixed_sum(sample):
        # An exact rank is one whatever the rows sum to, and any other dependence is still refused.
        less = from_array(sample.data[:, :-1], sample.rows, sample.columns[:-1], None)
        exact = without_dependence(replace(less, fixed_sum=True), name).exact_rank
        return completed(sample) if exact is None else replace(sample, exact_rank=exact)
    root, count, p = sample.root, sample.n, sample.p
    if sample.layout is not None and sample.data is not None:
        whole_rows = sample.data[~sample.layout.missing.any(axis=1)]
        count = len(whole_rows)
        if count <= p + 1:
            return sample
        root = triangular_root(whole_rows, column_means(whole_rows))
    if count > p:
        involved = first_dependence(root)
        if len(involved) == 0:
            _refuse_rounded_scores(sample, root, name)
        if len(involved) == 0 or not _holds_throughout(sample, involved):
            return sample
    else:
        # Cholesky's pivots show a full rank at a fraction of the cost of the singular values.
        scaled = root / np.sqrt(sample.variances)
        gram = scaled @ scaled.T
        if lapack.dpstrf(gram.T, 1e-11 * gram.trace(), overwrite_a=1)[2] >= count - 1:
            return sample
    sds = np.sqrt(sample.variances)
    _, values, axes = np.linalg.svd(root / sds, full_matrices=False)
    rank = int(np.count_nonzero(values > 10 * DEPENDENT * values[0]))
    if count <= p:
        return replace(sample, exact_rank=rank) if rank < sample.row_kinds().max() else sample
    # In an exact fit every column follows from the others, and no column is a mere copy.
    leverage = (axes[:rank] ** 2).sum(axis=0)
    if rank == 1 or (rank < p - 1 and leverage.max() < 1 - 1e-9 and len(involved) > 2):
        return replace(sample, exact_rank=rank)
    raise _redundant(sample, involved, name, "a copy or a linear combination")


def _has_fixed_sum(sample: Sample) -> bool:
    """Shares that were saved with few decimals have one but for their rounding."""
    if sample.data is None or sample.layout is not None or sample.p < 4:
        return False
    spread = np.sum(sample.root.sum(axis=1) ** 2) / (sample.n * sample.p)
    share = spread / np.median(sample.variances)
    # Rounding to a step has the variance step² / 12.
    return bool(share < 1e-11 or (share < 1e-3 and spread < _last_digit(sample.data[:20]) ** 2 / 8))


def _redundant(sample: Sample, involved: Any, name: str, what: str) -> InputError:
    *others, dependent = (sample.columns[j] for j in involved)
    return InputError(
        f"In {name}, column {listing([dependent])} is {what} of "
        f"{named('column', others)}, so it has no noise of its own. Drop one of them."
    )


def _holds_throughout(sample: Sample, involved: Any) -> bool:
    """Whether a dependence among the complete rows also holds in every row that can show it."""
    if sample.layout is None or sample.data is None:
        return True
    block = sample.data[~sample.layout.missing[:, involved].any(axis=1)][:, involved]
    return len(first_dependence(triangular_root(block, column_means(block)))) > 0


def _refuse_rounded_scores(sample: Sample, root: FloatArray, name: str) -> None:
    """A scale's mean that was saved with two decimals has no noise but its rounding."""
    norms = np.linalg.norm(root, axis=0)
    near = np.flatnonzero(np.abs(root.diagonal()) < 0.05 * norms)
    if sample.data is None or not 0 < len(near) <= sample.p / 3:
        return
    j = near[0]
    weights = np.r_[np.linalg.solve(root[:j, :j], root[:j, j]), -1]
    involved = np.flatnonzero(np.abs(weights) * norms[: j + 1] > 0.02 * norms[j])
    if len(near) > 1 and len(involved) == j + 1:
        return  # every column follows from the others, as in data of low rank
    block = sample.data[sample_rows(sample.n)][:, involved]
    block = block[~np.isnan(block).any(axis=1)]
    if len(block) < 10 + 2 * len(involved):
        return
    block -= block.mean(axis=0)
    weights = np.r_[np.linalg.lstsq(block[:, :-1], block[:, -1])[0], -1]
    steps = np.array([_last_digit(column - column[0]) for column in block.T])
    rounded = steps == steps.min()
    if np.abs(block @ weights).max() < 0.75 * steps.min() * np.abs(weights[rounded]).sum():
        involved = involved[np.argsort(rounded, kind="stable")]
        raise _redundant(sample, involved, name, "a rounded mean or other linear combination")


def _last_digit(values: FloatArray) -> float:
    """The place of the last decimal that is used; 0 beyond the sixth."""
    places = (10.0**-digits for digits in range(7) if 10.0**-digits < 1.5 * np.ptp(values))
    return next((s for s in places if np.allclose(values / s, np.round(values / s), 0, 1e-3)), 0.0)
