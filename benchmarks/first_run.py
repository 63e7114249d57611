"""Reproduce the first runs in docs/command.md: ``python -m benchmarks.first_run [--write]``."""

import tempfile

import numpy as np

from benchmarks.pages import command, markdown
from benchmarks.timing import HEADER, ROOT, at_most, python, release, timed


def cold(package, family):
    """Seconds of the demo, from start to exit, with nothing compiled."""
    python("-m", "compileall", "-q", f"{package}/bayesrank")()  # as installing does
    with tempfile.TemporaryDirectory() as cache:
        arguments = "-P", "-m", "bayesrank", "demo", family
        return timed(python(*arguments, PYTHONPATH=str(package), NUMBA_CACHE_DIR=cache), 1, False)


def first_runs():
    rows = []
    for name in ("rrr", "ppca", "fa", "mds"):
        turns = [(cold(ROOT, name), cold(release(), name)) for _ in range(3)]
        rows.append(at_most(f"`bayesrank demo {name}`", *np.median(turns, axis=0), 0.5))
    return markdown(HEADER, rows)


if __name__ == "__main__":
    command(__doc__, "command.md", {"first_runs": first_runs})
