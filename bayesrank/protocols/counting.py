"""The two answers that real data call for: the detectable number, and the major one."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd

from bayesrank.core.arrays import FloatArray
from bayesrank.core.options import Options
from bayesrank.protocols.family import Candidates
from bayesrank.protocols.outcome import Finding


@dataclass(frozen=True)
class Count:
    """Both arrays start at the family's first rank, and go as far as it had to look."""

    p_values: FloatArray  #: of the robust test of each rank; NaN where there is none
    detectable: int  #: the dimensions that stand out of the noise, whatever the noise is like
    probabilities: FloatArray  #: that each rank is the major number, which is their mode
    method: str  #: how both were found, as sentences for a methods section
    #: What was corrected, and what to distrust. They become notes, in this order.
    findings: list[Finding] = field(default_factory=list)
    #: If more are detectable than major: why the next is minor. Its sentence is a clause.
    minor: Finding | None = None
    #: A ``"broad"`` or a ``"narrow"`` number, where the dimensions form levels.
    levels: dict[str, int] = field(default_factory=dict)
    #: What shows the reason for the choice, by title. They are printed.
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


class Counting(Candidates):
    """There is a test of rank that does not lean on the model's assumptions about the noise."""

    ability = "a family with a robust test"
    #: What the printout calls one dimension.
    dimension: ClassVar[str] = "dimension"

    @abstractmethod
    def count(self, top: int, options: Options, rng: np.random.Generator) -> Count:
        """``top`` is the last rank shown, up to which p-values are welcome if they are cheap.

        The answers must not depend on it. A second call has a higher ``top`` and an equal ``rng``.
        """


class Correlated(Candidates):
    """The data are variables with a correlation matrix, which the classic rules read."""

    ability = "a table of variables, as in br.PPCA or br.FactorAnalysis"

    @abstractmethod
    def standardised_root(self) -> FloatArray:
        """Any matrix whose cross-product is that of Pearson's correlations."""
