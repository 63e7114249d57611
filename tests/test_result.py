import json
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayesrank as br
from bayesrank.bayes.convergence import ess, mean_with_error, r_hat
from bayesrank.core.compat import arviz, group
from tests.helpers import compare, has_note

DATA = Path(__file__).parent / "data"
AWKWARD = ["<b>", "$x$", "a/b", "größe", r"$\nope{$"]


@pytest.fixture(scope="module")
def result():
    return compare(br.RRR.simulated(60, 4, 3, [1.5, 1], seed=0), None)


@pytest.fixture(scope="module")
def awkward():
    data = br.FactorAnalysis.simulated(200, 5, [0.9], seed=0).sample.data
    rows = pd.MultiIndex.from_product(
        [["x", "y"], pd.period_range("2020-01", periods=100, freq="M")]
    )
    return compare(
        br.FactorAnalysis(
            pd.DataFrame(data, rows, AWKWARD).assign(**{"<i>": data[:, 0] + data[::-1, 1] / 100})
        ),
        None,
    )


def test_the_printout(vignette):
    printed = repr(
        compare(br.RRR(*vignette, noise=1.0, intercept=False), ["bic", "sbic"], ranks=range(2, 6))
    )
    assert printed + "\n" == (DATA / "printout.txt").read_text("utf-8")


def test_the_table_has_the_columns_that_were_asked_for(result):
    assert list(result.table) == [
        *("loglik", "n_params", "bic", "sbic", "sbic_prob", "wbic", "wbic_mcse"),
        *("lr_next", "p_next", "p_next_chi2", "lr_saturated", "df_saturated", "p_saturated"),
    ]
    assert set(result.best) == {"bic", "sbic", "wbic", "lrt", "lrt_saturated"}
    assert result.rank == result.best["lrt"]
    assert list(compare(result.store.models, ["bic"]).table) == ["loglik", "n_params", "bic"]


def test_ranks_limit_what_is_shown_and_not_the_numbers(result):
    part, columns = (
        compare(result.store.models, ranks=[3, 1]),
        ["loglik", "sbic", "lr_next", "p_next"],
    )
    pd.testing.assert_frame_equal(part.table[columns], result.table.loc[[1, 3], columns])
    assert has_note(
        compare(result.store.models, ranks=[0, 1]), "largest rank tried", "more `ranks`"
    )


def test_a_run_without_a_seed_records_the_one_that_repeats_it(result):
    first = compare(result.store.models, ["wbic"], seed=None)
    pd.testing.assert_frame_equal(
        compare(result.store.models, ["wbic"], seed=first.settings["seed"]).table, first.table
    )
    assert first.settings["model"]["prior"]["scale"] == pytest.approx(5.3 / 12**0.25)
    assert first.settings["versions"]["numpy"] == np.__version__


def test_draws_go_to_the_ranks_that_contend(result):
    precise = compare(result.store.models, ["wbic"], mcse=0.04)
    near = precise.table["wbic"] > precise.table["wbic"].max() - 3
    assert (precise.table["wbic_mcse"][near] <= 0.04).all()
    assert precise.diagnostics.loc[0, "draws"] < precise.diagnostics["draws"][near].min() / 5


@pytest.mark.parametrize(
    "family", [br.RRR.simulated(60, 4, 3, [1.5], seed=0), br.PPCA.simulated(60, 5, [6], seed=0)]
)
@pytest.mark.parametrize("name", ["wbic", "evidence"])
def test_the_reported_error_is_the_spread_over_seeds(family, name):
    tables = pd.concat(
        compare(family, [name], ranks=[2], draws=200, chains=2, seed=s).table for s in range(60)
    )
    assert tables[name].std() / np.sqrt(np.mean(tables[f"{name}_mcse"] ** 2)) == pytest.approx(
        1, abs=0.3
    )


def test_convergence_measures_agree_with_arviz():
    rng, series = np.random.default_rng(0), np.zeros((4, 3000))
    for t in range(1, 3000):
        series[:, t] = 0.7 * series[:, t - 1] + rng.standard_normal(4)
    az = arviz()
    assert r_hat(series) == pytest.approx(float(az.rhat(series, method="split")))
    assert ess(series) == pytest.approx(float(az.ess(series, method="mean")), rel=0.02)
    assert mean_with_error(series)[1] == pytest.approx(1 / 0.3 / np.sqrt(series.size), rel=0.1)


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


def test_diagnose_passes_a_true_model_and_finds_outliers():
    family = br.RRR.simulated(150, 4, 3, [2.0], seed=0)
    healthy = compare(family, None)
    assert set(healthy.diagnose()) == {"posterior", "loo", "predictive", "prior_sensitivity"}
    assert not any(has_note(healthy, words) for words in ("do not look like", "LOO", "converged"))
    wild = compare(br.RRR.simulated(150, 4, 3, [2.0], noise_df=2.05, seed=1), ["sbic"])
    wild.diagnose()
    assert has_note(wild, "do not look like yours", "kurtosis")


