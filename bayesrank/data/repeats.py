"""Finding equal rows in one pass."""

import numpy as np

from bayesrank.core.arrays import FloatArray


def digests(data: FloatArray, scales: FloatArray | float = 1.0) -> FloatArray:
    """A number for each row, which equal rows share. ``scales`` keep any column from swamping."""
    weights = np.cos(np.arange(data.shape[1]) ** 1.5) / scales
    sums = np.einsum("ij,j->i", data, weights)
    gaps = np.isnan(sums)
    sums[gaps] = np.einsum("ij,j->i", np.nan_to_num(data[gaps], nan=np.pi), weights)
    return np.asarray(sums)
