"""Sampling a tempered PyMC model, compiled once for every temperature."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import nutpie
import pymc as pm
import xarray as xr

from bayesrank.bayes.tempering import BETA, LOGLIK, Tempered
from bayesrank.core.compat import group
from bayesrank.protocols.sampling import Draws

_TUNE = 400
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
    """A variable's key among the draws, where two names are taken."""
    return f"bayesrank_own_{name}" if name in ("loglik", "diverging") else name


class Engine:
    """Runs one tempered view: with nutpie, or with PyMC's steps if a variable is discrete."""

    def __init__(self, view: Tempered, chains: int, cores: int) -> None:
        self.view, self.chains, self.cores = view, chains, cores
        self.names = [variable.name for variable in (*view.free_RVs, *view.deterministics)]
        # Labels are put on afterwards: nutpie fails on some that PyMC accepts.
        view._coords, view._dim_lengths, view.named_vars_to_dims = {}, {}, {}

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
            kept = np.arange(keep) * count // max(keep, 1)
            values = {name: array[:, kept] for name, array in arrays.items()} if keep else {}
            return Draws(loglik, np.empty((*loglik.shape, 0)), int(diverged.sum()), values)

        return draw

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
        kept = {name: array[:, :keep] for name, array in values.items()}
        return Draws(loglik, np.empty((*loglik.shape, 0)), 0, kept if keep else {})

    @cached_property
    def compiled(self) -> Any:
        return nutpie.compile_pymc_model(self.view)

    def _nutpie(self, data: dict[str, Any], count: int, seed: int) -> Any:
        # A blocking call would answer Ctrl-C by returning short chains padded with NaN.
        run = nutpie.sample(
            self.compiled.with_data(**data),
            draws=count,
            tune=_TUNE,
            chains=self.chains,
            cores=self.cores,
            seed=seed,
            save_warmup=False,
            progress_bar=False,
            blocking=False,
        )
        try:
            return run.wait()
        except BaseException:
            run.cancel()
            raise

    @cached_property
    def _step(self) -> Any:
        steps = pm.sampling.mcmc.assign_step_methods(self.view)
        with self.view:
            return pm.sampling.mcmc.instantiate_steppers(self.view, *steps)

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
