"""Reproduce docs/major.md: ``python -m benchmarks.counting [--write] [SECTION ...]``.

The real files and R's psych and lavaan are needed for the sections `real` and `speed`.
"""

import json
import subprocess
from functools import cache, partial

import numpy as np
import pandas as pd

import bayesrank as br
from benchmarks import blemished
from benchmarks.pages import command, markdown
from benchmarks.timing import HEADER, REAL, at_most, faster, peak_memory, timed

SETS = 100
PEERS = {"parallel": "Parallel analysis", "ekc": "EKC", "map": "MAP"}
DESIGNS = {
    "Questionnaire": (br.FactorAnalysis, blemished.survey, blemished.SURVEYS),
    "Matrix": (br.PPCA, blemished.matrix, blemished.MATRICES),
}
compare = partial(br.compare, seed=0, progress=False)


@cache
def simulated():
    rows = []
    for design, (family, draw, kinds) in DESIGNS.items():
        for place, (kind, exact) in enumerate(kinds.items()):
            for index in range(SETS):
                x, options, truth = draw(kind, np.random.default_rng([place, index]))
                result = compare(family(x, **options), criteria=["major", *PEERS])
                level = result.table.loc[truth, "p_robust"] <= 0.05 if exact else np.nan
                rows.append(
                    {"design": design, "kind": kind, "level": float(level)}
                    | {"stated": result.table.loc[result.rank, "major_prob"]}
                    | {name: result.best[name] == truth for name in ("major", *PEERS)}
                )
    return pd.DataFrame(rows)


def hit_rates():
    rows = []
    for design, part in simulated().groupby("design", sort=False):
        rates = part.groupby("kind", sort=False)[["major", *PEERS, "level"]].mean()
        rates.loc["**mean**"] = rates.mean()
        cells = rates.map(lambda rate: "–" if np.isnan(rate) else f"{rate:.2f}")
        rows += [[f"{design}, {kind}", *values] for kind, *values in cells.itertuples()]
    return markdown(["Data", "Major", *PEERS.values(), "True nulls rejected"], rows)


def calibration():
    table = simulated()
    bins = table.groupby(pd.cut(table["stated"], [0, 0.6, 0.8, 0.95, 1]), observed=True)
    rows = [
        [f"{band.left:g} to {band.right:g}", len(part)]
        + [f"{part[name].mean():.2f}" for name in ("stated", "major")]
        for band, part in bins
    ]
    return markdown(["Stated probability", "Data sets", "Mean stated", "Share right"], rows)


def real():
    rows, index = [], json.loads((REAL / "index.json").read_text())
    for kind, family in (("questionnaire", br.FactorAnalysis), ("matrix", br.PPCA)):
        files = {name: entry["accepted"] for name, entry in index.items() if entry["kind"] == kind}
        gaps, held, sizes, wrong = [], 0, [], []
        for name, accepted in files.items():
            result = compare(family(pd.read_csv(REAL / name)), criteria=["major", *PEERS])
            chosen = [result.best[name] for name in ("major", *PEERS)]
            gaps.append(np.abs(np.subtract.outer(chosen, accepted)).min(axis=1))
            held += bool(set(accepted) & set(result.plausible))
            sizes.append(len(result.plausible))
            wrong += [f"{name} {result.rank} for {accepted}"] * bool(gaps[-1][0])
        print(*wrong, sep="\n")
        exact, near = (np.sum(np.array(gaps) <= within, axis=0) for within in (0, 1))
        cells = [f"{a} ({b})" for a, b in zip(exact, near, strict=True)]
        title = f"{len(files)} {'matrices' if kind == 'matrix' else 'questionnaires'}"
        rows.append([title, *cells, f"{held}, with {np.mean(sizes):.1f} ranks on average"])
    return markdown(["Exact (within one)", "Major", *PEERS.values(), "In `plausible`"], rows)


def in_r(library, name, call):
    """The median seconds of ``call`` on the file's table x, and its value as a vector."""
    script = f"""
        suppressMessages(library({library})); x <- read.csv("{REAL / name}"); pdf(NULL)
        seconds <- sapply(1:3, function(i) system.time(capture.output(v <<- {call}))[["elapsed"]])
        cat(format(c(median(seconds), v), digits = 12))"""
    printed = subprocess.run(["Rscript", "-e", script], check=True, capture_output=True, text=True)
    seconds, *values = map(float, printed.stdout.split())
    return seconds, np.array(values)


def speed():
    def major(family, x):
        return timed(lambda: compare(family(x), criteria=["major"]), 3)

    rows = []
    for name in ("bfi", "ipip50", "spi"):
        theirs, _ = in_r("psych", f"q_{name}.csv", 'fa.parallel(x, fm = "ml", plot = FALSE)$nfact')
        ours = major(br.FactorAnalysis, pd.read_csv(REAL / f"q_{name}.csv"))
        rows.append(faster(f"The major number of {name}, against `fa.parallel`", ours, theirs, 5))
    bfi = pd.read_csv(REAL / "q_bfi.csv")
    call = 'unclass(lavCor(x, ordered = names(x), missing = "pairwise"))'
    theirs, matrix = in_r("lavaan", "q_bfi.csv", call)
    gap = np.abs(br.polychoric(bfi).to_numpy().ravel() - matrix).max()
    task = f"Polychoric correlations of bfi, against lavaan's (they differ by {gap:.0e})"
    rows.append(faster(task, timed(lambda: br.polychoric(bfi)), theirs, 20))
    x = br.PPCA.simulated(2000, 2000, [40, 20, 10, 5], seed=0).sample.data
    task = "The major number of a 2,000 × 2,000 matrix, against its SVD"
    rows.append(at_most(task, major(br.PPCA, x), timed(lambda: np.linalg.svd(x), 3), 6))
    peak = peak_memory(_SPARSE)
    task = "The whole process's memory for sparse counts of 20,000 × 2,000, against 2 GB"
    rows.append(at_most(task, peak, 2e9, 1, lambda size: f"{size / 1e9:.2f} GB"))
    return markdown(HEADER, rows)


_SPARSE = """
import numpy as np, bayesrank as br
from scipy import sparse
rng = np.random.default_rng(0)
axes, level = rng.normal(0, 0.3, (5, 2000)), rng.normal(-2.5, 0.7, 2000)
blocks = (rng.poisson(np.exp(level + rng.normal(size=(500, 5)) @ axes)) for _ in range(40))
counts = sparse.vstack([sparse.csr_array(block) for block in blocks])
assert br.compare(br.PPCA(counts), criteria=["major"], progress=False).rank == 5
"""

if __name__ == "__main__":
    sections = (real, hit_rates, calibration, speed)
    command(__doc__, "major.md", {job.__name__: job for job in sections})
