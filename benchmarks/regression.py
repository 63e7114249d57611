"""The tables of docs/rrr.md: ``python -m benchmarks.regression [--write] [SECTION ...]``"""

import time
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy import signal
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

import bayesrank as br
from bayesrank.frequentist.ratio_tests import RatioTests
from benchmarks.accuracy import GRIDS, SEED, describe
from benchmarks.pages import DOCS, command, markdown
from benchmarks.timing import HEADER, at_most, faster, python, release, timed
from training.regressions import KINDS, regression

SETS = 400
compare = partial(br.compare, seed=0, progress=False)
cpu = partial(timed, clock=time.process_time)


def major(*data, **options):
    return compare(br.RRR(*data, **options), criteria=["major"])


def blemishes(sets=2 * SETS):
    """On fresh draws of the training simulator, with the weakest component twice the noise's."""
    rows = []
    for kind in KINDS:
        found = []
        for index in range(sets):
            rng = np.random.default_rng([SEED, index])
            x, y, options, rank = regression(rng, kind, 2, (100, 2000))
            family = br.RRR(x, y, **options)
            result = compare(family, criteria=["major"])
            exact = RatioTests(family, "auto", 0.05, 19, index)(rank).get("p_next", np.nan)
            found.append([result.table.loc[rank, "p_robust"], exact, result.rank == rank])
        *p_values, right = np.array(found).T
        levels = (f"{np.mean(p[np.isfinite(p)] <= 0.05):.3f}" for p in p_values)
        rows.append([kind.replace("_", " "), *levels, f"{right.mean():.2f}"])
    header = ["Rows", "Robust test rejects", "Calibrated test rejects", "Major number is right"]
    return f"{markdown(header, rows)}\n\n{sets} data sets a row."


@cache
def on_grid(name):
    """A record for each data set of one grid of docs/criteria.md."""
    records = []
    for setting in GRIDS[name][-1]:
        for index in range(SETS):
            family = br.RRR.simulated(**setting, seed=np.random.default_rng([SEED, index]))
            records.append({"setting": describe(setting), **judged(family, family.true_rank)})
    return pd.DataFrame(records)


def judged(family, rank):
    result = compare(family, criteria=["major"])
    return {
        "stated": result.table["major_prob"].max(),
        "major": result.rank == rank,
        "robust": result.best["robust"] == rank,
        "plausible": rank in result.plausible,
    }


def clean():
    rates = on_grid("rrr").groupby("setting", sort=False)[["major", "robust"]].mean()
    rows = [[name, *(f"{rate:.2f}" for rate in row)] for name, *row in rates.itertuples()]
    rows.append(["**mean**", *(f"**{rate:.3f}**" for rate in rates.mean())])
    return (
        f"{markdown(['Setting', 'Major number', 'Robust test'], rows)}\n\n{SETS} data sets a row."
    )


