import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesrank.numerics.eigen import Eigen
from bayesrank.numerics.packed import LANES, invert, times


@pytest.mark.parametrize("is_root", [False, True])
@pytest.mark.parametrize("side", [5, 40, 320])
def test_the_leading_vectors_are_lapacks(side, is_root):
    root = np.random.default_rng(side).standard_normal((side, side + 7)) * np.geomspace(
        9, 1, side + 7
    )
    matrix = root.T @ root if is_root else root @ root.T
    values, vectors = np.linalg.eigh(matrix)
    ours = Eigen(root.copy() if is_root else matrix.copy(), is_root)
    np.testing.assert_allclose(ours.values, values[::-1][:side], 1e-9)
    for count in (0, 3, 20, side + 1):
        found, expected = ours.leading(count), vectors[:, ::-1][:, : min(count, side)]
        np.testing.assert_allclose(abs(found.T @ expected), np.eye(min(count, side)), atol=1e-7)


def test_the_vectors_do_not_depend_on_what_was_asked_before():
    root = np.random.default_rng(0).standard_normal((320, 400))
    at_once, stepwise = Eigen(root, True), Eigen(root, True)
    stepwise.leading(2)
    np.testing.assert_array_equal(
        at_once.leading(70), pickle.loads(pickle.dumps(stepwise)).leading(70)
    )


@given(st.integers(1, 40), st.integers(1, LANES), st.integers(0, 99))
def test_packed_inverses_products_and_determinants_are_numpys(side, lanes, seed):
    rng = np.random.default_rng(seed)
    roots = 1e5 * rng.standard_normal((lanes, side, side + 3))  # a determinant would overflow
    matrices, lower = roots @ roots.mT, np.tril_indices(side)
    stack, log_dets, out = np.zeros((len(lower[0]), LANES)), np.ones(lanes), np.empty(side)
    stack[:, :lanes] = matrices[:, *lower].T
    invert(stack, side, log_dets)
    np.testing.assert_allclose(log_dets, 1 + np.linalg.slogdet(matrices)[1])
    vector = 1e10 * rng.standard_normal(side)
    times(stack, lanes - 1, side, vector, out)
    np.testing.assert_allclose(out, np.linalg.solve(matrices[-1], vector), 1e-6, 1e-8)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("distinct", [0, 16, 20])
def test_tied_values_have_orthonormal_vectors(distinct, seed):
    order = np.random.default_rng(seed).permutation(320)
    matrix = np.kron(np.eye(160), [[1, 0.75], [0.75, 1]]) + np.diag(
        5.0 * (np.arange(320) < distinct)
    )
    matrix = matrix[np.ix_(order, order)]
    eigen = Eigen(matrix.copy())
    vectors = eigen.leading(200)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(200), atol=1e-8)
    np.testing.assert_allclose(matrix @ vectors, vectors * eigen.values[:200], atol=1e-8)
