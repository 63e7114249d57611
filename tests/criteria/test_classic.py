"""Parallel analysis, the empirical Kaiser criterion and MAP, against their definitions."""

import numpy as np
import pytest

import bayesrank as br
from tests.helpers import compare

DATA = br.FactorAnalysis.simulated(200, 12, [0.85, 0.8, 0.75], seed=0).sample.data
RULES = ["parallel", "ekc", "map"]


@pytest.fixture(scope="module")
def result():
    return compare(br.FactorAnalysis(DATA), RULES)


def test_each_finds_three_clear_factors_in_any_form_of_the_data(result):
    gaps = np.where(np.random.default_rng(0).random(DATA.shape) < 0.05, np.nan, DATA)
    others = (
        br.PPCA(DATA * np.arange(1, 13)),
        br.PPCA(gaps),
        br.PPCA.from_covariance(np.cov(DATA.T), 200),
    )
    for each in (result, *(compare(family, RULES) for family in others)):
        assert each.best == dict.fromkeys(RULES, 3)


def test_the_parallel_line_is_the_95th_percentile_of_noise(result):
    noise = np.random.default_rng(0).standard_normal((1000, 12, 200))
    expected = np.quantile([np.linalg.eigvalsh(np.corrcoef(x))[::-1] for x in noise], 0.95, axis=0)
    np.testing.assert_allclose(
        result.table["parallel_line"], expected[: len(result.table)], atol=0.02
    )


def test_the_kaiser_line_starts_at_the_edge_of_noise_and_stops_at_one(result):
    line = result.table["ekc_line"]
    assert (line[0], line[3]) == (pytest.approx((1 + np.sqrt(12 / 200)) ** 2), 1)


def test_map_is_the_mean_square_of_the_residuals_correlations(result):
    left, sizes, right = np.linalg.svd((DATA - DATA.mean(0)) / DATA.std(0), full_matrices=False)
    for rank in range(5):
        partials = np.corrcoef((left[:, rank:] * sizes[rank:] @ right[rank:]).T)
        expected = np.mean(partials[np.triu_indices(12, 1)] ** 2)
        assert result.table.loc[rank, "map"] == pytest.approx(expected)


@pytest.mark.parametrize("kind", [br.PPCA, br.FactorAnalysis])
def test_the_scree_plot_has_the_parallel_line(kind, result):
    lines = compare(kind(DATA), ["major"]).plot("scree").axes[-1].lines
    (line,) = (line for line in lines if line.get_label() == "parallel analysis")
    np.testing.assert_array_equal(line.get_ydata()[:5], result.table["parallel_line"][:5])


def test_a_regression_is_refused():
    with pytest.raises(br.InputError, match="'parallel' needs a table of variables"):
        compare(br.RRR.simulated(seed=0), RULES[:1])