def test_a_choice_that_moves_with_the_prior_gets_a_note():
    result = compare(br.RRR.simulated(100, 8, 6, [1, 0.8, 0.6, 0.4], seed=0), ["wbic"])
    assert result.diagnose()["prior_sensitivity"].idxmax().nunique() > 1
    assert has_note(result, "depends on the prior")


def test_the_file_opens_in_xarray_and_in_arviz(result, tmp_path):
    result.save(tmp_path / "run.nc")
    tree = xr.load_datatree(tmp_path / "run.nc", engine="h5netcdf")
    assert tree.attrs["bayesrank_format"] == 1
    assert json.loads(tree.attrs["bayesrank"])["rank"] == result.rank
    np.testing.assert_array_equal(tree["criteria"]["wbic"], result.table["wbic"])
    np.testing.assert_array_equal(tree["ranks/1/fit"]["coefficients"], result.fit(1).coefficients)
    posterior = group(arviz().from_netcdf(tmp_path / "run.nc"), "posterior")
    np.testing.assert_array_equal(
        posterior["coefficients"], group(result.idata(), "posterior")["coefficients"]
    )


def test_a_loaded_result_saves_again_and_predicts(result, tmp_path):
    result.save(tmp_path / "run.nc")
    br.load(tmp_path / "run.nc").save(tmp_path / "run.nc")
    loaded = br.load(tmp_path / "run.nc")
    pd.testing.assert_frame_equal(
        loaded.fit().predict(np.eye(4)), result.fit().predict(np.eye(4)), check_column_type=False
    )
    assert repr(loaded) == repr(result)


@pytest.mark.parametrize("path", sorted(DATA.glob("format-*.nc")), ids=lambda path: path.name)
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
    def fail(self, path, **options):
        Path(path).write_text("half")
        raise OSError("disk full")

    (tmp_path / "run.nc").write_text("precious")
    monkeypatch.setattr(xr.DataTree, "to_netcdf", fail)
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


def test_labels_stay_as_typed_in_files_plots_and_pages(awkward, tmp_path):
    awkward.save(tmp_path / "run.nc")
    loaded = br.load(tmp_path / "run.nc")
    assert list(loaded.fit(1).loadings.index) == [*AWKWARD, "<i>"]
    figure = loaded.plot("loadings")
    figure.canvas.draw()
    labels = figure.axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == [*AWKWARD, "<i>"]
    assert not any(label.get_parse_math() for label in labels)
    loaded.notes.append("Column '<b>' & größe")
    loaded.report(tmp_path / "run.html")
    for page in (loaded._repr_html_(), (tmp_path / "run.html").read_text("utf-8")):
        assert "<b>" not in page
        assert "&lt;b&gt;" in page
        assert "größe" in page


def test_the_report_is_self_contained_and_cites_its_methods(result, tmp_path):
    result.report(tmp_path / "run.html")
    page = (tmp_path / "run.html").read_text("utf-8")
    assert page.count("<img") == page.count('src="data:image/png') == len(result.plot_kinds)
    assert "http" not in page.replace("http-equiv", "").split("base64")[0]
    assert "<script" not in page
    assert all(
        words in page
        for words in ("support 2 dimensions", "Watanabe, S. (2013)", "seed was 0", "r hat")
    )


@pytest.mark.parametrize(
    "options",
    [
        {"ranks": [9]},
        {"ranks": 3},
        {"ranks": []},
        {"criteria": ["aic"]},
        {"criteria": []},
        {"alpha": 5},
        {"mcse": 0},
        {"seed": -1},
        {"sampler": "hmc"},
        {"resamples": 5},
        {"n": 60},
    ],
)
def test_bad_options_are_named(result, options):
    with pytest.raises(br.InputError, match=f"(?i){next(iter(options))[:4]}"):
        br.compare(result.store.models, **options)


def run_python(code, **options):
    return subprocess.Popen(
        [sys.executable, "-c", code],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def test_the_default_comparison_imports_neither_pymc_nor_matplotlib():
    code = (
        "import sys, bayesrank as br; print(br.compare(br.RRR.simulated(seed=0), "
        "progress=False).rank,"
        "{'pymc', 'pytensor', 'matplotlib', 'arviz'} & set(sys.modules))"
    )
    assert run_python(code).communicate()[0] == "3 set()\n"


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_stops_a_long_run_and_gives_no_result():
    code = (
        "import signal, bayesrank as br; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "data = br.RRR.simulated(500, 40, 30, seed=0); br.compare(data, [1], ['wbic']); "
        "print('go', flush=True);br.compare(data, criteria=['wbic'], mcse=1e-4, cores=2); "
        "print('result')"
    )
    process = run_python(code)
    assert process.stdout.readline() == "go\n"
    time.sleep(1)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=30)
    assert out == ""
    assert "KeyboardInterrupt" in err


def test_a_rank_below_those_tried_gets_a_note(result):
    assert has_note(compare(result.store.models, ranks=[0, 2, 3]), "Rank 1 was not tried")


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
