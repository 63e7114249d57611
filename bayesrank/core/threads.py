"""Running independent jobs on threads, with a progress bar and a prompt Ctrl-C."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from bayesrank.core.blas import serial_blas as serial_blas
from bayesrank.core.errors import whole
from bayesrank.core.interrupts import raise_lost_interrupt
from bayesrank.core.progress import progress_bar

Item = TypeVar("Item")
Value = TypeVar("Value")
_local = threading.local()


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
            with self._pool() as pool:
                futures = [pool.submit(serial_blas(job), item) for item in items]
                for future in as_completed(futures):
                    future.result()
                    advance(1)
                return [future.result() for future in futures]

    @contextmanager
    def ahead(
        self, job: Callable[[Item], Value], items: Iterator[Item]
    ) -> Iterator[Callable[[], Value]]:
        """A function that gives ``job`` of the next item, while the threads work on later ones.

        The items are endless and are made on the caller's thread, so they come in one order.
        """
        if self.cores == 1:
            yield lambda: job(next(items))
            return
        with serial_blas, self._pool() as pool:
            futures: deque[Future[Value]] = deque()

            def following() -> Value:
                while len(futures) <= self.cores + 1:
                    futures.append(pool.submit(serial_blas(job), next(items)))
                return futures.popleft().result()

            yield following

    @contextmanager
    def _pool(self) -> Iterator[ThreadPoolExecutor]:
        """Its jobs end at their next `checkpoint` when the block is left."""
        stop = threading.Event()
        pool = ThreadPoolExecutor(self.cores, initializer=setattr, initargs=(_local, "stop", stop))
        try:
            yield pool
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
