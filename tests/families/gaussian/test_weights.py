"""Survey weights."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesrank as br
from tests.helpers import compare, has_note

BOTH = pytest.mark.parametrize("family", [br.FactorAnalysis, br.PPCA])


def survey(seed=0, missing=0.0, n=300):
    rows = br.FactorAnalysis.simulated(n, 8, [0.8, 0.7], missing=missing, seed=seed).sample.data
    return rows, np.random.default_rng(seed).integers(1, 6, n)


@BOTH
@given(st.integers(0, 100), st.sampled_from([0.0, 0.1]))
def test_whole_weights_give_the_fit_of_repeated_rows(family, seed, missing):
    rows, weights = survey(seed, missing)
    ours, repeated = family(rows, weights=weights), family(rows.repeat(weights, axis=0))
    for name in ("loadings", "mean", "covariance"):
        np.testing.assert_allclose(*(getattr(f.fit(2), name) for f in (ours, repeated)), atol=1e-3)
    assert ours.n == round(weights.sum() ** 2 / (weights @ weights))
    assert ours.loglik(2) / ours.n == pytest.approx(repeated.loglik(2) / repeated.n)


def test_whole_weights_give_the_polychoric_fit_of_repeated_rows_but_not_its_precision():
    rows, weights = survey()
    items = np.digitize(rows, [-1, 0, 0.6])
    ours = br.FactorAnalysis(items, weights=weights).fit(2)
    repeated = br.FactorAnalysis(items.repeat(weights, axis=0)).fit(2)
    np.testing.assert_allclose(
        ours.polychoric().loadings, repeated.polychoric().loadings, atol=1e-3
    )
    wide, narrow = (fit.intervals().eval("upper - lower").mean() for fit in (ours, repeated))
    assert wide / narrow == pytest.approx(np.sqrt(weights @ weights / weights.sum()), rel=0.1)


@BOTH
@pytest.mark.parametrize("missing", [0.0, 0.1])
def test_only_the_ratios_of_weights_matter_and_they_are_saved(family, missing, tmp_path):
    rows, weights = survey(missing=missing)
    options = {"criteria": ["major", "bic", "lrt", "parallel"], "ranks": range(4), "resamples": 19}
    result = compare(family(rows, weights=weights), **options)
    scaled = compare(family(rows, weights=weights * 1024), **options)
    pd.testing.assert_frame_equal(result.table, scaled.table)
    assert result.rank == result.best["robust"] == 2
    assert "300 weighted rows (effective n" in repr(result)
    result.save(tmp_path / "run.nc")
    assert br.load(tmp_path / "run.nc").store.models.loglik(2) == pytest.approx(result.fit().loglik)
    assert family(rows, weights=np.full(300, 7)).loglik(2) == family(rows).loglik(2)


@pytest.mark.parametrize("coarse", [False, True])
def test_a_factor_of_rows_with_next_to_no_weight_is_not_counted(coarse):
    rng = np.random.default_rng(0)
    pattern, rare = np.kron(np.eye(3), np.full((4, 1), 0.75)), np.arange(1600) % 2 == 0
    scores = rng.standard_normal((1600, 3))
    scores[~rare, 2] = scores[~rare, 1]
    rows = scores @ pattern.T + 0.66 * rng.standard_normal((1600, 12))
    rows = np.digitize(rows, [-1, -0.3, 0.3, 1]) if coarse else rows
    for weights, expected in ((None, 3), (np.where(rare, 0.005, 1), 2)):
        result = compare(br.FactorAnalysis(rows, weights=weights), ["major"])
        assert result.rank == expected
    assert result.best["robust"] == 2


def test_wide_data_take_weights():
    rows = br.PPCA.simulated(40, 200, [90, 60], seed=0).sample.data
    weights = np.arange(40) % 4 + 1
    family = br.PPCA(rows, weights=weights)
    expected = br.PPCA(rows.repeat(weights, axis=0)).sample.variances.sum()
    assert np.trace(family.fit(2).covariance) == pytest.approx(expected)
    assert compare(family, ["major", "bic", "lrt"]).rank == 2


def test_weights_follow_their_index_and_zero_leaves_a_row_out():
    rows, weights = survey()
    table, weights = pd.DataFrame(rows), pd.Series(weights).mask(lambda w: w.index == 7, 0)
    result = compare(br.FactorAnalysis(table, weights=weights[::-1]), ["major"])
    expected = br.FactorAnalysis(table.drop(7), weights=weights.drop(7)).fit(2)
    pd.testing.assert_frame_equal(result.fit(2).scores().dropna(), expected.scores())
    assert has_note(result, "no weight in row 7")


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        ("weight", "one number for each row"),
        (np.ones(299), "has 299"),
        (np.r_[1, np.nan, np.ones(298)], "empty in row 1"),
        (np.r_[1, -9, np.ones(298)], "negative in row 1"),
        (np.zeros(300), "0 in every row"),
        (np.r_[1, 1e6, np.ones(298)], "largest is in row 1"),
        (np.r_[np.full(5, 1e6), np.ones(295)], "effective n 5"),
    ],
)
def test_bad_weights_are_refused(weights, words):
    with pytest.raises(br.InputError, match=words):
        br.FactorAnalysis(survey()[0], weights=weights)


@pytest.mark.slow
@pytest.mark.parametrize("coarse", [False, True])
def test_the_robust_test_holds_its_level_under_uneven_weights(coarse):
    rejected = []
    for seed in range(200):
        rows, weights = survey(seed, n=800)[0], np.random.default_rng(seed).lognormal(0, 1, 800)
        rows = np.digitize(rows, [-1, -0.3, 0.3, 1]) if coarse else rows
        result = compare(br.FactorAnalysis(rows, weights=weights), ["major"])
        rejected.append(np.sign(result.best["robust"] - 2))
    assert np.mean(np.equal(rejected, 1)) < 0.08
    assert np.mean(np.equal(rejected, -1)) < 0.02
