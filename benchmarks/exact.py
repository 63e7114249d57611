"""Pairs of PyMC models whose evidence is known, by a closed form or by a sum over a grid.

Each function returns ``{label: (model, log evidence)}``, and takes nothing from bayesrank.
"""

import numpy as np
import pymc as pm
from scipy import special, stats


def _normal(y, covariance):
    return stats.multivariate_normal(cov=covariance).logpdf(y)


def _regression(x, y, sd):
    with pm.Model() as model:
        pm.Normal("y", x @ pm.Normal("b", 0, sd, shape=x.shape[1]), 1, observed=y)
    return model, _normal(y, np.eye(len(y)) + sd**2 * x @ x.T)


def group_effects(seed=2):
    """100 groups of 4 rows, with effects of sd 0.7 whose spread is unknown, and unit noise."""
    rng, group = np.random.default_rng(seed), np.repeat(np.arange(100), 4)
    y = rng.normal(0, 0.7, 100)[group] + rng.standard_normal(400)
    with pm.Model() as model:
        effects = pm.Normal("effects", 0, pm.HalfNormal("spread", 1), shape=100)
        pm.Normal("y", pm.Normal("mean", 0, 1) + effects[group], 1, observed=y)
    # The covariance has three eigenvalues: within groups, between them, and of the grand mean.
    spread, means = (np.arange(4000) + 0.5) / 1000, y.reshape(100, 4).mean(axis=1)
    between, grand = 1 + 4 * spread**2, 401 + 4 * spread**2
    squares = ((y - means[group]) ** 2).sum() + 400 * (
        means.var() / between + y.mean() ** 2 / grand
    )
    heights = -(squares + 99 * np.log(between) + np.log(grand) + 400 * np.log(2 * np.pi)) / 2
    exact = special.logsumexp(heights + stats.halfnorm.logpdf(spread)) - np.log(1000)
    return {"pooled": _regression(np.ones((400, 1)), y, 1), "groups": (model, exact)}


def wide_regression(seed=0):
    """60 rows, and 150 predictors that each matter a little."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((60, 150))
    y = x @ rng.normal(0, 0.08, 150) + rng.standard_normal(60)
    return {"five": _regression(x[:, :5], y, 0.1), "all": _regression(x, y, 0.1)}


def vague_prior(seed=0):
    """Two more predictors, under a prior so wide that they are not worth their cost."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((100, 3))
    y = x @ [1, 0.3, 0.2] + rng.standard_normal(100)
    return {"one": _regression(x[:, :1], y, 100), "three": _regression(x, y, 100)}


def mixture(seed=0):
    """One normal against an even mixture of two, whose labels can be swapped."""
    rng = np.random.default_rng(seed)
    y = rng.choice([-0.9, 0.9], 80) + rng.standard_normal(80)
    with pm.Model() as model:
        pm.NormalMixture("y", [0.5, 0.5], pm.Normal("means", 0, 2, shape=2), 1, observed=y)
    grid = np.linspace(-4, 4, 321)
    each, prior = stats.norm.pdf(y, grid[:, None]), stats.norm.logpdf(grid, 0, 2) + np.log(0.025)
    heights = np.log((each + each[:, None]) / 2).sum(axis=-1) + prior + prior[:, None]
    return {"one": _regression(np.ones((80, 1)), y, 2), "two": (model, special.logsumexp(heights))}


def _counts(y):
    """The evidence of Poisson counts whose rate is Gamma(2, 0.5)."""
    shape = 2 + y.sum()
    own = special.gammaln(shape) - shape * np.log(0.5 + len(y)) - special.gammaln(y + 1).sum()
    return own + 2 * np.log(0.5)


def _one_rate(y):
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 2, 0.5), observed=y)
    return model, _counts(y)


def change_point(seed=0):
    """Counts whose rate may change once, at a discrete time."""
    y = np.random.default_rng(seed).poisson(np.repeat([3.0, 5.5], [25, 35]))
    with pm.Model() as model:
        late = 1 * (np.arange(60) >= pm.DiscreteUniform("time", 1, 59))
        pm.Poisson("y", pm.Gamma("rates", 2, 0.5, shape=2)[late], observed=y)
    exact = special.logsumexp([_counts(y[:t]) + _counts(y[t:]) for t in range(1, 60)]) - np.log(59)
    return {"steady": _one_rate(y), "change": (model, exact)}


def proportions(seed=0):
    """Do 12 clinics share one rate of success?"""
    rng, clinic = np.random.default_rng(seed), np.repeat(np.arange(12), 15)
    y = 1 * (rng.random(180) < rng.beta(2, 2, 12)[clinic])
    pair = {}
    for label, index in (("shared", 0 * clinic), ("own", clinic)):
        with pm.Model() as model:
            pm.Bernoulli("y", pm.Beta("p", 2, 2, shape=len(set(index)))[index], observed=y)
        heights = special.betaln(2 + np.bincount(index, y), 2 + np.bincount(index, 1 - y))
        pair[label] = model, (heights - special.betaln(2, 2)).sum()
    return pair


def categories(seed=0):
    """A loaded die, with a Dirichlet prior, against a fair one."""
    y = np.random.default_rng(seed).choice(6, 150, p=[0.3, 0.22, 0.12, 0.12, 0.12, 0.12])
    with pm.Model() as fair:
        pm.Categorical("y", np.ones(6) / 6, observed=y)
    with pm.Model() as loaded:
        pm.Categorical("y", pm.Dirichlet("p", np.ones(6)), observed=y)
    exact = special.gammaln(1 + np.bincount(y)).sum() + special.gammaln(6) - special.gammaln(156)
    return {"fair": (fair, -150 * np.log(6)), "loaded": (loaded, exact)}


PAIRS = {
    "Group effects": group_effects,
    "A wide regression": wide_regression,
    "A vague prior": vague_prior,
    "A mixture": mixture,
    "A change point": change_point,
    "Proportions": proportions,
    "Categories": categories,
}
