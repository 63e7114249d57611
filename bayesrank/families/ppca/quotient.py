"""Distances between PPCA parameters that ignore the rotation (Datta and Chakrabarty 2023)."""

from __future__ import annotations

from typing import Any

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.compat import group
from bayesrank.core.errors import InputError, listing
from bayesrank.families.ppca.family import PPCAFit
from bayesrank.numerics.linalg import procrustes


def quotient_distance(first: Any, second: Any) -> Any:
    """The distance from ``first`` to the set of parameters with the covariance of ``second``.

    That is sqrt(min over rotations R of ‖W₁R − W₂‖² + (σ₁² − σ₂²)²), in the Frobenius norm.

    Each argument is a PPCA fit, a pair ``(loadings, noise_variance)`` or a PPCA posterior from
    `Result.idata`. With a posterior, the result has a value for each chain and draw. The smaller
    of two ranks is padded with columns of zeros.
    """
    (w, noise), (other, other_noise), like = _both(first, second)
    gap = procrustes(w, other) - other
    return _labelled(np.sqrt((gap**2).sum(axis=(-2, -1)) + (noise - other_noise) ** 2), like)


def covariance_error(first: Any, second: Any) -> Any:
    """The Frobenius distance between the two covariances WWᵀ + σ²I, which are never formed.

    The arguments are those of `quotient_distance`.
    """
    (w, noise), (other, other_noise), like = _both(first, second)
    ours, theirs = np.split(
        np.linalg.qr(np.concatenate(np.broadcast_arrays(w, other), -1), mode="r"), 2, -1
    )
    gap, side = noise - other_noise, ours.shape[-2]
    inside = ours @ ours.mT - theirs @ theirs.mT + gap[..., None, None] * np.eye(side)
    return _labelled(np.sqrt((inside**2).sum(axis=(-2, -1)) + (w.shape[-2] - side) * gap**2), like)


def _read(name: str, source: Any) -> tuple[FloatArray, FloatArray, Any, Any]:
    """Loadings, noise variance, and any labels of the variables and of the draws."""
    if isinstance(source, PPCAFit):
        source = source.loadings, source.noise_variance
    if isinstance(source, tuple | list) and len(source) == 2:
        w, noise = (np.asarray(part, dtype=np.float64) for part in source)
        if w.ndim in (1, 2) and noise.ndim == 0 and noise >= 0 and np.isfinite(w).all():
            return w.reshape(len(w), -1), noise, getattr(source[0], "axes", [None])[0], None
    elif hasattr(source, "attrs") and "noise_variance" in (draws := group(source, "posterior")):
        none = np.empty((*draws["mean"].shape, 0))
        w = draws["loadings"].values if "loadings" in draws else none
        return w, draws["noise_variance"].values, draws.indexes["column"], draws["noise_variance"]
    raise InputError(
        f"`{name}` must be a PPCA fit, a PPCA posterior or a pair (loadings, noise variance)."
    )


def _both(
    first: Any, second: Any
) -> tuple[tuple[FloatArray, FloatArray], tuple[FloatArray, FloatArray], Any]:
    w, noise, names, like = _read("first", first)
    other, other_noise, other_names, other_like = _read("second", second)
    if w.shape[-2] != other.shape[-2]:
        raise InputError(
            f"The loadings have {w.shape[-2]} and {other.shape[-2]} rows. Both need one row for "
            "each of the same variables."
        )
    if names is not None and other_names is not None:
        order = other_names.astype(str).get_indexer(names.astype(str))
        if order.min() >= 0:
            other = other[..., order, :]
        elif not any(list(labels) == list(range(len(labels))) for labels in (names, other_names)):
            raise InputError(f"`second` has no loadings for {listing(names[order < 0])}.")
    width = max(w.shape[-1], other.shape[-1], 1)
    w, other = (np.pad(a, [(0, 0)] * (a.ndim - 1) + [(0, width - a.shape[-1])]) for a in (w, other))
    return (w, noise), (other, other_noise), other_like if like is None else like


def _labelled(values: FloatArray, like: Any) -> Any:
    return float(values) if like is None else like.copy(data=values).rename("distance")
