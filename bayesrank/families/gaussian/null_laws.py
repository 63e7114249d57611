"""Null laws for probabilistic PCA on complete, unstandardised data, and a bound for the rest."""

import numpy as np
from scipy.special import digamma, gammaincc, polygamma

from bayesrank.core.arrays import FloatArray
from bayesrank.numerics.roots import wishart_root


def next_rank(rng: np.random.Generator, count: int, dof: int, width: int, n: int) -> FloatArray:
    """`lr_next` for ``dof × width`` pure noise. It depends on the top eigenvalue over the trace."""
    top, trace = wishart_root(rng, count, dof, width)
    share = top / trace
    return -n * (np.log(width * share) + (width - 1) * np.log(width * (1 - share) / (width - 1)))


def next_rank_bound(rng: np.random.Generator, count: int, *shape: int) -> FloatArray:
    """For factor analysis, or with empty cells. A slow test checks that the factor is enough."""
    return 1.5 * next_rank(rng, count, *shape)


def sphericity_p(log_ratio: float, dof: int, width: int) -> float:
    """The tail of −log of Mauchly's criterion, by the gamma law with its exact mean and variance.

    This agrees with Bartlett's χ² in large samples, and stays accurate as ``width`` nears ``dof``.
    """
    halves, total = (dof - np.arange(width)) / 2, dof * width / 2
    mean = width * (digamma(total) - np.log(width)) - digamma(halves).sum()
    variance = polygamma(1, halves).sum() - width**2 * polygamma(1, total)
    return float(gammaincc(mean**2 / variance, log_ratio * mean / variance))
