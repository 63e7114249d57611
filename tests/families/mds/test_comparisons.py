"""Triads and tetrads."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import log_ndtr

import bayesrank as br
from bayesrank.families.mds import kernels
from tests.helpers import compare, has_note


@pytest.mark.parametrize("name", ["tetrads", "tetrads_autumnlab", "triads"])
def test_comparisons_reach_the_best_known_likelihood(real, name):
    table, answers = real(f"mds_mlds_{name}.csv")
    family = br.MDS.from_comparisons(table)
    for rank, best in enumerate(answers["derived_distance_probit"]["loglik"][:2], 1):
        fit = family.fit(rank)
        assert round(fit.loglik, 3) >= best
        pairs = ["ab", "cd" if "d" in table else "bc"]
        first, second = (fit.distances.values[table[a] - 1, table[b] - 1] for a, b in pairs)
        assert stats.norm.logcdf(
            (second - first) * (2 * table["response"] - 1)
        ).sum() == pytest.approx(fit.loglik)


@pytest.mark.parametrize("sds", [[1], [1, 1]])
def test_separable_comparisons_have_their_rank_and_a_note(sds):
    result = compare(br.MDS.simulated(7, sds, 1e-9, design="tetrads", seed=0), None, draws=100)
    assert result.rank == len(sds)
    assert has_note(result, "separable")
    assert np.isfinite(result.table[["loglik", "wbic"]]).all(axis=None)


@pytest.mark.slow
def test_the_saturated_statistic_of_takanes_design_is_chi2_at_large_replication():
    x = np.random.default_rng(0).standard_normal((10, 2))
    families = [
        br.MDS.simulated(coordinates=x, noise_sd=2, replicates=2000, design="tetrads", seed=s)
        for s in range(30)
    ]
    tests = [family.saturated_test(2) for family in families]
    assert tests[0].df == 990 - 17
    assert stats.kstest([test.statistic for test in tests], "chi2", [973]).pvalue > 0.01


@given(st.floats(-39, 12), st.sampled_from([0.0, 0.1]))
def test_the_table_of_the_probit_is_scipys(z, lapses):
    value, _ = kernels.log_probit.py_func(kernels.probit_table(lapses), z)
    exact = np.log(lapses / 2 + (1 - lapses) * stats.norm.cdf(z)) if lapses else log_ndtr(z)
    assert value == pytest.approx(exact, abs=1e-8)
