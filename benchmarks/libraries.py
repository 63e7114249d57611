"""Our sampler, optimiser and small linear algebra against the libraries' own, in CPU time.

``python -m benchmarks.libraries [--write] [SECTION ...]`` reproduces that part of
docs/performance.md.
"""

import ctypes
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple
from unittest import mock

import numba
import numpy as np
from numba.extending import get_cython_function_address
from scipy import optimize

import bayesrank as br
from bayesrank.bayes.convergence import mean_with_error
from bayesrank.bayes.kernels import KernelSampler
from bayesrank.bayes.trace import Trace
from bayesrank.bayes.tuned import tuned_samplers
from bayesrank.core.threads import serial_blas
from bayesrank.families.gaussian import coordinates
from bayesrank.families.mds import landscape
from bayesrank.numerics import linalg
from bayesrank.numerics.lbfgs import minimise
from benchmarks.pages import command, markdown
from benchmarks.timing import duration, timed

CHAINS, OUR_SEEDS, THEIR_SEEDS = 4, 20, 3
cpu = partial(timed, clock=time.process_time)


class Runs(NamedTuple):
    value: float
    error: float
    seconds: float
    spread: float


def times(ours, theirs):
    """The library's time, and how many times ours that is."""
    return f"{duration(theirs)} ({theirs / ours:.1f}×)"


def direct(function, *arguments):
    """A compiled function without numba's dispatch, which would count against the library."""
    return function.entry.compile(tuple(map(numba.typeof, arguments)))


def runs(job, count):
    """The mean value, root mean square error and CPU seconds of ``job(seed)``, and its spread."""
    start = time.process_time()
    values, errors = np.array([job(seed) for seed in range(count)]).T
    seconds = (time.process_time() - start) / count
    return Runs(values.mean(), np.sqrt(np.mean(errors**2)), seconds, values.std(ddof=1))


def wbic(sampler, draws, seed):
    return Trace(sampler, 1 / np.log(sampler.n), np.random.default_rng(seed), draws).mean()


def run_to(sampler, target):
    """Our shortest runs whose reported error and whose spread over seeds both meet ``target``."""
    draws = 25
    while True:
        ours = runs(partial(wbic, sampler, draws), OUR_SEEDS)
        if max(ours.error, ours.spread) <= target:
            return ours
        draws = int(1.25 * draws)


@numba.njit
def gradients(function, x, beta, data, count):
    gradient = np.empty_like(x)
    for _ in range(count):
        function(x, beta, data, gradient)


def nutpie_on_the_kernel(posterior, n):
    """WBIC and its error from nutpie on our density, and the seconds of its gradients alone.

    nutpie can only call the density through Python. That is left out, and so is all of nutpie's
    own work, so no way of joining the two could be faster.
    """
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    beta, calls = 1 / np.log(n), 0
    kernel = posterior.kernel(beta)
    size = len(kernel.start)
    function = direct(kernel.function, kernel.start, beta, kernel.data, kernel.start)

    def evaluate(z):
        gradient = np.empty(size)
        logp, loglik = function(kernel.start + kernel.scale * z, beta, kernel.data, gradient)
        return logp, gradient * kernel.scale, loglik

    def density(z):
        nonlocal calls
        calls += 1
        return evaluate(z)[:2]

    model = from_pyfunc(
        size,
        lambda: density,
        lambda *_: lambda z: {"loglik": np.array(evaluate(z)[2])},
        [np.dtype(np.float64)],
        [()],
        ["loglik"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).normal(0, 0.5, size),
    )

    def sample(seed):
        trace = nutpie.sample(model, chains=CHAINS, cores=1, seed=seed, progress_bar=False)
        return mean_with_error(trace.posterior["loglik"].values)

    found = runs(sample, THEIR_SEEDS)
    each = cpu(partial(gradients, kernel.function, kernel.start, beta, kernel.data, 5000)) / 5000
    means = posterior.collapsed / 2 * n / (1 + n * beta)
    return found._replace(
        value=found.value + posterior.offset - means, seconds=each * calls / THEIR_SEEDS
    )


def sampler():
    cases = {
        "PPCA, 1,000 × 20": br.PPCA.simulated(1000, 20, [8, 4, 2], seed=0),
        "Factor analysis, 300 × 12": br.FactorAnalysis.simulated(300, 12, [0.8, 0.7, 0.6], seed=0),
        "MDS, 15 objects judged 3 ×": br.MDS.simulated(15, [1, 1], 0.2, 3, seed=0),
    }
    rows = []
    for name, family in cases.items():
        model = family.model(family.true_rank + 1)
        on_the_model = tuned_samplers(model, family.posterior, family.n, CHAINS, 1)
        wbic(on_the_model(family.true_rank), 10, 0)  # compiles
        for rank, kind in ((family.true_rank, "true rank"), (family.true_rank + 1, "one more")):
            posterior = family.posterior(rank)
            others = [
                runs(partial(wbic, on_the_model(rank), 1000), THEIR_SEEDS),
                nutpie_on_the_kernel(posterior, family.n),
            ]
            error = min(other.error for other in others)
            ours = run_to(KernelSampler(posterior, family.n, CHAINS), error)
            assert all(abs(ours.value - other.value) < 4 * other.error for other in others)
            row = [f"{name}, {kind}", f"{error:.2f}", duration(ours.seconds)]
            rows.append(row + [times(ours.seconds, other.seconds) for other in others])
    return markdown(
        ["WBIC", "Error", "Ours", "nutpie on the PyMC model", "nutpie's gradients alone"], rows
    )


