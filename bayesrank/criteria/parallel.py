"""Horn's parallel analysis."""

from bayesrank.core.arrays import FloatArray
from bayesrank.core.colours import RED
from bayesrank.criteria.base import Choice
from bayesrank.criteria.classic import AboveLine
from bayesrank.frequentist import eigenvalue_rules as rules


class Parallel(AboveLine):
    name = "parallel"
    choices = (Choice("parallel", "parallel analysis", "parallel_line", RED),)
    preference = 3
    columns = {"eigenvalue_next": ".3f", "parallel_line": ".3f"}
    citation = "parallel analysis (Horn 1965) of components, at the 95th percentile"
    references = (
        "Horn, J. L. (1965). A rationale and test for the number of factors in factor analysis. "
        "Psychometrika 30, 179–185.",
    )

    def line(self, values: FloatArray, n: int, p: int) -> FloatArray:
        return rules.parallel_line(n, p)
