import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
from scipy import stats

import bayesrank as br
from bayesrank.core.compat import arviz, group

ROOT = Path(__file__).parent.parent
FILES = ROOT / "tests" / "files"
KINDS = ("prior", "likelihood")
QUICK = ("bic", "sbic", "lrt")


def compare(family, criteria=QUICK, **options):
    return br.compare(family, criteria=criteria, **{"seed": 0, "progress": False, **options})


def python(code, check=True, **environment):
    """Run code in a new process, with these variables added to its environment."""
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    options = {"cwd": ROOT, "env": variables, "text": True, "timeout": 300}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, **options)
    assert done.returncode == 0 or not check, done.stderr
    return done


def assert_within_error(first, second, errors=4.0):
    """Two (value, error) pairs agree within Monte Carlo error."""
    gap, error = np.abs(np.subtract(first[0], second[0])), np.hypot(first[1], second[1])
    assert np.all(np.isfinite(error)), f"{first} or {second} has no error"
    assert np.all(gap <= errors * error + 1e-6), f"{first} and {second} differ"


def assert_arviz_accepts(idata, energy=True):
    """LOO, its calibration, power scaling and the energy plot, under either generation."""
    az, ((name, observed),) = arviz(), group(idata, "observed_data").items()
    old = hasattr(az, "from_datatree")
    with warnings.catch_warnings(action="ignore"):
        az.loo(idata)
        # `loo_pit` wants one number for each likelihood term, so a table goes by column.
        column = idata.isel(**dict.fromkeys(observed.dims[1:], 0))
        if old:
            pit = az.loo_pit(column, y=name)
            scaled = [az.psens(idata, component=c, var_names="loglik") for c in KINDS]
        else:
            pit = az.loo_pit(column)[name]
            scaled = [az.psense(idata, group=c, var_names=["loglik"])["loglik"] for c in KINDS]
        if energy:
            az.plot_energy(idata)
    assert 0.2 < np.nanmean(pit) < 0.8
    prior, likelihood = map(float, scaled)
    assert min(prior, likelihood) > 0


def sampled(result, name="wbic"):
    return result.table[name].to_numpy(), result.table[f"{name}_mcse"].to_numpy()


def has_note(result, *words):
    return any(all(word in note for word in words) for note in result.notes)


def assert_level(p_values, low=0.03, high=0.07):
    """The p-values are about uniform, and the rate of rejection at α = .05 is in the range.

    Both allow for the number of p-values. Among few, a test that never rejects looks like a valid
    one at α, so the shares below a quarter and a half are checked too.
    """
    p, count = np.asarray(p_values, dtype=float), len(p_values)
    assert np.all((p > 0) & (p <= 1)), "some are not p-values"
    slack, fewest = 2 * np.sqrt(0.05 * 0.95 / count), stats.binom.ppf(0.001, count, 0.05) / count
    assert max(low - slack, fewest) <= np.mean(p <= 0.05) <= high + slack
    for level in (0.25, 0.5):
        error = np.sqrt(level * (1 - level) / count)
        assert abs(np.mean(p <= level) - level) <= 0.02 + 3 * error
