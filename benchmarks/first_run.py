"""Reproduce the first runs in docs/command.md: ``python -m benchmarks.first_run [--write]``."""

import os
import tempfile

from benchmarks.pages import command, markdown
from benchmarks.timing import HEADER, ROOT, at_most, python, release, timed


def children():
    spent = os.times()
    return spent.children_user + spent.children_system


def cold(package, family):
    """Processor seconds of the demo, from start to exit, with nothing compiled."""
    python("-m", "compileall", "-q", f"{package}/bayesrank")()  # as installing does
    with tempfile.TemporaryDirectory() as cache:
        arguments = "-P", "-m", "bayesrank", "demo", family
        job = python(*arguments, PYTHONPATH=str(package), NUMBA_CACHE_DIR=cache)
        return timed(job, 1, warm=False, clock=children)


def first_runs():
    rows = [
        at_most(f"`bayesrank demo {name}`", cold(ROOT, name), cold(release(), name), 0.5)
        for name in ("rrr", "ppca", "fa", "mds")
    ]
    return markdown(HEADER, rows)


if __name__ == "__main__":
    command(__doc__, "command.md", {"first_runs": first_runs})
