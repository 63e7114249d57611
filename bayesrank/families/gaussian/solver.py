"""Maximum likelihood for x = mean + W·z + noise, with everything that is worth keeping of it."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from scipy.special import chdtrc

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError
from bayesrank.core.threads import lazy, serial_blas
from bayesrank.families.gaussian.coordinates import Solution
from bayesrank.families.gaussian.fit import GaussianFit
from bayesrank.families.gaussian.likelihood import by_row
from bayesrank.families.gaussian.patterns import (
    MAX_UNRESTRICTED,
    Patterns,
    Unrestricted,
    fit_unrestricted,
)
from bayesrank.families.gaussian.sample import Sample
from bayesrank.numerics.linalg import leading_signs
from bayesrank.protocols.family import SaturatedTest


class Solver(ABC):
    """The fits of one sample, each computed when first asked for.

    The work is done on the centred data over ``scale``, where the mean variance is 1. Loadings
    and noise are reported ``unit`` times larger than that.
    """

    noise_name: ClassVar[str]
    ranks: range
    standardize = True  #: whether ``scale`` is each column's own

    def __init__(self, sample: Sample, scale: FloatArray, unit: float, noises: int) -> None:
        """``noises`` is the number of noise variances."""
        self.sample, self.n, self._hint = sample, sample.n, sample.origin
        self.scale, self.unit, self.noises = scale, unit, noises
        self._solutions: dict[int, Solution] = {}

    @abstractmethod
    def _solve(self, rank: int) -> Solution:
        """The best fit on the working scale."""

    @abstractmethod
    def _bartlett(self, rank: int) -> float:
        """What Bartlett's correction of the saturated test subtracts from n."""

    @lazy
    def patterns(self) -> Patterns:
        return self.sample.patterns(self.scale)

    @lazy
    def log_jacobian(self) -> float:
        return -float(self.sample.seen @ np.log(self.scale))

    @lazy
    def axes(self) -> tuple[FloatArray, FloatArray]:
        """Eigenvalues and eigenvectors of the working covariance, with means in any empty cells."""
        vectors, values, _ = np.linalg.svd((self.sample.root / self.scale).T, full_matrices=False)
        return values**2 / self.n, vectors

    @property
    def leading_variance(self) -> float:
        """The first eigenvalue of `axes`."""
        return float(self.axes[0][0])

    def solution(self, rank: int) -> Solution:
        """The fit on the working scale, with its columns in canonical order and sign."""
        if rank not in self._solutions:
            with serial_blas:
                found = self._solve(rank)
            white = found.w / np.sqrt(found.psi)[:, None]
            w = found.w @ np.linalg.eigh(white.T @ white)[1][:, ::-1]
            self._solutions[rank] = found._replace(w=np.ascontiguousarray(w * leading_signs(w)))
        return self._solutions[rank]

    def loglik(self, rank: int) -> float:
        return self.solution(rank).loglik + self.log_jacobian

    def n_params(self, rank: int) -> int:
        return self.sample.p * (rank + 1) - rank * (rank - 1) // 2 + self.noises

    def reported(self, w: FloatArray, psi: FloatArray, mean: FloatArray) -> dict[str, Any]:
        """Working parameters, or stacks of them, in the data's units and with their dimensions."""
        noise = (("column",), psi) if self.noises > 1 else ((), psi[..., 0] * self.unit**2)
        return {
            "loadings": (("column", "component"), self.unit * w),
            self.noise_name: noise,
            "mean": (("column",), self.sample.means + self.scale * mean),
        }

    def spectrum(self) -> FloatArray:
        """The eigenvalues of the working covariance, or of its estimate."""
        if self.sample.layout is not None and self._unrestricted is not None:
            return np.linalg.eigvalsh(self._unrestricted.covariance)[::-1]
        return self.axes[0][: self.n - 1]

    def shares(self, rank: int) -> FloatArray:
        """Each component's share of the total variance."""
        w, psi, *_ = self.solution(rank)
        sizes = (w**2).sum(axis=0)
        return np.asarray(sizes / (sizes.sum() + psi.mean() * len(w)))

    @lazy
    def _unrestricted(self) -> Unrestricted | None:
        """The saturated model with missing cells, where it has a maximum."""
        if self.sample.p > min(MAX_UNRESTRICTED, self.n - 2):
            return None
        start = (
            self._hint.covariance()
            if self._hint
            else np.diag(self.sample.variances / self.scale**2)
        )
        fitted = fit_unrestricted(self.patterns, start)
        return fitted if fitted.converged else None

    @property
    def _tolerance(self) -> float:
        """The gain in log-likelihood at which a search ends. A resample needs less precision."""
        return 1e-8 if self._hint is None else 1e-3

    def covariance_root(self) -> FloatArray:
        """A root of the working covariance; with missing cells, of a quick estimate of it."""
        sample = self.sample
        if sample.layout is not None and sample.p <= min(MAX_UNRESTRICTED, self.n - 2):
            # A resample is near the model that it came from, so a few steps of EM are enough.
            fitted = (
                self._unrestricted
                if self._hint is None
                else fit_unrestricted(self.patterns, self._hint.covariance(), 4)
            )
            if fitted is not None:
                values, axes = np.linalg.eigh(fitted.covariance)
                return np.asarray((axes * np.sqrt(values.clip(min=0))).T)
        return np.asarray(sample.root / (self.scale * np.sqrt(sample.seen)))

    def saturated_test(self, rank: int) -> SaturatedTest | None:
        sample, n, p = self.sample, self.n, self.sample.p
        df, informed = p * (p + 3) // 2 - self.n_params(rank), float(n)
        if n <= p or sample.exact_rank is not None:
            return None
        if sample.layout is None:
            log_det = 2 * np.log(np.abs(sample.root.diagonal()) / self.scale / np.sqrt(n)).sum()
            top = -n / 2 * (p * np.log(2 * np.pi * np.e) + log_det)
        elif self._unrestricted is None:
            return None
        else:
            present = (~sample.layout.masks).astype(np.float64)
            together = (present.T * self.patterns.counts) @ present
            df -= int((together == 0).sum()) // 2
            top, informed = self._unrestricted.loglik, float(together[together > 0].mean())
        statistic = max(2 * (top + self.log_jacobian - self.loglik(rank)), 0.0)
        corrected = statistic * max(1 - self._bartlett(rank) / informed, 0.0)
        sparse = sample.layout is not None and informed < 5 * p
        return SaturatedTest(
            statistic, max(df, 0), corrected, None if sparse else chdtrc(df, corrected)
        )

    def null(self, fit: GaussianFit) -> Solution:
        """The parameters to simulate from, on the working scale."""
        ratio = fit.values("scale") / self.scale
        psi = (fit.noise * ratio**2)[: self.noises]
        return Solution(
            fit.values("loadings") @ fit.score_root * ratio[:, None],
            psi,
            np.zeros(len(ratio)),
            np.nan,
        )

    def centred(self, solution: Solution, rows: Any = slice(None)) -> FloatArray:
        if self.sample.data is None:
            raise InputError("A permutation test needs the raw data, not only their covariance.")
        return np.asarray((self.sample.data[rows] - self.sample.means) / self.scale - solution.mean)

    def residuals(
        self, solution: Solution, rows: Any = slice(None)
    ) -> tuple[FloatArray, FloatArray]:
        """Expected scores, and residuals rescaled to have the noise's variance."""
        _, scores, gaps = by_row(self.centred(solution, rows), solution.w, solution.psi)
        return scores, gaps * np.sqrt(solution.conditional_variances() / solution.psi)
