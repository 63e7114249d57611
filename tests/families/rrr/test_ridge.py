"""Ridge fits and cross-validation."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import bayesrank as br
from bayesrank.families.rrr.reading import MAX_COLUMNS
from tests.helpers import compare, has_note


@pytest.fixture
def wide():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 8)) @ rng.normal(size=(8, 150)) + rng.normal(size=(100, 150))
    return x, x @ rng.normal(0, 0.05, (150, 2)) @ rng.normal(size=(2, 6)) + rng.normal(
        size=(100, 6)
    )


def refitted(x, y, folds, rank, **options):
    """Held-out R², by fitting every fold afresh."""
    errors = np.empty((2, *y.shape))
    for fold in np.unique(folds):
        out = folds == fold
        given = {name: value[~out] for name, value in options.items()}
        new = {name: value[out] for name, value in options.items()}
        family = br.RRR(x[~out], y[~out], **given)
        errors[:, out] = [y[out] - family.fit(r).predict(x[out], **new) for r in (rank, 0)]
    left, total = (errors**2).sum(axis=1)
    return np.mean(1 - left / total)


def test_wide_predictors_get_their_rank_and_a_ridge_fit_by_default(wide, tmp_path):
    result = compare(br.RRR(*wide), None)
    assert result.rank == 2
    assert has_note(result, "Left out: BIC", "too few for 150 predictors", "ridge")
    assert result.tables["cross-validation"]["held_out_r_squared"].idxmax() == 2
    result.save(tmp_path / "run.nc")
    loaded = br.load(tmp_path / "run.nc")
    assert repr(loaded) == repr(result)
    np.testing.assert_allclose(loaded.fit().predict(wide[0]), result.fit().predict(wide[0]))
    loaded.report(tmp_path / "run.html")
    assert "Mukherjee, A." in (tmp_path / "run.html").read_text("utf-8")
    with pytest.raises(br.InputError, match="no posterior"):
        result.idata()


def test_the_full_rank_ridge_fit_is_scikit_learns(wide):
    x, y = wide
    fit, theirs = br.RRR(x, y, ridge=30.0).fit(6), Ridge(30).fit(x / x.std(axis=0), y)
    np.testing.assert_allclose(fit.coefficients, (theirs.coef_ / x.std(axis=0)).T, atol=1e-9)
    np.testing.assert_allclose(fit.predict(x), theirs.predict(x / x.std(axis=0)), atol=1e-8)
    assert fit.penalty == 30


def test_a_vanishing_penalty_gives_least_squares_with_controls(tables):
    x, y = tables
    options = {"noise": "isotropic", "controls": x[["e"]] + 5}
    ours, theirs = (br.RRR(x[list("abcd")], y, ridge=r, **options).fit(2) for r in (1e-8, False))
    for name in ("predictor_factor", "response_factor", "intercept", "control_coefficients"):
        np.testing.assert_allclose(ours[name], theirs[name], atol=1e-7)


@pytest.mark.parametrize("rank", [1, 2, 4])
def test_held_out_r_squared_is_that_of_fitting_each_fold(tables, rank):
    x, y = (table.values for table in tables)
    ours = br.RRR(x[:, :4], y, controls=x[:, 4:]).held_out_r_squared()[rank]
    assert ours == pytest.approx(
        refitted(x[:, :4], y, np.arange(300) % 10, rank, controls=x[:, 4:])
    )


def test_folds_keep_groups_whole_and_series_in_stretches():
    rng, folds = np.random.default_rng(0), np.arange(300) // 30
    x, y = rng.normal(size=(2, 300, 4)).cumsum(axis=1)
    assert br.RRR(x, y).held_out_r_squared()[2] == pytest.approx(refitted(x, y, folds, 2))
    order = rng.permutation(300)
    shuffled = br.RRR(x[order], y[order], groups=folds[order])
    assert shuffled.held_out_r_squared()[2] == pytest.approx(refitted(x, y, folds, 2))


def test_wide_clusters_are_no_component_once_they_are_groups():
    rng, groups = np.random.default_rng(1), np.arange(120) % 24
    x, y = (rng.normal(size=(24, p))[groups] + 0.5 * rng.normal(size=(120, p)) for p in (200, 5))
    assert compare(br.RRR(x, y), None).rank >= 3
    assert compare(br.RRR(x, y, groups=groups), None).rank == 0


def test_noise_that_the_responses_share_is_no_component(wide):
    x, y = wide
    shared = 4 * np.random.default_rng(1).normal(size=(100, 1)) * np.ones(6)
    assert compare(br.RRR(x, y + shared), None).rank == 2


def test_a_wide_rank_does_not_depend_on_units(wide):
    x, y = wide
    plain, changed = (
        compare(br.RRR(x * u**0.1, y * u[:6]), None) for u in (np.ones(150), 2.0 ** np.arange(150))
    )
    pd.testing.assert_frame_equal(plain.table, changed.table)


def test_collinear_predictors_are_named_and_change_no_answer(tables):
    x, y = tables
    result = compare(br.RRR(x.assign(f=x.a + x.b), y), None)
    assert result.rank == 2
    assert has_note(result, "'f' is a copy or a linear combination of X column 'a', X column 'b'")
    expected = br.RRR(x, y).fit(2).predict(x)
    np.testing.assert_allclose(result.fit().predict(x.assign(f=x.a + x.b)), expected, atol=0.4)


def test_a_ridge_can_be_refused(tables, wide):
    x, y = tables
    with pytest.raises(br.InputError, match=r"'f' is a copy .* Drop one of them"):
        br.RRR(x.assign(f=x.a), y, ridge=False)
    with pytest.raises(br.InputError, match="too few for 150 predictors"):
        br.RRR(*wide, ridge=False)
    with pytest.raises(br.InputError, match="'bic' does not apply"):
        compare(br.RRR(*wide), ["bic"])
    with pytest.raises(br.InputError, match="`ridge`"):
        br.RRR(x, y, ridge="yes")


def test_nearly_as_many_predictors_as_rows_are_counted_by_cross_validation(wide):
    x, y = wide
    result = compare(br.RRR(x[:, :90], y), ["major", "bic"])
    assert result.rank == 2
    assert has_note(result, "9 degrees of freedom", "ridge=True")


def test_exactly_the_stated_number_of_columns_is_accepted():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(20, 2)), rng.normal(size=(20, MAX_COLUMNS - 1))
    assert br.RRR(x, y[:, 1:], "isotropic").ranks == range(3)
    with pytest.raises(br.InputError, match="5,001 columns together, and the limit is 5,000"):
        br.RRR(x, y, "isotropic")
