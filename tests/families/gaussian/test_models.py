import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn.decomposition import PCA, FactorAnalysis

import bayesrank as br
from bayesrank.frequentist.ratio_tests import RatioTests
from tests.helpers import assert_level, compare, has_note

BOTH = pytest.mark.parametrize("kind", [br.PPCA, br.FactorAnalysis])


@pytest.fixture
def x():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((200, 2)) @ rng.normal(0, 1.5, (2, 7)) + rng.standard_normal(
        (200, 7)
    )
    return pd.DataFrame(values + 10, columns=list("abcdefg"))


def factor_data(real, name):
    table, answers = real(f"fa_{name}.csv")
    square = len(table) == table.shape[1]
    return br.FactorAnalysis.from_covariance(table, answers["n"]) if square else br.FactorAnalysis(
        table.dropna()
    ), answers


@pytest.mark.parametrize(
    "name", ["exchange_diff", "holzinger", "harman74_cor_n145", "ability_cov_n112", "bfi"]
)
def test_factor_fits_match_the_best_of_rs_factanal(real, name):
    family, answers = factor_data(real, name)
    peer, ranks = answers["factanal"], range(len(answers["factanal"]["loglik"]))
    table = compare(family, ["bic", "sbic"], ranks=ranks).table
    np.testing.assert_allclose(table["loglik"], peer["loglik"], atol=2e-3)
    means = answers["p"] / 2 * np.log(answers["n"])  # which the peer does not count as parameters
    np.testing.assert_allclose(table["sbic"] + means, answers["derived_fa"]["sbic"], atol=2e-3)
    tests = [family.saturated_test(rank) for rank in ranks]
    np.testing.assert_allclose([test.corrected for test in tests], peer["chisq"], atol=4e-3)
    assert [test.df for test in tests] == peer["df"]
    for rank, expected in peer.get("uniquenesses", {}).items():
        np.testing.assert_allclose(family.fit(int(rank)).uniquenesses, expected, atol=2e-3)
    for rank, variables in peer["on_floor"].items():
        assert family.heywood(int(rank)) == variables


def test_the_exchange_rates_have_two_factors_and_a_named_heywood_case(real):
    result = compare(factor_data(real, "exchange_diff")[0])
    assert set(result.best.values()) == {2}
    assert result.table.loc[2, "sbic_prob"] == pytest.approx(0.98, abs=0.002)
    assert list(result.table.index) == [0, 1, 2, 3]
    assert has_note(result, "Heywood", "us_dollar")


def test_bfi_with_its_empty_cells_matches_lavaan(real):
    table, answers = real("fa_bfi.csv")
    family, peer = br.FactorAnalysis(table), answers["lavaan_fiml"]
    assert family.n == 2800
    np.testing.assert_allclose([family.loglik(k) for k in range(1, 7)], peer["loglik"], atol=2e-3)
    np.testing.assert_allclose(
        [family.saturated_test(k).statistic for k in range(1, 7)], peer["chisq"], atol=5e-3
    )


def test_wine_matches_the_closed_form_and_warns_of_its_units(real):
    table, answers = real("ppca_wine.csv")
    raw = compare(br.PPCA(table))
    np.testing.assert_allclose(raw.table["bic"], answers["raw"]["derived_ppca"]["bic"], atol=1e-3)
    assert has_note(raw, "equal noise", "standardize=True", "FactorAnalysis", "proline")
    scaled = compare(br.PPCA(table, standardize=True), ["bic"])
    jacobian = len(table) * np.log(table.std(ddof=0)).sum()
    np.testing.assert_allclose(
        scaled.table["bic"] + jacobian, answers["standardised"]["derived_ppca"]["bic"], atol=1e-3
    )


def test_ppca_agrees_with_scikit_learn_allowing_for_its_divisor(x):
    n, p = x.shape
    divisor = n * p / 2 * (np.log(n / (n - 1)) - 1 / n)
    for rank in range(1, 6):
        peer, fit = PCA(rank).fit(x), br.PPCA(x).fit(rank)
        assert fit.loglik == pytest.approx(n * peer.score(x) + divisor)
        np.testing.assert_allclose(fit.variance_explained, peer.explained_variance_ratio_)
        np.testing.assert_allclose(fit.covariance, peer.get_covariance() * (n - 1) / n)


def test_a_factor_fit_is_at_least_as_good_as_scikit_learns(x):
    peer, fit = (
        FactorAnalysis(2, tol=1e-8, svd_method="lapack", max_iter=5000).fit(x),
        br.FactorAnalysis(x).fit(2),
    )
    assert fit.loglik == pytest.approx(len(x) * peer.score(x), abs=1e-3)
    np.testing.assert_allclose(
        fit.reconstruct(), peer.transform(x) @ peer.components_ + peer.mean_, atol=5e-3
    )


