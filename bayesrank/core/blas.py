"""Holding BLAS to one thread, by threadpoolctl's rules and without disturbing the user's limits."""

import threading
from contextlib import ContextDecorator
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _limits_each_thread(library: Any) -> bool:
    """MKL, and OpenBLAS on OpenMP, have a limit for each thread. Others have one for all."""
    kind = library.internal_api, getattr(library, "threading_layer", None)
    return kind[0] == "mkl" or kind == ("openblas", "openmp")


class _Hold:
    """The first user sets a limit, and the last lifts it."""

    def __init__(self, each_thread: bool) -> None:
        self._each_thread, self._users = each_thread, 0
        self._before: list[tuple[Any, int]] = []

    def take(self) -> None:
        self._users += 1
        if self._users == 1:
            self._before = [
                (library, threads)
                for library in _controller().lib_controllers
                if _limits_each_thread(library) == self._each_thread
                and (threads := library.num_threads) != 1
            ]
            _set([(library, 1) for library, _ in self._before])

    def release(self) -> None:
        self._users -= 1
        if self._users == 0:  # a limit that the user has changed meanwhile is theirs
            _set([pair for pair in self._before if pair[0].num_threads == 1])


def _set(limits: list[tuple[Any, int]]) -> None:
    # The thread that sets OpenBLAS's limit owns it, and the others' calls are ignored, until that
    # thread leaves its outermost `with limit()`. This one limits no library, and only ends that.
    if limits:
        with _controller().select(user_api=[]).limit():
            for library, threads in limits:
                library.set_num_threads(threads)


class _ThreadsHold(_Hold, threading.local):
    """A `_Hold` for each thread."""


class _Serial(ContextDecorator):
    def __init__(self) -> None:
        self._lock, self._shared, self._own = threading.Lock(), _Hold(False), _ThreadsHold(True)

    def __enter__(self) -> None:
        with self._lock:
            self._shared.take()
            self._own.take()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._own.release()
            self._shared.release()


#: BLAS rounds differently on different numbers of threads, and a sampler amplifies that. Work
#: inside ``with serial_blas:`` gives the same numbers on any number of cores.
serial_blas = _Serial()
