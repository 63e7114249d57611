"""Rotations of loadings towards simple structure. Each returns T, where rotated = loadings · T."""

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.numerics.linalg import random_directions

_STARTS = 8


def varimax(loadings: FloatArray, near: FloatArray | None = None) -> FloatArray:
    """Kaiser's (1958) rotation, with his row normalisation; the best of several starts.

    With ``near``, it is a rough one from the single start that is closest to those loadings.
    """
    rows = loadings / np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), 1e-12)
    rank, rng = rows.shape[1], np.random.default_rng(0)
    if near is None:
        starts = (random_directions(rng, rank, rank) for _ in range(_STARTS))
        turns, steps, tolerance = np.stack([np.eye(rank), *starts]), 2000, 1e-9
    else:
        turns, steps, tolerance = _polar(loadings.T @ near)[None], 60, 2e-3
    for _ in range(steps):
        rotated = rows @ turns
        squares = rotated**2
        slope = rows.T @ (rotated * (squares - squares.mean(axis=1, keepdims=True)))
        # Adding the current rotation damps the step, which can otherwise cycle between two.
        turns, before = _polar(slope + 0.5 * len(rows) / rank * turns), turns
        if np.abs(turns - before).max() < tolerance:
            break
    return np.asarray(turns[((rows @ turns) ** 2).var(axis=1).sum(axis=1).round(9).argmax()])


def _polar(matrices: FloatArray) -> FloatArray:
    left, _, right = np.linalg.svd(matrices)
    return np.asarray(left @ right)


def promax(loadings: FloatArray, first: FloatArray | None = None) -> FloatArray:
    """Hendrickson and White's (1964) oblique rotation, towards the fourth power of varimax.

    ``first`` is the varimax rotation, if it is known.
    """
    first = varimax(loadings) if first is None else first
    rotated = loadings @ first
    turn = first @ np.linalg.lstsq(rotated, rotated * np.abs(rotated) ** 3)[0]
    return np.asarray(turn * np.linalg.norm(np.linalg.inv(turn), axis=1))


def oblimin(loadings: FloatArray) -> FloatArray:
    """Direct quartimin (Jennrich and Sampson 1966), from the varimax solution."""
    from scipy.optimize import minimize

    rank = loadings.shape[1]

    def criterion(flat: FloatArray) -> tuple[float, FloatArray]:
        lengths = np.linalg.norm(flat.reshape(rank, rank), axis=1, keepdims=True)
        axes = flat.reshape(rank, rank) / lengths
        turn = np.linalg.inv(axes)
        rotated = loadings @ turn
        others = (rotated**2).sum(axis=1, keepdims=True) - rotated**2
        slope = -rotated.T @ (rotated * others) @ turn.T
        slope -= axes * (slope * axes).sum(axis=1, keepdims=True)
        return float((rotated**2 * others).sum() / 4), (slope / lengths).ravel()

    found = minimize(criterion, varimax(loadings).T.ravel(), jac=True, method="BFGS", tol=1e-9)
    axes = found.x.reshape(rank, rank)
    return np.linalg.inv(axes / np.linalg.norm(axes, axis=1, keepdims=True))


ROTATIONS = {"varimax": varimax, "oblimin": oblimin, "promax": promax}
