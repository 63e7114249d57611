import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayesrank as br
from bayesrank.families.rrr.learning import aoyagi_watanabe
from bayesrank.frequentist.ratio_tests import RatioTests
from tests.helpers import assert_level, assert_within_error, compare, has_note, sampled

CONSTANT = -918.9385
LOGLIK = [
    -713.7313,
    -601.7517,
    -536.8049,
    -495.0693,
    -461.8093,
    -443.4735,
    -431.8450,
    -427.5681,
    -424.5127,
    -422.0075,
    -421.6355,
]
BIC = [
    -713.7313,
    -657.0137,
    -642.7238,
    -647.0399,
    -655.2265,
    -673.7320,
    -694.3397,
    -717.6938,
    -737.6643,
    -753.5797,
    -767.0233,
]
SBIC = [
    -713.7313,
    -657.0137,
    -634.9018,
    -624.3938,
    -618.1087,
    -620.3037,
    -628.1243,
    -642.3817,
    -656.3227,
    -671.4410,
    -685.6794,
]
R_SBIC = [
    -768.9933,
    -707.6706,
    -684.4012,
    -672.6901,
    -664.9195,
    -664.2727,
    -668.8357,
    -680.6701,
    -692.1950,
    -704.6111,
    -716.7177,
]


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(
        rng.standard_normal((80, 5)), columns=list("abcde"), index=[f"r{i}" for i in range(80)]
    )
    signal = x.values @ rng.standard_normal((5, 2)) @ rng.standard_normal((2, 4))
    return x, pd.DataFrame(signal + rng.standard_normal((80, 4)), x.index, list("uvwz"))


def test_the_vignette_table(vignette):
    table = compare(br.RRR(*vignette, noise=1.0, intercept=False)).table - CONSTANT
    np.testing.assert_allclose(table[["loglik", "bic", "sbic"]].T, [LOGLIK, BIC, SBIC], atol=1e-3)


def test_coefficients_shifted_by_one_give_what_r_prints():
    shifted = np.array(
        [[aoyagi_watanabe(15, 10, k + 1, r + 1) for r in range(11)] for k in range(11)]
    )
    np.testing.assert_allclose(
        br.sbic(LOGLIK, 100, shifted[..., 0], shifted[..., 1]), R_SBIC, atol=1e-3
    )


def test_learning_coefficients_are_aoyagi_and_watanabes():
    table = [[aoyagi_watanabe(3, 5, k, r)[0] for r in range(k + 1)] for k in range(4)]
    assert table == [[0], [1.5, 3.5], [3, 4.5, 6], [4.5, 5.5, 6.5, 7.5]]


@pytest.mark.parametrize("name", ["tobacco", "mmreg", "rohwer", "linnerud", "yeast", "vignette"])
def test_real_data_match_the_peers(real, name):
    table, answers = real(f"rrr_{name}.csv")
    result = compare(br.RRR(table.filter(regex="^x_"), table.filter(regex="^y_")))
    for column in ("loglik", "bic", "sbic"):
        np.testing.assert_allclose(
            result.table[column], answers["derived_rrr_full_covariance"][column], atol=1e-3
        )
    np.testing.assert_allclose(
        result.fit(1).canonical_correlations, answers["cancor"]["correlations"], atol=1e-7
    )
    np.testing.assert_allclose(
        result.table["p_saturated"][:-1], answers["wilks_rao"]["p"], rtol=1e-3
    )
    np.testing.assert_allclose(
        result.details["chi2_saturated"][:-1], answers["derived_bartlett"]["chisq"], atol=1e-3
    )
    assert result.best["lrt_saturated"] == answers["wilks_rao"]["choice"]


def test_wbic_on_the_vignette_has_the_reference_values(vignette):
    family = br.RRR(*vignette, noise=1.0, intercept=False, prior=br.RRRPrior(factor_sd=1))
    value, error = sampled(compare(family, ["wbic"], ranks=[3, 5, 8], draws=3000))
    assert_within_error((CONSTANT - value, error), ([641.3, 646.9, 667.5], 0.6), errors=2)


