"""Rated or measured dissimilarities, with normal or lognormal errors (Ramsay 1977, 1982)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import fdtrc, log_ndtr, ndtri_exp

from bayesrank.core.arrays import FloatArray
from bayesrank.core.threads import lazy
from bayesrank.families.mds.data.judgements import Ratings
from bayesrank.families.mds.geometry import completed, pair_ends, totals
from bayesrank.families.mds.kernels import NOISE_FLOOR, Squares, loglik_at, probit_table
from bayesrank.families.mds.landscape import Solution, free_maximum
from bayesrank.families.mds.laws.form import Form
from bayesrank.families.mds.laws.law import Arrays, Law
from bayesrank.families.mds.laws.rating_kernel import (
    RatingData,
    contrast,
    summing_to_zero,
    transform,
)
from bayesrank.families.mds.laws.response import Response
from bayesrank.families.mds.laws.scale_ends import OPEN
from bayesrank.families.mds.weights import Views
from bayesrank.frequentist.resampling import permuted, resampled_rows
from bayesrank.protocols.family import SaturatedTest
from bayesrank.protocols.sampling import Values

#: Prior standard deviations of a curve's log slopes, and of a subject's log scale.
_CURVE_SD, _SCALE_SD = 0.7, 0.5


class RatingLaw(Law):
    """The model that `RatingData` describes. A cell is a pair or, with weights, a view."""

    has_noise = True
    data: Ratings

    def __init__(self, data: Ratings, form: Form) -> None:
        super().__init__(data)
        self.form, self.response = form, Response(data.values, form)
        self.unit, self.log, curve = self.response.unit, self.response.log, self.response.size
        self.n_scales = len(data.subjects) * form.subject_scales
        self.precisions = form.levels.precisions if form.levels else np.ones(self.n)
        self.cell, self.cell_counts = data.pair, self.pair_counts
        if form.subject_weights:
            seen, self.cell = np.unique(data.subject * data.pairs + data.pair, return_inverse=True)
            who, pair = np.divmod(seen, data.pairs)
            ends = (who, *(each[pair] for each in pair_ends(self.m)))
            self.views = Views(*(each.astype(np.uint32) for each in ends))
            self.cell_counts = np.bincount(self.cell).astype(np.float64)
        self.low, self.high = (
            (data.values,) * 2 if form.ends == OPEN else form.ends.bounds(data.values)
        )
        self._n_cells = int(np.count_nonzero(self.cell_counts))
        self.exact = self.low == self.high
        self.has_intervals = not self.exact.all()
        self.log_jacobian, self.ridge = float(self._constants().sum()), 1e-4 * self.has_intervals

        free = curve + max(self.n_scales - 1, 0)
        self.centres = np.zeros(free)
        self.spreads = np.where(np.arange(free) < curve, _CURVE_SD, _SCALE_SD)
        self.steps = np.full(free, 0.2 * np.sqrt(max(self.n_scales, 1) / self.n))
        self.steps[:curve] = 0.7 * np.sqrt(curve / self.n)
        if form.response == "spline" and not self.log:  # the last is the curve's constant
            self.steps[curve - 1] = 0.2 / np.sqrt(self.n)
            self.centres[curve - 1] = self.response.y.mean()
        self.start = self.centres
        if self.has_intervals:
            self.start = np.r_[self.centres, 2 * np.log(0.3)]
            self.steps = np.r_[self.steps, np.sqrt(2 / self.n)]
        self.kernel = self.one_by_one if free else self._by_means()
        self.cost = 2000 + bool(free) * float(np.where(self.exact, 12 + 4 * curve, 90).sum())

    def _constants(self) -> FloatArray:
        """What the kernel leaves out of each rating's log-likelihood."""
        change = self.data.values if self.log else self.unit
        return np.log(np.sqrt(self.precisions) / change) * self.exact

    @lazy
    def _order(self) -> Any:
        return np.argsort(~self.exact, kind="stable") if self.has_intervals else slice(None)

    @lazy
    def one_by_one(self) -> RatingData:
        """The kernel's data, with an entry for each rating."""
        order, bounds = self._order, np.array([self.low[~self.exact], self.high[~self.exact]])
        cuts, exact = np.unique(bounds[np.isfinite(bounds)]), self.response.y[self.exact]
        low, high = np.where(np.isfinite(bounds), len(exact) + np.searchsorted(cuts, bounds), -1)
        return RatingData(
            self.response.curve(np.concatenate([exact, self.response.working(cuts)])),
            self.cell[order].astype(np.uint32),
            (self.data.subject[order] * bool(self.n_scales)).astype(np.uint32),
            np.sqrt(self.precisions[order]),
            self.n_scales,
            low,
            high,
            probit_table(),
            np.empty(0),
        )

    def _means(self, values: FloatArray, index: Any, size: int) -> tuple[FloatArray, FloatArray]:
        weights = totals(index, self.precisions, size)
        return totals(index, values * self.precisions, size) / np.maximum(weights, 1e-300), weights

    def _by_means(self) -> Squares:
        y = self.response.y
        means, weights = self._means(y, self.cell, len(self.cell_counts))
        within = float(self.precisions @ (y - means[self.cell]) ** 2)
        return Squares(means, weights, within, float(self.n), self.log)

    def _effects(self, v: FloatArray) -> FloatArray:
        """The t of each subject."""
        return summing_to_zero(v[self.response.size : len(self.centres)].copy())

    def transformed(self, v: FloatArray, y: FloatArray | None = None) -> FloatArray:
        """g for each judgement: of its rating, or of another working value ``y``."""
        g = self.response.y if y is None else y
        if self.response.size:
            g = transform(self._curve if y is None else self.response.curve(y), v)[0]
        if not self.n_scales:
            return g
        effect = self._effects(v)[self.data.subject]
        return g + effect if self.log else g * np.exp(effect)

    @lazy
    def _curve(self) -> Any:
        return self.response.curve(self.response.y) if self.has_intervals else self.kernel.curve

    def expected(self, solution: Solution) -> FloatArray:
        """The mean of each judgement's g."""
        d = self.distances(solution)[self.cell]
        return np.log(d) if self.log else d

    def residuals(self, solution: Solution, rng: np.random.Generator) -> FloatArray:
        """Of the transformed ratings. That of an interval is drawn from within it."""
        expected = self.expected(solution)
        residuals = self.transformed(solution.v) - expected
        if not self.has_intervals:
            return residuals
        sd, cuts = self.noise(solution) / np.sqrt(self.precisions), self.form.ends.to_cuts
        a, b = (
            np.where(np.isinf(end), end, (self.transformed(solution.v, y) - expected) / sd)
            for end, y in ((e, self.response.working(cuts(e))) for e in (self.low, self.high))
        )
        sign = np.where(-a < b, -1, 1)  # into the lower tail, where Φ is accurate
        lower, upper = log_ndtr(np.sort([sign * a, sign * b], axis=0))
        share = np.exp(lower - upper)
        z = ndtri_exp(upper + np.log(share + (1 - share) * rng.random(self.n)))
        return np.where(self.exact, residuals, sign * sd * z)

    @property
    def _absorbed(self) -> int:
        """Curve parameters that only move or stretch free distances."""
        response = self.form.response
        return int(response != "linear" if self.log else response == "spline" and not self.n_scales)

    def supports(self, rank: int) -> bool:
        # A fitted curve needs judgements to spare, or it can be bent into an exact fit.
        size, spare = self.map_params(rank), 1 + len(self.centres) + 2 * self.response.size
        return size + self._absorbed <= self._n_cells and size + spare <= self.n

    def rough_distances(self, solution: Solution | None) -> FloatArray:
        g = self.response.y if solution is None else self.transformed(solution.v)
        means, seen = self._means(g, self.data.pair, self.data.pairs)[0], self.pair_counts > 0
        guess = np.exp(means) if self.log else means
        if solution is None:
            return completed(guess, seen, self.m)
        return np.where(seen, guess, solution.distances)

    def noise(self, solution: Solution) -> float:
        if self.has_intervals:
            return float(np.exp(solution.v[-1] / 2))
        residuals = self.transformed(solution.v) - self.expected(solution)
        return float(np.sqrt(self.precisions @ residuals**2 / self.n + NOISE_FLOOR**2))

    def is_perfect(self, solution: Solution) -> bool:
        if self.form.ends.step:  # every distance lies in its interval
            return solution.loglik > -0.05
        return self.noise(solution) < 20 * NOISE_FLOOR

    def coordinate_sd(self, line: Callable[[], Solution]) -> float:
        """In one dimension, this gives distances of the data's typical size."""
        return float(np.sqrt(0.5))

    def parameters(self, v: FloatArray) -> Arrays:
        arrays: Arrays = {"noise_sd": ((), np.exp(v[..., -1] / 2) * (1 if self.log else self.unit))}
        if self.form.response == "power":
            arrays["power"] = (), np.exp(v[..., 0])
        elif self.form.response == "spline":
            arrays["spline_parameters"] = ("spline_parameter",), v[..., : self.response.size]
        if self.n_scales:
            effects = np.apply_along_axis(self._effects, -1, v)
            arrays["subject_scale"] = ("subject",), np.exp(-effects)
        return arrays

    def read(self, parameters: Values) -> FloatArray:
        parts = [np.log(parameters["power"])] if "power" in parameters else []
        parts.append(parameters.get("spline_parameters", np.empty(0)))
        if self.n_scales:
            parts.append(contrast(-np.log(parameters["subject_scale"]))[:-1])
        return np.hstack([*parts, 2 * np.log(parameters["noise_sd"] / (self.log or self.unit))])

    @lazy
    def _saturated_loglik(self) -> float | None:
        means = self._means(self.response.y, self.cell, len(self.cell_counts))[0]
        if np.abs(self.response.y - means[self.cell]).max() < 20 * NOISE_FLOOR:
            return None  # the replicates are all the same
        steps = np.r_[0.2 / np.sqrt(np.maximum(self.cell_counts, 1)), self.steps]
        return free_maximum(self.kernel, np.exp(means) if self.log else means, self.start, steps)

    def saturated(self, solution: Solution) -> SaturatedTest | None:
        cells = self._n_cells
        dof = self.n - cells - len(self.centres) + self._absorbed
        if dof < max(3, 3 * self.response.size) or self._saturated_loglik is None:
            return None
        statistic = max(2 * (self._saturated_loglik - solution.loglik), 0.0)
        df = max(cells - self.map_params(len(solution.x)) - self._absorbed, 0)
        corrected = statistic * (dof + df / 2 - 1) / self.n
        # The F law is no guide with a fitted curve and few judgements a pair, or with intervals.
        if (len(self.centres) and self.n < 5 * cells) or self.has_intervals:
            return SaturatedTest(statistic, df, corrected, None)
        ratio = np.expm1(statistic / self.n) * dof / max(df, 1)
        return SaturatedTest(statistic, df, corrected, fdtrc(df, dof, ratio))

    def pointwise(self, draw: Solution) -> FloatArray:
        terms, constants = np.empty(self.n), self._constants()
        loglik_at(self.one_by_one._replace(terms=terms), self.distances(draw), draw.v)
        constants[self._order] += terms
        return constants

    def rated(self, fit: Solution, noise: FloatArray, rows: Any = slice(None)) -> FloatArray:
        """The ratings of these ``rows``, if a usual judgement had this ``noise``."""
        h = self.expected(fit)[rows] + noise / np.sqrt(self.precisions[rows])
        if self.n_scales:
            effect = self._effects(fit.v)[self.data.subject[rows]]
            h = h - effect if self.log else h / np.exp(effect)
        return self.response.ratings(h, fit.v)

    def replicate(self, draw: Solution, rng: np.random.Generator) -> FloatArray:
        return self.rated(draw, rng.normal(0, np.exp(draw.v[-1] / 2), self.n))

    def simulate(self, fit: Solution, rng: np.random.Generator, n: int | None) -> Self:
        data, form, chosen = self.data, self.form, resampled_rows(self.n, n, rng)
        rows = slice(None) if chosen is None else chosen
        sd = np.exp(fit.v[-1] / 2) * self.unshrink(len(fit.x))
        values = self.rated(fit, rng.normal(0, sd, n or self.n), rows)
        if form.levels and chosen is not None:
            slips = np.flatnonzero(np.isin(chosen, form.levels.slips))
            levels = form.levels._replace(precisions=self.precisions[rows], slips=slips)
            form = form._replace(levels=levels)
        new = replace(data, pair=data.pair[rows], subject=data.subject[rows], values=values)
        return type(self)(new, form)

    def shuffle(self, fit: Solution, rng: np.random.Generator) -> Self:
        noise = permuted(self.residuals(fit, rng) * np.sqrt(self.precisions), rng)
        values = self.rated(fit, noise * self.unshrink(len(fit.x)))
        return type(self)(replace(self.data, values=values), self.form)
