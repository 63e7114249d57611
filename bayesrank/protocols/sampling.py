"""What passes between a model and the samplers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.deferred import xr

#: Named arrays whose first two axes are chain and draw.
Values = dict[str, FloatArray]
#: From a stack of points to a log density at each, and its gradients.
Evaluate = Callable[[FloatArray], tuple[FloatArray, FloatArray]]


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
    #: The log integral of the prior, as ``function`` gives it, over the points whose pivots are all
    #: positive. Changes of sign that leave the density alone must take any point to one of those.
    #: Without it the evidence needs a ladder, which is far slower.
    log_mass: float | None = None


class Marginal(NamedTuple):
    """Prior × likelihood over some of the parameters, with the rest integrated out.

    The prior integrates to 1 where the pivots are positive. `Posterior.offset` and the collapsed
    means are left out.
    """

    evaluate: Evaluate
    start: FloatArray  #: as in `Density`, like the next two
    scale: FloatArray
    pivots: Any
    cost: float  #: rough multiply-adds for one point


class Joint(NamedTuple):
    """Prior × likelihood on all of ℝᵈ, with every constant: its integral is the evidence."""

    evaluate: Evaluate
    points: FloatArray  #: (point, coordinate), near the posterior
    scale: FloatArray  #: a rough posterior standard deviation for each coordinate
    affordable: float  #: the most evaluations, unless the user sets a target error
    #: If the points are draws of the posterior, early ones first: `Trace.convergence` of their run.
    convergence: Mapping[str, float] | None = None
    error: float = 0.0  #: the Monte Carlo error of the constants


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

    def marginal(self) -> Marginal | None:
        """For the evidence, if the kernel is not a `Density` with its ``log_mass``."""
        return None

    def log_prior(self, values: Values) -> Values:
        """The log prior density of each kind of parameter, up to a constant, for `az.psense`."""
        return {}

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
    values: Values  #: evenly thinned parameters, with ``loglik``, ``diverging`` and any ``energy``


class PerDraw(NamedTuple):
    """``compute`` turns one labelled draw into an array for each variable of ``template``."""

    template: xr.Dataset
    compute: Callable[[Values], list[FloatArray]]
    any_order: bool = False  #: whether it may run on several threads at once


class Sampler(Protocol):
    """Draws from one model at any temperature, whether it is a family's or a user's."""

    n: int
    chains: int
    thinning: int  #: draws made for each that an ordinary posterior keeps
    collapsed: int  #: as in `Posterior`
    size: int  #: as in `Posterior`
    first_draws: int  #: a first run's draws in each chain
    affordable_draws: int  #: the most in each chain, unless the user sets a target error

    def start(
        self, beta: float, rng: np.random.Generator, count: int
    ) -> Callable[[int, int], Draws]:
        """Warm chains up for a run of ``count`` draws.

        The result takes the draws to add and how many of them to keep.
        """

    def joint(
        self, rng: np.random.Generator, draws: int | None, near: Values | None = None
    ) -> Joint | None:
        """What a bridge needs, or None if one cannot be trusted here.

        With tempered draws as ``near``, a rough estimate is wanted, and nothing is checked.
        """

    def summary(self, values: Values) -> Values:
        """Identified quantities, for convergence checks."""

    def label(self, values: Values, beta: float, rng: np.random.Generator) -> dict[str, xr.Dataset]:
        """The ``posterior`` group of an InferenceData and, at β = 1, any ``log_prior``."""

    def data_groups(
        self, posterior: xr.Dataset, rng: np.random.Generator
    ) -> tuple[xr.Dataset | None, dict[str, PerDraw]]:
        """``observed_data``, and how to get ``log_likelihood`` and ``posterior_predictive``."""