@BOTH
@pytest.mark.parametrize("share", [0.1, 0.6])
def test_with_empty_cells_the_fit_maximises_the_observed_data_likelihood(x, kind, share):
    holed = x.iloc[:60].mask(np.random.default_rng(1).random((60, 7)) < share).dropna(how="all")
    fit = kind(holed).fit(1)

    def loglik(theta):
        mean, w, noise = theta[:7], theta[7:14], np.exp(theta[14:])
        covariance = np.outer(w, w) + np.eye(7) * noise
        rows = ((row, ~np.isnan(row)) for row in holed.values)
        return sum(
            stats.multivariate_normal.logpdf(row[o], mean[o], covariance[o][:, o])
            for row, o in rows
        )

    scale = fit.scale.values
    theta = np.r_[
        fit.mean,
        fit.loadings[1] * scale,
        np.log(fit.noise * scale**2)[: 1 if kind is br.PPCA else 7],
    ]
    assert loglik(theta) == pytest.approx(fit.loglik)
    assert np.abs(optimize.approx_fprime(theta, loglik, 1e-7)).max() < 0.05
    assert fit.reconstruct().notna().all(axis=None)


@BOTH
def test_a_covariance_matrix_or_its_triangle_gives_the_result_of_the_rows(x, kind):
    covariance, expected = x.cov(ddof=0), compare(kind(x), ["bic", "sbic"]).table
    for matrix in (covariance, covariance.iloc[::-1], np.tril(covariance)):
        pd.testing.assert_frame_equal(
            compare(kind.from_covariance(matrix, n=200), ["bic", "sbic"]).table, expected, atol=1e-4
        )
    assert compare(kind.from_covariance(covariance, n=200), None).best["wbic"] == 2


@given(st.integers(0, 10**6))
def test_factor_analysis_and_standardised_ppca_ignore_units(seed):
    rng = np.random.default_rng(seed)
    data = rng.standard_normal((80, 1)) * rng.uniform(1, 2, 6) + rng.standard_normal((80, 6))
    units = 10 ** rng.uniform(-6, 6, 6)
    for make in (br.FactorAnalysis, lambda values: br.PPCA(values, standardize=True)):
        assert make((data + 50) * units).loglik(2) + 80 * np.log(units).sum() == pytest.approx(
            make(data).loglik(2), abs=1e-4
        )


@pytest.mark.parametrize(
    ("n", "p", "variances"), [(30, 10, []), (100, 10, [20, 10]), (20, 60, [200])]
)
def test_the_ppca_null_law_holds_its_level(n, p, variances):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        RatioTests(br.PPCA.simulated(n, p, variances, seed=rng), "auto", 0.05, None, 0)(
            len(variances)
        )
        for _ in range(2000)
    )
    assert_level(rows["p_next"], 0.045, 0.055)
    if n > p:
        assert_level(rows["p_saturated"], 0.045, 0.055)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("simulate", "test"),
    [
        (lambda rng: br.FactorAnalysis.simulated(200, 6, [0.8], seed=rng), "auto"),
        (lambda rng: br.PPCA.simulated(80, 5, [8], missing=0.1, seed=rng), "auto"),
        (lambda rng: br.PPCA.simulated(100, 8, [8], noise_df=3, seed=rng), "permutation"),
    ],
)
def test_resampled_tests_hold_their_level(simulate, test):
    rng = np.random.default_rng(0)
    assert_level(
        [RatioTests(simulate(rng), test, 0.05, 39, seed)._next(1)["p_next"] for seed in range(200)]
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "family",
    [
        br.FactorAnalysis.simulated(40, 8, [0.7], seed=0),
        br.FactorAnalysis.simulated(500, 20, [0.8, 0.6, 0.4], seed=0),
        br.FactorAnalysis.simulated(200, 10, [0.8, 0.7], missing=0.3, seed=0),
        br.PPCA.simulated(100, 8, [8], missing=0.3, seed=0),
    ],
    ids=repr,
)
def test_the_bound_that_spares_a_bootstrap_lies_above_its_law(family):
    rng, rank, levels = np.random.default_rng(0), family.true_rank, [0.5, 0.9, 0.98]
    null = [family.simulate(family.fit(rank), rng).lr_next(rank) for _ in range(200)]
    law = family.bounding_law(rank)
    assert np.all(np.quantile(null, levels) < np.quantile(law.draw(rng, 5000, *law.shape), levels))


