"""The probabilistic PCA family."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import chdtrc

from bayesrank.core.arrays import FloatArray, Seed, generator
from bayesrank.core.errors import listing, of_type, whole
from bayesrank.core.options import Options
from bayesrank.core.threads import lazy, serial_blas
from bayesrank.families.gaussian.coordinates import Solution, polish
from bayesrank.families.gaussian.family import LatentGaussian
from bayesrank.families.gaussian.fit import GaussianFit
from bayesrank.families.gaussian.likelihood import by_row
from bayesrank.families.gaussian.posterior import GaussianPosterior, LoadingPrior
from bayesrank.families.gaussian.sample import EXACT_NOISE, from_rows
from bayesrank.families.ppca import eigenbasis, null_laws
from bayesrank.families.ppca.unequal import loglik_at, unequal_noise_fit
from bayesrank.families.simulation import Noise, signal_sizes
from bayesrank.numerics.linalg import DEPENDENT, random_directions, triangular_root
from bayesrank.protocols.family import PivotalLaw, SaturatedTest
from bayesrank.protocols.fit import Labelled

if TYPE_CHECKING:
    import pymc as pm


class PPCAFit(GaussianFit):
    """The loadings are the principal axes, scaled by the roots of their variances above noise."""

    noise_name = "noise_variance"
    noise_variance = Labelled()


class PPCA(LatentGaussian):
    """Probabilistic PCA: a few normal components, plus noise of one variance in every column.

    Parameters
    ----------
    X
        A row for each observation. There may be more columns than rows, and NaN for empty cells.
    standardize
        Divide each column by its standard deviation first. Use it if their units differ.
    prior
        A `LoadingPrior`, for WBIC, the evidence and the posterior.
    """

    name = "Probabilistic PCA"
    fit_class = PPCAFit
    noises = 1
    methods = (
        "Probabilistic principal component models (Tipping and Bishop 1999) were fitted by maximum "
        "likelihood, using every observed cell."
    )
    coefficients_source = "The learning coefficients are bayesrank's own, checked by sampling."
    references = (
        "Tipping, M. E. and Bishop, C. M. (1999). Probabilistic principal component analysis. "
        "Journal of the Royal Statistical Society B 61, 611–622.",
    )

    def __init__(
        self, X: Any, standardize: bool = False, *, prior: LoadingPrior | None = None
    ) -> None:
        with serial_blas:
            self._bind(from_rows(X), prior, standardize=standardize)

    def _prepare(self, standardize: bool = False) -> None:
        sample = self.sample
        self.standardize = of_type("standardize", standardize, bool)
        self._options = {"standardize": self.standardize}
        self.unit = 1.0 if standardize else float(np.sqrt(sample.variances.mean()))
        self.scale = np.sqrt(sample.variances) if standardize else np.full(sample.p, self.unit)
        self._nulls: dict[int, Solution] = {}
        if sample.exact_rank is not None:
            self.ranks = range(sample.exact_rank + 1)
        elif sample.layout is None:
            self.ranks = range(len(self.eigenvalues))
        else:
            # Stop while the observed cells still outnumber the scores and loadings that fit them.
            cells, top = sample.seen.sum(), min(sample.p, self.n - 1)
            fits = [k for k in range(top) if cells > k * (self.n + sample.p - k - 1) + sample.p]
            self.ranks = range(max(fits, default=0) + 1)
        self.first_ranks = (
            len(self.ranks) if len(self.ranks) <= 25 and sample.layout is None else 12
        )

        if self.n <= sample.p and sample.exact_rank is None:
            # As the rank nears n the noise estimate collapses, and any penalty is outrun.
            self.sound_ranks = max(self.n // 2, 2)
            self.first_ranks = min(self.first_ranks, 12, self.sound_ranks)

    @classmethod
    def simulated(
        cls,
        n: int = 200,
        n_variables: int = 10,
        variances: Sequence[float] = (6.0, 3.0, 1.5),
        *,
        noise_sd: float = 1.0,
        noise_df: float | None = None,
        noise_ratio: float = 1.0,
        missing: float = 0.0,
        seed: Seed = None,
        **options: Any,
    ) -> Self:
        """Simulated data whose components have these variances above the noise.

        The noise options are those of `RRR.simulated`. Each cell is empty with probability
        ``missing``. ``truth`` holds the loadings and the noise variance.
        """
        p, rng = whole("n_variables", n_variables, 2), generator(seed)
        sizes = signal_sizes("variances", variances, p - 1)
        w = random_directions(rng, p, len(sizes)) * np.sqrt(sizes)
        noise = Noise(noise_sd, noise_df, noise_ratio).draw(rng, whole("n", n, 3), p)
        return cls._simulated(w, noise, noise_sd**2, missing, rng, options)

    @lazy
    def eigenvalues(self) -> FloatArray:
        """The positive eigenvalues of the working covariance of complete data."""
        root = self.sample.root / self.scale
        count = self.sample.exact_rank or min(self.n - 1, *root.shape)
        if len(root) < root.shape[1]:
            values = np.linalg.eigvalsh(root @ root.T)[::-1][:count]
            if values[-1] > 1e-7 * values[0]:
                return values / self.n
        values = np.linalg.svd(root, compute_uv=False)[:count] ** 2 / self.n
        wide = self.n <= self.sample.p and self.sample.exact_rank is None
        return values[values > (10 * DEPENDENT) ** 2 * values[0]] if wide else values

    @lazy
    def _closed_form(self) -> tuple[FloatArray, FloatArray]:
        """The noise variance and the working log-likelihood of every rank."""
        values, p, ranks = self.eigenvalues, self.sample.p, np.array(self.ranks)
        rest = np.r_[values[::-1].cumsum()[::-1], 0][ranks]
        noise = np.where(rest > 0, rest / (p - ranks), EXACT_NOISE**2 * min(values[-1], 1))
        log_det = np.r_[0, np.log(values).cumsum()][ranks] + (p - ranks) * np.log(noise)
        return noise, -self.n / 2 * (p * np.log(2 * np.pi * np.e) + log_det)

    def loglik(self, rank: int) -> float:
        if self.sample.layout is not None:
            return super().loglik(rank)
        return float(self._closed_form[1][rank]) + self.log_jacobian

    def _solve(self, rank: int) -> Solution:
        (values, axes), p = self.axes, self.sample.p
        if self.sample.layout is None:
            noise, loglik = (array[rank] for array in self._closed_form)
        else:
            noise, loglik = max(values[rank:].sum() / (p - rank), EXACT_NOISE**2), np.nan
        w = axes[:, :rank] * np.sqrt(np.maximum(values[:rank] - noise, 0))
        start = Solution(w, np.array([noise]), np.zeros(p), loglik)
        return start if self.sample.layout is None else self._solve_incomplete(start)

    def _solve_incomplete(self, start: Solution) -> Solution:
        """Climb from the eigenvectors of the filled-in data, and from the rank below."""
        rank, hint = start.w.shape[1], self._hint
        floor = EXACT_NOISE**2 * (self.sample.variances / self.scale**2).min(keepdims=True)
        if hint is not None and hint.w.shape[1] == rank:
            start = hint._replace(psi=hint.psi.mean(keepdims=True))
        if rank == 0 or (hint is not None and hint.w.shape[1] == rank):
            return polish(self.patterns, start, floor, self._tolerance)
        below = self.solution(rank - 1)
        if below.psi[0] < 10 * floor[0]:
            return below.padded()
        gaps = np.nan_to_num(by_row(self._centred(below), below.w, below.psi)[2])
        _, sizes, axes = np.linalg.svd(
            triangular_root(gaps) if self.n > len(gaps.T) else gaps, False
        )
        column = axes[0] * np.sqrt(max(sizes[0] ** 2 / self.n - below.psi[0], 0.1 * below.psi[0]))
        starts = [below._replace(w=np.c_[below.w, column]), *([start] if hint is None else [])]
        found = [polish(self.patterns, guess, floor, self._tolerance) for guess in starts]
        return max([*found, below.padded()], key=lambda solution: solution.loglik)

    def _spectrum(self) -> FloatArray:
        return self.eigenvalues if self.sample.layout is None else super()._spectrum()

    def _shares(self, rank: int) -> FloatArray:
        """As in ordinary PCA, a component's share includes the noise along it."""
        if self.sample.layout is None:
            return self.eigenvalues[:rank] / self.eigenvalues.sum()
        w, psi, *_ = self.solution(rank)
        sizes = (w**2).sum(axis=0)
        return np.asarray((sizes + psi) / (sizes.sum() + psi * len(w)))

    @property
    def title(self) -> str:
        return super().title + ", standardised" * self.standardize

    def _default_scale(self) -> float:
        """More data reveal weaker components, so a typical one is smaller beside the first."""
        return float(max(1.8 * self.n**-0.23, 0.4))

    def _bartlett(self, rank: int) -> float:
        width = self.sample.p - rank
        return 1 + rank + (2 * width**2 + width + 2) / (6 * width)

    def null_law(self, rank: int) -> PivotalLaw | None:
        if self.standardize or self.sample.layout is not None:
            return None
        return PivotalLaw(null_laws.next_rank, (self.n - 1 - rank, self.sample.p - rank, self.n))

    def saturated_test(self, rank: int) -> SaturatedTest | None:
        test = super().saturated_test(rank)
        if test is None or test.df == 0:
            return test
        if self.standardize:
            return test._replace(p=None)
        if self.sample.layout is not None:
            return test
        return test._replace(
            p=null_laws.sphericity_p(
                test.statistic / self.n, self.n - 1 - rank, self.sample.p - rank
            )
        )

    def _null(self, fit: GaussianFit) -> Solution:
        """Standardised columns have equal noise only if the components explain each equally.

        The null is that model or, if the data reject it, one with a variance for each column.
        """
        null = super()._null(fit)
        if not self.standardize:
            return null
        if fit.rank not in self._nulls:
            found = unequal_noise_fit(self._covariance_root(), null)
            gain = loglik_at(self.patterns, found) - self.solution(fit.rank).loglik
            if fit.rank and chdtrc(self.sample.p - 1, max(2 * gain, 0)) > 0.05:
                lengths = np.linalg.norm(null.w, axis=1, keepdims=True)
                found = null._replace(
                    w=null.w * np.sqrt(np.mean(lengths**2)) / np.maximum(lengths, 1e-12)
                )
            self._nulls[fit.rank] = found
        return self._nulls[fit.rank]

    def posterior(self, rank: int) -> GaussianPosterior:
        return (
            eigenbasis.EigenPosterior(self, rank)
            if self.sample.layout is None
            else super().posterior(rank)
        )

    def model(self, rank: int) -> pm.Model:
        from bayesrank.families.ppca.model import build

        if self.sample.layout is not None:
            return super().model(rank)
        return build(eigenbasis.spectrum(self, self.check_rank(rank)), self.log_jacobian)

    def notes(self, rank: int, options: Options) -> list[str]:
        notes, sample = super().notes(rank, options), self.sample
        if sample.exact_rank is not None:
            return notes
        if not self.standardize:
            notes = self._unequal_noise_notes(rank) + notes
        if sample.data is not None and self.n < sample.p:
            sizes = np.sqrt(np.nanmean(sample.data**2, axis=1))
            if sizes.max() > 30 * sizes.min():
                notes.append(
                    "X has more columns than rows, and its rows differ greatly in size. Rows must "
                    "be observations: if they are variables, X is transposed."
                )
        return notes

    def _unequal_noise_notes(self, rank: int) -> list[str]:
        sample, variances, what = self.sample, self.sample.variances, "variance"
        if variances.max() < 100 * variances.min():
            # Does a lower rank with a noise variance for each column do as well, by AIC?
            lower = {rank - 1, rank // 2, rank // 3} & set(range(rank))
            rivals = [unequal_noise_fit(self._covariance_root(), self.solution(k)) for k in lower]
            scores = [
                loglik_at(self.patterns, fit) - self.n_params(fit.w.shape[1]) - sample.p
                for fit in rivals
            ]
            if not scores or max(scores) < self.solution(rank).loglik - self.n_params(rank):
                return []
            variances, what = rivals[int(np.argmax(scores))].psi, "noise variance"
        high, low = (listing([sample.columns[j]]) for j in (variances.argmax(), variances.argmin()))
        return [
            f"PPCA assumes equal noise in every column, but the {what} of {high} is "
            f"{variances.max() / variances.min():.2g} times that of {low}, and unequal noise "
            "looks like more components. Try `standardize=True`, or factor analysis "
            "(br.FactorAnalysis)."
        ]
