from decimal import Decimal, getcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesrank as br


def sbic_in_high_precision(loglik, n, coefficients):
    getcontext().prec = 1500
    solution = []
    for i, height in enumerate(loglik):
        terms = [
            Decimal(2) ** round(height - coefficients[i][j] * np.log2(n)) for j in range(i + 1)
        ]
        b, c = (
            sum(solution) - terms[i],
            sum((t * s for t, s in zip(terms, solution, strict=False)), Decimal(0)),
        )
        solution.append((-b + (b * b + 4 * c).sqrt()) / 2)
    getcontext().prec = 30
    return [float((+value).ln()) for value in solution]


@given(st.lists(st.integers(0, 300), min_size=1, max_size=6), st.integers(1, 40))
def test_sbic_solves_its_equations_where_doubles_would_cancel(gains, size):
    bits = np.cumsum(gains) - 1500.0
    coefficients = [[size * (i + j) / 2 for j in range(i + 1)] for i in range(len(bits))]
    expected = sbic_in_high_precision(bits, 16, coefficients)
    np.testing.assert_allclose(br.sbic(bits * np.log(2), 16, coefficients), expected, atol=1e-8)


def test_sbic_of_regular_models_is_bic():
    loglik, halves = np.array([-90.0, -70, -69]), np.array([1.0, 2, 3])
    np.testing.assert_allclose(
        br.sbic(loglik, 50, np.tile(halves, (3, 1)).T), loglik - halves * np.log(50)
    )


@pytest.mark.parametrize(
    "arguments",
    [
        ([1, np.nan], 9, [[1], [1, 2]]),
        ([1, 2], 1, [[1], [1, 2]]),
        ([1, 2], 9, [[1], [1]]),
        ([1, 2], 9, [1, 2]),
        ([1], 9, [[-1]]),
    ],
)
def test_sbic_refuses_bad_arguments(arguments):
    with pytest.raises(br.InputError):
        br.sbic(*arguments)
