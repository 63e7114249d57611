"""The options of a comparison, checked once."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from bayesrank.core.errors import InputError, one_of, positive, whole
from bayesrank.frequentist.ratio_tests import CALIBRATIONS

CRITERIA = ("bic", "sbic", "lrt", "wbic", "evidence")
DEFAULT_CRITERIA = ("bic", "sbic", "lrt", "wbic")
SAMPLERS = ("auto", "gibbs", "hmc", "nuts")
#: The Monte Carlo error that sampling aims for, within a fixed budget, if the user sets none.
DEFAULT_MCSE = 0.2


@dataclass(frozen=True)
class Options:
    """Everything but the data, the ranks and the seed that decides a comparison's numbers."""

    criteria: Any = DEFAULT_CRITERIA  #: names, or one string of them; kept as a tuple
    alpha: float = 0.05
    test: str = "auto"
    resamples: int | None = None
    sampler: str = "auto"
    mcse: float | None = None
    draws: int | None = None
    chains: int = 4

    def __post_init__(self) -> None:
        checked = {
            "criteria": _criteria(self.criteria),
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
    def sampled(self) -> bool:
        """Whether any criterion needs posterior draws."""
        return "wbic" in self.criteria or "evidence" in self.criteria

    @property
    def target(self) -> float | None:
        """The error to sample towards. `draws` without `mcse` asks for one run of that length."""
        return self.mcse or (None if self.draws else DEFAULT_MCSE)


def _criteria(criteria: str | Iterable[str]) -> tuple[str, ...]:
    names = criteria.split(",") if isinstance(criteria, str) else criteria
    if not isinstance(names, Iterable):
        raise InputError(f"`criteria` must be a list of names, not {criteria!r}.")
    asked = {one_of("criteria", str(name).strip().lower(), CRITERIA) for name in names}
    if not asked:
        raise InputError(f"`criteria` is empty. Choose from {', '.join(CRITERIA)}.")
    return tuple(name for name in CRITERIA if name in asked)
