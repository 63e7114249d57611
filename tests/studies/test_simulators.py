"""Users' simulators, which must be recognised in another process and must reach the workers."""

import sys
import threading
import types
from functools import partial

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import bayesrank as br
from bayesrank.studies import execution
from bayesrank.studies.fingerprints import fingerprint
from tests.helpers import python

study = partial(br.study, replications=3, criteria=["bic"], seed=0, progress=False)


@pytest.mark.slow
def test_a_checkpoint_resumes_in_a_process_with_other_hashes_and_random_states(tmp_path):
    code = f"""
import bayesrank as br
from scipy import stats
signal = stats.norm(0, 3)

def simulate(seed, noise, kind):
    assert kind in {{"a", "b", "c", "d", "e"}}
    return br.PPCA(noise.rvs((30, 4), seed) + signal.rvs((30, 1), seed)), 1

grid = {{"noise": [stats.t(3), stats.t(9)], "kind": ["a"]}}
rules = {{"one": lambda family: int(signal.mean() in {{"x", "y", 0}})}}
print(br.study(simulate, grid, 2, ["bic"], rules=rules, checkpoint={str(tmp_path / "cells")!r}))
"""
    first, second = (python(code, PYTHONHASHSEED=seed).stdout for seed in (1, 2))
    assert first == second
    assert len((tmp_path / "cells").read_text().splitlines()) == 1 + 4


def test_different_settings_have_different_fingerprints():
    values = [stats.t(3), stats.t(4), stats.chi2(3), {1, 2}, {1, 3}, [1, 2], np.eye(2), -np.eye(2)]
    values += [stats.multivariate_normal([0, 0], cov) for cov in (np.eye(2), 2 * np.eye(2))]
    assert len(set(map(fingerprint, values))) == len(values)


def filling(seed, buffer):
    seed.standard_normal(out=buffer)
    return br.PPCA(buffer[:40]), 0


def test_a_simulator_may_change_a_large_array_in_place(tmp_path):
    simulate = partial(filling, buffer=np.zeros((40_000, 4)))
    here = study(simulate, jobs=1, checkpoint=tmp_path / "cells")
    xr.testing.assert_identical(study(simulate, jobs=2).data, here.data)
    xr.testing.assert_identical(study(simulate, checkpoint=tmp_path / "cells").data, here.data)


def test_a_simulator_that_cannot_be_pickled_is_refused_at_once_or_stays_here(monkeypatch):
    lock, calls = threading.Lock(), []

    def simulate(seed):
        with lock:
            calls.append(seed)
            return br.PPCA.simulated(seed=seed)

    with pytest.raises(br.InputError, match=r"cannot be pickled.*lock.*jobs=1"):
        study(simulate, jobs=2)
    assert not calls
    clock = iter(range(0, 10_000, 10))
    monkeypatch.setattr(execution, "time", types.SimpleNamespace(perf_counter=clock.__next__))
    assert study(simulate).failures.empty


def test_a_module_that_the_workers_lack_is_named(monkeypatch):
    module = types.ModuleType("only_here")
    exec("def simulate(seed): ...", vars(module))
    monkeypatch.setitem(sys.modules, "only_here", module)
    with pytest.raises(br.InputError, match="No module named 'only_here'"):
        study(module.simulate, jobs=2)
