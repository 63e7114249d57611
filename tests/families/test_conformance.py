"""What every family must do. A new family adds its cases to FAMILIES."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.spatial.distance import pdist

import bayesrank as br
from bayesrank.bayes.convergence import mean_with_error
from bayesrank.bayes.ladder import Ladder
from bayesrank.core.compat import arviz, group
from bayesrank.protocols.sampling import Density
from tests.helpers import assert_arviz_accepts, assert_within_error, compare, sampled

CONTROLS = np.random.default_rng(5).standard_normal((120, 2))
FAMILIES = {
    "rrr": lambda: br.RRR.simulated(120, 5, 4, [1.5, 1], seed=1, controls=CONTROLS),
    "rrr isotropic": lambda: br.RRR.simulated(120, 4, 5, [1.5, 1], seed=1, noise="isotropic"),
    "ppca": lambda: br.PPCA.simulated(150, 6, [8, 4], seed=1),
    "ppca wide": lambda: br.PPCA.simulated(14, 30, [300, 150], seed=1),
    "ppca standardised": lambda: standardised(),
    "ppca missing": lambda: br.PPCA.simulated(150, 6, [8, 4], missing=0.1, seed=1),
    "fa": lambda: br.FactorAnalysis.simulated(300, 7, [0.85, 0.8], seed=1),
    "fa missing": lambda: br.FactorAnalysis.simulated(300, 7, [0.85, 0.8], missing=0.05, seed=1),
    "mds": lambda: br.MDS.simulated(
        9, [1, 1], 0.15, 3, seed=1, subject_scales=True, response="spline"
    ),
    "mds lognormal": lambda: br.MDS.simulated(
        9, [1, 1], 0.1, 2, seed=1, errors="lognormal", response="power"
    ),
    "mds rating scale": lambda: rating_scale(),
    "mds weights": lambda: br.MDS.simulated(8, [1, 1], 0.1, 4, weight_sd=0.8, seed=1),
    "mds tetrads": lambda: br.MDS.simulated(7, [1, 1], 0.8, 4, design="tetrads", seed=1),
}
#: Each of these has a PyMC model of its own form, which takes seconds to compile.
MODELS = {
    name: FAMILIES[name]
    for name in (
        "rrr",
        "rrr isotropic",
        "ppca wide",
        "fa",
        "mds rating scale",
        "mds weights",
        "mds tetrads",
    )
} | {"ppca missing": lambda: few_patterns()}


def few_patterns():
    """Gaps in two columns. PyMC's time grows with the number of patterns."""
    data = FAMILIES["ppca"]().sample.data.copy()
    data[::4, 1] = data[::5, 4] = np.nan
    return br.PPCA(data)


def standardised():
    """Columns in very different units, all with the same share of noise."""
    rng, angles = np.random.default_rng(1), np.arange(8) * np.pi / 8
    signal = rng.standard_normal((150, 2)) @ [np.cos(angles), np.sin(angles)]
    family = br.PPCA((2 * signal + rng.standard_normal((150, 8))) * 3.0 ** np.arange(8), True)
    family.true_rank = 2
    return family


def rating_scale():
    """Named subjects rate from 1 to 9, and a fifth of their ratings are 9."""
    rng = np.random.default_rng(1)
    d = pdist(rng.standard_normal((10, 2)))
    ratings = np.round(1 + rng.normal(d, 0.25, (4, 45)) * 8 / np.quantile(d, 0.85)).clip(1, 9)
    family = br.MDS(dict(zip("abcd", ratings, strict=True)))
    family.true_rank = 2
    return family


def compare_first_ranks(family, cores):
    return compare(family, None, ranks=family.ranks[:4], mcse=0.5, resamples=99, cores=cores)


@cache
def analysed(name):
    family = FAMILIES[name]()
    return family, compare_first_ranks(family, cores=2)


@pytest.fixture(params=FAMILIES)
def case(request):
    return analysed(request.param)