def test_resamples_go_only_where_they_can_change_a_choice():
    family = br.FactorAnalysis.simulated(1000, 12, [0.8, 0.8], seed=0)
    spared, whole = compare(family, ["major", "lrt"]), compare(family, ["lrt"], test="bootstrap")
    assert spared.best["lrt"] == whole.best["lrt"] == 2
    assert list(spared.details.query("null_draws > 0").index) == [2, 3]
    assert list(spared.table["p_next"].loc[2:3]) == list(whole.table["p_next"].loc[2:3])


@pytest.mark.slow
@pytest.mark.parametrize(("rank", "variances"), [(2, [9, 4]), (4, [9, 4]), (3, [4]), (2, [])])
def test_sampling_estimates_the_learning_coefficient_of_ppca(rank, variances):
    family = br.PPCA.simulated(200_000, 8, variances, seed=0, prior=br.LoadingPrior(3))
    checks = compare(family, ["wbic"], ranks=[rank], draws=8000).diagnostics.loc[rank]
    assert checks["learning_coefficient"] == pytest.approx(
        family.learning_coefficient(rank, len(variances))[0], rel=0.06
    )


@pytest.mark.slow
def test_factor_learning_coefficients_are_drton_and_plummers():
    family = br.FactorAnalysis.simulated(200_000, 6, [0.8], seed=0)
    table = [[family.learning_coefficient(k, r)[0] - 3 for r in range(k + 1)] for k in range(4)]
    assert table == [[3], [4.5, 6], [6, 7.25, 8.5], [7.5, 8.5, 9.5, 10.5]]
    estimates = compare(family, ["wbic"], ranks=[1, 2], draws=6000).diagnostics[
        "learning_coefficient"
    ]
    np.testing.assert_allclose(estimates - 3, [6, 7.25], atol=0.7)


def test_the_estimate_converges_in_the_quotient_space_and_its_loadings_do_not():
    sizes, turn, errors = [100, 1000, 10_000, 100_000], stats.ortho_group.rvs(2, random_state=0), []
    for n in sizes:
        families = [br.PPCA.simulated(n, 6, [5, 2], seed=seed) for seed in range(12)]
        pairs = [(family.fit(2), (family.truth[0] @ turn, 1.0)) for family in families]
        errors.append(
            np.mean(
                [
                    (
                        br.quotient_distance(*pair),
                        br.covariance_error(*pair),
                        np.linalg.norm(pair[0].loadings - pair[1][0]),
                    )
                    for pair in pairs
                ],
                axis=0,
            )
        )
    np.testing.assert_allclose(
        np.polyfit(np.log(sizes), np.log(errors), 1)[0], [-0.5, -0.5, 0], atol=0.07
    )


def test_quotient_distances_have_their_definitions_and_apply_to_every_draw(x):
    result = compare(br.PPCA(x), ["wbic"])
    two, three = result.fit(2), result.fit(3)
    assert br.covariance_error(two, three) == pytest.approx(
        np.linalg.norm(two.covariance - three.covariance)
    )
    turned = (
        two.loadings.values @ stats.ortho_group.rvs(2, random_state=0),
        two.noise_variance + 0.25,
    )
    assert br.quotient_distance(turned, two) == pytest.approx(0.25)
    distances = br.quotient_distance(result.idata(2), two)
    assert distances.dims == ("chain", "draw")
    assert 0 < distances.min() < distances.max() < 2


def test_rotations_recover_simple_structure_and_keep_the_model():
    fit = br.FactorAnalysis.simulated(50_000, 9, [0.8, 0.7, 0.6], correlation=0.4, seed=0).fit(3)
    for method in ("varimax", "oblimin", "promax"):
        rotated = fit.rotated(method)
        np.testing.assert_allclose(rotated.covariance, fit.covariance, atol=1e-9)
        np.testing.assert_allclose(rotated.reconstruct()[:5], fit.reconstruct()[:5], atol=1e-9)
        assert list(rotated.loadings.abs().idxmax(axis=1)) == [1, 2, 3] * 3
        correlations = rotated.factor_correlations.values[np.triu_indices(3, 1)]
        np.testing.assert_allclose(correlations, 0 if method == "varimax" else 0.4, atol=0.04)


def test_the_default_ranks_of_wide_data_reach_past_the_answer():
    result = compare(br.PPCA.simulated(120, 400, [400] * 30, seed=0))
    assert result.rank == 30
    assert 33 <= result.table.index[-1] < 60


def test_bic_does_not_run_to_the_top_rank_of_wide_noise():
    assert compare(br.PPCA.simulated(20, 500, [], seed=0), ["bic"]).rank == 0


def test_very_wide_data_never_form_a_square_matrix():
    data = br.PPCA.simulated(30, 20_000, [9000, 5000], seed=0).sample.data
    tracemalloc.start()
    result = compare(br.PPCA(data), None, ranks=range(4), draws=50)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.rank == 2
    assert peak < 20 * data.nbytes


