"""Horn's parallel analysis."""

from bayesrank.core.colours import RED
from bayesrank.criteria.base import Choice, Run
from bayesrank.criteria.classic import Classic
from bayesrank.frequentist import eigenvalue_rules as rules


class Parallel(Classic):
    name = "parallel"
    choices = (Choice("parallel", "parallel analysis", "parallel_line", RED),)
    preference = 3
    columns = {"eigenvalue_next": ".3f", "parallel_line": ".3f"}
    citation = "parallel analysis (Horn 1965) of components, at the 95th percentile"
    references = (
        "Horn, J. L. (1965). A rationale and test for the number of factors in factor analysis. "
        "Psychometrika 30, 179–185.",
    )

    def judge(self, run: Run) -> None:
        root = run.models.standardised_root()
        values, line = rules.eigenvalues(root), rules.parallel_line(run.models.n, root.shape[1])
        run.record({"eigenvalue_next": values, "parallel_line": line})
        run.choose(self.name, rules.count_above(values, line))
