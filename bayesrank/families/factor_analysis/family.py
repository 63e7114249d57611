"""The factor analysis family."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from bayesrank.core.arrays import Seed, generator
from bayesrank.core.errors import InputError, counted, named, whole
from bayesrank.core.labels import pick
from bayesrank.core.options import Options
from bayesrank.families.factor_analysis.fit import FactorFit
from bayesrank.families.factor_analysis.solver import FLOOR, FactorSolver, ledermann
from bayesrank.families.gaussian.family import LatentGaussian
from bayesrank.families.gaussian.posterior import LoadingPrior
from bayesrank.families.gaussian.reading import from_rows
from bayesrank.families.simulation import Noise, signal_sizes


class FactorAnalysis(LatentGaussian):
    """Factor analysis: a few normal factors, plus noise with its own variance in each column.

    Parameters
    ----------
    X
        A row for each observation, with NaN for empty cells. Units do not matter.
    groups
        A label for each row, such as the subject's. Rows with one label may be dependent.
    weights
        A survey weight for each row. Only their ratios matter: n is their effective size.
    prior
        A `LoadingPrior`, for WBIC, the evidence and the posterior.
    """

    name = "Factor analysis"
    fit_class = FactorFit
    solver: FactorSolver
    first_ranks = 11
    methods = (
        "Factor models were fitted by maximum likelihood (Jöreskog 1967) from many starting "
        "points, using every observed cell."
    )
    coefficients_source = (
        "The learning coefficients follow Drton and Plummer (2017) and Drton et al. (2025)."
    )
    dimension = "factor"
    references = (
        *LatentGaussian.references,
        "Drton, M., Gross, E., Kosta, D., Leykin, A., Sullivant, S. and Windisch, D. (2025). "
        "Singular learning theory for factor analysis. arXiv:2511.15419.",
        "Jöreskog, K. G. (1967). Some contributions to maximum likelihood factor analysis. "
        "Psychometrika 32, 443–482.",
    )

    def __init__(
        self, X: Any, *, groups: Any = None, weights: Any = None, prior: LoadingPrior | None = None
    ) -> None:
        super().__init__(FactorSolver(from_rows(X, groups, weights)), prior)

    @classmethod
    def simulated(
        cls,
        n: int = 300,
        n_variables: int = 12,
        loadings: Sequence[float] = (0.8, 0.7, 0.6),
        *,
        correlation: float = 0.3,
        noise_df: float | None = None,
        missing: float = 0.0,
        seed: Seed = None,
        **options: Any,
    ) -> Self:
        """Simulated questionnaire data: each variable measures one factor, in turn.

        A factor's variables have standardised loadings between 0.75 and 1 times its entry in
        ``loadings``. Any two factors have ``correlation``. The other options are as for PPCA.
        """
        p, rng = whole("n_variables", n_variables, 3), generator(seed)
        sizes = signal_sizes("loadings", loadings, ledermann(p))
        rank = len(sizes)
        if np.any(sizes >= 1) or not 0 <= correlation < 1:
            raise InputError("`loadings` must be below 1, and `correlation` from 0 up to below 1.")
        pattern = np.eye(rank)[np.arange(p) % rank] if rank else np.empty((p, 0))
        w = pattern * sizes * rng.uniform(0.75, 1, (p, 1))
        w = w @ np.linalg.cholesky(correlation + (1 - correlation) * np.eye(rank))
        psi = 1 - (w**2).sum(axis=1)
        noise = np.sqrt(psi) * Noise(1.0, noise_df, 1.0).draw(rng, whole("n", n, 3), p)
        return cls._simulated(w, noise, psi, missing, rng, options)

    def _default_scale(self) -> float:
        return 0.8

    def heywood(self, rank: int) -> list[Any]:
        """The variables whose uniqueness is on its floor in the fit of ``rank``."""
        psi = self.solver.solution(self.check_rank(rank)).psi
        return pick(self.sample.columns, psi < 1.05 * self.solver.target.floor)

    def notes(self, rank: int, options: Options) -> list[str]:
        notes = super().notes(rank, options)
        if self.sample.exact_rank is None and (stuck := self.heywood(rank)):
            notes.insert(
                0,
                f"Heywood case: at rank {rank} the uniqueness of {named('variable', stuck)} goes "
                f"to zero, and is held at its floor (at most {FLOOR}). A factor is then little "
                "more than that variable, which can mean too many factors or too few indicators.",
            )
        if rank == ledermann(self.sample.p):
            notes.append(
                f"{self.sample.p} variables can identify at most {counted(rank, 'factor')} "
                "(Ledermann's bound)."
            )
        return notes
