"""What passes between a model and the samplers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.deferred import xr

#: Named arrays whose first two axes are chain and draw.
Values = dict[str, FloatArray]


@dataclass(frozen=True)
class Density:
    """A compiled log density, for Hamiltonian Monte Carlo.

    ``function(x, beta, data, gradient)`` returns log prior + β · log-likelihood and the
    log-likelihood, and fills in the gradient of the first.
    """

    function: Callable[[FloatArray, float, Any, FloatArray], tuple[float, float]]
    data: Any  #: a tuple of arrays and numbers
    start: FloatArray  #: a point of high density, close to the fit
    scale: FloatArray  #: a rough posterior standard deviation for each coordinate
    groups: IntArray  #: numbers from 0; coordinates of one kind share control variates
    pivots: Any  #: a mask of the coordinates at whose zero the density may vanish
    unpack: Callable[[FloatArray], Values]  #: a stack of points, as `Posterior.label` takes them


@dataclass(frozen=True)
class Sweeps:
    """A compiled Gibbs sampler.

    ``function(x, beta, data, rng, slots, loglik, controls, states)`` advances ``x`` once for each
    entry of ``slots``. Sweep t fills in ``loglik[t]``, ``controls[t]`` with statistics whose mean
    is known to be zero, and ``states[slots[t]]`` unless that slot is negative.
    """

    function: Callable[..., None]
    data: Any
    start: FloatArray
    n_controls: int
    unpack: Callable[[FloatArray], Values]


class Posterior(ABC):
    """The posterior of one rank: a fast kernel for it, and how to read its draws."""

    #: Means with a conjugate unit-information prior that the kernel leaves out. In standard
    #: units they are N(0, 1) a priori and add −n/2 times their squares to the log-likelihood.
    #: `label` gets them as ``values["shift"]``.
    collapsed: int = 0
    #: The log Jacobian of any rescaling of the data, which the kernel's log-likelihood lacks.
    offset: float = 0.0
    #: Rough multiply-adds in one draw. It sets the default amount of sampling.
    cost: float
    #: Rough count of the numbers that `label` returns for one draw.
    size: int

    @abstractmethod
    def kernel(self, beta: float) -> Density | Sweeps:
        """A sampler of prior × likelihood^β, for any β from 0 to 1."""

    @abstractmethod
    def summary(self, values: Values) -> Values:
        """A few identified quantities, among them ``singular_values`` (chain, draw, rank)."""

    @abstractmethod
    def label(self, values: Values, rng: np.random.Generator) -> xr.Dataset:
        """Identified or aligned parameters, in the user's units and with the user's labels."""

    @abstractmethod
    def observed(self) -> xr.DataArray | None:
        """The data, named, with independent observations first. None if only moments are known."""

    @abstractmethod
    def pointwise(self, draw: Values) -> FloatArray:
        """The log-likelihood of each observation, at one draw of `label`'s variables."""

    @abstractmethod
    def replicate(self, draw: Values, rng: np.random.Generator) -> FloatArray:
        """New data shaped like `observed`, from one draw of `label`'s variables."""


class Draws(NamedTuple):
    """A stretch of sampling."""

    loglik: FloatArray  #: (chain, draw), every draw
    controls: FloatArray  #: (chain, draw, control), with mean zero
    divergences: int
    values: Values  #: evenly thinned parameters, with ``loglik`` and ``diverging``


class Sampler(Protocol):
    """Draws from one model at any temperature, whether it is a family's or a user's."""

    n: int
    chains: int
    thinning: int  #: draws made for each that an ordinary posterior keeps
    collapsed: int  #: as in `Posterior`
    size: int  #: as in `Posterior`
    first_draws: int  #: a first run's draws in each chain
    affordable_draws: int  #: the most in each chain, unless the user sets a target error

    def start(self, beta: float, rng: np.random.Generator) -> Callable[[int, int], Draws]:
        """Warm chains up. The result takes the draws to add and how many of them to keep."""

    def summary(self, values: Values) -> Values:
        """Identified quantities, for convergence checks."""

    def label(self, values: Values, beta: float, rng: np.random.Generator) -> xr.Dataset:
        """The ``posterior`` group of an InferenceData."""

    def data_groups(self, posterior: xr.Dataset, rng: np.random.Generator) -> dict[str, xr.Dataset]:
        """``observed_data``, ``log_likelihood`` and ``posterior_predictive``."""
