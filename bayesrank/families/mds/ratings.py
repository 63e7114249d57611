"""Rated or measured dissimilarities, with normal or lognormal errors (Ramsay 1977, 1982)."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from scipy.special import fdtrc, log_ndtr, ndtri_exp

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.deferred import xr
from bayesrank.core.errors import InputError, listing
from bayesrank.core.labels import storable
from bayesrank.core.options import Options
from bayesrank.core.threads import lazy
from bayesrank.families.mds import likelihood
from bayesrank.families.mds.geometry import pair_ends, square, totals
from bayesrank.families.mds.judgements import Judgements, Solution
from bayesrank.families.mds.likelihood import LINEAR, NOISE_FLOOR, POWER, SPLINE, RatingData
from bayesrank.families.mds.scale_ends import OPEN, ScaleEnds, find_ends
from bayesrank.families.mds.search import fit_free_distances
from bayesrank.families.mds.spline import knots_for, spline_basis, spline_size
from bayesrank.families.residuals import heavy_tail_notes, sample_rows
from bayesrank.frequentist.resampling import permuted, resampled_rows
from bayesrank.protocols.family import SaturatedTest
from bayesrank.protocols.sampling import Values

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Records(NamedTuple):
    """One entry for each judgement."""

    objects: Any
    subjects: Any
    pair: IntArray
    subject: IntArray
    values: FloatArray
    remarks: tuple[str, ...] = ()  #: notes on how the input was read


class Ratings(Judgements):
    """The working values are the dissimilarities over ``unit``, which is their typical size."""

    has_noise = True

    def __init__(
        self,
        records: Records,
        errors: str,
        response: str,
        subject_scales: bool,
        knots: int | None = None,
        ends: ScaleEnds | None = None,
    ) -> None:
        self.records, self.objects, self.n = records, records.objects, len(records.values)
        self.pair_counts = np.bincount(records.pair, minlength=self.m * (self.m - 1) // 2).astype(
            np.float64
        )
        values, self.log = records.values, errors == "lognormal"
        if self.log and values.min() <= 0:
            pair = [
                label[0] for label in self.pair_labels(records.pair[[values.argmin()]]).values()
            ]
            raise InputError(
                f"Lognormal errors need positive dissimilarities, and that of {listing(pair)} is "
                f'{values.min():g}. Use errors="normal".'
            )
        self.errors, self.response = errors, response
        self.n_knots = (knots or spline_size(values)) if response == "spline" else None
        if self.n_knots == 1:
            raise InputError(
                'The ratings take too few distinct values for a spline. Use response="linear".'
            )
        self.n_subjects = (
            len(records.subjects) if subject_scales and len(records.subjects) > 1 else 0
        )
        # A linear response is least squares, which takes every value as it is.
        self.ends = ends or (OPEN if response == "linear" else find_ends(values))
        self._sides = np.zeros(0) if self.ends == OPEN else self.ends.sides(values)
        self._censored = np.flatnonzero(self._sides)
        self.ridge = 1e-4 * bool(len(self._censored))
        self.unit = float(
            np.exp(np.log(values).mean()) if self.log else np.sqrt(values @ values / self.n)
        )
        self.y = self.ends.to_cuts(values) / self.unit
        self.log_jacobian = -(self.n - len(self._censored)) * np.log(self.unit)
        if self.log:
            self.y = np.log(self.y)
            self.log_jacobian -= np.delete(self.y, self._censored).sum()
        self.kernel = self._kernel(self.y)
        self.centres = np.zeros(self.kernel.n_curve + max(self.n_subjects - 1, 0))
        self.spreads = np.where(np.arange(len(self.centres)) < self.kernel.n_curve, 0.7, 0.5)
        self.steps = np.full(len(self.centres), 0.2 * np.sqrt(max(self.n_subjects, 1) / self.n))
        self.steps[: self.kernel.n_curve] = 0.7 * np.sqrt(self.kernel.n_curve / self.n)
        if response == "spline" and not self.log:
            self.steps[self.kernel.n_curve - 1] = 0.2 / np.sqrt(self.n)
            self.centres[self.kernel.n_curve - 1] = self.y.mean()
        self.cost = 2000 + (12 + 4 * self.kernel.n_curve) * self.n + 400 * len(self._censored)
        if len(self.centres) == 0:
            self.kernel, self.cost = self._collapsed(), 2000

    @lazy
    def _knots(self) -> FloatArray:
        return knots_for(self.y, self.n_knots or 2)

    @lazy
    def _shift(self) -> float:
        """A power has no finite slope at zero, so data that reach it are moved up a little."""
        low = self.y.min()
        return 0.0 if low > 0 else float((self.y[self.y > low].min() - low) / 2 - low)

    def _kernel(self, y: FloatArray) -> RatingData:
        """The model of working values ``y``, which need not be those observed."""
        none: FloatArray = np.empty((0, 0))
        curve, basis, slopes = LINEAR, none, none
        if self.response == "spline":
            curve, (basis, slopes) = SPLINE, spline_basis(y, self._knots)
            basis -= (basis if y is self.y else spline_basis(self.y, self._knots)[0]).mean(
                axis=1, keepdims=True
            )
        elif self.response == "power" and self.log:
            curve, basis, slopes = SPLINE, y[None].copy(), np.ones((1, len(y)))
        elif self.response == "power":
            curve, slopes, y = POWER, 1 / (y + self._shift)[None], np.log(y + self._shift)
        pair, subject = self.records.pair, self.records.subject
        return RatingData(
            y,
            pair,
            subject,
            np.empty(0),
            0.0,
            float(self.n),
            self.log,
            curve,
            basis,
            slopes,
            len(slopes),
            self.n_subjects,
            self._censored,
            self._sides[self._censored],
        )

    def _pair_means(self, values: FloatArray) -> FloatArray:
        sums = totals(self.records.pair, values, len(self.pair_counts))
        return sums / np.maximum(self.pair_counts, 1)

    def _collapsed(self) -> RatingData:
        means = self._pair_means(self.y)
        within = float(np.sum((self.y - means[self.records.pair]) ** 2)) if self.replicated else 0.0
        return self.kernel._replace(
            y=means, pair=np.empty(0, dtype=np.int64), counts=self.pair_counts, within=within
        )

    @property
    def replicated(self) -> bool:
        return self.n > self.n_pairs

    def transformed(self, v: FloatArray) -> tuple[FloatArray, Any]:
        """g(y) for each judgement, and its slope."""
        if len(self.centres) == 0:
            return self.y, 1.0
        h, slope = likelihood.transform(self.kernel, v)
        effect = likelihood.subject_effects(self.kernel, v)[
            self.records.subject * bool(self.n_subjects)
        ]
        return (h + effect, slope) if self.log else (h * np.exp(effect), slope * np.exp(effect))

    def _expected(self, d: FloatArray, pair: IntArray | None = None) -> FloatArray:
        own = d[self.records.pair if pair is None else pair]
        return np.log(own) if self.log else own

    def residuals(self, solution: Solution) -> FloatArray:
        """Of the transformed ratings. That of a censored one is the residual of its cut."""
        return self.transformed(solution.v)[0] - self._expected(solution.distances)

    def curve(self, v: FloatArray) -> tuple[FloatArray, FloatArray]:
        """A fine grid over the working values, and h on it."""
        grid = np.linspace(self.y.min(), self.y.max(), 400)
        return grid, likelihood.transform(self._kernel(grid), v)[0]

    def _untransformed(self, g: FloatArray, v: FloatArray, subject: IntArray) -> FloatArray:
        """The dissimilarities that give ``g``. Beyond the data, a curve goes on as a line."""
        y = g
        if self.n_subjects:
            effect = likelihood.subject_effects(self.kernel, v)[subject]
            y = g - effect if self.log else g / np.exp(effect)
        if self.response != "linear":
            grid, h = self.curve(v)
            slopes = np.maximum(
                np.diff(h)[[0, -1]] / np.diff(grid)[[0, -1]], np.ptp(h) / np.ptp(grid) / 2
            )
            y = (
                np.interp(y, h, grid)
                + np.minimum(y - h[0], 0) / slopes[0]
                + np.maximum(y - h[-1], 0) / slopes[1]
            )
        return self.ends.to_scale(self.unit * (np.exp(y) if self.log else y))

    @property
    def description(self) -> str:
        scales = f", a scale for each of {self.n_subjects} subjects" * bool(self.n_subjects)
        return f"{self.n:,} dissimilarities, {self.errors} errors, {self.response} response{scales}"

    def supports(self, map_params: int) -> bool:
        pairs = self.n_pairs
        # A fitted curve needs judgements to spare, or it can be bent into an exact fit.
        spare = 1 + len(self.centres) + 2 * self.kernel.n_curve
        return map_params + self._absorbed <= pairs and map_params + spare <= self.n

    @property
    def _absorbed(self) -> int:
        """Curve parameters that only move or stretch free distances."""
        return int(
            self.response != "linear"
            if self.log
            else self.response == "spline" and not self.n_subjects
        )

    def rough_distances(self, solution: Solution | None) -> FloatArray:
        g = self.y if solution is None else self.transformed(solution.v)[0]
        means = self.kernel.y if len(self.centres) == 0 else self._pair_means(g)
        guess, seen = np.exp(means) if self.log else means, self.pair_counts > 0
        if seen.all():
            return guess
        if solution is not None:
            return np.where(seen, guess, solution.distances)
        from scipy.sparse.csgraph import shortest_path

        paths = shortest_path(square(np.maximum(guess, 1e-6) * seen, self.m), directed=False)
        return np.where(seen, guess, paths[pair_ends(self.m)])

    def noise(self, solution: Solution) -> float:
        residuals = self.residuals(solution)
        exact, beyond = (
            np.delete(residuals, self._censored),
            -self.kernel.sides * residuals[self._censored],
        )
        squares = float(exact @ exact) + len(exact) * NOISE_FLOOR**2
        return float(likelihood.fitted_precision(float(len(exact)), squares, beyond) ** -0.5)

    def is_perfect(self, solution: Solution) -> bool:
        return self.noise(solution) < 20 * NOISE_FLOOR

    def coordinate_sd(self, line: Callable[[], Solution]) -> float:
        """In one dimension, this gives distances of the data's typical size."""
        return float(np.sqrt(0.5))

    def measures(self, solution: Solution) -> dict[str, float]:
        """Kruskal's stress-1 and R² compare the distances with the transformed dissimilarities."""
        g = self.transformed(solution.v)[0]
        target = np.exp(g) if self.log else g
        gaps = target - solution.distances[self.records.pair]
        gaps[self._censored] *= (
            gaps[self._censored] * self.kernel.sides > 0
        )  # beyond a cut is no error
        squares = float(gaps @ gaps)
        return {
            "stress": float(np.sqrt(squares / (target @ target))),
            "variance_explained": 1 - squares / float(self.n * target.var()),
            "raw_stress": squares * self.unit**2,
        }

    def parameters(self, v: FloatArray) -> dict[str, tuple[tuple[str, ...], Any]]:
        arrays: dict[str, tuple[tuple[str, ...], Any]] = {
            "noise_sd": ((), np.exp(v[..., -1] / 2) * (1 if self.log else self.unit))
        }
        n_curve = self.kernel.n_curve
        if self.response == "power":
            arrays["power"] = (), np.exp(v[..., 0])
        elif self.response == "spline":
            arrays["spline_parameters"] = ("spline_parameter",), v[..., :n_curve]
        if self.n_subjects:
            effects = np.apply_along_axis(
                lambda row: likelihood.subject_effects(self.kernel, row.copy()), -1, v
            )
            arrays["subject_scale"] = ("subject",), np.exp(-effects)
        return arrays

    def read(self, parameters: Values) -> FloatArray:
        curve = (
            np.log([parameters["power"]])
            if "power" in parameters
            else parameters.get("spline_parameters", np.empty(0))
        )
        subjects = (
            likelihood.contrast(-np.log(parameters["subject_scale"]))[:-1]
            if self.n_subjects
            else np.empty(0)
        )
        return np.r_[
            curve, subjects, 2 * np.log(parameters["noise_sd"] / (1 if self.log else self.unit))
        ]

    def with_noise(self, solution: Solution) -> FloatArray:
        return np.r_[solution.v, 2 * np.log(self.noise(solution))]

    def coords(self) -> dict[str, Any]:
        return {"subject": self.records.subjects}

    @lazy
    def _saturated_loglik(self) -> float:
        return fit_free_distances(self, self.rough_distances(None))

    def saturated(self, solution: Solution, map_params: int) -> SaturatedTest | None:
        pairs = self.n_pairs
        dof = self.n - pairs - len(self.centres) + self._absorbed
        if dof < max(3, 3 * self.kernel.n_curve) or self._identical_replicates:
            return None
        statistic = max(2 * (self._saturated_loglik - solution.loglik), 0.0)
        df = max(pairs - map_params - self._absorbed, 0)
        corrected = statistic * (dof + df / 2 - 1) / self.n
        # The F law is no guide with a fitted curve and few judgements a pair, or with censoring.
        if (len(self.centres) and self.n < 5 * pairs) or len(self._censored):
            return SaturatedTest(statistic, df, corrected, None)
        return SaturatedTest(
            statistic,
            df,
            corrected,
            fdtrc(df, dof, np.expm1(statistic / self.n) * dof / max(df, 1)),
        )

    @lazy
    def _identical_replicates(self) -> bool:
        return bool(
            np.abs(self.y - self._pair_means(self.y)[self.records.pair]).max() < 20 * NOISE_FLOOR
        )

    def _like(self, g: FloatArray, v: FloatArray, rows: Any = slice(None)) -> Self:
        pair, subject = self.records.pair[rows], self.records.subject[rows]
        records = Records(
            self.objects, self.records.subjects, pair, subject, self._untransformed(g, v, subject)
        )
        return type(self)(
            records, self.errors, self.response, bool(self.n_subjects), self.n_knots, self.ends
        )

    def simulate(
        self, d: FloatArray, v: FloatArray, map_params: int, rng: np.random.Generator, n: int | None
    ) -> Self:
        chosen = resampled_rows(self.n, n, rng)
        rows = slice(None) if chosen is None else chosen
        expected = self._expected(d, self.records.pair[rows])
        return self._like(
            rng.normal(expected, np.exp(v[-1] / 2) * self.unshrink(map_params)), v, rows
        )

    def shuffle(self, solution: Solution, map_params: int, rng: np.random.Generator) -> Self:
        residuals, sides = self.residuals(solution), self.kernel.sides
        if len(sides):  # a censored residual is drawn from beyond its cut
            sd = self.noise(solution)
            tails = log_ndtr(-sides * residuals[self._censored] / sd) + np.log(
                rng.random(len(sides))
            )
            residuals[self._censored] = -sides * sd * ndtri_exp(tails)
        residuals = permuted(residuals, rng) * self.unshrink(map_params)
        return self._like(self._expected(solution.distances) + residuals, solution.v)

    def observed(self) -> xr.DataArray:
        labels = {
            name: storable(ends) for name, ends in self.pair_labels(self.records.pair).items()
        }
        if len(self.records.subjects) > 1:
            labels["by"] = storable(self.records.subjects)[self.records.subject]
        coords = {"judgement": np.arange(self.n)} | {
            name: ("judgement", ends) for name, ends in labels.items()
        }
        return xr.DataArray(self.records.values, coords, "judgement", name="dissimilarity")

    def pointwise(self, d: FloatArray, v: FloatArray) -> FloatArray:
        g, slope = self.transformed(v)
        z = (g - self._expected(d)) * np.exp(-v[-1] / 2)
        jacobian = np.log(slope / (self.records.values if self.log else self.unit))
        terms: FloatArray = jacobian - (z**2 + v[-1] + np.log(2 * np.pi)) / 2
        terms[self._censored] = log_ndtr(-self.kernel.sides * z[self._censored])
        return terms

    def replicate(self, d: FloatArray, v: FloatArray, rng: np.random.Generator) -> FloatArray:
        return self._untransformed(
            rng.normal(self._expected(d), np.exp(v[-1] / 2)), v, self.records.subject
        )

    def shepard(self, ax: Axes, solution: Solution) -> None:
        from bayesrank.core.colours import BLUE, RED

        rows = sample_rows(self.n)
        fitted = self.unit * solution.distances[self.records.pair[rows]]
        ax.plot(
            self.records.values[rows], fitted, ".", color=BLUE, alpha=0.5, ms=5, label="judgements"
        )
        grid, h = (
            self.unit * (np.exp(axis) if self.log else axis) for axis in self.curve(solution.v)
        )
        ax.plot(grid, h, color=RED, label=f"{self.response} response")
        ax.set(xlabel="dissimilarity", ylabel="distance in the map")

    def notes(self, solution: Solution, options: Options) -> list[str]:
        notes = list(self.records.remarks)
        if self.is_perfect(solution):
            return [
                *notes,
                f"The fit of rank {len(solution.x)} is exact: the dissimilarities have no "
                "noise beyond rounding.",
            ]
        if "lrt" in options.criteria and self.saturated(solution, 0) is None:
            notes.append(
                "There is no saturated test: it needs replicates, and too few pairs were judged "
                "twice with different results."
            )
        if "sbic" in options.criteria and self.n < 3 * self.n_pairs:
            notes.append("sBIC is rough here: its theory holds as each pair is judged more often.")
        if len(self._censored):
            notes.append(
                f"{len(self._censored) / self.n:.0%} of the ratings share an extreme value, as at "
                "an end of a scale. They are taken to mean at least that extreme."
            )
        exact = np.delete(self.residuals(solution), self._censored)
        return notes + heavy_tail_notes(exact[:, None], options)

    def settings(self) -> dict[str, Any]:
        return {
            "judgements": "ratings",
            "errors": self.errors,
            "response": self.response,
            "subject_scales": bool(self.n_subjects),
            "knots": self.n_knots,
            "scale_ends": list(self.ends),
        }

    def to_dataset(self) -> xr.Dataset:
        records = self.records
        arrays = {
            "pair": records.pair,
            "subject_number": records.subject,
            "dissimilarity": records.values,
        }
        coords = {"object": storable(self.objects), "subject": storable(records.subjects)}
        return xr.Dataset({name: ("judgement", values) for name, values in arrays.items()}, coords)

    @classmethod
    def from_dataset(cls, data: xr.Dataset, settings: dict[str, Any]) -> Self:
        pair, subject, values = (
            data[name].values for name in ("pair", "subject_number", "dissimilarity")
        )
        records = Records(data.indexes["object"], data.indexes["subject"], pair, subject, values)
        options = settings["errors"], settings["response"], settings["subject_scales"]
        return cls(records, *options, settings["knots"], ScaleEnds(*settings["scale_ends"]))
