"""Candidate models, and what they can do. A family declares an ability by inheriting its class."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.deferred import xr
from bayesrank.core.errors import InputError, whole
from bayesrank.core.options import Options
from bayesrank.protocols.fit import Fit
from bayesrank.protocols.outcome import Finding
from bayesrank.protocols.sampling import Sampler

#: Seconds, from which a criterion is no default.
_LONG_WAIT = 15.0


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


class Candidates(ABC):
    """A chain of nested models of one data set of ``n`` observations."""

    n: int
    ranks: range
    #: How many ranks a comparison starts with. It takes more while its choice is near the top.
    first_ranks: int = 12
    #: With more ranks than this, those far above a major number are dropped from the start. They
    #: would take most of the time: their optima are many, and their posteriors hard to sample.
    few_ranks: int = sys.maxsize
    #: Beyond this many ranks, a likelihood outruns any penalty.
    sound_ranks: int = sys.maxsize
    #: What the printout calls one of the models.
    noun = "rank"
    #: Of an ability: what a criterion that needs it says is lacking.
    ability: ClassVar[str]

    @classmethod
    def of(cls, models: Candidates, purpose: str) -> Self:
        """``models``, if they have this ability. ``purpose`` is the subject of the refusal."""
        if not isinstance(models, cls):
            raise InputError(f"{purpose} needs {cls.ability}, and was given {models!r}.")
        return models

    @property
    def title(self) -> str:
        """The models and the data, in one line."""
        return f"{type(self).__name__}: {self.n:,} observations"

    def __repr__(self) -> str:
        return f"<{self.title}>"

    def settings(self) -> dict[str, Any]:
        """The options and priors, as JSON can hold them."""
        return {}

    def itself(self) -> Self:
        """For `Fit.source`. Unlike a lambda, it can be sent to another process."""
        return self

    def labels(self, ranks: Sequence[int]) -> list[Hashable]:
        """What the user calls these ranks."""
        return list(ranks)

    def data_notes(self, rank: int) -> list[str]:
        """What to distrust about these data, given the recommended rank. It must fit nothing."""
        return []

    def findings(self, rank: int, options: Options) -> list[Finding]:
        """What checks of the model found at the recommended rank, whichever criteria were run."""
        return []

    def seconds(self, criterion: str) -> float:
        """Roughly how long the criterion of this name takes on two cores, if that can be long."""
        return 0.0

    def discouraged(self, criterion: str) -> str | None:
        """Like `objection`, but the criterion still runs if it is asked for by name."""
        if self.seconds(criterion) < _LONG_WAIT:
            return None
        return (
            "On data of this size the wait would be long, and the major number would stay the "
            "same. Name what you want in `criteria` to run it."
        )

    def objection(self, criterion: str) -> str | None:
        """Why the criterion of this name must not run on these data, as whole sentences.

        A default criterion is then left out with that note, and one that was asked for is refused.
        """
        return None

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
    """A model family bound to a data set. A saved result finds it again by its name."""

    registry: ClassVar[dict[str, type[Family]]] = {}
    #: The model, as a sentence for a paper's methods section, and the works that it may cite.
    methods: ClassVar[str] = ""
    references: ClassVar[tuple[str, ...]] = ()
    #: The rank behind data that a simulator drew.
    true_rank: int | None = None

    def __init_subclass__(cls) -> None:
        Family.registry[cls.__name__] = cls


class Likelihood(Candidates):
    """Each rank has a maximised likelihood."""

    ability = "a family with a likelihood"
    #: Whether fits are so cheap beside sampling that a table of sampled criteria shows them.
    quick_fits = True

    @abstractmethod
    def loglik(self, rank: int) -> float:
        """The maximised log-likelihood of the data as given, with all constants."""

    @abstractmethod
    def n_params(self, rank: int) -> int:
        """The dimension of the model."""

    def fit(self, rank: int) -> Fit:
        """The maximum-likelihood fit, with the user's labels."""
        return Fit(rank, self.loglik(rank), self.n_params(rank), {}, {})

    def lr_next(self, rank: int) -> float:
        """Twice the log-likelihood that one more dimension gains."""
        return max(2 * (self.loglik(rank + 1) - self.loglik(rank)), 0.0)

    def effect_sizes(self, rank: int) -> dict[str, float]:
        """How much a rank explains, to be shown beside how significant it is."""
        return {}

    def notes(self, rank: int, options: Options) -> list[str]:
        """Where the models were fitted: `data_notes`, and what the fits add to them."""
        return self.data_notes(rank)


