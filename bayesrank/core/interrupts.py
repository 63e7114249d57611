"""Ctrl-C and termination, where libraries would lose them or be damaged by them."""

import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

Value = TypeVar("Value")
_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_raised: list[BaseException] = []


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def interruptible() -> Iterator[None]:
    """Ctrl-C inside ends the block as what it is, even if something swallowed or disguised it.

    Python ignores an exception in a finaliser or in a callback from C, and LLVM and HDF5 have many.
    """
    previous = signal.getsignal(signal.SIGINT) if _in_main_thread() else None
    if not callable(previous):
        yield
        return

    def record(number: int, frame: Any) -> None:
        try:
            previous(number, frame)
        except BaseException as interrupt:
            _raised.append(interrupt)
            raise

    signal.signal(signal.SIGINT, record)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        raise_lost_interrupt()


def raise_lost_interrupt() -> None:
    """Raise any Ctrl-C that `interruptible` has seen."""
    if _raised and _in_main_thread():
        interrupt = _raised[0]
        _raised.clear()
        raise interrupt from None


@contextmanager
def on_termination(tidy: Callable[[], object]) -> Iterator[None]:
    """Call ``tidy`` before a signal ends the process, which otherwise runs no ``finally``."""

    def end(number: int, _: Any) -> None:
        tidy()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    with ExitStack() as undo:
        for number in _ENDINGS if _in_main_thread() else ():
            if signal.getsignal(number) == signal.SIG_DFL:
                undo.callback(signal.signal, number, signal.signal(number, end))
        yield


def sheltered(work: Callable[[], Value]) -> Value:
    """``work()``, on a thread that Ctrl-C cannot break into. The caller gets it at once.

    For work with no outside effect, in a library that an interrupt would leave holding its locks.
    """
    pool = ThreadPoolExecutor(1)
    try:
        future = pool.submit(work)
        while wait([future], 0.2).not_done:  # on Windows an endless wait is deaf to Ctrl-C
            pass
        return future.result()
    finally:
        pool.shutdown(wait=False)
