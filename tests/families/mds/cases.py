"""Data that the tests of MDS share."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

import bayesrank as br
from tests.helpers import compare

LINEAR = {"response": "linear", "subject_scales": False}
NAMES = list("pqrstuvwxy")


def long(matrix):
    return matrix.rename_axis(index="a", columns="b").stack().rename("dissimilarity").reset_index()


def real_map(real, name, **options):
    table, answers = real(f"mds_{name}.csv")
    make = br.MDS.from_pairs if "long" in name else br.MDS
    return make(table, similarity="similarity" in name, **options), table, answers


def major(family, **options):
    return compare(family, ["major"], **options)


def noisy(seed, objects=18, rank=2, sd=0.1):
    """The true and the judged distances of normal points, as matrices."""
    rng = np.random.default_rng(seed)
    true = pdist(rng.standard_normal((objects, rank)))
    return squareform(true), squareform(np.abs(true + rng.normal(0, sd, len(true))))


def rated_in_points(seed, subjects=8, objects=12, points=9):
    """Whole numbers on a scale that saturates."""
    rng = np.random.default_rng(seed)
    d = pdist(rng.standard_normal((objects, 2)))
    felt = 1 - np.exp(-np.abs(rng.normal(d, 0.25, (subjects, len(d)))) / 1.5)
    return [squareform(row) for row in np.round(1 + points * felt).clip(1, points)]


def sites(seed, count=30):
    """Counts of species that peak along two gradients."""
    rng = np.random.default_rng(seed)
    places, peaks = rng.uniform(0, 10, (count, 2)), rng.uniform(0, 10, (60, 2))
    return rng.poisson(20 * np.exp(-((places[:, None] - peaks) ** 2).sum(axis=2) / 10))
