"""Complete data, reduced in one pass to what gives the likelihood of every rank."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.linalg import lapack, solve_triangular

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError, listing
from bayesrank.core.threads import lazy, serial_blas
from bayesrank.families.rrr.observations import Design, Observations
from bayesrank.numerics.linalg import DEPENDENT, column_means, first_dependence, triangular_root


class Unidentified(InputError):
    """The likelihood has no single maximum. A ridge fit does not need one."""

    def __init__(self, fact: str, remedy: str = "Use fewer predictors") -> None:
        super().__init__(fact, remedy)
        self.fact = fact

    def __str__(self) -> str:
        return (
            f"{self.fact}, so maximum likelihood cannot determine the coefficients. "
            f"{self.args[1]}, or allow a ridge fit."
        )


def _check_shape(design: Design) -> None:
    n, (m, q) = len(design.rows), design.shape
    if design.dof < (q if design.full else 1):
        also = f" and a full noise covariance for {q} responses" * (design.dof > 0)
        raise Unidentified(f"{n} rows are too few for {m:,} predictors{also}")


class Regression:
    """The triangular root R of the centred data, and the decomposition that gives every rank.

    With the controls taken out, ``cross`` is Y in an orthonormal basis of X, and ``residual`` is a
    root of the scatter that no rank explains. The fit of rank r keeps r singular values of
    ``cross``, whitened by ``residual`` if the noise is full (Anderson 1951; Izenman 1975).
    """

    def __init__(self, observations: Observations, unseen: FloatArray | None = None) -> None:
        """``unseen`` is a root of further scatter of Y: that of cells which were filled in."""
        data, design = observations.data, observations.design
        _check_shape(design)
        self.observations, self.mean = observations, observations.mean
        self.data, self.design, self.n = data, design, len(data)
        self.z, self.x, self.y, self.shape = design.z, design.x, design.y, design.shape
        self.n_nuisance, self.dof = design.n_nuisance, design.dof
        self.full, self.known_sd = design.full, design.known_sd
        self.means = column_means(data) if design.intercept else np.zeros(data.shape[1])
        with serial_blas:
            self.root = triangular_root(data, self.means)
            if unseen is not None:
                below = np.pad(unseen, ((0, 0), (self.x.stop, 0)))
                self.root = triangular_root(np.vstack([self.root, below]))
            self.cross, self.residual = self.root[self.x, self.y], self.root[self.y, self.y]
            self.exact_rank = self._check_columns()
            self.gains = lapack.dgesdd(self.whitened, compute_uv=0)[1] ** 2
        self.gains = self.gains[: self.exact_rank]
        self.logliks: list[float] = self._logliks().tolist()

    def _check_columns(self) -> int | None:
        """Refuse dependent columns. If Y is an exact function of X, return its rank."""
        involved = first_dependence(self.root)
        if len(involved) == 0 or involved[-1] >= self.x.stop + self.dof:
            return None
        if involved[-1] >= self.x.stop:
            sizes = np.linalg.norm(self.root[:, self.y], axis=0)
            if np.all(np.linalg.norm(self.residual, axis=0) <= 10 * DEPENDENT * sizes):
                return self._make_exact(sizes)
        design = self.design
        blocks = {"controls": design.controls, "X": design.predictors, "Y": design.responses}
        names = [
            f"{block} column {listing([c])}" for block, labels in blocks.items() for c in labels
        ]
        *others, dependent = (names[j] for j in involved)
        if not others:
            raise InputError(f"{dependent} is zero in every row. Drop it.")
        fact = (
            f"{dependent} is a copy or a linear combination of {', '.join(others[:8])}"
            f"{' and others' * (len(others) > 8)}"
        )
        if self.x.start <= involved[-1] < self.x.stop:
            raise Unidentified(fact, "Drop one of them")
        raise InputError(f"{fact}, so it adds no information. Drop one of them.")

    def _make_exact(self, sizes: FloatArray) -> int:
        """Replace rounding error with a fixed tiny noise, so that the likelihood is finite."""
        left, values, right = np.linalg.svd(self.cross / sizes, full_matrices=False)
        rank = int(np.count_nonzero(values > 100 * DEPENDENT))
        self.cross = (left[:, :rank] * values[:rank]) @ right[:rank] * sizes
        self.residual = np.diag(DEPENDENT * sizes)
        return rank

    @property
    def whitened(self) -> FloatArray:
        """``cross``, in units of the noise if that is full."""
        return (
            lapack.dtrtrs(self.residual.T, self.cross.T, lower=1)[0].T if self.full else self.cross
        )

    def _logliks(self) -> FloatArray:
        n, q = self.n, self.shape[1]
        terms = np.log1p(self.gains) if self.full else self.gains
        unexplained = np.zeros(len(terms) + 1)
        unexplained[:-1] = terms[::-1].cumsum()[::-1]
        if self.full:
            log_det = np.log(self.residual.diagonal() ** 2 * (2 * np.pi * np.e / n)).sum()
            return -n / 2 * (log_det + unexplained)
        total = unexplained + self.residual_sum
        if self.known_sd is None:
            return -n * q / 2 * np.log(2 * np.pi * np.e * total / (n * q))
        variance = self.known_sd**2
        return -n * q / 2 * np.log(2 * np.pi * variance) - total / (2 * variance)

    @property
    def residual_sum(self) -> float:
        """The sum of squares that the full-rank fit leaves."""
        return float(np.vdot(self.residual, self.residual))

    @lazy
    def axes(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The singular value decomposition of the whitened ``cross``."""
        return np.linalg.svd(self.whitened, full_matrices=False)

    def from_basis(self, coordinates: FloatArray) -> FloatArray:
        """Weights on the predictors, from coordinates in X's orthonormal basis."""
        return np.asarray(solve_triangular(self.root[self.x, self.x], coordinates))

    def nuisance(self, coefficients: FloatArray, shift: FloatArray | None = None) -> dict[str, Any]:
        """The intercept and the controls' coefficients that go with ``coefficients``.

        They are the least-squares values, plus ``shift`` (…, nuisance term, response) in a basis
        of the nuisance terms whose mean square is one.
        """
        root, means, z = self.root, self.means, self.z
        explained = root[z, self.y] - root[z, self.x] @ coefficients
        if shift is not None:
            explained = explained + np.sqrt(self.n) * shift[..., z, :]
        controls = np.linalg.solve(root[z, z], explained)
        intercept = means[self.y] - means[self.x] @ coefficients - means[z] @ controls
        if shift is not None and self.design.intercept:
            intercept = intercept + shift[..., -1, :]
        return {"intercept": intercept, "control_coefficients": controls}
