"""The multidimensional scaling family."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Any, Self

import numpy as np

from bayesrank.bayes.family import WithKernel
from bayesrank.core.arrays import FloatArray, Seed, generator
from bayesrank.core.deferred import pm, xr
from bayesrank.core.errors import InputError, named, of_type, one_of, positive, whole
from bayesrank.core.labels import pick
from bayesrank.core.options import ERRORS, RESPONSES, Options
from bayesrank.core.threads import lazy, serial_blas
from bayesrank.families.mds import long_tables, matrices
from bayesrank.families.mds.comparisons import Comparisons, tally
from bayesrank.families.mds.count.pooling import pool
from bayesrank.families.mds.count.sketches import ChoiceSketch, RatingSketch, Sketch
from bayesrank.families.mds.count.verdict import MAX_DIMENSIONS, Verdict, count, judge
from bayesrank.families.mds.fit import MDSFit
from bayesrank.families.mds.geometry import distances, map_params, pair_number, square
from bayesrank.families.mds.judgements import Judgements, Solution, check_objects
from bayesrank.families.mds.posterior import MapPosterior, MapPrior, working
from bayesrank.families.mds.ratings import Ratings, Records
from bayesrank.families.mds.response_choice import choose_response
from bayesrank.families.mds.search import Search
from bayesrank.families.simulation import Noise, signal_sizes
from bayesrank.frequentist.information import low_rank_coefficient
from bayesrank.numerics.linalg import leading_signs
from bayesrank.protocols.counting import Count, Counting
from bayesrank.protocols.family import (
    Family,
    Predicting,
    SaturatedTest,
    Shuffling,
    Singular,
    Storable,
)
from bayesrank.protocols.fit import components

#: A dimension that explains less than this share of the variance is called small.
_SMALL = 0.01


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
        ``"normal"``, or ``"lognormal"`` for errors that grow with the distance.
    response
        How a rating relates to distance: ``"linear"`` (they are equal), ``"power"`` or a monotone
        ``"spline"``. ``"auto"`` is the spline where it fits clearly better, and otherwise linear.
    subject_scales
        Whether each matrix has its own scale. By default only a dict's matrices do.
    prior
        A `MapPrior`, for WBIC, the evidence and the posterior.
    """

    first_ranks = 6
    methods = (
        "Euclidean maps were fitted by maximum likelihood (Ramsay 1977; Takane 1978) from many "
        "starting points."
    )
    coefficients_source = "The learning coefficients are bayesrank's own, checked by sampling."
    references = (
        "Ramsay, J. O. (1977). Maximum likelihood estimation in multidimensional scaling. "
        "Psychometrika 42, 241–266.",
        "Takane, Y. (1978). A maximum likelihood method for nonmetric multidimensional scaling. "
        "Japanese Psychological Research 20, 7–17.",
    )
    #: The coordinates behind data that `simulated` drew.
    truth: FloatArray | None = None

    def __init__(
        self,
        D: Any,
        similarity: bool = False,
        *,
        errors: str = "normal",
        response: str = "auto",
        subject_scales: bool | None = None,
        prior: MapPrior | None = None,
    ) -> None:
        records = matrices.from_matrices(D, of_type("similarity", similarity, bool))
        self._bind(
            _ratings(
                records,
                errors,
                response,
                isinstance(D, dict) if subject_scales is None else subject_scales,
            ),
            prior,
        )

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
        errors: str = "normal",
        response: str = "auto",
        subject_scales: bool | None = None,
        prior: MapPrior | None = None,
    ) -> Self:
        """From a long table, with a row for each judgement.

        ``a`` and ``b`` name the columns of the two objects. ``value`` is found if it is the only
        other column or has a name such as ``dissimilarity``, and ``subject`` if it has that name.
        Subjects have their own scales by default.
        """
        records = long_tables.from_pairs(
            long_tables.pair_columns(table, a, b, value, subject),
            of_type("similarity", similarity, bool),
        )
        return object.__new__(cls)._bind(
            _ratings(records, errors, response, subject_scales is None or subject_scales), prior
        )

    @classmethod
    def from_comparisons(cls, table: Any, *, prior: MapPrior | None = None) -> Self:
        """From triads (columns ``a, b, c, response``) or tetrads (``a, b, c, d, response``).

        A response of 1 means that the second pair, (b, c) or (c, d), was judged more different
        than (a, b). With a ``trials`` column the response is the number of 1s, and with a
        ``count`` column each row stands for that many.
        """
        return object.__new__(cls)._bind(long_tables.from_comparisons(table), prior)

    def _bind(self, data: Judgements, prior: MapPrior | None, hint: Solution | None = None) -> Self:
        self.judgements, self.n, self._search = data, data.n, Search(data, hint)
        self.prior = MapPrior() if prior is None else of_type("prior", prior, MapPrior)
        if hint is None:
            data.check_connected()
        top = 0
        while top < min(data.m - 1, MAX_DIMENSIONS) and data.supports(self._map_params(top + 1)):
            top += 1
        if top == 0:
            raise InputError(
                f"{data.n} judgements are too few to place {data.m} objects even on a line. Add "
                'pairs or replicates, or fit less with response="linear" and subject_scales=False.'
            )
        self.ranks = range(1, top + 1)
        return self

    def _like(self, data: Judgements, hint: Solution | None) -> Self:
        if hint is not None:
            hint = hint._replace(x=hint.x * (self.judgements.unit / data.unit))
        return object.__new__(type(self))._bind(data, self.prior, hint)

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
        coordinates: Any = None,
        seed: Seed = None,
        prior: MapPrior | None = None,
        **options: Any,
    ) -> Self:
        """Simulated judgements of normal points with these spreads, or of given ``coordinates``.

        ``design`` is ``"ratings"`` (every pair), ``"triads"`` or ``"tetrads"`` (every two pairs).
        Each is judged ``replicates`` times. Normal errors can make a rating negative, and it is
        kept so. ``options`` are ``errors``, ``response`` and ``subject_scales``.
        """
        rng, copies = generator(seed), whole("replicates", replicates, 1)
        if coordinates is None:
            m = whole("n_objects", n_objects, 3)
            sds = signal_sizes("axis_sds", axis_sds, m - 1)
            coordinates = rng.standard_normal((m, len(sds))) * sds
        x = np.array(coordinates, dtype=np.float64).reshape(len(coordinates), -1)
        m, pairs = len(x), len(x) * (len(x) - 1) // 2
        per_copy = {
            "ratings": pairs,
            "triads": pairs * (m - 2),
            "tetrads": pairs * (pairs - 1) // 2,
        }
        check_objects(m, per_copy[one_of("design", design, per_copy)] * copies)
        d = distances(np.ascontiguousarray(x.T), 0.0)
        data: Judgements
        if design == "ratings":
            noise = Noise(noise_sd, noise_df, 1.0).draw(rng, copies, pairs)
            values = d * np.exp(noise) if options.get("errors") == "lognormal" else d + noise
            subject, pair = np.divmod(np.arange(values.size), pairs)
            data = _ratings(
                Records(range(m), range(copies), pair, subject, values.ravel()), **options
            )
        else:
            if design == "tetrads":
                first, second = np.triu_indices(pairs, 1)
            else:
                a, c, b = np.array(
                    [
                        (*ends, b)
                        for ends in combinations(range(m), 2)
                        for b in range(m)
                        if b not in ends
                    ]
                ).T
                first, second = pair_number(a, b), pair_number(b, c)
            blank = Comparisons(
                range(m),
                tally(first, second, np.zeros(len(first)), np.full(len(first), float(copies))),
                **options,
            )
            data = blank.simulate(d / positive("noise_sd", noise_sd), np.empty(0), 0, rng, None)
        family = object.__new__(cls)._bind(data, prior)
        family.true_rank, family.truth = x.shape[1], x
        return family

    @property
    def title(self) -> str:
        return (
            f"Multidimensional scaling: {self.judgements.m:,} objects, "
            f"{self.judgements.description}"
        )

    @lazy
    def _verdict(self) -> Verdict:
        data = self.judgements
        sketch: Sketch
        if isinstance(data, Ratings):
            pooled = pool(*data.records[2:5], len(data.pair_counts))
            sketch = RatingSketch(data.m, False, pooled)
        else:
            sketch = ChoiceSketch(data.m, False, data.kernel)
        with serial_blas:
            return judge(sketch)

    def count(self, top: int, options: Options, rng: np.random.Generator) -> Count:
        return count(self._verdict, self.ranks[-1], options.alpha, rng)

    def solution(self, rank: int) -> Solution:
        """The fit on the working scale."""
        with serial_blas:
            found = self._search(rank)
        return found._replace(x=found.x * leading_signs(found.x.T)[:, None])

    def loglik(self, rank: int) -> float:
        return float(self.solution(rank).loglik + self.judgements.log_jacobian)

    def _map_params(self, rank: int) -> int:
        return map_params(self.judgements.m, rank)

    def n_params(self, rank: int) -> int:
        return self._map_params(rank) + len(self.judgements.centres) + self.judgements.has_noise

    def learning_coefficient(self, rank: int, true_rank: int) -> tuple[float, int]:
        own = low_rank_coefficient(self.judgements.m - 1, rank, true_rank)
        return own + self.n_params(0) / 2, 1

    def fit(self, rank: int) -> MDSFit:
        rank, data = self.check_rank(rank), self.judgements
        solution = self.solution(rank)
        arrays = {
            "coordinates": (("object", "dimension"), data.unit * solution.x.T),
            **{name: ((), value) for name, value in data.measures(solution).items()},
            **data.parameters(data.with_noise(solution)),
        }
        coords = {"object": data.objects, "dimension": components(rank), **data.coords()}
        return MDSFit(rank, self.loglik(rank), self.n_params(rank), arrays, coords, self.itself)

    def effect_sizes(self, rank: int) -> dict[str, float]:
        measures = self.judgements.measures(self.solution(rank))
        return {name: value for name, value in measures.items() if name != "raw_stress"}

    def can_test(self, rank: int) -> bool:
        return not self.judgements.is_degenerate(self.solution(rank))

    def saturated_test(self, rank: int) -> SaturatedTest | None:
        return self.judgements.saturated(self.solution(rank), self._map_params(rank))

    def simulate(self, fit: MDSFit, rng: np.random.Generator, n: int | None = None) -> Self:
        data = self.judgements
        d, v = working(data, fit.plain())
        hint = Solution(fit.values("coordinates").T / data.unit, v[: len(data.centres)], np.nan)
        return self._like(
            data.simulate(d, v, self._map_params(fit.rank), rng, n), hint if n is None else None
        )

    def shuffle(self, rank: int, rng: np.random.Generator) -> Self:
        solution = self.solution(rank)
        return self._like(self.judgements.shuffle(solution, self._map_params(rank), rng), solution)

    def predictions(
        self, rank: int, true_rank: int
    ) -> tuple[Callable[[FloatArray], FloatArray], FloatArray]:
        judged = self.judgements.pair_counts > 0
        point = np.pad(self.solution(true_rank).x, ((0, rank - true_rank), (0, 0)))
        return lambda x: distances(np.ascontiguousarray(x), 0.0)[judged], point

    @property
    def prior_sd(self) -> float:
        """The prior standard deviation of a coordinate, on the working scale."""
        return self.prior.scale * self.judgements.coordinate_sd(lambda: self.solution(1))

    def prior_noise(self, rank: int) -> float:
        """The noise at which the prior of ``rank`` is centred, on the working scale."""
        data = self.judgements
        return data.noise(self.solution(rank)) * data.unshrink(self._map_params(rank))

    def posterior(self, rank: int) -> MapPosterior:
        return MapPosterior(
            self.judgements, self.solution(rank), self.prior_sd, self.prior_noise(rank)
        )

    def model(self, rank: int) -> pm.Model:
        from bayesrank.families.mds.model import build

        rank = self.check_rank(rank)
        noises = np.array([self.prior_noise(k) for k in range(1, rank + 1)])
        return build(self.judgements, self.solution(rank).x, self.prior_sd, noises)

    def with_prior_scaled(self, factor: float) -> Self:
        other = object.__new__(type(self))._bind(
            self.judgements, MapPrior(self.prior.scale * factor)
        )
        other._search = self._search
        return other

    def notes(self, rank: int, options: Options) -> list[str]:
        data = self.judgements
        notes = data.notes(self.solution(rank), options)
        shares = [self.effect_sizes(k)["variance_explained"] for k in range(1, rank + 1)]
        enough = next(k for k, share in enumerate(shares, 1) if share > shares[-1] - _SMALL)
        if enough < rank:
            notes.append(
                f"Significant is not large: rank {enough} explains {shares[enough - 1]:.2%} of the "
                f"variance, against {shares[-1]:.2%} at rank {rank}. Precise data reveal small "
                f"departures from a flat map, so rank {enough} may serve as well for a picture."
            )
        if shares[-1] < 0.3:
            notes.append(
                f"The map explains only {max(shares[-1], 0):.0%} of the variance. MDS has no rank "
                "0, so the judgements may have no spatial structure at all. If they are "
                "similarities, pass `similarity=True`."
            )
        if not data.pair_counts.all():
            partners = square((data.pair_counts > 0) * 1.0, data.m).sum(axis=0)
            if loose := pick(data.objects, partners <= rank):
                notes.append(
                    f"Too few pairs involve {named('object', loose)} to fix a place in {rank} "
                    "dimensions."
                )
            if "sbic" in options.criteria:
                notes.append(
                    "sBIC's coefficients assume that every pair was judged, and some were not."
                )
        return notes

    def settings(self) -> dict[str, Any]:
        return {**self.judgements.settings(), "prior": asdict(self.prior)}

    def to_dataset(self) -> xr.Dataset:
        return self.judgements.to_dataset()

    @classmethod
    def from_dataset(cls, data: xr.Dataset, settings: dict[str, Any]) -> Self:
        kind = Ratings if settings["judgements"] == "ratings" else Comparisons
        return object.__new__(cls)._bind(
            kind.from_dataset(data, settings), MapPrior(**settings["prior"])
        )


def _ratings(
    records: Records, errors: str = "normal", response: str = "auto", subject_scales: bool = False
) -> Ratings:
    errors, response = one_of("errors", errors, ERRORS), one_of("response", response, RESPONSES)
    scaled = of_type("subject_scales", subject_scales, bool)
    if response == "auto":
        with serial_blas:
            response = choose_response(records, errors, scaled)
    return Ratings(records, errors, response, scaled)
