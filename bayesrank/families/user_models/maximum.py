"""The maximum likelihood and the dimension of a user's model."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import join_nonshared_inputs
from scipy.optimize import minimize

from bayesrank.bayes.nuts import POINT, key_of
from bayesrank.bayes.trace import Trace
from bayesrank.core.arrays import FloatArray
from bayesrank.core.compat import compile_function
from bayesrank.families.user_models.sampler import ModelSampler
from bayesrank.frequentist.regularity import jacobian_rank

_STARTS = 3
_MOST_TERMS = 5000


class Maximum:
    """Climbs from the best posterior draws of each chain, with the prior left out."""

    def __init__(self, sampler: ModelSampler, rng: np.random.Generator) -> None:
        model = sampler.model
        self.trace = Trace(sampler, 1.0, rng, 500, 500)
        terms = model.logp(sampler.engine.view.likelihood_terms, jacobian=False, sum=False)
        self._terms: Any = pt.concatenate([term.ravel() for term in terms])
        values = self.trace.draws.values
        at = np.unravel_index(values["loglik"].argmax(), values["loglik"].shape)
        self.loglik = float(values["loglik"][at])
        self.best_draw = {v.name: values[key_of(v.name)][at] for v in model.free_RVs}
        if not values[POINT].size:
            return
        (flat,), x = join_nonshared_inputs(model.initial_point(0), [self._terms], model.value_vars)
        slope = pytensor.grad(flat.sum(), x, disconnected_inputs="ignore")
        self._evaluate = compile_function([x], [flat, slope])
        # A mixture's likelihood has spikes of no posterior mass. A climb into one never settles.
        ceiling = self.loglik + 4 * values["loglik"].var() + 10
        for points, heights in zip(values[POINT], values["loglik"], strict=True):
            for start in points[np.argsort(-heights)[:_STARTS]]:
                found = minimize(self._objective, start, jac=True, method="L-BFGS-B", tol=1e-12)
                settled = np.abs(found.jac).max() < 1e-3
                if self.loglik < -found.fun and (settled or -found.fun < ceiling):
                    self.loglik = -float(found.fun)

    def _objective(self, x: FloatArray) -> tuple[float, FloatArray]:
        terms, slope = self._evaluate(x)
        total = float(terms.sum())
        return (
            (-total, -slope)
            if np.isfinite(total) and np.isfinite(slope).all()
            else (1e300, np.zeros_like(x))
        )

    @cached_property
    def dimension(self) -> int:
        """The rank of the observations' scores, so unidentified directions do not count."""
        points = self.trace.draws.values[POINT][:, -1]
        if not points.size:
            return 0
        count = len(self._evaluate(points[0])[0])
        rows = np.random.default_rng(0).permutation(count)[: max(_MOST_TERMS, 5 * points.shape[1])]
        return max(
            jacobian_rank(lambda x: self._evaluate(x)[0][rows], point) for point in points[:2]
        )
