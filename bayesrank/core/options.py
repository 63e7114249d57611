"""The options of a comparison, checked once. The command reads them too, so NumPy stays out."""

from dataclasses import asdict, dataclass
from typing import Any

from bayesrank.core.errors import InputError, one_of, positive, whole

CALIBRATIONS = ("auto", "bootstrap", "permutation")
SAMPLERS = ("auto", "gibbs", "hmc", "nuts")
#: The laws of an error and the response curves that MDS knows.
ERRORS = ("auto", "normal", "lognormal", "robust")
RESPONSES = ("auto", "linear", "power", "spline")
#: Johansen's cases of a cointegration model's constant and trend, the default first.
DETERMINISTIC = ("restricted_constant", "none", "constant", "restricted_trend", "trend")
#: The Monte Carlo error that sampling aims for, within a fixed budget, if the user sets none.
DEFAULT_MCSE = 0.2


@dataclass(frozen=True)
class Options:
    """Everything but the data, the ranks and the seed that decides a comparison's numbers."""

    criteria: tuple[str, ...] = ()  #: from `criteria.checked_names`
    alpha: float = 0.05
    test: str = "auto"
    resamples: int | None = None
    sampler: str = "auto"
    mcse: float | None = None
    draws: int | None = None
    chains: int = 4

    def __post_init__(self) -> None:
        checked = {
            "alpha": positive("alpha", self.alpha),
            "test": one_of("test", self.test, CALIBRATIONS),
            "resamples": None if self.resamples is None else whole("resamples", self.resamples, 1),
            "sampler": one_of("sampler", self.sampler, SAMPLERS),
            "mcse": None if self.mcse is None else positive("mcse", self.mcse),
            "draws": None if self.draws is None else whole("draws", self.draws, 8),
            "chains": whole("chains", self.chains, 1),
        }
        vars(self).update(checked)
        if not 1e-4 <= self.alpha < 1:
            raise InputError(f"`alpha` must be at least 0.0001 and below 1, not {self.alpha}.")
        if self.resamples is not None and (self.resamples + 1) * self.alpha < 1:
            raise InputError(
                f"{self.resamples} `resamples` are too few for a test at `alpha`={self.alpha}. "
                f"Use at least {round(1 / self.alpha)}."
            )

    def as_json(self) -> dict[str, Any]:
        """The options, as JSON gives them back."""
        return asdict(self) | {"criteria": list(self.criteria)}

    @property
    def target(self) -> float | None:
        """The error to sample towards. `draws` without `mcse` asks for one run of that length."""
        return self.mcse or (None if self.draws else DEFAULT_MCSE)
