import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import bayesrank as br
from tests.helpers import ROOT, compare

study = partial(br.study, seed=0, progress=False, jobs=1)
GRID = {"n": [30, 200], "singular_values": [[1.0], [1.0, 0.5]]}


@pytest.fixture(scope="module")
def reference():
    return study(br.RRR, GRID, 20)


@pytest.mark.slow
def test_the_vignettes_study_has_the_reference_rates():
    simulate = partial(
        br.RRR.simulated,
        n_predictors=15,
        n_responses=10,
        singular_values=[1.2, 1, 0.8, 0.6, 0.4],
        noise=1.0,
        intercept=False,
    )
    rates = study(
        simulate, {"n": [50, 100, 200, 300, 500, 1000]}, 400, ["bic", "sbic"]
    ).hit_rates()["rate"]
    expected = np.array([[0, 0, 0.005, 0.025, 0.35, 1], [0, 0.06, 0.575, 0.95, 1, 0.995]])
    found = rates.sel(criterion=["bic", "sbic"]).T.values
    pooled = (200 * expected + 400 * found) / 600
    assert np.all(
        np.abs(found - expected) <= 3 * np.sqrt(pooled * (1 - pooled) * (1 / 200 + 1 / 400))
    )


def test_the_results_are_labelled_and_the_intervals_are_wilsons(reference):
    assert reference["sbic"].dims == ("n", "singular_values", "replication", "rank")
    row = reference.hit_rates().sel(n=30, singular_values="[1.0]", criterion="sbic")
    interval = stats.binomtest(round(float(row["rate"]) * 20), 20).proportion_ci(method="wilson")
    assert (float(row["low"]), float(row["high"])) == pytest.approx(interval)
    np.testing.assert_allclose(reference.frequencies().sum("rank"), 1)


@pytest.mark.parametrize(("kind", "count"), [("frequencies", 6), ("hit_rates", 1), ("qq", 12)])
def test_a_study_plots_itself(reference, kind, count):
    figure = reference.plot(kind)
    figure.canvas.draw()
    assert len(figure.axes) == count


def test_a_study_saves_and_loads(reference, tmp_path):
    reference.save(tmp_path / "study.nc")
    loaded = br.load(tmp_path / "study.nc")
    xr.testing.assert_equal(loaded.data, reference.data)
    assert repr(loaded) == repr(reference)


def test_the_numbers_belong_to_the_cell(reference):
    xr.testing.assert_identical(study(br.RRR, GRID, 20, jobs=2).data, reference.data)
    part = study(br.RRR, GRID | {"n": [200]}, 5).data
    xr.testing.assert_identical(part, reference.data.sel(n=[200], replication=range(5)))


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_numbers(reference):
    distributed = pytest.importorskip("distributed")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        xr.testing.assert_identical(
            study(br.RRR, GRID, 20, jobs=None, client=client).data, reference.data
        )


def test_a_failed_cell_is_recorded_and_counts_as_a_miss():
    result = study(br.RRR, {"n": [5, 300]}, 4, rules={"always three": lambda family: 3})
    rates = result.hit_rates()
    assert list(rates["failed"]) == [4, 0]
    assert list(rates["rate"].sel(criterion="always three")) == [0, 1]
    assert "too few" in result.failures.iloc[0]
    assert "4 failed" in repr(result)


def test_a_study_from_a_result_says_what_n_is_needed():
    result = compare(br.PPCA.simulated(400, 8, [4, 1], seed=0))
    found = study(result, {"n": [20, 400, 1600]}, 40)
    assert (found["true_rank"] == 2).all()
    assert found.sample_size(0.8).sel(criterion="lrt") == 400


def test_a_checkpoint_resumes_grows_and_survives_a_torn_line(reference, tmp_path):
    path = tmp_path / "cells.jsonl"
    study(br.RRR, GRID, 8, checkpoint=path)
    path.write_bytes(path.read_bytes()[:-40])
    xr.testing.assert_identical(
        study(br.RRR, GRID, 20, seed=None, checkpoint=path).data, reference.data
    )
    assert len(path.read_text().splitlines()) == 1 + 80


def with_noise(sd):
    return lambda seed, n: br.RRR.simulated(n, noise_sd=sd, seed=seed)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"seed": 1}, "seed"),
        ({"alpha": 0.1}, "alpha"),
        ({"grid": {"n": [60]}}, "grid"),
        ({"simulator": with_noise(2)}, "simulator"),
    ],
)
def test_a_checkpoint_from_other_settings_is_refused(tmp_path, change, name):
    settings = {
        "simulator": with_noise(1),
        "grid": {"n": [50]},
        "replications": 2,
        "checkpoint": tmp_path / "cells",
    }
    study(**settings)
    before = settings["checkpoint"].read_bytes()
    with pytest.raises(br.InputError, match=name):
        study(**settings | change)
    assert settings["checkpoint"].read_bytes() == before


def test_a_file_that_is_no_checkpoint_is_left_alone(tmp_path):
    (tmp_path / "notes").write_text("precious")
    with pytest.raises(br.InputError, match="not a study's checkpoint"):
        study(br.RRR, checkpoint=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "precious"


def deadly(seed, n):
    if n == 40:
        os._exit(1)
    return br.RRR.simulated(n, seed=seed)


@pytest.mark.slow
def test_a_cell_that_kills_its_worker_is_recorded():
    assert list(study(deadly, {"n": [40, 50]}, 1, ["bic"], jobs=2).hit_rates()["failed"]) == [1, 0]


def slow(seed, folder):
    (Path(folder) / f"{os.getpid()}.pid").touch()
    time.sleep(0.02)
    return br.RRR.simulated(50, seed=seed)


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGKILL")
@pytest.mark.slow
def test_a_study_survives_the_death_of_a_worker_and_then_of_itself(tmp_path):
    path, grid = tmp_path / "cells", {"folder": [str(tmp_path)]}
    code = (
        f"from tests.studies.test_study import *; "
        f"study(slow, {grid!r}, 300, ['sbic'], jobs=2, "
        f"checkpoint={str(path)!r})"
    )
    process = subprocess.Popen([sys.executable, "-c", code], cwd=ROOT, start_new_session=True)

    def cells():
        return path.read_bytes().count(b"\n") - 1 if path.exists() else 0

    try:
        wait_for(lambda: cells() > 20)
        os.kill(int(next(tmp_path.glob("*.pid")).stem), signal.SIGKILL)
        reached = cells()
        wait_for(lambda: cells() > reached + 40)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    assert cells() < 300
    resumed = study(slow, grid, 300, ["sbic"], checkpoint=path)
    xr.testing.assert_identical(resumed.data, study(slow, grid, 300, ["sbic"]).data)
    assert resumed.failures.empty


def test_a_simulator_that_changed_out_of_sight_is_refused(tmp_path, monkeypatch):
    def simulate(seed):
        return br.RRR.simulated(noise_sd=float(os.getenv("NOISE")), seed=seed)

    monkeypatch.setenv("NOISE", "-1")
    with pytest.raises(br.InputError, match="Every cell"):
        study(simulate, None, 2, checkpoint=tmp_path / "cells")
    monkeypatch.setenv("NOISE", "1")
    assert study(simulate, None, 2, checkpoint=tmp_path / "cells").failures.empty
    monkeypatch.setenv("NOISE", "2")
    with pytest.raises(br.InputError, match="no longer gives"):
        study(simulate, None, 2, checkpoint=tmp_path / "cells")
