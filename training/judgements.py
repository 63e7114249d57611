"""Simulated ratings and comparisons with a known major number, for the MDS rule to learn from.

Each data set mixes at random a shape of map, minor structure, a metric, a response curve, a kind
of noise and a design.
"""

import numpy as np
from scipy.spatial.distance import pdist
from scipy.special import ndtr

from bayesrank.families.mds.geometry import map_params, pair_ends, pair_number

RANK_SHARES = np.array([17, 33, 25, 11, 6.5, 3.5, 2, 2]) / 100


def between(rng, low, high):
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def rms(values):
    return np.sqrt(np.mean(values**2))


def size_and_rank(rng, most):
    while True:
        k = 1 + rng.choice(len(RANK_SHARES), p=RANK_SHARES)
        m = int(between(rng, 9, 30) if rng.random() < 0.75 else between(rng, 5, most))
        if map_params(m, k) <= 0.72 * m * (m - 1) / 2:
            return m, k


def major_axes(rng, m, k):
    """Clouds, clusters, factorial designs and rings, whose last axis is seldom very short."""
    shape = rng.choice(["normal", "even", "clusters", "design", "ring", "skewed"],
                       p=[0.5, 0.14, 0.1, 0.11, 0.09, 0.06])  # fmt: skip
    x = rng.normal(size=(m, k))
    if shape == "even":
        x = rng.random((m, k))
    elif shape == "clusters":
        centres = rng.normal(size=(k + rng.integers(1, 4), k))
        x = centres[np.arange(m) % len(centres)] + rng.uniform(0.15, 0.5) * x
    elif shape == "design":
        levels = np.maximum(np.ceil(m ** (1 / k)) + rng.integers(0, 2, k), 2).astype(int)
        cells = rng.choice(levels.prod(), m, replace=False)
        x = np.transpose(np.unravel_index(cells, levels)) + rng.uniform(0.01, 0.15) * x
    elif shape == "ring" and k > 1:
        turn = np.linspace(0, rng.uniform(1.5, 2) * np.pi, m, endpoint=False)
        turn += rng.normal(0, 2 / m, m)
        x[:, :2] = np.c_[np.cos(turn), np.sin(turn)] + 0.05 * x[:, :2]
    elif shape == "skewed":
        x = rng.gamma(2, size=(m, k))
    x -= x.mean(axis=0)
    if rng.random() < 0.5:  # exactly uncorrelated, and still along the design's own axes
        left, _, right = np.linalg.svd(x, full_matrices=False)
        x = left @ right
    weakest = rng.choice([1, rng.uniform(0.5, 1), rng.uniform(0.3, 0.6), rng.uniform(0.17, 0.35)],
                         p=[0.17, 0.45, 0.25, 0.13])  # fmt: skip
    x *= np.r_[1, rng.uniform(weakest, 1, max(k - 2, 0)), weakest][:k] / x.std(axis=0)
    spreads = np.linalg.svd(x, compute_uv=False)
    return x if spreads[-1] > 0.15 * spreads[0] else major_axes(rng, m, k)


def true_distances(rng, x, subjects, human=False):
    """A row for each subject. Minor axes, the metric and unique features are shared by all."""
    (m, k), (a, b) = x.shape, pair_ends(len(x))
    gaps, rest = np.abs(x[a] - x[b]), np.zeros(len(a))
    weakest = np.linalg.svd(x, compute_uv=False)[-1] / np.sqrt(m)
    if rng.random() < (0.7 if human else 0.22):
        first = min(rng.uniform(0.03, 0.3 if human else 0.2), rng.uniform(0.2, 0.45) * weakest)
        minor = rng.normal(size=(m, 12)) * first * rng.uniform(0.65, 0.97) ** np.arange(12)
        rest += ((minor[a] - minor[b]) ** 2).sum(axis=1)
    if rng.random() < 0.3 * human:  # features that a few objects have, and the rest lack
        has = rng.random((m, 8)) < rng.uniform(0.1, 0.4)
        rest += (has[a] != has[b]) @ (weakest * rng.uniform(0.2, 0.7, 8)) ** 2
    if rng.random() < (0.4 if human else 0.07):
        unique = rng.gamma(4, rng.uniform(0.05, 0.5) * weakest**2 / 4, m)
        rest += unique[a] + unique[b]
    power = (
        2
        if rng.random() < (0.65 if human else 0.9)
        else rng.choice([1, rng.uniform(1, 2), 3], p=[0.45, 0.45, 0.1])
    )
    spread = rng.uniform(0.1, 0.7) * (subjects > 1 and rng.random() < 0.5)
    stretches = rng.lognormal(0, spread, (subjects, k))
    d = np.sqrt((stretches**power @ gaps.T**power) ** (2 / power) + rest)
    if rng.random() < 0.07:  # detours, as by road, which neighbours share
        near = np.exp(-(((x[:, None] - x) ** 2).sum(axis=2)) / rng.uniform(0.1, 0.6))
        field = near @ rng.normal(size=(m, m)) @ near.T / np.sqrt(m)
        field = (field + field.T)[a, b]
        d = d * (1 + rng.uniform(0.03, 0.12) * np.abs(field / rms(field)))
    return d / rms(d)


