import numpy as np
import pytest
from scipy.spatial.distance import squareform

import bayesrank as br
from bayesrank.core.compat import arviz, interpret_function
from bayesrank.families.user_models.forward import Forward
from models.factor_analysis import factor_analysis
from models.gaussian_mixture import gaussian_mixture, learning_coefficients
from models.latent_class import latent_class
from models.mds import indscal, mds, mds_comparisons
from models.ppca import ppca
from models.rrr import rrr
from tests.helpers import assert_within_error, compare, sampled


def pair(estimate):
    return estimate.value, estimate.mcse


def textbook_cases():
    rng = np.random.default_rng(2)
    x = rng.standard_normal((60, 3)) * [1, 10, 0.1] + 5
    y = np.outer(x[:, 0], [1, -1, 2]) + rng.standard_normal((60, 3)) * [1, 1.5, 2]
    for noise in ("full", "isotropic", 1.5):
        yield pytest.param(
            lambda noise=noise: (br.RRR(x, y, noise), rrr(x, y, 2, noise)), id=f"rrr {noise}"
        )
    wide = br.FactorAnalysis.simulated(80, 5, [0.9], seed=0).sample.data * 3
    yield pytest.param(lambda: (br.PPCA(wide), ppca(wide, 2)), id="ppca")
    yield pytest.param(lambda: (br.FactorAnalysis(wide), factor_analysis(wide, 2)), id="fa")

    def ratings():
        values = (
            br.MDS.simulated(8, [1, 1], 0.1, errors="lognormal", seed=0).posterior(2).observed()
        )
        matrix = np.zeros((8, 8))
        matrix[values.a, values.b] = values
        family = br.MDS(squareform(matrix + matrix.T), response="linear")
        guess = family.fit(2).noise_sd * np.sqrt(28 / (28 - 13))
        return family, mds(values.a.values, values.b.values, values.values, 2, guess)

    def comparisons():
        family = br.MDS.simulated(6, [1, 1], 1.0, 2, design="tetrads", seed=0)
        trials = family.posterior(2).observed().to_dataframe()
        return family, mds_comparisons(*trials[[*"abcd", "response"]].values.T, 2, family.prior_sd)

    def weights():
        options = {"weight_sd": 0.8, "subject_weights": True, "response": "linear"}
        family = br.MDS.simulated(6, [1, 1], 0.1, 4, seed=0, **options)
        seen, guess = family.posterior(2).observed(), family.prior_noise(2) * family.law.unit
        return family, indscal(seen.by.values, seen.a.values, seen.b.values, seen.values, 2, guess)

    yield pytest.param(weights, id="mds weights")
    yield pytest.param(ratings, id="mds")
    yield pytest.param(comparisons, id="mds comparisons")


@pytest.mark.parametrize("make", list(textbook_cases()))
def test_the_textbook_model_has_a_likelihood_term_for_each_observation(make):
    family, model = make()
    (terms,) = Forward(model).log_likelihood(prior_draw(model)).template.values()
    assert terms.shape[0] == family.n
    assert np.isfinite(terms).all()


def prior_draw(model):
    values = interpret_function([], model.free_RVs, np.random.default_rng(0))()
    return {variable.name: value for variable, value in zip(model.free_RVs, values, strict=True)}


@pytest.mark.slow
@pytest.mark.parametrize("make", list(textbook_cases()))
def test_the_textbook_model_agrees_with_the_family_and_is_not_flagged(make):
    family, model = make()
    textbook = br.wbic(model, family.n, seed=0, draws=2000)
    assert_within_error(pair(textbook), sampled(compare(family, ["wbic"], ranks=[2], draws=4000)))
    assert not any("converged" in note or "modes" in note for note in textbook.notes)
    ours, theirs = compare(family, ["evidence"], ranks=[2]), br.evidence(model, seed=0, mcse=0.3)
    assert_within_error(pair(theirs), sampled(ours, "evidence"))


@pytest.mark.slow
def test_a_mixture_finds_its_components():
    rng = np.random.default_rng(0)
    y = np.r_[rng.normal(-2, 1, 60), rng.normal(2, 1, 60)]
    result = compare(
        {k: gaussian_mixture(y, k) for k in (1, 2, 3)},
        ["bic", "sbic", "wbic"],
        learning_coefficients=learning_coefficients([1, 2, 3]),
        draws=600,
    )
    assert result.rank == result.best["bic"] == 2
    assert list(result.table["n_params"]) == [2, 5, 8]


def answers():
    rng = np.random.default_rng(0)
    return 1 * (rng.random((300, 5)) < np.where(rng.random((300, 1)) < 0.5, 0.15, 0.85))


def test_the_latent_class_model_sums_out_each_persons_class_and_can_draw_people():
    data, yes = answers(), np.array([[0.1] * 5, [0.8] * 5])
    forward, point = Forward(latent_class(data, 2)), {"yes": yes, "weights": np.array([0.3, 0.7])}
    expected = np.where(data[:, None], yes, 1 - yes).prod(axis=2) @ point["weights"]
    np.testing.assert_allclose(forward.log_likelihood(point).template["answers"], np.log(expected))
    drawn = forward.replicates(point, np.random.default_rng(0)).template["answers"]
    assert drawn.shape == data.shape
    assert drawn.values.mean() == pytest.approx(0.59, abs=0.06)


@pytest.mark.slow
def test_a_latent_class_model_finds_its_classes():
    result = compare({k: latent_class(answers(), k) for k in (1, 2)}, ["bic", "sbic", "wbic"])
    assert result.rank == result.best["sbic"] == result.best["wbic"] == 2
    assert list(result.table["n_params"]) == [5, 11]
    # Its priors are uniform, so there is no power of them for `psense` to vary.
    assert len(arviz().loo(result.idata(draws=100), pointwise=True).pareto_k) == len(answers())
