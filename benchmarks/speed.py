"""Reproduce docs/performance.md: ``python -m benchmarks.speed [--write] [SECTION ...]``."""

import time
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

import bayesrank as br
from benchmarks.pages import command, markdown
from benchmarks.timing import HEADER, ROOT, at_most, faster, python, timed

VIGNETTE = {"n_predictors": 15, "n_responses": 10, "singular_values": [1.2, 1, 0.8, 0.6, 0.4]}
STUDY_SIZES = [50, 100, 200, 300, 500, 1000]
MODEL_BASED = ["bic", "sbic", "lrt", "wbic"]
KNOWN = {"noise": 1.0, "intercept": False}
compare = partial(br.compare, seed=0, progress=False)


def against_textbook(task, make, model, ranks, n, target):
    """Both sides reach the same root mean square error over the ranks, warm-up included."""
    from benchmarks.textbook import compile_tempered, sample

    values, errors, seconds = np.array(
        [sample(compile_tempered(model(rank), n)) for rank in ranks]
    ).T
    error, draws = np.sqrt(np.mean(errors**2)), 100
    while True:
        table = compare(make(), ranks, ["wbic"], draws=draws).table
        if np.sqrt(np.mean(table["wbic_mcse"] ** 2)) <= error:
            break
        draws = int(1.25 * draws)
    assert np.all(np.abs(table["wbic"] - values) < 5 * np.hypot(table["wbic_mcse"], errors))
    ours = timed(lambda: compare(make(), ranks, ["wbic"], draws=draws))
    return faster(f"{task}, to an error of {error:.2f}", ours, seconds.sum(), target)


def regression():
    from models.rrr import rrr

    table = pd.read_csv(ROOT / "tests" / "files" / "rrr_vignette.csv")
    x, y = table.filter(like="x_").values, table.filter(like="y_").values
    for name, options, ranks in (("known", KNOWN, range(1, 11)), ("full", {}, range(11))):
        make, model = partial(br.RRR, x, y, **options), partial(rrr, x, y, **options)
        yield against_textbook(
            f"WBIC of the vignette, {name} noise, against the textbook model",
            make,
            model,
            ranks,
            100,
            100,
        )
    ours = python(
        "-m",
        "bayesrank",
        "rrr",
        ROOT / "tests/files/rrr_vignette.csv",
        "--y",
        "y_*",
        "--noise",
        1,
        "--no-intercept",
    )
    script = timed(python("-m", "benchmarks.textbook"), 1, warm=False)
    yield faster(
        "A new process with warm caches: every criterion, against the textbook script's WBIC",
        timed(ours, 3),
        script,
        10,
    )

    small, large = (br.RRR.simulated(n, **VIGNETTE, seed=0) for n in (1000, 1_000_000))
    seconds = [
        timed(lambda family=family: compare(family, None, MODEL_BASED, draws=2000))
        for family in (large, small)
    ]
    yield at_most(
        "BIC, sBIC, the test and WBIC after the one pass, n = 1,000,000 against n = 1,000",
        *seconds,
        1.5,
    )
    data = large.to_dataset()
    x, y = (np.ascontiguousarray(data[name].values) for name in "XY")
    tracemalloc.start()
    compare(br.RRR(x, y))
    peak, size = tracemalloc.get_traced_memory()[1], x.nbytes + y.nbytes
    tracemalloc.stop()
    yield at_most(
        "Peak memory at n = 1,000,000, input included, against the input",
        peak + size,
        size,
        3,
        lambda b: f"{b / 1e6:.0f} MB",
    )