def refits(family):
    """The arguments of every minimisation in 20 bootstrap samples at the true rank."""
    rng, rank, spy = np.random.default_rng(0), family.true_rank, mock.Mock(wraps=minimise)
    fit = family.fit(rank)
    with ExitStack() as stack:
        for module in (coordinates, landscape):
            stack.enter_context(mock.patch.object(module, "minimise", spy))
        for _ in range(20):
            family.simulate(fit, rng).lr_next(rank)
    return [call.args for call in spy.call_args_list]


def with_scipy(function, data, start, scale, tolerance, iterations, height):
    """L-BFGS-B with our scaling, memory and tolerance. ``height`` makes the last one relative."""

    def objective(z):
        gradient = np.empty(len(z))
        return function(start + scale * z, data, gradient), gradient * scale

    options = {"maxcor": 12, "ftol": tolerance / max(abs(height), 1), "maxiter": iterations}
    return optimize.minimize(
        objective, np.zeros(len(start)), jac=True, method="L-BFGS-B", options=options
    ).fun


def optimiser():
    cases = {
        "MDS, 12 objects": br.MDS.simulated(12, [1, 1], 0.2, seed=0),
        "MDS, 60 objects": br.MDS.simulated(60, [1, 1], 0.2, seed=0),
        "Factor analysis, 300 × 9, 5% empty": br.FactorAnalysis.simulated(
            300, 9, [0.8, 0.7], missing=0.05, seed=0
        ),
    }
    rows = []
    for name, family in cases.items():
        problems = refits(family)
        minima = np.array([minimise(*problem)[1] for problem in problems])
        same = [
            (direct(function, x, data, x), data, x, *more, height)
            for (function, data, x, *more), height in zip(problems, minima, strict=True)
        ]
        gaps = np.array([with_scipy(*problem) for problem in same]) - minima
        ours = cpu(lambda todo=problems: [minimise(*problem) for problem in todo]) / len(problems)
        theirs = cpu(lambda todo=same: [with_scipy(*problem) for problem in todo]) / len(problems)
        wins = f"{np.sum(gaps > 0.01)} and {np.sum(gaps < -0.01)} of {len(gaps)}"
        rows.append([name, duration(ours), times(ours, theirs), wins])
    return markdown(
        ["A bootstrap's refit", "Ours", "SciPy's L-BFGS-B", "Better by 0.01: ours and SciPy's"],
        rows,
    )


_trsm = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 11)(
    get_cython_function_address("scipy.linalg.cython_blas", "dtrsm")
)
_RIGHT, _UPPER, _NO = (np.array([ord(letter)], np.uint8) for letter in "RUN")
_ONE = np.ones(1)


def our_solve(a, b, size):
    b = b.copy()
    linalg.solve_lower(a, b)
    return b[-1, 0]


def blas_solve(a, b, size):
    """numba's NumPy has no triangular solve, so this calls BLAS, which sees the transposes."""
    b, n, no = b.copy(), size.ctypes, _NO.ctypes
    _trsm(_RIGHT.ctypes, _UPPER.ctypes, no, no, n, n, _ONE.ctypes, a.ctypes, n, b.ctypes, n)
    return b[-1, 0]


def our_cholesky(a, b, size):
    a = a.copy()
    linalg.cholesky(a)
    return a[-1, -1]


#: Ours and the library's, as functions of a positive definite a, a square b and their size.
ROUTINES = {
    "Cholesky factor": (our_cholesky, lambda a, b, size: np.linalg.cholesky(a)[-1, -1]),
    "Triangular solve": (our_solve, blas_solve),
    "Product": (
        lambda a, b, size: linalg.product(a, b)[0, 0],
        lambda a, b, size: (a @ b)[0, 0],
    ),
    "Inner product": (
        lambda a, b, size: linalg.dot(a[0], b[0]),
        lambda a, b, size: np.dot(a[0], b[0]),
    ),
}
SIZES = (2, 4, 8, 11, 30, 100, 300)


@numba.njit(nogil=True)
def repeated(routine, a, b, size, count):
    total = 0.0
    for _ in range(count):
        total += routine(a, b, size)
        a[0, 0] += 1e-12  # or the compiler could move the work out of the loop
    return total


def on_threads(threads, routine, a, *more):
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda _: repeated(routine, a.copy(), *more), range(threads)))


def linear_algebra():
    rng, rows = np.random.default_rng(0), []
    for name, routines in ROUTINES.items():
        compiled = [numba.njit(routine) for routine in routines]
        for threads in (1, 2):
            row = [name, threads]
            for size in SIZES:
                b = rng.standard_normal((size, size))
                work = size if name == "Inner product" else size**3
                inputs = b @ b.T + np.eye(size), b, np.int32([size]), 10**8 // (work + 500)
                jobs = [partial(on_threads, threads, routine, *inputs) for routine in compiled]
                np.testing.assert_allclose(*(job() for job in jobs))
                ours, theirs = map(cpu, jobs)
                row.append(f"{theirs / ours:.1f}×")
            rows.append(row)
    return markdown(["The library's time over ours", "Threads", *map(str, SIZES)], rows)


if __name__ == "__main__":
    with serial_blas:
        command(
            __doc__,
            "performance.md",
            {job.__name__: job for job in (sampler, optimiser, linear_algebra)},
        )
