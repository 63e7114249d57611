"""Simulated judgements of a known map."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import ndtr

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import one_of, positive, whole
from bayesrank.families.mds.data.judgements import Comparisons, Ratings, check_objects, tally
from bayesrank.families.mds.geometry import distances, pair_number
from bayesrank.families.simulation import Noise, signal_sizes


def points(
    n_objects: int, axis_sds: Sequence[float], coordinates: Any, rng: np.random.Generator
) -> FloatArray:
    """Objects × dimensions: the given ``coordinates``, or normal ones."""
    if coordinates is None:
        m = whole("n_objects", n_objects, 3)
        sds = signal_sizes("axis_sds", axis_sds, m - 1)
        coordinates = rng.standard_normal((m, len(sds))) * sds
    return np.array(coordinates, dtype=np.float64).reshape(len(coordinates), -1)


def check_design(design: str, m: int, replicates: int) -> None:
    """Refuse a design that would exceed the limits, before it is built."""
    pairs = m * (m - 1) // 2
    sizes = {"ratings": pairs, "triads": pairs * (m - 2), "tetrads": pairs * (pairs - 1) // 2}
    check_objects(m, sizes[one_of("design", design, sizes)] * replicates)


def rated(
    x: FloatArray, weights: FloatArray, noise: Noise, log: bool, rng: np.random.Generator
) -> Ratings:
    """Every pair, by each subject. ``weights`` is subjects × dimensions."""
    d = np.array([distances(np.ascontiguousarray((x * np.sqrt(w)).T), 0.0) for w in weights])
    errors = noise.draw(rng, *d.shape)
    subject, pair = np.divmod(np.arange(d.size), d.shape[1])
    values = d * np.exp(errors) if log else d + errors
    return Ratings(range(len(x)), range(len(d)), pair, subject, values.ravel())


def compared(
    x: FloatArray, design: str, noise_sd: float, trials: int, rng: np.random.Generator
) -> Comparisons:
    """Every triad, or every two pairs."""
    m, d = len(x), distances(np.ascontiguousarray(x.T), 0.0) / positive("noise_sd", noise_sd)
    if design == "tetrads":
        first, second = np.triu_indices(len(d), 1)
    else:
        triads = [
            (*ends, b) for ends in combinations(range(m), 2) for b in range(m) if b not in ends
        ]
        a, c, b = np.array(triads).T
        first, second = pair_number(a, b), pair_number(b, c)
    blank = tally(range(m), first, second, np.zeros(len(first)), np.full(len(first), float(trials)))
    yes = rng.binomial(trials, ndtr(d[blank.second] - d[blank.first])).astype(np.float64)
    return Comparisons(range(m), blank.first, blank.second, yes, blank.trials)
