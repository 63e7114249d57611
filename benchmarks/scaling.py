"""Multidimensional scaling: hit rates, calibration, weights and speed, for docs/mds.md."""

import os
import subprocess
import sys
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist, pdist, squareform

import bayesrank as br
from bayesrank.core.compat import group
from benchmarks import scaling_tasks
from benchmarks.accuracy import GRIDS, describe
from benchmarks.pages import DOCS, command, markdown
from benchmarks.timing import HEADER, at_most, faster, release, timed

compare = partial(br.compare, seed=0, progress=False, cores=1)
SETS, SAMPLED_SETS = 100, 12


def grid():
    """The clean grid of docs/criteria.md."""
    rows = []
    for setting in GRIDS["mds"][-1]:
        rank, make = len(setting["axis_sds"]), partial(br.MDS.simulated, **setting)
        counts = [compare(make(seed=1000 + s), criteria=["major"]).best for s in range(SETS)]
        options = {"criteria": ["wbic", "evidence"], "ranks": range(1, rank + 2), "mcse": 1.0}
        sampled = [
            compare(make(seed=1000 + s), chains=2, **options).best for s in range(SAMPLED_SETS)
        ]
        parts = {"major": counts, "robust": counts, "wbic": sampled, "evidence": sampled}
        rows.append([np.mean([best[key] == rank for best in each]) for key, each in parts.items()])
    labels = [*map(describe, GRIDS["mds"][-1]), "**mean**"]
    cells = [[f"{rate:.2f}" for rate in row] for row in [*rows, np.mean(rows, axis=0)]]
    header = ["Objects, axes, noise, replicates", "major", "robust test", "WBIC", "evidence"]
    return markdown(header, [[label, *row] for label, row in zip(labels, cells, strict=True)])


def sortings(x, rng):
    """Each person sorts the objects around a few prototypes. A pair's value is the share apart."""
    piles = []
    for _ in range(rng.integers(20, 80)):
        seen = x + rng.normal(0, 0.3, x.shape)
        piles.append(
            cdist(seen, seen[rng.choice(len(x), rng.integers(2, 6), False)]).argmin(axis=1)
        )
    return br.MDS(pdist(np.transpose(piles), "hamming"))


def confusions(x, rng):
    """The share of trials on which a pair is called different, by Shepard's exponential law."""
    trials, same = rng.integers(20, 150), 0.95 * np.exp(-pdist(x) * rng.uniform(0.5, 1.2))
    return br.MDS(1 - rng.binomial(trials, same) / trials)


def points(x, rng):
    """A few judges, who each see the objects a little differently and have their own cuts."""
    stack = []
    for _ in range(rng.integers(2, 9)):
        felt = pdist(x + rng.normal(0, 0.25, x.shape))
        felt = felt + rng.logistic(0, 0.2, len(felt))
        stack.append(squareform(1.0 + np.digitize(felt, np.quantile(felt, np.sort(rng.random(6))))))
    return br.MDS(stack)


def choices(x, rng):
    """Triads, by Luce's rule on the squared distances."""
    a, b, c = np.argsort(rng.random((rng.integers(15, 60) * len(x), len(x))), axis=1)[:, :3].T
    d = squareform(pdist(x, "sqeuclidean")) + 0.3
    chance = d[b, c] ** 2 / (d[a, b] ** 2 + d[b, c] ** 2)
    return br.MDS.from_comparisons(np.c_[a, b, c, rng.random(len(a)) < chance])


def calibration():
    """On four simulators that share no code with the one that the rule was trained on."""
    rows = []
    for kind, make in enumerate((sortings, confusions, points, choices)):
        for index in range(SETS):
            rng = np.random.default_rng([kind, index])
            rank = rng.choice([1, 2, 2, 3, 3, 4])
            x = rng.standard_normal((rng.integers(10, 26), rank)) * np.linspace(1, 0.6, rank)
            result = compare(make(x, rng), criteria=["major"])
            chance = result.extras["major"]["probability"]
            rows.append([kind, chance, result.rank == rank, rank in result.plausible])
    kind, chance = np.transpose(rows)[:2]
    groups = {
        name: kind == i
        for i, name in enumerate(["sortings", "confusions", "ratings in points", "triads"])
    }
    for low, high in ((0, 0.6), (0.6, 0.8), (0.8, 0.95), (0.95, 1)):
        groups[f"all, stated {low} to {high}"] = (low < chance) & (chance <= high)
    return markdown(
        ["Data", "Sets", "Mean stated probability", "Right", "Among the plausible"],
        [
            [
                name,
                chosen.sum(),
                *(f"{mean:.2f}" for mean in np.array(rows)[chosen, 1:].mean(axis=0)),
            ]
            for name, chosen in groups.items()
        ],
    )


def weighted(seed, **options):
    return br.MDS.simulated(14, [1, 0.8], 0.15, 10, weight_sd=0.7, seed=seed, **options)


def weights():
    correlations, covered = [], []
    for seed in range(30):
        family = weighted(seed)
        result = compare(family, criteria=["bic"], ranks=[2])
        fit, draws = result.fit(), group(result.idata(2), "posterior")["subject_weights"]
        order = np.abs(np.corrcoef(fit.coordinates.T, family.truth.T)[:2, 2:]).argmax(axis=1)
        truth = family.true_weights[:, order]
        low, high = draws.quantile([0.05, 0.95], ("chain", "draw")).values
        correlations.append(np.corrcoef(fit.subject_weights.values.ravel(), truth.ravel())[0, 1])
        covered.append((low < truth) & (truth < high))
    return markdown(
        ["Mean correlation with the true weights", "Least", "Coverage of 90% intervals"],
        [[f"{np.mean(correlations):.3f}", f"{min(correlations):.3f}", f"{np.mean(covered):.3f}"]],
    )


def cpu_seconds(task, folder, *limit):
    arguments = [sys.executable, scaling_tasks.__file__, task, *map(str, limit)]
    environment = os.environ | {"PYTHONPATH": str(folder)}
    return float(subprocess.run(arguments, env=environment, check=True, capture_output=True).stdout)


def speed():
    """Release 0.2.0 is stopped once it has taken twice what the target allows it."""
    tasks = {
        "objects": ("Recommended rank, 500 objects", 5),
        "triads, default": ("Default comparison, 20,000 triads of 60 objects", 3),
    }
    if "BAYESRANK_PEER_DATA" in os.environ:
        tasks["morse"] = "Recommended rank, Morse signals", 5
    rows = []
    for task, (title, target) in tasks.items():
        ours = cpu_seconds(task, DOCS.parent)
        theirs = cpu_seconds(task, release(), limit := 2 * target * ours)
        rows.append(faster(title, ours, theirs, target))
        if theirs > 0.95 * limit:
            rows[-1][2:4] = (f"over {cell}" for cell in rows[-1][2:4])
    seen = weighted(0).posterior(2).observed()
    stack = np.zeros((10, 14, 14))
    stack[seen["by"], seen["a"], seen["b"]] = np.abs(seen)
    together = timed(lambda: br.MDS(stack, response="linear", subject_weights=True).fit(2))
    apart = timed(lambda: [br.MDS(each, response="linear").fit(2) for each in stack])
    rows.append(at_most("A weighted fit of 10 matrices, against 10 plain fits", together, apart, 3))
    return markdown(HEADER, rows)


if __name__ == "__main__":
    sections = {"grid": grid, "calibration": calibration, "weights": weights, "speed": speed}
    command(__doc__, "mds.md", sections)
