"""Reproduce docs/evidence.md: ``python -m benchmarks.evidence [--write] [SECTION]``."""

import json
import os
import subprocess
import sys
import time
from functools import partial

import numpy as np

import bayesrank as br
from benchmarks.accuracy import GRIDS
from benchmarks.pages import DOCS, command, markdown
from benchmarks.timing import HEADER, at_most, faster, release, timed

compare = partial(br.compare, progress=False, cores=1)
cpu = partial(timed, clock=time.process_time)


def choices():
    from benchmarks.exact import PAIRS

    rows = []
    for name, make in PAIRS.items():
        known = make()
        table = compare({label: model for label, (model, _) in known.items()}, seed=0).table
        exact, evidence, wbic = (
            np.diff(values)[0]
            for values in ([value for _, value in known.values()], table["evidence"], table["wbic"])
        )
        error = np.hypot(*table["evidence_mcse"])
        rows.append([name, f"{exact:.2f}", f"{evidence:.2f} ± {error:.2f}", f"{wbic:.1f}"])
    return markdown(["Pair of models", "Exact", "Evidence", "WBIC"], rows)


def coverage(seeds=100):
    """Each model is compiled once, so this calls what `br.evidence` calls."""
    from bayesrank.bayes.evidence import Evidence
    from bayesrank.bayes.ladder import Ladder
    from bayesrank.families.user_models.sampler import ModelSampler
    from benchmarks import exact

    rows = []
    for name, (model, truth), method, draws in (
        ("A loaded die, by the bridge", exact.categories()["loaded"], Evidence, None),
        ("100 group effects, by the bridge", exact.group_effects()["groups"], Evidence, 400),
        ("12 proportions, by a ladder of short rungs", exact.proportions()["own"], Ladder, 50),
    ):
        sampler = ModelSampler(model, [], 0, 2, 1)
        runs = [method(sampler, np.random.default_rng(seed), draws) for seed in range(seeds)]
        gaps, errors = np.array([(run.value - truth, run.mcse) for run in runs]).T
        bias = f"{gaps.mean():+.3f} ± {gaps.std() / np.sqrt(seeds):.3f}"
        rows.append([name, f"{errors.mean():.3f}", f"{np.mean(abs(gaps) < 2 * errors):.0%}", bias])
    return markdown(["Model", "Mean error", "Within 2 errors", "Mean bias"], rows)


def flags(sets=5):
    """The gap is the larger of those at WBIC's choice and at the evidence's."""
    rows = []
    for grid in ("rrr", "ppca", "factor_analysis"):
        family, *_, settings = GRIDS[grid]
        for setting in settings:
            truth = next(len(value) for value in setting.values() if isinstance(value, list))
            for seed in range(sets):
                data = family.simulated(**setting, seed=seed)
                ranks = data.ranks[: truth + 3]
                both = compare(data, ranks, ["wbic", "evidence"], seed=seed)
                alone = compare(data, ranks, ["wbic"], seed=seed)
                picks = {both.best["wbic"], both.best["evidence"]}
                gap = both.diagnostics.loc[list(picks), "wbic_gap"].abs().max()
                said = [
                    any("nats" in n and "the evidence" in n for n in r.notes) for r in (both, alone)
                ]
                rows.append([len(picks) > 1 and gap > 3, gap < 1, *said])
    wrong, near, *said = np.array(rows).T
    cases = {"Picks another rank, and is over 3 nats off": wrong, "Is within 1 nat": near}
    return markdown(
        ["WBIC", "Data sets", "Flagged beside the evidence", "Flagged when run alone"],
        [[name, c.sum(), *(f"{each[c].mean():.0%}" for each in said)] for name, c in cases.items()],
    )


def in_both_releases(script):
    """What a script prints as JSON, under this checkout and under release 0.2.0."""
    for folder in (DOCS.parent, release()):
        environment = os.environ | {"PYTHONPATH": str(folder)}
        command = [sys.executable, "-c", script]
        yield json.loads(subprocess.check_output(command, cwd=folder, env=environment))