def survey(rng):
    """Unlike the training simulator: correlated ratings, sparse coefficients of any size, coarse
    or skewed responses, and noise with a moving average or a break in its variance."""
    n, m, q = (
        int(rng.choice([80, 150, 300, 800])),
        int(rng.integers(3, 13)),
        int(rng.integers(3, 9)),
    )
    rank = int(rng.integers(0, min(m, q, 4) + 1))
    x = signal.lfilter([1, 0.5], 1, rng.normal(size=(n, m)), axis=1)
    noise = [rng.normal, rng.laplace, rng.gumbel][rng.integers(3)](size=(n, q))
    if rng.random() < 0.3:
        x, noise = (signal.lfilter([1, 0.7, 0.3], 1.25, each, axis=0) for each in (x, noise))
    noise[n // 2 :] *= rng.choice([1, 1, 2])
    x = np.digitize(x, [-1.3, -0.4, 0.4, 1.3]) if rng.random() < 0.5 else x
    left, right = (
        (np.eye(p, rank) + rng.normal(0, 0.5, (p, rank)) * (rng.random((p, rank)) < 0.4))
        for p in (m, q)
    )
    mean = x @ (left * rng.uniform(0.2, 1, rank)) @ right.T
    y = np.round(mean + noise) if rng.random() < 0.3 else mean + noise
    sizes = np.linalg.svd((mean - mean.mean(axis=0)) / np.std(y - mean), compute_uv=False)
    edge = np.sqrt(m - rank + 1) + np.sqrt(q - rank + 1)
    return judged(br.RRR(x, y), rank) | {"visible": rank == 0 or sizes[rank - 1] > edge}


def wide(rng, correlation, size):
    """150 predictors on 100 rows, and 10 responses."""
    rank = int(rng.integers(0, 5))
    x = signal.lfilter(
        [np.sqrt(1 - correlation**2)], [1, -correlation], rng.normal(size=(100, 150))
    )
    coefficients = rng.normal(size=(150, rank)) @ rng.normal(size=(rank, 10)) * size / np.sqrt(1500)
    return x, x @ coefficients + rng.normal(size=(100, 10)), rank


def calibration():
    streams = [np.random.default_rng([SEED, index]) for index in range(4 * SETS)]
    wides = (wide(rng, rng.choice([0, 0.5, 0.9]), rng.uniform(1, 6)) for rng in streams[: 2 * SETS])
    surveys = pd.DataFrame(map(survey, streams))
    sources = {
        "The held-out grid of criteria.md": on_grid("rrr_held_out"),
        "Surveys and series": surveys,
        "Those whose weakest component tops the noise": surveys[surveys["visible"]],
        "150 predictors on 100 rows": pd.DataFrame(judged(br.RRR(x, y), r) for x, y, r in wides),
    }
    edges, rows = [0, 0.6, 0.8, 0.9, 0.95, 1], []
    for name, records in sources.items():
        bins = records.groupby(pd.cut(records["stated"], edges), observed=False)
        cells = [
            f"{part['stated'].mean():.2f} → {part['major'].mean():.2f} ({len(part)})"
            if len(part)
            else "–"
            for _, part in bins
        ]
        rows.append([name, *cells, f"{records['plausible'].mean():.2f}"])
    return markdown(["Data", *(f"Up to {edge}" for edge in edges[1:]), "Truth is plausible"], rows)


def one_standard_error(x, y, penalties=10.0 ** np.linspace(-1, 4, 11)):  # noqa: B008
    """The smallest rank within a standard error of the best, by 10 folds in scikit-learn."""
    errors = np.empty((10, len(penalties), y.shape[1] + 1))
    for fold, (train, test) in enumerate(KFold(10, shuffle=True, random_state=0).split(x)):
        mean = y[train].mean(axis=0)
        for j, penalty in enumerate(penalties):
            model = Ridge(penalty).fit(x[train], y[train])
            axes = np.linalg.svd(model.predict(x[train]) - mean, full_matrices=False)[2]
            predicted = model.predict(x[test]) - mean
            for rank in range(y.shape[1] + 1):
                gap = y[test] - mean - predicted @ axes[:rank].T @ axes[:rank]
                errors[fold, j, rank] = np.mean(gap**2)
    means = errors.mean(axis=0)
    best = np.unravel_index(means.argmin(), means.shape)
    return int(np.argmax(means.min(axis=0) <= means[best] + errors[:, *best].std(ddof=1) / 10**0.5))


def ridge(sets=SETS // 4):
    rows, hits = [], []
    for correlation in (0, 0.5, 0.9):
        for size in (2, 5):
            drawn = (wide(np.random.default_rng([SEED, i]), correlation, size) for i in range(sets))
            hits.append(
                np.mean(
                    [[major(x, y).rank == r, one_standard_error(x, y) == r] for x, y, r in drawn],
                    axis=0,
                )
            )
            rows.append([correlation, size, *(f"{rate:.2f}" for rate in hits[-1])])
    rows.append(["**mean**", "", *(f"**{rate:.3f}**" for rate in np.mean(hits, axis=0))])
    header = [
        "Neighbours' correlation",
        "Size of a component",
        "Major number",
        "One-standard-error rule",
    ]
    return f"{markdown(header, rows)}\n\n{sets} data sets a row."


CLEAN = """
import sys, time, numpy as np, threadpoolctl, bayesrank as br
n, rng, seconds = int(sys.argv[1]), np.random.default_rng(0), []
x = rng.normal(size=(n, 15))
y = x[:, :3] @ rng.normal(size=(3, 10)) + rng.normal(size=(n, 10))
with threadpoolctl.threadpool_limits(1):
    for _ in range(7):
        start = time.process_time()
        br.compare(br.RRR(x, y), criteria=sys.argv[2:], seed=0, cores=1, progress=False)
        seconds.append(time.process_time() - start)
print(np.median(seconds))
"""


def speed():
    def arrays(n, **options):
        data = br.RRR.simulated(n, 15, 10, seed=1, **options).to_dataset()
        return data["X"].values, data["Y"].values

    rows = []
    for n in (300, 10_000, 1_000_000):
        ours, theirs = (
            float(python("-P", "-c", CLEAN, n, name, PYTHONPATH=str(folder))().stdout)
            for name, folder in (("major", DOCS.parent), ("lrt", release()))
        )
        task = f"The major number of {n:,} clean rows, against the exact test of 0.2.0"
        rows.append(at_most(task, ours, theirs, 3))
    large, small = (cpu(partial(major, *arrays(n, noise_df=3)), 3) for n in (200_000, 20_000))
    rows.append(at_most("With heavy tails, 200,000 rows against 20,000", large, small, 15))
    x, y, _ = wide(np.random.default_rng(0), 0.5, 3)
    task = "150 predictors on 100 rows, against 10 folds and 11 penalties in scikit-learn"
    rows.append(
        faster(task, cpu(partial(major, x, y), 15), cpu(partial(one_standard_error, x, y)), 10)
    )
    return markdown(HEADER, rows)


if __name__ == "__main__":
    sections = (blemishes, clean, calibration, ridge, speed)
    with threadpool_limits(1):
        command(__doc__, "rrr.md", {section.__name__: section for section in sections})
