"""WBIC as a PyMC user would compute it: a textbook model for each rank, tempered, under nutpie.

``python -m benchmarks.textbook`` is that user's script for the vignette's data.
"""

import time
from pathlib import Path

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import pymc as pm
from threadpoolctl import threadpool_limits

from models.rrr import rrr

VIGNETTE = Path(__file__).parent.parent / "tests" / "files" / "rrr_vignette.csv"


def compile_tempered(model, n):
    (rows,) = model.observed_RVs
    with model:
        loglik = pm.Deterministic("loglik", pm.logp(rows, model.rvs_to_values[rows]).sum())
        pm.Potential("tempering", (1 / np.log(n) - 1) * loglik)
    return nutpie.compile_pymc_model(model)


def sample(compiled, seed=0, clock=time.perf_counter):
    """WBIC, its error and the seconds of sampling, with four chains of nutpie's default length."""
    # nutpie fills the cores with chains, and BLAS threads on top would slow it up to fourfold.
    with threadpool_limits(1, "blas"):
        start = clock()
        trace = nutpie.sample(compiled, chains=4, seed=seed, progress_bar=False, save_warmup=False)
        seconds, loglik = clock() - start, trace.posterior["loglik"].values
    return loglik.mean(), np.ravel(az.mcse(loglik))[0], seconds


if __name__ == "__main__":
    table = pd.read_csv(VIGNETTE)
    x, y = table.filter(like="x_").values, table.filter(like="y_").values
    for rank in range(1, 11):  # with known noise, rank 0 has nothing to sample
        print(rank, *sample(compile_tempered(rrr(x, y, rank, 1.0, False), len(x))))
