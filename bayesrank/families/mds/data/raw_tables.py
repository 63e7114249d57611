"""Dissimilarities computed from a table with a row for each object."""

from typing import Any

import numpy as np

from bayesrank.core.errors import InputError, listing, named
from bayesrank.core.labels import pick
from bayesrank.data.inputs import as_table
from bayesrank.families.mds.data.judgements import Ratings, check_objects
from bayesrank.families.mds.data.matrices import dissimilarities
from bayesrank.families.mds.geometry import pair_number

#: Metrics for amounts, which mean nothing once a value is negative.
_OF_AMOUNTS = ("braycurtis", "jensenshannon")


def from_rows(data: Any, metric: Any) -> Ratings:
    """``metric`` is a name or a function that SciPy's ``pdist`` accepts."""
    from scipy.spatial.distance import pdist

    table = as_table("X", data)
    x, m = table.values, len(table.values)
    check_objects(m, m * (m - 1) // 2)
    if (bad := ~np.isfinite(x)).any():
        raise InputError(
            f"X has empty or infinite cells in {named('column', pick(table.columns, bad.any(0)))}. "
            "Distances need every cell: fill them in, or drop those columns or rows."
        )
    if metric in _OF_AMOUNTS and x.min() < 0:
        columns = named("column", pick(table.columns, (x < 0).any(axis=0)))
        raise InputError(f"The metric {metric!r} is for amounts, and X is negative in {columns}.")
    try:
        with np.errstate(all="ignore"):
            values = pdist(x, metric)
    except (ValueError, TypeError, np.linalg.LinAlgError) as error:
        raise InputError(
            f"SciPy's pdist cannot use `metric`={metric!r} on X: {str(error).rstrip('.')}. "
            "Usual ones are 'euclidean', 'seuclidean', 'braycurtis', 'jaccard' and 'correlation'."
        ) from None
    a, b = np.triu_indices(m, 1)
    if (undefined := ~np.isfinite(values)).any():
        counts = np.bincount(np.r_[a[undefined], b[undefined]], minlength=m)
        raise InputError(
            f"The metric {listing([metric])} is not defined for "
            f"{named('row', pick(table.rows, counts == counts.max()))} of X. Drop any rows or "
            "columns that are all zero or constant."
        )
    ratings = Ratings(table.rows, [0], pair_number(a, b), np.zeros(len(a), np.int64), values)
    return dissimilarities(ratings, np.zeros(1), False, 0)
