"""Reproduce the hit rates and levels in docs/criteria.md, and run the slow tests.

``python -m benchmarks.accuracy [--write] [SECTION ...]``
"""

import subprocess
import sys
from functools import partial

import numpy as np

import bayesrank as br
from benchmarks.pages import DOCS, command, markdown
from benchmarks.peers import bartlett, minka, parallel_analysis

#: The default priors were chosen on the grids `rrr` and `ppca`, with other seeds than this.
SEED = 2024
STEPS = [1.2, 1, 0.8, 0.6, 0.4]
LATENT_RULES = {"Bartlett": bartlett, "parallel analysis": parallel_analysis, "scikit-learn": minka}


def rrr(n, m, q, values, **more):
    return {"n": n, "n_predictors": m, "n_responses": q, "singular_values": values, **more}


def ppca(n, p, values, **more):
    return {"n": n, "n_variables": p, "variances": values, **more}


def fa(n, p, values, **more):
    return {"n": n, "n_variables": p, "loadings": values, **more}


def mds(objects, values, noise_sd, replicates, **more):
    return {
        "n_objects": objects,
        "axis_sds": values,
        "noise_sd": noise_sd,
        "replicates": replicates,
        **more,
    }


#: name: (family, outside rules, data sets, data sets for the sampled criteria, settings)
GRIDS = {
    "rrr": (
        br.RRR,
        {"Bartlett": bartlett},
        2000,
        40,
        [
            rrr(200, 15, 10, STEPS),
            rrr(300, 15, 10, STEPS),
            rrr(40, 6, 3, [1.5, 0.9]),
            rrr(500, 100, 15, [1.5, 1.2, 1, 0.8]),
            rrr(100, 8, 8, []),
            rrr(2000, 30, 5, [0.5, 0.2]),
            rrr(100, 20, 20, [2, 1.5, 1.2]),
        ],
    ),
    "rrr_held_out": (
        br.RRR,
        {"Bartlett": bartlett},
        1000,
        25,
        [
            rrr(80, 5, 12, [1.6, 1.0]),
            rrr(1000, 10, 10, [1, 0.5, 0.3]),
            rrr(150, 10, 6, [1.2, 0.8], noise_df=3),
            rrr(200, 12, 8, [1.2, 0.9, 0.8], correlation=0.7),
            rrr(150, 10, 8, [1, 0.7], noise_ratio=10),
        ],
    ),
    "ppca": (
        br.PPCA,
        LATENT_RULES,
        1000,
        30,
        [
            ppca(100, 10, [4, 2, 1]),
            ppca(30, 10, [6, 3]),
            ppca(200, 50, [5, 3, 2, 1.2]),
            ppca(50, 200, [20, 10, 6]),
            ppca(200, 10, []),
            ppca(1000, 20, [20, 2, 0.5]),
            ppca(60, 40, [8, 5, 3]),
        ],
    ),
    "ppca_held_out": (
        br.PPCA,
        LATENT_RULES,
        400,
        20,
        [
            ppca(150, 15, [6, 1.5]),
            ppca(500, 30, [10, 4, 2, 1]),
            ppca(200, 12, [5, 2.5], noise_df=4),
            ppca(200, 12, [5, 2.5], noise_ratio=2),
        ],
    ),
    "factor_analysis": (
        br.FactorAnalysis,
        LATENT_RULES,
        150,
        15,
        [
            fa(100, 8, [0.8, 0.7]),
            fa(300, 12, [0.8, 0.7, 0.6]),
            fa(500, 15, [0.8, 0.6, 0.5], correlation=0.5),
            fa(200, 10, []),
            fa(300, 10, [0.8, 0.6], noise_df=4),
        ],
    ),
    "mds": (
        br.MDS,
        {},
        150,
        30,
        [
            mds(10, [1, 1], 0.15, 1),
            mds(20, [1, 1, 0.5], 0.25, 1),
            mds(15, [1, 0.8, 0.35], 0.4, 10),
            mds(30, [1, 0.7], 0.3, 1),
        ],
    ),
}
NAMES = {
    "lrt": "calibrated test",
    "bic": "BIC",
    "sbic": "sBIC",
    "wbic": "WBIC",
    "evidence": "evidence",
}

