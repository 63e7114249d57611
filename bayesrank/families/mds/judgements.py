"""What the MDS family needs of its data, whether they are ratings or comparisons."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.deferred import xr
from bayesrank.core.errors import InputError, named
from bayesrank.core.options import Options
from bayesrank.core.threads import lazy
from bayesrank.families.mds.geometry import distances, pair_ends, square
from bayesrank.protocols.family import SaturatedTest
from bayesrank.protocols.sampling import Values

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_OBJECTS = 2000
MAX_JUDGEMENTS = 50_000_000


class Solution(NamedTuple):
    """A map and the other parameters, on the working scale. The noise variance is implied."""

    x: FloatArray
    v: FloatArray
    loglik: float

    @property
    def distances(self) -> FloatArray:
        return distances(self.x, 0.0)

    def padded(self) -> Solution:
        """The same map in one more dimension."""
        return self._replace(x=np.pad(self.x, ((0, 1), (0, 0))))


class Judgements(ABC):
    """Judgements of pairs of objects, and the model of them given the distances."""

    objects: Any  #: labels
    n: int
    kernel: Any  #: what `likelihood.evaluate` takes
    pair_counts: FloatArray  #: the judgements that involve each pair
    unit = 1.0  #: a working distance of 1, in the data's units
    log_jacobian = 0.0
    #: The prior mean and standard deviation of each parameter besides the map and the noise.
    centres: FloatArray = np.empty(0)
    spreads: FloatArray = np.empty(0)
    #: Their rough posterior standard deviations when the noise is 0.2.
    steps: FloatArray = np.empty(0)
    has_noise = False
    #: The weight of a penalty on the map's size, which keeps a fit finite if it has no maximum.
    ridge = 0.0
    cost: float  #: rough multiply-adds in one evaluation

    @property
    def m(self) -> int:
        return len(self.objects)

    @lazy
    def n_pairs(self) -> int:
        """How many different pairs were judged."""
        return int(np.count_nonzero(self.pair_counts))

    @lazy
    def degrees(self) -> FloatArray:
        """The judgements that involve each object."""
        return square(self.pair_counts, self.m).sum(axis=0)

    def unshrink(self, map_params: int) -> float:
        """How much larger the noise is than the residuals of a fit."""
        return float(np.sqrt(self.n / max(self.n - map_params - len(self.centres), 1)))

    def is_degenerate(self, solution: Solution) -> bool:
        """Whether the fit leaves no noise to simulate, or is not a maximum."""
        return self.is_perfect(solution)

    def restart(self, v: FloatArray) -> FloatArray:
        """Parameters to climb from: those of another fit, drawn back from any flat extreme."""
        return np.clip(v, self.centres - 5 * self.spreads, self.centres + 5 * self.spreads)

    def check_connected(self) -> None:
        """Refuse pairs that leave a group of objects without a link to the others."""
        if self.pair_counts.all():
            return
        from scipy.sparse.csgraph import connected_components

        count, group = connected_components(square(self.pair_counts, self.m) > 0)
        if count > 1:
            apart = [self.objects[i] for i in np.flatnonzero(group == np.bincount(group).argmin())]
            raise InputError(
                f"No pair connects {named('object', apart)} to the rest, so there is no one map of "
                "them all. Add pairs that link them, or analyse the groups separately."
            )

    def pair_labels(self, pairs: IntArray, first: str = "a", second: str = "b") -> dict[str, Any]:
        """The labels of both ends of each pair."""
        later, earlier = pair_ends(self.m)
        labels = np.asarray(self.objects)
        return {first: labels[earlier[pairs]], second: labels[later[pairs]]}

    @property
    @abstractmethod
    def description(self) -> str:
        """The data and the model, for the title."""

    @abstractmethod
    def supports(self, map_params: int) -> bool:
        """Whether the data can determine a map with so many free parameters."""

    @abstractmethod
    def rough_distances(self, solution: Solution | None) -> FloatArray | None:
        """A guess for every pair, before any fit or, if they can be read off, given one."""

    @abstractmethod
    def noise(self, solution: Solution) -> float:
        """The standard deviation of one judgement, as a distance."""

    @abstractmethod
    def is_perfect(self, solution: Solution) -> bool:
        """Whether no map could fit better."""

    @abstractmethod
    def coordinate_sd(self, line: Callable[[], Solution]) -> float:
        """The natural size of a coordinate, given a getter of the fit in one dimension."""

    @abstractmethod
    def measures(self, solution: Solution) -> dict[str, float]:
        """How much the map explains. They include ``variance_explained``."""

    @abstractmethod
    def parameters(self, v: FloatArray) -> dict[str, tuple[tuple[str, ...], Any]]:
        """Readable parameters, from a stack of ``v`` that ends in the log variance, if any."""

    @abstractmethod
    def with_noise(self, solution: Solution) -> FloatArray:
        """``solution.v`` and the fitted log variance, if there is one."""

    @abstractmethod
    def read(self, parameters: Values) -> FloatArray:
        """The inverse of `parameters`, for one fit or draw."""

    @abstractmethod
    def coords(self) -> dict[str, Any]:
        """Labels for the dimensions of `parameters`."""

    @abstractmethod
    def saturated(self, solution: Solution, map_params: int) -> SaturatedTest | None:
        """The test against a free value for everything that was judged more than once."""

    @abstractmethod
    def simulate(
        self, d: FloatArray, v: FloatArray, map_params: int, rng: np.random.Generator, n: int | None
    ) -> Self:
        """New judgements of the same pairs, or ``n`` like them."""

    @abstractmethod
    def shuffle(self, solution: Solution, map_params: int, rng: np.random.Generator) -> Self:
        """The fit, plus its residuals in a random order."""

    @abstractmethod
    def observed(self) -> xr.DataArray:
        """Every judgement, with the labels of its objects."""

    @abstractmethod
    def pointwise(self, d: FloatArray, v: FloatArray) -> FloatArray:
        """The log-likelihood of each judgement."""

    @abstractmethod
    def replicate(self, d: FloatArray, v: FloatArray, rng: np.random.Generator) -> FloatArray:
        """New values for `observed`."""

    @abstractmethod
    def shepard(self, ax: Axes, solution: Solution) -> None:
        """Plot the judgements against what the map makes of them."""

    @abstractmethod
    def notes(self, solution: Solution, options: Options) -> list[str]:
        """What to distrust at the recommended fit."""

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """The options, as JSON can hold them."""

    @abstractmethod
    def to_dataset(self) -> xr.Dataset:
        """The judgements as numbers."""

    @classmethod
    @abstractmethod
    def from_dataset(cls, data: xr.Dataset, settings: dict[str, Any]) -> Self:
        """The inverse of `to_dataset`."""


def check_objects(count: int, judgements: int) -> None:
    """Refuse too few objects, and more data than the limits."""
    if count < 3:
        raise InputError(f"A map needs at least 3 objects, and there are {count}.")
    if count > MAX_OBJECTS:
        raise InputError(
            f"There are {count:,} objects, and the limit is {MAX_OBJECTS:,}. Map a subset."
        )
    if judgements > MAX_JUDGEMENTS:
        raise InputError(
            f"There are {judgements:,} judgements, and the limit is {MAX_JUDGEMENTS:,}. "
            "Average some replicates, or use fewer."
        )
