"""Each routine against NumPy's or SciPy's."""

import numpy as np
import pytest
import scipy.linalg

from bayesrank.numerics import linalg

SIZES = pytest.mark.parametrize("size", [0, 1, 2, 7, 40])


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def positive_definite(size):
    root = normal(size, size + 3)
    return root @ root.T


@SIZES
def test_the_cholesky_factor_and_its_determinant_are_lapacks(size):
    matrix, factor = positive_definite(size), positive_definite(size)
    assert linalg.cholesky(factor)
    np.testing.assert_allclose(np.tril(factor), np.linalg.cholesky(matrix), atol=1e-10)
    assert 2 * linalg.log_diagonal(factor) == pytest.approx(np.linalg.slogdet(matrix)[1])


@pytest.mark.parametrize("corner", [0.5, 1.0, np.nan])
def test_a_matrix_that_is_not_positive_definite_has_no_factor(corner):
    assert not linalg.cholesky(np.array([[1, 1], [1, corner]]))


@SIZES
@pytest.mark.parametrize(("solve", "turn"), [(linalg.solve_lower, "N"), (linalg.solve_upper, "T")])
def test_triangular_solves_are_lapacks_and_read_one_triangle(size, solve, turn):
    factor, b = positive_definite(size), normal(size, 3)
    expected = scipy.linalg.solve_triangular(factor, b, turn, lower=True)
    solve(factor, b)
    np.testing.assert_allclose(b, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("rows", "inner", "columns"),
    [(1, 1, 1), (2, 3, 4), (5, 2, 3), (3, 0, 2), (0, 2, 3), (30, 9, 8)],
)
def test_products_are_numpys_at_even_odd_empty_and_large_sizes(rows, inner, columns):
    a, b = normal(rows, inner), normal(inner, columns)
    np.testing.assert_allclose(linalg.product(a, b), a @ b, atol=1e-12)
    np.testing.assert_allclose(linalg.product(a.T.copy().T, b), a @ b, atol=1e-12)
    assert linalg.dot(a.ravel(), np.cos(a).ravel()) == pytest.approx(np.vdot(a, np.cos(a)))


@pytest.mark.parametrize("shape", [(3, 5), (50, 4), (70_000, 4)])
def test_the_root_taken_in_blocks_is_that_of_one_qr(shape):
    data = normal(*shape) + 7
    expected = np.linalg.qr(data - 7, mode="r")
    np.testing.assert_allclose(abs(linalg.triangular_root(data, 7.0)), abs(expected), atol=1e-9)


def test_means_lose_nothing_to_a_large_origin():
    steps = np.arange(100_000.0)[:, None] % 8 / 8
    assert linalg.column_means(steps + 2.0**48)[0] == 2.0**48 + 7 / 16


def test_a_dependence_names_its_columns():
    data = normal(20, 5)
    assert list(linalg.first_dependence(linalg.triangular_root(data))) == []
    data[:, 3] = data[:, 0] - 1e3 * data[:, 2]
    assert list(linalg.first_dependence(linalg.triangular_root(data))) == [0, 2, 3]


def test_procrustes_rotation_is_scipys():
    source, target = normal(2, 9, 3)
    turn, _ = scipy.linalg.orthogonal_procrustes(source, target)
    np.testing.assert_allclose(linalg.procrustes(source, target), source @ turn)


def test_random_directions_are_the_q_of_normal_columns():
    q, r = np.linalg.qr(np.random.default_rng(0).standard_normal((3, 8)).T)
    found = linalg.random_directions(np.random.default_rng(0), 8, 3)
    np.testing.assert_allclose(found, q * np.sign(r.diagonal()))
