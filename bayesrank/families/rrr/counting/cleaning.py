"""A linear map of the rows that leaves their noise nearly even and independent.

Any such map keeps the rank of the coefficients. It is there for power. The level of the test
rests on the blocks, whose signs are flipped, so the map need not be exactly right.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.families.rrr.counting import order
from bayesrank.families.rrr.counting.weights import LEVEL, Weights, blemish, standardised, weights
from bayesrank.families.rrr.spaces import Columns, Split, net_of, norms, split
from bayesrank.frequentist.dependence import group_whitened, intraclass, whitened
from bayesrank.frequentist.resampling import dealt, runs

#: Independent rows or groups are flipped in this many bundles. More add no power.
_BUNDLES = 256
#: A series is cut into blocks of about this length, within these counts. Long blocks hold the
#: level when the filter is wrong, and in simulations 14 lost hardly any power beside 40.
_LENGTH, _FEWEST_BLOCKS, _MOST_BLOCKS = 60, 14, 40
#: Blocks are this short unless the dependence adds this share to a variance, or the noise has
#: this correlation in some direction. Many blocks are more powerful where X has few sharp steps.
_SHORT, _HARM, _NOTABLE = 5, 0.2, 0.3
#: With fewer groups than this, flipping their signs can hardly reject.
FEWEST_GROUPS = 10
#: Noise that is this persistent in some direction outlasts a block, so it is differenced.
_PERSISTENT = 0.85
#: Residuals with fewer degrees of freedom than this cannot be checked.
_FEWEST_DOF = 5
#: A row is named if its weight is below this.
_NAMED = 0.3
#: Dependent noise harms only beside dependent predictors. With those, this p-value is enough.
_SUSPECT = 0.1


@dataclass
class Cleaning:
    """The map, the blocks, and what was found on the way."""

    blocks: IntArray
    steps: list[Callable[[FloatArray], FloatArray]] = field(default_factory=list)
    #: Controls that are added before the steps.
    means: FloatArray | None = None
    #: The rows' new order, if a step changes it.
    places: IntArray | None = None
    #: Of ``"uneven"``, ``"tails"``, ``"serial"``, ``"differenced"``, ``"groups"``,
    #: ``"few_groups"``, ``"integrated"``, ``"feedback"`` and ``"extreme"``, with their facts.
    found: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __call__(self, columns: Columns) -> Columns:
        columns = self.widened(columns)
        for step in self.steps:
            columns = Columns(*map(step, columns))
        return columns

    def widened(self, columns: Columns) -> Columns:
        """With the added controls."""
        if self.means is None:
            return columns
        return columns._replace(controls=np.c_[columns.controls, self.means])

    @property
    def ordered(self) -> bool:
        """Whether neighbouring rows depend on each other."""
        return "serial" in self.found


def _scaled(rows: FloatArray, factors: FloatArray) -> FloatArray:
    return np.asarray(rows * factors[:, None])


def _bounded(noise: FloatArray) -> FloatArray:
    """Unit columns in which no few rows can hide the dependence of the rest."""
    sizes = np.linalg.norm(noise, axis=1)
    noise = noise / np.maximum(sizes / (2 * np.median(sizes) + 1e-300), 1)[:, None]
    return np.asarray(noise / norms(noise))


def clean(columns: Columns, groups: IntArray | None, watched: FloatArray | None = None) -> Cleaning:
    """Check the residuals of the full-rank fit, and correct what fails.

    ``watched`` are the predictors, if they are too many to be among the ``columns``.
    """
    cleaning, parts = Cleaning(np.arange(len(columns.y)) % _BUNDLES), split(columns)
    if parts.dof < _FEWEST_DOF or not (noise := standardised(parts)).size:
        return cleaning

    def checked() -> tuple[str | None, Weights | None]:
        mapped = cleaning(columns)
        now = split(mapped) if cleaning.steps else parts
        kind = blemish(now, standardised(now) if cleaning.steps else noise)
        return kind, weights(mapped, cleaning.widened(columns)) if kind else None

    if groups is not None:
        _allow_for_groups(cleaning, noise, groups)
    kind, factors = checked()
    if "groups" not in cleaning.found:
        # Extreme rows would hide the dependence, and a filter then changes which rows are extreme.
        tamed = cleaning(columns).weighted(factors.extreme) if factors else cleaning(columns)
        _allow_for_order(cleaning, columns, parts if tamed is columns else split(tamed), watched)
        kind, factors = checked() if cleaning.ordered else (kind, factors)
    if kind and factors:
        cleaning.steps.append(partial(_scaled, factors=factors.values))
        cleaning.found[kind] = {}
        worst = np.argsort(factors.extreme)[: np.count_nonzero(factors.extreme < _NAMED)]
        if len(worst):
            rows = worst if cleaning.places is None else cleaning.places[worst]
            cleaning.found["extreme"] = {"rows": rows}
    return cleaning


def _allow_for_groups(cleaning: Cleaning, noise: FloatArray, groups: IntArray) -> None:
    """Groups are the blocks. If they are too few for that, the large ones get their own means."""
    sizes, n = np.bincount(groups), len(groups)
    correlation = intraclass(_bounded(noise), groups)
    cleaning.steps.append(partial(group_whitened, groups=groups, correlation=correlation))
    if len(sizes) >= FEWEST_GROUPS and n**2 / (sizes @ sizes) > FEWEST_GROUPS / 1.5:
        cleaning.blocks = dealt(groups, _BUNDLES)
        cleaning.found["groups"] = {"count": len(sizes), "correlation": correlation}
        return
    large = np.flatnonzero((sizes >= n / (2 * FEWEST_GROUPS)) & (sizes > 1))
    cleaning.means = (groups[:, None] == large) * 1.0
    cleaning.places = np.argsort(groups, kind="stable")
    cleaning.steps.append(itemgetter(cleaning.places))
    cleaning.found["few_groups"] = {"count": len(large)}


def _allow_for_order(
    cleaning: Cleaning, columns: Columns, parts: Split, watched: FloatArray | None
) -> None:
    """Cochrane and Orcutt's (1949) filter, after differences where the noise is very persistent."""
    n, noise = len(parts.y), _bounded(standardised(parts))
    x = cleaning(columns if watched is None else columns._replace(x=watched)).x
    walks = order.wandering(x := net_of(x, parts.fixed))
    every, first, p = order.serial(noise, parts.terms)
    of_x = order.serial(x / norms(x), parts.fixed) if p < _SUSPECT else None
    if of_x is None or min(p, of_x.p) >= LEVEL:
        if walks.any() and watched is None and order.feeds_back(x[:, walks], noise):
            cleaning.found["feedback"] = {"x": np.flatnonzero(walks)}
        return
    if order.sorted_by_response(columns):
        return
    smoothest, drifting = order.persistence(parts.residuals), order.wandering(parts.y)
    if integrated := p < LEVEL and walks.any() and drifting.any():
        cleaning.found["integrated"] = {"x": np.flatnonzero(walks), "y": np.flatnonzero(drifting)}
    # By this share the dependence adds to the variance of a cross-product of X and the noise.
    strong = 2 * every @ of_x.every > _HARM or smoothest > _NOTABLE
    count = np.clip(n // _LENGTH, _FEWEST_BLOCKS, _MOST_BLOCKS)
    cleaning.blocks = runs(n, int(count if strong else np.clip(n // _SHORT, count, _BUNDLES)))
    cleaning.found["serial"] = {
        "correlation": float(np.clip(first[0], -1, 1)),
        "notable": bool(strong and p < LEVEL and not integrated),
    }
    if smoothest > _PERSISTENT or (integrated and (smoothest > _NOTABLE or n < 100)):
        cleaning.steps.append(partial(whitened, correlations=np.array([1.0])))
        cleaning.found["differenced"] = {}
        parts = split(cleaning(columns))
        first = order.serial(_bounded(standardised(parts)), parts.terms).correlations
        if first[0] < 0:  # undoing that would bring the walk back
            return
    cleaning.steps.append(partial(whitened, correlations=first))
