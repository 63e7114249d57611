import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayesrank as br
from bayesrank.core.compat import arviz, group
from tests.helpers import compare


@pytest.mark.filterwarnings("ignore")
def test_arviz_plots_and_loo_accept_the_posterior(result):
    az, idata = arviz(), result.idata()
    assert group(idata, "posterior")["coefficients"].dims == (
        "chain",
        "draw",
        "predictor",
        "response",
    )
    az.plot_trace(idata, var_names=["singular_values"])
    (az.plot_ppc if hasattr(az, "plot_ppc") else az.plot_ppc_dist)(idata)
    assert az.loo(idata, pointwise=True).pareto_k.size == 60
    tempered = group(result.idata(2, tempered=True), "posterior")
    assert tempered.attrs["beta"] == pytest.approx(1 / np.log(60))
    assert float(tempered["loglik"].mean()) == pytest.approx(
        result.table.loc[2, "wbic"], abs=4 * float(tempered["loglik"].std()) / 20
    )


def test_what_a_user_does_to_the_outputs_does_not_change_the_result():
    result = compare(br.RRR.simulated(60, 4, 3, [1.5, 1], seed=0))
    expected = result.fit(1).coefficients
    result.table = result.table.sort_values("bic")
    result.fit(1).to_dataset()["coefficients"] *= 0
    result.idata(1, draws=8)
    pd.testing.assert_frame_equal(result.fit(1).coefficients, expected)
    assert group(result.idata(1), "posterior").sizes["draw"] == 500


def test_a_result_can_be_sent_to_another_process(result):
    copy = pickle.loads(pickle.dumps(result))
    assert repr(copy) == repr(result)
    xr.testing.assert_identical(
        *(group(r.idata(1, tempered=True), "posterior") for r in (copy, result))
    )