#: name: (family, data sets, setting, options). The true rank is tested against the next.
LEVELS = {
    "RRR, n = 30": (br.RRR, 10_000, rrr(30, 6, 4, [4.0]), {}),
    "RRR, t₃ noise": (br.RRR, 4000, rrr(100, 8, 6, [3.0], noise_df=3), {}),
    "RRR, t₃ noise, permutation": (
        br.RRR,
        1000,
        rrr(100, 8, 6, [3.0], noise_df=3),
        {"test": "permutation"},
    ),
    "PPCA": (br.PPCA, 4000, ppca(100, 10, [8, 4]), {}),
    "PPCA, standardised": (br.PPCA, 1000, ppca(100, 10, [8, 4], standardize=True), {}),
    "PPCA, 10% empty": (br.PPCA, 600, ppca(100, 8, [8, 4], missing=0.1), {}),
    "PPCA, t₄ noise": (br.PPCA, 4000, ppca(200, 10, [8, 4], noise_df=4), {}),
    "PPCA, t₄ noise, permutation": (
        br.PPCA,
        1000,
        ppca(200, 10, [8, 4], noise_df=4),
        {"test": "permutation"},
    ),
    "Factor analysis": (br.FactorAnalysis, 1000, fa(200, 9, [0.8, 0.7]), {}),
    "Factor analysis, 10% empty": (br.FactorAnalysis, 600, fa(200, 8, [0.8, 0.7], missing=0.1), {}),
    "MDS, ratings": (br.MDS, 600, mds(12, [1, 1], 0.2, 1), {}),
    "MDS, tetrads": (br.MDS, 600, mds(7, [1, 1], 1.0, 5, design="tetrads"), {}),
}
study = partial(br.study, seed=SEED, progress=False)


def truth(setting):
    return next(len(value) for value in setting.values() if isinstance(value, list))


def describe(setting):
    return ", ".join(
        str(value)
        if i < 4 and name not in ("correlation", "noise_df", "noise_ratio")
        else f"{name}={value}"
        for i, (name, value) in enumerate(setting.items())
    )


def hit_rates(name):
    family, rules, count, sampled, settings = GRIDS[name]
    bootstrapped, rows = family in (br.FactorAnalysis, br.MDS), []
    for setting in settings:
        rank = truth(setting)
        # The sequential test is right or wrong by the true rank, so no later bootstrap is needed.
        parts = [
            study(
                family,
                [setting],
                count,
                ["lrt"],
                ranks=range(rank + 2),
                rules=rules,
                resamples=99 if bootstrapped else None,
            )
        ]
        parts.append(
            study(
                family,
                [setting],
                count,
                ["bic", "sbic"],
                ranks=range(rank + 4) if bootstrapped else None,
            )
        )
        if sampled:
            near = range(max(rank - 2, family is br.MDS), rank + 3)
            parts.append(
                study(family, [setting], 2 * sampled, ["wbic"], ranks=near, chains=2, mcse=0.5)
            )
            parts.append(study(family, [setting], sampled, ["evidence"], ranks=near, mcse=0.3))
        assert all(part.failures.empty for part in parts)
        rates = {
            key: rate
            for part in parts
            for key, rate in part.hit_rates()["rate"][0].to_series().items()
        }
        columns = [key for key in (*NAMES, *rules) if key in rates]
        rows.append([rates[key] for key in columns])
    labels = [*map(describe, settings), "**mean**"]
    cells = [[f"{rate:.2f}" for rate in row] for row in rows] + [
        [f"**{rate:.3f}**" for rate in np.mean(rows, axis=0)]
    ]
    table = markdown(
        ["Setting", *(NAMES.get(key, key) for key in columns)],
        [[a, *b] for a, b in zip(labels, cells, strict=True)],
    )
    return (
        f"{table}\n\n{count:,} data sets a row"
        + f"; {2 * sampled} for WBIC and {sampled} for the evidence" * bool(sampled)
        + "."
    )


def major():
    """Regression and MDS have theirs on their own pages."""
    rows = []
    for name, title in (
        ("ppca", "PPCA"),
        ("ppca_held_out", "PPCA, the second grid"),
        ("factor_analysis", "Factor analysis"),
    ):
        family, *_, settings = GRIDS[name]
        rates = study(family, settings, 500, ["major"], jobs=1).hit_rates()["rate"]
        pair = rates.sel(criterion="major"), rates.sel(criterion="robust")
        rows.append([title, *(f"{each.mean():.3f} ({each.min():.2f})" for each in pair)])
    return markdown(["Mean (worst row)", "Major number", "Robust test"], rows)


def levels():
    rows = []
    for name, (family, count, setting, options) in LEVELS.items():
        data = study(
            family, [setting], count, ["lrt"], ranks=[truth(setting)], resamples=39, **options
        ).data
        rate, naive = (float((data[column] <= 0.05).mean()) for column in ("p_next", "p_next_chi2"))
        rows.append(
            [name, f"{count:,}", f"{rate:.3f} ± {np.sqrt(0.05 * 0.95 / count):.3f}", f"{naive:.3f}"]
        )
    return markdown(["Data", "Data sets", "Calibrated test", "Naive χ²"], rows)


def slow_tests():
    """The long statistical checks, which the default run of the tests leaves out."""
    subprocess.run(
        [sys.executable, "-m", "pytest", "-m", "slow", "-q"], cwd=DOCS.parent, check=True
    )


if __name__ == "__main__":
    grids = {name: partial(hit_rates, name) for name in GRIDS}
    command(
        __doc__, "criteria.md", grids | {"major": major, "levels": levels, "slow_tests": slow_tests}
    )
