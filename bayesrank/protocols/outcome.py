"""The plain record of a comparison: what was asked, and what was found."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from bayesrank.core.errors import InputError, listing
from bayesrank.core.options import Options


class Finding(NamedTuple):
    """What a check found. `present.findings` has a sentence for each kind."""

    kind: str
    facts: dict[str, Any]  #: values that JSON can hold


class Setup(NamedTuple):
    """Everything but the data that decided the numbers."""

    title: str
    family: str  #: the name of its class
    model: dict[str, Any]  #: the family's own `settings`
    n: int
    options: Options
    calibration: str | None  #: what the option ``test`` came to
    seed: int
    ranks: list[int]
    labels: list[Any]  #: what the user calls those ranks
    noun: str
    effect_sizes: list[str]  #: the columns of the details that the printout shows
    versions: dict[str, str]


@dataclass(eq=False, repr=False)
class Outcome:
    """Tables and choices are in the user's labels, which for a family are the ranks."""

    setup: Setup
    rank: Any  #: the recommended rank; for a user's models, the label of the recommended one
    rule: str  #: the criterion that gave it
    best: dict[str, Any]  #: criterion -> the rank it picks
    table: pd.DataFrame  #: the criteria and tests, indexed by rank
    details: pd.DataFrame  #: effect sizes, and the tests' corrected statistics and errors
    diagnostics: pd.DataFrame  #: convergence and learning coefficients, by rank
    tables: dict[str, pd.DataFrame]  #: the criteria's further tables
    extras: dict[str, Any]  #: whatever else they recorded, as JSON can hold it
    checks: dict[str, pd.DataFrame]  #: what `Result.diagnose` found
    findings: list[Finding]
    notes: list[str]  #: what to distrust here, and what to do about it

    @property
    def settings(self) -> dict[str, Any]:
        """The options, priors, seed and library versions, as JSON can hold them."""
        return self.setup._asdict() | {"options": self.setup.options.as_json()}

    @property
    def noun(self) -> str:
        """What a row of the table is called: a rank or a model."""
        return self.setup.noun

    def key(self, rank: Hashable | None) -> int:
        """The models' own number for a row of the table; by default for the recommended one."""
        rank, labels = self.rank if rank is None else rank, self.setup.labels
        if isinstance(rank, bool) or rank not in labels:
            raise InputError(
                f"Rank {rank!r} was not compared. The table has {listing(labels, 30)}."
            )
        return self.setup.ranks[labels.index(rank)]
