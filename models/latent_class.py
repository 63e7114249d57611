"""A latent class model of binary items: a model of your own, with a likelihood of its own.

Compare with ``br.compare({k: latent_class(answers, k) for k in (1, 2, 3)})``.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt


def _logp(answers, weights, yes):
    """One term for each person, which `az.loo` needs. The person's class is summed out."""
    by_class = answers @ pt.log(yes).T + (1 - answers) @ pt.log1p(-yes).T
    return pt.logsumexp(by_class + pt.log(weights), axis=-1)


def _random(weights, yes, rng, size):
    """New people, which predictive checks and sBIC's estimated coefficients need."""
    weights, yes = weights.reshape(-1), yes.reshape(yes.shape[-2:])
    chances = yes[rng.choice(len(weights), size, p=weights)]
    return 1 * (rng.random(chances.shape) < chances)


def latent_class(answers, classes, concentration=1.0):
    """Items are independent within a class."""
    with pm.Model() as model:
        yes = pm.Beta("yes", 1.0, 1.0, shape=(classes, answers.shape[1]))
        weights = np.ones(1)
        if classes > 1:
            weights = pm.Dirichlet("weights", np.full(classes, concentration))
        pm.CustomDist(
            "answers",
            weights,
            yes,
            logp=lambda value, w, p: _logp(value, w.ravel(), p.reshape(p.shape[-2:], ndim=2)),
            random=_random,
            signature="(c),(c,j)->(j)",
            dtype="int64",
            observed=answers,
        )
    return model
