"""From a survey to its table: the coverage of the intervals, and the command against R.

python -m benchmarks.paper [SECTION ...] [--write]

`command` needs R with psych and GPArotation. It reads the CSV file that BAYESRANK_SURVEY names, or
else simulates one.
"""

import os
import resource
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import bayesrank as br
from benchmarks.pages import command, markdown
from benchmarks.timing import HEADER, faster, python, timed

#: Three factors that correlate 0.3, each with four items, one of which has a cross-loading.
PATTERN = np.kron(np.eye(3), [[0.8], [0.7], [0.6], [0.5]])
PATTERN += np.kron(np.roll(np.eye(3), 1, axis=1), [[0], [0], [0], [0.25]])
POPULATION = PATTERN @ (0.7 * np.eye(3) + 0.3) @ PATTERN.T
np.fill_diagonal(POPULATION, 1)
ROWS = 400

R_SCRIPT = """
suppressMessages(library(psych))
x <- read.csv(commandArgs(TRUE)[1])
k <- fa.parallel(x, fm = "ml", plot = FALSE)$nfact
print(fa(x, k, fm = "ml"), sort = TRUE)
"""


def _family(design, rng):
    rows, options = rng.multivariate_normal(np.zeros(12), POPULATION, ROWS), {}
    if design == "weights":
        options["weights"] = rng.lognormal(0, 0.6, ROWS)
    elif design == "groups":  # of five rows, which share half of their variance
        options["groups"] = np.arange(ROWS) // 5
        shared = rng.multivariate_normal(np.zeros(12), POPULATION, ROWS // 5)
        rows += shared[options["groups"]]
    elif design == "empty cells":
        rows[rng.random(rows.shape) < 0.1] = np.nan
    elif design == "polychoric":
        rows = np.digitize(rows, [-1, 0, 0.7])
    return br.FactorAnalysis(rows, **options)


def coverage(design, method, count):
    """The shares of 90% intervals that hold the population's loadings, and its correlations."""
    truth = br.FactorAnalysis.from_covariance(POPULATION, ROWS).fit(3).rotated(method)
    hits = []
    for seed in range(count):
        family, idata = _family(design, np.random.default_rng(seed)), None
        fit = family.fit(3).polychoric() if design == "polychoric" else family.fit(3)
        if design == "posterior":
            idata = br.compare(family, [3], ["bic"], seed=seed, progress=False).idata(draws=150)
        fit = fit.rotated(method)
        order = np.abs(fit.loadings.T @ truth.loadings).to_numpy().argmax(axis=1)
        phi = truth.factor_correlations.to_numpy()[np.ix_(order, order)]
        true = np.r_[truth.loadings.to_numpy()[:, order].ravel(), phi[np.triu_indices(3, 1)]]
        table = fit.intervals(idata=idata, resamples=200, seed=count + seed)
        true = true[: len(table)]
        hits.append((table["lower"] <= true) & (true <= table["upper"]))
    return pd.concat(hits).groupby("parameter", sort=False).mean().tolist()


def intervals():
    cases = [("plain", method) for method in ("oblimin", "geomin", "promax", "varimax")]
    designs = ("weights", "groups", "empty cells", "polychoric", "posterior")
    rows = []
    for design, method in [*cases, *((design, "oblimin") for design in designs)]:
        shares = [f"{share:.0%}" for share in coverage(design, method, 100)]
        rows.append([design, method, *shares, "–"][:4])
    return markdown(["Data", "Rotation", "Loadings", "Factor correlations"], rows)


def _processor():
    """The seconds of processor time that child processes have used."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _seconds(job):
    return timed(job, 3), timed(job, 3, warm=False, clock=_processor)


def against_r():
    with tempfile.TemporaryDirectory() as folder:
        script, survey = Path(folder, "fa.R"), os.environ.get("BAYESRANK_SURVEY")
        script.write_text(R_SCRIPT)
        if survey is None:
            survey = Path(folder, "survey.csv")
            rows = br.FactorAnalysis.simulated(5000, 50, [0.7] * 5, seed=0).sample.data
            items = pd.DataFrame(np.digitize(rows, [-1.2, -0.4, 0.3, 1.1]) + 1)
            items.add_prefix("q").to_csv(survey, index=False)
        # An installed package has its bytecode, and a checkout may be unable to keep it.
        bytecode = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{folder}/bytecode"}
        line = ("-m", "bayesrank", "fa", survey, "--criteria", "major")

        def theirs():
            subprocess.run(["Rscript", script, survey], check=True, capture_output=True)

        rows, baseline = [], _seconds(theirs)
        for task, more in (("The rank and each factor's items", ()), ("With `--fit`", ("--fit",))):
            both = zip(_seconds(python(*line, *more, **bytecode)), baseline, strict=True)
            for clock, pair in zip(("elapsed", "processor"), both, strict=True):
                rows.append(faster(f"{task}, {clock} time", *pair, 2))
    return markdown(HEADER, rows)


if __name__ == "__main__":
    command(__doc__, "factor-analysis.md", {"intervals": intervals, "command": against_r})
