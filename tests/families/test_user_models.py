import pickle
from functools import cache

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from pymc.distributions.transforms import ordered
from scipy import special, stats

import bayesrank as br
from bayesrank.bayes.ladder import Ladder
from bayesrank.bayes.nuts import Engine
from bayesrank.bayes.tempering import STRETCH, temper
from bayesrank.bayes.trace import Trace
from bayesrank.bayes.wbic import WBIC
from bayesrank.core.arrays import stream
from bayesrank.core.compat import arviz, group, interpret_function
from bayesrank.families.user_models.joint import is_normalised
from bayesrank.families.user_models.sampler import ModelSampler
from benchmarks.exact import PAIRS
from models.rrr import rrr
from tests.helpers import assert_arviz_accepts, assert_within_error, compare, has_note, sampled

N = 200
BETA = 1 / np.log(N)
RNG = np.random.default_rng(0)
X = np.c_[np.ones(N), RNG.standard_normal((N, 2))]
Y = X @ [1, 0.5, 0] + RNG.standard_normal(N)


@pytest.fixture(autouse=True, scope="module")
def _compile_each_view_once():
    """Compiling is nearly all of these tests' time, and the same view always compiles alike."""
    compiled, compile_anew = {}, Engine.compiled.func

    def shared(engine):
        key = (*engine.view.basic_RVs, *engine.view.inputs, *engine.names)
        return compiled[key] if key in compiled else compiled.setdefault(key, compile_anew(engine))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Engine, "compiled", property(shared))
        yield


@cache
def regression(columns):
    return regression_of(columns, Y)


def regression_of(columns, y):
    with pm.Model() as model:
        b = pm.Normal("b", 0, 3, shape=columns, initval=np.zeros(columns))
        pm.Normal("y", pm.Data("x", X[:, :columns]) @ b, 1, observed=y)
    return model


def exact(columns, y=Y, beta=BETA, prior_sd=3):
    """The tempered mean and variance of the log-likelihood, and the log evidence."""
    x = X[: len(y), :columns]
    gram = x.T @ x
    covariance = np.linalg.inv(beta * gram + np.eye(columns) / prior_sd**2)
    mean = covariance @ (beta * x.T @ y)
    slope, spread = x.T @ (y - x @ mean), gram @ covariance
    evidence = stats.multivariate_normal(cov=np.eye(len(y)) + prior_sd**2 * x @ x.T).logpdf(y)
    wbic = stats.norm.logpdf(y, x @ mean).sum() - np.trace(spread) / 2
    return wbic, slope @ covariance @ slope + np.trace(spread @ spread) / 2, evidence


def pair(estimate):
    return estimate.value, estimate.mcse


@pytest.mark.parametrize("columns", [1, 3])
def test_wbic_its_variance_and_the_evidence_have_their_closed_forms(columns):
    model = regression(columns)
    before = model.point_logps(), set(model.named_vars), len(model.deterministics)
    wbic, evidence, (mean, variance, log_evidence) = (
        br.wbic(model, seed=0, mcse=0.05),
        br.evidence(model, seed=0),
        exact(columns),
    )
    assert_within_error(pair(wbic), (mean, 0))
    assert wbic.mcse <= 0.05
    assert_within_error(
        (wbic.learning_coefficient, wbic.learning_coefficient_mcse), (BETA**2 * variance, 0)
    )
    assert wbic.learning_coefficient == pytest.approx(columns / 2, rel=0.1)
    assert_within_error(pair(evidence), (log_evidence, 0))
    assert evidence.value == pytest.approx(log_evidence, abs=0.1)
    assert wbic.diagnostics["wbic_gap"] == pytest.approx(mean - log_evidence, abs=0.5)
    assert has_note(wbic, "above", "evidence") == (mean - log_evidence > 2) == (columns == 3)
    assert (len(wbic.notes), evidence.notes) == (columns == 3, [])
    assert group(wbic.idata, "posterior")["b"].shape == (4, 1000, columns)
    assert before == (model.point_logps(), set(model.named_vars), len(model.deterministics))


@pytest.mark.slow
def test_two_reported_errors_cover_the_truth():
    sampler, (mean, variance, log_evidence) = ModelSampler(regression(3), [], N, 2, 2), exact(3)
    covered = []
    for seed in range(100):
        wbic, evidence = (
            WBIC(sampler, stream(seed, "a"), 600),
            Ladder(sampler, stream(seed, "b"), 300),
        )
        checks = wbic.diagnostics
        gaps = (
            wbic.value - mean,
            checks["learning_coefficient"] - BETA**2 * variance,
            evidence.value - log_evidence,
        )
        covered.append(
            np.abs(gaps)
            < 2 * np.array([wbic.mcse, checks["learning_coefficient_mcse"], evidence.mcse])
        )
    assert np.all(np.mean(covered, axis=0) >= 0.9)


