"""The fits of probabilistic PCA: in closed form for complete data, and otherwise by climbing."""

import numpy as np
from scipy.special import chdtrc

from bayesrank.core.arrays import FloatArray
from bayesrank.core.threads import lazy
from bayesrank.families.gaussian import null_laws
from bayesrank.families.gaussian.coordinates import Solution, polish
from bayesrank.families.gaussian.fit import GaussianFit
from bayesrank.families.gaussian.likelihood import by_row
from bayesrank.families.gaussian.sample import EXACT_NOISE, Sample
from bayesrank.families.gaussian.solver import Solver
from bayesrank.families.ppca.unequal import loglik_at, unequal_noise_fit
from bayesrank.numerics.linalg import DEPENDENT, triangular_root
from bayesrank.protocols.family import SaturatedTest


class PPCASolver(Solver):
    noise_name = "noise_variance"

    def __init__(self, sample: Sample, standardize: bool) -> None:
        unit = 1.0 if standardize else float(np.sqrt(sample.variances.mean()))
        scale = np.sqrt(sample.variances) if standardize else np.full(sample.p, unit)
        super().__init__(sample, scale, unit, 1)
        self.standardize, self._nulls = standardize, dict[int, Solution]()
        if sample.exact_rank is not None:
            self.ranks = range(sample.exact_rank + 1)
        elif sample.layout is None:
            self.ranks = range(min(len(self.eigenvalues), self.n - 1))
        else:
            # Stop while the observed cells still outnumber the scores and loadings that fit them.
            cells, top = sample.seen.sum(), min(sample.p, self.n - 1)
            fits = [k for k in range(top) if cells > k * (self.n + sample.p - k - 1) + sample.p]
            self.ranks = range(max(fits, default=0) + 1)

    @lazy
    def eigenvalues(self) -> FloatArray:
        """The positive eigenvalues of the working covariance of complete data."""
        root = self.sample.root / self.scale
        count = self.sample.exact_rank or min(self.sample.n_rows - 1, *root.shape)
        if self.n <= self.sample.p:
            values = np.linalg.eigvalsh(root @ root.T)[::-1][:count]
            # Squaring costs digits. The last eigenvalue of nearly square data is tiny by nature,
            # and only the last ranks depend on it.
            if values[-1] > 1e-11 * values[0] and values[count // 2] > 1e-7 * values[0]:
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

    def noise(self, rank: int) -> float:
        """The working noise variance of complete data, which needs no axes."""
        return float(self._closed_form[0][rank])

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
        gaps = np.nan_to_num(by_row(self.centred(below), below.w, below.psi)[2])
        _, sizes, axes = np.linalg.svd(
            triangular_root(gaps) if self.n > len(gaps.T) else gaps, False
        )
        column = axes[0] * np.sqrt(max(sizes[0] ** 2 / self.n - below.psi[0], 0.1 * below.psi[0]))
        starts = [below._replace(w=np.c_[below.w, column]), *([start] if hint is None else [])]
        found = [polish(self.patterns, guess, floor, self._tolerance) for guess in starts]
        return max([*found, below.padded()], key=lambda solution: solution.loglik)

    @property
    def leading_variance(self) -> float:
        return (
            float(self.eigenvalues[0]) if self.sample.layout is None else super().leading_variance
        )

    def spectrum(self) -> FloatArray:
        return self.eigenvalues if self.sample.layout is None else super().spectrum()

    def shares(self, rank: int) -> FloatArray:
        """As in ordinary PCA, a component's share includes the noise along it."""
        if self.sample.layout is None:
            return self.eigenvalues[:rank] / self.eigenvalues.sum()
        w, psi, *_ = self.solution(rank)
        sizes = (w**2).sum(axis=0)
        return np.asarray((sizes + psi) / (sizes.sum() + psi * len(w)))

    def _bartlett(self, rank: int) -> float:
        width = self.sample.p - rank
        return 1 + rank + (2 * width**2 + width + 2) / (6 * width)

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

    def null(self, fit: GaussianFit) -> Solution:
        """Standardised columns have equal noise only if the components explain each equally.

        The null is that model or, if the data reject it, one with a variance for each column.
        """
        null = super().null(fit)
        if not self.standardize:
            return null
        if fit.rank not in self._nulls:
            found = unequal_noise_fit(self.covariance_root(), null)
            gain = loglik_at(self.patterns, found) - self.solution(fit.rank).loglik
            if fit.rank and chdtrc(self.sample.p - 1, max(2 * gain, 0)) > 0.05:
                lengths = np.linalg.norm(null.w, axis=1, keepdims=True)
                found = null._replace(
                    w=null.w * np.sqrt(np.mean(lengths**2)) / np.maximum(lengths, 1e-12)
                )
            self._nulls[fit.rank] = found
        return self._nulls[fit.rank]
