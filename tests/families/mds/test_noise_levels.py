"""Slips, vague objects and careless subjects."""

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import pdist, squareform

import bayesrank as br
from tests.families.mds.cases import (
    LINEAR,
    noisy,
)
from tests.helpers import compare, has_note


def test_slips_are_named_and_do_not_bend_the_map(tmp_path):
    true, matrix = noisy(0)
    for a, b in ((0, 5), (3, 11)):
        matrix[a, b] = matrix[b, a] = matrix[a, b] + 3
    result = compare(br.MDS(matrix), ["major", "bic"])
    fit, plain = result.fit(), br.MDS(matrix, **LINEAR).fit(2)
    assert result.rank == result.best["bic"] == 2
    assert has_note(result, "slips", "0 and 5", "3 and 11")
    assert set(zip(fit.slips["a"], fit.slips["b"], strict=True)) == {(0, 5), (3, 11)}
    np.testing.assert_allclose(
        fit.slips["expected"], true[fit.slips["a"], fit.slips["b"]], atol=0.2
    )
    assert np.std(fit.distances.values - true) < 0.5 * np.std(plain.distances.values - true)
    result.save(tmp_path / "run.nc")
    assert br.load(tmp_path / "run.nc").store.models.loglik(2) == pytest.approx(fit.loglik)


def test_a_vague_object_is_named():
    true, matrix = noisy(1, 25)
    matrix[7] = matrix[:, 7] = np.abs(true[7] + 6 * (matrix[7] - true[7]))
    result = compare(br.MDS(matrix), ["major", "bic"])
    assert result.rank == 2
    assert result.fit().object_noise.idxmax() == result.fit().object_stress.idxmax() == 7
    assert has_note(result, "7", "noisier")


def test_a_careless_subject_is_named():
    rng, true = np.random.default_rng(0), pdist(np.random.default_rng(1).normal(size=(12, 2)))
    sds = {"ann": 0.1, "bo": 0.1, "cy": 0.5, "di": 0.1}
    stack = {name: squareform(np.abs(rng.normal(true, sd))) for name, sd in sds.items()}
    result = compare(br.MDS(stack), ["major", "bic"])
    assert has_note(result, "subject 'cy'", "noisier")
    assert result.fit().subject_noise["cy"] > 3


def test_the_likelihood_is_normal_with_each_judgements_own_variance():
    matrix = noisy(0)[1]
    matrix[0, 5] = matrix[5, 0] = 9
    family = br.MDS(matrix, errors="robust", response="linear")
    fit, below = family.fit(2), np.tri(18, k=-1, dtype=bool)
    sds = fit.noise_sd / np.sqrt(family.law.precisions)
    terms = stats.norm.logpdf(matrix[below], fit.distances.values[below], sds)
    assert terms.sum() == pytest.approx(fit.loglik)
    np.testing.assert_allclose(family.posterior(2).pointwise(fit.plain()), terms, atol=1e-6)


def test_clean_data_seldom_get_a_correction():
    forms = [br.MDS.simulated(14, replicates=1 + s % 3, seed=s).settings() for s in range(30)]
    assert sum(form["errors"] == "robust" for form in forms) <= 4
    assert not any(form["subject_weights"] for form in forms)
