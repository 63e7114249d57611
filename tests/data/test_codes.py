import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bayesrank.data.codes import suspect_codes


@given(st.integers(0, 10**6), st.integers(20, 400), st.integers(2, 11), st.integers(-5, 1))
def test_ordinary_answers_counts_and_ages_hold_no_code(seed, n, points, low):
    rng = np.random.default_rng(seed)
    answers = rng.integers(low, low + points, (n, 6))
    assert suspect_codes(np.c_[answers, rng.poisson(3, n), rng.integers(18, 100, n)] * 1.0) is None


def test_a_code_is_told_from_a_run_of_values_that_reaches_it():
    saturation, answers = np.resize(np.arange(95.0, 100), 60), np.resize([1.0, 2, 3, 8, 9], 60)
    codes = suspect_codes(np.c_[saturation, answers])
    assert (codes.values, list(codes.columns), codes.cells) == ([8, 9], [1], 24)