def test_the_clear_true_rank_is_recommended(case):
    family, result = case
    assert result.rank == result.best["bic"] == family.true_rank == 2
    assert type(result.rank) is int


def test_the_likelihood_never_falls_as_the_rank_grows(case):
    assert np.all(np.diff(case[1].table["loglik"]) > -1e-6)


def test_sbic_lies_between_bic_and_the_log_likelihood(case):
    table = case[1].table
    assert np.all(table["bic"] <= table["sbic"] + 1e-8)
    assert np.all(table["sbic"] < table["loglik"])
    assert np.all(table["wbic"] < table["loglik"])


def test_learning_coefficients_are_half_the_dimension_at_the_truth_and_less_above(case):
    family = case[0]
    for rank in family.ranks[:5]:
        assert family.learning_coefficient(rank, rank) == (family.n_params(rank) / 2, 1)
        for truth in range(family.ranks[0], rank):
            assert (
                family.n_params(truth) / 2
                < family.learning_coefficient(rank, truth)[0]
                < family.n_params(rank) / 2
            )


def test_the_fit_has_the_log_likelihood_that_it_reports(case):
    family, result = case
    for rank in result.table.index:
        fit = result.fit(rank)
        assert family.posterior(rank).pointwise(fit.plain()).sum() == pytest.approx(
            fit.loglik, abs=1e-4
        )
        assert fit.loglik == pytest.approx(result.table.loc[rank, "loglik"])


def test_the_labelled_draws_have_the_log_likelihood_that_was_sampled(case):
    idata = case[1].idata(2)
    (pointwise,) = group(idata, "log_likelihood").values()
    total = group(idata, "posterior")["loglik"].sel(draw=pointwise["draw"])
    np.testing.assert_allclose(pointwise.values.sum(axis=2), total, atol=1e-4)


def test_the_kernels_gradient_is_that_of_its_density(case):
    for rank in case[0].ranks[:4:3]:
        kernel = case[0].posterior(rank).kernel(0.3)
        if not isinstance(kernel, Density):
            pytest.skip("a conjugate kernel has no gradient")
        rng = np.random.default_rng(0)
        x = kernel.start + 0.3 * kernel.scale * rng.standard_normal(len(kernel.start))
        step, gradient = 1e-4 * kernel.scale * rng.standard_normal(len(x)), np.empty_like(x)
        up, down, _ = (
            kernel.function(x + s * step, 0.3, kernel.data, gradient)[0] for s in (1, -1, 0)
        )
        assert (up - down) / 2 == pytest.approx(gradient @ step, rel=1e-4)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name != "fa")) for name in MODELS]
)
def test_the_kernel_draws_from_the_posterior_of_the_pymc_model(name):
    family = MODELS[name]()
    options = {"ranks": [2, 3], "draws": 600}
    kernel, nuts = (compare(family, ["wbic"], sampler=s, **options) for s in ("auto", "nuts"))
    assert_within_error(sampled(kernel), sampled(nuts))
    ours, theirs = (group(result.idata(2), "posterior") for result in (kernel, nuts))
    assert set(ours) == set(theirs)
    for name in ours:
        both = (
            draws[name].values.reshape(4, 500, -1).transpose(2, 0, 1) for draws in (ours, theirs)
        )
        for first, second in zip(*both, strict=True):
            assert_within_error(mean_with_error(first), mean_with_error(second), errors=5.5)


def test_simulated_and_shuffled_data_keep_the_design_and_the_rank(case):
    family, result = case
    rng = np.random.default_rng(0)
    for copy in (family.simulate(result.fit(2), rng), family.shuffle(2, rng)):
        assert type(copy) is type(family)
        assert (copy.n, copy.n_params(2)) == (family.n, family.n_params(2))
        assert copy.lr_next(1) > 1.5 * copy.lr_next(2)
    assert family.simulate(result.fit(2), rng, 3 * family.n).n == 3 * family.n


def test_a_surplus_dimension_is_not_regular_and_the_true_one_is(case):
    family = case[0]
    assert br.local_regularity(family, rank=2).regular
    assert not br.local_regularity(family, rank=3, true_rank=2).regular


