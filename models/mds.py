"""Multidimensional scaling as a textbook writes it: one judgement at a time."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt


def _distances(x, a, b):
    return pt.sqrt(pt.sum((x[a] - x[b]) ** 2, axis=1))


def mds(a, b, dissimilarity, rank, noise_guess, errors="normal", scale=0.8):
    """Judgement i is the distance of objects a[i] and b[i] plus noise, with bayesrank's priors.

    ``noise_guess`` centres the prior of the noise's standard deviation: use that of a fit.
    """
    lognormal = errors == "lognormal"
    unit = np.exp(np.log(dissimilarity).mean()) if lognormal else np.sqrt(np.mean(dissimilarity**2))
    with pm.Model() as model:
        x = pm.Normal("x", shape=(max(a.max(), b.max()) + 1, rank), initval="prior")
        d = unit * scale * np.sqrt(0.5) * _distances(x, a, b)
        sd = pm.LogNormal("sd", np.log(noise_guess), 0.25)
        if lognormal:
            pm.LogNormal("dissimilarity", pt.log(d), sd, observed=dissimilarity)
        else:
            pm.Normal("dissimilarity", d, sd, observed=dissimilarity)
    return model


def mds_comparisons(a, b, c, d, response, rank, coordinate_sd=2.0):
    """The response is 1 with probability Φ(distance(c, d) − distance(a, b)). A triad has c = b."""
    with pm.Model() as model:
        x = pm.Normal(
            "x", 0, coordinate_sd, shape=(np.max([a, b, c, d]) + 1, rank), initval="prior"
        )
        difference = _distances(x, c, d) - _distances(x, a, b)
        # The logit of the probit probability, which stays accurate far out in the tails.
        log_yes, log_no = (pm.logcdf(pm.Normal.dist(), z) for z in (difference, -difference))
        pm.Bernoulli("response", logit_p=log_yes - log_no, observed=response)
    return model


def indscal(subject, a, b, dissimilarity, rank, noise_guess, scale=0.8):
    """Like `mds`, where each subject stretches each axis (Carroll and Chang 1970)."""
    unit = np.sqrt(np.mean(dissimilarity**2))
    with pm.Model() as model:
        x = pm.Normal("x", shape=(max(a.max(), b.max()) + 1, rank), initval="prior")
        log_stretch = pm.ZeroSumNormal("log_stretch", 0.5, shape=(rank, subject.max() + 1))
        gaps = pt.exp(log_stretch.T[subject]) * (x[a] - x[b])
        d = unit * scale * np.sqrt(0.5) * pt.sqrt(pt.sum(gaps**2, axis=1))
        sd = pm.LogNormal("sd", np.log(noise_guess), 0.25)
        pm.Normal("dissimilarity", d, sd, observed=dissimilarity)
    return model
