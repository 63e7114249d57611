"""Shapiro's (1986) local regularity, which decides whether a test statistic must be χ²."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayesrank.core.arrays import FloatArray, Seed, generator
from bayesrank.core.errors import InputError
from bayesrank.core.printing import printable
from bayesrank.protocols.family import Candidates, Predicting

_MAX_ENTRIES = 20_000_000
_NEIGHBOURS = 3


@dataclass(frozen=True)
class Regularity:
    """The rank of a prediction function's Jacobian at a point and near it."""

    rank: int
    rank_nearby: int
    n_params: int

    @property
    def regular(self) -> bool:
        """Whether the rank is constant around the point, which guarantees the χ² limit."""
        return self.rank == self.rank_nearby

    def __str__(self) -> str:
        verdict = "regular, so χ² holds" if self.regular else "not regular, so χ² is not guaranteed"
        return printable(
            f"The Jacobian has rank {self.rank} at the point and {self.rank_nearby} near it "
            f"({self.n_params} parameters): {verdict}."
        )


def local_regularity(
    predict: Candidates | Callable[[FloatArray], ArrayLike],
    point: ArrayLike | None = None,
    *,
    rank: int | None = None,
    true_rank: int | None = None,
    seed: Seed = 0,
) -> Regularity:
    """Compare the rank of the Jacobian at a point with its rank at random points nearby.

    Pass a function from parameters to predictions and a ``point``, or a family and a ``rank``.
    For a family the point is the fit of ``true_rank`` (by default ``rank``) inside the model of
    ``rank``, so ``rank=r + 1, true_rank=r`` is the null of the test of r against r + 1.
    """
    if isinstance(predict, Candidates):
        model = predict.check_rank(rank)
        truth = model if true_rank is None else predict.check_rank(true_rank)
        if truth > model:
            raise InputError(f"`true_rank` ({truth}) cannot exceed `rank` ({model}).")
        predict, fitted = Predicting.of(predict, "The check").predictions(model, truth)
        point = fitted if point is None else point
    elif point is None:
        raise InputError("A prediction function needs the `point` at which to check it.")
    centre = np.asarray(point, dtype=np.float64)
    rng = generator(seed)
    reach = 0.01 * _sizes(centre)
    nearby = (centre + reach * rng.standard_normal(centre.shape) for _ in range(_NEIGHBOURS))
    here = jacobian_rank(predict, centre)
    return Regularity(here, max(here, *(jacobian_rank(predict, x) for x in nearby)), centre.size)


def _sizes(point: FloatArray) -> FloatArray:
    """The scale of each coordinate. One at or near zero borrows from the others."""
    sizes = np.abs(point)
    return np.maximum(sizes, 0.1 * np.median(sizes[sizes > 0]) if sizes.any() else 1.0)


def jacobian_rank(predict: Callable[[FloatArray], ArrayLike], point: FloatArray) -> int:
    """The numerical rank of the Jacobian, by central differences."""
    outputs = np.size(predict(point))
    if outputs * point.size > _MAX_ENTRIES:
        raise InputError(
            f"The Jacobian would be {outputs:,} × {point.size:,}, and the limit is "
            f"{_MAX_ENTRIES:,} entries. Check a smaller model of the same form."
        )
    jacobian = np.empty((outputs, point.size))
    for j, size in enumerate(1e-5 * _sizes(point).ravel()):
        step = np.zeros(point.shape)
        step.flat[j] = size
        jacobian[:, j] = np.subtract(predict(point + step), predict(point - step)).ravel()
    if not np.isfinite(jacobian).all():
        raise InputError("The predictions are not finite near the point, so there is no Jacobian.")
    return int(np.linalg.matrix_rank(jacobian, rtol=1e-7)) if jacobian.size else 0
