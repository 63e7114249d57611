"""The base of probabilistic PCA and factor analysis."""

from __future__ import annotations

import inspect
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from scipy.special import chdtrc

from bayesrank.bayes.family import WithKernel
from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError, of_type
from bayesrank.core.options import Options
from bayesrank.core.threads import lazy, serial_blas
from bayesrank.families.gaussian.coordinates import Solution
from bayesrank.families.gaussian.fit import GaussianFit
from bayesrank.families.gaussian.likelihood import by_row
from bayesrank.families.gaussian.notes import sample_notes
from bayesrank.families.gaussian.patterns import (
    MAX_UNRESTRICTED,
    Layout,
    Patterns,
    Unrestricted,
    fit_unrestricted,
)
from bayesrank.families.gaussian.posterior import GaussianPosterior, LoadingPrior, draw_rows
from bayesrank.families.gaussian.sample import (
    EXACT_NOISE,
    Sample,
    from_array,
    from_covariance,
    from_dataset,
    to_dataset,
)
from bayesrank.families.residuals import heavy_tail_notes, sample_rows
from bayesrank.frequentist.resampling import flipped, resampled_rows
from bayesrank.numerics.linalg import leading_signs
from bayesrank.protocols.family import (
    Family,
    Predicting,
    SaturatedTest,
    Shuffling,
    Singular,
    Storable,
)
from bayesrank.protocols.fit import components

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr


