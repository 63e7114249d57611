"""Every family and option, at two sizes, and every real file.

``python -m benchmarks.survey [--write] [SECTION ...]`` puts the tables into docs/performance.md.
"""

import warnings
from functools import cache, partial

import numpy as np
import pandas as pd

import bayesrank as br
from benchmarks.pages import command, markdown
from benchmarks.timing import REAL, duration, python, timed

compare = partial(br.compare, seed=0, progress=False)
SEED = 11


@cache
def rows(n, p, kind=br.PPCA, **options):
    signal = [p, p / 2, p / 4] if kind is br.PPCA else [0.8, 0.7, 0.6]
    return kind.simulated(n, p, signal, seed=SEED, **options).sample.data


@cache
def answers(n, p, missing=0.0):
    latent = rows(n, p, br.FactorAnalysis, missing=missing)
    return np.where(np.isnan(latent), np.nan, np.digitize(latent, [-1.2, -0.4, 0.4, 1.2]))


@cache
def counts(n, p):
    return np.random.default_rng(SEED).poisson(np.exp(rows(n, p, noise_sd=0.1) / 3))


@cache
def regression(n, m, q, missing=0.0):
    data = br.RRR.simulated(n, m, q, seed=SEED).to_dataset()
    gaps = np.random.default_rng(SEED).random((n, q)) < missing
    return data["X"].values, np.where(gaps, np.nan, data["Y"].values)


def groups(n):
    return np.arange(n) // 5


def weights(n):
    return np.random.default_rng(SEED).lognormal(0, 0.6, n)


mds = partial(br.MDS.simulated, seed=SEED)
series = partial(br.Cointegration.simulated, seed=SEED)
#: name: (what makes the family from its sizes, the usual sizes, the large ones, more options)
CASES = {
    "RRR": (lambda *s: br.RRR(*regression(*s)), (400, 12, 7), (4000, 120, 70)),
    "RRR, isotropic noise": (
        lambda *s: br.RRR(*regression(*s), "isotropic"),
        (400, 12, 7),
        (4000, 120, 70),
    ),
    "RRR, groups": (
        lambda *s: br.RRR(*regression(*s), groups=groups(s[0])),
        (400, 12, 7),
        (4000, 120, 70),
    ),
    "RRR, wide X": (lambda *s: br.RRR(*regression(*s)), (60, 100, 7), (600, 1000, 70)),
    "RRR, 5% of Y empty": (lambda *s: br.RRR(*regression(*s, 0.05)), (400, 12, 7), (4000, 120, 70)),
    "RRR, permutation test": (
        lambda *s: br.RRR(*regression(*s)),
        (400, 12, 7),
        (4000, 120, 70),
        {"test": "permutation"},
    ),
    "PPCA": (lambda *s: br.PPCA(rows(*s)), (400, 16), (4000, 160)),
    "PPCA, wide": (lambda *s: br.PPCA(rows(*s)), (50, 2000), (500, 20_000)),
    "PPCA, standardised": (lambda *s: br.PPCA(rows(*s), True), (400, 16), (4000, 160)),
    "PPCA, 5% empty": (lambda *s: br.PPCA(rows(*s, missing=0.05)), (400, 16), (4000, 160)),
    "PPCA, counts": (lambda *s: br.PPCA(counts(*s)), (100, 200), (1000, 2000)),
    "PPCA, permutation test": (
        lambda *s: br.PPCA(rows(*s)),
        (400, 16),
        (4000, 160),
        {"test": "permutation"},
    ),
    "Factors, items": (lambda *s: br.FactorAnalysis(answers(*s)), (400, 15), (4000, 150)),
    "Factors, 5% empty": (lambda *s: br.FactorAnalysis(answers(*s, 0.05)), (400, 15), (4000, 150)),
    "Factors, groups and weights": (
        lambda n, p: br.FactorAnalysis(answers(n, p), groups=groups(n), weights=weights(n)),
        (400, 15),
        (4000, 150),
    ),
    "Factors, a correlation matrix": (
        lambda n, p: br.FactorAnalysis.from_covariance(np.corrcoef(answers(n, p).T), n),
        (400, 15),
        (4000, 150),
    ),
    "Cointegration": (series, (200, 4), (2000, 40)),
    "MDS, one matrix": (mds, (50,), (500,)),
    "MDS, heavy tails": (partial(mds, noise_df=3), (20,), (200,)),
    "MDS, subjects": (lambda m, s: mds(m, replicates=s), (14, 10), (45, 100)),
    "MDS, subjects' weights": (
        lambda m, s: mds(m, replicates=s, weight_sd=0.5),
        (14, 10),
        (45, 100),
    ),
    "MDS, triads": (partial(mds, design="triads"), (12,), (40,)),
}


def analyse(make, shape, **options):
    return compare(make(*shape), **options)


def sizes():
    table = []
    for name, (make, usual, large, *more) in CASES.items():
        job, row = partial(analyse, **dict(*more)), [name]
        job(make, usual)  # compiles
        for shape in (usual, large):
            family = make(*shape)  # its table is now cached
            quick, whole = (
                timed(partial(job, make, shape, criteria=criteria), 1, warm=False)
                for criteria in (["major"], None)
            )
            lacks = any(
                family.seconds(each) and family.discouraged(each) for each in ("lrt", "wbic")
            )
            sides = " × ".join(f"{side:,}" for side in shape)
            row += [sides, duration(quick), duration(whole) + " †" * bool(lacks)]
        print(row, flush=True)
        table.append(row)
    return markdown(["Data", "Usual", "`major`", "Default", "Large", "`major`", "Default"], table)


def files():
    """Seconds through the library and the command, each with the quick rule and the defaults."""
    kinds = {
        "questionnaires": ("q", "fa", br.FactorAnalysis),
        "matrices": ("m", "ppca", br.PPCA),
        "sets of series": ("c", "coint", br.Cointegration),
    }
    for missing in (0, 0.02):  # compiles
        for family in (br.FactorAnalysis, br.PPCA):
            compare(family.simulated(missing=missing, seed=0))
    compare(series())
    table = []
    for title, (prefix, word, family) in kinds.items():
        seconds = {}
        for path in sorted(REAL.glob(f"{prefix}_*.csv")):
            data = pd.read_csv(path).select_dtypes("number")
            exogenous = list(data.filter(like="doilp"))  # oil prices, among the UK's series
            data = data.drop(columns=exogenous)
            drop = ["--drop", ",".join(exogenous)] * bool(exogenous)
            run = partial(python, "-m", "bayesrank", word, path, *drop)
            jobs = (
                lambda data=data, family=family: compare(family(data), criteria=["major"]),
                lambda data=data, family=family: compare(family(data)),
                run("--criteria", "major"),
                run(),
            )
            seconds[path.stem] = [timed(job, 1, warm=False) for job in jobs]
            print(path.stem, np.round(seconds[path.stem], 2), flush=True)
        for which, summary in (("median", np.median), ("slowest", np.max)):
            cells = map(duration, summary(list(seconds.values()), axis=0))
            table.append([f"{len(seconds)} {title}, {which}", *cells])
    return markdown(["Data", "Library, `major`", "Default", "Command, `major`", "Default"], table)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    command(__doc__, "performance.md", {job.__name__: job for job in (files, sizes)})
