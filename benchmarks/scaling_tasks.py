"""The timed tasks of `benchmarks.scaling`. It is run as a script, so any release can run it.

``python scaling_tasks.py TASK [LIMIT]`` prints the CPU seconds, with compiling left out. It gives
up after LIMIT seconds.
"""

import os
import signal
import sys
import time

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

import bayesrank as br

RULE = ["major" if hasattr(br.MDS, "from_table") else "lrt"]


def morse(small):
    path = os.path.join(os.environ["BAYESRANK_PEER_DATA"], "mds_morse_asymmetric.csv")
    table = pd.read_csv(path, index_col=0)
    return br.MDS(table.iloc[:14, :14] if small else table)


def objects(small):
    rng, count = np.random.default_rng(0), 12 if small else 500
    d = pdist(rng.standard_normal((count, 3)) * [1, 0.8, 0.6])
    return br.MDS(np.abs(d + rng.normal(0, 0.2, len(d))))


def triads(small):
    rng, (count, trials) = np.random.default_rng(0), (8, 400) if small else (60, 20_000)
    x = rng.standard_normal((count, 2)) * [1, 0.8]
    a, b, c = np.argsort(rng.random((trials, count)), axis=1)[:, :3].T
    gap = np.linalg.norm(x[b] - x[c], axis=1) - np.linalg.norm(x[a] - x[b], axis=1)
    return br.MDS.from_comparisons(np.c_[a, b, c, gap > rng.normal(0, 0.7, trials)])


#: name: (data, criteria)
TASKS = {
    "morse": (morse, RULE),
    "objects": (objects, RULE),
    "triads, default": (triads, None),
    "objects, default": (objects, None),
}

if __name__ == "__main__":
    make, criteria = TASKS[sys.argv[1]]
    options = {"criteria": criteria, "seed": 0, "progress": False, "cores": 1}
    br.compare(make(True), ranks=[1, 2, 3], resamples=19, draws=20, **options)
    start = time.process_time()

    def finish(*_):
        print(time.process_time() - start, flush=True)
        os._exit(0)

    if len(sys.argv) > 2:
        signal.signal(signal.SIGPROF, finish)
        signal.setitimer(signal.ITIMER_PROF, float(sys.argv[2]))
    br.compare(make(False), **options)
    finish()
