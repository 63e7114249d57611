"""What the code of each page must give, in a function named for the page.

``page`` has the names that the code defines, and ``shown`` the value of each line. The expected
values are the truth behind the page's simulated data, or come from a closed form or a peer.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import pdist
from sklearn.cross_decomposition import CCA

import bayesrank as br
from tests.helpers import assert_within_error


def readme(page, shown):
    # The inventory was written as five scales, whose items share a first letter.
    assert shown["result.rank,"][0] == 5
    squares = page.result.fit().rotated().loadings ** 2
    assert squares.groupby(lambda item: item[0]).sum().idxmax(axis=1).nunique() == 5
    assert "5 major factors" in Path("bfi.html").read_text("utf-8")


def api(page, shown):
    # The smallest model is regular, and the others lie between BIC and their most singular case.
    sbic, loglik = shown["br.sbic("], np.array([-120, -100, -99])
    assert sbic[0] == pytest.approx(-120 - np.log(50))
    assert np.all(loglik - np.log(50) * np.array([1, 2, 3]) <= sbic + 1e-9)
    assert np.all(sbic <= loglik - np.log(50) * np.array([1, 1.5, 2]) + 1e-9)
    assert "not regular" in shown["printed"].lower()


def cointegration(page, shown):
    vectors, adjustment = shown["fit.vectors,"]
    assert page.result.rank == 1
    assert vectors[1].tolist() == pytest.approx([1, -1, 0.5, -2], abs=0.2)
    assert adjustment[1].tolist() == pytest.approx([-1, 0, 0], abs=0.25)
    assert "1 major long-run relation" in shown["bayesrank coint"]


def sklearn(page, shown):
    assert page.pca.n_components_ in (3, 4)
    assert shown["cross_val_score"] > 0.9
    assert shown["FactorAnalysis("].columns[0] == "factoranalysis0"
    assert page.regression.n_components_ == br.RRR.simulated(seed=0).true_rank


def command(page, shown):
    assert br.load("run.nc").rank == br.RRR.simulated(seed=0).true_rank
    assert shown["bayesrank show"] in shown["bayesrank rrr"]
    y = page.table.filter(like="y_")
    saturated = stats.multivariate_normal(y.mean(), y.cov(ddof=0)).logpdf(y).sum()
    last = json.loads(shown["bayesrank ppca"])["table"][-1]
    assert last["loglik"] == pytest.approx(saturated)


def data(page, shown):
    np.testing.assert_array_equal(page.table, page.codes + 1)
    assert shown["table.attrs"] == dict(enumerate(page.words, 1))
    assert shown["br.compare("] == 1


def factor_analysis(page, shown):
    loadings, correlations, uniquenesses, communalities = shown["fit.loadings,"]
    assert page.result.rank == 2
    assert list(loadings.abs().idxmax(axis=1)) == [1, 2, 1, 2, 1, 2, 1, 2, 1]
    assert correlations.iloc[0, 1] == pytest.approx(0.3, abs=3 / np.sqrt(300))
    np.testing.assert_allclose(uniquenesses + communalities, 1, atol=1e-4)
    indices, reliability, intervals = shown["fit.indices,"]
    assert indices["rmsea"] < 0.05
    assert list(reliability["items"]) == [5, 4]
    assert len(intervals) == 9 * 2 + 1
    assert list(shown["named.scores()"]) == ["even", "odd"]


def file_format(page, shown):
    sbic, coefficients = shown['tree["criteria"]']
    assert sbic.idxmax() == br.RRR.simulated(seed=0).true_rank
    assert np.linalg.matrix_rank(coefficients) == 2


def mds(page, shown):
    coordinates, _ = shown["result.fit().coordinates"]
    true = pdist(np.random.default_rng(0).normal(size=(12, 2)))
    assert np.corrcoef(pdist(coordinates), true)[0, 1] > 0.99
    assert page.result.rank == shown["br.compare(triads"] == 2


def own_models(page, shown):
    y, n = page.y, len(page.y)
    variance = 1 / (n / np.log(n) + 1 / 9)
    wbic = stats.norm.logpdf(y, variance * y.sum() / np.log(n)).sum() - n * variance / 2
    value, error, coefficient, _ = shown["estimate.value,"]
    assert_within_error((value, error), (wbic, 0))
    assert coefficient == pytest.approx(0.5, abs=0.1)
    evidence = stats.multivariate_normal(cov=np.eye(n) + 9).logpdf(y)
    assert shown["br.evidence(free"] == pytest.approx(evidence, abs=0.15)
    assert shown['br.compare({"null"'] == "free"


def ppca(page, shown):
    assert page.result.rank == 2
    assert shown["fit.loadings,"][1] == pytest.approx(1, abs=0.1)
    assert 0 < shown["br.quotient_distance"] < 0.25 * np.linalg.norm(page.data.truth[0])


def results(page, shown):
    assert shown["result.rank"] == shown["result.best"]["sbic"] == 3
    assert np.linalg.matrix_rank(shown["result.fit(2)"].coefficients) == 2
    assert "3 major components" in Path("run.html").read_text("utf-8")


def rrr(page, shown):
    coefficients, correlations, predicted = shown["fit.coefficients,"]
    assert np.linalg.matrix_rank(coefficients) == 2
    x, y = CCA(1, tol=1e-12).fit_transform(page.X, page.Y)
    assert correlations.iloc[0] == pytest.approx(abs(np.corrcoef(x.T, y.T)[0, 1]), abs=1e-5)
    centred = page.X.head() - page.X.mean()
    np.testing.assert_allclose(predicted, page.Y.mean() + centred @ coefficients)
    best = shown["br.compare(br.RRR(A, B"]
    assert best["major"] == 0 < best["lrt"]
    rank, _, held_out = shown["ridged.rank,"]
    assert rank == 2
    assert held_out.loc[2].item() > held_out.loc[1].item() > 0


def studies(page, shown):
    rates = shown["study.hit_rates()"]["rate"].sel(criterion="lrt", singular_values="[1, 1, 1]")
    assert rates.sel(n=50) < rates.sel(n=200) == pytest.approx(0.95, abs=0.07)
    # A factor of strength 0.8 is plain, so the test finds it unless it rejects a true null.
    rates = shown["br.study(spiked"].hit_rates()["rate"].sel(strength=0.8)
    assert rates.sel(criterion="lrt") == pytest.approx(0.95, abs=0.07)
    family, _ = page.spiked(np.random.default_rng(0), 0.8)
    eigenvalues = np.linalg.eigvalsh(np.cov(family.to_dataset()["X"].values.T))
    assert page.kaiser(family) == np.sum(eigenvalues > eigenvalues.mean())


def extending(page, shown):
    assert page.result.best == {"lrt": 2, "bic": 2}
    # The next degree's statistic is a monotone function of an F ratio, whose tail is known.
    ratio = 76 * np.expm1(page.result.table.loc[2, "lr_next"] / 80)
    p_value = page.result.table.loc[2, "p_next"], page.result.details.loc[2, "p_next_mcse"]
    assert_within_error(p_value, (stats.f.sf(ratio, 1, 76), 0))
    assert "fitted by least squares" in Path("polynomial.html").read_text("utf-8")
    assert page.study.hit_rates()["rate"].min() >= 0.8


def major(page, shown):
    rank, plausible, best = shown["result.rank,"]
    assert rank == plausible[0] == best["parallel"] == page.data.true_rank
    (factors,) = shown["result.tables"].values()
    assert list(factors["items"][:3]) == [5, 5, 5]


def evidence(page, shown):
    table = shown["result.table[["]
    assert table["evidence_prob"].sum() == pytest.approx(1)
    assert table["evidence_prob"].idxmax() == table["evidence"].idxmax() >= 3
    gaps = page.result.table["wbic"] - table["evidence"]
    np.testing.assert_allclose(shown["result.diagnostics"], gaps)
