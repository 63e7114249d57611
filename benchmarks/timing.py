"""Timers, and the rows of a table of ratios."""

import os
import subprocess
import sys
import time

import numpy as np

HEADER = ["Task", "bayesrank", "Baseline", "Ratio", "Target"]


def timed(job, repeats=5, warm=True, clock=time.perf_counter):
    """The median seconds of ``job``, after one run that is not counted."""
    if warm:
        job()
    seconds = []
    for _ in range(repeats):
        start = clock()
        job()
        seconds.append(clock() - start)
    return float(np.median(seconds))


def python(*arguments, **environment):
    """A job that runs a new Python process."""
    command = [sys.executable, *map(str, arguments)]
    return lambda: subprocess.run(
        command, env=os.environ | environment, check=True, capture_output=True
    )


def duration(seconds):
    if seconds < 1e-3:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:,.1f} s"


def faster(task, ours, theirs, target):
    ratio = theirs / ours
    shown = f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.2f}"
    return [
        task,
        duration(ours),
        duration(theirs),
        f"{shown}× faster",
        f"≥ {target}" + " (missed)" * bool(ratio < target),
    ]


def at_most(task, ours, theirs, target, show=duration):
    ratio = ours / theirs
    return [
        task,
        show(ours),
        show(theirs),
        f"{ratio:.2f}× the cost",
        f"≤ {target}" + " (missed)" * bool(ratio > target),
    ]
