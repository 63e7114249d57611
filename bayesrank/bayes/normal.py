"""A normal law fitted to points and to the gradients of a log density there."""

from typing import NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray

#: Correlations are fitted only from this many points for each coordinate. Fewer add more noise
#: than they remove.
POINTS_FOR_CORRELATIONS = 3


class Normal(NamedTuple):
    """x = mean + (z · mix) × scale for standard normal z. Without ``mix`` it is diagonal."""

    mean: FloatArray
    scale: FloatArray
    mix: FloatArray | None = None  #: symmetric
    log_det_mix: float = 0.0

    @property
    def log_volume(self) -> float:
        """Minus the log density at the mean."""
        return float(np.log(self.scale * np.sqrt(2 * np.pi)).sum() + self.log_det_mix)

    def point(self, z: FloatArray) -> FloatArray:
        return self.mean + (z if self.mix is None else z @ self.mix) * self.scale

    def standard(self, x: FloatArray) -> FloatArray:
        """The inverse of `point`."""
        z = (x - self.mean) / self.scale
        return z if self.mix is None else np.linalg.solve(self.mix, z.T).T

    def slope(self, gradient: FloatArray) -> FloatArray:
        """A gradient with respect to x, as one with respect to z."""
        return gradient * self.scale if self.mix is None else (gradient * self.scale) @ self.mix

    def gradient(self, slope: FloatArray) -> FloatArray:
        """The inverse of `slope`."""
        return (slope if self.mix is None else np.linalg.solve(self.mix, slope.T).T) / self.scale


def fitted(points: FloatArray, gradients: FloatArray, fallback: FloatArray) -> Normal:
    """The covariance is the geometric mean of the points' and of the inverse of the gradients'.

    That is nutpie's estimate. It is exact for a normal density wherever the points lie, and so is
    the mean. A coordinate that did not vary keeps its ``fallback`` scale.
    """
    centre, pull = points.mean(axis=0), gradients.mean(axis=0)
    spread, stiffness = points.std(axis=0), gradients.std(axis=0)
    varied = (spread > 0) & (stiffness > 0) & np.isfinite(stiffness)
    scale = np.where(varied, np.sqrt(spread / np.where(varied, stiffness, 1)), fallback)
    # A density with a hard edge has gradients that say too little, and of mean other than zero.
    scale = np.where(varied, np.minimum(scale, 3 * spread), scale)
    normal = Normal(centre, scale)
    if len(points) >= POINTS_FOR_CORRELATIONS * points.shape[1] and varied.all():
        x, g = (points - centre) / scale, (gradients - pull) * scale
        # The ridge leaves at 1 any direction in which neither varied.
        ridge = 1e-9 * len(points) * np.eye(len(centre))
        values, axes = np.linalg.eigh(g.T @ g + ridge)
        half = axes * np.sqrt(np.maximum(values, ridge[0, 0]))
        inner = _power(half.T @ (x.T @ x + ridge) @ half, 0.5)[0]
        back = np.linalg.inv(half)
        normal = Normal(centre, scale, *_power(back.T @ inner @ back, 0.5))
    shift = normal.slope(pull)
    noise = np.linalg.norm(normal.slope(gradients - pull)) / np.sqrt(len(points))
    return normal._replace(mean=normal.point(shift)) if np.linalg.norm(shift) < noise else normal


def _power(matrix: FloatArray, power: float) -> tuple[FloatArray, float]:
    """A power of a positive definite matrix, and the log determinant of that."""
    values, axes = np.linalg.eigh(matrix)
    values = np.maximum(values, 1e-15 * values[-1]) ** power
    return (axes * values) @ axes.T, float(np.log(values).sum())
