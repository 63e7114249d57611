"""A progress bar that keeps ticking while one long step runs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

_DELAY = 2.0


class _Compiling(event.Listener):
    """Counts the compilations under way."""

    depth = 0

    def on_start(self, _: Any) -> None:
        self.depth += 1

    def on_end(self, _: Any) -> None:
        self.depth -= 1


_compiling = _Compiling()
event.register("numba:compile", _compiling)


@contextmanager
def progress_bar(title: str, total: int, show: bool) -> Iterator[Callable[[int], object]]:
    """A bar on standard error, which appears after two seconds. It yields what advances it."""
    if not show:
        yield lambda _: None
        return
    steps: list[int] = []
    done = threading.Event()

    def watch() -> None:
        if done.wait(_DELAY):
            return
        from tqdm import tqdm

        layout = "{desc}: {elapsed}{postfix}" if total == 1 else None
        with tqdm(
            desc=title, total=total, initial=len(steps), leave=False, bar_format=layout
        ) as bar:
            while not done.wait(0.5):
                bar.n = len(steps)
                bar.set_postfix_str("compiling" if _compiling.depth else "")

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield steps.append
    finally:
        done.set()
        watcher.join()
