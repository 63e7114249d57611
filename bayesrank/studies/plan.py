"""What a study will run, and how one of its cells is run."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from bayesrank.core.arrays import stream
from bayesrank.core.errors import InputError, listing
from bayesrank.core.options import Options
from bayesrank.core.threads import Workers, serial_blas
from bayesrank.core.version import __version__
from bayesrank.criteria import CRITERIA, FORMATS
from bayesrank.protocols.family import Candidates, Simulating, Storable
from bayesrank.selection.comparison import Comparison
from bayesrank.selection.evaluation import evaluate, served
from bayesrank.studies.fingerprints import fingerprint

#: A finished cell, as JSON can hold it.
Record = dict[str, Any]
_WORKERS = Workers()
_RESERVED = {"replication", "rank", "criterion", "choice", "true_rank", "error", "seed", *FORMATS}


def expand(grid: Any) -> tuple[dict[str, list[Any]], list[dict[str, Any]]]:
    """The study's dimensions with their labels, and the settings of each point, row by row."""
    if isinstance(grid, Mapping):
        if clash := _RESERVED & set(grid):
            raise InputError(
                f"{listing(sorted(clash))} cannot be a setting: the results use that name."
            )
        lists = {
            str(name): list(values)
            if isinstance(values, Iterable) and not isinstance(values, str)
            else [values]
            for name, values in grid.items()
        }
        points = [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]
        axes = {name: _labels(values) for name, values in lists.items()}
    elif isinstance(grid, Sequence) and all(isinstance(point, Mapping) for point in grid):
        points = [dict(point) for point in grid]
        axes = {
            "setting": [
                ", ".join(f"{name}={_text(value)}" for name, value in point.items())
                for point in points
            ]
        }
    else:
        raise InputError("`grid` must be a dict of lists, or a list of dicts of settings.")
    if not points or any(len(set(labels)) < len(labels) for labels in axes.values()):
        raise InputError(
            "`grid` must have at least one value for each setting, and no value twice."
        )
    return axes, points


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _text(value: Any) -> str:
    value = _plain(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_text, value))}]"
    text = str(getattr(value, "__qualname__", value))
    # A label also seeds its cells, so it must not hold an address, nor be shared by two lambdas.
    if " at 0x" in text or "<lambda>" in text:
        return f"{text.partition(' at 0x')[0].lstrip('<')} {fingerprint(value)[:6]}"
    return text


def _labels(values: list[Any]) -> list[Any]:
    plain = [_plain(value) for value in values]
    return plain if all(type(value) in (int, float) for value in plain) else list(map(_text, plain))


@dataclass(frozen=True)
class FromFit:
    """Data like a result's own, drawn from one of its fits."""

    family: Simulating
    rank: int

    def __call__(
        self, seed: np.random.Generator, n: int | None = None, fitted_rank: int | None = None
    ) -> tuple[Candidates, int]:
        rank = self.rank if fitted_rank is None else fitted_rank
        return self.family.simulate(self.family.fit(rank), seed, n or self.family.n), rank


def as_simulator(source: Any) -> Callable[..., Any]:
    """A function from settings and a ``seed`` to data."""
    if isinstance(source, Comparison):
        return FromFit(Simulating.of(source.store.models, "A study of a result"), source.rank)
    simulator = getattr(source, "simulated", source) if isinstance(source, type) else source
    if not callable(simulator):
        raise InputError(
            "The first argument must be a family such as br.RRR, a result of br.compare, or a "
            f"function that simulates data, not {type(source).__name__}."
        )
    return simulator


