"""Triads and tetrads, with a probit model of the difference of two distances (Takane 1978)."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import chdtrc, log_ndtr, ndtr, xlogy

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.deferred import xr
from bayesrank.core.labels import storable
from bayesrank.core.options import Options
from bayesrank.families.mds.geometry import totals
from bayesrank.families.mds.judgements import Judgements, Solution
from bayesrank.families.mds.likelihood import ComparisonData
from bayesrank.protocols.family import SaturatedTest
from bayesrank.protocols.sampling import Values

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Coordinates this large, in units of the noise, mean that the likelihood has no maximum.
_RUNAWAY = 25.0


def tally(first: IntArray, second: IntArray, yes: FloatArray, trials: FloatArray) -> ComparisonData:
    """Add up the trials of each comparison, in whichever order its two pairs were shown."""
    yes = np.where(first < second, yes, trials - yes)
    low, high = np.minimum(first, second), np.maximum(first, second)
    _, where, cell = np.unique(
        high * (high.max() + 1) + low, return_index=True, return_inverse=True
    )
    return ComparisonData(low[where], high[where], totals(cell, yes), totals(cell, trials))


class Comparisons(Judgements):
    """Distances are in units of the standard deviation of a perceived difference."""

    ridge = 1e-6
    kernel: ComparisonData

    def __init__(self, objects: Any, cells: ComparisonData) -> None:
        self.objects, self.kernel, self.n = objects, cells, int(cells.trials.sum())
        self.pair_counts = self._by_pair(cells.trials, cells.trials)
        self.cost = 2000 + 150 * len(cells.yes)

    def _by_pair(self, as_first: FloatArray, as_second: FloatArray) -> FloatArray:
        pairs, cells = self.m * (self.m - 1) // 2, self.kernel
        return totals(cells.first, as_first, pairs) + totals(cells.second, as_second, pairs)

    def _differences(self, d: FloatArray) -> FloatArray:
        return d[self.kernel.second] - d[self.kernel.first]

    @property
    def description(self) -> str:
        return f"{self.n:,} comparisons ({len(self.kernel.yes):,} distinct), probit model"

    def supports(self, map_params: int) -> bool:
        # Adding a constant to every distance changes no comparison.
        return map_params < self.n_pairs and map_params <= len(self.kernel.yes)

    def rough_distances(self, solution: Solution | None) -> FloatArray | None:
        if solution is not None:
            return None
        lead = 2 * self.kernel.yes - self.kernel.trials
        return 2.2 + 2 * self._by_pair(-lead, lead) / (self.pair_counts + 1)

    def noise(self, solution: Solution) -> float:
        return 2.0

    def is_perfect(self, solution: Solution) -> bool:
        return solution.loglik > -0.05

    def coordinate_sd(self, line: Callable[[], Solution]) -> float:
        """Twice the line's spread: misfit acts as noise, and shrinks a map that is too flat."""
        return float(np.clip(2 * line().x.std(), 1.0, 10.0))

    def measures(self, solution: Solution) -> dict[str, float]:
        """The share of responses on the map's side, and Efron's R² of the responses."""
        cells, p = self.kernel, ndtr(self._differences(solution.distances))
        agreeing = np.where(p > 0.5, cells.yes, cells.trials - cells.yes).sum()
        squares = cells.yes @ (1 - p) ** 2 + (cells.trials - cells.yes) @ p**2
        return {
            "agreement": float(agreeing / self.n),
            "variance_explained": float(1 - 4 * squares / self.n),
        }

    def parameters(self, v: FloatArray) -> dict[str, tuple[tuple[str, ...], Any]]:
        return {}

    def with_noise(self, solution: Solution) -> FloatArray:
        return solution.v

    def read(self, parameters: Values) -> FloatArray:
        return np.empty(0)

    def coords(self) -> dict[str, Any]:
        return {}

    def saturated(self, solution: Solution, map_params: int) -> SaturatedTest | None:
        _, _, yes, trials = self.kernel
        if self.n < 1.5 * len(yes):
            return None
        top = np.sum(xlogy(yes, yes / trials) + xlogy(trials - yes, 1 - yes / trials))
        statistic, df = max(2 * (top - solution.loglik), 0.0), len(yes) - map_params
        # The deviance of a cell whose rarer response is expected under 5 times is not χ².
        rarer = trials * ndtr(-np.abs(self._differences(solution.distances)))
        bias = np.minimum(1 / (6 * rarer + 1e-9), 1).sum()
        dense = np.mean(rarer < 5) <= 0.05 and bias < 0.1 * np.sqrt(2 * max(df, 1))
        return SaturatedTest(statistic, df, statistic, chdtrc(df, statistic) if dense else None)

    def simulate(
        self, d: FloatArray, v: FloatArray, map_params: int, rng: np.random.Generator, n: int | None
    ) -> Self:
        cells, trials = self.kernel, self.kernel.trials
        if n is not None and n != self.n:
            # Systematic sampling: each comparison keeps its share of the trials, to within one.
            trials = np.diff(np.floor(np.r_[0, trials.cumsum()] * (n / self.n) + rng.random()))
        yes = rng.binomial(trials.astype(np.int64), ndtr(self._differences(d))).astype(np.float64)
        used = trials > 0
        return type(self)(
            self.objects,
            ComparisonData(cells.first[used], cells.second[used], yes[used], trials[used]),
        )

    def shuffle(self, solution: Solution, map_params: int, rng: np.random.Generator) -> Self:
        """A binary response has no shape to doubt, so this is the parametric bootstrap."""
        return self.simulate(solution.distances, solution.v, map_params, rng, None)

    def _trials(self) -> tuple[IntArray, Any]:
        """The comparison and the response of each trial."""
        counts = self.kernel.trials.astype(np.int64)
        cell = np.repeat(np.arange(len(counts)), counts)
        return cell, np.arange(self.n) - (counts.cumsum() - counts)[cell] < self.kernel.yes[cell]

    def observed(self) -> xr.DataArray:
        cell, response = self._trials()
        labels = self.pair_labels(self.kernel.first[cell]) | self.pair_labels(
            self.kernel.second[cell], "c", "d"
        )
        coords = {"trial": np.arange(self.n)} | {
            name: ("trial", storable(ends)) for name, ends in labels.items()
        }
        return xr.DataArray(response.astype(np.int8), coords, "trial", name="response")

    def pointwise(self, d: FloatArray, v: FloatArray) -> FloatArray:
        cell, response = self._trials()
        return np.asarray(log_ndtr(self._differences(d)[cell] * (2.0 * response - 1)))

    def replicate(self, d: FloatArray, v: FloatArray, rng: np.random.Generator) -> FloatArray:
        return np.asarray(rng.random(self.n) < ndtr(self._differences(d))[self._trials()[0]])

    def shepard(self, ax: Axes, solution: Solution) -> None:
        from bayesrank.core.colours import BLUE, RED

        cells, z = self.kernel, self._differences(solution.distances)
        right = np.where(z > 0, cells.yes, cells.trials - cells.yes)
        bins = np.array_split(np.argsort(np.abs(z)), min(12, len(z)))
        sizes, shares, counts = np.array(
            [
                (np.abs(z[b]).mean(), right[b].sum() / cells.trials[b].sum(), cells.trials[b].sum())
                for b in bins
            ]
        ).T
        errors = 2 * np.sqrt(ndtr(sizes) * ndtr(-sizes) / counts)
        ax.errorbar(
            sizes, shares, errors, fmt="o", ms=4, color=BLUE, label="responses, in bins (± 2 SE)"
        )
        grid = np.linspace(0, sizes.max(), 200)
        ax.plot(grid, ndtr(grid), color=RED, label="probit model")
        ax.set(xlabel="difference of the two distances", ylabel="share that chose the larger")

    def notes(self, solution: Solution, options: Options) -> list[str]:
        notes, rank = [], len(solution.x)
        if self.is_perfect(solution):
            notes.append(
                f"The comparisons are perfectly separable: a map of rank {rank} agrees with "
                "every response. Its scale and details are not determined, and no larger rank "
                "can do better."
            )
        elif self.is_degenerate(solution):
            notes.append(
                f"At rank {rank} the likelihood has no maximum: some comparisons are "
                "separable, and the map grows without limit. No test of this rank exists. Trust "
                "the posterior map, not the fitted coordinates."
            )
        if "lrt" in options.criteria and self.saturated(solution, 0) is None:
            notes.append("There is no saturated test: it needs comparisons that were repeated.")
        return notes

    def is_degenerate(self, solution: Solution) -> bool:
        return self.is_perfect(solution) or bool(solution.x.std(axis=1).max() > _RUNAWAY)

    def settings(self) -> dict[str, Any]:
        return {"judgements": "comparisons"}

    def to_dataset(self) -> xr.Dataset:
        arrays = {name: ("comparison", values) for name, values in self.kernel._asdict().items()}
        return xr.Dataset(arrays, {"object": storable(self.objects)})

    @classmethod
    def from_dataset(cls, data: xr.Dataset, settings: dict[str, Any]) -> Self:
        return cls(
            data.indexes["object"],
            ComparisonData(*(data[name].values for name in ComparisonData._fields)),
        )
