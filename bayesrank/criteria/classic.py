"""What the classic rules for a correlation matrix share."""

from bayesrank.criteria.base import Criterion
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
