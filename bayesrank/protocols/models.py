"""Where families, the frequentist module and the Bayesian module meet.

A family implements `Family` and `Posterior`. The criteria use nothing else of it.
"""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.errors import InputError, whole

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

    from bayesrank.protocols.fit import Fit

#: Named arrays whose first two axes are chain and draw.
Values = dict[str, FloatArray]
_TABLES: dict[Hashable, tuple[FloatArray, FloatArray]] = {}


class PivotalLaw(NamedTuple):
    """A null law with no unknown parameter: ``draw(rng, count, *shape)`` samples it."""

    draw: Callable[..., FloatArray]
    shape: tuple[float, ...]


class SaturatedTest(NamedTuple):
    """One rank against the saturated model."""

    statistic: float  #: twice the log-likelihood ratio
    df: int
    corrected: float  #: the statistic after Bartlett's correction, where there is one
    p: float | None  #: None asks for a parametric bootstrap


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


class Candidates(ABC):
    """A chain of nested models of one data set, which is all that BIC and sBIC need."""

    n: int
    ranks: range
    #: How many ranks a comparison starts with. It takes more while its choice is near the top.
    first_ranks: int = 12
    #: Only the tests may take more than this many: beyond it, the other criteria break down.
    sound_ranks: int = sys.maxsize
    #: What the printout calls one of the models.
    noun = "rank"

    @property
    @abstractmethod
    def title(self) -> str:
        """The models and the data, in one line."""

    @property
    def shape_key(self) -> Hashable:
        """What the learning coefficients depend on, so that a study can reuse them; or None."""
        return None

    @abstractmethod
    def loglik(self, rank: int) -> float:
        """The maximised log-likelihood of the data as given, with all constants."""

    @abstractmethod
    def n_params(self, rank: int) -> int:
        """The dimension of the model."""

    @abstractmethod
    def learning_coefficient(self, rank: int, true_rank: int) -> tuple[float, int]:
        """λ and its multiplicity, for the model of ``rank`` when ``true_rank`` holds."""

    @abstractmethod
    def fit(self, rank: int) -> Fit:
        """The maximum-likelihood fit, with the user's labels."""

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """The options and priors, as JSON can hold them."""

    @abstractmethod
    def with_prior_scaled(self, factor: float) -> Self:
        """The same models and data, with the prior's scale multiplied by ``factor``."""

    def learning_table(self, count: int) -> tuple[FloatArray, FloatArray]:
        """Lower-triangular tables of λ and its multiplicity for the first ``count`` ranks."""
        key = type(self), self.shape_key, count
        if key in _TABLES:
            return _TABLES[key]
        table = np.ones((2, count, count))
        for i, rank in enumerate(self.ranks[:count]):
            for j, true_rank in enumerate(self.ranks[: i + 1]):
                table[:, i, j] = self.learning_coefficient(rank, true_rank)
        if self.shape_key is not None and count < 50:
            _TABLES[key] = table[0], table[1]
        return table[0], table[1]

    def samplers(self) -> Any:
        """A function from rank to `Sampler`, for models that bring their own. Families do not."""
        return None

    def itself(self) -> Self:
        """For `Fit.source`. Unlike a lambda, it can be sent to another process."""
        return self

    def labels(self, ranks: Sequence[int]) -> list[Hashable]:
        """What the user calls these ranks."""
        return list(ranks)

    def notes(self, rank: int, criteria: Sequence[str], test: str) -> list[str]:
        """What to distrust about these data, given the recommended rank and what was run."""
        return []

    def effect_sizes(self, rank: int) -> dict[str, float]:
        """How much a rank explains, to be shown beside how significant it is."""
        return {}

    def check_rank(self, rank: object) -> int:
        """``rank`` as an int, if it is a candidate."""
        number = whole("rank", rank)
        if number not in self.ranks:
            raise InputError(
                f"Rank {number} is not a candidate: these data allow ranks "
                f"{self.ranks[0]} to {self.ranks[-1]}."
            )
        return number


class Family(Candidates):
    """A model family bound to a data set."""

    registry: ClassVar[dict[str, type[Family]]] = {}
    #: The model and the sources of its formulas, as sentences for a paper's methods section.
    methods: ClassVar[str]
    coefficients_source: ClassVar[str]
    references: ClassVar[tuple[str, ...]]
    #: The rank behind data that a simulator drew.
    true_rank: int | None = None

    def __init_subclass__(cls) -> None:
        Family.registry[cls.__name__] = cls

    def __repr__(self) -> str:
        return f"<{self.title}>"

    @abstractmethod
    def simulate(self, fit: Any, rng: np.random.Generator, n: int | None = None) -> Self:
        """Data like these (design, missing cells) drawn from ``fit``, with ``n`` observations."""

    @abstractmethod
    def shuffle(self, rank: int, rng: np.random.Generator) -> Self:
        """The fit of ``rank`` plus its residuals, rearranged without assuming normality."""

    @abstractmethod
    def saturated_test(self, rank: int) -> SaturatedTest | None:
        """The test against the saturated model, or None if there is no such model."""

    @abstractmethod
    def predictions(
        self, rank: int, true_rank: int
    ) -> tuple[Callable[[FloatArray], FloatArray], FloatArray]:
        """The map from the parameters of ``rank`` to predictions, and ``true_rank``'s fit in it."""

    @abstractmethod
    def posterior(self, rank: int) -> Posterior:
        """The posterior that `model` defines."""

    @abstractmethod
    def model(self, rank: int) -> pm.Model:
        """The PyMC model, which defines the posterior.

        Its `pm.Data` named ``rank`` may be lowered without compiling again. The variables that
        `Posterior.label` reads have their names here, and any with an entry for each dimension
        has ``component`` as its last axis. The likelihood is the Potential ``loglik``.
        """

    @abstractmethod
    def to_dataset(self) -> xr.Dataset:
        """The data, from which `from_dataset` and `settings` rebuild the family."""

    @classmethod
    @abstractmethod
    def from_dataset(cls, data: xr.Dataset, settings: dict[str, Any]) -> Self:
        """The inverse of `to_dataset`."""

    @classmethod
    def describe_prior(cls, settings: dict[str, Any]) -> str:
        """The prior in `settings`, as a phrase for a methods section."""
        prior = settings.get("prior", {}).items()
        values = ", ".join(f"{name} = {value:g}" for name, value in prior if value is not None)
        return f"an empirical Bayes prior, scaled to the data, with {values or 'no settings'}"

    def can_test(self, rank: int) -> bool:
        """Whether the fit of ``rank`` is a null model to test from. If not, `notes` says why."""
        return True

    def null_law(self, rank: int) -> PivotalLaw | None:
        """The law of `lr_next` when ``rank`` is true. None asks for a parametric bootstrap."""
        return None

    def lr_next(self, rank: int) -> float:
        """Twice the log-likelihood that one more dimension gains."""
        return max(2 * (self.loglik(rank + 1) - self.loglik(rank)), 0.0)