@BOTH
def test_pure_noise_usually_has_rank_zero(kind):
    results = [
        compare(
            kind(np.random.default_rng(s).standard_normal((200, 10))), ranks=[0, 1], resamples=39
        )
        for s in range(20)
    ]
    assert [result.rank for result in results].count(0) >= 17


@BOTH
@pytest.mark.parametrize("share", [0, 0.05])
def test_exact_data_have_their_rank_and_a_note(kind, share):
    rng = np.random.default_rng(0)
    data = rng.standard_normal((100, 2)) @ rng.standard_normal((2, 8))
    result = compare(kind(np.where(rng.random(data.shape) < share, np.nan, data)), None, draws=100)
    assert set(result.best.values()) == {2}
    assert has_note(result, "Left out: evidence") == bool(share)
    assert has_note(result, "exact")
    assert np.isfinite(result.table[["loglik", "sbic", "wbic"]]).all(axis=None)


def test_unequal_noise_that_inflates_the_rank_gets_a_note():
    def noted(ratio, seed):
        return has_note(
            compare(br.PPCA.simulated(200, 12, [5, 2.5], noise_ratio=ratio, seed=seed)),
            "equal noise",
        )

    assert sum(noted(2, seed) for seed in range(20)) >= 18
    assert sum(noted(1, seed) for seed in range(20)) <= 2


def test_tied_eigenvalues_give_their_rank():
    spectrum, turn = np.diag([5.0, 5, 1, 1, 1, 1]), stats.ortho_group.rvs(6, random_state=0)
    result = compare(br.PPCA.from_covariance(turn @ spectrum @ turn.T, n=200), None)
    assert set(result.best.values()) == {2}
    # Along the axes they are only uncorrelated columns in different units.
    best = compare(br.PPCA.from_covariance(spectrum, n=200), ["major", "bic", "lrt"]).best
    assert (best["bic"], best["lrt"], best["major"]) == (2, 2, 0)


@BOTH
def test_rows_with_no_values_are_named_in_a_note(x, kind):
    result = compare(kind(x.reindex(range(201))), ["bic"])
    assert has_note(result, "empty in row 200")
    assert result.table.loc[2, "loglik"] == pytest.approx(kind(x).loglik(2))


@BOTH
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda x: x.assign(h=x.a + x.b),
            "'h' is a copy or a linear combination of columns 'a' and 'b'",
        ),
        (lambda x: x.assign(h=x.a + x.b, c=x.c.mask(x.c > 12)), "'h' is a copy"),
        (lambda x: x.assign(h=x.a), "'h' is a copy .* 'a'"),
        (lambda x: x[["a"]].assign(h=3), "constant in column 'h'"),
        (lambda x: x.assign(h=np.nan), "no values in column 'h'"),
        (lambda x: x.assign(h=np.arange(200)), "'h' looks like a row number"),
        (lambda x: x.assign(group="one"), "'group' holds text"),
        (lambda x: x.assign(a=x.a.mask(x.index == 4, -np.inf)), "'a' is infinite in row 4"),
        (lambda x: x.corr(), "from_covariance"),
        (lambda x: x.a, "at least 3 and 2"),
    ],
)
def test_bad_input_gets_an_error_that_names_the_cause(x, kind, change, message):
    with pytest.raises(br.InputError, match=message):
        kind(change(x))


def test_transposed_data_are_named(x):
    with pytest.raises(br.InputError, match="transposed"):
        br.FactorAnalysis(x.T)
    assert has_note(compare(br.PPCA((x * 10.0 ** np.arange(7)).T)), "transposed")


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]], "not a covariance"),
        ([[1, 0.5, 0.1], [0.2, 1, 0.1], [0.1, 0.1, 1]], "not symmetric"),
        (np.ones((3, 4)), "square"),
        (1 - np.eye(3), "no positive variance"),
    ],
)
def test_a_matrix_that_is_no_covariance_is_refused(matrix, message):
    with pytest.raises(br.InputError, match=message):
        br.FactorAnalysis.from_covariance(matrix, n=50)


def test_scores_from_a_covariance_matrix_need_the_means(x):
    with pytest.raises(br.InputError, match="`mean`"):
        br.PPCA.from_covariance(x.cov(ddof=0), 200).fit(2).scores(x)
    fit = br.PPCA.from_covariance(x.cov(ddof=0), 200, mean=x.mean()[::-1]).fit(2)
    pd.testing.assert_frame_equal(fit.scores(x), br.PPCA(x).fit(2).scores())


def test_a_code_for_a_missing_value_is_named(x):
    x.loc[7, "c"] = -999
    assert has_note(compare(br.PPCA(x), ["bic"]), "column 'c'", "-999 in row 7")
