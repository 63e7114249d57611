"""Quick looks at all rows of a long table."""

import numpy as np
from scipy.linalg import solve_triangular

from bayesrank.core.arrays import IntArray
from bayesrank.data.repeats import digests
from bayesrank.families.rrr.counting.cleaning import clean
from bayesrank.families.rrr.counting.order import wandering
from bayesrank.families.rrr.counting.weights import FAR, extreme_share
from bayesrank.families.rrr.data import Regression
from bayesrank.families.rrr.observations import Observations
from bayesrank.families.rrr.spaces import squares

#: A blemish that this many stretches of this many rows do not show is too slight to matter.
_STRETCHES, _LENGTH = 20, 500


def plainly_clean(regression: Regression) -> bool:
    """Whether a long table passes every check in a sample, and has no extreme row anywhere."""
    n, (m, q) = regression.n, regression.shape
    if n < 2 * _STRETCHES * _LENGTH or m + q > _LENGTH or not regression.full:
        return False
    starts = np.linspace(0, n - _LENGTH, _STRETCHES).astype(int)
    sample = regression.observations.columns((starts[:, None] + np.arange(_LENGTH)).ravel())
    if clean(sample, None).found or wandering(sample.x).any():
        return False
    root, step = regression.root, _STRETCHES * _LENGTH
    to_noise = solve_triangular(root, np.eye(len(root))[:, regression.y])
    parts = (
        regression.data[start : start + step] - regression.means for start in range(0, n, step)
    )
    return bool(max(squares(part @ to_noise).max() for part in parts) < FAR * extreme_share(n, q))


def copies(observations: Observations) -> IntArray:
    """The rows that repeat an earlier one, unless values are so coarse that chance does that."""
    data, design = observations.data, observations.design
    whole = digests(data)
    count = np.count_nonzero(np.diff(np.sort(whole))) + 1
    if (
        count == len(data)
        or count < 20
        or any(
            len(np.unique(digests(data[:, part]))) < 0.9 * count for part in (design.x, design.y)
        )
    ):
        return np.empty(0, dtype=np.int64)
    _, first, kinds = np.unique(whole, return_index=True, return_inverse=True)
    later = np.flatnonzero(first[kinds] != np.arange(len(data)))
    ours, theirs = (np.nan_to_num(data[rows]) for rows in (later, first[kinds[later]]))
    return later[(ours == theirs).all(axis=1)]
