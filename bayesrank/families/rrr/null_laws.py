"""Null laws and small-sample corrections for reduced rank regression."""

import numpy as np
from scipy.special import chdtrc, fdtrc

from bayesrank.core.arrays import FloatArray
from bayesrank.families.rrr.data import Regression
from bayesrank.numerics.roots import canonical_root, wishart_root
from bayesrank.protocols.family import PivotalLaw, SaturatedTest


def next_rank_law(regression: Regression, rank: int) -> PivotalLaw:
    """With ``rank`` clear components set aside, what is left is a regression of pure noise."""
    (m, q), n, dof = regression.shape, regression.n, regression.dof
    if regression.full:
        return PivotalLaw(_full, (m - rank, q - rank, dof, n))
    if regression.known_sd is None:
        return PivotalLaw(_isotropic, (m - rank, q - rank, dof * q, n * q))
    return PivotalLaw(_known, (m - rank, q - rank))


def _full(rng: np.random.Generator, count: int, m: int, q: int, dof: int, n: int) -> FloatArray:
    return -n * np.log1p(-canonical_root(rng, count, dof + m, m, q).clip(max=1 - 1e-16))


def _isotropic(
    rng: np.random.Generator, count: int, m: int, q: int, dof: int, cells: int
) -> FloatArray:
    top, trace = wishart_root(rng, count, m, q)
    return -cells * np.log1p(-top / (trace + rng.chisquare(dof, count)))


def _known(rng: np.random.Generator, count: int, m: int, q: int) -> FloatArray:
    return wishart_root(rng, count, m, q)[0]


def saturated(regression: Regression, rank: int) -> SaturatedTest:
    """Rao's (1951) F for full noise, the usual F for isotropic noise, and χ² for known noise."""
    (m, q), n, dof = regression.shape, regression.n, regression.dof
    statistic = 2 * (regression.logliks[-1] - regression.logliks[rank])
    df = (m - rank) * (q - rank)
    if regression.known_sd is not None or df == 0:
        return SaturatedTest(statistic, df, statistic, chdtrc(df, statistic))
    if regression.full:
        log_ratio, multiplier = statistic / n, dof + (m - q - 1) / 2
        spread = (m - rank) ** 2 + (q - rank) ** 2 - 5
        power = np.sqrt((df**2 - 4) / spread) if spread > 0 else 1.0
    else:
        log_ratio, multiplier, power = statistic / (n * q), dof * q + df / 2 - 1, 1.0
    error_df = multiplier * power - df / 2 + 1
    p = fdtrc(df, error_df, np.expm1(log_ratio / power) * error_df / df)
    return SaturatedTest(statistic, df, multiplier * log_ratio, p)