@pytest.mark.parametrize("name", FAMILIES)
def test_one_seed_gives_the_same_numbers_on_one_core_and_on_two(name):
    # A family keeps its fits, so only a new one searches for them again.
    on_one, on_two = compare_first_ranks(FAMILIES[name](), cores=1), analysed(name)[1]
    pd.testing.assert_frame_equal(on_one.table, on_two.table, check_exact=True)


def test_a_fitted_family_gives_the_same_numbers_after_pickling(case):
    family, result = case
    again = compare_first_ranks(pickle.loads(pickle.dumps(family)), cores=1)
    pd.testing.assert_frame_equal(again.table, result.table, check_exact=True)


def test_another_seed_agrees_within_the_reported_error(case):
    family, result = case
    other = compare(family, ["wbic"], ranks=result.table.index, seed=1, mcse=0.5)
    assert_within_error(sampled(other), sampled(result), errors=5)


def test_arviz_accepts_the_posterior_and_finds_it_healthy(case):
    az, idata = arviz(), case[1].idata(2)
    assert az.summary(idata)["r_hat"].astype(float).max() < 1.06
    assert not any("converged" in note or "modes" in note for note in case[1].notes)


def test_a_saved_result_loads_whole_and_can_draw_more(case, tmp_path):
    result = case[1]
    result.save(tmp_path / "run.nc")
    loaded = br.load(tmp_path / "run.nc")
    assert repr(loaded) == repr(result)
    assert (loaded.settings, loaded.best, loaded.notes) == (
        result.settings,
        result.best,
        result.notes,
    )
    for name in ("table", "details", "diagnostics"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(result, name))
    xr.testing.assert_identical(loaded.fit(1).to_dataset(), result.fit(1).to_dataset())
    for rank, tempered in [(2, False), (3, True)]:
        ours, theirs = (group(r.idata(rank, tempered), "posterior") for r in (loaded, result))
        xr.testing.assert_identical(ours, theirs)
    fresh, known = (group(r.idata(1), "posterior")["loglik"] for r in (loaded, result))
    assert abs(fresh.mean() - known.mean()) < 0.4 * known.std()


def test_every_plot_draws(case):
    result = case[1]
    assert {"criteria", "singular_values", "learning_coefficients", "wbic_sbic"} <= set(
        result.plot_kinds
    )
    for kind in result.plot_kinds:
        figure = result.plot(kind)
        figure.canvas.draw()
        assert any(ax.has_data() for ax in figure.axes)


@pytest.mark.parametrize("name", ["rrr", "ppca", "fa", "mds tetrads"])
def test_the_evidence_lies_below_the_posterior_mean_likelihood_and_picks_the_true_rank(name):
    result = compare(analysed(name)[0], ["bic", "evidence"], ranks=[1, 2, 3], mcse=0.5)
    assert result.rank == result.best["evidence"] == 2
    curve = result.temperatures.query("row == 1")
    # Thermodynamic integration of the same curve is an independent estimate.
    area = np.trapezoid(
        curve["beta"] * (curve["loglik"] - curve["loglik"].max()), np.log(curve["beta"])
    )
    assert result.table.loc[2, "evidence"] == pytest.approx(curve["loglik"].max() + area, abs=2.0)
    assert len(result.plot("temperature").axes) == 2


def test_the_bridge_agrees_with_a_ladder_through_the_prior(case):
    """The ladder needs no constant of the prior, so this holds each family's to account."""
    result = case[1]
    ladder = Ladder(result.store.sampler(2), np.random.default_rng(0), 50)
    assert "rungs" not in result.diagnostics
    assert_within_error(
        (ladder.value, ladder.mcse), result.table.loc[2, ["evidence", "evidence_mcse"]].to_numpy()
    )


def test_arviz_can_check_calibration_energy_and_prior_sensitivity(case):
    assert_arviz_accepts(case[1].idata(2, draws=60), energy=not isinstance(case[0], br.RRR))
