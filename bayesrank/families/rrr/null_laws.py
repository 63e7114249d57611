"""Null laws and small-sample corrections for reduced rank regression.

``n`` is the number of rows or, where cells are empty, the number that the data are worth.
"""

import numpy as np
from scipy.special import chdtrc, fdtrc, gammainc, gammaincc

from bayesrank.core.arrays import FloatArray
from bayesrank.families.rrr.observations import Design
from bayesrank.numerics.roots import canonical_root, wishart_root
from bayesrank.protocols.family import PivotalLaw, SaturatedTest

#: The mean, log variance and skewness of Tracy and Widom's law, and the terms of `largest_root_p`.
#: Those were fitted to draws of the exact law for 400 shapes, whose levels then lay from 0.042 to
#: 0.057 at α = 0.05. Without them the level fell to 0.03.
_MOMENTS = np.array(
    [
        [-1.2065, -0.17, -0.29, 0.06, -0.48, 0.52, 0.67],
        [0.4749, 0.2, 0.2, -0.3, 1.19, -1.24, -0.61],
        [0.2935, -0.34, -0.74, 0.12, -1.17, 1.71, 0.77],
    ]
)


def next_rank_law(design: Design, n: int, rank: int) -> PivotalLaw:
    """With ``rank`` clear components set aside, what is left is a regression of pure noise."""
    (m, q), dof = design.shape, design.dof + n - len(design.rows)
    if design.full:
        return PivotalLaw(_full, (m - rank, q - rank, dof, n))
    if design.known_sd is None:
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


def saturated(design: Design, n: int, rank: int, statistic: float) -> SaturatedTest:
    """Rao's (1951) F for full noise, the usual F for isotropic noise, and χ² for known noise."""
    (m, q), dof = design.shape, design.dof + n - len(design.rows)
    df = (m - rank) * (q - rank)
    if design.known_sd is not None or df == 0:
        return SaturatedTest(statistic, df, statistic, chdtrc(df, statistic))
    if design.full:
        log_ratio, multiplier = statistic / n, dof + (m - q - 1) / 2
        spread = (m - rank) ** 2 + (q - rank) ** 2 - 5
        power = np.sqrt((df**2 - 4) / spread) if spread > 0 else 1.0
    else:
        log_ratio, multiplier, power = statistic / (n * q), dof * q + df / 2 - 1, 1.0
    error_df = multiplier * power - df / 2 + 1
    p = fdtrc(df, error_df, np.expm1(log_ratio / power) * error_df / df)
    return SaturatedTest(statistic, df, multiplier * log_ratio, p)


def largest_root_p(gains: FloatArray, m: int, q: int, dof: int) -> FloatArray:
    """The p-values of `next_rank_law` for full noise and every rank, with nothing simulated.

    The log of the largest root is nearly Tracy–Widom (Johnstone 2008, theorem 1). Here it has the
    gamma law with three moments corrected for small sides. A single root has Fisher's law exactly.
    """
    m_left, q_left = m - np.arange(len(gains)), q - np.arange(len(gains))
    small, large, total = np.minimum(m_left, q_left), np.maximum(m_left, q_left), dof + m_left - 1
    gamma, phi = (2 * np.arcsin(np.sqrt((side - 0.5) / total)) for side in (small, large))
    centre = 2 * np.log(np.tan((phi + gamma) / 2))
    scale = np.cbrt(16 / total**2 / (np.sin(phi + gamma) ** 2 * np.sin(phi) * np.sin(gamma)))
    score = (np.log(gains + 1e-300) - centre) / scale
    t, u = np.maximum(small, 2) ** (-2 / 3), (dof - q_left + 1.0) ** (-2 / 3)
    even = t * np.sqrt(small / large)
    mean, log_variance, skew = _MOMENTS @ [np.ones(len(t)), t, even, t * t, t * even, u, t * u]
    order = 4 / np.maximum(skew**2, 1e-6)
    shift = np.sqrt(order) * (score - mean) / np.exp(log_variance / 2)
    right, left = (np.maximum(order + side * shift, 0) for side in (1, -1))
    tail = np.where(skew > 0, gammaincc(order, right), gammainc(order, left))
    within = dof + m_left - large
    return np.where(small == 1, fdtrc(large, within, gains * within / large), tail)
