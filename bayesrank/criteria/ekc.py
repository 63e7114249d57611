"""The empirical Kaiser criterion."""

from bayesrank.core.colours import PURPLE
from bayesrank.criteria.base import Choice, Run
from bayesrank.criteria.classic import Classic
from bayesrank.frequentist import eigenvalue_rules as rules


class EmpiricalKaiser(Classic):
    name = "ekc"
    choices = (Choice("ekc", "EKC", "ekc_line", PURPLE),)
    preference = 2
    columns = {"eigenvalue_next": ".3f", "ekc_line": ".3f"}
    citation = "the empirical Kaiser criterion (Braeken and van Assen 2017)"
    references = (
        "Braeken, J. and van Assen, M. A. L. M. (2017). An empirical Kaiser criterion. "
        "Psychological Methods 22, 450–466.",
    )

    def judge(self, run: Run) -> None:
        root = run.models.standardised_root()
        values = rules.eigenvalues(root)
        line = rules.kaiser_line(values, run.models.n, root.shape[1])
        run.record({"eigenvalue_next": values, "ekc_line": line})
        run.choose(self.name, rules.count_above(values, line))
