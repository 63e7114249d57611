"""Timers, and the rows of a table of ratios."""

import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parent.parent
#: Real data that are not ours to distribute: tables with peers' answers, and with designed ranks.
PEER_DATA = Path(os.environ.get("BAYESRANK_PEER_DATA", ROOT.parent / "shared" / "data"))
REAL = PEER_DATA.parent / "real"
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


def peak_memory(code):
    """The most bytes that a new process holds while it runs ``code``, under Linux."""
    report = "import resource; print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    return 1024 * int(python("-c", f"{code}\n{report}")().stdout.split()[-1])


@cache
def release(commit="9b4d525"):
    """A folder with the package of an earlier release, by default 0.2.0, for ``PYTHONPATH``."""
    folder = Path(tempfile.gettempdir()) / f"bayesrank-{commit}"
    if not folder.exists():
        archive = ["git", "archive", f"--prefix={folder.name}/", commit, "bayesrank"]
        packed = subprocess.run(archive, cwd=ROOT, check=True, capture_output=True).stdout
        subprocess.run(["tar", "-x", "-C", folder.parent], input=packed, check=True)
    return str(folder)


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
