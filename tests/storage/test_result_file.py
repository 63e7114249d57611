import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayesrank as br
from bayesrank.core.compat import arviz, group
from tests.helpers import FILES


def test_the_file_opens_in_xarray_and_in_arviz(result, tmp_path):
    result.save(tmp_path / "run.nc")
    tree = xr.load_datatree(tmp_path / "run.nc", engine="h5netcdf")
    assert tree.attrs["bayesrank_format"] == 2
    assert json.loads(tree.attrs["bayesrank"])["rank"] == result.rank
    np.testing.assert_array_equal(tree["criteria"]["wbic"], result.table["wbic"])
    np.testing.assert_array_equal(tree["ranks/1/fit"]["coefficients"], result.fit(1).coefficients)
    posterior = group(arviz().from_netcdf(tmp_path / "run.nc"), "posterior")
    np.testing.assert_array_equal(
        posterior["coefficients"], group(result.idata(), "posterior")["coefficients"]
    )


def test_a_file_holds_what_loo_needs_and_loading_draws_the_rest(result, tmp_path):
    result.save(tmp_path / "run.nc")
    az, ours = arviz(), result.idata()
    saved, loaded = az.from_netcdf(tmp_path / "run.nc"), br.load(tmp_path / "run.nc").idata()
    assert "posterior_predictive" not in saved
    first, second = (az.loo(each, pointwise=True).pareto_k for each in (saved, ours))
    np.testing.assert_allclose(first, second, atol=1e-3)
    for name in ("log_likelihood", "posterior_predictive", "log_prior"):
        xr.testing.assert_allclose(group(loaded, name), group(ours, name))


def test_temperatures_that_were_drawn_are_saved(result, tmp_path):
    curves = result.temperatures
    result.save(tmp_path / "run.nc")
    loaded = br.load(tmp_path / "run.nc")
    assert set(loaded.store.curves) == set(result.table.index)
    pd.testing.assert_frame_equal(loaded.temperatures, curves)


def test_a_first_format_file_keeps_every_group_as_it_was_saved():
    tree = xr.load_datatree(FILES / "format-1-rrr.nc", engine="h5netcdf")
    loaded = br.load(FILES / "format-1-rrr.nc")
    for name in ("posterior", "log_likelihood", "posterior_predictive"):
        for variable, array in group(loaded.idata(), name).items():
            np.testing.assert_array_equal(array, tree[name][variable])
    np.testing.assert_array_equal(loaded.temperatures["loglik"], tree["temperatures"]["loglik"])


def test_a_loaded_result_saves_again_and_predicts(result, tmp_path):
    result.save(tmp_path / "run.nc")
    br.load(tmp_path / "run.nc").save(tmp_path / "run.nc")
    loaded = br.load(tmp_path / "run.nc")
    pd.testing.assert_frame_equal(
        loaded.fit().predict(np.eye(4)), result.fit().predict(np.eye(4)), check_column_type=False
    )
    assert repr(loaded) == repr(result)


@pytest.mark.parametrize("path", sorted(FILES.glob("format-*.nc")), ids=lambda path: path.name)
def test_files_of_every_released_format_still_open(path):
    loaded = br.load(path)
    assert repr(loaded) + "\n" == path.with_suffix(".txt").read_text("utf-8")
    if isinstance(loaded, br.Result):
        assert loaded.store.models.loglik(loaded.rank) == pytest.approx(
            loaded.fit().loglik, abs=1e-4
        )
        assert all(
            "loglik" in group(loaded.idata(rank), "posterior") for rank in loaded.table.index
        )


def test_a_failed_save_leaves_the_old_file(result, tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError("disk full")

    (tmp_path / "run.nc").write_text("precious")
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(OSError, match="disk full"):
        result.save(tmp_path / "run.nc")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("run.nc", "precious")
    ]


def test_other_files_and_newer_formats_are_refused(tmp_path):
    (tmp_path / "text.nc").write_text("hello")
    xr.Dataset(attrs={"bayesrank_format": 99}).to_netcdf(tmp_path / "new.nc", engine="h5netcdf")
    for name, message in [
        ("text.nc", "not a file that bayesrank saved"),
        ("new.nc", "Upgrade"),
        ("none.nc", "no file"),
    ]:
        with pytest.raises(br.InputError, match=message):
            br.load(tmp_path / name)
