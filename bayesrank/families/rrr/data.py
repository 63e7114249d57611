"""The data of a reduced rank regression, checked and reduced in one pass."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack, solve_triangular

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError, listing
from bayesrank.core.threads import lazy, serial_blas
from bayesrank.data.inputs import Table, aligned, as_table, check_cells
from bayesrank.numerics.linalg import DEPENDENT, column_means, first_dependence, triangular_root

MAX_COLUMNS = 5000


class Design(NamedTuple):
    """The labels and the form of the model. The data's columns are controls, X and Y."""

    rows: Any
    controls: Any
    predictors: Any
    responses: Any
    noise: str | float
    intercept: bool


def read(x: Any, y: Any, controls: Any, noise: str | float, intercept: bool) -> Regression:
    """Check the user's tables and put them side by side."""
    tables = [as_table("X", x), as_table("Y", y)]
    if controls is not None:
        tables.insert(0, as_table("controls", controls))
    leader = next((table for table in tables if table.labelled and table.indexed), tables[0])
    tables = [aligned(leader, table) for table in tables]
    fixed = () if controls is None else tables[0].columns
    design = Design(leader.rows, fixed, tables[-2].columns, tables[-1].columns, noise, intercept)
    _check_shape(design)
    for table in tables[:-1]:
        check_cells(table, constant=not intercept, trend=True)
    check_cells(tables[-1])
    return Regression(np.concatenate([table.values for table in tables], axis=1), design)


def _check_shape(design: Design) -> None:
    n, m, q = len(design.rows), len(design.predictors), len(design.responses)
    terms = m + len(design.controls) + design.intercept
    if n <= terms:
        raise InputError(
            f"{n} rows are too few for {m} predictors: with {terms} terms every response is fitted "
            "exactly, so no noise model can tell signal from noise. Use fewer predictors, such as "
            "scores from br.PPCA(X). If the rows are variables, the data are transposed."
        )
    if design.noise == "full" and n < terms + q:
        raise InputError(
            f"{n} rows are too few to estimate a full noise covariance for {q} responses and "
            f'{m} predictors, which needs {terms + q}. Use noise="isotropic" or a known standard '
            "deviation, or fewer columns. If the rows are variables, the data are transposed."
        )
    if terms + q > MAX_COLUMNS:
        raise InputError(
            f"X and Y have {terms + q:,} columns together, and the limit is {MAX_COLUMNS:,}. "
            "Reduce them first, for instance to scores from br.PPCA."
        )


class Regression:
    """The triangular root R of the centred data, and the decomposition that gives every rank.

    With the controls taken out, ``cross`` is Y in an orthonormal basis of X, and ``residual`` is a
    root of the scatter that no rank explains. The fit of rank r keeps r singular values of
    ``cross``, whitened by ``residual`` if the noise is full (Anderson 1951; Izenman 1975).
    """

    def __init__(self, data: FloatArray, design: Design) -> None:
        self.data, self.design, self.n = data, design, len(data)
        c, m, q = len(design.controls), len(design.predictors), len(design.responses)
        self.z, self.x, self.y = slice(0, c), slice(c, c + m), slice(c + m, None)
        self.shape = m, q
        self.n_nuisance = c + design.intercept
        #: Degrees of freedom of the residuals of the full-rank fit.
        self.dof = self.n - self.n_nuisance - m
        self.full = design.noise == "full"
        self.known_sd = None if isinstance(design.noise, str) else design.noise
        self.means = column_means(data) if design.intercept else np.zeros(data.shape[1])
        with serial_blas:
            self.root = triangular_root(data, self.means)
            self.cross, self.residual = self.root[self.x, self.y], self.root[self.y, self.y]
            self.exact_rank = self._check_columns()
            self.gains = lapack.dgesdd(self.whitened, compute_uv=0)[1] ** 2
        self.gains = self.gains[: self.exact_rank]
        self.logliks: list[float] = self._logliks().tolist()

    def table(self, name: str, part: slice, columns: Any) -> Table:
        """One block of the data."""
        return Table(name, self.data[:, part], self.design.rows, columns, True)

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
        raise InputError(
            f"{dependent} is a copy or a linear combination of {', '.join(others[:8])}"
            f"{' and others' * (len(others) > 8)}, so it adds no information. Drop one of them."
        )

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

    def mean(self, parameters: Any, rows: Any = slice(None)) -> FloatArray:
        """The expected responses, from a mapping that holds the coefficients."""
        data = self.data[rows]
        mean = data[:, self.x] @ parameters["coefficients"] + parameters.get("intercept", 0.0)
        if len(self.design.controls):
            mean += data[:, self.z] @ parameters["control_coefficients"]
        return np.asarray(mean)

    def with_responses(self, responses: FloatArray, rows: Any = None) -> Regression:
        """The same design, or its ``rows``, with other responses."""
        fixed = self.data[slice(None) if rows is None else rows, : self.x.stop]
        design = self.design if rows is None else self.design._replace(rows=range(len(fixed)))
        _check_shape(design)
        return Regression(np.concatenate([fixed, responses], axis=1), design)