@pytest.mark.slow
def test_the_evidence_of_a_singular_model_matches_quadrature():
    x, y = X[:, 1:2], np.random.default_rng(1).standard_normal((N, 1))
    grid = np.linspace(-7, 7, 2801)
    product = np.outer(grid, grid)
    loglik = (
        stats.norm.logpdf(y).sum() + product * (x.T @ y).item() - product**2 * (x.T @ x).item() / 2
    )
    prior = stats.norm.logpdf(grid) + np.log(grid[1] - grid[0])
    expected = special.logsumexp(loglik + prior + prior[:, None])
    assert br.evidence(rrr(x, y, 1, 1.0, False, factor_sd=1.0), seed=0).value == pytest.approx(
        expected, abs=0.15
    )
    family = br.RRR(x, y, 1.0, False, prior=br.RRRPrior(factor_sd=1))
    assert compare(family, ["evidence"], mcse=0.02).table.loc[1, "evidence"] == pytest.approx(
        expected, abs=0.08
    )


def test_a_transformed_variable_keeps_its_jacobian_untempered():
    counts = np.random.default_rng(0).poisson(3, 30)
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("loglik", 2, 1), observed=counts)  # a name that we use too
    shape, rate = 2 + counts.sum() / np.log(30), 1 + 30 / np.log(30)
    expected = (
        counts.sum() * (special.digamma(shape) - np.log(rate))
        - 30 * shape / rate
        - special.gammaln(counts + 1).sum()
    )
    result = br.wbic(model, seed=0)
    assert_within_error(pair(result), (expected, 0))
    assert group(result.idata, "posterior")["loglik"].mean() == pytest.approx(shape / rate, abs=0.1)


def test_potentials_are_tempered_only_if_they_are_likelihood():
    with pm.Model() as model:
        mu = pm.Flat("mu")
        pm.Potential("belief", -(mu**2) / 18)
        pm.Potential("fit", pm.logp(pm.Normal.dist(mu, 1), Y[:50]))
        pm.Normal("y", mu, 1, observed=Y[50:])
    with pytest.raises(br.InputError, match="Potentials 'belief' and 'fit'"):
        br.wbic(model, N)
    roles = {"belief": "prior", "fit": "likelihood"}
    with pytest.raises(br.InputError, match="Pass `n`"):
        br.wbic(model, potentials=roles)
    assert_within_error(pair(br.wbic(model, N, 0, potentials=roles)), (exact(1)[0], 0))
    # The Potential lacks the normal's constant, which the evidence must find.
    assert_within_error(pair(br.evidence(model, 0, potentials=roles)), (exact(1)[2], 0))


@pytest.mark.filterwarnings("ignore:Data in y contains missing values")
@pytest.mark.slow
def test_imputed_cells_do_not_count():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 0, 3), 1, observed=np.r_[Y[:180], np.full(20, np.nan)])
    result = br.wbic(model, seed=0)
    assert result.settings["n"] == 180
    assert_within_error(pair(result), (exact(1, Y[:180], 1 / np.log(180))[0], 0))


@pytest.mark.slow
def test_a_discrete_parameter_matches_the_sum_over_its_values():
    with pm.Model() as model:
        pm.Normal("y", pm.DiscreteUniform("k", 0, 8) / 5, 1, observed=Y)
    loglik = np.array([stats.norm.logpdf(Y, k / 5).sum() for k in range(9)])
    assert_within_error(pair(br.wbic(model, seed=0)), (special.softmax(BETA * loglik) @ loglik, 0))
    assert_within_error(
        pair(br.evidence(model, seed=0, draws=500)), (special.logsumexp(loglik) - np.log(9), 0)
    )


def flat():
    pm.Normal("y", pm.Flat("mu"), 1, observed=Y)


def constrained():
    mu = pm.Flat("mu")
    pm.Potential("positive", pm.math.switch(mu > 0, 0, -np.inf))
    pm.Normal("y", mu, 1, observed=Y)


def latent():
    pm.Normal("y", pm.Normal("z", shape=N), 1, observed=Y)


def labels():
    pm.Normal("y", pm.Bernoulli("z", 0.5, shape=N), 1, observed=Y)


