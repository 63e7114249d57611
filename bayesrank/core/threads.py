"""Running independent jobs on threads, with a progress bar and a prompt Ctrl-C."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from bayesrank.core.blas import serial_blas as serial_blas
from bayesrank.core.errors import whole
from bayesrank.core.interrupts import raise_lost_interrupt
from bayesrank.core.progress import progress_bar

Item = TypeVar("Item")
Value = TypeVar("Value")
_local = threading.local()
_idle = ContextVar("idle", default=1)
#: A loop often stops after about 20 items, and each may hold a whole data set.
_MOST_AHEAD = 12


class lazy(Generic[Value]):
    """`functools.cached_property`, without the lock by which on Python 3.11 all instances wait
    for each other. Resamples compute their properties on several threads at once."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


def checkpoint() -> None:
    """Called between short steps of a long job: ends the job if its caller has given up."""
    raise_lost_interrupt()
    stop = getattr(_local, "stop", None)
    if stop is not None and stop.is_set():
        raise CancelledError


def count_cores(cores: int | None) -> int:
    """The number of threads asked for, or of the cores that this process may use."""
    if cores is not None:
        return whole("cores", cores, 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Workers:
    """How many threads to use, and whether to show progress."""

    cores: int = 1
    progress: bool = False

    def map(self, job: Callable[[Item], Value], items: Sequence[Item], title: str) -> list[Value]:
        """``job`` of each item, in order. An error or Ctrl-C stops every job and is raised."""
        with progress_bar(title, len(items), self.progress) as advance, serial_blas:
            if self.cores == 1 or len(items) == 1:
                values = []
                for item in items:
                    values.append(job(item))
                    advance(1)
                return values
            with _pool(self.cores) as pool:
                futures = [pool.submit(serial_blas(job), item) for item in items]
                for future in as_completed(futures):
                    future.result()
                    advance(1)
                return [future.result() for future in futures]

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Lets `ahead` use these threads, wherever the caller's own thread reaches it."""
        token = _idle.set(self.cores)
        try:
            yield
        finally:
            _idle.reset(token)


@contextmanager
def ahead(job: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[Iterator[Value]]:
    """``job`` of one item after another, for a loop that may stop at any of them.

    Threads that were `lent` work on the next few meanwhile. The items are made in order, on the
    caller's thread.
    """
    if (cores := min(_idle.get(), _MOST_AHEAD)) == 1:
        yield map(job, items)
        return

    def values() -> Iterator[Value]:
        futures: deque[Future[Value]] = deque()
        for item in items:
            futures.append(pool.submit(serial_blas(job), item))
            if len(futures) > cores + 1:
                yield futures.popleft().result()
        yield from (future.result() for future in futures)

    with serial_blas, _pool(cores) as pool:
        yield values()


def each(job: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
    """All the values of `ahead`."""
    with ahead(job, items) as values:
        return list(values)


@contextmanager
def _pool(cores: int) -> Iterator[ThreadPoolExecutor]:
    """Its jobs end at their next `checkpoint` when the block is left."""
    stop = threading.Event()

    def begin() -> None:
        _local.stop = stop
        _idle.set(1)

    pool = ThreadPoolExecutor(cores, initializer=begin)
    try:
        yield pool
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
