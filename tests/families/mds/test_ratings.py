"""The law of ratings: response curves, scales and intervals."""

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import pdist, squareform

import bayesrank as br
from bayesrank.families.mds import kernels
from bayesrank.families.mds.bend import KNOTS, Bent
from tests.families.mds.cases import LINEAR, rated_in_points


@pytest.mark.parametrize("errors", ["normal", "lognormal"])
def test_the_reported_likelihood_and_stress_are_those_of_the_coordinates(d, errors):
    fit, values = br.MDS(d, errors=errors, **LINEAR).fit(2), squareform(d)
    fitted = pdist(fit.coordinates)
    law = (
        stats.norm(fitted, fit.noise_sd)
        if errors == "normal"
        else stats.lognorm(fit.noise_sd, scale=fitted)
    )
    assert law.logpdf(values).sum() == pytest.approx(fit.loglik)
    assert fit.raw_stress == pytest.approx(np.sum((values - fitted) ** 2))


@pytest.mark.parametrize("errors", ["normal", "lognormal"])
@pytest.mark.parametrize("response", ["power", "spline"])
def test_a_response_curve_keeps_its_jacobian(d, errors, response):
    """The slope in the likelihood is the derivative of the curve, so units only shift it."""
    family = br.MDS(d**0.6, errors=errors, response=response)
    law, solution = family.law, family.solution(2)
    g, y, values = law.transformed(solution.v), law.response.y, law.data.values
    density = np.exp(family.posterior(2).pointwise(family.fit(2).plain()))
    slope = density / stats.norm.pdf(g, law.expected(solution), law.noise(solution))
    slope *= values if errors == "lognormal" else law.unit
    order = np.argsort(y)
    grid, h = law.response.on_grid(solution.v)
    np.testing.assert_allclose(
        np.interp(y, grid, np.gradient(h, grid))[order[1:-1]], slope[order[1:-1]], rtol=0.02
    )
    scaled = br.MDS(1000 * d**0.6, errors=errors, response=response)
    assert scaled.loglik(2) + 45 * np.log(1000) == pytest.approx(family.loglik(2), abs=1e-4)
    assert family.loglik(2) > br.MDS(d**0.6, errors=errors, response="linear").loglik(2)
    assert np.all(np.diff(g[order]) >= 0)


def test_the_default_response_is_a_curve_only_where_the_data_bend():
    def response(bend, seed):
        rng = np.random.default_rng(seed)
        values = np.abs(pdist(rng.standard_normal((15, 2))) + rng.normal(0, 0.1, 105))
        return br.MDS(bend(values)).settings()["response"]

    assert [response(np.abs, seed) for seed in range(20)].count("linear") >= 18
    assert {response(lambda d: 1 - np.exp(-d), seed) for seed in range(20)} == {"spline"}


def test_the_power_and_the_subjects_scales_are_recovered():
    rng = np.random.default_rng(0)
    true, scales = pdist(rng.standard_normal((14, 2)) * 3), {"ann": 0.5, "bo": 1.0, "cy": 2.0}
    matrices = {
        name: squareform(scale * true * rng.lognormal(0, 0.03, 91))
        for name, scale in scales.items()
    }
    np.testing.assert_allclose(
        br.MDS(matrices, errors="lognormal", response="linear").fit(2).subject_scale,
        [0.5, 1, 2],
        rtol=0.02,
    )
    assert br.MDS(squareform(np.abs(true + rng.normal(0, 0.05, 91))) ** 0.5, response="power").fit(
        2
    ).power == pytest.approx(2, abs=0.05)


def test_whole_ratings_have_the_probability_of_their_interval():
    family = br.MDS(rated_in_points(0), subject_scales=True, errors="normal")
    law, fit = family.law, family.solution(2)
    values, ends = law.data.values, (law.data.values.min(), law.data.values.max())
    low, high = (
        stats.norm.cdf(
            law.transformed(fit.v, (values + half).clip(ends[0] + 0.5, ends[1] - 0.5) / law.unit),
            law.expected(fit),
            law.noise(fit),
        )
        for half in (-0.5, 0.5)
    )
    mass = np.where(values == ends[1], 1, high) - np.where(values == ends[0], 0, low)
    assert np.log(mass).sum() == pytest.approx(family.loglik(2), abs=1e-5)
    drawn = family.simulate(family.fit(2), np.random.default_rng(0)).law.data.values
    assert set(drawn) <= set(range(1, 10))
    assert np.corrcoef(drawn, values)[0, 1] > 0.8


@pytest.mark.parametrize("errors", ["normal", "lognormal"])
@pytest.mark.parametrize("response", ["power", "spline"])
@pytest.mark.parametrize("points", [7, 40])
def test_the_gradient_with_intervals_and_scales_is_that_of_the_likelihood(errors, response, points):
    stack = np.minimum(rated_in_points(1, 3, 8, points), 0.8 * points + 0.4)
    law = br.MDS(stack, errors=errors, response=response, subject_scales=True).law
    assert law.has_intervals
    assert_gradient(law.kernel, law.rough_distances(None), law.start)


def test_the_gradient_of_the_counts_curve_is_that_of_its_likelihood():
    d = np.linspace(0.1, 3, 40)
    squares = kernels.Squares(np.sqrt(d), np.ones(40), 0.0, 40.0, False)
    assert_gradient(Bent(squares, 1.0), d, np.zeros(KNOTS + 1))


def assert_gradient(kernel, d, v):
    rng = np.random.default_rng(0)
    x = np.r_[d, v + rng.normal(0, 0.1, len(v))]
    step, slope = rng.normal(0, 1e-6, len(x)), np.empty(len(x))
    up, down, _ = (
        kernels.evaluate(kernel, *np.split(x + s * step, [len(d)]), *np.split(slope, [len(d)]))
        for s in (1, -1, 0)
    )
    assert (up - down) / 2 == pytest.approx(slope @ step, rel=1e-4)