def imputed():
    pm.MvNormal(
        "y",
        pm.Normal("mu", shape=2),
        np.eye(2) + 1,
        observed=np.where(X[:, 1:] > 2, np.nan, X[:, 1:]),
    )


def table():
    pm.Normal("y", pm.Normal("mu"), 1, observed=X)


def flat_with_dims():
    dims = pytest.importorskip("pymc.dims")
    if not hasattr(dims, "Flat"):
        pytest.skip("this PyMC has no flat prior with named dimensions")
    pm.modelcontext(None).add_coord("term", range(3))
    pm.Normal("y", X @ dims.Flat("b", dims="term").values, 1, observed=Y)


def two():
    mu = pm.Normal("mu")
    pm.Normal("y", mu, 1, observed=Y)
    pm.Normal("w", mu, 1, observed=-Y)


@pytest.mark.filterwarnings("ignore:Data in y contains missing values")
@pytest.mark.parametrize(
    ("body", "message"),
    [
        (flat, "'mu' is improper"),
        (constrained, "'mu' is improper"),
        (lambda: pm.Normal("y", pm.Uniform("mu", 0, np.inf), 1, observed=Y), "'mu' is improper"),
        (latent, "latent value for each observation, in variable 'z'"),
        (labels, "latent value"),
        (imputed, "multivariate likelihood with imputed"),
        (table, "rows or its cells"),
        (flat_with_dims, "'b' is improper"),
        (lambda: pm.Normal("y", pm.Normal("mu"), observed=Y, total_size=999), "total_size"),
        (lambda: pm.Normal("y", pm.Normal("mu"), observed=pm.Minibatch(Y, batch_size=9)), "Minib"),
        (two, "separate observations"),
        (lambda: pm.Normal("mu"), "no likelihood"),
    ],
)
def test_a_model_that_would_give_a_wrong_number_is_refused(body, message):
    with pm.Model() as model:
        body()
    with pytest.raises(br.InputError, match=message):
        br.wbic(model, potentials={potential.name: "prior" for potential in model.potentials})


@pytest.fixture
def no_sampling(monkeypatch):
    monkeypatch.setattr(Engine, "start", lambda *_: pytest.fail("sampling began"))


def as_potential():
    pm.Potential("fit", pm.logp(pm.Normal.dist(pm.Normal("mu"), 1), Y))


def without_generator():
    pm.CustomDist("y", pm.Normal("mu"), logp=lambda y, mu: -((y - mu) ** 2) / 2, observed=Y)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (as_potential, "no likelihood Potential"),
        (without_generator, "each of which can be drawn"),
        (lambda: pm.Normal("y", pm.Bernoulli("k", 0.5), observed=Y), "continuous parameters"),
        (lambda: pm.Normal("y", X @ pm.Normal("b", shape=3), observed=Y), "smallest first"),
    ],
)
def test_sbic_is_refused_before_any_sampling(body, message, no_sampling):
    with pm.Model() as model:
        body()
    roles = {potential.name: "likelihood" for potential in model.potentials}
    with pytest.raises(br.InputError, match=message):
        compare({1: model, 2: regression(1)}, ["wbic", "sbic"], n=N, potentials=roles)


def assert_chosen_by_default(known):
    result = compare({label: model for label, (model, _) in known.items()}, None)
    truth = np.array([value for _, value in known.values()])
    assert np.ptp(truth) > 3
    assert (result.rule, result.rank) == ("evidence", list(known)[truth.argmax()])
    assert_within_error(sampled(result, "evidence"), (truth, 0))
    np.testing.assert_allclose(result.table["evidence_prob"], special.softmax(truth), atol=0.02)
    return result


def test_group_effects_are_found_by_the_evidence_and_wbic_is_flagged():
    known = PAIRS["Group effects"]()
    result = assert_chosen_by_default(known)
    assert result.best["wbic"] == "pooled"
    assert has_note(result, "is unreliable, and the evidence picks model 'groups'")
    model, truth = known["groups"]
    alone = br.wbic(model, seed=0)
    assert alone.diagnostics["wbic_gap"] == pytest.approx(alone.value - truth, rel=0.2)
    assert has_note(alone, "below a rough estimate of the evidence")
    only = compare({label: model for label, (model, _) in known.items()}, ["wbic"])
    assert has_note(only, "WBIC of model 'groups'", "below")
    assert not has_note(only, "mcse")


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in list(PAIRS)[1:] if name != "Categories"])
def test_the_model_with_the_higher_exact_evidence_is_chosen_by_default(name):
    """Of the pairs that are over 3 nats apart. That of the categories is 1.6."""
    assert_chosen_by_default(PAIRS[name]())


