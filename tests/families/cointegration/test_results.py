"""The posterior, saving, the report, studies and the command."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayesrank as br
from bayesrank.bayes.convergence import mean_with_error
from bayesrank.command import main
from bayesrank.core.compat import arviz, group
from tests.helpers import assert_within_error, compare, has_note

NAMES = ["money", "$income$", "<rate>"]


@pytest.fixture(scope="module")
def table():
    values = br.Cointegration.simulated(120, 3, [0.6], short_run=0.3, seed=2).to_dataset()["Y"]
    index = pd.period_range("1990Q1", periods=120, freq="Q")
    return pd.DataFrame(values.values * [1, 100, 0.05] + [10, 0, 3], index, NAMES)


@pytest.fixture(scope="module")
def result(table):
    oil = pd.Series(np.random.default_rng(0).standard_normal(120), table.index, name="oil")
    return compare(br.Cointegration(table, 2, "restricted_trend", 4, oil), None)


def test_criteria_whose_theory_fails_are_left_out_with_the_reason(table, result):
    assert not {"sbic", "wbic"} & set(result.table)
    assert has_note(result, "Left out: sBIC and WBIC", "unit root")
    with pytest.raises(br.InputError, match="unit root"):
        compare(br.Cointegration(table), ["wbic"])


def test_fits_and_draws_have_the_log_likelihood_that_they_report(result):
    for rank in result.table.index:
        fit, idata = result.fit(rank), result.idata(rank, draws=8)
        posterior = result.store.models.posterior(rank)
        assert posterior.pointwise(fit.plain()).sum() == pytest.approx(fit.loglik)
        pointwise = group(idata, "log_likelihood")["change"].sum("time")
        np.testing.assert_allclose(pointwise, group(idata, "posterior")["loglik"])


def test_the_posterior_is_healthy_and_close_to_the_asymptotic_law():
    result = compare(br.Cointegration.simulated(1000, 3, [0.5, 0.3], seed=0), ["bic"])
    fit, idata = result.fit(), result.idata()
    assert arviz().summary(idata, var_names=["adjustment"])["r_hat"].astype(float).max() < 1.03
    for name in ("vectors", "adjustment"):
        draws, errors = group(idata, "posterior")[name], fit.values(f"{name}_se")
        assert np.all(
            np.abs(draws.mean(["chain", "draw"]) - fit.values(name)) <= 0.4 * errors + 1e-9
        )
        np.testing.assert_allclose(draws.std(["chain", "draw"]), errors, rtol=0.15, atol=1e-9)


def loglik_of(idata):
    return mean_with_error(group(idata, "posterior")["loglik"].values)


@pytest.mark.slow
def test_the_kernel_agrees_with_the_pymc_model_and_the_textbook_one(table):
    from models.cointegration import cointegration

    family = br.Cointegration(table, 2)
    kernel, nuts = (compare(family, ["bic"], ranks=[1], sampler=s) for s in ("auto", "nuts"))
    assert_within_error(loglik_of(kernel.idata()), loglik_of(nuts.idata()))
    ours, theirs = (
        group(r.idata(), "posterior")["adjustment"].values[..., 0] for r in (kernel, nuts)
    )
    for j in range(3):
        assert_within_error(mean_with_error(ours[..., j]), mean_with_error(theirs[..., j]))
    evidence = compare(family, ["evidence"], ranks=[1], mcse=0.1).table.loc[1]
    textbook = br.evidence(cointegration(table.values, 1), seed=0, mcse=0.15, progress=False)
    assert_within_error(
        (textbook.value, textbook.mcse), evidence[["evidence", "evidence_mcse"]].values
    )


def test_the_evidence_picks_a_clear_rank_whatever_the_units(table):
    first, second = (
        compare(br.Cointegration(each, 2), ["evidence"], mcse=0.3)
        for each in (table, table * [1, 1e6, 1])
    )
    assert first.rank == second.rank == 1
    moved = second.table["evidence"] + 118 * np.log(1e6)
    assert_within_error(
        (first.table["evidence"], first.table["evidence_mcse"]),
        (moved, second.table["evidence_mcse"]),
    )


def test_a_saved_result_loads_whole_and_can_draw_more(result, tmp_path):
    result.save(tmp_path / "run.nc")
    loaded = br.load(tmp_path / "run.nc")
    assert repr(loaded) == repr(result)
    assert loaded.settings == result.settings
    xr.testing.assert_identical(loaded.fit().to_dataset(), result.fit().to_dataset())
    ours, theirs = (group(r.idata(2, draws=20), "posterior")["loglik"] for r in (loaded, result))
    np.testing.assert_allclose(ours, theirs)
    assert loaded.plot("relations").axes[0].lines
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_the_plot_shows_each_relation_under_its_formula(result):
    figure = result.plot("relations", rank=2)
    figure.canvas.draw()
    for ax, (_, relation) in zip(figure.axes, result.fit(2).relations.items(), strict=True):
        np.testing.assert_array_equal(ax.lines[0].get_ydata(), relation)
    assert "$income$" in figure.axes[1].get_title("left")


def test_the_report_has_the_relations_and_cites_its_methods(result, tmp_path):
    result.report(tmp_path / "run.html")
    page = (tmp_path / "run.html").read_text("utf-8")
    for words in (
        "Cointegrating vectors",
        "Adjustment speeds",
        "Econometric Reviews",
        "&lt;rate&gt;",
    ):
        assert words in page


def test_studies_run_on_the_simulator_and_on_a_result(result):
    options = {"seed": 0, "jobs": 1, "progress": False, "resamples": 39}
    for source, grid in (br.Cointegration, {"n": [400]}), (result, {"n": [300]}):
        choices = br.study(source, grid, 12, **options).data["choice"].sel(criterion="major")
        assert (choices == (2 if source is br.Cointegration else 1)).mean() >= 0.75


def test_the_command_reads_dates_in_any_order_and_agrees_with_the_library(table, tmp_path, capsys):
    dated = table.assign(year=table.index.year, quarter=table.index.quarter, oil=np.sin(range(120)))
    dated[::-1].to_csv(path := tmp_path / "series.csv", index=False)
    options = "--lags 2 --seasons 4 --exog oil --deterministic constant --json --fit --quiet"
    main(["coint", str(path), *options.split()])
    printed = json.loads(capsys.readouterr().out)
    family = br.Cointegration(table, 2, "constant", 4, dated["oil"])
    assert printed["rank"] == 1
    assert printed["table"][0]["lr_saturated"] == pytest.approx(family.saturated_test(0).statistic)
    assert [row["label"] for row in printed["fit"]["cointegrating vectors"]] == NAMES