def test_watanabes_experiment():
    gaps, coefficients = [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x, noise = rng.normal(0, 3, (500, 6)), rng.normal(0, 0.1, (500, 6))
        y = x @ rng.normal(0, 0.2, (6, 3)) @ rng.normal(0, 0.2, (3, 6)) + noise
        family = br.RRR(x, y, noise=0.1, intercept=False, prior=br.RRRPrior(factor_sd=10))
        result = compare(family, ["wbic"], ranks=range(1, 7), draws=1000, seed=seed)
        gaps.append(stats.norm.logpdf(noise, 0, 0.1).sum() - result.table["wbic"])
        coefficients.append(result.diagnostics["learning_coefficient"])
    assert np.all(np.mean(gaps, axis=0)[:2] > 1000)
    np.testing.assert_allclose(np.mean(gaps, axis=0)[2:], [70.3, 77.1, 82.7, 87.0], atol=3)
    np.testing.assert_allclose(
        np.mean(coefficients, axis=0), [5.51, 10.01, 13.46, 14.88, 15.95, 16.71], atol=0.3
    )


@pytest.mark.parametrize("noise", ["full", "isotropic", 1.0])
@pytest.mark.parametrize(("n", "values"), [(30, []), (30, [6.0]), (300, [3.0, 2.0])])
def test_p_next_is_uniform_under_the_null(n, values, noise):
    rng, rank = np.random.default_rng(n), len(values)
    families = (br.RRR.simulated(n, 6, 4, values, noise=noise, seed=rng) for _ in range(4000))
    rows = pd.DataFrame(RatioTests(family, "auto", 0.05, None, 0)(rank) for family in families)
    assert 0.04 <= np.mean(rows["p_next"] <= 0.05) <= 0.06
    assert 0.04 <= np.mean(rows["p_saturated"] <= 0.05) <= 0.06
    assert np.mean(rows["p_next"]) == pytest.approx(0.5, abs=0.03)
    assert np.mean(rows["p_next_chi2"] <= 0.05) > 0.07


@pytest.mark.parametrize("test", ["bootstrap", "permutation"])
def test_resampling_agrees_with_the_null_law(data, test):
    family = br.RRR(*data)
    law, resampled = (
        compare(family, ranks=[2]),
        compare(family, ranks=[2], test=test, alpha=0.4, resamples=999),
    )
    assert resampled.table.loc[2, "p_next"] == pytest.approx(law.table.loc[2, "p_next"], abs=0.1)


@given(st.integers(0, 10**6))
def test_no_choice_depends_on_units_or_origins(seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((60, 4))
    y = x[:, :2] @ rng.standard_normal((2, 3)) + rng.standard_normal((60, 3))
    units = 10 ** rng.uniform(-6, 6, 7)
    plain, changed = (
        compare(br.RRR(x, y)),
        compare(br.RRR((x + 1e3) * units[:4], (y - 1e3) * units[4:])),
    )
    assert plain.best == changed.best
    np.testing.assert_allclose(
        changed.table["sbic"] + 60 * np.log(units[4:]).sum(), plain.table["sbic"], atol=1e-6
    )


def test_wbic_moves_by_the_jacobian_alone_when_units_change(data):
    x, y = data
    plain, changed = (compare(br.RRR(x * a + 7, y * [a, 1, 1, 1]), ["wbic"]) for a in (1, 1000))
    value, error = sampled(changed)
    assert_within_error((value + 80 * np.log(1000), error), sampled(plain), errors=1)
    assert changed.best == plain.best


@pytest.mark.parametrize("noise", ["full", "isotropic", 1.0])
def test_the_full_rank_fit_is_least_squares(data, noise):
    x, y = data
    fit = br.RRR(x.iloc[:, :4], y, noise, controls=x[["e"]]).fit(4)
    design = np.c_[x, np.ones(80)]
    expected = np.linalg.lstsq(design, y)[0]
    np.testing.assert_allclose(
        np.r_[fit.coefficients, fit.control_coefficients, [fit.intercept]], expected, atol=1e-10
    )
    np.testing.assert_allclose(fit.predict(x, x), design @ expected, atol=1e-10)


def test_a_fit_has_labels_and_its_factors_multiply_to_its_coefficients(data):
    x, y = data
    fit = br.RRR(xr.DataArray(x, dims=["row", "predictor"]), y).fit(2)
    pd.testing.assert_frame_equal(fit.predictor_factor @ fit.response_factor, fit.coefficients)
    assert (list(fit.coefficients.index), list(fit.coefficients.columns)) == (list(x), list(y))
    pd.testing.assert_frame_equal(fit.predict(x[x.columns[::-1]]), fit.predict(x))
    with pytest.raises(br.InputError, match="lacks column 'a'"):
        fit.predict(x.drop(columns="a"))


def test_rows_are_matched_by_index(data):
    x, y = data
    assert br.RRR(x, y.sample(frac=1, random_state=0)).loglik(2) == pytest.approx(
        br.RRR(x, y).loglik(2)
    )


def test_pure_noise_usually_has_rank_zero():
    ranks = [compare(br.RRR.simulated(200, 10, 10, [], seed=seed)).rank for seed in range(40)]
    assert ranks.count(0) >= 35


@pytest.mark.parametrize("noise", ["full", "isotropic"])
def test_exact_data_have_their_rank_and_a_note(data, noise):
    x = data[0]
    result = compare(br.RRR(x, x.values[:, :2] @ np.arange(8.0).reshape(2, 4) + 1, noise), None)
    assert set(result.best.values()) == {2}
    assert has_note(result, "exact")
    assert np.isfinite(result.table[["loglik", "sbic", "wbic"]]).all(axis=None)


def test_more_responses_than_rows_need_isotropic_noise():
    with pytest.raises(br.InputError, match="isotropic"):
        br.RRR.simulated(50, 5, 200, [6, 5], seed=0)
    result = compare(br.RRR.simulated(50, 5, 200, [6, 5], noise="isotropic", seed=0))
    assert result.rank == 2
    assert has_note(result, "units")
    assert has_note(result, "sBIC", "too high")


def test_noise_that_grows_with_x_gets_a_note_and_a_permutation_test_that_holds():
    rng, p_values = np.random.default_rng(0), []
    for seed in range(300):
        x = rng.standard_normal((200, 4))
        family = br.RRR(x, rng.standard_normal((200, 4)) * np.exp(0.6 * x[:, :1]))
        p_values.append(RatioTests(family, "permutation", 0.05, 19, seed)(0)["p_next"])
    assert_level(p_values)
    assert has_note(compare(family), "varies with X", "permutation")


def test_heavy_tails_get_a_note_that_names_the_permutation_test():
    assert has_note(compare(br.RRR.simulated(noise_df=3, seed=0)), "not normal", "permutation")
    assert not has_note(compare(br.RRR.simulated(seed=0)), "not normal")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x, y: (x, y.assign(s=y.u)), "Y column 's' is a copy .* 'u'"),
        (lambda x, y: (x, y.assign(s=x.c)), "Y column 's' is a copy .* X column 'c'"),
        (lambda x, y: (x, y.assign(s=0.1)), "constant in column 's'"),
        (lambda x, y: (x.assign(name="ann"), y), "'name' holds text"),
        (lambda x, y: (x.assign(ID=np.arange(80)[::-1]), y), "'ID' looks like a row number"),
        (lambda x, y: (x.assign(a=x.a.mask(x.index == "r7")), y), "empty cells .* row 'r7'"),
        (
            lambda x, y: (x, y.assign(v=y.v.mask(y.index == "r3", np.inf))),
            "'v' is infinite in row 'r3'",
        ),
        (lambda x, y: (x.values.T, y), "transposed"),
        (lambda x, y: (x.values.T[:4], y.values.T), "transposed"),
        (lambda x, y: (x, y.reset_index(drop=True)), "indexes of X and Y differ"),
        (lambda x, y: (x * 1e200, y), "too large"),
        (lambda x, y: (x.values[:0], y), "empty"),
        (lambda x, y: (x, y, "diagonal"), "`noise`"),
        (lambda x, y: (x, y, -1), "`noise`"),
    ],
)
def test_bad_input_gets_an_error_that_names_the_cause(data, change, message):
    with pytest.raises(br.InputError, match=message):
        br.RRR(*change(*data))


@pytest.mark.parametrize("bare", [lambda y: y.to_dict("list"), lambda y: xr.DataArray(y.values)])
def test_responses_without_an_index_are_paired_by_position(vignette, bare):
    x, y = (table.iloc[::-1] for table in vignette)
    assert br.RRR(x, bare(y)).loglik(3) == pytest.approx(br.RRR(x, y).loglik(3))
