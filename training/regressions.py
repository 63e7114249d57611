"""Regressions of known rank, with the blemishes of real rows mixed at random."""

from typing import NamedTuple

import numpy as np
from scipy import signal, stats

KINDS = (
    "clean",
    "uneven",
    "uneven_by_response",
    "heavy_cells",
    "heavy_rows",
    "skewed",
    "outliers",
    "series",
    "mixed_series",
    "seasonal",
    "volatility",
    "walks",
    "clusters",
    "groups",
    "random_slopes",
    "categories",
    "empty_cells",
)


class Drawn(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    options: dict
    rank: int


def _between(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _filtered(z, rhos, lag=1):
    columns = zip(z.T, np.broadcast_to(rhos, z.shape[1]), strict=True)
    return np.transpose(
        [
            signal.lfilter([np.sqrt(1 - r * r)], np.r_[1, np.zeros(lag - 1), -r], c)
            for c, r in columns
        ]
    )


def _frame(rng, size, rank):
    return np.linalg.qr(rng.normal(size=(size, size)))[0][:, :rank]


def _rows(kind, rng, x, e):
    """The blemished predictors and noise, their groups, and what the blemish costs in variance."""
    (n, m), q, groups, cost = x.shape, e.shape[1], None, 1.0
    if kind == "uneven":
        size = rng.choice(
            [np.exp(0.4 * x[:, -1]), 0.3 + np.abs(x[:, 0]), 1 + 2.0 * (x[:, 0] > 0.5)]
        )
        e = e * (size / np.sqrt(np.mean(size**2)))[:, None]
    elif kind == "uneven_by_response":
        e = e * np.sqrt(0.3 + 0.7 * x[:, rng.integers(0, m, q)] ** 2)
    elif kind == "heavy_cells":
        x, e = rng.standard_t(4, x.shape) / np.sqrt(2), rng.standard_t(3, e.shape) / np.sqrt(3)
    elif kind == "heavy_rows":
        size = rng.lognormal(0, rng.uniform(0.3, 0.6), (n, 1))
        x, e = x * size ** rng.integers(2), e * size
    elif kind == "skewed":
        x = np.exp(0.6 * x) / 0.8
        e = (np.exp(0.8 * e) - np.exp(0.32)) / 1.3 * np.sqrt(x[:, :1] / 1.5)
    elif kind == "outliers":
        rows = rng.choice(n, rng.integers(1, n // 40 + 2), replace=False)
        x[rows] *= rng.choice([1, 4, 10])
        e[rows] *= _between(rng, 4, 50)
    elif kind in ("series", "seasonal"):
        rho, lag = rng.uniform(0.2, 0.95), 1 if kind == "series" else rng.choice([4, 12])
        rho = rho if lag == 1 else 0.6 * rho
        x, e = _filtered(x, rho, lag), _filtered(e, rho, lag)
    elif kind == "mixed_series":
        x, e = _filtered(x, rng.uniform(0, 0.95, m)), _filtered(e, rng.uniform(-0.3, 0.95, q))
        cost = 1.5
    elif kind == "volatility":
        size = np.exp(0.5 * _filtered(rng.normal(size=(n, 1)), 0.95))
        x, e = x * size, e * size
    elif kind == "walks":
        wander = rng.random(q) < rng.choice([0.5, 1])
        x, e, cost = x.cumsum(axis=0), np.where(wander, e.cumsum(axis=0), e), 2.0
    elif kind in ("clusters", "groups", "random_slopes"):
        count = max(int(n / _between(rng, 2, 25)), 12)
        groups, share = np.sort(rng.integers(0, count, n)), rng.uniform(0.1, 0.8)
        x, e = (
            np.sqrt(1 - s) * z + np.sqrt(s) * rng.normal(size=(count, z.shape[1]))[groups]
            for z, s in ((x, rng.uniform(0.1, 0.9, m)), (e, share))
        )
        cost = 1.5
        if kind == "random_slopes":
            e = e + np.einsum(
                "ij,ijk->ik", x, rng.normal(0, 0.6 / np.sqrt(m), (count, m, q))[groups]
            )
            cost += 0.3 * n / count / m
        order = np.arange(n) if kind == "clusters" else rng.permutation(n)
        x, e, groups = x[order], e[order], None if kind == "clusters" else groups[order]
    elif kind == "categories":
        shares = rng.uniform(0.08, 0.5, m)
        x = (x < stats.norm.ppf(shares)) / np.sqrt(shares * (1 - shares))
        e = e * (1 + (x[:, :1] > 0) * rng.uniform(0, 1))
    return x, e, groups, cost


def regression(rng, kind=None, strength=None, sizes=(40, 4000)):
    """The weakest component is ``strength`` times the noise's largest: by default, about twice."""
    kind = kind or (rng.choice(KINDS) if rng.random() < 0.7 else "clean")
    n = int(_between(rng, *sizes))
    m, q = (int(_between(rng, 2, min(most, n / 5))) for most in (40, 20))
    rank = int(rng.integers(0, min(m, q, 7) + 1))
    x, e, groups, cost = _rows(kind, rng, rng.normal(size=(n, m)), rng.normal(size=(n, q)))
    edge = (np.sqrt(m - rank + 1) + np.sqrt(q - rank + 1)) * np.sqrt(cost / (n - m - q))
    weakest = edge * (strength or max(rng.lognormal(np.log(2.2), 0.6), 0.7))
    steps = rng.exponential(_between(rng, 0.1, 1.3), rank) * (np.arange(rank) > 0)
    values = weakest * np.exp(steps.cumsum().clip(max=4))
    y = x @ (_frame(rng, m, rank) * values) @ _frame(rng, q, rank).T + e
    options = {} if groups is None else {"groups": groups}
    if rng.random() < 0.2:
        options["controls"] = z = x[:, :1] + rng.normal(size=(n, 2))
        y = y + z @ rng.normal(size=(2, q))
    y = y @ (np.eye(q) + rng.normal(0, 0.4 / np.sqrt(q), (q, q)))
    if kind == "empty_cells":
        # More cells are empty where the first predictor is high.
        share = rng.uniform(0.02, min(0.25, n / (m + q) / 40))
        y[rng.random(y.shape) < 2 * share * stats.norm.cdf(x[:, :1])] = np.nan
    return Drawn(x, y, options, rank)


def wide(rng, n=None, m=None, kind=None, strength=None):
    """At least as many predictors as rows, correlated as neighbours or through factors."""
    n = n or int(_between(rng, 40, 250))
    m, q = m or int(n * _between(rng, 1, 4)), int(_between(rng, 2, 25))
    kind, rank = kind or rng.choice(["independent", "neighbours", "factors"]), rng.integers(0, 5)
    x, rank = rng.normal(size=(n, m)), int(rank % (q + 1))
    if kind == "neighbours":
        x = _filtered(x.T, rng.uniform(0.5, 0.95)).T
    elif kind == "factors":
        count = rng.integers(5, 20)
        x = 0.5 * x + rng.normal(size=(n, count)) @ rng.normal(size=(count, m)) / np.sqrt(count)
    steps = rng.exponential(0.25, rank) * (np.arange(rank) > 0)
    values = (strength or rng.lognormal(np.log(2.0), 0.5)) * np.exp(steps.cumsum())
    noise = rng.normal(size=(n, q))
    if rng.random() < 0.4:
        noise = _filtered(noise.T, rng.uniform(0, 0.6)).T
    return Drawn(x, x @ (_frame(rng, m, rank) * values) @ _frame(rng, q, rank).T + noise, {}, rank)
