"""Questionnaire data: codes, derived scores, repeated rows, skewed items and gaps."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesrank as br
from bayesrank.families.gaussian.likelihood import evaluate
from bayesrank.families.gaussian.patterns import Layout
from tests.helpers import compare, has_note

LATENT = br.FactorAnalysis.simulated(300, 8, [0.8, 0.8], seed=0).sample.data
CUTS = np.array([-1, -0.3, 0.3, 1])
ITEMS = pd.DataFrame(np.digitize(LATENT, CUTS) + 1).add_prefix("q")


def test_a_clean_questionnaire_gets_no_warning():
    assert compare(br.FactorAnalysis(LATENT), ["major", "bic"]).notes == []
    (note,) = compare(br.FactorAnalysis(ITEMS), ["major", "bic"]).notes
    assert "polychoric" in note


def test_a_rounded_mean_of_items_is_refused_but_a_noisy_one_is_not():
    mean = ITEMS[["q0", "q2", "q4"]].mean(axis=1)
    with pytest.raises(br.InputError, match=r"'scale' is a rounded mean.*'q0', 'q2' and 'q4'"):
        br.FactorAnalysis(ITEMS.assign(scale=mean.round(2)))
    noisy = (mean + np.random.default_rng(0).normal(0, 0.02, 300)).round(2)
    for unit in (1, 1e-6):
        assert br.FactorAnalysis(unit * ITEMS.assign(scale=noisy)).sample.p == 9


def test_rounded_data_of_low_rank_are_not_taken_for_derived_scores():
    rng = np.random.default_rng(0)
    data = (rng.standard_normal((100, 7)) @ rng.normal(1, 0.5, (7, 9))).round(3)
    assert compare(br.PPCA(data), ["bic"]).rank == 7


def test_rows_that_were_pasted_twice_get_a_note():
    assert has_note(compare(br.PPCA(pd.concat([ITEMS, ITEMS])), ["bic"]), "occurs 2 times")


def test_a_factor_made_by_skew_gets_a_note_and_is_not_major():
    latent = br.FactorAnalysis.simulated(1000, 10, [0.9], seed=0).sample.data
    result = compare(br.FactorAnalysis(np.digitize(latent + [0.9, -0.9] * 5, CUTS)), ["sbic"])
    assert result.rank == 2
    assert has_note(result, "skewed alike")
    assert compare(result.store.models, ["major"]).best == {"major": 1, "robust": 1}


def test_reliabilities_on_the_diagonal_get_a_note():
    family = br.FactorAnalysis.from_covariance(ITEMS.corr() - 0.15 * np.eye(8), 300)
    assert has_note(compare(family, ["bic"]), "reliabilities")


def test_a_factor_points_the_way_of_most_of_its_items():
    data = LATENT.copy()
    data[:, 0] = -data[:, [0, 2, 4, 6]].sum(axis=1) - np.random.default_rng(0).normal(0, 1, 300)
    loadings = br.FactorAnalysis(data).fit(2).rotated("oblimin").loadings
    assert (loadings.sum() > 0).all()
    assert loadings.values.min() == -loadings.abs().values.max()


@pytest.mark.parametrize(("n", "noise"), [(200, 0.5), (200, 5e-4), (5, 0.5)])
def test_the_likelihood_with_gaps_and_its_gradient_by_either_route(n, noise):
    rng = np.random.default_rng(0)
    missing = rng.random((n, 7)) < 0.2
    rows, w = rng.standard_normal((n, 7)), rng.standard_normal((7, 2))
    point = np.r_[w.ravel(), noise, rng.uniform(0.3, 1, 6), rng.normal(0, 0.2, 7)]

    def plain(x):
        w, psi, mean = x[:14].reshape(7, 2), x[14:21], x[21:]
        covariance = w @ w.T + np.diag(psi)
        return sum(
            stats.multivariate_normal.logpdf(row[seen], mean[seen], covariance[np.ix_(seen, seen)])
            for row, seen in zip(rows, ~missing, strict=True)
        )

    slope, step = np.zeros(28), 1e-6 * rng.standard_normal(28)
    parts = [(x[:14].reshape(7, 2), x[14:21], x[21:]) for x in (point, slope)]
    loglik = evaluate(Layout(missing).patterns(rows), *parts[0], 1.0, *parts[1])
    assert loglik == pytest.approx(plain(point), abs=1e-7)
    assert 2 * slope @ step == pytest.approx(plain(point + step) - plain(point - step), rel=1e-4)
