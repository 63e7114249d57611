"""What the classic rules for a correlation matrix share."""

from abc import abstractmethod

from bayesrank.core.arrays import FloatArray
from bayesrank.criteria.base import Criterion, Run
from bayesrank.frequentist import eigenvalue_rules as rules
from bayesrank.protocols.counting import Correlated


class Classic(Criterion):
    """They are run on request, and recommend only where nothing else was asked for."""

    default = False
    needs = Correlated
    model_based = False
    caption = (
        "Of Pearson's correlations. Parallel analysis and EKC go on while the next eigenvalue is "
        "above their line. MAP takes the least mean squared partial correlation."
    )


class AboveLine(Classic):
    """It counts the leading eigenvalues that are above a line, which is its choice's column."""

    @abstractmethod
    def line(self, values: FloatArray, n: int, p: int) -> FloatArray:
        """For these eigenvalues of ``n`` rows of ``p`` variables."""

    def judge(self, run: Run) -> None:
        root = run.models.standardised_root()
        values = rules.eigenvalues(root)
        line = self.line(values, run.models.n, root.shape[1])
        run.record({"eigenvalue_next": values, self.choices[0].column: line})
        run.choose(self.name, rules.count_above(values, line))
