"""The tables of docs/cointegration.md: python -m benchmarks.cointegration [--write]."""

import time
import warnings
from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from statsmodels.tsa.vector_ar.vecm import coint_johansen

import bayesrank as br
from bayesrank.core.arrays import stream
from bayesrank.core.options import Options
from bayesrank.core.threads import serial_blas
from bayesrank.families.cointegration.bootstrap import Bootstrap
from bayesrank.families.cointegration.counting import SLOPES, log_odds
from bayesrank.families.cointegration.lags import with_lags
from bayesrank.families.cointegration.series import read
from benchmarks.pages import command, markdown
from benchmarks.timing import HEADER, faster, timed

#: The defaults, but for the further samples that a p-value near α gets.
OPTIONS = Options(resamples=399)
KINDS = {
    "No drift": {},
    "Drift": {"drift": 0.3, "deterministic": "constant"},
    "Drift, default terms": {"drift": 0.3},
    "Volatility triples": {"volatility_ratio": 3},
    "Volatility triples, `lags=2`": {"volatility_ratio": 3, "lags": 2},
    "Changes carry on by 0.4": {"short_run": 0.4},
    "Student's t, 3 df": {"noise_df": 3},
}
warnings.filterwarnings("ignore", "Critical values are only available")


def ours(family):
    """The recommended rank, without the tests that only its probability needs."""
    return family._counter.steps(OPTIONS).rank


def statsmodels_rank(family):
    """The trace test at 5%, with one lagged change: with none, `coint_johansen` is wrong."""
    test = coint_johansen(family.to_dataset()["Y"].values, 0, 1)
    kept = test.trace_stat <= test.trace_stat_crit_vals[:, 1]
    return int(np.r_[kept, True].argmax())


def both(name, replications, n_series, speeds, n=200, **settings):
    """Our rank and statsmodels', which has no table for over 12 series, on the same data."""
    draw = partial(br.Cointegration.simulated, n, n_series, speeds, **settings)
    families = (draw(seed=stream(1, name, n_series, i)) for i in range(replications))
    theirs = statsmodels_rank if n_series <= 12 else lambda _: np.nan
    return np.array([(ours(family), theirs(family)) for family in families]).T


def false_ranks():
    sizes, rows = {2: 1000, 5: 1000, 10: 500, 15: 500}, []
    for name, settings in KINDS.items():
        rows.append([name])
        for n_series, replications in sizes.items():
            first, second = both(name, replications, n_series, (), **settings)
            peer = "–" if n_series > 12 else f"{np.mean(second > 0):.3f}"
            rows[-1].append(f"{np.mean(first > 0):.3f} ({peer})")
    return markdown(["Walks", *(f"{count} series" for count in sizes)], rows)


def power():
    cases = [
        (200, 2, (0.15,), {}),
        (200, 5, (0.3,), {}),
        (200, 5, (0.4, 0.3, 0.2), {}),
        (100, 3, (0.4,), {}),
        (500, 10, (0.3, 0.2), {}),
        (200, 5, (0.3,), {"drift": 0.3, "deterministic": "constant"}),
        (200, 5, (0.4, 0.3), {"short_run": 0.4}),
        (200, 5, (0.4,), {"volatility_ratio": 3}),
    ]
    rows = []
    for n, n_series, speeds, settings in cases:
        ranks = both("power", 400, n_series, speeds, n, **settings) - len(speeds)
        same = both("power", 400, n_series, speeds, n, lags=2, **settings)[0] - len(speeds)
        shares = [
            f"{np.mean(each == 0):.2f} ({np.mean(each >= 0):.2f})"
            for each in (ranks[0], same, ranks[1])
        ]
        also = ", ".join(f"`{name}={value!r}`" for name, value in settings.items())
        rows.append([n, n_series, ", ".join(map(str, speeds)), also, *shares])
    header = ["Periods", "Series", "Speeds", "Also", "bayesrank", "With `lags=2`", "statsmodels"]
    return markdown(header, rows)


def mixed(rng):
    """Series of any rank, whose relations run from undetectable to plain."""
    n, width = int(np.exp(rng.uniform(np.log(50), np.log(600)))), int(rng.integers(2, 9))
    chances = 0.75 ** np.arange(width + 1)
    rank = rng.choice(width + 1, p=chances / chances.sum())
    speeds = np.exp(rng.uniform(np.log(15 / n), np.log(min(300 / n, 0.9)), rank))
    drifting = rng.random() < 0.4
    return br.Cointegration.simulated(
        n,
        width,
        speeds,
        short_run=rng.choice([0, 0, 0.3, 0.5, -0.2]),
        drift=drifting * rng.uniform(0.1, 0.6),
        volatility_ratio=rng.choice([1, 1, 1, 0.4, 3]),
        noise_df=rng.choice([None, 5]),
        deterministic="constant" if drifting else "restricted_constant",
        seed=rng,
    )


def slopes():
    """Print the maximum-likelihood `SLOPES`, from other data sets than `probabilities` uses."""
    families = (mixed(stream(1, "slopes", i)) for i in range(3000))
    cases = [(f.count(8, OPTIONS, None).p_values, f.n, f.true_rank) for f in families]

    def loss(values):
        return -np.mean(
            [log_softmax(log_odds(p, 0.05, n, len(p), values))[rank] for p, n, rank in cases]
        )

    found = minimize(loss, SLOPES, method="Nelder-Mead", options={"xatol": 0.01})
    print(f"SLOPES = {found.x.round(2)}: loss {found.fun:.4f}, and now {loss(SLOPES):.4f}")


def probabilities():
    stated, right, covered = [], [], []
    for i in range(1500):
        family = mixed(stream(1, "probabilities", i))
        result = br.compare(family, criteria=["major"], resamples=399, progress=False, cores=1)
        stated.append(result.table["major_prob"].max())
        right.append(result.rank == family.true_rank)
        covered.append(family.true_rank in result.plausible)
    stated, right, covered = map(np.array, (stated, right, covered))
    groups = np.digitize(stated, edges := [0.4, 0.55, 0.7, 0.85, 0.95])
    rows = [
        [f"{low:g} to {high:g}", (mine := groups == i).sum()]
        + [f"{each[mine].mean():.2f}" for each in (stated, right, covered)]
        for i, (low, high) in enumerate(zip([0, *edges], [*edges, 1], strict=True))
        if i in groups
    ]
    header = ["Stated probability", "Data sets", "Its mean", "Rank right", "Rank among `plausible`"]
    return markdown(header, rows)


def speed():
    rows, rng = [], np.random.default_rng(0)
    clocked = partial(timed, clock=time.process_time)
    for n, width in (200, 2), (200, 5), (200, 10), (200, 15), (1000, 5):
        walks = rng.standard_normal((399, n, width)).cumsum(axis=1)
        series = read(walks[0], "constant", None, None)[0]
        took = clocked(lambda s=series: Bootstrap(with_lags(s, 2)).samples(0, 399, rng), 15)
        loop = clocked(lambda walks=walks: [coint_johansen(y, 0, 1) for y in walks])
        rows.append(faster(f"{width} series of {n:,} periods", took, loop, 20))
    return markdown(HEADER, rows)


if __name__ == "__main__":
    sections = (false_ranks, power, probabilities, speed, slopes)
    with serial_blas:
        command(__doc__, "cointegration.md", {each.__name__: each for each in sections})