def latent():
    from sklearn.decomposition import PCA, FactorAnalysis

    from models.factor_analysis import factor_analysis
    from models.ppca import ppca

    for kind, model in ((br.PPCA, ppca), (br.FactorAnalysis, factor_analysis)):
        x, name = kind.simulated(1000, 20, seed=0).sample.data, kind.__name__
        ranks = kind(x).ranks
        yield against_textbook(
            f"{name} WBIC, 1,000 × 20, all {len(ranks)} ranks, against the textbook model",
            partial(kind, x),
            partial(model, x),
            ranks,
            1000,
            20,
        )
        small, large = (kind.simulated(n, 20, seed=0) for n in (1000, 1_000_000))
        jobs = (
            lambda family=family: compare(
                family.with_prior_scaled(1), range(8), ["bic", "sbic", "wbic"], draws=1000
            )
            for family in (large, small)
        )
        yield at_most(
            f"{name} criteria after the one pass, n = 1,000,000 against n = 1,000",
            *(timed(job, 3) for job in jobs),
            1.5,
        )
    x = br.PPCA.simulated(5000, 500, [40, 20, 10, 5], seed=0).sample.data
    ours = timed(lambda: compare(br.PPCA(x), range(500), ["bic", "sbic"]), 3)
    yield faster(
        'PPCA BIC and sBIC of all ranks, 5,000 × 500, against scikit-learn\'s `"mle"`',
        ours,
        timed(lambda: PCA("mle").fit(x), 1, warm=False),
        2,
    )
    for n, p, rank in ((300, 12, 3), (1000, 20, 3), (5000, 100, 8)):
        x = br.FactorAnalysis.simulated(n, p, np.linspace(0.85, 0.6, rank), seed=1).sample.data
        peer = FactorAnalysis(rank)
        theirs, ours = (
            timed(partial(peer.fit, x), 9),
            timed(lambda x=x, rank=rank: br.FactorAnalysis(x).fit(rank), 9),
        )
        assert br.FactorAnalysis(x).loglik(rank) >= n * peer.score(x) - 1e-6
        yield faster(
            f"A fit of {rank} factors, {n:,} × {p}, against scikit-learn's (likelihood no lower)",
            ours,
            theirs,
            5,
        )


def distance_matrix(objects, seed=0, noise=0.2):
    rng = np.random.default_rng(seed)
    d = pdist(rng.standard_normal((objects, 2)) * [1, 0.7])
    return squareform(np.abs(d + rng.normal(0, noise, len(d))))


def scaling():
    from sklearn.manifold import smacof

    from models.mds import mds

    for objects in (30, 100, 500):
        d = distance_matrix(objects)
        peer = partial(smacof, d, n_init=1, random_state=0)
        fit = lambda d=d: br.MDS(d, response="linear").fit(2)  # noqa: E731
        assert fit().raw_stress <= np.sum((pdist(peer()[0]) - squareform(d)) ** 2)
        yield faster(
            f"A map of {objects} objects, against one start of scikit-learn's SMACOF (stress no "
            "higher)",
            timed(fit, 9),
            timed(peer, 5),
            5,
        )
    for replicates in (1, 5):
        judged = br.MDS.simulated(
            30, noise_sd=0.2, replicates=replicates, seed=0, response="linear"
        )
        rows = judged.posterior(2).observed().to_dataframe()
        rows["dissimilarity"] = rows["dissimilarity"].abs()
        make = partial(br.MDS.from_pairs, rows, response="linear")

        def model(rank, rows=rows, make=make):
            guess = make().prior_noise(rank) * make().law.unit
            return mds(*(rows[name].values for name in ("a", "b", "dissimilarity")), rank, guess)

        task = f"WBIC of 30 objects judged {replicates} ×, ranks 2 to 4, against the textbook model"
        yield against_textbook(task, make, model, [2, 3, 4], len(rows), 10)
    costs = []
    for objects in (1600, 100):
        kernel = br.MDS(distance_matrix(objects), response="linear").posterior(2).kernel(1.0)
        gradient = partial(
            kernel.function, kernel.start, 1.0, kernel.data, np.empty_like(kernel.start)
        )
        costs.append(timed(gradient, 21) / (objects * (objects - 1) / 2))
    yield at_most(
        "One gradient, for each pair, at 1,600 objects against 100",
        *costs,
        1.5,
        lambda s: f"{s * 1e9:.1f} ns",
    )


