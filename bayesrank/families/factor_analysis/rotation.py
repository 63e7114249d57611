"""Rotations of loadings towards simple structure. Each returns T, where rotated = loadings · T."""

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.numerics.linalg import random_directions

_STARTS = 8


def varimax(loadings: FloatArray) -> FloatArray:
    """Kaiser's (1958) rotation, with his row normalisation; the best of several starts."""
    rows = loadings / np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), 1e-12)
    rank, rng = rows.shape[1], np.random.default_rng(0)
    turns = np.stack([np.eye(rank), *(random_directions(rng, rank, rank) for _ in range(_STARTS))])
    for _ in range(2000):
        rotated = rows @ turns
        slope = rows.T @ (rotated**3 - rotated * (rotated**2).mean(axis=1, keepdims=True))
        # Adding the current rotation damps the step, which can otherwise cycle between two.
        left, _, right = np.linalg.svd(slope + 0.5 * len(rows) / rank * turns)
        turns, before = left @ right, turns
        if np.abs(turns - before).max() < 1e-9:
            break
    return np.asarray(turns[((rows @ turns) ** 2).var(axis=1).sum(axis=1).round(9).argmax()])


def promax(loadings: FloatArray) -> FloatArray:
    """Hendrickson and White's (1964) oblique rotation, towards the fourth power of varimax."""
    first = varimax(loadings)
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
