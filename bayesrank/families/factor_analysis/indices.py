"""How well a factor model reproduces the correlations, by the indices that referees ask for."""

import numpy as np
from scipy.special import chdtrc, chndtrinc

from bayesrank.core.arrays import FloatArray
from bayesrank.protocols.family import SaturatedTest


def exact_fit(test: SaturatedTest | None, null: SaturatedTest | None, n: int) -> dict[str, float]:
    """The indices made from χ², as lavaan defines them. ``null`` is the test of no factors."""
    names = ("chi2", "df", "p", "rmsea", "rmsea_lower", "rmsea_upper", "cfi", "tli")
    found = dict.fromkeys(names, np.nan)
    if test is None or null is None:
        return found
    chi2, df = test.statistic, test.df
    excess, most = max(chi2 - df, 0), max(chi2 - df, null.statistic - null.df)
    found |= {"chi2": chi2, "df": df, "cfi": 1 - excess / most if excess else 1.0}
    if df > 0:
        p, ratio = chdtrc(df, chi2), null.statistic / null.df
        # The ends of the 90% interval are the noncentralities that make χ² a 5% tail.
        ends = (chndtrinc(chi2, df, below) if 1 - p > below else 0 for below in (0.95, 0.05))
        found |= zip(names[3:6], np.sqrt(np.r_[excess, *ends] / (n * df)), strict=True)
        found |= {"p": p, "tli": (ratio - chi2 / df) / (ratio - 1) if ratio > 1 else np.nan}
    return found


def srmr(observed: FloatArray, fitted: FloatArray) -> float:
    """The root mean square of the standardised residuals, on and below the diagonal."""
    sds = np.sqrt(observed.diagonal())
    residuals = ((observed - fitted) / np.outer(sds, sds))[np.tril_indices(len(sds))]
    return float(np.sqrt(np.mean(residuals**2)))


def kmo(covariance: FloatArray) -> float:
    """Kaiser, Meyer and Olkin's: the squared correlations, against those plus the partial ones."""
    plain, partial = (
        (np.triu(correlations(matrix), 1) ** 2).sum()
        for matrix in (covariance, np.linalg.inv(covariance))
    )
    return float(plain / (plain + partial)) if plain else np.nan


def correlations(covariance: FloatArray) -> FloatArray:
    """Of a covariance matrix, or of each in a stack."""
    sds = np.sqrt(np.einsum("...ii->...i", covariance))
    return np.asarray(covariance / sds[..., None] / sds[..., None, :])