def own_models():
    import nutpie
    import pymc as pm

    from models.ppca import ppca
    from models.rrr import rrr

    family = br.RRR.simulated(200, 6, 4, [1.2, 0.8], noise="isotropic", seed=0)
    x, y = (family.to_dataset()[name].values for name in "XY")
    model = rrr(x, y, 3, "isotropic")
    plain = timed(
        lambda: nutpie.sample(
            nutpie.compile_pymc_model(model), chains=4, seed=0, progress_bar=False
        ),
        3,
    )
    yield at_most(
        "`br.wbic` against compiling and sampling the model with nutpie",
        timed(lambda: br.wbic(model, 200, 0), 3),
        plain,
        1.2,
    )

    other = br.PPCA.simulated(200, 6, [4, 2], seed=0)
    for name, data, model in (
        ("RRR", family, rrr(x, y, 2, "isotropic")),
        ("PPCA", other, ppca(other.sample.data, 2)),
    ):
        truth = compare(data, [2], ["evidence"], mcse=0.02).table.loc[2, "evidence"]
        run = partial(
            pm.sample_smc,
            1000,
            model=model,
            cores=1,
            progressbar=False,
            compute_convergence_checks=False,
            compile_kwargs={"mode": "NUMBA"},
        )
        spans = []
        for chains in (
            1,
            1,
            5,
        ):  # the first fills the cache, and the difference of the others leaves out compiling
            start = time.perf_counter()
            trace = run(chains=chains, random_seed=0)
            spans.append(time.perf_counter() - start)
        steps = np.ravel(trace.sample_stats["log_marginal_likelihood"].values)
        rows = steps if isinstance(steps[0], list | np.ndarray) else steps.reshape(5, -1)
        estimates = np.array(
            [[value for value in row if value == value][-1] for row in rows], dtype=float
        )
        error = np.sqrt(np.mean((estimates - truth) ** 2))
        ours = timed(partial(compare, data, [2], ["evidence"], mcse=error, cores=1), 3)
        yield faster(
            f"{name} evidence on one core, against a chain of `pm.sample_smc` (its error: "
            f"{error:.2f})",
            ours,
            (spans[2] - spans[1]) / 4,
            10,
        )


simulate = partial(br.RRR.simulated, **VIGNETTE, **KNOWN)
study = partial(br.study, simulate, seed=0, progress=False)


def studies():
    rng = np.random.default_rng(0)

    def draw_and_factor(n):
        left, right = (np.linalg.qr(rng.standard_normal((side, 5)))[0] for side in (15, 10))
        x = rng.standard_normal((n, 15))
        return np.linalg.qr(
            np.c_[
                x, x @ (left * VIGNETTE["singular_values"]) @ right.T + rng.standard_normal((n, 10))
            ]
        )

    for n in (50, 300, 1000):
        ours = timed(partial(study, {"n": [n]}, 1000, ["bic", "sbic"], jobs=1), 3) / 1000
        yield at_most(
            f"A study's cell with BIC and sBIC, n = {n:,}, against drawing it and one QR",
            ours,
            timed(partial(draw_and_factor, n), 501),
            3,
        )

    whole = partial(study, {"n": STUDY_SIZES}, 200, ["bic", "sbic", "wbic"], mcse=0.81)
    one, two = (timed(partial(whole, jobs=jobs), 1, warm=False) for jobs in (1, 2))
    yield faster(
        "The vignette's study with WBIC to an error of 0.81 on two workers, against one",
        two,
        one,
        1.7,
    )


def study_wbic():
    """In CPU time, so that neither side gains or loses by how it fills the cores."""
    from benchmarks.textbook import compile_tempered, sample
    from models.rrr import rrr

    seconds, errors = [], []
    for n, rank in zip(STUDY_SIZES, (2, 9, 4, 7, 5, 6), strict=True):
        data = simulate(n, seed=0).to_dataset()
        compiled = compile_tempered(rrr(data["X"].values, data["Y"].values, rank, **KNOWN), n)
        _, error, spent = sample(compiled, clock=time.process_time)
        seconds.append(spent)
        errors.append(error)
    error = float(np.mean(errors))
    run = partial(study, {"n": STUDY_SIZES}, criteria=["bic", "sbic", "wbic"], mcse=error, jobs=1)
    run(replications=1)  # compiles
    yield faster(
        f"The vignette's study with WBIC to an error of {error:.2f}, against the textbook loop "
        "(timed on 6 of its 12,000 fits)",
        timed(partial(run, replications=200), 1, warm=False, clock=time.process_time),
        12_000 * np.mean(seconds),
        200,
    )


def start_up():
    baseline = timed(python("-c", "import numpy, scipy.stats, pandas"))
    jobs = {
        "`import bayesrank`": python("-c", "import bayesrank"),
        "`bayesrank --help`": python("-m", "bayesrank", "--help"),
        "Importing every family and `compare`": python(
            "-c", "from bayesrank import RRR, MDS, compare"
        ),
    }
    for task, job in jobs.items():
        yield at_most(
            f"{task}, against importing NumPy, SciPy's stats and pandas", timed(job), baseline, 1.5
        )


def tabulate(section):
    return markdown(HEADER, list(section()))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sections = (regression, latent, scaling, own_models, studies, study_wbic, start_up)
    command(__doc__, "performance.md", {job.__name__: partial(tabulate, job) for job in sections})
