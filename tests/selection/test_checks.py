import bayesrank as br
from tests.helpers import compare, has_note


def test_diagnose_passes_a_true_model_and_finds_outliers():
    family = br.RRR.simulated(150, 4, 3, [2.0], seed=0)
    healthy = compare(family, None)
    assert set(healthy.diagnose()) == {"posterior", "loo", "predictive", "prior_sensitivity"}
    assert not any(has_note(healthy, words) for words in ("do not look like", "LOO", "converged"))
    wild = compare(br.RRR.simulated(150, 4, 3, [2.0], noise_df=2.05, seed=1), ["sbic"])
    wild.diagnose()
    assert has_note(wild, "do not look like yours", "kurtosis")


def test_a_choice_that_moves_with_the_prior_gets_a_note():
    result = compare(br.RRR.simulated(100, 8, 6, [1, 0.8, 0.6, 0.4], seed=0), ["wbic"])
    assert result.diagnose()["prior_sensitivity"].idxmax().nunique() > 1
    assert has_note(result, "depends on the prior")
