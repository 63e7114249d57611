"""Null laws and small-sample corrections for reduced rank regression.

``n`` is the number of rows or, where cells are empty, the number that the data are worth.
"""

import numpy as np
from scipy.special import chdtrc, fdtrc, gammaincc

from bayesrank.core.arrays import FloatArray
from bayesrank.families.rrr.observations import Design
from bayesrank.numerics.roots import canonical_root, wishart_root
from bayesrank.protocols.family import PivotalLaw, SaturatedTest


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

    The log of the largest root is nearly Tracy–Widom (Johnstone 2008, theorem 1), which is nearly
    a gamma law (Chiani 2014). A single root has Fisher's law exactly.
    """
    m_left, q_left = m - np.arange(len(gains)), q - np.arange(len(gains))
    small, large, total = np.minimum(m_left, q_left), np.maximum(m_left, q_left), dof + m_left - 1
    gamma, phi = (2 * np.arcsin(np.sqrt((side - 0.5) / total)) for side in (small, large))
    centre = 2 * np.log(np.tan((phi + gamma) / 2))
    scale = np.cbrt(16 / total**2 / (np.sin(phi + gamma) ** 2 * np.sin(phi) * np.sin(gamma)))
    score = (np.log(gains + 1e-300) - centre) / scale
    within = dof + m_left - large
    return np.where(
        small == 1,
        fdtrc(large, within, gains * within / large),
        gammaincc(46.446, np.maximum(score + 9.84801, 0) / 0.186054),
    )
