"""The empirical Kaiser criterion."""

from bayesrank.core.arrays import FloatArray
from bayesrank.core.colours import PURPLE
from bayesrank.criteria.base import Choice
from bayesrank.criteria.classic import AboveLine
from bayesrank.frequentist import eigenvalue_rules as rules


class EmpiricalKaiser(AboveLine):
    name = "ekc"
    choices = (Choice("ekc", "EKC", "ekc_line", PURPLE),)
    preference = 2
    columns = {"eigenvalue_next": ".3f", "ekc_line": ".3f"}
    citation = "the empirical Kaiser criterion (Braeken and van Assen 2017)"
    references = (
        "Braeken, J. and van Assen, M. A. L. M. (2017). An empirical Kaiser criterion. "
        "Psychological Methods 22, 450–466.",
    )

    def line(self, values: FloatArray, n: int, p: int) -> FloatArray:
        return rules.kaiser_line(values, n, p)
