"""Each factor as a scale: its items, and how reliable their sum and its scores are."""

from typing import Any

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.families.factor_analysis.indices import correlations
from bayesrank.families.gaussian.counting.scales import SALIENT


def members(pattern: FloatArray, general: bool) -> Any:
    """(item, factor): whether that is the item's largest loading, and a salient one.

    A ``general`` first factor has every item with a salient loading, and takes none from the rest.
    """
    sizes = np.abs(pattern)
    rivals = sizes[:, general:].max(axis=1, keepdims=True, initial=0)
    own = (sizes >= rivals) & (sizes >= SALIENT)
    if general:
        own[:, 0] = sizes.max(axis=1) >= SALIENT
    return own


def scales(
    pattern: FloatArray,
    phi: FloatArray,
    noise: FloatArray,
    covariance: FloatArray,
    general: bool,
) -> dict[str, Any]:
    """``phi`` holds the factors' correlations, and ``covariance`` is the items' own.

    Items are standardised, and reversed where they load negatively.
    """
    own, structure = members(pattern, general), pattern @ phi
    keys, counts = own * np.sign(pattern), own.sum(axis=0)
    common = structure @ pattern.T

    def of_sums(matrix: FloatArray) -> FloatArray:
        return np.where(counts > 1, (keys * (matrix @ keys)).sum(axis=0), np.nan)

    def alpha(matrix: FloatArray) -> FloatArray:
        rest = 1 - matrix.diagonal() @ own / of_sums(matrix)
        return np.asarray(counts / np.maximum(counts - 1, 1) * rest)

    fitted = common + np.diag(noise)
    found = {"items": counts, "omega": of_sums(common) / of_sums(fitted)}
    if general:
        found["omega_hierarchical"] = (keys * pattern).sum(axis=0) ** 2 / of_sums(fitted)
    return found | {
        "alpha": alpha(correlations(covariance)),
        "raw_alpha": alpha(covariance),
        "determinacy": np.sqrt((structure * np.linalg.solve(fitted, structure)).sum(axis=0)),
    }