_FAMILIES = """
import itertools, json, time, bayesrank as br
seconds = {}
for family, error in itertools.product((br.RRR, br.PPCA, br.FactorAnalysis, br.MDS), (0.2, 0.1)):
    data, total = family.simulated(seed=0), 0
    ranks = [data.true_rank - 1, data.true_rank, data.true_rank + 1]
    br.compare(data, ranks[:1], ["evidence"], draws=8, progress=False)
    for rank in ranks:
        start = time.process_time()
        run = br.compare(data, [rank], ["evidence"], seed=0, mcse=error, cores=1, progress=False)
        total += time.process_time() - start
        assert run.table["evidence_mcse"].max() <= error
    seconds[f"{family.__name__}, to an error of {error}"] = total
print(json.dumps(seconds))
"""
_FILES = """
import json, os, tempfile, time, bayesrank as br
cases = {f.__name__: f.simulated(seed=0) for f in (br.RRR, br.PPCA, br.FactorAnalysis, br.MDS)}
cases["RRR, 5,000 × (500 + 100)"] = br.RRR.simulated(5000, 500, 100, [3, 2, 1.5], seed=0)
sizes = {}
with tempfile.TemporaryDirectory() as folder:
    for name, data in cases.items():
        result = br.compare(data, seed=0, progress=False)
        start = time.process_time()
        result.save(folder + "/run.nc")
        sizes[name] = os.path.getsize(folder + "/run.nc"), time.process_time() - start
print(json.dumps(sizes))
"""


def families():
    ours, theirs = in_both_releases(_FAMILIES)
    return markdown(HEADER, [faster(name, ours[name], theirs[name], 3) for name in ours])


def files():
    ours, theirs = in_both_releases(_FILES)
    rows = [
        [
            *at_most(name, ours[name][0], theirs[name][0], 0.2, lambda b: f"{b / 1e6:.1f} MB"),
            f"{ours[name][1]:.1f} s against {theirs[name][1]:.1f} s",
        ]
        for name in ours
    ]
    return markdown([*HEADER, "Time to save"], rows)


def own_models():
    import nutpie

    from benchmarks import exact

    rows = []
    for name, (model, _) in (
        ("100 group effects", exact.group_effects()["groups"]),
        ("A regression on 150 predictors", exact.wide_regression()["all"]),
    ):

        def plain(model=model):
            compiled = nutpie.compile_pymc_model(model)
            nutpie.sample(compiled, chains=4, cores=1, seed=0, progress_bar=False)

        ours = partial(br.evidence, model, seed=0, cores=1, progress=False)
        rows.append(at_most(name, cpu(ours, 1), cpu(plain, 1), 1.5))
    return markdown(HEADER, rows)


def wbic():
    """The baseline's time to a smaller error is its measured time × (its error / that error)²."""
    from benchmarks.textbook import compile_tempered, sample
    from models.mds import mds
    from models.rrr import rrr

    regression = br.RRR.simulated(100, 15, 10, [1.2, 1, 0.8, 0.6, 0.4], noise=1.0, seed=0)
    x, y = (regression.to_dataset()[name].values for name in "XY")
    scaling = br.MDS.simulated(30, [1, 1, 0.5], 0.2, 1, seed=0)
    pairs = scaling.posterior(3).observed()
    guess = scaling.fit(3).noise_sd * np.sqrt(435 / (435 - 84))
    rows = []
    for name, family, rank, model, target in (
        ("RRR, known noise", br.RRR(x, y, 1.0, False), 5, rrr(x, y, 5, 1.0, False), 100),
        (
            "MDS, one matrix",
            scaling,
            3,
            mds(pairs.a.values, pairs.b.values, pairs.values, 3, guess),
            10,
        ),
    ):
        _, own, seconds = sample(compile_tempered(model, family.n), clock=time.process_time)
        for error in (own, 0.2):
            ours = partial(compare, family, [rank], ["wbic"], seed=0, mcse=error)
            task = f"{name}, rank {rank}, to an error of {error:.2f}"
            rows.append(faster(task, cpu(ours), seconds * (own / error) ** 2, target))
    return markdown(HEADER, rows)


if __name__ == "__main__":
    sections = (choices, coverage, flags, families, own_models, wbic, files)
    command(__doc__, "evidence.md", {section.__name__: section for section in sections})
