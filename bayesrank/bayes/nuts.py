"""Sampling a tempered PyMC model, compiled once for every temperature."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import numpy as np
import nutpie
import pymc as pm
import xarray as xr

from bayesrank.bayes.tempering import BETA, LOGLIK, Tempered
from bayesrank.core import internals
from bayesrank.core.arrays import FloatArray
from bayesrank.core.compat import group
from bayesrank.protocols.sampling import Draws, Evaluate

#: The key of the unconstrained point, among the draws that nutpie makes.
POINT = "bayesrank_point"
_TUNE = 400
#: The warm-up and the tree depth of a chain that only looks around.
_EXPLORING = {"tune": 100, "maxdepth": 6}
FIRST_DRAWS = 1000
AFFORDABLE_DRAWS = 20_000


@contextmanager
def quiet_pymc() -> Iterator[None]:
    """Silence PyMC's running commentary. What matters in it reaches a result's notes."""
    logger = logging.getLogger("pymc")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


def key_of(name: str) -> str:
    """A variable's key among the draws, where three names are taken."""
    return f"bayesrank_own_{name}" if name in ("loglik", "diverging", "energy") else name


class Engine:
    """Runs one tempered view: with nutpie, or with PyMC's steps if a variable is discrete."""

    def __init__(self, view: Tempered, chains: int, cores: int) -> None:
        self.view, self.chains, self.cores = view, chains, cores
        self.names = [variable.name for variable in (*view.free_RVs, *view.deterministics)]
        # Labels are put on afterwards: nutpie fails on some that PyMC accepts.
        internals.drop_labels(view)

    def start(
        self, data: Mapping[str, Any], beta: float, rng: np.random.Generator
    ) -> Callable[[int, int], Draws]:
        """`Sampler.start`, with some of the model's data replaced.

        Neither backend resumes a chain, so each stretch of draws has its own warm-up.
        """

        def draw(count: int, keep: int) -> Draws:
            if not self.view.free_RVs:
                return self._fixed(data, count, keep)
            run = self._pymc if self.view.discrete_value_vars else self._nutpie
            trace = run({**data, BETA: np.float64(beta)}, count, int(rng.integers(2**31)))
            posterior, stats = group(trace, "posterior"), group(trace, "sample_stats")
            loglik = posterior[LOGLIK].values
            if loglik.shape != (self.chains, count):
                # A short run is never passed off as a whole one.
                raise KeyboardInterrupt
            diverged: Any = np.zeros(loglik.shape, dtype=bool)
            if "diverging" in stats:
                diverged = stats["diverging"].values.reshape(*loglik.shape, -1).any(axis=2)
            arrays = {key_of(name): posterior[name].values for name in self.names} | {
                "diverging": diverged
            }
            arrays["loglik"] = loglik
            if "unconstrained_draw" in stats:
                arrays |= {
                    POINT: stats["unconstrained_draw"].values,
                    "energy": stats["energy"].values,
                }
            kept = np.arange(keep) * count // max(keep, 1)
            values = {name: array[:, kept] for name, array in arrays.items()} if keep else {}
            return Draws(loglik, np.empty((*loglik.shape, 0)), int(diverged.sum()), values)

        return draw

    def density(self, data: Mapping[str, Any], beta: float) -> Evaluate:
        """The log density of the unconstrained point, for a model that nutpie samples."""
        compiled = self.compiled.with_data(**data, **{BETA: np.float64(beta)})
        return partial(internals.log_density, compiled)

    def explore(
        self,
        data: Mapping[str, Any],
        beta: float,
        rng: np.random.Generator,
        chains: int,
        count: int,
        starts: FloatArray | None = None,
    ) -> FloatArray:
        """The unconstrained points of hasty chains, as (chain, draw, coordinate)."""
        compiled = self.compiled.with_data(**data, **{BETA: np.float64(beta)})
        if starts is not None:
            compiled = internals.started_at(compiled, starts)
        try:
            trace = self._run(
                compiled, count, int(rng.integers(2**31)), chains=chains, **_EXPLORING
            )
        except RuntimeError:  # the likelihood is zero at every start
            return np.empty((0, count, 0))
        return np.asarray(group(trace, "sample_stats")["unconstrained_draw"].values)

    def _set(self, data: Mapping[str, Any]) -> None:
        for name, value in data.items():
            self.view.inputs[name].set_value(value)

    def _fixed(self, data: Mapping[str, Any], count: int, keep: int) -> Draws:
        """A model with no parameters, such as a rank 0, has one value of everything."""
        self._set(data)
        values = {"diverging": np.zeros((self.chains, count), dtype=bool)}
        for variable in self.view.deterministics:
            value = variable.eval(mode="FAST_COMPILE")
            values[key_of(variable.name)] = np.broadcast_to(
                value, (self.chains, count, *value.shape)
            )
        values["loglik"] = loglik = np.array(values[LOGLIK])
        values[POINT] = np.empty((*loglik.shape, 0))
        kept = {name: array[:, :keep] for name, array in values.items()}
        return Draws(loglik, np.empty((*loglik.shape, 0)), 0, kept if keep else {})

    @cached_property
    def compiled(self) -> Any:
        return nutpie.compile_pymc_model(self.view)

    def _nutpie(self, data: dict[str, Any], count: int, seed: int) -> Any:
        return self._run(
            self.compiled.with_data(**data), count, seed, chains=self.chains, tune=_TUNE
        )

    def _run(self, compiled: Any, count: int, seed: int, **settings: int) -> Any:
        # A blocking call would answer Ctrl-C by returning short chains padded with NaN.
        run = nutpie.sample(
            compiled,
            draws=count,
            cores=self.cores,
            seed=seed,
            save_warmup=False,
            store_unconstrained=True,
            progress_bar=False,
            blocking=False,
            **settings,
        )
        try:
            return run.wait()
        except BaseException:
            run.cancel()
            raise

    @cached_property
    def _step(self) -> Any:
        return internals.default_steps(self.view)

    def _pymc(self, data: dict[str, Any], count: int, seed: int) -> Any:
        """One chain a call: PyMC answers Ctrl-C by ending a chain and starting the next."""
        self._set(data)
        chains = []
        for chain in range(self.chains):
            try:
                with quiet_pymc():
                    trace = pm.sample(
                        count,
                        tune=_TUNE,
                        chains=1,
                        step=self._step,
                        random_seed=seed + chain,
                        model=self.view,
                        progressbar=False,
                        compute_convergence_checks=False,
                    )
            except ValueError as error:
                if "Not enough samples" in str(error):
                    raise KeyboardInterrupt from None
                raise
            if group(trace, "posterior").sizes["draw"] < count:
                raise KeyboardInterrupt
            chains.append(trace)
        names = ("posterior", "sample_stats")
        return {
            name: xr.concat([group(trace, name) for trace in chains], "chain") for name in names
        }