def response(rng, human=False):
    """A rising curve: straight, shifted, saturating, a power, or S-shaped."""
    c = rng.random()
    curves = [
        lambda d: d,
        lambda d: d + 1.5 * c,
        lambda d: 1 - np.exp(-d * (0.4 + 2 * c)),
        lambda d: d ** (0.4 + 0.5 * c),
        lambda d: d ** (1.2 + 0.8 * c),
        lambda d: 1 - np.exp(-((d * (0.7 + c)) ** (1.2 + 0.8 * c))),
    ]
    curves.append(lambda d: 0.7 * c + 1 - np.exp(-1.2 * d))
    shares = [8, 20, 27, 15, 0, 10, 20] if human else [68, 4, 10, 5, 4, 8, 1]
    return curves[rng.choice(len(curves), p=np.divide(shares, 100))]


def community(rng, m, k):
    """Bray–Curtis or Jaccard between sites, whose species peak along the gradients."""
    x = rng.random((m, k)) * np.r_[1, rng.uniform(0.5, 1, k - 1)]
    species, width = int(between(rng, 20, 150) * k), between(rng, 0.13, 0.5)
    peaks = rng.uniform(-0.2, 1.2, (species, k)) * x.max(axis=0)
    widths = width * rng.lognormal(0, rng.uniform(0, 0.3), species)
    means = np.exp(-((x[:, None] - peaks) ** 2).sum(axis=2) / (2 * widths**2))
    means *= between(rng, 3, 60) * rng.lognormal(0, rng.uniform(0, 0.8), species)
    means *= rng.lognormal(0, rng.choice([0, 0.1, 0.25]), (m, 1))
    counts = rng.poisson(means * rng.gamma(shape := between(rng, 3, 200), 1 / shape, means.shape))
    counts[:, 0] += counts.sum(axis=1) == 0
    table, metric = (counts > 0, "jaccard") if rng.random() < 0.12 else (counts, "braycurtis")
    a, b = np.triu_indices(m, 1)
    return pdist(table, metric)[np.argsort(pair_number(a, b))]


