"""The probabilistic PCA family."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from bayesrank.core.arrays import Seed, generator
from bayesrank.core.deferred import pm
from bayesrank.core.errors import of_type, whole
from bayesrank.core.options import Options
from bayesrank.core.threads import serial_blas
from bayesrank.families.gaussian import null_laws
from bayesrank.families.gaussian.family import LatentGaussian
from bayesrank.families.gaussian.fit import GaussianFit
from bayesrank.families.gaussian.posterior import GaussianPosterior, LoadingPrior
from bayesrank.families.gaussian.reading import from_rows
from bayesrank.families.ppca import eigenbasis
from bayesrank.families.ppca.solver import PPCASolver
from bayesrank.families.ppca.unequal import unequal_noise_notes, unit_notes
from bayesrank.families.simulation import Noise, signal_sizes
from bayesrank.numerics.linalg import random_directions
from bayesrank.protocols.family import PivotalLaw
from bayesrank.protocols.fit import Labelled, Plot


class PPCAFit(GaussianFit):
    """The loadings are the principal axes, scaled by the roots of their variances above noise."""

    noise_name = "noise_variance"
    noise_variance = Labelled()

    def plots(self) -> dict[str, Plot]:
        from bayesrank.families.gaussian.plots import available

        return available(self)


class PPCA(LatentGaussian):
    """Probabilistic PCA: a few normal components, plus noise of one variance in every column.

    Parameters
    ----------
    X
        A row for each observation. There may be more columns than rows, and NaN for empty cells.
        It may be a SciPy sparse matrix.
    standardize
        Divide each column by its standard deviation first. Use it if their units differ.
    groups
        A label for each row, such as the subject's. Rows with one label may be dependent.
    weights
        A survey weight for each row. Only their ratios matter: n is their effective size.
    prior
        A `LoadingPrior`, for WBIC, the evidence and the posterior.
    """

    name = "Probabilistic PCA"
    fit_class = PPCAFit
    solver: PPCASolver
    methods = (
        "Probabilistic principal component models (Tipping and Bishop 1999) were fitted by maximum "
        "likelihood, using every observed cell."
    )
    coefficients_source = "The learning coefficients are bayesrank's own, checked by sampling."
    dimension = "component"
    references = (
        *LatentGaussian.references,
        "Tipping, M. E. and Bishop, C. M. (1999). Probabilistic principal component analysis. "
        "Journal of the Royal Statistical Society B 61, 611–622.",
    )

    def __init__(
        self,
        X: Any,
        standardize: bool = False,
        *,
        groups: Any = None,
        weights: Any = None,
        prior: LoadingPrior | None = None,
    ) -> None:
        self.standardize = of_type("standardize", standardize, bool)
        sample = from_rows(X, groups, weights)
        with serial_blas:
            solver = PPCASolver(sample, self.standardize)
        super().__init__(solver, prior, standardize=self.standardize)
        if len(self.ranks) <= 25 and sample.layout is None:
            self.first_ranks = self.few_ranks = len(self.ranks)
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

    @property
    def title(self) -> str:
        return super().title + ", standardised" * self.standardize

    def _default_scale(self) -> float:
        """More data reveal weaker components, so a typical one is smaller beside the first."""
        return float(max(1.8 * self.n**-0.23, 0.4))

    def _cells(self) -> int:
        return 15 * len(self.ranks) if self.sample.layout is None else super()._cells()

    def null_law(self, rank: int) -> PivotalLaw | None:
        if self.standardize or self.sample.layout is not None:
            return None
        return PivotalLaw(null_laws.next_rank, (self.n - 1 - rank, self.sample.p - rank, self.n))

    def posterior(self, rank: int) -> GaussianPosterior:
        kind = eigenbasis.EigenPosterior if self.sample.layout is None else GaussianPosterior
        return kind(self.solver, rank, self.prior_sd)

    def model(self, rank: int) -> pm.Model:
        from bayesrank.families.ppca.model import build

        if self.sample.layout is not None:
            return super().model(rank)
        spectrum = eigenbasis.spectrum(self.solver, self.check_rank(rank), self.prior_sd)
        return build(spectrum, self.solver.log_jacobian)

    def data_notes(self, rank: int) -> list[str]:
        notes, sample = super().data_notes(rank), self.sample
        if sample.data is not None and self.n < sample.p and sample.exact_rank is None:
            sizes = np.sqrt(np.nanmean(sample.data**2, axis=1))
            if sizes.max() > 30 * sizes.min():
                notes.append(
                    "X has more columns than rows, and its rows differ greatly in size. Rows must "
                    "be observations: if they are variables, X is transposed."
                )
        return (unit_notes(sample) if self._keeps_units else []) + notes

    def notes(self, rank: int, options: Options) -> list[str]:
        notes = super().notes(rank, options)
        if not self._keeps_units or "major" in options.criteria or unit_notes(self.sample):
            return notes
        return unequal_noise_notes(self.solver, rank) + notes

    @property
    def _keeps_units(self) -> bool:
        """Whether the fit depends on the columns' units."""
        return not self.standardize and self.sample.exact_rank is None
