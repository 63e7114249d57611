"""What a criterion is, and the state of the comparison that it takes part in."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from bayesrank.bayes.wbic import WBIC
from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError
from bayesrank.core.options import Options
from bayesrank.core.progress import progress_bar
from bayesrank.core.threads import Workers
from bayesrank.protocols.family import Candidates, Likelihood
from bayesrank.protocols.outcome import Finding, Outcome

#: The caption of the criteria that share the scale of the log marginal likelihood.
SCALE = (
    "Criteria estimate the log marginal likelihood: higher is better. "
    "Watanabe's WBIC is −1 times ours, and the usual BIC −2 times."
)
#: More ranks are tried while the recommended one is this close to the largest tried. A criterion
#: can dip for a rank or two before it rises again.
HEADROOM = 3


@dataclass
class Run:
    """A comparison under way, in the models' own rank numbers."""

    models: Any  #: `Candidates`, with the ability that each of the criteria needs
    options: Options
    seed: int
    workers: Workers
    ranks: list[int]
    rule: str  #: the criterion that recommends. It goes first, so the others see ``best[rule]``.
    columns: dict[str, FloatArray] = field(default_factory=dict)  #: an entry for each rank
    best: dict[str, int] = field(default_factory=dict)
    extras: dict[str, Any] = field(default_factory=dict)  #: for `Outcome.extras`
    kept: dict[str, Any] = field(default_factory=dict)  #: each criterion's work, under its name
    tempered: dict[int, WBIC] = field(default_factory=dict)  #: draws for `Result.idata`
    samplers: dict[int, Any] = field(default_factory=dict)  #: by the largest rank that they serve

    def fit(self) -> None:
        """Fill in ``loglik`` and ``n_params``. No model is fitted unless a criterion calls this."""
        if len(self.columns.get("loglik", ())) != len(self.ranks):
            with progress_bar("Fitting", 1, self.workers.progress):
                self.columns["loglik"] = np.array([self.models.loglik(k) for k in self.ranks])
                self.columns["n_params"] = np.array([self.models.n_params(k) for k in self.ranks])

    def record(self, columns: dict[str, FloatArray], beyond: float = np.nan) -> None:
        """Add columns whose values start at the first candidate rank, and may end anywhere."""
        places = np.subtract(self.ranks, self.models.ranks[0])
        for name, values in columns.items():
            self.columns[name] = np.append(values, beyond)[np.minimum(places, len(values))]

    def choose(self, name: str, rank: int) -> None:
        """Record a choice made among all ranks. A recommendation is the nearest one tried."""
        allowed = self.ranks if name == self.rule else self.models.ranks
        self.best[name] = min(allowed, key=lambda tried: (abs(tried - rank), -tried))

    def pick_highest(self, name: str, values: FloatArray) -> None:
        """Record a column, and the rank at which it peaks."""
        self.columns[name], self.best[name] = values, self.ranks[values.argmax()]


class Choice(NamedTuple):
    """One entry of `Result.best`."""

    key: str
    label: str
    column: str  #: where the printout stars it
    colour: str
    legend: str = ""  #: if that column holds p-values, what the plot calls their line


class Criterion(ABC):
    """A rule for choosing a rank. It has no state: its work goes into the `Run`."""

    name: ClassVar[str]
    #: The first has ``name`` as its key, and is the one that can be recommended.
    choices: ClassVar[tuple[Choice, ...]]
    #: The highest that was run recommends. The order is that of the hit rates (docs/criteria.md).
    preference: ClassVar[int]
    default: ClassVar[bool] = True
    needs: ClassVar[type[Candidates]] = Likelihood
    sampled: ClassVar[bool] = False
    #: Whether it asks if a rank is exact under the family's model, so that any blemish counts.
    model_based: ClassVar[bool] = True
    #: Its columns in the table and in the details, each with a format, or "" for the usual one.
    columns: ClassVar[dict[str, str]]
    details: ClassVar[dict[str, str]] = {}
    #: Criteria with one caption are printed in one block.
    caption: ClassVar[str] = SCALE
    #: Its place in the methods section's "We computed …", and the works that it may cite.
    citation: ClassVar[str] = ""
    references: ClassVar[tuple[str, ...]] = ()

    def check(self, models: Candidates) -> None:
        """Raise an `InputError` with the reason, if these models cannot serve the criterion."""
        if reason := models.objection(self.name):
            raise InputError(f"{self.name!r} does not apply here. {reason}")
        self.needs.of(models, repr(self.name))

    @abstractmethod
    def judge(self, run: Run) -> None:
        """Fill in its columns, choices and extras. It is called again if the ranks change."""

    def extent(self, run: Run) -> int:
        """If it recommends: how many ranks to try, given its choice among those tried so far."""
        count = len(run.ranks)
        if run.best[self.name] + HEADROOM <= run.ranks[-1]:
            return count
        return max(count, min(count + max(count // 2, HEADROOM), self.reach(run.models)))

    def reach(self, models: Candidates) -> int:
        """The most ranks among which it can choose."""
        return min(len(models.ranks), models.sound_ranks)

    def diagnostics(self, run: Run, rank: int) -> dict[str, float]:
        """Its entries in `Result.diagnostics`. A study asks for neither these nor the next two."""
        return {}

    def tables(self, run: Run) -> dict[str, pd.DataFrame]:
        """Its entries in `Outcome.tables`, whose columns hold numbers or text."""
        return {}

    def findings(self, run: Run) -> Iterable[Finding]:
        """What to distrust in its choice."""
        return ()

    def plausible(self, outcome: Outcome) -> list[Any]:
        """If it recommends: the ranks to look at, most likely first."""
        return list(dict.fromkeys([outcome.rank, *outcome.best.values()]))

    def all_rejected(self, outcome: Outcome) -> bool:
        """If it recommends: whether it found even the largest rank tried too low."""
        return False

    def described(self, outcome: Outcome) -> str:
        """If it recommends: what the headline calls it."""
        return self.choices[0].label

    def assurance(self, outcome: Outcome) -> str:
        """If it recommends: a sentence for the report on why no larger rank is needed."""
        return ""

    def methods(self, outcome: Outcome) -> str:
        """What the methods section says of it, besides its ``citation``."""
        return ""
