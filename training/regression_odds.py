"""Fit the weights of RRR's major number again: ``python -m training.regression_odds``."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

import bayesrank as br
from bayesrank.core.options import Options
from bayesrank.core.threads import serial_blas
from training.regressions import regression, wide

RULES = {"TESTED": (regression, 5000), "HELD_OUT": (wide, 2000)}


def example(simulator, index):
    """Each rank's summed features, less those of the true rank."""
    rng = np.random.default_rng([7, index])
    x, y, options, rank = simulator(rng)
    found = br.RRR(x, y, **options)._counter.evidence(0, Options(), rng)
    steps = found.features
    sums = np.vstack([np.zeros(steps.shape[1]), steps.cumsum(axis=0)])
    return sums - sums[rank]


def fitted(examples):
    """The maximum-likelihood weights of a conditional logit."""
    stack = np.zeros((len(examples), max(map(len, examples)), examples[0].shape[1]))
    absent = np.full(stack.shape[:2], -np.inf)
    for i, each in enumerate(examples):
        stack[i, : len(each)], absent[i, : len(each)] = each, 0

    def loss(weights):
        return logsumexp(stack @ weights + absent, axis=1).mean() + 1e-4 * weights @ weights

    return minimize(loss, np.zeros(stack.shape[2])).x


if __name__ == "__main__":
    for name, (simulator, count) in RULES.items():
        with serial_blas:
            weights = fitted([example(simulator, index) for index in range(count)])
        print(f"{name} = {tuple(weights.round(2).tolist())}")
