"""Empty cells, categories, and columns that carry no information."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import bayesrank as br
from bayesrank.command import main
from bayesrank.frequentist.ratio_tests import RatioTests
from tests.helpers import assert_level, compare, has_note


def with_gaps(y, share=0.2, seed=0):
    empty = np.random.default_rng(seed).random(y.shape) < share
    return y.mask(empty & ~empty.all(axis=1, keepdims=True))


def observed_loglik(y, mean, covariance):
    gaps, total = np.asarray(y - mean), 0.0
    for seen in np.unique(~np.isnan(gaps), axis=0):
        rows = gaps[(~np.isnan(gaps) == seen).all(axis=1)][:, seen]
        total += stats.multivariate_normal(cov=covariance[np.ix_(seen, seen)]).logpdf(rows).sum()
    return total


@pytest.mark.parametrize("noise", ["full", "isotropic", 1.2])
@pytest.mark.parametrize("rank", [0, 2, 4])
def test_a_fit_with_empty_cells_has_the_likelihood_of_those_seen(tables, noise, rank):
    x, y = tables[0], with_gaps(tables[1]) + 10
    fit = br.RRR(x[list("abcd")], y, noise, controls=x[["e"]]).fit(rank)
    covariance = fit.noise_covariance.values if noise == "full" else np.diag(fit.noise_sd**2)
    assert observed_loglik(y, fit.predict(x, x), covariance) == pytest.approx(fit.loglik, abs=1e-4)


def test_a_general_optimiser_finds_the_same_maximum(tables):
    x, y = tables[0].values[:80, :2], with_gaps(tables[1].iloc[:80, :2]).values

    def loss(p):
        root = np.array([[p[6], 0], [p[7], p[8]]])
        return -observed_loglik(y, p[4:6] + np.outer(x @ p[:2], p[2:4]), root @ root.T)

    found = optimize.minimize(loss, [1, 1, 0.1, 0.1, 0, 0, 2, 0, 2])
    assert br.RRR(x, y).loglik(1) == pytest.approx(-found.fun, abs=1e-4)


@given(st.integers(0, 10**6))
def test_the_likelihood_with_empty_cells_rises_with_the_rank_and_ignores_units(seed):
    x, y = np.random.default_rng(seed).normal(size=(2, 60, 3))
    y = with_gaps(pd.DataFrame(y), 0.15, seed)
    plain, changed = (br.RRR(x, y * [u, 1, 1]) for u in (1, 1e4))
    logliks = [plain.loglik(rank) for rank in plain.ranks]
    assert np.all(np.diff(logliks) > -1e-5)
    assert changed.loglik(1) + y[0].count() * np.log(1e4) == pytest.approx(logliks[1], abs=1e-3)


def test_empty_cells_leave_out_only_the_sampled_criteria(tables, tmp_path):
    x, y = tables[0], with_gaps(tables[1])
    y.loc["r5"] = np.nan
    result = compare(br.RRR(x, y), None)
    assert result.rank == result.best["bic"] == result.best["lrt"] == 2
    assert has_note(result, "every response is empty: row 'r5'")
    assert has_note(result, "Left out: WBIC", "empty cells")
    pd.testing.assert_frame_equal(
        result.table, compare(br.RRR(x.drop("r5"), y.drop("r5")), None).table
    )
    result.save(tmp_path / "run.nc")
    assert br.load(tmp_path / "run.nc").store.models.loglik(1) == result.table.loc[1, "loglik"]


@pytest.mark.slow
def test_the_ratio_tests_hold_their_level_with_empty_cells():
    rows = []
    for seed in range(600):
        x, y = np.random.default_rng(seed).normal(size=(2, 150, 5))
        y = with_gaps(pd.DataFrame(y + x[:, :1]), 0.2, seed)
        rows.append(RatioTests(br.RRR(x, y), "auto", 0.05, 39, seed)(1))
    for name in ("p_next", "p_saturated"):
        assert_level([row[name] for row in rows])


def test_wide_predictors_and_empty_cells_go_together(tables):
    x, y = tables[0].values[:80], with_gaps(tables[1].iloc[:80])
    rng = np.random.default_rng(1)
    x = x @ rng.normal(size=(5, 120)) + 0.5 * rng.normal(size=(80, 120))
    result = compare(br.RRR(x, y), None)
    assert result.rank == 2
    # With the five true predictors, maximum likelihood serves. Filling in means would shrink.
    narrow = tables[0][:80]
    ours, theirs = (
        br.RRR(x, y, ridge=10).fit(2).predict(x),
        br.RRR(narrow, y).fit(2).predict(narrow),
    )
    slope = np.polyfit(theirs.values.ravel(), ours.values.ravel(), 1)[0]
    assert slope == pytest.approx(1, abs=0.05)


@pytest.fixture
def sites(tables):
    """Three sites add two dimensions to noise."""
    rng, x = np.random.default_rng(3), tables[0][["a"]]
    codes = rng.integers(0, 3, 300)
    y = pd.DataFrame(2 * np.eye(3, 4)[codes] + rng.normal(size=(300, 4)), x.index, list("uvwz"))
    return x.assign(site=np.array(["north", "east", "south"])[codes]), y


@pytest.mark.parametrize("kind", [object, "string", "category"])
def test_a_categorical_predictor_is_its_labelled_indicators(sites, kind):
    x, y = sites
    result = compare(br.RRR(x.astype({"site": kind}), y), ["major", "bic"])
    by_hand = br.RRR(pd.get_dummies(x, drop_first=True), y).fit(2)
    assert result.rank == 2
    assert list(result.fit().coefficients.index) == ["a", "site[north]", "site[south]"]
    np.testing.assert_allclose(result.fit().coefficients, by_hand.coefficients)


@pytest.mark.parametrize("options", [{}, {"intercept": False}, {"ridge": True}])
def test_a_saved_fit_predicts_from_categories_of_any_levels_seen(sites, options, tmp_path):
    x, y = sites
    z = pd.Series(np.arange(300) % 2, x.index, name="wave").astype("category")
    result = compare(br.RRR(x, y, controls=z, **options), None if options.get("ridge") else ["bic"])
    result.save(tmp_path / "run.nc")
    fit, rows = br.load(tmp_path / "run.nc").fit(2), x.index[x.site == "south"][:3]
    expected = result.fit(2).predict(x, z)
    np.testing.assert_allclose(fit.predict(x.loc[rows], z[rows]), expected.loc[rows])
    np.testing.assert_allclose(expected.groupby(x.site).mean(), y.groupby(x.site).mean(), atol=0.3)
    with pytest.raises(br.InputError, match="level 'west', which the fit has not seen"):
        fit.predict(x.assign(site="west"), z)


def test_an_array_of_objects_may_hold_categories(sites):
    x, y = sites
    fit = br.RRR(x.values, y.values).fit(2)
    np.testing.assert_allclose(fit.predict(x.values[:4]), br.RRR(x, y).fit(2).predict(x[:4]))


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (lambda x: x.index, "300 values in 300 rows, as an ID"),
        (lambda x: x.site.mask(x.index == "r9"), "is empty in row 'r9'"),
        (lambda x: x.a.astype(str).mask(x.index == "r4", "1.2.3"), "holds text .* row 'r4'"),
    ],
)
def test_text_that_is_no_category_is_refused_by_name(sites, column, message):
    x, y = sites
    with pytest.raises(br.InputError, match=f"'odd' .*{message}"):
        br.RRR(x.assign(odd=column(x)), y)


def test_a_constant_predictor_is_left_out_and_keeps_its_place(tables):
    x, y = tables
    more = x.assign(b=7.0, bb=x.b)
    result, plain = compare(br.RRR(more, y), test="bootstrap"), br.RRR(x, y).fit(2)
    assert has_note(result, "constant in column 'b'")
    assert result.fit(2).coefficients.loc["b"].tolist() == [0] * 4
    np.testing.assert_allclose(result.fit(2).predict(more), plain.predict(x))


def test_shares_have_the_rank_within_their_constraint(tables):
    x, y = tables
    shares = y.sub(y.mean(axis=1), axis=0) + 25
    result = compare(br.RRR(x, shares), ["major", "lrt"], test="bootstrap")
    assert result.rank == 2
    assert has_note(result, "sums to 100")
    without_first = br.RRR(x, shares.drop(columns="u")).fit(2)
    np.testing.assert_allclose(result.fit().predict(x).iloc[:, 1:], without_first.predict(x))
    np.testing.assert_allclose(result.fit().noise_sd[1:], without_first.noise_sd)


def test_the_checked_data_do_not_change_with_the_users(tables):
    x, y = (table.to_numpy(copy=True) for table in tables)
    family, expected = br.RRR(x, y), br.RRR(x.copy(), y.copy()).held_out_r_squared()
    y[:] = 0
    pd.testing.assert_series_equal(family.held_out_r_squared(), expected)


def test_the_command_takes_groups_categories_and_a_ridge(sites, tmp_path, capsys):
    x, y = sites
    table = x.join(y).assign(dose=np.arange(300) % 3, child=np.arange(300) % 50)
    table.to_csv(path := tmp_path / "in.csv", index=False)
    given = "--y u:z --groups child --categorical dose --ridge 5 --fit --json --seed 0"
    main(["rrr", str(path), *given.split()])
    printed = json.loads(capsys.readouterr().out)
    x = x.assign(dose=table.dose.astype("category"))
    expected = br.RRR(x, y, groups=table.child, ridge=5).fit(2).coefficients
    assert printed["rank"] == 2
    assert "in 50 groups" in printed["settings"]["title"]
    coefficients = pd.DataFrame(printed["fit"]["coefficients"]).set_index("label")
    pd.testing.assert_frame_equal(coefficients, expected, check_names=False)
