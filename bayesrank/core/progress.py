"""One display of progress for a whole job, which keeps ticking while a long step runs."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TextIO

#: Seconds until anything is shown, between redraws, and of a wait that is worth advice.
_DELAY, _TICK, _LONG = 2.0, 0.5, 10.0
#: A stage often has further steps that nobody foresaw, so each gets this share of what is left.
_STEP_SHARE = 0.7
#: Turns the library's words into those of the user's interface.
wording: ContextVar[Callable[[str], str]] = ContextVar("wording", default=str)
_current: ContextVar["Job | None"] = ContextVar("job", default=None)
_compilations: list[None] = []


@contextmanager
def compiling() -> Iterator[None]:
    """Marks time that says nothing of how long the rest of a job will take."""
    _compilations.append(None)
    try:
        yield
    finally:
        _compilations.pop()


@dataclass
class _Step:
    title: str
    total: int
    start: float
    width: float
    done: int = 0

    def advance(self, count: int) -> None:
        self.done += count


class Job:
    """How far a job is, from 0 to 1, and what there is to say about it."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.news: list[str] = []  #: each is shown once, if the job lasts
        self.advice = ""  #: shown once, if the job proves long
        self.step: _Step | None = None
        self._reached, self._end, self._share = 0.0, 1.0, 1.0
        self._worked = 0.0

    def stage(self, start: float, end: float) -> None:
        """The steps that follow make up this part of the job."""
        self._reached, self._end, self._share = start, end, _STEP_SHARE

    @contextmanager
    def stepping(self, title: str, total: int) -> Iterator[Callable[[int], object]]:
        step = _Step(title, total, self._reached, self._share * (self._end - self._reached))
        self.step = step
        try:
            yield step.advance
        finally:
            self._reached, self.step = step.start + step.width, None

    def fraction(self) -> float:
        step = self.step
        return step.start + step.width * step.done / max(step.total, 1) if step else self._reached

    def left(self) -> float | None:
        """Seconds to go at the pace so far, once there is a pace."""
        done = self.fraction()
        return self._worked * (1 - done) / done if done > 0 and self._worked >= 1 else None

    def status(self, elapsed: float) -> str:
        step, left = self.step, self.left()
        parts = [_duration(elapsed)]
        if _compilations:
            parts.append("compiling, for this first run only")
        elif left is not None:
            parts.append(f"about {_duration(max(left, 1))} left")
        if step and (step.title != self.title or step.total > 1):
            parts.append(step.title + f" {step.done:,}/{step.total:,}" * (step.total > 1))
        return ", ".join(parts)

    def watch(self, done: threading.Event, stream: TextIO, worded: Callable[[str], str]) -> None:
        """Show the job until it is done. A broken stream ends the display, and not the job."""
        started = last = time.monotonic()
        with suppress(OSError, ValueError), _display(self.title, stream) as (say, draw):
            while not done.wait(min(_TICK, _DELAY)):
                now = time.monotonic()
                self._worked += 0 if _compilations else now - last
                last, elapsed = now, now - started
                if elapsed < _DELAY:
                    continue
                while self.news:
                    say(worded(self.news.pop(0)))
                if self.advice and elapsed + (self.left() or 0) > _LONG:
                    say(worded(self.advice))
                    self.advice = ""
                draw(self.fraction(), self.status(elapsed), elapsed)


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


@contextmanager
def _display(
    title: str, stream: TextIO
) -> Iterator[tuple[Callable[[str], None], Callable[[float, str, float], None]]]:
    """A way to print a line, and a way to show the state: as a bar, or in a log as rare lines."""
    redraws = stream.isatty() or type(stream).__module__.startswith("ipykernel")
    bar, due = None, 0.0

    def say(line: str) -> None:
        if bar is not None:
            bar.clear()
        print(line, file=stream, flush=True)

    def draw(fraction: float, status: str, elapsed: float) -> None:
        nonlocal bar, due
        if redraws:
            from tqdm import tqdm

            if bar is None:
                layout = "{desc}: {percentage:3.0f}%|{bar:20}|{unit}"
                bar = tqdm(None, title, 1, False, stream, unit="", bar_format=layout)
            bar.n, bar.unit = fraction, f" {status}"
            bar.refresh()
        elif elapsed >= due:
            say(f"{title}: {fraction:.0%}, {status}")
            due = elapsed + min(max(elapsed, _LONG), 600)

    try:
        yield say, draw
    finally:
        if bar is not None:
            bar.close()


@contextmanager
def whole_job(title: str, show: bool) -> Iterator[Job]:
    """One display on standard error for every `progress_bar` inside. It waits for two seconds."""
    job, done = Job(title), threading.Event()
    if not show or sys.stderr is None:
        yield job
        return
    watcher = threading.Thread(None, job.watch, args=(done, sys.stderr, wording.get()), daemon=True)
    token = _current.set(job)
    try:
        watcher.start()
        yield job
    finally:
        _current.reset(token)
        done.set()
        if watcher.is_alive():
            watcher.join()


@contextmanager
def progress_bar(title: str, total: int, show: bool) -> Iterator[Callable[[int], object]]:
    """A step of the job under way, or else a job of its own. It yields what advances it."""
    job = _current.get()
    if not show or (job is not None and job.step is not None):
        yield lambda _: None
    elif job is not None:
        with job.stepping(title, total) as advance:
            yield advance
    else:
        with whole_job(title, show) as job, job.stepping(title, total) as advance:
            yield advance