class LatentGaussian(Family, Singular, Shuffling, Predicting, WithKernel, Storable):
    """x = mean + W·z + noise.

    The work is done on the centred data over ``scale``, where the mean variance is 1. Loadings
    and noise are reported ``unit`` times larger than that.
    """

    name: ClassVar[str]
    fit_class: ClassVar[type[GaussianFit]]
    scale: FloatArray
    unit: float
    #: The loadings and the noise behind data that `simulated` drew.
    truth: tuple[FloatArray, Any] | None = None

    def _bind(
        self,
        sample: Sample,
        prior: LoadingPrior | None,
        hint: Solution | None = None,
        **options: Any,
    ) -> Self:
        """``hint`` is the fit that a resample was drawn from, which a quick refit starts at."""
        self.sample, self.n, self._hint, self._options = sample, sample.n, hint, options
        self.prior = (
            LoadingPrior(self._default_scale())
            if prior is None
            else of_type("prior", prior, LoadingPrior)
        )
        self._solutions: dict[int, Solution] = {}
        self._prepare(**options)
        return self

    def _like(self, sample: Sample, hint: Solution | None = None) -> Self:
        return object.__new__(type(self))._bind(sample, self.prior, hint, **self._options)

    @classmethod
    def from_covariance(
        cls, S: Any, n: int, *, mean: Any = None, prior: LoadingPrior | None = None, **options: Any
    ) -> Self:
        """From a covariance or correlation matrix of ``n`` observations, or one triangle of it.

        The matrix is taken to be the maximum-likelihood estimate, with divisor n. ``mean``
        is needed only to score rows afterwards.
        """
        if unknown := set(options) - set(inspect.signature(cls).parameters):
            raise InputError(f"`{min(unknown)}` is not an option of {cls.__name__}.")
        with serial_blas:
            return object.__new__(cls)._bind(from_covariance(S, n, mean), prior, **options)

    @classmethod
    def _simulated(
        cls,
        w: FloatArray,
        noise: FloatArray,
        variance: Any,
        missing: float,
        rng: np.random.Generator,
        options: Any,
    ) -> Self:
        if not 0 <= missing < 1:
            raise InputError(f"`missing` must be a probability below 1, not {missing}.")
        data = noise + rng.standard_normal((len(noise), w.shape[1])) @ w.T
        if missing:
            data[rng.random(data.shape) < missing] = np.nan
        family = cls(data, **options)  # type: ignore[call-arg]
        family.true_rank, family.truth = w.shape[1], (w, variance)
        return family

    @abstractmethod
    def _prepare(self, *args: Any, **options: Any) -> None:
        """Check the sample, and set ``scale``, ``unit`` and ``ranks``."""

    @abstractmethod
    def _default_scale(self) -> float:
        """The scale of the default prior, which was chosen by hit rates (docs/criteria.md)."""

    @abstractmethod
    def _solve(self, rank: int) -> Solution:
        """The best fit on the working scale."""

    @abstractmethod
    def _bartlett(self, rank: int) -> float:
        """What Bartlett's correction of the saturated test subtracts from n."""

    @property
    @abstractmethod
    def noises(self) -> int:
        """The number of noise variances."""

    @property
    def noise_name(self) -> str:
        return self.fit_class.noise_name

    @property
    def title(self) -> str:
        sample = self.sample
        source = "rows" if sample.data is not None else "observations (from a covariance matrix)"
        empty = int(sample.n * sample.p - sample.seen.sum())
        gaps = f", {empty:,} empty cell{'s' * (empty > 1)}" if empty else ""
        return f"{self.name}: {self.n:,} {source}, {sample.p:,} variables{gaps}"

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
    def prior_sd(self) -> float:
        """The prior standard deviation of a loading, on the working scale."""
        return self.prior.scale * float(np.sqrt(self.axes[0][0] / self.sample.p))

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

    def learning_coefficient(self, rank: int, true_rank: int) -> tuple[float, int]:
        p = self.sample.p
        return (p * rank + true_rank * (p - rank + 1)) / 4 + (p + self.noises) / 2, 1

    @property
    def shape_key(self) -> int:
        return self.sample.p

    def fit(self, rank: int) -> Any:
        rank, sample = self.check_rank(rank), self.sample
        w, psi, mean, _ = self.solution(rank)
        spectrum = self._spectrum()
        noise = (("column",), psi) if self.noises > 1 else ((), psi[0] * self.unit**2)
        arrays = {
            "loadings": (("column", "component"), self.unit * w),
            self.noise_name: noise,
            "mean": (("column",), sample.means + self.scale * mean),
            "scale": (("column",), self.scale / self.unit),
            "variance_explained": (("component",), self._shares(rank)),
            "eigenvalues": (("axis",), self.unit**2 * spectrum),
        }
        coords = {
            "column": sample.columns,
            "component": components(rank),
            "axis": components(len(spectrum)),
        }
        return self.fit_class(
            rank, self.loglik(rank), self.n_params(rank), arrays, coords, self.itself
        )

    def _spectrum(self) -> FloatArray:
        if self.sample.layout is not None and self._unrestricted is not None:
            return np.linalg.eigvalsh(self._unrestricted.covariance)[::-1]
        return self.axes[0][: self.n - 1]

    def _shares(self, rank: int) -> FloatArray:
        w, psi, *_ = self.solution(rank)
        sizes = (w**2).sum(axis=0)
        return np.asarray(sizes / (sizes.sum() + psi.mean() * len(w)))

    def effect_sizes(self, rank: int) -> dict[str, float]:
        return {"variance_explained": float(self._shares(rank).sum())}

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
        return 1e-8 if self._hint is None else 1e-5

    def _covariance_root(self) -> FloatArray:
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

    def _null(self, fit: GaussianFit) -> Solution:
        """The parameters to simulate from, on the working scale."""
        ratio = fit.values("scale") / self.scale
        psi = (fit.noise * ratio**2)[: self.noises]
        return Solution(
            fit.values("loadings") @ fit.score_root * ratio[:, None],
            psi,
            np.zeros(len(ratio)),
            np.nan,
        )

    def simulate(self, fit: GaussianFit, rng: np.random.Generator, n: int | None = None) -> Self:
        """Without ``n``, complete data are drawn as their covariance alone, whatever their size."""
        sample, null, p = self.sample, self._null(fit), self.sample.p
        if n is None and sample.layout is None and self.n > p:
            bartlett = np.triu(rng.standard_normal((p, p)), 1)
            bartlett[np.diag_indices(p)] = np.sqrt(rng.chisquare(self.n - 1 - np.arange(p)))
            root = bartlett @ np.linalg.cholesky(null.covariance()).T * self.scale
            variances = (root**2).sum(axis=0) / self.n
            return self._like(Sample(self.n, sample.columns, sample.means, variances, root), null)
        rows, layout = resampled_rows(self.n, n, rng), sample.layout
        if layout is not None and rows is not None:
            missing = layout.missing[rows]
            layout = Layout(missing) if missing.any() else None
        data = draw_rows(self.n if rows is None else len(rows), null.w, null.psi, rng)
        return self._from_working(data, fit.values("mean"), layout, null if n is None else None)

    def _from_working(
        self, data: FloatArray, mean: FloatArray, layout: Layout | None, hint: Solution | None
    ) -> Self:
        data *= self.scale
        data += mean
        if layout is not None:
            data[layout.missing] = np.nan
        return self._like(from_array(data, range(len(data)), self.sample.columns, layout), hint)

    def _centred(self, solution: Solution, rows: Any = slice(None)) -> FloatArray:
        if self.sample.data is None:
            raise InputError("A permutation test needs the raw data, not only their covariance.")
        return np.asarray((self.sample.data[rows] - self.sample.means) / self.scale - solution.mean)

    def _residuals(
        self, solution: Solution, rows: Any = slice(None)
    ) -> tuple[FloatArray, FloatArray]:
        """Expected scores, and residuals rescaled to have the noise's variance."""
        _, scores, gaps = by_row(self._centred(solution, rows), solution.w, solution.psi)
        return scores, gaps * np.sqrt(solution.conditional_variances() / solution.psi)

    def shuffle(self, rank: int, rng: np.random.Generator) -> Self:
        """Flip the sign of each residual at random (after Hong, Sheng and Dobriban 2020).

        That removes correlation, and keeps each cell's size: heavy tails, noisy rows, noisy
        columns.
        """
        null = self._null(self.fit(rank))
        scores, gaps = self._residuals(null._replace(mean=self.solution(rank).mean))
        left, _, right = np.linalg.svd(scores, full_matrices=False)
        data = np.sqrt(self.n) * left @ (right @ null.w.T) + flipped(gaps, rng)
        return self._from_working(data, self.sample.means, self.sample.layout, null)

    def predictions(
        self, rank: int, true_rank: int
    ) -> tuple[Callable[[FloatArray], FloatArray], FloatArray]:
        w, psi, *_ = self.solution(true_rank)
        p = len(w)
        if p > 200:
            raise InputError(
                f"The regularity check is limited to 200 variables, and there are {p}."
            )

        def covariances(x: FloatArray) -> FloatArray:
            model = Solution(x[: p * rank].reshape(p, rank), x[p * rank :], np.zeros(p), np.nan)
            return model.covariance()[np.tril_indices(p)]

        return covariances, np.r_[np.pad(w, ((0, 0), (0, rank - true_rank))).ravel(), psi]

    def posterior(self, rank: int) -> GaussianPosterior:
        return GaussianPosterior(self, rank)

    def model(self, rank: int) -> pm.Model:
        from bayesrank.families.gaussian.model import build

        return build(
            self.patterns,
            self.axes[1],
            self.check_rank(rank),
            self.noises,
            self.prior_sd,
            self.log_jacobian,
        )

    def with_prior_scaled(self, factor: float) -> Self:
        other = self._like(self.sample)
        other.prior, other._solutions = LoadingPrior(self.prior.scale * factor), self._solutions
        return other

    def data_notes(self, rank: int) -> list[str]:
        return list(sample_notes(self.sample, rank))

    def notes(self, rank: int, options: Options) -> list[str]:
        sample, notes = self.sample, list[str]()
        if self.solution(rank).psi.max() < 10 * EXACT_NOISE**2 or sample.exact_rank == rank:
            return [
                f"The fit of rank {rank} is exact: the data have no noise to speak of. Where there "
                f"is none, the likelihood is computed with noise of {EXACT_NOISE:g} times their "
                "spread."
            ]
        notes += self.data_notes(rank)
        if "lrt" in options.criteria and self.saturated_test(rank) is None:
            notes.append(
                "There is no saturated test: an unrestricted covariance cannot be estimated from "
                f"{self.n:,} rows of {sample.p:,} variables"
                + " with these empty cells" * (sample.layout is not None)
                + "."
            )
        if "sbic" in options.criteria and sample.p > self.n / 2:
            notes.append(
                f"sBIC tends to pick too high a rank when the variables ({sample.p:,}) are many "
                f"for the rows ({self.n:,}). Prefer the calibrated test."
            )
        if sample.data is not None:
            residuals = self._residuals(self.solution(rank), sample_rows(self.n))[1]
            notes += heavy_tail_notes(residuals, options)
        return notes

    def settings(self) -> dict[str, Any]:
        return {"prior": asdict(self.prior), **self._options}

    def to_dataset(self) -> xr.Dataset:
        return to_dataset(self.sample)

    @classmethod
    def from_dataset(cls, data: xr.Dataset, settings: dict[str, Any]) -> Self:
        options: dict[str, Any] = settings | {"prior": LoadingPrior(**settings["prior"])}
        with serial_blas:
            return object.__new__(cls)._bind(from_dataset(data), **options)