def test_a_mode_that_no_chain_of_the_posterior_visits_still_counts():
    """The posterior has two mirror images, and a bridge from one chain would be log 2 too low."""
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("root", initval=3) ** 2, 1, observed=Y + 3)
    root = np.linspace(-4, 4, 8001)
    heights = stats.norm.logpdf(Y[:, None] + 3, root**2).sum(axis=0) + stats.norm.logpdf(root)
    result = br.evidence(model, seed=0, draws=500)
    assert_within_error(pair(result), (special.logsumexp(heights) - np.log(1000), 0))
    assert result.mcse < 0.15


@pytest.mark.parametrize(
    ("prior", "normalised"),
    [
        (lambda: pm.Dirichlet("x", [2.0, 3, 4]), True),
        (lambda: pm.ZeroSumNormal("x", 0.7, shape=3), True),
        (lambda: pm.MvStudentT("x", 9, mu=[0, 0], scale=np.eye(2) + 0.5), True),
        (lambda: pm.Beta("x", 2, 3, shape=2), True),
        (lambda: pm.Normal("x", shape=2, transform=ordered, initval=[0, 1]), False),
    ],
)
def test_a_prior_is_taken_as_normalised_only_if_it_integrates_to_one(prior, normalised):
    with pm.Model() as model:
        prior()
    (value,), grid = model.value_vars, np.linspace(-6, 6, 41)
    logp = interpret_function([value], [model.logp()])
    mass = sum(np.exp(logp([a, b])[0]) for a in grid for b in grid) * 0.3**2
    assert is_normalised(model, []) == (abs(mass - 1) < 0.02) == normalised


def test_wbic_is_left_out_where_only_the_evidence_is_right(tmp_path):
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("z", shape=N), 1, observed=Y)
    result = compare({"latent": model, "mean": regression(1)}, None)
    assert has_note(result, "Left out: WBIC", "latent value")
    truth = [stats.norm.logpdf(Y, 0, np.sqrt(2)).sum(), exact(1)[2]]
    assert_within_error(sampled(result, "evidence"), (truth, 0))
    result.report(tmp_path / "run.html")
    assert "Plot: probabilities" in (tmp_path / "run.html").read_text("utf-8")


def test_the_curve_of_temperatures_has_its_closed_form():
    result = br.evidence(regression(1), seed=0)
    with pytest.raises(br.InputError, match="Ask for `curve` first"):
        _ = pickle.loads(pickle.dumps(result)).curve
    curve = result.curve
    truth = [exact(1, beta=beta)[0] for beta in curve["beta"]]
    assert_within_error((curve["loglik"], curve["loglik_mcse"]), (truth, 0), errors=5)


def test_models_of_different_data_are_refused():
    with pytest.raises(br.InputError, match="observe different values"):
        br.compare({"raw": regression(1), "log": regression_of(1, np.log(Y + 9))})


@pytest.mark.slow
def test_a_comparison_of_regular_models_is_complete_and_survives_saving(tmp_path):
    models = {"<b>": regression(1), "a/b": regression(2), "größe": regression(3)}
    result = compare(models, ["bic", "sbic", "wbic"])
    assert result.rank == result.best["bic"] == "a/b"
    assert list(result.table["n_params"]) == [1, 2, 3]
    np.testing.assert_allclose(
        result.table["loglik"], [exact(k, beta=1e9)[0] for k in (1, 2, 3)], atol=1e-4
    )
    np.testing.assert_allclose(result.table["sbic"], result.table["bic"], atol=0.6)
    checks = result.diagnose()
    for tag, sd in (("narrow", 1), ("wide", 9)):
        np.testing.assert_allclose(
            checks["prior_sensitivity"][f"wbic_{tag}"],
            [exact(k, prior_sd=sd)[0] for k in (1, 2, 3)],
            atol=0.7,
        )
    result.save(tmp_path / "run.nc")
    loaded = br.load(tmp_path / "run.nc")
    assert repr(loaded) == repr(result)
    pd.testing.assert_frame_equal(loaded.checks["loo"], checks["loo"])
    assert group(loaded.idata("größe"), "posterior")["b"].shape == (4, 500, 3)
    loaded.report(tmp_path / "run.html")
    assert "<th>&lt;b&gt;</th>" in (tmp_path / "run.html").read_text()


@pytest.mark.slow
def test_a_familys_own_model_can_be_passed_as_a_users():
    family = br.RRR.simulated(100, 3, 3, [1.0], noise=1.0, seed=0)
    assert_within_error(
        pair(br.evidence(family.model(2), seed=0, mcse=0.1)),
        sampled(compare(family, ["evidence"], ranks=[2]), "evidence"),
    )


