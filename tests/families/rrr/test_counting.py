"""The robust test and the major number."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayesrank as br
from bayesrank.families.rrr.null_laws import largest_root_p
from tests.helpers import ROOT, assert_level, compare, has_note
from training.regressions import KINDS, regression


def major(x, y, **options):
    return compare(br.RRR(x, y, **options), ["major"])


def drawn(kind, count, sizes=(150, 500)):
    for seed in range(count):
        x, y, options, rank = regression(np.random.default_rng([5, seed]), kind, 3, sizes)
        yield major(x, y, **options), rank


@pytest.mark.parametrize("kind", KINDS)
def test_clear_components_are_counted_whatever_the_rows_are_like(kind):
    assert sum(result.rank == rank for result, rank in drawn(kind, 10)) >= 8


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_the_robust_test_holds_its_level(kind):
    p = pd.Series([result.table["p_robust"].get(rank) for result, rank in drawn(kind, 400)])
    if kind in ("series", "volatility"):
        assert 0.02 <= (p.dropna() <= 0.05).mean() <= 0.07
        pytest.xfail("its large p-values are too large: under 40% are below a half")
    assert_level(p.dropna().astype(float), low=0.02)


@pytest.mark.parametrize(("m", "q", "dof"), [(1, 4, 20), (3, 3, 30), (12, 5, 100)])
def test_the_formula_for_the_largest_root_has_its_level_on_noise(m, q, dof):
    x, y = np.split(np.random.default_rng(0).normal(size=(2000, dof + m, m + q)), [m], axis=2)
    roots = np.linalg.svd(np.linalg.qr(x)[0].mT @ np.linalg.qr(y)[0], compute_uv=False) ** 2
    assert_level([largest_root_p(each / (1 - each), m, q, dof)[0] for each in roots])


def test_one_clean_response_gets_the_f_test(tables):
    x, y = tables[0][["a"]], np.random.default_rng(1).normal(size=300)
    assert major(x, y).table.loc[0, "p_robust"] == pytest.approx(stats.linregress(x.a, y).pvalue)


@given(st.integers(0, 10**6), st.sampled_from(["heavy_rows", "series", "groups", "empty_cells"]))
def test_the_answer_does_not_depend_on_units_or_origins(seed, kind):
    rng = np.random.default_rng(seed)
    x, y, options, _ = regression(rng, kind, sizes=(60, 90))
    moved = ((a + 50) * 10 ** rng.uniform(-5, 5, a.shape[1]) for a in (x, y))
    ours, theirs = major(x, y, **options), major(*moved, **options)
    assert ours.best == theirs.best
    assert ours.rank <= ours.best["robust"]
    assert ours.table["major_prob"].sum() == pytest.approx(1, abs=1e-3)
    assert ours.table["major_prob"].idxmax() == ours.rank


def test_the_answer_does_not_depend_on_the_ranks_shown():
    x, y, _, _ = regression(np.random.default_rng(3), "heavy_rows", sizes=(300, 301))
    every, few = major(x, y), compare(br.RRR(x, y), ["major"], ranks=[0, 1])
    pd.testing.assert_frame_equal(few.table, every.table.loc[:1])
    assert few.plausible == every.plausible


def test_groups_in_any_order_stop_a_rank_that_clusters_would_make():
    rng = np.random.default_rng(0)
    subjects = pd.Series(rng.permutation(np.arange(600) // 15)).map("s{}".format)
    codes = pd.factorize(subjects)[0]
    x, y = (
        pd.DataFrame(rng.normal(size=(40, 5))[codes] + 0.5 * rng.normal(size=(600, 5)))
        for _ in "xy"
    )
    assert major(x, y).rank >= 2
    result = compare(br.RRR(x, y, groups=subjects.sample(frac=1, random_state=0)), ["major", "bic"])
    assert result.rank == 0
    assert "in 40 groups" in result.setup.title
    assert has_note(result, "one group is correlated", "other criteria do not")


def test_a_few_groups_are_judged_from_within(tables):
    (x, y), sites = tables, np.arange(300) % 6
    shifts = 3 * np.random.default_rng(1).normal(size=(6, 9))[sites]
    result = major(x + shifts[:, :5], y + shifts[:, 5:], groups=sites)
    assert result.rank == 2
    assert has_note(result, "too few", "within")


def test_controls_take_away_the_components_that_they_explain(tables):
    x, y = tables
    rng = np.random.default_rng(2)
    z = x[["a"]] + rng.normal(size=(300, 1))
    y = y + z.values * [3, -3, 3, 3] + rng.standard_t(3, y.shape)
    assert (major(x, y).rank, major(x, y, controls=z).rank) == (3, 2)


def test_independent_walks_get_no_rank_and_a_pointer_to_cointegration():
    walks = np.random.default_rng(0).normal(size=(20, 2, 200, 4)).cumsum(axis=2)
    results = [major(*pair) for pair in walks]
    assert sum(result.rank > 0 for result in results) <= 2
    assert all(has_note(result, "random walks", "br.Cointegration") for result in results)
    assert has_note(compare(br.RRR(*walks[0]), ["bic"]), "br.Cointegration")


def test_changes_regressed_on_levels_get_a_pointer_to_cointegration():
    levels = np.random.default_rng(0).normal(size=(300, 4)).cumsum(axis=0)
    assert has_note(major(levels[:-1], np.diff(levels, axis=0)), "spurious", "br.Cointegration")


@pytest.mark.parametrize("key", ["a", "u"])
def test_sorted_rows_are_no_time_series(tables, key):
    table = tables[0].join(tables[1]).sort_values(key)
    result = major(table[list("abcde")], table[list("uvwz")])
    assert (result.rank, result.notes) == (2, [])


@pytest.mark.parametrize("size", [10, 1e4])
def test_a_wild_row_is_named_and_changes_nothing(tables, size):
    x, y = tables
    rng = np.random.default_rng(1)
    x.loc["r17"], y.loc["r17"] = size * rng.normal(size=5), size * y.std() * rng.normal(size=4)
    result = major(x, y)
    assert result.rank == 2
    assert has_note(result, "Row 'r17' lies far")


def test_a_wild_row_is_found_in_a_long_table():
    x, y = np.random.default_rng(0).normal(size=(2, 30_000, 3))
    assert major(x, y).notes == []
    x[777], y[777] = 100, 100
    result = major(x, y)
    assert result.rank == 0
    assert has_note(result, "Row 777")


def test_rows_entered_again_count_once(tables):
    x, y = (np.tile(table.values[:60], (4, 1)) for table in tables)
    result = major(x, y)
    pd.testing.assert_frame_equal(result.table, major(x[:60], y[:60]).table)
    assert has_note(result, "Rows 60, 61", "repeat")


def test_a_slight_component_is_detectable_and_minor():
    result = compare(br.RRR.simulated(60_000, 4, 4, [1, 0.5, 0.05], seed=0), ["major"])
    assert result.best == {"major": 2, "robust": 3}
    assert "canonical correlation of only 0.05" in " ".join(repr(result).split())


def test_more_responses_than_rows_are_counted_under_isotropic_noise():
    assert (
        compare(br.RRR.simulated(50, 5, 200, [6, 5], noise="isotropic", seed=0), ["major"]).rank
        == 2
    )


def test_counting_compiles_nothing():
    code = (
        "import numpy as np, bayesrank as br; from numba.core.dispatcher import Dispatcher\n"
        "Dispatcher.compile = None; rng = np.random.default_rng(0)\n"
        "for m in 5, 90: br.compare(br.RRR(rng.random((80, m)), rng.standard_t(2, (80, 3))), "
        "criteria=['major'])"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)


def test_many_columns_with_heavy_tails_are_counted():
    family = br.RRR.simulated(1500, 60, 40, np.linspace(2, 0.8, 12), noise_df=3, seed=0)
    result = compare(family, ["major"])
    assert result.rank == 12
    assert result.table.loc[:11, "p_robust"].max() < 1e-3
