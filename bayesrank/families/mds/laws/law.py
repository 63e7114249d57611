"""What the search and the posterior need of a model, whether of ratings or of comparisons."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.threads import lazy
from bayesrank.families.mds.bend import Bent
from bayesrank.families.mds.geometry import map_params, square
from bayesrank.families.mds.kernels import Squares, loglik_at
from bayesrank.families.mds.landscape import Landscape, Solution
from bayesrank.families.mds.weights import Views, stretched_distances
from bayesrank.protocols.family import SaturatedTest
from bayesrank.protocols.sampling import Values

#: Named arrays with their dimensions, as a `Fit` holds them.
Arrays = dict[str, tuple[tuple[str, ...], Any]]


class Law(ABC):
    """The law of some judgements given the distances.

    Its other parameters are ``v``. A posterior's ``v`` ends in the log variance, if there is one.
    A fit's does only if the kernel cannot find the best variance by itself.
    """

    kernel: Any  #: what `kernels.evaluate` takes
    cost: float  #: rough multiply-adds in one evaluation
    unit = 1.0  #: a working distance of 1, in the data's units
    log_jacobian = 0.0  #: what the kernel's log-likelihood lacks
    #: The prior mean and standard deviation of each parameter besides the map and the noise.
    centres: FloatArray = np.empty(0)
    spreads: FloatArray = np.empty(0)
    #: Where a search starts ``v``, and its rough standard errors when the noise is 0.2.
    start: FloatArray = np.empty(0)
    steps: FloatArray = np.empty(0)
    has_noise = False
    ridge = 0.0  #: as in `Landscape`
    views: Views | None = None  #: if the subjects have weights

    def __init__(self, data: Any) -> None:
        self.data, self.m, self.n = data, data.m, data.n
        self.pair_counts: FloatArray = data.pair_counts()
        self.n_pairs = int(np.count_nonzero(self.pair_counts))

    @lazy
    def degrees(self) -> FloatArray:
        """The judgements that involve each object."""
        return square(self.pair_counts, self.m).sum(axis=0)

    @lazy
    def landscape(self) -> Landscape:
        steps = (0.2 if self.has_noise else 2.0) / np.sqrt(self.degrees)
        # A curve with no parameters changes nothing, and shares the major number's compiled code.
        kernel = Bent(self.kernel, 1.0) if isinstance(self.kernel, Squares) else self.kernel
        return Landscape(kernel, steps, self.steps, self.ridge)

    def gradient_cost(self, rank: int) -> float:
        """Rough multiply-adds in the likelihood of a map and its gradient."""
        if self.views is None:
            return self.cost + (15 + 5 * rank) * len(self.pair_counts)
        return self.cost + (15 + 15 * rank) * len(self.views.subject)

    def map_params(self, rank: int) -> int:
        """The free coordinates and weights. Weights fix the rotation."""
        if self.views is None:
            return map_params(self.m, rank)
        return (self.m + len(self.data.subjects) - 2) * rank

    def distances(self, solution: Solution) -> FloatArray:
        """Those that the kernel takes: one for each pair, or for each of the ``views``."""
        if self.views is None:
            return solution.distances
        return stretched_distances(self.views, solution.x, np.asarray(solution.stretches))

    def loglik(self, solution: Solution) -> float:
        """The kernel's, which lacks `log_jacobian`."""
        return loglik_at(self.landscape.kernel, self.distances(solution), solution.v)

    def unshrink(self, rank: int) -> float:
        """How much larger the noise is than the residuals of a fit."""
        return float(np.sqrt(self.n / max(self.n - self.map_params(rank) - len(self.centres), 1)))

    def is_degenerate(self, solution: Solution) -> bool:
        """Whether the fit leaves no noise to simulate, or is not a maximum."""
        return self.is_perfect(solution)

    def restart(self, v: FloatArray) -> FloatArray:
        """Parameters to climb from: those of another fit, drawn back from any flat extreme."""
        free, reach = len(self.centres), 5 * self.spreads
        drawn = np.clip(v[:free], self.centres - reach, self.centres + reach)
        return np.concatenate([drawn, np.maximum(v[free : len(self.start)], -8)])

    def with_noise(self, solution: Solution) -> FloatArray:
        """The fit's parameters as a posterior has them."""
        noise = [2 * np.log(self.noise(solution))] if self.has_noise else []
        return np.concatenate([solution.v[: len(self.centres)], noise])

    def parameters(self, v: FloatArray) -> Arrays:
        """Readable parameters, from a stack of a posterior's ``v``."""
        return {}

    def read(self, parameters: Values) -> FloatArray:
        """The inverse of `parameters`, for one fit or draw."""
        return np.empty(0)

    @abstractmethod
    def supports(self, rank: int) -> bool:
        """Whether the data can determine a map of this rank."""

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
    def saturated(self, solution: Solution) -> SaturatedTest | None:
        """The test against a free value for everything that was judged more than once."""

    @abstractmethod
    def pointwise(self, draw: Solution) -> FloatArray:
        """The log-likelihood of each judgement. Here and below, ``v`` is as a posterior's."""

    @abstractmethod
    def replicate(self, draw: Solution, rng: np.random.Generator) -> FloatArray:
        """A new value for each judgement."""

    @abstractmethod
    def simulate(self, fit: Solution, rng: np.random.Generator, n: int | None) -> Self:
        """The law of new judgements of the same pairs, or of ``n`` like them."""

    def shuffle(self, fit: Solution, rng: np.random.Generator) -> Self:
        """The fit, plus its residuals in a random order. A binary response has none."""
        return self.simulate(fit, rng, None)
