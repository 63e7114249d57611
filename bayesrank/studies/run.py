"""`study`: which criterion to believe, at a given sample size and shape."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from typing import Any

from bayesrank.core.arrays import Seed, resolve_seed
from bayesrank.core.errors import InputError, whole
from bayesrank.core.interrupts import interruptible
from bayesrank.core.options import Options
from bayesrank.core.progress import progress_bar
from bayesrank.core.version import library_versions
from bayesrank.criteria import CHOICES, checked_names
from bayesrank.protocols.family import Family
from bayesrank.studies.checkpoint import Checkpoint
from bayesrank.studies.execution import run_cells
from bayesrank.studies.plan import Plan, as_simulator, expand
from bayesrank.studies.results import Study, assemble

MAX_CELLS = 2_000_000


def study(
    simulator: Any,
    grid: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    replications: int = 200,
    criteria: Iterable[str] | None = None,
    *,
    seed: Seed = None,
    ranks: Iterable[int] | None = None,
    rules: Mapping[str, Callable[[Family], int]] | None = None,
    jobs: int | None = None,
    client: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **options: Any,
) -> Study:
    """Simulate data sets, run the criteria on each, and count how often each is right.

    Parameters
    ----------
    simulator
        A family such as `RRR`, whose ``simulated`` is used. Or a function that takes ``seed`` (a
        NumPy generator) and the settings, and returns ``(family, true_rank)``. Or a `Result`,
        to draw data like its own from its fit; the settings are then ``n`` and ``fitted_rank``.
    grid
        ``{setting: values}`` for every combination, or a list of dicts of settings.
    replications
        Data sets at each point of the grid.
    rules
        More rules to score, each a function from a family with its data to a rank.
    jobs
        Worker processes. By default every core, once the study proves long enough to gain.
    client
        A ``dask.distributed.Client`` to run on instead.
    checkpoint
        A file that gets each finished cell. The same call resumes from it, also with more
        ``replications``.
    criteria, ranks, seed, progress, **options
        As for `compare`: ``alpha``, ``test``, ``resamples``, ``sampler``, ``mcse``, ``draws``,
        ``chains``. The default criteria are those of `compare` that sample nothing.
    """
    if unknown := set(options) - set(asdict(Options())):
        raise InputError(
            f"`{min(unknown)}` is not an option. The simulator's settings go in `grid`."
        )
    if clash := set(rules or ()) & set(CHOICES):
        raise InputError(f"A rule cannot be called {min(clash)!r}: that is a criterion's name.")
    axes, points = expand({} if grid is None else grid)
    count = whole("replications", replications, 1)
    if count * len(points) > MAX_CELLS:
        raise InputError(
            f"The study has {count * len(points):,} cells, and the limit is {MAX_CELLS:,}. This "
            f"grid allows {MAX_CELLS // len(points):,} replications."
        )
    saved = None if checkpoint is None else Checkpoint(checkpoint)
    if seed is None and saved is not None and saved.identity is not None:
        seed = saved.identity["seed"]
    chosen = None if ranks is None else [whole("ranks", rank) for rank in ranks]
    plan = Plan(
        as_simulator(simulator),
        points,
        Options(checked_names(criteria, sampled=False), **options),
        criteria is not None,
        chosen,
        dict(rules or {}),
        resolve_seed(seed),
    )
    workers = jobs if jobs in (None, -1) else whole("jobs", jobs, 1)

    with nullcontext(None) if saved is None else saved.appending(plan.identity()) as add:
        # A cell that failed is tried again: the cause may have passed.
        good = [record for record in (saved.records if saved else ()) if "error" not in record]
        if good and not all(
            map(plan.repeats, {record["cell"][0]: record for record in good}.values())
        ):
            raise InputError(
                "The simulator no longer gives the data in the checkpoint: it has changed, or it "
                "does not draw from `seed` alone. Name another file, or delete it to start again."
            )
        done = {tuple(record["cell"]): record for record in good}
        # Replications vary slowest, so that a partial run has some of every setting.
        cells = [(point, index) for index in range(count) for point in range(len(points))]
        due = [cell for cell in cells if cell not in done]
        with progress_bar("Study", len(due), progress) as advance, interruptible():
            for record in run_cells(plan, due, workers, client):
                done[tuple(record["cell"])] = record
                if add is not None:
                    add(record)
                advance(1)
    records = [done[cell] for cell in cells]
    if all("error" in record for record in records):
        raise InputError(f"Every cell of the study failed. The first: {records[0]['error']}")
    settings = {
        "options": plan.options.as_json(),
        **plan.description(),
        "models": [done[point, 0].get("model") for point in range(len(points))],
        "seed": plan.seed,
        "grid": list(axes),
        "versions": library_versions(plan.options.sampler == "nuts"),
    }
    return Study(assemble(axes, count, records), settings)
