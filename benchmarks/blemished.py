"""Tables with a known number of major dimensions and one fault of real data each.

The learned rules were not fitted on these, and they share no code with training/.
"""

import numpy as np
from scipy import linalg, stats

#: Kinds whose rank is exact, so that the robust test has a true null.
SURVEYS = {
    "clean": True,
    "five-point items": True,
    "binary items": True,
    "careless rows": True,
    "heavy tails": True,
    "clusters, as `groups`": True,
    "empty cells": True,
    "minor factors": False,
    "similar items": False,
    "wording factor": False,
}
MATRICES = {
    "clean": True,
    "unequal columns": True,
    "unequal rows": True,
    "heavy tails": True,
    "outlying cells": True,
    "outlying rows": True,
    "time series": True,
    "smooth noise": True,
    "counts": False,
    "minor components": False,
}


def survey(kind, rng):
    """Items, the options for the family, and the number of scales."""
    scales, n = rng.integers(1, 7), round(10 ** rng.uniform(2.4, 3.6))
    lengths = rng.integers(4, 11, scales) + 2 * (scales == 1)
    pattern = linalg.block_diag(*(rng.uniform(0.45, 0.75, (m, 1)) for m in lengths))
    p, shared = len(pattern), rng.uniform(0, 0.5)
    traits = np.sqrt(1 - shared) * rng.normal(size=(n, scales))
    traits += np.sqrt(shared) * rng.normal(size=(n, 1))
    noise, options = rng.normal(size=(n, p)), {}
    if kind == "minor factors":
        noise += rng.normal(size=(n, 30)) @ rng.normal(0, 0.08, (30, p))
    if kind == "similar items":
        for pair in rng.choice(p, (1 + p // 12, 2), replace=False):
            noise[:, pair] += rng.normal(0, 0.6, (n, 1))
    if kind == "wording factor":
        noise += rng.normal(0, 0.28, (n, 1)) * rng.choice([-1, 1], p)
    if kind.startswith("clusters"):
        options["groups"] = groups = rng.integers(0, n // 8, n)
        noise += rng.normal(0, 0.6, (n // 8, p))[groups]
    x = traits @ pattern.T + noise / noise.std() * np.sqrt(1 - (pattern**2).sum(axis=1))
    if kind == "heavy tails":
        x *= rng.lognormal(0, 0.4, (n, 1))
    if kind == "binary items":
        x = 1.0 * (stats.norm.cdf(x) > rng.uniform(0.15, 0.85, p))
    if kind in ("five-point items", "careless rows", "empty cells"):
        x = np.clip(np.round(1.2 * x + rng.uniform(2, 4, p)), 1, 5)
    if kind == "careless rows":
        x[: n // 25] = rng.integers(1, 6, (n // 25, p))
    if kind == "empty cells":
        x[rng.random(x.shape) < 0.1] = np.nan
    return x, options, scales


def matrix(kind, rng):
    """Measurements, the options for the family, and the number of components."""
    n, p = round(10 ** rng.uniform(2, 3.2)), round(10 ** rng.uniform(1.2, 2.4))
    rank, noise = rng.integers(kind == "minor components", min(7, p // 4)), rng.normal(size=(n, p))
    weakest = (1 + 5 * np.sqrt(p / n)) * (3 if kind in ("time series", "smooth noise") else 1)

    def components(variances):
        axes = np.linalg.qr(rng.normal(size=(p, len(variances))))[0]
        return rng.normal(0, np.sqrt(variances), (n, len(variances))) @ axes.T

    signal = components(weakest * 1.5 ** np.arange(rank))
    if kind == "unequal columns":
        noise *= rng.uniform(0.3, 1.5, p)
    if kind == "unequal rows":
        noise *= rng.uniform(0.3, 1.5, (n, 1))
    if kind == "heavy tails":
        noise = rng.standard_t(3.5, (n, p)) / 1.5
    if kind == "outlying cells":
        noise[rng.random((n, p)) < 0.003] += 20
    if kind == "outlying rows":
        noise[:3] *= 12
    if kind == "time series":
        noise = linalg.cholesky(linalg.toeplitz(0.6 ** np.arange(n)), lower=True) @ noise
    if kind == "smooth noise":
        noise = noise @ linalg.cholesky(linalg.toeplitz(0.3 ** np.arange(p)))
    if kind == "minor components":
        signal = 3 * signal + components(weakest / np.arange(1, 9))
    if kind == "counts":
        means = rng.uniform(2, 30, p) * np.exp(0.35 * signal + 0.2 * noise)
        return 1.0 * rng.poisson(means), {}, rank
    return signal + noise, {}, rank
