"""The major number and the robust test."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import squareform

import bayesrank as br
from tests.families.mds.cases import (
    LINEAR,
    major,
    noisy,
    rated_in_points,
    real_map,
    sites,
)
from tests.helpers import compare, has_note


@pytest.mark.parametrize(
    ("name", "accepted"),
    [
        ("helm_long", [2]),
        ("kinship", range(3, 9)),
        ("ekman_similarity", [2]),
        ("eurodist", [2]),
        ("uscities", [2]),
    ],
)
def test_real_maps_have_their_known_number(real, name, accepted):
    assert major(real_map(real, name)[0]).rank in accepted


def test_the_rectangles_may_have_two_dimensions(real):
    assert 2 in major(real_map(real, "rectangles")[0]).plausible


def test_axes_of_one_size_do_not_hide_each_other():
    corners = (np.arange(16)[:, None] >> np.arange(4)) & 1
    result = major(br.MDS.simulated(coordinates=corners, noise_sd=0.05, seed=0))
    assert result.rank == result.best["robust"] == 4
    assert (result.table["p_robust"].loc[:3] < 0.05).all()


def test_bray_curtis_leaves_two_gradients_as_two_dimensions():
    assert [major(br.MDS.from_table(sites(s), "braycurtis")).rank for s in range(3)] == [2, 2, 2]


def test_a_short_saturating_scale_adds_no_dimension():
    assert [major(br.MDS(rated_in_points(seed))).rank for seed in range(8)].count(2) >= 7


def test_many_faint_axes_are_detectable_but_minor():
    result = major(br.MDS.simulated(30, [1, 0.8, 0.1, 0.09, 0.08, 0.07], 0.002, seed=0))
    assert result.rank == 2 < result.best["robust"]
    assert "dimension 3 spreads the objects only" in repr(result)


def test_random_responses_add_no_dimension_to_comparisons():
    family = br.MDS.simulated(12, [1, 1], 0.4, 2, design="triads", seed=0)
    trials = family.posterior(1).observed().to_dataframe()
    flipped = np.random.default_rng(0).random(len(trials)) < 0.07
    assert (
        major(br.MDS.from_comparisons(trials.assign(response=trials["response"] ^ flipped))).rank
        == 2
    )


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.floats(-6, 6))
def test_the_count_ignores_the_units(seed, power):
    matrix = noisy(seed, 12)[1]
    first, second = (
        major(br.MDS(m, **LINEAR)).table["major_prob"] for m in (matrix, matrix * 10**power)
    )
    np.testing.assert_allclose(first.iloc[:4], second.iloc[:4], atol=0.1)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(4, 9), st.integers(1, 4), st.sampled_from([2, 3, 9, 999]))
def test_any_small_stack_gets_a_count_within_its_ranks(seed, objects, subjects, points):
    values = np.random.default_rng(seed).integers(
        points, size=(subjects, objects * (objects - 1) // 2)
    )
    values[:, :2] = 1, 2
    result = compare(br.MDS([squareform(row) for row in values]), ["major", "bic"])
    assert result.rank <= result.best["robust"] <= result.store.models.ranks[-1]
    assert np.isfinite(result.table[["major_prob", "loglik"]]).all(axis=None)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{"noise_sd": 0.15}, {"noise_df": 3}, {"design": "triads", "noise_sd": 0.7}]
)
def test_the_robust_test_holds_its_level(options):
    families = (br.MDS.simulated(14, [1, 1], seed=seed, **options) for seed in range(150))
    p = np.array([major(family).table.loc[2, "p_robust"] for family in families])
    assert np.mean(p <= 0.05) <= 0.09
    assert np.mean(p <= 0.5) >= 0.3


def test_pure_noise_usually_gets_a_note_and_a_line_does_not():
    noise = np.random.default_rng(0).uniform(1, 2, (10, 105))
    assert sum(has_note(major(br.MDS(each, **LINEAR)), "shuffled") for each in noise) >= 8
    assert not has_note(major(br.MDS(noisy(0, 10, 1)[1])), "shuffled")
