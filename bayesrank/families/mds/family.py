"""The multidimensional scaling family."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np

from bayesrank.bayes.family import WithKernel
from bayesrank.core.arrays import FloatArray, Seed, generator
from bayesrank.core.deferred import pm, xr
from bayesrank.core.errors import InputError, of_type, positive, whole
from bayesrank.core.options import Options
from bayesrank.families.mds import checks, measures, simulation
from bayesrank.families.mds.count.verdict import count
from bayesrank.families.mds.data import labelled as stored
from bayesrank.families.mds.data import long_tables, matrices, raw_tables
from bayesrank.families.mds.data.judgements import Comparisons, Judgements
from bayesrank.families.mds.defaults import Wishes
from bayesrank.families.mds.fit import MDSFit
from bayesrank.families.mds.labelling import coords, labelled, working
from bayesrank.families.mds.landscape import Solution
from bayesrank.families.mds.laws.comparisons import ChoiceLaw
from bayesrank.families.mds.laws.form import read_form
from bayesrank.families.mds.laws.ratings import RatingLaw
from bayesrank.families.mds.posterior import MapPosterior, MapPrior
from bayesrank.families.mds.solver import Solver
from bayesrank.families.mds.weighted_posterior import WeightedPosterior
from bayesrank.families.residuals import heavy_tail_notes
from bayesrank.families.simulation import Noise
from bayesrank.frequentist.information import low_rank_coefficient
from bayesrank.protocols.counting import Count, Counting
from bayesrank.protocols.family import (
    Family,
    PivotalLaw,
    Predicting,
    SaturatedTest,
    Shuffling,
    Singular,
    Storable,
)
from bayesrank.protocols.outcome import Finding


class MDS(Family, Singular, Shuffling, Predicting, WithKernel, Storable, Counting):
    """Multidimensional scaling: judgements of pairs are noisy distances in a Euclidean map.

    Parameters
    ----------
    D
        A square matrix, one triangle of it, a condensed vector as from SciPy's ``pdist``, or a
        stack, list or dict of matrices. NaN is a missing pair, and the diagonal is ignored. Two
        triangles that differ are two judgements; mirrored ones count once.
    similarity
        Whether larger means closer. The dissimilarity is then the largest entry minus the entry.
    errors
        ``"normal"``; ``"lognormal"``, for errors that grow with the distance; or ``"robust"``,
        which gives less weight to slips, vague objects and careless subjects. ``"auto"`` is robust
        where the data show any of those, and otherwise normal.
    response
        How a rating relates to distance: ``"linear"`` (they are equal), ``"power"`` or a monotone
        ``"spline"``. ``"auto"`` is the spline where it fits clearly better, and otherwise linear.
        Asking for ``"linear"`` is classical least squares: nothing else is chosen from the data.
    subject_scales
        Whether each matrix has its own scale. By default only a dict's matrices do.
    subject_weights
        Whether each matrix has its own weight on each dimension (INDSCAL), which then holds its
        scale too. By default they do where the subjects clearly differ.
    prior
        A `MapPrior`, for WBIC, the evidence and the posterior.
    """

    first_ranks = few_ranks = 6
    methods = (
        "Euclidean maps were fitted by maximum likelihood (Ramsay 1977; Takane 1978) from many "
        "starting points, with Carroll and Chang's (1970) weights where the model has them."
    )
    coefficients_source = "The learning coefficients are bayesrank's own, checked by sampling."
    references = (
        "Carroll, J. D. and Chang, J.-J. (1970). Analysis of individual differences in "
        "multidimensional scaling via an N-way generalization of Eckart-Young decomposition. "
        "Psychometrika 35, 283–319.",
        "Ramsay, J. O. (1977). Maximum likelihood estimation in multidimensional scaling. "
        "Psychometrika 42, 241–266.",
        "Takane, Y. (1978). A maximum likelihood method for nonmetric multidimensional scaling. "
        "Japanese Psychological Research 20, 7–17.",
    )
    #: The coordinates and the subjects' weights behind data that `simulated` drew.
    truth: FloatArray | None = None
    true_weights: FloatArray | None = None

    def __init__(
        self,
        D: Any,
        similarity: bool = False,
        *,
        errors: str = "auto",
        response: str = "auto",
        subject_scales: bool | None = None,
        subject_weights: bool | None = None,
        prior: MapPrior | None = None,
    ) -> None:
        self.prior = MapPrior() if prior is None else of_type("prior", prior, MapPrior)
        if not isinstance(D, Solver):  # the other constructors have read their data already
            data = matrices.from_matrices(D, of_type("similarity", similarity, bool))
            wishes = Wishes(errors, response, subject_scales, subject_weights)
            D = Solver.of(data, wishes, named=isinstance(D, dict))
        self._solver: Solver = D
        self.law, self.ranks, self.n = self._solver.law, self._solver.ranks, self._solver.law.n

    @classmethod
    def from_pairs(
        cls,
        table: Any,
        similarity: bool = False,
        *,
        a: Any = long_tables.PAIR_COLUMNS[0],
        b: Any = long_tables.PAIR_COLUMNS[1],
        value: Any = None,
        subject: Any = None,
        errors: str = "auto",
        response: str = "auto",
        subject_scales: bool | None = None,
        subject_weights: bool | None = None,
        prior: MapPrior | None = None,
    ) -> Self:
        """From a long table, with a row for each judgement.

        ``a`` and ``b`` name the columns of the two objects. ``value`` is found if it is the only
        other column or has a name such as ``dissimilarity``, and ``subject`` if it has that name.
        Subjects have their own scales by default.
        """
        data = long_tables.from_pairs(
            long_tables.pair_columns(table, a, b, value, subject),
            of_type("similarity", similarity, bool),
        )
        wishes = Wishes(errors, response, subject_scales, subject_weights)
        return cls(Solver.of(data, wishes, named=True), prior=prior)

    @classmethod
    def from_table(
        cls,
        X: Any,
        metric: Any = "euclidean",
        *,
        errors: str = "auto",
        response: str = "auto",
        prior: MapPrior | None = None,
    ) -> Self:
        """From a row for each object, such as sites by species.

        ``metric`` is any that SciPy's ``pdist`` takes, such as ``"braycurtis"``, or a function of
        two rows.
        """
        data = raw_tables.from_rows(X, metric)
        return cls(Solver.of(data, Wishes(errors, response)), prior=prior)

    @classmethod
    def from_comparisons(
        cls,
        table: Any,
        *,
        a: Any = "a",
        b: Any = "b",
        c: Any = "c",
        d: Any = None,
        response: Any = "response",
        trials: Any = None,
        count: Any = None,
        prior: MapPrior | None = None,
    ) -> Self:
        """From triads (columns ``a, b, c, response``) or tetrads (``a, b, c, d, response``).

        A response of 1 means that the second pair, (b, c) or (c, d), was judged more different
        than (a, b). With a ``trials`` column the response is the number of 1s, and with a
        ``count`` column each row stands for that many. Each keyword names its column, if the table
        calls it something else.
        """
        columns = long_tables.ComparisonColumns(a, b, c, response, d, trials, count)
        return cls(Solver.of(long_tables.from_comparisons(table, columns)), prior=prior)

    @classmethod
    def simulated(
        cls,
        n_objects: int = 12,
        axis_sds: Sequence[float] = (1.0, 0.7),
        noise_sd: float = 0.2,
        replicates: int = 1,
        *,
        design: str = "ratings",
        noise_df: float | None = None,
        weight_sd: float | None = None,
        coordinates: Any = None,
        seed: Seed = None,
        prior: MapPrior | None = None,
        **options: Any,
    ) -> Self:
        """Simulated judgements of normal points with these spreads, or of given ``coordinates``.

        ``design`` is ``"ratings"`` (every pair), ``"triads"`` or ``"tetrads"`` (every two pairs).
        Each is judged ``replicates`` times. Normal errors can make a rating negative, and it is
        kept so. With ``weight_sd``, each replicate is a subject whose log weights have that spread.
        ``options`` are ``errors``, ``response``, ``subject_scales`` and ``subject_weights``.
        """
        rng, copies = generator(seed), whole("replicates", replicates, 1)
        x = simulation.points(n_objects, axis_sds, coordinates, rng)
        simulation.check_design(design, len(x), copies)
        weights = np.ones((copies, x.shape[1]))
        if weight_sd is not None:
            weights = rng.lognormal(0, positive("weight_sd", weight_sd), weights.shape)
            weights /= weights.mean(axis=0)
        data: Judgements
        if design == "ratings":
            log = options.get("errors") == "lognormal"
            data = simulation.rated(x, weights, Noise(noise_sd, noise_df, 1.0), log, rng)
        elif options or weight_sd is not None:
            raise InputError(f"`{next(iter(options), 'weight_sd')}` is for ratings, not {design}.")
        else:
            data = simulation.compared(x, design, noise_sd, copies, rng)
        family = cls(Solver.of(data, Wishes(**options)), prior=prior)
        family.true_rank, family.truth, family.true_weights = x.shape[1], x, weights
        return family

    @property
    def title(self) -> str:
        law = self.law
        if isinstance(law, RatingLaw):
            form, subjects = law.form, len(law.data.subjects)
            what = f"dissimilarities, {form.errors} errors, {form.response} response"
            what += " with ratings as intervals" * bool(form.ends.step)
            what += f", a scale for each of {subjects} subjects" * form.subject_scales
            what += f", weights for each of {subjects} subjects" * form.subject_weights
        else:
            what = f"comparisons ({len(law.data.yes):,} distinct), probit model"
        return f"Multidimensional scaling: {law.m:,} objects, {law.n:,} {what}"

    def count(self, top: int, options: Options, rng: np.random.Generator) -> Count:
        return count(self._solver.verdict, self.ranks[-1], options.alpha, rng)

    def solution(self, rank: int) -> Solution:
        """The fit on the working scale."""
        return self._solver.solution(rank)

    def loglik(self, rank: int) -> float:
        return float(self.solution(rank).loglik + self.law.log_jacobian)

    def n_params(self, rank: int) -> int:
        return self.law.map_params(rank) + len(self.law.centres) + self.law.has_noise

    def learning_coefficient(self, rank: int, true_rank: int) -> tuple[float, int]:
        free = self.law.m - 1
        if self.law.views is None:
            return low_rank_coefficient(free, rank, true_rank) + self.n_params(0) / 2, 1
        # A bound: a spare axis vanishes with its squared coordinates, whatever its weights.
        return self.n_params(true_rank) / 2 + (rank - true_rank) * free / 4, 1

    def fit(self, rank: int) -> MDSFit:
        rank, law = self.check_rank(rank), self.law
        solution = self.solution(rank)
        arrays = labelled(law, solution.x.T, solution.stretches, law.with_noise(solution))
        arrays |= {name: ((), value) for name, value in measures.overall(law, solution).items()}
        arrays |= measures.by_source(law, solution)
        size = self.n_params(rank)
        return MDSFit(rank, self.loglik(rank), size, arrays, coords(law, rank), self.itself)

    def effect_sizes(self, rank: int) -> dict[str, float]:
        found = measures.overall(self.law, self.solution(rank))
        return {name: value for name, value in found.items() if name != "raw_stress"}

    def can_test(self, rank: int) -> bool:
        return not self.law.is_degenerate(self.solution(rank))

    def bounding_law(self, rank: int) -> PivotalLaw | None:
        """It needs many judgements for each parameter, and more if each is a single response."""
        size = self.n_params(rank + 1)
        if self.n < (3 if self.law.has_noise else 10) * size:
            return None
        return PivotalLaw(_inflated_chi2, (size - self.n_params(rank),))

    def saturated_test(self, rank: int) -> SaturatedTest | None:
        return self.law.saturated(self.solution(rank))

    def simulate(self, fit: MDSFit, rng: np.random.Generator, n: int | None = None) -> Self:
        source = working(self.law, fit.plain())
        law = self.law.simulate(source, rng, n)
        return type(self)(self._solver.resampled(law, None if n else source), prior=self.prior)

    def shuffle(self, rank: int, rng: np.random.Generator) -> Self:
        source = self.solution(rank)
        solver = self._solver.resampled(self.law.shuffle(source, rng), source)
        return type(self)(solver, prior=self.prior)

    def predictions(
        self, rank: int, true_rank: int
    ) -> tuple[Callable[[FloatArray], FloatArray], FloatArray]:
        law, point = self.law, self.solution(true_rank)
        for _ in range(rank - true_rank):
            point = point.padded()
        judged = law.pair_counts > 0 if law.views is None else slice(None)

        def predict(both: FloatArray) -> FloatArray:
            x, own = map(np.ascontiguousarray, (both[:, : law.m], both[:, law.m :].T))
            return law.distances(point._replace(x=x, stretches=own))[judged]

        return predict, point.x if point.stretches is None else np.c_[point.x, point.stretches.T]

    @property
    def prior_sd(self) -> float:
        """The prior standard deviation of a coordinate, on the working scale."""
        return self.prior.scale * self.law.coordinate_sd(lambda: self.solution(1))

    def prior_noise(self, rank: int) -> float:
        """The noise at which the prior of ``rank`` is centred, on the working scale."""
        return self.law.noise(self.solution(rank)) * self.law.unshrink(rank)

    def posterior(self, rank: int) -> MapPosterior:
        kind = MapPosterior if self.law.views is None else WeightedPosterior
        return kind(self.law, self.solution(rank), self.prior_sd, self.prior_noise(rank))

    def model(self, rank: int) -> pm.Model:
        from bayesrank.families.mds.model import build

        rank = self.check_rank(rank)
        noises = np.array([self.prior_noise(k) for k in range(1, rank + 1)])
        return build(self.law, self.solution(rank).x, self.prior_sd, noises)

    def with_prior_scaled(self, factor: float) -> Self:
        return type(self)(self._solver, prior=MapPrior(self.prior.scale * factor))

    def discouraged(self, criterion: str) -> str | None:
        if criterion == "sbic" and self.law.has_noise and self.n < 1.5 * self.law.n_pairs:
            return (
                "Its theory needs pairs that were judged several times. On one matrix it runs to "
                "the largest rank tried."
            )
        return super().discouraged(criterion)

    def seconds(self, criterion: str) -> float:
        """With subjects' weights, a spare dimension takes ten times the steps to fit or sample."""
        cost = self.law.gradient_cost(5) * (1 if self.law.views is None else 10)
        return 7e-7 * cost * (criterion in ("lrt", "wbic", "evidence"))

    def data_notes(self, rank: int) -> list[str]:
        return list(getattr(self.law.data, "remarks", ()))

    def notes(self, rank: int, options: Options) -> list[str]:
        law, solution, notes = self.law, self.solution(rank), self.data_notes(rank)
        if isinstance(law, RatingLaw) and not law.is_perfect(solution):
            residuals = law.residuals(solution, np.random.default_rng(0)) * np.sqrt(law.precisions)
            notes += heavy_tail_notes(residuals[:, None], options)
        return notes

    def findings(self, rank: int, options: Options) -> list[Finding]:
        fitted = options.criteria != ("major",)  # the count alone makes no likelihood fit
        of_fit = checks.of_fit(self._solver, rank, options) if fitted else ()
        return [*checks.of_data(self.law, rank, options), *of_fit]

    def settings(self) -> dict[str, Any]:
        law, own = self.law, {"judgements": "comparisons"}
        if isinstance(law, RatingLaw):
            own = {"judgements": "ratings", **law.form.settings()}
        return {**own, "prior": asdict(self.prior)}

    def to_dataset(self) -> xr.Dataset:
        levels = self.law.form.arrays() if isinstance(self.law, RatingLaw) else {}
        return stored.to_dataset(self.law.data).assign(levels)

    @classmethod
    def from_dataset(cls, data: xr.Dataset, settings: dict[str, Any]) -> Self:
        judged, prior = stored.from_dataset(data), MapPrior(**settings["prior"])
        if isinstance(judged, Comparisons):
            return cls(Solver(ChoiceLaw(judged)), prior=prior)
        return cls(Solver(RatingLaw(judged, read_form(settings, data))), prior=prior)


def _inflated_chi2(rng: np.random.Generator, count: int, df: float) -> FloatArray:
    """A spare axis gains about 1 to 2 times what χ² says. A slow test checks that 4 is a bound."""
    return 4 * rng.chisquare(df, count)
