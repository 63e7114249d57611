"""The tests and criteria that take the model as exact."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import bayesrank as br
from bayesrank.families.mds.weighted_posterior import WeightedPosterior
from bayesrank.frequentist.ratio_tests import RatioTests
from tests.families.mds.cases import real_map
from tests.helpers import assert_level, assert_within_error, compare, has_note, sampled


def test_us_cities_have_two_dimensions_or_a_note_says_why_not(real):
    result = compare(real_map(real, "uscities")[0])
    assert result.rank == 2 or has_note(result, "rank 2 explains")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["helm_long", "wish_similarity"])
def test_ratings_do_not_run_to_the_largest_dimension(real, name):
    family = real_map(real, name)[0]
    if name == "helm_long":
        assert compare(family, ["major"], ranks=range(1, 5)).rank == 2
        pytest.xfail("with each subject's weights, the calibrated test and sBIC run to rank 4")
    assert compare(family, ranks=range(1, 5)).rank == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "simulate",
    [
        lambda rng: br.MDS.simulated(9, [1, 1], 0.15, response="linear", seed=rng),
        lambda rng: br.MDS.simulated(6, [1, 1], 1.0, 20, design="triads", seed=rng),
    ],
)
def test_the_bootstrap_holds_its_level(simulate):
    rng = np.random.default_rng(0)
    assert_level(
        [
            RatioTests(simulate(rng), "auto", 0.05, 39, seed)._next(2).get("p_next", 1)
            for seed in range(150)
        ]
    )


@pytest.mark.slow
def test_a_ceiling_on_the_ratings_is_not_taken_for_a_dimension():
    rng, p_values = np.random.default_rng(0), []
    for seed in range(20):
        d = pdist(rng.standard_normal((12, 2)))
        ratings = np.round(1 + rng.normal(d, 0.3, (5, 66)) * 6 / np.quantile(d, 0.75)).clip(1, 7)
        family = br.MDS([squareform(row) for row in ratings])
        p_values.append(RatioTests(family, "auto", 0.05, 19, seed)._next(2)["p_next"])
    assert_level(p_values)


@pytest.mark.slow
def test_sampling_estimates_the_learning_coefficient():
    family = br.MDS.simulated(8, [1, 1], 0.2, 3000, response="linear", seed=0)
    estimates = compare(family, ["wbic"], ranks=[2, 4], draws=6000).diagnostics[
        "learning_coefficient"
    ]
    np.testing.assert_allclose(estimates - 0.5, [6.5, 9], atol=0.6)


def test_ekmans_colours_form_their_circle(real):
    result = compare(real_map(real, "ekman_similarity")[0], ranks=[1, 2, 3])
    assert result.rank == 2
    x = result.fit().coordinates.values @ [1, 1j]
    turns = np.angle(x[1:] / x[:-1])
    assert abs(np.sign(turns).sum()) == 13
    assert abs(turns.sum()) > 1.5 * np.pi


def test_sbic_is_left_out_on_one_matrix_unless_it_is_asked_for(d):
    family = br.MDS(d)
    result = compare(family, None, ranks=[1, 2], draws=50, resamples=19)
    assert "sbic" not in result.table
    assert has_note(result, "sBIC", "judged several times")
    assert compare(family, ["sbic"], ranks=[1, 2]).rank == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sds", "options"),
    [
        ([1], {"response": "linear"}),
        ([1, 1], {"response": "spline"}),
        ([1], {"replicates": 8, "subject_weights": True, "response": "linear"}),
        ([1], {"design": "triads", "noise_sd": 0.7}),
    ],
)
def test_the_bound_lies_above_the_null_law(sds, options):
    family, rng = br.MDS.simulated(24, sds, seed=0, **options), np.random.default_rng(0)
    rank = len(sds)
    fit, law = family.fit(rank), family.bounding_law(rank)
    draws = [family.simulate(fit, rng).lr_next(rank) for _ in range(40)]
    levels = [0.5, 0.9, 0.975]
    assert np.all(np.quantile(draws, levels) < np.quantile(law.draw(rng, 4000, *law.shape), levels))


@pytest.mark.slow
@pytest.mark.parametrize("weight_sd", [0.3, 0.8])
def test_the_weighted_evidence_by_a_bridge_is_that_of_a_ladder(weight_sd, monkeypatch):
    family = br.MDS.simulated(
        8, [1, 1], 0.15, 5, weight_sd=weight_sd, seed=0, subject_weights=True, response="linear"
    )
    bridge = sampled(compare(family, ["evidence"], ranks=[1, 2]), "evidence")
    kernel = WeightedPosterior.kernel
    monkeypatch.setattr(WeightedPosterior, "kernel", lambda *a: replace(kernel(*a), log_mass=None))
    assert_within_error(bridge, sampled(compare(family, ["evidence"], ranks=[1, 2]), "evidence"))
