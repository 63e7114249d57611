"""Rotations of loadings towards simple structure. Each returns T, where rotated = loadings · T.

A rotation is a criterion, which `_descend` minimises by gradient projection (Jennrich 2001, 2002).
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray

#: Of a stack of rotated loadings: what each cell adds to the criterion, and the gradient.
Criterion = Callable[[FloatArray], tuple[FloatArray, FloatArray]]
#: Keeps geomin smooth where a loading is zero. It is Browne's (2001), and GPArotation's default.
_GEOMIN_DELTA = 0.01


def _varimax(rotated: FloatArray) -> tuple[FloatArray, FloatArray]:
    spread = rotated**2 - (rotated**2).mean(axis=-2, keepdims=True)
    return -(spread**2) / 4, -rotated * spread


def _quartimin(rotated: FloatArray, general: int = 0) -> tuple[FloatArray, FloatArray]:
    """The first ``general`` factors are exempt (Jennrich and Bentler 2011)."""
    free = rotated * (np.arange(rotated.shape[-1]) >= general)
    others = (free**2).sum(axis=-1, keepdims=True) - free**2
    return free**2 * others / 4, free * others


def _geomin(rotated: FloatArray) -> tuple[FloatArray, FloatArray]:
    squares = rotated**2 + _GEOMIN_DELTA
    means = np.exp(np.log(squares).mean(axis=-1, keepdims=True))
    return means, 2 / rotated.shape[-1] * rotated / squares * means


def _distance(rotated: FloatArray, target: FloatArray) -> tuple[FloatArray, FloatArray]:
    gaps = np.where(np.isnan(target), 0, rotated - target)
    return gaps**2, 2 * gaps


class Rotation(NamedTuple):
    """A criterion, and how it is minimised."""

    criterion: Criterion
    oblique: bool
    starts: int = 8  #: random ones; more where local minima are common
    normalised: bool = False  #: each row is first scaled to unit length, after Kaiser (1958)
    then: Callable[[FloatArray, FloatArray], FloatArray] | None = None  #: a further step

    def best(self, loadings: FloatArray) -> FloatArray:
        """The best of several starts."""
        rank, rng = loadings.shape[1], np.random.default_rng(0)
        starts = [np.eye(rank), *_polar(rng.standard_normal((self.starts, rank, rank)))]
        if not self.normalised:
            starts.insert(0, varimax(loadings))
        values, turns = self._descend(loadings[None].repeat(len(starts), 0), np.array(starts), 1e-7)
        turn = turns[values.round(9).argmin()]
        return np.asarray(turn if self.then is None else self.then(loadings, turn))

    def nearest(self, stack: FloatArray, loadings: FloatArray, turn: FloatArray) -> FloatArray:
        """For each of a stack, the local optimum whose factors are those of loadings · turn."""
        axes = np.linalg.inv(turn).T if self.oblique else _polar(turn)
        turns = self._descend(stack, _polar(stack.mT @ loadings) @ axes, 1e-4)[1]
        return turns if self.then is None else np.array([*map(self.then, stack, turns)])

    def _descend(
        self, stack: FloatArray, axes: FloatArray, tolerance: float
    ) -> tuple[FloatArray, FloatArray]:
        """The criterion and T for all starts at once. The columns of ``axes`` are the factors.

        The steps are Barzilai and Borwein's, held below a running mean of the criterion.
        """
        stack, axes = _unit_rows(stack) if self.normalised else stack, axes.copy()
        values, slopes = self._evaluate(stack, axes)
        ceilings, steps = values.copy(), 0.3 / (0.1 + np.linalg.norm(slopes, axis=(1, 2)))
        for _ in range(2000):
            sizes = (slopes**2).sum(axis=(1, 2))
            due = np.flatnonzero((sizes > tolerance**2) & (steps > 1e-12))
            if len(due) == 0:
                break
            trial = axes[due] - steps[due, None, None] * slopes[due]
            trial = _unit_rows(trial.mT).mT if self.oblique else _polar(trial)
            value, slope = self._evaluate(stack[due], trial)
            good = value < ceilings[due] - 1e-4 * steps[due] * sizes[due] + 1e-13
            steps[due[~good]] /= 4
            due, trial, value, slope = due[good], trial[good], value[good], slope[good]
            move, change = trial - axes[due], slope - slopes[due]
            ratio = np.abs((move * change).sum(axis=(1, 2))) / (
                (change**2).sum(axis=(1, 2)) + 1e-30
            )
            steps[due] = np.minimum(ratio, 0.5 / (np.linalg.norm(slope, axis=(1, 2)) + 1e-30))
            axes[due], values[due], slopes[due] = trial, value, slope
            ceilings[due] += 0.3 * (value - ceilings[due])
        return values, np.linalg.inv(axes).mT if self.oblique else axes

    def _evaluate(self, stack: FloatArray, axes: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The criterion, and its gradient along the axes that are allowed."""
        turns = np.linalg.inv(axes).mT if self.oblique else axes
        rotated = stack @ turns
        parts, gradient = self.criterion(rotated)
        if self.oblique:
            slopes = -turns @ (gradient.mT @ rotated)
            slopes -= axes * (axes * slopes).sum(axis=1, keepdims=True)
        else:
            slopes = stack.mT @ gradient
            slopes = (slopes - axes @ slopes.mT @ axes) / 2
        return parts.sum(axis=(1, 2)), slopes


def _unit_rows(matrices: FloatArray) -> FloatArray:
    return np.asarray(
        matrices / np.maximum(np.linalg.norm(matrices, axis=-1, keepdims=True), 1e-12)
    )


def _polar(matrices: FloatArray) -> FloatArray:
    left, _, right = np.linalg.svd(matrices)
    return np.asarray(left @ right)


def varimax(loadings: FloatArray, near: FloatArray | None = None) -> FloatArray:
    """Kaiser's (1958) rotation, with his row normalisation; the best of several starts.

    With ``near``, it is a rough one from the single start that is closest to those loadings. The
    learned rule for questionnaires was fitted to exactly that.
    """
    if near is None:
        return ROTATIONS["varimax"].best(loadings)
    rows, turn = _unit_rows(loadings), _polar(loadings.T @ near)
    for _ in range(60):
        rotated = rows @ turn
        slope = rows.T @ (rotated * (rotated**2 - (rotated**2).mean(axis=0)))
        # Adding the current rotation damps the step, which can otherwise cycle between two.
        turn, before = _polar(slope + 0.5 * len(rows) / len(turn) * turn), turn
        if np.abs(turn - before).max() < 2e-3:
            break
    return turn


def promax(loadings: FloatArray, first: FloatArray) -> FloatArray:
    """Hendrickson and White's (1964) rotation, towards the fourth power of varimax (``first``)."""
    rotated = loadings @ first
    turn = first @ np.linalg.lstsq(rotated, rotated * np.abs(rotated) ** 3)[0]
    return np.asarray(turn * np.linalg.norm(np.linalg.inv(turn), axis=1))


def towards(target: FloatArray) -> Rotation:
    """The oblique rotation that is closest to ``target`` in the cells that are not NaN."""
    return Rotation(partial(_distance, target=target), True, 30)


ROTATIONS = {
    "oblimin": Rotation(_quartimin, True),
    "geomin": Rotation(_geomin, True, 60),
    "promax": Rotation(_varimax, False, normalised=True, then=promax),
    "varimax": Rotation(_varimax, False, normalised=True),
    "bifactor": Rotation(partial(_quartimin, general=1), False, 60),
}
