"""A table after the corrections that it calls for, as both rules read it."""

from dataclasses import dataclass, field

from bayesrank.core.arrays import FloatArray
from bayesrank.families.gaussian.counting.ladder import Moments, Rung
from bayesrank.protocols.outcome import Finding


@dataclass(frozen=True)
class Corrected:
    """``moments`` have the table's rank, plus ``known``."""

    moments: Moments
    start: Rung  #: at a rough estimate of the noise
    roots: FloatArray  #: the eigenvalues of the correlation matrix
    #: The eigenvalues with the noise roughly equalised, before dependence was removed.
    spectrum: FloatArray
    #: Loadings over these are on the correlation scale.
    scales: FloatArray
    fidelity: float = 1.0  #: the columns' mean correlation with the variables behind them
    #: The noise variances that would be equal in the user's units, if that has a meaning.
    equal: FloatArray | None = None
    #: Leading dimensions that were put in to stand for a constraint, and are not counted.
    known: int = 0
    findings: list[Finding] = field(default_factory=list)
