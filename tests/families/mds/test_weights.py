"""Subjects who weight the dimensions differently."""

import numpy as np
import pytest
from scipy import stats

import bayesrank as br
from bayesrank.core.compat import group
from bayesrank.frequentist.ratio_tests import RatioTests
from tests.families.mds.cases import real_map
from tests.helpers import assert_level, compare


def weighted(seed, **options):
    return br.MDS.simulated(14, [1, 0.8], 0.15, 10, weight_sd=0.7, seed=seed, **options)


def true_order(family, fit):
    """The true axis that each fitted one is."""
    return np.abs(np.corrcoef(fit.coordinates.T, family.truth.T)[:2, 2:]).argmax(axis=1)


@pytest.mark.parametrize("seed", range(4))
def test_weights_are_used_by_default_and_recovered_on_their_own_axes(seed):
    family = weighted(seed)
    result = compare(family, ["major", "bic"], ranks=[1, 2, 3])
    fit = result.fit()
    assert result.rank == result.best["bic"] == 2
    truth = family.true_weights[:, true_order(family, fit)]
    assert np.corrcoef(fit.subject_weights.values.ravel(), truth.ravel())[0, 1] > 0.97
    assert np.abs(np.corrcoef(fit.coordinates.T, family.truth.T)[:2, 2:]).max(axis=1).min() > 0.99


def test_the_likelihood_is_that_of_carroll_and_changs_distances():
    family = weighted(0, subject_weights=True, response="linear")
    fit, seen = family.fit(2), family.posterior(2).observed()
    x, w = fit.coordinates.values, fit.subject_weights.values
    d = np.sqrt((w[seen["by"]] * (x[seen["a"]] - x[seen["b"]]) ** 2).sum(axis=1))
    assert stats.norm.logpdf(seen, d, fit.noise_sd).sum() == pytest.approx(fit.loglik)
    np.testing.assert_allclose(w.mean(axis=0), 1)
    assert fit.n_params == 13 * 2 + 9 * 2 + 1
    assert "subject_weights" not in weighted(0, subject_weights=False).fit(2)


def test_helms_colour_deficient_subjects_weight_red_against_green_least(real):
    fit = real_map(real, "helm_long")[0].fit(2)
    axis = (fit.coordinates.loc["Red"] - fit.coordinates.loc["Green"]).abs().idxmax()
    lowest = fit.subject_weights[axis].nsmallest(5).index
    assert all(name.startswith("CD") for name in lowest)


@pytest.mark.slow
def test_the_weights_intervals_cover():
    covered = []
    for seed in range(25):
        family = weighted(seed)
        result = compare(family, ["bic"], ranks=[2])
        draws = group(result.idata(2), "posterior")["subject_weights"]
        low, high = draws.quantile([0.05, 0.95], ("chain", "draw")).values
        truth = family.true_weights[:, true_order(family, result.fit())]
        covered.append((low < truth) & (truth < high))
    assert 0.85 <= np.mean(covered) <= 0.95


@pytest.mark.slow
def test_the_test_of_a_weighted_rank_holds_its_level():
    options = {"weight_sd": 0.7, "subject_weights": True, "response": "linear"}
    families = (br.MDS.simulated(9, [1, 1], 0.15, 5, seed=s, **options) for s in range(80))
    assert_level(
        [
            RatioTests(each, "auto", 0.05, 19, s)._next(2)["p_next"]
            for s, each in enumerate(families)
        ]
    )