class Singular(Likelihood):
    """The learning coefficients are known."""

    ability = "a family with learning coefficients"
    #: Where they come from, as a sentence for a methods section.
    coefficients_source: ClassVar[str] = ""

    @abstractmethod
    def learning_coefficient(self, rank: int, true_rank: int) -> tuple[float, int]:
        """λ and its multiplicity, for the model of ``rank`` when ``true_rank`` holds."""

    @property
    def shape_key(self) -> Hashable:
        """What the learning coefficients depend on, so that a study can reuse them; or None."""
        return None


class Simulating(Likelihood):
    """New data can be drawn from a fit, which is all that a calibrated test needs."""

    ability = "a family that can simulate data from a fit"

    @abstractmethod
    def simulate(self, fit: Any, rng: np.random.Generator, n: int | None = None) -> Self:
        """Data like these (design, missing cells) drawn from ``fit``, with ``n`` observations."""

    def can_test(self, rank: int) -> bool:
        """Whether the fit of ``rank`` is a null model to test from. If not, `notes` says why."""
        return True

    def null_law(self, rank: int) -> PivotalLaw | None:
        """The law of `lr_next` when ``rank`` is true. None asks for a parametric bootstrap."""
        return None

    def bounding_law(self, rank: int) -> PivotalLaw | None:
        """A law whose tail is above that of `lr_next`. Far beyond it, no bootstrap is needed."""
        return None

    def saturated_test(self, rank: int) -> SaturatedTest | None:
        """The test against the saturated model, or None if there is no such model."""
        return None


class Shuffling(Simulating):
    """Residuals can be resampled, by the schemes of `frequentist.resampling`."""

    ability = "a family that can rearrange its residuals"

    @abstractmethod
    def shuffle(self, rank: int, rng: np.random.Generator) -> Self:
        """The fit of ``rank`` plus its residuals, rearranged without assuming normality."""


class Predicting(Candidates):
    """The map from parameters to predictions is at hand, for `local_regularity`."""

    ability = "a family with a prediction function"

    @abstractmethod
    def predictions(
        self, rank: int, true_rank: int
    ) -> tuple[Callable[[FloatArray], FloatArray], FloatArray]:
        """The map from the parameters of ``rank`` to predictions, and ``true_rank``'s fit in it."""


class Bayesian(Candidates):
    """Each rank has a posterior that can be sampled at any temperature."""

    ability = "a family with a prior and a sampler"

    @abstractmethod
    def samplers(self, top: int, options: Options, cores: int) -> Callable[[int], Sampler]:
        """A function from any rank up to ``top`` to its sampler."""

    @abstractmethod
    def with_prior_scaled(self, factor: float) -> Self:
        """The same models and data, with the prior's scale multiplied by ``factor``."""

    def uses_pymc(self, options: Options) -> bool:
        """Whether PyMC models are sampled, whose chains run on threads of their own."""
        return options.sampler == "nuts"

    @classmethod
    def describe_prior(cls, settings: dict[str, Any]) -> str:
        """The prior in `settings`, as a phrase for a methods section."""
        prior = settings.get("prior", {}).items()
        values = ", ".join(f"{name} = {value:g}" for name, value in prior if value is not None)
        return f"an empirical Bayes prior, scaled to the data, with {values or 'no settings'}"


class Storable(Candidates):
    """The data go into a saved result, which can then compute more."""

    ability = "a family that can store its data"

    @abstractmethod
    def to_dataset(self) -> xr.Dataset:
        """The data, from which `from_dataset` and `settings` rebuild the family."""

    @classmethod
    @abstractmethod
    def from_dataset(cls, data: xr.Dataset, settings: dict[str, Any]) -> Self:
        """The inverse of `to_dataset`."""
