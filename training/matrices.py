"""Simulated matrices of measurements, with the number of their major dimensions."""

import numpy as np

from training import questionnaires
from training.blemishes import (
    grouped,
    log_uniform,
    persistent,
    row_scales,
    varying,
    with_gaps,
    with_outliers,
)


def _shape(rng, least_rows=20):
    while True:
        n, p = int(log_uniform(rng, least_rows, 4000)), int(log_uniform(rng, 5, 700))
        if n * p * min(n, p) < 1e8:
            return n, p


def _rank(rng, n, p, least=0):
    most = min(n // 4, max(p // 3, 2), 30 if rng.random() < 0.12 else 9)
    return int(rng.integers(least, max(most, least) + 1))


def _axes(rng, p, k):
    w = rng.normal(size=(p, k))
    kind = rng.random()
    if kind < 0.12:
        w *= rng.random((p, k)) < max(0.3, 5 / p)
    elif kind < 0.22:
        w = persistent(w, rng.uniform(0.5, 0.99))
    elif kind < 0.32 and k:
        w[:, 0] = 1 + 0.4 * w[:, 0]
    return np.linalg.qr(w + 0.01 * rng.normal(size=(p, k)))[0]


def _scores(rng, n, k):
    z, kind = rng.normal(size=(n, k)), rng.random()
    if kind < 0.12 and 0 < k < n:  # k + 1 classes
        z = np.eye(k + 1)[rng.permutation(n) % (k + 1)] @ rng.normal(size=(k + 1, k)) + 0.1 * z
        return np.linalg.qr(z - z.mean(axis=0))[0] * np.sqrt(n)
    return rng.exponential(size=(n, k)) - 1 if kind < 0.2 else z


def _noise(rng, n, p, chance):
    """Noise with each blemish at this chance, and how much stronger a signal must then be."""
    has, e, cost = rng.random(6) < chance, rng.normal(size=(n, p)), 1.0
    if has[0]:
        df = rng.uniform(2.8, 7)
        e = rng.standard_t(df, (n, p)) * np.sqrt(1 - 2 / df)
    if has[1]:
        e = grouped(e, rng) if rng.random() < 0.3 else persistent(e, rng.uniform(0.15, 0.85))
        cost *= 2
    if has[2]:
        e, cost = persistent(e, rng.uniform(0.1, 0.6), axis=1), 1.8 * cost
    if has[3] or (has[4] and rng.random() < 0.5):
        e *= rng.lognormal(0, rng.uniform(0.1, 0.8), p)
    if has[4]:
        e *= row_scales(rng, n)
    return e / e.std(), cost, has[5]


def _signal(rng, n, p, k, weakest):
    spread = rng.uniform(0.3, 3.3) * (1 + 0.6 * (rng.random() < 0.15))
    sizes = weakest * np.exp(np.r_[0, rng.uniform(0, spread, k)][:k])
    return _scores(rng, n, k) * np.sqrt(sizes) @ _axes(rng, p, k).T


def spiked(rng):
    """An exact rank. The weakest dimension may be barely detectable, or far above the noise."""
    n, p = _shape(rng)
    k, clean = _rank(rng, n, p), rng.random() < 0.5
    e, cost, outliers = _noise(rng, n, p, 0 if clean else 0.22)
    times = (
        log_uniform(rng, 1.7 if clean else 2.2, 12)
        if rng.random() < 0.75
        else log_uniform(rng, 10, 1000)
    )
    x = _signal(rng, n, p, k, times * cost * (1 if clean else 1.3) * np.sqrt(p / n)) + e
    if not clean and rng.random() < 0.15:
        x *= row_scales(rng, n)
    if not clean and rng.random() < 0.3:
        x *= log_uniform(rng, 0.03, 30, p)
    return with_outliers(x, rng, 1) if outliers else x, k


def tailed(rng):
    """Major dimensions, a gap, and a tail of minor ones that fades into the noise."""
    n, p = _shape(rng, 35)
    k, count = _rank(rng, n, p, 1), min(n, p, int(log_uniform(rng, 3, 60)))
    if rng.random() < 0.5:
        tail = np.arange(1, count + 1) ** -rng.uniform(0.5, 2.2)
    else:
        tail = rng.uniform(0.45, 0.93) ** np.arange(count)
    tail *= log_uniform(rng, 1, 300) * np.sqrt(p / n)
    x = rng.normal(size=(n, count)) * np.sqrt(tail) @ _axes(rng, p, count).T
    weakest = (tail[0] + np.sqrt(p / n)) * log_uniform(rng, 3, 60)
    return x + _signal(rng, n, p, k, weakest) + _noise(rng, n, p, 0.3)[0], k


def _peaks(rng, length, k, widths):
    """A function from each row's shift to k curves of a few peaks."""
    count = int(rng.integers(1, 6))
    places, heights = rng.random((k, count, 1)), rng.uniform(0.2, 1, (k, count, 1))
    sds, grid = (
        log_uniform(rng, *widths) * rng.uniform(0.6, 1.6, (k, count, 1)),
        np.linspace(0, 1, length),
    )
    curves = heights * np.exp(-(((grid - places) / sds) ** 2) / 2)
    return curves.sum(axis=1), (curves * (grid - places) / sds).sum(axis=1)


def mixture(rng):
    """A precise instrument measures a few sources, with small departures from linearity."""
    n, p = _shape(rng)
    p += 8
    k = int(rng.integers(1, min(7, n // 5, p // 4) + 1))
    curves, slopes = _peaks(rng, p, k, (0.03, 0.2))
    amounts = _peaks(rng, n, k, (0.03, 0.15))[0].T if rng.random() < 0.5 else rng.random((n, k))
    amounts = amounts * log_uniform(rng, 0.25, 1, k)
    x = amounts @ curves
    weakest = np.linalg.svd(x - x.mean(axis=0), compute_uv=False)[k - 1]
    faults = [
        (amounts * persistent(rng.normal(size=(n, k)), rng.uniform(0, 0.9))) @ slopes,  # shifts
        x**2,  # saturation
        persistent(
            persistent(rng.normal(size=(n, p)), rng.uniform(0.5, 0.999), 1), rng.uniform(0, 0.99)
        ),
        rng.normal(size=(n, p)) * np.sqrt(x + 0.01 * x.max()),  # shot noise
    ]
    for fault in faults:
        if rng.random() < 0.65:
            size = np.linalg.norm(fault - fault.mean(axis=0), 2)
            x = x + fault * weakest / size / log_uniform(rng, 2.5, 40)
    x += _noise(rng, n, p, 0.2)[0] * weakest / (np.sqrt(n) + np.sqrt(p)) / log_uniform(rng, 3, 300)
    return x.T if rng.random() < 0.3 else x, k


def panel(rng):
    """Persistent factors of steeply falling size drive a few smooth series."""
    n, p = int(log_uniform(rng, 60, 1500)), int(log_uniform(rng, 6, 60))
    k, grid = int(rng.integers(1, min(5, p // 2) + 1)), np.linspace(0, 1, p) ** rng.uniform(0.5, 2)
    axes = np.linalg.qr(np.cos(np.pi * np.outer(grid, np.arange(k))))[0]
    sizes = log_uniform(rng, 2, 40, k).cumprod()[::-1]
    x = persistent(rng.normal(size=(n, k)), rng.uniform(0.7, 0.995)) * np.sqrt(sizes) @ axes.T
    e = persistent(
        persistent(rng.normal(size=(n, p)), rng.uniform(0, 0.8), 1), rng.uniform(0.2, 0.95)
    )
    e *= rng.lognormal(0, 0.4, p) * np.exp(
        rng.uniform(0, 0.6) * persistent(rng.normal(size=(n, 1)), 0.97)
    )
    return x + e / np.linalg.norm(e, 2) * np.sqrt(n * sizes[-1] / log_uniform(rng, 3, 30)), k


def counts(rng):
    """Counts whose means multiply or add, or genotypes of a few populations."""
    n, p = _shape(rng, 40)
    p, kind = p + 7, rng.random()
    k = _rank(rng, n, p, int(kind > 0.65))
    if kind < 0.65:
        weakest = log_uniform(rng, 0.7, 4) * max(np.sqrt(p / n), 0.3)
        logs = _signal(rng, n, p, k, weakest)
        logs *= min(1, 1.3 / (logs.std() + 1e-9))
        mean = rng.lognormal(rng.uniform(0, 3), rng.uniform(0.3, 1.3), p) * np.exp(logs.clip(-6, 6))
        shape = log_uniform(rng, 4, 100)
        return rng.poisson(mean * rng.gamma(shape, 1 / shape, (n, p))) * 1.0, k
    if kind < 0.85:
        mean = rng.gamma(rng.uniform(0.3, 2), 1, (n, k)) @ rng.gamma(rng.uniform(0.3, 2), 1, (k, p))
        return rng.poisson(mean / mean.mean() * log_uniform(rng, 2, 100)) * 1.0, k
    n, p, k = (
        int(log_uniform(rng, 40, 250)),
        int(log_uniform(rng, 310, 900)),
        int(rng.integers(1, 6)),
    )
    drift, base = log_uniform(rng, 0.04, 0.3, (k + 1, 1)), rng.uniform(0.05, 0.95, p)
    shares = rng.beta(base * (1 / drift - 1), (1 - base) * (1 / drift - 1))[np.arange(n) % (k + 1)]
    kin = rng.normal(0, rng.uniform(0, 0.4), (n, p))[rng.integers(0, n, n)]
    return rng.binomial(2, (shares + kin * np.sqrt(shares * (1 - shares))).clip(0, 1)) * 1.0, k


def variables(rng):
    """Different quantities in their own units, in correlated groups."""
    while True:
        x, (k, *_) = questionnaires.draw(rng)
        if len(np.unique(x[:40, 0])) > 15 and x.shape[1] <= 80:
            return x[:1500, rng.permutation(x.shape[1])] * log_uniform(rng, 0.1, 10, x.shape[1]), k


def graded(rng):
    """Dimensions that fade with no gap, as those of images and of many measured traits do. A major
    one is then worth more than one variable in the population (Guttman 1954)."""
    p = int(log_uniform(rng, 5, 60 if rng.random() < 0.6 else 400))
    n = int(log_uniform(rng, 40, 2000 if p < 150 else 400)) + 2 * min(p, 60)
    steps = np.arange(1, max(int(p * rng.uniform(0.3, 0.8)), 2) + 1)
    if rng.random() < 0.6:
        sizes = (steps + rng.choice([0, 0, 1, 3])) ** -rng.uniform(0.7, 2)
    else:
        sizes = rng.uniform(0.45, 0.85 if p < 30 else 0.92) ** steps
    w = _axes(rng, p, len(steps)) * np.sqrt(sizes / sizes.sum() * p)
    noise = np.sqrt(log_uniform(rng, 0.02, 0.8) * rng.lognormal(0, 0.6, p))
    covariance = w @ w.T + np.diag(noise**2)
    sds, form = np.sqrt(covariance.diagonal()), rng.random()
    k = int(np.count_nonzero(np.linalg.eigvalsh(covariance / np.outer(sds, sds)) > 1))
    z = (_scores(rng, n, len(steps)) @ w.T + noise * _noise(rng, n, p, 0.2)[0]) / sds
    if form < 0.2:  # intensities with a floor and a ceiling
        return np.round(rng.uniform(5, 15) * (z + rng.normal(0, 0.7, p))).clip(0, 20), k
    z *= row_scales(rng, n) ** (rng.random() < 0.3)
    x = np.exp((z * rng.uniform(0.02, 0.5, p)).clip(-8, 8)) if form < 0.65 else z
    return x * log_uniform(rng, 0.1, 10, p), k


KINDS = {
    spiked: 0.48,
    tailed: 0.1,
    mixture: 0.11,
    panel: 0.04,
    counts: 0.08,
    variables: 0.05,
    graded: 0.14,
}


def draw(rng):
    x, k = list(KINDS)[rng.choice(len(KINDS), p=list(KINDS.values()))](rng)
    return varying(with_gaps(x, rng) if rng.random() < 0.05 else x), (k,)