@dataclass(frozen=True)
class Plan:
    """A cell is one replication at one point of the grid. Its numbers depend on nothing else."""

    simulator: Callable[..., Any]
    points: list[dict[str, Any]]
    options: Options
    asked: bool  #: False if the criteria are the defaults, which a family need not all serve
    ranks: list[int] | None
    rules: Mapping[str, Callable[[Any], int]]
    seed: int

    def __post_init__(self) -> None:
        try:
            for point in self.points:
                inspect.signature(self.simulator).bind(seed=None, **point)
        except TypeError as error:
            raise InputError(
                f"The simulator must take `seed` and every setting of the grid: {error}."
            ) from None
        # A cell's seed follows its settings, so a larger grid repeats the cells of a smaller one.
        names = [
            json.dumps({k: _text(v) for k, v in point.items()}, sort_keys=True)
            for point in self.points
        ]
        vars(self)["_names"] = names

    def __call__(self, cell: tuple[int, int]) -> Record:
        try:
            with serial_blas:
                return {"cell": list(cell), **self._run(*cell)}
        except Exception as error:
            return failure(cell, f"{type(error).__name__}: {error}")

    def _draw(self, point: int, replication: int) -> tuple[Candidates, int, np.random.Generator]:
        rng = stream(self.seed, vars(self)["_names"][point], replication)
        drawn = self.simulator(seed=rng, **self.points[point])
        family, truth = (
            drawn if isinstance(drawn, tuple) else (drawn, getattr(drawn, "true_rank", None))
        )
        if not isinstance(family, Candidates) or truth is None:
            raise InputError(
                "A simulator must return a pair: a family with its data, and the true rank."
            )
        return family, truth, rng

    def _run(self, point: int, replication: int) -> Record:
        family, truth, rng = self._draw(point, replication)
        ranks = self.ranks and [rank for rank in self.ranks if rank in family.ranks]
        options = served(family, self.options, self.asked)
        out = evaluate(family, ranks, options, int(rng.bit_generator.random_raw() >> 1), _WORKERS)
        keys = (choice.key for name in options.criteria for choice in CRITERIA[name].choices)
        best = {key: int(out.best[key]) for key in keys if key in out.best}
        return {
            "true_rank": int(truth),
            "ranks": out.ranks,
            **({"model": family.settings()} if replication == 0 else {}),
            "best": best | {name: int(rule(family)) for name, rule in self.rules.items()},
            "columns": {name: values.tolist() for name, values in out.columns.items()},
        }

    def repeats(self, record: Record) -> bool:
        """Whether the simulator still gives a recorded cell's data, whatever it depends on."""
        name, plan = "loglik", replace(self, rules={})
        if name in record["columns"]:  # one fit tells, and the criteria need not be run again
            plan = replace(plan, options=Options(("bic",)), ranks=record["ranks"][:1])
        else:
            name = next(iter(record["columns"]))
        again = plan((record["cell"][0], record["cell"][1]))
        return again.get("true_rank") == record["true_rank"] and all(
            np.isclose(now, then, rtol=1e-7, equal_nan=True)
            for now, then in zip(again["columns"][name], record["columns"][name], strict=False)
        )

    def description(self) -> dict[str, Any]:
        """What was simulated, for the record."""
        simulator = getattr(self.simulator, "func", self.simulator)
        fixed = {
            name: _text(value) for name, value in getattr(self.simulator, "keywords", {}).items()
        }
        name = (
            f"rank {simulator.rank} of {simulator.family.title}"
            if isinstance(simulator, FromFit)
            else _text(simulator)
        )
        return {"simulator": name, "fixed": fixed, "ranks": self.ranks, "rules": list(self.rules)}

    def identity(self) -> dict[str, Any]:
        """Everything that the cells' numbers depend on."""
        return {
            # `repeats` sees any change in the arrays and objects that the simulator uses.
            "simulator": fingerprint(
                [fingerprint(self.simulator, False), _data_of(self.simulator)]
            ),
            "grid": fingerprint(self.points),
            "rules": fingerprint(self.rules),
            **self.options.as_json(),
            "ranks": self.ranks,
            "seed": self.seed,
            "version": __version__,
        }


def failure(cell: tuple[int, int], message: str) -> Record:
    """The record of a cell that gave no result."""
    return {"cell": list(cell), "error": message}


def _data_of(simulator: Any) -> Any:
    """A result that serves as the simulator is known by its data."""
    if not (isinstance(simulator, FromFit) and isinstance(simulator.family, Storable)):
        return None
    arrays = [array.values for array in simulator.family.to_dataset().values()]
    return arrays, simulator.family.settings(), simulator.rank
