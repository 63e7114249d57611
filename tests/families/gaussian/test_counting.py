"""The major and detectable numbers of tables. The truth is what the data were built from."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, sparse
from sklearn.datasets import load_digits, load_wine

import bayesrank as br
from tests.conftest import PEER_DATA
from tests.helpers import assert_level, compare, has_note

BOTH = pytest.mark.parametrize("kind", [br.PPCA, br.FactorAnalysis])


def count(family, **options):
    return compare(family, ["major"], **options)


def parts(seed=0, n=300, p=12, rank=3, size=3.0):
    """A signal, noise for it, and the generator."""
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.standard_normal((p, rank)))[0]
    return size * rng.standard_normal((n, rank)) @ axes.T, rng.standard_normal((n, p)), rng


def table(**options):
    return sum(parts(**options)[:2])


def items(seed=0, n=600, scales=3, length=5, pairs=0.0):
    """Five-point items in scales. Two items of each scale share ``pairs`` of their noise."""
    rng, p = np.random.default_rng(seed), scales * length
    noise = rng.standard_normal((n, p))
    noise[:, 1::length] = pairs * noise[:, ::length] + np.sqrt(1 - pairs**2) * noise[:, 1::length]
    latent = 0.7 * rng.standard_normal((n, scales)).repeat(length, axis=1) + 0.7 * noise
    answers = np.digitize(latent + rng.uniform(-0.8, 0.8, p), [-1.2, -0.4, 0.4, 1.2]) + 1
    return pd.DataFrame(
        answers, columns=[f"{'abcdefg'[j // length]}{j % length}" for j in range(p)]
    )


NOISES = {
    "clean": lambda e, rng: e,
    "columns": lambda e, rng: e * rng.lognormal(0, 0.4, e.shape[1]),
    "rows": lambda e, rng: e * rng.lognormal(0, 0.5, (len(e), 1)),
    "tails": lambda e, rng: rng.standard_t(3, e.shape) / 3**0.5,
    "cells": lambda e, rng: e + 25 * (rng.random(e.shape) < 0.004),
    "series": lambda e, rng: signal.lfilter([0.7], [1, -0.7], e, axis=0),
    "gaps": lambda e, rng: np.where(rng.random(e.shape) < 0.1, np.nan, e),
}


@pytest.mark.parametrize("noise", NOISES)
def test_blemished_noise_adds_no_dimension(noise):
    results = []
    for seed in range(8):
        clean, e, rng = parts(seed, p=24, size=4)
        results.append(count(br.PPCA(clean + NOISES[noise](e, rng))))
    assert [result.rank for result in results] == [3] * 8
    assert sum(result.best["robust"] == 3 for result in results) >= 6


@pytest.mark.slow
@pytest.mark.parametrize("noise", NOISES)
def test_the_robust_test_holds_its_level(noise):
    p_values = []
    for seed in range(500):
        clean, e, rng = parts(seed, p=24, size=4)
        p_values.append(count(br.PPCA(clean + NOISES[noise](e, rng))).table.loc[3, "p_robust"])
    assert np.mean(np.array(p_values) <= 0.05) <= 0.07


def test_on_clean_data_nothing_is_corrected_and_the_test_is_the_exact_one():
    results = [count(br.PPCA(table(seed=seed, n=100, p=8, rank=1))) for seed in range(150)]
    assert sum(bool(result.notes) for result in results) <= 4
    assert_level([result.table.loc[1, "p_robust"] for result in results])
    exact = compare(br.PPCA(table(seed=0, n=100, p=8, rank=1)), ["lrt"]).table.loc[1, "p_next"]
    assert results[0].table.loc[1, "p_robust"] == pytest.approx(exact, abs=0.03)


@given(st.integers(0, 10**6))
def test_a_questionnaire_ignores_the_direction_order_and_coding_of_its_items(seed):
    rng, data = np.random.default_rng(seed), items(seed, n=300)
    changed = (data**2 * rng.choice([-1, 1], 15)).sample(frac=1, axis=1, random_state=rng)
    first, second = (count(br.FactorAnalysis(each)) for each in (data, changed))
    assert first.rank == second.rank
    np.testing.assert_allclose(first.table["major_prob"], second.table["major_prob"], atol=0.03)


@given(st.integers(0, 10**6), st.integers(5, 60), st.integers(2, 30), st.booleans())
def test_the_answers_agree_with_their_columns_on_any_table(seed, n, p, coarse):
    data = table(seed=seed, n=n, p=p, rank=1, size=seed % 6)
    try:
        result = count(br.PPCA(data.round() if coarse else data))
    except br.InputError:  # so few rounded rows can be dependent
        assert coarse
        return
    chances, p_values = result.table["major_prob"], result.table["p_robust"]
    assert chances.sum() == pytest.approx(1, abs=0.05)
    assert result.rank == result.plausible[0] == chances.idxmax() <= result.best["robust"]
    assert (p_values.loc[: result.best["robust"] - 1] <= 0.05).all()
    assert not p_values[result.best["robust"]] <= 0.05


def test_items_that_say_the_same_thing_are_detectable_but_minor():
    result = count(br.FactorAnalysis(items(n=4000, pairs=0.3)))
    assert (result.rank, result.best["robust"] > 3) == (3, True)
    (shown,) = result.tables.values()
    scales = {
        "".join(sorted({n[0] for n in row.split(", ")})) for row in shown["strongest first"][:3]
    }
    assert (scales, list(shown["items"][:3])) == ({"a", "b", "c"}, [5, 5, 5])
    assert "3 major factors (probability" in repr(result)
    assert "but minor: the fourth" in repr(result)


def test_the_printout_says_why_the_model_based_criteria_differ():
    result = compare(br.FactorAnalysis(items(n=4000, pairs=0.4)), ["major", "bic"], ranks=range(5))
    assert "The model-based criteria count those too: BIC 4 or more." in repr(result)


def test_ranks_that_stop_short_give_a_lower_bound():
    result = count(br.FactorAnalysis(items()), ranks=range(3))
    assert (result.rank, result.plausible[0], result.all_rejected) == (2, 3, True)
    assert "outside `ranks`" in repr(result)


@BOTH
def test_groups_in_any_order_add_no_dimension(kind):
    hits = 0
    for seed in range(8):
        clean, e, rng = parts(seed, n=400, p=20, size=5)
        groups = rng.permutation(np.arange(400) // 10)
        data = clean + 0.7 * e + 0.7 * rng.standard_normal((40, 20))[groups]
        assert count(kind(data)).best["robust"] > 3
        hits += count(kind(data, groups=groups)).best == {"major": 3, "robust": 3}
    assert hits >= 6


def test_groups_are_matched_by_index_and_checked():
    data, labels = pd.DataFrame(table()), pd.Series(np.arange(300) // 3)
    assert np.array_equal(br.PPCA(data, groups=labels[::-1]).sample.groups, labels)
    for groups, message in [
        (labels[:10], "has 10"),
        (labels % 2, "at least 5"),
        (labels.mask(labels.index == 7), "empty in row 7"),
        ("subject", "one label for each row"),
    ]:
        with pytest.raises(br.InputError, match=message):
            br.PPCA(data, groups=groups)


def test_sparse_counts_give_the_answer_of_dense_ones():
    clean, _, rng = parts(n=400, p=60, size=2)
    counts = rng.poisson(2 * np.exp(clean))
    dense, packed = (count(br.PPCA(each)) for each in (counts, sparse.csr_array(counts)))
    assert dense.rank == 3
    pd.testing.assert_frame_equal(dense.table, packed.table)
    with pytest.raises(br.InputError, match="limit"):
        br.PPCA(sparse.csr_array((10**6, 10**4)))


@BOTH
def test_a_noisy_row_is_named(kind):
    data = pd.DataFrame(table()).rename(index="r{}".format)
    data.loc["r17"] = 10 * np.random.default_rng(1).standard_normal(12) * data.std()
    result = count(kind(data))
    assert result.rank == 3
    assert has_note(result, "row 'r17'")


def test_a_copied_row_is_named():
    data = table(n=30, p=500, size=12)
    result = count(br.PPCA(np.vstack([data, data[4]])))
    assert result.best == {"major": 3, "robust": 3}
    assert has_note(result, "row 30", "repeats")


def test_a_table_that_was_pasted_twice_counts_once():
    once, twice = (count(br.FactorAnalysis(pd.concat([items()] * times))) for times in (1, 2))
    pd.testing.assert_frame_equal(once.table, twice.table)


@BOTH
@pytest.mark.parametrize(
    "constrain",
    [
        lambda x: x - x.mean(axis=1, keepdims=True),
        lambda x: np.exp(x / 4) / np.exp(x / 4).sum(axis=1, keepdims=True),
        lambda x: (100 * (x + 20) / (x + 20).sum(axis=1, keepdims=True)).round(2),
    ],
    ids=["centred", "shares", "rounded per cent"],
)
def test_rows_with_a_fixed_sum_have_the_rank_within_it(kind, constrain, tmp_path):
    result = compare(kind(constrain(table())), ["major", "bic"], ranks=range(6))
    assert result.rank == result.best["bic"] == 3
    assert has_note(result, "same sum")
    result.save(tmp_path / "run.nc")
    assert br.load(tmp_path / "run.nc").store.models.loglik(3) == result.table.loc[3, "loglik"]


@BOTH
def test_constant_columns_are_left_out_and_keep_their_place(kind, tmp_path):
    data = pd.DataFrame(table()).add_prefix("v")
    padded = data.assign(one=1.5).iloc[:, np.r_[:2, 12, 2:12]]
    result = count(kind(padded))
    assert has_note(result, "constant in column 'one'")
    result.save(tmp_path / "run.nc")
    for fit in (result.fit(), br.load(tmp_path / "run.nc").fit()):
        assert list(fit.loadings.index) == list(fit.covariance) == list(padded)
        np.testing.assert_allclose(fit.loadings.drop("one"), kind(data).fit(3).loadings)
        assert (fit.loadings.loc["one"].abs().sum(), fit.mean["one"]) == (0, 1.5)
        assert (fit.reconstruct(padded[:3])["one"] == 1.5).all()


def test_the_digits_keep_their_blank_pixels():
    # In these rows two rare pixels are copies of each other.
    result = count(br.PPCA(load_digits().data[:600]))
    assert result.fit().loadings.shape[0] == 64
    assert 1 < result.rank <= result.best["robust"]


def test_a_respondent_with_no_answers_has_no_scores(tmp_path):
    data = items().astype(float)
    data.iloc[[0, 5]] = np.nan
    count(br.FactorAnalysis(data)).save(tmp_path / "run.nc")
    for fit in (br.FactorAnalysis(data).fit(3), br.load(tmp_path / "run.nc").fit()):
        assert list(fit.scores().index) == list(data.index)
        assert list(np.flatnonzero(fit.scores().isna().any(axis=1))) == [0, 5]


def test_an_age_among_the_items_gets_a_note():
    data = items().assign(age=np.random.default_rng(0).integers(18, 70, 600))
    assert has_note(count(br.FactorAnalysis(data)), "unlike column 'age'")


@BOTH
def test_a_correlation_matrix_gets_both_rules(kind):
    correlations = np.corrcoef(br.FactorAnalysis.simulated(500, seed=1).sample.data.T)
    assert count(kind.from_covariance(correlations, 500)).best == {"major": 3, "robust": 3}


@pytest.mark.parametrize(("p", "rank"), [(3, 2), (6, 5), (20, 12), (100, 70)])
def test_a_clear_rank_near_the_number_of_columns_is_found(p, rank):
    ranks = [count(br.PPCA(table(seed=s, n=500, p=p, rank=rank, size=20))).rank for s in range(5)]
    assert ranks.count(rank) >= 4


def test_sampling_that_would_take_long_is_not_a_default():
    family = br.FactorAnalysis.simulated(3000, 100, [0.8] * 12, missing=0.03, seed=0)
    assert "wait would be long" in family.discouraged("evidence")
    assert family.discouraged("bic") is br.FactorAnalysis(items()).discouraged("wbic") is None


def test_wine_has_one_answer_in_any_units():
    wine = load_wine().data
    units = (1, 1 / wine.std(axis=0), 10 ** np.random.default_rng(0).uniform(-3, 3, 13))
    ranks = {count(br.PPCA(wine * unit)).rank for unit in units}
    assert ranks | {count(br.PPCA(wine, standardize=True)).rank} in ({3}, {4})


def test_polychoric_loadings_are_those_of_the_variables_behind_the_answers():
    family = br.FactorAnalysis.simulated(20_000, 6, [0.8], seed=0)
    fit = br.FactorAnalysis(family.sample.data > np.linspace(-1, 1, 6)).fit(1)
    np.testing.assert_allclose(fit.polychoric().loadings, family.truth[0], atol=0.025)
    assert (fit.loadings.to_numpy() < family.truth[0] - 0.1).all()
    assert np.corrcoef(fit.polychoric().scores()[1], fit.scores()[1])[0, 1] > 0.98


@pytest.mark.parametrize("name", ["q_bfi.csv", "q_ipip50.csv"])
def test_the_big_five_are_five(name):
    path = PEER_DATA.parent / "real" / name
    if not path.exists():
        pytest.skip(f"the real data set {name} is absent")
    assert count(br.FactorAnalysis(pd.read_csv(path))).rank == 5


def test_a_result_is_saved_reported_and_studied_with_its_numbers(tmp_path):
    result = count(br.FactorAnalysis(items(n=2000, pairs=0.3).add_prefix("<b>")))
    result.save(tmp_path / "run.nc")
    loaded = br.load(tmp_path / "run.nc")
    assert (repr(loaded), loaded.plausible) == (repr(result), result.plausible)
    json.dumps(loaded.extras)
    loaded.report(tmp_path / "run.html")
    page = (tmp_path / "run.html").read_text("utf-8")
    assert all(words in page for words in ("3 major factors", "Olsson, U.", "&lt;b&gt;a0"))
    assert "<b>" not in page
    study = br.study(br.PPCA, {"n": [500]}, 2, criteria=["major"], seed=0, jobs=1)
    assert study["choice"].sel(criterion="major").values.ravel().tolist() == [3, 3]


def test_a_rank_without_a_test_is_not_said_to_leave_only_noise():
    # One component and three noise variances have as many parameters as the covariance matrix.
    w = [2, 3, 4]
    unequal, equal = (
        count(br.PPCA.from_covariance(np.outer(w, w) + np.diag(noise), n=300))
        for noise in ([1, 3, 9], [1, 1, 1])
    )
    assert unequal.rank == equal.rank == 1
    assert has_note(unequal, "so few variables", "1 component")
    assert "too few variables to test" in repr(unequal)
    assert "No further component stands out" in repr(equal)
    assert not has_note(equal, "so few variables")


@pytest.mark.parametrize("ranks", [[0, 1], [5, 6]])
def test_choices_that_the_ranks_confine_get_no_other_reason(ranks):
    result = compare(br.PPCA(table()), ["major", "bic"], ranks=ranks)
    assert result.plausible[0] == 3
    assert "The model-based criteria, within `ranks`: BIC" in repr(result)


def test_a_large_matrix_gets_one_count_on_any_number_of_cores():
    x = br.PPCA.simulated(520, 540, [30, 15], seed=0).sample.data
    one, two = (compare(br.PPCA(x), ["major"], cores=cores) for cores in (1, 2))
    assert one.rank == 2
    pd.testing.assert_frame_equal(one.table, two.table, check_exact=True)