def test_too_few_draws_are_flagged():
    assert has_note(
        compare(br.PPCA.simulated(seed=0), ["wbic"], draws=10), "has not converged", "draws"
    )


@pytest.mark.slow
def test_chains_in_different_modes_are_flagged():
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 3)
        pm.Normal("y", 20 * (mu**2 - 1) ** 2 + pm.math.tanh(5 * mu), 1, observed=Y - 3)
    assert has_note(br.wbic(model, seed=0, chains=8), "different modes")


def test_a_run_cut_short_is_an_interrupt_and_not_a_result(monkeypatch):
    sampler = ModelSampler(regression(1), [], N, 2, 1)
    whole = sampler.engine._nutpie
    monkeypatch.setattr(
        sampler.engine, "_nutpie", lambda data, count, seed: whole(data, count // 2, seed)
    )
    with pytest.raises(KeyboardInterrupt):
        Trace(sampler, 1.0, stream(0, ""), 100)


def test_replicated_data_follow_the_posterior_whatever_happens_to_the_models_data(tmp_path):
    with pm.Model(coords={"m/s": ["one", "u", "v"]}) as model:
        x = pm.Data("x", X)
        b = pm.Normal("b", 0, pm.Data("sd", 10.0), shape=x.shape[1], dims="m/s")
        mu = pm.Deterministic("mu", x @ b)
        y = pm.Normal("y", mu, pm.HalfNormal("sigma", 2), observed=Y)
        pm.Deterministic("gap", y - mu)
    result = compare({"only": model}, ["wbic"], draws=100)
    pm.set_data({"x": 5 * X[:7]}, model)
    result.save(tmp_path / "run.nc")
    assert x.get_value().shape == (7, 3)
    trace = br.load(tmp_path / "run.nc").idata()
    assert_arviz_accepts(trace)
    assert len(arviz().summary(trace, var_names=["b"])) == 3
    draws = group(trace, "posterior")
    np.testing.assert_allclose(group(trace, "log_prior")["b"], stats.norm.logpdf(draws["b"], 0, 10))
    fitted = draws["b"].values @ X.T
    np.testing.assert_allclose(draws["gap"], Y - fitted)
    assert (group(trace, "posterior_predictive")["y"] - fitted).std() == pytest.approx(1, abs=0.15)
    np.testing.assert_allclose(
        group(trace, "log_likelihood")["y"],
        stats.norm.logpdf(Y, fitted, draws["sigma"].values[..., None]),
    )


@pytest.mark.slow
def test_the_smallest_model_may_have_no_parameters():
    with pm.Model() as fixed:
        pm.Normal("y", 0, 1, observed=Y)
    result = compare({"fixed": fixed, "empty": regression(0), "mean": regression(1)}, ["sbic"])
    assert list(result.table["n_params"]) == [0, 0, 1]
    assert result.rank == "mean"
    assert result.diagnose()["loo"].loc["empty", "elpd_loo"] == pytest.approx(
        stats.norm.logpdf(Y).sum()
    )


def test_a_dimension_is_not_read_from_one_summed_term(no_sampling):
    with pm.Model() as model:
        pm.MvNormal("y", X[:20] @ pm.Normal("b", shape=3), chol=np.eye(20), observed=Y[:20])
    with pytest.raises(br.InputError, match="its 1 likelihood term"):
        br.compare({"free": model}, criteria=["bic"], n=20)


@pytest.mark.slow
def test_the_evidence_counts_the_prior_where_the_likelihood_is_undefined():
    with pm.Model() as model:
        pm.Normal("y", 0, pm.math.sqrt(pm.Normal("v", 0.3, 1)), observed=X[:60, 1])
    v = np.linspace(0.01, 8, 4000)
    heights = stats.norm.logpdf(X[:60, 1:2], 0, np.sqrt(v)).sum(axis=0) + stats.norm.logpdf(v, 0.3)
    expected = special.logsumexp(heights) + np.log(v[1] - v[0])
    assert br.evidence(model, seed=0).value == pytest.approx(expected, abs=0.2)


def test_a_prior_is_stretched_about_its_centre_and_not_its_initial_value():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 1, 1, initval=5), 1, observed=Y)
    wide = temper(model, stretch=True)
    wide.inputs[STRETCH].set_value(3)
    wide.beta.set_value(0)
    logp = wide.compile_logp(mode="FAST_COMPILE")
    assert logp({"mu": 1}) - logp({"mu": 4}) == pytest.approx(0.5)