def ratings(rng):
    """The objects, each judgement's pair, subject and value, and the major number."""
    m, k = size_and_rank(rng, 110)
    (a, b), pairs = pair_ends(m), m * (m - 1) // 2
    if k <= 3 and m >= 14 and rng.random() < 0.1:
        return m, np.arange(pairs), np.zeros(pairs, int), community(rng, m, k), k
    subjects = 1 if rng.random() < 0.6 or m > 50 else int(between(rng, 2, 30))
    human = k <= 5 and rng.random() < 0.25  # people's ratings have most blemishes at once
    d, curve = true_distances(rng, major_axes(rng, m, k), subjects, human), response(rng, human)
    sd = between(rng, 0.025, 0.24) if rng.random() < 0.88 else between(rng, 1e-7, 0.03)
    sd *= subjects ** rng.uniform(0, 0.35) / k**0.25
    noise = rng.normal(size=d.shape) if rng.random() < 0.85 else rng.standard_t(4, d.shape) / 1.3
    if rng.random() < 0.2:
        vague = rng.lognormal(0, rng.uniform(0.6, 1.8), m)
        noise *= np.sqrt((vague[a] + vague[b]) / 2 / vague.mean())
    if rng.random() < 0.3:
        noise *= rng.lognormal(-0.1, 0.4, (subjects, 1))
    kind = rng.choice(["before", "after", "growing"], p=[0.55, 0.27, 0.18])
    if kind == "after":
        y = curve(d) + sd * noise * curve(d).std() / d.std()
    else:
        y = curve(np.abs(d + sd * noise) if kind == "before" else d * np.exp(sd * noise))
    y = np.abs(y) * rng.lognormal(0, 0.2 * (rng.random() < 0.25), (subjects, 1))
    if rng.random() < 0.2:
        slipped = rng.random(y.shape) < between(rng, 0.005, 0.07)
        wild = rng.uniform(0, y.max(), y.shape) if rng.random() < 0.5 else rng.permuted(y, axis=1)
        y = np.where(slipped, wild, y)
    if rng.random() < (0.35 if subjects > 1 else 0.1):
        points = rng.integers(5, 12)
        top = np.quantile(y, rng.uniform(0.7, 1))
        y = np.round(y / top * (points - 1)).clip(0, points - 1) + rng.integers(2)
    subject, pair = np.divmod(np.arange(y.size), pairs)
    kept = np.ones(y.size, bool)
    if rng.random() < 0.12:
        least = min(max(2 * map_params(m, k) / pairs / subjects, 0.3), 1)
        kept = (rng.random(y.size) < rng.uniform(least, 1)) | (a - b == 1)[pair]
    return m, pair[kept], subject[kept], y.ravel()[kept], k


def plain_ratings(rng):
    """Like `ratings`, with no blemish. Mixing blemishes at random seldom leaves none, and the rule
    must learn that a short axis which alone stands out of clean data is major."""
    m, k = size_and_rank(rng, 40)
    while k > 4 or m > 32:
        m, k = size_and_rank(rng, 40)
    weakest = rng.uniform(0.2, 0.7)
    x = rng.normal(size=(m, k)) * np.r_[1, rng.uniform(0.5, 1, max(k - 2, 0)), weakest][:k]
    (a, b), subjects = pair_ends(m), 1 if rng.random() < 0.45 else int(between(rng, 2, 25))
    d = np.linalg.norm(x[a] - x[b], axis=1)
    y = d + rms(d) * between(rng, 0.03, 0.17) * subjects**0.4 * rng.normal(size=(subjects, len(d)))
    subject, pair = np.divmod(np.arange(y.size), len(d))
    return m, pair, subject, np.abs(y.ravel()) if rng.random() < 0.5 else y.ravel(), k


def comparisons(rng):
    """The objects, each comparison's two pairs, 1s and trials, and the major number."""
    m, k = size_and_rank(rng, 50)
    judges = 1 if rng.random() < 0.7 else int(between(rng, 2, 12))
    d, curve = true_distances(rng, major_axes(rng, m, k), judges), response(rng)
    d = curve(d)
    count = int(min(map_params(m, k) * between(rng, 8, 150), 8000))
    objects = np.argsort(rng.random((count, m)), axis=1)[:, :4].T
    if k == 1 and rng.random() < 0.3:  # difference scaling shows its stimuli in their order
        order = np.argsort(np.argsort(np.r_[0, d[0][pair_number(np.arange(1, m), 0)]]))
        objects = np.take_along_axis(objects, np.argsort(order[objects], axis=0), axis=0)
    first = pair_number(objects[0], objects[1])
    second = pair_number(objects[2], objects[1 if rng.random() < 0.6 else 3])
    repeats = 1 if rng.random() < 0.7 else int(between(rng, 2, 30))
    shown = slice(max(count // repeats, 5 * map_params(m, k)))
    first, second = np.repeat(first[shown], repeats), np.repeat(second[shown], repeats)
    judge = rng.integers(judges, size=len(first))
    near, far = d[judge, first], d[judge, second]
    sd = between(rng, 0.15, 1.3) * d.std()
    if rng.random() < 0.15:  # Weber's law
        sd = sd * np.hypot(near, far) / rms(np.hypot(near, far))
    lapses = rng.choice([0, rng.uniform(0, 0.2)], p=[0.6, 0.4])
    yes = rng.random(len(first)) < lapses / 2 + (1 - lapses) * ndtr((far - near) / sd)
    return m, first, second, yes * 1.0, np.ones(len(yes)), k
