"""Simulated questionnaires and test batteries, with the number of scales that they were built on.

`draw` returns a table and three numbers: the major one, and those of the broad and the narrow
level, which differ only where scales are nested in domains.
"""

import numpy as np

from training.blemishes import grouped, log_uniform, row_scales, varying, with_gaps, with_outliers

#: Published instruments mostly have 1 to 7 scales, and a few have many.
_SCALES = np.r_[4, 17, 13, 13, 12, 11, 7, 4, 3, 2.3, 2, 1.2, 1.2, np.full(16, 0.4)]


def _correlations(rng, k):
    """Of the factors, and the number of broader domains if they fall into any."""
    kind, domains = rng.random(), k
    if kind < 0.12 or k < 2:
        return np.eye(k), k
    if kind < 0.62:
        mean = np.sqrt(rng.uniform(0.02, 0.75 if k < 6 else 0.65))
        higher = rng.normal(mean, rng.choice([0.02, 0.08, 0.15]), (k, 1)).clip(0, 0.92)
        domains = 1 if np.mean(higher**2) > 0.45 else k
    elif kind < 0.68 and k > 3:
        angles = 2 * np.pi * (np.arange(k) + rng.normal(0, 0.2, k)) / k
        higher = np.c_[np.cos(angles), np.sin(angles)] * rng.uniform(0.4, 0.8)
        higher = np.c_[higher, np.full(k, rng.uniform(0, 0.5))]
    elif (kind < 0.8 and 3 < k < 9) or (kind < 0.93 and k >= 9):
        count = int(rng.integers(2, max(min(k // 2, 7), 2) + 1))
        higher = np.eye(count)[np.arange(k) % count] * rng.uniform(0.4, 0.85, (k, 1))
        higher += rng.normal(0, 0.15, higher.shape)
        domains = count
    else:
        higher = rng.normal(0, rng.uniform(0.15, 0.4), (k, 3))
    higher = np.c_[higher, rng.normal(0, rng.choice([0, 0.1, 0.2]), (k, 2))]
    higher *= np.minimum(1, 0.93 / (np.linalg.norm(higher, axis=1, keepdims=True) + 1e-9))
    matrix = higher @ higher.T
    np.fill_diagonal(matrix, 1)
    return matrix, domains


def _sizes(rng, k):
    if k < 2:
        return np.array([int(log_uniform(rng, 4, 60))])
    usual = log_uniform(rng, 3.2, min(22, 150 / k))
    if k > 2 and rng.random() < 0.04:
        return np.full(k, 2)
    return np.maximum(usual * rng.lognormal(0, rng.choice([0, 0, 0.2, 0.45]), k), 3).astype(int)


def _loadings(rng, scale, k, tidy):
    p = len(scale)
    level = rng.uniform(0.42, 0.82) + 0.1 * (p == 2 * k)
    main = level + rng.normal(0, rng.uniform(0, 0.1), k)[scale]
    main += rng.normal(0, rng.uniform(0.03, 0.08 if tidy else 0.14), p)
    main *= np.where(rng.random(p) < rng.choice([0, 0, 0.1]) * (p > 5 * k), 0.5, 1)
    w = rng.normal(0, rng.choice([0, 1, 1, 1]) * rng.uniform(0.02, 0.13), (p, k))
    w /= max(np.sqrt(k / 6), 1)
    crossing = np.flatnonzero(rng.random(p) < rng.choice([0, 0, 0.1, 0.25]))
    w[crossing, rng.integers(0, k, len(crossing))] += rng.normal(0.15, 0.2, len(crossing))
    w[np.arange(p), scale] = main.clip(0.15, 0.93)
    return w


def _nuisance(rng, scale, tidy):
    """Loadings on everything that is no scale, as shares of each item's remaining variance."""
    p, parts = len(scale), [np.zeros((len(scale), 1))]
    # A real questionnaire has some of each at once. A simulation study has one or none.
    has = rng.random(5) < (0.16 if tidy else 0.8)
    if has[0]:  # many small factors (Tucker, Koopman and Linn 1969)
        minor = rng.normal(size=(p, 60)) * rng.uniform(0.8, 0.98) ** np.arange(60)
        lengths = np.linalg.norm(minor, axis=1, keepdims=True)
        parts.append(minor / lengths * np.sqrt(rng.uniform(0.02, 0.22)))
    if has[1]:  # items that say the same thing, mostly within a scale
        order = np.argsort(scale * (rng.random() < 0.7) + rng.random(p))
        for start in rng.integers(0, p - 1, 1 + rng.poisson(p * rng.uniform(0.02, 0.15))):
            share = min(0.1 + rng.exponential(0.13), 0.6)
            parts.append(np.isin(np.arange(p), order[start : start + 2])[:, None] * np.sqrt(share))
    if has[2]:  # narrow themes within a scale
        strength, spread = rng.uniform(0.04, 0.3), rng.uniform(0.1, 0.7)
        cover, widest = rng.choice([0.5, 0.8, 1]), rng.choice([3, 3, 4, 6, 10])
        for members in (rng.permutation(np.flatnonzero(scale == f)) for f in np.unique(scale)):
            most = max(min(widest, len(members) // 2), 2)
            for theme in np.split(members, rng.integers(2, most + 1, p).cumsum()):
                if len(theme) > 1 and rng.random() < cover:
                    share = strength * rng.lognormal(-(spread**2) / 2, spread)
                    share *= min(3.5 / len(theme), 1) ** 0.5 * rng.uniform(0.3, 1.7, len(theme))
                    parts.append(np.zeros((p, 1)))
                    parts[-1][theme, 0] = np.sqrt(share)
    if has[3]:  # acquiescence, or a factor of the reversed items alone
        reversed_ = rng.random((p, 1)) < rng.uniform(0.2, 0.5)
        pattern = 1 - 2.0 * reversed_ if rng.random() < 0.65 else 1.3 * reversed_
        parts.append(pattern * rng.uniform(0.05, 0.3) * rng.uniform(0.6, 1.4, (p, 1)))
    if has[4] and not tidy:  # themes that cut across the scales
        for _ in range(1 + rng.poisson(p / 15)):
            chosen = rng.random((p, 1)) < rng.uniform(3, 7) / p
            parts.append(chosen * rng.normal(0.2, 0.13, (p, 1)))
    joined = np.hstack(parts)
    return joined * np.minimum(1, 0.87 / (np.linalg.norm(joined, axis=1, keepdims=True) + 1e-9))


def _answers(rng, x, tidy):
    n, p = x.shape
    points = rng.choice([0, 2, 3, 4, 5, 6, 7], p=[0.34, 0.17, 0.03, 0.09, 0.25, 0.05, 0.07])
    if points == 0:
        if rng.random() < 0.1:
            x = np.exp(x * rng.uniform(0.05, 0.35, p))
        return with_outliers(x, rng, x.std(axis=0)) if rng.random() < 0.06 else x
    shifts = rng.normal(rng.choice([0, 0, 0.5, 1]), rng.uniform(0.1, 0.8), p).clip(-1.6, 1.6)
    cuts = (np.arange(points - 1) - (points - 2) / 2) * rng.uniform(2.5, 5) / points
    x = np.digitize(x / x.std(axis=0) - shifts, cuts) * 1.0
    if rng.random() < (0.15 if tidy else 0.4):
        careless = rng.random(n) < rng.uniform(0.005, 0.08)
        width = p if rng.random() < 0.7 else 1  # at random, or straight down the page
        x[careless] = rng.integers(0, points, (careless.sum(), width))
    if points == 2 and rng.random() < 0.15:
        x = np.maximum(x, rng.random(x.shape) < rng.uniform(0.1, 0.25))  # guessing
    return x


def draw(rng):
    k = int(rng.choice(len(_SCALES), p=_SCALES / _SCALES.sum()))
    tidy, dense = rng.random() < 0.42 or k == 0, 0 < k < 11 and rng.random() < 0.09
    scale = np.repeat(np.arange(max(k, 1)), _sizes(rng, k))
    if dense:
        scale = np.zeros(int(log_uniform(rng, 2.5 * k + 3, 12 * k + 20)), dtype=int)
    p, broad, narrow = len(scale), k, k
    n = int(log_uniform(rng, *((50, 150) if rng.random() < 0.08 else (150, 9000))) + 1.5 * p)
    if dense:
        w = rng.normal(size=(p, k)) * log_uniform(rng, rng.uniform(0.3, 1), 1, k)
        w /= np.sqrt((w**2).sum(axis=1) + rng.lognormal(rng.uniform(-2, 1), 0.4, p))[:, None]
    elif k:
        correlations, broad = _correlations(rng, k)
        w = _loadings(rng, scale, k, tidy) @ np.linalg.cholesky(correlations)
        w *= np.minimum(1, 0.94 / np.linalg.norm(w, axis=1, keepdims=True))
    else:
        w = np.zeros((p, 1))
    if dense or k == 0:
        rest = _nuisance(rng, np.arange(p), True) * 0.7 * bool(k)
    elif not tidy and p >= 9 * k and rng.random() < 0.2:
        # Each scale was written as several facets, all of a size.
        size = rng.integers(3, max(min(p // k // 2, 8), 4))
        facet = np.concatenate(
            [p * f + np.arange(m) % max(m // size, 1) for f, m in enumerate(np.bincount(scale))]
        )
        facet = np.unique(facet, return_inverse=True)[1]
        narrow = int(facet.max() + 1)
        shares = (
            rng.uniform(0.1, 0.35) * rng.uniform(0.6, 1.4, narrow) * rng.uniform(0.7, 1.3, (p, 1))
        )
        rest = np.c_[np.eye(narrow)[facet] * np.sqrt(shares), 0.6 * _nuisance(rng, facet, tidy)]
        broad = k
    else:
        rest = _nuisance(rng, scale, tidy)
    rest *= np.sqrt(1 - (w**2).sum(axis=1, keepdims=True))
    noise = np.sqrt((1 - (w**2).sum(axis=1) - (rest**2).sum(axis=1)).clip(0.02))
    if rng.random() < 0.2:  # skewed traits, as symptoms are
        traits = np.exp(rng.uniform(0.1, 0.6) * rng.normal(size=(n, w.shape[1])))
        traits = (traits - traits.mean(axis=0)) / traits.std(axis=0)
    else:
        traits = rng.normal(size=(n, w.shape[1]))
    errors = rng.standard_normal((n, p), dtype=np.float32)
    if rng.random() < 0.08:
        traits, errors = np.split(grouped(np.c_[traits, errors], rng), [w.shape[1]], axis=1)
    x = traits @ w.T + errors @ np.linalg.cholesky(rest @ rest.T + np.diag(noise**2)).T
    if rng.random() < (0.12 if tidy else 0.5):  # some people favour the ends of the scale
        x *= row_scales(rng, n) ** (1 if tidy else 0.6)
    x = _answers(rng, x, tidy)
    return varying(with_gaps(x, rng) if rng.random() < 0.12 else x), (k, broad, narrow)
