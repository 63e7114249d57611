"""Running cells in this process, on local cores or on a dask cluster."""

from __future__ import annotations

import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from functools import partial
from typing import Any

import cloudpickle
import joblib

from bayesrank.core.errors import InputError
from bayesrank.studies.plan import Plan, Record, failure

Cell = tuple[int, int]
#: Starting workers takes a second or two, so less work than this is not worth it.
_WORTH_WORKERS = 4.0
_DIED = "The worker died each time it ran this cell. It may have run out of memory."


def run_cells(plan: Plan, cells: list[Cell], jobs: int | None, client: Any) -> Iterator[Record]:
    """The record of every cell, in any order. joblib's own dask backend counts as a client."""
    client = client or getattr(joblib.parallel.get_active_backend()[0], "client", None)
    if client is not None:
        _check_travels(plan, lambda sent: client.submit(_arrival, sent, pure=False).result())
        return _on_cluster(plan, cells, client)
    if jobs is None or joblib.effective_n_jobs(jobs) == 1:
        return _here(plan, cells, may_move=jobs is None and joblib.cpu_count() > 1)
    _check_travels(plan, partial(_arrival_at_worker, jobs))
    return _on_workers(plan, cells, jobs)


def _check_travels(plan: Plan, send: Callable[[bytes], str | None]) -> None:
    """Refuse a plan that no worker can get. Later that would look like a worker's death."""
    advice = "Run the study in this process with jobs=1 and no client, or"
    try:
        sent = cloudpickle.dumps(plan)
    except Exception as error:
        raise InputError(
            f"The simulator, a setting or a rule cannot be pickled for the workers ({error}). "
            f"{advice} create that object inside the function."
        ) from error
    if fault := send(sent):
        raise InputError(
            f"A worker cannot load the simulator, a setting or a rule ({fault}). {advice} install "
            "its module where the workers can import it."
        )


def _arrival(sent: bytes) -> str | None:
    """In a worker: why what this study has just pickled cannot be loaded, if it cannot."""
    try:
        pickle.loads(sent)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def _arrival_at_worker(jobs: int, sent: bytes) -> str | None:
    # One for each worker, so that they do their imports side by side.
    trials = [joblib.delayed(_arrival)(sent)] * joblib.effective_n_jobs(jobs)
    return max((fault for fault in _pool(jobs)(trials) if fault), default=None)


def _pool(jobs: int) -> Any:
    """joblib keeps its workers for as long as these arguments stay the same."""
    # Large arrays are mapped, and by default could not be changed in place.
    return joblib.Parallel(jobs, return_as="generator_unordered", mmap_mode="c")


def _here(plan: Plan, cells: list[Cell], may_move: bool) -> Iterator[Record]:
    """Run cells one by one and, if that proves slow, hand the rest to every core."""
    started = 0.0
    for done, cell in enumerate(cells):
        yield plan(cell)
        # The first cell may compile, so it is not timed.
        started = started or time.perf_counter()
        spent = time.perf_counter() - started
        if may_move and spent > 0.3 and spent * (len(cells) - done) > _WORTH_WORKERS * done:
            try:
                _check_travels(plan, partial(_arrival_at_worker, -1))
            except InputError:  # nobody asked for workers, so the study stays here
                may_move = False
                continue
            yield from _on_workers(plan, cells[done + 1 :], -1)
            return


def _on_workers(plan: Plan, cells: list[Cell], jobs: int) -> Iterator[Record]:
    """If a worker dies, the cells that it may have held are run alone, to find a guilty one."""
    pending = dict.fromkeys(cells)
    while pending:
        try:
            for record in _parallel(plan, list(pending), jobs):
                del pending[tuple(record["cell"])]
                yield record
        except BrokenExecutor:
            for cell in list(pending)[: 2 * joblib.effective_n_jobs(jobs)]:
                del pending[cell]
                yield _alone(plan, cell, jobs)


def _parallel(plan: Plan, cells: list[Cell], jobs: int) -> Iterator[Record]:
    return _pool(jobs)(joblib.delayed(plan)(cell) for cell in cells)


def _alone(plan: Plan, cell: Cell, jobs: int) -> Record:
    for _ in range(2):
        try:
            (record,) = _parallel(plan, [cell], jobs)
        except BrokenExecutor:
            continue
        return record
    return failure(cell, _DIED)


def _batch(plan: Plan, cells: list[Cell]) -> list[Record]:
    return [plan(cell) for cell in cells]


def _on_cluster(plan: Plan, cells: list[Cell], client: Any) -> Iterator[Record]:
    """dask reruns the work of a lost worker itself, and gives up on a batch that keeps killing."""
    from distributed import KilledWorker, as_completed

    size = min(max(len(cells) // (100 * max(sum(client.nthreads().values()), 1)), 1), 50)
    pending, held = as_completed(), dict[Any, list[Cell]]()

    def submit(batches: list[list[Cell]]) -> None:
        futures = client.map(partial(_batch, plan), batches, pure=False)
        held.update(zip(futures, batches, strict=True))
        pending.update(futures)

    try:
        submit([cells[start : start + size] for start in range(0, len(cells), size)])
        for future in pending:
            batch = held.pop(future)
            try:
                yield from future.result()
            except KilledWorker:
                if len(batch) == 1:
                    yield failure(batch[0], _DIED)
                else:
                    submit([[cell] for cell in batch])
    finally:
        client.cancel(list(held))
